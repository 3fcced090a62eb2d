"""Converting all the types of an op, whatever the op is."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import accumulate, islice, pairwise
from typing import TYPE_CHECKING

from regraft.runtime.ir.attributes import (
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    TypeAttr,
)
from regraft.runtime.ir.core import Block, Operation, Value
from regraft.runtime.ir.types import FunctionType, Type
from regraft.runtime.rewrite.casting import CastingRewriter
from regraft.runtime.rewrite.casts import have_types
from regraft.runtime.rewrite.converted_types import entry_arguments, signature_of

if TYPE_CHECKING:
    from regraft.runtime.rewrite.rewriter import Rewriter

_Forms = Sequence[Sequence[object]]
"""What each of some values or types became."""

# With this, a switch counts its last group of operands out again, among its cases.
_CASE_SEGMENTS = "case_operand_segments"


def retype(op: Operation, rewriter: Rewriter) -> None:
    """Convert `op` in place, or build it anew if its results change."""
    assert isinstance(rewriter, CastingRewriter)
    rewriter._check_editable(op)
    types = rewriter.types
    operands = [rewriter.parts([value]) for value in op.operands]
    results = [types.of_value(value) for value in op.results]
    changes = _operand_segments(op, operands)
    changes |= _resized(op, "resultSegmentSizes", results)
    inputs: _Forms = operands
    outputs = results
    if (signature := signature_of(op)) is not None:
        arguments = entry_arguments(op, signature) or signature.inputs
        inputs = forms = [types.of_all([argument]) for argument in arguments]
        outputs = [types.of_type(type) for type in signature.results]
        changes["function_type"] = TypeAttr(FunctionType(_flat(forms), _flat(outputs)))
    changes |= _spread(op, "arg_attrs", inputs) | _spread(op, "res_attrs", outputs)

    for region in op.regions:
        rewriter.converted_region(region)
    for block in op.successors:
        rewriter.convert_block(block)
    values = [value for parts in operands for value in parts]
    if have_types(op.results, _flat(results)) and all(len(r) == 1 for r in results):
        _edit(op, values, changes, rewriter)
    else:
        op = _rebuild(op, values, results, changes, rewriter)
    if signature is not None and not types.are_legal(op):
        types.retyped.add(op)
        if rewriter.log is not None:
            rewriter.log.append((types.retyped.discard, op))


def _edit(
    op: Operation,
    operands: list[Value],
    changes: dict[str, Attribute],
    rewriter: Rewriter,
) -> None:
    rewriter.set_operands(op, operands)
    for name, value in changes.items():
        rewriter.set_attr(op, name, value)


def _rebuild(
    op: Operation,
    operands: list[Value],
    results: Sequence[Sequence[Type]],
    changes: dict[str, Attribute],
    rewriter: Rewriter,
) -> Operation:
    rewriter.set_insertion_point_before(op)
    new = rewriter.create(
        op.name,
        operands,
        _flat(results),
        regions=op.regions,
        successors=op.successors,
        location=op.location,
    )
    # Not through `create`, which would make properties of declared attributes.
    new.attributes, new.properties = (
        {name: changes.get(name, value) for name, value in old.items()}
        for old in (op.attributes, op.properties)
    )
    rewriter.replace(op, new)
    return new


def mend_branches(rewriter: CastingRewriter) -> None:
    """Convert what branches that no rule converted pass to converted blocks.

    No definition says which operands those are. In MLIR's dialects they are the last.
    """
    branches = [
        op for block in rewriter.signatures for op in rewriter.branches_to(block)
    ]
    for op in dict.fromkeys(branches):
        passed = [pair for b in op.successors for pair in _history(b, rewriter)]
        former, wanted = [old for old, _ in passed], _flat(new for _, new in passed)
        if not _ends_in(op.operands, former):
            continue
        if len(wanted) >= len(former) and _ends_in(op.operands, wanted):
            continue
        start = len(op.operands) - len(passed)
        operands: list[Sequence[Value]] = [[value] for value in op.operands[:start]]
        for value, (_, types) in zip(op.operands[start:], passed, strict=True):
            operands.append(rewriter.casts.target(value, types))
        values = [value for parts in operands for value in parts]
        _edit(op, values, _operand_segments(op, operands), rewriter)


def _history(
    block: Block, rewriter: CastingRewriter
) -> list[tuple[Type, tuple[Type, ...]]]:
    """The type of each original argument and what it became, if that still holds."""
    history = rewriter.signatures.get(block, [])
    if have_types(block.arguments, _flat(new for _, new in history)):
        return history
    return [(value.type, (value.type,)) for value in block.arguments]


def _ends_in(values: list[Value], types: list[Type]) -> bool:
    return bool(types) and have_types(values[-len(types) :], types)


def _flat(forms: Iterable[Sequence[Type]]) -> list[Type]:
    return [type for form in forms for type in form]


def _operand_segments(op: Operation, operands: _Forms) -> dict[str, Attribute]:
    changes = _resized(op, "operandSegmentSizes", operands)
    cases = op.get_attr(_CASE_SEGMENTS)
    if isinstance(cases, DenseArrayAttr):
        start = len(operands) - int(sum(cases.values))
        changes |= _resized(op, _CASE_SEGMENTS, operands[start:])
    return changes


def _resized(op: Operation, name: str, forms: _Forms) -> dict[str, Attribute]:
    """The attribute `name`, if the op has it, which counts values out into groups."""
    sizes = op.get_attr(name)
    if not isinstance(sizes, DenseArrayAttr) or sum(sizes.values) != len(forms):
        return {}
    bounds = pairwise(accumulate(map(int, sizes.values), initial=0))
    counts = [sum(map(len, forms[start:end])) for start, end in bounds]
    return {name: DenseArrayAttr(sizes.element_type, counts)}


def _spread(op: Operation, name: str, forms: _Forms) -> dict[str, Attribute]:
    """The attribute `name`, if the op has it, with an entry for each part of a value.

    An indirect call has no entry for its first operand, the callee.
    """
    entries = op.get_attr(name)
    if not isinstance(entries, ArrayAttr) or len(entries.elements) > len(forms):
        return {}
    spread: list[Attribute] = []
    owners = islice(forms, len(forms) - len(entries.elements), None)
    for entry, form in zip(entries.elements, owners, strict=True):
        spread += [entry] * len(form)
    return {name: ArrayAttr(spread)}
