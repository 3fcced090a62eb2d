"""Turns a model from the solver into a counterexample: a small MLIR function."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from regraft.dsl.prover.arith import Datum
from regraft.dsl.prover.attributes import Symbolic, attribute_in
from regraft.dsl.prover.graph import Edge, OpNode, nodes_behind
from regraft.dsl.prover.matching import Subject
from regraft.dsl.prover.refinement import Execution
from regraft.dsl.prover.rewriting import Change
from regraft.dsl.prover.solver import Model, holds_in, value_in
from regraft.runtime import functions as fn
from regraft.runtime.ir.attributes import Attribute, DictionaryAttr
from regraft.runtime.ir.types import I1, FunctionType, Type


class Example(NamedTuple):
    """A counterexample. `text` is a function whose second-to-last op is the root.

    `arguments` are the bits that the function is called with, or None for poison. `lines`
    describe those arguments and the attributes to the user.
    """

    text: str
    arguments: list[int | None]
    lines: list[str]


def spell(bits: int | None, type: Type) -> str:
    """A value as users see it. In a shaped value, every element has these bits."""
    element = fn.scalar_type(type)
    if bits is None:
        return "poison"
    attr = fn.bits_attr(bits, element)
    if not fn.is_float(element):
        return str(attr) if element is I1 else str(fn.signed(attr))
    value = fn.float_of(attr)
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return repr(
        next((x for x in candidates if fn.float_attr(x, element) is attr), value)
    )


def bits_in(model: Model, datum: Datum) -> int | None:
    if holds_in(model, datum.poison):
        return None
    return int(value_in(model, datum.pattern).as_long())


class Writer:
    """Writes the matched ops as `model` has them."""

    def __init__(
        self, subject: Subject, change: Change, run: Execution, model: Model
    ) -> None:
        self._subject, self._change, self._run, self._model = (
            subject,
            change,
            run,
            model,
        )
        self._names: dict[Edge, str] = {}
        self._titles: dict[int, str] = {}
        for variable, value in change.scope.items():
            if variable.named and variable.name != "_":
                held = value.actual if isinstance(value, Edge) else value
                self._titles.setdefault(id(held), variable.name)

    def example(self) -> Example:
        root = self._change.root
        nodes = nodes_behind(root.results)
        operands = [operand.actual for node in nodes for operand in node.operands]
        inputs = list(dict.fromkeys(value for value in operands if value.node is None))
        arguments = [bits_in(self._model, self._run.datum(value)) for value in inputs]
        lines = [
            f"{self._name(value)[1:]} = {spell(bits, value.type)}"
            for value, bits in zip(inputs, arguments, strict=True)
        ]
        body = [self._op(node) for node in nodes]
        lines += dict.fromkeys(line for node in nodes for line in self._settings(node))
        results = [value for node in nodes for value in node.results]
        returned = [v for v in (*results, *inputs) for _ in range(self._extra_uses(v))]
        signature = FunctionType((v.type for v in inputs), (v.type for v in returned))
        header = ", ".join(f"{self._name(value)}: {value.type}" for value in inputs)
        text = [
            f'"func.func"() <{{sym_name = "example", function_type = {signature}}}> ({{',
            f"^bb0({header}):" if inputs else "^bb0:",
            *body,
            f'  "func.return"({self._listed(returned)}) : {_type_of(returned, [])}',
            "}) : () -> ()",
        ]
        return Example("\n".join(text) + "\n", arguments, lines)

    def _extra_uses(self, value: Edge) -> int:
        """How often the function returns `value`, to give it the uses that the rule saw."""
        is_root = value.node is self._change.root
        wanted = {"none": 0, "one": 1, "several": 2, None: int(is_root)}[value.uses]
        return max(wanted - self._subject.use_count(value), 0)

    def _name(self, value: Edge) -> str:
        value = value.actual
        if value not in self._names:
            usual = value.node.name.rpartition(".")[2] if value.node else "input"
            title = self._titles.get(id(value)) or self._titles.get(
                id(value.node), usual
            )
            name = stem = "%" + re.sub(r"\W|^\d", "_", title, flags=re.ASCII)
            number = 1
            while name in self._names.values():
                number += 1
                name = f"{stem}{number}"
            self._names[value] = name
        return self._names[value]

    def _listed(self, values: Iterable[Edge]) -> str:
        return ", ".join(map(self._name, values))

    def _attributes(self, node: OpNode) -> dict[str, Attribute]:
        return {
            name: attribute_in(self._model, slot.value)
            for name, slot in node.slots.items()
            if slot.value is not None and holds_in(self._model, slot.present)
        }

    def _op(self, node: OpNode) -> str:
        known = self._subject.program.definitions.get(node.name)
        declared = known.properties if known else ()
        found = self._attributes(node)
        properties = {name: found.pop(name) for name in declared if name in found}
        parts = [f'"{node.name}"({self._listed(node.operands)})']
        parts += [f"<{DictionaryAttr(properties)}>"] * bool(properties)
        parts += [str(DictionaryAttr(found))] * bool(found)
        types = _type_of(node.operands, node.results)
        return f"  {self._listed(node.results)} = {' '.join(parts)} : {types}"

    def _settings(self, node: OpNode) -> list[str]:
        """The op's attributes, under the rule's variable names where there are any."""
        lines = []
        for name, attr in self._attributes(node).items():
            held = node.slots[name].value
            title = self._titles.get(id(held)) if isinstance(held, Symbolic) else None
            text = str(attr)
            if attr.type and (fn.is_int_attr(attr) or fn.is_float_attr(attr)):
                text = spell(fn.bits(attr), attr.type)
            if title or not text.endswith("<none>"):
                owner = self._name(node.results[0])[1:]
                is_constant = self._subject.is_constant(node.name)
                lines.append(
                    f"{title or (owner if is_constant else f'{owner}.{name}')} = {text}"
                )
        return lines


def _type_of(operands: Iterable[Edge], results: Iterable[Edge]) -> FunctionType:
    return FunctionType((v.type for v in operands), (v.type for v in results))
