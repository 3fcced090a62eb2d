"""Affine maps, integer sets and strided layouts.

An affine expression is held as its text, with the variables named `d0` and `s0` onwards
and only the parentheses that it needs. It is not simplified.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Self

from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.interning.objects import Part


class AffineMapAttr(Attribute):
    """`affine_map<(d0, d1)[s0] -> (d1, d0 + s0)>`, which has `rank` 2 and one symbol."""

    __slots__ = ("rank", "results", "symbols")
    rank: int
    results: tuple[str, ...]
    symbols: int

    def __new__(cls, rank: int, symbols: int, results: Iterable[str]) -> Self:
        return cls._intern(rank, tuple(results), symbols)

    def is_identity(self) -> bool:
        return self.results == tuple(_names("d", self.rank))

    def parts(self) -> Sequence[Part]:
        variables = _variables(self.rank, self.symbols)
        return (f"affine_map<{variables} -> ({', '.join(self.results)})>",)


class IntegerSetAttr(Attribute):
    """`affine_set<(d0)[s0] : (d0 - s0 >= 0)>`."""

    __slots__ = ("constraints", "rank", "symbols")
    constraints: tuple[str, ...]
    rank: int
    symbols: int

    def __new__(cls, rank: int, symbols: int, constraints: Iterable[str]) -> Self:
        return cls._intern(tuple(constraints) or ("0 == 0",), rank, symbols)

    def parts(self) -> Sequence[Part]:
        variables = _variables(self.rank, self.symbols)
        return (f"affine_set<{variables} : ({', '.join(self.constraints)})>",)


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


def _names(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{index}" for index in range(count)]


def _variables(rank: int, symbols: int) -> str:
    dimensions = f"({', '.join(_names('d', rank))})"
    return f"{dimensions}[{', '.join(_names('s', symbols))}]" if symbols else dimensions
