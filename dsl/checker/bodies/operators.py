"""Arithmetic, comparisons and logic."""

from __future__ import annotations

from itertools import pairwise

from regraft.dsl.checker.bodies import calls, expressions
from regraft.dsl.checker.state.context import Body
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.values import coercions
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import ANY, BOOL, FLOAT, INT, OP, STRING, VALUE
from regraft.dsl.model.terms import Apply, Const, Term
from regraft.dsl.syntax import tree

# The operators that can fail, and the runtime functions that carry them out.
_CHECKED = {
    INT: {"*": "mul", "/": "div", "%": "rem", "<<": "shl", ">>": "shr"},
    FLOAT: {"/": "fdiv", "%": "frem"},
}
_TOTAL = {INT: ["+", "-", "&", "|", "^"], FLOAT: ["+", "-", "*"], BOOL: ["&", "|", "^"]}

Operation = tree.Unary | tree.Binary | tree.Comparison | tree.Logical | tree.Conditional


def condition(body: Body, node: tree.Expr) -> Term:
    """`node` as a `Bool`. Here a call of a constraint asks whether it holds."""
    match node:
        case tree.TupleExpr(elements=(inner,), labels=(None,)):
            return condition(body, inner)
        case tree.Call():
            found = calls.call(body, node, asking=True)
        case _:
            found = expressions.entity(body, node)
    return coercions.convert(body, found, BOOL, node.span)


def common(body: Body, given: list[tuple[Term, tree.Span]]) -> list[Term]:
    """The `given` terms, converted to one kind."""
    if not given:
        return []
    kinds = [term.kind.plain for term, _ in given]
    wanted = kinds[0]
    for kind in kinds:
        widens = wanted in (INT, OP) or wanted.element == ANY
        if widens and coercions.converts(wanted, kind):
            wanted = kind
    return [coercions.convert(body, term, wanted, span) for term, span in given]


def operation(body: Body, node: Operation) -> Term:
    match node:
        case tree.Unary(operator="not"):
            return terms.test("not", condition(body, node.operand))
        case tree.Unary():
            return _unary(body, node)
        case tree.Binary():
            return _binary(body, node)
        case tree.Comparison():
            return _comparison(body, node)
        case tree.Logical():
            with body.conditionally():
                tests = body.each(node.operands, lambda part: condition(body, part))
            return terms.test(node.operator, *tests)
        case tree.Conditional():
            test = condition(body, node.condition)
            with body.conditionally():
                sides = operands(body, node.then, node.otherwise)
                then, otherwise = common(body, sides)
            return Apply("if", (test, then, otherwise), then.kind.plain)


def operands(body: Body, *nodes: tree.Expr) -> list[tuple[Term, tree.Span]]:
    return body.each(nodes, lambda node: (expressions.term(body, node), node.span))


def _unary(body: Body, node: tree.Unary) -> Term:
    operand = expressions.term(body, node.operand)
    if node.operator == "~":
        return Apply("~", (coercions.convert(body, operand, INT, node.span),), INT)
    if operand.kind not in (INT, FLOAT):
        raise coercions.mismatch(operand, "a number", node.operand.span)
    if isinstance(operand, Const) and isinstance(operand.value, int):
        return terms.integer(-operand.value)
    return Apply("negate", (operand,), operand.kind)


def _binary(body: Body, node: tree.Binary) -> Term:
    sides = operands(body, node.left, node.right)
    first, second = (side.kind for side, _ in sides)
    symbol = node.operator
    if coercions.converts(first, second) or coercions.converts(second, first):
        left, right = common(body, sides)
        kind = left.kind
        if symbol in _CHECKED.get(kind, ()):
            return terms.checked(_CHECKED[kind][symbol], kind, left, right)
        if symbol in _TOTAL.get(kind, ()):
            return Apply(symbol, (left, right), kind)
        if symbol == "+" and (kind.element or kind == STRING):
            return Apply("join", (left, right), kind)
    raise refuse(node.span, f"'{symbol}' does not apply to '{first}' and '{second}'")


def _comparison(body: Body, node: tree.Comparison) -> Term:
    tests = []
    pairs = pairwise(operands(body, *node.operands))
    for symbol, pair in zip(node.operators, pairs, strict=True):
        first, second = (side.kind.plain for side, _ in pair)
        alike = coercions.converts(first, second) or coercions.converts(second, first)
        ordered = first in (INT, FLOAT, STRING)
        if not alike or not (ordered or symbol in ("==", "!=")):
            message = f"'{symbol}' cannot compare '{first}' with '{second}'"
            raise refuse(node.span, message)
        sides = [side for side, _ in pair] if first == second else common(body, [*pair])
        if first in (OP, VALUE):
            calls.need_early(body, terms.test(symbol, *sides), node.span, f"'{symbol}'")
        tests.append(terms.test(symbol, *sides))
    return tests[0] if len(tests) == 1 else terms.test("and", *tests)
