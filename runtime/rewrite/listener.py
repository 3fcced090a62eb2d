"""Hearing of every edit that a rewriter makes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from regraft.runtime.ir.core import Block, Operation, Value
    from regraft.runtime.rewrite.rules import Rule


class Listener:
    """Override the events of interest. A listener must not edit the IR.

    A conversion with rollback, and a rewriter's transaction, hold their events back
    until they end, and drop those that were undone. The IR is then further on than an
    event says.
    """

    def op_inserted(self, op: Operation) -> None:
        """`op` is new, and in its place."""

    def op_moved(self, op: Operation) -> None:
        """`op` has moved, with all that is in it."""

    def op_edited(self, op: Operation) -> None:
        """The operands, the attributes or the blocks of `op` have changed."""

    def op_superseded(self, op: Operation, heir: Operation) -> None:
        """`op` is about to be replaced with a whole op. `op_replaced` follows."""

    def op_replaced(
        self, op: Operation, values: Sequence[Value | Sequence[Value] | None]
    ) -> None:
        """`values` are about to take over from the results of `op`.

        None stands for a result without an heir. Where types are converted these are
        the rule's values and not casts of them, and a result that became several
        values or none has a sequence. `op_erased` follows.
        """

    def op_erased(self, op: Operation) -> None:
        """`op` is about to be erased. The ops in it were announced before it."""

    def block_erased(self, block: Block) -> None:
        """`block` is about to be taken out of a region that stays."""

    def rule_applied(self, rule: Rule, op: Operation) -> None:
        """The edits since the last rule, cleanup aside, were made by `rule` on `op`.

        `op` may be erased by now. It keeps its name and location.
        """
