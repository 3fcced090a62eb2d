"""The Python methods of a transform op."""

from __future__ import annotations

from collections.abc import Sequence

from regraft.codegen.python import spelling
from regraft.codegen.python.expressions import Expressions
from regraft.codegen.python.layout import Line
from regraft.codegen.python.matchers import Definition
from regraft.codegen.python.symbols import Symbols
from regraft.dsl.model import terms
from regraft.dsl.model.rules import Bind, Test
from regraft.dsl.model.terms import Term, Var
from regraft.dsl.model.transforms import (
    ApplyRules,
    Attempt,
    Find,
    Invoke,
    Keywords,
    Loop,
    Transform,
    TransformStep,
    all_steps,
    read_by,
)


class TransformWriter:
    """Writes one transform op. `spans` has the place of each numbered step."""

    def __init__(self, op: Transform, symbols: Symbols) -> None:
        self.spans = [op.span]
        self.methods: list[Definition] = []
        self._symbols = symbols
        self._lines: list[Line] = []
        read = [term for step in all_steps(op.steps) for term in read_by(step)]
        self._read = set(terms.variables(*read, *op.returned))
        self._code = Expressions(symbols, op.parameters, op.span, copying=False)
        for variable in terms.variables(*read, *op.returned):
            if variable.named:
                self._code.name(variable)
        self._steps = self._code.namer.fresh("steps")
        declared = [
            f"{self._code.name(v)}: {symbols.annotation(v.kind)}" for v in op.parameters
        ]
        if op.repeats:
            head = f"def allows_repeated_handles({', '.join(['self', *declared])}) -> bool:"
            answer = Line(0, f"return {self._code.value(op.repeats)}")
            self.methods.append(Definition(head, [answer]))
        if op.native:
            return
        if any(
            map(symbols.asks_rewriter, (p for t in read for p in terms.subterms(t)))
        ):
            self._lines.append(Line(0, f"rewriter = {self._steps}.rewriter"))
        self._block(op.steps, 0, may_be_empty=bool(op.returned))
        gives = "None"
        if op.returned:
            gives = f"tuple[{', '.join([symbols.use('Handle')] * len(op.returned))}]"
            returned = spelling.tuple_of(map(self._code.value, op.returned))
            self._lines.append(Line(0, f"return {returned}"))
        declared.append(f"{self._steps}: {symbols.use('Steps')}")
        head = f"def apply(self, {', '.join(declared)}) -> {gives}:"
        self.methods.append(Definition(head, self._lines))

    def _block(
        self, steps: Sequence[TransformStep], depth: int, *, may_be_empty: bool = False
    ) -> None:
        for step in steps:
            self.spans.append(step.span)
            self._step(step, f"{self._steps}.at({len(self.spans) - 1})", depth)
        if not steps and not may_be_empty:
            self._lines.append(Line(depth, "pass"))

    def _step(self, step: TransformStep, at: str, depth: int) -> None:
        code = self._code

        def add(text: str) -> None:
            self._lines.append(Line(depth, text))

        match step:
            case Bind():
                add(at)
                add(self._assign([step.variable], code.value(step.value)))
            case Test():
                text = spelling.string(step.text)
                add(f"{at}.require({code.value(step.condition)}, {text})")
            case Invoke(callee=Transform() as callee):
                given = [
                    self._symbols.transforms[callee],
                    *map(code.value, step.arguments),
                ]
                add(self._assign(step.results, f"{at}.call({', '.join(given)})", True))
            case Invoke():
                given_text = self._arguments(step.arguments, step.keywords)
                add(self._assign(step.results, f"{at}.{step.callee}({given_text})"))
            case Find():
                add(self._assign([step.result], f"{at}.find({self._wanted(step)})"))
            case ApplyRules():
                group = (
                    f"GROUPS[{spelling.string(step.group)}]" if step.group else "RULES"
                )
                add(
                    f"{at}.apply({group}, {self._arguments([step.handle], step.keywords)})"
                )
            case Loop():
                consumes = ", consumes=True" if step.consumes else ""
                each = f"{at}.each({code.value(step.handle)}{consumes})"
                add(f"for {self._target(step.variable)} in {each}:")
                self._block(step.body, depth + 1)
            case Attempt():
                name = code.namer.fresh("attempt") if step.otherwise else ""
                add(f"with {at}.attempt(){name and f' as {name}'}:")
                self._block(step.body, depth + 1)
                if step.otherwise:
                    add(f"if {name}.failed:")
                    self._block(step.otherwise, depth + 1)

    def _arguments(self, arguments: Sequence[Term], keywords: Keywords) -> str:
        named = [f"{key}={self._code.value(term)}" for key, term in keywords]
        return ", ".join([*map(self._code.value, arguments), *named])

    def _wanted(self, step: Find) -> str:
        given = [self._code.value(step.handle)]
        if step.names:
            given.append(spelling.tuple_of(map(spelling.string, step.names)))
        if step.test:
            op = step.test.arguments[0]
            assert isinstance(op, Var)
            name, call = self._code.name(op), self._code.value(step.test)
            plain = call.removesuffix(f"({name})")
            given.append(f"test={plain if plain != call else f'lambda {name}: {call}'}")
        return ", ".join(given)

    def _target(self, variable: Var) -> str:
        return self._code.name(variable) if variable in self._read else "_"

    def _assign(self, results: Sequence[Var], value: str, unpack: bool = False) -> str:
        if self._read.isdisjoint(results):
            return value
        targets = [self._target(variable) for variable in results]
        lone = unpack and len(targets) == 1
        return f"{spelling.tuple_of(targets) if lone else ', '.join(targets)} = {value}"
