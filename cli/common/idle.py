"""Warnings for a run that succeeds while it leaves out rules that the user wrote."""

from __future__ import annotations

from collections.abc import Iterator

from regraft.codegen.loading import Loaded
from regraft.runtime import Legality, Materializer, RuleSet, TransformOp
from regraft.runtime.support.diagnostics import Diagnostic, Place


def nothing_chosen(loaded: Loaded, group: str, transform: str) -> Iterator[Diagnostic]:
    """Warn if the top level, which is about to be applied, has no rules of its own.

    `group` and `transform` are what the user would type to run a group or a transform op.
    """
    top = list(loaded.select(None))
    if not all(isinstance(rule, Materializer | TransformOp) for rule in top):
        return
    ways = []
    if loaded.groups:
        ways.append(f"choose a group with {group}: {', '.join(loaded.groups)}")
    if any(isinstance(rule, TransformOp) for rule in top):
        ways.append(f"run a transform op with {transform}")
    if ways:
        message = f"no rule is applied, as the top level has none; {'; or '.join(ways)}"
        yield Diagnostic("warning", message, Place(loaded.files[0]))


def ignored_by_greedy(rules: RuleSet, conversion: str) -> Iterator[Diagnostic]:
    """Warn if `rules` declare legality, which the greedy driver ignores.

    `conversion` is what the user would type to choose a conversion driver.
    """
    if rule := next((rule for rule in rules if isinstance(rule, Legality)), None):
        message = (
            "the greedy driver ignores what is legal, so illegal ops may remain; "
            f"pass {conversion}"
        )
        yield Diagnostic("warning", message, rule.place())
