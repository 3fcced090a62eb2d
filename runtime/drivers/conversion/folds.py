"""How each conversion driver carries out a fold. `drivers.folding` has the greedy way."""

from __future__ import annotations

from typing import TYPE_CHECKING

from regraft.runtime.drivers.folding import Targets, comes_too_early, values_for
from regraft.runtime.rewrite.rules import Mismatch, Pattern

if TYPE_CHECKING:
    from regraft.runtime.drivers.conversion.legality import Target
    from regraft.runtime.ir import Operation, Value
    from regraft.runtime.rewrite.rewriter import Rewriter

NO_VALUES = Mismatch(0, "every result can be had, with its type")
"""The answer when a fold's values cannot be built. Rollback then undoes its edits."""

_PARTIAL = Mismatch(0, "the fold replaces every result, as it must with rollback")


def fold_with_rollback(op: Operation, targets: Targets, rewriter: Rewriter) -> object:
    """Replace every result, used or not, or else none."""
    if len(targets) != len(op.results):
        return _PARTIAL
    values = values_for(op, targets, rewriter)
    if values is None:
        return NO_VALUES
    rewriter.replace(op, list(values.values()))
    return True


def fold_at_once(
    target: Target, op: Operation, targets: Targets, rewriter: Rewriter
) -> object:
    """Replace the used results, unless that builds an illegal constant with no pattern."""
    needed = {result: new for result, new in targets.items() if result.uses}
    created = rewriter._editor.record.created
    known = len(created)
    with rewriter.transaction() as trial:
        values = values_for(op, needed, rewriter)
        for constant in created[known:]:
            rules = rewriter.rules.candidates(constant.name)
            if target.judge(constant) and not any(
                isinstance(r, Pattern) for r in rules
            ):
                trial.rollback()
                return Mismatch(0, "its constant is legal, or has a pattern", constant)
    if values is None:
        return NO_VALUES
    if len(targets) == len(op.results):
        rewriter.replace(op, [values.get(result) for result in op.results])
    else:
        for result, value in values.items():
            _replace_later_uses(result, value, needed[result] is value, rewriter)
    return True


def _replace_later_uses(
    old: Value, new: Value, existed: bool, rewriter: Rewriter
) -> None:
    """Skip the uses in or before the definition of `new`, as in a graph region."""
    users = [u for u in old.uses if not (existed and comes_too_early(u, new))]
    if len(users) == len(old.uses):
        rewriter.replace_uses(old, new)
        return
    for user in users:
        rewriter.set_operands(user, [new if v is old else v for v in user.operands])
