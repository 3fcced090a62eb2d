"""The IR that a rule is run on, made up as the rule looks at it.

It is a tree until the rule asks whether two values are one. That loses nothing: the
inputs of a tree may hold equal numbers.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from regraft.dsl.model import terms
from regraft.dsl.model.rules import Program, Rule
from regraft.dsl.prover import signatures
from regraft.dsl.prover.attributes import (
    FLAG_NAMES,
    Attr,
    Flags,
    Number,
    Other,
    as_flags,
    same_attribute,
)
from regraft.dsl.prover.graph import ABSENT, Edge, Node, Slot, Uses, nodes_behind
from regraft.dsl.prover.logic import Unmodelled, agree, implies, negation
from regraft.dsl.prover.paths import Path
from regraft.dsl.prover.signatures import SIGNATURES, Typing
from regraft.dsl.prover.spaces import literals_in
from regraft.runtime import functions as fn
from regraft.runtime.ir.attributes import UnitAttr
from regraft.runtime.ir.types import I1, I64, FloatType, IntegerType, Type

_ATTRIBUTE_TYPES = (I64, IntegerType(32), FloatType("f64"), FloatType("f32"))


class Subject:
    """The matched ops. Their types are `elements` in the shape of `like`.

    `free` gathers the element types that were picked. `complete` is given each new op.
    """

    def __init__(
        self,
        path: Path,
        program: Program,
        rule: Rule,
        elements: Sequence[Type],
        like: Type,
    ) -> None:
        self.path, self.program, self.rule = path, program, rule
        self.nodes: list[Node] = []
        self.free: set[Type] = set()
        self.complete: Callable[[Node], None] = lambda _: None
        self._elements, self._like = elements, like
        self._distinct: list[tuple[Edge, Edge]] = []

    def is_constant(self, name: str) -> bool:
        """Whether the op means nothing but its `value`."""
        known = self.program.definitions.get(name)
        has_trait = name == "arith.constant" or bool(
            known and "constant" in known.traits
        )
        return has_trait and name not in self.program.semantics

    def root(self, first: Type) -> Node:
        """The root, with `first` for the first type that it leaves free."""
        if not self.rule.roots:
            raise Unmodelled("its root may be any op")
        name = self.path.choose(self.rule.roots)
        return self._add(name, self._typing(name, first, None, 0))

    def producer(
        self, value: Edge, names: Sequence[str], optional: bool
    ) -> Node | None:
        """The op that gives `value`. If that is `optional`, None is any op but `names`."""
        value = value.actual
        if value.node is not None:
            return value.node
        if not names:
            raise Unmodelled("it matches an op of any name")
        left = sorted(
            set(names) - value.not_from, key=lambda n: (n not in SIGNATURES, n)
        )
        name = self.path.choose([*left, *[None] * optional])
        if name is None:
            value.not_from |= set(names)
            return None
        index = self.path.choose(range(self._arity(name)[1]))
        node = self._add(name, self._typing(name, None, value.type, index))
        self._merge(value, node.results[index])
        return node

    def _arity(self, name: str) -> tuple[int, int]:
        semantics, known = self.program.semantics.get(
            name
        ), self.program.definitions.get(name)
        if semantics is None:
            if name in SIGNATURES:
                return len(SIGNATURES[name].operands), len(SIGNATURES[name].results)
            if self.is_constant(name):
                return 0, 1
            raise Unmodelled(f"'{name}' has no semantics")
        if known and (known.regions or known.successors):
            raise Unmodelled(f"'{name}' has regions or successors")
        if known and all(
            g.arity == "single" for g in (*known.operands, *known.results)
        ):
            return len(known.operands), len(known.results)
        listed = semantics.match.ops[0].operands
        if listed is None or any(operand.kind.element for operand in listed):
            raise Unmodelled(f"'{name}' has any number of operands")
        written = semantics.result and terms.elements(semantics.result)
        return len(listed), len(written) if written else 1

    def _typing(
        self, name: str, first: Type | None, result: Type | None, at: int
    ) -> Typing:
        """Types for an op: the `first` that is free, or the `result` `at` an index."""
        operands, results = self._arity(name)
        like = result or self._like
        if name in SIGNATURES and name not in self.program.semantics:
            found = signatures.typings(
                SIGNATURES[name], self._elements, like, first, result
            )
            return self.path.choose(
                [t for t in found if result in (None, t.results[at])]
            )
        known = self.program.definitions.get(name)
        count = 1 if known and "same_type" in known.traits else operands + results
        fixed = (
            {0: first} if result is None else {min(operands + at, count - 1): result}
        )
        options = list(dict.fromkeys([*self._elements, I1]))
        picked = [
            fn.scalar_type(fixed.get(index) or self.path.choose(options))
            for index in range(count)
        ]
        types = [fn.with_element_type(like, element) for element in picked]
        types *= (operands + results) // count
        # Beside other types, an `i1` is most likely a condition.
        free = [element for element in picked if element is not I1] or [I1]
        return Typing(tuple(types[:operands]), tuple(types[operands:]), tuple(free))

    def _add(self, name: str, typing: Typing) -> Node:
        node = Node(name, [Edge(type) for type in typing.operands], matched=True)
        node.give_results(typing.results)
        if self.is_constant(name):
            (type,) = typing.results
            self.path.assume(not fn.is_shaped(type) or fn.has_static_shape(type))
            node.slots["value"] = Slot(Number.fresh(self.path, type))
        else:
            self.free.update(typing.free)
            if name not in self.program.semantics:
                node.slots = signatures.any_attributes(self.path, SIGNATURES[name])
        self.nodes.append(node)
        self.complete(node)
        return node

    # Attributes.

    def attribute(self, node: Node, name: str, default: Attr | None) -> Attr | None:
        slot = self._slot(node, name)
        flags, usual = slot.value, as_flags(default)
        if isinstance(flags, Flags) and usual and not any(usual.cases.values()):
            if node.matched and usual.enum == flags.enum:
                # An absent one is as good as one with no flags, so one case will do.
                for on in flags.cases.values():
                    self.path.assume(implies(negation(slot.present), negation(on)))
                return flags
        return slot.value if self.path.decide(slot.present) else default

    def _slot(self, node: Node, name: str) -> Slot:
        if name not in node.slots and node.edit_of:
            return self._slot(node.edit_of, name)
        if name not in node.slots and node.matched:
            node.slots[name] = self._any_attribute(node, name)
        return node.slot(name)

    def _any_attribute(self, node: Node, name: str) -> Slot:
        """One of each kind that the prover can tell apart, or none."""
        known = self.program.definitions.get(node.name)
        declared = known.attribute(name) if known else None
        if declared and (flags := as_flags(declared.default)):
            return Slot(Flags.fresh(self.path, flags.enum), self.path.fresh())
        own = [value.type for value in (*node.results, *node.operands)]
        own = [t for t in own if not fn.is_shaped(t) or fn.has_static_shape(t)]
        types = dict.fromkeys([*own, *map(fn.scalar_type, own), *_ATTRIBUTE_TYPES])
        rules = [self.rule, *filter(None, [self.program.semantics.get(node.name)])]
        makers: list[Callable[[], Attr | None]] = [
            *(partial(Number.fresh, self.path, type) for type in types),
            *(partial(Flags.fresh, self.path, enum) for enum in FLAG_NAMES),
            partial(Other.fresh, self.path),
        ]
        literals = [
            a for a in literals_in(rules) if a.type not in types and not as_flags(a)
        ]
        absent = [None] * (not declared or declared.optional)
        found = self.path.choose(
            [*absent, *makers, *dict.fromkeys([UnitAttr(), *literals])]
        )
        value = found() if callable(found) else found
        return ABSENT if value is None else Slot(value)

    # Identity and uses.

    def identical(self, a: Edge | Node, b: Edge | Node) -> bool:
        first, second = (
            (each.results[0] if isinstance(each, Node) else each).actual
            for each in (a, b)
        )
        if first is second:
            return True
        pair = {first, second}
        if not self._may_merge(first, second) or any(
            {x.actual, y.actual} == pair for x, y in self._distinct
        ):
            return False
        if self.path.choose((True, False)):
            self._merge(first, second)
            return True
        self._distinct.append((first, second))
        return False

    @staticmethod
    def _may_merge(a: Edge, b: Edge) -> bool:
        if a.type is not b.type:
            return False
        if a.node and b.node and (a.node.name, a.index) != (b.node.name, b.index):
            return False
        return not any(
            operand.actual is inner
            for outer, inner in ((a, b), (b, a))
            for node in nodes_behind([outer])
            for operand in node.operands
        )

    def _merge(self, a: Edge, b: Edge) -> None:
        a, b = a.actual, b.actual
        if a is b:
            return
        self.path.assume(self._may_merge(a, b))
        if a.node and b.node:
            self._merge_nodes(a.node, b.node)
        else:
            self._forward(*((b, a) if a.node else (a, b)))

    def _forward(self, gone: Edge, kept: Edge) -> None:
        self.path.assume(None in (gone.uses, kept.uses) or gone.uses == kept.uses)
        self.path.assume(kept.node is None or kept.node.name not in gone.not_from)
        gone.merged, kept.uses = kept, kept.uses or gone.uses
        kept.not_from |= gone.not_from

    def _merge_nodes(self, gone: Node, kept: Node) -> None:
        for operands in zip(gone.operands, kept.operands, strict=True):
            self._merge(*operands)
        for name, slot in gone.slots.items():
            other = kept.slots.setdefault(name, slot)
            self.path.assume(agree(slot.present, other.present))
            if slot.value is not None and other.value is not None:
                self.path.assume(same_attribute(self.path, slot.value, other.value))
        gone.slots = kept.slots
        for results in zip(gone.results, kept.results, strict=True):
            self._forward(*results)
        self.nodes.remove(gone)

    def use_count(self, value: Edge) -> int:
        """How many operands of the matched ops `value` is."""
        return sum(
            o.actual is value.actual for node in self.nodes for o in node.operands
        )

    def uses(self, value: Edge) -> Uses:
        value = value.actual
        if value.uses is None:
            options: tuple[Uses, ...] = ("none", "one", "several")
            value.uses = self.path.choose(options[min(self.use_count(value), 2) :])
        return value.uses
