"""Sorts a flat run of operands and operators into a tree, by Python's precedence."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple, cast

from regraft.dsl.syntax import tree
from regraft.runtime.support.diagnostics import RegraftError

_OR, _AND, _NOT, _COMPARISON, _SIGN = 1, 2, 3, 4, 11
_TIERS = {
    "or": _OR,
    "and": _AND,
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), _COMPARISON),
    "|": 5,
    "^": 6,
    "&": 7,
    **dict.fromkeys(("<<", ">>"), 8),
    **dict.fromkeys(("+", "-"), 9),
    **dict.fromkeys(("*", "/", "%"), 10),
}


class Operator(NamedTuple):
    """A prefix or infix operator. `if` and `else` count as infix ones."""

    text: str
    span: tree.Span


def cover(first: tree.Span, last: tree.Span) -> tree.Span:
    """The span from the start of `first` to the end of `last`."""
    return tree.Span(first.source, first.start, last.end)


class OperatorRun:
    """A flat run of operands and operators.

    The grammar has already made sure that each infix operator has its operands.
    """

    def __init__(self, items: Iterable[tree.Expr | Operator]) -> None:
        self._unread = list(items)[::-1]

    def expression(self) -> tree.Expr:
        """The whole run as one expression."""
        result = self._conditional()
        self._finish()
        return result

    def filtered(self) -> tuple[tree.Expr, tree.Expr | None]:
        """The whole run as the `items if condition` that ends a comprehension."""
        items = self._operation(_OR)
        condition = self._conditional() if self._take("if") else None
        self._finish()
        return items, condition

    def _next(self) -> str:
        """The infix operator that comes next, if any."""
        return cast(Operator, self._unread[-1]).text if self._unread else ""

    def _take(self, word: str) -> tree.Span | None:
        return self._unread.pop().span if self._next() == word else None

    def _finish(self) -> None:
        if self._unread:
            place = self._unread[-1].span.place
            raise RegraftError.at(place, "this 'else' has no 'if'")

    def _conditional(self) -> tree.Expr:
        then = self._operation(_OR)
        keyword = self._take("if")
        if keyword is None:
            return then
        condition = self._operation(_OR)
        if not self._take("else"):
            raise RegraftError.at(keyword.place, "this 'if' has no 'else'")
        otherwise = self._conditional()
        span = cover(then.span, otherwise.span)
        return tree.Conditional(span, then, condition, otherwise)

    def _operation(self, loosest: int) -> tree.Expr:
        """The longest expression whose operators are of tier `loosest` or tighter."""
        left = self._operand(loosest)
        while (tier := _TIERS.get(self._next(), 0)) >= loosest:
            operators: list[str] = []
            operands = [left]
            while _TIERS.get(self._next()) == tier:
                operators.append(self._next())
                self._unread.pop()
                operands.append(self._operation(tier + 1))
            left = _join(tier, operators, operands)
        return left

    def _operand(self, loosest: int) -> tree.Expr:
        item = self._unread.pop()
        if not isinstance(item, Operator):
            return item
        tier = _NOT if item.text == "not" else _SIGN
        if tier < loosest:
            message = "here 'not' and its operand need parentheses around them"
            raise RegraftError.at(item.span.place, message)
        operand = self._operation(tier)
        operator = cast(Literal["-", "~", "not"], item.text)
        return tree.Unary(cover(item.span, operand.span), operator, operand)


def _join(tier: int, operators: list[str], operands: list[tree.Expr]) -> tree.Expr:
    """The tree for operands with operators of one tier between them."""
    span = cover(operands[0].span, operands[-1].span)
    if tier in (_OR, _AND):
        return tree.Logical(span, "or" if tier == _OR else "and", tuple(operands))
    if tier == _COMPARISON:
        return tree.Comparison(span, tuple(operators), tuple(operands))
    left = operands[0]
    for operator, right in zip(operators, operands[1:], strict=True):
        left = tree.Binary(cover(left.span, right.span), operator, left, right)
    return left
