"""What legality rules say of an op from its name alone."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final, TypeGuard

from regraft.runtime.rewrite.casts import CAST
from regraft.runtime.rewrite.rules import Legality, Retype, Rule

LEGAL: Final = 0
ILLEGAL: Final = 1
UNKNOWN: Final = 2
DEPENDS: Final = 3


class Statuses(dict[str, int]):
    """The status of each op name. It `DEPENDS` if a rule has to see the op itself."""

    __slots__ = ("_by_dialect", "_by_op", "_other", "_retyped")

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._by_op: dict[str, Legality] = {}
        self._by_dialect: dict[str, Legality] = {}
        self._other: Legality | None = None
        self._retyped: dict[str, bool] = {}
        for rule in rules:
            if isinstance(rule, Legality):
                self._by_op |= dict.fromkeys(rule.roots, rule)
                self._by_dialect |= dict.fromkeys(rule.dialects, rule)
                if not rule.roots and not rule.dialects:
                    self._other = rule

    def rule_naming(self, name: str) -> Legality | None:
        """The rule for ops of this name, or else for their dialect."""
        return self._by_op.get(name) or self._by_dialect.get(name.partition(".")[0])

    def rule_for(self, name: str) -> Legality | None:
        return self.rule_naming(name) or self._other

    def is_retyped(self, name: str) -> bool:
        """Whether ops of this name are legal just when their types are."""
        found = self._retyped.get(name)
        if found is None:
            rule = self.rule_for(name)
            found = self._retyped[name] = (
                rule is not None
                and is_plain_retype(rule)
                and rule.legal
                and not rule.recursive
            )
        return found

    def __missing__(self, name: str) -> int:
        rule = self.rule_for(name)
        if name == CAST or (rule and (rule.recursive or is_dynamic(rule))):
            status = DEPENDS
        else:
            status = UNKNOWN if rule is None else LEGAL if rule.legal else ILLEGAL
        self[name] = status
        return status


def is_dynamic(rule: Legality) -> bool:
    return type(rule).matches is not Legality.matches


def is_plain_retype(rule: Rule) -> TypeGuard[Retype]:
    """Whether `rule` is a `Retype` that overrides no method."""
    return (
        isinstance(rule, Retype)
        and type(rule).matches is Retype.matches
        and type(rule).match_and_rewrite is Retype.match_and_rewrite
    )
