"""The body of `dense<...>`: reading its elements, and writing them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from regraft.runtime.ir import literals
from regraft.runtime.ir.types import (
    DYNAMIC,
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    ShapedType,
    Type,
)

Element: TypeAlias = int | tuple[int, int] | str
"""A number as in `literals`, a complex number, or a string if the type is neither."""

_SPACE = r"(?:\s++|//[^\n]*+)*+"
_TOKEN = rf"{_SPACE}(?:({literals.NUMBER}|true\b|false\b|{literals.STRING})|(.|\Z))"


def static_shape(type: Type) -> tuple[int, ...]:
    """The shape of `type`, which a constant needs to be static."""
    if not isinstance(type, ShapedType) or type.shape is None or DYNAMIC in type.shape:
        raise ValueError(f"expected a type with a static shape, found '{type}'")
    return type.shape


def is_numeric(type: Type) -> bool:
    return isinstance(type, IntegerType | IndexType | FloatType | ComplexType)


def read_elements(body: str, type: ShapedType) -> Iterator[Element]:
    """The elements in row-major order, or the only one of a splat.

    They are decoded as they are asked for, so a fault is a ValueError on the way.
    """
    shape = static_shape(type)
    tokens = _Tokens(body)
    if tokens.mark == "[":
        yield from _read_lists(tokens, shape, type.element)
    elif tokens.mark == "":
        if math.prod(shape):
            raise ValueError(f"'{type}' needs elements, but there are none")
    elif tokens.literal.startswith('"') and is_numeric(type.element):
        yield from _read_hex(tokens.take_literal(), math.prod(shape), type.element)
    else:
        yield _read_element(tokens, type.element)
    if tokens.mark != "":
        raise ValueError("expected '>' after the elements")


class _Tokens:
    """The next token is a `literal`, or else the character `mark`: "" at the end."""

    def __init__(self, body: str) -> None:
        self._matches = re.finditer(_TOKEN, body)
        self._advance()

    def _advance(self) -> None:
        found = next(self._matches)
        self.literal: str = found[1] or ""
        self.mark: str | None = found[2]

    def take_literal(self) -> str:
        literal = self.literal
        if not literal:
            raise ValueError("expected an element")
        self._advance()
        return literal

    def take(self, mark: str) -> None:
        if self.mark != mark:
            raise ValueError(f"expected '{mark}': the elements do not fit the type")
        self._advance()


def _read_lists(
    tokens: _Tokens, shape: Sequence[int], element: Type
) -> Iterator[Element]:
    if not shape:
        raise ValueError("a type of rank 0 has one element, without brackets")
    tokens.take("[")
    counts = [0]
    while counts:
        if counts[-1] == shape[len(counts) - 1]:
            tokens.take("]")
            counts.pop()
            continue
        if counts[-1]:
            tokens.take(",")
        counts[-1] += 1
        if len(counts) == len(shape):
            yield _read_element(tokens, element)
        else:
            tokens.take("[")
            counts.append(0)


def _read_element(tokens: _Tokens, type: Type) -> Element:
    if isinstance(type, ComplexType):
        tokens.take("(")
        real = literals.read_number(tokens.take_literal(), type.element)
        tokens.take(",")
        imaginary = literals.read_number(tokens.take_literal(), type.element)
        tokens.take(")")
        return real, imaginary
    literal = tokens.take_literal()
    if literal.startswith('"') and not is_numeric(type):
        return literals.unquote(literal)
    return literals.read_number(literal, type)


def _read_hex(literal: str, count: int, type: Type) -> Iterator[Element]:
    """The elements of `"0x..."`: little-endian, and eight to a byte if of one bit."""
    if not re.fullmatch(r'"0x[0-9a-fA-F]*+"', literal) or len(literal) % 2:
        raise ValueError("expected '0x' and pairs of hexadecimal digits in the string")
    data = bytes.fromhex(literal[3:-1])
    scalar = type.element if isinstance(type, ComplexType) else type
    assert isinstance(scalar, IntegerType | IndexType | FloatType)
    size = (scalar.width + 7) // 8
    step = size if scalar is type else 2 * size

    def number(start: int) -> int:
        bits = int.from_bytes(data[start : start + size], "little")
        if isinstance(scalar, FloatType):
            return bits & ((1 << scalar.width) - 1)
        return literals.wrap(bits, scalar)

    if isinstance(type, IntegerType) and type.width == 1:
        if data in (b"\x00", b"\xff"):
            yield number(0)
            return
        if len(data) == (count + 7) // 8:
            yield from (
                literals.wrap(data[i // 8] >> i % 8, type) for i in range(count)
            )
            return
    elif len(data) in (step, step * count):
        for start in range(0, len(data), step) if step else [0]:
            yield (
                number(start)
                if scalar is type
                else (number(start), number(start + size))
            )
        return
    raise ValueError("the hexadecimal data does not have the size of the type")


def spell_elements(elements: Sequence[Element], type: ShapedType) -> str:
    """The body for all the elements of `type`, or for the one of a splat."""
    texts = [_spell_element(element, type.element) for element in elements]
    if len(texts) > 1:
        for size in reversed(static_shape(type)):
            rows = range(0, len(texts), size)
            texts = [f"[{', '.join(texts[row : row + size])}]" for row in rows]
    return "".join(texts)


def _spell_element(element: Element, type: Type) -> str:
    if isinstance(element, str):
        return literals.quote(element)
    if isinstance(element, int):
        return literals.spell_number(element, type)
    assert isinstance(type, ComplexType)
    return f"({','.join(literals.spell_number(n, type.element) for n in element)})"
