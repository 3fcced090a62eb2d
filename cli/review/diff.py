"""`--diff`: the lines of IR that a run changes, and who changed them."""

from __future__ import annotations

import sys
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence

from regraft.cli.common.named_output import NamedOutput
from regraft.cli.review.authors import CLEANUP, Authors
from regraft.cli.review.unified import Change, coloured_for, unified_diff
from regraft.runtime.bridges.kept_names import KeptNames
from regraft.runtime.ir import Operation
from regraft.runtime.rewrite.listener import joined
from regraft.runtime.rewrite.ruleset import RuleSet
from regraft.runtime.text.named_printer import Listing

_Side = Callable[[range], list[Operation]]


class Diff(NamedOutput):
    """Prints the module before and after the edits, and gives the diff of the two."""

    def __init__(
        self,
        module: Operation,
        rules: RuleSet,
        names: KeptNames,
        listing: Callable[[], Listing],
    ) -> None:
        super().__init__(module, rules, names, listing)
        self._authors = Authors(rules.definitions)
        self.listener = joined(names, self._authors)
        names.name_the_rest()
        self._before = listing()

    def text(self, input_name: str, output: str) -> str:
        before, after = self._before, self._listing()
        if before.text == after.text:
            return ""
        self._authors.finish()
        old, new = _ops_by_line(before), _ops_by_line(after)

        def heading(hunk: Sequence[Change]) -> str:
            ops = [op for change in hunk for op in (*old(change.old), *new(change.new))]
            return ", ".join(sorted(self._who(ops), key=lambda it: it == CLEANUP))

        labels = f"{input_name}\t(before)", f"{input_name}\t(after)"
        diff = unified_diff(before.text, after.text, *labels, heading)
        return coloured_for(sys.stdout if output == "-" else None, diff)

    def _who(self, ops: list[Operation]) -> dict[str, None]:
        """The authors of the edits of `ops`, or else of the nearest ops that have any."""
        of = self._authors.of
        for circle in _circles(ops):
            if authors := {name: None for op in circle for name in of.get(op, ())}:
                return authors
        return {}


def _circles(ops: list[Operation]) -> Iterator[list[Operation]]:
    """`ops`, and then ever wider circles of the ops whose edits could change their lines.

    A line changes too when an operand gets another name or type, when its op's parent
    moves, or when a neighbour moves past it.
    """
    yield ops
    yield [it.op for op in ops for it in op.operands if it.op]
    yield [it for op in ops for it in (op.prev, op.next) if it]
    while ops := [*{op.parent_op: None for op in ops if op.parent_op}]:
        yield ops


def _ops_by_line(listing: Listing) -> _Side:
    """A function from lines to their ops. A line belongs to the last op to start."""
    ops = sorted(listing.lines, key=listing.lines.__getitem__)
    starts = [listing.lines[op] for op in ops]

    def on(lines: range) -> list[Operation]:
        if not lines:
            return []
        first = max(bisect_right(starts, lines[0]) - 1, 0)
        return ops[first : bisect_right(starts, lines[-1])]

    return on
