"""What a group says is legal, and rules that build an op which must then be stuck."""

from __future__ import annotations

from collections.abc import Iterator

from regraft.dsl.model.rules import Build, Program, Rule, RuleGroup
from regraft.runtime.support.diagnostics import Diagnostic, note


class Target:
    def __init__(self, group: RuleGroup) -> None:
        self._rules: dict[str, Rule] = {}
        for rule in group.rules:
            if rule.role in ("legality", "retype"):
                dialects = rule.settings.get("dialects", ())
                assert isinstance(dialects, tuple)
                self._rules |= dict.fromkeys(rule.roots or dialects or ("",), rule)
        self.is_lowering = bool(self._rules)

    def rule_for(self, name: str) -> Rule | None:
        keys = (name, name.partition(".")[0], "")
        return next((self._rules[key] for key in keys if key in self._rules), None)

    def is_always(self, name: str, *, legal: bool) -> bool:
        rule = self.rule_for(name)
        if rule is None or rule.match.conditions:
            return False
        return rule.settings.get("legal") is legal

    def may_be_legal(self, name: str) -> bool:
        return self.rule_for(name) is not None and not self.is_always(name, legal=False)


def check(group: RuleGroup, target: Target, program: Program) -> Iterator[Diagnostic]:
    own = set(group.rules)
    if not target.is_lowering or any(own < set(g.rules) for g in program.groups):
        return  # The larger group is the one that runs.
    lowering = [rule for rule in group.rules if rule.role in ("pattern", "fold")]
    if any(not rule.roots for rule in lowering):
        return
    lowered = {root for rule in lowering for root in rule.roots}
    for rule in group.rules:
        if rule.roots and all(target.is_always(r, legal=True) for r in rule.roots):
            continue
        for build in rule.actions:
            if not isinstance(build, Build) or build.name in lowered:
                continue
            verdict = target.rule_for(build.name)
            if verdict and target.is_always(build.name, legal=False):
                yield Diagnostic(
                    "warning",
                    f"'{rule.name}' builds '{build.name}', which is illegal, "
                    "and which no rule lowers",
                    build.span.place,
                    (note("it is illegal by this rule", verdict.span.place),),
                    "unlowered-op",
                )
