"""The parameters of a dialect's types and attributes."""

import random
import re

import pytest

from regraft.runtime import functions as fn, parse_attribute, parse_type
from regraft.runtime.rewrite.rules import Undefined

A, T = parse_attribute, parse_type
P, get = fn.param, fn.get_param
SPARSE = "#sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>"
QUANT = "!quant.uniform<i8<-127:127>:f32:1, {2.000000e+00:1,5.000000e-01}>"


def parsed(text):
    return (T if text[0] == "!" else A)(text)


@pytest.mark.parametrize(
    ("text", "path", "read", "expected"),
    [
        ("!torch.vtensor<[2,?],f32>", [0], fn.shape_of_param, [2, -1]),
        ("!torch.vtensor<[2,?],f32>", [-1], fn.type_of_param, T("f32")),
        ("!torch.vtensor", [1], fn.keyword, "unk"),
        ("#stablehlo.dot<>", ["lhs_batching_dimensions"], fn.ints_of_param, []),
        ("#stablehlo.gather<>", ["index_vector_dim"], fn.int_of_param, 0),
        ("!llvm.ptr", [0], fn.int_of_param, 0),
        ("!llvm.array<4 x ptr<1>>", [0], fn.element_of_param, T("!llvm.ptr<1>")),
        ("!llvm.array<0 x f32>", [0], fn.shape_of_param, [0]),
        (
            '!llvm.struct<"ptr", packed (i8, ptr)>',
            [1, 1],
            fn.type_of_param,
            T("!llvm.ptr"),
        ),
        ('!llvm.struct<"ptr", (i8)>', [0], fn.string_of_param, "ptr"),
        ("#linalg.iterator_type<parallel>", [0], fn.keyword, "parallel"),
        ("#sparse_tensor<slice(0, ?, 1)>", [0], fn.shape_of_param, [0, -1, 1]),
        ("#gpu<dim x>", [0], fn.keyword, "x"),
        ('#a.b<"x, y = 1", n = 3 : i32>', ["n"], fn.int_of_param, 3),
        (
            "#a.b<f = (i1, i1) -> i1, g = 1>",
            ["f"],
            fn.type_of_param,
            T("(i1, i1) -> i1"),
        ),
        (
            "#a.b<k = <m = #a.c<[1, -2]>>> : i8",
            ["k", "m", 0],
            fn.ints_of_param,
            [1, -2],
        ),
        ("#m = [1, 2]\n#a.b<k = #m>", ["k"], fn.attr_value, A("[1, 2]")),
        ("#a.b<{order = [1, 0], n = 2}>", ["order"], fn.ints_of_param, [1, 0]),
        (QUANT, [1, 1], fn.float_of_param, 0.5),
        (SPARSE, ["posWidth"], fn.int_of_param, 0),
    ],
)
def test_a_parameter_is_read(text, path, read, expected):
    found = whole = parsed(text)
    for key in path:
        found = get(found, key)
    assert read(found) == expected
    rebuild = fn.type_with_params if text[0] == "!" else fn.attr_with_params
    assert rebuild(whole, fn.params(whole)) is whole


def test_parts_between_marks_are_read():
    levels = fn.params(fn.split_param(get(A(SPARSE), "map"), "->")[1])
    formats = [fn.keyword(fn.split_param(level, ":")[1]) for level in levels]
    assert formats == ["dense", "compressed"]
    parts = fn.split_param(get(T(QUANT), 0), ":")
    assert [fn.param_kind(part) for part in parts] == ["other", "type", "integer"]


@pytest.mark.parametrize(
    "call",
    [
        lambda: get(A("#a.b<sizes = 1, 2>"), "sizes"),
        lambda: get(A("#a.b<a = 1 b = 2>"), "a"),
        lambda: get(A("#a.b<a = 1, a = 2>"), "a"),
        lambda: fn.has_param(A("#a.b<raw a = 1>"), "a"),
        lambda: fn.has_param(A("#a.b<1, offset: 4>"), "offset"),
        lambda: fn.get_param_or(A("#a.b<1, {k = 4}>"), "k", P(0)),
        lambda: fn.get_param_or(A("#stablehlo.dot<>"), "lhs_batching_dims", P(0)),
        lambda: fn.attr_with_param(A("#stablehlo.dot<>"), "lhs_batching_dims", P([0])),
        lambda: fn.params(A("#a.b<1 // 2, 3\n>")),
        lambda: fn.params(A("#a.b<1,, 3>")),
        lambda: fn.params(A("#a<b<c>, d>")),
        lambda: fn.params(T("tensor<2xi8>")),
        lambda: fn.params(get(A("#a.b<[1]x[2]>"), 0)),
        lambda: fn.ints_of_param(get(A("#a.b<[1, ?]>"), 0)),
        lambda: fn.shape_of_param(get(A("#a.b<[-1, ?]>"), 0)),
        lambda: fn.type_of_param(get(get(T('!llvm.struct<"a", (struct<"a">)>'), 1), 0)),
        lambda: fn.keyword_param("a, b"),
        lambda: fn.dialect_type("a.b<c>", []),
    ],
)
def test_what_could_be_wrong_does_not_apply(call):
    with pytest.raises(Undefined):
        call()


def test_an_absent_key_has_a_default_and_can_be_added():
    attr = A("#a.b<m = 1>")
    assert fn.attr_with_params(attr, []) is A("#a.b<>")
    assert fn.attr_with_params(A("#a.b<>"), []) is A("#a.b<>")
    assert not fn.has_param(attr, "n")
    assert fn.get_param_or(attr, "n", P(7)) == P(7)
    assert fn.attr_with_param(attr, "n", P([True, 2])) is A(
        "#a.b<m = 1, n = [true, 2]>"
    )


def test_what_is_built_is_what_mlir_prints(llvm):
    i32, pointer = T("i32"), fn.dialect_type("llvm.ptr", [P(0)])
    array = fn.dialect_type("llvm.array", [fn.shape_and_element_param([4], pointer)])
    fields = [i32, array, T("vector<2x!llvm.ptr>"), T("!llvm.ppc_fp128")]
    storage = fn.join_params([P(T("i8")), P(T("f32"))], ":")
    built = [
        fn.type_with_param(pointer, 0, P(1)),
        fn.dialect_type("llvm.struct", [fn.list_param("()", [*map(P, fields)])]),
        fn.dialect_type(
            "quant.uniform", [storage, fn.join_params([P(0.1), P(3)], ":")]
        ),
        fn.type_with_params(T(QUANT), fn.params(T(QUANT))),
        fn.dialect_attr("gpu.address_space", [fn.keyword_param("workgroup")]),
        fn.attr_with_param(A("#gpu<dim x>"), 0, fn.keyword_param("y")),
        fn.attr_with_param(fn.attr_with_param(A(SPARSE), "crdWidth", P(8)), 1, P(32)),
        fn.dialect_attr("sparse_tensor.encoding", fn.params(A(SPARSE))[::-1]),
    ]
    text = "".join(f'"t.op"() {{v = {x}}} : () -> ()\n' for x in built)
    out = llvm.opt(text, "--mlir-print-local-scope")
    assert [*map(parsed, re.findall(r"\{v = (.*)\} :", out))] == built


def test_dimension_numbers_are_those_of_stablehlo(jax):
    from jax._src.interpreters.mlir import make_ir_context
    from jaxlib.mlir import ir
    from jaxlib.mlir.dialects import stablehlo

    from regraft.runtime.ir.spelling.dialect_forms import KEYS

    rng = random.Random(1)

    def drawn(name):
        keys = KEYS[f"#stablehlo.{name}"]
        if name != "conv":
            lists = {k: rng.sample(range(4), rng.randrange(3)) for k in keys}
            return {k: v if keys[k] == "[]" else len(v) for k, v in lists.items()}
        rank = rng.randrange(2, 13)
        orders = [rng.sample(range(rank), rank) for _ in range(3)]
        values = [value for a, b, *rest in orders for value in (a, b, rest)]
        return dict(zip(keys, values, strict=True))

    with make_ir_context():
        for name in ["dot", "gather", "scatter", "conv"] * 25:
            given = drawn(name)
            theirs = getattr(stablehlo, f"{name.title()}DimensionNumbers").get(
                *given.values()
            )
            items = [fn.keyed_param(key, value) for key, value in given.items()]
            assert fn.params(A(str(theirs))) == items
            ours = fn.dialect_attr(f"stablehlo.{name}", items[::-1])
            assert ours is A(str(theirs))
            assert ir.Attribute.parse(fn.text_of(ours)) == theirs
