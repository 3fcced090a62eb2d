"""Source text, places in it, and the messages that point at them."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections.abc import Iterable
from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "remark", "note"]

# A longer source line is quoted only around the caret.
_QUOTED_COLUMNS = 160


class Place(NamedTuple):
    """A line and column of a file, both from 1. Zero means that it is not known."""

    file: str
    line: int = 0
    column: int = 0
    length: int = 1
    source: Source | None = None

    def __str__(self) -> str:
        numbers = (self.line, self.column) if self.line else ()
        return ":".join([self.file, *(str(number) for number in numbers if number)])

    def quote(self) -> list[str]:
        """The source line and a caret under it, when the text is at hand."""
        if self.source is None or not self.line:
            return []
        text = self.source.line(self.line)
        column = max(self.column - 1, 0)
        start = 0 if column < _QUOTED_COLUMNS else column - _QUOTED_COLUMNS // 2
        shown = text[start : start + _QUOTED_COLUMNS]
        shown = "".join(c if c.isprintable() or c == "\t" else " " for c in shown)
        if not self.column:
            return [shown]
        indent = re.sub(r"[^\t]", " ", shown[: column - start])
        tail = min(self.length, len(shown) - len(indent)) - 1
        return [shown, f"{indent}^{'~' * tail}"]


class Source:
    """The text of one file. It has no byte order mark, and its lines end in `\\n`."""

    __slots__ = ("_line_starts", "name", "text")

    def __init__(self, text: str, name: str = "<input>") -> None:
        self.name = name
        self.text = text.removeprefix("\ufeff")
        if "\r" in text:
            self.text = self.text.replace("\r\n", "\n").replace("\r", "\n")
        self._line_starts: list[int] = []

    @classmethod
    def decode(cls, data: bytes, name: str) -> Source:
        """The source that the UTF-8 bytes `data` hold."""
        try:
            return cls(data.decode(), name)
        except UnicodeDecodeError as error:
            before = cls(data[: error.start].decode(), name)
            place = before.place(len(before.text))
            raise RegraftError.at(place, "this is not UTF-8 text") from None

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Source:
        """The source in the file at `path`."""
        return cls.decode(read_bytes(path), os.fspath(path))

    def _starts(self) -> list[int]:
        if not self._line_starts:
            self._line_starts = [0, *(m.end() for m in re.finditer("\n", self.text))]
        return self._line_starts

    def place(self, offset: int, length: int = 1) -> Place:
        """The place of the character at `offset`."""
        starts = self._starts()
        line = bisect_right(starts, offset)
        return Place(self.name, line, offset - starts[line - 1] + 1, length, self)

    def line(self, number: int) -> str:
        """Line `number` without its newline, or nothing if the text is shorter."""
        starts = self._starts()
        if not 0 < number <= len(starts):
            return ""
        end = starts[number] - 1 if number < len(starts) else len(self.text)
        return self.text[starts[number - 1] : end]


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """The content of the file at `path`. A failure to read it is a `RegraftError`."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        message = f"cannot read the file: {error.strerror}"
        raise RegraftError.at(Place(os.fspath(path)), message) from None


class Diagnostic(NamedTuple):
    """One message and its notes. `code` names a warning that can be silenced."""

    severity: Severity
    message: str
    place: Place | None = None
    notes: tuple[Diagnostic, ...] = ()
    code: str = ""

    def __str__(self) -> str:
        where = f"{self.place}: " if self.place else ""
        code = f" [{self.code}]" if self.code else ""
        quote = self.place.quote() if self.place else []
        head = f"{where}{self.severity}: {self.message}{code}"
        return "\n".join([head, *quote, *map(str, self.notes)])


def note(message: str, place: Place | None = None) -> Diagnostic:
    """A note for another diagnostic."""
    return Diagnostic("note", message, place)


class RegraftError(Exception):
    """A fault in the rules or the IR, or a failed run."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    @classmethod
    def at(cls, place: Place | None, message: str, *notes: Diagnostic) -> RegraftError:
        """An error with one message."""
        return cls([Diagnostic("error", message, place, notes)])

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def with_hints(diagnostics: Iterable[Diagnostic], *hints: str) -> RegraftError:
    """An error of `diagnostics`, whose last one gets a note for each of `hints`."""
    *others, last = diagnostics
    return RegraftError(
        [*others, last._replace(notes=(*last.notes, *map(note, hints)))]
    )


def closest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice that `word` most likely misspells."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(word, sorted(choices), 1, cutoff)), None)


def did_you_mean(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """The end of a message that suggests one of `choices`, or nothing."""
    choice = closest(word, choices, cutoff)
    return f"; did you mean '{choice}'?" if choice else ""
