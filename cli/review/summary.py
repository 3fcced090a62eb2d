"""What `regraft compare` prints, which is Markdown."""

from __future__ import annotations

import re
from collections import Counter

from regraft.cli.review.versions import Outcome, Verdict
from regraft.dsl.wording import counted

# In the order of the summary, which has the worst first.
_WORDS: dict[Verdict, str] = {
    "breaks": "Fails only with the new rules",
    "mends": "Fails only with the old rules",
    "fails otherwise": "Fails with both, in different ways",
    "differs": "The results differ",
    "unread": "Cannot be read",
    "fails": "Fails with both, in the same way",
    "same": "The results are the same",
}
_NAMED = 10


def section(outcome: Outcome) -> str:
    """The details of one input, unless its results are the same."""
    if outcome.verdict == "same":
        return ""
    fence = _backticks(outcome.detail, 3)
    language = "diff" if outcome.verdict == "differs" else "text"
    return (
        f"### {_code(outcome.name)}: {_WORDS[outcome.verdict].lower()}\n\n"
        f"{fence}{language}\n{outcome.detail.rstrip()}\n{fence}\n\n"
    )


class Summary:
    """The outcomes so far, without their details."""

    def __init__(self, old: str, new: str) -> None:
        self._title = f"## {_code(old)} compared with {_code(new)}"
        self._names: dict[Verdict, list[str]] = {verdict: [] for verdict in _WORDS}
        self._old: Counter[str] = Counter()
        self._new: Counter[str] = Counter()
        # For each rule, the number of inputs on which its two counts differ.
        self._moved: Counter[str] = Counter()

    def add(self, outcome: Outcome) -> None:
        self._names[outcome.verdict].append(outcome.name)
        old, new = outcome.applied
        self._old.update(old)
        self._new.update(new)
        self._moved.update(r for r in {*old, *new} if old.get(r, 0) != new.get(r, 0))

    def count(self, *verdicts: Verdict) -> int:
        return sum(len(self._names[verdict]) for verdict in verdicts)

    @property
    def differences(self) -> int:
        return self.count("breaks", "mends", "fails otherwise", "differs")

    @property
    def passes(self) -> bool:
        """Whether all inputs were read, none differs, and some result was compared."""
        return not (self.differences or self.count("unread")) and self.count("same") > 0

    def __str__(self) -> str:
        total = counted(self.count(*_WORDS), "input")
        lines = [
            self._title,
            "",
            f"The outcome differs for {self.differences} of {total}.",
        ]
        lines += ["", "| Outcome | Inputs | Which |", "|---|--:|---|"]
        for verdict, names in self._names.items():
            if names:
                which = "" if verdict == "same" else _listing(names)
                lines.append(_row(_WORDS[verdict], len(names), which))
        return "\n".join([*lines, *self._rules(), ""])

    def _rules(self) -> list[str]:
        if not self.count("same", "differs"):
            return []
        where = "Where both versions succeed, "
        if not self._moved:
            times = counted(self._new.total(), "rewrite")
            return ["", f"{where}each rule applies as often as before: {times} in all."]
        lines = ["", f"{where}these rules apply more or less often:", ""]
        lines += ["| Rule | Old | New | Change | Inputs |", "|---|--:|--:|--:|--:|"]
        old, new = self._old, self._new
        for rule in sorted(self._moved, key=lambda r: (-abs(new[r] - old[r]), r)):
            change = f"{new[rule] - old[rule]:+}"
            lines.append(
                _row(_code(rule), old[rule], new[rule], change, self._moved[rule])
            )
        return lines


def _listing(names: list[str]) -> str:
    more = f", and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(map(_code, names[:_NAMED])) + more


def _row(*cells: object) -> str:
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"


def _code(text: str) -> str:
    ticks, gap = _backticks(text, 1), " " * ("`" in text)
    return ticks + gap + text.replace("\n", " ") + gap + ticks


def _backticks(text: str, least: int) -> str:
    """A run of backticks that is longer than any in `text`."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
