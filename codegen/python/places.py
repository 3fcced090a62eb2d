"""Where rules and their steps are written, in a form that an edit hardly changes."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from regraft.codegen.python import spelling
from regraft.dsl.model.calls import calls_to
from regraft.dsl.model.program import Program
from regraft.dsl.syntax import tree
from regraft.runtime.support.diagnostics import Source

# Nothing in these is the place of a rule's step, and a file may have hundreds.
_UNLISTED = (tree.Include, tree.ImportDialect, tree.OpDeclaration, tree.Use, tree.Test)


class Stretch(NamedTuple):
    """Some lines of a function: what they test, and the variables to show if that fails.

    Each of `shown` is a name, or `name=local` if the Python variable has another.
    """

    text: str
    shown: Sequence[str]
    span: tree.Span


class Places:
    """Collects the two arguments of `locate`, as lines of code.

    With `relative`, a place in one of the author's own files counts from the start of its
    declaration. The package's files do not change between two versions of the rules.
    """

    def __init__(self, program: Program, *, relative: bool) -> None:
        self.table: dict[str, dict[int, list[str]]] = {}
        self.outline: dict[str, list[str]] = {}
        self._program = program
        self._own = program.own_sources if relative else frozenset()
        self._outlined: set[str] = set()
        self._names = spelling.Namer(())
        # For each file, the offset, the name and the line of each declaration.
        self._starts: dict[Source, list[tuple[int, str, int]]] = {}

    def add(self, name: str, spans: Sequence[tree.Span]) -> None:
        """Record each step's place, except where it is that of the step before."""
        places = self.table[name] = {}
        last = None
        for step, span in enumerate(spans):
            if (trail := self._trail(span)) != last:
                places[step], last = [*map(spelling.string, trail)], trail

    def add_function(self, name: str, stretches: Mapping[int, Stretch]) -> None:
        """Record the stretches, each by its distance from the function's first line."""
        self.table[name] = {
            line: [*map(spelling.string, [text, " ".join(shown), *self._trail(span)])]
            for line, (text, shown, span) in stretches.items()
        }

    def _trail(self, span: tree.Span) -> list[str]:
        """The place, and then the name and place of each call that leads there."""
        trail = [self._spelled(span)]
        for call in reversed(calls_to(span)):
            trail += [call.name, self._spelled(call.span)]
        return trail

    def _spelled(self, span: tree.Span) -> str:
        source, place = span.source, span.place
        if source in self._own:
            starts = self._starts.get(source) or self._outline(source)
            if index := bisect_right(starts, span.start, key=lambda start: start[0]):
                _, name, line = starts[index - 1]
                return f"{name}+{place.line - line}:{place.column}"
        return f"{self._program.labels[source]}:{place.line}:{place.column}"

    def _outline(self, source: Source) -> list[tuple[int, str, int]]:
        """A name stands between each two pairs, so that git merges edits of neighbours."""
        starts = self._starts[source] = []
        # If two files have one label, the second keeps plain lines.
        label = self._program.labels[source]
        if label in self._outlined:
            self._own -= {source}
            return starts
        self._outlined.add(label)
        nodes = list(_declarations(self._program.trees[source]))
        end = nodes[0].span.place.line if nodes else 1
        entries = self.outline[spelling.string(f"{label}:{end}")] = []
        for node in nodes:
            name = self._names.fresh(_title(node))
            first, last = node.span.place.line, source.place(node.span.end - 1).line
            starts.append((node.span.start, name, first))
            entries += [spelling.string(name), f"({first - end}, {last - first})"]
            end = last
        return starts


def _declarations(parent: tree.File | tree.Group | tree.Table) -> Iterator[tree.Node]:
    for node in parent.declarations:
        if isinstance(node, tree.Group | tree.Table):
            yield from _declarations(node)
        elif not isinstance(node, _UNLISTED):
            yield node


def _title(node: tree.Node) -> str:
    """Its name, or else its kind and the first op or dialect that it names."""
    name = getattr(node, "name", None)
    if not isinstance(name, tree.Name):
        ops = (
            n.names[0]
            for n in tree.walk(node)
            if isinstance(n, tree.OpExpr) and n.names
        )
        name = next(ops, None) or next(iter(getattr(node, "dialects", ())), None)
        return type(node).__name__ + spelling.class_name(name.text if name else "any")
    return re.sub(r"\W", "_", name.text, flags=re.ASCII)
