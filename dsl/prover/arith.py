"""What the ops of `arith` compute, with poison and undefined behaviour."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import NamedTuple

import z3

from regraft.dsl.prover import floats
from regraft.dsl.prover.attributes import as_flags, as_number
from regraft.dsl.prover.graph import OpNode
from regraft.dsl.prover.logic import (
    Formula,
    Truth,
    bit,
    both,
    either,
    negation,
    pick,
    resize,
    some,
)
from regraft.runtime import functions as fn


class Datum(NamedTuple):
    """What a value holds: an integer's `bits`, or a float's `real`.

    A float has `bits` too while no arithmetic has touched them.
    """

    bits: Formula
    real: Formula = None
    poison: Truth = False

    @property
    def pattern(self) -> Formula:
        """The value's bits. A NaN whose bits are unspecified gets those of a fixed NaN."""
        if self.bits is not None:
            return self.bits
        payload = z3.BitVecVal(0, self.real.sbits() - 2)
        return floats.to_bits(self.real, z3.BitVecVal(0, 1), payload)


_WRAPPING = {"addi": operator.add, "subi": operator.sub, "muli": operator.mul}
_TOTAL: dict[str, Callable[[Formula, Formula], Formula]] = {
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "minsi": lambda a, b: z3.If(a < b, a, b),
    "maxsi": lambda a, b: z3.If(a > b, a, b),
    "minui": lambda a, b: z3.If(z3.ULT(a, b), a, b),
    "maxui": lambda a, b: z3.If(z3.UGT(a, b), a, b),
}
_INTEGER_PREDICATES = (
    *(operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge),
    *(z3.ULT, z3.ULE, z3.UGT, z3.UGE),
)
_ROUNDED = {"addf": z3.fpAdd, "subf": z3.fpSub, "mulf": z3.fpMul, "divf": z3.fpDiv}
_MODES = (z3.RNE, z3.RTN, z3.RTP, z3.RTZ, z3.RNA)


def flag(node: OpNode, name: str) -> Truth:
    """Whether the op has an overflow or a fastmath flag."""
    slot = node.slot("overflowFlags" if name in ("nsw", "nuw") else "fastmath")
    flags = as_flags(slot.value)
    return flags is not None and both(slot.present, flags.cases.get(name, False))


class Computation:
    """One valid op applied to its operands.

    `undefined` is the condition under which the op has undefined behaviour.

    `choose` gives a bit-vector that the op is free to pick, or for a width of 0, a
    boolean.
    """

    def __init__(
        self, node: OpNode, given: list[Datum], choose: Callable[[int], Formula]
    ) -> None:
        self.undefined: Truth = False
        self._node, self._given, self._choose = node, given, choose
        self._name = node.name.removeprefix("arith.")
        self._type = fn.scalar_type(node.results[0].type)
        self._poison = [datum.poison for datum in given]
        if self._name == "select":
            self.results = [_select(*given)]
            return
        if self._name == "bitcast":
            found = [self._bitcast(given[0])]
        elif given[0].real is None:
            found = self._on_integers(*(datum.bits for datum in given))
        else:
            found = [self._on_floats(*(datum.real for datum in given))]
        self.results = [datum._replace(poison=some(self._poison)) for datum in found]

    def _promise(self, made: Truth, broken: Callable[[], Truth]) -> None:
        if made is not False:
            self._poison.append(both(made, broken()))

    def _by_enum(self, name: str, options: list[Formula]) -> Formula:
        """The option at the index in attribute `name`, or the first if it is absent."""
        slot, found = self._node.slot(name), options[0]
        if number := as_number(slot.value):
            for index, option in enumerate(options[1:], 1):
                found = z3.If(both(slot.present, number.bits == index), option, found)
        return found

    def _bitcast(self, datum: Datum) -> Datum:
        bits = datum.bits
        if bits is None:
            payload = self._choose(datum.real.sbits() - 2)
            bits = floats.to_bits(datum.real, self._choose(1), payload)
        if fn.is_float(self._type):
            return Datum(bits, z3.fpBVToFP(bits, floats.sort_of(self._type)))
        return Datum(bits)

    def _on_integers(self, a: Formula, b: Formula = None) -> list[Datum]:
        name, width = self._name, fn.width(self._type)
        if name in ("sitofp", "uitofp"):
            whole = resize(a, a.size() + 1, name == "sitofp")
            sort = floats.sort_of(self._type)
            return [Datum(None, z3.fpSignedToFP(floats.NEAREST, whole, sort))]
        if name == "addui_extended":
            return [Datum(a + b), Datum(bit(z3.ULT(a + b, a)))]
        if name.endswith("_extended"):
            x, y = (resize(n, 2 * width, name == "mulsi_extended") for n in (a, b))
            return [Datum(a * b), Datum(z3.Extract(2 * width - 1, width, x * y))]
        if name == "cmpi":
            tests = [test(a, b) for test in _INTEGER_PREDICATES]
            return [Datum(bit(self._by_enum("predicate", tests)))]
        if name in _TOTAL:
            return [Datum(_TOTAL[name](a, b))]
        if name in _WRAPPING:
            return [Datum(self._wrap(a, b))]
        if b is None:
            return [Datum(self._cast(a, width))]
        return [
            Datum(self._shift(a, b) if name.startswith("sh") else self._divide(a, b))
        ]

    def _no_wrap(self, loses: Callable[[bool], Truth]) -> None:
        """Applies the overflow flags. `loses(signed)` says whether bits are lost."""
        self._promise(flag(self._node, "nsw"), lambda: loses(True))
        self._promise(flag(self._node, "nuw"), lambda: loses(False))

    def _wrap(self, a: Formula, b: Formula) -> Formula:
        combine = _WRAPPING[self._name]
        wide = a.size() * 2 if self._name == "muli" else a.size() + 1
        result = combine(a, b)

        def loses(signed: bool) -> Truth:
            x, y, z = (resize(n, wide, signed) for n in (a, b, result))
            return combine(x, y) != z

        self._no_wrap(loses)
        return result

    def _cast(self, a: Formula, width: int) -> Formula:
        result = resize(a, width, self._name in ("extsi", "index_cast"))
        if self._name == "trunci":
            self._no_wrap(lambda signed: resize(result, a.size(), signed) != a)
        return result

    def _shift(self, a: Formula, b: Formula) -> Formula:
        self._poison.append(z3.UGE(b, a.size()))
        if self._name == "shli":
            left = a << b
            self._no_wrap(
                lambda signed: (left >> b if signed else z3.LShR(left, b)) != a
            )
            return left
        right = a >> b if self._name == "shrsi" else z3.LShR(a, b)
        self._promise(self._node.slot("isExact").present, lambda: right << b != a)
        return right

    def _divide(self, a: Formula, b: Formula) -> Formula:
        name, signed = self._name, self._name.endswith("si")
        dividend, divisor = self._given
        # Poison may stand for any number, including the one that makes this trap.
        least = either(dividend.poison, a == 1 << (a.size() - 1))
        self.undefined = either(divisor.poison, b == 0, both(signed, least, b == -1))
        quotient = a / b if signed else z3.UDiv(a, b)
        rest = z3.SRem(a, b) if signed else z3.URem(a, b)
        if name.startswith("rem"):
            return rest
        if name.startswith("div"):
            self._promise(self._node.slot("isExact").present, lambda: rest != 0)
            return quotient
        negative = both(signed, (a < 0) != (b < 0))
        if name == "floordivsi":
            return z3.If(both(rest != 0, negative), quotient - 1, quotient)
        return z3.If(either(rest == 0, negative), quotient, quotient + 1)

    def _on_floats(self, *given: Formula) -> Datum:
        if self._name in ("fptosi", "fptoui"):
            return Datum(self._to_integer(*given))
        if self._name == "cmpf":
            self._keep_promises(given)
            return Datum(bit(self._compare(*given)))
        result = self._float_result(*given)
        self._keep_promises((*given, result))
        flips: Truth = False
        if (loose := flag(self._node, "nsz")) is not False:
            # A zero operand's sign matters only if the result or the divisor is zero.
            zeros = [result, given[1]] if self._name == "divf" else [result]
            flips = both(loose, some(map(z3.fpIsZero, zeros)), self._choose(0))
            result = z3.If(flips, z3.fpNeg(result), result)
        bits = self._given[0].bits
        if self._name != "negf" or bits is None:
            return Datum(None, result)
        sign = z3.Concat(bit(negation(flips)), z3.BitVecVal(0, bits.size() - 1))
        return Datum(bits ^ sign, result)

    def _keep_promises(self, numbers: tuple[Formula, ...]) -> None:
        self._promise(flag(self._node, "nnan"), lambda: some(map(z3.fpIsNaN, numbers)))
        self._promise(flag(self._node, "ninf"), lambda: some(map(z3.fpIsInf, numbers)))

    def _float_result(self, a: Formula, b: Formula = None) -> Formula:
        name = self._name
        if name in _ROUNDED:
            return _ROUNDED[name](floats.NEAREST, a, b)
        if name == "negf":
            return z3.fpNeg(a)
        if name == "remf":
            return floats.remainder(a, b)
        if b is None:
            modes = _MODES if name == "truncf" else _MODES[:1]
            mode = self._by_enum("roundingmode", [make() for make in modes])
            return floats.convert(a, floats.sort_of(self._type), mode)
        found = floats.extreme(a, b, greater=name.startswith("max"))
        if name.endswith("imumf"):
            return found
        found = z3.If(z3.fpEQ(a, b), z3.If(self._choose(0), a, b), found)
        return z3.If(z3.fpIsNaN(a), b, z3.If(z3.fpIsNaN(b), a, found))

    def _compare(self, a: Formula, b: Formula) -> Truth:
        less, equal, greater = z3.fpLT(a, b), z3.fpEQ(a, b), z3.fpGT(a, b)
        unordered = either(z3.fpIsNaN(a), z3.fpIsNaN(b))
        orders = [equal, greater, either(greater, equal), less, either(less, equal)]
        orders.append(either(less, greater))
        lenient = [either(unordered, order) for order in orders]
        tests = [False, *orders, z3.Not(unordered), *lenient, unordered, True]
        return self._by_enum("predicate", tests)

    def _to_integer(self, a: Formula) -> Formula:
        width, signed = fn.width(self._type), self._name == "fptosi"
        whole = floats.truncate(a)
        wide = max(whole.size(), width + 1)
        result = resize(whole, width, True)
        fits = resize(result, wide, signed) == resize(whole, wide, True)
        self._poison.append(z3.Not(both(floats.is_finite(a), fits)))
        return result


def _select(condition: Datum, then: Datum, otherwise: Datum) -> Datum:
    """`arith.select`. Poison on the side that is not taken does not spread."""
    test = condition.bits == 1
    bits, real, poison = (
        None if a is None or b is None else pick(test, a, b)
        for a, b in zip(then, otherwise, strict=True)
    )
    return Datum(bits, real, either(condition.poison, poison))
