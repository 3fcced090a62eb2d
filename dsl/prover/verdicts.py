"""What the cases of a rule add up to, and how that is worded."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from regraft.dsl.model.rules import Rule
from regraft.dsl.model.walking import all_actions
from regraft.dsl.syntax.silencing import is_silenced
from regraft.runtime.support.diagnostics import Diagnostic

Word = Literal["proved", "refuted", "unknown"]
_VERDICT_WORDS = re.compile("proved|refuted|unknown", re.IGNORECASE)


class Counterexample(NamedTuple):
    """`text` is IR on which the rule fires. `lines` give the inputs and both results."""

    types: tuple[str, ...]
    lines: tuple[str, ...]
    text: str

    @property
    def file(self) -> str:
        return "".join(f"// {line}\n" for line in self.lines) + self.text


@dataclass
class Findings:
    """What some cases of a rule showed. Types are given by their names.

    A case that times out counts against its widest type. `furthest` is the last step that
    any case reached. `shaped_fault` says how the rule builds invalid IR, if it does so
    only for shaped types. `guessed` are the types that were tried for the attributes whose
    numbers the rule reads, where nothing says what type those have.
    """

    proved: set[str] = field(default_factory=set)
    timed_out: set[str] = field(default_factory=set)
    counterexample: Counterexample | None = None
    reason: str = ""
    shaped_fault: str = ""
    furthest: int = -1
    guessed: set[str] = field(default_factory=set)


class Verdict(NamedTuple):
    rule: Rule
    word: Word
    proved: tuple[str, ...] = ()
    timed_out: tuple[str, ...] = ()
    reason: str = ""
    counterexample: Counterexample | None = None
    warnings: tuple[Diagnostic, ...] = ()

    def __str__(self) -> str:
        head = f"{self.rule.name}: {self.word}"
        if found := self.counterexample:
            return "\n  ".join([f"{head} ({', '.join(found.types)})", *found.lines])
        if _VERDICT_WORDS.search(self.reason):
            # The reason gets its own line, so that a search of the first line finds only
            # one verdict word.
            return f"{head}\n  {self.reason}"
        late = f"timed out: {', '.join(self.timed_out)}" if self.timed_out else ""
        parts = filter(None, [", ".join(self.proved), self.reason, late])
        return f"{head} ({'; '.join(parts)})"


def conclude(rule: Rule, order: Sequence[str], findings: Sequence[Findings]) -> Verdict:
    """The verdict from all the `findings` for a rule. `order` is that of its types."""

    def listed(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(names, key=lambda n: order.index(n) if n in order else -1))

    if found := next((f.counterexample for f in findings if f.counterexample), None):
        return Verdict(
            rule, "refuted", counterexample=found._replace(types=listed(found.types))
        )
    if reason := next((f.reason for f in findings if f.reason), ""):
        return Verdict(rule, "unknown", reason=reason)
    late = {name for f in findings for name in f.timed_out}
    proved = {name for f in findings for name in f.proved} - late
    fault = next((f.shaped_fault for f in findings if f.shaped_fault), "")
    limits = []
    if proved and (guessed := {name for f in findings for name in f.guessed}):
        others = sorted(guessed - set(order), key=lambda name: (len(name), name))
        names = [*listed(guessed & set(order)), *others]
        limits.append(f"attributes only of {', '.join(names)}")
    warnings: tuple[Diagnostic, ...] = ()
    if proved and fault:
        limits.append("scalars only")
        message = f"'{rule.name}' builds invalid IR from vectors or tensors: {fault}"
        warnings = _warning(
            Diagnostic("warning", message, rule.span.place, (), "scalars-only")
        )
    if proved or late:
        word: Word = "proved" if proved else "unknown"
        reason = "; ".join(limits)
        return Verdict(rule, word, listed(proved), listed(late), reason, None, warnings)
    warnings = _never_applies(rule, max((f.furthest for f in findings), default=-1))
    return Verdict(
        rule,
        "unknown",
        reason="it applies at none of the types tried",
        warnings=warnings,
    )


def _never_applies(rule: Rule, furthest: int) -> tuple[Diagnostic, ...]:
    if furthest < 0:
        return ()
    span, why = rule.span, "what it folds to never has the result's type"
    steps = [*rule.steps, *all_actions(rule.actions)]
    if furthest < len(steps):
        span = steps[furthest].span
        why = "this guard can never hold"
    message = f"'{rule.name}' never applies at the types tried: {why}"
    return _warning(Diagnostic("warning", message, span.place, (), "never-applies"))


def _warning(found: Diagnostic) -> tuple[Diagnostic, ...]:
    return () if is_silenced(found) else (found,)
