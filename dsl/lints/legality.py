"""Reads which ops a group makes legal, and finds built illegal ops that nothing lowers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from regraft.dsl.model.program import Program
from regraft.dsl.model.rules import Action, At, Build, Define, Rule, RuleGroup
from regraft.dsl.model.walking import blocks_of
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
    # An op that is built at another place may be inside a recursively legal op.
    exempting = any(rule.settings.get("recursive") for rule in group.rules)
    for rule in group.rules:
        if rule.roots and all(target.is_always(r, legal=True) for r in rule.roots):
            continue
        for build in _builds(rule.actions, elsewhere=not exempting):
            if build.name in lowered:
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


def _builds(actions: Sequence[Action], *, elsewhere: bool) -> Iterator[Build]:
    """The ops built before the root, and with `elsewhere`, all the others too."""
    for action in actions:
        if isinstance(action, Build):
            yield action
        elif elsewhere or not isinstance(action, At | Define):
            for block in blocks_of(action):
                yield from _builds(block, elsewhere=elsewhere)
