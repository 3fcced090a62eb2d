"""Types and attributes as text, which is how a rule reads and builds a dialect's own."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from regraft.runtime.functions.support import Inapplicable, check_length, partial, total
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.types import Type
from regraft.runtime.support.diagnostics import RegraftError
from regraft.runtime.text import parse_attribute, parse_type

_Parsed = TypeVar("_Parsed")


@total("text")
def text_of(term: Type | Attribute) -> str:
    """As MLIR spells it."""
    return str(term)


@partial("text")
def digits(n: int) -> str:
    """In decimal."""
    try:
        return str(n)
    except ValueError:
        raise Inapplicable("{} has too many digits", n) from None


@partial()
def joined(parts: list[str], separator: str) -> str:
    """The parts with `separator` between them."""
    check_length(sum(len(part) + len(separator) for part in parts))
    return separator.join(parts)


@partial()
def type_from(text: str) -> Type:
    """The type that is spelled so, as in `type_from("!toy.box<" + text(t) + ">")`."""
    return _parse(parse_type, text, "a type")


@partial()
def attr_from(text: str) -> Attribute:
    """The attribute that is spelled so."""
    return _parse(parse_attribute, text, "an attribute")


def _parse(parse: Callable[[str], _Parsed], text: str, noun: str) -> _Parsed:
    try:
        return parse(text)
    except RegraftError:
        raise Inapplicable("'{}' is not {}", text, noun) from None
