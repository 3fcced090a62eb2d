"""Looking around: from an op to its users and neighbours, and into its regions."""

from __future__ import annotations

from itertools import chain
from typing import TYPE_CHECKING

from regraft.runtime.functions.support import Inapplicable, partial, total
from regraft.runtime.ir import Block, Operation, Region, Value
from regraft.runtime.ir.attributes import ArrayAttr, Attribute, DictionaryAttr
from regraft.runtime.ir.known_ops import known_op
from regraft.runtime.rewrite.real_uses import users_of

if TYPE_CHECKING:
    from regraft.runtime.rewrite.rewriter import Rewriter


@total("users")
def op_users(op: Operation) -> list[Operation]:
    """The ops that use any of its results, each once."""
    return users_of(op.results)


@total("users")
def value_users(value: Value) -> list[Operation]:
    """The ops that use it, each once."""
    return users_of([value])


@total()
def ancestors(op: Operation) -> list[Operation]:
    """The ops around it, from the inside out."""
    return list(op.ancestors())


@total("ops_in")
def ops_directly_in(body: Region | Block) -> list[Operation]:
    """The ops directly in it, in order."""
    blocks = [body] if isinstance(body, Block) else body.blocks
    return [op for block in blocks for op in block.ops]


@total()
def nested_ops(scope: Operation | Region | Block) -> list[Operation]:
    """The ops in it at any depth, each before those that it holds."""
    if isinstance(scope, Block):
        return [inner for op in scope.ops for inner in op.walk()]
    return scope.walk() if isinstance(scope, Region) else scope.walk()[1:]


@total()
def regions_of(op: Operation) -> list[Region]:
    """All its regions."""
    return list(op.regions)


@total()
def successors_of(op: Operation) -> list[Block]:
    """The blocks to which it branches."""
    return list(op.successors)


@total()
def blocks_of(region: Region) -> list[Block]:
    """Its blocks, starting with the entry block."""
    return region.blocks


@partial("block_of")
def block_of_op(op: Operation) -> Block:
    """The block that holds it."""
    if op.parent is None:
        raise Inapplicable("'{}' is in no block", op.name)
    return op.parent


@partial("block_of")
def block_of_value(value: Value) -> Block:
    """The block that has it as an argument, or that holds its op."""
    if value.block is None:
        raise Inapplicable("{} is in no block", value)
    return value.block


@partial()
def region_of(block: Block) -> Region:
    """The region that holds it."""
    if block.parent is None:
        raise Inapplicable("{} is in no region", block)
    return block.parent


@partial("parent")
def parent_of_body(body: Region | Block) -> Operation:
    """The op that holds it."""
    found = body.parent if isinstance(body, Region) else body.parent_op
    if found is None:
        raise Inapplicable("{} is not inside an op", body)
    return found


@total(rewriter="asks")
def branches_to(rewriter: Rewriter, block: Block) -> list[Operation]:
    """The ops that have it as a successor, each once."""
    return rewriter._editor.branches_to(block)


@total(rewriter="asks")
def predecessors(rewriter: Rewriter, block: Block) -> list[Block]:
    """The blocks that branch to it, each once."""
    return list({op.parent: None for op in branches_to(rewriter, block) if op.parent})


@partial()
def first_op(block: Block) -> Operation:
    """The op with which it starts."""
    if block.first is None:
        raise Inapplicable("the block is empty")
    return block.first


@partial()
def next_op(op: Operation) -> Operation:
    """The op after it in its block."""
    if op.next is None:
        raise Inapplicable("no op follows '{}'", op.name)
    return op.next


@partial()
def previous_op(op: Operation) -> Operation:
    """The op before it in its block."""
    if op.prev is None:
        raise Inapplicable("no op comes before '{}'", op.name)
    return op.prev


@partial()
def owner_of(value: Value) -> Operation:
    """The op that has it as a result, or as an argument of one of its blocks."""
    return value.op or parent_of_body(block_of_value(value))


@total()
def number_of(value: Value) -> int:
    """Which result of its op, or which argument of its block, it is. The first is 0."""
    return value.index


@partial()
def argument_attrs(value: Value) -> Attribute:
    """The dictionary, which may be empty, that a function has for this argument."""
    block = block_of_value(value)
    if value.op is not None or block.prev is not None:
        raise Inapplicable("{} is not an argument of a function", value)
    return _entry(parent_of_body(block), "arg_attrs", value.index)


@partial()
def result_attrs(function: Operation, number: int) -> Attribute:
    """The dictionary, which may be empty, that a function has for that result."""
    return _entry(function, "res_attrs", number)


def _entry(function: Operation, name: str, number: int) -> Attribute:
    if function.get_attr("function_type") is None:
        raise Inapplicable("'{}' is not a function", function.name)
    entries = function.get_attr(name)
    if isinstance(entries, ArrayAttr) and 0 <= number < len(entries.elements):
        return entries.elements[number]
    return DictionaryAttr({})


@total()
def captured_values(scope: Operation | Region) -> list[Value]:
    """The values from outside that the ops in it use, in the order of their first use."""
    regions = [scope] if isinstance(scope, Region) else scope.regions
    ops = nested_ops(scope)
    inside = {block for region in regions for block in region.blocks}
    inside.update(b for op in ops for region in op.regions for b in region.blocks)
    return list({v: None for op in ops for v in op.operands if v.block not in inside})


@total(rewriter="asks")
def is_pure(rewriter: Rewriter, op: Operation) -> bool:
    """Whether it is known to have no effect, counting the ops in its regions."""
    pending = [op]
    while pending:
        inner = pending.pop()
        if not rewriter.has_trait(inner, "pure"):
            if not rewriter.has_trait(inner, "recursively_pure"):
                return False
            pending += [each for r in inner.regions for each in ops_directly_in(r)]
    return True


@total("dominates", rewriter="asks")
def op_dominates(rewriter: Rewriter, first: Operation, op: Operation) -> bool:
    """Whether every path to `op` passes `first`. False if `first` is `op` or holds it."""
    return not first.contains(op) and _dominates(rewriter, first.parent, first, op)


@total("dominates", rewriter="asks")
def value_dominates(rewriter: Rewriter, value: Value, op: Operation) -> bool:
    """Whether `value` is defined on every path to `op`."""
    if value.op is not None:
        return op_dominates(rewriter, value.op, op)
    return _dominates(rewriter, value.block, None, op)


@total("dominates", rewriter="asks")
def block_dominates(rewriter: Rewriter, first: Block, block: Block) -> bool:
    """Whether every path to `block` enters `first`. A block dominates itself."""
    owner = block.parent_op
    if first.parent is not block.parent or first.parent is None:
        return first is block or bool(
            owner and _dominates(rewriter, first, None, owner)
        )
    return rewriter._editor.flow.dominance(first.parent).dominates(first, block)


def _dominates(
    rewriter: Rewriter, block: Block | None, first: Operation | None, op: Operation
) -> bool:
    """Whether `first`, or else the start of `block`, dominates `op`."""
    if block is None or (region := block.parent) is None:
        return False
    for around in chain([op], op.ancestors()):
        if around.parent is block:
            return not first or first.is_before(around) or _is_graph(rewriter, region)
        if around.parent is not None and around.parent.parent is region:
            return block_dominates(rewriter, block, around.parent)
    return False


def _is_graph(rewriter: Rewriter, region: Region) -> bool:
    owner = region.parent
    return owner is not None and (
        known_op(owner.name).graph_regions or rewriter.has_trait(owner, "graph_regions")
    )
