"""The ops that a rule matches and builds, as the prover holds them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from regraft.dsl.prover.attributes import Attr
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

    It is known not to come from the ops `not_from`. `uses` is None until a rule asks. Once
    it turns out to be the same as another value, `merged` leads to that one.
    """

    type: Type
    node: Node | None = None
    index: int = 0
    not_from: frozenset[str] = frozenset()
    uses: Uses | None = None
    merged: Edge | None = None

    @property
    def actual(self) -> Edge:
        return self.merged.actual if self.merged else self


@dataclass(eq=False)
class Node:
    """An op. One that is `matched` may have any attribute that `slots` does not settle.

    `expansion` is what its `Semantics` make of its results. Its types and attributes fit
    where it is `valid`, and its `Semantics` apply where it is `meant`.
    """

    name: str
    operands: list[Edge]
    slots: dict[str, Slot] = field(default_factory=dict)
    matched: bool = False
    edit_of: Node | None = None
    results: list[Edge] = field(default_factory=list)
    expansion: list[Edge] | None = None
    inside: list[Node] = field(default_factory=list)
    valid: Truth = True
    meant: Truth = True

    def give_results(self, types: Iterable[Type]) -> Node:
        self.results = [Edge(type, self, index) for index, type in enumerate(types)]
        return self

    def slot(self, name: str) -> Slot:
        return self.slots.get(name, ABSENT)


def nodes_behind(values: Iterable[Edge]) -> list[Node]:
    """The ops that `values` depend on, each after those that it depends on."""
    found: dict[Node, None] = {}

    def visit(value: Edge) -> None:
        node = value.actual.node
        if node is not None and node not in found:
            for operand in node.operands:
                visit(operand)
            found[node] = None

    for value in values:
        visit(value)
    return list(found)
