"""Attributes whose content the solver picks. Their kinds and types are always known."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import z3

from regraft.dsl.prover import floats
from regraft.dsl.prover.logic import Formula, Truth, Unmodelled, agree, both, every
from regraft.dsl.prover.paths import Path
from regraft.dsl.prover.solver import Model, holds_in, value_in
from regraft.runtime import functions as fn
from regraft.runtime.ir.attributes import Attribute, OpaqueAttr
from regraft.runtime.ir.types import FloatType, ShapedType, Type
from regraft.runtime.rewrite.rules import Undefined

OVERFLOW, FASTMATH = "arith.overflow", "arith.fastmath"
FLAG_NAMES = {
    OVERFLOW: ("nsw", "nuw"),
    FASTMATH: ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"),
}
_IDENTITY_BITS = 16

Guess: TypeAlias = Type | Attribute
"""What an attribute is tried as: any number of a type, or one literal."""


class Overlooked(Exception):
    """A rule compared an attribute with `guess`, which no case has tried for it."""

    def __init__(self, guess: Guess) -> None:
        self.guess = guess


@dataclass(eq=False)
class UntriedType:
    """The type of a guessed attribute, in the case that it is none of those `tried`."""

    tried: frozenset[Guess]

    def equals(self, path: Path, other: Type | UntriedType) -> Truth:
        if isinstance(other, UntriedType):
            return other is self or path.fresh()
        return other not in self.tried and path.fresh()


@dataclass(eq=False)
class Number:
    """An integer or float attribute. For a shaped `type`, the prover follows one element.

    `splat` is None until a rule asks. If it is false, `rest` stands for the other
    elements. That case also covers a resource and a `sparse<>`, whose elements no rule
    can read. If the type was only a guess, `tried` holds all the guesses.
    """

    type: Type
    bits: Formula
    real: Formula = None
    splat: bool | None = True
    rest: Formula = None
    tried: frozenset[Guess] | None = None
    seen_type: Type | UntriedType | None = None

    @classmethod
    def of_bits(cls, type: Type, bits: Formula) -> Number:
        element = fn.scalar_type(type)
        if isinstance(element, FloatType):
            return cls(type, bits, z3.fpBVToFP(bits, floats.sort_of(element)))
        return cls(type, bits)

    @classmethod
    def fresh(cls, path: Path, type: Type) -> Number:
        made = cls.of_bits(type, path.fresh(fn.width(fn.scalar_type(type))))
        made.splat = None if isinstance(type, ShapedType) else True
        return made

    def is_splat(self, path: Path) -> bool:
        if self.splat is None:
            self.splat = path.choose((True, False))
            self.rest = None if self.splat else path.fresh(_IDENTITY_BITS)
        return self.splat

    def with_bits(self, bits: int) -> Attribute:
        if self.splat is not False:
            return fn.bits_attr(bits, self.type)
        first, other = (
            fn.bits_attr(n, fn.scalar_type(self.type)) for n in (bits, bits ^ 1)
        )
        others = [other] * (fn.product(fn.shape(self.type)) - 1)
        return fn.dense_attr([first, *others], self.type)


@dataclass(eq=False)
class Flags:
    """The overflow or fastmath flags of `arith`."""

    enum: str
    cases: dict[str, Truth]

    @classmethod
    def fresh(cls, path: Path, enum: str) -> Flags:
        return cls(enum, {name: path.fresh() for name in FLAG_NAMES[enum]})


@dataclass(eq=False)
class Other:
    """Any attribute that is neither flags nor one of the guesses in `tried`.

    It may have one of `types`, as `"text" : i8` does. The type is chosen when a rule
    first asks for it.
    """

    identity: Formula
    types: Sequence[Type | None]
    tried: frozenset[Guess] | None = None
    seen_type: Type | UntriedType | None = None

    @classmethod
    def fresh(cls, path: Path, types: Sequence[Type]) -> Other:
        return cls(path.fresh(_IDENTITY_BITS), [None, *types])

    def settled_type(self, path: Path) -> Type | None:
        self.types = [path.choose(self.types)]
        return self.types[0]

    @staticmethod
    def numbered(identity: int, type: Type | None = None) -> Attribute:
        return OpaqueAttr(f"#some.attribute<{identity}>", type=type)


Symbolic: TypeAlias = Number | Flags | Other
Attr: TypeAlias = Attribute | Symbolic


def type_seen(path: Path, attr: Number | Other) -> Type | UntriedType | None:
    """The type that a rule finds when it asks `attr` for one.

    No list of guesses holds every type, so one more case stands for all the others.
    """
    type = attr.type if isinstance(attr, Number) else attr.settled_type(path)
    if type is None or attr.tried is None:
        return type
    if attr.seen_type is None:
        attr.seen_type = path.choose((None, UntriedType(attr.tried))) or type
    return attr.seen_type


def as_number(attr: Attr | None) -> Number | None:
    if isinstance(attr, Number):
        return attr
    if not isinstance(attr, Attribute) or attr.type is None:
        return None
    if fn.is_int_attr(attr) or fn.is_float_attr(attr):
        width = fn.width(fn.scalar_type(attr.type))
        return Number.of_bits(attr.type, z3.BitVecVal(fn.bits(attr), width))
    if isinstance(attr.type, ShapedType):
        raise Unmodelled("a shaped literal that is not a splat is not modelled")
    return None


def as_flags(attr: Attr | None) -> Flags | None:
    if isinstance(attr, Flags):
        return attr
    if not isinstance(attr, OpaqueAttr) or (enum := fn.kind_of(attr)) not in FLAG_NAMES:
        return None
    try:
        cases = fn.enum_cases(attr)
    except Undefined:
        raise Unmodelled(f"the flags '{attr}' are not modelled") from None
    return Flags(enum, {name: name in cases for name in FLAG_NAMES[enum]})


def guess_for(attr: Attr) -> Guess | None:
    """The guess that covers `attr`. Flags and an `Other` need none, and get None."""
    if isinstance(attr, Number):
        return attr.type
    if isinstance(attr, Other | Flags) or as_flags(attr):
        return None
    return attr.type if fn.is_int_attr(attr) or fn.is_float_attr(attr) else attr


def same_attribute(path: Path, a: Attr, b: Attr) -> Truth:
    """Whether two attributes are equal, as the rule language's `==` decides it."""
    if a is b or (isinstance(a, Attribute) and isinstance(b, Attribute)):
        return a is b
    for guessed, other in ((a, b), (b, a)):
        if isinstance(guessed, Number | Other) and guessed.tried is not None:
            if (guess := guess_for(other)) and guess not in guessed.tried:
                raise Overlooked(guess)
    if isinstance(a, Attribute):
        a, b = b, a
    if isinstance(a, Other):
        return isinstance(b, Other) and a.identity == b.identity
    if isinstance(a, Flags):
        flags = as_flags(b)
        if flags is None or flags.enum != a.enum:
            return False
        if isinstance(b, Attribute) and b is not fn.with_cases(b, fn.enum_cases(b)):
            raise Unmodelled(f"'{b}' is not spelled as MLIR prints it")
        return every(agree(a.cases[name], flags.cases[name]) for name in a.cases)
    assert isinstance(a, Number)
    if isinstance(b, Flags | Other) or b.type is not a.type:
        return False
    number = as_number(b)
    if number is None or a.is_splat(path) != number.is_splat(path):
        return False
    return both(a.bits == number.bits, a.splat or a.rest == number.rest)


def attribute_in(model: Model, attr: Attr) -> Attribute:
    """The attribute that the solver picked."""
    match attr:
        case Number():
            return attr.with_bits(value_in(model, attr.bits).as_long())
        case Flags():
            cases = [name for name, on in attr.cases.items() if holds_in(model, on)]
            return fn.enum_attr(attr.enum, cases)
        case Other():
            return attr.numbered(
                value_in(model, attr.identity).as_long(), attr.types[0]
            )
    return attr
