"""Conditions, which stay Python booleans when known and become z3 formulas if not."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import z3

Formula: TypeAlias = Any
"""A term of z3."""
Truth: TypeAlias = Any
"""A Python `bool`, or a boolean formula of z3."""


class Unmodelled(Exception):
    """The prover does not know what something means. The message says what."""


class TooHard(Exception):
    """A query would be too large to finish in any time-out."""


def every(tests: Iterable[Truth]) -> Truth:
    return _join(tests, True, z3.Z3_mk_and)


def some(tests: Iterable[Truth]) -> Truth:
    return _join(tests, False, z3.Z3_mk_or)


def _join(tests: Iterable[Truth], neutral: bool, make: Callable[..., Any]) -> Truth:
    """Like `z3.And` and `z3.Or`, but without their slow checks of the arguments."""
    left = [test for test in tests if test is not neutral]
    if any(isinstance(test, bool) for test in left):
        return not neutral
    if len(left) < 2:
        return left[0] if left else neutral
    parts = (z3.Ast * len(left))(*(test.as_ast() for test in left))
    return z3.BoolRef(make(left[0].ctx_ref(), len(left), parts))


def both(*tests: Truth) -> Truth:
    return every(tests)


def either(*tests: Truth) -> Truth:
    return some(tests)


def negation(test: Truth) -> Truth:
    if isinstance(test, bool):
        return not test
    return z3.BoolRef(z3.Z3_mk_not(test.ctx_ref(), test.as_ast()))


def implies(premise: Truth, conclusion: Truth) -> Truth:
    return either(negation(premise), conclusion)


def agree(a: Truth, b: Truth) -> Truth:
    if isinstance(a, bool):
        return b if a else negation(b)
    return agree(b, a) if isinstance(b, bool) else a == b


def pick(test: Truth, then: Any, otherwise: Any) -> Any:
    """`then if test else otherwise`, for two conditions or formulas of one sort."""
    if isinstance(test, bool):
        return then if test else otherwise
    return then if then is otherwise else z3.If(test, then, otherwise)


def formula(test: Truth) -> Formula:
    return z3.BoolVal(test) if isinstance(test, bool) else test


def resize(bits: Formula, width: int, signed: bool) -> Formula:
    """The low `width` bits of a bit-vector that is read with or without a sign."""
    spare = width - bits.size()
    if spare <= 0:
        return z3.Extract(width - 1, 0, bits) if spare else bits
    return (z3.SignExt if signed else z3.ZeroExt)(spare, bits)


def bit(test: Truth) -> Formula:
    return pick(test, z3.BitVecVal(1, 1), z3.BitVecVal(0, 1))
