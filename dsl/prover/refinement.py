"""When the ops after a rule do something that the ops before it could not."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import z3

from regraft.dsl.prover.arith import Computation, Datum, flag
from regraft.dsl.prover.attributes import Number, as_number
from regraft.dsl.prover.graph import Edge, Node, nodes_behind
from regraft.dsl.prover.logic import (
    Formula,
    Truth,
    both,
    either,
    every,
    implies,
    negation,
    some,
)
from regraft.dsl.prover.paths import Path
from regraft.dsl.prover.signatures import SIGNATURES
from regraft.runtime import functions as fn

LOOSE_FLAGS = ("reassoc", "arcp", "contract", "afn")
"""These let a result change in ways that nothing pins down."""
_MOST_CHOICES = 6


def flattened(nodes: Iterable[Node]) -> Iterator[Node]:
    """`nodes`, with the ops of their `Semantics` in place of those that have some."""
    for node in nodes:
        yield from [node] if node.expansion is None else flattened(node.inside)


class Execution:
    """What values hold. An input holds anything, unless `inputs` says what."""

    def __init__(self, path: Path, inputs: dict[Edge, Datum] | None = None) -> None:
        self.inputs = inputs or {}
        self.choices: dict[Node, list[Formula]] = {}
        self._path = path
        self._done: dict[Node, Computation] = {}

    def datum(self, value: Edge) -> Datum:
        value = value.actual
        node = value.node
        if node is None:
            if value not in self.inputs:
                number = Number.fresh(self._path, fn.scalar_type(value.type))
                self.inputs[value] = Datum(number.bits, number.real, self._path.fresh())
            return self.inputs[value]
        if node.expansion is not None:
            return self.datum(node.expansion[value.index])
        if node.name in SIGNATURES:
            return self._compute(node).results[value.index]
        constant = as_number(node.slot("value").value)
        assert constant is not None
        return Datum(constant.bits, constant.real)

    def undefined(self, nodes: Iterable[Node]) -> Truth:
        computing = (node for node in flattened(nodes) if node.name in SIGNATURES)
        return some(self._compute(node).undefined for node in computing)

    def _compute(self, node: Node) -> Computation:
        def choose(width: int) -> Formula:
            self.choices.setdefault(node, []).append(self._path.fresh(width))
            return self.choices[node][-1]

        if node not in self._done:
            given = [self.datum(operand) for operand in node.operands]
            self._done[node] = Computation(node, given, choose)
        return self._done[node]


def differs(old: Datum, new: Datum) -> Truth:
    """Any NaN will do for any other. The two zeros differ."""
    unequal = old.bits != new.bits if old.real is None else z3.Not(old.real == new.real)
    return both(negation(old.poison), either(new.poison, unequal))


class Comparison:
    """The ops `before`, and those `built`. In `pairs`, an old value goes with its new one.

    `fault` says how the new IR is invalid whatever its inputs, if it is.
    """

    def __init__(
        self,
        run: Execution,
        before: Sequence[Node],
        built: Sequence[Node],
        pairs: Sequence[tuple[Edge, Edge]],
    ) -> None:
        self.run, self.before, self.built, self.pairs = run, before, built, pairs
        self.fault = _fault(built, pairs)

    def wrong(self) -> Truth:
        """That the outcome is wrong, for given choices of the ops before and after."""
        if self.fault:
            return True
        run = self.run
        changed = [differs(run.datum(old), run.datum(new)) for old, new in self.pairs]
        broken = either(run.undefined(self.built), *changed)
        invalid = negation(every(node.valid for node in self.built))
        return either(invalid, both(negation(run.undefined(self.before)), broken))

    def free_choices(self) -> list[Formula]:
        """What the ops that go were free to pick. Ask for `wrong` first."""
        used = [new for _, new in self.pairs]
        staying = nodes_behind(
            [*used, *(v for node in self.built for v in node.operands)]
        )
        going = flattened(node for node in self.before if node not in staying)
        return [choice for node in going for choice in self.run.choices.get(node, ())]

    def violation(self) -> Truth:
        """That no choice of the old ops gives the new outcome. It may hold too often."""
        wrong = self.wrong()
        free = [choice for choice in self.free_choices() if z3.is_bool(choice)]
        if isinstance(wrong, bool) or not free:
            return wrong
        truths = [z3.BoolVal(False), z3.BoolVal(True)]
        ways = [truths if i < _MOST_CHOICES else truths[:1] for i in range(len(free))]
        return every(
            z3.substitute(wrong, *zip(free, way, strict=True)) for way in product(*ways)
        )

    def is_strict(self) -> Truth:
        """That no old op has a loose flag."""
        nodes = list(flattened(self.before))
        return negation(
            some(flag(node, name) for node in nodes for name in LOOSE_FLAGS)
        )

    def doubts(self, root: Node) -> list[tuple[Truth, str]]:
        """When the new ops may do more than is modelled, and why."""
        found = [
            (
                negation(node.meant),
                f"it builds a '{node.name}' that its semantics do not cover",
            )
            for node in self.built
        ]
        granting = list(_with_fastmath([root])) or list(_with_fastmath(self.before))
        for name in LOOSE_FLAGS:
            added = some(flag(node, name) for node in flattened(self.built))
            if added is not False:
                granted = bool(granting) and every(
                    flag(node, name) for node in granting
                )
                reason = f"it adds the flag '{name}', which is not modelled"
                found.append((negation(implies(added, granted)), reason))
        return [(test, reason) for test, reason in found if test is not False]


def _with_fastmath(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in flattened(nodes):
        if node.name in SIGNATURES and "fastmath" in SIGNATURES[node.name].attributes:
            yield node


def _fault(built: Sequence[Node], pairs: Sequence[tuple[Edge, Edge]]) -> str:
    for node in built:
        if node.valid is False:
            operands, results = (
                ", ".join(str(value.type) for value in side)
                for side in (node.operands, node.results)
            )
            return f"'{node.name}' of type ({operands}) -> ({results}) is not valid"
    for old, new in pairs:
        if old.type is not new.type:
            return f"a value of type {new.type} replaces one of type {old.type}"
    return ""
