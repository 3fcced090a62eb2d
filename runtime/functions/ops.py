"""Looking at ops, values and regions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from regraft.runtime.functions.support import Inapplicable, partial, total
from regraft.runtime.ir import Block, Operation, Region, Value
from regraft.runtime.ir.attributes import Attribute, DictionaryAttr
from regraft.runtime.rewrite.real_uses import RUNNING, count_uses

if TYPE_CHECKING:
    from regraft.runtime.rewrite.rewriter import Rewriter


@total()
def name_of(op: Operation) -> str:
    """The name, such as `"arith.addi"`."""
    return op.name


@total()
def has_attr(op: Operation, name: str) -> bool:
    """Whether the op holds that attribute or property. A default does not count."""
    return name in op.properties or name in op.attributes


@partial()
def get_attr(op: Operation, name: str) -> Attribute:
    """The attribute or property that the op holds under that name."""
    found = op.get_attr(name)
    if found is None:
        raise Inapplicable("'{}' has no attribute '{}'", op.name, name)
    return found


@total()
def attr_names(op: Operation) -> list[str]:
    """The names of all the attributes and properties that it holds, sorted."""
    return sorted({*op.properties, *op.attributes})


@total("attributes")
def all_attributes(op: Operation) -> Attribute:
    """A dictionary of all the attributes and properties that it holds."""
    return DictionaryAttr({**op.attributes, **op.properties})


@total(rewriter="asks")
def discardable(rewriter: Rewriter, op: Operation) -> Attribute:
    """A dictionary of its attributes that are neither properties nor declared for it."""
    definition = rewriter.definitions.get(op.name)
    inherent = definition.inherent if definition else ()
    return DictionaryAttr({k: v for k, v in op.attributes.items() if k not in inherent})


@total(rewriter="asks")
def has_trait(rewriter: Rewriter, op: Operation, name: str) -> bool:
    """Whether its definition has a trait or interface, like `"pure"` or `"Symbol"`."""
    return rewriter.has_trait(op, name)


@total()
def operands(op: Operation) -> list[Value]:
    """All its operands."""
    return list(op.operands)


@total()
def results(op: Operation) -> list[Value]:
    """All its results."""
    return list(op.results)


@partial()
def defining_op(value: Value) -> Operation:
    """The op of which `value` is a result."""
    if value.op is None:
        raise Inapplicable("{} has no defining op", value)
    return value.op


@total()
def is_block_argument(value: Value) -> bool:
    """Whether it is a block's argument, and not an op's result."""
    return value.op is None


@total("has_one_use")
def op_has_one_use(op: Operation) -> bool:
    """Whether its results have exactly one use between them."""
    if casting := RUNNING.get():
        return count_uses(op.results, casting) == 1
    used = [result for result in op.results if result.uses]
    return len(used) == 1 and used[0].has_one_use()


@total()
def has_one_use(value: Value) -> bool:
    """Whether it has exactly one use. An op that takes it twice counts as two uses."""
    if casting := RUNNING.get():
        return count_uses([value], casting) == 1
    return value.has_one_use()


@total("is_unused")
def op_is_unused(op: Operation) -> bool:
    """Whether none of its results has a use."""
    if casting := RUNNING.get():
        return count_uses(op.results, casting) == 0
    return not any(result.uses for result in op.results)


@total()
def is_unused(value: Value) -> bool:
    """Whether it has no use."""
    if casting := RUNNING.get():
        return count_uses([value], casting) == 0
    return not value.uses


@partial()
def parent(op: Operation) -> Operation:
    """The op whose region holds `op`."""
    found = op.parent_op
    if found is None:
        raise Inapplicable("'{}' is not inside an op", op.name)
    return found


@total()
def is_inside(op: Operation, scope: Operation | Region) -> bool:
    """Whether `op` is nested in `scope`, at any depth."""
    return _encloses(scope, op.parent)


@total()
def is_defined_outside(value: Value, scope: Operation | Region) -> bool:
    """Whether no block in `scope` defines `value`. An op's results are outside it."""
    return not _encloses(scope, value.block)


def _encloses(scope: Operation | Region, block: Block | None) -> bool:
    while block is not None and (region := block.parent) is not None:
        if region is scope or region.parent is scope:
            return True
        block = region.parent.parent if region.parent else None
    return False


@total()
def in_same_block(a: Operation, b: Operation) -> bool:
    """Whether one block holds both directly."""
    return a.parent is b.parent and a.parent is not None


@total()
def is_before(a: Operation, b: Operation) -> bool:
    """Whether both are in one block, and `a` comes first."""
    return in_same_block(a, b) and a.is_before(b)


@total()
def block_count(region: Region) -> int:
    """How many blocks it has."""
    return len(region.blocks)


@partial()
def op_count(body: Region | Block) -> int:
    """How many ops are directly in a block, or in a region of one block."""
    return len(sole_block(body).ops)


@partial()
def terminator(body: Region | Block) -> Operation:
    """The last op of a block, or of a region of one block."""
    last = sole_block(body).last
    if last is None:
        raise Inapplicable("the block is empty")
    return last


def sole_block(body: Region | Block) -> Block:
    if isinstance(body, Block):
        return body
    if body.first is None or body.first is not body.last:
        raise Inapplicable("{} does not have exactly one block", body)
    return body.first


@partial()
def arguments(body: Region | Block) -> list[Value]:
    """The arguments of a block, or of a region's first block."""
    block = body if isinstance(body, Block) else body.first
    if block is None:
        raise Inapplicable("{} has no block", body)
    return list(block.arguments)
