"""Checks and conversions of the arguments that the drivers' functions take."""

from __future__ import annotations

from collections.abc import Iterable

from regraft.runtime.rewrite.rules import Rule
from regraft.runtime.rewrite.ruleset import RuleSet

Rules = RuleSet | Iterable[Rule | type[Rule] | RuleSet]


def as_rule_set(rules: Rules) -> RuleSet:
    return rules if isinstance(rules, RuleSet) else RuleSet(rules)


def check_choice(option: str, given: str, *choices: str) -> None:
    if given not in choices:
        raise ValueError(f"{option} must be one of {choices}, not {given!r}")
