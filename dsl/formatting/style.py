"""The one style: the spaces between tokens, and the places where a line may break.

Each node is read as its children and the tokens between them, which are called its own
tokens. So every token and comment of the source is written once and in order, whatever
the kind of node.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from regraft.dsl.formatting.layout import (
    INDENT,
    Block,
    Brackets,
    Clauses,
    Comment,
    Outdented,
    Part,
    Shape,
    Text,
    Unbroken,
    write,
)
from regraft.dsl.syntax import tree
from regraft.dsl.syntax.tokens import tokenize, words

_OPERATORS = (tree.Binary, tree.Comparison, tree.Logical, tree.Conditional)
_CLOSING = {"(": ")", "[": "]", "{": "}", "<": ">"}
_NO_SPACE_BEFORE = words(", ; : ? . ) ] } < >")
_NO_SPACE_AFTER = words(". ( [ { <")
_SPACE_BEFORE_PARENTHESIS = words("-> for in ,")
# The words that start a clause, and those of them that are followed by brackets.
_CLAUSES = words("with to where except in is before after for if")
_BRACKETED = words("{ regions successors -> python [{")
# If no item of a list is wider than this, several items share each line.
_SHORT_ITEM = 24


class _Piece(NamedTuple):
    """A part of a node. `word` is the node's own token that it starts with, if any."""

    part: Part
    word: str
    starts_entry: bool = False


def styled(file: tree.File) -> str:
    """The text of `file` in the one style."""
    reader = _Reader(file.span.source.text)
    entries = _entries(reader.pieces(file))
    return write(entries, reader.comments)


def _children(node: tree.Node) -> Iterator[tree.Node]:
    """The children that get a shape. A body gets none: its tokens count as `node`'s."""
    pending: list[object] = list(vars(node).values())
    while pending:
        found = pending.pop()
        if isinstance(found, tree.Body):
            yield from found.statements
        elif isinstance(found, tree.ForClause):
            pending += vars(found).values()
        elif isinstance(found, tree.Binary) and _continues(node, found):
            pending += (found.left, found.right)
        elif isinstance(found, tree.Name) and not found.span.text:
            continue
        elif isinstance(found, tree.Node) and not isinstance(found, tree.Code):
            yield found
        elif type(found) is tuple:
            pending += found


def _continues(node: tree.Node, operand: tree.Binary) -> bool:
    return isinstance(node, tree.Binary) and node.operator == operand.operator


class _Reader:
    """Goes through the source once, from its start to its end."""

    def __init__(self, text: str) -> None:
        self.comments: list[Comment] = []
        self._text = text
        self._position = 0

    def pieces(self, node: tree.Node) -> list[_Piece]:
        pieces: list[_Piece] = []
        for child in sorted(_children(node), key=lambda child: child.span.start):
            pieces += self._tokens(child.span.start)
            comments, breaks = self._gap(child.span.start)
            part = Part(self._shape(child), comments, breaks)
            pieces.append(_Piece(part, "", not isinstance(node, tree.Test)))
        return pieces + list(self._tokens(node.span.end))

    def _shape(self, node: tree.Node) -> Shape:
        return _arrange(node, _nested(node, _spaced(node, self.pieces(node))))

    def _tokens(self, end: int) -> Iterator[_Piece]:
        """The tokens up to `end`. Stopping there splits `>>` in `List<List<Int>>`."""
        offset = self._position
        for token in tokenize(self._text[offset:end]):
            start = offset + token.start
            if token.kind == "comment":
                self.comments.append(Comment(token.text.rstrip(), self._breaks(start)))
            else:
                word = "[{" if token.kind == "code" else token.text
                part = Part(Text(token.text), *self._gap(start))
                yield _Piece(
                    part, word, word in ("input", "output", "error", "unchanged")
                )
            self._position = offset + token.end

    def _breaks(self, start: int) -> int:
        return self._text.count("\n", self._position, start) + (not self._position)

    def _gap(self, start: int) -> tuple[tuple[Comment, ...], int]:
        gap = tuple(self.comments), self._breaks(start)
        self.comments = []
        self._position = start
        return gap


def _spaced(node: tree.Node, pieces: list[_Piece]) -> list[_Piece]:
    return pieces[:1] + [
        piece._replace(
            part=piece.part._replace(spaced=_space(node, before.word, piece.word))
        )
        for before, piece in pairwise(pieces)
    ]


def _space(node: tree.Node, before: str, after: str) -> bool:
    """Whether a space goes between two pieces of `node`. A child is given as ""."""
    match node:
        case tree.Unary():
            return before == "not"
        case tree.AttributeEntry(mode="spread"):
            return False
        case tree.Label() if before == "^":
            return False
        case tree.Index() | tree.Slice():
            return False
        case tree.Member(base=tree.Scalar()):
            return after == "."  # `1.0` would be a number.
    if isinstance(node, _OPERATORS):
        return True
    if after == "(":
        return before in _SPACE_BEFORE_PARENTHESIS
    return before not in _NO_SPACE_AFTER and after not in _NO_SPACE_BEFORE


def _nested(node: tree.Node, pieces: list[_Piece]) -> list[_Piece]:
    """`pieces`, with each pair of brackets and what it holds made into one."""
    if isinstance(node, _OPERATORS):
        return pieces
    levels: list[list[_Piece]] = [[]]
    for piece in pieces:
        if piece.word in _CLOSING:
            levels.append([piece])
        elif piece.word in _CLOSING.values():
            opening, *inside = levels.pop()
            shape = _bracketed(node, opening.word, inside, piece.part)
            word = "block" if isinstance(shape, Block) else opening.word
            levels[-1].append(_Piece(opening.part._replace(shape=shape), word))
        else:
            levels[-1].append(piece)
    return levels[0]


def _bracketed(
    node: tree.Node, opening: str, inside: list[_Piece], closing: Part
) -> Shape:
    has_attributes = (
        tree.OpExpr,
        tree.OpDeclaration,
        tree.Definition,
        tree.Set,
        tree.Unset,
    )
    if opening == "{" and not isinstance(node, has_attributes):
        return Block(_entries(inside), closing)
    if not inside and (opening == "<" or not closing.comments):
        return Unbroken([Part(Text(opening)), closing])
    if opening == "<":
        names = _clauses(_split(inside, lambda piece: piece.word == "|"), "fill")
        return Unbroken([Part(Text(opening)), names, closing])
    if isinstance(node, tree.Comprehension):
        groups = _split(inside, lambda piece: piece.word in ("for", "if"))
    else:
        groups = _after_commas(inside)
    items = [_run(group) for group in groups]
    fill = isinstance(node, tree.Table | tree.Definition | tree.Option) or (
        isinstance(node, tree.ListExpr)
        and (
            all(item.shape.width <= _SHORT_ITEM for item in items)
            or all(isinstance(element, tree.Case) for element in node.elements)
        )
    )
    broken = bool(inside) and inside[-1].word == ","
    return Brackets(Text(opening), items, closing, fill=fill, broken=broken)


def _arrange(node: tree.Node, pieces: list[_Piece]) -> Shape:
    """The shape of a node whose brackets are nested already."""
    if isinstance(node, _OPERATORS):
        operands = _split(pieces, lambda piece: bool(piece.word))
        together = isinstance(node, tree.Logical | tree.Conditional)
        return _clauses(operands, "together" if together else "fill").shape
    if isinstance(node, tree.Name):
        return _run(pieces).shape
    if isinstance(node, tree.NewRegion):
        return pieces[0].part.shape
    if isinstance(node, tree.Label):
        return Outdented([piece.part for piece in pieces])
    if isinstance(node, tree.If | tree.For | tree.At):
        for piece in pieces:
            if isinstance(piece.part.shape, Clauses):
                # The rest of a long heading must not line up with the block below it.
                piece.part.shape.step = 2 * INDENT
        return _run(pieces).shape
    marks = [piece.word for piece in pieces]
    if "=>" in marks:
        at = marks.index("=>")
        sides = [_heading(node, pieces[:at]), _run(pieces[at:])]
        return _joined(sides, lambda parts: Clauses(parts, "together")).shape
    at = marks.index("block") if "block" in marks else len(marks)
    if at < len(marks) and marks[at - 1] == "with":
        at -= 1
    rest = [piece.part for piece in pieces[at:]]
    return _joined([_heading(node, pieces[:at]), *rest], Unbroken).shape


def _heading(node: tree.Node, pieces: list[_Piece]) -> Part:
    """All that comes before a body. A helper breaks at its parameters, not at `->`."""
    starts = _CLAUSES | _BRACKETED
    if isinstance(node, tree.Helper | tree.HelperType):
        starts -= {"->"}
    elif isinstance(node, tree.Table | tree.ForEach | tree.Set | tree.Unset):
        starts = frozenset()
    if any(piece.word == "python" for piece in pieces):
        starts -= {"[{"}
    parts = []
    for group in _split(pieces, lambda piece: piece.word in starts):
        parts.append((group[0].word, _clauses(_after_commas(group), "fill")))
    hugs = all(word in _BRACKETED for word, _ in parts[1:])
    style: Literal["hug", "fill"] = (
        "hug" if hugs or isinstance(node, tree.OpDeclaration) else "fill"
    )
    return _joined([part for _, part in parts], lambda parts: Clauses(parts, style))


def _split(
    pieces: Sequence[_Piece], starts: Callable[[_Piece], bool]
) -> list[list[_Piece]]:
    groups: list[list[_Piece]] = []
    for piece in pieces:
        if not groups or starts(piece):
            groups.append([])
        groups[-1].append(piece)
    return groups


def _after_commas(pieces: Sequence[_Piece]) -> list[list[_Piece]]:
    groups = _split(pieces[::-1], lambda piece: piece.word == ",")
    return [group[::-1] for group in reversed(groups)]


def _entries(pieces: Sequence[_Piece]) -> list[Part]:
    return [_run(group) for group in _split(pieces, lambda piece: piece.starts_entry)]


def _joined(parts: Sequence[Part], make: Callable[[Sequence[Part]], Shape]) -> Part:
    """Joins `parts` into one, which takes the first part's comments and line breaks."""
    if len(parts) == 1:
        return parts[0]
    return parts[0]._replace(shape=make([Part(parts[0].shape), *parts[1:]]))


def _run(pieces: Sequence[_Piece]) -> Part:
    return _joined([piece.part for piece in pieces], Unbroken)


def _clauses(
    groups: Sequence[Sequence[_Piece]], style: Literal["fill", "together"]
) -> Part:
    return _joined([_run(g) for g in groups], lambda parts: Clauses(parts, style))
