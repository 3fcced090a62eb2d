"""Moving the ops that a rule built, where their place before the root breaks dominance.

An op that is in a valid place stays there, as it does under MLIR's PDL.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING

from regraft.runtime.ir import Operation, Region, Value

if TYPE_CHECKING:
    from regraft.runtime.rewrite.rewriter import Rewriter


def settle_all(rewriter: Rewriter) -> None:
    """`settle` the ops that the rule has built. Those inside others move with them."""
    built = dict.fromkeys(op for op in rewriter._editor.record.created if not op.erased)
    settle(rewriter, [op for op in built if op.parent_op not in built])


def _needed_by(op: Operation) -> Sequence[Value]:
    """Its operands, and the values from outside that the ops in it use."""
    if not op.regions:
        return op.operands
    ops = op.walk()
    inside = {
        block for each in ops for region in each.regions for block in region.blocks
    }
    return [
        v
        for each in ops
        for v in each.operands
        if v.block not in inside and v.op is not op
    ]


def settle(rewriter: Rewriter, built: Sequence[Operation | Value]) -> None:
    """Move each op, or each value's op, after its operands and before its users."""
    owners = (part.op if isinstance(part, Value) else part for part in built)
    ops = [
        op
        for op in owners
        if op
        and op.parent
        and not (op.successors or rewriter.has_trait(op, "terminator"))
    ]
    for op in ops:
        for value in _needed_by(op):
            if not _reaches(rewriter, value, op):
                _sink(rewriter, op, value, ops)
    for op in reversed(ops):
        uses = [(result, user) for result in op.results for user in result.uses]
        if all(_reaches(rewriter, *use) for use in uses):
            continue
        anchor = _point_before(rewriter, [op, *(user for _, user in uses)])
        if anchor and all(_reaches(rewriter, v, anchor) for v in _inputs(op, ops)):
            rewriter.move_before(op, anchor)


def _sink(
    rewriter: Rewriter, op: Operation, value: Value, ops: list[Operation]
) -> None:
    """Put `op` just after `value` is defined, but behind the `ops` built before it."""
    anchor = value.op.next if value.op else value.block and value.block.first
    earlier = ops[: ops.index(op)]
    while anchor and anchor in earlier:
        anchor = anchor.next
    if anchor is None and value.op and value.op.parent and value.op.parent.last:
        if not op.contains(value.op):
            rewriter.move_after(op, value.op.parent.last)
    elif anchor and not op.contains(anchor):
        rewriter.move_before(op, anchor)


def _inputs(op: Operation, ops: list[Operation]) -> list[Value]:
    """The values from outside `ops` that `op` uses, directly or through other `ops`."""
    found, needed = [], {op}
    for other in reversed(ops):
        if other in needed:
            found += [value for value in _needed_by(other) if value.op not in ops]
            needed.update(value.op for value in _needed_by(other) if value.op)
    return found


def _reaches(rewriter: Rewriter, value: Value, user: Operation) -> bool:
    """Whether `user` may use `value`."""
    block = value.block
    region = block.parent if block else None
    if block is None or region is None:
        return True
    around = _within(region, user)
    if around is None or around.parent is None:
        return False
    if around.parent is not block:
        return block is region.first or rewriter._editor.flow.dominance(
            region
        ).dominates(block, around.parent)
    if value.op is None or value.op.is_before(around):
        return True
    return region.parent is None or rewriter.has_trait(region.parent, "graph_regions")


def _within(region: Region, op: Operation) -> Operation | None:
    """`op`, or the op around it, that is directly in `region`."""
    for around in chain([op], op.ancestors()):
        if around.parent and around.parent.parent is region:
            return around
    return None


def _point_before(rewriter: Rewriter, ops: list[Operation]) -> Operation | None:
    """An op before which a value may be defined for all of `ops` to use."""
    for around in chain(ops[:1], ops[0].ancestors()):
        region = around.parent.parent if around.parent else None
        if region is None:
            break
        inside = [found for op in ops if (found := _within(region, op))]
        if len(inside) == len(ops):
            block, *others = {op.parent: None for op in inside if op.parent}
            if others:
                block = rewriter._editor.flow.dominance(region).nearest_above(
                    [block, *others]
                )
            first = block.last
            for op in inside:
                if first and op.parent is block and op.is_before(first):
                    first = op
            return first
    return None
