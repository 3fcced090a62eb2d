"""Which rules no test fires."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from regraft import dsl
from regraft.dsl.model.program import Program
from regraft.runtime import Place, Rule

_PACKAGE = os.path.dirname(dsl.__file__)


class Coverage:
    """A rule that several files include is fired if a test of any of them fires it."""

    def __init__(self) -> None:
        # Rules are keyed by file and line, so all the rows of a table share one entry.
        self._written: dict[tuple[str, int], tuple[Place, dict[str, None]]] = {}
        self._fired: set[tuple[tuple[str, int], str]] = set()

    def expect(self, program: Program) -> None:
        """Add the patterns and folds of a file, except those of the standard library."""
        for rule in program.rules:
            source, place = rule.span.source, rule.span.place
            from_library = source.name == os.path.join(_PACKAGE, program.labels[source])
            if rule.role in ("pattern", "fold") and not from_library:
                self._written.setdefault(_key(place), (place, {}))[1][rule.name] = None

    def add(self, fired: Iterable[Rule]) -> None:
        for rule in fired:
            if place := rule.place():
                self._fired.add((_key(place), rule.name))

    def unfired(self) -> Iterator[str]:
        """A line for each rule that never fired. If no row of a table did, it gets one."""
        for key, (place, names) in sorted(self._written.items()):
            left = [name for name in names if (key, name) not in self._fired]
            if len(left) == len(names) > 1:
                left = list(dict.fromkeys(name.partition("[")[0] for name in left))
            yield from (f"{place.file}:{place.line}: {name}" for name in left)


def _key(place: Place) -> tuple[str, int]:
    return os.path.realpath(place.file), place.line
