"""What the rewriter tells the drivers of its edits."""

from __future__ import annotations

from regraft.runtime.ir.core import Block, Operation


class Record:
    """What edits did since a driver last cleared this. It may list erased ops."""

    __slots__ = (
        "blocks",
        "changed",
        "created",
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
        """Those of them that a rule changed, and so may have made illegal."""
        self.touched: list[Operation] = []
        """New and edited ops, users of replaced values, and producers of unused ones.

        This is the worklist. It is the `seed_of` of each op on it, so none comes twice.
        """
        self.revisited = False
        """Whether an op that had left the worklist was edited, and so came back."""
        self.released: list[Operation] = []
        """The other producers that lost a user, once for each, if `wants_released`."""
        self.wants_released = True
        self.blocks: dict[Block | None, None] = {}
        """An ordered set of the blocks in which an op came, went or was edited."""
        self.rewired: list[Block] = []
        """Blocks that moved, or gained or lost an op with successors."""
        self.reshaped = False
        """Whether some block may have other ancestors or predecessors than before."""
        self.effort = 0
        """How many uses were redirected and blocks moved."""

    def clear(self) -> None:
        self.changed = self.reshaped = self.revisited = False
        self.effort = 0
        self.touched = []
        self.created.clear()
        self.edited.clear()
        self.modified.clear()
        self.released.clear()
        self.blocks.clear()
        self.rewired.clear()

    def touch(self, op: Operation) -> None:
        """Note that `op` is new or has changed. The hot primitives do this inline."""
        self.blocks[op.parent] = None
        if op.seed_of is not self.touched:
            self.revisited = True
            op.seed_of = self.touched
            self.touched.append(op)
