"""The few primitive edits from which the rewriter builds all others.

Each keeps the IR linked, enters itself in the record and tells the listener. None
checks its arguments: that is the rewriter's job. Rules never call them.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from regraft.runtime.ir import SEVERAL, Block, Operation, Region, Value

if TYPE_CHECKING:
    from regraft.runtime.attributes import Attribute
    from regraft.runtime.listener import Listener


class Record:
    """What edits did since a driver last cleared this. It may list erased ops.

    The dicts are ordered sets. Their values are any ints, so that `Value.uses` can be
    merged into them, without a loop in Python. A driver may put its worklist in the
    place of `touched`.
    """

    __slots__ = (
        "changed",
        "created",
        "edited",
        "released",
        "reshaped",
        "rewired",
        "touched",
    )

    def __init__(self) -> None:
        self.changed = False
        self.created: list[Operation] = []
        self.edited: list[Operation] = []
        """Ops that were themselves given new operands or attributes, or moved."""
        self.touched: dict[Operation, int] = {}
        """All those, users of replaced values, and producers with one user or none."""
        self.released: dict[Operation, int] = {}
        """The other producers that lost a user."""
        self.rewired: list[Block] = []
        """Blocks that gained or lost an op with successors."""
        self.reshaped = False
        """Whether some block may have other ancestors or predecessors than before."""

    def clear(self) -> None:
        self.changed = self.reshaped = False
        self.created.clear()
        self.edited.clear()
        self.touched.clear()
        self.released.clear()
        self.rewired.clear()


class Editor:
    """The primitive edits, and the insertion point that they keep valid."""

    __slots__ = ("cursor", "listener", "record")

    def __init__(self, listener: Listener | None = None) -> None:
        self.listener = listener
        self.record = Record()
        self.cursor: Operation | Block | None = None
        """New ops go before this op, or at the end of this block."""

    def link(self, op: Operation, block: Block, before: Operation | None) -> None:
        """Put a new op in a block."""
        block.insert(op, before)
        record = self.record
        record.changed = True
        if op.successors:
            self._rewire(block)
        record.created.append(op)
        record.touched[op] = 0
        if self.listener is not None:
            self.listener.op_inserted(op)

    def adopt(self, ops: Iterable[Operation]) -> None:
        """Announce new ops that came inside a linked one."""
        for op in ops:
            self.record.created.append(op)
            self.record.touched[op] = 0
            if self.listener is not None:
                self.listener.op_inserted(op)

    def move(self, op: Operation, block: Block, before: Operation | None) -> None:
        """Put an op that is in some block in another place."""
        source = op.parent
        assert source is not None
        if op.successors:
            self._rewire(source, block)
        if source is not block:
            self.record.reshaped |= bool(op.regions)
            if source.parent_op is not None:
                self.record.released[source.parent_op] = 0
        op.unlink()
        block.insert(op, before)
        self._note_edit(op)
        if self.listener is not None:
            self.listener.op_moved(op)

    def move_blocks(self, source: Region, target: Region) -> None:
        """Move every block of one region to the end of another."""
        for block in source.blocks:
            block.unlink()
            target.append(block)
        self.record.reshaped = True
        if source.parent is not None:
            self._announce_edit(source.parent)

    def assign_operands(self, op: Operation, values: list[Value]) -> None:
        dropped = op.operands
        op.set_operands(values)
        self._announce_edit(op)
        for value in dropped:
            if op not in value.uses:
                self._release(value)

    def assign_attributes(
        self,
        op: Operation,
        attributes: Mapping[str, Attribute],
        properties: Mapping[str, Attribute],
    ) -> None:
        op.attributes, op.properties = attributes, properties
        self._announce_edit(op)

    def redirect(self, old: Value, new: Value) -> None:
        """Make every user of `old`, which has some, use another value."""
        moved, uses = old.uses, new.uses
        old.uses = {}
        for user, index in moved.items():
            if index == SEVERAL:
                user.operands = [new if v is old else v for v in user.operands]
            else:
                user.operands[index] = new
            uses[user] = SEVERAL if user in uses else index
        record = self.record
        record.changed = True
        record.touched |= moved
        if self.listener is not None:
            for user in moved:
                self.listener.op_edited(user)

    def discard(self, op: Operation) -> None:
        """Erase an op and all that is in it. Nothing else uses what they define."""
        if op.regions:
            self._discard_all([op for region in op.regions for op in region.walk()])
        if self.listener is not None:
            self.listener.op_erased(op)
        record = self.record
        record.changed = op.erased = True
        # `_release` and `unlink`, inline: this runs for every op that a run erases.
        for value in op.operands:
            uses = value.uses
            uses.pop(op, None)
            producer = value.op
            if producer is not None:
                (record.released if len(uses) > 1 else record.touched)[producer] = 0
        block, before, after = op.parent, op.prev, op.next
        assert block is not None
        if before is None:
            block.first = after
        else:
            before.next = after
        if after is None:
            block.last = before
        else:
            after.prev = before
        op.parent = op.prev = op.next = None
        if op.successors:
            self._rewire(block)
        if self.cursor is op:
            self.cursor = after or block

    def discard_block(self, block: Block) -> None:
        """Erase a block. Whatever uses it, or what it defines, is to be erased too."""
        self._discard_all([inner for op in block.ops for inner in op.walk()])
        if self.listener is not None:
            self.listener.block_erased(block)
        block.unlink()
        self.record.changed = self.record.reshaped = True

    def _discard_all(self, ops: list[Operation]) -> None:
        """Erase ops, given in pre-order, whose blocks go with them."""
        for op in reversed(ops):
            if self.listener is not None:
                self.listener.op_erased(op)
            op.erased = True
            op.drop_uses()
            for value in op.operands:
                self._release(value)
            op.unlink()

    def _release(self, value: Value) -> None:
        if value.op is not None:
            record = self.record
            (record.released if len(value.uses) > 1 else record.touched)[value.op] = 0

    def _rewire(self, *blocks: Block) -> None:
        self.record.rewired += blocks
        self.record.reshaped = True

    def _note_edit(self, op: Operation) -> None:
        self.record.changed = True
        self.record.edited.append(op)
        self.record.touched[op] = 0

    def _announce_edit(self, op: Operation) -> None:
        self._note_edit(op)
        if self.listener is not None:
            self.listener.op_edited(op)
