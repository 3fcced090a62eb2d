"""The IR that a rule is run on, made up as the rule looks at it.

The matched ops form a tree, with no shared values, until it matters whether two values
are the same. It matters when the rule compares them or counts uses, or when an op is free
to choose its result. Otherwise a tree covers shared values too, because two of its inputs
may hold equal numbers.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations

from regraft.dsl.model import terms
from regraft.dsl.model.program import Program
from regraft.dsl.model.rules import Rule
from regraft.dsl.prover import constants, signatures
from regraft.dsl.prover.attributes import (
    Attr,
    Flags,
    Guess,
    Number,
    as_flags,
    guess_for,
    same_attribute,
)
from regraft.dsl.prover.graph import Edge, OpNode, Slot, Uses, nodes_behind
from regraft.dsl.prover.guesses import any_attribute, no_number
from regraft.dsl.prover.logic import Unmodelled, agree, implies, negation
from regraft.dsl.prover.paths import Path
from regraft.dsl.prover.signatures import SIGNATURES, Typing
from regraft.dsl.prover.spaces import literals_in
from regraft.runtime import functions as fn
from regraft.runtime.ir.attributes import OpaqueAttr
from regraft.runtime.ir.types import I1, Type


class Subject:
    """The matched ops. Their types are `elements` in the shape of `like`.

    `nodes` are the ops, root first. `free` collects the element types that were picked.
    `complete` is called with each new op. `learned` are the guesses that earlier attempts
    at the proof overlooked.
    """

    def __init__(
        self,
        path: Path,
        program: Program,
        rule: Rule,
        elements: Sequence[Type],
        like: Type,
        learned: Sequence[Guess] = (),
    ) -> None:
        self.path, self.program, self.rule = path, program, rule
        self.nodes: list[OpNode] = []
        self.free: set[Type] = set()
        self.complete: Callable[[OpNode], None] = lambda _: None
        self._elements, self._like, self._learned = elements, like, learned
        self._distinct: list[tuple[Edge, Edge]] = []

    def is_constant(self, name: str) -> bool:
        return constants.value_name(self.program, name) is not None

    def root(self, first: Type) -> OpNode:
        """Makes the root op, and gives `first` to the first of its types that is free."""
        if not self.rule.roots:
            raise Unmodelled("its root may be any op")
        name = self.path.choose(self.rule.roots)
        return self._add(name, self._typing(name, first, None, 0))

    def producer(
        self, value: Edge, names: Sequence[str], optional: bool
    ) -> OpNode | None:
        """The op that produces `value`, with a case for each of `names`.

        With `optional`, one more case gives None, meaning that no such op produces it.
        """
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
        """Chooses the types of an op.

        Either its first free type is `first`, or its result number `at` has type
        `result`.
        """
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
        if count > 1 and fn.is_shaped(like):
            # An operand may be a scalar among shaped values, as a condition often is.
            for index in range(operands):
                types[index] = self.path.choose((types[index], picked[index]))
        # Beside other types, an `i1` is most likely a condition.
        free = [element for element in picked if element is not I1] or [I1]
        return Typing(tuple(types[:operands]), tuple(types[operands:]), tuple(free))

    def _add(self, name: str, typing: Typing) -> OpNode:
        node = OpNode(name, [Edge(type) for type in typing.operands], matched=True)
        node.give_results(typing.results)
        if attribute := constants.value_name(self.program, name):
            node.slots[attribute] = self._constant_value(node)
        else:
            self.free.update(typing.free)
            if name not in self.program.semantics:
                node.slots = signatures.any_attributes(self.path, SIGNATURES[name])
        self.nodes.append(node)
        self.complete(node)
        return node

    # Attributes.

    def _constant_value(self, node: OpNode) -> Slot:
        path, type = self.path, node.results[0].type
        if node.name == constants.POISON:
            usual = OpaqueAttr("#ub.poison")
            found = no_number(path, node, [usual, *self._guesses(node)])
            return Slot(found.value, path.fresh())
        if not constants.gives_its_number(self.program, node.name):
            node.opaque = True
            return any_attribute(path, node, self._guesses(node), optional=False)
        if node.name not in constants.ONLY_NUMBERS and path.choose((False, True)):
            node.opaque = True
            return no_number(path, node, self._guesses(node))
        path.assume(not fn.is_shaped(type) or fn.has_static_shape(type))
        return Slot(Number.fresh(path, type))

    def attribute(self, node: OpNode, name: str, default: Attr | None) -> Attr | None:
        slot = self._slot(node, name)
        flags, usual = slot.value, as_flags(default)
        if isinstance(flags, Flags) and usual and not any(usual.cases.values()):
            if node.matched and usual.enum == flags.enum:
                # An absent attribute acts like one with no flags, so one case covers
                # both.
                for on in flags.cases.values():
                    self.path.assume(implies(negation(slot.present), negation(on)))
                return flags
        return slot.value if self.path.decide(slot.present) else default

    def _slot(self, node: OpNode, name: str) -> Slot:
        if name not in node.slots and node.edit_of:
            return self._slot(node.edit_of, name)
        if name not in node.slots and node.matched:
            node.slots[name] = self._any_attribute(node, name)
        return node.slot(name)

    def _any_attribute(self, node: OpNode, name: str) -> Slot:
        known = self.program.definitions.get(node.name)
        declared = known.attribute(name) if known else None
        if declared and (flags := as_flags(declared.default)):
            return Slot(Flags.fresh(self.path, flags.enum), self.path.fresh())
        optional = not declared or declared.optional
        return any_attribute(self.path, node, self._guesses(node), optional=optional)

    def _guesses(self, node: OpNode) -> list[Guess]:
        rules = [self.rule, *filter(None, [self.program.semantics.get(node.name)])]
        written = filter(None, map(guess_for, literals_in(rules)))
        return [*self._elements, *written, *self._learned]

    # Identity and uses.

    def identical(self, a: Edge | OpNode, b: Edge | OpNode) -> bool:
        first, second = (
            (each.results[0] if isinstance(each, OpNode) else each).actual
            for each in (a, b)
        )
        if first is second:
            return True
        if built := [e.node for e in (first, second) if e.node and not e.node.matched]:
            if any(self.is_constant(node.name) for node in built):
                raise Unmodelled(
                    "it compares a value with a constant that it has built"
                )
            return False
        if not self._may_merge(first, second):
            return False
        if self.path.choose((True, False)):
            self._merge(first, second)
            return True
        self._distinct.append((first, second))
        return False

    def settle_sharing(self, nodes: Sequence[OpNode]) -> None:
        """Makes a case for each way that results of `nodes` can be other matched values."""
        values = [operand for node in self.nodes for operand in node.operands]
        for result in [result for node in nodes for result in node.results]:
            for value in values:
                self.identical(result, value)
        for pair in combinations(nodes, 2):
            self.identical(*pair)

    def _may_merge(self, a: Edge, b: Edge) -> bool:
        if a.type is not b.type or any(
            {x.actual, y.actual} == {a, b} for x, y in self._distinct
        ):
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

    def _merge_nodes(self, gone: OpNode, kept: OpNode) -> None:
        self.path.assume(gone.opaque == kept.opaque)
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

    def users(self, value: Edge) -> list[OpNode]:
        """The matched ops that have `value` as an operand."""
        value = value.actual
        return [n for n in self.nodes if any(o.actual is value for o in n.operands)]

    def use_count(self, value: Edge) -> int:
        """How many times the matched ops use `value` as an operand."""
        return sum(
            o.actual is value.actual for node in self.nodes for o in node.operands
        )

    def uses(self, value: Edge) -> Uses:
        """Whether `value` has no use, one or several, with a case for each.

        Two matched users may be the same op, which then counts once, so that is settled
        first.
        """
        if value.actual.uses is None:
            for pair in combinations(self.users(value), 2):
                self.identical(*pair)
        value = value.actual
        if value.uses is None:
            options: tuple[Uses, ...] = ("none", "one", "several")
            value.uses = self.path.choose(options[min(self.use_count(value), 2) :])
        return value.uses

    def recount_uses(self) -> None:
        """Drop this case if a value has gained uses since a rule counted them.

        That happens when it turns out to be the same as another value. If it must keep
        to one use, the ops that use it have to be one op.
        """
        while crowded := self._overused():
            users = self.users(crowded)
            self.path.assume(crowded.uses == "one" and len(users) > 1)
            self.path.assume(self.identical(users[0], users[1]))

    def _overused(self) -> Edge | None:
        for value in (operand.actual for n in self.nodes for operand in n.operands):
            if value.uses == "none" or (
                value.uses == "one" and self.use_count(value) > 1
            ):
                return value
        return None
