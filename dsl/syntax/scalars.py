"""The values of the numbers and strings in a rule file."""

from __future__ import annotations

import math
import re

from regraft.dsl.syntax.tree import Span
from regraft.runtime.support.diagnostics import RegraftError

MAX_NUMERAL_LENGTH = 1000

_INTEGER = re.compile(r"0[xX](?P<x>[0-9a-fA-F]+)|0[bB](?P<b>[01]+)|(?P<d>[0-9]+)")
_BASES = {"x": 16, "b": 2, "d": 10}
_FLOAT = re.compile(r"[0-9]++(\.[0-9]++)?([eE][-+]?[0-9]++)?")
# Consecutive byte escapes are decoded together, since they may spell one character.
_ESCAPE = re.compile(r"(?P<bytes>(?:\\[0-9a-fA-F]{2})++)|\\.")
_ESCAPED = {r"\n": "\n", r"\t": "\t", r"\"": '"', "\\\\": "\\"}


def number_value(span: Span) -> int | float:
    """The value of a decimal, hexadecimal or binary integer, or of a float."""
    text = span.text
    if len(text) > MAX_NUMERAL_LENGTH:
        message = f"this number is longer than {MAX_NUMERAL_LENGTH:,} characters"
        raise RegraftError.at(span.place, message)
    if (match := _INTEGER.fullmatch(text)) and match.lastgroup:
        return int(match[match.lastgroup], _BASES[match.lastgroup])
    if not _FLOAT.fullmatch(text):
        raise RegraftError.at(span.place, f"'{text}' is not a number")
    value = float(text)
    if math.isinf(value):
        raise RegraftError.at(span.place, "this number is too large for a Float")
    return value


def inside(span: Span) -> Span:
    """What lies between the delimiters of a `"string"` or a `[{ block }]`."""
    width = 1 if span.source.text[span.start] == '"' else 2
    return Span(span.source, span.start + width, span.end - width)


def string_value(span: Span) -> str:
    """The value of a `"string"`, or of a `[{ block }]`, which has no escapes."""
    content = inside(span)

    def resolve(escape: re.Match[str]) -> str:
        if escape["bytes"]:
            data = bytes.fromhex(escape[0].replace("\\", ""))
            return data.decode(errors="surrogateescape")
        if escape[0] in _ESCAPED:
            return _ESCAPED[escape[0]]
        raise RegraftError.at(
            span.source.place(content.start + escape.start(), 2),
            f"unknown escape '{escape[0]}'; a string may use "
            r"\n, \t, \", \\ and two hexadecimal digits, as in \0A",
        )

    if span.source.text[span.start] != '"':
        return content.text
    return _ESCAPE.sub(resolve, content.text)
