"""Copies an xDSL module into our IR, and remembers its first state for `update`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import chain
from sys import intern
from typing import Final, TypeAlias

from xdsl import ir as xdsl
from xdsl.context import Context
from xdsl.dialects.builtin import UnregisteredOp

from regraft.runtime.bridges.xdsl.locations import Origins
from regraft.runtime.bridges.xdsl.terms import Terms
from regraft.runtime.ir import (
    NO_ATTRIBUTES,
    Block,
    Operation,
    Region,
    Value,
    bare_op,
)
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.locations import Location

NAME_KEY: Final = "op_name__"
"""The attribute in which xDSL keeps the name of an unregistered op."""

Named: TypeAlias = Mapping[str, Attribute]
OpState: TypeAlias = tuple[xdsl.Operation, list[Value], Named, Named]
"""An op's original, and its first operands, attributes and properties."""
BlockState: TypeAlias = tuple[xdsl.Block, list[Value], list[xdsl.Operation]]
"""A block's original, its first arguments, and the original's ops."""
_TheirNamed: TypeAlias = dict[str, xdsl.Attribute]
_Kind: TypeAlias = tuple[_TheirNamed, _TheirNamed, str, Named, Named]
"""An original's properties and attributes; its copy's name, attributes and properties."""


class Mirror:
    """`root` is the copy of `module`, which is only read."""

    def __init__(self, context: Context, module: xdsl.Operation) -> None:
        self.context = context
        self.terms = Terms(context)
        self.origins = Origins(module, self.terms)
        self.ops: dict[Operation, OpState] = {}
        self.blocks: dict[Block, BlockState] = {}
        self.values: dict[Value, xdsl.SSAValue] = {}
        self.successors: dict[Operation, tuple[Block, ...]] = {}
        self._offset = self.origins.offset
        # The `_Kind` of the latest op of each class, which the next one usually shares.
        self._kinds: dict[type[xdsl.Operation], _Kind] = {}
        # By the `id` of the original, since xDSL's hash is a Python call.
        self._copies: dict[int, Value] = {}
        self._block_copies: dict[int, Block] = {}
        self._pending: list[Block] = []
        self._forward: list[Operation] = []
        holder = Block()
        self._fill(holder, [module])
        [self.root] = holder.ops
        self.root.unlink()
        while self._pending:
            block = self._pending.pop()
            original, _, ops = self.blocks[block]
            following = original.first_op
            while following is not None:
                ops.append(following)
                following = following.next_op
            self._fill(block, ops)
            self._branch(block)
        for op in self._forward:
            theirs, operands, _, _ = self.ops[op]
            operands += map(self._used, theirs.operands)
            op.set_operands(operands)

    def release(self, live: Iterable[Operation]) -> None:
        """Break the copy's cycles. That is cheaper than the collector finding them."""
        for op in chain(live, self.ops):
            op.results = ()
            op.operands.clear()
            op.parent = op.prev = op.next = op.worklist = None
        for _, arguments, _ in self.blocks.values():
            for argument in arguments:
                argument.uses = ()
        self.origins.owners.clear()

    def _fill(self, block: Block, originals: list[xdsl.Operation]) -> None:
        """Copy ops into a block. Every op of the module passes through this loop."""
        copies, values, states, kinds = self._copies, self.values, self.ops, self._kinds
        type_of, owners, offset = self.terms.type, self.origins.owners, self._offset
        previous = None
        start = len(owners)
        owners += originals
        for number, theirs in enumerate(originals, start):
            kind = kinds.get(type(theirs))
            try:
                if (
                    kind is None
                    or kind[0] != theirs.properties
                    or kind[1] != theirs.attributes
                ):
                    kind = None
            except Exception:  # An attribute may hold what cannot be compared.
                kind = None
            _, _, name, named, properties = kind or self._kind(theirs)
            operands: list[Value] = []
            op = bare_op(name, operands, named, properties, offset(number))
            op.parent = block
            op.prev = previous
            if theirs.regions:
                op.regions = self._regions(op, theirs)
            for operand in theirs.operands:
                value = copies.get(id(operand))
                if value is None:
                    operands.clear()
                    self._forward.append(op)
                    break
                operands.append(value)
            op.add_uses()
            results: list[Value] = []
            for result in theirs.results:
                value = Value(type_of(result.type), op, result.index)
                copies[id(result)] = value
                values[value] = result
                results.append(value)
            op.results = tuple(results)
            states[op] = theirs, operands[:], named, properties
            if previous is None:
                block.first = op
            else:
                previous.next = op
            previous = op
        block.last = previous

    def _kind(self, op: xdsl.Operation) -> _Kind:
        name, attributes = op.name, op.attributes
        if isinstance(op, UnregisteredOp):
            name = op.op_name.data
            attributes = {k: v for k, v in attributes.items() if k != NAME_KEY}
        ours = self._named(attributes), self._named(op.properties)
        kind = op.properties, op.attributes, intern(name), *ours
        if not self.terms.has_nan:
            self._kinds[type(op)] = kind
        return kind

    def _named(self, theirs: _TheirNamed) -> Named:
        if not theirs:
            return NO_ATTRIBUTES
        return {name: self.terms.attribute(value) for name, value in theirs.items()}

    def _regions(self, op: Operation, theirs: xdsl.Operation) -> tuple[Region, ...]:
        """The regions of an op, with their blocks still to be filled."""
        regions = tuple(Region([*map(self._block, r.blocks)]) for r in theirs.regions)
        for region in reversed(regions):
            region.parent = op
            self._pending += reversed(region.blocks)
        return regions

    def _block(self, theirs: xdsl.Block) -> Block:
        block = self._block_copies[id(theirs)] = Block()
        owners = self.origins.owners
        for argument in theirs.args:
            self._argument(block, argument, self._offset(len(owners)))
            owners.append(argument)
        self.blocks[block] = theirs, block.arguments[:], []
        return block

    def _argument(
        self, block: Block, theirs: xdsl.SSAValue, location: Location = None
    ) -> Value:
        value = block.add_argument(self.terms.type(theirs.type), location)
        self._copies[id(theirs)], self.values[value] = value, theirs
        return value

    def _branch(self, block: Block) -> None:
        """Copy the successors, which xDSL allows only to the last op of a block."""
        if (op := block.last) and (targets := self.ops[op][0].successors):
            op.successors = tuple(self._block_copies[id(target)] for target in targets)
            self.successors[op] = op.successors

    def _used(self, theirs: xdsl.SSAValue) -> Value:
        """The copy of an operand. A value from outside becomes a detached block's
        argument.
        """
        return self._copies.get(id(theirs)) or self._argument(Block(), theirs)
