"""Every function keeps to its signature, on awkward arguments of the declared types."""

import math
import random

import pytest

from regraft.runtime import functions as fn
from regraft.runtime.functions.registry import Builtin, builtins
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.core import Block, Operation, Region, Value
from regraft.runtime.ir.types import Type
from regraft.runtime.rewrite.rules import Undefined
from regraft.runtime.text import parse_attribute, parse_ir, parse_type

TYPES = """i0; i1; i8; ui8; si64; index; f16; f80; f4E2M1FN; f8E8M0FNU; none; complex<f32>
; tensor<2xi8>; tensor<0xf32>; tensor<?xi8>; tensor<*xf32>; tensor<2xcomplex<f32>>
; tensor<2x!a.b>; vector<[2]xi1>; memref<2xf32, strided<[1]>>; (i1) -> i8; tuple<>; !a.b"""
ATTRIBUTES = f"""true; -1 : i8; 0 : i0; 0x7FC00000 : f32; 1.0 : f128; "a"; unit; i8; []
; [1, "a"]; [1.0 : f32, 2.0 : f32]; {{a}}; array<i1: true>; array<f32: 1.0>; @a::@b
; dense<1> : tensor<2xi8>; dense<[1.0, 2.0]> : tensor<2xf32>; dense<> : tensor<0xi8>
; dense<"a"> : tensor<2x!a.b>; dense<(1.0, 2.0)> : tensor<complex<f32>>
; dense<1> : tensor<999999999999xi8>; dense<[{"1, " * 9000}1]> : tensor<2xi8>
; affine_map<(i)[s] -> (i + 1, s)>; affine_set<(i) : (i >= 0)>; loc("a":1:2); #a.b
; #arith.fastmath<fast>; #arith.overflow<bad>; #a.b<"{{}}">; #gpu<dim x>; #a.b<>"""
IR = """%r:2 = "a.b"() ({ ^a(%x: i8): "a.c"(%x, %x) {a} : (i8, i8) -> () ^b: },
    {}, { ^a: }) : () -> (i8, f32)"""
CLASSES = {"Int": int, "Float": float, "Bool": bool, "String": str, "T": int}
CLASSES |= {"Attr": Attribute, "Type": Type, "Value": Value, "Op": Operation}

OPERATORS = [
    Builtin(name, name, (type, type), type, False, "")
    for type, names in {"Int": "mul div rem shl shr", "Float": "fdiv frem"}.items()
    for name in names.split()
] + [
    Builtin("at", "at", ("List<T>", "Int"), "T", False, ""),
    Builtin("to_float", "to_float", ("Int",), "Float", False, ""),
]
OVERLOADS = [builtin for overloads in builtins().values() for builtin in overloads]


@pytest.fixture(scope="module")
def samples():
    ops = parse_ir(IR).walk()
    regions = [region for op in ops for region in op.regions]
    return {
        "Int": [0, 1, 2, -1, -3, 8, 2**31, 2**64, -(2**70), 2**20000, -(2**20000)],
        "T": [0, 1],
        "Float": [0.0, -0.0, 1.5, -2.5, 1e308, 5e-324, math.inf, -math.inf, math.nan],
        "Bool": [False, True],
        "String": ["", "a", "nsw", "fast", "arith.overflow", "a.b", "{}", "é>"],
        "Type": [parse_type(text.strip()) for text in TYPES.split(";")],
        "Attr": [parse_attribute(text.strip()) for text in ATTRIBUTES.split(";")],
        "Op": [*ops, Operation("a.detached")],
        "Value": [value for op in ops for value in (*op.operands, *op.results)],
        "Region": [*regions, Region()],
        "Block": [Block(), *(block for region in regions for block in region.blocks)],
    }


def draw(type, samples, chance):
    if type.startswith("List<"):
        return chance.choices(samples[type[5:-1]], k=chance.randrange(3))
    return chance.choice(samples[type])


def conforms(value, type):
    if type.startswith("List<"):
        return isinstance(value, list) and all(conforms(v, type[5:-1]) for v in value)
    return isinstance(value, CLASSES[type]) and (type == "Bool") == (
        isinstance(value, bool)
    )


@pytest.mark.parametrize("builtin", OVERLOADS + OPERATORS, ids=lambda b: b.python)
def test_gives_its_type_or_does_not_apply(builtin, samples):
    chance, reasons = random.Random(1), []
    for _ in range(60 * len(builtin.parameters) ** 2):
        arguments = [draw(type, samples, chance) for type in builtin.parameters]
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
