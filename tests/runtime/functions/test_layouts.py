"""Strides, memory spaces, encodings and scalable sizes."""

import random
import re

import pytest

from regraft.runtime import functions as fn, parse_attribute, parse_type
from regraft.runtime.rewrite.rules import Undefined

A, T = parse_attribute, parse_type
Q = fn.dynamic()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("f32", [0]),
        ("2x3x4xf32", [12, 4, 1, 0]),
        ("2x?x4xf32", [Q, 4, 1, 0]),
        ("2x2xf32, strided<[-1, ?], offset: ?>", [-1, Q, Q]),
        ("2x2xf32, affine_map<(i, j)[s] -> ((i + 2) * 4 + j * s)>", [4, Q, 8]),
        ("2x2xf32, affine_map<(i, j) -> (j, i)>", None),
        ("2xf32, affine_map<(i) -> (i floordiv 2)>", None),
        ("*xf32", None),
    ],
)
def test_strides_and_offset(text, expected):
    type = T(f"memref<{text}>")
    assert fn.is_strided(type) == bool(expected)
    assert not expected or [*fn.strides_of(type), fn.offset_of(type)] == expected


def test_strides_are_those_that_mlir_finds(llvm):
    rng, types = random.Random(1), []

    def term(depth):
        if not depth:
            return rng.choice(["d0", "d1", "d0", "d1", "s0", "3", "-2"])
        a, b, by = term(depth - 1), term(rng.randrange(depth)), rng.choice("234")
        return rng.choice([f"({a} + {b})", f"({a} - {b})", f"{a} * {by}", f"{a} * s1"])

    for _ in range(200):
        sizes = "".join(rng.choice(["0x", "1x", "3x", "5x", "?x"]) for _ in "ab")
        layout = f", affine_map<(d0, d1)[s0, s1] -> ({term(3)})>"
        types.append(T(f"memref<{sizes}f32{layout * (rng.random() < 0.8)}>"))
    text = "".join(f"""func.func @f{n}(%m: {type}) {{
          %b, %r:5 = memref.extract_strided_metadata %m : {type}
            -> memref<f32>, index, index, index, index, index
          "t.use"(%r#3, %r#4, %r#0) : (index, index, index) -> ()
          return }}\n""" for n, type in enumerate(types))
    uses = re.findall(r'"t.use"\((.*?)\)', llvm.opt(text, "--canonicalize"))
    for type, used in zip(types, uses, strict=True):
        found = [re.match(r"%c(-?\d+)", value) for value in used.split(", ")]
        expected = [int(constant[1]) if constant else Q for constant in found]
        assert [*fn.strides_of(type), fn.offset_of(type)] == expected, type


def test_each_part_is_built_and_the_others_are_kept():
    layout = fn.strided_attr([Q, -1], Q)
    full = T('memref<2x3xf32, strided<[?, -1], offset: ?>, "s">')
    assert fn.memref_type_with_layout([2, 3], T("f32"), layout, A('"s"')) is full
    assert fn.with_layout(full, fn.identity_map(2)) is T('memref<2x3xf32, "s">')
    assert fn.with_memory_space(full, A("0")) is T(f"memref<2x3xf32, {layout}>")
    for changed in fn.with_shape(full, [4, 4]), fn.with_element_type(full, T("i8")):
        assert (fn.layout_of(changed), fn.memory_space(changed)) == (layout, A('"s"'))
    assert fn.with_layout(T("memref<2xi8>"), A("#a.b")) is T("memref<2xi8, #a.b>")

    tensor = fn.with_encoding(T("tensor<2xf32>"), A("#a.b"))
    assert fn.encoding_of(fn.with_shape(tensor, [3, 4])) is A("#a.b")
    assert fn.with_element_type(tensor, T("i8")) is T("tensor<2xi8, #a.b>")

    vector = fn.scalable_vector_type([2, 4], T("f32"), [False, True])
    assert vector is T("vector<2x[4]xf32>")
    assert fn.scalable_dims(fn.with_shape(vector, [1, 8])) == [False, True]


@pytest.mark.parametrize(
    "call",
    [
        lambda: fn.with_layout(T("memref<2xi8>"), A("1")),
        lambda: fn.with_layout(T("memref<2xi8>"), A("strided<[1, 1]>")),
        lambda: fn.with_memory_space(T("memref<2xi8>"), A("strided<[1]>")),
        lambda: fn.with_encoding(T("tensor<*xi8>"), A("1")),
        lambda: fn.strided_attr([Q * 2], 0),
    ],
)
def test_what_mlir_refuses_does_not_apply(call):
    with pytest.raises(Undefined):
        call()
