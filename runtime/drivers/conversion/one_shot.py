"""The one-shot driver: one sweep of a worklist, with edits that are never undone."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from regraft.runtime.drivers.conversion import explaining
from regraft.runtime.drivers.conversion.folds import fold_at_once
from regraft.runtime.drivers.conversion.reconcile import tidy
from regraft.runtime.drivers.conversion.run import ConversionRun, Folding
from regraft.runtime.rewrite.faults import report
from regraft.runtime.rewrite.rules import Fold, Mismatch, Rule
from regraft.runtime.rewrite.statuses import DEPENDS
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError, note

if TYPE_CHECKING:
    from regraft.runtime.drivers.budget import Budget
    from regraft.runtime.ir import Operation
    from regraft.runtime.rewrite.casting import Casting


class OneShotRun(ConversionRun):
    """Visits the ops that are not legal, and then what each rewrite builds or affects."""

    __slots__ = ("_carry_out_fold", "_inside", "_origins")

    def __init__(
        self, casting: Casting, budget: Budget, *, full: bool, fold: Folding
    ) -> None:
        super().__init__(casting, budget, full=full, fold=fold)
        self._carry_out_fold = partial(fold_at_once, self.target)
        # The rule that built each op which may be illegal, and that rule's root.
        self._origins: dict[Operation, tuple[Rule, Operation]] = {}
        # The ops that may be visited, or None if the run has all of the IR.
        self._inside: set[Operation] | None = None

    def applied(self) -> dict[Rule, int]:
        return dict(self._budget.applied)

    def convert(self, ops: list[Operation]) -> None:
        try:
            super().convert(ops)
        except RegraftError:
            tidy(self._casting)
            raise

    def legalize(self, ops: list[Operation]) -> list[Operation]:
        if self._inside is not None:
            self._inside.update(ops)
        return super().legalize(ops)

    def confine(self) -> None:
        self._inside = set()

    def sweep(self, ops: list[Operation]) -> None:
        rewriter, editor = self._rewriter, self._editor
        target, inside = self.target, self._inside
        record, exempt = editor.record, target.exempt
        created, modified = record.created, record.modified
        # One list for all sweeps, since stand-ins for constants are marked as on it.
        record.refill(ops[::-1])
        ops.clear()
        waiting = record.touched
        # CPython 3.11 specializes a running function only at an unconditional jump.
        while True:
            if not waiting:
                return
            op = waiting.pop()
            op.worklist = None
            status = target[op.name]
            if not status or op.erased or (inside is not None and op not in inside):
                continue
            if (status == DEPENDS or exempt) and not target.judge(op):
                continue
            height = len(waiting)
            for rule, attempt in self._attempts(op):
                editor.rule = rule
                editor.root = editor.cursor = op
                try:
                    answer = attempt(op, rewriter)
                except Exception as error:
                    raise report(error, editor.rule, op) from error
                if record.changed:
                    break
            else:
                target.doubtful[op] = None
                continue

            if answer is not True and not isinstance(rule, Fold):
                if answer is False or isinstance(answer, Mismatch):
                    raise rewriter.error(
                        "it edited the IR and then declined, which only the driver "
                        "with rollback can undo"
                    )
            self._pay(rule, op, height)
            if not op.erased:
                record.touch(op)
            if len(waiting) > height + 1:
                self._put_in_order(waiting, height)
            for new in created:
                if target[new.name]:
                    self._origins[new] = rule, op
            if inside is not None:
                inside.update(created, modified)
            created.clear()
            if modified:
                modified.clear()

    def _put_in_order(self, waiting: list[Operation], height: int) -> None:
        """Have new ops visited as they were built, and before those only affected."""
        created, ours = self._editor.record.created, self._casting.casts.kinds
        fresh = waiting[height:]
        del waiting[height:]
        if len(fresh) > len(created):
            built = set(created)
            waiting += [
                op for op in reversed(fresh) if op not in built and op not in ours
            ]
        waiting += reversed(created)

    def blame(self, stuck: list[Operation]) -> set[Operation]:
        blamed = set(stuck)
        for op in stuck:
            while op in self._origins and self._origins[op][1] not in blamed:
                op = self._origins[op][1]
                blamed.add(op)
        return blamed

    def _story(self, op: Operation) -> list[Diagnostic]:
        notes = [explaining.why_not_legal(op, self.target)]
        attempts = self._plan(op.name, None)
        for rule, attempt in attempts:
            self._rewriter.begin(rule, op)
            try:
                answer = attempt(op, self._rewriter)
            except Exception as error:
                raise report(error, self._editor.rule, op) from error
            notes.append(explaining.declined(rule, op, answer))
        if not attempts:
            notes.append(explaining.no_rules(op))
        while op in self._origins:
            rule, root = self._origins[op]
            message = f"'{rule.name}' built '{op.name}' for '{root.name}'"
            notes.append(note(message, rule.place()))
            op = root
        return notes
