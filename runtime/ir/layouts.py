"""The strided layout of a memref. Its other kind of layout is an `AffineMapAttr`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Self

from regraft.runtime.ir.affine import (
    AffineMapAttr,
    Binary,
    Constant,
    Dim,
    Expression,
    Symbol,
)
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.interning.objects import Part


class StridedLayoutAttr(Attribute):
    """`strided<[?, 1], offset: 4>`, with None for `?`."""

    __slots__ = ("offset", "strides")
    offset: int | None
    strides: tuple[int | None, ...]

    def __new__(cls, strides: Iterable[int | None], offset: int | None = 0) -> Self:
        return cls._intern(offset, tuple(strides))

    @property
    def rank(self) -> int:
        return len(self.strides)

    def parts(self) -> Sequence[Part]:
        *strides, offset = (
            "?" if n is None else str(n) for n in (*self.strides, self.offset)
        )
        suffix = "" if self.offset == 0 else f", offset: {offset}"
        return (f"strided<[{', '.join(strides)}]{suffix}>",)


def as_strided(
    layout: Attribute | None, shape: Sequence[int]
) -> StridedLayoutAttr | None:
    """The layout of a memref as strides and an offset, if it can be put so."""
    if isinstance(layout, StridedLayoutAttr):
        return layout
    if layout is None:
        numbers = [*_row_major(shape), 0]
    elif isinstance(layout, AffineMapAttr) and len(layout.results) == 1:
        if (terms := _multiplied_out(layout.results[0])) is None:
            return None
        # The offset is the term without a dimension, and comes last.
        numbers = [terms.get((dim, None), 0) for dim in (*range(len(shape)), -1)]
        for (dim, symbolic), factor in terms.items():
            if symbolic and factor:
                numbers[dim] = None
    else:
        return None
    if any(n and abs(n) >> 63 for n in numbers):
        return None
    return StridedLayoutAttr(numbers[:-1], numbers[-1])


def _row_major(shape: Sequence[int]) -> list[int | None]:
    strides: list[int | None] = []
    stride: int | None = 1
    for size in reversed(shape):
        strides.append(stride)
        # MLIR takes a stride to be unknown after a size of 0 too.
        stride = stride * size if stride and size > 0 else None
    return strides[::-1]


def _multiplied_out(
    root: Expression,
) -> dict[tuple[int, Expression | None], int] | None:
    """The constant factor of each term, by its dimension (or -1) and its symbolic factor.

    None if a term is a quotient or a remainder.
    """
    terms: dict[tuple[int, Expression | None], int] = {}
    pending: list[tuple[Expression, Expression | None, int]] = [(root, None, 1)]
    while pending:
        e, symbolic, factor = pending.pop()
        if isinstance(e, Binary) and e.kind == "+":
            pending += [(side, symbolic, factor) for side in (e.lhs, e.rhs)]
        elif isinstance(e, Binary) and e.kind == "*":
            if isinstance(e.rhs, Constant):
                pending.append((e.lhs, symbolic, factor * e.rhs.value))
            else:
                pending.append((e.lhs, e.rhs * (symbolic or 1), factor))
        elif isinstance(e, Binary):
            return None
        else:
            if isinstance(e, Symbol):
                symbolic = e * (symbolic or 1)
            key = (e.position if isinstance(e, Dim) else -1, symbolic)
            factor *= e.value if isinstance(e, Constant) else 1
            terms[key] = terms.get(key, 0) + factor
    return terms
