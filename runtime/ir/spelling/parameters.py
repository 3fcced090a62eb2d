"""Splits the text of a dialect's type or attribute into parameters, and joins them again.

Only a dialect can truly parse its text. This module goes by brackets, commas and `=`,
and raises ValueError wherever those could mislead it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from regraft.runtime.ir.spelling.opaque import TOKEN

WORD = r"[A-Za-z_][\w$.]*+"
_CLOSERS = {"<": ">", "(": ")", "[": "]", "{": "}"}
_TOKEN = rf"->|::|{TOKEN}"


@dataclass(frozen=True)
class Parameter:
    """`key = text`, or just `text` if `key` is empty. Spaces do not count in `==`."""

    text: str = field(compare=False)
    key: str = ""
    _tokens: tuple[str, ...] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_tokens", tuple(re.findall(TOKEN, self.text)))

    def __str__(self) -> str:
        return f"{self.key} = {self.text}" if self.key else self.text


class Body(NamedTuple):
    """Parameters, with the text before and after them."""

    opening: str
    parameters: tuple[Parameter, ...]
    closing: str

    def __str__(self) -> str:
        return f"{self.opening}{', '.join(map(str, self.parameters))}{self.closing}"


def outer_tokens(text: str) -> Iterator[re.Match[str]]:
    """The tokens of `text` that are inside no bracket, with the outermost brackets."""
    closers: list[str] = []
    for token in re.finditer(_TOKEN, text):
        if token[0].startswith("//"):
            raise ValueError("it has a comment")
        if token[0] in _CLOSERS.values() and token[0] != "".join(closers[-1:]):
            raise ValueError("its brackets do not pair up")
        if token[0] in _CLOSERS.values():
            closers.pop()
        if not closers:
            yield token
        if token[0] in _CLOSERS:
            closers.append(_CLOSERS[token[0]])
    if closers:
        raise ValueError("its brackets do not pair up")


def split_at(text: str, mark: str) -> list[str]:
    """The parts of `text` between each `mark` that is inside no bracket."""
    parts, start = [], 0
    for token in outer_tokens(text):
        if token[0] == mark:
            parts.append(text[start : token.start()].strip())
            start = token.end()
    parts.append(text[start:].strip())
    if not all(parts):
        raise ValueError(f"something is missing beside a '{mark}'")
    return parts


def listed(text: str) -> tuple[Parameter, ...]:
    """The parameters in `a, b, key = c`."""
    found = []
    for item in split_at(text, ",") if text.strip() else ():
        *keys, value = split_at(item, "=")
        if len(keys) > 1 or (keys and not re.fullmatch(WORD, keys[0])):
            raise ValueError(f"'{item}' is not of the form 'key = value'")
        found.append(Parameter(value, *keys))
    check_keys(found)
    return tuple(found)


def check_keys(parameters: Sequence[Parameter]) -> None:
    keys: set[str] = set()
    for parameter in parameters:
        if parameter.key in keys:
            raise ValueError(f"'{parameter.key}' is there twice")
        if parameter.key:
            keys.add(parameter.key)
        elif keys:
            # In `sizes = 1, 2`, the value of `sizes` may well be both numbers.
            raise ValueError(f"'{parameter}' may belong to the key before it")


def bracketed(text: str) -> Body:
    """The parameters in `[...]`, `(...)`, `{...}` or `<...>`, perhaps after a name."""
    tokens = [*outer_tokens(text)]
    if len(tokens) < 2 or tokens[-2][0] not in _CLOSERS:
        raise ValueError("it does not end in brackets")
    if not re.fullmatch(rf"(?:[#!]?{WORD} ?)?", text[: tokens[-2].start()]):
        raise ValueError("it is more than one list in brackets")
    start, end = tokens[-2].end(), tokens[-1].start()
    return Body(text[:start], listed(text[start:end]), text[end:])


def hides(parameter: Parameter, key: str) -> bool:
    """Whether a parameter without a key may be another way to write `key`.

    `offset: 4`, `offset(4)` and `{offset = 4}` all may be, for the key `offset`.
    """
    text = parameter.text
    if text.startswith("{") and key in re.findall(TOKEN, text):
        return True
    return any(token[0] == key for token in outer_tokens(text))


def dimensions(text: str) -> tuple[str, str]:
    """`4x?x` and `f32`, for `4x?xf32`. The first is empty if there are no sizes."""
    found = re.match(r"(?:(?:\d++|[?*]) ?x ?)*+", text)
    assert found is not None
    if re.fullmatch(r"0x[0-9a-fA-F]++", text) and not re.fullmatch(r"0xb?f\d++", text):
        return "", text
    return found[0], text[found.end() :]
