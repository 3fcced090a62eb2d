"""What the writers of functions and of rules share: lines, variables and steps."""

from __future__ import annotations

from typing import assert_never

from regraft.codegen.python.arranging import arrange
from regraft.codegen.python.expressions import Expressions
from regraft.codegen.python.layout import Line
from regraft.codegen.python.symbols import Symbols
from regraft.dsl.model import terms
from regraft.dsl.model.rules import (
    Bind,
    Function,
    Rule,
    Search,
    Step,
    Test,
)
from regraft.dsl.model.terms import Call, Term, Var
from regraft.dsl.model.walking import all_actions, variables_set


class Writer:
    """Writes the steps. A subclass says what the code does when one fails."""

    def __init__(self, subject: Rule | Function, symbols: Symbols) -> None:
        self.lines: list[Line] = []
        self._symbols = symbols
        self._procedure = made = arrange(subject)
        self._reads = made.reads()
        own = [*made.parameters]
        for step in made.steps:
            if not isinstance(step, Test):
                own += filter(None, made.unpacked.get(step.variable, [step.variable]))
        own += [
            v for action in all_actions(made.actions) for v in variables_set(action)
        ]
        copying = made.holds_lists_over_edits()
        self._code = Expressions(symbols, own, subject.span, copying=copying)
        self._depth = 0
        self._loops = 0

    def _add(self, text: str, deeper: int = 0) -> None:
        self.lines.append(Line(self._depth + deeper, text))

    def _declare(self, variable: Var) -> str:
        return f"{self._code.name(variable)}: {self._symbols.annotation(variable.kind)}"

    def _step(self, step: Step) -> None:
        match step:
            case Test():
                self._add(f"if {self._code.negation(step.condition)}:")
                self._fail(step)
            case Bind():
                self._bind(step.variable, step.value)
            case Search():
                self._add(
                    f"for {self._target(step.variable)} in {self._code.view(step.items)}:"
                )
                self._depth += 1
                self._loops += 1
            case _:
                assert_never(step)

    def _fail(self, test: Test) -> None:
        raise NotImplementedError

    def _target(self, variable: Var) -> str:
        """What stands before the `=` or the `in` that gives `variable` its value."""
        if variable.parts:
            inner = ((part, self._target(part)) for part in variable.parts)
            return ", ".join(
                f"({text})" if part.parts else text for part, text in inner
            )
        parts = self._procedure.unpacked.get(variable, [variable])
        return ", ".join(
            self._code.name(v) if v and self._reads[v] else "_" for v in parts
        )

    def _bind(self, variable: Var, value: Term) -> None:
        if variable in self._procedure.unpacked:
            self._add(f"{self._target(variable)} = {self._code.view(value)}")
        elif not any(self._reads[v] for v in variable.leaves) and (
            isinstance(value, Call) or terms.is_edit(value)
        ):
            self._add(self._code.value(value))
        elif self._reads[variable] and terms.elements(value) == ():
            self._add(f"{self._declare(variable)} = []")
        else:
            self._add(f"{self._target(variable)} = {self._code.value(value)}")
