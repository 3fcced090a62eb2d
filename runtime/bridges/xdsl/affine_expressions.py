"""Affine expressions in xDSL, simplified no further than MLIR simplifies them.

xDSL reads `(d0 + 1) * 2` as `d0 * 2 + 2`, which is another attribute to MLIR. Whatever
is left unsimplified here is printed as it stands, for MLIR to simplify when it reads it.
"""

from __future__ import annotations

import operator
from collections.abc import Callable

from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind as Kind,
    AffineConstantExpr as Constant,
    AffineConstraintExpr,
    AffineConstraintKind,
    AffineDimExpr,
    AffineExpr,
)
from xdsl.parser import AffineParser
from xdsl.utils.mlir_lexer import MLIRToken, MLIRTokenKind

_Variables = Callable[[], AffineExpr | None]

_KINDS = {kind.get_token(): kind for kind in Kind}
_FOLDS: dict[Kind, Callable[[int, int], int]] = {
    Kind.Add: operator.add,
    Kind.Mul: operator.mul,
    Kind.Mod: operator.mod,
    Kind.FloorDiv: operator.floordiv,
    Kind.CeilDiv: lambda a, b: -(-a // b),
}
_NEUTRAL = {Kind.Add: Constant(0), Kind.Mul: Constant(1)}


class ExactAffineParser(AffineParser):
    """Reads maps and sets so that, printed again, they are the same attributes to MLIR."""

    def _parse_primary(self, parse_optional_bare_id: _Variables) -> AffineExpr:
        if self._parse_optional_token(MLIRTokenKind.MINUS):
            return _negated(self._parse_primary(parse_optional_bare_id))
        return super()._parse_primary(parse_optional_bare_id)

    def _create_binop_expr(
        self, lhs: AffineExpr, rhs: AffineExpr, binop: MLIRToken
    ) -> AffineExpr:
        if binop.text == "-":
            return _difference(lhs, rhs)
        kind = _KINDS[binop.text]
        if kind is not Kind.Add and _has_dimension(rhs):
            if kind is not Kind.Mul or _has_dimension(lhs):
                self.raise_error(f"this '{binop.text}' is not affine", binop.span)
        return _combined(kind, lhs, rhs)

    def _parse_affine_constraint(
        self, parse_optional_bare_id: _Variables
    ) -> AffineConstraintExpr:
        lhs = self._parse_affine_expr(parse_optional_bare_id)
        start = self.pos
        relation = self._consume_token().text + self._consume_token().text
        if relation not in (">=", "<=", "=="):
            self.raise_error("expected '>=', '<=' or '=='", start)
        rhs = self._parse_affine_expr(parse_optional_bare_id)
        if relation == "<=" and Constant(0) not in (lhs, rhs):
            lhs, relation, rhs = rhs, ">=", lhs
        return AffineConstraintExpr(
            AffineConstraintKind(relation),
            _difference(lhs, rhs),
            Constant(0),
            canonicalize=False,
        )


def _has_dimension(expression: AffineExpr) -> bool:
    return any(isinstance(part, AffineDimExpr) for part in expression.dfs())


def _negated(expression: AffineExpr) -> AffineExpr:
    return _combined(Kind.Mul, expression, Constant(-1))


def _difference(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr:
    return _combined(Kind.Add, lhs, _negated(rhs))


def _combined(kind: Kind, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr:
    if (folded := _folded(kind, lhs, rhs)) is not None:
        return folded
    if kind in _NEUTRAL:
        if isinstance(lhs, Constant) and not isinstance(rhs, Constant):
            lhs, rhs = rhs, lhs
        if rhs == _NEUTRAL[kind]:
            return lhs
        if isinstance(lhs, AffineBinaryOpExpr) and lhs.kind is kind:
            if (folded := _folded(kind, lhs.rhs, rhs)) is not None:
                return _combined(kind, lhs.lhs, folded)
    return AffineBinaryOpExpr(kind, lhs, rhs)


def _folded(kind: Kind, lhs: AffineExpr, rhs: AffineExpr) -> Constant | None:
    """`lhs kind rhs` folded, if MLIR would fold it and could parse the result."""
    if not (isinstance(lhs, Constant) and isinstance(rhs, Constant)):
        return None
    if kind not in _NEUTRAL and (not rhs.value or (kind is Kind.Mod and rhs.value < 0)):
        return None
    value = _FOLDS[kind](lhs.value, rhs.value)
    return Constant(value) if abs(value) < 1 << 63 else None
