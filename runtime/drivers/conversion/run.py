"""What the two conversion drivers share: all but the sweep over the ops."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeAlias

from regraft.runtime.drivers.budget import MAX_DEPTH
from regraft.runtime.drivers.conversion import explaining
from regraft.runtime.drivers.conversion.legality import ILLEGAL, LEGAL, Target
from regraft.runtime.drivers.conversion.reconcile import (
    check_placeholders,
    materialize,
    tidy,
    user_of,
)
from regraft.runtime.drivers.folding import CarryOut, apply_fold
from regraft.runtime.rewrite.casts import CAST
from regraft.runtime.rewrite.faults import note_at, report
from regraft.runtime.rewrite.rules import Fold, Rule
from regraft.runtime.support.diagnostics import Diagnostic, note

if TYPE_CHECKING:
    from regraft.runtime.drivers.budget import Budget
    from regraft.runtime.ir.core import Operation
    from regraft.runtime.rewrite.casting import CastingRewriter
    from regraft.runtime.rewrite.rewriter import Rewriter
    from regraft.runtime.rewrite.ruleset import Matcher, Shortlist

Folding: TypeAlias = Literal["before", "after", "never"]
Attempt: TypeAlias = "tuple[Rule, Callable[[Operation, Rewriter], object]]"
_Dispatch: TypeAlias = (
    "tuple[Matcher | None, list[Attempt], dict[Shortlist, list[Attempt]]]"
)


class Run:
    """One conversion. If it is `full`, ops of which no rule speaks must go as well."""

    _carry_out_fold: CarryOut

    def __init__(
        self, rewriter: CastingRewriter, budget: Budget, *, full: bool, fold: Folding
    ) -> None:
        rewriter.converting = True
        rewriter.record.wants_released = False
        self.target = Target(rewriter)
        self._rewriter = rewriter
        self._budget = budget
        self._full = full
        self._fold = fold
        self._dispatch: dict[str, _Dispatch] = {}
        self._last_rewrite: tuple[Rule, Operation] | None = None

    def sweep(self, ops: list[Operation]) -> None:
        """Try to legalize `ops`, in order. Those that fail become doubtful."""
        raise NotImplementedError

    def applied(self) -> dict[Rule, int]:
        """How often each rule was applied and not undone."""
        raise NotImplementedError

    def _story(self, op: Operation) -> list[Diagnostic]:
        """The notes that say why `op` cannot be legalized."""
        raise NotImplementedError

    def confine(self) -> None:
        """Keep to the ops given and those built for them, which are not all of the IR."""

    def blame(self, stuck: list[Operation]) -> set[Operation]:
        """The ops, of those given to the run, on whose account `stuck` are there."""
        return set(stuck)

    def convert(self, ops: list[Operation]) -> None:
        """Legalize `ops` and reconcile the casts, or raise the error."""
        if stuck := self.legalize(ops):
            raise explaining.not_legalized(stuck[0], self._story(stuck[0]))
        if not self._rewriter.casts.kinds:
            return
        # What materializations build gets one chance, lest each call for the next.
        if built := self._reconcile():
            self.legalize(list(built))
            built |= self._reconcile()
        for op, origin in built.items():
            if not op.erased and self._must_go(op):
                notes = [explaining.why_not_legal(op, self.target), *origin]
                raise explaining.not_legalized(op, notes)
        rule = self.target.rule_naming(CAST)
        for cast in self._rewriter.casts.kinds:
            if cast is not None and not cast.erased:
                if self._full or (rule and not self.target.allows(rule, cast)):
                    raise explaining.leftover_cast(cast, self._rewriter)

    def legalize(self, ops: list[Operation]) -> list[Operation]:
        """Give the ops that must go and cannot.

        An op is not given up at once, nor trusted for good: the rules for later ops may
        erase it, open a way for it, or change what its legality depends on.
        """
        self.sweep(ops)
        self._budget.note_empty_list()
        doubtful, done = self.target.doubtful, None
        while True:
            stuck = [op for op in [*doubtful] if not op.erased and self._must_go(op)]
            if not stuck or done == (done := self.applied()):
                return stuck
            if self._last_rewrite is not None:
                self._budget.fuel -= len(doubtful) // 16
                if self._budget.fuel < 0:
                    self._budget.renew(*self._last_rewrite, len(stuck))
            self.sweep(stuck)

    def _must_go(self, op: Operation) -> bool:
        status = self.target.judge(op)
        return status == ILLEGAL or (self._full and status != LEGAL)

    def _reconcile(self) -> dict[Operation, list[Diagnostic]]:
        """Gives the ops that materializations built and that must go, with their notes."""
        rewriter, record = self._rewriter, self._rewriter.record
        casts = tidy(rewriter)
        check_placeholders(casts, rewriter)
        built = {}
        for cast in casts:
            record.created.clear()
            user = user_of(cast, rewriter)
            if rule := materialize(cast, rewriter):
                for op in filter(self._must_go, record.created):
                    built[op] = [
                        note(
                            f"'{rule.name}' built it in place of a cast", rule.place()
                        ),
                        note_at(user, f"'{user.name}' needs it here"),
                    ]
        record.clear()
        return built

    def _attempts(self, op: Operation) -> list[Attempt]:
        """The rules to try on `op`, in order."""
        name = op.name
        if (dispatch := self._dispatch.get(name)) is None:
            matcher = self._rewriter.rules.matcher(name)
            dispatch = self._dispatch[name] = matcher, self._plan(name, ()), {}
        matcher, attempts, plans = dispatch
        if matcher is None:
            return attempts
        try:
            shortlist = matcher(op, self._rewriter)
        except Exception as error:
            raise report(error, None, op) from error
        if (plan := plans.get(shortlist)) is None:
            plan = plans[shortlist] = self._plan(name, shortlist)
        return plan

    def _plan(self, name: str, shortlist: Shortlist | None) -> list[Attempt]:
        folds: list[Attempt] = []
        patterns: list[Attempt] = []
        for rule in self._rewriter.rules.candidates(name, shortlist):
            if not isinstance(rule, Fold):
                patterns.append((rule, rule.match_and_rewrite))
            elif self._fold != "never":
                attempt = partial(apply_fold, rule, carry_out=self._carry_out_fold)
                folds.append((rule, attempt))
        return folds + patterns if self._fold == "before" else patterns + folds

    def _pay(self, rule: Rule, op: Operation, waiting: int) -> None:
        """Count the rewrite that is in the record, and tell the listener of it."""
        rewriter, budget = self._rewriter, self._budget
        record, applied = rewriter.record, budget.applied
        applied[rule] = applied.get(rule, 0) + 1
        self._last_rewrite = rule, op
        if rewriter.listener is not None:
            rewriter.listener.rule_applied(rule, op)
        effort = record.effort + len(op.operands) + 4 * len(record.created)
        record.changed, record.effort = False, 0
        if record.edited or record.reshaped:
            effort += len(record.edited) + self._check_depth(rule, op)
            record.edited.clear()
            record.rewired.clear()
            record.reshaped = False
        budget.fuel -= 1 if effort < 32 else 1 + effort // 32
        if budget.fuel < 0:
            budget.renew(rule, op, waiting)

    def _check_depth(self, rule: Rule, op: Operation) -> int:
        """Gives the effort that it took."""
        owners = [new for new in self._rewriter.record.created if new.regions]
        depth = sum(1 for _ in owners[-1].ancestors()) if owners else 0
        if depth > MAX_DEPTH:
            raise self._budget.too_deep(rule, op)
        return depth // 32
