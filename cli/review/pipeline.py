"""Follows the steps of a transform, for `--stats`, `--print-ir-after-all` and `--why`."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from regraft.cli.common.terminal import report
from regraft.runtime import Operation, RuleSet
from regraft.runtime.drivers.table import Driver
from regraft.runtime.support.diagnostics import Place
from regraft.runtime.transform.watching import Watcher

if TYPE_CHECKING:
    from regraft.cli.review.why import Why


@dataclass
class Step:
    """A step as it is written. `seconds` leaves out the steps that it holds or calls."""

    name: str
    place: Place | None
    runs: int = 0
    seconds: float = 0.0

    def __str__(self) -> str:
        return f"{self.name} ({self.place})" if self.place else self.name

    def figures(self) -> dict[str, object]:
        place = str(self.place) if self.place else None
        return {
            "step": self.name,
            "at": place,
            "runs": self.runs,
            "seconds": self.seconds,
        }


Steps = dict[tuple[str, Place | None], Step]


class Pipeline(Watcher):
    """Adds the times of one run to `steps`.

    With `printer`, it prints the IR after each step that edits it or applies rules.
    """

    def __init__(
        self, steps: Steps, printer: Callable[[], str] | None, why: Why | None
    ) -> None:
        self._steps = steps
        self._printer = printer
        self._why = why
        self._current: Step | None = None
        self._waiting: list[Step | None] = []
        self._edits = 0
        self._ran_rules = False
        self._since = time.perf_counter()

    def start(self, name: str, place: Place | None, edits: int) -> None:
        step = self._steps.setdefault((name, place), Step(name, place))
        step.runs += 1
        self._switch(step, edits)

    def name(self, name: str, *, runs_rules: bool = False) -> None:
        if self._current:
            self._current.name = name
        self._ran_rules |= runs_rules

    def enter(self) -> None:
        self._waiting.append(self._current)

    def leave(self, edits: int) -> None:
        self._switch(self._waiting.pop(), edits)

    def applied(
        self,
        rules: RuleSet,
        roots: Sequence[Operation],
        driver: Driver,
        options: Mapping[str, object],
    ) -> None:
        if self._why:
            started = time.perf_counter()
            self._why.after_step(str(self._current), rules, roots, driver, options)
            self._since += time.perf_counter() - started

    def _switch(self, step: Step | None, edits: int) -> None:
        if self._current:
            self._current.seconds += time.perf_counter() - self._since
            if self._printer and (self._ran_rules or edits != self._edits):
                heading = f"// -----// IR Dump After {self._current} //----- //"
                report(heading, self._printer().rstrip("\n"))
        self._current, self._edits, self._ran_rules = step, edits, False
        self._since = time.perf_counter()
