"""The ops that a rule matches and builds, as the prover holds them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from regraft.dsl.prover.attributes import Attr, Number
from regraft.dsl.prover.logic import Truth
from regraft.runtime.ir.types import Type

Uses = Literal["none", "one", "several"]


class Slot(NamedTuple):
    """An attribute of an op, which is there only if `present` holds."""

    value: Attr | None
    present: Truth = True


ABSENT = Slot(None, False)


@dataclass(eq=False)
class Edge:
    """A value. One without a `node` is an input, which may come from anywhere.

    `not_from` names the ops that are known not to produce it. `uses` is None until a rule
    asks. If it turns out to be the same as another value, `merged` points to that value.
    """

    type: Type
    node: OpNode | None = None
    index: int = 0
    not_from: frozenset[str] = frozenset()
    uses: Uses | None = None
    merged: Edge | None = None

    @property
    def actual(self) -> Edge:
        return self.merged.actual if self.merged else self


@dataclass(eq=False)
class OpNode:
    """An op. A `matched` op may also have any attribute that `slots` does not mention.

    `expansion` holds the values that its `Semantics` give for its results. `valid` is the
    condition under which its types and attributes are allowed, and `meant` the condition
    under which its `Semantics` apply. A constant has its value in `number`. Nothing is
    known about an `opaque` op, so its expansion is an arbitrary input.
    """

    name: str
    operands: list[Edge]
    slots: dict[str, Slot] = field(default_factory=dict)
    matched: bool = False
    edit_of: OpNode | None = None
    results: list[Edge] = field(default_factory=list)
    expansion: list[Edge] | None = None
    inside: list[OpNode] = field(default_factory=list)
    valid: Truth = True
    meant: Truth = True
    number: Number | None = None
    opaque: bool = False

    def give_results(self, types: Iterable[Type]) -> OpNode:
        self.results = [Edge(type, self, index) for index, type in enumerate(types)]
        return self

    def slot(self, name: str) -> Slot:
        return self.slots.get(name, ABSENT)


def nodes_behind(values: Iterable[Edge]) -> list[OpNode]:
    """The ops that `values` depend on, each after those that it depends on."""
    found: dict[OpNode, None] = {}

    def visit(value: Edge) -> None:
        node = value.actual.node
        if node is not None and node not in found:
            for operand in node.operands:
                visit(operand)
            found[node] = None

    for value in values:
        visit(value)
    return list(found)
