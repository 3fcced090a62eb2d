"""Floats in xDSL, by their bits.

xDSL holds a float as a Python float, which cannot tell all NaNs apart and is too narrow
for `f80` and `f128`. It also prints some values in ways that MLIR reads differently.
"""

from __future__ import annotations

import math
from contextlib import suppress
from functools import lru_cache
from io import StringIO

from xdsl.dialects.builtin import AnyFloat
from xdsl.printer import Printer

from regraft.runtime.ir.literals import read_number
from regraft.runtime.ir.types import FloatType


class Approximate(float):
    """The nearest Python float to a value that xDSL cannot hold, with its exact `bits`."""

    __slots__ = ("bits",)
    bits: int


def from_bits(bits: int, type: AnyFloat) -> float:
    """The Python float that `to_bits` turns into `bits`."""
    ours = FloatType(type.name)
    value = ours.format.decode(bits)
    if math.isnan(value) and ours.width <= 64:
        [value] = type.unpack(bits.to_bytes(type.size, "little"), 1)
    if to_bits(value, type) != bits:
        value = Approximate(value)
        value.bits = bits
    return value


def to_bits(value: float, type: AnyFloat) -> int:
    """The bits of `value`, rounded to `type` as MLIR would."""
    if isinstance(value, Approximate):
        return value.bits
    ours = FloatType(type.name)
    if math.isnan(value) and ours.width <= 64:
        return int.from_bytes(type.pack((value,)), "little")
    return ours.format.encode(value)


@lru_cache(maxsize=4096)
def spell(bits: int, type: AnyFloat) -> str:
    """A literal that MLIR reads as `bits`. It is xDSL's own wherever that is right."""
    ours, stream = FloatType(type.name), StringIO()
    with suppress(NotImplementedError, OverflowError, ValueError):
        Printer(stream).print_float(from_bits(bits, type), type)
        if read_number(stream.getvalue(), ours) == bits:
            return stream.getvalue()
    return ours.format.spell(bits)
