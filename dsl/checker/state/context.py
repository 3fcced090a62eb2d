"""The state of checking one file, and of one rule or helper in it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from regraft.dsl.checker.state.host import Host
from regraft.dsl.checker.state.op_table import OpTable
from regraft.dsl.checker.state.report import Refused, Report, refuse
from regraft.dsl.checker.state.scope import Entry, Meaning, Scope
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import GROUP, VALUE, VALUES, Kind
from regraft.dsl.model.rules import (
    Action,
    Bind,
    Build,
    Condition,
    Function,
    Match,
    MatchedOp,
    Native,
)
from regraft.dsl.model.terms import Apply, Const, Term, Var
from regraft.dsl.passes.ordering import excerpt
from regraft.dsl.syntax import tree
from regraft.runtime.support.diagnostics import Diagnostic, note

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
class Unit:
    """What all the declarations of a rule file share."""

    report: Report
    ops: OpTable
    scope: Scope
    to_run: bool
    host: Host
    # The dialects that have a materializer.
    materialized: set[str] = field(default_factory=set)
    ods: dict[str, Function | Native] = field(default_factory=dict)
    natives: dict[tree.Span, Native] = field(default_factory=dict)
    # How many terms a call of each function evaluates, its own calls included.
    weights: dict[object, int] = field(default_factory=dict)
    depth: int = 0
    # Whether the file has any rules of a conversion.
    lowers: bool = False

    def cannot_run(
        self, span: tree.Span, code: str, message: str, *notes: Diagnostic
    ) -> None:
        """Report valid PDLL that has no meaning here: an error only if it is to run."""
        if self.to_run:
            self.report.record(refuse(span, message, *notes))
        else:
            self.report.warn(span, code, message, *notes)


@dataclass
class Body:
    """A rule or helper being checked.

    `abstract` is set for a helper that is checked alone, whose variables its callers
    will bind. A `late` variable exists only once the edits have begun. `order` counts the
    declarations before this one, and is -1 within a helper that was checked already.
    """

    unit: Unit
    scope: Scope
    section: Section
    order: int
    abstract: bool = False
    commutative: bool = False
    # Whether some group with this rule has `convert` rules; any rules of a conversion.
    converts: bool = False
    through_casts: bool = False
    # The variables of the match, once the rewrite has begun.
    matched: frozenset[Term] = frozenset()
    root: Var | None = None
    failed: bool = False
    own: dict[Var, None] = field(default_factory=dict)
    ops: dict[Var, MatchedOp] = field(default_factory=dict)
    conditions: list[Condition] = field(default_factory=list)
    prepared: list[Condition] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    late: set[Var] = field(default_factory=set)
    built: dict[Var, Build] = field(default_factory=dict)
    # The types of late values, where they are known before the edits.
    late_types: dict[Var, Term] = field(default_factory=dict)
    # Stand-ins for result types that the op being replaced may still supply.
    awaited: dict[Var, Term | None] = field(default_factory=dict)
    # Types that a rewrite declares without a value, for a built op's results to give.
    open_types: set[Var] = field(default_factory=set)
    gone: dict[Var, tree.Span] = field(default_factory=dict)
    # The block arguments that the `inline` at each index of `actions` does away with.
    inlined: dict[int, Term] = field(default_factory=dict)
    callers: list[Diagnostic] = field(default_factory=list)
    conditional: int = 0
    parts: int = 0

    @property
    def match(self) -> Match:
        return Match(tuple(self.ops.values()), tuple(self.conditions))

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
        self.own[made] = None
        return made

    def require(self, condition: Condition) -> None:
        self.count_part(condition.span)
        (self.prepared if self.edits else self.conditions).append(condition)

    def act(self, action: Action) -> None:
        self.count_part(action.span)
        self.actions.append(action)
        if action.variable is not None:
            self.late.add(action.variable)

    def is_late(self, term: Term) -> bool:
        return not self.late.isdisjoint(terms.variables(term))

    def hold(self, term: Term, hint: str, span: tree.Span) -> Term:
        """`term` in a form that can be repeated: a new variable, unless it is simple."""
        if _is_reference(term):
            return term
        # Left as they are, built values still show their types and their number.
        if term.kind in (VALUE, VALUES, GROUP) and self.is_late(term):
            if terms.size(term) < _SMALL:
                return term
        step = Bind(
            self.variable(hint, term.kind, span), term, excerpt(span.text), span
        )
        if self.is_late(term):
            self.act(step)
        else:
            self.require(step)
        return step.variable

    def need_unconditional(self, span: tree.Span, what: str) -> None:
        if self.conditional:
            raise refuse(
                span,
                f"{what} cannot depend on 'and', 'or', 'if' or 'for'",
                note("give it a statement of its own, or write one rule for each case"),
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
        """What `name` means. The host hears of it, unless a call is being expanded."""
        entry = self.scope.lookup(name.text)
        if entry and not self.callers:
            self.unit.host.resolved(name, entry)
        return entry

    def fail(self, refused: Refused) -> None:
        self.failed = True
        if found := refused.diagnostic:
            notes = (*found.notes, *self.callers[::-1][:_SHOWN_CALLERS])
            self.unit.report.add(found._replace(notes=notes))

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
