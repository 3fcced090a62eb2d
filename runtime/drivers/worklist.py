"""The loop that takes ops off a worklist and tries rules on them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Final, TypeAlias

from regraft.runtime.drivers.budget import MAX_DEPTH
from regraft.runtime.drivers.cleanup import Purity
from regraft.runtime.drivers.folding import apply_fold
from regraft.runtime.faults import report
from regraft.runtime.ir import Block, Operation
from regraft.runtime.rules import Fold, Rule

if TYPE_CHECKING:
    from regraft.runtime.drivers.budget import Budget
    from regraft.runtime.drivers.scope import Scope
    from regraft.runtime.rewriter import Rewriter
    from regraft.runtime.ruleset import Matcher, Shortlist

_Attempt: TypeAlias = "tuple[Rule, Callable[[Operation, Rewriter], object]]"
_Plans: TypeAlias = "dict[Shortlist, list[_Attempt]]"
# For one op name: whether it may be dead, its matcher, what to try when that lists
# nothing, and what to try for its other answers.
_Dispatch: TypeAlias = "tuple[bool, Matcher | None, list[_Attempt], _Plans]"

_NO_BLOCK: Final = Block()


class Worklist:
    """Ops that wait for a visit, the last one first.

    An op that waits already keeps its place. One that is erased, unreachable or out of
    scope is dropped when its turn comes, so nothing needs to be taken off early.

    So is one that `admit` refuses. `welcome` is told of the ops that each rule built.
    """

    def __init__(
        self,
        rewriter: Rewriter,
        scope: Scope,
        budget: Budget,
        *,
        erase_dead: bool,
        ancestors: bool,
        admit: Callable[[Operation], bool] | None = None,
        welcome: Callable[[list[Operation]], None] | None = None,
    ) -> None:
        self._rewriter = rewriter
        self._scope = scope
        self._budget = budget
        self._erase_dead = erase_dead
        self._ancestors = ancestors
        self._admit = admit
        self._welcome = welcome
        self._has_run = False
        self._purity = Purity(rewriter)
        self._dispatch: dict[str, _Dispatch] = {}
        self._last_rewrite: tuple[Rule, Operation] | None = None

    def run(self, seeds: Iterable[Operation], *, sweep_follows: bool = False) -> bool:
        """Visit `seeds`, the last first, and what edits add. True if anything changed.

        Ancestors, and producers that still have users, join only once the list is
        empty. A visit to one may cost as much as its body or its uses, and so must not
        follow each of many edits there.

        If a `sweep_follows` any change, roots that outlive their rewrite join too, or a
        rule that applies to one op many times would take a sweep for each. And the
        first sweep, which does most edits, leaves those producers to the second.
        """
        record = self._rewriter.record
        skip_released = sweep_follows and not self._has_run
        self._has_run = True
        changed = False
        pending = list(seeds)
        while pending:
            self._charge(len(pending))
            survivors: list[Operation] = []
            changed |= self._drain(pending, survivors)
            self._budget.note_empty_list()
            later = self._scope.ancestors(record.blocks) if self._ancestors else []
            if sweep_follows:
                later += reversed(survivors)
            if not skip_released:
                later += reversed(record.released)
            pending = list(dict.fromkeys(later))
            record.clear()
        return changed

    def _charge(self, visits: int) -> None:
        """Pay for a round of visits that rewrites have made necessary."""
        if self._last_rewrite is not None:
            self._budget.fuel -= 1 + visits // 16
            if self._budget.fuel < 0:
                self._budget.renew(*self._last_rewrite, visits)

    def _drain(self, waiting: list[Operation], survivors: list[Operation]) -> bool:
        """Visit ops until none waits. Edits add to the list as they are made."""
        # The hot loop of every run. Locals stand in for attributes, and an idle visit
        # calls only the matcher.
        rewriter, budget, admit = self._rewriter, self._budget, self._admit
        record, listener, applied = rewriter.record, rewriter.listener, budget.applied
        dispatch, created, edited = self._dispatch, record.created, record.edited
        record.touched = waiting
        for op in waiting:
            op.seed_of = waiting
        block = _NO_BLOCK
        changed = False
        # CPython 3.11 specializes a running function only at an unconditional jump.
        while True:
            if not waiting:
                return changed
            op = waiting.pop()
            op.seed_of = None
            if op.parent is not block:
                if op.parent is None or not self._is_in_bounds(op.parent):
                    continue
                block = op.parent
            if admit is not None and not admit(op):
                continue
            try:
                dead, matcher, attempts, plans = dispatch[op.name]
            except KeyError:
                dead, matcher, attempts, plans = self._learn(op)
            if (
                dead
                and not (op.results and op.results[0].uses)
                and (
                    (len(op.results) < 2 and not op.regions and not op.successors)
                    or self._purity.is_dead(op)
                )
            ):
                rewriter.discard(op)
                changed, record.changed = True, False
                continue

            rule = None
            try:
                if matcher is not None and (shortlist := matcher(op, rewriter)):
                    if (plan := plans.get(shortlist)) is None:
                        plan = plans[shortlist] = self._plan(op.name, shortlist)
                    attempts = plan
                if not attempts:
                    continue
                for rule, attempt in attempts:
                    rewriter.rule = rule
                    rewriter.root = rewriter.cursor = op
                    attempt(op, rewriter)
                    if record.changed:
                        break
                else:
                    continue
            except Exception as error:
                raise report(error, rule and rewriter.rule, op) from error

            changed, record.changed = True, False
            applied[rule] = applied.get(rule, 0) + 1
            self._last_rewrite = rule, op
            if listener is not None:
                listener.rule_applied(rule, op)
            if op.parent is not None:
                survivors.append(op)
            if record.reshaped:
                self._scope.reshape(record.rewired)
                record.rewired.clear()
                record.reshaped = False
                block = _NO_BLOCK
            # A rewrite may touch or build any number of ops, and pays for them.
            effort, record.effort = record.effort, 0
            if created or edited:
                if self._welcome is not None:
                    self._welcome(created)
                effort += len(op.operands) + 4 * len(created) + len(edited)
                created.clear()
                edited.clear()
            budget.fuel -= 1 if effort < 32 else 1 + effort // 32
            if budget.fuel < 0:
                budget.renew(rule, op, len(waiting))

    def _is_in_bounds(self, block: Block) -> bool:
        depth = self._scope.depth(block)
        if depth > MAX_DEPTH and self._last_rewrite is not None:
            raise self._budget.too_deep(*self._last_rewrite)
        return depth > 0

    def _learn(self, op: Operation) -> _Dispatch:
        rules, name = self._rewriter.rules, op.name
        may_be_dead = self._erase_dead and self._purity.may_be_dead(op)
        self._dispatch[name] = (
            may_be_dead,
            rules.matcher(name),
            self._plan(name, ()),
            {},
        )
        return self._dispatch[name]

    def _plan(self, name: str, shortlist: Shortlist) -> list[_Attempt]:
        return [
            (r, partial(apply_fold, r) if isinstance(r, Fold) else r.match_and_rewrite)
            for r in self._rewriter.rules.candidates(name, shortlist)
        ]
