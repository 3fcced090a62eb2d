"""Types and attributes as text, and text as types and attributes."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeVar

from regraft.runtime.functions.support import Inapplicable, check_length, partial, total
from regraft.runtime.ir.affine import Expression as AffineExpr
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.interning.objects import expand
from regraft.runtime.ir.spacing import evenly_spaced
from regraft.runtime.ir.types import Type
from regraft.runtime.support.diagnostics import RegraftError
from regraft.runtime.text import parse_attribute, parse_type

_Parsed = TypeVar("_Parsed")


@total("text")
def text_of(term: Type | Attribute) -> str:
    """Its MLIR text. Text of a dialect gets [uniform spacing](ir.md#spellings)."""
    return evenly_spaced(term)


@total("text")
def text_of_expr(expr: AffineExpr) -> str:
    """Its MLIR text."""
    return expand(expr, math.inf) or ""


@partial("text")
def digits(n: int) -> str:
    """The number in decimal."""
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
    """The type that `text` spells, as in `type_from("!toy.box<" + text(t) + ">")`."""
    return _parse(parse_type, text, "a type")


@partial()
def attr_from(text: str) -> Attribute:
    """The attribute that `text` spells."""
    return _parse(parse_attribute, text, "an attribute")


def _parse(parse: Callable[[str], _Parsed], text: str, noun: str) -> _Parsed:
    try:
        return parse(text)
    except RegraftError:
        raise Inapplicable("'{}' is not {}", text, noun) from None
