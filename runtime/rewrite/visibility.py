"""Which ops a pattern may see behind the casts of a conversion.

A rule is written for one set of types. Say `i8` is carried in `i32`: a rule about
`extui` of a constant gives the wrong number if it reads `-2 : i32` for `-2 : i8`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from regraft.runtime.rewrite.rules import Pattern, Retype
from regraft.runtime.rewrite.statuses import LEGAL, Statuses

if TYPE_CHECKING:
    from regraft.runtime.ir import Operation
    from regraft.runtime.rewrite.ruleset import RuleSet


class TargetOps:
    """Tells the ops of which a pattern that names them expects converted types.

    `high.load(low.lea(...))` can only mean a converted `low.lea`. But
    `arith.extui(arith.addi(...))` may well mean an `arith.addi` of the original types.
    """

    def __init__(self, rules: RuleSet) -> None:
        self._definitions = rules.definitions
        self._statuses = Statuses(rules)
        self._lowered: set[str] = set()
        self._retyped_dialects: set[str] = set()
        for rule in rules:
            if isinstance(rule, Retype):
                self._lowered.update(rule.roots)
                self._retyped_dialects.update(rule.dialects)
            elif isinstance(rule, Pattern):
                self._lowered.update(
                    n for n in rule.roots if self._statuses[n] != LEGAL
                )

    def includes(self, op: Operation, root: Operation | None) -> bool:
        """Whether `op` is an op of the target, for a pattern that is tried on `root`."""
        if op.name in self._lowered or op.dialect in self._retyped_dialects:
            return False
        if root is None or op.dialect != root.dialect:
            return True
        return self._statuses[op.name] == LEGAL and not self._may_be_constant(op)

    def _may_be_constant(self, op: Operation) -> bool:
        definition = self._definitions.get(op.name)
        return "constant" in definition.traits if definition else not op.operands
