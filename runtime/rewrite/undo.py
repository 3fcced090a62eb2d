"""Taking edits back: the log of inverse edits, and the transactions that replay it.

Each inverse meets the IR just as its edit left it, so none checks anything.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from regraft.runtime.ir import SEVERAL, Block, Operation, Positions, Region, Value
from regraft.runtime.rewrite.listener import Listener

if TYPE_CHECKING:
    from regraft.runtime.rewrite.rules import Rule
    from regraft.runtime.support.diagnostics import Place

Log: TypeAlias = list[tuple[Any, ...]]
"""Each entry is a function and its arguments."""


class Transaction:
    """Edits that can be taken back, giving the very objects that were there before.

    Pass it to drivers and rewriters. As a context it rolls back if an exception leaves
    it. One with an `outer` transaction is a part of that, and can roll back alone.
    """

    def __init__(self, outer: Transaction | None = None) -> None:
        self._log: Log = [] if outer is None else outer._log
        self._mark = len(self._log)

    def rollback(self) -> None:
        """Undo all since the transaction began. It stays open for further edits."""
        unwind(self._log, self._mark)

    def on_rollback(self, function: Callable[..., object], *arguments: object) -> None:
        """Call `function` if a rollback passes this point, in order with the edits."""
        self._log.append((function, *arguments))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is not None:
            self.rollback()


def unwind(log: Log, mark: int) -> None:
    """Undo the entries from `mark` on, the last first."""
    abandoned: list[Operation] = []
    while len(log) > mark:
        entry = log.pop()
        entry[0](*entry[1:])
        if entry[0] is abandon:
            abandoned.append(entry[1])
    for op in abandoned:
        for inner in op.walk():
            forget(inner)


class HeldEvents(Listener):
    """Keeps events from a listener until `release`, and drops those rolled back."""

    def __init__(self, listener: Listener, transaction: Transaction) -> None:
        self._listener = listener
        self._transaction = transaction
        self._events: Log = []

    def release(self) -> None:
        events, self._events = self._events, []
        for event, *arguments in events:
            event(*arguments)

    def _hold(self, *event: object) -> None:
        self._events.append(event)
        self._transaction.on_rollback(self._events.pop)

    def op_inserted(self, op: Operation) -> None:
        self._hold(self._listener.op_inserted, op)

    def op_moved(self, op: Operation) -> None:
        self._hold(self._listener.op_moved, op)

    def op_edited(self, op: Operation) -> None:
        self._hold(self._listener.op_edited, op)

    def op_superseded(self, op: Operation, heir: Operation) -> None:
        self._hold(self._listener.op_superseded, op, heir)

    def op_replaced(
        self, op: Operation, values: Sequence[Value | Sequence[Value] | None]
    ) -> None:
        self._hold(self._listener.op_replaced, op, tuple(values))

    def op_erased(self, op: Operation) -> None:
        self._hold(self._listener.op_erased, op)

    def block_erased(self, block: Block) -> None:
        self._hold(self._listener.block_erased, block)

    def rule_applied(self, rule: Rule, op: Operation) -> None:
        self._hold(self._listener.rule_applied, rule, op)

    def step_started(self, name: str, place: Place | None) -> None:
        self._hold(self._listener.step_started, name, place)


def forget(op: Operation) -> None:
    """Undo the insertion of a new op, which counts as erased from now on."""
    op.unlink()
    op.drop_uses()
    op.erased = True


def abandon(op: Operation, *nested: Operation) -> None:
    """Have `unwind` erase an op that was built outside the IR, such as a clone.

    That waits until the end, since edits that were made to the op before it entered the IR
    are yet to be undone. The entry lists the `nested` ops for `SymbolIndex.catch_up`.
    """


def put_back(op: Operation, block: Block, before: Operation | None) -> None:
    op.unlink()
    block.insert(op, before)


def put_block_back(block: Block, region: Region | None, before: Block | None) -> None:
    block.unlink()
    if region is not None:
        region.insert(block, before)


def revive(op: Operation, block: Block, before: Operation | None) -> None:
    block.insert(op, before)
    op.add_uses()
    op.erased = False
    for region in op.regions:
        for inner in region.blocks:
            set_arguments(inner, inner.arguments)


def set_arguments(block: Block, arguments: list[Value]) -> None:
    block.arguments = arguments
    for index, argument in enumerate(arguments):
        argument.op, argument.index, argument._block = None, index, block


def restore_operands(op: Operation, operands: list[Value]) -> None:
    if op.erased:  # It is a clone, and an earlier rollback abandoned it.
        return
    # Restore the same list object, since `substitute` shares it between two ops.
    op.drop_uses()
    op.operands = operands
    op.add_uses()


def unsubstitute(op: Operation, new: Operation) -> None:
    assert new.parent is not None
    revive(op, new.parent, new)
    forget(new)
    for result in op.results:
        result.op = op


def redirection(old: Value, new: Value) -> tuple[object, ...]:
    """The log entry that undoes `Editor.redirect`. Make it before the edit."""
    uses, uses_of_new = old.indexed_uses(), new.indexed_uses()
    users = [(user, user.operands, uses_of_new.get(user)) for user in uses]
    return _undirect, old, new, uses, users


def _undirect(
    old: Value,
    new: Value,
    uses: dict[Operation, int],
    users: list[tuple[Operation, list[Value], int | None]],
) -> None:
    # Making a clone is not logged, so `old` may have gained users since the edit, and they
    # stay. A clone among `users` is erased if an earlier rollback abandoned it.
    restored = old.indexed_uses()
    for user, operands, index_of_new in users:
        if user.erased:
            continue
        user.operands = operands
        index = restored[user] = uses[user]
        if isinstance(index, Positions):
            for position in index:
                operands[position] = old
        elif index != SEVERAL:
            operands[index] = old
        if index_of_new is None:
            new.drop_user(user)
        else:
            new.indexed_uses()[user] = index_of_new
