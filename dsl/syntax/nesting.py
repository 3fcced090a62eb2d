"""The limit on nesting, which lets every later stage recurse over the syntax tree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import RLock

from regraft.dsl.syntax import tree
from regraft.dsl.syntax.tokens import Token, words
from regraft.runtime.support.diagnostics import Place, RegraftError, Source
from regraft.runtime.support.stack import more_frames

MAX_DEPTH = 100

# These bounds are well above what a tree within the limit needs: expressions and bodies
# may each be MAX_DEPTH deep, and textX takes up to 40 stack frames for a level.
_MAX_BRACKETS = 2 * MAX_DEPTH + 10
_MAX_RUN = 20 * MAX_DEPTH
_FRAMES = 60 * _MAX_BRACKETS

_OPENING = frozenset("([{")
_CLOSING = frozenset(")]}")
_DEEPENING = words("+ - * / % & | ^ ~ << >> . ( [ not if")
_SEPARATING = words(", ; { and or")
_BODIES = (
    tree.Rewrite,
    tree.FoldTo,
    tree.Group,
    tree.Table,
    tree.ForEach,
    tree.Try,
    tree.If,
    tree.For,
    tree.At,
)
_LEAVES = (tree.Name, tree.Scalar, tree.MlirLiteral)

_one_at_a_time = RLock()


def too_deep(place: Place) -> RegraftError:
    """The error for text that nests deeper than the limit."""
    message = f"this is nested more than {MAX_DEPTH} deep; split it up"
    return RegraftError.at(place, message)


@contextmanager
def room_to_recurse() -> Iterator[None]:
    """Raises Python's recursion limit so that the deepest allowed tree fits.

    That is safe because textX and our own stages are all pure Python.
    """
    with _one_at_a_time, more_frames(_FRAMES):
        yield


def check_tokens(source: Source, tokens: Sequence[Token]) -> None:
    """Refuses text that nests far too deep, before textX spends time on it."""
    outer: list[tuple[int, int]] = []
    run = depth = 0
    previous = ""
    for _, text, start, _ in tokens:
        if text in _DEEPENING:
            run += 1
        elif text in _SEPARATING:
            run = 0
        # An `else if` is inside the `if` before it, though no bracket shows that.
        if (previous, text) == ("else", "if"):
            depth += 1
        elif previous == "}" and text != "else":
            depth = outer[-1][1] + 1 if outer else 0
        previous = text
        if run > _MAX_RUN or depth > _MAX_BRACKETS:
            raise too_deep(source.place(start))
        if text in _OPENING:
            outer.append((run, depth))
            run, depth = 0, depth + 1
        elif text in _CLOSING and outer:
            run, depth = outer.pop()


def check_tree(root: tree.Node) -> None:
    """Refuses expressions, or bodies, that are more than MAX_DEPTH deep."""
    pending = [(root, 0, 0)]
    while pending:
        node, expressions, bodies = pending.pop()
        if expressions > MAX_DEPTH or bodies > MAX_DEPTH:
            raise too_deep(node.span.place)
        declares = isinstance(node, tree.File | tree.Group | tree.Table)
        for child in _children(node):
            is_expression = not declares and _is_level(child)
            is_body = isinstance(child, _BODIES)
            pending.append((child, expressions + is_expression, bodies + is_body))


def _children(node: tree.Node) -> Iterator[tree.Node]:
    for field in vars(node).values():
        for child in field if type(field) is tuple else (field,):
            if isinstance(child, tree.Node) and not isinstance(child, _LEAVES):
                yield child


def _is_level(node: tree.Node) -> bool:
    """Whether `node` adds to an expression's depth. A plain `x: Value` is a leaf."""
    if isinstance(node, tree.Constraint):
        return node.type is not None or node.element is not None
    return isinstance(node, tree.Expr) and not isinstance(node, tree.Declare)
