"""Checks an op against its definition, and against MLIR's rules for all blocks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sized

from regraft.runtime.ir import Block, Operation
from regraft.runtime.ir.definitions import OpDefinition, Parts
from regraft.runtime.ir.known_ops import is_known, known_op
from regraft.runtime.ir.segments import segment_sizes
from regraft.runtime.ir.types import DYNAMIC, ShapedType, Type
from regraft.runtime.verifier.fault import Fault, Kind, listing, types_of

_ALWAYS_TERMINATED = ("affine", "async", "gpu", "linalg", "memref", "scf", "tensor")


def control_faults(
    op: Operation, definitions: Mapping[str, OpDefinition]
) -> Iterator[Fault]:
    """Faults in where `op` stands, where it branches to, and how its blocks end."""
    if op.next is not None and _is_terminator(op, definitions):
        yield Fault(op, Kind.POSITION, "must be the last op in its block")
    region = op.parent.parent if op.parent else None
    for index, target in enumerate(op.successors):
        if region is None or target.parent is not region:
            yield Fault(
                op, Kind.TARGET, f"successor {index} is not a block of its region"
            )
        elif target is region.first:
            yield Fault(op, Kind.TARGET, f"successor {index} is the entry block")
    for region in op.regions:
        several = region.first is not region.last
        if (several or _needs_terminators(op)) and any(
            lacks_terminator(block, definitions) for block in region.blocks
        ):
            is_empty = several and any(block.first is None for block in region.blocks)
            kind = Kind.EMPTY_BLOCK if is_empty else Kind.TERMINATOR
            yield Fault(op, kind, "has a block without a terminator")


def _needs_terminators(op: Operation) -> bool:
    """Whether even a region of one block is known to need a terminator."""
    known = known_op(op.name)
    if known.returns_with:
        return True
    return op.dialect in _ALWAYS_TERMINATED and not known.graph_regions


def lacks_terminator(block: Block, definitions: Mapping[str, OpDefinition]) -> bool:
    """Whether the block is empty, or ends in an op that is surely no terminator.

    As in MLIR, an unknown op may be a terminator. A definition in a rule file may leave
    the trait out, so a defined op that could well be one passes too.
    """
    last = block.last
    if last is None:
        return True
    if _is_terminator(last, definitions):
        return False
    if is_known(last.name):
        return True
    return last.name in definitions and bool(last.results or last.regions)


def _is_terminator(op: Operation, definitions: Mapping[str, OpDefinition]) -> bool:
    if op.successors or known_op(op.name).terminator:
        return True
    definition = definitions.get(op.name)
    return definition is not None and "terminator" in definition.traits


def definition_faults(op: Operation, definition: OpDefinition) -> Iterator[Fault]:
    if definition.parts is not None:
        yield from _part_faults(op, definition.parts)
    if "single_block" in definition.traits:
        for index, region in enumerate(op.regions):
            if region.first is not region.last:
                message = f"allows one block in region {index}"
                yield Fault(op, Kind.BLOCKS, f"{message}, but has {len(region.blocks)}")
    if "same_type" in definition.traits:
        types = types_of((*op.operands, *op.results))
        if not _are_compatible(types):
            elements = {t.element if isinstance(t, ShapedType) else t for t in types}
            kind = Kind.ELEMENT_TYPES if len(elements) > 1 else Kind.SHAPES
            yield Fault(op, kind, f"needs one type, but has {listing(types)}")


def _part_faults(op: Operation, parts: Parts) -> Iterator[Fault]:
    for name in parts.required:
        if op.get_attr(name) is None:
            message = f"needs the attribute '{name}'"
            yield Fault(op, Kind.PART, message, part=f"attribute {name}")
    groups: dict[str, tuple[Sized, str]] = {
        "operand": (op.operands, parts.operands),
        "result": (op.results, parts.results),
        "region": (op.regions, parts.regions),
        "successor": (op.successors, parts.successors),
    }
    for noun, (items, arities) in groups.items():
        attribute = f"{noun}SegmentSizes"
        problem = _count_problem(noun, len(items), arities, attribute in parts.required)
        if not problem and attribute in parts.required and op.get_attr(attribute):
            problem = _segment_problem(op, noun, len(items), arities)
        if problem:
            yield Fault(op, Kind.PART, problem, part=f"{noun}s")


def _count_problem(noun: str, count: int, arities: str, is_sized: bool) -> str | None:
    least = arities.count("1")
    variable = len(arities) - least
    if count < least:
        wanted = f"at least {least}" if variable else str(least)
    elif count > len(arities) and "*" not in arities:
        wanted = f"at most {len(arities)}" if variable else str(least)
    elif variable > 1 and not is_sized and (count - least) % variable:
        return f"has {count} {noun}s, which its {variable} ranges cannot share equally"
    else:
        return None
    return f"has {count} {noun}{'s' * (count != 1)}, but its definition says {wanted}"


def _segment_problem(op: Operation, noun: str, count: int, arities: str) -> str | None:
    attribute = f"{noun}SegmentSizes"
    sizes = segment_sizes(op, attribute)
    if len(sizes) != len(arities):
        return f"needs '{attribute}' to be an array<i32> of {len(arities)} sizes"
    if sum(sizes) != count:
        return f"has {count} {noun}s, but its '{attribute}' add up to {sum(sizes)}"
    for index, (size, arity) in enumerate(zip(sizes, arities, strict=True)):
        if size < (arity == "1") or (size > 1 and arity != "*"):
            return f"cannot have {size} {noun}s in group {index} of '{attribute}'"
    return None


def _are_compatible(types: list[Type]) -> bool:
    """Whether they are one type, except for ranks and sizes that some leave open."""
    if len(set(types)) < 2:
        return True
    shaped = [type for type in types if isinstance(type, ShapedType)]
    if len(shaped) < len(types) or len({type.element for type in shaped}) > 1:
        return False
    shapes = [type.shape for type in shaped if type.shape is not None]
    return len(set(map(len, shapes))) < 2 and all(
        len({*sizes} - {DYNAMIC}) < 2 for sizes in zip(*shapes, strict=True)
    )
