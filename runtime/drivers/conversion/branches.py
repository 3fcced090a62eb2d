"""Making branches and their blocks agree, when rules have converted only one of them.

No definition says which operands go to a block. In MLIR's dialects they are the last.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

from regraft.runtime.ir import Block, Operation, Value
from regraft.runtime.ir.segments import flat
from regraft.runtime.ir.types import Type
from regraft.runtime.rewrite.casts import have_types
from regraft.runtime.rewrite.retyping import set_operand_parts

if TYPE_CHECKING:
    from regraft.runtime.rewrite.casting import Casting

_Form: TypeAlias = tuple[Type, tuple[Type, ...]]
"""The original type of a block argument, and what it becomes."""


def mend_branches(casting: Casting) -> None:
    """Convert the blocks of converted branches, then all branches to converted blocks."""
    edited = [op for op in casting.editor.flow.edited_branches if not op.erased]
    for op in edited:
        _convert_successors(op, casting)
    others = [
        op for block in casting.signatures for op in casting.editor.branches_to(block)
    ]
    ops = dict.fromkeys(others + edited)
    misfits = [op for op in ops if not _convert_operands(op, casting)]
    if misfits and casting.types.by_value:
        casts = [cast for cast in casting.casts.kinds if cast and not cast.erased]
        ours = {value for cast in casts for value in (*cast.operands, *cast.results)}
        for op in misfits:
            _cast_to_arguments(op, ours, casting)


def _convert_successors(op: Operation, casting: Casting) -> None:
    arguments = [value for block in op.successors for value in block.arguments]
    forms = [(value.type, casting.types.of_value(value)) for value in arguments]
    converted = _which_are_converted(op.operands, forms) or [False] * len(forms)
    blocks = {v.block: None for v, new in zip(arguments, converted, strict=True) if new}
    for block in blocks:
        assert block is not None
        casting.convert_block(block)


def _convert_operands(op: Operation, casting: Casting) -> bool:
    """Convert a branch's operands. False if they fit neither the old nor the new types."""
    forms = [form for block in op.successors for form in _history(block, casting)]
    converted = _which_are_converted(op.operands, forms)
    if converted is None:
        return False
    rest, groups = op.operands[:], list[Sequence[Value]]()
    for (old, new), done in zip(forms[::-1], converted[::-1], strict=True):
        if done or new == (old,):
            groups += [[rest.pop()] for _ in new]
        else:
            groups.append(casting.casts.target(rest.pop(), new))
    groups = [*([value] for value in rest), *reversed(groups)]
    if flat(groups) != op.operands:
        set_operand_parts(op, groups, casting.rewriter)
    return True


def _cast_to_arguments(op: Operation, ours: set[Value], casting: Casting) -> None:
    """Under `convert v: Value`, a value may become another type than its argument."""
    types = [value.type for block in op.successors for value in block.arguments]
    start = len(op.operands) - len(types)
    if start >= 0:
        operands = op.operands[:start]
        for value, type in zip(op.operands[start:], types, strict=True):
            operands.append(
                casting.casts.adapt(value, type) if value in ours else value
            )
        casting.rewriter.set_operands(op, operands)


def _which_are_converted(values: list[Value], forms: list[_Form]) -> list[bool] | None:
    """For each argument, whether `values` has its parts. None if they do not fit.

    Only types tell, and a branch may have operands of its own before those that it passes.
    Say a block took `(index, complex<f32>)` and now takes `(i64, f32, f32)`:

        (i1, i64, f32, f32)         ends in all the new types: [True, True]
        (i1, index, complex<f32>)   ends in all the old types: [False, False]
        (i1, index, f32, f32)       is read one argument at a time: [False, True]

    Whole lists are tried first, since a single type may be both old and new. Where both
    readings fit, the one that accounts for more operands wins. So an argument that became
    nothing, which always fits, counts as converted only if its old type is not there.
    """
    former, wanted = [old for old, _ in forms], flat(new for _, new in forms)
    changes = [new != (old,) for old, new in forms]
    end = len(values)
    is_former = _ends_in(values, end, former)
    if _ends_in(values, end, wanted) and (len(wanted) >= len(former) or not is_former):
        return changes
    if is_former:
        return [False] * len(forms)
    converted = []
    for old, new in reversed(forms):
        is_old = _ends_in(values, end, [old])
        if _ends_in(values, end, new) and (len(new) > 1 or not is_old):
            converted.append(True)
            end -= len(new)
        elif is_old:
            converted.append(False)
            end -= 1
        else:
            return None
    return converted[::-1]


def _history(block: Block, casting: Casting) -> list[_Form]:
    """The type of each original argument and what it became, if that still holds."""
    history = casting.signatures.get(block, [])
    if have_types(block.arguments, flat(new for _, new in history)):
        return history
    return [(value.type, (value.type,)) for value in block.arguments]


def _ends_in(values: list[Value], end: int, types: Sequence[Type]) -> bool:
    return len(types) <= end and have_types(values[end - len(types) : end], types)
