"""The tokens of a rule file, comments included. Any text can be split into them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import Literal, NamedTuple, cast

from regraft.dsl.syntax.tree import Span
from regraft.runtime.support.diagnostics import Source

Kind = Literal[
    "word",
    "number",
    "string",
    "text",
    "code",
    "directive",
    "sign",
    "comment",
    "invalid",
]

# After a dot a number has no fraction, so that `pair.0.1` is two member accesses.
_TOKEN = re.compile(
    r"""
      (?P<word>[A-Za-z_]\w*+)
    | (?P<comment>//.*)
    | (?P<code>\[\{)
    | (?P<sign>->|=>|\.\.|[<>=!]=|<<|>>|[-+*/%&|^~<>=()\[\]{},;:.?])
    | (?P<number>0[xX]\w*+|(?<=\.)\d\w*+|\d++(?:\.\d++)?(?:[eE][-+]\d)?\w*+)
    | (?P<text>"{3})
    | (?P<string>"(?:[^"\\\n]|\\.)*+")
    | (?P<directive>\#\w*+)
    | (?P<invalid>".*|\S)
    """,
    re.VERBOSE | re.ASCII,
)
_STAND_INS = {"code": "[{}]", "text": "`", "invalid": "@"}
_CLOSING_LINE = re.compile(r"\n[ \t]*+\}\]")


def words(text: str) -> frozenset[str]:
    """The set of the words or signs in `text`."""
    return frozenset(text.split())


# PDLL's keywords, which `NameWord` in grammar.tx refuses.
RESERVED = words(
    "Attr Constraint Op OpName Pattern Rewrite Type TypeRange Value ValueRange "
    "erase let not replace return rewrite with"
)


class Token(NamedTuple):
    """A token. Kind `invalid` is a stray character, or an unclosed string or block."""

    kind: Kind
    text: str
    start: int
    end: int


def tokenize(text: str) -> list[Token]:
    """All the tokens of `text`. Only white space lies between them."""
    tokens: list[Token] = []
    position = 0
    while match := _TOKEN.search(text, position):
        kind = cast(Kind, match.lastgroup)
        start, position = match.span()
        if kind == "code":
            end = _code_end(text, position, python=_ends_in_python(tokens))
            kind, position = ("code", end) if end else ("invalid", len(text))
        elif kind == "text":
            end = text.find('"""', position)
            kind, position = ("text", end + 3) if end >= 0 else ("invalid", len(text))
        tokens.append(Token(kind, text[start:position], start, position))
    return tokens


def _ends_in_python(tokens: list[Token]) -> bool:
    """Whether the last token is the `python` that marks a Python body.

    After `->`, the word `python` is the name of a constraint instead.
    """
    before = (token.text for token in reversed(tokens) if token.kind != "comment")
    return next(before, "") == "python" and next(before, "") != "->"


def _code_end(text: str, start: int, *, python: bool) -> int | None:
    """The offset after the `}]` that closes the block whose code begins at `start`."""
    if not python:
        close = text.find("}]", start)
        return close + 2 if close >= 0 else None
    line_end = text.find("\n", start)
    close = text.rfind("}]", start, line_end if line_end >= 0 else len(text))
    if close >= 0:
        return close + 2
    match = _CLOSING_LINE.search(text, start)
    return match.end() if match else None


class Excerpt:
    """The text that the grammar reads for some tokens, with a map back to the source.

    A gap between tokens becomes one space, because textX steps over white space a
    character at a time for each alternative that it tries. A code block is emptied, a
    text in triple quotes becomes a backtick, and an invalid token becomes a character
    that no rule accepts.
    """

    def __init__(self, source: Source, tokens: Sequence[Token]) -> None:
        self.source = source
        self.tokens = tokens
        self._starts: list[int] = []
        parts: list[str] = []
        length = 0
        previous_end = tokens[0].start if tokens else 0
        for kind, text, start, end in tokens:
            if start != previous_end:
                parts.append(" ")
                length += 1
            part = _STAND_INS.get(kind, text)
            parts.append(part)
            self._starts.append(length)
            length += len(part)
            previous_end = end
        self.text = "".join(parts)

    def index(self, offset: int) -> int:
        """The index of the token at `offset`, or at the end, the number of tokens."""
        if offset >= len(self.text):
            return len(self.tokens)
        return bisect_right(self._starts, offset) - 1

    def span(self, start: int, end: int) -> Span:
        """The source of `text[start:end]`, which may end inside a sign like `>>`."""
        starts = self._starts
        first = bisect_right(starts, start) - 1
        last = bisect_right(starts, end - 1, first) - 1
        token = self.tokens[last]
        whole = token.kind in ("code", "text")
        stop = token.end if whole else token.start + end - starts[last]
        return Span(self.source, self.tokens[first].start + start - starts[first], stop)
