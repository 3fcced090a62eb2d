"""Reading and building attributes."""

from __future__ import annotations

import math
from collections.abc import Iterable

from regraft.runtime.functions.support import (
    Inapplicable,
    check_length,
    construct,
    partial,
    total,
)
from regraft.runtime.ir import Operation
from regraft.runtime.ir.affine import AffineMapAttr, Dim
from regraft.runtime.ir.attributes import (
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    DenseElementsAttr,
    DictionaryAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
    known_integer,
)
from regraft.runtime.ir.types import I1, I64, FloatType, ShapedType, Type


def _scalar(attr: Attribute) -> Attribute | None:
    """The element of a splat, None for any other `dense<>`, and otherwise `attr`."""
    if not isinstance(attr, DenseElementsAttr):
        return attr
    try:
        return attr.splat
    except ValueError:
        return None


def _integer(attr: Attribute) -> IntegerAttr:
    found = _scalar(attr)
    if not isinstance(found, IntegerAttr):
        raise Inapplicable("{} is not an integer", attr)
    return found


@total()
def is_int_attr(attr: Attribute) -> bool:
    """Whether it is an integer, or a splat of one."""
    return isinstance(attr, IntegerAttr) or isinstance(_scalar(attr), IntegerAttr)


@partial()
def signed(attr: Attribute) -> int:
    """An integer, or a splat of one, read as two's complement: `true` is -1."""
    found = attr if isinstance(attr, IntegerAttr) else _integer(attr)
    value = found.value
    return value if value.bit_length() < found.type.width else found.signed


@partial()
def unsigned(attr: Attribute) -> int:
    """An integer, or a splat of one, read without a sign: `-1 : i8` is 255."""
    found = attr if isinstance(attr, IntegerAttr) else _integer(attr)
    return found.value if found.value >= 0 else found.unsigned


def signed_in(op: Operation, name: str) -> int | None:
    """`signed` of an op's attribute, or None. It serves match trees, which cannot fail."""
    found = op.properties.get(name)
    if not isinstance(found, IntegerAttr) and (found := _integer_in(op, name)) is None:
        return None
    value = found.value
    return value if value.bit_length() < found.type.width else found.signed


def unsigned_in(op: Operation, name: str) -> int | None:
    """`signed_in`, without a sign."""
    found = op.properties.get(name)
    if not isinstance(found, IntegerAttr) and (found := _integer_in(op, name)) is None:
        return None
    return found.value if found.value >= 0 else found.unsigned


def _integer_in(op: Operation, name: str) -> IntegerAttr | None:
    attr = op.get_attr(name)
    found = None if attr is None else _scalar(attr)
    return found if isinstance(found, IntegerAttr) else None


@total()
def is_float_attr(attr: Attribute) -> bool:
    """Whether it is a float of at most 64 bits, or a splat of one."""
    found = _scalar(attr)
    return isinstance(found, FloatAttr) and found.type.width <= 64


@partial("float")
def float_of(attr: Attribute) -> float:
    """The exact value of a float of at most 64 bits, or of a splat of one."""
    found = _scalar(attr)
    if not isinstance(found, FloatAttr) or found.type.width > 64:
        raise Inapplicable("{} is not a float of at most 64 bits", attr)
    return found.value


@partial()
def bits(attr: Attribute) -> int:
    """The bit pattern of an integer or a float, or of a splat of one."""
    found = _scalar(attr)
    if isinstance(found, FloatAttr):
        return found.bits
    if isinstance(found, IntegerAttr):
        return found.unsigned
    raise Inapplicable("{} is neither an integer nor a float", attr)


@partial()
def string(attr: Attribute) -> str:
    """The text of a string."""
    if not isinstance(attr, StringAttr):
        raise Inapplicable("{} is not a string", attr)
    return attr.value


@total()
def is_splat(attr: Attribute) -> bool:
    """Whether it is a `dense<>` whose elements are all the same."""
    return isinstance(attr, DenseElementsAttr) and _scalar(attr) is not None


@partial()
def splat(attr: Attribute) -> Attribute:
    """The element of a `dense<>` whose elements are all the same."""
    found = _scalar(attr)
    if found is None or found is attr:
        raise Inapplicable("{} is not a splat", attr)
    return found


@partial()
def elements(attr: Attribute) -> list[Attribute]:
    """The elements of an `[...]`, an `array<>`, or a `dense<>` in row-major order."""
    if isinstance(attr, ArrayAttr):
        return list(attr.elements)
    if isinstance(attr, DenseArrayAttr):
        return attr.elements()
    if isinstance(attr, DenseElementsAttr):
        check_length(math.prod(attr.type.shape or ()))
        return construct(attr.elements)
    raise Inapplicable("{} has no elements", attr)


@partial()
def ints(attr: Attribute) -> list[int]:
    """The `elements` as integers, which are signed unless of type `i1` or `uiN`."""
    found = elements(attr)
    numbers = [element.value for element in found if isinstance(element, IntegerAttr)]
    if len(numbers) != len(found):
        raise Inapplicable("{} does not hold only integers", attr)
    return numbers


@partial()
def type_value(attr: Attribute) -> Type:
    """The type that a type attribute, such as a `function_type`, holds."""
    if not isinstance(attr, TypeAttr):
        raise Inapplicable("{} is not a type", attr)
    return attr.value


@partial()
def symbol_path(attr: Attribute) -> list[str]:
    """The names in a symbol reference: `@a::@b` gives `["a", "b"]`."""
    if not isinstance(attr, SymbolRefAttr):
        raise Inapplicable("{} is not a symbol reference", attr)
    return [attr.root, *attr.nested]


@total("has_attr")
def has_entry(dictionary: Attribute, name: str) -> bool:
    """Whether it is a dictionary with that entry."""
    return isinstance(dictionary, DictionaryAttr) and name in dictionary.entries


@partial("get_attr")
def get_entry(dictionary: Attribute, name: str) -> Attribute:
    """That entry of a dictionary."""
    if not isinstance(dictionary, DictionaryAttr) or name not in dictionary.entries:
        raise Inapplicable("{} has no entry '{}'", dictionary, name)
    return dictionary.entries[name]


@partial()
def map_dims(attr: Attribute) -> list[int]:
    """The dimensions that an affine map picks: `[1, 0]` for `-> (d1, d0)`."""
    if not isinstance(attr, AffineMapAttr) or not all(
        isinstance(result, Dim) for result in attr.results
    ):
        raise Inapplicable("{} is not an affine map that only picks dimensions", attr)
    return [result.position for result in attr.results if isinstance(result, Dim)]


@partial()
def int_attr(n: int, type: Type) -> Attribute:
    """`n`, wrapped to the width of `type`. A statically shaped type gives a splat."""
    if (known := known_integer(n, type)) is not None:
        return known
    if isinstance(type, ShapedType):
        return construct(DenseElementsAttr, int_attr(n, type.element), type)
    return construct(IntegerAttr, n, type)


@partial("float_attr")
def float_attr_of_int(n: int, type: Type) -> Attribute:
    """`n`, rounded once, with ties to even. A statically shaped type gives a splat."""
    return float_attr(n, type)


@partial()
def float_attr(x: float, type: Type) -> Attribute:
    """`x`, rounded with ties to even. A statically shaped type gives a splat."""
    if isinstance(type, ShapedType):
        return construct(DenseElementsAttr, float_attr(x, type.element), type)
    return construct(FloatAttr, x, type)


@partial()
def bits_attr(n: int, type: Type) -> Attribute:
    """The integer or float whose pattern is the low bits of `n`, or a splat of it."""
    if isinstance(type, ShapedType):
        return construct(DenseElementsAttr, bits_attr(n, type.element), type)
    if isinstance(type, FloatType):
        return FloatAttr.from_bits(n & ((1 << type.width) - 1), type)
    return int_attr(n, type)


@total()
def bool_attr(test: bool) -> Attribute:
    """`true` or `false`."""
    return IntegerAttr(test, I1)


@total()
def string_attr(text: str) -> Attribute:
    """A string."""
    return StringAttr(text)


@total()
def ints_attr(numbers: list[int]) -> Attribute:
    """An `array<i64>`."""
    return DenseArrayAttr(I64, numbers)


@partial("ints_attr")
def typed_ints_attr(numbers: list[int], type: Type) -> Attribute:
    """An `array<>` for an integer type, a `dense<>` for a shaped one. Numbers wrap."""
    if isinstance(type, ShapedType):
        return _dense([construct(IntegerAttr, n, type.element) for n in numbers], type)
    if isinstance(type, FloatType):
        raise Inapplicable("{} is not an integer type", type)
    return construct(DenseArrayAttr, type, numbers)


@total()
def array_attr(items: list[Attribute]) -> Attribute:
    """An `[...]`."""
    return ArrayAttr(items)


@partial()
def dense_attr(items: list[Attribute], type: Type) -> Attribute:
    """A `dense<>` of a static shape, from all its elements, or from one as a splat."""
    return _dense(items[0] if len(items) == 1 else items, type)


def _dense(items: Attribute | Iterable[Attribute], type: Type) -> Attribute:
    return construct(DenseElementsAttr, items, type)


@total()
def type_attr(type: Type) -> Attribute:
    """The type as an attribute."""
    return TypeAttr(type)


@total()
def symbol_attr(name: str) -> Attribute:
    """The reference `@name`."""
    return SymbolRefAttr(name)


@partial()
def map_attr(rank: int, dims: list[int]) -> Attribute:
    """The affine map that picks `dims` from `rank` dimensions."""
    check_length(rank)
    if rank < 0 or not all(0 <= dim < rank for dim in dims):
        raise Inapplicable("{} are not among {} dimensions", dims, rank)
    return AffineMapAttr(rank, 0, map(Dim, dims))
