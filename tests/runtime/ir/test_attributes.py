import pytest

from regraft.runtime import RegraftError, parse_attribute

CANONICAL = [
    "true",
    "unit",
    "1 : i8",
    "1 : si8",
    "255 : ui8",
    "1 : index",
    "0.000000e+00 : f32",
    "-0.000000e+00 : f32",
    "0x7FC00000 : f32",
    "0x7FC00001 : f32",
    '"a\\22\\FF"',
    '"a" : i32',
    "i32",
    '@a::@"b c"',
    "[1, 2 : i8, []]",
    '{a, "b c" = 1 : i8}',
    "array<i32>",
    "array<i1: true, false>",
    "dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>",
    "dense_resource<blob> : tensor<2xi8>",
    "affine_map<(d0)[s0] -> (d0 * 2 + s0)>",
    "affine_set<(d0) : (d0 - 1 >= 0)>",
    "distinct[0]<>",
    "distinct[1]<>",
    "#demo.mode<fast> : i32",
    'loc("a.c":1:2)',
]


@pytest.mark.parametrize("text", CANONICAL)
def test_an_attribute_prints_as_it_was_written(text):
    assert str(parse_attribute(text)) == text


def test_different_values_are_different_objects():
    assert len({parse_attribute(text) for text in CANONICAL}) == len(CANONICAL)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("255 : i8", "-1 : i8"),
        ("0x10", "16 : i64"),
        ("1 : i1", "true"),
        ("1.5", "1.50e0 : f64"),
        ("1.0 : f32", "0x3F800000 : f32"),
        ('"\\41"', '"A"'),
        ('@"a"', "@a"),
        ("{b = unit, a = 1}", "{a = 1 : i64, b}"),
        ("dense<[7, 7]> : tensor<2xi8>", "dense<7> : tensor<2xi8>"),
        ('dense<"0x0102"> : tensor<2xi8>', "dense<[1, 2]> : tensor<2xi8>"),
        ("affine_map<(i)[n]->(i+n)>", "affine_map<(d0)[s0] -> (d0 + s0)>"),
        ("#demo.mode< a,b >", "#demo.mode<a, b>"),
        ("#one = 1\n[#one]", "[1]"),
    ],
)
def test_equal_values_are_one_object(one, other):
    assert parse_attribute(one) is parse_attribute(other)


@pytest.mark.parametrize("text", CANONICAL)
def test_an_entry_has_the_same_value_each_time(text):
    entries = parse_attribute(f"{{a = {text}, b={text} , c = {text}}}").entries
    assert set(entries.values()) == {parse_attribute(text)}


def test_a_long_dense_body_stays_text_until_it_is_looked_at():
    body = ",".join(["1"] * 20_000)
    attribute = parse_attribute(f"dense<[{body}]> : tensor<20000xi8>")
    assert body in str(attribute)
    assert attribute.splat is parse_attribute("1 : i8")


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("{a = 256 : i8}", 6, "the integer is out of range for 'i8'"),
        ("1 : f32", 1, "an integer is not a value of 'f32'; add a '.0'"),
        ("{a, a = 1}", 5, "the attribute 'a' is given twice"),
        ('"open', 1, "this string is not closed"),
        ('"\\q"', 1, "unknown escape in a string"),
        ("[1 2]", 4, "expected ',' or ']', found '2'"),
        ("affine_map<(i) -> (j)>", 20, "'j' is not a dimension or symbol"),
        ("{a = " * 1001, 5001, "attributes and types nest at most 1000 deep"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_attribute_is_located(text, column, message):
    with pytest.raises(RegraftError) as caught:
        parse_attribute(text)
    [error] = caught.value.diagnostics
    assert (error.place.column, error.message) == (column, message)
