"""Reads simple `Op` declarations and their like without textX, which is slow.

A dialect has hundreds of them. This gives the same tree as the grammar does, and leaves to
the grammar whatever else it meets, so it reports no errors of its own.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TypeVar

from regraft.dsl.syntax import tree
from regraft.dsl.syntax.scalars import number_value, string_value
from regraft.dsl.syntax.tokens import RESERVED, Token, words
from regraft.runtime.support.diagnostics import RegraftError, Source

_T = TypeVar("_T")

_DEFINITIONS = words("Enum Trait Interface Predicate Dialect")
_NOT_NAMES = RESERVED | {"_", "Function"}
_NESTING = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_MAX_DEPTH = 6


class _NotPlainError(Exception):
    """The declaration is one for the grammar."""


def plain_declarations(
    source: Source, tokens: list[Token], docs: dict[int, str]
) -> Iterator[tree.Declaration | list[Token]]:
    """The simple declarations at the top of a file, and the runs of tokens between them."""
    # A helper called `where` changes how the whole file reads, so such a file stays whole.
    if any(b.text == "where" and a.text in RESERVED for a, b in pairwise(tokens)):
        yield tokens
        return
    reader = _Reader(source, tokens, docs)
    index = unread = depth = 0
    while index < len(tokens):
        text = tokens[index].text
        starts = not depth and (text == "Op" or text in _DEFINITIONS)
        if starts and (index == unread or _ends_declaration(tokens, index - 1)):
            try:
                declaration = reader.declaration(index)
            except (_NotPlainError, IndexError, RegraftError):
                pass
            else:
                yield from (tokens[unread:index], declaration)
                index = unread = reader.next
                continue
        depth += _NESTING.get(text, 0)
        index += 1
    yield tokens[unread:]


def _ends_declaration(tokens: list[Token], index: int) -> bool:
    is_path = index > 0 and tokens[index - 1].kind == "directive"
    return is_path or tokens[index].text in (";", "}")


class _Reader:
    """Each method reads what its name says, starting at the token `next`."""

    def __init__(
        self, source: Source, tokens: list[Token], docs: dict[int, str]
    ) -> None:
        self.next = 0
        self._source = source
        self._tokens = tokens
        self._docs = docs

    def declaration(self, start: int) -> tree.Declaration:
        self.next = start + 1
        first = self._tokens[start]
        doc = self._docs.get(first.start, "")
        name = self._dotted()
        fields = self._list("(", self._field, ")")
        entries = self._list("{", self._field, "}")
        if first.text != "Op":
            options = self._options()
            has_text = self._tokens[self.next].kind in ("string", "code")
            text = self._string() if has_text else None
            self._need(";")
            if entries == ():
                raise _NotPlainError
            parts = (fields or (), entries or (), options, text, doc)
            return tree.Definition(self._span(start), first.text, name, *parts)
        later = [self._clause(word) for word in ("regions", "successors", "->")]
        options = self._options()
        self._need(";")
        regions, successors, results = later
        groups = (fields or (), entries or (), regions, successors, results)
        return tree.OpDeclaration(self._span(start), name, *groups, options, doc)

    def _span(self, start: int) -> tree.Span:
        tokens = self._tokens
        return tree.Span(self._source, tokens[start].start, tokens[self.next - 1].end)

    def _take(self, text: str) -> bool:
        found = self._tokens[self.next].text == text
        self.next += found
        return found

    def _need(self, text: str) -> None:
        if not self._take(text):
            raise _NotPlainError

    def _list(
        self, opening: str, item: Callable[[], _T], closing: str
    ) -> tuple[_T, ...] | None:
        if not self._take(opening):
            return None
        items: list[_T] = []
        while not self._take(closing):
            if items:
                self._need(",")
            items.append(item())
        return tuple(items)

    def _clause(self, word: str) -> tuple[tree.Field, ...]:
        fields = self._list("(", self._field, ")") if self._take(word) else ()
        if fields is None:
            raise _NotPlainError
        return fields

    def _word(self) -> str:
        token = self._tokens[self.next]
        if token.kind != "word":
            raise _NotPlainError
        self.next += 1
        return token.text

    def _name(self) -> tree.Name:
        text = self._word()
        if text in _NOT_NAMES:
            raise _NotPlainError
        return tree.Name(self._span(self.next - 1), text)

    def _dotted(self) -> tree.Name:
        start, text = self.next, self._word()
        while self._take("."):
            text += f".{self._word()}"
        span = self._span(start)
        if span.end - span.start != len(text):
            raise _NotPlainError
        return tree.Name(span, text)

    def _string(self) -> tree.Name:
        self.next += 1
        span = self._span(self.next - 1)
        return tree.Name(span, string_value(span))

    def _field(self) -> tree.Field:
        start = self.next
        is_quoted = self._tokens[start].kind == "string"
        name = self._string() if is_quoted else self._dotted()
        optional = self._take("?")
        kind = self._dotted() if self._take(":") else None
        default = self._expression(0) if self._take("=") else None
        return tree.Field(self._span(start), name, optional, kind, default)

    def _options(self) -> tuple[tree.Option, ...]:
        options: list[tree.Option] = []
        while self._take("," if options else "with"):
            start, name = self.next, self._name()
            arguments = self._list("(", lambda: self._expression(0), ")")
            options.append(tree.Option(self._span(start), name, arguments))
        return tuple(options)

    def _expression(self, depth: int) -> tree.Expr:
        """A number, a string, an MLIR literal, a case, a name, or a call on such things."""
        start = self.next
        kind = self._tokens[start].kind
        if kind in ("number", "string"):
            self.next += 1
            span = self._span(start)
            read = number_value if kind == "number" else string_value
            return tree.Scalar(span, read(span))
        name = self._name()
        if name.text in ("attr", "type") and self._take("<"):
            if self._tokens[self.next].kind != "string":
                raise _NotPlainError
            text = self._string().text
            self._need(">")
            is_attr = name.text == "attr"
            return tree.MlirLiteral(
                self._span(start), "attr" if is_attr else "type", text
            )
        if name.text == "case" and self._take("<"):
            case = self._dotted()
            self._need(">")
            if self._tokens[self.next].text not in (",", "}", ")"):
                raise _NotPlainError
            return tree.Case(self._span(start), (case,))
        if depth > _MAX_DEPTH:
            raise _NotPlainError
        arguments = self._list("(", lambda: self._expression(depth + 1), ")")
        if arguments is None:
            return name
        return tree.Call(self._span(start), name, arguments, None)
