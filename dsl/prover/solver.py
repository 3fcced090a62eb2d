"""Asking z3, within a time-out."""

from __future__ import annotations

import signal
import time
from typing import Any, Literal, TypeAlias

import z3

from regraft.dsl.prover.logic import Formula, Truth, formula
from regraft.runtime import cache

Model: TypeAlias = Any
Answer = Literal["sat", "unsat", "timeout"]

_GRACE_SECONDS = 2.0
_WORTH_KEEPING_SECONDS = 0.1
_LONGEST_MILLISECONDS = 2**31 - 1


class Solver:
    """Answers each distinct query once.

    z3 does not look at the clock in every phase. If the process is `expendable`, a query
    that outlives its time-out ends it.
    """

    def __init__(self, timeout: float, *, expendable: bool = False) -> None:
        self._timeout = timeout
        self._expendable = expendable
        # The formula is held so that z3 does not give its number to another.
        self._answers: dict[int, tuple[Answer, Model, Formula]] = {}

    def check(self, query: Truth) -> tuple[Answer, Model]:
        """Whether `query` can hold, and if so, a model of it."""
        if query is False:
            return "unsat", None
        query = formula(query)
        key = query.get_id()
        if key not in self._answers:
            self._answers[key] = (*self._recall_or_solve(query), query)
        return self._answers[key][:2]

    def is_impossible(self, query: Truth) -> bool:
        return self.check(query)[0] == "unsat"

    def _recall_or_solve(self, query: Formula) -> tuple[Answer, Model]:
        solver = z3.Solver()
        solver.add(query)
        key = cache.digest(z3.get_full_version(), solver.sexpr())
        if cache.fetch("proofs", key) is not None:
            return "unsat", None
        milliseconds = min(max(round(self._timeout * 1000), 1), _LONGEST_MILLISECONDS)
        solver.set(timeout=milliseconds, ctrl_c=not self._expendable)
        started = time.monotonic()
        self._set_alarm(milliseconds / 1000 + _GRACE_SECONDS)
        try:
            found = solver.check()
        finally:
            self._set_alarm(0)
        if found == z3.sat:
            return "sat", solver.model()
        if found != z3.unsat:
            return "timeout", None
        if time.monotonic() - started > _WORTH_KEEPING_SECONDS:
            cache.store("proofs", key, b"")
        return "unsat", None

    def _set_alarm(self, seconds: float) -> None:
        if self._expendable:
            signal.setitimer(signal.ITIMER_REAL, seconds)


def value_in(model: Model, term: Formula) -> Formula:
    return model.eval(formula(term), model_completion=True)


def holds_in(model: Model, test: Truth) -> bool:
    return bool(z3.is_true(value_in(model, test)))
