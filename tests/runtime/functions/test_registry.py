"""Every function keeps to its signature, on awkward arguments of the declared types."""

import math
import random

import pytest

from regraft.runtime import Rewriter, functions as fn
from regraft.runtime.functions.registry import Builtin, builtins
from regraft.runtime.functions.support import DECLARED
from regraft.runtime.ir import Block, Operation, Region, Value
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.types import Type
from regraft.runtime.rewrite.rules import Undefined
from regraft.runtime.text import parse_attribute, parse_ir, parse_type

TYPES = """i0; i1; i8; ui8; si64; index; f16; f80; f4E2M1FN; f8E8M0FNU; none; complex<f32>
; tensor<2xi8>; tensor<0xf32>; tensor<?xi8>; tensor<*xf32>; tensor<2xcomplex<f32>>
; tensor<2x!a.b>; vector<[2]xi1>; memref<2xf32, strided<[1]>>; (i1) -> i8; tuple<>; !a.b
; !a.b<[1], a = i8>; !llvm.array<2 x ptr>; memref<*xf32>; tensor<2xi8, "e">"""
ATTRIBUTES = f"""true; -1 : i8; 0 : i0; 0x7FC00000 : f32; 1.0 : f128; "a"; unit; i8; []
; [1, "a"]; [1.0 : f32, 2.0 : f32]; {{a}}; array<i1: true>; array<f32: 1.0>; @a::@b
; dense<1> : tensor<2xi8>; dense<[1.0, 2.0]> : tensor<2xf32>; dense<> : tensor<0xi8>
; dense<"a"> : tensor<2x!a.b>; dense<(1.0, 2.0)> : tensor<complex<f32>>
; dense<1> : tensor<999999999999xi8>; dense<[{"1, " * 9000}1]> : tensor<2xi8>
; affine_map<(i)[s] -> (i + 1, s)>; affine_set<(i) : (i >= 0)>; loc("a":1:2); #a.b
; affine_map<(i, j) -> (j, i)>; affine_map<(i, j) -> (0, j)>; affine_map<() -> ()>
; #arith.fastmath<fast>; #arith.overflow<bad>; #a.b<"{{}}">; #gpu<dim x>; #a.b<>"""
IR = """%r:2 = "a.b"() ({ ^a(%x: i8): "a.c"(%x, %x) {a} : (i8, i8) -> () ^b: },
    {}, { ^a: }) : () -> (i8, f32)"""
CLASSES = {"Int": int, "Float": float, "Bool": bool, "String": str, "T": int}
CLASSES |= {"U": int, "V": int, "Block": Block, "Region": Region}
CLASSES |= {"AffineExpr": fn.AffineExpr, "Parameter": fn.Parameter}
CLASSES |= {"Attr": Attribute, "Type": Type, "Value": Value, "Op": Operation}

OPERATORS = [
    Builtin(name, name, (type, type), type, False, "")
    for type, names in {"Int": "mul div rem shl shr", "Float": "fdiv frem"}.items()
    for name in names.split()
] + [
    Builtin("at", "at", ("List<T>", "Int"), "T", False, ""),
    Builtin("to_float", "to_float", ("Int",), "Float", False, ""),
]
OVERLOADS = [b for each in builtins().values() for b in each if b.rewriter != "edits"]


@pytest.fixture(scope="module")
def samples():
    ops = parse_ir(IR).walk()
    regions = [region for op in ops for region in op.regions]
    return {
        "Int": [0, 1, 2, -1, -3, 8, 2**31, 2**64, -(2**70), 2**20000, -(2**20000)],
        **dict.fromkeys("TUV", (0, 1)),
        "Float": [0.0, -0.0, 1.5, -2.5, 1e308, 5e-324, math.inf, -math.inf, math.nan],
        "Bool": [False, True],
        "String": ["", "a", "nsw", "fast", "arith.overflow", "a.b", "{}", "é>"],
        "Type": [parse_type(text.strip()) for text in TYPES.split(";")],
        "Attr": [parse_attribute(text.strip()) for text in ATTRIBUTES.split(";")],
        "AffineExpr": fn.map_results(
            parse_attribute("affine_map<(i, j)[s] -> (j, s, 0, -2, i + s, i mod s)>")
        ),
        "Parameter": fn.params(
            parse_type(
                '!a.b<1, [2, ?], 4xf32, *, "s", a:b, (i8), #a.b<c>, {k = 1}, k = 1.0>'
            )
        ),
        "Op": [*ops, Operation("a.detached")],
        "Value": [value for op in ops for value in (*op.operands, *op.results)],
        "Region": [*regions, Region()],
        "Block": [Block(), *(block for region in regions for block in region.blocks)],
    }


def draw(type, samples, chance):
    if type.startswith("List<"):
        return [draw(type[5:-1], samples, chance) for _ in range(chance.randrange(3))]
    if type.startswith("("):
        return tuple(draw(part, samples, chance) for part in type[1:-1].split(", "))
    return chance.choice(samples[type])


def conforms(value, type):
    if type.startswith("List<"):
        return isinstance(value, list) and all(conforms(v, type[5:-1]) for v in value)
    if type.startswith("("):
        parts = type[1:-1].split(", ")
        return all(conforms(*pair) for pair in zip(value, parts, strict=True))
    return isinstance(value, CLASSES[type]) and (type == "Bool") == (
        isinstance(value, bool)
    )


@pytest.mark.parametrize("builtin", OVERLOADS + OPERATORS, ids=lambda b: b.python)
def test_gives_its_type_or_does_not_apply(builtin, samples):
    chance, reasons = random.Random(1), []
    for _ in range(60 * len(builtin.parameters) ** 2):
        arguments = [draw(type, samples, chance) for type in builtin.parameters]
        arguments[:0] = [Rewriter()] * (builtin.rewriter == "asks")
        try:
            result = getattr(fn, builtin.python)(*arguments)
        except Undefined as why:
            reasons.append(str(why))
        else:
            assert conforms(result, builtin.result)
    assert not (builtin.total and reasons)
    assert all(0 < len(reason) < 300 for reason in reasons)


def test_overloads_that_need_no_conversion_come_first():
    for overloads in builtins().values():
        signatures = [builtin.parameters for builtin in overloads]
        assert len(set(signatures)) == len(signatures)
        for index, types in enumerate(signatures):
            converted = [{"Int": "Float", "Op": "Value"}.get(t, t) for t in types]
            assert tuple(converted) not in signatures[:index]


def test_a_union_is_two_overloads():
    assert [builtin.signature for builtin in builtins()["arguments"]] == [
        "arguments(body: Region) -> List<Value>",
        "arguments(body: Block) -> List<Value>",
    ]


def test_no_function_hides_another():
    assert all(
        getattr(fn, function.__name__) is function for _, function, *_ in DECLARED
    )
