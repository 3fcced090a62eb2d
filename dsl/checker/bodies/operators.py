"""Arithmetic, comparisons and logic."""

from __future__ import annotations

from itertools import pairwise

from regraft.dsl.checker.bodies import calls, control, expressions
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.scope import Entity
from regraft.dsl.checker.values import coercions, requirements
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import AFFINE_EXPR, BOOL, FLOAT, INT, OP, STRING, VALUE
from regraft.dsl.model.terms import Apply, Const, Term
from regraft.dsl.syntax import tree
from regraft.runtime.support.diagnostics import note

# The operators that can fail, and the runtime functions that carry them out.
_CHECKED = {
    INT: {"*": "mul", "/": "div", "%": "rem", "<<": "shl", ">>": "shr"},
    FLOAT: {"/": "fdiv", "%": "frem"},
}
_TOTAL = {INT: ["+", "-", "&", "|", "^"], FLOAT: ["+", "-", "*"], BOOL: ["&", "|", "^"]}
_AFFINE = {"+": "expr_add", "-": "expr_sub", "*": "expr_mul"}

Operation = tree.Unary | tree.Binary | tree.Comparison | tree.Logical | tree.Conditional


def condition(body: Context, node: tree.Expr) -> Term:
    """`node` as a `Bool`. Here a call of a constraint asks whether it holds."""
    match node:
        case tree.TupleExpr(elements=(inner,), labels=(None,)):
            return condition(body, inner)
        case tree.Call():
            found = calls.call(body, node, asking=True)
        case _:
            found = expressions.entity(body, node)
    return coercions.convert(body, found, BOOL, node.span)


def common(body: Context, given: list[tuple[Term, tree.Span]]) -> list[Term]:
    """The `given` terms, converted to one kind."""
    if not given:
        return []
    wanted = coercions.common_kind([term.kind for term, _ in given])
    return [coercions.convert(body, term, wanted, span) for term, span in given]


def operation(body: Context, node: Operation) -> Entity:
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
        case tree.Conditional() if control.builds(body, node.then, node.otherwise):
            return control.choose_between(body, node)
        case tree.Conditional():
            test = condition(body, node.condition)
            with body.conditionally():
                nodes = (node.then, node.otherwise)
                sides = body.each(
                    nodes, lambda n: (expressions.element(body, n), n.span)
                )
                then, otherwise = common(body, sides)
            return Apply("if", (test, then, otherwise), then.kind.plain)


def operands(body: Context, *nodes: tree.Expr) -> list[tuple[Term, tree.Span]]:
    return body.each(nodes, lambda node: (expressions.term(body, node), node.span))


def _unary(body: Context, node: tree.Unary) -> Term:
    operand = expressions.term(body, node.operand)
    if node.operator == "~":
        return Apply("~", (coercions.convert(body, operand, INT, node.span),), INT)
    if operand.kind == AFFINE_EXPR:
        return terms.checked("expr_mul", AFFINE_EXPR, operand, terms.integer(-1))
    if operand.kind not in (INT, FLOAT):
        raise coercions.mismatch(operand, "a number", node.operand.span)
    if isinstance(operand, Const) and isinstance(operand.value, int):
        return terms.integer(-operand.value)
    return Apply("negate", (operand,), operand.kind)


def _binary(body: Context, node: tree.Binary) -> Term:
    sides = operands(body, node.left, node.right)
    first, second = (side.kind for side, _ in sides)
    symbol = node.operator
    if {first, second} - {INT} == {AFFINE_EXPR}:
        if symbol in _AFFINE:
            return terms.checked(_AFFINE[symbol], AFFINE_EXPR, *(s for s, _ in sides))
        hint = note("it has '+', '-', '*', 'floor_div', 'ceil_div' and 'mod'")
        raise refuse(node.span, f"'{symbol}' does not apply to an 'AffineExpr'", hint)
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


def _comparison(body: Context, node: tree.Comparison) -> Term:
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
            requirements.look_at(body, terms.test(symbol, *sides))
        tests.append(terms.test(symbol, *sides))
    return tests[0] if len(tests) == 1 else terms.test("and", *tests)
