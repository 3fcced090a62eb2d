"""What a run of a driver reports."""

from __future__ import annotations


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
