"""Finds rules that never fire, because an earlier rule matches all that they do."""

from __future__ import annotations

from collections.abc import Iterator

from regraft.dsl.lints.facts import Facts, by_root
from regraft.dsl.lints.legality import Target
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import VALUE
from regraft.dsl.model.rules import Bind, Build, Edit, Rule, RuleGroup
from regraft.dsl.model.walking import all_actions, terms_of
from regraft.runtime.support.diagnostics import Diagnostic, note


def check(group: RuleGroup, target: Target, facts: Facts) -> Iterator[Diagnostic]:
    # For each rule, the earlier rule that fires instead of it at each of its roots.
    beaten: dict[Rule, list[Rule]] = {}
    for root, rules in by_root(group.rules).items():
        decisive: list[Rule] = []
        for rule in rules:
            if root in (rule.roots or ("",)):
                winner = next((r for r in decisive if _covers(facts, r, rule)), None)
                beaten.setdefault(rule, []).extend([winner] if winner else [])
            if _is_decisive(rule, target):
                decisive.append(rule)
    for rule, winners in beaten.items():
        if len(winners) == max(len(rule.roots), 1):
            yield _warning(facts, rule, winners[0])


def _covers(facts: Facts, general: Rule, special: Rule) -> bool:
    forms = facts.forms(general)
    return all(any(facts.implies(s, g) for g in forms) for s in facts.forms(special))


def _is_decisive(rule: Rule, target: Target) -> bool:
    """Whether no other rule gets to try the root once `rule` has matched it.

    That is not sure if the rule may fail after its match. Nor is it in a lowering if the
    rule builds or copies an op that may be illegal, since the rewrite may be rolled back.
    """
    if rule.undoes:
        return False
    if rule.role == "fold":
        results = rule.result and terms.elements(rule.result)
        return bool(results) and all(item.kind == VALUE for item in results or ())
    for action in all_actions(rule.actions) if target.is_lowering else ():
        if isinstance(action, Build) and not target.is_always(action.name, legal=True):
            return False
        if isinstance(action, Bind) and terms.is_edit(action.value):
            return False
    return removes_root(rule)


def removes_root(rule: Rule) -> bool:
    """Whether `rule` always does. An edit inside a branch or a loop does not count."""
    return any(
        isinstance(action, Edit)
        and action.facts.effect == "removes"
        and action.arguments[0] is rule.parameters[0]
        for action in rule.actions
    )


def _effect(facts: Facts, rule: Rule) -> list[object]:
    values = dict(facts.forms(rule)[0].values)
    effect: list[object] = [rule.result and facts.number(rule.result, values)]
    for action in all_actions(rule.actions):
        if isinstance(action, Build):
            effect.append(facts.built(action, values))
        else:
            effect += [facts.number(term, values) for term in terms_of(action)]
    return effect


def _warning(facts: Facts, rule: Rule, winner: Rule) -> Diagnostic:
    other = note(f"'{winner.name}' is defined here", winner.span.place)
    if (
        (rule.role, rule.benefit, rule.roots)
        == (winner.role, winner.benefit, winner.roots)
        and not rule.undoes
        and _covers(facts, rule, winner)
        and _effect(facts, rule) != _effect(facts, winner)
    ):
        message = (
            f"'{rule.name}' has the same match as '{winner.name}' but another result; "
            "only their order decides"
        )
        return Diagnostic(
            "warning", message, rule.span.place, (other,), "conflicting-rules"
        )
    message = (
        f"'{rule.name}' never fires: '{winner.name}' is tried first, "
        "and matches whenever it does"
    )
    return Diagnostic("warning", message, rule.span.place, (other,), "shadowed-rule")
