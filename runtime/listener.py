"""Hearing of every edit that a rewriter makes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from regraft.runtime.ir import Block, Operation, Value
    from regraft.runtime.rules import Rule


class Listener:
    """Override the events of interest. A listener must not edit the IR."""

    def op_inserted(self, op: Operation) -> None:
        """`op` is new, and in its place."""

    def op_moved(self, op: Operation) -> None:
        """`op` has moved, with all that is in it."""

    def op_edited(self, op: Operation) -> None:
        """The operands, the attributes or the blocks of `op` have changed."""

    def op_replaced(self, op: Operation, values: Sequence[Value | None]) -> None:
        """`values` are about to take over from the results of `op`.

        None stands for an unused result. `op_erased` follows.
        """

    def op_erased(self, op: Operation) -> None:
        """`op` is about to be erased. The ops in it were announced before it."""

    def block_erased(self, block: Block) -> None:
        """`block` is about to be taken out of a region that stays."""

    def rule_applied(self, rule: Rule, op: Operation) -> None:
        """The edits since the last rule, cleanup aside, were made by `rule` on `op`.

        `op` may be erased by now. It keeps its name and location.
        """
