"""The conversion drivers, with rollback and one-shot, and their analysis."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, cast

from regraft.runtime.drivers.arguments import Rules, as_rule_set, check_choice
from regraft.runtime.drivers.budget import Budget, Progress
from regraft.runtime.drivers.conversion.one_shot import OneShotRun
from regraft.runtime.drivers.conversion.rollback import RollbackRun
from regraft.runtime.drivers.conversion.run import ConversionRun, Folding
from regraft.runtime.drivers.foreign import (
    MlirModule,
    copy_of,
    is_foreign,
    takes_modules,
)
from regraft.runtime.drivers.result import Result, by_name
from regraft.runtime.drivers.scope import reverse_postorder
from regraft.runtime.ir import Block, CloneMap, Operation, Region
from regraft.runtime.rewrite.casting import start_conversion
from regraft.runtime.rewrite.rewriter import Rewriter
from regraft.runtime.rewrite.undo import Transaction
from regraft.runtime.support.collector import paused_collector

if TYPE_CHECKING:
    from regraft.runtime.rewrite.listener import Listener

Subject: TypeAlias = Operation | Region | Iterable[Operation]


class Expendable(Transaction):
    """For a caller that drops the IR after an error, and so never rolls back.

    `apply_conversion` then keeps only the edits that its search may still undo.
    """


@takes_modules()
def apply_conversion(
    target: Subject,
    rules: Rules,
    *,
    mode: Literal["partial", "full"] = "partial",
    fold: Folding = "before",
    max_rewrites: int | None = None,
    listener: Listener | None = None,
    progress: Progress | None = None,
    transaction: Transaction | None = None,
) -> Result:
    """Legalize some ops and all that is in them, undoing what leads nowhere.

    After an error the IR is as it was, and the listener has heard nothing.
    """
    rewriter = Rewriter(as_rule_set(rules), listener=listener, transaction=transaction)
    with paused_collector(), rewriter.transaction():
        run, ops = _start(
            RollbackRun, target, rewriter, mode, fold, max_rewrites, progress
        )
        assert isinstance(run, RollbackRun)
        run.forgets = isinstance(transaction, Expendable) and listener is None
        run.convert(ops)
    return _result(run)


@takes_modules()
def apply_one_shot(
    target: Subject,
    rules: Rules,
    *,
    mode: Literal["partial", "full"] = "partial",
    fold: Folding = "before",
    max_rewrites: int | None = None,
    listener: Listener | None = None,
    progress: Progress | None = None,
    transaction: Transaction | None = None,
) -> Result:
    """Legalize some ops and all that is in them, with the first rule that applies.

    After an error the IR is partly converted.
    """
    rewriter = Rewriter(as_rule_set(rules), listener=listener, transaction=transaction)
    with paused_collector():
        run, ops = _start(
            OneShotRun, target, rewriter, mode, fold, max_rewrites, progress
        )
        run.convert(ops)
    return _result(run)


def analyze_conversion(
    target: Subject | MlirModule,
    rules: Rules,
    *,
    driver: Literal["conversion", "one-shot"] = "conversion",
    fold: Folding = "before",
    max_rewrites: int | None = None,
    progress: Progress | None = None,
) -> list[Any]:
    """The ops, of `target` and inside it, that are legal or could be made so.

    It converts a clone, so the IR does not change. For a module of MLIR's bindings, the
    ops are that package's.
    """
    check_choice("driver", driver, "conversion", "one-shot")
    transaction = Transaction() if driver == "conversion" else None
    rewriter = Rewriter(as_rule_set(rules), transaction=transaction)
    held = copy_of(target) if is_foreign(target) else None
    roots, mapping = _roots(held.copy if held else cast(Subject, target)), CloneMap()
    if not roots:
        return []
    with paused_collector():
        ancestor = _isolated_ancestor(roots, rewriter)
        clone = ancestor.clone(mapping)
        try:
            kind = RollbackRun if driver == "conversion" else OneShotRun
            copies = [mapping.ops[root] for root in roots]
            run, ops = _start(
                kind, copies, rewriter, "full", fold, max_rewrites, progress
            )
            for op in ops:
                if op.regions:
                    run.target.judge(op)
            entered = set(ops) - run.target.exempt
            legalizable = entered - run.blame(run.legalize(ops))
        finally:
            # Unless the ancestor is isolated, the clone uses values of the original IR.
            for op in clone.walk():
                op.drop_uses()
        found = [op for op, copy in mapping.ops.items() if copy in legalizable]
        return list(map(held.originals().__getitem__, found)) if held else found


def _start(
    kind: type[ConversionRun],
    target: Subject,
    rewriter: Rewriter,
    mode: str,
    fold: Folding,
    max_rewrites: int | None,
    progress: Progress | None,
) -> tuple[ConversionRun, list[Operation]]:
    """A run, and the ops for it in their order."""
    check_choice("mode", mode, "partial", "full")
    check_choice("fold", fold, "before", "after", "never")
    roots = _roots(target)
    ops = _in_order(roots)
    budget = Budget(len(ops), max_rewrites, progress)
    run = kind(start_conversion(rewriter), budget, full=mode == "full", fold=fold)
    if len(roots) != 1 or roots[0].parent is not None:
        run.confine()
    elif run.target.rule_for(roots[0].name) is None:
        # Nothing could replace the outermost op, so it may stay unless a rule objects.
        del ops[0]
    return run, ops


def _result(run: ConversionRun) -> Result:
    applied = by_name(run.applied())
    return Result(changed=bool(applied), converged=True, applied=applied)


def _roots(target: Subject) -> list[Operation]:
    if isinstance(target, Region):
        return [op for block in _blocks_in_order(target) for op in block.ops]
    roots = [target] if isinstance(target, Operation) else list(target)
    for op in roots:
        if op.erased:
            raise ValueError(f"{op!r} cannot be converted")
    return roots


def _in_order(roots: list[Operation]) -> list[Operation]:
    """The ops and all in them, each once, in pre-order with definitions before uses."""
    found = []
    pending = [iter(roots)]
    while pending:
        for op in pending[-1]:
            found.append(op)
            if op.regions:
                blocks = [b for region in op.regions for b in _blocks_in_order(region)]
                pending += [iter(block.ops) for block in reversed(blocks)]
                break
        else:
            pending.pop()
    return found if len(roots) == 1 else list(dict.fromkeys(found))


def _blocks_in_order(region: Region) -> list[Block]:
    if region.first is None or region.first is region.last:
        return region.blocks
    return list(dict.fromkeys(reverse_postorder(region.first) + region.blocks))


def _isolated_ancestor(ops: list[Operation], rewriter: Rewriter) -> Operation:
    """The closest isolated op around all of `ops`, or else the outermost one."""
    path = [*ops[0].ancestors()] or [ops[0]]
    heights = {op: height for height, op in enumerate(path)}
    lowest = 0
    for op in ops:
        around: Operation | None = op if op is path[-1] else op.parent_op
        while around is not None and around not in heights:
            around = around.parent_op
        if around is None:
            raise ValueError("the ops have no common ancestor")
        lowest = max(lowest, heights[around])
    isolated = (op for op in path[lowest:] if rewriter.has_trait(op, "isolated"))
    return next(isolated, path[-1])
