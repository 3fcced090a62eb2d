"""What arith's ops mean, with poison and undefined behaviour, in plain Python.

It shares no arithmetic with the product. An integer is its unsigned value, a float is a
Python float, and a splat is its element. What MLIR leaves open, such as the sign of a
zero under `nsz`, is taken for poison: no test may depend on it.
"""

import math
import operator
import struct
from fractions import Fraction
from functools import cache

POISON = None
FORMATS = {"f16": "<e", "f32": "<f", "f64": "<d"}


class UndefinedBehaviour(Exception):
    pass


@cache
def element_of(type):
    """The name of a type, or of its element."""
    return str(getattr(type, "element", type))


@cache
def width_of(name):
    return 64 if name == "index" else int(name[1:])


def signed(n, width):
    return n - (n >> (width - 1) << width)


def rounded(x, name):
    if isinstance(x, int) and name != "f64":
        # Rounding to odd first makes the second rounding the right one.
        spare = max(abs(x).bit_length() - 53, 0)
        kept, lost = divmod(abs(x), 1 << spare)
        x = math.copysign((kept | bool(lost)) << spare, x)
    try:
        return struct.unpack(FORMATS[name], struct.pack(FORMATS[name], x))[0]
    except OverflowError:
        return math.copysign(math.inf, x)


def to_bits(value, name):
    if name not in FORMATS:
        return value
    return int.from_bytes(struct.pack(FORMATS[name], value), "little")


def from_bits(n, name):
    if name not in FORMATS:
        return n
    return struct.unpack(FORMATS[name], n.to_bytes(width_of(name) // 8, "little"))[0]


def refines(new, old):
    """The text tells the zeros apart, and lets NaN equal itself."""
    return old is POISON or repr(new) == repr(old)


def _divide(a, b):
    if b or math.isnan(a):
        return a / b if b else a
    return math.copysign(math.inf, a) * math.copysign(1, b) if a else math.nan


def _extreme(choose, skips_nan):
    def extreme(a, b):
        if math.isnan(a) or math.isnan(b):
            return (b if math.isnan(a) else a) if skips_nan else math.nan
        if skips_nan and a == b and repr(a) != repr(b):
            return POISON
        return choose(a, b, key=lambda x: (x, math.copysign(1, x)))

    return extreme


FLOAT_OPS = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": _divide,
    "remf": lambda a, b: math.fmod(a, b) if b and not math.isinf(a) else math.nan,
    "minimumf": _extreme(min, False),
    "maximumf": _extreme(max, False),
    "minnumf": _extreme(min, True),
    "maxnumf": _extreme(max, True),
}
WRAPPING = {"addi": operator.add, "subi": operator.sub, "muli": operator.mul}
TOTAL = {"andi": operator.and_, "ori": operator.or_, "xori": operator.xor}
TOTAL |= {"minsi": min, "maxsi": max, "minui": min, "maxui": max}
DIVISIONS = {"divsi": math.trunc, "ceildivsi": math.ceil, "floordivsi": math.floor}
DIVISIONS |= {"divui": math.trunc, "ceildivui": math.ceil}
DIVISIONS |= {"remsi": math.trunc, "remui": math.trunc}
INTEGER_OPS = [*WRAPPING, *TOTAL, *DIVISIONS, "shli", "shrsi", "shrui"]
CMPI = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
CMPF = [
    "false",
    "oeq",
    "ogt",
    "oge",
    "olt",
    "ole",
    "one",
    "ord",
    "ueq",
    "ugt",
    "uge",
    "ult",
    "ule",
    "une",
    "uno",
    "true",
]
READ_WITH_SIGN = {"index_cast", "sitofp", "mulsi_extended"}


def run(function, arguments):
    """What a `func.func` of one block returns."""
    block = function.regions[0].blocks[0]
    values = dict(zip(block.arguments, arguments, strict=True))
    *ops, end = block.ops
    for op in ops:
        found = evaluate(op, [values[operand] for operand in op.operands])
        if len(op.results) == 1:
            values[op.results[0]] = found
        else:
            values.update(zip(op.results, found or (POISON, POISON), strict=True))
    return [values[operand] for operand in end.operands]


@cache
def _flags(attribute):
    return str(attribute)


def evaluate(op, given):
    name, target = op.name.removeprefix("arith."), element_of(op.results[0].type)
    if name == "constant":
        value = getattr(op.get_attr("value"), "splat", op.get_attr("value"))
        return from_bits(value.bits if target in FORMATS else value.unsigned, target)
    if name == "select":
        return POISON if given[0] is POISON else given[2 - given[0]]
    if name in DIVISIONS and _may_trap(name, *given, width_of(target)):
        raise UndefinedBehaviour
    if POISON in given:
        return POISON
    source = element_of(op.operands[0].type)
    if name == "bitcast":
        is_nan = source in FORMATS and math.isnan(given[0])
        return POISON if is_nan else from_bits(to_bits(given[0], source), target)
    meaning = _on_floats if source in FORMATS else _on_integers
    found = meaning(op, name, given, width_of(source))
    if found is POISON or isinstance(found, tuple):
        return found
    if target in FORMATS:
        found = rounded(found, target)
    flags = _flags(op.get_attr("fastmath"))
    if "nnan" in flags and any(map(math.isnan, (*given, found))):
        return POISON
    if target in FORMATS:
        return POISON if "nsz" in flags and not found else found
    return found % (1 << width_of(target))


def _may_trap(name, a, b, width):
    """Poison may stand for any number, so for the one that traps."""
    overflows = a in (POISON, 1 << (width - 1)) and b == (1 << width) - 1
    return not b or (name.endswith("si") and overflows)


def _on_floats(op, name, given, _):
    if name in FLOAT_OPS:
        return FLOAT_OPS[name](*given)
    if name == "cmpf":
        predicate = CMPF[op.get_attr("predicate").value]
        if any(map(math.isnan, given)):
            return predicate[0] in "ut"
        if predicate in ("false", "true", "ord", "uno"):
            return predicate in ("true", "ord")
        return getattr(operator, predicate[1:])(*given)
    [x] = given
    if name in ("fptosi", "fptoui"):
        size = 1 << width_of(element_of(op.results[0].type))
        least = -size // 2 if name == "fptosi" else 0
        return int(x) if math.isfinite(x) and 0 <= int(x) - least < size else POISON
    return {"negf": -x, "extf": x, "truncf": x}[name]


def _on_integers(op, name, given, width):
    with_sign = [signed(n, width) for n in given]
    read = with_sign if name.endswith("si") or name in READ_WITH_SIGN else given
    if name in TOTAL:
        return TOTAL[name](*read)
    if name == "cmpi":
        predicate = CMPI[op.get_attr("predicate").value]
        sides = with_sign if predicate[0] == "s" else given
        return getattr(operator, predicate[-2:])(*sides)
    if name.endswith("_extended"):
        whole = sum(read) if name.startswith("add") else math.prod(read)
        return whole % (1 << width), (whole >> width) % (1 << width)
    if name.startswith("sh") and given[1] >= width:
        return POISON
    if name in DIVISIONS or name.startswith("shr"):
        a, b = read if name in DIVISIONS else (read[0], 1 << given[1])
        if op.get_attr("isExact") is not None and a % b:
            return POISON
        quotient = DIVISIONS.get(name, math.floor)(Fraction(a, b))
        return a - quotient * b if name.startswith("rem") else quotient
    if name in WRAPPING:
        return _unless_overflown(op, WRAPPING[name](*given), WRAPPING[name](*with_sign))
    if name == "shli":
        return _unless_overflown(op, given[0] << given[1], with_sign[0] << given[1])
    return _unless_overflown(op, *given, *with_sign) if name == "trunci" else read[0]


def _unless_overflown(op, plain, with_sign):
    size = 1 << width_of(element_of(op.results[0].type))
    flags = _flags(op.get_attr("overflowFlags"))
    broken = ("nuw" in flags and not 0 <= plain < size) or (
        "nsw" in flags and not -size // 2 <= with_sign < size // 2
    )
    return POISON if broken else plain
