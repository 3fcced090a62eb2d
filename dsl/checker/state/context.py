"""The state of checking one rule, helper or transform op."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

from regraft.dsl.checker.state.report import Refused, refuse
from regraft.dsl.checker.state.scope import Entry, Meaning, Scope
from regraft.dsl.checker.state.sections import MatchState, RewriteState
from regraft.dsl.checker.state.unit import Unit
from regraft.dsl.model import terms
from regraft.dsl.model.calls import HelperCall, reached_by
from regraft.dsl.model.kinds import GROUP, VALUE, VALUES, Kind
from regraft.dsl.model.rules import (
    Action,
    Bind,
    Condition,
    Test,
)
from regraft.dsl.model.terms import Apply, Const, Term, Var
from regraft.dsl.model.walking import variables_set
from regraft.dsl.syntax import tree
from regraft.dsl.wording import excerpt
from regraft.runtime.support.diagnostics import note

MAX_PARTS = 4000
"""Conditions, actions and helper calls in one rule, once its helpers are expanded."""

_SHOWN_CALLERS = 4
_SMALL = 50

Section = Literal["match", "rewrite", "fold", "function"]
T = TypeVar("T")
R = TypeVar("R")


class TooLarge(Refused):
    """Ends the checking of a whole rule, and not just of one statement."""


@dataclass
class Context:
    """Where the checker stands in the body of a rule, a helper or a transform op."""

    unit: Unit
    scope: Scope
    section: Section
    # How many declarations come before this one. It is -1 inside a helper that was
    # checked already, whose names cannot clash with those that were declared later.
    order: int
    # Set while a helper is checked alone, since only its callers bind its variables.
    abstract: bool = False
    failed: bool = False
    match: MatchState = field(default_factory=MatchState)
    rewrite: RewriteState = field(default_factory=RewriteState)
    # The variables that this body has made, each with its number.
    own: dict[Var, int] = field(default_factory=dict)
    # The ops that were erased or replaced, or the handles that were consumed, and where.
    gone: dict[Var, tree.Span] = field(default_factory=dict)
    # The calls of helpers that are being expanded, the outermost first.
    callers: list[HelperCall] = field(default_factory=list)
    # How many `and`, `or`, `if` and `for` enclose the expression that is being checked.
    conditional: int = 0
    parts: int = 0

    @property
    def edits(self) -> bool:
        return self.section in ("rewrite", "fold")

    def count_part(self, span: tree.Span) -> None:
        self.parts += 1
        if self.parts > MAX_PARTS:
            message = f"the rule has more than {MAX_PARTS} parts, counting its helpers"
            raise TooLarge(refuse(span, message).diagnostic)

    def variable(self, name: str, kind: Kind, span: tree.Span) -> Var:
        made = Var(name, kind, span)
        self.own[made] = len(self.own)
        return made

    @property
    def in_order(self) -> bool:
        return self.rewrite.in_order_from is not None

    def run_in_order(self) -> None:
        """From here on, the rewrite works everything out where it is written."""
        if self.edits and not self.in_order:
            self.rewrite.in_order_from = len(self.rewrite.actions)

    def can_test(self, term: Term) -> bool:
        """Whether `require` can take a condition on `term`."""
        return self.in_order or not self.is_late(term)

    def require(self, condition: Condition) -> None:
        if self.callers:
            span = reached_by(condition.span, self.callers)
            condition = replace(condition, span=span)
        if self.in_order:
            assert isinstance(condition, Bind | Test)
            late = isinstance(condition, Bind) and self.is_all_late(condition.value)
            self.act(condition, late=late)
            return
        self.count_part(condition.span)
        (self.rewrite.prepared if self.edits else self.match.conditions).append(
            condition
        )

    def act(self, action: Action, *, late: bool = True) -> None:
        self.count_part(action.span)
        self.rewrite.actions.append(action)
        self.note_set(variables_set(action), late=late)

    def note_set(self, variables: list[Var], *, late: bool) -> None:
        """Note that an action sets `variables`, and whether to what the rule built."""
        self.rewrite.assigned.update(variables)
        if late:
            self.rewrite.late.update(
                v for v in variables if v.kind.holds_ir or not self.in_order
            )

    def is_late(self, term: Term) -> bool:
        return not self.rewrite.late.isdisjoint(terms.variables(term))

    def is_all_late(self, term: Term) -> bool:
        """Whether `term` leads to what the rule built, and to no other IR."""
        sources = {v for v in terms.variables(term) if v.kind.holds_ir}
        return bool(sources) and sources <= self.rewrite.late

    def hold(self, term: Term, hint: str, span: tree.Span) -> Term:
        """`term` in a form that can be repeated: a new variable, unless it is simple."""
        if _is_reference(term):
            return term
        # A variable would hide the types and the number of the built values in `term`.
        if term.kind in (VALUE, VALUES, GROUP) and self.is_late(term):
            can_wait = not (terms.reads_ir(term) or terms.can_fail(term))
            if terms.size(term) < _SMALL and (can_wait or not self.in_order):
                return term
        step = Bind(
            self.variable(hint, term.kind, span), term, excerpt(span.text), span
        )
        if self.can_test(term):
            self.require(step)
        else:
            self.act(step)
        return step.variable

    def need_unconditional(self, span: tree.Span, what: str) -> None:
        if self.conditional:
            raise refuse(
                span,
                f"{what} cannot depend on 'and', 'or', 'if' or 'for'",
                note(
                    "write an 'if' or a 'for' statement around it"
                    if self.edits
                    else "give it a statement of its own, or write one rule for each case"
                ),
            )

    def define(self, name: tree.Name, meaning: Meaning) -> None:
        """Give `name` a meaning. As in PDLL, it may not hide an earlier name."""
        if name.text == "_":
            return
        earlier = self.scope.lookup(name.text)
        if earlier and earlier.span and earlier.order < self.order:
            self.fail(already_defined(name, earlier.span))
        if isinstance(meaning, Var) and not meaning.named and meaning in self.own:
            meaning.name, meaning.named = name.text, True
        self.scope.entries[name.text] = Entry(meaning, name.span, -1)
        self.lookup(name)

    def lookup(self, name: tree.Name) -> Entry | None:
        """What `name` means. The host is told, unless this is inside an expanded call."""
        entry = self.scope.lookup(name.text)
        if entry and not self.callers:
            self.unit.host.resolved(name, entry)
        return entry

    def fail(self, refused: Refused) -> None:
        self.failed = True
        if found := refused.diagnostic:
            calls = self.callers[::-1][:_SHOWN_CALLERS]
            notes = (note(f"'{c.name}' is called here", c.span.place) for c in calls)
            self.unit.report.add(found._replace(notes=(*found.notes, *notes)))

    def each(self, items: Iterable[T], check: Callable[[T], R]) -> list[R]:
        """Check all of `items`, even past a faulty one, so that each fault is reported."""
        checked, faulty = [], False
        for item in items:
            try:
                checked.append(check(item))
            except TooLarge:
                raise
            except Refused as refused:
                self.fail(refused)
                faulty = True
        if faulty:
            raise Refused(None)
        return checked

    @contextmanager
    def inside(self, scope: Scope) -> Iterator[None]:
        """Check in a new scope within `scope`."""
        outer, self.scope = self.scope, Scope(scope)
        try:
            yield
        finally:
            self.scope = outer

    @contextmanager
    def acting_in(self, block: list[Action]) -> Iterator[None]:
        """Add actions to `block`, which the caller then puts in an action of its own."""
        self.run_in_order()
        state = self.rewrite
        outer = state.actions, state.functions
        state.actions, state.functions = block, dict(state.functions)
        try:
            yield
        finally:
            state.actions, state.functions = outer

    @contextmanager
    def conditionally(self) -> Iterator[None]:
        """Check something that may not be evaluated."""
        self.conditional += 1
        try:
            yield
        finally:
            self.conditional -= 1


def already_defined(name: tree.Name, earlier: tree.Span) -> Refused:
    first = note("it was first defined here", earlier.place)
    return refuse(name.span, f"'{name.text}' is already defined", first)


def _is_reference(term: Term) -> bool:
    """Whether `term` only points at variables, so that a match can bind them through it."""
    if isinstance(term, Apply) and term.primitive in (
        "list",
        "only",
        "converted_types",
    ):
        return len(term.arguments) == 1 and _is_reference(term.arguments[0])
    return isinstance(term, Var | Const) or isinstance(terms.result_owner(term), Var)
