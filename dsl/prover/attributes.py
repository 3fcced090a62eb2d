"""Attributes whose content the solver picks. Their kinds and types are always known."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import z3

from regraft.dsl.prover import floats
from regraft.dsl.prover.logic import Formula, Truth, Unmodelled, agree, both, every
from regraft.dsl.prover.paths import Path
from regraft.dsl.prover.solver import Model, holds_in, value_in
from regraft.runtime import functions as fn
from regraft.runtime.ir.attributes import Attribute, DenseElementsAttr, OpaqueAttr
from regraft.runtime.ir.types import FloatType, ShapedType, Type

OVERFLOW, FASTMATH = "arith.overflow", "arith.fastmath"
FLAG_NAMES = {
    OVERFLOW: ("nsw", "nuw"),
    FASTMATH: ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"),
}
_IDENTITY_BITS = 16


@dataclass(eq=False)
class Number:
    """An integer or a float, or of a shaped `type`, the one element that is followed.

    `splat` is None until a rule asks. If it is false, `rest` stands for the other elements.
    """

    type: Type
    bits: Formula
    real: Formula = None
    splat: bool | None = True
    rest: Formula = None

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
    """An attribute that is no number, no flags, and none that the rule spells out."""

    identity: Formula

    @classmethod
    def fresh(cls, path: Path) -> Other:
        return cls(path.fresh(_IDENTITY_BITS))

    @staticmethod
    def numbered(identity: int) -> Attribute:
        return OpaqueAttr(f"#some.attribute<{identity}>")


Symbolic: TypeAlias = Number | Flags | Other
Attr: TypeAlias = Attribute | Symbolic


def as_number(attr: Attr | None) -> Number | None:
    if isinstance(attr, Number):
        return attr
    if not isinstance(attr, Attribute) or attr.type is None:
        return None
    if fn.is_int_attr(attr) or fn.is_float_attr(attr):
        width = fn.width(fn.scalar_type(attr.type))
        return Number.of_bits(attr.type, z3.BitVecVal(fn.bits(attr), width))
    if isinstance(attr, DenseElementsAttr):
        raise Unmodelled("a literal whose elements differ is not modelled")
    return None


def as_flags(attr: Attr | None) -> Flags | None:
    if isinstance(attr, Flags):
        return attr
    if not isinstance(attr, OpaqueAttr) or (enum := fn.kind_of(attr)) not in FLAG_NAMES:
        return None
    cases = fn.enum_cases(attr)
    return Flags(enum, {name: name in cases for name in FLAG_NAMES[enum]})


def same_attribute(path: Path, a: Attr, b: Attr) -> Truth:
    """Whether two attributes are one, as `==` asks."""
    if a is b or (isinstance(a, Attribute) and isinstance(b, Attribute)):
        return a is b
    if isinstance(a, Attribute):
        a, b = b, a
    if isinstance(a, Other):
        return isinstance(b, Other) and a.identity == b.identity
    if isinstance(a, Flags):
        flags = as_flags(b)
        if flags is None or flags.enum != a.enum:
            return False
        # Flags in the IR are spelled as MLIR prints them, and compare by their text.
        if isinstance(b, Attribute) and b is not fn.with_cases(b, fn.enum_cases(b)):
            return False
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
            return attr.numbered(value_in(model, attr.identity).as_long())
    return attr
