"""The rewrite budget, which stops rules that never end and finds out which they are."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final, TypeAlias

from regraft.runtime.ir.locations import place_of
from regraft.runtime.support.diagnostics import RegraftError, note

if TYPE_CHECKING:
    from regraft.runtime.ir import Operation
    from regraft.runtime.rewrite.rules import Rule

Progress: TypeAlias = Callable[[int, int], None]
"""Is given the number of rewrites so far, and of ops that wait to be visited."""

_BASE = 100_000
_PER_OP = 10
_WASTE_PER_OP = 100
_INSTALMENT = 4096

EFFORT_PER_UNIT: Final = 32
"""A rewrite burns one unit of fuel, and one more for each this much of `Record.effort`."""

MAX_DEPTH: Final = 2000
"""Twice the nesting that input may have. Rules that get this deep are nesting regions for
ever.
"""


class Budget:
    """Counts rewrites, and hands out fuel in instalments.

    A driver burns one unit of `fuel` for a rewrite, and more for one that edits much. It
    calls `renew` when the fuel is below zero. The greedy loop and `ConversionRun._pay` each
    do that sum themselves, since a method here would add a call to every rewrite.

    A `limit` counts rewrites exactly. Without one, the allowance starts afresh whenever
    fewer ops wait than ever before. So rules that end may take long on every op of a large
    input, while a cycle, which holds the driver at one spot, is caught.
    """

    __slots__ = (
        "_allowance",
        "_exact",
        "_fewest_waiting",
        "_granted",
        "_halfway",
        "_progress",
        "_spent",
        "_waste_left",
        "applied",
        "fuel",
    )

    def __init__(self, ops: int, limit: int | None, progress: Progress | None) -> None:
        if limit is not None and limit < 0:
            raise ValueError("max_rewrites must not be negative")
        self.applied: dict[Rule, int] = {}
        self._exact = limit is not None
        self._allowance = _BASE + _PER_OP * ops if limit is None else limit
        self._waste_left = _BASE + _WASTE_PER_OP * ops
        self._progress = progress
        self._spent = 0
        self._fewest_waiting = ops
        self._halfway: dict[Rule, int] | None = None
        self.fuel = self._granted = min(_INSTALMENT, self._allowance // 2)

    def note_empty_list(self) -> None:
        """The worklist has been empty once, so the allowance never starts afresh again."""
        self._fewest_waiting = 0

    def renew(self, rule: Rule, op: Operation, waiting: int) -> None:
        """Grant more fuel, or raise the error. `rule` on `op` was the last rewrite."""
        rewrites = sum(self.applied.values())
        if self._progress is not None:
            self._progress(rewrites, waiting)
        if self._exact:
            self._spent = rewrites
        elif waiting < self._fewest_waiting:
            self._fewest_waiting, self._spent, self._halfway = waiting, 0, None
        else:
            self._spent += self._granted - self.fuel
        if self._spent > self._allowance:
            if self._exact:
                problem = f"the rules need more than {self._allowance} rewrites"
            else:
                problem = f"the rules do not converge after {rewrites} rewrites"
            raise self.error(problem, rule, op, "--max-rewrites sets the budget")
        if self._halfway is None and self._spent > self._allowance // 2:
            self._halfway = {**self.applied, rule: self.applied[rule] - 1}
        goal = self._allowance // 2 if self._halfway is None else self._allowance
        self.fuel = self._granted = min(_INSTALMENT, goal - self._spent)

    def waste(self, rewrites: int, rule: Rule, op: Operation) -> None:
        """Count rewrites that were rolled back, against a limit that is never renewed."""
        self._waste_left -= rewrites
        if self._waste_left < 0 and not self._exact:
            problem = (
                f"the rules find no way after {sum(self.applied.values())} rewrites"
            )
            raise self.error(problem, rule, op, "--max-rewrites sets the budget")

    def too_deep(self, rule: Rule, op: Operation) -> RegraftError:
        return self.error(
            f"the rules nest regions more than {MAX_DEPTH} deep", rule, op
        )

    def error(
        self, problem: str, last: Rule, op: Operation, *hints: str
    ) -> RegraftError:
        """An error that names the rules which fired in the budget's second half."""
        before = self._halfway or {}
        counts = {rule: n - before.get(rule, 0) for rule, n in self.applied.items()}
        # A rule that fired only a few times is not part of the cycle, so leave it out.
        least = max(counts.values()) // 1000
        firing = [rule for rule, n in counts.items() if n > least or rule is last]
        names = ", ".join(f"'{rule.name}'" for rule in firing)
        return RegraftError.at(
            place_of(op.location),
            f"{problem}; still firing at '{op.name}': {names}",
            *(
                note(f"'{r.name}' fired {self.applied[r]} times", r.place())
                for r in firing
            ),
            *map(note, hints),
        )
