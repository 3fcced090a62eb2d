"""The body of `dense<...>`: reading its elements, and writing them."""

from __future__ import annotations

import binascii
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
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

_WRONG_SIZE = "the hexadecimal data does not have the size of the type"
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

    Elements are decoded lazily, so a malformed one raises ValueError during iteration.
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
    tokens.finish()


class _Tokens:
    """A cursor in a body. The next token is `literal`, or else the character `mark`.

    At the end, `mark` is empty.
    """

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

    def finish(self) -> None:
        if self.mark != "":
            raise ValueError("expected '>' after the elements")


def split_literals(body: str) -> list[tuple[str, tuple[int, ...]]]:
    """The literals that `body` has between commas, each with the shape of its lists.

    The shape is that of the first list at each level. `read_elements` checks the others.
    """
    found: list[tuple[str, tuple[int, ...]]] = []
    start = depth = parentheses = 0
    # The levels whose first list is still open, and the sizes of those lists so far.
    first_open, sizes = 0, list[int]()
    previous: str | None = None
    for token in re.finditer(_TOKEN, body):
        mark = token[2]
        if mark == "":
            break
        if mark in ("(", ")"):
            parentheses += 1 if mark == "(" else -1
        elif mark == "[":
            if depth == first_open == len(sizes):
                sizes.append(1)
                first_open += 1
            depth += 1
        elif mark == "]":
            if depth == first_open > 0:
                first_open -= 1
                sizes[first_open] -= previous == "["
            depth -= 1
        elif mark == "," and not parentheses and depth == first_open:
            if depth:
                sizes[depth - 1] += 1
            else:
                found.append((body[start : token.start(2)], tuple(sizes)))
                start, sizes = token.end(), []
        previous = mark or "literal"
    return [*found, (body[start:], tuple(sizes))] if previous else []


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


def _hex_data(literal: str) -> bytes:
    """The bytes of the string `"0x..."`."""
    if literal.startswith('"0x'):
        with suppress(ValueError):
            return binascii.unhexlify(literal[3:-1])
    raise ValueError("expected '0x' and pairs of hexadecimal digits in the string")


def _read_hex(literal: str, count: int, type: Type) -> Iterator[Element]:
    """The elements of `"0x..."`. Each number is little-endian, in whole bytes."""
    data = _hex_data(literal)
    if _is_boolean(type):
        true = literals.read_number("true", type)
        return (true if digit == "1" else 0 for digit in _boolean_digits(data, count))
    scalar = type.element if isinstance(type, ComplexType) else type
    assert isinstance(scalar, IntegerType | IndexType | FloatType)
    size = (scalar.width + 7) // 8
    step = size if scalar is type else 2 * size
    if len(data) not in (step, step * count):
        raise ValueError(_WRONG_SIZE)
    starts = range(0, len(data), size) if size else (0, 0)
    numbers = (int.from_bytes(data[at : at + size], "little") for at in starts)
    if not isinstance(scalar, FloatType):
        numbers = (literals.wrap(bits, scalar) for bits in numbers)
    elif scalar.width % 8:
        numbers = (bits & ((1 << scalar.width) - 1) for bits in numbers)
    if scalar is not type:
        return zip(numbers, numbers, strict=True)
    return numbers if size else iter((0,))


def _is_boolean(type: Type) -> bool:
    return isinstance(type, IntegerType) and type.width == 1


def _boolean_digits(data: bytes, count: int) -> str:
    """A "0" or "1" for each of the `count` one-bit elements in `data`, or one for all.

    MLIR 22 packs eight elements in a byte, and later versions give each a byte. The size
    tells which it is, except for a single byte and 2 to 8 elements. That is read as
    packed: a later version would take it for a splat, but never writes one in hex.
    """
    if count > 1 and len(data) == (count + 7) // 8:
        return f"{int.from_bytes(data, 'little'):0{count}b}"[::-1][:count]
    if len(data) in (1, count):
        return data.translate(b"0" + b"1" * 255).decode()
    raise ValueError(_WRONG_SIZE)


def portable_body(body: str, type: ShapedType) -> str:
    """`body`, with `i1` elements in hex rewritten as lists.

    Versions of MLIR read such hex differently. This is for long bodies, so it makes no
    object for each element.
    """
    if not _is_boolean(type.element) or (tokens := _Tokens(body)).mark is not None:
        return body
    if not tokens.literal.startswith('"'):
        return body
    shape = static_shape(type)
    digits = _boolean_digits(_hex_data(tokens.take_literal()), math.prod(shape))
    tokens.finish()
    if "0" not in digits or "1" not in digits:
        return "true" if "1" in digits else "false"
    spaced = bytearray(b",") * (2 * len(digits))
    spaced[::2] = digits.encode()
    text, step = spaced.decode(), 2 * shape[-1]
    rows = [f"[{text[at : at + step - 1]}]" for at in range(0, len(text), step)]
    true = str(literals.read_number("true", type.element))
    return nested(rows, shape[:-1]).replace("1", true)


def spell_elements(elements: Sequence[Element], type: ShapedType) -> str:
    """The body for all the elements of `type`, or for the one of a splat."""
    texts = [_spell_element(element, type.element) for element in elements]
    return nested(texts, static_shape(type)) if len(texts) > 1 else "".join(texts)


def nested(texts: list[str], shape: Sequence[int]) -> str:
    """The texts of all the elements, in brackets that follow `shape`."""
    for size in reversed(shape):
        rows = range(0, len(texts), size)
        texts = [f"[{', '.join(texts[row : row + size])}]" for row in rows]
    return texts[0]


def _spell_element(element: Element, type: Type) -> str:
    if isinstance(element, str):
        return literals.quote(element)
    if isinstance(element, int):
        return literals.spell_number(element, type)
    assert isinstance(type, ComplexType)
    return f"({','.join(literals.spell_number(n, type.element) for n in element)})"
