"""Functions that edit blocks and copy ops. Only a rewrite can call them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from regraft.runtime.functions.ops import sole_block
from regraft.runtime.functions.support import Inapplicable, partial, total
from regraft.runtime.ir import Block, CloneMap, Operation, Region, Value

if TYPE_CHECKING:
    from regraft.runtime.ir.types import Type
    from regraft.runtime.rewrite.rewriter import Rewriter


@total("clone", rewriter="edits")
def clone_op(rewriter: Rewriter, op: Operation) -> Operation:
    """Builds a copy of `op`, with its regions and its location."""
    return rewriter.clone(op)


@partial("clone", rewriter="edits")
def clone_op_with(
    rewriter: Rewriter, op: Operation, old: list[Value], new: list[Value]
) -> Operation:
    """Builds a copy of `op` that uses each of `new` in the place of one of `old`."""
    return rewriter.clone(op, _mapping(old, new))


@total(rewriter="edits")
def move_here(rewriter: Rewriter, op: Operation) -> None:
    """Moves `op` to where the next op would be built."""
    rewriter.move_to_insertion_point(op)


@partial(rewriter="edits")
def set_operand(rewriter: Rewriter, op: Operation, number: int, value: Value) -> None:
    """Changes one operand of `op`, and keeps the others."""
    if not 0 <= number < len(op.operands):
        raise Inapplicable("'{}' has no operand {}", op.name, number)
    rewriter.set_operands(
        op, [*op.operands[:number], value, *op.operands[number + 1 :]]
    )


@total(rewriter="edits")
def split_block(rewriter: Rewriter, op: Operation) -> tuple[Block, Block]:
    """Cuts a block before `op`. The first half keeps the arguments and predecessors."""
    return rewriter.split_block(op)


@total(rewriter="edits")
def add_block(rewriter: Rewriter, place: Block | Region, types: list[Type]) -> Block:
    """Builds a block with arguments of `types`, before a block or at a region's end."""
    return rewriter.create_block(place, types)


@partial(rewriter="edits")
def splice(rewriter: Rewriter, body: Region, place: Block | Region) -> Block:
    """Moves the blocks of `body` before a block or to a region's end. Gives the first."""
    first = body.first
    if first is None:
        raise Inapplicable("{} has no block", body)
    rewriter.inline_region_before(body, place)
    return first


@partial(rewriter="edits")
def merge_block(
    rewriter: Rewriter, block: Block, into: Block, values: list[Value]
) -> None:
    """Moves a block's ops to the end of another, with `values` for its arguments."""
    _mapping(block.arguments, values)
    rewriter.inline_block(block, into, values)


@total(rewriter="edits")
def erase_block(rewriter: Rewriter, block: Block) -> None:
    """Erases a block and its ops. It is an error if anything else still uses them."""
    rewriter.erase_block(block)


@total(rewriter="edits")
def add_arguments(rewriter: Rewriter, block: Block, types: list[Type]) -> list[Value]:
    """Gives a block more arguments. The branches to it are the rule's to edit."""
    return [rewriter.add_argument(block, type) for type in types]


@total(rewriter="edits")
def set_successors(rewriter: Rewriter, op: Operation, blocks: list[Block]) -> None:
    """Makes a branch lead to other blocks."""
    rewriter.set_successors(op, blocks)


# The rest carry out statements of the language, and have no name in it.


def replace_all_uses(
    rewriter: Rewriter, old: list[Value], new: list[Value], users: list[list[Operation]]
) -> None:
    """`replace old with new` on ranges, as if all the values changed at once."""
    _mapping(old, new)
    changes = list(zip(old, new, users, strict=True))
    if set(old).isdisjoint(new):
        for change in changes:
            rewriter.replace_uses(*change)
        return
    edited: dict[Operation, list[Value]] = {}
    for before, after, chosen in changes:
        for user in chosen:
            if user not in before.uses:
                raise rewriter.error(
                    f"'{user.name}' uses a converted form of a swapped value"
                )
            pairs = zip(user.operands, edited.get(user, user.operands), strict=True)
            edited[user] = [after if was is before else now for was, now in pairs]
    for user, operands in edited.items():
        rewriter.set_operands(user, operands)


def clone_region(
    rewriter: Rewriter, body: Region, old: list[Value], new: list[Value], target: Region
) -> None:
    """`regions(clone(body, old, new))`, where `target` is the new op's region."""
    rewriter.clone_region(body, target, _mapping(old, new))


def inline_region(
    rewriter: Rewriter, body: Region, values: list[Value], yields: bool
) -> list[Value]:
    """`inline body with values`, at the insertion point. Gives what `body` yields."""
    block, ops, terminator = _taken_apart(rewriter, body, values, yields)
    for argument, value in zip(block.arguments, values, strict=True):
        rewriter.replace_uses(argument, value)
    for op in ops:
        rewriter.move_to_insertion_point(op)
    yielded = list(terminator.operands) if terminator else []
    # Without its block, the region cannot be inlined again as if it still held its ops.
    rewriter.erase_block(block)
    return yielded


def inline_clone(
    rewriter: Rewriter,
    body: Region,
    old: list[Value],
    new: list[Value],
    values: list[Value],
    yields: bool,
) -> list[Value]:
    """`inline clone(body, old, new) with values`. Gives what the copy yields."""
    block, ops, terminator = _taken_apart(rewriter, body, values, yields)
    mapping = _mapping(old, new)
    mapping.values.update(zip(block.arguments, values, strict=True))
    for op in ops:
        rewriter.clone(op, mapping)
    return [mapping.values.get(v, v) for v in terminator.operands] if terminator else []


def _taken_apart(
    rewriter: Rewriter, body: Region, values: list[Value], yields: bool
) -> tuple[Block, list[Operation], Operation | None]:
    """The one block of `body`, the ops to inline, and the terminator that stays.

    If the rule uses what the region `yields`, its last op is taken for a terminator.
    """
    block = sole_block(body)
    _mapping(block.arguments, values)
    ops = block.ops
    if ops and (yields or rewriter.has_trait(ops[-1], "terminator")):
        return block, ops[:-1], ops[-1]
    if yields:
        raise Inapplicable("the block is empty")
    return block, ops, None


def _mapping(old: list[Value], new: list[Value]) -> CloneMap:
    if len(old) != len(new):
        raise Inapplicable("{} values are needed, and there are {}", len(old), len(new))
    mapping = CloneMap()
    mapping.values.update(zip(old, new, strict=True))
    return mapping
