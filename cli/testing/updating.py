"""Writes the outcomes of tests into their rule file, and changes nothing else."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from regraft.cli.testing.running import Outcome
from regraft.dsl.syntax import tree
from regraft.dsl.syntax.tokens import tokenize
from regraft.runtime.ir.literals import quote
from regraft.runtime.support.diagnostics import Place, RegraftError, Source
from regraft.runtime.support.files import write_file

_STEP = "  "


def write_outcomes(
    source: Source, outcomes: Iterable[tuple[tree.Test, Outcome]]
) -> None:
    """Put each outcome in its test. They come in the order of the file."""
    data = Path(source.name).read_bytes()
    if Source.decode(data, source.name).text != source.text:
        message = "the file has changed while its tests ran, so it is not updated"
        raise RegraftError.at(Place(source.name), message)
    # `source` has no byte order mark and no carriage returns, but the same columns.
    raw = data.decode()
    starts = [int(raw[0] == "\ufeff"), *(m.end() for m in re.finditer("\n", raw))]
    newline = "\r\n" if raw.partition("\n")[0].endswith("\r") else "\n"

    def in_raw(offset: int) -> int:
        place = source.place(offset)
        return starts[place.line - 1] + place.column - 1

    parts, done = [], 0
    for node, outcome in outcomes:
        start, end, text = _edit(node, outcome)
        parts += [raw[done : in_raw(start)], text.replace("\n", newline)]
        done = in_raw(end)
    write_file(source.name, "".join([*parts, raw[done:]]))


def _edit(node: tree.Test, outcome: Outcome) -> tuple[int, int, str]:
    """The start and the end of some text of the file, and what replaces it."""
    source, after = node.span.source, node.input.span.end
    indent = _indent(source, node.input.span.start)
    text = _literal(outcome, indent, _inner_indent(node, indent))
    if node.expected and node.outcome == outcome.kind:
        return node.expected.span.start, node.expected.span.end, text
    clause = f"{outcome.kind} {text}".rstrip()
    tokens = list(tokenize(source.text[after : node.span.end]))
    if node.outcome:
        word = next(token for token in tokens if token.text == node.outcome)
        end = node.expected.span.end if node.expected else after + word.end
        return after + word.start, end, clause
    *_, last, brace = tokens
    own_line = "\n" in source.text[after + last.end : after + brace.start]
    gap = f"\n{indent}" if own_line else " "
    return after + last.end, after + last.end, f"{gap}{clause};"


def _literal(outcome: Outcome, indent: str, inner: str) -> str:
    if outcome.kind == "unchanged":
        return ""
    if outcome.kind == "error" or '"""' in outcome.text:
        return quote(outcome.text)
    lines = outcome.text.strip("\n").split("\n") if outcome.text.strip() else []
    body = "".join(f"{inner}{line}\n" if line else "\n" for line in lines)
    return f'"""\n{body}{indent}"""'


def _inner_indent(node: tree.Test, indent: str) -> str:
    """The indent of the first line of IR after the input's opening quotes."""
    found = re.search(r"\n([ \t]*)\S", node.input.text)
    return found[1] if found else indent + _STEP


def _indent(source: Source, offset: int) -> str:
    line = source.line(source.place(offset).line)
    return line[: len(line) - len(line.lstrip())]
