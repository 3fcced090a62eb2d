"""The operators that can fail. The others are Python's own."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeVar

from regraft.runtime.functions.support import Inapplicable, check_bits

T = TypeVar("T")


def mul(a: int, b: int) -> int:
    check_bits(a.bit_length() + b.bit_length() - 1 if a and b else 0)
    product = a * b
    check_bits(product.bit_length())
    return product


def div(a: int, b: int) -> int:
    """The quotient, truncated towards zero."""
    if not b:
        raise Inapplicable("{} is divided by zero", a)
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def rem(a: int, b: int) -> int:
    """What `div` leaves over. It has the sign of `a`."""
    return a - b * div(a, b)


def shl(n: int, count: int) -> int:
    if count < 0:
        raise Inapplicable("the shift count {} is negative", count)
    if not n:
        return 0
    check_bits(n.bit_length() + count)
    return n << count


def shr(n: int, count: int) -> int:
    if count < 0:
        raise Inapplicable("the shift count {} is negative", count)
    return n >> count


def fdiv(a: float, b: float) -> float:
    if not b:
        raise Inapplicable("{} is divided by zero", a)
    return a / b


def frem(a: float, b: float) -> float:
    """The remainder with the sign of `a`, as `arith.remf` has it."""
    if not b:
        raise Inapplicable("{} is divided by zero", a)
    return math.nan if math.isinf(a) else math.fmod(a, b)


def at(items: Sequence[T], index: int) -> T:
    """An element. A negative index counts from the end."""
    try:
        return items[index]
    except IndexError:
        raise Inapplicable("there is no index {} among {}", index, len(items)) from None


def to_float(n: int) -> float:
    try:
        return float(n)
    except OverflowError:
        raise Inapplicable("{} is too large for a Float", n) from None


def present(value: T | None) -> T:
    """`value`, an optional attribute, operand or result. Undefined if it is absent."""
    if value is None:
        raise Inapplicable("an optional value is absent")
    return value


def inlined(value: T, arguments: list[T], given: Sequence[T]) -> T:
    """`value` after inlining: if it is in `arguments`, its replacement in `given`."""
    return given[arguments.index(value)] if value in arguments else value
