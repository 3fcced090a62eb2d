"""A diff of two printed modules that leaves out what was merely renumbered."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from regraft.cli.review.unified import Change, paired_lines, unified_diff

# Strings are matched only to skip them. A value is `defined` before the `=` of an op or a
# loop, and before the type of an argument.
_VALUE = re.compile(
    r'"(?:[^"\\]|\\.)*+"|%(?P<name>[\w$.-]++)'
    r"(?P<defined>(?=: |(?::\d++)?(?:, %[\w$.:-]++){0,64} = ))?"
)
# Only a name on the line that opens a region says what the lines below it are in.
_SYMBOL = re.compile(r'sym_name = "([^"]*)".*\{$|^\s*[\w.]+ (?:\w+ )*@([\w$.]+).*\{$')


@dataclass(eq=False)
class _Value:
    """A value in one text. Its `twin` is the one that stands for it in the other."""

    name: str
    twin: _Value | None = None


def diff_by_structure(old: str, new: str, old_name: str, new_name: str) -> str:
    """The diff of two texts that differ. A hunk's header names the symbol above it.

    The old values get the names of the new. One that is gone is called `%old.NAME`.
    """
    before, after = old.split("\n"), new.split("\n")
    was, now = _values(before), _values(after)
    for x, y in paired_lines([*map(_blank, before)], [*map(_blank, after)]):
        for one, other in zip(was[x], now[y], strict=False):
            if one.twin is None and other.twin is None:
                one.twin, other.twin = other, one
    renamed = "\n".join(map(_renamed, before, was))
    symbols = [(n, found) for n, s in enumerate(after) if (found := _SYMBOL.search(s))]

    def heading(hunk: Sequence[Change]) -> str:
        above = bisect_right(symbols, hunk[0].new.start, key=lambda pair: pair[0])
        return (
            f"@{symbols[above - 1][1][1] or symbols[above - 1][1][2]}" if above else ""
        )

    # If renaming has hidden the whole difference, the plain texts still show it.
    return unified_diff(
        old if renamed == new else renamed, new, old_name, new_name, heading
    )


def _values(lines: list[str]) -> list[list[_Value]]:
    """The values on each line. A name that is defined again is another value."""
    known: dict[str, _Value] = {}

    def value(found: re.Match[str]) -> _Value:
        name = found["name"]
        if found["defined"] is not None or name not in known:
            known[name] = _Value(name)
        return known[name]

    return [[value(f) for f in _VALUE.finditer(line) if f["name"]] for line in lines]


def _blank(line: str) -> str:
    return _VALUE.sub(lambda found: "%" if found["name"] else found[0], line)


def _renamed(line: str, values: list[_Value]) -> str:
    names = (f"%{v.twin.name}" if v.twin else f"%old.{v.name}" for v in values)
    return _VALUE.sub(lambda found: next(names) if found["name"] else found[0], line)
