"""Which ops may remain."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from regraft.runtime.rewrite.casts import CAST
from regraft.runtime.rewrite.faults import report
from regraft.runtime.rewrite.rules import Legality, Mismatch, Undefined

if TYPE_CHECKING:
    from regraft.runtime.ir.core import Operation
    from regraft.runtime.rewrite.casting import CastingRewriter

LEGAL: Final = 0
ILLEGAL: Final = 1
UNKNOWN: Final = 2
DEPENDS: Final = 3


class Target(dict[str, int]):
    """The status of each op name. Where that `DEPENDS`, `judge` looks at the op."""

    def __init__(self, rewriter: CastingRewriter) -> None:
        self._rewriter = rewriter
        self._by_op: dict[str, Legality] = {}
        self._by_dialect: dict[str, Legality] = {}
        self._other: Legality | None = None
        self.exempt: set[Operation] = set()
        """The ops inside those found to be recursively legal."""
        self.doubtful: dict[Operation, None] = {}
        """Ops to look at again: legal for now, or such that no rule would take them."""
        for rule in rewriter.rules:
            if isinstance(rule, Legality):
                self._by_op |= dict.fromkeys(rule.roots, rule)
                self._by_dialect |= dict.fromkeys(rule.dialects, rule)
                if not rule.roots and not rule.dialects:
                    self._other = rule

    def rule_naming(self, name: str) -> Legality | None:
        """The rule for ops of this name, or else for their dialect."""
        return self._by_op.get(name) or self._by_dialect.get(name.partition(".")[0])

    def rule_for(self, name: str) -> Legality | None:
        return self.rule_naming(name) or self._other

    def __missing__(self, name: str) -> int:
        rule = self.rule_for(name)
        if name == CAST or (rule and (rule.recursive or is_dynamic(rule))):
            status = DEPENDS
        else:
            status = UNKNOWN if rule is None else LEGAL if rule.legal else ILLEGAL
        self[name] = status
        return status

    def judge(self, op: Operation) -> int:
        """`LEGAL`, `ILLEGAL` or `UNKNOWN`."""
        if op in self.exempt or op in self._rewriter.casts.kinds:
            return LEGAL
        if (status := self[op.name]) != DEPENDS:
            return status
        if (rule := self.rule_for(op.name)) is None:
            return UNKNOWN
        if not self.allows(rule, op):
            return ILLEGAL
        if is_dynamic(rule):
            self.doubtful[op] = None
        if rule.recursive and op.regions:
            inside = [inner for inner in op.walk()[1:] if inner not in self.exempt]
            self.exempt.update(inside)
            if self._rewriter.log is not None:
                self._rewriter.log.append((self.exempt.difference_update, inside))
        return LEGAL

    def allows(self, rule: Legality, op: Operation) -> bool:
        answer = self.ask(rule, op)
        if rule.legal or answer:
            return rule.legal and bool(answer)
        return not (
            isinstance(answer, Mismatch) and isinstance(answer.found, Undefined)
        )

    def ask(self, rule: Legality, op: Operation) -> bool | Mismatch:
        rewriter = self._rewriter
        outer = rewriter.rule, rewriter.root
        rewriter.rule, rewriter.root = rule, op
        try:
            answer = rule.matches(op, rewriter)
        except Exception as error:
            raise report(error, rewriter.rule, op) from error
        rewriter.rule, rewriter.root = outer
        return answer


def is_dynamic(rule: Legality) -> bool:
    return type(rule).matches is not Legality.matches
