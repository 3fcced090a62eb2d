"""Keeps the names of a file's values and blocks while rules edit it, and prints them.

A bridge prints custom syntax with names of its own. We have it read that text again, which
shows where each name stands, and put ours there. In some dialects a name has a meaning, so
the renamed text is used only if the bridge reads the same IR from it.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

from regraft.runtime.bridges.mlir import Mlir
from regraft.runtime.bridges.reader import Bridge
from regraft.runtime.ir import Block, Operation, Region, Value
from regraft.runtime.rewrite.listener import Listener
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError, Source, note
from regraft.runtime.text import parse_ir, print_ir
from regraft.runtime.text.named_printer import Listing, print_named
from regraft.runtime.text.naming import Named, Names, blocks_of, choose_names
from regraft.runtime.text.written_names import WrittenNames, without_locations


class KeptNames(Listener):
    """The names that `text` gives to what is in `module`. Listen to the edits with it.

    `bridge` is what read `text`, if it has custom syntax. `located` says that `module`
    was read from this very text, with its locations. If names cannot be kept, `report`
    gets a warning.
    """

    def __init__(
        self,
        module: Operation,
        text: str,
        bridge: Bridge | None,
        report: Callable[[Diagnostic], object],
        *,
        located: bool = True,
    ) -> None:
        self._module = module
        self._report = report
        self._names: Names = {}
        plain = without_locations(text)
        if located and plain == text:
            self._names = WrittenNames(text, module).names
        else:
            try:
                twin = _read(plain, bridge)
            except RegraftError as error:
                self._warn(error.diagnostics[0].message)
            else:
                names = WrittenNames(plain, twin).names
                pairs = _counterparts(module, twin)
                self._names = {a: names[b] for a, b in pairs if b in names}
        # Where each named thing was. One that is still there has first claim to its name.
        self._homes = {thing: _region_of(thing) for thing in self._names}
        self._arguments = {
            block: list(block.arguments)
            for op in module.walk()
            if op.regions
            for block in blocks_of(op)
        }

    def op_replaced(
        self, op: Operation, values: Sequence[Value | Sequence[Value] | None]
    ) -> None:
        for result, heirs in zip(op.results, values, strict=False):
            if heirs and (name := self._names.get(result)):
                for heir in [heirs] if isinstance(heirs, Value) else heirs:
                    self._names.setdefault(heir, name)

    def name_the_rest(self) -> None:
        """Name what the text left unnamed, so that later edits cannot renumber it."""
        for thing, name in self._chosen().items():
            if thing not in self._names:
                self._names[thing], self._homes[thing] = name, _region_of(thing)

    def generic(self, locations: bool) -> Listing:
        """The module in generic form."""
        return print_named(self._module, self._chosen(), locations=locations)

    def custom(self, text: str, bridge: Bridge) -> Listing:
        """`text`, which is the module as `bridge` has printed it, with our names."""
        plain = without_locations(text)
        try:
            twin = _read(plain, bridge)
        except RegraftError as error:
            self._warn(error.diagnostics[0].message)
            return Listing(text, {})
        ours = {theirs: it for it, theirs in _counterparts(self._module, twin)}
        known, written = self._wishes(), WrittenNames(text, twin)
        wishes = {it: known[our] for it, our in ours.items() if our in known}
        names = choose_names(
            twin,
            wishes,
            lambda it: it in ours and self._is_home(ours[it]),
            known.values(),
            written.tied,
        )
        renamed = written.renamed(names)
        if renamed != text and not _mean_the_same(text, renamed, bridge):
            self._warn(f"with them, {bridge.name} would not read the same IR")
            renamed = text
        ends = [*accumulate(len(line) + 1 for line in text.split("\n"))]
        lines = {
            op: bisect_right(ends, written.starts[theirs])
            for op, theirs in _paired_ops(self._module, twin)
            if theirs in written.starts
        }
        return Listing(renamed, lines)

    def _chosen(self) -> Names:
        wishes = self._wishes()
        return choose_names(self._module, wishes, self._is_home, wishes.values())

    def _wishes(self) -> Names:
        # No event tells of a retyped argument, so it takes the name that its position had.
        for block, former in self._arguments.items():
            if len(block.arguments) == len(former):
                for old, new in zip(former, block.arguments, strict=True):
                    if old in self._names:
                        self._names.setdefault(new, self._names[old])
        return self._names

    def _is_home(self, thing: Named) -> bool:
        return self._homes.get(thing) is _region_of(thing)

    def _warn(self, reason: str) -> None:
        message = "cannot keep the names of the values and blocks"
        self._report(Diagnostic("warning", message, None, (note(reason),)))


def _region_of(thing: Named) -> Region | None:
    block = thing if isinstance(thing, Block) else thing.block
    return block.parent if block else None


def _read(text: str, bridge: Bridge | None) -> Operation:
    return parse_ir(bridge.to_generic(Source(text)) if bridge else text)


def _mean_the_same(first: str, second: str, bridge: Bridge) -> bool:
    def meaning(text: str) -> str:
        if isinstance(bridge, Mlir):
            bare = bridge.to_bare_generic(Source(text))
            # An attribute may hold a place in the text, which other names would shift.
            blanked = without_locations(bare, in_attributes=True)
            return bare if blanked == bare else " ".join(blanked.split())
        return print_ir(_read(text, bridge))

    try:
        return meaning(first) == meaning(second)
    except RegraftError:
        return False


def _paired_ops(
    ours: Operation, theirs: Operation
) -> Iterator[tuple[Operation, Operation]]:
    """The ops of two readings of the same IR, in pairs, as far as they agree."""
    pending = [(ours, theirs)]
    while pending:
        a, b = pending.pop()
        if a.name == b.name:
            yield a, b
            if a.regions:
                for x, y in zip(blocks_of(a), blocks_of(b), strict=False):
                    pending += zip(x.ops, y.ops, strict=False)


def _counterparts(ours: Operation, theirs: Operation) -> Iterator[tuple[Named, Named]]:
    for a, b in _paired_ops(ours, theirs):
        yield from zip(a.results, b.results, strict=False)
        if a.regions:
            for x, y in zip(blocks_of(a), blocks_of(b), strict=False):
                yield x, y
                yield from zip(x.arguments, y.arguments, strict=False)
