"""What the two conversion drivers share: all but the sweep over the ops."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeAlias

from regraft.runtime.drivers.budget import EFFORT_PER_UNIT, MAX_DEPTH
from regraft.runtime.drivers.conversion import explaining
from regraft.runtime.drivers.conversion.legality import Target
from regraft.runtime.drivers.conversion.reconcile import (
    check_placeholders,
    materialize,
    tidy,
    user_of,
)
from regraft.runtime.drivers.folding import CarryOut, apply_fold
from regraft.runtime.rewrite.casts import CAST
from regraft.runtime.rewrite.faults import note_at, report
from regraft.runtime.rewrite.owed_casts import SEES_ROOT
from regraft.runtime.rewrite.real_uses import counting_through
from regraft.runtime.rewrite.rules import Fold, Rule
from regraft.runtime.rewrite.statuses import ILLEGAL, LEGAL
from regraft.runtime.support.diagnostics import Diagnostic, note

if TYPE_CHECKING:
    from regraft.runtime.drivers.budget import Budget
    from regraft.runtime.ir import Operation
    from regraft.runtime.rewrite.casting import Casting
    from regraft.runtime.rewrite.rewriter import Rewriter
    from regraft.runtime.rewrite.ruleset import Matcher, Shortlist

Folding: TypeAlias = Literal["before", "after", "never"]
Attempt: TypeAlias = "tuple[Rule, Callable[[Operation, Rewriter], object]]"
_Dispatch: TypeAlias = (
    "tuple[Matcher | None, list[Attempt], dict[Shortlist, list[Attempt]], int]"
)


class ConversionRun:
    """One conversion. If it is `full`, ops that no legality rule covers must go as well."""

    __slots__ = (
        "_budget",
        "_casting",
        "_dispatch",
        "_editor",
        "_fold",
        "_full",
        "_last_rewrite",
        "_owed",
        "_rewriter",
        "target",
    )

    _carry_out_fold: CarryOut

    def __init__(
        self, casting: Casting, budget: Budget, *, full: bool, fold: Folding
    ) -> None:
        casting.editor.record.wants_released = False
        self.target = Target(casting)
        self._casting = casting
        self._rewriter = casting.rewriter
        self._editor = casting.editor
        self._owed = casting.owed
        self._budget = budget
        self._full = full
        self._fold = fold
        self._dispatch: dict[str, _Dispatch] = {}
        self._last_rewrite: tuple[Rule, Operation] | None = None

    def sweep(self, ops: list[Operation]) -> None:
        """Try to legalize `ops`, in order. Those that fail join `target.doubtful`.

        It empties the list, so that the memory of a replaced op can be used again.
        """
        raise NotImplementedError

    def applied(self) -> dict[Rule, int]:
        """How often each rule was applied and not undone."""
        raise NotImplementedError

    def _story(self, op: Operation) -> list[Diagnostic]:
        """The notes that say why `op` cannot be legalized."""
        raise NotImplementedError

    def confine(self) -> None:
        """Visit only the given ops and those built for them, not the IR around them."""

    def blame(self, stuck: list[Operation]) -> set[Operation]:
        """The `stuck` ops, and the original ops whose rewrites built them."""
        return set(stuck)

    def convert(self, ops: list[Operation]) -> None:
        """Legalize `ops` and reconcile the casts, or raise the error."""
        with counting_through(self._casting):
            self._convert(ops)

    def _convert(self, ops: list[Operation]) -> None:
        if stuck := self.legalize(ops):
            raise explaining.not_legalized(stuck[0], self._story(stuck[0]))
        if not (self._casting.casts.kinds or self._casting.types.rules):
            return
        # Ops that materializations build are legalized only once. That may need new casts,
        # whose materializations could otherwise go on for ever.
        if built := self._reconcile():
            self.legalize(list(built))
            built |= self._reconcile()
        for op, origin in built.items():
            if not op.erased and self._must_go(op):
                notes = [explaining.why_not_legal(op, self.target), *origin]
                raise explaining.not_legalized(op, notes)
        rule = self.target.rule_naming(CAST)
        for cast in self._casting.casts.kinds:
            if cast is not None and not cast.erased:
                if self._full or (rule and not self.target.allows(rule, cast)):
                    raise explaining.leftover_cast(cast, self._casting)

    def legalize(self, ops: list[Operation]) -> list[Operation]:
        """Legalize `ops`, and return those that are still illegal.

        Ops that failed, or are legal only by a dynamic rule, are checked again until
        nothing changes. Rules for later ops may erase such an op, make a pattern match it,
        or change what its legality depends on.
        """
        with counting_through(self._casting):
            return self._legalize(ops)

    def _legalize(self, ops: list[Operation]) -> list[Operation]:
        self._sweep_and_cast(ops)
        self._budget.note_empty_list()
        doubtful, done = self.target.doubtful, None
        while True:
            stuck = [op for op in [*doubtful] if not op.erased and self._must_go(op)]
            if not stuck or (applied := self.applied()) == done:
                return stuck
            done = applied
            if self._last_rewrite is not None:
                self._budget.fuel -= len(doubtful) // 16
                if self._budget.fuel < 0:
                    self._budget.renew(*self._last_rewrite, len(stuck))
            self._sweep_and_cast(stuck)

    def _sweep_and_cast(self, ops: list[Operation]) -> None:
        try:
            self.sweep(ops)
        finally:
            self._owed.pay()

    def _must_go(self, op: Operation) -> bool:
        status = self.target.judge(op)
        return status == ILLEGAL or (self._full and status != LEGAL)

    def _reconcile(self) -> dict[Operation, list[Diagnostic]]:
        """Resolve the casts. Returns the illegal ops that this built, with their notes."""
        casting, record = self._casting, self._editor.record
        casts = tidy(casting)
        check_placeholders(casts, casting)
        built = {}
        for cast in casts:
            record.created.clear()
            user = user_of(cast, casting)
            if rule := materialize(cast, casting):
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
        """The rules to try on `op`, in order. It builds the casts that they may see."""
        name, owed = op.name, self._owed
        if (dispatch := self._dispatch.get(name)) is None:
            dispatch = self._dispatch[name] = self._dispatch_for(name)
        matcher, attempts, plans, sight = dispatch
        if sight == SEES_ROOT and not owed.shown:
            owed.allowed = True
        else:
            owed.prepare(op, sight)
        if matcher is None:
            return attempts
        try:
            shortlist = matcher(op, self._rewriter)
        except Exception as error:
            raise report(error, None, op) from error
        if (plan := plans.get(shortlist)) is None:
            plan = plans[shortlist] = self._plan(name, shortlist)
        return plan

    def _dispatch_for(self, name: str) -> _Dispatch:
        rules = self._rewriter.rules
        sight = self._owed.sight([*rules.candidates(name)])
        return rules.matcher(name), self._plan(name, ()), {}, sight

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
        editor, budget = self._editor, self._budget
        record, applied = editor.record, budget.applied
        applied[rule] = applied.get(rule, 0) + 1
        self._last_rewrite = rule, op
        if record.modified and self._casting.stand_ins.origins:
            self._casting.stand_ins.follow_edits()
        if editor.listener is not None:
            editor.listener.rule_applied(rule, op)
        effort = record.effort + len(op.operands) + 4 * len(record.created)
        record.changed, record.effort = False, 0
        if record.edited or record.reshaped:
            effort += len(record.edited) + self._check_depth(rule, op)
            record.edited.clear()
            record.rewired.clear()
            record.reshaped = False
        budget.fuel -= 1 if effort < EFFORT_PER_UNIT else 1 + effort // EFFORT_PER_UNIT
        if budget.fuel < 0:
            budget.renew(rule, op, waiting)

    def _check_depth(self, rule: Rule, op: Operation) -> int:
        """Refuse regions that nest too deep. Returns the effort that the check took."""
        owners = [new for new in self._editor.record.created if new.regions]
        depth = sum(1 for _ in owners[-1].ancestors()) if owners else 0
        if depth > MAX_DEPTH:
            raise self._budget.too_deep(rule, op)
        return depth // 32
