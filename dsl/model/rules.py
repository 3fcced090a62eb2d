"""Checked rules, as plain data.

A rule holds its match in two forms. `Match` says what must hold, in no particular order,
as the author wrote it. `steps` put those conditions in an order in which they can run, and
add what else can fail and is known before the edits. `actions` then edit the IR.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from regraft.dsl.model.edits import VERBS, Verb
from regraft.dsl.model.kinds import Kind
from regraft.dsl.model.terms import Term, Var
from regraft.dsl.syntax.tree import Span
from regraft.runtime.functions.support import Use


@dataclass(frozen=True)
class Bind:
    """Gives `variable` a `value`. If that fails, `text` tells the user what it was."""

    variable: Var
    value: Term
    text: str
    span: Span


@dataclass(frozen=True)
class Test:
    """`condition` holds. `text` says so in words, and `found` is shown if it does not.

    A test of `shape` only looks at how ops are put together, so it may run at any time.
    Others keep the author's order.
    """

    condition: Term
    text: str
    span: Span
    found: Term | tuple[Var, ...] = ()
    shape: bool = False


@dataclass(frozen=True)
class Search:
    """Tries the steps that follow with `variable` as each of `items`, until they pass."""

    variable: Var
    items: Term
    text: str
    span: Span


@dataclass(frozen=True)
class Same:
    """`actual` must equal `pattern`, whose variables this binds. `text` names `actual`."""

    pattern: Term
    actual: Term
    text: str
    span: Span
    shape: bool = True


Step = Bind | Test | Search
Condition = Step | Same


@dataclass(frozen=True)
class NamedAttribute:
    """In a match, `value` is None for `not name`. An `optional` one may be absent.

    The `value` of a `spread` one is a whole mapping of names to attributes.
    """

    name: str
    value: Term | None
    optional: bool = False
    spread: bool = False


@dataclass(frozen=True)
class MatchedOp:
    """An op expression of a match. A list that was left open is None."""

    variable: Var
    span: Span
    operands: tuple[Term, ...] | None = None
    attributes: tuple[NamedAttribute, ...] = ()
    results: tuple[Term, ...] | None = None
    is_constant: bool = False
    commuted: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return self.variable.kind.ops

    @property
    def label(self) -> str:
        """What a message calls the op."""
        if self.is_constant:
            return "a constant"
        if not self.names:
            return f"'{self.variable.name}'" if self.variable.named else "the op"
        return " or ".join(f"'{name}'" for name in self.names)


@dataclass(frozen=True)
class Match:
    """The matched `ops`, and the `conditions` that come of their parts and of guards."""

    ops: tuple[MatchedOp, ...] = ()
    conditions: tuple[Condition, ...] = ()


@dataclass(frozen=True)
class Build:
    """Builds an op at the insertion point, and calls it `variable`."""

    variable: Var
    name: str
    operands: Term
    types: Term
    attributes: tuple[NamedAttribute, ...]
    properties: tuple[NamedAttribute, ...]
    regions: Term
    successors: Term
    span: Span


@dataclass(frozen=True)
class Edit:
    """A call of the rewriter's method `verb`, which may give a `variable`."""

    verb: str
    arguments: tuple[Term, ...]
    span: Span
    variable: Var | None = None

    def __post_init__(self) -> None:
        assert self.verb in VERBS, f"'{self.verb}' is not in the table"

    @property
    def facts(self) -> Verb:
        return VERBS[self.verb]


@dataclass(frozen=True)
class Assign:
    """Gives a mutable variable a value, or with `appends`, adds one to its list."""

    variable: Var
    value: Term
    span: Span
    appends: bool = False


@dataclass(frozen=True)
class Choice:
    condition: Term
    then: tuple[Action, ...]
    otherwise: tuple[Action, ...]
    span: Span


@dataclass(frozen=True)
class ForEach:
    variable: Var
    items: Term
    body: tuple[Action, ...]
    span: Span


@dataclass(frozen=True)
class At:
    """`body` builds its ops beside the op `anchor`, or at one end of that block."""

    place: Literal["before", "after", "start", "end"]
    anchor: Term
    body: tuple[Action, ...]
    span: Span


@dataclass(frozen=True)
class Define:
    """Makes `variable` a function, for a `Rewrite` that calls itself."""

    variable: Var
    parameters: tuple[Var, ...]
    body: tuple[Action, ...]
    result: Term | None
    span: Span
    doc: str = ""


Action = Build | Edit | Bind | Test | Assign | Choice | ForEach | At | Define
"""If a `Test` or a term fails among the actions, all of the rule's edits are undone."""


@dataclass(frozen=True, eq=False)
class Native:
    """A Python function: the `code` of a `python` block, or one bound by its name."""

    name: str
    kind: Literal["constraint", "rewrite"]
    parameters: tuple[Var, ...]
    results: tuple[Kind, ...]
    span: Span | None
    code: Span | None = None
    total: bool = True

    @property
    def rewriter(self) -> Use:
        return "edits" if self.kind == "rewrite" else "asks"


@dataclass(eq=False, repr=False)
class Function:
    """A `Function`, or with no `result`, a constraint that is asked whether it holds.

    A `recursive` one is called from its own steps, so the checker fills those in last.
    """

    name: str
    parameters: tuple[Var, ...]
    steps: tuple[Step, ...]
    result: Term | None
    total: bool
    span: Span
    doc: str = ""
    recursive: bool = False
    # For a helper at the top of a file, a name for this form of it. Otherwise empty.
    shared_name: str = ""

    @property
    def rewriter(self) -> Use:
        """Nothing, as far as its own name shows. What it calls may ask the rewriter."""
        return "nothing"


Role = Literal[
    "pattern",
    "fold",
    "materializer",
    "legality",
    "conversion",
    "materialization",
    "retype",
    "semantics",
]


@dataclass(frozen=True, eq=False)
class Rule:
    """A rule of any role. The first parameter of a pattern or a fold is its root.

    `result` is what the rule's method gives, such as a fold's list of replacements.
    `settings` are more attributes of its class, such as a materializer's dialect.
    A rule that `undoes` can still fail once its actions have begun.
    """

    role: Role
    name: str
    span: Span
    doc: str
    parameters: tuple[Var, ...]
    match: Match
    steps: tuple[Step, ...]
    actions: tuple[Action, ...]
    result: Term | None = None
    benefit: int = 0
    recursion: bool = False
    settings: Mapping[str, bool | str | tuple[str, ...]] = field(default_factory=dict)
    undoes: bool = False

    @property
    def roots(self) -> tuple[str, ...]:
        """The names that the root may have; none if it may have any."""
        return self.parameters[0].kind.ops


@dataclass(frozen=True)
class RuleGroup:
    """A group's rules, with those of the groups that it uses. The default has no name."""

    name: str
    rules: tuple[Rule, ...]
    doc: str = ""
