"""Edits an xDSL module in place, to make it equal to its rewritten mirror.

The mirror is the copy of the module in our IR, and the *twin* of one of its ops, blocks
or values is the xDSL object that corresponds to it.

There are two stages. Planning compares the mirror with its original state, and makes
the new ops and blocks. Everything that can fail happens there. Committing then touches
only what differs.
"""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from xdsl import ir as xdsl

from regraft.runtime.bridges.xdsl.classes import Named, OpClass
from regraft.runtime.bridges.xdsl.mirror import NAME_KEY, Mirror, OpState
from regraft.runtime.bridges.xdsl.terms import Refused, reason
from regraft.runtime.ir import Block, Operation, Region, Value
from regraft.runtime.ir.locations import place_of
from regraft.runtime.support.diagnostics import RegraftError, did_you_mean, note

if TYPE_CHECKING:
    from xdsl.dialects.builtin import LocationAttr

    _NewArguments = dict[Value, tuple[xdsl.Attribute, LocationAttr]]

# Up to this many operands are set one by one. That is cheaper than setting all at once,
# but each assignment copies all the other operands.
_FEW_OPERANDS = 8


def update(mirror: Mirror) -> None:
    """Apply the mirror's edits to its xDSL module. The mirror cannot be used again.

    An error leaves the module unchanged.
    """
    plan = _Update(mirror)
    try:
        plan.compare()
    except BaseException:
        for op in plan.built.values():
            op.drop_all_references()
        raise
    plan.commit()
    mirror.release(plan.twins)


class _Update:
    def __init__(self, mirror: Mirror) -> None:
        self.built: dict[Operation, xdsl.Operation] = {}
        self._mirror = mirror
        self._terms = mirror.terms
        self._values = mirror.values
        self._describe = cache(OpClass)
        self._classes: dict[str, OpClass] = {}
        self.twins: dict[Operation, xdsl.Operation] = {}
        self._blocks: dict[Block, xdsl.Block] = {}
        self._pending: list[tuple[Region, xdsl.Region]] = []
        # What differs.
        self._operands: dict[Operation, object] = {}
        self._named: list[tuple[xdsl.Operation, Named, Named]] = []
        self._successors: list[Operation] = []
        self._arguments: list[tuple[Block, _NewArguments]] = []
        self._moved: list[xdsl.Operation] = []
        self._block_ops: list[tuple[xdsl.Block, list[xdsl.Operation]]] = []
        self._region_blocks: list[tuple[xdsl.Region, list[xdsl.Block]]] = []

    # Planning.

    def compare(self) -> None:
        """Visit every live op. Any op still in the mirror's table then was erased."""
        root = self._mirror.root
        self._compare_ops(root, self._mirror.ops[root][0].parent)
        while self._pending:
            region, theirs = self._pending.pop()
            blocks = region.blocks
            try:
                wanted = [self._compare_block(block) for block in blocks]
            except Refused as refusal:
                assert region.parent is not None
                raise _error(region.parent, f"a block argument of {refusal}") from None
            if wanted != list(theirs.blocks):
                self._region_blocks.append((theirs, wanted))
            for block, twin in zip(blocks, wanted, strict=True):
                ops = self._compare_ops(block.first, twin)
                state = self._mirror.blocks.get(block)
                if state is None or ops != state[2]:
                    self._block_ops.append((twin, ops))
        for op, successors in self._mirror.successors.items():
            if op.successors != successors and op in self.twins:
                self._successors.append(op)

    def _compare_block(self, block: Block) -> xdsl.Block:
        theirs, before, _ = self._mirror.blocks.get(block) or (xdsl.Block(), [], [])
        self._blocks[block] = theirs
        if block.arguments != before:
            back, locate = self._terms.back, self._mirror.origins.back
            new = {a: (back(a.type), locate(a.location)) for a in block.arguments}
            self._arguments.append((block, new))
        return theirs

    def _compare_ops(
        self, op: Operation | None, block: xdsl.Block | None
    ) -> list[xdsl.Operation]:
        """The twins of `op` and of those after it, which belong in `block`."""
        states, twins, found = self._mirror.ops, self.twins, []
        try:
            while op is not None:
                state = states.pop(op, None)
                if state is None:
                    theirs = self._build(op)
                else:
                    theirs, operands, attributes, properties = state
                    if (
                        op.attributes is not attributes
                        or op.properties is not properties
                    ):
                        self._rename(op, state)
                    elif len(op.operands) != len(operands):
                        self._rename(op, state)  # Its segment sizes may change.
                    if op.operands != operands:
                        self._operands[op] = None
                    if theirs.parent is not block:
                        self._moved.append(theirs)
                twins[op] = theirs
                found.append(theirs)
                if op.regions:
                    self._pending += zip(op.regions, theirs.regions, strict=True)
                op = op.next
        except Refused as refusal:
            assert op is not None
            raise _error(op, str(refusal)) from None
        return found

    def _rename(self, op: Operation, state: OpState) -> None:
        """Plan new attributes and properties for an op that stays."""
        theirs, _, attributes, properties = state
        originals = theirs.attributes | theirs.properties
        kept = {
            name: originals[name]
            for name, value in {**attributes, **properties}.items()
            if op.get_attr(name) is value
        }
        new = self._describe(type(theirs)).arrange(op, self._terms, kept)
        if NAME_KEY in theirs.attributes:
            new[0][NAME_KEY] = theirs.attributes[NAME_KEY]
        self._named.append((theirs, *new))

    def _build(self, op: Operation) -> xdsl.Operation:
        values, back = self._values, self._terms.back
        kind = self._classes.get(op.name) or self._class_of(op)
        attributes, properties = kind.arrange_new(op, self._terms)
        types = []
        for value in op.results:
            types.append(back(value.type))
        location = self._mirror.origins.back(op.location)
        try:
            operands = [*map(values.__getitem__, op.operands)]
            self._operands.pop(op, None)
        except KeyError:
            operands = []  # An operand is defined later, so all are set afterwards.
            self._operands[op] = None
        try:
            theirs = kind.create(
                operands=operands,
                result_types=types,
                properties=properties,
                attributes=attributes,
                location=location,
                regions=[xdsl.Region() for _ in op.regions] if op.regions else (),
            )
        except Exception as error:
            raise Refused(f"a class that refuses it: {reason(error)}") from error
        self.built[op] = theirs
        if op.successors:
            self._successors.append(op)
        for result in theirs.results:
            self._bind(op.results[result.index], result)
        return theirs

    def _bind(self, value: Value, theirs: xdsl.SSAValue) -> None:
        """Record `theirs` as the twin of `value`.

        The value has a twin already if a new op reuses a result of the op it replaced.
        """
        if (former := self._values.get(value)) is not None:
            if former.name_hint is not None:
                theirs.name_hint = former.name_hint
            self._operands |= dict.fromkeys(value.uses)
        self._values[value] = theirs

    def _class_of(self, op: Operation) -> OpClass:
        context = self._mirror.context
        cls = context.get_optional_op(op.name)
        if cls is None:
            hint = did_you_mean(
                op.name, [known.name for known in context.loaded_ops], 0.85
            )
            raise RegraftError.at(
                place_of(op.location),
                f"the rules built '{op.name}', which xDSL's context does not have{hint}",
                note(
                    f"load a dialect '{op.dialect}' with that op, or allow unregistered "
                    "ops (--allow-unregistered-dialect)"
                ),
            )
        self._classes[op.name] = kind = self._describe(cls)
        return kind

    # Committing.

    def commit(self) -> None:
        stale = [a for plan in self._arguments for a in self._insert_arguments(*plan)]
        # Detach everything that moves before inserting any of it, so that no op is ever
        # put inside itself.
        emptied = []
        for theirs, _, _, _ in self._mirror.ops.values():
            assert theirs.parent is not None
            theirs.parent.detach_op(theirs)
            if theirs.regions:
                emptied.append(theirs)
            else:
                theirs.drop_all_references()
        for theirs in self._moved:
            assert theirs.parent is not None
            theirs.parent.detach_op(theirs)
        self._place_blocks()
        for block, ops in self._block_ops:
            _place_ops(block, ops)
        for op in self._operands:
            self._set_operands(op)
        for op in self._successors:
            self.twins[op].successors = [self._blocks[b] for b in op.successors]
        for theirs, attributes, properties in self._named:
            theirs.attributes, theirs.properties = attributes, properties
        # Their blocks are empty by now, so this does not recurse.
        for theirs in emptied:
            theirs.drop_all_references()
        for argument in reversed(stale):
            argument.block.erase_arg(argument, safe_erase=False)

    def _insert_arguments(
        self, block: Block, arguments: _NewArguments
    ) -> list[xdsl.BlockArgument]:
        """Give a block's twin the arguments that it lacks. Returns those to erase."""
        theirs, position = self._blocks[block], 0
        former = theirs.args
        stale = dict.fromkeys(former)
        for value, (kind, location) in arguments.items():
            twin = self._values.get(value)
            if (
                isinstance(twin, xdsl.BlockArgument)
                and twin in stale
                and twin.index >= position
            ):
                del stale[twin]
            else:
                twin = theirs.insert_arg(kind, position, location)
                if len(former) == len(arguments):
                    twin.name_hint = former[value.index].name_hint
                self._bind(value, twin)
            position = twin.index + 1
        return list(stale)

    def _place_blocks(self) -> None:
        for region, blocks in self._region_blocks:
            for block in [*region.blocks, *blocks]:
                if block.parent is not None:
                    block.parent.detach_block(block)
        for region, blocks in self._region_blocks:
            region.add_block(blocks)

    def _set_operands(self, op: Operation) -> None:
        values, theirs = self._values, self.twins[op]
        operands = theirs.operands
        former = [*iter(operands)]
        if len(former) == len(op.operands):
            for index, value in enumerate(op.operands):
                old, new = former[index], values[value]
                if old is not new:
                    # A built result is named after the one it replaces, as in xDSL.
                    if old.name_hint is not None and new.name_hint is None:
                        if value.op in self.built and old.owner.parent is None:
                            new.name_hint = old.name_hint
                    if len(former) <= _FEW_OPERANDS:
                        operands[index] = new
            if len(former) <= _FEW_OPERANDS:
                return
        theirs.operands = [values[value] for value in op.operands]


def _place_ops(block: xdsl.Block, ops: list[xdsl.Operation]) -> None:
    """Make `ops` the ops of a block, which has no others."""
    following = block.first_op
    for op in ops:
        if op is following:
            following = op.next_op
            continue
        if op.parent is not None:
            block.detach_op(op)
        if following is None:
            block.add_op(op)
        else:
            block.insert_op_before(op, following)


def _error(op: Operation, what: str) -> RegraftError:
    message = f"'{op.name}' cannot go back to xDSL: it has {what}"
    return RegraftError.at(place_of(op.location), message)
