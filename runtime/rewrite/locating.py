"""The lines of a generated module's rules, from its outline of the rule files."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from regraft.runtime.rewrite.natives import Native
from regraft.runtime.rewrite.rules import Rule, parse_place
from regraft.runtime.support.diagnostics import Place

Outline: TypeAlias = Mapping[str, Sequence[str | tuple[int, int]]]
"""For each file, the name of each declaration followed by a pair of distances in lines.

A key is the `file:line` of the first declaration. The distances are from the end of the
declaration before to its start, and from there to its end. So an edit changes one pair,
and the lines of all that follows stay as they are written.
"""


class Trail(NamedTuple):
    """Where a test is written, and the calls of helpers that lead there, the last first."""

    place: Place | None
    calls: list[tuple[str, Place | None]]


class Details(NamedTuple):
    """A subject's part of the table of `locate`, which is decoded only to explain."""

    entries: Mapping[int, str | tuple[str, ...]]
    absolute: Callable[[str], str]

    def trail(self, parts: Sequence[str]) -> Trail:
        places = [parse_place(self.absolute(text)) for text in parts[::2]]
        return Trail(places[0], [*zip(parts[1::2], places[1:], strict=True)])


def details_of(subject: object) -> Details | None:
    """What `locate` was told of a rule or a function, if it has more than places."""
    details = getattr(subject, "_details", None)
    return details if isinstance(details, Details) else None


def calls_to(rule: Rule, step: int) -> list[tuple[str, Place | None]]:
    """The calls of helpers that lead to a step of `rule`, the last first."""
    if details := details_of(rule):
        entry = details.entries[max(key for key in details.entries if key <= step)]
        return [] if isinstance(entry, str) else details.trail(entry).calls
    return []


def locate(
    table: Mapping[Any, Mapping[int, str | tuple[str, ...]]],
    outline: Outline | None = None,
) -> None:
    """Give the rules, natives and functions of a generated module their places.

    A place is `file:line:column`, or `Name+lines:column` from a start in the `outline`.
    A step inside a helper has a tuple: its place, and then the name and place of each call
    that leads there.

    A function's keys count lines from its first. Each tuple starts with what those lines
    test, and the variables to show if that fails. Line 0 has the function's name instead,
    and the line that ends a search in vain has no text.
    """
    starts: dict[str, tuple[str, int]] = {}
    for origin, listing in (outline or {}).items():
        file, _, line = origin.rpartition(":")
        name, end = "", int(line)
        for entry in listing:
            if isinstance(entry, str):
                name = entry
            else:
                starts[name] = file, end + entry[0]
                end += sum(entry)

    def absolute(place: str) -> str:
        name, _, rest = place.partition("+")
        lines, _, column = rest.partition(":")
        if name not in starts or ":" in column:
            return place
        file, start = starts[name]
        return f"{file}:{start + int(lines)}:{column}"

    for subject, entries in table.items():
        if any(isinstance(entry, tuple) for entry in entries.values()):
            subject._details = Details(entries, absolute)
        if isinstance(subject, type | Native):
            places = {n: e if isinstance(e, str) else e[0] for n, e in entries.items()}
            _set_places(subject, {n: absolute(p) for n, p in places.items()})


def _set_places(subject: type[Rule] | Native, places: Mapping[int, str]) -> None:
    subject.places = places
    if isinstance(subject, Native):
        subject.relocate_function()
