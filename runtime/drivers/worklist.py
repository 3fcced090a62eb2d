"""The loop that takes ops off a worklist and tries rules on them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Final, TypeAlias

from regraft.runtime.drivers.cleanup import Purity
from regraft.runtime.drivers.folding import apply_fold
from regraft.runtime.faults import report
from regraft.runtime.ir import Block, Operation
from regraft.runtime.rules import Fold, Rule

if TYPE_CHECKING:
    from regraft.runtime.drivers.budget import Budget
    from regraft.runtime.drivers.scope import Scope
    from regraft.runtime.editor import Record
    from regraft.runtime.rewriter import Rewriter
    from regraft.runtime.ruleset import Matcher, Shortlist

_Attempt: TypeAlias = "tuple[Rule, Callable[[Operation, Rewriter], object]]"
_Plans: TypeAlias = "dict[Shortlist, list[_Attempt]]"
# For one op name: whether it may be dead, its matcher, and plans if it has any rules.
_Dispatch: TypeAlias = "tuple[bool, Matcher | None, _Plans | None]"

# Twice what input may have. Rules that get this deep are nesting regions for ever.
_MAX_DEPTH: Final = 2000
_NO_BLOCK: Final = Block()


class Worklist:
    """Ops that wait for a visit, the last one first.

    An op that waits already keeps its place. One that is erased, unreachable or out of
    scope is dropped when its turn comes, so nothing needs to be taken off early.

    `admit` picks the ops of an attempt's record that go on the list; by default all do.
    """

    def __init__(
        self,
        rewriter: Rewriter,
        scope: Scope,
        budget: Budget,
        *,
        erase_dead: bool,
        ancestors: bool,
        admit: Callable[[Record], Iterable[Operation]] | None = None,
    ) -> None:
        self._rewriter = rewriter
        self._scope = scope
        self._budget = budget
        self._erase_dead = erase_dead
        self._ancestors = ancestors
        self._admit = admit
        self._purity = Purity(rewriter)
        self._dispatch: dict[str, _Dispatch] = {}
        self._last_rewrite: tuple[Rule, Operation] | None = None

    def run(self, seeds: Iterable[Operation], *, sweep_follows: bool = False) -> bool:
        """Visit `seeds`, the last first, and what edits add. True if anything changed.

        Ancestors, and producers that still have several users, join only once the list
        is empty. A visit to one may cost as much as its body or its uses, and so must
        not follow each of many edits there. If a `sweep_follows` any change, those
        producers are left to it.
        """
        released = self._rewriter.record.released
        changed = False
        pending = list(seeds)
        while pending:
            self._charge(len(pending))
            edited_blocks: dict[Block, None] = {}
            changed |= self._drain(pending, edited_blocks)
            later = self._scope.ancestors(edited_blocks) if self._ancestors else []
            pending = later if sweep_follows else list(dict.fromkeys([*later, *released]))
            released.clear()
        return changed

    def _charge(self, visits: int) -> None:
        """Pay for a round of visits that rewrites have made necessary."""
        if self._last_rewrite is not None:
            self._budget.fuel -= 1 + visits // 16
            if self._budget.fuel < 0:
                self._budget.renew(*self._last_rewrite, visits)

    def _drain(self, seeds: list[Operation], edited_blocks: dict[Block, None]) -> bool:
        """Visit each seed, and after each all the ops that its rewrite touches."""
        # The hot loop of every run. Locals stand in for attributes, an idle visit calls
        # only the matcher, and edits write straight to the worklist. Seeds are marked
        # and stay out of that dict, so it is small enough for the processor's cache.
        rewriter, budget, admit = self._rewriter, self._budget, self._admit
        record, listener, applied = rewriter.record, rewriter.listener, budget.applied
        waiting: dict[Operation, int] = {}
        if admit is None:
            record.touched = waiting
        dispatch, created, edited = self._dispatch, record.created, record.edited
        block = _NO_BLOCK
        changed = False
        revisits = 0
        mark = object()
        for op in seeds:
            op.seed_of = mark
        while True:
            if waiting:
                op = waiting.popitem()[0]
                if op.parent is None:
                    continue
                edited_blocks[op.parent] = None
                if op.seed_of is mark:
                    continue
                revisits += 1
            elif seeds:
                op = seeds.pop()
                op.seed_of = None
            else:
                return changed
            if op.parent is not block:
                if op.parent is None or not self._is_in_bounds(op.parent):
                    continue
                block = op.parent
            try:
                dead, matcher, plans = dispatch[op.name]
            except KeyError:
                dead, matcher, plans = self._learn(op)
            if dead:
                for result in op.results:
                    if result.uses:
                        dead = False
                        break
                else:
                    if op.regions or op.successors:
                        dead = not op.successors and self._purity.is_pure_inside(op)

            if dead:
                rewriter.discard(op)
            elif plans is None:
                continue
            else:
                rule = None
                try:
                    shortlist = () if matcher is None else matcher(op, rewriter)
                    attempts = plans.get(shortlist)
                    if attempts is None:
                        attempts = plans[shortlist] = self._plan(op.name, shortlist)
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
                applied[rule] = applied.get(rule, 0) + 1
                self._last_rewrite = rule, op
                if listener is not None:
                    listener.rule_applied(rule, op)
                # Rules that add uses or operands without end slow down as they go.
                budget.fuel -= 1 + (revisits + len(op.operands)) // 128
                revisits = 0
                if budget.fuel < 0:
                    budget.renew(rule, op, len(seeds) + len(waiting))

            changed = True
            edited_blocks[block] = None
            if record.reshaped:
                self._scope.reshape(record.rewired)
                record.rewired.clear()
                record.reshaped = False
                block = _NO_BLOCK
            if admit is not None:
                waiting |= dict.fromkeys(admit(record), 0)
                record.clear()
            record.changed = False
            if created or edited:
                created.clear()
                edited.clear()

    def _is_in_bounds(self, block: Block) -> bool:
        depth = self._scope.depth(block)
        if depth > _MAX_DEPTH and self._last_rewrite is not None:
            problem = f"the rules nest regions more than {_MAX_DEPTH} deep"
            raise self._budget.error(problem, *self._last_rewrite)
        return depth > 0

    def _learn(self, op: Operation) -> _Dispatch:
        rules, name = self._rewriter.rules, op.name
        may_be_dead = self._erase_dead and self._purity.may_be_dead(op)
        plans: _Plans | None = {} if rules.candidates(name) else None
        self._dispatch[name] = may_be_dead, rules.matcher(name), plans
        return self._dispatch[name]

    def _plan(self, name: str, shortlist: Shortlist) -> list[_Attempt]:
        return [
            (r, partial(apply_fold, r) if isinstance(r, Fold) else r.match_and_rewrite)
            for r in self._rewriter.rules.candidates(name, shortlist)
        ]
