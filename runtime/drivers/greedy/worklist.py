"""The loop that takes ops off a worklist and tries rules on them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Final, TypeAlias

from regraft.runtime.drivers.budget import MAX_DEPTH
from regraft.runtime.drivers.cleanup import Purity
from regraft.runtime.drivers.folding import apply_fold
from regraft.runtime.ir.core import Block, Operation
from regraft.runtime.rewrite.faults import report
from regraft.runtime.rewrite.rules import Fold, Rule

if TYPE_CHECKING:
    from regraft.runtime.drivers.budget import Budget
    from regraft.runtime.drivers.scope import Scope
    from regraft.runtime.rewrite.rewriter import Rewriter
    from regraft.runtime.rewrite.ruleset import Matcher, Shortlist

_Attempt: TypeAlias = "tuple[Rule, Callable[[Operation, Rewriter], object]]"

_NO_BLOCK: Final = Block()
_BOTTOM: Final = Operation("the bottom of the worklist")
_SOMETHING: Final = (Rule,)
_EFFORT_PER_UNIT: Final = 32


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
        self.kept_ahead = False
        """Whether the last run edited only ops that, with all their users, still waited."""
        self._purity = Purity(rewriter)
        # By op name, and filled on demand. An op with no matcher has no rules.
        self._erasable: dict[str, bool] = {}
        self._matchers: dict[str, Matcher | None] = {}
        self._plans: dict[str, dict[Shortlist, list[_Attempt]]] = {}
        self._last_rewrite: tuple[Rule, Operation] | None = None

    def run(self, seeds: list[Operation], *, sweep_follows: bool = False) -> bool:
        """Visit `seeds`, the last first, and what edits add. True if anything changed.

        The list is used up. Ancestors, and producers that still have users, join only
        once it is empty. A visit to one may cost as much as its body or its uses, and
        so must not follow each of many edits there.

        If a `sweep_follows` any change, roots that outlive their rewrite join too, or a
        rule that applies to one op many times would take a sweep for each. And the
        first sweep, which does most edits, leaves those producers to the second.
        """
        record = self._rewriter.record
        record.wants_released = self._has_run or not sweep_follows
        self._has_run = True
        self.kept_ahead = True
        changed = False
        pending = seeds
        while pending:
            self._charge(len(pending))
            survivors: list[Operation] = []
            changed |= self._drain(pending, survivors)
            self._budget.note_empty_list()
            if record.revisited or not all(map(self._is_in_order, record.blocks)):
                self.kept_ahead = False
            later = self._scope.ancestors(record.blocks) if self._ancestors else []
            if sweep_follows:
                later += reversed(survivors)
            later += reversed(record.released)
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
        # only the matcher, and what is rare hides behind the test for another block.
        rewriter, budget, admit = self._rewriter, self._budget, self._admit
        record, listener, applied = rewriter.record, rewriter.listener, budget.applied
        erasable, matchers, plans = self._erasable, self._matchers, self._plans
        created, edited = record.created, record.edited
        record.touched = waiting
        if waiting[0].seed_of is not waiting:
            for op in waiting:
                op.seed_of = waiting
        waiting.insert(0, _BOTTOM)
        block = _NO_BLOCK
        changed = False
        while True:
            op = waiting.pop()
            op.seed_of = None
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
                if dead and (
                    not (op.regions or op.successors or len(op.results) > 1)
                    or self._purity.is_dead(op)
                ):
                    rewriter.discard(op)
                    record.changed = False
                    changed = True
                    continue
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
            for rule, attempt in plan:
                rewriter.rule = rule
                rewriter.root = rewriter.cursor = op
                try:
                    attempt(op, rewriter)
                except Exception as error:
                    raise report(error, rewriter.rule, op) from error
                if record.changed:
                    break
            else:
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
            # A rewrite may touch or build any number of ops, and pays for them.
            if created or edited:
                if self._welcome is not None:
                    self._welcome(created)
                record.effort += len(op.operands) + 4 * len(created) + len(edited)
                created.clear()
                edited.clear()
            if record.effort >= _EFFORT_PER_UNIT:
                budget.fuel -= record.effort // _EFFORT_PER_UNIT
            record.effort = 0
            budget.fuel -= 1
            if budget.fuel < 0:
                budget.renew(rule, op, len(waiting) - 1)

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
        plan = self._plans[name][shortlist] = [
            (r, partial(apply_fold, r) if isinstance(r, Fold) else r.match_and_rewrite)
            for r in self._rewriter.rules.candidates(name, shortlist)
        ]
        return plan


def _list_something(op: Operation, rewriter: Rewriter) -> Shortlist:
    """It names no rule, so only those for which no tree speaks are tried."""
    return _SOMETHING


def _or_something(tree: Matcher, op: Operation, rewriter: Rewriter) -> Shortlist:
    return tree(op, rewriter) or _SOMETHING
