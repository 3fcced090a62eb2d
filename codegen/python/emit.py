"""Decides what the Python module for a checked program says. A template prints it."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2

from regraft.codegen.format import FORMAT
from regraft.codegen.python import spelling
from regraft.codegen.python.bodies import ROLES, FunctionWriter, RuleWriter
from regraft.codegen.python.layout import Layout, Line
from regraft.codegen.python.matchers import Definition, Matchers
from regraft.codegen.python.places import Places, Stretch
from regraft.codegen.python.symbols import PUBLIC, Symbols
from regraft.codegen.python.transforms import TransformWriter
from regraft.dsl.model.program import Program
from regraft.dsl.model.rules import Function, Native, Rule, RuleGroup
from regraft.dsl.model.transforms import Transform
from regraft.dsl.opdefs.definitions import OpDef, arities
from regraft.dsl.passes.locality import is_local
from regraft.dsl.syntax.nesting import room_to_recurse
from regraft.dsl.syntax.tree import Span
from regraft.runtime.support.collector import paused_collector

_NAMES_WIDTH = 68


@dataclass(frozen=True)
class _Class:
    head: str
    doc: str
    fields: list[Line]
    methods: list[Definition]


@dataclass(frozen=True)
class _Block:
    """A `python` block as a function. Its lines are the author's, one for one."""

    head: str
    body: str


@dataclass(frozen=True)
class _Group:
    """`name` is a literal, or empty for the default group."""

    variable: str
    name: str
    members: list[str]
    matchers: list[str]


class Exports(NamedTuple):
    """The names in a module of some rules: of their classes, and of their matchers.

    A matcher is listed under the indices of the rules that it chooses among.
    """

    classes: list[str]
    matchers: dict[tuple[int, ...], str | None]


def emit_python(
    program: Program,
    *,
    tidy: bool,
    linked: Mapping[str, tuple[Sequence[Rule], Exports]] | None = None,
) -> str:
    """The module for `program`. It is laid out for people to read only if `tidy`.

    The rules in `linked` are left out. The module finds them in a global of each name.
    """
    return _Module(program, tidy, linked or {}).text()


def emit_part(program: Program, rules: tuple[Rule, ...]) -> tuple[str, Exports]:
    """A module of just `rules`, for the module of `program` to link to."""
    alone = replace(
        program,
        groups=(RuleGroup("", rules),),
        materializers=(),
        transforms=(),
        definitions={},
    )
    module = _Module(alone, False, {})
    return module.text(), module.exports(rules)


@cache
def _template() -> jinja2.Template:
    text = (files(__package__) / "templates" / "module.py.jinja").read_text("utf-8")
    environment = jinja2.Environment(
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    return environment.from_string(text)


def _setting(value: bool | str | tuple[str, ...]) -> str:
    if isinstance(value, tuple):
        return spelling.tuple_of(map(spelling.string, value))
    return spelling.string(value) if isinstance(value, str) else str(value)


class _Module:
    """Collects the parts of one module."""

    def __init__(
        self,
        program: Program,
        tidy: bool,
        linked: Mapping[str, tuple[Sequence[Rule], Exports]],
    ) -> None:
        self._program = program
        self._layout = Layout(tidy)
        elsewhere = {rule for rules, _ in linked.values() for rule in rules}
        self._rules = [
            r for r in (*program.rules, *program.materializers) if r not in elsewhere
        ]
        self._symbols = Symbols(self._rules, program.transforms)
        self._matchers = Matchers(self._symbols)
        self._places = Places(program, relative=tidy)
        self._pieces: list[tuple[str, object]] = []
        self._defined = 0
        for home, (rules, exports) in linked.items():
            self._symbols.namer.fresh(home)
            for rule, name in zip(rules, exports.classes, strict=True):
                self._symbols.classes[rule] = f"{home}.{name}"
            for indices, matcher in exports.matchers.items():
                chosen = tuple(rules[index] for index in indices)
                self._matchers.written[chosen] = matcher and f"{home}.{matcher}"

    def exports(self, rules: Sequence[Rule]) -> Exports:
        numbers = {rule: index for index, rule in enumerate(rules)}
        matchers = self._matchers.written.items()
        return Exports(
            [self._symbols.classes[rule] for rule in rules],
            {tuple(numbers[r] for r in chosen): name for chosen, name in matchers},
        )

    def text(self) -> str:
        with room_to_recurse(), paused_collector():
            return _template().render(self._parts(), layout=self._layout)

    def _parts(self) -> dict[str, Any]:
        program, symbols = self._program, self._symbols
        for rule in self._rules:
            self._add(self._class(rule))
        for op in program.transforms:
            self._add(self._transform(op))
        groups = [self._group(group) for group in program.groups]
        if constants := symbols.used_constants():
            self._pieces.append(("statements", constants))
        self._pieces += [("function", each) for each in self._matchers.functions]
        ops = [self._definition(op) for _, op in sorted(program.definitions.items())]
        label = program.labels[program.source]
        doc = f"Generated by regraft from {label}. Edit that file, not this one."
        return {
            "doc": spelling.docstring(doc, 0),
            "format": FORMAT,
            "pieces": self._pieces,
            "tables": self._matchers.tables,
            "definitions": ops,
            "groups": groups,
            "places": self._places.table,
            "outline": self._places.outline,
            "imports": symbols.imports(),
        }

    def _add(self, made: _Class) -> None:
        """Add a class, after its constants and the functions that it is the first to call.

        An edit of one rule then changes one stretch of the module.
        """
        symbols, start = self._symbols, len(self._pieces)
        # The list grows during the loop, when part of an expression moves to a function.
        while self._defined < len(symbols.in_order):
            callee = symbols.in_order[self._defined]
            self._defined += 1
            if isinstance(callee, Native):
                statement = self._native(callee)
                self._pieces.append(("statements", [statement]))
            else:
                self._pieces.append(("function", self._function(callee)))
        if constants := symbols.used_constants():
            self._pieces.insert(start, ("statements", constants))
        self._pieces.append(("class", made))

    def _native(self, native: Native) -> str:
        name, span = self._symbols.callees[native], native.span
        given = [spelling.string(native.name), spelling.string(native.kind)]
        if native.results:
            results = (spelling.string(str(kind)) for kind in native.results)
            given.append(spelling.tuple_of(results))
        if native.code:
            function = self._symbols.namer.fresh(name.lower())
            given.append(f"function={function}")
            span = self._block(function, native, native.code)
        if span:
            self._places.add(name, [span])
        return f"{name} = {self._symbols.use('Native')}({', '.join(given)})"

    def _block(self, name: str, native: Native, code: Span) -> Span:
        """Adds the function for a `python` block, and returns its first line's span."""
        symbols = self._symbols
        rewrites = native.kind == "rewrite"
        parameters = [f"rewriter: {symbols.use('Rewriter')}"] if rewrites else []
        namer = spelling.Namer(["__debug__", "rewriter"] if rewrites else ["__debug__"])
        for variable in native.parameters:
            own = namer.fresh(variable.name)
            parameters.append(f"{own}: {symbols.annotation(variable.kind)}")
        block = spelling.python_block(code.text)
        for word in PUBLIC & block.names:
            symbols.use(word)
        head = f"def {name}({', '.join(parameters)}) -> {symbols.use('Any')}:"
        self._pieces.append(("block", _Block(head, block.body)))
        return code._replace(start=code.end - len(code.text.lstrip()))

    def _function(self, function: Function) -> Definition:
        writer = FunctionWriter(function, self._symbols)
        doc = spelling.docstring(function.doc, 1)
        heading = [writer.decorator, self._layout.statement(writer.head), doc]
        line = sum(part.count("\n") + 1 for part in heading if part)
        stretches = {0: Stretch(function.name, (), function.span)}
        for index, code in enumerate(writer.lines):
            if index in writer.stretches:
                stretches[line] = writer.stretches[index]
            line += self._layout.lines([code], 1).count("\n") + 1
        self._places.add_function(self._symbols.callees[function], stretches)
        return Definition(writer.head, writer.lines, doc, writer.decorator)

    def _class(self, rule: Rule) -> _Class:
        symbols = self._symbols
        name, writer = symbols.begin(rule), RuleWriter(rule, symbols)
        self._places.add(name, writer.spans)
        natives = [symbols.callees[native] for native in symbols.natives(rule)]
        size = len(rule.match.ops)
        fields = {
            "name": name != rule.name and spelling.string(rule.name),
            "roots": rule.roots and spelling.tuple_of(map(spelling.string, rule.roots)),
            **{key: _setting(value) for key, value in rule.settings.items()},
            "benefit": rule.benefit,
            "size": size > 1 and size,
            "recursion": rule.recursion,
            "natives": natives and spelling.tuple_of(natives),
            "local": is_local(rule),
            "sees": writer.sees and spelling.string(writer.sees),
            "explains": not writer.is_idle,
        }
        return _Class(
            f"class {name}({symbols.use(ROLES[rule.role].base)}):",
            spelling.docstring(rule.doc, 1),
            [Line(0, f"{key} = {value}") for key, value in fields.items() if value],
            [] if writer.is_idle else [Definition(writer.head, writer.lines)],
        )

    def _transform(self, op: Transform) -> _Class:
        symbols = self._symbols
        name, writer = symbols.begin(op), TransformWriter(op, symbols)
        self._places.add(name, writer.spans)
        parameters = [
            f"{symbols.use('Parameter')}({_setting(v.name)}, {_setting(str(v.kind))}"
            + (", consumes=True)" if v in op.consumed else ")")
            for v in op.parameters
        ]
        natives = [symbols.callees[native] for native in symbols.natives(op)]
        fields = {
            "name": _setting(op.name),
            "parameters": parameters and spelling.tuple_of(parameters),
            "results": op.results and _setting(tuple(map(str, op.results))),
            "modifies_payload": op.modifies_payload,
            "body": op.native and symbols.callees[op.native],
            "natives": natives and spelling.tuple_of(natives),
            "explains": True,
        }
        return _Class(
            f"class {name}({symbols.use('TransformOp')}):",
            spelling.docstring(op.doc, 1),
            [Line(0, f"{key} = {value}") for key, value in fields.items() if value],
            writer.methods,
        )

    def _group(self, group: RuleGroup) -> _Group:
        symbols = self._symbols
        symbols.use("RuleSet")
        variable = "RULES"
        if group.name:
            variable = symbols.namer.fresh(
                f"_{spelling.snake_case(group.name).upper()}_RULES"
            )
        members = [*group.rules, *self._program.materializers]
        matchers = self._matchers.for_group(group.rules)
        return _Group(
            variable,
            group.name and spelling.string(group.name),
            [
                *(symbols.classes[rule] for rule in members),
                *symbols.transforms.values(),
            ],
            [f"{spelling.string(root)}: {name}" for root, name in matchers.items()],
        )

    def _definition(self, op: OpDef) -> tuple[str, list[str]]:
        """The function and the arguments of the call that defines `op`."""
        given = [op.name, " ".join(sorted(op.traits)), *op.properties]
        listed = [*map(spelling.string, given if any(given[1:]) else given[:1])]
        parts = {
            "operands": arities(op.operands),
            "results": arities(op.results),
            "regions": arities(op.regions),
            "successors": arities(op.successors),
        }
        # `operands` is written even when it is empty, since it marks a definition that
        # lists the op's parts.
        listed += [
            f'{key}="{marks}"'
            for key, marks in parts.items()
            if marks or key == "operands"
        ]
        if op.required:
            listed.append(f"required={_setting(op.required)}")
        others = [a.name for a in op.attributes if a.optional and not a.is_property]
        if others:
            listed.append(f"declared={_setting(tuple(others))}")
        if op.named_traits:
            names = " ".join(sorted(op.named_traits))
            rows = textwrap.wrap(names, _NAMES_WIDTH, break_long_words=False)
            pieces = [*(f"{row} " for row in rows[:-1]), rows[-1]]
            listed.append("named=" + "\n".join(map(spelling.string, pieces)))
        return self._symbols.use("define"), listed
