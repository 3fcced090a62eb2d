"""`--why LINE`: what each rule makes of the ops at a line of the input."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from regraft.cli.common.excerpts import quoted
from regraft.cli.common.terminal import report
from regraft.runtime import Fold, Listener, Operation, Pattern, Rewriter, Rule, RuleSet
from regraft.runtime.bridges.syntax import read_source
from regraft.runtime.drivers.cleanup import Purity
from regraft.runtime.drivers.conversion import explaining
from regraft.runtime.drivers.conversion.legality import ILLEGAL, LEGAL, Target
from regraft.runtime.drivers.scope import Scope
from regraft.runtime.ir.core import CloneMap
from regraft.runtime.ir.locations import place_of
from regraft.runtime.rewrite.casting import CastingRewriter
from regraft.runtime.support.diagnostics import Diagnostic, Place, Source, closest, note

# Strings and comments, to step over them; a `loc(` after an op or an argument, and not
# one that is the value of an alias or an attribute; and parentheses.
_LOCATION_TOKEN = re.compile(
    r'"(?:[^"\\\n]|\\.)*+"|//.*|(?P<value>[=\[,(<]\s*+loc\()|(?P<loc>(?<=[\s)>}])loc\()|[()]'
)


@dataclass(frozen=True)
class Question:
    """The line asked about, and the options that decide how its ops are treated."""

    line: int
    rules: RuleSet
    converting: bool
    fold: str
    cleanup: bool
    mlir_opt: str | None


class Why(Listener):
    """Explains the ops as they were read, and then hears what the run does with them.

    The two can differ, since other rewrites may come first.
    """

    def __init__(self, question: Question, then: Listener | None) -> None:
        self._question = question
        self._then = then
        self._places: dict[Operation, Place] = {}

    def explain(self, module: Operation, source: Source) -> None:
        line = self._question.line
        places = _places(module, source, self._question.mlir_opt)
        self._places = {op: p for op, p in places.items() if p.line == line}
        if not self._places:
            report(quoted(_no_op(places, line, source), source))
            return
        # A native that is rehearsed could edit behind the rewriter's back.
        copies = CloneMap()
        module.clone(copies)
        for op, place in self._places.items():
            verdict, notes = _Inquiry(self._question, copies.ops[op]).answer()
            remark = Diagnostic("remark", verdict, place, tuple(notes))
            report(quoted(remark, source))

    def rule_applied(self, rule: Rule, op: Operation) -> None:
        if place := self._places.get(op):
            message = f"in the run, '{rule.name}' is applied to '{op.name}'"
            report(Diagnostic("remark", message, place._replace(source=None)))
        if self._then is not None:
            self._then.rule_applied(rule, op)


class _Inquiry:
    """Into one op."""

    def __init__(self, question: Question, op: Operation) -> None:
        self._question = question
        self._op = op
        self._target: Target | None = None
        self._rewriter: Rewriter
        if question.converting:
            self._rewriter = casting = CastingRewriter(question.rules)
            casting.converting = True
            self._target = Target(casting)
        else:
            self._rewriter = Rewriter(question.rules)

    def answer(self) -> tuple[str, list[Diagnostic]]:
        name = self._op.name
        if self._target is not None:
            obstacle, notes = self._legality(self._target)
        else:
            obstacle, notes = self._greedy_obstacle(), []
        winner = None
        candidates = self._candidates()
        for rule in candidates:
            if refusal := self._refusal(rule):
                notes.append(refusal)
                continue
            but = f", but '{winner.name}' comes first" if winner else ""
            notes.append(note(f"'{rule.name}' applies{but}", rule.place()))
            winner = winner or rule
        if not candidates:
            notes += self._near_root()
        if obstacle:
            return f"no rule is tried on '{name}': {obstacle}", notes
        if winner:
            return f"'{winner.name}' is the first rule that applies to '{name}'", notes
        if candidates:
            return f"no rule applies to '{name}' as it was read", notes
        return f"no rule has '{name}' as its root", notes

    def _candidates(self) -> list[Fold | Pattern]:
        """In the order that the driver tries them."""
        rules = self._question.rules.candidates(self._op.name)
        if self._question.fold == "after":
            return sorted(rules, key=lambda rule: isinstance(rule, Fold))
        return rules

    def _refusal(self, rule: Rule) -> Diagnostic | None:
        if isinstance(rule, Fold) and self._question.fold == "never":
            return note(f"'{rule.name}' is left out by --fold never", rule.place())
        try:
            mismatch = rule.explain(self._op, self._rewriter)
        except Exception as error:
            # The driver may never come to this rule, so the run goes on.
            reason = f"{type(error).__name__}: {error}"
            return note(f"'{rule.name}' raises {reason}", rule.place())
        if mismatch is None:
            return None
        return explaining.declined(rule, self._op, mismatch)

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
        return "", [explaining.why_not_legal(op, target)]

    def _near_root(self) -> Iterator[Diagnostic]:
        rules = [r for r in self._question.rules if isinstance(r, Fold | Pattern)]
        by_root = {root: rule for rule in reversed(rules) for root in rule.roots}
        if root := closest(self._op.name, by_root, 0.9):
            rule = by_root[root]
            yield note(f"the root of '{rule.name}' is '{root}'", rule.place())


def _places(
    module: Operation, source: Source, mlir_opt: str | None
) -> dict[Operation, Place]:
    """Where each op is written. One with a `loc(...)` knows only what that says."""
    bare = _without_locations(source.text)
    twin = module
    if bare != source.text:
        twin = read_source(Source(bare, source.name), mlir_opt)[0]
    pairs = zip(module.walk(), twin.walk(), strict=True)
    return {op: p for op, same in pairs if (p := place_of(same.location)) and p.line}


def _without_locations(text: str) -> str:
    """`text` with blanks in place of the locations of its ops and arguments."""
    if "loc(" not in text:
        return text
    parts, done, depth = [], 0, 0
    for token in _LOCATION_TOKEN.finditer(text):
        if depth:
            if token[0] == ")":
                depth -= 1
            elif not token[0].startswith("//") and token[0].endswith("("):
                depth += token[0].count("(")
            if not depth:
                parts.append(re.sub(r".", " ", text[done : token.end()]))
                done = token.end()
        elif token["loc"]:
            parts.append(text[done : token.start()])
            done, depth = token.start(), 1
    return "".join([*parts, text[done:]])


def _no_op(places: dict[Operation, Place], line: int, source: Source) -> Diagnostic:
    nearest = sorted(places.items(), key=lambda item: abs(item[1].line - line))[:1]
    notes = tuple(note(f"the nearest is this '{op.name}'", p) for op, p in nearest)
    message = f"--why finds no op that starts on line {line}"
    return Diagnostic("warning", message, Place(source.name), notes)
