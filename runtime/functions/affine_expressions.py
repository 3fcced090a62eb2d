"""Taking affine expressions apart, and building them."""

from __future__ import annotations

import operator

from regraft.runtime.functions.support import Inapplicable, construct, partial, total
from regraft.runtime.ir.affine import (
    Binary,
    Constant,
    Dim,
    Expression as AffineExpr,
    Symbol,
)

_KINDS = {"+": "add", "*": "mul"}


@total()
def expr_kind(expr: AffineExpr) -> str:
    """`"dim"`, `"symbol"`, `"constant"`, `"add"`, `"mul"`, `"mod"`, `"floordiv"` or
    `"ceildiv"`."""
    if isinstance(expr, Binary):
        return _KINDS.get(expr.kind, expr.kind)
    return type(expr).__name__.lower()


@partial()
def expr_lhs(expr: AffineExpr) -> AffineExpr:
    """What stands on the left of its operator."""
    return _binary(expr).lhs


@partial()
def expr_rhs(expr: AffineExpr) -> AffineExpr:
    """What stands on the right of its operator. `a - b` is `a + b * -1`."""
    return _binary(expr).rhs


def _binary(expr: AffineExpr) -> Binary:
    if not isinstance(expr, Binary):
        raise Inapplicable("{} has no operator", expr)
    return expr


@partial()
def expr_position(expr: AffineExpr) -> int:
    """The number of a dimension or a symbol: 2 for `d2` or `s2`."""
    if not isinstance(expr, Dim | Symbol):
        raise Inapplicable("{} is neither a dimension nor a symbol", expr)
    return expr.position


@partial()
def expr_value(expr: AffineExpr) -> int:
    """The value of a constant."""
    if not isinstance(expr, Constant):
        raise Inapplicable("{} is not a constant", expr)
    return expr.value


@total()
def used_dims(expr: AffineExpr) -> list[int]:
    """The numbers of the dimensions in it, in rising order."""
    return sorted(e.position for e in expr.walk() if isinstance(e, Dim))


@total()
def used_symbols(expr: AffineExpr) -> list[int]:
    """The numbers of the symbols in it, in rising order."""
    return sorted(e.position for e in expr.walk() if isinstance(e, Symbol))


@partial()
def dim_expr(position: int) -> AffineExpr:
    """`d0`, `d1` and so on."""
    return construct(Dim, _position(position))


@partial()
def symbol_expr(position: int) -> AffineExpr:
    """`s0`, `s1` and so on."""
    return construct(Symbol, _position(position))


def _position(position: int) -> int:
    if position >> 32:
        raise Inapplicable("no dimension or symbol has the number {}", position)
    return position


@partial()
def constant_expr(n: int) -> AffineExpr:
    """A constant, which has 64 bits."""
    return construct(Constant, n)


@partial("floor_div")
def expr_floor_div(a: AffineExpr, b: AffineExpr | int) -> AffineExpr:
    """`a floordiv b`, where `b` has no dimension."""
    return construct(Binary.of, "floordiv", a, b)


@partial("ceil_div")
def expr_ceil_div(a: AffineExpr, b: AffineExpr | int) -> AffineExpr:
    """`a ceildiv b`, where `b` has no dimension."""
    return construct(Binary.of, "ceildiv", a, b)


@partial("mod")
def expr_mod(a: AffineExpr, b: AffineExpr | int) -> AffineExpr:
    """`a mod b`, where `b` has no dimension."""
    return construct(Binary.of, "mod", a, b)


@partial()
def substitute(
    expr: AffineExpr, dims: list[AffineExpr], symbols: list[AffineExpr]
) -> AffineExpr:
    """`expr` with `dims[i]` for `di` and `symbols[i]` for `si`. Any others stay."""
    return construct(expr.substitute, dims, symbols)


@partial()
def evaluate(expr: AffineExpr, dims: list[int], symbols: list[int]) -> int:
    """Its value at a point. Every number on the way must fit in 64 bits."""
    return construct(expr.evaluate, dims, symbols)


# The operators `+`, `-` and `*` of the rule language, where a side is an expression.


def expr_add(a: AffineExpr | int, b: AffineExpr | int) -> AffineExpr:
    result: AffineExpr = construct(operator.add, a, b)
    return result


def expr_sub(a: AffineExpr | int, b: AffineExpr | int) -> AffineExpr:
    result: AffineExpr = construct(operator.sub, a, b)
    return result


def expr_mul(a: AffineExpr | int, b: AffineExpr | int) -> AffineExpr:
    result: AffineExpr = construct(operator.mul, a, b)
    return result
