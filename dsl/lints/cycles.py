"""Finds rules that are sure to keep firing for ever once one of them has fired."""

from __future__ import annotations

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from regraft.dsl.lints.facts import Facts, by_root
from regraft.dsl.lints.legality import Target
from regraft.dsl.lints.shadowing import removes_root
from regraft.dsl.model import terms
from regraft.dsl.model.rules import Bind, Build, Edit, Rule, RuleGroup, Search
from regraft.dsl.model.terms import Call
from regraft.dsl.model.walking import terms_of
from regraft.runtime.support.diagnostics import Diagnostic, note


def check(group: RuleGroup, target: Target, facts: Facts) -> Iterator[Diagnostic]:
    candidates = by_root(group.rules)
    order = {rule: index for index, rule in enumerate(group.rules)}
    triggers = {
        rule: list(_triggered_by(rule, candidates, target, facts))
        for rule in group.rules
        if rule.role == "pattern"
    }
    while cycle := _find_cycle(triggers):
        start = cycle.index(min(cycle, key=order.__getitem__))
        first, *others = cycle[start:] + cycle[:start]
        through = "".join(f"'{rule.name}', which triggers " for rule in others)
        yield Diagnostic(
            "warning",
            f"'{first.name}' never ends: it triggers {through}'{first.name}' again",
            first.span.place,
            tuple(note(f"'{r.name}' is defined here", r.span.place) for r in others),
            "endless-rule",
        )
        for rule in cycle:
            del triggers[rule]


def _find_cycle(triggers: dict[Rule, list[Rule]]) -> list[Rule]:
    try:
        TopologicalSorter(triggers).prepare()
    except CycleError as error:
        return list(reversed(error.args[1][1:]))
    return []


def _triggered_by(
    rule: Rule, candidates: dict[str, list[Rule]], target: Target, facts: Facts
) -> Iterator[Rule]:
    """The rules that are sure to fire after `rule` has."""
    if not _is_straight(rule):
        return
    if _only_adds(rule) and not target.is_lowering:
        yield rule
    # After any other edit, what was known of the matched ops may no longer hold.
    edits = [action for action in rule.actions if isinstance(action, Edit)]
    if len(edits) != 1 or not removes_root(rule):
        return
    known = facts.forms(rule)[0]
    values = dict(known.values)
    for build in rule.actions:
        if not isinstance(build, Build):
            continue
        op = facts.built(build, values)
        if target.may_be_legal(build.name):
            continue
        for other in candidates.get(build.name, candidates[""]):
            forms = list(facts.forms_on(other, op))
            if not all(map(facts.contradicts, forms)):
                if any(facts.implies(known, form) for form in forms):
                    yield other
                break


def _is_straight(rule: Rule) -> bool:
    """Whether `rule` is sure to run each of its actions once, and they show all it does."""
    return not rule.undoes and all(
        isinstance(action, Build | Edit)
        or (isinstance(action, Bind) and not terms.is_edit(action.value))
        for action in rule.actions
    )


def _only_adds(rule: Rule) -> bool:
    """Whether `rule` builds ops, and changes nothing that its match could notice."""
    read = (term for step in rule.steps for term in terms_of(step))
    return (
        bool(rule.actions)
        and all(isinstance(action, Build) for action in rule.actions)
        and not any(isinstance(step, Search) for step in rule.steps)
        and not any(isinstance(p, Call) for term in read for p in terms.subterms(term))
    )
