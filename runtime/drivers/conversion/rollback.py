"""The driver with rollback: a depth-first search for a way to make each op legal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final, NamedTuple

from regraft.runtime.drivers.conversion import explaining
from regraft.runtime.drivers.conversion.folds import NO_VALUES, fold_with_rollback
from regraft.runtime.drivers.conversion.run import Attempt, ConversionRun, Folding
from regraft.runtime.rewrite.faults import report
from regraft.runtime.rewrite.rules import Fold, Mismatch, Rule
from regraft.runtime.rewrite.statuses import DEPENDS
from regraft.runtime.rewrite.undo import unwind
from regraft.runtime.support.diagnostics import Diagnostic, note

if TYPE_CHECKING:
    from regraft.runtime.drivers.budget import Budget
    from regraft.runtime.ir import Operation
    from regraft.runtime.rewrite.casting import Casting


_SHORT_LOG: Final = 1000


class _AppliedRule(NamedTuple):
    """A rule that was applied. It is undone unless all it built or edited becomes legal."""

    rule: Rule
    op: Operation
    others: Iterator[Attempt]
    """What is left to try on `op`."""
    later: list[Operation]
    """The ops that wait for their turn after `op`."""
    log_length: int
    kept_length: int


class RollbackRun(ConversionRun):
    """The search has a stack of its own, so chains of rules may be of any length."""

    __slots__ = (
        "_carry_out_fold",
        "_chapters",
        "_entered",
        "_kept",
        "_log",
        "_notes",
        "_steps",
        "_waiting",
        "forgets",
    )

    def __init__(
        self, casting: Casting, budget: Budget, *, full: bool, fold: Folding
    ) -> None:
        super().__init__(casting, budget, full=full, fold=fold)
        assert casting.editor.log is not None
        self._log = casting.editor.log
        self._carry_out_fold = fold_with_rollback
        self.forgets = False
        """Whether the log is needed only for the search, and not after a failure."""
        self._kept: list[Rule] = []
        self._steps: list[_AppliedRule] = []
        self._entered: set[Rule] = set()
        self._waiting: list[Operation] = []
        self._notes: list[Diagnostic] | None = None
        # Where the notes on each op begin. They go if it is legalized after all.
        self._chapters: dict[Operation, int] = {}

    def applied(self) -> dict[Rule, int]:
        return Counter(self._kept)

    def sweep(self, ops: list[Operation]) -> None:
        target, exempt, steps = self.target, self.target.exempt, self._steps
        # This driver has no use for the worklist, so spare the edits from filling it.
        self._editor.record.mark_waiting(ops)
        todo = self._waiting = ops[::-1]
        ops.clear()
        while True:
            if not todo:
                if not steps:
                    return
                todo = self._close(succeeded=True).later
                continue
            if self.forgets and not steps and len(self._log) > _SHORT_LOG:
                self._log.clear()
                self._owed.forget_undoing()
            op = todo.pop()
            status = target[op.name]
            if not status or op.erased:
                continue
            if (status == DEPENDS or exempt) and not target.judge(op):
                continue
            attempts = iter(
                self._attempts(op) if self._notes is None else self._tell(op)
            )
            while (following := self._advance(op, attempts, todo)) is None:
                if not steps:
                    target.doubtful[op] = None
                    break
                step = self._close(succeeded=False)
                op, attempts, todo = step.op, step.others, step.later
                if self._notes is None:
                    self._owed.prepare(op, self._dispatch[op.name][3])
            else:
                todo = following

    def _advance(
        self, op: Operation, attempts: Iterator[Attempt], later: list[Operation]
    ) -> list[Operation] | None:
        """Apply the next rule that matches. Returns the ops to legalize next, or None."""
        rewriter, log, notes = self._rewriter, self._log, self._notes
        editor = self._editor
        record = editor.record
        for rule, attempt in attempts:
            if rule in self._entered:
                if notes is not None:
                    why = "it is being applied already, and has no `recursion`"
                    notes.append(
                        note(f"'{rule.name}' is not tried: {why}", rule.place())
                    )
                continue
            mark = len(log)
            editor.rule = rule
            editor.root = editor.cursor = op
            try:
                answer = attempt(op, rewriter)
            except Exception as error:
                raise report(error, editor.rule, op) from error
            if record.changed and (answer is True or _stands(rule, answer)):
                break
            if len(log) > mark:
                self._undo(mark)
            if notes is not None:
                notes.append(explaining.declined(rule, op, answer))
        else:
            return None

        self._kept.append(rule)
        self._pay(rule, op, len(self._waiting))
        created, modified, target = record.created, record.modified, self.target
        if op.erased and not modified and notes is None:
            for new in created:
                if target[new.name]:
                    break
            else:
                created.clear()
                return later
        needs = [*dict.fromkeys([*created, *modified, op])]
        created.clear()
        modified.clear()
        if isinstance(rule, Fold) and not op.erased:
            # An edit in place stays, whatever becomes of the op.
            later.append(op)
            return later
        self._steps.append(
            _AppliedRule(rule, op, attempts, later, mark, len(self._kept) - 1)
        )
        self._owed.revocable = True
        if not rule.recursion and not isinstance(rule, Fold):
            self._entered.add(rule)
        needs.reverse()
        return needs

    def _close(self, *, succeeded: bool) -> _AppliedRule:
        step = self._steps.pop()
        self._owed.revocable = bool(self._steps)
        self._entered.discard(step.rule)
        if succeeded and self._notes is not None:
            del self._notes[self._chapters[step.op] :]
        if not succeeded:
            undone = len(self._kept) - step.kept_length
            del self._kept[step.kept_length :]
            self._undo(step.log_length)
            self._budget.waste(undone, step.rule, step.op)
        return step

    def _undo(self, mark: int) -> None:
        self._owed.hide()
        unwind(self._log, mark)
        record = self._editor.record
        record.changed = False
        record.created.clear()
        record.edited.clear()
        record.modified.clear()

    # Explaining: the search runs again on the op that failed, and takes notes.

    def _story(self, op: Operation) -> list[Diagnostic]:
        self._notes = []
        self.sweep([op])
        return self._notes

    def _tell(self, op: Operation) -> list[Attempt]:
        """Begin the notes on `op`. Gives every rule, also those that cannot match."""
        notes, attempts = self._notes, self._plan(op.name, None)
        assert notes is not None
        self._chapters[op] = len(notes)
        if self._steps:
            rule, root = self._steps[-1][:2]
            message = f"'{rule.name}' applies to '{root.name}', but leaves '{op.name}'"
            notes.append(note(f"{message}, which must be legalized", rule.place()))
        notes.append(explaining.why_not_legal(op, self.target))
        if not attempts:
            notes.append(explaining.no_rules(op))
        return attempts


def _stands(rule: Rule, answer: object) -> bool:
    """Whether the edits of a rule that gave `answer` are kept."""
    if isinstance(rule, Fold):
        return answer is not NO_VALUES
    return answer is not False and not isinstance(answer, Mismatch)
