"""The part of the rewriter that edits blocks, as lowering control flow needs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from regraft.runtime.ir import Block, CloneMap, Operation, Region, Value
from regraft.runtime.ir.types import Type
from regraft.runtime.rewrite.builder import Builder, WouldEdit
from regraft.runtime.rewrite.faults import note_at
from regraft.runtime.rewrite.real_uses import replace_behind_casts


class BlockRewriter(Builder):
    """Builds, splits, merges, moves and erases blocks, and edits their arguments.

    A place for blocks is a `Block`, to go before it, or a `Region`, to go at its end.
    No edit here moves the insertion point, unless the place that it names is gone.
    """

    __slots__ = ()

    def replace_uses(
        self, old: Value, new: Value, users: Iterable[Operation] | None = None
    ) -> None:
        """Make the users of `old` use `new`: all of them, or just those among `users`."""
        if self.dry_run:
            raise WouldEdit
        self._check.live_values([old, new])
        chosen = (
            None if users is None else self._check.all_of(Operation, users, "an op")
        )
        if chosen and self._casting is not None and old is not new:
            replace_behind_casts(old, new, chosen, self._casting)
        if chosen is not None and not set(chosen).issuperset(old.uses):
            for user in chosen:
                if old is not new and user in old.uses:
                    operands = [new if v is old else v for v in user.operands]
                    self._editor.assign_operands(user, operands)
        elif old is not new and old.uses:
            self._editor.redirect(old, new)
            self._editor.release(old)

    def create_block(
        self, place: Block | Region, argument_types: Iterable[Type] = ()
    ) -> Block:
        """Build an empty block."""
        region, before = self._spot(place)
        block = Block()
        for type in argument_types:
            block.add_argument(self._checked_type(type), self._default_location())
        self._editor.move_block(block, region, before)
        self._editor.announce_blocks(region)
        return block

    def split_block(self, op: Operation) -> tuple[Block, Block]:
        """Cut a block before `op`, and give the two halves.

        The first has the arguments and the predecessors. Either may be the old object:
        only the shorter half moves, so many cuts of one long block do not take quadratic
        time.
        """
        block = self._check.block_of(op)
        region = self._region_of(block)
        earlier: Operation | None = op.prev
        later: Operation | None = op
        while earlier is not None and later is not None:
            earlier, later = earlier.prev, later.next
        other = Block()
        if later is None:
            self._editor.move_block(other, region, block.next)
            while block.last is not None and op.parent is block:
                self._editor.move(block.last, other, other.first)
            if self._editor.cursor is block:
                self._editor.cursor = other
        else:
            self._editor.move_block(other, region, block)
            while block.first is not None and block.first is not op:
                self._editor.move(block.first, other, None)
            arguments = block.arguments
            self._editor.assign_arguments(block, [])
            self._editor.assign_arguments(other, arguments)
            for branch in self._editor.branches_to(block):
                targets = [other if b is block else b for b in branch.successors]
                self._editor.assign_successors(branch, tuple(targets))
        self._editor.announce_blocks(region)
        return (block, other) if later is None else (other, block)

    def inline_region_before(self, region: Region, place: Block | Region) -> None:
        """Move all the blocks of a region into another."""
        self._spot(*self._check.all_of(Region, [region], "a region"))
        target, before = self._spot(place)
        around = target.parent.parent if target.parent else None
        if target is region:
            raise self.error("a region cannot be moved into itself")
        if around is not None:
            self._check.outside([region], around)
        if region.first is None:
            return
        if region.parent is None:
            self._check.new_region(region)
        new = [] if region.parent else self._unannounced(region.walk())
        self._editor.move_blocks(region, target, before)
        self._editor.adopt(new)
        self._editor.announce_blocks(target)

    def clone_region(
        self, region: Region, place: Block | Region, mapping: CloneMap | None = None
    ) -> None:
        """Build copies of all the blocks of a region. `Operation.clone` has `mapping`."""
        self._check.all_of(Region, [region], "a region")
        mapping = CloneMap() if mapping is None else mapping
        originals = [(block, block.ops) for block in region.blocks]
        for block, _ in originals:
            types = [argument.type for argument in block.arguments]
            copy = mapping.blocks[block] = self.create_block(place, types)
            mapping.values.update(zip(block.arguments, copy.arguments, strict=True))
        copies = []
        for block, ops in originals:
            with self.building("end", mapping.blocks[block]):
                copies += [self.clone(op, mapping) for op in ops]
        # An op may use a value that is defined further on, which had no copy yet.
        own = {result for _, ops in originals for op in ops for result in op.results}
        for op in (inner for copy in copies for inner in copy.walk()):
            if not own.isdisjoint(op.operands):
                values = [mapping.values[v] if v in own else v for v in op.operands]
                self._editor.assign_operands(op, values)

    def inline_block(
        self, block: Block, place: Operation | Block, arguments: Sequence[Value] = ()
    ) -> None:
        """Move a block's ops before an op or to the end of a block, and erase it.

        `arguments` take over from the block's. No branch may lead to it.
        """
        region = self._region_of(block)
        before = place if isinstance(place, Operation) else None
        target = self._check.block_of(place) if isinstance(place, Operation) else place
        self._region_of(target)
        owner = target.parent_op
        around = [op.parent for op in (owner, *owner.ancestors())] if owner else []
        if target is block or block in around:
            raise self.error("a block cannot be moved into itself")
        self._check_no_branch_to(block, ())
        self._bind_arguments(block, arguments)
        for op in block.ops:
            self._editor.move(op, target, before)
        if self._editor.cursor is block:
            self._editor.cursor = before or target
        self._editor.discard_block(block)
        self._editor.announce_blocks(region)

    def erase_block(self, block: Block) -> None:
        """Erase a block and its ops. Nothing else may use it, or what it defines."""
        region = self._region_of(block)
        ops = [inner for op in block.ops for inner in op.walk()]
        self._check_no_branch_to(block, ops)
        self._check.contained("a block", ops, block.arguments, ops)
        self._editor.discard_block(block)
        self._editor.announce_blocks(region)

    def add_argument(self, block: Block, type: Type) -> Value:
        """Give a block one more argument. The caller must update the branches to it."""
        region = self._region_of(block)
        new = Block().add_argument(self._checked_type(type), self._default_location())
        self._editor.assign_arguments(block, [*block.arguments, new])
        self._editor.announce_blocks(region)
        return new

    def erase_argument(self, argument: Value) -> None:
        """Take an unused argument from its block."""
        self._check.live_values([argument])
        block = argument.block
        if argument.op is not None or block is None:
            raise self.error(f"{argument!r} is not a block argument")
        region = self._region_of(block)
        for user in argument.uses:
            raise self._check.still_used_error("a block argument", user)
        self._editor.assign_arguments(
            block, [a for a in block.arguments if a is not argument]
        )
        self._editor.announce_blocks(region)

    def set_successors(self, op: Operation, blocks: Iterable[Block]) -> None:
        self._check_editable(op)
        self._check.block_of(op)
        successors = tuple(blocks)
        for block in successors:
            self._region_of(block)
        if successors != op.successors:
            self._editor.assign_successors(op, successors)
            self._editor.record.modified.append(op)

    # Checks.

    def _bind_arguments(self, block: Block, values: Sequence[Value]) -> None:
        if self._casting is not None:
            values = self._casting.as_arguments(block, values)
        if len(values) != len(block.arguments) and (
            values or any(argument.uses for argument in block.arguments)
        ):
            counts = f"{len(block.arguments)} arguments, but {len(values)} are given"
            raise self.error(f"the inlined block has {counts}")
        self._check.live_values(list(values))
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
        return self._check.all_of(Type, [type], "a type")[0]

    def _check_no_branch_to(self, block: Block, ignoring: Sequence[Operation]) -> None:
        for branch in self._editor.branches_to(block):
            if branch not in ignoring:
                raise self.error(
                    f"cannot erase a block to which '{branch.name}' still branches",
                    note_at(branch, "the branch is here"),
                )
