"""The bit patterns of MLIR's float types, and rounding to them."""

from __future__ import annotations

import math
import struct
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from fractions import Fraction


class FloatFormat(NamedTuple):
    """A binary format. `specials` says where infinities and NaNs are:

    - "ieee": both have the highest exponent.
    - "all ones": no infinities; NaN has every exponent and fraction bit set.
    - "minus zero": no infinities; NaN takes the place of the negative zero.
    - "none": every pattern is a number.

    Without `has_zero`, the lowest exponent is like any other: there are no subnormals.
    """

    exponent_bits: int
    fraction_bits: int
    bias: int
    specials: Literal["ieee", "all ones", "minus zero", "none"] = "ieee"
    signed: bool = True
    stores_leading_bit: bool = False
    has_zero: bool = True

    @property
    def width(self) -> int:
        stored = self.exponent_bits + self.fraction_bits
        return stored + self.signed + self.stores_leading_bit

    @property
    def _sign_bit(self) -> int:
        return 1 << (self.width - 1) if self.signed else 0

    @property
    def _largest(self) -> int:
        """The exponent and fraction fields of the largest finite number."""
        all_ones = (1 << (self.exponent_bits + self.fraction_bits)) - 1
        if self.specials == "ieee":
            return all_ones - (1 << self.fraction_bits)
        return all_ones - (self.specials == "all ones")

    def encode(self, value: float | Fraction) -> int:
        """The bits nearest to `value`, with ties to even."""
        if isinstance(value, float):
            negative = math.copysign(1, value) < 0
            if math.isnan(value):
                return self._nan(negative)
        else:
            negative = value < 0
        if not self.signed and value < 0:
            raise ValueError("this float type has no negative values")
        if isinstance(value, float) and math.isinf(value):
            return self._overflow(negative)
        numerator, denominator = value.as_integer_ratio()
        magnitude = self._round(abs(numerator), denominator) if value else 0
        if magnitude > self._largest:
            return self._overflow(negative)
        if not magnitude and self.specials == "minus zero":
            return 0
        return self._pack(negative, magnitude)

    def decode(self, bits: int) -> float:
        """The Python float nearest to `bits`; it is exact up to `f64`."""
        sign = -1.0 if bits & self._sign_bit else 1.0
        fraction = bits & ((1 << self.fraction_bits) - 1)
        field = (bits & ~self._sign_bit) >> (
            self.fraction_bits + self.stores_leading_bit
        )
        if (field << self.fraction_bits | fraction) > self._largest:
            infinite = self.specials == "ieee" and not fraction
            return math.copysign(math.inf if infinite else math.nan, sign)
        if self.specials == "minus zero" and bits == self._sign_bit:
            return math.nan
        if field or not self.has_zero:
            fraction |= 1 << self.fraction_bits
        else:
            field = 1
        try:
            return sign * math.ldexp(fraction, field - self.bias - self.fraction_bits)
        except OverflowError:
            return sign * math.inf

    def spell(self, bits: int) -> str:
        """A literal that MLIR reads back as `bits`.

        MLIR reads a decimal as an `f64` first, so what that cannot hold is in hex.
        """
        if native := _NATIVE.get(self):
            data = bits.to_bytes(native.size, "little")
            [value] = native.unpack(data)
        else:
            value = self.decode(bits)
        if math.isfinite(value):
            if self.fraction_bits <= 10:
                # Seven digits are enough to tell any two values of these formats apart.
                return f"{value:.6e}"
            for spec in _PRECISIONS:
                text = format(value, spec)
                read = float(text)
                if native.pack(read) == data if native else self.encode(read) == bits:
                    return text
        return f"0x{bits:0{(self.width + 3) // 4}X}"

    def _round(self, numerator: int, denominator: int) -> int:
        """The exponent and fraction fields nearest to a positive ratio."""
        exponent = numerator.bit_length() - denominator.bit_length()
        if numerator << max(-exponent, 0) < denominator << max(exponent, 0):
            exponent -= 1
        exponent = max(exponent, self.has_zero - self.bias)
        shift = self.fraction_bits - exponent
        numerator <<= max(shift, 0)
        denominator <<= max(-shift, 0)
        significand, rest = divmod(numerator, denominator)
        if 2 * rest + (significand & 1) > denominator:
            significand += 1
        # The leading bit adds one to the exponent field; a subnormal has none.
        return max(((exponent + self.bias - 1) << self.fraction_bits) + significand, 0)

    def _pack(self, negative: bool, magnitude: int) -> int:
        if self.stores_leading_bit:
            field, fraction = divmod(magnitude, 1 << self.fraction_bits)
            magnitude = (field << 1 | bool(field)) << self.fraction_bits | fraction
        return magnitude | self._sign_bit if negative else magnitude

    def _overflow(self, negative: bool) -> int:
        if self.specials == "minus zero":
            return self._sign_bit
        return self._pack(negative, self._largest + (self.specials != "none"))

    def _nan(self, negative: bool) -> int:
        if self.specials == "none":
            raise ValueError("this float type has no NaN")
        quiet = 1 << (self.fraction_bits - 1) if self.specials == "ieee" else 0
        return self._overflow(negative) | quiet


FORMATS = {
    "f4E2M1FN": FloatFormat(2, 1, 1, "none"),
    "f6E2M3FN": FloatFormat(2, 3, 1, "none"),
    "f6E3M2FN": FloatFormat(3, 2, 3, "none"),
    "f8E3M4": FloatFormat(3, 4, 3),
    "f8E4M3": FloatFormat(4, 3, 7),
    "f8E4M3FN": FloatFormat(4, 3, 7, "all ones"),
    "f8E4M3FNUZ": FloatFormat(4, 3, 8, "minus zero"),
    "f8E4M3B11FNUZ": FloatFormat(4, 3, 11, "minus zero"),
    "f8E5M2": FloatFormat(5, 2, 15),
    "f8E5M2FNUZ": FloatFormat(5, 2, 16, "minus zero"),
    "f8E5M3FNU": FloatFormat(5, 3, 15, "all ones", signed=False),
    "f8E8M0FNU": FloatFormat(8, 0, 127, "all ones", signed=False, has_zero=False),
    "bf16": FloatFormat(8, 7, 127),
    "f16": FloatFormat(5, 10, 15),
    "tf32": FloatFormat(8, 10, 127),
    "f32": FloatFormat(8, 23, 127),
    "f64": FloatFormat(11, 52, 1023),
    "f80": FloatFormat(15, 63, 16383, stores_leading_bit=True),
    "f128": FloatFormat(15, 112, 16383),
}

_PRECISIONS = [f".{digits}e" for digits in range(6, 17)]
# The formats that `struct` rounds to, many times as fast as `encode`.
_NATIVE = {
    FORMATS[name]: struct.Struct(code) for name, code in (("f32", "<f"), ("f64", "<d"))
}
