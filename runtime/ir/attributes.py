"""MLIR's attributes. A constructor raises ValueError for one that MLIR does not have.

Affine maps and sets are in `affine`, strides in `layouts`, and locations in `locations`.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Self

from regraft.runtime.ir import dense
from regraft.runtime.ir.interning.objects import Interned, Part, separated
from regraft.runtime.ir.interning.sweeping import INTERNED
from regraft.runtime.ir.literals import as_signed, quote, spell_name, spell_number, wrap
from regraft.runtime.ir.spelling import flags
from regraft.runtime.ir.spelling.opaque import fingerprint, short_form, symbol_name
from regraft.runtime.ir.types import (
    I1,
    I64,
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    NoneType,
    ShapedType,
    Type,
)
from regraft.runtime.support.collector import make_room

if TYPE_CHECKING:
    from fractions import Fraction

LONGEST_DECODED = 16_384
"""A `dense<>` body with more characters than this is kept as text."""

_BYTES_PER_ELEMENT = 40


class Attribute(Interned):
    """A constant on an op. `type` is None for the kinds that have none."""

    __slots__ = ()
    sigil = "#"
    type: Type | None = None


class IntegerAttr(Attribute):
    """`5 : i32`, `true`. The value wraps to the type's width.

    `value` is the number as MLIR prints it: signed, unless the type is unsigned or `i1`.
    """

    __slots__ = ("type", "value")
    type: IntegerType | IndexType
    value: int

    def __new__(cls, value: int, type: Type) -> Self:
        if not isinstance(type, (IntegerType, IndexType)):
            raise ValueError(f"an integer is not a value of '{type}'")
        return cls._intern(type, wrap(int(value), type))

    @property
    def signed(self) -> int:
        return as_signed(self.value, self.type.width)

    @property
    def unsigned(self) -> int:
        return self.value if self.value >= 0 else self.value + (1 << self.type.width)

    def parts(self) -> Sequence[Part]:
        text = spell_number(self.value, self.type)
        return (text,) if self.type is I1 else (f"{text} : ", self.type)


def known_integer(value: int, type: Type) -> IntegerAttr | None:
    """`IntegerAttr(value, type)` in one lookup, if it exists and `value` needs no wrap."""
    known: IntegerAttr | None = INTERNED.get((IntegerAttr, type, value))
    return known


class FloatAttr(Attribute):
    """`1.5 : f32`. The value is rounded to the type, and is told apart by its `bits`.

    `value` is exact for types up to `f64`.
    """

    __slots__ = ("bits", "type", "value")
    bits: int
    type: FloatType
    value: float

    def __new__(cls, value: float | Fraction, type: Type) -> Self:
        if not isinstance(type, FloatType):
            raise ValueError(f"a float is not a value of '{type}'")
        return cls.from_bits(type.format.encode(value), type)

    @classmethod
    def from_bits(cls, bits: int, type: FloatType) -> Self:
        """The float with the bit pattern `bits`."""
        if bits >> type.width:
            raise ValueError(f"the bits are out of range for '{type}'")
        return cls._intern_as((cls, bits, type), (bits, type, type.format.decode(bits)))

    def parts(self) -> Sequence[Part]:
        return (f"{self.type.format.spell(self.bits)} : ", self.type)


class StringAttr(Attribute):
    """`"text"`. Bytes that are not UTF-8 are held as with `surrogateescape`."""

    __slots__ = ("type", "value")
    value: str

    def __new__(cls, value: str, type: Type | None = None) -> Self:
        return cls._intern(None if isinstance(type, NoneType) else type, value)

    def parts(self) -> Sequence[Part]:
        return (quote(self.value), *_type_suffix(self))


class UnitAttr(Attribute):
    """`unit`: an attribute that only has to be there."""

    __slots__ = ()

    def __new__(cls) -> Self:
        return cls._intern()

    def parts(self) -> Sequence[Part]:
        return ("unit",)


class TypeAttr(Attribute):
    """A type as an attribute."""

    __slots__ = ("value",)
    value: Type

    def __new__(cls, value: Type) -> Self:
        return cls._intern(value)

    def parts(self) -> Sequence[Part]:
        return (self.value,)


class ArrayAttr(Attribute):
    """`[1, "a"]`."""

    __slots__ = ("elements",)
    elements: tuple[Attribute, ...]

    def __new__(cls, elements: Iterable[Attribute]) -> Self:
        return cls._intern(tuple(elements))

    def parts(self) -> Sequence[Part]:
        items = [
            (
                spell_number(e.value, I64)
                if isinstance(e, IntegerAttr) and e.type is I64
                else e
            )
            for e in self.elements
        ]
        return ["[", *separated(items), "]"]


class DictionaryAttr(Attribute):
    """`{a = 1, b}`. `entries` is sorted by name."""

    __slots__ = ("entries",)
    entries: Mapping[str, Attribute]

    def __new__(cls, mapping: Mapping[str, Attribute]) -> Self:
        items = sorted(mapping.items())
        return cls._intern_as((cls, *items), (MappingProxyType(dict(items)),))

    def parts(self) -> Sequence[Part]:
        return dictionary_parts(self.entries)


def dictionary_parts(entries: Mapping[str, Attribute]) -> list[Part]:
    """The text of a dictionary with `entries`."""
    parts: list[Part] = []
    for name, value in sorted(entries.items()):
        parts += (", ", spell_name(name))
        if not isinstance(value, UnitAttr):
            parts += (" = ", value)
    return ["{", *parts[1:], "}"]


class DenseArrayAttr(Attribute):
    """`array<i32: 1, 2>`."""

    __slots__ = ("_numbers", "element_type")
    _numbers: tuple[int, ...]
    element_type: IntegerType | FloatType

    def __new__(cls, element_type: Type, values: Iterable[float]) -> Self:
        if isinstance(element_type, FloatType):
            return cls.from_bits(element_type, map(element_type.format.encode, values))
        return cls.from_bits(element_type, map(int, values))

    @classmethod
    def from_bits(cls, element_type: Type, numbers: Iterable[int]) -> Self:
        """The array whose elements have the bit patterns `numbers`."""
        if not isinstance(element_type, IntegerType | FloatType) or (
            element_type.width % 8 and element_type.width != 1
        ):
            raise ValueError(f"a dense array cannot hold '{element_type}'")
        if isinstance(element_type, IntegerType):
            numbers = [wrap(number, element_type) for number in numbers]
        return cls._intern(tuple(numbers), element_type)

    @property
    def values(self) -> tuple[int, ...] | tuple[float, ...]:
        """The elements as Python numbers."""
        if isinstance(self.element_type, FloatType):
            return tuple(map(self.element_type.format.decode, self._numbers))
        return self._numbers

    def elements(self) -> list[Attribute]:
        """The elements as attributes."""
        return [_attribute_of(number, self.element_type) for number in self._numbers]

    def parts(self) -> Sequence[Part]:
        body = ", ".join(spell_number(n, self.element_type) for n in self._numbers)
        return ("array<", self.element_type, f": {body}>" if body else ">")


class DenseElementsAttr(Attribute):
    """`dense<[1, 2]> : tensor<2xi32>`, built from every element, or from one as a splat.

    A complex element is an ArrayAttr of its two parts.
    """

    __slots__ = ("_content", "type")
    # The elements, or the one of a splat, or a long body as it was written.
    _content: tuple[dense.Element, ...] | str
    type: ShapedType

    def __new__(cls, elements: Attribute | Iterable[Attribute], type: Type) -> Self:
        count = math.prod(dense.static_shape(type))
        assert isinstance(type, ShapedType)
        if isinstance(elements, Attribute):
            return cls._of([_element_of(elements, type.element)], type)
        content = [_element_of(element, type.element) for element in elements]
        if len(content) != count:
            raise ValueError(f"'{type}' does not have {len(content)} elements")
        make_room(_BYTES_PER_ELEMENT * count)
        return cls._of(content, type)

    @classmethod
    def from_text(cls, body: str, type: Type) -> Self:
        """The attribute `dense<body> : type`. A long body is not decoded yet."""
        dense.static_shape(type)
        assert isinstance(type, ShapedType)
        if len(body) > LONGEST_DECODED:
            body = dense.portable_body(body, type)
        if len(body) > LONGEST_DECODED:
            return cls._intern(body, type)
        return cls._of(list(dense.read_elements(body, type)), type)

    @classmethod
    def _of(cls, content: list[dense.Element], type: ShapedType) -> Self:
        if 0 in dense.static_shape(type):
            content = []
        return cls._intern(
            tuple(content[:1] if len(set(content)) == 1 else content), type
        )

    @property
    def _long_body(self) -> str | None:
        """The text between the angle brackets, if it is held as text."""
        return self._content if isinstance(self._content, str) else None

    def _read(self) -> Iterator[dense.Element]:
        if isinstance(self._content, str):
            return dense.read_elements(self._content, self.type)
        return iter(self._content)

    @property
    def splat(self) -> Attribute | None:
        """The element of a splat, or else None. It stops at the first that differs."""
        elements = self._read()
        first = next(elements, None)
        if first is None or any(element != first for element in elements):
            return None
        return _attribute_of(first, self.type.element)

    def elements(self) -> list[Attribute]:
        """Every element, in row-major order. ValueError if a long body is malformed."""
        found = [_attribute_of(element, self.type.element) for element in self._read()]
        return (
            found * math.prod(dense.static_shape(self.type))
            if len(found) == 1
            else found
        )

    def parts(self) -> Sequence[Part]:
        body = self._content
        if not isinstance(body, str):
            body = dense.spell_elements(body, self.type)
        return ("dense<", body, "> : ", self.type)


def _attribute_of(element: dense.Element, type: Type) -> Attribute:
    if isinstance(element, str):
        return StringAttr(element)
    if isinstance(element, tuple):
        assert isinstance(type, ComplexType)
        return ArrayAttr(_attribute_of(part, type.element) for part in element)
    if isinstance(type, FloatType):
        return FloatAttr.from_bits(element, type)
    return IntegerAttr(element, type)


def _element_of(attribute: Attribute, type: Type) -> dense.Element:
    if isinstance(attribute, StringAttr) and not dense.is_numeric(type):
        return attribute.value
    if isinstance(attribute, ArrayAttr) and isinstance(type, ComplexType):
        real, imaginary = (
            _number_of(part, type.element) for part in attribute.elements
        )
        return real, imaginary
    return _number_of(attribute, type)


def _number_of(attribute: Attribute, type: Type) -> int:
    if attribute.type is not type or not isinstance(attribute, IntegerAttr | FloatAttr):
        raise ValueError(f"'{attribute}' is not a value of '{type}'")
    return attribute.bits if isinstance(attribute, FloatAttr) else attribute.value


class SymbolRefAttr(Attribute):
    """`@root::@nested`."""

    __slots__ = ("nested", "root")
    nested: tuple[str, ...]
    root: str

    def __new__(cls, root: str, nested: Iterable[str] = ()) -> Self:
        return cls._intern(tuple(nested), root)

    def parts(self) -> Sequence[Part]:
        return ("::".join("@" + spell_name(n) for n in (self.root, *self.nested)),)


class DistinctAttr(Attribute):
    """`distinct[0]<value>`. Its number tells it from the others of its file."""

    __slots__ = ("number", "value")
    number: int
    value: Attribute

    def __new__(cls, number: int, value: Attribute) -> Self:
        return cls._intern(number, value)

    def parts(self) -> Sequence[Part]:
        value = "" if isinstance(self.value, UnitAttr) else self.value
        return (f"distinct[{self.number}]<", value, ">")


class OpaqueAttr(Attribute):
    """A dialect's attribute, kept as text: `OpaqueAttr("#arith.fastmath<fast>")`.

    If the text mentions aliases, it is held in pieces, with the value of each alias
    between them. `name` is "arith.fastmath". The builtin `sparse<>`,
    `dense_resource<>`, and `dense<type : elements>` of a dialect's elements are kept as
    text too, with those keywords as their names.
    """

    __slots__ = ("name", "pieces", "type")
    name: str
    pieces: tuple[Part, ...]

    def __new__(cls, *pieces: Part, type: Type | None = None) -> Self:
        if isinstance(type, NoneType):
            type = None
        pieces = short_form(pieces)
        if len(pieces) == 1 and (ordered := flags.in_order(str(pieces[0]))):
            pieces = (ordered,)
        key = (cls, fingerprint(pieces), type)
        return cls._intern_as(key, (symbol_name(pieces), pieces, type))

    @property
    def dialect(self) -> str:
        if not str(self.pieces[0]).startswith("#"):
            return "builtin"
        return self.name.partition(".")[0]

    def parts(self) -> Sequence[Part]:
        return (*self.pieces, *_type_suffix(self))


def _type_suffix(attribute: Attribute) -> tuple[Part, ...]:
    return (" : ", attribute.type) if attribute.type else ()
