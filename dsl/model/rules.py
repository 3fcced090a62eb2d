"""Checked rules, as plain data.

A rule is held twice over. `Match` says what must hold, in no particular order, as the
author wrote it. `steps` is one order in which to find that out, followed by all else that
can fail. `actions` then edit, and cannot fail unless a native does.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from regraft.dsl.model.kinds import Kind
from regraft.dsl.model.terms import Call, Term, Var, subterms
from regraft.dsl.opdefs.definitions import OpDef
from regraft.dsl.syntax.tree import File, Span
from regraft.runtime.support.diagnostics import Diagnostic, Source

if TYPE_CHECKING:
    from regraft.dsl.model.tests import RuleTest
    from regraft.dsl.model.transforms import Transform


@dataclass(frozen=True)
class Bind:
    """`variable` is `value`. `text` words it, for when the value does not apply."""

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
    """What follows holds for some `variable` among `items`."""

    variable: Var
    items: Term
    text: str
    span: Span


@dataclass(frozen=True)
class Same:
    """`actual`, which `text` names, is `pattern`. That binds the pattern's variables."""

    pattern: Term
    actual: Term
    text: str
    span: Span
    shape: bool = True


Step = Bind | Test | Search
Condition = Step | Same


@dataclass(frozen=True)
class NamedAttribute:
    """In a match, `value` is None for `not name`. An `optional` one may be absent."""

    name: str
    value: Term | None
    optional: bool = False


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
    """`conditions` spell out the parts of `ops`, and add the author's own."""

    ops: tuple[MatchedOp, ...] = ()
    conditions: tuple[Condition, ...] = ()


@dataclass(frozen=True)
class Build:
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


Action = Build | Edit | Bind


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


@dataclass(frozen=True, eq=False)
class Function:
    """A `Function`, or with no `result`, a constraint that is asked whether it holds."""

    name: str
    parameters: tuple[Var, ...]
    steps: tuple[Step, ...]
    result: Term | None
    total: bool
    span: Span
    doc: str = ""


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
    """The first parameter of a pattern or a fold is its root.

    `result` is what the rule's method gives, such as a fold's list of replacements.
    `settings` are more attributes of its class, such as a materializer's dialect.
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

    @property
    def roots(self) -> tuple[str, ...]:
        """The names that the root may have; none if it may have any."""
        return self.parameters[0].kind.ops


@dataclass(frozen=True)
class RuleGroup:
    """`rules` include those of the groups that it uses. The default group has no name."""

    name: str
    rules: tuple[Rule, ...]
    doc: str = ""


@dataclass(frozen=True)
class Program:
    """A rule file and all that it includes.

    `files` were read, and `absent` were looked for. `labels` name each source in a way
    that does not depend on the folder that the compiler ran in. `written` has the rules
    of all groups in the order of the text.
    """

    source: Source
    groups: tuple[RuleGroup, ...]
    materializers: tuple[Rule, ...]
    transforms: tuple[Transform, ...]
    definitions: Mapping[str, OpDef]
    diagnostics: tuple[Diagnostic, ...]
    files: tuple[str, ...]
    absent: tuple[str, ...]
    labels: Mapping[Source, str]
    cacheable: bool
    trees: Mapping[Source, File]
    tests: tuple[RuleTest, ...] = ()
    written: tuple[Rule, ...] = ()
    semantics: Mapping[str, Rule] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return any(found.severity == "error" for found in self.diagnostics)

    @property
    def rules(self) -> list[Rule]:
        """The rules of every group, each once."""
        return list(dict.fromkeys(r for group in self.groups for r in group.rules))


def terms_of(part: Condition | Action) -> list[Term]:
    """The terms that a condition or an action reads."""
    match part:
        case Bind(value=term) | Test(condition=term) | Search(items=term):
            return [term]
        case Same():
            return [part.actual, part.pattern]
        case Edit():
            return list(part.arguments)
        case Build():
            named = (*part.properties, *part.attributes)
            values = [entry.value for entry in named if entry.value is not None]
            return [part.operands, part.types, *values, part.regions, part.successors]


def parts_of(rules: Iterable[Rule]) -> Iterator[Term]:
    """Every term in `rules`, and in the functions that they call."""
    pending: list[Rule | Function] = list(rules)
    seen = set(pending)
    while pending:
        owner = pending.pop()
        actions = owner.actions if isinstance(owner, Rule) else ()
        whole = [term for part in (*owner.steps, *actions) for term in terms_of(part)]
        for term in (*whole, *filter(None, [owner.result])):
            for part in subterms(term):
                yield part
                if isinstance(part, Call) and isinstance(part.callee, Function):
                    if part.callee not in seen:
                        seen.add(part.callee)
                        pending.append(part.callee)


def rebuild_action(action: Action, change: Callable[[Term], Term]) -> Action:
    """`action` with `change` applied to each of its terms."""

    def entries(named: tuple[NamedAttribute, ...]) -> tuple[NamedAttribute, ...]:
        return tuple(replace(n, value=change(n.value)) for n in named if n.value)

    match action:
        case Bind():
            return replace(action, value=change(action.value))
        case Edit():
            return replace(action, arguments=tuple(map(change, action.arguments)))
        case Build():
            return replace(
                action,
                operands=change(action.operands),
                types=change(action.types),
                properties=entries(action.properties),
                attributes=entries(action.attributes),
                regions=change(action.regions),
                successors=change(action.successors),
            )
