"""How the command line follows a transform step by step.

A `Listener` will not do, since a `try` holds its events back. A watcher hears of each step
as it happens, even of one that is undone later.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from regraft.runtime.drivers.table import Driver
    from regraft.runtime.ir import Operation
    from regraft.runtime.rewrite.ruleset import RuleSet
    from regraft.runtime.support.diagnostics import Place


class Watcher:
    """Does nothing. Where a method takes `edits`, that counts the run's edits so far."""

    def start(self, name: str, place: Place | None, edits: int) -> None:
        """A step begins, and the one before it is over or waits for it."""

    def name(self, name: str, *, runs_rules: bool = False) -> None:
        """The current step has a better name than that of its transform op."""

    def enter(self) -> None:
        """The current step goes into a transform op, a sequence or a region."""

    def leave(self, edits: int) -> None:
        """The step that last called `enter` is the current one again."""

    def applied(
        self,
        rules: RuleSet,
        roots: Sequence[Operation],
        driver: Driver,
        options: Mapping[str, object],
    ) -> None:
        """The current step has run a driver on `roots`."""


WATCHER: ContextVar[Watcher] = ContextVar("watcher")


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    """Tell `watcher` of the transforms that start inside the `with`."""
    token = WATCHER.set(watcher)
    try:
        yield
    finally:
        WATCHER.reset(token)
