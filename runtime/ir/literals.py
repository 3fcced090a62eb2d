"""Numbers and strings as MLIR writes them. A malformed one is a ValueError.

A number is held as an int: an integer's value, as `wrap` gives it, or a float's bits.
"""

from __future__ import annotations

import math
import re

from regraft.runtime.ir.types import I1, FloatType, IndexType, IntegerType, Type

STRING = r'"(?:[^"\\\n]++|\\.)*+"'
NUMBER = r"(?:-\s*+)?(?:0x[0-9a-fA-F]++|[0-9]++(?:\.[0-9]*+(?:[eE][-+]?[0-9]++)?)?)"
BARE_NAME = r"[A-Za-z_][A-Za-z0-9_$.]*+"

MAX_DIGITS = 100_000
# Python converts this many decimal digits however `int_max_str_digits` is set.
_SAFE_DIGITS = 600

_ESCAPES = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}


def wrap(value: int, type: IntegerType | IndexType) -> int:
    """`value` in the range of `type`: signed, unless that is unsigned or `i1`."""
    if type.signedness == "unsigned" or type is I1:
        return value & ((1 << type.width) - 1)
    return as_signed(value, type.width)


def as_signed(value: int, width: int) -> int:
    """The low `width` bits of `value`, in two's complement."""
    if value.bit_length() < width:
        return value
    half = 1 << width >> 1
    return ((value + half) & ((1 << width) - 1)) - half


def read_natural(text: str) -> int:
    """The value of decimal or `0x` digits."""
    if text.startswith("0x"):
        return int(text, 16)
    if len(text) <= _SAFE_DIGITS:
        return int(text)
    if len(text) > MAX_DIGITS:
        raise ValueError(f"a decimal integer has at most {MAX_DIGITS} digits")
    low = len(text) // 2
    scale: int = 10**low
    return read_natural(text[:-low]) * scale + read_natural(text[-low:])


def read_number(text: str, type: Type) -> int:
    """The number that a `NUMBER`, `true` or `false` is in `type`."""
    if text in ("true", "false"):
        if not isinstance(type, IntegerType) or type.width != 1:
            raise ValueError(f"'{text}' is not a value of '{type}'")
        return wrap(int(text == "true"), type)
    if text.startswith('"'):
        raise ValueError(f"a string is not a value of '{type}'")
    negative = text.startswith("-")
    digits = text[1:].lstrip() if negative else text
    if isinstance(type, FloatType):
        return _read_float(digits, negative, type)
    if not isinstance(type, IntegerType | IndexType):
        raise ValueError(f"a number is not a value of '{type}'")
    if "." in digits:
        raise ValueError(f"a float is not a value of '{type}'")
    value = read_natural(digits)
    if negative:
        fits = type.signedness != "unsigned" and (value - 1).bit_length() < type.width
        if not value:
            raise ValueError("an integer cannot be a negative zero")
    else:
        needs_sign = type.signedness == "signed" or isinstance(type, IndexType)
        fits = not value or value.bit_length() + needs_sign <= type.width
    if not fits:
        raise ValueError(f"the integer is out of range for '{type}'")
    return wrap(-value if negative else value, type)


def _read_float(digits: str, negative: bool, type: FloatType) -> int:
    if "." in digits:
        # As in MLIR, the decimal is rounded to an f64 first.
        value = float(digits)
        if value == math.inf and type.format.specials == "none":
            # MLIR keeps an infinity, for which the type has no bits, and writes zeros.
            value = 0.0
        return type.format.encode(-value if negative else value)
    if not digits.startswith("0x"):
        raise ValueError(f"an integer is not a value of '{type}'; add a '.0'")
    if negative:
        raise ValueError("a float in hexadecimal has no minus sign")
    bits = int(digits, 16)
    if bits >> type.width:
        raise ValueError(f"the hexadecimal float is out of range for '{type}'")
    return bits


def spell_number(number: int, type: Type) -> str:
    """The literal for `number`, without its type."""
    if isinstance(type, FloatType):
        return type.format.spell(number)
    if type is I1:
        return "true" if number else "false"
    if number.bit_length() > 3 * _SAFE_DIGITS:
        return hex(number)
    return str(number)


def unquote(literal: str) -> str:
    """The value of a `STRING`. Bytes that are not UTF-8 become lone surrogates."""
    if "\\" not in literal:
        return literal[1:-1]
    data = literal[1:-1].encode(errors="surrogateescape")
    data = re.sub(rb"\\([0-9a-fA-F]{2}|.)", _unescape, data)
    return data.decode(errors="surrogateescape")


def _unescape(escape: re.Match[bytes]) -> bytes:
    if len(escape[1]) == 2:
        return bytes([int(escape[1], 16)])
    if escape[1] not in _ESCAPES:
        raise ValueError("unknown escape in a string")
    return _ESCAPES[escape[1]]


def quote(value: str) -> str:
    """The string literal for `value`."""
    if (
        value.isascii()
        and value.isprintable()
        and '"' not in value
        and "\\" not in value
    ):
        # An f-string would give the name of an enum's member, and not its text.
        return '"' + value + '"'
    return '"' + re.sub(r"[^ !#-\[\]-~]", _escape, value) + '"'


def _escape(character: re.Match[str]) -> str:
    if character[0] == "\\":
        return "\\\\"
    data = character[0].encode(errors="surrogateescape")
    return "".join(f"\\{byte:02X}" for byte in data)


def spell_name(name: str) -> str:
    """`name` bare if it can be, or else quoted."""
    if name.isascii() and (name.isidentifier() or re.fullmatch(BARE_NAME, name)):
        return name
    return quote(name)
