"""Shapes of text, and the writer that decides where their lines break.

Each shape knows its width when it is made, so a decision takes constant time. Lines are
indented relative to the line on which their shape begins.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

COLUMNS = 100
INDENT = 2
_TOO_WIDE = COLUMNS + 1


class Comment(NamedTuple):
    """A comment after `breaks` line breaks. With 0, it shares a line with a token."""

    text: str
    breaks: int


class Part(NamedTuple):
    """A shape, with the comments and then the line breaks that came before it."""

    shape: Shape
    comments: tuple[Comment, ...] = ()
    breaks: int = 0
    spaced: bool = False


class Shape:
    """A piece of text whose line breaks are not yet decided.

    `width` is the width of its first line if no optional break is taken. A `tall` shape
    has several lines even then. `head` is the width up to the first possible break.
    """

    width: int
    tall: bool
    head: int
    breakable: bool

    def _measure(self, parts: Sequence[Part]) -> None:
        self.width = self.head = 0
        self.tall = self.breakable = False
        for shape, comments, _, spaced in parts:
            if not self.tall:
                self.width += _TOO_WIDE if comments else spaced + shape.width
                self.tall = shape.tall
            if not self.breakable:
                self.head += 0 if comments else spaced + shape.head
                self.breakable = bool(comments) or shape.breakable


class Text(Shape):
    """A token, which is written as it is."""

    def __init__(self, text: str) -> None:
        first, line_break, _ = text.partition("\n")
        self.text = text
        self.width = self.head = len(first)
        self.tall = self.breakable = bool(line_break)


class Unbroken(Shape):
    """Parts with no line break between them, unless a comment asks for one."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts
        self._measure(parts)


class Outdented(Unbroken):
    """An entry of a block that lines up with the block's heading, as a label does."""


class Clauses(Shape):
    """Parts that may each start a continuation line. The style says when one does:

    - `fill`, one does so if it does not fit where it is;
    - `hug`, only if it then fits, since otherwise it will break at its own brackets;
    - `together`, all do if the whole does not fit.

    A continuation line is indented by `step`.
    """

    def __init__(
        self, parts: Sequence[Part], style: Literal["fill", "hug", "together"]
    ) -> None:
        self.parts = parts
        self.style = style
        self.step = INDENT
        self._measure(parts)
        self.head, self.breakable = parts[0].shape.head, True


class Brackets(Shape):
    """Items in brackets: on this line, or on the next, or else one a line.

    With `fill`, lines are filled with items. With `broken`, none stays on this line.
    """

    def __init__(
        self,
        opening: Text,
        items: Sequence[Part],
        closing: Part,
        *,
        fill: bool,
        broken: bool,
    ) -> None:
        self.opening = opening
        self.inside = Unbroken(items)
        self.closing = closing
        self.fill = fill
        self._measure([Part(opening), *items, closing])
        self.head, self.breakable = opening.width, True
        if broken:
            self.width = _TOO_WIDE


class Block(Shape):
    """Statements or declarations in braces, one a line."""

    def __init__(self, entries: Sequence[Part], closing: Part) -> None:
        self.entries = entries
        self.closing = closing
        self.tall = self.breakable = bool(entries or closing.comments)
        self.width = self.head = 1 if self.tall else 2


def write(entries: Sequence[Part], last_comments: Sequence[Comment]) -> str:
    """The text of a file."""
    writer = _Writer()
    writer.lines(entries, last_comments, 0)
    text = "".join(writer.written).lstrip("\n")
    return text and text + "\n"


class _Writer:
    """In each method, `tail` is the width of what must follow on the same line."""

    def __init__(self) -> None:
        self.written: list[str] = []
        self._column = 0
        self._indent = 0

    def lines(
        self, entries: Sequence[Part], last_comments: Sequence[Comment], indent: int
    ) -> None:
        for number, entry in enumerate(entries):
            back = INDENT if isinstance(entry.shape, Outdented) else 0
            self._start_line(entry, indent - back, blank=number > 0)
            self._shape(entry.shape, 0)
        self._comments(last_comments, indent, blank=bool(entries))

    def _text(self, text: str) -> None:
        self.written.append(text)
        _, line_break, last = text.rpartition("\n")
        self._column = len(last) + (0 if line_break else self._column)

    def _new_line(self, indent: int, blank: bool = False) -> None:
        self._text("\n" * (1 + blank) + " " * indent)
        self._indent = indent

    def _comments(self, comments: Sequence[Comment], indent: int, blank: bool) -> bool:
        """Writes `comments`, and returns whether a blank line may follow them.

        `blank` says whether a blank line may come before them.
        """
        for text, breaks in comments:
            if breaks:
                self._new_line(indent, blank and breaks > 1)
                blank = True
            self._text(text if breaks else " " + text)
        return blank

    def _start_line(self, part: Part, indent: int, blank: bool = False) -> None:
        # A blank line after a comment always stays: it keeps `///` from being a doc.
        blank = self._comments(part.comments, indent, blank)
        self._new_line(indent, blank and part.breaks > 1)

    def _fits(self, shape: Shape, tail: int, column: int) -> bool:
        return column + shape.width + (0 if shape.tall else tail) <= COLUMNS

    def _follows(self, part: Part, tail: int) -> bool:
        """Whether `part` fits on the present line."""
        column = self._column + part.spaced
        return not part.comments and self._fits(part.shape, tail, column)

    def _place(self, part: Part, tail: int, indent: int, new_line: bool) -> None:
        if new_line or part.comments:
            self._start_line(part, indent)
        elif part.spaced:
            self._text(" ")
        self._shape(part.shape, tail)

    def _shape(self, shape: Shape, tail: int) -> None:
        match shape:
            case Text():
                self._text(shape.text)
            case Unbroken():
                self._run(shape.parts, tail)
            case Clauses():
                self._clauses(shape, tail)
            case Brackets():
                self._brackets(shape, tail)
            case Block():
                indent = self._indent
                self._text("{")
                self.lines(shape.entries, shape.closing.comments, indent + INDENT)
                if shape.tall:
                    self._new_line(indent)
                self._text("}")

    def _run(self, parts: Sequence[Part], tail: int) -> None:
        indent = self._indent
        tails = []
        for shape, comments, _, spaced in reversed(parts):
            tails.append(tail)
            rest = 0 if shape.breakable else tail
            tail = 0 if comments else spaced + shape.head + rest
        step = INDENT
        for part in parts:
            if isinstance(part.shape, Block):
                # A block lines up with the start of its heading, even if that has several
                # lines. So does an `else` that follows it.
                self._indent, step = indent, 0
            self._place(part, tails.pop(), indent + step, new_line=False)

    def _clauses(self, clauses: Clauses, tail: int) -> None:
        indent = self._indent + clauses.step
        whole = self._fits(clauses, tail, self._column)
        spilled = False
        for number, part in enumerate(clauses.parts):
            after = tail if number == len(clauses.parts) - 1 else 0
            if not number:
                new_line = False
            elif spilled or (clauses.style == "together" and not whole):
                new_line = True
            elif self._follows(part, after):
                new_line = False
            else:
                new_line = (
                    clauses.style != "hug"
                    or self._fits(part.shape, after, indent)
                    or self._column + 1 + part.shape.head > COLUMNS
                )
            begins_at = indent if new_line or part.comments else self._indent
            self._place(part, after, indent, new_line)
            spilled = self._indent > begins_at

    def _brackets(self, brackets: Brackets, tail: int) -> None:
        outer, inner = self._indent, self._indent + INDENT
        inside, closing = brackets.inside, brackets.closing
        stays = self._fits(brackets, tail, self._column)
        self._text(brackets.opening.text)
        if stays:
            self._run([*inside.parts, closing], tail)
            return
        fill = brackets.fill or (not inside.tall and self._fits(inside, 0, inner))
        alone = True
        for item in inside.parts:
            new_line = alone or not fill or not self._follows(item, 0)
            alone = item.shape.tall or not self._fits(item.shape, 0, inner)
            self._place(item, 0, inner, new_line)
        self._comments(closing.comments, inner, blank=False)
        self._new_line(outer)
        self._shape(closing.shape, tail)
