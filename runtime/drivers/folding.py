"""Asking a fold what an op becomes, and carrying that out as the greedy driver does."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from regraft.runtime.ir import Operation, Value
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.types import OpaqueType, Type
from regraft.runtime.rewrite.rules import Fold, Materializer, Undefined

if TYPE_CHECKING:
    from regraft.runtime.rewrite.rewriter import Rewriter
    from regraft.runtime.support.diagnostics import RegraftError

Targets: TypeAlias = dict[Value, Value | Attribute]
"""What the results that are not kept become."""
CarryOut: TypeAlias = "Callable[[Operation, Targets, Rewriter], object]"


def _fold_greedily(op: Operation, targets: Targets, rewriter: Rewriter) -> None:
    """Replace the used results. If one cannot be built, only in-place edits stay."""
    whole = len(targets) == len(op.results)
    needed = {
        result: target
        for result, target in targets.items()
        if result.uses
        and (whole or not any(comes_too_early(user, target) for user in result.uses))
    }
    values = values_for(op, needed, rewriter)
    if values is None:
        return
    if whole:
        rewriter.replace(op, [values.get(result) for result in op.results])
    else:
        for result, value in values.items():
            rewriter.replace_uses(result, value)


def apply_fold(
    fold: Fold, op: Operation, rewriter: Rewriter, carry_out: CarryOut = _fold_greedily
) -> object:
    """Try `fold` on `op`. Gives its answer, or else that of `carry_out`."""
    created = rewriter._editor.record.created
    known = len(created)
    casting = rewriter._casting
    if casting is not None and casting.adapts:
        answer = casting.ask_fold(fold, op)
    else:
        answer = fold.fold(op, rewriter)
    if len(created) > known:
        raise _building_error(rewriter)
    if not answer or answer is True:
        return answer
    targets = _targets(op, answer, rewriter)
    return carry_out(op, targets, rewriter) if targets else True


def _building_error(rewriter: Rewriter) -> RegraftError:
    built = rewriter._editor.record.created[-1]
    return rewriter.error(f"a fold builds no ops, but it built '{built.name}'")


def take_answer(op: Operation, answer: object, rewriter: Rewriter) -> None:
    """The rest of `apply_fold`, for the greedy driver, which calls the fold itself.

    The record must have listed no new op before that call.
    """
    if rewriter._editor.record.created:
        raise _building_error(rewriter)
    # Nearly every fold gives one used result another value, which needs no bookkeeping.
    if type(answer) is list and len(answer) == 1 and len(op.results) == 1:
        result, target = op.results[0], answer[0]
        if result.uses:
            if type(target) is Value:
                if target.op is not op and target.type is result.type:
                    rewriter.replace(op, [target])
                return
            if isinstance(target, Attribute) and target.type is result.type:
                if _constant_value(op, rewriter) is not target:
                    _replace_with_constant(op, target, result.type, rewriter)
                return
    if answer and answer is not True and (targets := _targets(op, answer, rewriter)):
        _fold_greedily(op, targets, rewriter)


def _replace_with_constant(
    op: Operation, value: Attribute, type: Type, rewriter: Rewriter
) -> None:
    try:
        materializer = rewriter.find_materializer(op.dialect, value, type)
    except Undefined:
        return
    rewriter._editor.cursor = op
    rewriter.replace(op, [rewriter.materialize(materializer, value, type)])


def values_for(
    op: Operation, needed: Targets, rewriter: Rewriter
) -> dict[Value, Value] | None:
    """The values, with constants built before `op`; or None, with none built."""
    builders = _builders(op, needed, rewriter)
    if builders is None:
        return None
    rewriter.set_insertion_point_before(op)
    values = {}
    for result, target in needed.items():
        if isinstance(target, Attribute):
            target = rewriter.materialize(builders[result], target, result.type)
        values[result] = target
    return values


def _targets(op: Operation, answer: object, rewriter: Rewriter) -> Targets:
    if not isinstance(answer, tuple | list) or len(answer) != len(op.results):
        raise rewriter.error(
            f"a fold must give one entry for each of the {len(op.results)} results, "
            f"not {answer!r}"
        )
    targets: Targets = {}
    for result, target in zip(op.results, answer, strict=True):
        if isinstance(target, Value):
            # Another result of the op will do only if that one stays.
            if target.op is not op or (
                target is not result and answer[target.index] in (None, target)
            ):
                targets[result] = target
        elif isinstance(target, Attribute):
            if _constant_value(op, rewriter) is not target:
                targets[result] = target
        elif target is not None:
            raise rewriter.error(f"{target!r} is not a value, an attribute or None")
    return targets


def _constant_value(op: Operation, rewriter: Rewriter) -> Attribute | None:
    """What a constant op holds: its `value`, or else the one attribute that it needs."""
    if not rewriter.has_trait(op, "constant"):
        return None
    parts = rewriter.definitions[op.name].parts
    value = op.get_attr("value")
    if value is None and parts is not None and len(parts.required) == 1:
        return op.get_attr(parts.required[0])
    return value


def comes_too_early(user: Operation, target: Value | Attribute) -> bool:
    """Whether `user` defines `target` or precedes its definition, as in a graph region."""
    definer = target.op if isinstance(target, Value) else None
    return (
        definer is not None
        and user.parent is definer.parent
        and not definer.is_before(user)
    )


def _builders(
    op: Operation, needed: Targets, rewriter: Rewriter
) -> dict[Value, Materializer] | None:
    """A materializer for each constant; None if one is missing or a type differs."""
    builders = {}
    for result, target in needed.items():
        if isinstance(target, Value):
            if target.type is not result.type:
                return None
            continue
        # Only a dialect knows which attributes stand for values of its own types.
        if (
            target.type not in (None, result.type)
            and type(result.type) is not OpaqueType
        ):
            return None
        try:
            builders[result] = rewriter.find_materializer(
                op.dialect, target, result.type
            )
        except Undefined:
            return None
    return builders
