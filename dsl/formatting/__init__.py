"""The formatter. `style` turns a syntax tree into shapes, which `layout` writes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import zip_longest

from regraft.dsl.formatting.style import styled
from regraft.dsl.syntax import nesting, tree
from regraft.dsl.syntax.parser import parse_file
from regraft.dsl.syntax.tokens import tokenize
from regraft.runtime.support.collector import paused_collector
from regraft.runtime.support.diagnostics import RegraftError, Source

__all__ = ["formatted"]

_Mark = tuple[int, object]


def formatted(source: Source) -> str:
    """The text of a rule file in the one style. Raises RegraftError."""
    file, errors = parse_file(source)
    if errors:
        raise RegraftError(errors)
    with nesting.room_to_recurse(), paused_collector():
        result = Source(styled(file), source.name)
    if result.text != source.text:
        _require_same(source, _tokens(source), _tokens(result))
        # The same tokens could still parse differently: line breaks decide whether a
        # `///` comment is a doc, and spacing tells a few keywords from names.
        _require_same(source, _nodes(file), _nodes(parse_file(result)[0]))
    return result.text


def _require_same(
    source: Source, before: Iterable[_Mark], after: Iterable[_Mark]
) -> None:
    end = (len(source.text), None)
    for (offset, old), (_, new) in zip_longest(before, after, fillvalue=end):
        if old != new:
            message = "cannot format this without changing its meaning"
            raise RegraftError.at(source.place(offset), message)


def _tokens(source: Source) -> Iterator[_Mark]:
    """The tokens to compare. Signs are split, since `> >` and `>>` mean the same."""
    for kind, text, start, _ in tokenize(source.text):
        for part in text if kind == "sign" else [text.rstrip()]:
            yield start, part


def _nodes(file: tree.File) -> Iterator[_Mark]:
    for node in tree.walk(file):
        plain = [value for value in vars(node).values() if isinstance(value, str)]
        yield node.span.start, (type(node), plain)
