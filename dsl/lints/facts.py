"""What a rule requires, in a form that can be compared with what another requires.

Each term becomes a number, and equal terms over the same root get the same number,
whatever their variables are called. A term over an op that a rule builds is simplified
with what the rule says about that op.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from regraft.dsl.model import terms
from regraft.dsl.model.rules import (
    Bind,
    Build,
    Function,
    Native,
    Rule,
    Search,
    Step,
    Test,
)
from regraft.dsl.model.terms import Apply, Call, Comprehension, Const, Term, Var
from regraft.dsl.opdefs.definitions import OpDef
from regraft.dsl.passes.ordering import Scheduler
from regraft.runtime.functions.registry import Builtin

# A rule is read in up to 2 ** 4 orders of its operands.
_MOST_SWAPS = 4

Values = dict[Var, int]


class Form(NamedTuple):
    """A rule with its commutative operands in one order.

    `needs` are the facts that the match requires, and `holds` is all that is known once
    it has matched.
    """

    needs: frozenset[int]
    holds: frozenset[int]
    values: Values


class _Built(NamedTuple):
    name: str
    operands: int
    types: int
    attributes: tuple[tuple[str, int | None], ...]
    """Each attribute's name and number. The number of an optional attribute is None."""
    spreads: bool
    """Whether a `..` may bring any attribute."""


class Facts:
    def __init__(self, definitions: Mapping[str, OpDef]) -> None:
        self._definitions = definitions
        self._numbers: dict[tuple[object, ...], int] = {}
        self._nodes: list[tuple[object, tuple[int, ...]]] = []
        self._steps: dict[Rule, list[Step]] = {}
        self._forms: dict[Rule, list[Form]] = {}
        self.root = self._node("root")
        self.true = self._constant(True)

    def forms(self, rule: Rule) -> list[Form]:
        if rule not in self._forms:
            self._forms[rule] = list(self.forms_on(rule, self.root))
        return self._forms[rule]

    def forms_on(self, rule: Rule, root: int) -> Iterator[Form]:
        """The forms of `rule` with `root` as its root, leaving out the root's name."""
        steps = self._required(rule)
        swappable = [s for s in steps if isinstance(s, Search) and _is_order(s.items)]
        for swaps in product((False, True), repeat=min(len(swappable), _MOST_SWAPS)):
            swapped = {s.variable: on for s, on in zip(swappable, swaps, strict=False)}
            yield self._form(steps, {rule.parameters[0]: root}, swapped)

    def _required(self, rule: Rule) -> list[Step]:
        """The rule's steps, except those that only check the size of a replacement."""
        if rule not in self._steps:
            match = Scheduler(rule.match, rule.parameters, self._definitions).steps
            rest = rule.steps[len(match) :]
            rest = tuple(s for s in rest if not (isinstance(s, Test) and s.shape))
            named = terms.has_name(rule.parameters[0], rule.roots)
            self._steps[rule] = [
                step
                for step in (*match, *rest)
                if not (isinstance(step, Test) and step.condition == named)
            ]
        return self._steps[rule]

    def _form(
        self, steps: Sequence[Step], values: Values, swapped: dict[Var, bool]
    ) -> Form:
        needs: set[int] = set()
        for step in steps:
            match step:
                case Test():
                    needs.update(self._conjuncts(self.number(step.condition, values)))
                case Bind():
                    found = self.number(step.value, values)
                    self._bind(step.variable, found, values)
                    if terms.can_fail(step.value):
                        needs.add(self._node("applies", found))
                case Search(variable, Apply("both_orders", (pair,))) if (
                    variable in swapped
                ):
                    order = (1, 0) if swapped[variable] else (0, 1)
                    picked = terms.make_list(
                        pair.kind, *(terms.item(pair, i) for i in order)
                    )
                    values[variable] = self.number(picked, values)
                case Search():
                    items, nth = self.number(step.items, values), 0
                    while self._node("some", items, self._constant(nth)) in needs:
                        nth += 1
                    values[step.variable] = self._node(
                        "some", items, self._constant(nth)
                    )
                    needs.add(values[step.variable])
        needs.discard(self.true)
        holds = needs.union(*map(self._consequences, needs))
        return Form(frozenset(needs), frozenset(holds), values)

    def implies(self, known: Form, wanted: Form) -> bool:
        """Whether `wanted` is sure to match wherever `known` has matched."""
        return all(self._has_narrower(known, n) for n in wanted.needs - known.holds)

    def contradicts(self, form: Form) -> bool:
        return self._constant(False) in form.needs

    def _has_narrower(self, known: Form, need: int) -> bool:
        head, parts = self._nodes[need]
        if head != "among" or not isinstance(names := self._value(parts[1]), frozenset):
            return False
        return any(
            self._equal(parts[0], self._constant(n)) in known.holds for n in names
        )

    def _conjuncts(self, number: int) -> Iterable[int]:
        head, parts = self._nodes[number]
        return parts if head == "and" else (number,)

    def _consequences(self, number: int) -> Iterator[int]:
        head, parts = self._nodes[number]
        if head in ("==", ">="):
            for side, other in (parts, parts[::-1]):
                size = self._value(other)
                if self._nodes[side][0] == "len" and isinstance(size, int):
                    least = map(self._constant, range(min(size, 32) + 1))
                    yield from (self._node(">=", side, bound) for bound in least)
                elif head == "==" and size is not None:
                    yield self._node("is_present", side)

    # Numbering.

    def _bind(self, variable: Var, number: int, values: Values) -> None:
        values[variable] = number
        for index, part in enumerate(variable.parts):
            self._bind(part, self._node("part", number, self._constant(index)), values)

    def number(self, term: Term, values: Values, depth: int = 0) -> int:
        """The number of `term`, which stands inside `depth` comprehensions."""
        match term:
            case Comprehension(variable, arguments):
                each = self._node("each", self._constant(depth))
                self._bind(variable, each, values)
                inside = [self.number(part, values, depth + 1) for part in arguments]
                return self._node("for", each, *inside)
            case Var():
                # A variable that no step binds comes from an action.
                return values.setdefault(
                    term, self._node("other", self._constant(len(values)))
                )
            case Const():
                return self._constant(term.value)
        parts = [self.number(argument, values, depth) for argument in term.arguments]
        if isinstance(term, Call):
            return self._node(_identity(term.callee), *parts)
        return self._apply(term.primitive, parts)

    def built(self, build: Build, values: Values) -> int:
        """The number of the op that `build` makes. It is also added to `values`."""
        entries = (*build.attributes, *build.properties)
        named = [
            (a.name, None if a.optional else self.number(a.value, values))
            for a in entries
            if a.value
        ]
        operands, types = (
            self.number(t, values) for t in (build.operands, build.types)
        )
        spreads = any(entry.spread for entry in entries)
        made = _Built(build.name, operands, types, tuple(named), spreads)
        values[build.variable] = self._node(made, self._constant(len(values)))
        return values[build.variable]

    def _node(self, head: object, *parts: int) -> int:
        number = self._numbers.setdefault((head, *parts), len(self._nodes))
        if number == len(self._nodes):
            self._nodes.append((head, parts))
        return number

    def _constant(self, value: object) -> int:
        return self._node((type(value), value))

    def _value(self, number: int) -> object:
        """The value of a constant, or None."""
        head = self._nodes[number][0]
        return head[1] if type(head) is tuple else None

    def _equal(self, left: int, right: int) -> int:
        if left == right or None not in (self._value(left), self._value(right)):
            return self._constant(left == right)
        return self._node("==", *sorted((left, right)))

    def _apply(self, primitive: str, parts: list[int]) -> int:
        head, inner = self._nodes[parts[0]] if parts else (None, ())
        first, last = (self._value(parts[i]) if parts else None for i in (0, -1))
        found = (
            self._of_built(primitive, head, parts) if isinstance(head, _Built) else None
        )
        if found is not None:
            return found
        owner = self._nodes[inner[0]][0] if head == "results" else None
        match primitive:
            case "uncast" | "visible":
                return parts[0]
            case "==":
                return self._equal(*parts)
            case ">=" if isinstance(first, int) and isinstance(last, int):
                return self._constant(first >= last)
            case "among" if isinstance(first, str) and isinstance(last, frozenset):
                return self._constant(first in last)
            case "not" if isinstance(first, bool):
                return self._constant(not first)
            case "is_present" if type(head) is tuple:
                return self._constant(first is not None)
            case "len" if head == "list":
                return self._constant(len(inner))
            case "len" if head == "types":
                return self._apply("len", [inner[0]])
            case "len" if isinstance(owner, _Built):
                return self._apply("len", [owner.types])
            case "item" if (
                head == "list"
                and isinstance(last, int)
                and -len(inner) <= last < len(inner)
            ):
                return inner[last]
            case "item" if head == "types":
                return self._apply("type", [self._apply("item", [inner[0], parts[1]])])
            case "producer" | "position" | "type" if head == "item":
                return self._of_result(primitive, *inner) or self._node(
                    primitive, *parts
                )
        return self._node(primitive, *parts)

    def _of_built(self, primitive: str, op: _Built, parts: list[int]) -> int | None:
        match primitive:
            case "name":
                return self._constant(op.name)
            case "operands":
                return op.operands
            case "is_present":
                return self.true
            case "attribute" if not op.spreads:
                default = parts[2] if len(parts) > 2 else self._constant(None)
                return dict(op.attributes).get(str(self._value(parts[1])), default)
        return None

    def _of_result(self, primitive: str, items: int, index: int) -> int | None:
        head, inner = self._nodes[items]
        op = self._nodes[inner[0]][0] if head == "results" else None
        if not isinstance(op, _Built):
            return None
        if primitive == "type":
            return self._apply("item", [op.types, index])
        return inner[0] if primitive == "producer" else index


def _is_order(items: Term) -> bool:
    return isinstance(items, Apply) and items.primitive == "both_orders"


def by_root(rules: Iterable[Rule]) -> dict[str, list[Rule]]:
    """The folds and patterns for each root name, in the order that drivers try them.

    The key "" stands for an op of any other name.
    """
    tried = [rule for rule in rules if rule.role in ("fold", "pattern")]
    tried.sort(key=lambda r: (r.role == "pattern", -r.benefit, -len(r.match.ops)))
    found: dict[str, list[Rule]] = {root: [] for rule in tried for root in rule.roots}
    found[""] = []
    for rule in tried:
        for root in rule.roots or found:
            found[root].append(rule)
    return found


def _identity(callee: Builtin | Function | Native) -> object:
    """What tells callees apart. Rules that come from the cache have copies of theirs."""
    if isinstance(callee, Function) and callee.shared_name:
        return callee.shared_name, callee.span.source.name
    return (callee.name, callee.span) if isinstance(callee, Native) else callee
