"""Asking z3, within a time-out."""

from __future__ import annotations

import signal
import time
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import z3

from regraft.dsl.prover.logic import Formula, Truth, both, formula, negation
from regraft.runtime.support import cache

Model: TypeAlias = Any
Answer = Literal["sat", "unsat", "timeout"]

_GRACE_SECONDS = 2.0
_WORTH_KEEPING_SECONDS = 0.1
_GLANCE_SECONDS = 0.3
_LONGEST_SECONDS = 2_000_000
_MOST_CASES = 130


class Guarded(NamedTuple):
    """A query implies `condition`, which may limit one of `constants` to a few values."""

    condition: Truth
    constants: Sequence[Formula]


class Solver:
    """Answers each distinct query once.

    z3 does not check its time-out in every phase. So if the process is `expendable`, a
    query that runs past its time-out kills the process.
    """

    def __init__(self, timeout: float, *, expendable: bool = False) -> None:
        self._timeout = min(timeout, _LONGEST_SECONDS)
        self._expendable = expendable
        # Keyed by the formula's id. The formula is kept too, so that z3 does not reuse
        # the id.
        self._answers: dict[int, tuple[Answer, Model, Formula]] = {}

    def check(
        self, query: Truth, guarded: Guarded | None = None
    ) -> tuple[Answer, Model]:
        """Whether `query` can hold, and if so, a model of it."""
        if query is False:
            return "unsat", None
        query = formula(query)
        key = query.get_id()
        if key not in self._answers:
            self._answers[key] = (*self._recall_or_solve(query, guarded), query)
        return self._answers[key][:2]

    def is_impossible(self, query: Truth) -> bool:
        return self.check(query)[0] == "unsat"

    def _recall_or_solve(
        self, query: Formula, guarded: Guarded | None
    ) -> tuple[Answer, Model]:
        key = cache.digest(z3.get_full_version(), _solver_for(query).sexpr())
        if cache.fetch("proofs", key) is not None:
            return "unsat", None
        started = time.monotonic()
        deadline = started + self._timeout
        self._set_alarm(self._timeout + _GRACE_SECONDS)
        try:
            found: tuple[Answer, Model] = "timeout", None
            if guarded:
                found = self._run(
                    _solver_for(query), min(started + _GLANCE_SECONDS, deadline)
                )
            if found[0] == "timeout":
                found = self._by_cases(query, guarded, deadline)
        finally:
            self._set_alarm(0)
        if found[0] == "unsat" and time.monotonic() - started > _WORTH_KEEPING_SECONDS:
            cache.store("proofs", key, b"")
        return found

    def _by_cases(
        self, query: Formula, guarded: Guarded | None, deadline: float
    ) -> tuple[Answer, Model]:
        """Solves `query` once for each value of a constant that has only a few.

        For example, z3 easily handles a product by each given power of two, but not a
        product by an unknown power of two.
        """
        for case in (guarded and self._cases(guarded, deadline)) or [True]:
            found = self._run(_solver_for(formula(both(query, case))), deadline)
            if found[0] != "unsat":
                return found
        return "unsat", None

    def _cases(self, guarded: Guarded, deadline: float) -> list[Truth]:
        """A case for each value of the first constant that the guards limit to a few."""
        for constant in guarded.constants:
            solver = _solver_for(formula(guarded.condition))
            cases: list[Truth] = []
            answer, model = self._run(solver, deadline)
            while answer == "sat" and len(cases) < _MOST_CASES:
                cases.append(constant == value_in(model, constant))
                solver.add(negation(cases[-1]))
                answer, model = self._run(solver, deadline)
            if answer == "unsat":
                return cases
        return []

    def _run(self, solver: z3.Solver, deadline: float) -> tuple[Answer, Model]:
        milliseconds = max(round((deadline - time.monotonic()) * 1000), 1)
        solver.set(timeout=milliseconds, ctrl_c=not self._expendable)
        found = solver.check()
        if found == z3.sat:
            return "sat", solver.model()
        return "unsat" if found == z3.unsat else "timeout", None

    def _set_alarm(self, seconds: float) -> None:
        if self._expendable:
            signal.setitimer(signal.ITIMER_REAL, seconds)


def _solver_for(query: Formula) -> z3.Solver:
    solver = z3.Solver()
    solver.add(query)
    return solver


def value_in(model: Model, term: Formula) -> Formula:
    return model.eval(formula(term), model_completion=True)


def holds_in(model: Model, test: Truth) -> bool:
    return bool(z3.is_true(value_in(model, test)))
