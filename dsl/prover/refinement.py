"""The condition under which a rule's new ops do something that the old could not."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import z3

from regraft.dsl.prover.arith import Computation, Datum, flag
from regraft.dsl.prover.attributes import Number
from regraft.dsl.prover.constants import POISON
from regraft.dsl.prover.graph import Edge, OpNode, nodes_behind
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
"""Fastmath flags that let a result change in ways that are not specified exactly."""
_MOST_CHOICES = 6


def flattened(nodes: Iterable[OpNode]) -> Iterator[OpNode]:
    """`nodes`, with each op that has `Semantics` replaced by the ops that define it."""
    for node in nodes:
        yield from [node] if node.expansion is None else flattened(node.inside)


class Execution:
    """Computes what values hold. An input is arbitrary unless `inputs` fixes it."""

    def __init__(self, path: Path, inputs: dict[Edge, Datum] | None = None) -> None:
        self.inputs = inputs or {}
        self.choices: dict[OpNode, list[Formula]] = {}
        self._path = path
        self._done: dict[OpNode, Computation] = {}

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
        if node.name == POISON:
            anything = Number.fresh(self._path, fn.scalar_type(value.type))
            return Datum(anything.bits, anything.real, True)
        assert node.number is not None
        return Datum(node.number.bits, node.number.real)

    def undefined(self, nodes: Iterable[OpNode]) -> Truth:
        computing = (node for node in flattened(nodes) if node.name in SIGNATURES)
        return some(self._compute(node).undefined for node in computing)

    def _compute(self, node: OpNode) -> Computation:
        def choose(width: int) -> Formula:
            self.choices.setdefault(node, []).append(self._path.fresh(width))
            return self.choices[node][-1]

        if node not in self._done:
            given = [self.datum(operand) for operand in node.operands]
            self._done[node] = Computation(node, given, choose)
        return self._done[node]


def differs(old: Datum, new: Datum) -> Truth:
    """Whether `new` is wrong for `old`. All NaNs are equal, but 0.0 and -0.0 differ."""
    unequal = old.bits != new.bits if old.real is None else z3.Not(old.real == new.real)
    return both(negation(old.poison), either(new.poison, unequal))


class Comparison:
    """Compares the ops `before` a rule with the ops that it `built`.

    `pairs` holds each old value with its replacement. If the new IR is invalid for all
    inputs, `fault` says why.
    """

    def __init__(
        self,
        run: Execution,
        before: Sequence[OpNode],
        built: Sequence[OpNode],
        pairs: Sequence[tuple[Edge, Edge]],
    ) -> None:
        self.run, self.before, self.built, self.pairs = run, before, built, pairs
        self.fault = _fault(built, pairs)

    def wrong(self) -> Truth:
        """The condition for a wrong outcome, with every op's free choices fixed."""
        if self.fault:
            return True
        run = self.run
        changed = [differs(run.datum(old), run.datum(new)) for old, new in self.pairs]
        broken = either(run.undefined(self.built), *changed)
        invalid = negation(every(node.valid for node in self.built))
        return either(invalid, both(negation(run.undefined(self.before)), broken))

    def choosers(self) -> list[OpNode]:
        """The old ops that had a free choice and that the new values do not use.

        Call `wrong` first, since it is what records the choices.
        """
        used = [new for _, new in self.pairs]
        staying = nodes_behind(
            [*used, *(v for node in self.built for v in node.operands)]
        )
        return [n for n in self.before if n not in staying and self._choices([n])]

    def free_choices(self) -> list[Formula]:
        return self._choices(self.choosers())

    def _choices(self, nodes: Iterable[OpNode]) -> list[Formula]:
        return [c for node in flattened(nodes) for c in self.run.choices.get(node, ())]

    def violation(self) -> Truth:
        """The condition that no choice by the old ops could give the new outcome.

        Only some of the choices are tried, so it may also hold for a correct rule.
        """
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
        """The condition that no old op has one of the LOOSE_FLAGS."""
        nodes = list(flattened(self.before))
        return negation(
            some(flag(node, name) for node in nodes for name in LOOSE_FLAGS)
        )

    def doubts(self, root: OpNode) -> list[tuple[Truth, str]]:
        """Conditions under which the new ops may do more than is modelled, with reasons."""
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


def _with_fastmath(nodes: Iterable[OpNode]) -> Iterator[OpNode]:
    for node in flattened(nodes):
        if node.name in SIGNATURES and "fastmath" in SIGNATURES[node.name].attributes:
            yield node


def _fault(built: Sequence[OpNode], pairs: Sequence[tuple[Edge, Edge]]) -> str:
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
