"""How attributes divide an op's operands and results, and keeping those right."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, islice, pairwise
from typing import Final, TypeAlias, TypeVar

from regraft.runtime.ir.attributes import ArrayAttr, Attribute, DenseArrayAttr
from regraft.runtime.ir.core import Operation
from regraft.runtime.ir.definitions import OpDefinition
from regraft.runtime.ir.known_ops import known_op
from regraft.runtime.ir.types import IntegerType

_T = TypeVar("_T")

Forms: TypeAlias = Sequence[Sequence[object]]
"""What each of some values or types becomes: nothing, one or several."""

CASES: Final = "case_operand_segments"
"""A switch has this attribute, which divides its last group of operands among its cases."""

_SWITCHES: Final = frozenset(["cf.switch", "llvm.switch"])


def segment_sizes(op: Operation, attribute: str) -> list[int]:
    """The sizes that `op` records under that name, or none if they are malformed."""
    sizes = op.get_attr(attribute)
    if isinstance(sizes, DenseArrayAttr) and sizes.element_type is IntegerType(32):
        return [int(size) for size in sizes.values]
    return []


def equal_sizes(count: int, arities: str) -> list[int]:
    """The sizes if the groups of variable length share the spare values equally."""
    single = arities.count("1")
    share = (count - single) // max(len(arities) - single, 1)
    return [1 if arity == "1" else share for arity in arities]


def sizes_attribute(sizes: Iterable[int]) -> Attribute:
    return DenseArrayAttr(IntegerType(32), sizes)


def successor_operands(
    op: Operation, definition: OpDefinition | None
) -> list[range] | None:
    """The positions of what `op` passes to each successor, if it is a known branch."""
    if op.name in _SWITCHES:
        groups = _split(
            range(len(op.operands)), segment_sizes(op, "operandSegmentSizes")
        )
        if len(groups) != 3:
            return []
        cases = _split(groups[2], segment_sizes(op, CASES))
        return [groups[1], *cases]
    arities = known_op(op.name).passes
    if definition and definition.parts and "branch" in definition.traits:
        arities = definition.parts.operands
    if arities is None:
        return None
    sizes = segment_sizes(op, "operandSegmentSizes")
    if not sizes and ((definition and definition.parts) or arities == "*"):
        sizes = equal_sizes(len(op.operands), arities)
    groups = _split(range(len(op.operands)), sizes)
    return [g for g, arity in zip(groups, arities, strict=False) if arity == "*"]


def _split(positions: range, sizes: list[int]) -> list[range]:
    """The groups of those sizes, or none if the sizes do not add up."""
    if sum(sizes) != len(positions):
        return []
    return [positions[a:b] for a, b in pairwise(accumulate(sizes, initial=0))]


def flat(forms: Iterable[Sequence[_T]]) -> list[_T]:
    return [part for form in forms for part in form]


def operand_sizes(op: Operation, operands: Forms) -> dict[str, Attribute]:
    changes = resized(op, "operandSegmentSizes", operands)
    cases = op.get_attr(CASES)
    if isinstance(cases, DenseArrayAttr):
        start = len(operands) - int(sum(cases.values))
        changes |= resized(op, CASES, operands[start:])
    return changes


def resized(op: Operation, name: str, forms: Forms) -> dict[str, Attribute]:
    """The segment sizes in `name`, if the op has them, recounted for `forms`."""
    sizes = op.get_attr(name)
    if not isinstance(sizes, DenseArrayAttr) or sum(sizes.values) != len(forms):
        return {}
    bounds = pairwise(accumulate(map(int, sizes.values), initial=0))
    counts = [sum(map(len, forms[start:end])) for start, end in bounds]
    return {name: DenseArrayAttr(sizes.element_type, counts)}


def spread(op: Operation, name: str, forms: Forms) -> dict[str, Attribute]:
    """The attribute `name`, if the op has it, with an entry for each part of a value.

    An indirect call has no entry for its first operand, the callee.
    """
    entries = op.get_attr(name)
    if not isinstance(entries, ArrayAttr) or len(entries.elements) > len(forms):
        return {}
    found: list[Attribute] = []
    owners = islice(forms, len(forms) - len(entries.elements), None)
    for entry, form in zip(entries.elements, owners, strict=True):
        found += [entry] * len(form)
    return {name: ArrayAttr(found)}


def with_changes(
    op: Operation, changes: Mapping[str, Attribute]
) -> list[Mapping[str, Attribute]]:
    """The attributes and the properties of `op`, with new values for some."""
    return [
        {name: changes.get(name, value) for name, value in old.items()} or old
        for old in (op.attributes, op.properties)
    ]
