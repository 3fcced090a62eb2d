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
        # An op's value is None if it is a seed, and an int if an edit put it here.
        self._waiting: dict[Operation, int | None] = {}
        self._edited_blocks: dict[Block, None] = {}
        self._dispatch: dict[str, tuple[bool, Matcher | None, _Plans]] = {}
        self._last_rewrite: tuple[Rule, Operation] | None = None

    def run(self, seeds: Iterable[Operation]) -> bool:
        """Visit `seeds`, the last first, and what edits add. True if anything changed.

        Ancestors, and producers that still have several users, join only once the list
        is empty. A visit to one may cost as much as its body or its uses, and so must
        not follow each of the many edits there.
        """
        rewriter, waiting = self._rewriter, self._waiting
        released = rewriter.record.released
        waiting.update(dict.fromkeys(seeds))
        changed = False
        while waiting:
            self._charge(1 + len(waiting) // 16)
            changed |= self._drain()
            if self._ancestors:
                waiting.update(
                    dict.fromkeys(self._scope.ancestors(self._edited_blocks))
                )
            waiting.update(dict.fromkeys(released))
            self._edited_blocks.clear()
            released.clear()
        return changed

    def _charge(self, fuel: int) -> None:
        """Pay for visits that rewrites have made necessary."""
        if self._last_rewrite is not None:
            self._budget.fuel -= fuel
            if self._budget.fuel < 0:
                self._budget.renew(*self._last_rewrite, len(self._waiting))

    def _drain(self) -> bool:
        # The hot loop of every run: locals stand in for attributes, and a visit that
        # changes nothing makes no call but to the matcher.
        rewriter, waiting, budget = self._rewriter, self._waiting, self._budget
        record, listener, applied = rewriter.record, rewriter.listener, budget.applied
        touched, created, edited = record.touched, record.created, record.edited
        dispatch, edited_blocks = self._dispatch, self._edited_blocks
        take, admit = waiting.popitem, self._admit
        block = _NO_BLOCK
        changed = False
        while waiting:
            op, cause = take()
            if op.parent is not block:
                if op.parent is None or not self._is_in_bounds(op.parent):
                    continue
                block = op.parent
            if cause is not None:
                edited_blocks[block] = None
            try:
                may_be_dead, matcher, plans = dispatch[op.name]
            except KeyError:
                may_be_dead, matcher, plans = self._learn(op)
            if may_be_dead:
                for result in op.results:
                    if result.uses:
                        may_be_dead = False
                        break

            if may_be_dead and self._is_dead(op):
                rewriter.discard(op)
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
                budget.fuel -= 1 + ((len(touched) + len(op.operands)) >> 7)
                if budget.fuel < 0:
                    budget.renew(rule, op, len(waiting))

            changed = True
            edited_blocks[block] = None
            if record.reshaped:
                self._scope.reshape(record.rewired)
                record.rewired.clear()
                record.reshaped = False
                block = _NO_BLOCK
            if admit is None:
                waiting |= touched
            else:
                waiting |= dict.fromkeys(admit(record), 0)
                record.released.clear()
            record.changed = False
            touched.clear()
            created.clear()
            edited.clear()
        return changed

    def _is_in_bounds(self, block: Block) -> bool:
        depth = self._scope.depth(block)
        if depth > _MAX_DEPTH and self._last_rewrite is not None:
            problem = f"the rules nest regions more than {_MAX_DEPTH} deep"
            raise self._budget.error(problem, *self._last_rewrite)
        return depth > 0

    def _is_dead(self, op: Operation) -> bool:
        """The last tests, for an unused op of a name that may be dead."""
        return not op.successors and (not op.regions or self._purity.is_pure_inside(op))

    def _learn(self, op: Operation) -> tuple[bool, Matcher | None, _Plans]:
        may_be_dead = self._erase_dead and self._purity.may_be_dead(op)
        self._dispatch[op.name] = may_be_dead, self._rewriter.rules.matcher(op.name), {}
        return self._dispatch[op.name]

    def _plan(self, name: str, shortlist: Shortlist) -> list[_Attempt]:
        return [
            (r, partial(apply_fold, r) if isinstance(r, Fold) else r.match_and_rewrite)
            for r in self._rewriter.rules.candidates(name, shortlist)
        ]
