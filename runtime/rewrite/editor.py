"""The primitive edits, from which the rewriter builds all others.

A primitive does four things: it changes the IR, appends its inverse to the undo log if
there is one, notes the change in the driver's `Record`, and tells the listener. It checks
neither its arguments nor for a dry run, so rules are given a `Rewriter` and never this.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING

from regraft.runtime.ir import (
    FEW_USERS,
    SEVERAL,
    WIDE,
    Block,
    Operation,
    Positions,
    Region,
    Value,
)
from regraft.runtime.rewrite import undo
from regraft.runtime.rewrite.control_flow import ControlFlow
from regraft.runtime.rewrite.record import Record
from regraft.runtime.rewrite.symbol_index import SymbolIndex

if TYPE_CHECKING:
    from regraft.runtime.ir.attributes import Attribute
    from regraft.runtime.ir.locations import Location
    from regraft.runtime.rewrite.listener import Listener
    from regraft.runtime.rewrite.rules import Rule


_allocate = object.__new__

# Stands for the editor that this thread made last.
_NEWEST: ContextVar[object] = ContextVar("editor", default=None)

# Erased block arguments get this as their `op`, so the test for stale values finds them.
_FORMER_ARGUMENTS = Operation("block argument")
_FORMER_ARGUMENTS.erased = True


class Editor:
    """Edits IR for `rule`, which is being tried on `root`, and keeps `cursor` valid."""

    __slots__ = (
        "_newest",
        "cursor",
        "flow",
        "listener",
        "log",
        "record",
        "root",
        "rule",
        "symbols",
    )

    def __init__(self, listener: Listener | None, log: undo.Log | None) -> None:
        self.listener = listener
        self.log = log
        self.record = Record()
        self.flow = ControlFlow()
        self.symbols: SymbolIndex | None = None
        self._newest = object()
        _NEWEST.set(self._newest)
        self.rule: Rule | None = None
        self.root: Operation | None = None
        self.cursor: Operation | Block | None = None
        """The insertion point: new ops go before this op, or at the end of this block."""

    def branches_to(self, block: Block) -> list[Operation]:
        """The ops that have `block` as a successor."""
        return self.flow.branches_to(block, self.log)

    def current_symbols(self) -> SymbolIndex:
        """The index of symbols. It starts afresh if a native has run another driver."""
        if self.symbols is None or self._newest is not _NEWEST.get():
            self.symbols, self._newest = SymbolIndex(self.log), _NEWEST.get()
        self.symbols.catch_up()
        return self.symbols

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
        if self.symbols is not None:
            self.symbols.note(op, self.log)
        if op.successors:
            self._note_branch(op, block)
        record = self.record
        record.changed = True
        record.created.append(op)
        record.blocks[block] = None
        op.worklist = touched = record.touched
        touched.append(op)
        if self.listener is not None:
            self.listener.op_inserted(op)

    def link_unqueued(
        self, op: Operation, block: Block, before: Operation | None
    ) -> None:
        """`link` for an op of the driver's own, which is no progress by a rule.

        The op is not among those that the rule built. It counts as waiting, but is not on
        the worklist, so no later edit puts it there either.
        """
        block.insert(op, before)
        if self.log is not None:
            self.log.append((undo.forget, op))
        if self.symbols is not None:
            self.symbols.note(op, self.log)
        self.record.blocks[block] = None
        op.worklist = self.record.touched
        if self.listener is not None:
            self.listener.op_inserted(op)

    def link_detached(
        self, op: Operation, block: Block, before: Operation | None
    ) -> None:
        """`link` and `adopt` for an op that was built outside the IR, such as a clone."""
        ops = op.walk()
        block.insert(op, before)
        if self.log is not None:
            self.log += (undo.abandon, *ops), (Operation.unlink, op)
        if op.successors:
            self._note_branch(op, block)
        record = self.record
        record.changed = True
        record.reshaped |= bool(op.regions)
        op.worklist = record.touched
        record.touched.append(op)
        self._note_new(ops)

    def adopt(self, ops: Sequence[Operation]) -> None:
        """Record and announce the new ops in the regions of an op that was linked."""
        if self.log is not None:
            self.log += [(undo.abandon, op) for op in ops]
        self._note_new(ops)

    def _note_new(self, ops: Iterable[Operation]) -> None:
        for op in ops:
            if self.symbols is not None:
                self.symbols.note(op, self.log)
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
            if self.symbols is not None:
                self.symbols.note(op, self.log)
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
        if self.symbols is not None:
            self.symbols.note(block, self.log)
        self._note_departure(block)
        block.unlink()
        region.insert(block, before)
        self.record.blocks[block] = None
        self.record.changed = True
        self.record.effort += 1
        self._rewire(block)

    def move_blocks(
        self, source: Region, target: Region, before: Block | None = None
    ) -> None:
        """Move every block of one region into another, by default to its end."""
        if target in self.flow.indexed:
            self.flow.index_region(source, self.log)
        for block in source.blocks:
            self.move_block(block, target, before)
        if source.parent is not None:
            self._announce_edit(source.parent)

    def assign_arguments(self, block: Block, arguments: list[Value]) -> None:
        """Give a block other arguments. The dropped ones count as erased values."""
        if self.log is not None:
            self.log.append((undo.set_arguments, block, block.arguments))
        for argument in block.arguments:
            argument.op = _FORMER_ARGUMENTS
        undo.set_arguments(block, arguments)
        self.record.blocks[block] = None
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
                self.release(value)
        if op.successors:
            self.flow.edited_branches[op] = None

    def assign_attributes(
        self,
        op: Operation,
        attributes: Mapping[str, Attribute],
        properties: Mapping[str, Attribute],
    ) -> None:
        if self.log is not None:
            self.log.append((setattr, op, "attributes", op.attributes))
            self.log.append((setattr, op, "properties", op.properties))
        if self.symbols is not None:
            self.symbols.note(op, self.log)
        op.attributes, op.properties = attributes, properties
        self.record.modified.append(op)
        self._announce_edit(op)

    def assign_location(self, op: Operation, location: Location) -> None:
        if self.log is not None:
            self.log.append((setattr, op, "location", op.location))
        op.location = location
        self._announce_edit(op)

    def assign_successors(self, op: Operation, successors: tuple[Block, ...]) -> None:
        assert op.parent is not None
        if self.log is not None:
            self.log.append((setattr, op, "successors", op.successors))
        op.successors = successors
        self._note_branch(op, op.parent)
        self._announce_edit(op)

    def announce_blocks(self, region: Region) -> None:
        """Say that the blocks of `region`, or their arguments, have changed.

        Its op does not join the worklist: a visit may cost as much as it has blocks.
        """
        self.record.blocks[region.first] = None
        if self.listener is not None and region.parent is not None:
            self.listener.op_edited(region.parent)

    def redirect(self, old: Value, new: Value) -> None:
        """Make every user of `old`, which has some, use another value."""
        if self.log is not None:
            self.log.append(undo.redirection(old, new))
        record = self.record
        moved = old.uses
        old.uses = ()
        record.changed = True
        record.effort += len(moved)
        if type(moved) is dict:
            _move_indexed_uses(moved, old, new)
        for user in moved:
            if type(moved) is tuple:
                operands = user.operands
                index = 0 if operands[0] is old else operands.index(old)
                operands[index] = new
                # The usual case of `add_use`, inline: this runs for most rewrites. The
                # user comes from a tuple, so it is not wide.
                uses = new.uses
                if type(uses) is tuple and len(uses) < FEW_USERS and user not in uses:
                    new.uses = uses + (user,)  # noqa: RUF005
                else:
                    new.add_use(user, index)
            record.blocks[user.parent] = None
            if user.worklist is not record.touched:
                record.touch(user)
        if self.listener is not None:
            for user in moved:
                self.listener.op_edited(user)

    def redirect_some(
        self, old: Value, new: Value, users: Container[Operation]
    ) -> None:
        """`redirect` for those users of `old` that are among `users`."""
        uses = old.indexed_uses()
        if self.log is not None:
            self.log.append((setattr, old, "uses", uses))
        old.uses = {user: index for user, index in uses.items() if user in users}
        self.redirect(old, new)
        old.uses = {user: index for user, index in uses.items() if user not in users}

    def substitute(
        self,
        op: Operation,
        name: str,
        operands: list[Value],
        attributes: Mapping[str, Attribute],
        properties: Mapping[str, Attribute],
        location: Location,
    ) -> Operation:
        """`link`, `redirect` and `discard` in one: the fast path of most lowerings.

        A new op takes the results and the links of `op`, which has neither regions nor
        successors, so no user is edited. If there is a listener, the caller must go on
        to `announce_substitution`.
        """
        block = op.parent
        results = op.results
        assert block is not None
        # `bare_op`, inline: the call would slow a lowering by several percent.
        new = _allocate(Operation)
        if self.log is not None:
            self.log.append((undo.unsubstitute, op, new))
        if self.symbols is not None:
            self.symbols.note(op, self.log)
            self.symbols.note(new, self.log)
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
        new.worklist = touched = record.touched
        touched.append(new)
        for result in results:
            result.op = new
            record.effort += len(result.uses)
            for user in result.uses:
                if user.parent is not block or user.worklist is not touched:
                    record.touch(user)
        if operands == op.operands:
            new.operands = op.operands
            for value in operands:
                uses = value.uses
                if not isinstance(uses, tuple):
                    uses[new] = uses.pop(op, SEVERAL)
                elif uses[0] is op:
                    value.uses = uses[1:] + (new,)  # noqa: RUF005
                else:
                    at = uses.index(op)
                    value.uses = uses[:at] + uses[at + 1 :] + (new,)
                if record.wants_released and value.op is not None:
                    record.released.append(value.op)
        else:
            new.operands = [*operands]
            new.add_uses()
            self._drop_uses(op)
        return new

    def announce_substitution(
        self,
        op: Operation,
        new: Operation,
        heir: Operation,
        values: Sequence[Value | Sequence[Value]],
    ) -> None:
        """Tell the listener what it would hear of `link`, `redirect` and `discard`.

        `new` has taken the results of `op`. It is `heir`, the op that the rule built, or
        else a cast of its results. `values` are for `op_replaced`. A listener expects to
        find `op` in its block, so it goes back there for as long as the events take.
        """
        listener = self.listener
        assert listener is not None
        assert new.parent is not None
        undo.revive(op, new.parent, new.next)
        try:
            if new is heir:
                listener.op_inserted(new)
            listener.op_superseded(op, heir)
            listener.op_replaced(op, values)
            if new is not heir:
                listener.op_inserted(new)
            for result in new.results:
                for user in result.uses:
                    if user is not op:
                        listener.op_edited(user)
            listener.op_erased(op)
        finally:
            undo.forget(op)

    def discard(self, op: Operation) -> None:
        """Erase an op and all that is in it. Nothing else uses what they define."""
        if op.regions or op.successors or self.listener is not None:
            self._prepare_to_discard(op)
        record = self.record
        record.changed = op.erased = True
        # `_drop_uses` and `unlink`, inline: this runs for every op that a run erases.
        for value in op.operands:
            uses = value.uses
            if not isinstance(uses, tuple):
                if uses.pop(op, None) is None:
                    continue
            elif (count := len(uses)) == 1 and uses[0] is op:
                value.uses = ()
            elif count == 2 and uses[0] is op:
                value.uses = (uses[1],)
            elif count == 2 and uses[1] is op:
                value.uses = (uses[0],)
            elif not value.drop_user(op):
                continue
            if not value.uses:
                producer = value.op
                if producer is not None and producer.worklist is not record.touched:
                    producer.worklist = touched = record.touched
                    touched.append(producer)
            elif record.wants_released and value.op is not None:
                record.released.append(value.op)
        block = op.parent
        before = op.prev
        after = op.next
        assert block is not None
        if self.log is not None:
            self.log.append((undo.revive, op, block, after))
        if self.symbols is not None:
            self.symbols.note(op, self.log)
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
        if self.symbols is not None:
            self.symbols.note(block, self.log)
        if block.parent is not None and block.prev is None and block.next is not None:
            self._rewire(block.next)
        self._note_departure(block)
        block.unlink()
        self.record.reshaped = True

    def _note_departure(self, block: Block) -> None:
        """Record that the region of `block` changes, by marking a block that stays in it.

        If none stays, the block that holds the region's op is marked.
        """
        if (region := block.parent) is not None:
            around = region.parent.parent if region.parent else None
            self.record.blocks[block.prev or block.next or around] = None
            self.flow.doubt(region, block, self.log)

    def _discard_all(self, ops: list[Operation]) -> None:
        """Erase ops, given in pre-order, whose blocks go with them."""
        for op in reversed(ops):
            if self.listener is not None:
                self.listener.op_erased(op)
            if self.log is not None:
                self.log.append((undo.revive, op, op.parent, op.next))
            if self.symbols is not None:
                self.symbols.note(op, self.log)
            op.erased = True
            _retire_arguments(op)
            op.drop_uses()
            for value in op.operands:
                self.release(value)
            op.unlink()

    def _drop_uses(self, op: Operation) -> None:
        """`Operation.drop_uses`, with `release` inline for each operand."""
        record = self.record
        for value in op.operands:
            if not value.drop_user(op):
                continue
            if not value.uses:
                producer = value.op
                if producer is not None and producer.worklist is not record.touched:
                    producer.worklist = touched = record.touched
                    touched.append(producer)
            elif record.wants_released and value.op is not None:
                record.released.append(value.op)

    def release(self, value: Value) -> None:
        """Tell the driver that `value` lost a user, so its op may be dead or match now."""
        record, producer = self.record, value.op
        if producer is None:
            return
        if value.uses:
            if record.wants_released:
                record.released.append(producer)
        elif producer.worklist is not record.touched:
            producer.worklist = record.touched
            record.touched.append(producer)

    def _rewire(self, block: Block) -> None:
        self.record.rewired.append(block)
        self.record.reshaped = True
        self.flow.doubt(block.parent, block, self.log)

    def _note_branch(self, op: Operation, block: Block) -> None:
        self._rewire(block)
        self.flow.index_branch(op)
        self.flow.edited_branches[op] = None

    def _note_edit(self, op: Operation) -> None:
        self.record.changed = True
        self.record.edited.append(op)
        self.record.touch(op)

    def _announce_edit(self, op: Operation) -> None:
        self._note_edit(op)
        if self.listener is not None:
            self.listener.op_edited(op)


def _move_indexed_uses(moved: dict[Operation, int], old: Value, new: Value) -> None:
    """Put `new` in the operands that `moved`, the former uses of `old`, stands for."""
    uses = new.indexed_uses()
    for user in moved:
        index = moved[user]
        if index != SEVERAL:
            user.operands[index] = new
        elif len(user.operands) < WIDE:
            user.operands = _swapped(user.operands, old, new)
        else:
            index = moved[user] = Positions.of(old, user, index)
            for position in index:
                user.operands[position] = new
        if user not in uses:
            uses[user] = index
        elif len(user.operands) < WIDE:
            uses[user] = SEVERAL
        else:
            uses[user] = Positions.joined(uses[user], index)


def _swapped(values: list[Value], old: Value, new: Value) -> list[Value]:
    # A comprehension in the caller would turn its locals into cells, which are slower.
    return [new if value is old else value for value in values]


def _retire_arguments(op: Operation) -> None:
    """Mark the block arguments of an erased op as stale."""
    for region in op.regions:
        for block in region.blocks:
            for argument in block.arguments:
                argument.op = op
