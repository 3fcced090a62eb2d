"""Unified diffs of two texts, in time about linear in their length.

`difflib` takes quadratic time on text as repetitive as IR. Here the lines that occur once
in each text are paired first, and Myers's algorithm pairs what lies between them.
"""

from __future__ import annotations

import os
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, TextIO

import click

_CONTEXT = 3
# The search for a shortest edit goes this many edits deep, and then starts afresh from
# the furthest point that it has reached.
_DEEPEST = 48
_COLOURS = {"-": "red", "+": "green", "@": "cyan"}

_Pairs = list[tuple[int, int]]


class Change(NamedTuple):
    """Lines of the old text, counted from 0, and those that the new has in their place."""

    old: range
    new: range


def unified_diff(
    old: str,
    new: str,
    old_name: str,
    new_name: str,
    heading: Callable[[Sequence[Change]], str] = lambda _: "",
) -> str:
    """The diff, or "" if no line differs. `heading` gives what follows a hunk's `@@`."""
    before, after = _lines(old), _lines(new)
    lines = []
    for hunk in _hunks(_changes(before, after)):
        first, last = hunk[0], hunk[-1]
        lead = min(_CONTEXT, first.old.start)
        trail = min(_CONTEXT, len(before) - last.old.stop)
        at = first.old.start - lead
        was = _span(at, last.old.stop + trail)
        now = _span(first.new.start - lead, last.new.stop + trail)
        lines.append(f"@@ -{was} +{now} @@ {heading(hunk)}".rstrip())
        for change in hunk:
            lines += [f" {line}" for line in before[at : change.old.start]]
            lines += [f"-{before[number]}" for number in change.old]
            lines += [f"+{after[number]}" for number in change.new]
            at = change.old.stop
        lines += [f" {line}" for line in before[at : at + trail]]
    if not lines:
        return ""
    return "\n".join([f"--- {old_name}", f"+++ {new_name}", *lines, ""])


def coloured_for(stream: TextIO | None, diff: str) -> str:
    """`diff`, in colour if `stream` is a terminal and NO_COLOR is not set."""
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    if plain or stream is None or not stream.isatty():
        return diff
    lines = _lines(diff)
    for number, line in enumerate(lines):
        if number < 2:
            lines[number] = click.style(line, bold=True)
        elif colour := _COLOURS.get(line[:1]):
            lines[number] = click.style(line, fg=colour)
    return "".join(f"{line}\n" for line in lines)


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _span(start: int, stop: int) -> str:
    count = stop - start
    return f"{start + 1}" if count == 1 else f"{start + bool(count)},{count}"


def _hunks(changes: Iterator[Change]) -> list[list[Change]]:
    hunks: list[list[Change]] = []
    for change in changes:
        if not hunks or change.old.start - hunks[-1][-1].old.stop > 2 * _CONTEXT:
            hunks.append([])
        hunks[-1].append(change)
    return hunks


def _changes(old: list[str], new: list[str]) -> Iterator[Change]:
    i = j = 0
    for x, y in (*paired_lines(old, new), (len(old), len(new))):
        if x > i or y > j:
            yield Change(range(i, x), range(j, y))
        i, j = x + 1, y + 1


def paired_lines(old: list[str], new: list[str]) -> _Pairs:
    """The numbers of the lines that stay, in each text."""
    pairs = list(_around(_anchors(old, new), old, new))
    if len(pairs) == (Counter(old) & Counter(new)).total():
        return pairs
    # Some lines have moved, and one of those is a poor anchor.
    return max(pairs, list(_around([], old, new)), key=len)


def _around(
    anchors: _Pairs, old: list[str], new: list[str]
) -> Iterator[tuple[int, int]]:
    i = j = 0
    for x, y in (*anchors, (len(old), len(new))):
        if x > i and y > j:
            shared = set(old[i:x]).intersection(new[j:y])
            xs = [n for n in range(i, x) if old[n] in shared]
            ys = [n for n in range(j, y) if new[n] in shared]
            for a, b in _myers([old[n] for n in xs], [new[n] for n in ys]):
                yield xs[a], ys[b]
        if x < len(old):
            yield x, y
        i, j = x + 1, y + 1


def _anchors(old: list[str], new: list[str]) -> _Pairs:
    """The most lines that occur once in each text, and in the same order in both."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: y for y, line in enumerate(new) if in_new[line] == 1}
    # `ends[n]` is the least line of `new` on which a run of n + 1 such lines can end.
    ends: list[int] = []
    previous: dict[int, tuple[int, int]] = {}
    for x, line in enumerate(old):
        if in_old[line] == 1 and (y := places.get(line)) is not None:
            length = bisect_left(ends, y)
            previous[y] = x, ends[length - 1] if length else -1
            ends[length : length + 1] = [y]
    found, y = [], ends[-1] if ends else -1
    while y >= 0:
        x, earlier = previous[y]
        found.append((x, y))
        y = earlier
    return found[::-1]


class _Path(NamedTuple):
    """A way to line `x` of one text and `y` of the other, whose last `same` lines agree."""

    x: int
    y: int
    same: int
    earlier: _Path | None


def _myers(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    x = y = 0
    while x < len(old) and y < len(new):
        end = _furthest(old, new, x, y)
        x, y, steps = end.x, end.y, [end]
        while earlier := steps[-1].earlier:
            steps.append(earlier)
        for step in reversed(steps):
            yield from ((step.x - n, step.y - n) for n in range(step.same, 0, -1))


def _furthest(old: list[str], new: list[str], x: int, y: int) -> _Path:
    """The path from `x` and `y` that gets furthest with at most `_DEEPEST` edits."""
    width, height = len(old), len(new)

    def slide(x: int, y: int, earlier: _Path | None) -> _Path:
        start = x
        while x < width and y < height and old[x] == new[y]:
            x, y = x + 1, y + 1
        return _Path(x, y, x - start, earlier)

    paths = [slide(x, y, None)]
    for _ in range(_DEEPEST):
        for path in paths:
            if path.x >= width and path.y >= height:
                return path
        first, last = paths[0], paths[-1]
        paths = [
            slide(first.x, first.y + 1, first),
            *[
                slide(b.x, b.y + 1, b) if a.x < b.x else slide(a.x + 1, a.y, a)
                for a, b in pairwise(paths)
            ],
            slide(last.x + 1, last.y, last),
        ]
    return max(paths, key=lambda path: min(path.x, width) + min(path.y, height))
