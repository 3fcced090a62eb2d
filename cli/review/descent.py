"""Follows a failed test into the functions that it calls.

A `Function`, or a constraint that is asked, only answers true or false, which keeps a
failing match quick. To learn more, this module watches which of its lines run, as a
debugger would. The table of `locate` says which test each line belongs to.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, TypeVar

from regraft.runtime import Diagnostic, Mismatch, Operation, Rule
from regraft.runtime.drivers.conversion.explaining import reason
from regraft.runtime.rewrite.locating import Details, calls_to, details_of
from regraft.runtime.rewrite.rules import Undefined
from regraft.runtime.support.diagnostics import Place, note

T = TypeVar("T")

_NOTES_AT_EACH_END = 8
_Tracer = Callable[[FrameType, str, Any], Any]


@dataclass
class _Run:
    """One run of the lines of a test: where they start, and what they saw and called."""

    line: int
    variables: dict[str, object] = field(default_factory=dict)
    calls: list[_Call] = field(default_factory=list)


@dataclass
class _Call:
    """One call of a generated function. A search has failed at its `furthest` test."""

    details: Details
    current: _Run = field(default_factory=lambda: _Run(0))
    furthest: _Run = field(default_factory=lambda: _Run(0))
    answer: object = None
    error: BaseException | None = None

    def reach(self, frame: FrameType) -> None:
        offset = frame.f_lineno - frame.f_code.co_firstlineno
        line = max(key for key in self.details.entries if key <= offset)
        if not self.details.entries[line][0]:
            self.current = self.furthest
        elif line != self.current.line:
            self.current = _Run(line, dict(frame.f_locals))
            if line > self.furthest.line:
                self.furthest = self.current

    def notes(self, op: Operation) -> Iterator[Diagnostic]:
        run, entries = self.current, self.details.entries
        text, shown, *parts = tuple(entries[run.line])
        found: Any = {}
        for pair in shown.split():
            name, local = pair.partition("=")[0], pair.rpartition("=")[2]
            if local in run.variables:
                found[name] = run.variables[local]
        why = reason(Mismatch(0, text, found.get("", found)), op)
        place, calls = self.details.trail(parts)
        yield note(f"in '{entries[0][0]}': {why}", place)
        yield from _called(calls)


class Descent:
    """Asks one rule about one op, and keeps what the functions of the rule did."""

    def __init__(self, rule: Rule, op: Operation) -> None:
        self._rule = rule
        self._op = op
        self._stack: list[_Call] = []
        # The lines of the rule that ran since its last mismatch, and the calls on them.
        self._lines: list[int] = []
        self._calls: list[tuple[int, _Call]] = []
        self._causes: dict[object, list[_Call]] = {}

    def ask(self, question: Callable[[], T]) -> T:
        """Watch `question`, which runs the rule."""
        before = sys.gettrace()
        sys.settrace(self._entered)
        try:
            return question()
        finally:
            sys.settrace(before)

    def notes(self, mismatch: Mismatch) -> list[Diagnostic]:
        """The calls that lead to the test of `mismatch`, and what failed below that."""
        notes = [*_called(calls_to(self._rule, mismatch.step))]
        cause = mismatch.found if isinstance(mismatch.found, Undefined) else mismatch
        pending = _failed(self._causes.get(cause, []))[::-1]
        while pending:
            call = pending.pop()
            notes += call.notes(self._op)
            pending += _failed(call.current.calls)[::-1]
        if (skipped := len(notes) - 2 * _NOTES_AT_EACH_END) > 1:
            gap = note(f"({skipped} more calls are left out)")
            notes[_NOTES_AT_EACH_END:-_NOTES_AT_EACH_END] = [gap]
        return notes

    def _entered(self, frame: FrameType, _event: str, _argument: Any) -> _Tracer | None:
        code = frame.f_code
        if code is Mismatch.__init__.__code__ and self._lines:
            self._blame(frame.f_locals["self"])
        elif code.co_name in ("match_and_rewrite", "fold", "matches"):
            if frame.f_locals.get("self") is self._rule:
                return self._in_rule
        if details := details_of(frame.f_globals.get(code.co_qualname)):
            call = _Call(details)
            if self._stack:
                self._stack[-1].current.calls.append(call)
            elif self._lines:
                self._calls.append((self._lines[-1], call))
            self._stack.append(call)
            return self._in_function
        return None

    def _blame(self, mismatch: Mismatch) -> None:
        """The test that failed is the last statement before the one that says so."""
        test = next((n for n in reversed(self._lines) if n < self._lines[-1]), 0)
        self._causes[mismatch] = [
            call for line, call in self._calls if test <= line < self._lines[-1]
        ]
        self._lines, self._calls = self._lines[-1:], []

    def _in_rule(self, frame: FrameType, event: str, _argument: Any) -> _Tracer:
        if event == "line":
            self._lines.append(frame.f_lineno)
        return self._in_rule

    def _in_function(self, frame: FrameType, event: str, argument: Any) -> _Tracer:
        call = self._stack[-1]
        if event == "line":
            call.reach(frame)
        elif event == "exception" and isinstance(argument[1], Undefined):
            call.error = argument[1]
            self._causes[call.error] = [call]
        elif event == "return":
            self._stack.pop().answer = argument
        return self._in_function


def _failed(calls: list[_Call]) -> list[_Call]:
    """The call that did not apply, or else the last of each function if it said no."""
    if calls and calls[-1].error:
        return calls[-1:]
    last = {id(call.details): call for call in calls}
    return [call for call in last.values() if call.answer is False]


def _called(calls: list[tuple[str, Place | None]]) -> Iterator[Diagnostic]:
    return (note(f"'{name}' is called here", place) for name, place in calls)
