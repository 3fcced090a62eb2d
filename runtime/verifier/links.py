"""Checks that the IR's own links and use lists agree.

The rewriter keeps them right, so only code that edits IR behind its back can fail these.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from regraft.runtime.ir import SEVERAL, WIDE, Block, Operation, Region, Value
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.types import Type
from regraft.runtime.verifier.fault import Fault, Kind


def link_faults(root: Operation) -> Iterator[Fault]:
    pending = [root]
    while pending:
        op = pending.pop()
        if op.erased:
            yield Fault(op, Kind.LINKS, "is erased, but still in the IR")
        if any(r.op is not op or r.index != i for i, r in enumerate(op.results)):
            yield Fault(op, Kind.LINKS, "has a result that does not point back at it")
        for region in op.regions:
            if region.parent is not op or not _is_linked(region):
                yield Fault(op, Kind.LINKS, "has a region with broken links")
                continue
            for block in region.blocks:
                if _is_linked(block) and _owns_arguments(block):
                    pending += block.ops
                else:
                    yield Fault(op, Kind.LINKS, "has a block with broken links")


def _is_linked(owner: Block | Region) -> bool:
    """Whether the list is sound. One that loops fails at the first node seen again."""
    previous: Operation | Block | None = None
    node = owner.first
    while node is not None:
        if node.parent is not owner or node.prev is not previous:
            return False
        previous, node = node, node.next
    return owner.last is previous


def _owns_arguments(block: Block) -> bool:
    return all(
        argument.op is None and argument.block is block and argument.index == index
        for index, argument in enumerate(block.arguments)
    )


def content_faults(root: Operation) -> Iterator[Fault]:
    """Where an op holds a Python object that is not what belongs there."""
    for op in root.walk():
        if problem := content_problem(op):
            yield Fault(op, Kind.CONTENT, problem)


def content_problem(op: Operation) -> str | None:
    if not isinstance(op.name, str):
        return "has a name that is not a string"
    for named in (op.properties, op.attributes):
        if not isinstance(named, Mapping):
            return f"has {named!r} in place of its attributes"
        for name, value in named.items():
            if not isinstance(name, str):
                return f"holds {name!r}, which is not the name of an attribute"
            if not isinstance(value, Attribute):
                return f"holds {value!r} as '{name}', which is not an attribute"
    for operand in op.operands:
        if not isinstance(operand, Value):
            return f"has the operand {operand!r}, which is not a value"
    for defined in _defined_by(op):
        if not isinstance(defined.type, Type):
            return f"defines a value whose type is {defined.type!r}"
    return None


def use_faults(root: Operation) -> Iterator[Fault]:
    """Where the operands of ops and the `uses` of values disagree."""
    operands = {op: _positions(op) for op in root.walk()}
    for op, positions in operands.items():
        if not all(_is_listed(op, value, at) for value, at in positions.items()):
            yield Fault(
                op, Kind.USE_LISTS, "is not rightly listed in the uses of its operands"
            )
        for value in _defined_by(op):
            for user in value.uses:
                if user.erased or value not in operands.get(user, user.operands):
                    problem = f"with a stale use by '{user.name}'"
                elif user not in operands and value.op is not root:
                    problem = f"used by a '{user.name}' that is out of scope"
                else:
                    continue
                yield Fault(op, Kind.USE_LISTS, f"defines a value {problem}")


def _is_listed(op: Operation, value: Value, index: int) -> bool:
    """Whether the uses of `value` say that it is operand `index` of `op`."""
    if isinstance(value.uses, dict):
        return value.uses.get(op) == index
    return value.uses.count(op) == 1 and index != SEVERAL and len(op.operands) < WIDE


def _positions(op: Operation) -> dict[Value, int]:
    """The index of each operand, or `SEVERAL`."""
    positions: dict[Value, int] = {}
    for index, value in enumerate(op.operands):
        positions[value] = SEVERAL if value in positions else index
    return positions


def _defined_by(op: Operation) -> Iterator[Value]:
    yield from op.results
    for region in op.regions:
        for block in region.blocks:
            yield from block.arguments
