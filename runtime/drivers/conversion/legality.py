"""Which ops may remain."""

from __future__ import annotations

from typing import TYPE_CHECKING

from regraft.runtime.rewrite.faults import report
from regraft.runtime.rewrite.rules import Legality, Mismatch, Undefined
from regraft.runtime.rewrite.statuses import (
    DEPENDS,
    ILLEGAL,
    LEGAL,
    UNKNOWN,
    Statuses,
    is_dynamic,
)

if TYPE_CHECKING:
    from regraft.runtime.ir import Operation
    from regraft.runtime.rewrite.casting import Casting


class Target(Statuses):
    """MLIR's `ConversionTarget`. Where a name's status `DEPENDS`, `judge` asks the rule."""

    __slots__ = ("_casting", "doubtful", "exempt")

    def __init__(self, casting: Casting) -> None:
        super().__init__(casting.rewriter.rules)
        self._casting = casting
        self.exempt: set[Operation] = set()
        """The ops inside those found to be recursively legal."""
        self.doubtful: dict[Operation, None] = {}
        """Ops to check again: those legal by a dynamic rule, and those no rule matched."""

    def judge(self, op: Operation) -> int:
        """`LEGAL`, `ILLEGAL` or `UNKNOWN`."""
        if op in self.exempt or op in self._casting.casts.kinds:
            return LEGAL
        if (status := self[op.name]) != DEPENDS:
            return status
        if self.is_retyped(op.name):
            return self._judge_types(op)
        if (rule := self.rule_for(op.name)) is None:
            return UNKNOWN
        if not self.allows(rule, op):
            return ILLEGAL
        if is_dynamic(rule):
            self.doubtful[op] = None
        if rule.recursive and op.regions:
            inside = [inner for inner in op.walk()[1:] if inner not in self.exempt]
            self.exempt.update(inside)
            if self._casting.editor.log is not None:
                self._casting.editor.log.append((self.exempt.difference_update, inside))
        return LEGAL

    def _judge_types(self, op: Operation) -> int:
        """What a `Retype` rule would say, for which no cast has to be built."""
        owed, editor = self._casting.owed, self._casting.editor
        if owed.shown:
            owed.hide()
        if owed.debts and owed.is_owed(op):
            return ILLEGAL
        outer, editor.root = editor.root, op
        try:
            legal = self._casting.types.are_legal(op)
        except Exception as error:
            raise report(error, editor.rule, op) from error
        editor.root = outer
        if not legal:
            return ILLEGAL
        self.doubtful[op] = None
        return LEGAL

    def allows(self, rule: Legality, op: Operation) -> bool:
        answer = self.ask(rule, op)
        if rule.legal or answer:
            return rule.legal and bool(answer)
        return not (
            isinstance(answer, Mismatch) and isinstance(answer.found, Undefined)
        )

    def ask(self, rule: Legality, op: Operation) -> bool | Mismatch:
        self._casting.owed.pay()
        editor = self._casting.editor
        outer = editor.rule, editor.root
        editor.rule, editor.root = rule, op
        try:
            answer = rule.matches(op, self._casting.rewriter)
        except Exception as error:
            raise report(error, editor.rule, op) from error
        editor.rule, editor.root = outer
        return answer
