"""The edits of a rule as Python statements. They read as the rule does."""

from __future__ import annotations

from collections.abc import Sequence
from typing import assert_never

from regraft.codegen.python import spelling
from regraft.codegen.python.hoisting import hoist_from_actions
from regraft.codegen.python.sight import sight
from regraft.codegen.python.symbols import Symbols
from regraft.codegen.python.writer import Writer
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import ANY
from regraft.dsl.model.rules import (
    Action,
    Assign,
    At,
    Bind,
    Build,
    Choice,
    Define,
    Edit,
    ForEach,
    NamedAttribute,
    Rule,
    Search,
    Test,
)
from regraft.dsl.model.terms import Apply, Term, Var
from regraft.dsl.model.walking import terms_of
from regraft.dsl.syntax.tree import Span
from regraft.dsl.wording import excerpt


class ActionWriter(Writer):
    """`spans` says where each numbered step is written."""

    def __init__(self, rule: Rule, symbols: Symbols) -> None:
        super().__init__(rule, symbols)
        self.spans = [rule.span]
        self.sees = sight(rule, self._procedure)
        self._undoes = rule.undoes
        self._location = self._attempt = ""
        self._declared: set[Var] = set()

    def _edit_and_return(self) -> None:
        made = self._procedure
        if made.actions and made.steps and not isinstance(made.steps[-1], Search):
            self._add("")
        if made.actions and not self._undoes:
            self._add("if rewriter.dry_run:")
            self._add("return True", 1)
        if made.located:
            self._location = self._code.namer.fresh("location")
            places = (f"{self._code.name(op)}.location" for op in made.located)
            self._add(f"{self._location} = {spelling.tuple_of(places)}")
        if self._undoes:
            self._attempt = self._code.namer.fresh("attempt")
            self._add(
                f"with {self._symbols.use('Attempt')}(rewriter) as {self._attempt}:"
            )
            self._depth += 1
        written = len(self.lines)
        for action in made.actions:
            self._action(action)
        if made.settles_all:
            self._add(f"{self._symbols.use('settle_all')}(rewriter)")
        if made.unsettled:
            built = self._code.value(made.unsettled)
            self._add(f"{self._symbols.use('settle')}(rewriter, {built})")
        if not self._undoes:
            self._add(f"return {self._code.value(made.result or terms.TRUE)}")
            return
        answer = f"{self._attempt}.outcome"
        if made.result:
            self._blame([made.result], self.spans[0], "the result")
            result = self._code.namer.fresh("result")
            self._add(f"{result} = {self._code.value(made.result)}")
            answer = f"{result} if {self._attempt}.kept else {answer}"
        elif len(self.lines) == written:
            self._add("pass")
        self._depth -= 1
        self._add(f"return {answer}")

    def _block(self, head: str, actions: Sequence[Action]) -> None:
        self._add(head)
        self._depth += 1
        for action in actions:
            self._action(action)
        if not actions:
            self._add("pass")
        self._depth -= 1

    def _blame(self, read: Sequence[Term], span: Span, text: str) -> None:
        """Before terms that can fail, tell the attempt which step they belong to."""
        if self._attempt and any(map(terms.can_fail, read)):
            self.spans.append(span)
            self._add(
                f"{self._attempt}.at({len(self.spans) - 1}, {spelling.string(text)})"
            )

    def _action(self, action: Action) -> None:
        code = self._code
        read = [] if isinstance(action, Define) else terms_of(action)
        read += [c.condition for c in _chain(action)[1:]]
        text = f"{_heading(action.span)} has all that it needs"
        self._blame(
            read,
            action.span,
            excerpt(action.text) if isinstance(action, Test) else text,
        )
        match action:
            case Bind():
                self._bind(action.variable, action.value)
            case Test():
                self._require(action)
            case Assign():
                self._assign(action)
            case Build():
                self._build(action)
            case Edit():
                self._edit(action)
            case Choice():
                self._choose(_chain(action))
            case ForEach():
                self._loop(action)
            case At():
                place, anchor = spelling.string(action.place), code.value(action.anchor)
                self._block(f"with rewriter.building({place}, {anchor}):", action.body)
            case Define():
                self._define(action)
            case _:
                assert_never(action)

    def _require(self, test: Test) -> None:
        self.spans.append(test.span)
        details = [str(len(self.spans) - 1), spelling.string(test.text)]
        tested = terms.variables(test.condition)
        if isinstance(test.found, tuple) and (shown := [v for v in tested if v.named]):
            details.append(self._by_name(shown))
        self._add(f"if {self._code.negation(test.condition)}:")
        self._add(f"raise {self._attempt}.failure({', '.join(details)})", 1)

    def _by_name(self, variables: Sequence[Var]) -> str:
        shown = (f"{spelling.string(v.name)}: {self._code.name(v)}" for v in variables)
        return f"{{{', '.join(shown)}}}"

    def _assign(self, action: Assign) -> None:
        variable, value = action.variable, self._code.value(action.value)
        name = self._code.name(variable)
        if action.appends:
            self._add(f"{name}.append({value})")
        elif not self._reads[variable]:
            self._add(f"_ = {value}")
        else:
            target = name if variable in self._declared else self._declare(variable)
            self._add(f"{target} = {value}")
            self._declared.add(variable)

    def _choose(self, chain: list[Choice]) -> None:
        for choice in chain:
            word = "if" if choice is chain[0] else "elif"
            self._block(f"{word} {self._code.value(choice.condition)}:", choice.then)
        if chain[-1].otherwise:
            self._block("else:", chain[-1].otherwise)

    def _loop(self, loop: ForEach) -> None:
        changed, shared = hoist_from_actions(loop, self._symbols.natives_of)
        assert isinstance(changed, ForEach)
        for holder, work in shared.items():
            self._add(f"{self._code.name(holder)} = {self._code.once(work)}")
        items = self._code.value(loop.items)
        self._block(f"for {self._target(loop.variable)} in {items}:", changed.body)

    def _define(self, function: Define) -> None:
        symbols, result = self._symbols, function.result
        name = spelling.string(function.variable.name)
        parameters = ", ".join(map(self._declare, function.parameters))
        gives = symbols.annotation(result.kind) if result else "None"
        self._set_apart()
        self._add(f"@{symbols.use('recursive')}({name})")
        self._add(f"def {self._code.name(function.variable)}({parameters}) -> {gives}:")
        self._depth += 1
        for action in function.body:
            self._action(action)
        if result:
            self._blame(
                [result], function.span, f"the result of {function.variable.name}"
            )
            self._add(f"return {self._code.value(result)}")
        self._depth -= 1
        self._add("")

    def _set_apart(self) -> None:
        """Leave a blank line before a function, as black does."""
        if not self.lines or self.lines[-1].text:
            self._add("")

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
        self._call(build.variable, verb, given + self._located())

    def _located(self) -> list[str]:
        return [f"location={self._location}"] if self._location else []

    def _named(self, named: tuple[NamedAttribute, ...]) -> str:
        pairs = [
            (
                f"**{self._code.value(entry.value)}"
                if entry.spread
                else f"{spelling.string(entry.name)}: {self._code.value(entry.value)}"
            )
            for entry in {id(e) if e.spread else e.name: e for e in named}.values()
            if entry.value
        ]
        text = f"{{{', '.join(pairs)}}}"
        if any(entry.value and entry.value.kind.optional for entry in named):
            return f"{self._symbols.use('those_present')}({text})"
        return text

    def _edit(self, edit: Edit) -> None:
        """Call the rewriter's method, unless an optional argument is absent."""
        given, present = [], []
        for argument, parameter in zip(
            edit.arguments, edit.facts.parameters, strict=True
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
        if edit.facts.effect == "builds":
            given += self._located()
        self._call(edit.variable, edit.verb, list(filter(None, given)), bool(present))

    def _argument(self, argument: Term, parameter: str) -> str:
        if parameter.endswith("="):
            return (
                "" if argument == terms.NONE else parameter + self._code.value(argument)
            )
        if parameter.endswith("()"):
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
        call = f"rewriter.{verb}({', '.join(given)})"
        if variable and self._reads[variable]:
            call = f"{self._code.name(variable)} = {call}"
        self._add(call, deeper)


def _chain(action: Action) -> list[Choice]:
    """An `if`, and each `else if` after it."""
    chain = []
    following: Sequence[Action] = [action]
    while len(following) == 1 and isinstance(choice := following[0], Choice):
        chain.append(choice)
        following = choice.otherwise
    return chain


def _heading(span: Span) -> str:
    """The start of a statement, up to its first block."""
    return f"`{excerpt(span.text.partition('{')[0].removesuffix('regions('), 48)}`"
