"""The Python function for a rule or a `Function`: guard clauses, and then the edits."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from regraft.codegen.python import spelling
from regraft.codegen.python.actions import ActionWriter
from regraft.codegen.python.layout import Line
from regraft.codegen.python.places import Stretch
from regraft.codegen.python.procedure import calls_native
from regraft.codegen.python.symbols import Symbols
from regraft.codegen.python.writer import Writer
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import BOOL
from regraft.dsl.model.rules import (
    Bind,
    Function,
    Rule,
    Search,
    Step,
    Test,
)
from regraft.dsl.model.terms import Var


@dataclass(frozen=True)
class RoleForm:
    """How a kind of rule is written: its base class, its method and what that gives."""

    base: str
    method: str
    answers: tuple[str, ...]


ROLES = {
    "pattern": RoleForm("Pattern", "match_and_rewrite", ("bool", "Mismatch")),
    "fold": RoleForm("Fold", "fold", ("Folded", "bool", "Mismatch")),
    "materializer": RoleForm(
        "Materializer", "materialize", ("Value", "bool", "Mismatch")
    ),
    "legality": RoleForm("Legality", "matches", ("bool", "Mismatch")),
    "retype": RoleForm("Retype", "", ()),
    "conversion": RoleForm("TypeConversion", "convert", ("list[Type]", "Mismatch")),
    "materialization": RoleForm(
        "Materialization", "materialize", ("list[Value]", "bool", "Mismatch")
    ),
}


class FunctionWriter(Writer):
    """A `Function`, or a constraint that is asked whether it holds.

    `stretches` says what the lines test, by the index in `lines` where each test starts.
    `--why` watches which lines run, so the function itself records nothing.
    """

    def __init__(self, function: Function, symbols: Symbols) -> None:
        super().__init__(function, symbols)
        self._is_predicate = function.result is None
        steps, result = self._procedure.steps, self._procedure.result
        parameters = [self._declare(variable) for variable in function.parameters]
        if symbols.needs_rewriter(function):
            parameters.insert(0, f"rewriter: {symbols.use('Rewriter')}")
        kind = function.result.kind if function.result else BOOL
        name, gives = symbols.callees[function], symbols.annotation(kind)
        self.head = f"def {name}({', '.join(parameters)}) -> {gives}:"
        self.decorator = ""
        if function.recursive:
            self.decorator = (
                f"@{symbols.use('recursive')}({spelling.string(function.name)})"
            )
        searches = [step for step in steps if isinstance(step, Search)]
        self.stretches: dict[int, Stretch] = {}
        last: Step | None = None
        match steps[-1:]:
            case [Test(condition)] if result is None and not searches:
                steps, result, last = steps[:-1], condition, steps[-1]
            case [Bind(variable, value)] if result is variable:
                steps, result, last = steps[:-1], value, steps[-1]
        for step in steps:
            start = len(self.lines)
            self._step(step)
            self.stretches[start] = self._stretch(step)
        if last is None:
            read = terms.variables(result) if result else ()
            text = "it gives true" if kind == BOOL else "it has a result"
            shown = tuple(v for v in read if v.named)
            last = Test(terms.TRUE, text, function.span, shown)
        start = len(self.lines)
        if result and symbols.natives(function):
            # What a native gives has no static type.
            held = Var("result", kind, function.span)
            self._add(f"{self._declare(held)} = {self._code.value(result)}")
            result = held
        self._add(f"return {self._code.value(result or terms.TRUE)}")
        self.stretches[start] = self._stretch(last)
        if searches:
            self.stretches[len(self.lines)] = Stretch("", (), function.span)
            self.lines.append(Line(0, self._giving_up(searches[0])))

    def _stretch(self, step: Step) -> Stretch:
        found = step.found if isinstance(step, Test) else ()
        names = {
            variable.name if isinstance(found, tuple) else "": self._code.name(variable)
            for variable in (found if isinstance(found, tuple) else [found])
            if isinstance(variable, Var)
        }
        shown = [a if a == b else f"{a}={b}" for a, b in names.items()]
        return Stretch(step.text, shown, step.span)

    def _fail(self, test: Test) -> None:
        self._add("continue" if self._loops else self._giving_up(test), 1)

    def _giving_up(self, step: Step) -> str:
        if self._is_predicate:
            return "return False"
        reason = spelling.string(f"it does not hold that {step.text}")
        return f"raise {self._symbols.use('Undefined')}({reason})"


class RuleWriter(ActionWriter):
    """The method of a rule: its steps, and then its edits."""

    def __init__(self, rule: Rule, symbols: Symbols) -> None:
        super().__init__(rule, symbols)
        self._missed = self._undefined = ""
        made, form = self._procedure, ROLES[rule.role]
        # A rule that only names ops needs no method.
        self.is_idle = rule.role in ("legality", "retype") and not made.steps
        if self.is_idle:
            return
        parameters = ", ".join(map(self._declare, rule.parameters))
        gives = " | ".join(form.answers)
        for name in re.findall(r"[A-Z]\w+", gives):
            symbols.use(name)
        rewriter = f"rewriter: {symbols.use('Rewriter')}"
        self.head = f"def {form.method}(self, {parameters}, {rewriter}) -> {gives}:"
        for step in made.steps:
            self._guarded_step(step)
        self._edit_and_return()
        if self._loops:
            self.lines.append(Line(0, f"return Mismatch(*{self._missed})"))

    def _guarded_step(self, step: Step) -> None:
        if isinstance(step, Search):
            self._search(step)
            return
        can_fail = terms.can_fail(
            step.value if isinstance(step, Bind) else step.condition
        )
        if can_fail or isinstance(step, Test):
            self.spans.append(step.span)
        if not can_fail:
            self._step(step)
            return
        self._add("try:")
        self._depth += 1
        self._step(step)
        self._depth -= 1
        self._undefined = self._undefined or self._code.namer.fresh("reason")
        self._add(f"except {self._symbols.use('Undefined')} as {self._undefined}:")
        self._report(step, self._undefined)

    def _search(self, search: Search) -> None:
        if terms.can_fail(search.items):
            held = Var("candidates", search.items.kind, search.span)
            self._reads[held] += 1
            self._guarded_step(Bind(held, search.items, search.text, search.span))
            search = replace(search, items=held)
        self.spans.append(search.span)
        if not self._loops:
            self._missed = self._code.namer.fresh("missed")
            first = f"({self._details(search)}, ...)"
            self._add(f"{self._missed}: tuple[int, str, object] = {first}")
        elif search.variable not in self._procedure.unpacked:
            # The list may be empty, and then this search is the step that failed.
            self._keep_furthest(search, "", 0)
        self._step(search)

    def _fail(self, test: Test) -> None:
        found = ""
        if isinstance(test.found, tuple):
            found = self._by_name(test.found) if test.found else ""
        elif not terms.can_fail(test.found) and not calls_native(test.found):
            found = self._code.value(test.found)
        self._report(test, found)

    def _report(self, step: Step, found: str) -> None:
        if self._loops:
            self._keep_furthest(step, found, 1)
            self._add("continue", 1)
        else:
            details = self._details(step) + (f", {found}" if found else "")
            self._add(f"return Mismatch({details})", 1)

    def _details(self, step: Step) -> str:
        return f"{len(self.spans) - 1}, {spelling.string(step.text)}"

    def _keep_furthest(self, step: Step, found: str, deeper: int) -> None:
        """Note a failure in a search, unless one at this step or a later one is noted.

        The note is a tuple, since a `Mismatch` costs more than most tests, and a later
        candidate often matches.
        """
        missed, details = self._missed, self._details(step)
        self._add(f"if {missed}[0] < {len(self.spans) - 1}:", deeper)
        self._add(f"{missed} = ({details}, {found or '...'})", deeper + 1)
