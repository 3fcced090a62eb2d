"""Changing what an op, a block or a function takes and gives."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from regraft.runtime.functions.support import Inapplicable, partial
from regraft.runtime.ir import Block, Operation, Value, segments as _segments
from regraft.runtime.ir.attributes import ArrayAttr, Attribute, DictionaryAttr, TypeAttr
from regraft.runtime.ir.known_ops import known_op
from regraft.runtime.ir.types import FunctionType, Type
from regraft.runtime.rewrite.converted_types import entry_arguments, signature_of

if TYPE_CHECKING:
    from regraft.runtime.rewrite.rewriter import Rewriter

_T = TypeVar("_T")


@partial(rewriter="edits")
def remove_operands(rewriter: Rewriter, op: Operation, numbers: list[int]) -> None:
    """Removes those operands, and mends the segment sizes and a call's `arg_attrs`."""
    forms = _without(op.operands, numbers)
    changes = _segments.operand_sizes(op, forms)
    changes |= _segments.spread(op, "arg_attrs", forms)
    rewriter.set_operands(op, _segments.flat(forms))
    rewriter.set_attrs(op, changes)


@partial(rewriter="edits")
def remove_results(rewriter: Rewriter, op: Operation, numbers: list[int]) -> Operation:
    """Replaces `op` with one that lacks those results, which must be unused. Gives it."""
    forms = _without(op.results, numbers)
    if not numbers:
        return op
    for number in numbers:
        if op.results[number].uses:
            raise Inapplicable("{} is still used", op.results[number])
    changes = _segments.resized(op, "resultSegmentSizes", forms)
    changes |= _segments.spread(op, "res_attrs", forms)
    types = [value.type for value in _segments.flat(forms)]
    with rewriter.building("before", op):
        new = _rebuilt(rewriter, op, op.operands, types, changes)
    heirs = iter(new.results)
    rewriter.replace(op, [next(heirs) if form else None for form in forms])
    return new


@partial(rewriter="edits")
def remove_arguments(rewriter: Rewriter, block: Block, numbers: list[int]) -> None:
    """Removes those arguments, which must be unused, and what branches pass to them."""
    forms = _without(block.arguments, numbers)
    dropped = [v for v, form in zip(block.arguments, forms, strict=True) if not form]
    passed = {
        branch: {
            group[v.index]
            for group in _passed(rewriter, branch, block)
            for v in dropped
        }
        for branch in rewriter._editor.branches_to(block)
    }
    for value in dropped:
        for user in value.uses:
            if not passed.get(user, set()).issuperset(value.positions_in(user)):
                raise Inapplicable("{} is still used", value)
    for branch, positions in passed.items():
        remove_operands(rewriter, branch, list(positions))
    for value in dropped:
        rewriter.erase_argument(value)


def _passed(rewriter: Rewriter, branch: Operation, block: Block) -> list[range]:
    """For each edge from `branch` to `block`, the operands that go along it."""
    groups = _segments.successor_operands(branch, rewriter.definitions.get(branch.name))
    if groups is not None and len(groups) == len(branch.successors):
        found = [
            g for g, to in zip(groups, branch.successors, strict=True) if to is block
        ]
        if all(len(group) == len(block.arguments) for group in found):
            return found
    raise Inapplicable("it is not known what '{}' passes to the block", branch.name)


@partial(rewriter="edits")
def rebuild(
    rewriter: Rewriter, op: Operation, operands: list[Value], types: list[Type]
) -> Operation:
    """Builds an op that takes the name, attributes, regions and successors of `op`."""
    if len(operands) != len(op.operands):
        _require_none(op, "operandSegmentSizes", "arg_attrs")
    return _with_results(rewriter, op, operands, types, {})


@partial(rewriter="edits")
def rebuild_groups(
    rewriter: Rewriter, op: Operation, groups: list[list[Value]], types: list[Type]
) -> Operation:
    """`rebuild`, with a list of operands for each entry of `operandSegmentSizes`."""
    old, new = _segments.segment_sizes(op, "operandSegmentSizes"), [*map(len, groups)]
    if len(old) != len(new):
        raise Inapplicable("'{}' records {} groups of operands", op.name, len(old))
    if old != new:
        _require_none(op, "arg_attrs")
    if old[-1:] != new[-1:]:
        _require_none(op, _segments.CASES)
    changes = {"operandSegmentSizes": _segments.sizes_attribute(new)}
    return _with_results(rewriter, op, _segments.flat(groups), types, changes)


def _with_results(
    rewriter: Rewriter,
    op: Operation,
    operands: list[Value],
    types: list[Type],
    changes: Mapping[str, Attribute],
) -> Operation:
    if len(types) != len(op.results):
        _require_none(op, "resultSegmentSizes", "res_attrs")
    return _rebuilt(rewriter, op, operands, types, changes)


def _require_none(op: Operation, *names: str) -> None:
    for name in names:
        if op.get_attr(name) is not None:
            raise Inapplicable("the '{}' of '{}' would no longer fit", name, op.name)


def _rebuilt(
    rewriter: Rewriter,
    op: Operation,
    operands: list[Value],
    types: list[Type],
    changes: Mapping[str, Attribute],
) -> Operation:
    attributes, properties = _segments.with_changes(op, changes)
    return rewriter.create(
        op.name,
        operands,
        types,
        attributes,
        properties=properties,
        regions=op.regions,
        successors=op.successors,
        location=op.location,
    )


@partial(rewriter="edits")
def remove_inputs(rewriter: Rewriter, function: Operation, numbers: list[int]) -> None:
    """Removes unused arguments from a function's type, body and `arg_attrs`."""
    signature = _signature(function)
    forms = _without(signature.inputs, numbers)
    if body := _entry(function, signature):
        remove_arguments(rewriter, body, numbers)
    rewriter.set_attrs(function, _segments.spread(function, "arg_attrs", forms))
    _set_signature(rewriter, function, _segments.flat(forms), signature.results)


@partial(rewriter="edits")
def remove_outputs(rewriter: Rewriter, function: Operation, numbers: list[int]) -> None:
    """Removes results from a function's type, returns and `res_attrs`."""
    signature = _signature(function)
    forms = _without(signature.results, numbers)
    name = known_op(function.name).returns_with or f"{function.dialect}.return"
    ends = [block.last for region in function.regions for block in region.blocks]
    returns = [end for end in ends if end and end.operands and not end.successors]
    for end in returns:
        if end.name != name or len(end.operands) != len(forms):
            raise Inapplicable("it is not known what '{}' returns", end.name)
    for end in returns:
        remove_operands(rewriter, end, numbers)
    rewriter.set_attrs(function, _segments.spread(function, "res_attrs", forms))
    _set_signature(rewriter, function, signature.inputs, _segments.flat(forms))


@partial(rewriter="edits")
def add_inputs(
    rewriter: Rewriter, function: Operation, types: list[Type]
) -> list[Value]:
    """Gives a function more arguments, at the end. A declaration gives no values."""
    signature = _signature(function)
    body = _entry(function, signature)
    _pad(rewriter, function, "arg_attrs", len(types))
    _set_signature(rewriter, function, [*signature.inputs, *types], signature.results)
    return [rewriter.add_argument(body, type) for type in types] if body else []


@partial(rewriter="edits")
def add_outputs(rewriter: Rewriter, function: Operation, types: list[Type]) -> None:
    """Gives a function more results, at the end. Its returns are the rule's to edit."""
    signature = _signature(function)
    _pad(rewriter, function, "res_attrs", len(types))
    _set_signature(rewriter, function, signature.inputs, [*signature.results, *types])


def _signature(function: Operation) -> FunctionType:
    signature = signature_of(function)
    if signature is None:
        raise Inapplicable("'{}' has no built-in function type", function.name)
    return signature


def _entry(function: Operation, signature: FunctionType) -> Block | None:
    block = function.regions[0].first if function.regions else None
    if block is not None and entry_arguments(function, signature) is None:
        raise Inapplicable("the arguments of '{}' differ from its type", function.name)
    return block


def _set_signature(
    rewriter: Rewriter,
    function: Operation,
    inputs: Sequence[Type],
    results: Sequence[Type],
) -> None:
    rewriter.set_attr(
        function, "function_type", TypeAttr(FunctionType(inputs, results))
    )


def _pad(rewriter: Rewriter, function: Operation, name: str, count: int) -> None:
    if isinstance(entries := function.get_attr(name), ArrayAttr):
        padded = ArrayAttr([*entries.elements, *[DictionaryAttr({})] * count])
        rewriter.set_attr(function, name, padded)


def _without(items: Sequence[_T], numbers: list[int]) -> list[list[_T]]:
    """For each item a list of just that, or an empty one if it is among `numbers`."""
    dropped = set(numbers)
    if not all(0 <= number < len(items) for number in dropped):
        raise Inapplicable("{} are not all positions among {}", numbers, len(items))
    return [[] if number in dropped else [item] for number, item in enumerate(items)]
