"""Undoing the edits of a generated rule that fails after it has begun to edit."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from regraft.runtime.rewrite.rules import Mismatch, Undefined

if TYPE_CHECKING:
    from regraft.runtime.rewrite.rewriter import Rewriter


class Attempt:
    """A context for a rule's edits. `Undefined` ends it, and takes them all back.

    Afterwards `outcome` says whether the rule applies, and `kept` whether its edits stay.
    Only the edits can show whether such a rule applies, so a dry run makes them too, and
    then takes them back.
    """

    def __init__(self, rewriter: Rewriter) -> None:
        self.outcome: bool | Mismatch = True
        self.kept = False
        self._rewriter = rewriter
        self._transaction = rewriter.transaction()
        self._dry_run = rewriter.dry_run
        self._mismatch = Mismatch(0, "the rewrite")

    def at(self, step: int, text: str) -> None:
        """Say which step is to blame if a function does not apply."""
        self._mismatch = Mismatch(step, text)

    def failure(self, step: int, text: str, found: object = ...) -> Undefined:
        """What to raise for a test that does not hold."""
        self._mismatch = Mismatch(step, text, found)
        return Undefined()

    def __enter__(self) -> Self:
        self._transaction.__enter__()
        self._rewriter.dry_run = False
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: object
    ) -> bool:
        self._rewriter.dry_run = self._dry_run
        if self._dry_run:
            self._transaction.rollback()
        self._transaction.__exit__(kind)
        self.kept = error is None and not self._dry_run
        if not isinstance(error, Undefined):
            return False
        if error.args:
            self._mismatch.found = error
        self.outcome = self._mismatch
        return True
