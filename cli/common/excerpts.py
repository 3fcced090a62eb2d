"""Reads a part of a file so that diagnostics have the whole file's lines and columns."""

from __future__ import annotations

from regraft.runtime.support.diagnostics import Diagnostic, Place, Source


def excerpt(text: str, start: Place) -> Source:
    """`text`, padded so that it begins at `start`.

    With padding, even an outside parser such as mlir-opt reports the right places.
    """
    return Source("\n" * (start.line - 1) + " " * (start.column - 1) + text, start.file)


def quoted(diagnostic: Diagnostic, source: Source) -> Diagnostic:
    """`diagnostic`, quoting `source` wherever it names that file."""
    place = diagnostic.place
    if place and place.file == source.name:
        place = place._replace(source=source)
    notes = tuple(quoted(note, source) for note in diagnostic.notes)
    return diagnostic._replace(place=place, notes=notes)
