"""The steps and actions of a rule or a function, in the form that is printed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from regraft.dsl.model import terms
from regraft.dsl.model.rules import (
    Action,
    At,
    Build,
    Edit,
    Native,
    Step,
    Test,
)
from regraft.dsl.model.terms import Call, Term, Var
from regraft.dsl.model.walking import (
    all_actions,
    all_terms,
    rebuild_action,
    rebuild_step,
    terms_of,
)


@dataclass
class Procedure:
    """`steps` may fail, `actions` edit, and then `result` is worked out."""

    parameters: tuple[Var, ...]
    steps: list[Step]
    actions: list[Action]
    result: Term | None
    # The variables that Python takes apart as it binds them, as in `lhs, rhs = ...`.
    # None stands for an item that nothing reads.
    unpacked: dict[Var, list[Var | None]] = field(default_factory=dict)
    # The ops whose locations new ops get. It is empty if that is just the root.
    located: list[Var] = field(default_factory=list)
    # The op that is built in the root's place, and whether it has the root's types.
    replacing: Var | None = None
    keeps_types: bool = False
    # A list of all that is built before the root, if some of it may have to move.
    unsettled: Term | None = None
    # The same for a rule with blocks, whose ops only the rewriter can list.
    settles_all: bool = False

    def late_terms(self) -> Iterator[Term]:
        """What the actions and the result read."""
        yield from all_terms(self.actions)
        yield from filter(None, [self.result, self.unsettled])

    def reads(self) -> Counter[Var]:
        """How often each variable is read."""
        early = (term for step in self.steps for term in read_by(step))
        return count_reads(*early, *self.late_terms(), *self.located)

    def change(self, change: Callable[[Term], Term]) -> None:
        self.steps = [rebuild_step(step, change) for step in self.steps]
        self.actions = [rebuild_action(action, change) for action in self.actions]
        self.result = self.result and change(self.result)

    def holds_lists_over_edits(self) -> bool:
        """Whether a list that was read before an edit may be used in it or later."""
        edits = (index for index, action in enumerate(self.actions) if alters(action))
        later = self.actions[next(edits, len(self.actions)) :]
        read = all_terms(later)
        return any(
            part.kind.element and (isinstance(part, Var) or terms.is_volatile(part))
            for term in [*read, *filter(None, [self.result])]
            for part in terms.subterms(term)
        )


def calls_native(term: Term) -> bool:
    return any(
        isinstance(part, Call) and isinstance(part.callee, Native)
        for part in terms.subterms(term)
    )


def read_by(step: Step) -> list[Term]:
    if not isinstance(step, Test):
        return terms_of(step)
    found = step.found if isinstance(step.found, tuple) else (step.found,)
    return [step.condition, *found]


def count_reads(*read: Term) -> Counter[Var]:
    return Counter(p for t in read for p in terms.subterms(t) if isinstance(p, Var))


def alters(action: Action) -> bool:
    """Whether `action` may change ops that exist already, or the insertion point."""
    for inner in all_actions([action]):
        if isinstance(inner, At) or (isinstance(inner, Edit) and inner.facts.disturbs):
            return True
    return any(map(has_effects, all_terms([action])))


def has_effects(term: Term) -> bool:
    return calls_native(term) or any(map(terms.is_edit, terms.subterms(term)))


def builds(action: Action) -> bool:
    return isinstance(action, Build) or (
        isinstance(action, Edit) and action.facts.effect == "builds"
    )
