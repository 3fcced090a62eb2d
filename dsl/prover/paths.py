"""One way through a rule: the choices made, and what must hold to get that far.

The prover finds every path by running the rule again, with the last choice that has
options left changed. So the interpreter can be written as if there were only one path.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import z3

from regraft.dsl.prover.logic import Formula, Truth, both, every, implies, negation
from regraft.dsl.prover.solver import Solver
from regraft.runtime.rewrite.rules import Undefined

T = TypeVar("T")


class NoSuchCase(Exception):
    """No valid IR fits the choices made."""


class Path:
    """The choices of one case, and the `facts` that hold if the rule gets this far.

    Each fact is stored with the number of the step from which it holds.
    """

    def __init__(self, solver: Solver, script: Sequence[int] = ()) -> None:
        self.solver = solver
        self.facts: list[tuple[int, Truth]] = []
        self.step = 0
        # The types that were guessed for attributes whose numbers the rule has read.
        self.guessed: set[str] = set()
        self._script = script
        self._made: list[tuple[int, int]] = []
        self._decided: dict[int, tuple[bool, Formula]] = {}
        self._guard: Truth = True
        self._required: list[Truth] | None = None
        self._names = 0

    def following(self) -> Path | None:
        """The next path to try after this one has been run, or None if it was the last."""
        made = list(self._made)
        while made and made[-1][0] + 1 == made[-1][1]:
            made.pop()
        if not made:
            return None
        *kept, last = (index for index, _ in made)
        return Path(self.solver, [*kept, last + 1])

    def choose(self, options: Sequence[T]) -> T:
        if not options:
            raise NoSuchCase
        depth = len(self._made)
        index = self._script[depth] if depth < len(self._script) else 0
        self._made.append((index, len(options)))
        return options[index]

    def decide(self, test: Truth) -> bool:
        """Split into the case in which `test` holds, and that in which it does not."""
        if isinstance(test, bool):
            return test
        if test.get_id() not in self._decided:
            holds = self.choose((True, False))
            self.assume(test if holds else negation(test))
            self._decided[test.get_id()] = holds, test
        return self._decided[test.get_id()][0]

    def assume(self, fact: Truth) -> None:
        """Leave out the inputs for which `fact` is false."""
        if fact is False:
            raise NoSuchCase
        if fact is not True:
            self.facts.append((self.step, fact))

    def require(self, test: Truth) -> None:
        """Notes that the current expression is defined only where `test` holds."""
        if test is False:
            raise Undefined
        if self._required is None:
            self.assume(implies(self._guard, test))
        else:
            self._required.append(implies(self._guard, test))

    @contextmanager
    def only_if(self, test: Truth) -> Iterator[None]:
        """A block for an operand that short-circuiting evaluates only if `test` holds.

        If the operand is never defined, the block ends early and `test` is required to be
        false.
        """
        outer, self._guard = self._guard, both(self._guard, test)
        try:
            yield
        except Undefined:
            self._guard = outer
            self.require(negation(test))
        finally:
            self._guard = outer

    @contextmanager
    def apart(self) -> Iterator[list[Truth]]:
        """Collects what the block requires in a list, instead of assuming it."""
        required: list[Truth] = []
        outer, self._required = self._required, required
        guard, self._guard = self._guard, True
        try:
            yield required
        finally:
            self._required, self._guard = outer, guard

    @property
    def condition(self) -> Truth:
        return every(fact for _, fact in self.facts)

    def rules_out(self, test: Truth) -> bool:
        """Whether `test` is sure to be false here."""
        return self.solver.is_impossible(both(self.condition, self._guard, test))

    def fresh(self, width: int = 0) -> Formula:
        """A new bit-vector, or with no width, a new condition."""
        self._names += 1
        return (
            z3.BitVec(f"v{self._names}", width) if width else z3.Bool(f"v{self._names}")
        )
