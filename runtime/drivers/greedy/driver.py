"""The greedy driver, and its two smaller forms: a list of ops, and a single walk."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from regraft.runtime.drivers.arguments import Rules, as_rule_set, check_choice
from regraft.runtime.drivers.budget import Budget, Progress
from regraft.runtime.drivers.cleanup import erase_unreachable_blocks, hoist_constants
from regraft.runtime.drivers.foreign import takes_modules
from regraft.runtime.drivers.greedy.worklist import Worklist
from regraft.runtime.drivers.result import Result, by_name
from regraft.runtime.drivers.scope import Scope
from regraft.runtime.ir import Operation, Region
from regraft.runtime.rewrite.rewriter import Rewriter
from regraft.runtime.rewrite.rules import Fold, Pattern, TypeConversion
from regraft.runtime.support.collector import paused_collector

if TYPE_CHECKING:
    from regraft.runtime.rewrite.listener import Listener
    from regraft.runtime.rewrite.ruleset import RuleSet
    from regraft.runtime.rewrite.undo import Transaction

_SWEEPS_IN_ORDER = 10
"""MLIR gives up after this many sweeps. Our later ones alternate their order."""


@takes_modules()
def apply_greedy(
    target: Operation | Region,
    rules: Rules,
    *,
    order: Literal["top-down", "bottom-up"] = "top-down",
    max_iterations: int | None = None,
    max_rewrites: int | None = None,
    cleanup: bool = True,
    share_constants: bool = True,
    cse: bool = False,
    listener: Listener | None = None,
    progress: Progress | None = None,
    transaction: Transaction | None = None,
) -> Result:
    """Apply rules to the ops inside `target`, in sweeps, until one changes nothing.

    With `cse`, equal pure ops are then merged, and the sweeps go on if any were.
    """
    check_choice("order", order, "top-down", "bottom-up")
    if max_iterations is not None and max_iterations < 1:
        raise ValueError("max_iterations must be at least 1")
    rewriter, scope = _rewriter(rules, listener, transaction), _scope_inside(target)
    constants = {n for n, op in rewriter.definitions.items() if "constant" in op.traits}
    # A local pattern that failed on an op can match it only after an edit upstream of it.
    may_skip = (
        max_iterations is None and order == "top-down" and _are_local(rewriter.rules)
    )
    with paused_collector():
        ops, notable = scope.survey(constants)
        budget = Budget(len(ops), max_rewrites, progress)
        worklist = Worklist(rewriter, scope, budget, erase_dead=cleanup, ancestors=True)
        changed = converged = False
        sweeps = 0
        while not converged:
            if cleanup and _clean(notable, scope, rewriter, share_constants):
                changed, (ops, notable) = True, scope.survey(constants)
            if sweeps == max_iterations:
                changed |= cse and _merge(scope, rewriter)
                break
            sweeps += 1
            # A chain of rewrites that runs against the sweep's order would need one sweep
            # for each, so late sweeps alternate their direction.
            turns = max_iterations is None and sweeps > _SWEEPS_IN_ORDER and sweeps % 2
            top_down = (order == "top-down") != bool(turns)
            if top_down:
                ops.reverse()
            else:
                ops = _post_order(ops)
            edited = worklist.run(ops, sweep_follows=max_iterations is None)
            changed |= edited
            converged = not edited or (may_skip and top_down and worklist.kept_ahead)
            if converged and cse and _merge(scope, rewriter):
                changed, converged = True, False
            if not converged:
                ops, notable = scope.survey(constants)
        return _finish(rewriter, budget, changed=changed, converged=converged)


@takes_modules(lambda module: module.walk()[1:])
def apply_to_ops(
    ops: Iterable[Operation],
    rules: Rules,
    *,
    strictness: Literal["any", "existing-and-new", "existing"] = "any",
    max_rewrites: int | None = None,
    cleanup: bool = True,
    listener: Listener | None = None,
    progress: Progress | None = None,
    transaction: Transaction | None = None,
) -> Result:
    """Apply rules to `ops` in order, and to ops that edits affect, but no ancestors.

    `strictness` says which of those may be visited. None is outside the closest region
    around all of `ops`. Cleanup here only erases dead ops.
    """
    check_choice("strictness", strictness, "any", "existing-and-new", "existing")
    allowed = dict.fromkeys(ops)

    def welcome(created: list[Operation]) -> None:
        allowed.update(dict.fromkeys(created))

    budget = Budget(len(allowed), max_rewrites, progress)
    rewriter = _rewriter(rules, listener, transaction)
    worklist = Worklist(
        rewriter,
        _scope_around(allowed),
        budget,
        erase_dead=cleanup,
        ancestors=False,
        admit=None if strictness == "any" else allowed.__contains__,
        welcome=welcome if strictness == "existing-and-new" else None,
    )
    with paused_collector():
        changed = worklist.run([*reversed(allowed)])
        return _finish(rewriter, budget, changed=changed, converged=True)


@takes_modules()
def apply_walk(
    target: Operation | Region,
    rules: Rules,
    *,
    listener: Listener | None = None,
    progress: Progress | None = None,
    transaction: Transaction | None = None,
) -> Result:
    """Try the rules once on each op inside `target`, in post-order, with no cleanup.

    New ops are not visited, so the walk has converged only if it changed nothing.
    """
    rewriter, scope = _rewriter(rules, listener, transaction), _scope_inside(target)
    with paused_collector():
        ops = _post_order(scope.walk())
        budget = Budget(len(ops), len(ops), progress)
        unvisited = dict.fromkeys(ops, True)
        changed = Worklist(
            rewriter,
            scope,
            budget,
            erase_dead=False,
            ancestors=False,
            admit=lambda op: unvisited.pop(op, False),
        ).run(ops[::-1])
        return _finish(rewriter, budget, changed=changed, converged=not changed)


def _are_local(rules: RuleSet) -> bool:
    editing = Pattern | Fold | TypeConversion
    return all(rule.local for rule in rules if isinstance(rule, editing))


def _rewriter(
    rules: Rules, listener: Listener | None, transaction: Transaction | None
) -> Rewriter:
    return Rewriter(as_rule_set(rules), listener=listener, transaction=transaction)


def _finish(
    rewriter: Rewriter, budget: Budget, *, changed: bool, converged: bool
) -> Result:
    if changed and rewriter._casting is not None:
        from regraft.runtime.drivers.conversion.reconcile import reconcile

        reconcile(rewriter._casting)
    return Result(changed=changed, converged=converged, applied=by_name(budget.applied))


def _scope_inside(target: Operation | Region) -> Scope:
    return Scope([target] if isinstance(target, Region) else target.regions)


def _scope_around(ops: Iterable[Operation]) -> Scope:
    """The closest region around all of `ops`, or else their outermost ones."""
    paths: dict[Region, list[Region]] = {}
    for op in ops:
        if op.parent is None or op.parent.parent is None:
            raise ValueError(f"{op!r} is in no region")
        if op.parent.parent not in paths:
            blocks = [around.parent for around in (op, *op.ancestors())]
            paths[op.parent.parent] = [b.parent for b in blocks[::-1] if b and b.parent]
    common = [
        level[0] for level in zip(*paths.values(), strict=False) if len(set(level)) == 1
    ]
    return Scope(common[-1:] or [path[0] for path in paths.values()])


def _clean(ops: list[Operation], scope: Scope, rewriter: Rewriter, share: bool) -> bool:
    """The cleanup between sweeps. True if it changed anything."""
    rewriter._editor.rule = rewriter._editor.root = None
    erase_unreachable_blocks(ops, scope, rewriter)
    if share:
        hoist_constants(ops, scope, rewriter)
    return _has_changed(rewriter)


def _merge(scope: Scope, rewriter: Rewriter) -> bool:
    """Merge common subexpressions. True if there were any."""
    from regraft.runtime.drivers.cse import merge_equal_ops

    rewriter._editor.rule = rewriter._editor.root = None
    merge_equal_ops(scope.regions, rewriter, erase_unused=False)
    return _has_changed(rewriter)


def _has_changed(rewriter: Rewriter) -> bool:
    changed = rewriter._editor.record.changed
    rewriter._editor.record.clear()
    return changed


def _post_order(pre_order: list[Operation]) -> list[Operation]:
    found: list[Operation] = []
    open_ops: list[Operation] = []
    for op in pre_order:
        parent = op.parent_op
        while open_ops and open_ops[-1] is not parent:
            found.append(open_ops.pop())
        open_ops.append(op)
    return found + open_ops[::-1]
