"""What the built-in functions give, and what they say when they do not apply."""

import math
import re

import pytest

from regraft.runtime import functions as fn
from regraft.runtime.rewrite.rules import Undefined
from regraft.runtime.text import parse_attribute, parse_ir, parse_type, print_ir

A, T = parse_attribute, parse_type
NAN, INF = math.nan, math.inf
FAST, NSW = A("#arith.fastmath<fast>"), A("#arith.overflow<nsw>")

GIVES = [
    (fn.signed, [A("255 : i8")], -1),
    (fn.signed, [A("200 : ui8")], -56),
    (fn.signed, [A("true")], -1),
    (fn.unsigned, [A("dense<-1> : vector<4xi8>")], 255),
    (fn.unsigned, [A("-1 : index")], 2**64 - 1),
    (fn.float_of, [A("dense<0.1> : tensor<2xf32>")], 0.10000000149011612),
    (fn.bits, [A("-0.0 : f32")], 0x80000000),
    (fn.is_int_attr, [A("dense<[1, 2]> : tensor<2xi8>")], False),
    (fn.is_float_attr, [A("1.0 : f128")], False),
    (fn.splat, [A("dense<[3, 3]> : tensor<2xi8>")], A("3 : i8")),
    (fn.ints, [A("array<i32: 1, -2>")], [1, -2]),
    (fn.ints, [A("[1, true, 200 : ui8]")], [1, 1, 200]),
    (fn.ints, [A("dense<7> : tensor<1x2xi8>")], [7, 7]),
    (fn.symbol_path, [A("@a::@b")], ["a", "b"]),
    (fn.get_entry, [A("{k = 1}"), "k"], A("1")),
    (fn.map_dims, [A("affine_map<(i, j) -> (j, i)>")], [1, 0]),
    (fn.map_attr, [3, [2, 0]], A("affine_map<(i, j, k) -> (k, i)>")),
    (fn.int_attr, [300, T("i8")], A("44 : i8")),
    (fn.int_attr, [-1, T("vector<2xi1>")], A("dense<true> : vector<2xi1>")),
    (fn.float_attr, [65520.0, T("f16")], A("0x7C00 : f16")),
    (fn.float_attr, [-0.0, T("tensor<f32>")], A("dense<-0.0> : tensor<f32>")),
    # Through an f64, this would round twice, and end at 2**60.
    (fn.float_attr_of_int, [2**60 + 2**36 + 1, T("f32")], A("0x5D800001 : f32")),
    (fn.bits_attr, [-(2**31), T("f32")], A("-0.0 : f32")),
    (fn.ints_attr, [[1, 0]], A("array<i64: 1, 0>")),
    (fn.typed_ints_attr, [[1, 257], T("i8")], A("array<i8: 1, 1>")),
    (fn.typed_ints_attr, [[1, 2], T("vector<2xi8>")], A("dense<[1,2]> : vector<2xi8>")),
    (fn.dense_attr, [[A("1")], T("tensor<3xi64>")], A("dense<1> : tensor<3xi64>")),
    (fn.enum_cases, [A("#arith.fastmath<none>")], []),
    (fn.enum_cases, [A("#gpu<dim x>")], ["x"]),
    (fn.enum_cases, [A("#demo.bits<a | b>")], ["a", "b"]),
    (fn.has_flag, [FAST, "nnan"], True),
    (fn.has_flag, [FAST, "fast"], True),
    (fn.has_flag, [A("#arith.fastmath<nnan>"), "fast"], False),
    (fn.has_flag, [NSW, "nuw"], False),
    (fn.has_flag, [NSW, "none"], False),
    (fn.common_flags, [FAST, A("#arith.fastmath<nsz>")], A("#arith.fastmath<nsz>")),
    (fn.common_flags, [NSW, A("#arith.overflow<nuw>")], A("#arith.overflow<none>")),
    (fn.with_cases, [A("#gpu<dim x>"), ["y"]], A("#gpu<dim y>")),
    (fn.enum_attr, ["llvm.fastmath", fn.enum_cases(FAST)], A("#llvm.fastmath<fast>")),
    (fn.width, [T("index")], 64),
    (fn.shape, [T("memref<?x4xf32>")], [-1, 4]),
    (fn.has_static_shape, [T("tensor<*xf32>")], False),
    (fn.scalar_type, [T("complex<f32>")], T("complex<f32>")),
    (fn.element_type_of_attr, [A("array<i16>")], T("i16")),
    (fn.with_element_type, [T("f32"), T("i1")], T("i1")),
    (fn.with_element_type, [T("vector<[4]xf32>"), T("i1")], T("vector<[4]xi1>")),
    (fn.with_shape, [T("memref<4xi8, 1>"), [-1, 2]], T("memref<?x2xi8, 1>")),
    (fn.int_type_with_sign, [8, False], T("ui8")),
    (fn.result_types, [T("(i1) -> (i8, f32)")], [T("i8"), T("f32")]),
    (fn.div, [-7, 2], -3),
    (fn.div, [7, -2], -3),
    (fn.rem, [-7, 2], -1),
    (fn.floor_div, [-7, 2], -4),
    (fn.ceil_div, [7, 2], 4),
    (fn.shl, [0, 2**80], 0),
    (fn.shr, [-5, 2**80], -1),
    (fn.power, [-1, 2**80 + 1], -1),
    (fn.frem, [-7.0, 2.0], -1.0),
    (fn.frem, [INF, 2.0], NAN),
    (fn.min_float, [0.0, -0.0], -0.0),
    (fn.max_float, [-0.0, 0.0], 0.0),
    (fn.min_float, [1.0, NAN], NAN),
    (fn.max_float, [NAN, 1.0], NAN),
    (fn.ceil, [-0.5], -0.0),
    (fn.floor, [-0.5], -1.0),
    (fn.int_of_float, [-1.9], -1),
    (fn.is_close, [INF, INF, 0.0], True),
    (fn.is_pow2, [0], False),
    (fn.log2, [9], 3),
    (fn.trailing_zeros, [-8], 3),
    (fn.popcount, [11], 3),
    (fn.at, [[1, 2], -1], 2),
    (fn.contains, [[NAN], NAN], False),
    (fn.is_permutation, [[1, 1]], False),
    (fn.permute, [["a", "b", "c"], [2, 0, 1]], ["c", "a", "b"]),
    (fn.inverse_permutation, [[2, 0, 1]], [1, 2, 0]),
    (fn.broadcast_shape, [[2, -1, -1, 1], [1, 4, 0]], [2, -1, 4, 0]),
]

FAILS = [
    (fn.signed, [A('"x"')], '"x" is not an integer'),
    (fn.float_of, [A("1.0 : f80")], "is not a float of at most 64 bits"),
    (fn.splat, [A("1")], "1 : i64 is not a splat"),
    (fn.ints, [A("dense<1> : tensor<65537xi8>")], "more than 65536 elements"),
    (fn.ints, [A('[1, "a"]')], "does not hold only integers"),
    (fn.int_attr, [1, T("tensor<?xi8>")], "static shape"),
    (fn.int_attr, [1, T("f32")], "'f32'"),
    (fn.rank, [T("i32")], "i32 has no rank"),
    (fn.width, [T("vector<2xi8>")], "vector<2xi8> has no width"),
    (fn.has_flag, [NSW, "nws"], "'nws' is not a flag of #arith.overflow<>"),
    (fn.common_flags, [NSW, FAST], "are of different enums"),
    (fn.enum_attr, ["a.b", ["x> : i1"]], "cannot be a case"),
    (fn.div, [2**60000, 0], "an integer of 60001 bits is divided by zero"),
    (fn.fdiv, [1.0, -0.0], "1.0 is divided by zero"),
    (fn.shl, [1, 65536], "more than 65536 bits"),
    (fn.mul, [2**40000, 2**40000], "more than 65536 bits"),
    (fn.power, [3, 10**30], "more than 65536 bits"),
    (fn.range_to, [10**30], "more than 65536 elements"),
    (fn.at, [[1], 1], "there is no index 1 among 1"),
    (fn.permute, [[1, 2], [0, 2]], "[0, 2] is not a permutation of 2 elements"),
    (fn.broadcast_shape, [[2, 3], [2]], "[2, 3] and [2] do not broadcast"),
    (fn.present, [None], "absent"),
]


def name(value):
    return getattr(value, "__name__", "")


@pytest.mark.parametrize(("function", "arguments", "expected"), GIVES, ids=name)
def test_gives(function, arguments, expected):
    # The text tells the zeros apart, and lets NaN equal itself.
    assert repr(function(*arguments)) == repr(expected)


@pytest.mark.parametrize(("function", "arguments", "why"), FAILS, ids=name)
def test_does_not_apply(function, arguments, why):
    with pytest.raises(Undefined, match=re.escape(why)):
        function(*arguments)


def test_kinds():
    types = ["i1", "index", "bf16", "tensor<*xi1>", "memref<i1>", "() -> ()", "none"]
    assert [fn.kind_of(T(text)) for text in [*types, "!llvm.ptr<1>"]] == (
        [
            "integer",
            "index",
            "float",
            "tensor",
            "memref",
            "function",
            "none",
            "llvm.ptr",
        ]
    )
    attributes = ["true", '"a"', "unit", "i1", "[]", "array<i1>", "{}", "@a"]
    attributes += ["affine_map<() -> ()>", "loc(unknown)", "#gpu<dim x>", "#a<b<c>>"]
    assert [fn.kind_of(A(text)) for text in attributes] == (
        [
            "integer",
            "string",
            "unit",
            "type",
            "array",
            "dense_array",
            "dictionary",
            "symbol",
            "affine_map",
            "loc",
            "gpu.dim",
            "a.b",
        ]
    )


@pytest.mark.parametrize(
    "enum", ["arith.fastmath", "llvm.fastmath", "arith.overflow", "llvm.overflow"]
)
def test_flags_are_built_as_mlir_prints_them(llvm, enum):
    flags = sorted(fn.enum_cases(FAST)) if "fast" in enum else ["nuw", "nsw"]
    subsets = [flags[start:] for start in range(len(flags) + 1)] + [flags[:-1]]
    built = fn.array_attr([fn.enum_attr(enum, subset) for subset in subsets])
    assert str(built) in llvm.opt(f'"a.b"() {{flags = {built}}} : () -> ()')


LOOP = """
%n = "a.n"() {k = 1} : () -> i8
%r:2 = "a.loop"(%n) <{p}> ({
^bb0(%i: i8):
  %x = "a.add"(%i, %i) : (i8, i8) -> i8
  "a.yield"(%x) : (i8) -> ()
}, {}) : (i8) -> (i8, i8)
"a.use"(%r#1) : (i8) -> ()
"""


def test_ops_and_values():
    module = parse_ir(LOOP)
    before = print_ir(module)
    _, n, loop, add, end, use = module.walk()
    body, empty = loop.regions
    [i] = fn.arguments(body)
    assert fn.terminator(body) is end
    assert fn.parent(end) is loop
    assert fn.has_attr(loop, "p")
    assert fn.get_attr(n, "k") is A("1")
    assert fn.is_block_argument(i)
    assert not fn.has_one_use(i)
    assert fn.op_has_one_use(loop)
    assert not fn.op_is_unused(loop)
    assert fn.is_unused(fn.results(loop)[0])
    assert fn.defining_op(fn.operands(end)[0]) is add
    for scope in (loop, body):
        values = [*n.results, i, *add.results, loop.results[0]]
        outside = [fn.is_defined_outside(value, scope) for value in values]
        assert outside == [True, False, False, True]
        assert fn.is_inside(add, scope)
        assert not fn.is_inside(loop, scope)
    assert fn.is_inside(add, module)
    assert not fn.is_inside(add, empty)
    assert fn.is_before(n, use)
    assert not fn.is_before(use, n)
    assert not fn.is_before(n, add)
    assert (fn.op_count(body), fn.block_count(empty)) == (2, 0)
    with pytest.raises(Undefined, match="does not have exactly one block"):
        fn.terminator(empty)
    with pytest.raises(Undefined, match=r"'builtin\.module' is not inside an op"):
        fn.parent(module)
    assert print_ir(module) == before
