"""What the rewriter tells the drivers of its edits."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from regraft.runtime.ir import Block, Operation

_WATCHED: ContextVar[list[Record] | None] = ContextVar("records", default=None)


class Record:
    """What edits did since a driver last cleared this. It may list erased ops."""

    __slots__ = (
        "blocks",
        "changed",
        "created",
        "earlier_blocks",
        "edited",
        "effort",
        "modified",
        "released",
        "reshaped",
        "revisited",
        "rewired",
        "touched",
        "wants_released",
    )

    def __init__(self) -> None:
        self.changed = False
        self.created: list[Operation] = []
        self.edited: list[Operation] = []
        """Ops that were themselves given new operands or attributes, or moved."""
        self.modified: list[Operation] = []
        """The `edited` ops that a rule changed directly, and so may have made illegal."""
        self.touched: list[Operation] = []
        """New and edited ops, users of replaced values, and producers of unused ones.

        This list is the driver's worklist. Each op on it has the list as its `worklist`,
        so that an edit can tell at once whether the op waits already. A driver sets that
        slot to None when it takes the op off.
        """
        self.revisited = False
        """Whether an op that had left the worklist was edited, and so came back."""
        self.released: list[Operation] = []
        """Producers that lost a user but still have others. Kept if `wants_released`."""
        self.wants_released = True
        self.blocks: dict[Block | None, None] = {}
        """An ordered set of the blocks in which an op came, went or was edited."""
        self.rewired: list[Block] = []
        """Blocks that moved, or gained or lost an op with successors."""
        self.reshaped = False
        """Whether some block may have other ancestors or predecessors than before."""
        self.effort = 0
        """How many uses were redirected and blocks moved."""
        self.earlier_blocks: dict[Block | None, None] | None = None
        """Within `edited_blocks`, all that `blocks` held before it was cleared."""
        if (watched := _WATCHED.get()) is not None:
            watched.append(self)
            self.earlier_blocks = {}

    def clear(self) -> None:
        self.changed = self.reshaped = self.revisited = False
        self.effort = 0
        self.touched = []
        self.created.clear()
        self.edited.clear()
        self.modified.clear()
        self.released.clear()
        if self.earlier_blocks is not None:
            self.earlier_blocks |= self.blocks
        self.blocks.clear()
        self.rewired.clear()

    def mark_waiting(self, ops: Iterable[Operation]) -> None:
        """Make `ops` count as being on the worklist, so that no edit adds them to it."""
        touched = self.touched
        for op in ops:
            op.worklist = touched

    def refill(self, ops: list[Operation]) -> None:
        """Put `ops` on the worklist in place of what waits there. It stays one list."""
        for op in self.touched:
            op.worklist = None
        self.touched[:] = ops
        self.mark_waiting(ops)

    def touch(self, op: Operation) -> None:
        """Note that `op` is new or has changed. The hot primitives do this inline."""
        self.blocks[op.parent] = None
        if op.worklist is not self.touched:
            self.revisited = True
            op.worklist = self.touched
            self.touched.append(op)

    def untouch(self, ops: int, blocks: int) -> None:
        """Forget all but the first so many ops of the worklist, and edited blocks."""
        for op in self.touched[ops:]:
            op.worklist = None
        del self.touched[ops:]
        while len(self.blocks) > blocks:
            self.blocks.popitem()


@contextmanager
def edited_blocks() -> Iterator[list[Block | None]]:
    """A list that, once the `with` ends, holds each block that a rewriter edited in it."""
    records: list[Record] = []
    blocks: list[Block | None] = []
    token = _WATCHED.set(records)
    try:
        yield blocks
    finally:
        _WATCHED.reset(token)
    for record in records:
        blocks += record.earlier_blocks or ()
        blocks += record.blocks
