"""Merges the rules of one root into a tree that says which of them may apply to an op.

The tree is a filter. It asks only cheap, selective questions about the shape of the IR,
and it never leaves out a rule that would apply. Each rule then does its whole match.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from regraft.dsl.model.kinds import ATTR, OP, TYPE, VALUE, VALUES
from regraft.dsl.model.rules import Bind, Rule, Search, Step, Test
from regraft.dsl.model.terms import Apply, Call, Const, Term, Var
from regraft.runtime.functions.registry import Builtin

MAX_DEPTH = 16
"""The most questions on one path through a tree, so that CPython can nest the `if`s."""

# A rule is planned in up to 2 ** 4 orders of its operands.
_MOST_SWAPS = 4
_FEWEST_TELLING_NAMES = 12
_LONGEST_PATH = 3 * MAX_DEPTH // 2


class Hop(NamedTuple):
    """One step from an op to one of its parts, or from a value to its producer or type."""

    to: Literal["operands", "results", "attribute", "producer", "type"]
    key: int | str | None = None
    default: object = None


Position = tuple[Hop, ...]
"""The way from the root to an op, a value, an attribute or a type."""


class Question(NamedTuple):
    """Something to ask of what is at `position`.

    name, identity    the answer is the op's name, or the attribute or type itself
    integer           the attribute's number, `signed` or `unsigned` as `detail` says
    count             how many `operands` or `results` it has, as `detail` says
    at_least          whether it has that many: `detail` is the side and the number
    present           whether the value has a producer
    among             whether the op has one of the names in `detail`
    same              whether it is also at the position `detail`
    """

    asks: Literal[
        "name", "identity", "integer", "count", "at_least", "present", "among", "same"
    ]
    position: Position
    detail: object = None


class Demand(NamedTuple):
    """The answer that a rule needs to a question, and the questions to ask before it."""

    answer: object
    after: tuple[Question, ...]


Form = dict[Question, Demand]
"""The answers that a rule needs, with its commutative operands in one order."""


@dataclass
class Decision:
    """A node of the tree. Its `rules` may apply to any op that reaches it.

    Each of `switches` is a question whose answer may lead to more rules.
    """

    rules: list[Rule] = field(default_factory=list)
    switches: dict[Question, dict[object, Decision]] = field(default_factory=dict)

    def first_rule(self) -> Rule:
        if self.rules:
            return self.rules[0]
        branches = next(iter(self.switches.values()))
        return next(iter(branches.values())).first_rule()

    def questions(self) -> Iterator[Question]:
        for question, branches in self.switches.items():
            yield question
            for branch in branches.values():
                yield from branch.questions()


class Planner:
    """Plans trees, and reads each rule only once however many trees it is in."""

    def __init__(self) -> None:
        self._forms: dict[Rule, list[Form]] = {}

    def tree(self, rules: Iterable[Rule]) -> Decision | None:
        """The tree for rules with one root, unless it would save nothing."""
        entries = []
        for rule in rules:
            if rule not in self._forms:
                self._forms[rule] = _forms(rule)
            entries += [(rule, dict(form)) for form in self._forms[rule]]
        asked = [question for _, form in entries for question in form]
        alone = len({rule for rule, _ in entries}) == 1
        if not asked or (alone and not any(map(_leaves_root, asked))):
            return None
        _ask_telling_names_first([form for _, form in entries])
        return _merge(entries, MAX_DEPTH)


def _leaves_root(question: Question) -> bool:
    return Hop("producer") in question.position


def _ask_telling_names_first(forms: list[Form]) -> None:
    """Shortens the forms in which one op's name is almost enough to pick the rule.

    Such a form only checks that the ops on the way to that op exist, and then asks for
    its name. The rule that is picked tests the rest anyway.
    """
    answers: dict[Question, list[object]] = {}
    for form in forms:
        for question, demand in form.items():
            if question.asks == "name":
                answers.setdefault(question, []).append(demand.answer)
    telling = {
        question
        for question, names in answers.items()
        if len(set(names)) >= max(_FEWEST_TELLING_NAMES, len(names) / 2)
    }
    for form in forms:
        goal = next((question for question in form if question in telling), None)
        if goal is None:
            continue
        demand = form[goal]
        after: tuple[Question, ...] = ()
        form.clear()
        for end, hop in enumerate(goal.position):
            if hop.to == "operands":
                assert isinstance(hop.key, int)
                least = max(hop.key + 1, -hop.key)
                step = Question("at_least", goal.position[:end], ("operands", least))
            else:
                step = Question("present", goal.position[: end + 1])
            if end + 1 < len(goal.position):
                form[step], after = Demand(True, after), (step,)
        form[goal] = Demand(demand.answer, after)


def _merge(entries: list[tuple[Rule, Form]], room: int) -> Decision:
    """Builds a tree, putting each form under the most shared question that it can ask.

    A form can ask a question once the questions that guard it are answered. Each form
    goes to one place only, so the tree is no larger than all the forms together.
    """
    ready = [
        [q for q, demand in form.items() if form.keys().isdisjoint(demand.after)]
        for _, form in entries
    ]
    shared = Counter(question for questions in ready for question in questions)
    rank = {question: n for n, (question, _) in enumerate(shared.most_common())}
    settled = dict.fromkeys(rule for rule, form in entries if not (form and room))
    groups: dict[Question, dict[object, list[tuple[Rule, Form]]]] = {}
    for (rule, form), questions in zip(entries, ready, strict=True):
        if rule not in settled:
            question = min(questions, key=rank.__getitem__)
            answer = form.pop(question).answer
            groups.setdefault(question, {}).setdefault(answer, []).append((rule, form))
    switches = {
        question: {answer: _merge(group, room - 1) for answer, group in answers.items()}
        for question, answers in groups.items()
    }
    return Decision(list(settled), switches)


def _forms(rule: Rule) -> list[Form]:
    first = _Reader(rule, 0)
    forms = [first.form]
    for swaps in range(1, 1 << first.choices):
        form = _Reader(rule, swaps).form
        if form not in forms:
            forms.append(form)
    return forms


class _Reader:
    """Follows a rule's steps, with the operands swapped where `swaps` has a bit set.

    A step that the reader does not understand is left out of the form, and so is every
    step that depends on it. The rule itself still tests them.
    """

    def __init__(self, rule: Rule, swaps: int) -> None:
        self.form: Form = {}
        self.choices = 0
        self._swaps = swaps
        self._positions: dict[Var, Position] = {rule.parameters[0]: ()}
        self._orders: dict[Var, tuple[Term, bool]] = {}
        # Unselective tests, which enter the form only if another question needs them.
        self._guards: Form = {}
        self._presence: dict[Position, Question] = {}
        self._counts: dict[tuple[Position, str], tuple[Question, int]] = {}
        for step in rule.steps:
            self._read(step)

    def _read(self, step: Step) -> None:
        match step:
            case Test(condition):
                self._test(condition)
            case Bind(variable, value):
                if (position := self._position(value)) is not None:
                    self._positions[variable] = position
            case Search(variable, items) if variable.kind == VALUES:
                # Where only some of the op's names commute, either order may be tried.
                if isinstance(items, Apply) and items.primitive == "if":
                    items = items.arguments[1]
                match items:
                    case Apply("both_orders", (pair,)) if self.choices < _MOST_SWAPS:
                        swapped = bool(self._swaps >> self.choices & 1)
                        self._orders[variable] = pair, swapped
                        self.choices += 1

    def _position(self, term: Term) -> Position | None:
        match term:
            case Var():
                return self._positions.get(term)
            case Apply("item", (Var() as order, Const(int(at)))) if (
                order in self._orders
            ):
                pair, swapped = self._orders[order]
                return self._item(pair, at ^ swapped)
            case Apply("item", (items, Const(int(at)))):
                return self._item(items, at)
            case Apply("producer", (value,)):
                position = self._position(value)
                if position and position[-1].to == "operands":
                    short = len(position) < _LONGEST_PATH
                    return (*position, Hop("producer")) if short else None
            case Apply("type", (value,)) if value.kind == VALUE:
                position = self._position(value)
                return position and (*position, Hop("type"))
            case Apply("attribute", (op, Const(str(name)), *rest)):
                defaults = [part.value for part in rest if isinstance(part, Const)]
                if (position := self._op(op)) is not None and len(defaults) == len(
                    rest
                ):
                    return (*position, Hop("attribute", name, *defaults))
        return None

    def _op(self, term: Term) -> Position | None:
        """The position of an op that is known to be there."""
        position = self._position(term)
        return position if position == () or position in self._presence else None

    def _item(self, items: Term, at: int) -> Position | None:
        match items:
            case Apply("operands" | "results" as side, (op,)):
                position = self._op(op)
                if position is not None and (position, side) in self._counts:
                    _, least = self._counts[position, side]
                    if -least <= at < least:
                        return (*position, Hop(side, at))
        return None

    def _test(self, condition: Term) -> None:
        match condition:
            case Apply("and", parts):
                for part in parts:
                    self._test(part)
            case Apply("is_present", (op,)) if op.kind.plain == OP:
                if (position := self._position(op)) and position not in self._presence:
                    self._presence[position] = Question("present", position)
                    self._guards[self._presence[position]] = self._demand(
                        True, position
                    )
            case Apply("==", (Apply("name", (op,)), Const(name))):
                self._named(op, "name", None, name)
            case Apply("among", (Apply("name", (op,)), Const(names))):
                self._named(op, "among", names, True)
            case Apply("==" | ">=" as how, (Apply("len", (items,)), Const(int(size)))):
                self._count(items, how == "==", size)
            case Apply("==", (left, right)):
                self._equal(
                    *((right, left) if isinstance(left, Const) else (left, right))
                )

    def _named(
        self, op: Term, asks: Literal["name", "among"], detail: object, answer: object
    ) -> None:
        if position := self._position(op):
            # The question about an op's name also answers whether the op exists.
            question = self._presence[position] = Question(asks, position, detail)
            self._require(question, self._demand(answer, position))

    def _count(self, items: Term, exact: bool, size: int) -> None:
        match items:
            case Apply("operands" | "results" as side, (op,)):
                position = self._op(op)
                if (
                    position is None
                    or self._counts.get((position, side), (0, -1))[1] >= size
                ):
                    return
                question = Question("count", position, side)
                if not exact:
                    question = Question("at_least", position, (side, size))
                # The extra hop makes this question wait until the op is known to exist.
                demand = self._demand(
                    size if exact else True, (*position, Hop("attribute"))
                )
                if self._guards.setdefault(question, demand) is demand:
                    self._counts[position, side] = question, size

    def _equal(self, left: Term, right: Term) -> None:
        match left, right:
            case Call(Builtin(python="signed" | "unsigned" as how), (attr,)), Const(
                int(n)
            ):
                position = self._position(attr)
                if position and position[-1] == Hop("attribute", position[-1].key):
                    demand = self._demand(n, position)
                    self._require(Question("integer", position, how), demand)
        position = self._position(left)
        if not position:
            return
        if isinstance(right, Const) and right.kind in (ATTR, TYPE):
            self._require(
                Question("identity", position), self._demand(right.value, position)
            )
        elif left.kind == VALUE and (other := self._position(right)):
            position, other = sorted((position, other))
            demand = self._demand(True, position, other)
            self._require(Question("same", position, other), demand)

    def _demand(self, answer: object, *positions: Position) -> Demand:
        """A demand for `answer`, after the questions that make `positions` safe to read.

        Only the guard of the last hop out of an op is listed for each position.
        """
        after = []
        for position in positions:
            while position[-1].to in ("producer", "type"):
                position = position[:-1]
            op, side = position[:-1], position[-1].to
            if side != "attribute":
                after.append(self._counts[op, side][0])
            elif op:
                after.append(self._presence[op])
        return Demand(answer, tuple(after))

    def _require(self, question: Question, demand: Demand) -> None:
        if question not in self.form:
            for guard in demand.after:
                if guard not in self.form:
                    self._require(guard, self._guards[guard])
            self.form[question] = demand
