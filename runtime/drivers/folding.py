"""Asking a fold what an op becomes, and carrying that out as the greedy driver does."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.core import Operation, Value
from regraft.runtime.ir.types import OpaqueType
from regraft.runtime.rewrite.rules import Fold, Materializer, Undefined

if TYPE_CHECKING:
    from regraft.runtime.rewrite.rewriter import Rewriter

Targets: TypeAlias = dict[Value, Value | Attribute]
"""What the results that are not kept become."""
CarryOut: TypeAlias = "Callable[[Operation, Targets, Rewriter], object]"


def _fold_greedily(op: Operation, targets: Targets, rewriter: Rewriter) -> None:
    """If a needed value cannot be had, only in-place edits stay."""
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
    created = rewriter.record.created
    known = len(created)
    answer = fold.fold(op, rewriter)
    if len(created) > known:
        raise rewriter.error(f"a fold builds no ops, but it built '{created[-1].name}'")
    if not answer or answer is True:
        return answer
    targets = _targets(op, answer, rewriter)
    return carry_out(op, targets, rewriter) if targets else True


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
            if not (
                rewriter.has_trait(op, "constant") and op.get_attr("value") is target
            ):
                targets[result] = target
        elif target is not None:
            raise rewriter.error(f"{target!r} is not a value, an attribute or None")
    return targets


def comes_too_early(user: Operation, target: Value | Attribute) -> bool:
    """Whether `user` is, or is before, the definition of `target`, as in a graph."""
    definer = target.op if isinstance(target, Value) else None
    return (
        definer is not None
        and user.parent is definer.parent
        and not definer.is_before(user)
    )


def _builders(
    op: Operation, needed: Targets, rewriter: Rewriter
) -> dict[Value, Materializer] | None:
    """A materializer for each constant, or None unless all is there and well typed."""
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
