"""A group of rules, with the op definitions, matchers and natives that go with them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, TypeAlias

from regraft.runtime.ir.definitions import ALWAYS_KNOWN, OpDefinition
from regraft.runtime.rewrite.rules import (
    Fold,
    Legality,
    Materialization,
    Materializer,
    Pattern,
    Rule,
    TypeConversion,
)
from regraft.runtime.rewrite.transform_ops import TransformOp
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError, did_you_mean

if TYPE_CHECKING:
    from regraft.runtime.ir import Operation
    from regraft.runtime.rewrite.natives import Native
    from regraft.runtime.rewrite.rewriter import Rewriter

Shortlist: TypeAlias = tuple[type[Rule], ...]
Matcher: TypeAlias = "Callable[[Operation, Rewriter], Shortlist]"
"""The match tree of one root name: the rules whose structural tests an op passes."""

_Member: TypeAlias = Rule | type[Rule]
_KINDS = (
    Pattern,
    Fold,
    Materializer,
    Legality,
    TypeConversion,
    Materialization,
    TransformOp,
)


class RuleSet:
    """Rules, rule classes and other rule sets, as one immutable group.

    A member that comes twice counts once. `matchers` has a match tree for some root names.
    A tree filters only the direct members with that root; nested sets keep their own
    trees.
    """

    def __init__(
        self,
        members: Iterable[Rule | type[Rule] | RuleSet] = (),
        *,
        name: str = "",
        definitions: Iterable[OpDefinition] = (),
        matchers: Mapping[str, Matcher] = MappingProxyType({}),
    ) -> None:
        self.name = name
        self._rules: dict[_Member, Rule] = {}
        self._definitions = {known.name: known for known in ALWAYS_KNOWN}
        self._bindings: dict[Native, Callable[..., object]] = {}
        # What `with_natives` was given, for the groups that transform ops apply.
        self._native_sources: list[object] = []
        self._matchers = {root: {matcher: None} for root, matcher in matchers.items()}
        # The pairs of a rule and a root name that some matcher filters.
        self._screened: set[tuple[_Member, str]] = set()
        # Indices, filled on demand. Threads share them, so each entry is stored whole.
        self._by_kind: dict[str, list[Materialization]] = {}
        self._by_dialect: dict[str, list[Materializer]] = {}
        self._by_root: dict[str | None, list[tuple[int, _Member]]] = {}
        for member in members:
            if isinstance(member, RuleSet):
                self._include(member)
            else:
                rule = self._rules.setdefault(member, _instance(member))
                self._screened.update((member, r) for r in rule.roots if r in matchers)
        self._define(definitions)

    def _include(self, other: RuleSet) -> None:
        self._rules |= other._rules
        self._bindings |= other._bindings
        self._native_sources += other._native_sources
        self._screened |= other._screened
        self._define(other._definitions.values())
        for root, matchers in other._matchers.items():
            self._matchers.setdefault(root, {}).update(matchers)

    def _define(self, definitions: Iterable[OpDefinition]) -> None:
        for definition in definitions:
            known = self._definitions.setdefault(definition.name, definition)
            if known is not definition:
                self._definitions[definition.name] = known.merged(definition)

    def __iter__(self) -> Iterator[Rule]:
        """The rules of every kind, in the order given."""
        return iter(self._rules.values())

    def __repr__(self) -> str:
        return f"<rule set {self.name!r} of {len(self._rules)} rules>"

    @property
    def definitions(self) -> Mapping[str, OpDefinition]:
        """The known ops, by name."""
        return self._definitions

    @property
    def bindings(self) -> Mapping[Native, Callable[..., object]]:
        """The functions that `with_natives` found."""
        return self._bindings

    def without(self, *names: str) -> RuleSet:
        """The set less the named rules. `Lower` also names every `Lower[a.x]`."""
        known = {name for rule in self for name in _names(rule)}
        for name in names:
            if name not in known:
                raise ValueError(
                    f"no rule is called '{name}'{did_you_mean(name, known)}"
                )
        rest = RuleSet([self], name=self.name)
        rest._rules = {
            member: rule
            for member, rule in self._rules.items()
            if _names(rule).isdisjoint(names)
        }
        return rest

    def with_natives(self, functions: object) -> RuleSet:
        """The set with its natives bound by name, from a module or a mapping."""
        bound = RuleSet([self], name=self.name)
        bound._native_sources.append(functions)
        for native in self._bodiless_natives(self):
            if isinstance(functions, Mapping):
                function = functions.get(native.name)
            else:
                function = getattr(functions, native.name, None)
            if callable(function):
                bound._bindings[native] = function
        return bound

    def check_natives(self, *transform_ops: TransformOp) -> None:
        """Raise an error for the natives that have no function.

        The natives of a transform op count only if it is one of `transform_ops`.
        """
        rules = [
            r for r in self if r in transform_ops or not isinstance(r, TransformOp)
        ]
        # Each file whose rules come from the cache has its own copy of a native.
        missing = {
            (native.name, native.place() or rule.place()): (native, rule)
            for native, rule in self._bodiless_natives(rules).items()
            if native not in self._bindings
        }
        errors = [
            Diagnostic(
                "error",
                f"native {native.kind} '{native.name}', which '{rule.name}' calls, "
                "has no Python function; define one of that name in a module and pass "
                "it with --natives",
                place,
            )
            for (_, place), (native, rule) in missing.items()
        ]
        if errors:
            raise RegraftError(errors)

    @staticmethod
    def _bodiless_natives(rules: Iterable[Rule]) -> dict[Native, Rule]:
        """The natives without a `python` block, each with a rule that calls it."""
        return {n: rule for rule in rules for n in rule.natives if n.function is None}

    def materializers(self, dialect: str) -> Sequence[Materializer]:
        """The materializers of one dialect, in the order given."""
        if dialect not in self._by_dialect:
            self._by_dialect[dialect] = [
                rule
                for rule in self
                if isinstance(rule, Materializer) and rule.dialect == dialect
            ]
        return self._by_dialect[dialect]

    def type_conversions(self) -> Sequence[TypeConversion]:
        """The type conversions, in the order given."""
        return [rule for rule in self if isinstance(rule, TypeConversion)]

    def materializations(self, kind: str) -> list[Materialization]:
        """The source or the target materializations, in the order given."""
        if kind not in self._by_kind:
            self._by_kind[kind] = [
                rule
                for rule in self
                if isinstance(rule, Materialization) and rule.kind == kind
            ]
        return self._by_kind[kind]

    def matcher(self, root: str) -> Matcher | None:
        """The filter whose answer `candidates` takes, if ops of this name have one."""
        matchers = list(self._matchers.get(root, ()))
        if len(matchers) < 2:
            return matchers[0] if matchers else None
        return lambda op, rewriter: sum((m(op, rewriter) for m in matchers), ())

    def candidates(
        self, root: str, shortlist: Shortlist | None = None
    ) -> list[Fold | Pattern]:
        """The folds and then the patterns to try on an op called `root`, by priority.

        `shortlist` is the matcher's answer for the op. Without it no rule is left out.
        """
        if not self._by_root:
            by_root: dict[str | None, list[tuple[int, _Member]]] = {}
            for position, (member, rule) in enumerate(self._rules.items()):
                for name in dict.fromkeys(rule.roots or [None]):
                    by_root.setdefault(name, []).append((position, member))
            self._by_root = by_root
        found: list[Fold | Pattern] = []
        for _, member in sorted(
            self._by_root.get(root, []) + self._by_root.get(None, [])
        ):
            rule = self._rules[member]
            if isinstance(rule, Fold | Pattern) and (
                shortlist is None
                or type(rule) in shortlist
                or (member, root) not in self._screened
            ):
                found.append(rule)
        return sorted(
            found, key=lambda r: (isinstance(r, Pattern), -r.benefit, -r.size)
        )


def _instance(member: _Member) -> Rule:
    rule = member() if isinstance(member, type) else member
    if not isinstance(rule, _KINDS):
        kinds = ", ".join(kind.__name__ for kind in _KINDS)
        raise TypeError(f"{member!r} is not a {kinds} or RuleSet")
    roots: object = rule.roots
    if isinstance(roots, str):
        raise TypeError(f"the roots of '{rule.name}' must be a tuple of op names")
    if isinstance(getattr(rule, "dialects", ()), str):
        raise TypeError(f"the dialects of '{rule.name}' must be a tuple of names")
    return rule


def _names(rule: Rule) -> set[str]:
    return {rule.name, rule.name.partition("[")[0]}
