"""The loop that takes ops off a worklist and tries rules on them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Final, TypeAlias

from regraft.runtime.drivers.budget import EFFORT_PER_UNIT, MAX_DEPTH
from regraft.runtime.drivers.cleanup import Purity
from regraft.runtime.drivers.folding import apply_fold, take_answer
from regraft.runtime.ir import WIDE, Block, Operation
from regraft.runtime.rewrite.faults import report
from regraft.runtime.rewrite.real_uses import counting_through
from regraft.runtime.rewrite.rules import Fold, Mismatch, Rule

if TYPE_CHECKING:
    from regraft.runtime.drivers.budget import Budget
    from regraft.runtime.drivers.scope import Scope
    from regraft.runtime.rewrite.rewriter import Rewriter
    from regraft.runtime.rewrite.ruleset import Matcher, Shortlist

_Attempt: TypeAlias = "tuple[Rule, Callable[[Operation, Rewriter], object], bool]"
"""A rule, what tries it, and whether that only gives a fold's answer, to be carried out."""

_NO_BLOCK: Final = Block()
_BOTTOM: Final = Operation("the bottom of the worklist")
_SOMETHING: Final = (Rule,)
_MOST_VAIN_VISITS: Final = 4


class Worklist:
    """Ops that wait for a visit, the last one first.

    An op that waits already keeps its place. One that is erased, unreachable or out of
    scope is dropped when its turn comes, so nothing needs to be taken off early.

    An op that `admit` refuses is dropped too. `welcome` is told of the ops that each rule
    built.
    """

    __slots__ = (
        "_admit",
        "_ancestors",
        "_budget",
        "_erasable",
        "_erase_dead",
        "_has_run",
        "_last_rewrite",
        "_matchers",
        "_plans",
        "_purity",
        "_rewriter",
        "_scope",
        "_vain_visits",
        "_welcome",
        "kept_ahead",
    )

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
        self.kept_ahead = False
        """Whether the last run visited each op, and its users, after editing it.

        If so, and all patterns are local, another sweep would change nothing.
        """
        self._purity = Purity(rewriter)
        # By op name, and filled on demand. An op with no matcher has no rules.
        self._erasable: dict[str, bool] = {}
        self._matchers: dict[str, Matcher | None] = {}
        self._plans: dict[str, dict[Shortlist, list[_Attempt]]] = {}
        self._vain_visits: dict[Operation, int] = {}
        self._last_rewrite: tuple[Rule, Operation] | None = None

    def run(self, seeds: list[Operation], *, sweep_follows: bool = False) -> bool:
        """Visit `seeds`, the last first, and what edits add. True if anything changed.

        The list is used up. Ancestors, and producers that still have users, join only
        once it is empty. A visit to one may cost as much as its body or its uses, and
        so must not follow each of many edits there. The same goes for an op with very many
        operands or results, once a few visits to it have changed nothing.

        `sweep_follows` says that the driver sweeps again after any change. An op that a
        rule edited in place is then visited again in this sweep; otherwise a rule that
        applies to one op many times would need a sweep for each. Also, the first sweep,
        which makes most edits, then leaves producers that still have users to the second.
        """
        record = self._rewriter._editor.record
        record.wants_released = self._has_run or not sweep_follows
        self._has_run = True
        self.kept_ahead = True
        changed = False
        pending = seeds
        while pending:
            self._charge(len(pending))
            survivors: list[Operation] = []
            with counting_through(self._rewriter._casting):
                changed |= self._drain(pending, survivors)
            self._budget.note_empty_list()
            if record.revisited or not all(map(self._is_in_order, record.blocks)):
                self.kept_ahead = False
            later = self._scope.ancestors(record.blocks) if self._ancestors else []
            if sweep_follows:
                later += reversed(survivors)
            later += reversed(record.released)
            for op, visits in self._vain_visits.items():
                if visits >= _MOST_VAIN_VISITS:
                    later.append(op)
                    self.kept_ahead = False
            self._vain_visits.clear()
            pending = list(dict.fromkeys(later))
            record.clear()
        return changed

    def _is_in_order(self, block: Block | None) -> bool:
        """Whether each user of a value of `block` is sure to come after its definition."""
        owner = block.parent_op if block else None
        if block is None or owner is None or block.prev or block.next:
            return False
        definition = self._rewriter.definitions.get(owner.name)
        return definition is not None and "graph_regions" not in definition.traits

    def _charge(self, visits: int) -> None:
        """Pay for a round of visits that rewrites have made necessary."""
        if self._last_rewrite is not None:
            self._budget.fuel -= 1 + visits // 16
            if self._budget.fuel < 0:
                self._budget.renew(*self._last_rewrite, visits)

    def _drain(self, waiting: list[Operation], survivors: list[Operation]) -> bool:
        """Visit ops until none waits. Edits add to the list as they are made."""
        # The hot loop of every run. Locals stand in for attributes, an idle visit calls
        # only the matcher, and rare checks run only when the op is in another block than
        # the last.
        rewriter, budget, admit = self._rewriter, self._budget, self._admit
        editor = rewriter._editor
        record, listener, applied = editor.record, editor.listener, budget.applied
        erasable, matchers, plans = self._erasable, self._matchers, self._plans
        created, edited = record.created, record.edited
        record.touched = waiting
        if waiting[0].worklist is not waiting:
            record.mark_waiting(waiting)
        waiting.insert(0, _BOTTOM)
        block = _NO_BLOCK
        changed = False
        while True:
            op = waiting.pop()
            op.worklist = None
            if op.parent is not block:
                if op is _BOTTOM:
                    return changed
                if op.parent is None or not self._is_in_bounds(op.parent):
                    continue
                if admit is None:
                    block = op.parent
                elif not admit(op):
                    continue
            if not (op.results and op.results[0].uses):
                try:
                    dead = erasable[op.name]
                except KeyError:
                    dead = self._learn_purity(op)
                if dead:
                    if not (
                        op.regions or op.successors or len(op.results) != 1
                    ) or self._purity.is_dead(op):
                        editor.discard(op)
                        record.changed = False
                        changed = True
                        continue
                    if len(op.results) >= WIDE:
                        self._note_vain_visit(op)
            try:
                matcher = matchers[op.name]
            except KeyError:
                matcher = self._learn_rules(op.name)
            if matcher is None:
                continue
            try:
                if not (shortlist := matcher(op, rewriter)):
                    continue
            except Exception as error:
                raise report(error, None, op) from error
            try:
                plan = plans[op.name][shortlist]
            except KeyError:
                plan = self._plan(op.name, shortlist)
            for rule, attempt, answers in plan:
                editor.rule = rule
                editor.root = editor.cursor = op
                try:
                    answer = attempt(op, rewriter)
                    if answers and (type(answer) is not Mismatch or created):
                        take_answer(op, answer, rewriter)
                except Exception as error:
                    raise report(error, editor.rule, op) from error
                if record.changed:
                    break
            else:
                if len(op.operands) >= WIDE or len(op.results) >= WIDE:
                    self._note_vain_visit(op)
                continue

            record.changed = False
            changed = True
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
            # A rewrite may touch or build any number of ops, and pays for them. This is
            # the sum of `ConversionRun._pay`, inline to spare each rewrite a call.
            if created or edited:
                if self._welcome is not None:
                    self._welcome(created)
                record.effort += len(op.operands) + 4 * len(created) + len(edited)
                created.clear()
                edited.clear()
            if record.effort >= EFFORT_PER_UNIT:
                budget.fuel -= record.effort // EFFORT_PER_UNIT
            record.effort = 0
            budget.fuel -= 1
            if budget.fuel < 0:
                budget.renew(rule, op, len(waiting) - 1)

    def _note_vain_visit(self, op: Operation) -> None:
        """Count a visit that changed nothing. After a few, `op` waits a round."""
        visits = self._vain_visits[op] = self._vain_visits.get(op, 0) + 1
        if visits >= _MOST_VAIN_VISITS:
            self._rewriter._editor.record.mark_waiting([op])

    def _is_in_bounds(self, block: Block) -> bool:
        depth = self._scope.depth(block)
        if depth > MAX_DEPTH and self._last_rewrite is not None:
            raise self._budget.too_deep(*self._last_rewrite)
        return depth > 0

    def _learn_purity(self, op: Operation) -> bool:
        self._erasable[op.name] = self._erase_dead and self._purity.may_be_dead(op)
        return self._erasable[op.name]

    def _learn_rules(self, name: str) -> Matcher | None:
        """A matcher whose answer is empty only if there is nothing to try."""
        rules = self._rewriter.rules
        matcher = tree = rules.matcher(name)
        if rules.candidates(name, ()):
            matcher = _list_something if tree is None else partial(_or_something, tree)
        self._matchers[name], self._plans[name] = matcher, {}
        return matcher

    def _plan(self, name: str, shortlist: Shortlist) -> list[_Attempt]:
        rewriter = self._rewriter
        plan: list[_Attempt] = []
        for rule in rewriter.rules.candidates(name, shortlist):
            if not isinstance(rule, Fold):
                plan.append((rule, rule.match_and_rewrite, False))
            elif rewriter._casting is None:
                plan.append((rule, rule.fold, True))
            else:
                plan.append((rule, partial(apply_fold, rule), False))
        self._plans[name][shortlist] = plan
        return plan


def _list_something(op: Operation, rewriter: Rewriter) -> Shortlist:
    """A shortlist that is not empty but names no rule, so only unfiltered rules run."""
    return _SOMETHING


def _or_something(tree: Matcher, op: Operation, rewriter: Rewriter) -> Shortlist:
    return tree(op, rewriter) or _SOMETHING
