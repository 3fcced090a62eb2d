"""Which rules apply to one op, and why the others do not."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import inf
from typing import NamedTuple

from regraft.cli.review.descent import Descent
from regraft.runtime import (
    Fold,
    Listener,
    Mismatch,
    Operation,
    Pattern,
    RegraftError,
    Rewriter,
    Rule,
    RuleSet,
    Transaction,
)
from regraft.runtime.drivers.cleanup import Purity
from regraft.runtime.drivers.conversion import explaining
from regraft.runtime.drivers.conversion.legality import Target
from regraft.runtime.drivers.scope import Scope
from regraft.runtime.drivers.table import Driver
from regraft.runtime.rewrite.casting import start_conversion
from regraft.runtime.rewrite.statuses import ILLEGAL, LEGAL, is_dynamic
from regraft.runtime.support.diagnostics import Diagnostic, closest, note


class Question(NamedTuple):
    """The rules, and the options that decide how an op is treated."""

    rules: RuleSet
    converting: bool
    fold: object
    cleanup: object

    @classmethod
    def of(
        cls, rules: RuleSet, driver: Driver, options: Mapping[str, object]
    ) -> Question:
        fold, cleanup = options.get("fold", "before"), options.get("cleanup", True)
        return cls(rules, driver.converts, fold, cleanup)


class Finding(NamedTuple):
    """What is said of one rule, and how many of its tests the op gets to."""

    reached: float
    notes: list[Diagnostic]


class Answer(NamedTuple):
    """`missed` says that rules were tried, and that none applies."""

    verdict: str
    findings: list[Finding]
    missed: bool = False

    def by_nearness(self) -> Answer:
        return self._replace(findings=sorted(self.findings, key=lambda f: -f.reached))

    def notes(self) -> tuple[Diagnostic, ...]:
        return tuple(each for finding in self.findings for each in finding.notes)


class _Edits(Listener):
    """Notes whether anything was edited."""

    heard = False

    def _hear(self, *_: object, **__: object) -> None:
        self.heard = True

    op_inserted = op_moved = op_edited = op_erased = block_erased = _hear


class Inquiry:
    """Works out which rules apply to one op, and why the others do not."""

    def __init__(self, question: Question, op: Operation) -> None:
        self._question = question
        self._op = op
        self._target: Target | None = None
        self._rewriter = Rewriter(question.rules)
        if question.converting:
            self._target = Target(start_conversion(self._rewriter))

    def answer(self) -> Answer:
        name = self._op.name
        if self._target is not None:
            obstacle, notes = self._legality(self._target)
        else:
            obstacle, notes = self._greedy_obstacle(), []
        winner = None
        candidates = self._candidates()
        if not candidates:
            notes += self._near_root()
        findings = [Finding(inf, notes)]
        for rule in candidates:
            if refusal := self._refusal(rule):
                findings.append(refusal)
                continue
            but = f", but '{winner.name}' comes first" if winner else ""
            findings.append(_about(rule, f"applies{but}", inf))
            winner = winner or rule
        if obstacle:
            return Answer(f"no rule is tried on '{name}': {obstacle}", findings)
        if winner:
            first = f"'{winner.name}' is the first rule that applies to '{name}'"
            return Answer(first, findings)
        if candidates:
            return Answer(f"no rule applies to '{name}'", findings, missed=True)
        return Answer(f"no rule has '{name}' as its root", findings)

    def _candidates(self) -> list[Fold | Pattern]:
        """The rules for this op, in the order that the driver tries them."""
        rules = self._question.rules.candidates(self._op.name)
        if self._question.fold == "after":
            return sorted(rules, key=lambda rule: isinstance(rule, Fold))
        return rules

    def _refusal(self, rule: Rule) -> Finding | None:
        if isinstance(rule, Fold) and self._question.fold == "never":
            return _about(rule, "is left out by --fold never")
        descent = Descent(rule, self._op)
        try:
            mismatch = descent.ask(lambda: rule.explain(self._op, self._rewriter))
        except Exception as error:
            # The driver may never come to this rule, so the run goes on.
            return _about(rule, f"raises {type(error).__name__}: {error}")
        if mismatch is not None:
            declined = explaining.declined(rule, self._op, mismatch)
            return Finding(mismatch.step, [declined, *descent.notes(mismatch)])
        if isinstance(rule, Pattern) and self._changes_nothing(rule):
            return Finding(inf, [explaining.declined(rule, self._op, answer=True)])
        return None

    def _changes_nothing(self, rule: Pattern) -> bool:
        """Whether a rule that matches makes no edit, as when its `if` is false.

        Only running it can tell. A rule with Python of its own is not run, since that
        code could notice.
        """
        if rule.natives or not rule.explains:
            return False
        edits, undo = _Edits(), Transaction()
        rewriter = Rewriter(self._question.rules, listener=edits, transaction=undo)
        if self._question.converting:
            start_conversion(rewriter)
        rewriter.begin(rule, self._op)
        try:
            rule.match_and_rewrite(self._op, rewriter)
        except RegraftError:
            # The run reports this, if it comes to the rule.
            return False
        finally:
            undo.rollback()
        return not edits.heard

    def _greedy_obstacle(self) -> str:
        op, ancestors = self._op, list(self._op.ancestors())
        if op.parent is None:
            return "rules run only inside the outermost op"
        if Scope(ancestors[-1].regions).depth(op.parent) <= 0:
            return "its block is unreachable"
        purity = Purity(self._rewriter)
        if self._question.cleanup and purity.may_be_dead(op) and purity.is_dead(op):
            return "it is dead, and is erased; --no-cleanup keeps it"
        return ""

    def _legality(self, target: Target) -> tuple[str, list[Diagnostic]]:
        op = self._op
        for around in [*reversed(list(op.ancestors())), op]:
            status, rule = target.judge(around), target.rule_for(around.name)
            if status == LEGAL and rule and (around is op or op in target.exempt):
                inside = f"it is inside '{around.name}', which is recursively legal"
                why = note(f"'{around.name}' is legal by this rule", rule.place())
                return "it is legal" if around is op else inside, [why]
        if op.parent is None and status != ILLEGAL:
            return "the outermost op may stay", []
        notes = [explaining.why_not_legal(op, target)]
        if (legality := target.rule_for(op.name)) and is_dynamic(legality):
            descent = Descent(legality, op)
            answer = descent.ask(lambda: target.ask(legality, op))
            notes += descent.notes(answer) if isinstance(answer, Mismatch) else []
        return "", notes

    def _near_root(self) -> Iterator[Diagnostic]:
        rules = [r for r in self._question.rules if isinstance(r, Fold | Pattern)]
        by_root = {root: rule for rule in reversed(rules) for root in rule.roots}
        if root := closest(self._op.name, by_root, 0.9):
            rule = by_root[root]
            yield note(f"the root of '{rule.name}' is '{root}'", rule.place())


def _about(rule: Rule, fact: str, reached: float = 0) -> Finding:
    return Finding(reached, [note(f"'{rule.name}' {fact}", rule.place())])
