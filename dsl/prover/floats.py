"""IEEE floats in z3, for the ops of `arith` and for the rule language's `Float`.

z3 has only one NaN. Where a NaN's sign or payload matters, the caller supplies them.
"""

from __future__ import annotations

import math
import struct

import z3

from regraft.dsl.prover.logic import Formula, Truth, Unmodelled, both, either, pick
from regraft.runtime.ir.types import FloatType, Type

NEAREST = z3.RNE()
DOUBLE = z3.Float64()


def has_sort(type: Type) -> bool:
    if not isinstance(type, FloatType):
        return False
    return type.format.specials == "ieee" and type.width in (16, 32, 64)


def sort_of(type: Type) -> Formula:
    if not isinstance(type, FloatType) or not has_sort(type):
        raise Unmodelled(f"the type '{type}' is not modelled")
    return z3.FPSort(type.format.exponent_bits, type.format.fraction_bits + 1)


def lift(x: float | Formula) -> Formula:
    if not isinstance(x, float | int):
        return x
    (bits,) = struct.unpack("<Q", struct.pack("<d", x))
    return z3.simplify(z3.fpBVToFP(z3.BitVecVal(bits, 64), DOUBLE))


def known(x: Formula) -> float | None:
    """The value of `x` if it is a constant, or else None."""
    x = z3.simplify(convert(x, DOUBLE))
    if not z3.is_fp_value(x):
        return None
    if x.isNaN():
        return math.nan
    bits = z3.simplify(z3.fpToIEEEBV(x)).as_long()
    return float(struct.unpack("<d", struct.pack("<Q", bits))[0])


def narrowest(x: Formula) -> Formula:
    """`x` without any conversions to a wider type, which do not change its value."""
    if z3.is_app_of(x, z3.Z3_OP_FPA_TO_FP) and x.num_args() == 2:
        inner = x.arg(1)
        if (
            z3.is_fp(inner)
            and inner.ebits() <= x.ebits()
            and inner.sbits() <= x.sbits()
        ):
            return inner
    return x


def convert(x: Formula, sort: Formula, mode: Formula = NEAREST) -> Formula:
    x = narrowest(x)
    return x if x.sort() == sort else z3.fpFPToFP(mode, x, sort)


def is_finite(x: Formula) -> Truth:
    return z3.Not(either(z3.fpIsNaN(x), z3.fpIsInf(x)))


def to_bits(x: Formula, sign: Formula, payload: Formula) -> Formula:
    """The pattern of `x`. A NaN is quiet, with the given sign and further bits."""
    ones = z3.BitVecVal(-1, x.ebits() + 1)
    return z3.If(z3.fpIsNaN(x), z3.Concat(sign, ones, payload), z3.fpToIEEEBV(x))


def extreme(a: Formula, b: Formula, *, greater: bool) -> Formula:
    """The maximum or minimum. It is NaN if either operand is, and -0.0 is below 0.0."""
    low, high = (a, b) if greater else (b, a)
    ordered = either(z3.fpLT(low, high), both(z3.fpEQ(a, b), z3.fpIsNegative(low)))
    return z3.If(either(z3.fpIsNaN(b), ordered), b, a)


def remainder(a: Formula, b: Formula) -> Formula:
    """C's `fmod`, whose exact circuit is too large for z3.

    Apart from the special cases, z3 is told only that the remainder is a function of its
    operands, and is the same exact value in every float type. That may make a true rule
    unprovable, but never proves a false one.
    """
    x, y = known(a), known(b)
    if x is not None and y and math.isfinite(x):
        return convert(lift(math.fmod(x, y)), a.sort())
    unknown = z3.Function("fmod", DOUBLE, DOUBLE, DOUBLE)
    rest = convert(unknown(convert(a, DOUBLE), convert(b, DOUBLE)), a.sort())
    invalid = either(z3.Not(is_finite(a)), z3.fpIsNaN(b), z3.fpIsZero(b))
    small = z3.fpLT(z3.fpAbs(a), z3.fpAbs(b))
    return pick(invalid, z3.fpNaN(a.sort()), pick(small, a, rest))


def truncate(x: Formula) -> Formula:
    """The whole part of a finite float, as a signed bit-vector wide enough for any."""
    x = narrowest(x)
    return z3.fpToSBV(z3.RTZ(), x, z3.BitVecSort((1 << (x.ebits() - 1)) + 1))
