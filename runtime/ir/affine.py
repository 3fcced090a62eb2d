"""Affine expressions, maps and sets, simplified as MLIR simplifies them.

Expressions are built with Python's operators, and `ceildiv`. Like other terms they are
interned, so `Dim(1) + 2 * Dim(0) - Dim(1)` is compared with `is`. MLIR only applies a few
local rules, and so does this module: `(d0 + 1) * 2` is not `d0 * 2 + 2`.

What is not affine, or does not fit in 64 bits, is a ValueError.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import ClassVar, Literal, NamedTuple, Self, TypeAlias, TypeVar

from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.interning.objects import Interned, Part, expand
from regraft.runtime.ir.literals import as_signed

Kind: TypeAlias = Literal["+", "*", "floordiv", "ceildiv", "mod"]
_T = TypeVar("_T")

MOST_OPERATORS = 100_000
"""Composing maps can double an expression each time, so its size has a limit."""

_LOWEST = -(1 << 63)


class Expression(Interned):
    """A `Constant`, a `Dim`, a `Symbol` or a `Binary`."""

    __slots__ = ()
    divisor: int = 1
    """The largest number that MLIR knows to divide the expression."""
    rank: int = 0
    """One more than the highest dimension that is used, so zero if none is."""
    symbols: int = 0
    """The same for symbols."""
    size: int = 0
    """How many operators the text has."""
    is_flat: bool = True
    """Whether every sum nests to the left: `(a + b) + c`, never `a + (b + c)`."""

    def __add__(self, other: Expression | int) -> Expression:
        return Binary.of("+", self, other)

    def __radd__(self, other: int) -> Expression:
        return Constant(other) + self

    def __mul__(self, other: Expression | int) -> Expression:
        return Binary.of("*", self, other)

    def __rmul__(self, other: int) -> Expression:
        return Constant(other) * self

    def __neg__(self) -> Expression:
        return self * -1

    def __sub__(self, other: Expression | int) -> Expression:
        return self + -_expression(other)

    def __rsub__(self, other: int) -> Expression:
        return Constant(other) - self

    def __floordiv__(self, other: Expression | int) -> Expression:
        return Binary.of("floordiv", self, other)

    def __mod__(self, other: Expression | int) -> Expression:
        return Binary.of("mod", self, other)

    def ceildiv(self, other: Expression | int) -> Expression:
        return Binary.of("ceildiv", self, other)

    def walk(self) -> Iterator[Expression]:
        """The distinct expressions in this one, each after its operands."""
        seen: set[Expression] = set()
        pending: list[tuple[Expression, bool]] = [(self, False)]
        while pending:
            expression, is_ready = pending.pop()
            if expression in seen:
                continue
            if is_ready or not isinstance(expression, Binary):
                seen.add(expression)
                yield expression
            else:
                pending.append((expression, True))
                pending += ((expression.rhs, False), (expression.lhs, False))

    def substitute(
        self, dims: Sequence[Expression], symbols: Sequence[Expression] = ()
    ) -> Expression:
        """This expression with `di` replaced by `dims[i]`, and `si` by `symbols[i]`.

        Dimensions and symbols beyond those lists stay as they are.
        """

        def replaced(leaf: Expression) -> Expression:
            given = dims if isinstance(leaf, Dim) else symbols
            if isinstance(leaf, Dim | Symbol) and leaf.position < len(given):
                return given[leaf.position]
            return leaf

        return self._reduce(replaced, Binary.of)

    def evaluate(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> int:
        """The value at a point. ValueError where it is undefined or overflows."""
        if len(dims) < self.rank or len(symbols) < self.symbols:
            raise ValueError(f"'{self}' has a variable with no value")

        if not all(map(_fits, (*dims, *symbols))):
            raise ValueError("a dimension or a symbol has 64 bits")

        def value(leaf: Expression) -> int:
            if isinstance(leaf, Constant):
                return leaf.value
            assert isinstance(leaf, Dim | Symbol)
            return (dims if isinstance(leaf, Dim) else symbols)[leaf.position]

        def computed(kind: Kind, a: int, b: int) -> int:
            result = _computed(kind, a, b)
            if result is None:
                raise ValueError(f"'{a} {kind} {b}' has no value in 64 bits")
            return result

        return self._reduce(value, computed)

    def _reduce(
        self, of_leaf: Callable[[Expression], _T], combine: Callable[[Kind, _T, _T], _T]
    ) -> _T:
        done: dict[Expression, _T] = {}
        for e in self.walk():
            if isinstance(e, Binary):
                done[e] = combine(e.kind, done[e.lhs], done[e.rhs])
            else:
                done[e] = of_leaf(e)
        return done[self]

    def flattened(self) -> Expression:
        """What MLIR reads back once it has printed the expression.

        It prints `a + (b + c)` as `a + b + c`, and reading that may simplify it further.
        """
        expression, seen = self, set()
        while not expression.is_flat and expression not in seen:
            seen.add(expression)
            expression = expression._reread()
        return expression

    def _reread(self) -> Expression:
        # A sum is printed as one run of terms unless it is an operand of something else.
        whole, done = {self}, {}
        order = [*self.walk()]
        for e in order:
            if isinstance(e, Binary) and e.kind != "+":
                whole.update((e.lhs, e.rhs))
        for e in order:
            if e.is_flat or not isinstance(e, Binary):
                done[e] = e
            elif e.kind != "+":
                done[e] = Binary.of(e.kind, done[e.lhs], done[e.rhs])
            elif e in whole:
                first, *rest = (done[term] for term in e.terms())
                done[e] = sum(rest, first)
        return done[self]

    def terms(self) -> Iterator[Expression]:
        """What is added up, from left to right. Anything but a sum is one term."""
        pending = [self]
        while pending:
            expression = pending.pop()
            if total := _as("+", expression):
                pending += (total.rhs, total.lhs)
            else:
                yield expression


class Constant(Expression):
    """`42`."""

    __slots__ = ("divisor", "value")
    value: int

    def __new__(cls, value: int) -> Self:
        if not _fits(value):
            raise ValueError("a constant of an affine expression has 64 bits")
        return cls._intern(abs(int(value)), int(value))

    def parts(self) -> Sequence[Part]:
        # MLIR reads the minus as an operator, so it cannot read the lowest number.
        return (f"({_LOWEST + 1} - 1)" if self.value == _LOWEST else str(self.value),)


class _Variable(Expression):
    __slots__ = ()
    letter: ClassVar[str]
    position: int

    def __new__(cls, position: int) -> Self:
        if position < 0:
            raise ValueError("dimensions and symbols are numbered from zero")
        return cls._intern(int(position), int(position) + 1)

    def parts(self) -> Sequence[Part]:
        return (f"{self.letter}{self.position}",)


class Dim(_Variable):
    """`d0`."""

    __slots__ = ("position", "rank")
    letter = "d"


class Symbol(_Variable):
    """`s0`."""

    __slots__ = ("position", "symbols")
    letter = "s"


class Binary(Expression):
    """`lhs kind rhs`, which `of` builds. As in MLIR, `a - b` is `a + b * -1`."""

    __slots__ = ("divisor", "is_flat", "kind", "lhs", "rank", "rhs", "size", "symbols")
    kind: Kind
    lhs: Expression
    rhs: Expression

    @classmethod
    def of(cls, kind: Kind, lhs: Expression, rhs: Expression | int) -> Expression:
        """The simplified `lhs kind rhs`."""
        rhs = _expression(rhs)
        if kind != "+" and rhs.rank and (lhs.rank or kind != "*"):
            raise ValueError(
                f"this '{kind}' is not affine: it needs a constant or symbol"
            )
        if simpler := _simplified(kind, lhs, rhs):
            return simpler
        if kind in ("+", "*") and isinstance(lhs, _Variable):
            if type(rhs) is type(lhs) and rhs.position < lhs.position:
                lhs, rhs = rhs, lhs
        size = lhs.size + rhs.size + 1
        if size > MOST_OPERATORS:
            raise ValueError(
                f"an affine expression has at most {MOST_OPERATORS} operators"
            )
        is_flat = lhs.is_flat and rhs.is_flat and not (kind == "+" and _as("+", rhs))
        rank, symbols = max(lhs.rank, rhs.rank), max(lhs.symbols, rhs.symbols)
        fields = _divisor(kind, lhs, rhs), is_flat, kind, lhs, rank, rhs, size, symbols
        return cls._intern_as((cls, kind, lhs, rhs), fields)

    def parts(self) -> Sequence[Part]:
        lhs, rhs = self.lhs, self.rhs
        if self.kind != "+":
            if self.kind == "*" and _value(rhs) == -1 and _value(lhs) is None:
                return ("-", *_tight(lhs))
            return (*_tight(lhs), f" {self.kind} ", *_tight(rhs))
        if isinstance(rhs, Constant) and _LOWEST < rhs.value < 0:
            return (lhs, f" - {-rhs.value}")
        term, factor = _with_constant("*", rhs)
        if factor == -1:
            return (lhs, " - ", *(_tight(term) if _as("+", term) else (term,)))
        if factor is not None and _LOWEST < factor < 0:
            return (lhs, " - ", *_tight(term), f" * {-factor}")
        return (lhs, " + ", rhs)


def _tight(expression: Expression) -> tuple[Part, ...]:
    return ("(", expression, ")") if isinstance(expression, Binary) else (expression,)


def _expression(value: Expression | int) -> Expression:
    return value if isinstance(value, Expression) else Constant(value)


def _fits(value: int) -> bool:
    return _LOWEST <= value < -_LOWEST


def _value(expression: Expression) -> int | None:
    return expression.value if isinstance(expression, Constant) else None


def _as(kind: Kind, expression: Expression) -> Binary | None:
    if isinstance(expression, Binary) and expression.kind == kind:
        return expression
    return None


def _with_constant(kind: Kind, expression: Expression) -> tuple[Expression, int | None]:
    """`x` and `c` if the expression is `x kind c`, or else itself and None."""
    if (binary := _as(kind, expression)) and isinstance(binary.rhs, Constant):
        return binary.lhs, binary.rhs.value
    return expression, None


_ARITHMETIC: dict[Kind, Callable[[int, int], int]] = {
    "+": operator.add,
    "*": operator.mul,
    "floordiv": operator.floordiv,
    "ceildiv": lambda a, b: -(-a // b),
    "mod": operator.mod,
}


def _computed(kind: Kind, a: int, b: int) -> int | None:
    if (b < 1 and kind == "mod") or (b == 0 and kind in ("floordiv", "ceildiv")):
        return None
    result = _ARITHMETIC[kind](a, b)
    return result if _fits(result) else None


def _divisor(kind: Kind, lhs: Expression, rhs: Expression) -> int:
    if kind == "*":
        return as_signed(lhs.divisor * rhs.divisor, 64)
    if kind in ("+", "mod"):
        return math.gcd(lhs.divisor % (1 << 64), rhs.divisor % (1 << 64))
    by = _value(rhs)
    return abs(lhs.divisor // by) if by and not lhs.divisor % by else 1


# The simplifications. Each gives None where MLIR leaves the operands as they are. Where
# two constant factors or terms are merged they wrap to 64 bits, as they do in MLIR.


def _simplified(kind: Kind, lhs: Expression, rhs: Expression) -> Expression | None:
    if isinstance(lhs, Constant) and isinstance(rhs, Constant):
        result = _computed(kind, lhs.value, rhs.value)
        return None if result is None else Constant(result)
    if kind in ("+", "*"):
        if isinstance(lhs, Constant) or (rhs.rank and not lhs.rank):
            return Binary.of(kind, rhs, lhs)
        return _sum(lhs, rhs) if kind == "+" else _product(lhs, rhs)
    by = _value(rhs)
    if not by:
        return None
    if kind == "mod":
        return _remainder(lhs, by) if by > 0 else None
    return _quotient(kind, lhs, by)


def _sum(lhs: Expression, rhs: Expression) -> Expression | None:
    if _value(rhs) == 0:
        return lhs
    rest, constant = _with_constant("+", lhs)
    if constant is not None and isinstance(rhs, Constant):
        return rest + as_signed(constant + rhs.value, 64)
    (left, m), (right, n) = _with_constant("*", lhs), _with_constant("*", rhs)
    if left is right:
        return left * as_signed((m or 1) + (n or 1), 64)
    if constant is not None:
        return rest + rhs + constant
    if not isinstance(rhs, Binary):
        return None
    # `x - (x floordiv q) * q` is `x mod q`. MLIR 22 looks for the -1 but does not check
    # that it is a factor, so it also simplifies `x + ((x floordiv q) * q + -1)`. That
    # changes the value, so it is the one simplification of MLIR's that we do not copy.
    if _value(rhs.rhs) == -1 and (product := _as("*", rhs.lhs)):
        quotient = _as("floordiv", product.lhs)
        if quotient is None:
            return None
        if quotient.lhs is lhs and quotient.rhs is product.rhs and rhs.kind != "+":
            return lhs % product.rhs
    if rhs.kind != "*" or not _as("floordiv", rhs.lhs):
        return None
    dividend, by = _with_constant("floordiv", rhs.lhs)
    if dividend is lhs and by and by > 0 and n == -by:
        return lhs % by
    if (total := _as("+", lhs)) and (last := _simplified("+", total.rhs, rhs)):
        return total.lhs + last
    return None


def _product(lhs: Expression, rhs: Expression) -> Expression | None:
    by = _value(rhs)
    if by in (0, 1):
        return lhs if by else rhs
    rest, factor = _with_constant("*", lhs)
    if factor is None:
        return None
    return rest * rhs * factor if by is None else rest * as_signed(factor * by, 64)


def _quotient(kind: Kind, lhs: Expression, by: int) -> Expression | None:
    if by == 1:
        return lhs
    rest, factor = _with_constant("*", lhs)
    if factor is not None and not factor % by:
        return rest * as_signed(factor // by, 64)
    if kind == "ceildiv":
        return None
    # A sum is divided term by term, for as long as one of its sides is a multiple.
    terms = []
    while (total := _as("+", lhs)) and not (
        total.lhs.divisor % by and total.rhs.divisor % by
    ):
        lhs = total.lhs
        terms.append(total.rhs // by)
    return sum(reversed(terms), lhs // by) if terms else None


def _remainder(lhs: Expression, by: int) -> Expression | None:
    if not lhs.divisor % by:
        return Constant(0)
    rest = lhs
    while isinstance(rest, Binary):
        modulus = _value(rest.rhs) if rest.kind == "mod" else None
        if rest.kind == "+" and not rest.lhs.divisor % by:
            rest = rest.rhs
        elif (rest.kind == "+" and not rest.rhs.divisor % by) or (
            modulus and modulus > 0 and not modulus % by
        ):
            rest = rest.lhs
        else:
            break
    return None if rest is lhs else rest % by


class AffineMapAttr(Attribute):
    """`affine_map<(d0, d1)[s0] -> (d1, d0 + s0)>`, which has `rank` 2 and one symbol.

    The results are flattened, so a map is the one that MLIR prints for it.
    """

    __slots__ = ("rank", "results", "symbols")
    rank: int
    results: tuple[Expression, ...]
    symbols: int

    def __new__(
        cls, rank: int, symbols: int, results: Iterable[Expression | int]
    ) -> Self:
        held = [_held(result, rank, symbols) for result in results]
        return cls._intern(rank, tuple(held), symbols)

    def is_identity(self) -> bool:
        return self.results == tuple(map(Dim, range(self.rank)))

    def evaluate(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> list[int]:
        """The results at a point."""
        _check_point(self, dims, symbols)
        return [result.evaluate(dims, symbols) for result in self.results]

    def compose(self, inner: AffineMapAttr) -> AffineMapAttr:
        """This map applied to the results of `inner`, whose symbols come after its own."""
        if len(inner.results) != self.rank:
            raise ValueError(f"'{inner}' does not have {self.rank} results")
        shifted = [Symbol(self.symbols + index) for index in range(inner.symbols)]
        dims = [result.substitute((), shifted) for result in inner.results]
        results = [result.substitute(dims) for result in self.results]
        return AffineMapAttr(inner.rank, self.symbols + inner.symbols, results)

    def parts(self) -> Sequence[Part]:
        results = ", ".join(map(_text, self.results))
        return (f"affine_map<{_variables(self)} -> ({results})>",)


class Constraint(NamedTuple):
    """`expression == 0` or `expression >= 0`."""

    expression: Expression
    is_equality: bool = False


class IntegerSetAttr(Attribute):
    """`affine_set<(d0)[s0] : (d0 - s0 >= 0)>`. An empty list becomes `0 == 0`."""

    __slots__ = ("constraints", "rank", "symbols")
    constraints: tuple[Constraint, ...]
    rank: int
    symbols: int

    def __new__(
        cls, rank: int, symbols: int, constraints: Iterable[Constraint]
    ) -> Self:
        held = [
            Constraint(_held(expression, rank, symbols), bool(is_equality))
            for expression, is_equality in [*constraints]
            or [Constraint(Constant(0), True)]
        ]
        return cls._intern(tuple(held), rank, symbols)

    def contains(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> bool:
        """Whether a point meets every constraint."""
        _check_point(self, dims, symbols)
        values = [(e.evaluate(dims, symbols), equal) for e, equal in self.constraints]
        return all(value == 0 if equal else value >= 0 for value, equal in values)

    def parts(self) -> Sequence[Part]:
        constraints = ", ".join(
            f"{_text(expression)} {'==' if is_equality else '>='} 0"
            for expression, is_equality in self.constraints
        )
        return (f"affine_set<{_variables(self)} : ({constraints})>",)


def _held(value: Expression | int, rank: int, symbols: int) -> Expression:
    expression = _expression(value)
    if expression.rank > rank or expression.symbols > symbols:
        raise ValueError(f"'{expression}' has a variable that is not declared")
    return expression.flattened()


def _check_point(
    owner: AffineMapAttr | IntegerSetAttr, dims: Sequence[int], symbols: Sequence[int]
) -> None:
    if (len(dims), len(symbols)) != (owner.rank, owner.symbols):
        raise ValueError(f"'{owner}' has another number of dimensions or symbols")


def _text(expression: Expression) -> str:
    return expand(expression, math.inf) or ""


def _variables(owner: AffineMapAttr | IntegerSetAttr) -> str:
    dims = ", ".join(f"d{index}" for index in range(owner.rank))
    symbols = ", ".join(f"s{index}" for index in range(owner.symbols))
    return f"({dims})[{symbols}]" if symbols else f"({dims})"
