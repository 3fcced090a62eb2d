"""Finds where the declarations of a file that does not parse begin and end.

It guesses from braces, keywords and indentation. It is never used on a file that parses.
"""

from __future__ import annotations

from collections.abc import Sequence

from regraft.dsl.syntax.errors import DECLARATION_WORDS
from regraft.dsl.syntax.tokens import Token, words
from regraft.runtime.support.diagnostics import Source

# These keywords also occur inside declarations, so only their indentation shows whether
# they start a new one.
_ALSO_INSIDE = words("Constraint Rewrite Function for")
_ENDING_IN_A_SEMICOLON = words("Op Enum legal illegal convert retype shaped")
# An unreserved word that is followed by one of these is a variable, not a keyword.
_AFTER_A_NAME = words("with to is in before after and or if else for")


class Outline:
    """Answers questions about the tokens of a file. A token is given by its index."""

    def __init__(self, source: Source, tokens: Sequence[Token]) -> None:
        self._source = source
        self._tokens = tokens

    def text(self, index: int) -> str:
        """The text of a token, or an empty string if `index` is out of range."""
        return self._tokens[index].text if 0 <= index < len(self._tokens) else ""

    def opens_group(self, index: int) -> bool:
        """Whether a declaration that holds declarations starts at `index`."""
        return self.text(index) in ("Rules", "for")

    def end(self, start: int) -> int:
        """The end of the declaration at `start`, or of the heading of a group."""
        first = self.text(start)
        if first == "}":
            return start + 1
        if first.startswith("#") and self.text(start + 1).startswith(('"', "[{")):
            return start + 2
        ends_in_brace = first not in _ENDING_IN_A_SEMICOLON
        depth = 0
        for index in range(start, len(self._tokens)):
            text = self.text(index)
            if index > start and self._interrupts(index, start):
                return index
            if text == "{":
                if self.opens_group(start):
                    return index + 1
                depth += 1
            elif text == "}":
                if depth == 0:
                    return index
                depth -= 1
                if depth == 0 and ends_in_brace:
                    return index + 1
            elif depth == 0:
                if text == ";":
                    return index + 1
                if text == "=>" or (index > start and text == "Constraint"):
                    ends_in_brace = False
        return len(self._tokens)

    def is_leftover(self, index: int, broken: int) -> bool:
        """Whether what starts at `index` is the rest of the declaration at `broken`."""
        if self._is_declaration(index):
            return self.text(index) in _ALSO_INSIDE and self._is_indented(index, broken)
        starts_anew = self._tokens[index].kind in ("word", "directive")
        return not (starts_anew and self._is_outdented(index, broken))

    def _interrupts(self, index: int, start: int) -> bool:
        if not self._is_declaration(index):
            return False
        if self._is_outdented(index, start):
            return True
        if self.text(index) in _ALSO_INSIDE:
            return False
        return self.text(index - 1) in ("{", "}", ";")

    def _is_declaration(self, index: int) -> bool:
        """Whether the token is a declaration's keyword, and is used as one."""
        word, following = self.text(index), self.text(index + 1)
        if word not in DECLARATION_WORDS:
            return word == "#include"
        if word == "Op":
            return following.isidentifier() and self.text(index + 2) == "."
        if word == "for":
            return self._is_table(index)
        if word == "Pattern":
            return following.isidentifier() or following in ("{", "=>", "(")
        if word == "Fold" and following in ("{", "=>"):
            return True
        if word == "Fold" and following == "with":
            return self.text(index - 1) in ("{", "}", ";")
        if word == "use":
            return following.isidentifier() and self.text(index + 2) == ";"
        return following.isidentifier() and following not in _AFTER_A_NAME

    def _is_table(self, index: int) -> bool:
        """Whether the `for` at `index` runs over a written list, as a table does."""
        index += 1
        while self.text(index) not in ("in", "for", "{", ";", ""):
            index += 1
        return (self.text(index), self.text(index + 1)) == ("in", "[")

    def _is_indented(self, index: int, start: int) -> bool:
        """Whether a token starts a line, further right than the one at `start`."""
        gap = self._source.text[self._tokens[index - 1].end : self._tokens[index].start]
        return "\n" in gap and not self._is_outdented(index, start)

    def _is_outdented(self, index: int, start: int) -> bool:
        """Whether a token starts a line, no further right than the one at `start`."""
        here = self._source.place(self._tokens[index].start)
        before = self._source.place(self._tokens[index - 1].end)
        first = self._source.place(self._tokens[start].start)
        return here.line > before.line and here.column <= first.column
