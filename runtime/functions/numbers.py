"""Integers and floats."""

from __future__ import annotations

import math

from regraft.runtime.functions.operators import to_float
from regraft.runtime.functions.support import Inapplicable, check_bits, partial, total


@total("abs")
def abs_int(n: int) -> int:
    """The magnitude."""
    return abs(n)


@total("abs")
def abs_float(x: float) -> float:
    """`x` with its sign bit clear."""
    return abs(x)


@total("min")
def min_int(a: int, b: int) -> int:
    """The lesser."""
    return min(a, b)


@total("min")
def min_float(a: float, b: float) -> float:
    """The lesser, or NaN if either is. -0.0 is less than 0.0."""
    return b if b < a or math.isnan(b) or (a == b and sign_bit(b)) else a


@total("max")
def max_int(a: int, b: int) -> int:
    """The greater."""
    return max(a, b)


@total("max")
def max_float(a: float, b: float) -> float:
    """The greater, or NaN if either is. 0.0 is greater than -0.0."""
    return b if b > a or math.isnan(b) or (a == b and sign_bit(a)) else a


@partial()
def floor_div(a: int, b: int) -> int:
    """The quotient, rounded down. `b` is not zero."""
    if not b:
        raise Inapplicable("{} is divided by zero", a)
    return a // b


@partial()
def ceil_div(a: int, b: int) -> int:
    """The quotient, rounded up. `b` is not zero."""
    return -floor_div(a, -b)


@partial("pow")
def power(base: int, exponent: int) -> int:
    """`base` to a power that is not negative."""
    if exponent < 0:
        raise Inapplicable("the exponent {} is negative", exponent)
    check_bits((base.bit_length() - 1) * exponent)
    result: int = base**exponent
    check_bits(result.bit_length())
    return result


@total()
def is_pow2(n: int) -> bool:
    """Whether `n` is one of 1, 2, 4, 8, ..."""
    return n > 0 and not n & (n - 1)


@partial()
def log2(n: int) -> int:
    """The index of the highest set bit of a positive number."""
    if n <= 0:
        raise Inapplicable("{} has no logarithm", n)
    return n.bit_length() - 1


@partial()
def popcount(n: int) -> int:
    """How many bits are set in a number that is not negative."""
    if n < 0:
        raise Inapplicable("{} is negative, and has no end of set bits", n)
    return n.bit_count()


@partial()
def trailing_zeros(n: int) -> int:
    """The index of the lowest set bit. `n` is not zero."""
    if not n:
        raise Inapplicable("0 has no set bit")
    return (n & -n).bit_length() - 1


@partial("float")
def float_of_int(n: int) -> float:
    """The nearest `Float`."""
    return to_float(n)


@partial("int")
def int_of_float(x: float) -> int:
    """A finite number, truncated towards zero."""
    if not math.isfinite(x):
        raise Inapplicable("{} is not finite", x)
    return int(x)


@total()
def floor(x: float) -> float:
    """Rounds down. Zeros, infinities and NaN stay as they are."""
    return math.copysign(math.floor(x), x) if math.isfinite(x) else x


@total()
def ceil(x: float) -> float:
    """Rounds up. Zeros, infinities and NaN stay as they are."""
    return math.copysign(math.ceil(x), x) if math.isfinite(x) else x


@partial()
def sqrt(x: float) -> float:
    """The square root of a number that is not below zero."""
    if x < 0:
        raise Inapplicable("{} has no square root", x)
    return math.sqrt(x)


@total()
def is_nan(x: float) -> bool:
    """Whether `x` is a NaN."""
    return math.isnan(x)


@total()
def is_inf(x: float) -> bool:
    """Whether `x` is either infinity."""
    return math.isinf(x)


@total()
def sign_bit(x: float) -> bool:
    """Whether the sign bit is set. This tells -0.0 from 0.0, which `==` does not."""
    return math.copysign(1.0, x) < 0


@total()
def is_close(a: float, b: float, tolerance: float) -> bool:
    """Whether `a` and `b` are equal, or differ by at most `tolerance`."""
    return a == b or abs(a - b) <= tolerance
