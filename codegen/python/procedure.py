"""The steps and actions of a rule or a function, arranged to read well and run fast."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from regraft.dsl.model import terms
from regraft.dsl.model.kinds import ANY, OP, REGION, TYPE, VALUE
from regraft.dsl.model.rules import (
    Action,
    Bind,
    Build,
    Edit,
    Function,
    Native,
    Rule,
    Search,
    Step,
    Test,
    rebuild_action,
    terms_of,
)
from regraft.dsl.model.terms import Apply, Call, Const, Term, Var

# What an edit may change the answer to. So may it that of any call.
_VOLATILE = frozenset(
    {
        "converted_types",
        "uncast",
        "attribute",
        "operands",
        "ops_in",
        "position",
        "producer",
        "split",
        "users",
    }
)
# The verbs after which the root is where it was, with the insertion point before it.
_GENTLE = frozenset({"check_erasable", "converted", "materialize", "parts"})
_LARGEST_INLINED = 8


@dataclass
class Procedure:
    """`steps` may fail, `actions` edit, and then `result` is worked out.

    The variable of a step that is in `unpacked` stands for those variables side by side,
    with None for an item that nothing reads. `located` are the ops whose locations new
    ops get, if not just the root's. `replacing` is the op that is built in the root's
    place; if it `keeps_types`, with the root's result types. `unsettled` is all that is
    built, if some of it may not be able to stay before the root.
    """

    parameters: tuple[Var, ...]
    steps: list[Step]
    actions: list[Action]
    result: Term | None
    unpacked: dict[Var, list[Var | None]] = field(default_factory=dict)
    located: list[Var] = field(default_factory=list)
    replacing: Var | None = None
    keeps_types: bool = False
    unsettled: list[Var] = field(default_factory=list)

    def late_terms(self) -> Iterator[Term]:
        """What the actions and the result read."""
        for action in self.actions:
            yield from terms_of(action)
        if self.result is not None:
            yield self.result

    def reads(self) -> Counter[Var]:
        """How often each variable is read."""
        early = (term for step in self.steps for term in _read_by(step))
        return _count(*early, *self.late_terms(), *self.located, *self.unsettled)

    def change(self, change: Callable[[Term], Term]) -> None:
        self.steps = [_rebuild_step(step, change) for step in self.steps]
        self.actions = [rebuild_action(action, change) for action in self.actions]
        self.result = self.result and change(self.result)

    def holds_lists_over_edits(self) -> bool:
        """Whether a list that was read before an edit may be used in it or later."""
        edits = (index for index, action in enumerate(self.actions) if _alters(action))
        later = self.actions[next(edits, len(self.actions)) :]
        read = [term for action in later for term in terms_of(action)]
        return any(
            part.kind.element and (isinstance(part, Var) or _is_volatile(part))
            for term in [*read, *filter(None, [self.result])]
            for part in terms.subterms(term)
        )


def arrange(subject: Rule | Function) -> Procedure:
    actions = list(subject.actions) if isinstance(subject, Rule) else []
    known = _known_conditions(subject)
    steps = [
        s for s in subject.steps if not (isinstance(s, Test) and s.condition in known)
    ]
    made = Procedure(subject.parameters, steps, actions, subject.result)
    if isinstance(subject, Rule) and subject.role == "pattern":
        if _may_break_dominance(made):
            made.unsettled = [a.variable for a in actions if a.variable and _builds(a)]
        _fuse_replacement(made)
        _locate(made, subject)
    _drop_dead(made)
    _unpack(made)
    _inline(made)
    return made


def calls_native(term: Term) -> bool:
    return any(
        isinstance(part, Call) and isinstance(part.callee, Native)
        for part in terms.subterms(term)
    )


def _known_conditions(subject: Rule | Function) -> list[Term]:
    """Those that need no test. The name of the root is one, as drivers go by it."""
    known: list[Term] = [terms.TRUE]
    if isinstance(subject, Rule) and subject.roots:
        known.append(terms.has_name(subject.parameters[0], subject.roots))
    for step in subject.steps:
        match step:
            case Bind(types, Apply("types", (values,))):
                known.append(
                    terms.test("==", terms.length(values), terms.length(types))
                )
    return known


def _read_by(step: Step) -> list[Term]:
    if not isinstance(step, Test):
        return terms_of(step)
    found = step.found if isinstance(step.found, tuple) else (step.found,)
    return [step.condition, *found]


def _count(*read: Term) -> Counter[Var]:
    return Counter(p for t in read for p in terms.subterms(t) if isinstance(p, Var))


def _rebuild_step(step: Step, change: Callable[[Term], Term]) -> Step:
    match step:
        case Bind():
            return Bind(step.variable, change(step.value), step.text, step.span)
        case Search():
            return Search(step.variable, change(step.items), step.text, step.span)
    found = step.found if isinstance(step.found, tuple) else change(step.found)
    return Test(change(step.condition), step.text, step.span, found, step.shape)


def _is_volatile(term: Term) -> bool:
    return any(
        isinstance(part, Call)
        or (isinstance(part, Apply) and part.primitive in _VOLATILE)
        for part in terms.subterms(term)
    )


def _alters(action: Action) -> bool:
    """Whether `action` may change ops that exist already, or the insertion point."""
    if isinstance(action, Edit):
        return action.verb not in _GENTLE
    return any(map(calls_native, terms_of(action)))


def _fuse_replacement(made: Procedure) -> None:
    """Where the last op is built only to replace the root, do both in one call."""
    root = made.parameters[0]
    match made.actions:
        case [*earlier, Build() as build, Edit("replace", (target, given))]:
            results = terms.results(build.variable)
        case _:
            return
    whole: list[Term] = [build.variable, results]
    if (types := terms.elements(build.types)) is not None:
        listed = [terms.item(results, index) for index in range(len(types))]
        whole.append(terms.make_list(VALUE, *listed))
    bare = terms.elements(build.regions) == () == terms.elements(build.successors)
    if target is root and given in whole and bare and not any(map(_alters, earlier)):
        made.keeps_types = _are_types_of(root, build.types, made.steps)
        if made.keeps_types:
            build = replace(build, types=terms.make_list(TYPE))
        made.actions = [*earlier, build]
        made.replacing = build.variable


def _are_types_of(op: Var, types: Term, steps: list[Step]) -> bool:
    """Whether `steps` show that `types` are just those of the results of `op`."""
    results = terms.results(op)
    values = {step.variable: step.value for step in steps if isinstance(step, Bind)}
    match terms.substitute(types, values):
        case Apply("types", (source,)):
            return source == results
        case Apply("list", items):
            count = terms.test("==", terms.length(results), terms.integer(len(items)))
            return any(
                isinstance(s, Test) and s.condition == count for s in steps
            ) and all(
                item == Apply("type", (terms.item(results, index),), TYPE)
                for index, item in enumerate(items)
            )
    return False


def _builds(action: Action) -> bool:
    return isinstance(action, Build) or (
        isinstance(action, Edit) and action.verb == "materialize"
    )


def _may_break_dominance(made: Procedure) -> bool:
    """Whether a built op may use what follows the root, or be used ahead of the root."""
    root = made.parameters[0]
    doubtful: set[Var] = set()

    def may_follow(term: Term) -> bool:
        kind = term.kind
        while kind.element:
            kind = kind.element
        if isinstance(term, Const) or kind.plain not in (ANY, OP, REGION, VALUE):
            return False
        match term:
            case Var():
                return term in doubtful
            case Apply("users" | "ops_in") | Call(Native() | Function()):
                return True
            case Apply("operands", (op,)) | Apply("split", (op, Const("operands"), *_)):
                return may_follow(op)
        return root in term.arguments or any(map(may_follow, term.arguments))

    for part in (*made.steps, *made.actions):
        match part:
            case Bind(variable, value) | Search(variable, value) if may_follow(value):
                doubtful.add(variable)
            case Build(operands=operands) if may_follow(operands):
                return True
            case Edit("replace" | "set_operands", (op, _)) if op is not root:
                return True
    return False


def _locate(made: Procedure, rule: Rule) -> None:
    builds = any(map(_builds, made.actions))
    matched = {op.variable for op in rule.match.ops}
    bound = [step.variable for step in made.steps if not isinstance(step, Test)]
    others = [variable for variable in bound if variable in matched]
    if builds and others:
        made.located = [rule.parameters[0], *others]


def _is_idle(value: Term) -> bool:
    """Whether nothing is lost if `value` is not worked out."""
    return not terms.can_fail(value) and not calls_native(value)


def _drop_dead(made: Procedure) -> None:
    reads = made.reads()

    def is_live(part: Step | Action) -> bool:
        if isinstance(part, Bind) and not reads[part.variable] and _is_idle(part.value):
            reads.subtract(_count(part.value))
            return False
        return True

    made.actions = [action for action in made.actions[::-1] if is_live(action)][::-1]
    made.steps = [step for step in made.steps[::-1] if is_live(step)][::-1]


def _unpack(made: Procedure) -> None:
    """Take a list of known length apart at once: `a, b = op.operands`."""
    wanted = [term for step in made.steps for term in _read_by(step)]
    picked: dict[Term, dict[int, Term]] = {}
    for term in (*wanted, *made.late_terms()):
        for part in terms.subterms(term):
            match part:
                case Apply(
                    "item", (Var() | Apply("operands") as whole, Const(int(at)))
                ):
                    picked.setdefault(whole, {})[at] = part
    owners = {
        step.value: step.variable
        for step in reversed(made.steps)
        if isinstance(step, Bind) and _is_item(step.value)
    }
    names: dict[Term, Var] = {}

    def take_apart(holder: Var, whole: Term, size: int) -> None:
        hints = ["lhs", "rhs"] if size == 2 else [f"operand_{n}" for n in range(size)]
        targets: list[Var | None] = [None] * size
        made.unpacked[holder] = targets
        for at, item in picked.pop(whole, {}).items():
            target = (
                targets[at] or owners.get(item) or Var(hints[at], VALUE, holder.span)
            )
            targets[at] = names[item] = target

    steps: list[Step] = []
    for step in made.steps:
        steps.append(step)
        match step:
            case Search(variable) if variable.kind.element == VALUE:
                take_apart(variable, variable, 2)
            case Test(Apply("==", (Apply("len", (listed,)), Const(int(size))))):
                read = len(picked.get(listed, ()))
                if isinstance(listed, Apply) and read >= max(2, size / 2):
                    holder = Var("operands", listed.kind, step.span)
                    steps.append(Bind(holder, listed, step.text, step.span))
                    take_apart(holder, listed, size)
    if names:
        made.steps = [
            step
            for step in steps
            if not (isinstance(step, Bind) and _is_item(step.value))
            or names.get(step.value) is not step.variable
        ]
        made.change(
            lambda term: terms.rebuild(
                term, lambda t: names.get(t) if _is_item(t) else None
            )
        )


def _is_item(term: Term) -> bool:
    return isinstance(term, Apply) and term.primitive == "item"


def _inline(made: Procedure) -> None:
    """Put a small value in the place of a nameless variable that is read once."""
    reads = made.reads()
    late = _count(*made.late_terms())
    pinned = {*made.located, *made.unpacked}
    for step in made.steps:
        if isinstance(step, Test) and isinstance(step.found, tuple):
            pinned.update(step.found)
    values: dict[Var, Term] = {}
    steps = []
    for step in made.steps:
        if isinstance(step, Bind) and not (
            step.variable.named or step.variable in pinned
        ):
            variable, value = step.variable, terms.substitute(step.value, values)
            parts = list(terms.subterms(value))
            if len(parts) == 1 or (
                reads[variable] == 1
                and len(parts) <= _LARGEST_INLINED
                and _is_idle(value)
                and not (late[variable] and made.actions and _is_volatile(value))
            ):
                values[variable] = value
                continue
        steps.append(step)
    if values:
        made.steps = steps
        made.change(lambda term: terms.substitute(term, values))
