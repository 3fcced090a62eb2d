"""Collects the checker's errors and warnings."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from regraft.dsl.syntax.silencing import is_silenced
from regraft.dsl.syntax.tree import Span
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError


class Refused(Exception):
    """Leaves the construct being checked. With no diagnostic, it was reported already."""

    def __init__(self, diagnostic: Diagnostic | None) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic


def refuse(span: Span, message: str, *notes: Diagnostic) -> Refused:
    return Refused(Diagnostic("error", message, span.place, notes))


class Report:
    """Each message stands once, though helpers and tables are checked many times."""

    def __init__(self) -> None:
        self._found: dict[object, Diagnostic] = {}
        # How many messages were added, the repeated ones too.
        self.count = 0

    def add(self, diagnostic: Diagnostic) -> None:
        self.count += 1
        self._found.setdefault((diagnostic.place, diagnostic.message), diagnostic)

    def record(self, refused: Refused) -> None:
        if refused.diagnostic is not None:
            self.add(refused.diagnostic)

    def warn(self, span: Span, code: str, message: str, *notes: Diagnostic) -> None:
        warning = Diagnostic("warning", message, span.place, notes, code)
        if not is_silenced(warning):
            self.add(warning)

    @contextmanager
    def recovering(self) -> Iterator[None]:
        """Record what goes wrong inside, and carry on after it."""
        try:
            yield
        except Refused as refused:
            self.record(refused)
        except RegraftError as error:
            for diagnostic in error.diagnostics:
                self.add(diagnostic)

    def in_order(self, files: list[str]) -> tuple[Diagnostic, ...]:
        """The messages by their place, with the files in the given order."""
        rank = {name: index for index, name in enumerate(files)}

        def position(diagnostic: Diagnostic) -> tuple[int, int, int]:
            place = diagnostic.place
            return (
                (rank.get(place.file, 0), place.line, place.column)
                if place
                else (0, 0, 0)
            )

        return tuple(sorted(self._found.values(), key=position))
