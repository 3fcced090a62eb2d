"""`--verify-diagnostics`: the `expected-error` comments of a file, as in mlir-opt."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from regraft.runtime.support.diagnostics import Diagnostic, Place, Source

_COMMENT = re.compile(
    r"expected-(?P<severity>error|note|remark|warning)(?P<re>-re)? *"
    r"(?:@(?P<where>[+-][0-9]{1,9}|above|below|unknown))? *\{\{(?P<text>.*)\}\}[ \t]*$",
    re.MULTILINE,
)
_POSIX_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "digit": "0-9",
    "lower": "a-z",
    "space": r"\s",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}


@dataclass
class _Expected:
    severity: str
    text: str
    pattern: re.Pattern[str]
    place: Place
    met: bool = False


class Expectations:
    """Compares the diagnostics of a run with those that comments in `source` expect.

    With `only_expected`, a diagnostic that no comment expects is no fault.
    """

    def __init__(self, source: Source, *, only_expected: bool = False) -> None:
        self._only_expected = only_expected
        self._file = source.name
        self._faults: list[Diagnostic] = []
        self._all: list[_Expected] = []
        # The key None is for diagnostics that are not on a line of this file.
        self._by_line: dict[int | None, list[_Expected]] = {}
        comments = [
            (found, source.place(found.start(), len(found[0].rstrip())))
            for found in _COMMENT.finditer(source.text)
        ]
        taken = {place.line for _, place in comments}
        for found, place in comments:
            try:
                pattern = _pattern(found["text"], is_regex=bool(found["re"]))
            except re.error as error:
                self._fail(f"invalid regex: {error.msg}", place)
                continue
            expected = _Expected(found["severity"], found["text"], pattern, place)
            self._all.append(expected)
            line = _target(found["where"], place.line, taken)
            self._by_line.setdefault(line, []).append(expected)

    def hear(self, diagnostic: Diagnostic) -> None:
        """Match a diagnostic of the run, and its notes, against the comments.

        A note may point outside this file, for example at a rule. A comment may expect
        such a note on the line of its diagnostic, but it is no fault if none does.
        """
        line = self._line(diagnostic)
        self._require(diagnostic, line)
        for note in diagnostic.notes:
            if (own := self._line(note)) is not None:
                self._require(note, own)
            else:
                self._meet(note, line)

    def faults(self) -> Iterator[Diagnostic]:
        """The unexpected diagnostics and the missing ones. Call it after the run."""
        yield from self._faults
        for expected in self._all:
            if not expected.met:
                message = f'expected {expected.severity} "{expected.text}"'
                yield Diagnostic("error", f"{message} was not produced", expected.place)

    def _line(self, diagnostic: Diagnostic) -> int | None:
        place = diagnostic.place
        return place.line if place and place.file == self._file and place.line else None

    def _fitting(self, diagnostic: Diagnostic, line: int | None) -> list[_Expected]:
        there = self._by_line.get(line, ())
        return [each for each in there if each.pattern.search(diagnostic.message)]

    def _meet(self, diagnostic: Diagnostic, line: int | None) -> bool:
        """Mark the first comment that fits as met. One comment can match many times."""
        for expected in self._fitting(diagnostic, line):
            if expected.severity == diagnostic.severity:
                expected.met = True
                return True
        return False

    def _require(self, diagnostic: Diagnostic, line: int | None) -> None:
        if self._meet(diagnostic, line) or self._only_expected:
            return
        severity = diagnostic.severity
        if near := self._fitting(diagnostic, line):
            wanted = near[-1].severity
            message = f"'{severity}' diagnostic emitted when expecting a '{wanted}'"
            self._fail(message, near[-1].place)
        else:
            self._fail(f"unexpected {severity}: {diagnostic.message}", diagnostic.place)

    def _fail(self, message: str, place: Place | None) -> None:
        self._faults.append(Diagnostic("error", message, place))


def _target(where: str | None, line: int, taken: set[int]) -> int | None:
    """The line that a comment on `line` refers to.

    `above` and `below` skip the lines in `taken`, which hold such comments themselves.
    """
    if where == "unknown":
        return None
    if where not in ("above", "below"):
        return line + int(where or 0)
    while line in taken:
        line += 1 if where == "below" else -1
    return line


def _pattern(text: str, *, is_regex: bool) -> re.Pattern[str]:
    """In a regex comment, only what stands in `{{ }}` is a regular expression."""
    parts = re.split(r"\{\{(.*?)\}\}", text) if is_regex else [text]
    if is_regex and "{{" in parts[-1]:
        raise re.error("found start of regex with no end '}}'")
    for index, part in enumerate(parts):
        if index % 2:
            for name, members in _POSIX_CLASSES.items():
                part = part.replace(f"[:{name}:]", members)
            parts[index] = f"(?:{part})"
        else:
            parts[index] = re.escape(part)
    return re.compile("".join(parts))
