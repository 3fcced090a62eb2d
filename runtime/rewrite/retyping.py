"""Converting all the types of an op, whatever the op is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from regraft.runtime.ir import Operation, Value
from regraft.runtime.ir.attributes import Attribute, TypeAttr
from regraft.runtime.ir.segments import (
    Forms,
    flat,
    operand_sizes,
    resized,
    spread,
    with_changes,
)
from regraft.runtime.ir.types import FunctionType, Type
from regraft.runtime.rewrite.casts import have_types
from regraft.runtime.rewrite.converted_types import entry_arguments, signature_of

if TYPE_CHECKING:
    from regraft.runtime.rewrite.casting import Casting
    from regraft.runtime.rewrite.rewriter import Rewriter


def retype(op: Operation, casting: Casting) -> None:
    """Convert `op` in place, or build it anew if its results change."""
    casting.rewriter._check_editable(op)
    types = casting.types
    if casting.owed.allowed and _retype_one_to_one(op, casting):
        return
    casting.owed.pay_for(op)
    operands = [casting.parts([value]) for value in op.operands]
    results = [types.of_value(value) for value in op.results]
    changes = operand_sizes(op, operands)
    changes |= resized(op, "resultSegmentSizes", results)
    inputs: Forms = operands
    outputs = results
    if (signature := signature_of(op)) is not None:
        arguments = entry_arguments(op, signature) or signature.inputs
        inputs = forms = [types.of_all([argument]) for argument in arguments]
        outputs = [types.of_type(type) for type in signature.results]
        changes["function_type"] = TypeAttr(FunctionType(flat(forms), flat(outputs)))
    changes |= spread(op, "arg_attrs", inputs) | spread(op, "res_attrs", outputs)

    for region in op.regions:
        casting.rewriter.converted_region(region)
    for block in op.successors:
        casting.convert_block(block)
    values = flat(operands)
    if have_types(op.results, flat(results)) and all(len(r) == 1 for r in results):
        if casting.owed.release(op) and values == op.operands:
            casting.editor.assign_operands(op, values)
        _edit(op, values, changes, casting.rewriter)
    else:
        op = _rebuild(op, values, results, changes, casting.rewriter)
    if types.by_value:
        casting.retyped_by_value.append(op)
    if signature is not None and not types.are_legal(op):
        types.retyped.add(op)
        if casting.editor.log is not None:
            casting.editor.log.append((types.retyped.discard, op))


def _retype_one_to_one(op: Operation, casting: Casting) -> bool:
    """The usual case, in which no attribute changes. False if the op is not like that."""
    one_to_one, owed = casting.one_to_one, casting.owed
    if op.regions or op.get_attr("function_type") is not None:
        return False
    for value in op.operands:
        if value.type not in one_to_one:
            return False
    stays = True
    for value in op.results:
        stays = stays and one_to_one.get(value.type) is value.type
    values = casting.parts(op.operands)
    if not stays:
        named, properties = op.attributes, op.properties
        new = owed.replace(op, op.name, values, None, named, properties, op.location)
        return new is not None
    for block in op.successors:
        casting.convert_block(block)
    if owed.release(op) or values != op.operands:
        casting.editor.assign_operands(op, values)
    return True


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
        flat(results),
        regions=op.regions,
        successors=op.successors,
        location=op.location,
    )
    # Not through `create`, which would make properties of declared attributes.
    new.attributes, new.properties = with_changes(op, changes)
    rewriter.replace(op, new)
    return new


def set_operand_parts(
    op: Operation, operands: Sequence[Sequence[Value]], rewriter: Rewriter
) -> None:
    """Put a group of values in the place of each operand."""
    _edit(op, flat(operands), operand_sizes(op, operands), rewriter)
