"""The few primitive edits from which the rewriter builds all others.

Each keeps the IR linked, enters itself in the record and in any undo log, and tells the
listener. None checks its arguments: that is the rewriter's job. Rules never call them.
The rewriter and the drivers change linked IR in no other way.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from regraft.runtime.ir.core import SEVERAL, Block, Operation, Region, Value
from regraft.runtime.rewrite import undo
from regraft.runtime.rewrite.record import Record

if TYPE_CHECKING:
    from regraft.runtime.ir.attributes import Attribute
    from regraft.runtime.ir.locations import Location
    from regraft.runtime.rewrite.listener import Listener

_allocate = object.__new__

_FORMER_ARGUMENTS = Operation("block argument")
_FORMER_ARGUMENTS.erased = True


class Editor:
    """The primitive edits, and the insertion point that they keep valid."""

    __slots__ = ("_branches", "_indexed", "cursor", "listener", "log", "record")

    def __init__(
        self,
        listener: Listener | None = None,
        transaction: undo.Transaction | None = None,
    ) -> None:
        self.listener = listener
        self.log = None if transaction is None else transaction._log
        # For the blocks of the indexed regions, every op that branches or branched there.
        self._branches: dict[Block, dict[Operation, None]] = {}
        self._indexed: set[Region] = set()
        self.record = Record()
        self.cursor: Operation | Block | None = None
        """New ops go before this op, or at the end of this block."""

    def link(self, op: Operation, block: Block, before: Operation | None) -> None:
        """Put a new op in a block."""
        # `Block.insert` and `Record.touch`, inline: this runs for every op that is built.
        op.prev = previous = block.last if before is None else before.prev
        op.parent = block
        op.next = before
        op.order = 0
        if previous is None:
            block.first = op
        else:
            previous.next = op
        if before is None:
            block.last = op
        else:
            before.prev = op
        if self.log is not None:
            self.log.append((undo.forget, op))
        if op.successors:
            self._note_branch(op, block)
        record = self.record
        record.changed = True
        record.created.append(op)
        record.blocks[block] = None
        op.seed_of = touched = record.touched
        touched.append(op)
        if self.listener is not None:
            self.listener.op_inserted(op)

    def adopt(self, ops: Iterable[Operation]) -> None:
        """Announce new ops that came inside a linked one."""
        for op in ops:
            if self.log is not None:
                self.log.append((undo.forget, op))
            self.record.created.append(op)
            self.record.touch(op)
            if self.listener is not None:
                self.listener.op_inserted(op)

    def move(self, op: Operation, block: Block, before: Operation | None) -> None:
        """Put an op that is in some block in another place."""
        source = op.parent
        assert source is not None
        if self.log is not None:
            self.log.append((undo.put_back, op, source, op.next))
        if op.successors:
            self._rewire(source)
            self._note_branch(op, block)
        if source is not block:
            self.record.reshaped |= bool(op.regions)
            self.record.blocks[source] = None
        op.unlink()
        block.insert(op, before)
        self._note_edit(op)
        if self.listener is not None:
            self.listener.op_moved(op)

    def move_block(self, block: Block, region: Region, before: Block | None) -> None:
        """Put a block, which may be new, in a region."""
        if self.log is not None:
            self.log.append((undo.put_block_back, block, block.parent, block.next))
        block.unlink()
        region.insert(block, before)
        self.record.changed = True
        self.record.effort += 1
        self._rewire(block)

    def move_blocks(
        self, source: Region, target: Region, before: Block | None = None
    ) -> None:
        """Move every block of one region into another, by default to its end."""
        if target in self._indexed:
            self._index_branches(source)
        for block in source.blocks:
            self.move_block(block, target, before)
        if source.parent is not None:
            self._announce_edit(source.parent)

    def assign_arguments(self, block: Block, arguments: list[Value]) -> None:
        """Give a block other arguments. Those that go are stale, like erased results."""
        if self.log is not None:
            self.log.append((undo.set_arguments, block, block.arguments))
        for argument in block.arguments:
            argument.op = _FORMER_ARGUMENTS
        undo.set_arguments(block, arguments)
        self.record.changed = True

    def assign_operands(self, op: Operation, values: list[Value]) -> None:
        dropped = op.operands
        if self.log is not None:
            self.log.append((undo.restore_operands, op, dropped))
        op.set_operands(values)
        self.record.modified.append(op)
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
        if self.log is not None:
            self.log.append((setattr, op, "attributes", op.attributes))
            self.log.append((setattr, op, "properties", op.properties))
        op.attributes, op.properties = attributes, properties
        self.record.modified.append(op)
        self._announce_edit(op)

    def redirect(self, old: Value, new: Value) -> None:
        """Make every user of `old`, which has some, use another value."""
        if self.log is not None:
            self.log.append(undo.redirection(old, new))
        record = self.record
        moved = old.uses
        uses = new.uses
        old.uses = {}
        record.changed = True
        record.effort += len(moved)
        for user in moved:
            index = moved[user]
            if index == SEVERAL:
                user.operands = _swapped(user.operands, old, new)
            else:
                user.operands[index] = new
            uses[user] = SEVERAL if user in uses else index
            record.blocks[user.parent] = None
            if user.seed_of is not record.touched:
                record.touch(user)
        if self.listener is not None:
            for user in moved:
                self.listener.op_edited(user)

    def substitute(
        self,
        op: Operation,
        name: str,
        operands: list[Value],
        attributes: Mapping[str, Attribute],
        properties: Mapping[str, Attribute],
        location: Location,
    ) -> Operation:
        """`link`, `redirect` and `discard` in one, for when nobody listens.

        A new op takes the results and the links of `op`, which has neither regions nor
        successors. So no user is edited. A lowering is little but this call. It must
        touch ops in the same order as those three, or tracing could change a result.
        """
        block = op.parent
        results = op.results
        assert block is not None
        new = _allocate(Operation)
        if self.log is not None:
            self.log.append((undo.unsubstitute, op, new))
        new.name = name
        new.results = results
        new.attributes = attributes
        new.properties = properties
        new.regions = new.successors = ()
        new.location = location
        new.erased = False
        new.order = op.order
        new.parent = block
        new.prev = before = op.prev
        new.next = after = op.next
        if before is None:
            block.first = new
        else:
            before.next = new
        if after is None:
            block.last = new
        else:
            after.prev = new
        op.parent = op.prev = op.next = None
        if self.cursor is op:
            self.cursor = block if after is None else after
        record = self.record
        record.changed = op.erased = True
        record.created.append(new)
        record.blocks[block] = None
        new.seed_of = touched = record.touched
        touched.append(new)
        for result in results:
            result.op = new
            record.effort += len(result.uses)
            for user in result.uses:
                if user.parent is not block or user.seed_of is not touched:
                    record.touch(user)
        if operands == op.operands:
            new.operands = op.operands
            for value in operands:
                uses = value.uses
                uses[new] = uses.pop(op, SEVERAL)
                if record.wants_released and value.op is not None:
                    record.released.append(value.op)
        else:
            new.operands = [*operands]
            new.add_uses()
            self._drop_uses(op)
        return new

    def discard(self, op: Operation) -> None:
        """Erase an op and all that is in it. Nothing else uses what they define."""
        if op.regions or op.successors or self.listener is not None:
            self._prepare_to_discard(op)
        record = self.record
        record.changed = op.erased = True
        # `_drop_uses` and `unlink`, inline: this runs for every op that a run erases.
        for value in op.operands:
            try:
                del value.uses[op]
            except KeyError:
                continue
            if not value.uses:
                producer = value.op
                if producer is not None and producer.seed_of is not record.touched:
                    producer.seed_of = touched = record.touched
                    touched.append(producer)
            elif record.wants_released and value.op is not None:
                record.released.append(value.op)
        block = op.parent
        before = op.prev
        after = op.next
        assert block is not None
        if self.log is not None:
            self.log.append((undo.revive, op, block, after))
        if before is None:
            block.first = after
        else:
            before.next = after
        if after is None:
            block.last = before
        else:
            after.prev = before
        op.parent = op.prev = op.next = None
        record.blocks[block] = None
        if self.cursor is op:
            self.cursor = block if after is None else after

    def _prepare_to_discard(self, op: Operation) -> None:
        if op.regions:
            self._discard_all(op.walk()[1:])
            _retire_arguments(op)
        if op.successors and op.parent is not None:
            self._rewire(op.parent)
        if self.listener is not None:
            self.listener.op_erased(op)

    def discard_block(self, block: Block) -> None:
        """Erase a block. Whatever uses it, or what it defines, is to be erased too."""
        self._discard_all([inner for op in block.ops for inner in op.walk()])
        if self.listener is not None:
            self.listener.block_erased(block)
        self.assign_arguments(block, [])
        if self.log is not None:
            self.log.append((undo.put_block_back, block, block.parent, block.next))
        if block.parent is not None and block.prev is None and block.next is not None:
            self._rewire(block.next)
        block.unlink()
        self.record.reshaped = True

    def _discard_all(self, ops: list[Operation]) -> None:
        """Erase ops, given in pre-order, whose blocks go with them."""
        for op in reversed(ops):
            if self.listener is not None:
                self.listener.op_erased(op)
            if self.log is not None:
                self.log.append((undo.revive, op, op.parent, op.next))
            op.erased = True
            _retire_arguments(op)
            op.drop_uses()
            for value in op.operands:
                self._release(value)
            op.unlink()

    def _drop_uses(self, op: Operation) -> None:
        """`Operation.drop_uses`, with `_release` inline for each operand."""
        record = self.record
        for value in op.operands:
            uses = value.uses
            try:
                del uses[op]
            except KeyError:
                continue
            if not uses:
                producer = value.op
                if producer is not None and producer.seed_of is not record.touched:
                    producer.seed_of = touched = record.touched
                    touched.append(producer)
            elif record.wants_released and value.op is not None:
                record.released.append(value.op)

    def _release(self, value: Value) -> None:
        record, producer = self.record, value.op
        if producer is None:
            return
        if value.uses:
            if record.wants_released:
                record.released.append(producer)
        elif producer.seed_of is not record.touched:
            producer.seed_of = record.touched
            record.touched.append(producer)

    def _rewire(self, block: Block) -> None:
        self.record.rewired.append(block)
        self.record.reshaped = True

    def _note_branch(self, op: Operation, block: Block) -> None:
        self._rewire(block)
        self._index_branch(op)

    def _index_branch(self, op: Operation) -> None:
        for target in op.successors:
            self._branches.setdefault(target, {})[op] = None

    def _index_branches(self, region: Region) -> None:
        if region not in self._indexed:
            self._indexed.add(region)
            if self.log is not None:
                # A rollback may bring back branches that this did not see.
                self.log.append((self._indexed.discard, region))
            for block in region.blocks:
                for op in block.ops:
                    self._index_branch(op)

    def _note_edit(self, op: Operation) -> None:
        self.record.changed = True
        self.record.edited.append(op)
        self.record.touch(op)

    def _announce_edit(self, op: Operation) -> None:
        self._note_edit(op)
        if self.listener is not None:
            self.listener.op_edited(op)


def _swapped(values: list[Value], old: Value, new: Value) -> list[Value]:
    # Apart, because a comprehension would slow its caller's variables into cells.
    return [new if value is old else value for value in values]


def _retire_arguments(op: Operation) -> None:
    """Mark the block arguments of an erased op as stale."""
    for region in op.regions:
        for block in region.blocks:
            for argument in block.arguments:
                argument.op = op
