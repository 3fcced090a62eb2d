"""The rule language's `Int`, which has no fixed width, as bit-vectors.

Each `Int` carries bounds, which give a width at which it cannot overflow. Most are
truncated to an MLIR type in the end, so only the low bits that are asked for are built.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import cache
from typing import TypeAlias

import z3

from regraft.dsl.prover.logic import (
    Formula,
    TooHard,
    Truth,
    Unmodelled,
    both,
    either,
    negation,
    pick,
    resize,
)
from regraft.dsl.prover.paths import Path
from regraft.runtime.functions.support import MAX_BITS

_WIDEST_CIRCUIT = 2100
"""Above this many bits, z3 needs gigabytes of memory for a product or a quotient."""
_LIKELY_COUNTS = (64, 256)
_LARGEST = (1 << MAX_BITS) - 1
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Int:
    """A symbolic integer. `low(n)` gives its `n` lowest bits.

    The bounds hold wherever the expression is defined.
    """

    def __init__(self, least: int, most: int, low: Callable[[int], Formula]) -> None:
        self.least, self.most = least, most
        self.low = cache(low)

    @property
    def width(self) -> int:
        """The bits that it needs, with one for the sign."""
        return max(self.most, ~self.least, 0).bit_length() + 1

    @property
    def whole(self) -> Formula:
        return self.low(self.width)

    @property
    def magnitude(self) -> int:
        return max(self.most, -self.least)


Integer: TypeAlias = Int | int


def of_bits(bits: Formula, signed: bool) -> Int:
    size = 1 << bits.size()
    least = -size // 2 if signed else 0
    return Int(least, least + size - 1, lambda n: resize(bits, n, signed))


def lift(n: Integer) -> Int:
    if isinstance(n, Int):
        return n
    _afford(n.bit_length())
    return Int(n, n, lambda w: resize(z3.BitVecVal(n, n.bit_length() + 1), w, True))


def _afford(width: int) -> None:
    if width > _WIDEST_CIRCUIT:
        raise TooHard


def _within(n: Int, least: int, most: int) -> Int:
    """`n` with new bounds, which the caller knows to hold."""
    least = max(least, n.least)
    return Int(least, max(min(most, n.most), least), n.low)


def compare(symbol: str, left: Integer, right: Integer) -> Truth:
    a, b = lift(left), lift(right)
    width = max(a.width, b.width)
    if symbol == "==":
        apart = a.most < b.least or b.most < a.least
        return not apart and a.low(width) == b.low(width)
    order = ORDERS[symbol]
    if order(a.least, b.most) == order(a.most, b.least):
        return order(a.least, b.most)
    return order(a.low(width), b.low(width))


def choose(test: Truth, then: Integer, otherwise: Integer) -> Int:
    a, b = lift(then), lift(otherwise)
    if isinstance(test, bool):
        return a if test else b
    bounds = min(a.least, b.least), max(a.most, b.most)
    return Int(*bounds, lambda n: pick(test, a.low(n), b.low(n)))


def add(left: Integer, right: Integer) -> Int:
    a, b = lift(left), lift(right)
    return Int(a.least + b.least, a.most + b.most, lambda n: a.low(n) + b.low(n))


def subtract(left: Integer, right: Integer) -> Int:
    a, b = lift(left), lift(right)
    return Int(a.least - b.most, a.most - b.least, lambda n: a.low(n) - b.low(n))


def bitwise(symbol: str, left: Integer, right: Integer) -> Int:
    a, b = lift(left), lift(right)
    combine = {"&": operator.and_, "|": operator.or_, "^": operator.xor}[symbol]
    size = 1 << (max(a.width, b.width) - 1)
    least = 0 if min(a.least, b.least) >= 0 else -size
    return Int(least, size - 1, lambda n: combine(a.low(n), b.low(n)))


def multiply(path: Path, left: Integer, right: Integer) -> Int:
    a, b = lift(left), lift(right)
    corners = [x * y for x in (a.least, a.most) for y in (b.least, b.most)]

    def low(n: int) -> Formula:
        _afford(n)
        return a.low(n) * b.low(n)

    product = Int(min(corners), max(corners), low)
    if product.magnitude > _LARGEST:
        path.require(compare("<=", bit_length(product), MAX_BITS))
    return product


def divide(path: Path, left: Integer, right: Integer) -> tuple[Int, Int]:
    """The quotient, truncated towards zero, and the remainder."""
    a, b = lift(left), lift(right)
    path.require(negation(compare("==", b, 0)))
    signed = min(a.least, b.least) < 0
    # Divide at the width of the op that the rule folds, so that z3 can see that the
    # rule's division and the op's are the same.
    width = max(max(a.width, b.width) - (not signed), 1)
    _afford(width)
    x, y = a.low(width), b.low(width)
    if not signed:
        return of_bits(z3.UDiv(x, y), False), of_bits(z3.URem(x, y), False)
    half = 1 << (width - 1)
    quotient = choose(both(x == half, y == -1), half, of_bits(x / y, True))
    return quotient, of_bits(z3.SRem(x, y), True)


def divide_rounding(path: Path, a: Integer, b: Integer, *, up: bool) -> Int:
    quotient, rest = divide(path, a, b)
    above, below = compare(">", rest, 0), compare("<", rest, 0)
    like, unlike = (above, below) if up else (below, above)
    moves = pick(compare(">", b, 0), like, unlike)
    return choose(moves, add(quotient, 1 if up else -1), quotient)


def _count(path: Path, count: Integer) -> Int:
    """A shift count, with the tightest of a few bounds that the guards give it."""
    path.require(compare(">=", count, 0))
    n = lift(count)
    for most in _LIKELY_COUNTS:
        if n.most <= most or path.rules_out(compare(">", n, most)):
            return _within(n, 0, most)
    return _within(n, 0, n.most)


def shift_left(path: Path, number: Integer, count: Integer) -> Int:
    a, by = lift(number), _count(path, count)
    if a.width + by.most > MAX_BITS:
        fits = compare("<=", add(bit_length(a), by), MAX_BITS)
        path.require(either(compare("==", a, 0), fits))
    most = min(by.most, MAX_BITS)

    def low(n: int) -> Formula:
        return pick(compare("<", by, n), a.low(n) << by.low(n), z3.BitVecVal(0, n))

    return Int(min(a.least, 0) << most, max(a.most, 0) << most, low)


def shift_right(path: Path, number: Integer, count: Integer) -> Int:
    path.require(compare(">=", count, 0))
    a = lift(number)
    by = choose(compare("<", count, a.width), count, a.width - 1)
    shifted = of_bits(a.whole >> by.low(a.width), True)
    return _within(shifted, min(a.least, 0), max(a.most, 0))


def absolute(n: Integer) -> Int:
    found = choose(compare("<", n, 0), subtract(0, n), n)
    return _within(found, 0, lift(n).magnitude)


def extreme(symbol: str, a: Integer, b: Integer) -> Int:
    """The lesser for `<`, and the greater for `>`."""
    x, y, bound = lift(a), lift(b), min if symbol == "<" else max
    found = choose(compare(symbol, x, y), x, y)
    return _within(found, bound(x.least, y.least), bound(x.most, y.most))


def _bits_of(n: Int) -> list[Formula]:
    _afford(n.width)
    return [z3.Extract(index, index, n.whole) for index in range(n.width)]


def _last_set(n: Int, direction: int) -> Int:
    """The index of the last set bit that is met when going in `direction`, or -1."""
    size = n.width.bit_length() + 1
    found = z3.BitVecVal(-1, size)
    for index, bit in list(enumerate(_bits_of(n)))[::direction]:
        found = z3.If(bit == 1, z3.BitVecVal(index, size), found)
    return _within(of_bits(found, True), -1, n.width - 1)


def bit_length(n: Integer) -> Int:
    return add(_last_set(absolute(n), 1), 1)


def log2(path: Path, n: Int) -> Int:
    path.require(compare(">", n, 0))
    return _within(_last_set(n, 1), 0, n.width)


def trailing_zeros(path: Path, n: Int) -> Int:
    path.require(negation(compare("==", n, 0)))
    return _within(_last_set(n, -1), 0, n.width)


def popcount(path: Path, n: Int) -> Int:
    path.require(compare(">=", n, 0))
    size = n.width.bit_length()
    return of_bits(z3.Sum([resize(bit, size, False) for bit in _bits_of(n)]), False)


def is_pow2(n: Int) -> Truth:
    return both(compare(">", n, 0), n.whole & (n.whole - 1) == 0)


def power(path: Path, base: Integer, exponent: Integer) -> Int:
    if isinstance(base, int) and base == 2:
        return shift_left(path, 1, exponent)
    path.require(compare(">=", exponent, 0))
    if isinstance(exponent, Int):
        raise Unmodelled("'pow' is modelled only for a base of 2, or a fixed exponent")
    _afford(lift(base).width * exponent)
    result = lift(1)
    for _ in range(exponent):
        result = multiply(path, result, base)
    return result
