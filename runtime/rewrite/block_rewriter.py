"""The part of the rewriter that edits blocks, as lowering control flow needs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from regraft.runtime.ir.core import Block, Operation, Region, Value
from regraft.runtime.ir.types import Type
from regraft.runtime.rewrite.builder import Builder, WouldEdit
from regraft.runtime.rewrite.faults import note_at


class BlockEditor(Builder):
    """Builds, splits, merges, moves and erases blocks, and edits their arguments.

    A place for blocks is a `Block`, to go before it, or a `Region`, to go at its end.
    No edit here moves the insertion point, unless the place that it names is gone.
    """

    __slots__ = ()

    def replace_uses(self, old: Value, new: Value) -> None:
        """Make the users of `old` use `new`."""
        if self.dry_run:
            raise WouldEdit
        self._check_values([old, new])
        if old is not new and old.uses:
            self.redirect(old, new)
            self._release(old)

    def create_block(
        self, place: Block | Region, argument_types: Iterable[Type] = ()
    ) -> Block:
        """Build an empty block."""
        region, before = self._spot(place)
        block = Block()
        for type in argument_types:
            block.add_argument(self._checked_type(type), self._default_location())
        self.move_block(block, region, before)
        self.announce_blocks(region)
        return block

    def split_block(self, op: Operation) -> tuple[Block, Block]:
        """Cut a block before `op`, and give the two halves.

        The first has the arguments and the predecessors. Either may be the old object:
        only the shorter half moves, so cutting a long block often takes linear time.
        """
        block = self._block_of(op)
        region = self._region_of(block)
        earlier: Operation | None = op.prev
        later: Operation | None = op
        while earlier is not None and later is not None:
            earlier, later = earlier.prev, later.next
        other = Block()
        if later is None:
            self.move_block(other, region, block.next)
            while block.last is not None and op.parent is block:
                self.move(block.last, other, other.first)
            if self.cursor is block:
                self.cursor = other
        else:
            self.move_block(other, region, block)
            while block.first is not None and block.first is not op:
                self.move(block.first, other, None)
            arguments = block.arguments
            self.assign_arguments(block, [])
            self.assign_arguments(other, arguments)
            for branch in self.branches_to(block):
                targets = [other if b is block else b for b in branch.successors]
                self.assign_successors(branch, tuple(targets))
        self.announce_blocks(region)
        return (block, other) if later is None else (other, block)

    def inline_region_before(self, region: Region, place: Block | Region) -> None:
        """Move all the blocks of a region into another."""
        self._spot(region)
        target, before = self._spot(place)
        around = target.parent.parent if target.parent else None
        if target is region:
            raise self.error("a region cannot be moved into itself")
        if around is not None:
            self._check_outside([region], around)
        if region.first is None:
            return
        new = [] if region.parent else self._unannounced(region.walk())
        self.move_blocks(region, target, before)
        self.adopt(new)
        self.announce_blocks(target)

    def inline_block(
        self, block: Block, place: Operation | Block, arguments: Sequence[Value] = ()
    ) -> None:
        """Move a block's ops before an op or to the end of a block, and erase it.

        `arguments` take over from the block's. No branch may lead to it.
        """
        region = self._region_of(block)
        before = place if isinstance(place, Operation) else None
        target = self._block_of(place) if isinstance(place, Operation) else place
        self._region_of(target)
        owner = target.parent_op
        around = [op.parent for op in (owner, *owner.ancestors())] if owner else []
        if target is block or block in around:
            raise self.error("a block cannot be moved into itself")
        self._check_no_branch_to(block, ())
        self._bind_arguments(block, arguments)
        for op in block.ops:
            self.move(op, target, before)
        if self.cursor is block:
            self.cursor = before or target
        self.discard_block(block)
        self.announce_blocks(region)

    def erase_block(self, block: Block) -> None:
        """Erase a block and its ops. Nothing else may use it, or what it defines."""
        region = self._region_of(block)
        ops = [inner for op in block.ops for inner in op.walk()]
        self._check_no_branch_to(block, ops)
        self._check_contained("a block", ops, block.arguments, ops)
        self.discard_block(block)
        self.announce_blocks(region)

    def add_argument(self, block: Block, type: Type) -> Value:
        """Give a block one more argument. Its predecessors are the caller's to edit."""
        region = self._region_of(block)
        new = Block().add_argument(self._checked_type(type), self._default_location())
        self.assign_arguments(block, [*block.arguments, new])
        self.announce_blocks(region)
        return new

    def erase_argument(self, argument: Value) -> None:
        """Take an unused argument from its block."""
        self._check_values([argument])
        block = argument.block
        if argument.op is not None or block is None:
            raise self.error(f"{argument!r} is not a block argument")
        region = self._region_of(block)
        for user in argument.uses:
            raise self._still_used("a block argument", user)
        self.assign_arguments(block, [a for a in block.arguments if a is not argument])
        self.announce_blocks(region)

    def set_successors(self, op: Operation, blocks: Iterable[Block]) -> None:
        self._check_editable(op)
        self._block_of(op)
        successors = tuple(blocks)
        for block in successors:
            self._region_of(block)
        if successors != op.successors:
            self.assign_successors(op, successors)
            self.record.modified.append(op)

    # Primitives.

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

    # Checks.

    def _bind_arguments(self, block: Block, values: Sequence[Value]) -> None:
        if len(values) != len(block.arguments) and (
            values or any(argument.uses for argument in block.arguments)
        ):
            counts = f"{len(block.arguments)} arguments, but {len(values)} are given"
            raise self.error(f"the inlined block has {counts}")
        self._check_values(list(values))
        if any(value.op is None and value.block is block for value in values):
            raise self.error("the inlined block cannot be given its own arguments")
        for argument, value in zip(block.arguments, values, strict=False):
            self.replace_uses(argument, value)

    def _spot(self, place: Block | Region) -> tuple[Region, Block | None]:
        if self.dry_run:
            raise WouldEdit
        if not isinstance(place, Region):
            return self._region_of(place), place
        if place.parent is not None:
            self._check_editable(place.parent)
        return place, None

    def _region_of(self, block: Block) -> Region:
        if not isinstance(block, Block):
            raise self.error(f"{block!r} is not a block")
        if block.parent is None:
            raise self.error("the block has been erased, or is in no region")
        return self._spot(block.parent)[0]

    def _checked_type(self, type: Type) -> Type:
        if not isinstance(type, Type):
            raise self.error(f"{type!r} is not a type")
        return type

    def _check_no_branch_to(self, block: Block, ignoring: Sequence[Operation]) -> None:
        for branch in self.branches_to(block):
            if branch not in ignoring:
                raise self.error(
                    f"cannot erase a block to which '{branch.name}' still branches",
                    note_at(branch, "the branch is here"),
                )

    def _check_contained(
        self,
        what: str,
        ops: list[Operation],
        arguments: list[Value],
        producers: list[Operation],
    ) -> None:
        """Refuse to erase `ops` while another op uses a value from among them."""
        inside = set(ops)
        values = [*arguments, *(result for op in producers for result in op.results)]
        for region in [region for op in ops for region in op.regions]:
            values += [value for block in region.blocks for value in block.arguments]
        for value in values:
            for user in value.uses:
                if user not in inside:
                    raise self.error(
                        f"cannot erase {what}: '{user.name}' still uses a value "
                        "from inside it",
                        note_at(user, f"'{user.name}' uses it here"),
                    )

    def branches_to(self, block: Block) -> list[Operation]:
        """The ops that have `block` as a successor."""
        if block.parent is not None:
            self._index_branches(block.parent)
        known = self._branches.get(block, {})
        found = [op for op in known if not op.erased and block in op.successors]
        if len(found) < len(known):
            self._branches[block] = dict.fromkeys(found)
            if self.log is not None:
                self.log.append((self._branches.__setitem__, block, known))
        return found
