"""What all built-in functions share: decorators, limits, and the way to fail."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, TypeVar

from regraft.runtime.rewrite.rules import Undefined

MAX_BITS = 1 << 16
MAX_LENGTH = 1 << 16
_SHOWN = 80

F = TypeVar("F", bound=Callable[..., object])
R = TypeVar("R")

Use = Literal["nothing", "asks", "edits"]
"""What a function does with the rewriter. Unless `nothing`, that is its first argument."""

DECLARED: list[tuple[str, Callable[..., object], bool, Use]] = []
"""Each function's name in the language, itself, whether it is total, and its `Use`."""


def total(name: str = "", *, rewriter: Use = "nothing") -> Callable[[F], F]:
    """Declare a function that always applies.

    `name` is its name in the rule language, if that differs from its name in Python.
    """
    return _declare(name, True, rewriter)


def partial(name: str = "", *, rewriter: Use = "nothing") -> Callable[[F], F]:
    """Declare a function that may raise `Undefined`."""
    return _declare(name, False, rewriter)


def _declare(name: str, is_total: bool, use: Use) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        DECLARED.append((name or function.__name__, function, is_total, use))
        return function

    return decorate


class Inapplicable(Undefined):
    """An `Undefined` made of a template and its values.

    Most of these exceptions are caught without being printed, and a value may be a huge
    literal, so the message is formatted only on demand.
    """

    def __str__(self) -> str:
        template, *values = self.args
        return str(template).format(*map(_show, values))


def _show(value: object) -> str:
    if isinstance(value, list):
        text = f"[{', '.join(map(_show, value[:_SHOWN]))}]"
    elif isinstance(value, int) and value.bit_length() > 256:
        text = f"an integer of {value.bit_length()} bits"
    else:
        text = str(value)
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..."


def check_bits(bits: int) -> None:
    if bits > MAX_BITS:
        raise Inapplicable("the integer would have more than {} bits", MAX_BITS)


def check_length(length: int) -> None:
    if length > MAX_LENGTH:
        raise Inapplicable("the list would have more than {} elements", MAX_LENGTH)


def construct(constructor: Callable[..., R], *arguments: object) -> R:
    """Build a type or an attribute. Raise `Undefined` if MLIR would not allow it."""
    try:
        return constructor(*arguments)
    except ValueError as error:
        raise Inapplicable("{}", error) from None
