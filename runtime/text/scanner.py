"""A cursor in MLIR text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from regraft.runtime.ir import literals
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError, Source
from regraft.runtime.support.stack import more_frames

T = TypeVar("T")

MAX_DEPTH = 1000
"""How deep regions may nest, and attributes and types."""

MOST_REMEMBERED = 20_000
"""A cache keyed by text is emptied at this size, which bounds its memory."""

SUFFIX_NAME = r"(?:[0-9]++|[A-Za-z_$.-][A-Za-z0-9_$.-]*+)"
"""What follows `%`, `^`, `#` or `!`."""

BARE_NAME = re.compile(literals.BARE_NAME)
NUMBER = re.compile(literals.NUMBER)
_STRING = re.compile(literals.STRING)
_BLANKS = frozenset(" \n\t\r/")
_SPACE = re.compile(r"(?:[ \t\n\r]++|//.*+)*+")

# Enough for attributes nested to the limit in regions nested to the limit.
_FRAMES = 12 * MAX_DEPTH


def deep_stack() -> AbstractContextManager[None]:
    """Let recursive descent reach `MAX_DEPTH`."""
    return more_frames(_FRAMES)


class Scanner:
    """Between calls, `pos` is at the start of a token or at the end of the text."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = source.text
        self.pos = 0
        self._depth = 0
        self._remembered: dict[str, Any] = {}
        self.move_to(0)

    def move_to(self, pos: int) -> None:
        """Go to the first token at or after `pos`."""
        following = self.text[pos : pos + 2]
        if following[:1] not in _BLANKS:
            self.pos = pos
        elif following[:1] == " " and following[1:] not in _BLANKS:
            self.pos = pos + 1
        else:
            self.pos = self.token_after(pos)

    def token_after(self, pos: int) -> int:
        """Where the first token at or after `pos` starts."""
        space = _SPACE.match(self.text, pos)
        assert space
        return space.end()

    def recall(self, guess: re.Pattern[str], read: Callable[[], T]) -> T:
        """Call `read`, or skip the next text and reuse the result if it was read before.

        `guess` matches the text that `read` will probably consume, and that text is the
        cache key. A result is cached only if the guess was right, so a wrong guess does
        no harm. A guess must end where nothing that follows could extend what was read,
        and no two guesses may match the same text.
        """
        found = guess.match(self.text, self.pos)
        if found is None:
            return read()
        value: T | None = self._remembered.get(found[0])
        if value is not None:
            self.move_to(found.end())
            return value
        value = read()
        end = found.end()
        if self.pos == end or self.pos == self.token_after(end):
            if len(self._remembered) > MOST_REMEMBERED:
                self._remembered.clear()
            self._remembered[found[0]] = value
        return value

    def peek(self) -> str:
        """The next character, or nothing at the end."""
        return self.text[self.pos : self.pos + 1]

    def accept(self, mark: str) -> bool:
        """Step over the punctuation `mark`, if it is next."""
        if not self.text.startswith(mark, self.pos):
            return False
        self.move_to(self.pos + len(mark))
        return True

    def expect(self, mark: str) -> None:
        if not self.text.startswith(mark, self.pos):
            raise self.expected(f"'{mark}'")
        self.move_to(self.pos + len(mark))

    def peek_word(self) -> str:
        """The bare name that is next, or nothing."""
        found = BARE_NAME.match(self.text, self.pos)
        return found[0] if found else ""

    def accept_word(self, word: str) -> bool:
        return (
            self.text.startswith(word, self.pos)
            and self.peek_word() == word
            and self.accept(word)
        )

    def take(self, token: re.Pattern[str], what: str) -> str:
        """The text of the next token, which must match."""
        found = token.match(self.text, self.pos)
        if found is None:
            raise self.expected(what)
        self.move_to(found.end())
        return found[0]

    def string(self) -> str:
        start = self.pos
        if end := self.plain_string_end():
            self.move_to(end)
            return self.text[start + 1 : end - 1]
        found = _STRING.match(self.text, start)
        if found is None:
            if self.peek() == '"':
                raise self.error("this string is not closed")
            raise self.expected("a string")
        self.move_to(found.end())
        return self.checked(start, literals.unquote, found[0])

    def plain_string_end(self) -> int:
        """Where the next token ends if it is a string without escapes, or else 0.

        A model's weights are such strings. `find` crosses them far faster than a regex.
        """
        start, find = self.pos, self.text.find
        end = find('"', start + 1) + 1 if self.peek() == '"' else 0
        return end if find("\\", start, end) == find("\n", start, end) == -1 else 0

    def name(self, what: str) -> str:
        """A bare or quoted name."""
        return self.string() if self.peek() == '"' else self.take(BARE_NAME, what)

    def natural(self, what: str, bits: int = 63) -> int:
        """An integer without a sign that fits in `bits`."""
        start = self.pos
        text = self.take(NUMBER, what)
        if "." in text or "-" in text:
            self.pos = start
            raise self.expected(what)
        value = self.checked(start, literals.read_natural, text)
        if value >> bits:
            raise self.error(f"this is too large for {what}", start)
        return value

    def items(self, closer: str) -> Iterator[None]:
        """Yield at each item of a list with commas, then step over `closer`."""
        if self.accept(closer):
            return
        yield
        while not self.accept(closer):
            if not self.accept(","):
                raise self.expected(f"',' or '{closer}'")
            yield

    def descend(self, opener: str) -> None:
        """Step over `opener` into one more level of attributes or types."""
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self.error(f"attributes and types nest at most {MAX_DEPTH} deep")
        self.expect(opener)

    def ascend(self, closer: str = "") -> None:
        """Leave a level of nesting. Step over `closer`, unless `items` already has."""
        self._depth -= 1
        if closer:
            self.expect(closer)

    def checked(self, start: int, make: Callable[..., T], *arguments: object) -> T:
        """Call `make`. Its ValueError becomes an error at `start`."""
        try:
            return make(*arguments)
        except ValueError as error:
            raise self.error(str(error), start) from None

    def error(
        self, message: str, start: int | None = None, *notes: Diagnostic
    ) -> RegraftError:
        place = self.source.place(self.pos if start is None else start)
        return RegraftError.at(place, message, *notes)

    def expected(self, what: str) -> RegraftError:
        """The error for a next token that is not `what`."""
        if not self.peek():
            end = len(self.text.rstrip())
            return self.error(f"expected {what}, found the end of the text", end)
        return self.error(
            f"expected {what}, found {self.peek_word()[:40] or self.peek()!r}"
        )
