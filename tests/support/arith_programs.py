"""Seeded random functions of arith ops, as MLIR text in generic form."""

import ast
import math
import re
from functools import cache

from tests.support.arith_model import (
    FLOAT_OPS,
    FORMATS,
    INTEGER_OPS,
    from_bits,
    rounded,
    to_bits,
    width_of,
)

INTEGERS = ["i1", "i8", "i16", "i32", "i64"]
TYPES = [*INTEGERS, "index", *FORMATS]
FORMS = ["{}", "{}", "vector<4x{}>", "tensor<2x3x{}>"]
_FLOATS = [0.0, 1.0, 2.0, 0.5, 0.1, 3.0, 127.5, 256.0, 2.0**-14, 65504.0, 2.0**127]
_FLOATS += [2.0**63, 5e-324, 1e308, math.inf, math.nan]
_COMMUTATIVE = re.compile(r"add|mul|and|or|xor|min|max")


def draw(type, chance):
    """A value of a scalar type, most often one at which rules go wrong."""
    width = width_of(type)
    if chance.random() < 0.2:
        return from_bits(chance.getrandbits(width), type)
    if type in FORMATS:
        return rounded(chance.choice(_FLOATS) * chance.choice([1, -1]), type)
    edge = chance.choice([0, 0, 0, 1 << (width - 1), 1 << chance.randrange(width)])
    return (edge + chance.choice([0, 0, 0, 1, 1, -1, -1, 2, 3, -2, 7])) % (1 << width)


def literal(value, type):
    if type == "i1":
        return "true" if value else "false"
    if type in FORMATS:
        return hex(to_bits(value, type))
    return str(value - (value >> 63 << 64))


@cache
def _sources(name, type):
    """The types of the operands from which the op gives `type`."""
    integer, real = type in INTEGERS, type in FORMATS
    family = INTEGERS if integer else list(FORMATS) if real else []
    narrower = [t for t in family if width_of(t) < width_of(type)]
    wider = [t for t in family if width_of(t) > width_of(type)]
    across = ["index"] if integer else INTEGERS * (not real)
    twins = [t for t in TYPES if "index" not in (t, type) and t[1:] == type[1:]]
    return {
        "extsi": narrower * integer,
        "extui": narrower * integer,
        "trunci": wider * integer,
        "extf": narrower * real,
        "truncf": wider * real,
        "index_cast": across,
        "index_castui": across,
        "bitcast": twins,
        "sitofp": INTEGERS * real,
        "uitofp": INTEGERS * real,
        "fptosi": list(FORMATS) * integer,
        "fptoui": list(FORMATS) * integer,
        "cmpi": [*INTEGERS, "index"] * (type == "i1"),
        "cmpf": list(FORMATS) * (type == "i1"),
        "select": [type],
        "addui_extended": [type] * integer,
        # MLIR 22 canonicalizes this op on `index` to IR that does not verify.
        "mulsi_extended": [type] * integer,
    }.get(name, [type] * (real == name.endswith("f")))


@cache
def _parse(shape):
    """A tree of tuples: an op's name, its forced flags and its operands; or a leaf."""

    def convert(node):
        if not isinstance(node, ast.Call):
            return ast.unparse(node)
        name, *flags = re.split(r"_(?=n|exa|eq)", node.func.id)
        return name, flags, [convert(argument) for argument in node.args]

    return convert(ast.parse(shape, mode="eval").body)


class _Mistyped(Exception):
    """The shape does not fit the types that were drawn."""


class Function:
    """A function under construction. It returns each value that nothing uses.

    With the chance `slips`, an op or a variable of a shape becomes another, which makes
    the near misses on which a rule must not fire.
    """

    def __init__(self, chance, form="{}", slips=0.0):
        self.chance, self.form, self.slips = chance, form, slips
        self.lines, self.arguments, self.unused = [], {}, {}
        self.values = {type: [] for type in TYPES}

    def add(self, shape):
        for _ in range(1000):
            type = self.chance.choice(TYPES)
            try:
                typed = self._type(_parse(shape), type, {}, [type])
            except _Mistyped:
                continue
            self._emit(typed, {})
            return
        raise ValueError(f"{shape} has no type")

    def text(self, name):
        def listed(types):
            return ", ".join(map(self.form.format, types))

        inputs, outputs = listed(self.arguments.values()), listed(self.unused.values())
        entry = ", ".join(f"{a}: {listed([t])}" for a, t in self.arguments.items())
        return (
            f'"func.func"() <{{sym_name = "{name}", '
            f"function_type = ({inputs}) -> ({outputs})}}> ({{\n"
            f"^bb0({entry}):\n{''.join(self.lines)}"
            f'  "func.return"({", ".join(self.unused)}) : ({outputs}) -> ()\n'
            "}) : () -> ()\n"
        )

    def _type(self, node, type, chosen, around):
        """`node` with its types. Ops of one name agree, and casts like to go back."""
        slips = self.slips and self.chance.random() < self.slips
        if isinstance(node, str):
            return (self.chance.choice("xyzc") if slips else node), type
        name, flags, operands = node
        for family in (INTEGER_OPS, list(FLOAT_OPS)):
            if slips and name in family:
                name = self.chance.choice(family)
        sources = _sources(name, type)
        if not sources:
            raise _Mistyped
        back = [t for t in around if t in sources and self.chance.random() < 0.6]
        source = chosen.setdefault((name, type), self.chance.choice(back or sources))
        types = ["i1", type, type] if name == "select" else [source] * len(operands)
        typed = [
            self._type(operand, t, chosen, [*around, type])
            for operand, t in zip(operands, types, strict=True)
        ]
        if _COMMUTATIVE.match(name):
            self.chance.shuffle(typed)
        return (name, flags, typed), type

    def _emit(self, typed, bound):
        node, type = typed
        if node in ("x", "y", "z", "b", "k"):
            if typed not in bound:
                bound[typed] = self._leaf(node, type)
            return bound[typed]
        if isinstance(node, str):
            return self._leaf(node, type)
        name, flags, operands = node
        given = [(self._emit(operand, bound), operand[1]) for operand in operands]
        types = [type]
        if name.endswith("_extended"):
            types.append("i1" if name.startswith("add") else type)
        results = self._op(name, given, self._properties(name, flags), types)
        for result, t in zip(results, types, strict=True):
            self.unused[result] = t
        self.values[type].append(results[0])
        return results[0]

    def _leaf(self, leaf, type):
        chance, width = self.chance, width_of(type)
        if leaf in "xyzb":
            if len(self.values[type]) > 3 and chance.random() < 0.8:
                return chance.choice(self.values[type][-6:])
            name = f"%a{len(self.arguments)}"
            self.arguments[name] = type
            self.values[type].append(name)
            return name
        if leaf == "c" or (leaf == "k" and type in FORMATS):
            value = draw(type, chance)
        elif leaf in "ksp":
            count = chance.randrange(width + 1)
            value = (1 << count if leaf == "p" else count) % (1 << width)
        else:
            value = float(leaf) if type in FORMATS else int(leaf) % (1 << width)
        text = literal(value, type)
        if self.form != "{}":
            text = f"dense<{text}> : {self.form.format(type)}"
        elif type != "i1":
            text += f" : {type}"
        return self._op("constant", [], [f"value = {text}"], [type])[0]

    def _properties(self, name, forced):
        def some(*flags):
            drawn = [f for f in flags if f in forced or self.chance.random() < 0.12]
            return drawn or ["none"]

        found = []
        if name in ("addi", "subi", "muli", "shli", "trunci"):
            found += [
                f"overflowFlags = #arith.overflow<{', '.join(some('nsw', 'nuw'))}>"
            ]
        if name in ("divsi", "divui", "shrsi", "shrui") and some("exact") == ["exact"]:
            found += ["isExact"]
        if name in (*FLOAT_OPS, "negf", "cmpf"):
            found += [f"fastmath = #arith.fastmath<{','.join(some('nnan', 'nsz'))}>"]
        if name in ("cmpi", "cmpf"):
            count = 2 if "eq" in forced else 10 if name == "cmpi" else 16
            found += [f"predicate = {self.chance.randrange(count)} : i64"]
        return found

    def _op(self, name, operands, properties, types):
        results = [f"%v{len(self.lines)}_{index}" for index in range(len(types))]
        for operand, _ in operands:
            self.unused.pop(operand, None)
        self.lines.append(
            '  {} = "arith.{}"({}) {}: ({}) -> ({})\n'.format(
                ", ".join(results),
                name,
                ", ".join(operand for operand, _ in operands),
                f"<{{{', '.join(properties)}}}> " if properties else "",
                ", ".join(self.form.format(type) for _, type in operands),
                ", ".join(map(self.form.format, types)),
            )
        )
        return results


def program(chance, bodies, forms=FORMS, slips=0.0):
    """A module with a function `f0`, `f1`, ... for each list of shapes."""
    texts = []
    for index, shapes in enumerate(bodies):
        function = Function(chance, chance.choice(forms), slips)
        for shape in shapes:
            function.add(shape)
        texts.append(function.text(f"f{index}"))
    return f'"builtin.module"() ({{\n{"".join(texts)}}}) : () -> ()\n'
