"""The built-in functions, on arguments that the solver picks.

On arguments that are all known, the runtime's own function is called.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import z3

from regraft.dsl.prover import floats, integers, vocabulary
from regraft.dsl.prover.attributes import (
    Flags,
    Number,
    Other,
    Symbolic,
    UntriedType,
    as_flags,
    same_attribute,
    type_seen,
)
from regraft.dsl.prover.floats import DOUBLE, NEAREST
from regraft.dsl.prover.graph import Edge, OpNode
from regraft.dsl.prover.integers import Int, Integer
from regraft.dsl.prover.logic import (
    Formula,
    Truth,
    Unmodelled,
    agree,
    bit,
    both,
    either,
    every,
    negation,
    pick,
    some,
)
from regraft.dsl.prover.paths import Path
from regraft.runtime import functions as fn
from regraft.runtime.functions.registry import Builtin
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.types import I1, Type
from regraft.runtime.rewrite.rules import Undefined

# These functions only rearrange their arguments, and never look inside them.
_STRUCTURAL = {"length", "reverse", "present"}
# These functions give the same answer for all attributes of one kind and type.
_OF_SPLATS = {"is_int_attr", "is_float_attr", "is_splat"}
_OF_TYPES = {"type_of_attr", "has_type"}
_BY_KIND = _OF_SPLATS | _OF_TYPES
_NOT_OF_NUMBERS = {"element_type_of_attr", "string", "has_flag", "enum_cases"}
_OF_ELEMENTS = {"element_type_of_attr", "splat"}
_ONLY_OF_NUMBERS = {"signed", "unsigned", "float_of", "bits", "splat"}

_FLOAT_ORDERS = {"<": z3.fpLT, "<=": z3.fpLEQ, ">": z3.fpGT, ">=": z3.fpGEQ}
_FLOAT_OPERATORS = {"+": z3.fpAdd, "-": z3.fpSub, "*": z3.fpMul}
_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "negate": operator.neg,
    "~": operator.invert,
    **integers.ORDERS,
}
OPERATORS = frozenset(_OPERATORS)


def is_known(value: object) -> bool:
    if isinstance(value, list):
        return all(map(is_known, value))
    return not isinstance(
        value, Int | Symbolic | UntriedType | Edge | OpNode | z3.ExprRef
    )


def operate(symbol: str, given: Sequence[Any]) -> Any:
    """Applies an operator that is defined for all operands, except `==` and `!=`."""
    if is_known(list(given)):
        return _OPERATORS[symbol](*given)
    if any(map(z3.is_fp, given)):
        reals = [floats.lift(x) for x in given]
        if symbol in _FLOAT_OPERATORS:
            return _FLOAT_OPERATORS[symbol](NEAREST, *reals)
        return _FLOAT_ORDERS.get(symbol, z3.fpNeg)(*reals)
    if any(map(z3.is_bool, given)):
        if symbol == "^":
            return negation(agree(*given))
        return every(given) if symbol == "&" else some(given)
    match symbol:
        case "+":
            return integers.add(*given)
        case "-":
            return integers.subtract(*given)
        case "negate" | "~":
            return integers.subtract(-1 if symbol == "~" else 0, *given)
        case "&" | "|" | "^":
            return integers.bitwise(symbol, *given)
    return integers.compare(symbol, *given)


def merge(test: Truth, then: Any, otherwise: Any) -> Any:
    """`then if test else otherwise`, for two numbers or two conditions."""
    if isinstance(then, bool) or z3.is_bool(then):
        return pick(test, then, otherwise)
    if isinstance(then, Int | int):
        return integers.choose(test, then, otherwise)
    return pick(test, floats.lift(then), floats.lift(otherwise))


def _any_type(builtin: Builtin) -> str:
    return f"'{builtin.name}' is not modelled for an attribute that may have any type"


def _merges(value: object) -> bool:
    return isinstance(value, int | float | Int | z3.ExprRef)


class Functions:
    """Calls built-ins. `identical` says whether two values or ops are the same one."""

    def __init__(self, path: Path, identical: Callable[[Any, Any], bool]) -> None:
        self._path = path
        self._identical = identical

    def equal(self, a: Any, b: Any) -> Truth:
        if a is None or b is None:
            return a is b
        if isinstance(a, list):
            if len(a) != len(b):
                return False
            if not is_known([a, b]) and any(map(z3.is_fp, a + b)):
                # Python finds a NaN in a list equal to itself, by its identity.
                raise Unmodelled("comparing lists of floats is not modelled")
            return a == b if is_known([a, b]) else every(map(self.equal, a, b))
        for untried, other in ((a, b), (b, a)):
            if isinstance(untried, UntriedType):
                return untried.equals(self._path, other)
        if isinstance(a, Edge | OpNode):
            return self._identical(a, b)
        if isinstance(a, Attribute | Symbolic):
            return same_attribute(self._path, a, b)
        if is_known([a, b]):
            return a == b
        if z3.is_fp(a) or z3.is_fp(b):
            return z3.fpEQ(floats.lift(a), floats.lift(b))
        if z3.is_bool(a) or z3.is_bool(b):
            return agree(a, b)
        return integers.compare("==", a, b)

    def call(self, builtin: Builtin, given: list[Any]) -> Any:
        name = builtin.python
        if name in vocabulary.SAME_FOR_EVERY_SHAPE:
            return self._call(builtin, given)
        if name not in vocabulary.WITHOUT_SHAPES:
            raise Unmodelled(f"'{builtin.name}' is not modelled")
        if vocabulary.has_shape(given):
            verb = "looks at"
        elif vocabulary.has_shape(found := self._call(builtin, given)):
            verb = "makes"
        else:
            return found
        raise Unmodelled(f"'{builtin.name}' {verb} a shape, and shapes are not tried")

    def _call(self, builtin: Builtin, given: list[Any]) -> Any:
        name = builtin.python
        run = getattr(fn, name)
        if name in _STRUCTURAL or is_known(given):
            return run(*given)
        first = given[0]
        if isinstance(first, UntriedType) and name.startswith("is_"):
            return self._path.fresh()
        if any(isinstance(argument, UntriedType) for argument in given):
            raise Unmodelled(_any_type(builtin))
        if isinstance(first, Number | Other) and first.tried is not None:
            if name == "type_of_attr" and (found := type_seen(self._path, first)):
                return found
            if name in _OF_ELEMENTS and isinstance(first, Number):
                raise Unmodelled(_any_type(builtin))
        if isinstance(first, Symbolic) and (sample := self._sample(name, first)):
            return run(sample, *given[1:])
        if method := getattr(self, f"_{name}", None):
            return method(*given)
        if name in _ON_NUMBERS:
            return _ON_NUMBERS[name](self._path, *given)
        settled = [self._settle(argument) for argument in given]
        if not is_known(settled):
            raise Unmodelled(f"'{builtin.name}' is not modelled for such arguments")
        return run(*settled)

    def _sample(self, name: str, attr: Symbolic) -> Attribute | None:
        """An attribute for which the function answers as it does for `attr`."""
        if isinstance(attr, Number):
            if name == "kind_of" and not attr.is_splat(self._path):
                raise Unmodelled("the kind of a value that is no splat is not modelled")
            if name in _OF_SPLATS and not attr.is_splat(self._path):
                return Other.numbered(0)
            answers = name in _BY_KIND | _NOT_OF_NUMBERS or name == "kind_of"
            return attr.with_bits(0) if answers else None
        if isinstance(attr, Other) and name in _OF_TYPES:
            return Other.numbered(0, attr.settled_type(self._path))
        return Other.numbered(0) if name in _BY_KIND | _ONLY_OF_NUMBERS else None

    def _settle(self, value: Any) -> Any:
        """Makes `value` concrete if it has few possible values, with a case for each."""
        if isinstance(value, Flags):
            cases = [name for name, on in value.cases.items() if self._path.decide(on)]
            return fn.enum_attr(value.enum, cases)
        return self._path.decide(value) if z3.is_bool(value) else value

    # Attributes.

    def _read(self, attr: Number) -> None:
        """Requires one number. A guessed type limits what a proof says, so it is noted."""
        self._path.require(attr.is_splat(self._path))
        if attr.tried is not None:
            self._path.guessed.add(str(fn.scalar_type(attr.type)))

    def _bits(self, attr: Number) -> Int:
        self._read(attr)
        return integers.of_bits(attr.bits, False)

    def _unsigned(self, attr: Number) -> Int:
        self._path.require(attr.real is None)
        return self._bits(attr)

    def _signed(self, attr: Number) -> Int:
        self._path.require(attr.real is None)
        self._read(attr)
        return integers.of_bits(attr.bits, True)

    def _float_of(self, attr: Number) -> Formula:
        self._path.require(attr.real is not None)
        self._read(attr)
        return floats.convert(attr.real, DOUBLE)

    def _splat(self, attr: Number) -> Number:
        self._path.require(fn.is_shaped(attr.type) and attr.is_splat(self._path))
        return Number(fn.scalar_type(attr.type), attr.bits, attr.real)

    def _int_attr(self, n: Int, type: Type) -> Number:
        fn.int_attr(0, type)
        return self._bits_attr(n, type)

    def _bits_attr(self, n: Int, type: Type) -> Number:
        fn.bits_attr(0, type)
        return Number.of_bits(type, n.low(fn.width(fn.scalar_type(type))))

    def _bool_attr(self, test: Truth) -> Number:
        return Number(I1, bit(test))

    def _float_attr(self, x: Formula | Int, type: Type) -> Number:
        fn.float_attr(1.0, type)
        sort = floats.sort_of(fn.scalar_type(type))
        if isinstance(x, Int):
            real = z3.fpSignedToFP(NEAREST, x.whole, sort)
        else:
            real = floats.convert(x, sort)
        # A NaN may keep the sign and the payload of the one that it was computed from.
        payload = self._path.fresh(sort.sbits() - 1)
        nan = z3.Concat(
            self._path.fresh(1),
            z3.BitVecVal(-1, sort.ebits()),
            z3.If(payload == 0, payload + 1, payload),
        )
        return Number(type, z3.If(z3.fpIsNaN(real), nan, z3.fpToIEEEBV(real)), real)

    _float_attr_of_int = _float_attr

    def _has_flag(self, attr: Flags | Other, flag: str) -> Truth:
        if isinstance(attr, Other):
            raise Unmodelled("only the flags of 'arith' are modelled")
        wanted = fn.enum_cases(fn.enum_attr(attr.enum, [flag]))
        if not wanted:
            return negation(some(attr.cases.values()))
        return every(attr.cases[name] for name in wanted)

    def _common_flags(self, a: Any, b: Any) -> Flags:
        if isinstance(a, Other) or isinstance(b, Other):
            raise Unmodelled("only the flags of 'arith' are modelled")
        first, second = as_flags(a), as_flags(b)
        if first is None or second is None or first.enum != second.enum:
            raise Undefined
        cases = {name: both(on, second.cases[name]) for name, on in first.cases.items()}
        return Flags(first.enum, cases)

    # Lists.

    def _at(self, items: list[Any], index: Integer) -> Any:
        if isinstance(index, int):
            return fn.at(items, index)
        places = range(max(index.least, -len(items)), min(index.most + 1, len(items)))
        tests = [integers.compare("==", index, place) for place in places]
        return self._first(tests, [items[place] for place in places])

    def _first(self, tests: list[Truth], items: Sequence[Any]) -> Any:
        """The first item whose test holds. There must be one."""
        self._path.require(some(tests))
        *earlier, (_, found) = zip(tests, items, strict=True)
        if not _merges(found):
            return next(
                (item for test, item in earlier if self._path.decide(test)), found
            )
        for test, item in reversed(earlier):
            found = merge(test, item, found)
        return found

    def _contains(self, items: list[Any], item: Any) -> Truth:
        return some(self.equal(each, item) for each in items)

    def _index_of(self, items: list[Any], item: Any) -> Any:
        return self._first(
            [self.equal(each, item) for each in items], range(len(items))
        )


def _to_float(path: Path, n: Int) -> Formula:
    x = z3.fpSignedToFP(NEAREST, n.whole, DOUBLE)
    path.require(n.width < 1024 or floats.is_finite(x))
    return x


def _to_int(path: Path, x: Formula) -> Int:
    path.require(floats.is_finite(x))
    return integers.of_bits(floats.truncate(x), True)


def _dividing(divide: Callable[[Formula, Formula], Formula]) -> Callable[..., Formula]:
    def checked(path: Path, a: Formula, b: Formula) -> Formula:
        path.require(z3.Not(z3.fpIsZero(floats.lift(b))))
        return divide(floats.lift(a), floats.lift(b))

    return checked


def _sqrt(path: Path, x: Formula) -> Formula:
    path.require(z3.Not(operate("<", (x, 0.0))))
    return z3.fpSqrt(NEAREST, x)


def _is_close(_: Path, *given: Formula) -> Truth:
    a, b, tolerance = map(floats.lift, given)
    return either(z3.fpEQ(a, b), z3.fpLEQ(z3.fpAbs(z3.fpSub(NEAREST, a, b)), tolerance))


def _total(function: Callable[..., Any], *first: Any) -> Callable[..., Any]:
    return lambda _, *given: function(*first, *given)


def _extreme_float(greater: bool, *given: Formula) -> Formula:
    a, b = map(floats.lift, given)
    return floats.extreme(a, b, greater=greater)


_ON_NUMBERS: dict[str, Callable[..., Any]] = {
    "mul": integers.multiply,
    "div": lambda path, a, b: integers.divide(path, a, b)[0],
    "rem": lambda path, a, b: integers.divide(path, a, b)[1],
    "floor_div": partial(integers.divide_rounding, up=False),
    "ceil_div": partial(integers.divide_rounding, up=True),
    "shl": integers.shift_left,
    "shr": integers.shift_right,
    "power": integers.power,
    "log2": integers.log2,
    "popcount": integers.popcount,
    "trailing_zeros": integers.trailing_zeros,
    "is_pow2": _total(integers.is_pow2),
    "abs_int": _total(integers.absolute),
    "min_int": _total(integers.extreme, "<"),
    "max_int": _total(integers.extreme, ">"),
    "min_of": _total(reduce, partial(integers.extreme, "<")),
    "max_of": _total(reduce, partial(integers.extreme, ">")),
    "sum_of": _total(reduce, integers.add),
    "product": lambda path, items: reduce(partial(integers.multiply, path), items),
    "all_of": _total(every),
    "any_of": _total(some),
    "to_float": _to_float,
    "float_of_int": _to_float,
    "int_of_float": _to_int,
    "fdiv": _dividing(partial(z3.fpDiv, NEAREST)),
    "frem": _dividing(floats.remainder),
    "sqrt": _sqrt,
    "abs_float": _total(z3.fpAbs),
    "min_float": _total(_extreme_float, False),
    "max_float": _total(_extreme_float, True),
    "floor": _total(z3.fpRoundToIntegral, z3.RTN()),
    "ceil": _total(z3.fpRoundToIntegral, z3.RTP()),
    "is_nan": _total(z3.fpIsNaN),
    "is_inf": _total(z3.fpIsInf),
    "sign_bit": lambda path, x: z3.If(z3.fpIsNaN(x), path.fresh(), z3.fpIsNegative(x)),
    "is_close": _is_close,
}
