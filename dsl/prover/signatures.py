"""The types and attributes that MLIR's verifier allows on the ops of `arith`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import z3

from regraft.dsl.prover.attributes import (
    FASTMATH,
    OVERFLOW,
    Flags,
    Number,
    as_flags,
    as_number,
)
from regraft.dsl.prover.graph import OpNode, Slot
from regraft.dsl.prover.logic import Truth, every, implies
from regraft.dsl.prover.paths import Path
from regraft.runtime import functions as fn
from regraft.runtime.ir.attributes import UnitAttr
from regraft.runtime.ir.types import I1, I64, IntegerType, Type


class Enum(NamedTuple):
    """An attribute that is a number below `limit`."""

    type: Type
    limit: int
    required: bool = True


class Signature(NamedTuple):
    """The types of an op, with one character for each operand and result.

    `a` and `b` are types to choose, `1` is `i1`, and `c` is a condition. All have the
    same shape, except that a condition may be a scalar. `allows` tests the element types
    of `a` and `b`. An attribute is an `Enum`, a kind of flags, or None for a unit
    attribute.
    """

    operands: str
    results: str
    allows: Callable[..., bool]
    attributes: dict[str, Enum | str | None]


class Typing(NamedTuple):
    """The types of one op. `free` are the element types that were picked freely."""

    operands: tuple[Type, ...]
    results: tuple[Type, ...]
    free: tuple[Type, ...]


def _integer(a: Type) -> bool:
    return fn.is_signless(a) or fn.is_index(a)


def _resizes(kind: Callable[[Type], bool], sign: int) -> Callable[[Type, Type], bool]:
    return lambda a, b: kind(a) and kind(b) and (fn.width(b) - fn.width(a)) * sign > 0


def _casts_index(a: Type, b: Type) -> bool:
    return _integer(a) and _integer(b) and fn.is_index(a) != fn.is_index(b)


def _casts_bits(a: Type, b: Type) -> bool:
    sized = all(fn.is_signless(t) or fn.is_float(t) for t in (a, b))
    return sized and fn.width(a) == fn.width(b)


_WRAPS: dict[str, Enum | str | None] = {"overflowFlags": OVERFLOW}
_FAST: dict[str, Enum | str | None] = {"fastmath": FASTMATH}
_ROUNDS = {**_FAST, "roundingmode": Enum(IntegerType(32), 5, required=False)}
_TABLE = {
    "addi subi muli shli": Signature("aa", "a", _integer, _WRAPS),
    "divsi divui shrsi shrui": Signature("aa", "a", _integer, {"isExact": None}),
    "ceildivsi ceildivui floordivsi remsi remui": Signature("aa", "a", _integer, {}),
    "minsi minui maxsi maxui andi ori xori": Signature("aa", "a", _integer, {}),
    "addui_extended": Signature("aa", "a1", _integer, {}),
    "mulsi_extended mului_extended": Signature("aa", "aa", _integer, {}),
    "cmpi": Signature("aa", "1", _integer, {"predicate": Enum(I64, 10)}),
    "select": Signature("caa", "a", lambda _: True, {}),
    "extsi extui": Signature("a", "b", _resizes(fn.is_signless, 1), {}),
    "trunci": Signature("a", "b", _resizes(fn.is_signless, -1), _WRAPS),
    "index_cast index_castui": Signature("a", "b", _casts_index, {}),
    "bitcast": Signature("a", "b", _casts_bits, {}),
    "negf": Signature("a", "a", fn.is_float, _FAST),
    "addf subf mulf divf remf": Signature("aa", "a", fn.is_float, _FAST),
    "minimumf maximumf minnumf maxnumf": Signature("aa", "a", fn.is_float, _FAST),
    "cmpf": Signature("aa", "1", fn.is_float, {**_FAST, "predicate": Enum(I64, 16)}),
    "extf": Signature("a", "b", _resizes(fn.is_float, 1), _FAST),
    "truncf": Signature("a", "b", _resizes(fn.is_float, -1), _ROUNDS),
    "sitofp uitofp": Signature(
        "a", "b", lambda a, b: fn.is_signless(a) and fn.is_float(b), {}
    ),
    "fptosi fptoui": Signature(
        "a", "b", lambda a, b: fn.is_float(a) and fn.is_signless(b), {}
    ),
}
SIGNATURES = {
    f"arith.{name}": signature
    for names, signature in _TABLE.items()
    for name in names.split()
}


def typings(
    signature: Signature,
    elements: Sequence[Type],
    like: Type,
    first: Type | None = None,
    result: Type | None = None,
) -> Iterator[Typing]:
    """Each way to type an op with `elements`, in the shape of `like`.

    If `first` is given, it is the element type of `a`. The element type of a given
    `result` is added to `elements`.
    """
    if result and "1" not in signature.results:
        elements = list(dict.fromkeys([*elements, fn.scalar_type(result)]))
    letters = signature.operands + signature.results
    truth = fn.with_element_type(like, I1)
    for free in product(elements, repeat=1 + ("b" in letters)):
        if first not in (None, free[0]) or not signature.allows(*free):
            continue
        a, b = (fn.with_element_type(like, free[end]) for end in (0, -1))
        for condition in dict.fromkeys([truth, I1] if "c" in letters else [truth]):
            types = {"a": a, "b": b, "1": truth, "c": condition}
            operands = tuple(types[letter] for letter in signature.operands)
            yield Typing(operands, tuple(types[r] for r in signature.results), free)


def any_attributes(path: Path, signature: Signature) -> dict[str, Slot]:
    """Arbitrary attributes for a matched op. `validity` says which values are valid."""
    slots = {}
    for name, kind in signature.attributes.items():
        if isinstance(kind, Enum):
            slots[name] = Slot(
                Number.fresh(path, kind.type), kind.required or path.fresh()
            )
        else:
            slots[name] = Slot(
                Flags.fresh(path, kind) if kind else UnitAttr(), path.fresh()
            )
    return slots


def validity(node: OpNode, signature: Signature) -> Truth:
    """Whether the attributes of `node` are those that its op takes."""
    return every(_fits(node.slot(n), kind) for n, kind in signature.attributes.items())


def is_well_typed(node: OpNode, signature: Signature) -> bool:
    operands = tuple(value.type for value in node.operands)
    results = tuple(value.type for value in node.results)
    if not results or fn.is_memref(results[0]):
        return False
    elements = list(dict.fromkeys(map(fn.scalar_type, (*operands, *results))))
    found = typings(signature, elements, results[0])
    return any(typing[:2] == (operands, results) for typing in found)


def _fits(slot: Slot, kind: Enum | str | None) -> Truth:
    if slot.value is None:
        return not (isinstance(kind, Enum) and kind.required)
    if isinstance(kind, Enum):
        number = as_number(slot.value)
        fits = number and number.type is kind.type and z3.ULT(number.bits, kind.limit)
        return implies(slot.present, False if number is None else fits)
    flags = as_flags(slot.value)
    return (
        slot.value is UnitAttr() if kind is None else bool(flags and flags.enum == kind)
    )
