"""What a run of a driver reports."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from regraft.runtime.rewrite.rules import Rule


def by_name(applied: Mapping[Rule, int]) -> dict[str, int]:
    """Counts of rules as counts of their names, which several may share."""
    counts: dict[str, int] = {}
    for rule, count in applied.items():
        counts[rule.name] = counts.get(rule.name, 0) + count
    return counts


class Result:
    """Whether the IR changed, whether the rules were done, and how often each fired."""

    __slots__ = ("applied", "changed", "converged")

    def __init__(
        self, *, changed: bool, converged: bool, applied: dict[str, int]
    ) -> None:
        self.changed = changed
        self.converged = converged
        self.applied = applied

    def __repr__(self) -> str:
        changed, converged, applied = self.changed, self.converged, self.applied
        return f"Result({changed=}, {converged=}, {applied=})"
