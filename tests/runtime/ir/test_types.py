import pytest

from regraft.runtime import (
    FloatType,
    IntegerType,
    RegraftError,
    TensorType,
    parse_type,
)

CANONICAL = [
    "i1",
    "si8",
    "ui64",
    "index",
    "none",
    "bf16",
    "f8E4M3FN",
    "complex<f32>",
    "tuple<>",
    "tuple<i1, tuple<f32>>",
    "tensor<f32>",
    "tensor<*xf32>",
    "tensor<0x?x4xi8>",
    'tensor<4xf32, "encoding">',
    "vector<2x[4]xi1>",
    "memref<?xf32, strided<[?], offset: 2>, 1 : i32>",
    "memref<4x4xf32, affine_map<(d0, d1) -> (d1, d0)>>",
    "() -> ()",
    "(i1) -> ((i1) -> i1)",
    '!demo.pair<"a>", (i1) -> i1>',
]


@pytest.mark.parametrize("text", CANONICAL)
def test_a_type_prints_as_it_was_written(text):
    assert str(parse_type(text)) == text


def test_different_types_are_different_objects():
    assert len({parse_type(text) for text in CANONICAL}) == len(CANONICAL)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("tensor < 4 x ? x f32 >", "tensor<4x?xf32>"),
        ("(i1) -> (i1)", "(i1) -> i1"),
        ("memref<4xf32, affine_map<(i) -> (i)>, 0>", "memref<4xf32>"),
        ("!demo.box< 4 x i8 >", "!demo.box<4xi8>"),
        ("!demo<box<i8>>", "!demo.box<i8>"),
        ("!byte = i8\n!demo.box<!byte>", "!demo.box<i8>"),
    ],
)
def test_spelling_makes_no_difference(one, other):
    assert parse_type(one) is parse_type(other)


def test_a_built_type_is_the_parsed_one():
    type = TensorType([2, -1], FloatType("f32"))
    assert type is parse_type("tensor<2x?xf32>")
    assert type.with_element(IntegerType(8)) is parse_type("tensor<2x?xi8>")
    with pytest.raises(AttributeError, match="immutable"):
        type.shape = ()


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("int", 1, "expected a type, found 'int'"),
        ("i99999999", 1, "an integer type has 0 to 16777215 bits"),
        ("vector<?xi1>", 1, "a vector's sizes must be positive constants"),
        ("tensor<4xnone>", 1, "a tensor cannot hold 'none'"),
        ("tensor<4xf32", 13, "expected '>', found the end of the text"),
        ("!demo.box<(>", 12, "expected ')', found '>'"),
        ("!byte", 1, "undefined alias '!byte'"),
        ("tuple<" * 1001, 6006, "attributes and types nest at most 1000 deep"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_type_is_located(text, column, message):
    with pytest.raises(RegraftError) as caught:
        parse_type(text)
    [error] = caught.value.diagnostics
    assert (error.place.column, error.message) == (column, message)


def test_types_nest_to_the_limit():
    text = "tuple<" * 1000 + ">" * 1000
    assert str(parse_type(text)) == text
