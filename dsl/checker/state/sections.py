"""What the checker has learnt of the match of a rule, and of its rewrite."""

from __future__ import annotations

from dataclasses import dataclass, field

from regraft.dsl.model.rules import (
    Action,
    Build,
    Condition,
    Define,
    Match,
    MatchedOp,
)
from regraft.dsl.model.terms import Term, Var


@dataclass
class MatchState:
    """The match of a rule. A `Function` uses only `conditions`, for its own steps."""

    root: Var | None = None
    ops: dict[Var, MatchedOp] = field(default_factory=dict)
    conditions: list[Condition] = field(default_factory=list)
    # Whether the rule is declared `with commutative`.
    commutative: bool = False
    # Whether the rule may run in a conversion, where a match looks through casts.
    through_casts: bool = False

    def finished(self) -> Match:
        return Match(tuple(self.ops.values()), tuple(self.conditions))


@dataclass
class RewriteState:
    """The rewrite of a rule, or the part of a fold that follows `fold`."""

    # Whether some group with this rule has `convert` rules.
    converts: bool = False
    # The variables of the match.
    matched: frozenset[Term] = frozenset()
    # What the rewrite needs that can fail. It is tested before the first edit.
    prepared: list[Condition] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    # The index in `actions` from which the rewrite runs in order. Before it, whatever can
    # fail or looks at the IR is moved ahead of the edits. The rest runs as written.
    in_order_from: int | None = None
    # Whether the expression that is being checked may edit the IR. None between them.
    may_edit: bool | None = None
    # Whether the rule can fail after an edit. It is known once the rule is finished.
    undoes: bool = False
    # The variables that actions set.
    assigned: set[Var] = field(default_factory=set)
    # Those of them that stand for what the rule built. A conversion leaves these alone.
    late: set[Var] = field(default_factory=set)
    built: dict[Var, Build] = field(default_factory=dict)
    # The types of late values, where they are known before the edits.
    late_types: dict[Var, Term] = field(default_factory=dict)
    # Stand-ins for the result types of ops that were built without any. A later
    # `replace` may supply them, from the op that it replaces.
    awaited: dict[Var, Term | None] = field(default_factory=dict)
    # For a variable that holds what either branch of an `if` gives, those ops or values.
    alternatives: dict[Var, list[Term]] = field(default_factory=dict)
    # How many `if`s enclose the statement that is being checked.
    branches: int = 0
    # The regions whose blocks have been moved away, with `branches` as it was then.
    emptied: dict[Var, int] = field(default_factory=dict)
    # The `var`s of the helper that is being expanded, or else of the rule.
    assignable: set[Var] = field(default_factory=set)
    # The recursive helpers that can be called here, by the helpers that they are given.
    functions: dict[tuple[object, ...], Define] = field(default_factory=dict)
    # Types that are declared without a value, which a built op's results will give.
    open_types: set[Var] = field(default_factory=set)
    # For the `inline` at each index of `actions`, the block arguments that it removes.
    inlined: dict[int, Term] = field(default_factory=dict)
