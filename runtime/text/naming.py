"""Gives each value and block the name that it should have, wherever that name is free.

A name is taken from the value's definition, or from its first use if that is earlier, to
the end of its region. Two values can share a name if those spans of the text are apart.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import TypeAlias

from regraft.runtime.ir import Block, Operation, Region, Value

Named: TypeAlias = Value | Block
Names: TypeAlias = dict[Named, str]
"""Names as a use spells them: `%x`, `%r#1` for a result in the group `%r:2`, or `^exit`."""

_Span: TypeAlias = tuple[int, int]
_MOST_DIGITS = 9


def blocks_of(op: Operation) -> list[Block]:
    return [block for region in op.regions for block in region.blocks]


def result_list(names: Sequence[str]) -> str:
    """What stands before the `=` of an op whose results have `names`."""
    if len(names) == 1:
        return names[0]
    sizes: dict[str, int] = {}
    for name in names:
        group = name.partition("#")[0]
        sizes[group] = sizes.get(group, 0) + 1
    return ", ".join(f"{it}:{size}" if size > 1 else it for it, size in sizes.items())


def choose_names(
    module: Operation,
    wishes: Names,
    has_priority: Callable[[Named], bool],
    reserved: Iterable[str],
    tied: Mapping[Value, Value] = {},
) -> Names:
    """A name for each value and block of `module`, such that no two clash.

    Of two that wish for one name, one that `has_priority` wins, and else the first. The
    other gets a suffix or a number. Such made-up names are none of those in `reserved`.
    A block argument that is `tied` to an earlier one gets the same name.
    """
    layout = _Layout(module, wishes)
    taken: dict[str, list[_Span]] = {}
    names: Names = {}

    def claim(name: str, values: Sequence[Value], span: _Span) -> bool:
        spans = taken.setdefault(name, [])
        at = bisect_left(spans, span)
        if (at and spans[at - 1][1] >= span[0]) or (
            at < len(spans) and spans[at][0] <= span[1]
        ):
            return False
        spans.insert(at, span)
        if len(values) == 1:
            names[values[0]] = name
        else:
            names.update({value: f"{name}#{n}" for n, value in enumerate(values)})
        return True

    waiting = list(layout.groups(tied))
    for only_priority in (True, False):
        waiting = [
            (wish, values, span)
            for wish, values, span in waiting
            if not wish
            or (only_priority and not has_priority(values[0]))
            or not claim(wish, values, span)
        ]
    if waiting:
        fresh = _Fresh({*taken, *(name.partition("#")[0] for name in reserved)})
        for wish, values, span in waiting:
            claim(fresh.like(wish), values, span)
    names.update({value: names[first] for value, first in tied.items()})
    for region in layout.regions:
        _label(region.blocks, wishes, has_priority, names)
    return names


class _Fresh:
    """Makes names that are not in `used`."""

    def __init__(self, used: set[str]) -> None:
        self._used = used
        numbers = [
            int(name[1:])
            for name in used
            if name[1:].isdigit() and len(name) <= _MOST_DIGITS
        ]
        self._counters = {"%": count(max(numbers, default=-1) + 1)}

    def like(self, wish: str) -> str:
        stem = "%" if not wish or wish[1].isdigit() else f"{wish}_"
        counter = self._counters.setdefault(stem, count(1))
        while (name := f"{stem}{next(counter)}") in self._used:
            pass
        self._used.add(name)
        return name


def _label(
    blocks: list[Block],
    wishes: Names,
    has_priority: Callable[[Named], bool],
    names: Names,
) -> None:
    """Name the blocks of a region. One without a name is `^bb` and a number."""
    used = set()
    for block in sorted(blocks, key=has_priority, reverse=True):
        if (wish := wishes.get(block)) and wish not in used:
            used.add(wish)
            names[block] = wish
    number = 0
    for index, block in enumerate(blocks):
        number = max(number, index)
        while block not in names:
            if f"^bb{number}" not in used:
                names[block] = f"^bb{number}"
            number += 1


class _Layout:
    """Where each value is defined and used, by a clock that ticks along the text."""

    def __init__(self, module: Operation, wishes: Names) -> None:
        self.regions: dict[Region, int] = {}
        """The time at which each region ends."""
        self._wishes = wishes
        self._now = 0
        self._defined: list[tuple[Sequence[Value], int, Region | None]] = []
        self._first_use: dict[Value, int] = {}
        self._last_use: dict[Value, int] = {}
        pending = [self._visit(module, None)]
        while pending:
            if inner := next(pending[-1], None):
                pending.append(inner)
            else:
                pending.pop()

    def _visit(self, op: Operation, around: Region | None) -> _Steps:
        self._note_uses(op)
        for region in op.regions:
            for block in region.blocks:
                self._now += 1
                self._defined += [([it], self._now, region) for it in block.arguments]
                for inner in block.ops:
                    if inner.regions:
                        yield self._visit(inner, region)
                    else:
                        self._note_uses(inner)
                        self._defined.append((inner.results, self._now, region))
            self.regions[region] = self._now
        # An op's results are not yet in scope in its regions.
        self._now += 1
        self._defined.append((op.results, self._now, around))

    def _note_uses(self, op: Operation) -> None:
        self._now = now = self._now + 1
        for value in op.operands:
            self._first_use.setdefault(value, now)
            self._last_use[value] = now

    def groups(
        self, tied: Mapping[Value, Value]
    ) -> Iterator[tuple[str, Sequence[Value], _Span]]:
        """The values that share a name, with their wish or "", and the span it takes."""
        first, last = self._first_use, self._last_use
        for values, _, region in self._defined if tied else ():
            if region and values and (leader := tied.get(values[0])):
                last[leader] = self.regions[region]
                first.pop(values[0], None)
        for values, time, region in self._defined:
            if not values or values[0] in tied:
                continue
            end = self.regions[region] if region else self._now
            for wish, group in self._split(values):
                start, stop = time, end
                for value in group:
                    start = min(start, first.pop(value, time))
                    stop = max(stop, last.get(value, end))
                yield wish, group, (start, stop)
        # Only invalid IR uses a value that it does not define.
        for value in first:
            yield "", [value], (0, self._now)

    def _split(self, values: Sequence[Value]) -> list[tuple[str, list[Value]]]:
        groups: list[tuple[str, list[Value]]] = []
        for value in values:
            wish = self._wishes.get(value, "")
            name, _, number = wish.partition("#")
            if groups and groups[-1][0] == name:
                members = groups[-1][1]
                if not name or number == str(len(members)):
                    members.append(value)
                    continue
            if number not in ("", "0"):
                name = "" if name[1].isdigit() else f"{name}_{number}"
            groups.append((name, [value]))
        return groups


_Steps: TypeAlias = "Iterator[_Steps]"
