"""Random modules, which must mean the same to mlir-opt after reading and printing."""

import itertools
import random

import pytest

from regraft.runtime import parse_ir, print_ir, verify

ALIASES = "#map = affine_map<(i)[n] -> (i floordiv 2 + n)>\n!row = tensor<?xf32>\n"
TYPES = ["i1", "i32", "index", "!row", "!t.box<i8>", "vector<[4]xf16>", "tuple<i1>"]
SCALARS = [
    "unit",
    "#map",
    "!row",
    "#t.mode<a, b>",
    '"é\\0A}>"',
    "@a::@b",
    "array<i16: -1, 2>",
    "dense<[1.5, -0.0]> : tensor<2xbf16>",
    "dense<(1, 2)> : tensor<complex<i8>>",
]
LOCATIONS = ["", "", "", " loc(#late)", ' loc("a.c":1:2)', ' loc(fused["x", "y"])']


class Writer:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.names = (f"%v{number}" for number in itertools.count())

    def attribute(self, depth):
        rng = self.rng
        match rng.randrange(6 if depth else 4):
            case 0:
                return (
                    f"{rng.randint(-128, 255)} : {rng.choice(['i8', 'i77', 'index'])}"
                )
            case 1:
                type = rng.choice(["f16", "bf16", "f32", "f64", "f80", "f8E4M3FN"])
                return f"{rng.uniform(-9, 9) * 10 ** rng.randint(-9, 2):e} : {type}"
            case 4:
                return f"[{self.attribute(depth - 1)}, {self.attribute(depth - 1)}]"
            case 5:
                return self.dictionary(depth - 1)
        return rng.choice(SCALARS)

    def dictionary(self, depth=2):
        names = self.rng.sample(["a", "b.c", '"d e"'], self.rng.randint(1, 2))
        return f"{{{', '.join(f'{n} = {self.attribute(depth)}' for n in names)}}}"

    def op(self, name, results, values, depth, successors=""):
        rng = self.rng
        operands = rng.choices(values, k=rng.randrange(4)) if values else []
        text = (
            f"{name}:{len(results)} = " if results[1:] else f"{name} = " * len(results)
        )
        text += f'"t.op"({", ".join(use for use, _ in operands)}){successors}'
        if rng.random() < 0.2:
            text += f" <{self.dictionary()}>"
        if depth and rng.random() < 0.2:
            regions = [self.region(values, depth - 1) for _ in range(rng.randint(1, 2))]
            text += f" ({', '.join(regions)})"
        if rng.random() < 0.2:
            text += f" {self.dictionary()}"
        inputs = ", ".join(type for _, type in operands)
        return f"{text} : ({inputs}) -> ({', '.join(results)}){rng.choice(LOCATIONS)}\n"

    def ops(self, values, depth, in_any_order):
        rng, plans, lines = self.rng, [], []
        for _ in range(rng.randint(1, 8)):
            name = next(self.names)
            types = rng.choices(TYPES[: rng.choice([1, 7])], k=rng.choice([0, 1, 1, 2]))
            uses = [f"{name}#{n}" if n else name for n in range(len(types))]
            plans.append((name, types, list(zip(uses, types, strict=True))))
        for name, types, defined in plans:
            lines.append(self.op(name, types, values, depth))
            values = values + defined
        if in_any_order:
            rng.shuffle(lines)
        return "".join(lines)

    def region(self, values, depth):
        rng, text = self.rng, ""
        count = rng.choice([0, 1, 1, 3])
        for number in range(count):
            arguments = [(next(self.names), t) for t in rng.sample(TYPES, number)]
            text += f"^b{number}({', '.join(map(': '.join, arguments))}):\n"
            text += self.ops(values + arguments, depth, in_any_order=False)
            if count > 1:
                text += self.op("", [], values, 0, f"[^b{rng.randint(1, 2)}]")
        return f"{{\n{text}}}"


def module(seed):
    body = Writer(seed).ops([], 2, in_any_order=True)
    return f'{ALIASES}{body}#late = loc("late.c":3:4)\n'


@pytest.mark.parametrize("seed", range(12))
def test_mlir_sees_the_same_module(llvm, seed):
    flags = ("--mlir-print-op-generic", "--mlir-print-debuginfo")
    # In ASCII, since MLIR counts columns in bytes.
    text = module(seed).replace("é", "\\C3\\A9")
    ours = print_ir(parse_ir(text, "<stdin>"), locations=True)
    assert llvm.opt(ours, *flags) == llvm.opt(text, *flags)


@pytest.mark.parametrize("seed", range(30))
def test_layout_makes_no_difference(seed):
    """On one line no op takes the reader's short path."""
    text = module(seed)
    read = parse_ir(text)
    verify(read)
    printed = print_ir(read)
    assert print_ir(parse_ir(text.replace("\n", " "))) == printed
    assert print_ir(parse_ir(printed)) == printed
