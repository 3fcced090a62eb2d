"""The Python function for a rule or a `Function`: guard clauses, and then the edits."""

from __future__ import annotations

import inspect
import re
from dataclasses import dataclass, replace
from functools import cache

from regraft.codegen.python import spelling
from regraft.codegen.python.expressions import Expressions
from regraft.codegen.python.layout import Line
from regraft.codegen.python.procedure import arrange, calls_native
from regraft.codegen.python.symbols import Symbols
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import ANY, BOOL
from regraft.dsl.model.rules import (
    Bind,
    Build,
    Edit,
    Function,
    NamedAttribute,
    Rule,
    Search,
    Step,
    Test,
)
from regraft.dsl.model.terms import Apply, Call, Term, Var
from regraft.runtime.rewrite.rewriter import Rewriter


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


class _Writer:
    """Writes the steps. What follows a failure is up to the subclass."""

    def __init__(self, subject: Rule | Function, symbols: Symbols) -> None:
        self.lines: list[Line] = []
        self._symbols = symbols
        self._procedure = made = arrange(subject)
        self._reads = made.reads()
        own = [*made.parameters]
        for part in (*made.steps, *made.actions):
            if not isinstance(part, Test) and part.variable:
                own += filter(None, made.unpacked.get(part.variable, [part.variable]))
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

    def _fail(self, test: Test) -> None:
        raise NotImplementedError

    def _target(self, variable: Var) -> str:
        """What stands before the `=` or the `in` that gives `variable` its value."""
        parts = self._procedure.unpacked.get(variable, [variable])
        return ", ".join(
            self._code.name(v) if v and self._reads[v] else "_" for v in parts
        )

    def _bind(self, variable: Var, value: Term) -> None:
        if variable in self._procedure.unpacked:
            self._add(f"{self._target(variable)} = {self._code.view(value)}")
        elif not self._reads[variable] and isinstance(value, Call):
            self._add(self._code.value(value))
        elif self._reads[variable] and terms.elements(value) == ():
            self._add(f"{self._declare(variable)} = []")
        else:
            self._add(f"{self._target(variable)} = {self._code.value(value)}")


class FunctionWriter(_Writer):
    """A `Function`, or a constraint that is asked whether it holds."""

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
        searches = [step for step in steps if isinstance(step, Search)]
        match steps[-1:]:
            case [Test(condition)] if result is None and not searches:
                steps, result = steps[:-1], condition
            case [Bind(variable, value)] if result is variable:
                steps, result = steps[:-1], value
        for step in steps:
            self._step(step)
        if result and symbols.natives(function):
            # What a native gives has no static type.
            held = Var("result", kind, function.span)
            self._add(f"{self._declare(held)} = {self._code.value(result)}")
            result = held
        self._add(f"return {self._code.value(result or terms.TRUE)}")
        if searches:
            self.lines.append(Line(0, self._giving_up(searches[0])))

    def _fail(self, test: Test) -> None:
        self._add("continue" if self._loops else self._giving_up(test), 1)

    def _giving_up(self, step: Step) -> str:
        if self._is_predicate:
            return "return False"
        reason = spelling.string(f"it does not hold that {step.text}")
        return f"raise {self._symbols.use('Undefined')}({reason})"


class RuleWriter(_Writer):
    """The method of a rule. `spans` says where each numbered step is written."""

    def __init__(self, rule: Rule, symbols: Symbols) -> None:
        super().__init__(rule, symbols)
        self.spans = [rule.span]
        self._missed = self._undefined = self._location = ""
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
        if made.actions:
            self._edits()
        self._add(f"return {self._code.value(made.result or terms.TRUE)}")
        if self._loops:
            self.lines.append(Line(0, f"return {self._missed}"))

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
            self._add(f"{self._missed} = Mismatch({self._details(search)})")
        elif search.variable not in self._procedure.unpacked:
            # Unlike the orders of two operands, these may be none.
            self._add(self._keeping_furthest(self._details(search)))
        self._step(search)

    def _fail(self, test: Test) -> None:
        found = ""
        if isinstance(test.found, tuple):
            shown = (
                f"{spelling.string(v.name)}: {self._code.name(v)}" for v in test.found
            )
            found = f"{{{', '.join(shown)}}}" if test.found else ""
        elif not terms.can_fail(test.found) and not calls_native(test.found):
            found = self._code.value(test.found)
        self._report(test, found)

    def _report(self, step: Step, found: str) -> None:
        details = self._details(step) + (f", {found}" if found else "")
        if self._loops:
            self._add(self._keeping_furthest(details), 1)
            self._add("continue", 1)
        else:
            self._add(f"return Mismatch({details})", 1)

    def _details(self, step: Step) -> str:
        return f"{len(self.spans) - 1}, {spelling.string(step.text)}"

    def _keeping_furthest(self, details: str) -> str:
        return f"{self._missed} = {self._symbols.use('further')}({self._missed}, {details})"

    def _edits(self) -> None:
        made = self._procedure
        if made.steps and not isinstance(made.steps[-1], Search):
            self._add("")
        self._add("if rewriter.dry_run:")
        self._add("return True", 1)
        if made.located:
            self._location = self._code.namer.fresh("location")
            places = (f"{self._code.name(op)}.location" for op in made.located)
            self._add(f"{self._location} = {spelling.tuple_of(places)}")
        for action in made.actions:
            match action:
                case Bind():
                    self._bind(action.variable, action.value)
                case Build():
                    self._build(action)
                case Edit():
                    self._edit(action)
        if made.unsettled:
            built = ", ".join(map(self._code.name, made.unsettled))
            self._add(f"{self._symbols.use('settle')}(rewriter, [{built}])")

    def _build(self, build: Build) -> None:
        made, code = self._procedure, self._code
        name = spelling.string(build.name)
        if build.variable is made.replacing:
            verb = "replace_with_new"
            given = [code.name(made.parameters[0]), name, code.value(build.operands)]
            given += [] if made.keeps_types else [code.value(build.types)]
        else:
            verb, given = "create", [
                name,
                code.view(build.operands),
                code.view(build.types),
            ]
            while given[-1] == "[]":
                given.pop()
        keywords = {
            "attributes": self._named(build.attributes),
            "properties": self._named(build.properties),
            "regions": code.view(build.regions),
            "successors": code.view(build.successors),
        }
        given += [f"{key}={v}" for key, v in keywords.items() if v not in ("{}", "[]")]
        self._call(build.variable, verb, given)

    def _named(self, named: tuple[NamedAttribute, ...]) -> str:
        values = {entry.name: entry.value for entry in named if entry.value}
        pairs = (
            f"{spelling.string(n)}: {self._code.value(v)}" for n, v in values.items()
        )
        text = f"{{{', '.join(pairs)}}}"
        if any(value.kind.optional for value in values.values()):
            return f"{self._symbols.use('those_present')}({text})"
        return text

    def _edit(self, edit: Edit) -> None:
        """Call the rewriter's method, unless an optional argument is absent."""
        given, present = [], []
        for argument, parameter in zip(
            edit.arguments, _parameters(edit.verb).values(), strict=False
        ):
            if argument.kind.optional and argument.kind.plain != ANY:
                if not isinstance(argument, Var):
                    held = Var("attribute", argument.kind, edit.span)
                    self._add(f"{self._code.name(held)} = {self._code.value(argument)}")
                    argument = held
                present.append(f"{self._code.name(argument)} is not None")
            given.append(self._argument(argument, parameter))
        if present:
            self._add(f"if {' and '.join(present)}:")
        self._call(edit.variable, edit.verb, list(filter(None, given)), bool(present))

    def _argument(self, argument: Term, parameter: inspect.Parameter) -> str:
        if parameter.kind is parameter.KEYWORD_ONLY:
            text = self._code.value(argument)
            return "" if text == repr(parameter.default) else f"{parameter.name}={text}"
        if parameter.annotation.startswith("tuple"):
            written = terms.elements(argument)
            if written is None:
                return f"tuple({self._code.view(argument)})"
            return spelling.tuple_of(map(self._code.value, written))
        if isinstance(argument, Apply) and argument.primitive == "results":
            return self._code.view(argument)
        return self._code.value(argument)

    def _call(
        self, variable: Var | None, verb: str, given: list[str], deeper: int = 0
    ) -> None:
        if self._location and "location" in _parameters(verb):
            given = [*given, f"location={self._location}"]
        call = f"rewriter.{verb}({', '.join(given)})"
        if variable and self._reads[variable]:
            call = f"{self._code.name(variable)} = {call}"
        self._add(call, deeper)


@cache
def _parameters(verb: str) -> dict[str, inspect.Parameter]:
    """Those of a method of the rewriter, after `self`."""
    _, *parameters = inspect.signature(getattr(Rewriter, verb)).parameters.items()
    return dict(parameters)
