"""Listeners, which are told of every edit that a rewriter makes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from regraft.runtime.ir import Block, Operation, Value
    from regraft.runtime.rewrite.rules import Rule
    from regraft.runtime.support.diagnostics import Place


class Listener:
    """Override the events of interest. A listener must not edit the IR.

    A conversion with rollback, and a rewriter's transaction, hold their events back
    until they end, and drop those that were undone. When such an event arrives, later
    edits have been made already.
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

        None stands for a result that nothing replaces. Where types are converted these are
        the rule's values and not casts of them, and a result that became several values or
        none has a sequence. After `replace_with_new`, a value may be the very result that
        it takes over from. `op_erased` follows.
        """

    def op_erased(self, op: Operation) -> None:
        """`op` is about to be erased. The ops in it were announced before it."""

    def block_erased(self, block: Block) -> None:
        """`block` is about to be taken out of a region that stays."""

    def rule_applied(self, rule: Rule, op: Operation) -> None:
        """The edits since the last rule, cleanup aside, were made by `rule` on `op`.

        `op` may be erased by now. It keeps its name and location.
        """

    def step_started(self, name: str, place: Place | None) -> None:
        """A transform begins the step at `place`, of the transform op called `name`."""


class _Several(Listener):
    """Passes each event on to several listeners."""

    def __init__(self, listeners: Sequence[Listener]) -> None:
        for event in vars(Listener):
            if not event.startswith("_"):
                handlers = [getattr(listener, event) for listener in listeners]
                setattr(self, event, partial(_call_each, handlers))


def _call_each(handlers: Sequence[Callable[..., None]], *arguments: object) -> None:
    for handler in handlers:
        handler(*arguments)


def joined(*listeners: Listener | None) -> Listener | None:
    """One listener that tells each of those given, in order."""
    given = [listener for listener in listeners if listener is not None]
    return _Several(given) if len(given) > 1 else next(iter(given), None)
