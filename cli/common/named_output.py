"""`--keep-names`: what a job prints, when values and blocks keep their names."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from regraft.runtime.ir import Operation
from regraft.runtime.rewrite.listener import Listener
from regraft.runtime.rewrite.ruleset import RuleSet

if TYPE_CHECKING:
    from regraft.runtime.bridges.kept_names import KeptNames
    from regraft.runtime.text.named_printer import Listing


class NamedOutput:
    """It is made before `rules` edit `module`, and `listener` must hear the edits.

    `listing` prints the module as it is at that moment.
    """

    def __init__(
        self,
        module: Operation,
        rules: RuleSet,
        names: KeptNames,
        listing: Callable[[], Listing],
    ) -> None:
        self.listener: Listener | None = names
        self._listing = listing

    def text(self, input_name: str, output: str) -> str:
        """What to write to the file `output`, after the edits."""
        return self._listing().text
