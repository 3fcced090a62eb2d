"""Translates types and attributes to and from xDSL, each once, by way of its text.

A type or attribute that came from xDSL goes back as the original object, so it need not
survive printing and parsing. Dialects bring their own printers and parsers, which may
fail with any kind of exception.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from io import StringIO
from typing import TypeVar

from xdsl import ir as xdsl
from xdsl.context import Context
from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects import builtin
from xdsl.utils.exceptions import ParseError

from regraft.runtime.bridges.xdsl import floats
from regraft.runtime.bridges.xdsl.parser import Utf8Parser
from regraft.runtime.bridges.xdsl.printer import ExactPrinter
from regraft.runtime.ir.attributes import Attribute, OpaqueAttr, TypeAttr
from regraft.runtime.ir.interning.objects import Interned, bottom_up
from regraft.runtime.ir.types import OpaqueType, Type
from regraft.runtime.text import parse_attribute, parse_type

_T = TypeVar("_T", bound=Interned)

_SIGNLESS = builtin.Signedness.SIGNLESS
_CONTAINERS = (
    builtin.ArrayAttr,
    builtin.DictionaryAttr,
    builtin.FunctionType,
    builtin.MemRefType,
    builtin.TensorType,
    builtin.TupleType,
    builtin.UnrankedMemRefType,
    builtin.UnrankedTensorType,
    builtin.VectorType,
)


class Refused(Exception):
    """xDSL cannot hold something. The text completes "it has ..."."""


class Terms:
    """The types and attributes of one run. The xDSL module must outlive it."""

    def __init__(self, context: Context) -> None:
        self._context = context
        # Keyed by `id`, which is many times faster than xDSL's hash.
        self._types: dict[object, Type] = {}
        self._attributes: dict[int, Attribute] = {}
        self._equal_types: dict[object, Type] = {}
        self._equal_attributes: dict[object, Attribute] = {}
        self.held: list[xdsl.Attribute] = []
        """Keeps a printer's temporary attributes alive, so that no `id` is reused."""
        self._originals: dict[Interned, xdsl.Attribute] = {}
        self.has_nan = False
        """Whether a NaN has been translated. xDSL 0.72 takes all NaNs for equal."""

    def type(self, theirs: xdsl.Attribute) -> Type:
        """Our form of an xDSL type."""
        key: object
        if type(theirs) is builtin.IntegerType:
            # xDSL's parser makes a new object for each mention.
            width, sign = theirs.width.data, theirs.signedness.data
            key = width if sign is _SIGNLESS else (width, sign)
        else:
            key = ~id(theirs)  # Negative, so that it cannot clash with a width.
        ours = self._types.get(key)
        if ours is None:
            ours = self._cross(theirs, self._equal_types, parse_type, "!")
            self._types[key] = ours
        return ours

    def attribute(self, theirs: xdsl.Attribute) -> Attribute:
        """Our form of an xDSL attribute."""
        ours = self._attributes.get(id(theirs))
        if ours is None:
            if isinstance(theirs, xdsl.TypeAttribute):
                ours = TypeAttr(self.type(theirs))
            else:
                ours = self._cross(theirs, self._equal_attributes, parse_attribute, "#")
            self._attributes[id(theirs)] = ours
        return ours

    def _cross(
        self,
        theirs: xdsl.Attribute,
        equal: dict[object, _T],
        parse: Callable[[str], _T],
        sigil: str,
    ) -> _T:
        key: object = theirs
        try:
            ours = equal.get(key)
        except (TypeError, RecursionError):
            key = id(theirs)
            ours = equal.get(key)
        if ours is None:
            ours = self._read(theirs, parse)
            if ours is None:
                ours = parse(f"{sigil}regraft.xdsl<{len(self._originals)}>")
            self._originals.setdefault(ours, theirs)
            equal[key] = ours
        return ours

    def _read(self, theirs: xdsl.Attribute, parse: Callable[[str], _T]) -> _T | None:
        """Parse what `theirs` prints as. None if that text does not identify it."""
        stream = StringIO()
        try:
            if isinstance(theirs, _CONTAINERS):
                theirs.print_builtin(_MemberPrinter(stream, self))
            else:
                _WholePrinter(stream, self).print_attribute(theirs)
            ours = parse(stream.getvalue())
            if isinstance(ours, OpaqueAttr | OpaqueType):
                if not isinstance(theirs, builtin.UnregisteredAttr):
                    first = self._originals.get(ours, theirs)
                    return ours if first is theirs or first == theirs else None
        except Exception:
            return None
        return ours

    def back(self, ours: Interned) -> xdsl.Attribute:
        """xDSL's form of a type or an attribute. Raises `Refused`."""
        originals = self._originals
        if ours in originals:
            return originals[ours]
        if isinstance(ours, OpaqueAttr | OpaqueType) or ours.is_location:
            originals[ours] = self._parse(ours, str(ours), {})
            return originals[ours]
        # Each member of a container is written as an alias of its xDSL object, so that
        # the new container holds that object and not a copy.
        for term, parts in bottom_up(ours, originals):
            if isinstance(term, TypeAttr):
                originals[term] = originals[term.value]
            elif isinstance(term, OpaqueAttr | OpaqueType) or term.is_location:
                self.back(term)
            else:
                names = {
                    part: f"{part.sigil}member{index}"
                    for index, part in enumerate(parts)
                    if not isinstance(part, str)
                }
                text = "".join(p if isinstance(p, str) else names[p] for p in parts)
                aliases = {name: originals[part] for part, name in names.items()}
                originals[term] = self._parse(term, text, aliases)
        return originals[ours]

    def _parse(
        self, ours: Interned, text: str, aliases: dict[str, xdsl.Attribute]
    ) -> xdsl.Attribute:
        try:
            parser = _ModuleParser(self._context, f"[{text}]")
            parser.attribute_aliases.update(aliases)
            parse = (
                parser.parse_type if isinstance(ours, Type) else parser.parse_attribute
            )
            [theirs] = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parse)
        except Exception as error:
            raise Refused(f"{ours}, which xDSL cannot read: {reason(error)}") from None
        return theirs


class _ModuleParser(Utf8Parser):
    """Makes attributes for a module that xDSL's own passes and printer will go on with."""

    longest_splat = 1 << 24

    def _float(self, bits: int, type: builtin.AnyFloat) -> float:
        value = super()._float(bits, type)
        if isinstance(value, floats.Approximate):
            raise ValueError("its floats cannot hold these bits")
        return value

    def _parse_dialect_resource_handle(
        self, dialect_name: str, interface: OpAsmDialectInterface
    ) -> str:
        """The module's resource of that name, where xDSL would declare an empty one."""
        key = self.parse_identifier()
        return interface.declare_resource(key) if interface.lookup(key) is None else key


class _WholePrinter(ExactPrinter):
    """Prints one type or attribute, and notes any NaN in it."""

    def __init__(self, stream: StringIO, terms: Terms) -> None:
        super().__init__(stream)
        self._terms = terms

    def print_attribute(self, attribute: xdsl.Attribute) -> None:
        if type(attribute) is builtin.FloatAttr:
            self._terms.has_nan |= math.isnan(attribute.value.data)
        super().print_attribute(attribute)

    def print_float(self, value: float, type: builtin.AnyFloat) -> None:
        self._terms.has_nan |= math.isnan(value)
        super().print_float(value, type)


class _MemberPrinter(_WholePrinter):
    """Prints each member of a container as the text of our translation of it."""

    def print_attribute(self, attribute: xdsl.Attribute) -> None:
        self._terms.held.append(attribute)
        self.print_string(str(self._terms.attribute(attribute)))


def reason(error: Exception) -> str:
    """What an exception out of xDSL says, on one line."""
    if isinstance(error, RecursionError):
        return "it nests too deeply"
    text = error.msg if isinstance(error, ParseError) else str(error)
    return " ".join(text.split()) or type(error).__name__
