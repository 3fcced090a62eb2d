"""Types, attributes and locations come through xDSL as MLIR sees them, or are refused."""

import math
import random
from io import StringIO

import pytest
from xdsl.dialects import builtin
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError

from regraft.codegen import parse_rules
from regraft.runtime import RegraftError, module_pass
from regraft.runtime.bridges.xdsl.parser import Utf8Parser
from regraft.runtime.bridges.xdsl.printer import ExactPrinter
from regraft.runtime.bridges.xdsl.terms import Refused, Terms
from regraft.runtime.ir.spelling.floats import FORMATS
from regraft.runtime.text import parse_attribute
from tests.support.xdsl_modules import context, read

CONTEXT = context()
# The float types of MLIR 22.
FLOATS = {name: format for name, format in FORMATS.items() if name != "f8E5M3FNU"}


def printed(attribute, printer=ExactPrinter):
    stream = StringIO()
    printer(stream).print_attribute(attribute)
    return stream.getvalue()


def as_text(text):
    """`text` after xDSL has read and printed it twice, as on the way to rules and back."""
    for _ in range(2):
        text = printed(Utf8Parser(CONTEXT, text).parse_attribute())
    return text


def in_memory(text):
    """`text` after it has been built in an xDSL module, and a second pass has read it."""
    theirs = Terms(CONTEXT).back(parse_attribute(text))
    return str(Terms(CONTEXT).attribute(theirs))


def seen_by_mlir(llvm, texts):
    ops = "".join(f'"t.op"() {{v = {text}}} : () -> ()\n' for text in texts)
    flags = (
        "--mlir-print-local-scope",
        "--mlir-print-elementsattrs-with-hex-if-larger=-1",
    )
    return llvm.opt(ops, *flags).strip().splitlines()[1:-1]


def assert_unchanged(llvm, texts, results):
    before, after = seen_by_mlir(llvm, texts), seen_by_mlir(llvm, results)
    rows = zip(texts, results, before, after, strict=True)
    for text, result, expected, seen in rows:
        assert seen == expected, f"{text} became {result}"


def bit_patterns(name, rng):
    """Both zeros, the extremes, infinities, NaNs of each kind, and some others."""
    format = FORMATS[name]
    if format.width <= 8:
        return list(range(1 << format.width))
    sign, infinity = 1 << format.width - 1, format.encode(float("inf"))
    special = [0, 1, infinity, infinity + 1, format.encode(float("nan")) + 5, sign - 1]
    special += [format.encode(value) for value in (0.1, 1e-7, 2.0**24 + 2, 1e22)]
    others = [rng.getrandbits(format.width) for _ in range(40)]
    return [*special, *(bits | sign for bits in special), *others]


def scalar_floats(rng):
    for name, format in FLOATS.items():
        yield from (f"0x{bits:X} : {name}" for bits in bit_patterns(name, rng))
        decimals = ["0.0", "0.1", "1.", "1.0e-50", "65520.0", "1.0e39", "1.0e300"]
        # Just over a tie in bf16, which rounding to f32 first would make a tie.
        decimals += ["1.00390625001", "1.00000000000000000000001"]
        decimals += [
            f"{rng.uniform(1, 9):.18f}e{rng.randint(-9, 9)}" for _ in range(20)
        ]
        for decimal in decimals:
            yield f"{decimal} : {name}"
            if format.signed:
                yield f"-{decimal} : {name}"
    yield from ("1.5", "-0.0", "[1.0e300, - 2.5]")


def elements(type, values):
    """Dense attributes of several shapes and lengths, from the literals in `values`."""
    yield from (f"dense<{value}> : tensor<3x2x{type}>" for value in values[:6])
    yield f"dense<{values[1]}> : tensor<{type}>"
    yield f"dense<{values[1]}> : tensor<9999x9999x{type}>"
    yield f"dense<> : tensor<2x0x{type}>"
    yield f"dense<{values[1]}> : tensor<0x{type}>"
    yield f"dense<[[{values[0]}], [{values[1]}]]> : tensor<2x1x{type}>"
    for count in (len(values), 100, 101, 300):
        body = ", ".join((values * count)[:count])
        yield f"dense<[{body}]> : tensor<{count}x{type}>"


def float_elements(rng):
    for name, format in FLOATS.items():
        values = [f"0x{bits:X}" for bits in bit_patterns(name, rng)]
        if format.width % 8 == 0:
            yield f"array<{name}: {', '.join(values)}, 0.1>"
            yield f"array<{name}>"
        if format.width <= 64:
            yield from elements(name, values)
            pairs = [f"({value}, {rng.choice(values)})" for value in values]
            yield from elements(f"complex<{name}>", pairs)
            if format.signed:
                yield f"dense<[0.0, -0.0]> : vector<2x{name}>"
                yield f"dense<[(0.0, 0.0), (0.0, -0.0)]> : tensor<2xcomplex<{name}>>"
    for type in ("f32", "bf16", "f8E4M3FN", "complex<f16>", "i16", "i24", "index"):
        size = {"bf16": 2, "f8E4M3FN": 1, "i16": 2, "i24": 3, "index": 8}.get(type, 4)
        for count in (1, 3, 120):
            data = rng.randbytes(size * count).hex()
            yield f'dense<"0x{data}"> : tensor<{max(count, 3)}x{type}>'


def integers(rng):
    for width in (1, 2, 4, 7, 8, 12, 16, 24, 32, 33, 48, 64, 65, 128, 300):
        half = 1 << width - 1
        for prefix, low, high in (
            ("i", -half, 2 * half - 1),
            ("si", -half, half - 1),
            ("ui", 0, 2 * half - 1),
        ):
            type = f"{prefix}{width}"
            values = [low, high, 0, hex(high), rng.randint(low, high)]
            yield from (f"{value} : {type}" for value in values)
            if width <= 64:
                yield from elements(type, [*map(str, values)])
            if width in (4, 8, 24, 64):
                yield from elements(f"complex<{type}>", [f"({low},{high})", "(0,0)"])
            if width in (8, 16, 32, 64):
                yield f"array<{type}: {low}, {high}>"
    yield from elements("index", ["-9223372036854775808", "9223372036854775807"])
    yield from elements("i1", ["true", "false", "false"])
    yield from ("0 : i0", "-1 : index", "true", "array<i1: true, false>", "[1, -0x10]")
    yield 'dense<"0xA501"> : tensor<9xi1>'
    yield 'dense<"0xFF"> : tensor<200xi1>'


def affine_expression(rng, depth, atoms=("d0", "d1", "s0")):
    if not depth or rng.random() < 0.15:
        return rng.choice([*atoms, *atoms, str(rng.randint(-2, 4))])
    left = affine_expression(rng, depth - 1, atoms)
    operator = rng.choice(["+", "+", "-", "-", "*", "*", "mod", "floordiv", "ceildiv"])
    if operator in "+-":
        right = affine_expression(rng, depth - 1, atoms)
        return rng.choice(["{} {} {}", "({} {} {})", "-({} {} {})"]).format(
            left, operator, right
        )
    right = rng.choice(["s0", *map(str, range(-2, 9))])
    if operator == "*" and rng.random() < 0.4:
        return f"({right} * {left})"
    return f"({left} {operator} {right})"


def affine(rng, count=600):
    for _ in range(count):
        a, b = affine_expression(rng, 4), affine_expression(rng, 2)
        relation = rng.choice([">=", "<=", "=="])
        yield f"affine_map<(d0, d1)[s0] -> ({a}, {b})>"
        yield f"affine_set<(d0, d1)[s0] : ({a} {relation} {b}, {b} {relation} 0)>"
    yield "affine_map<() -> (9223372036854775807 + 1, 4294967296 * 4294967296)>"
    yield from ("affine_map<() -> ()>", "affine_set<(i)[] : ()>")


def others(rng):
    return [
        r'"\00\0A\n\t\"\\é\C3\A9"', r'"\FF\C3"', '""', r'@"a b"::@"\C3\A9"::@c', "unit",
        '{"a b" = 1, "é", z = {}, u = unit}', "[[], [unit], none, i0]",
        "strided<[?, -1], offset: ?>", "strided<[], offset: -3>", "strided<[0], offset: 0>",
        "memref<0x?xf32, strided<[?, 1]>, 3>", "memref<*xi8, 1 : i32>", "memref<f32, 0>",
        'memref<2xf32, "gpu">', "memref<2xf32, {a = -0.0}>", "memref<2xmemref<?xtf32>>",
        "memref<2xf32, affine_map<(i)[n] -> ((i + n) * 2)>, #gpu.address_space<private>>",
        "tensor<0x0x8xf80, 0xFF800000 : f32>", "tensor<2xf128, dense<[0.0, -0.0]> : vector<2xf32>>",
        "tensor<*xcomplex<si3>>", "tensor<?xvector<[2]x3x[4]xindex>>", "vector<f32>",
        "dense<1.5> : vector<[4]xf16>", "dense<[1, 2]> : memref<2xi8>", "dense<[[], []]> : tensor<2x0xi8>",
        "dense< [1.5e+2, // a > b\n - 2.0E-1] > : tensor<2xf32>",
        "tuple<>", "() -> (() -> (i1, i1))", "((i1) -> ()) -> tuple<none>",
        "#t.a", "#t.a<>", "!t.a<>", '#t.a<"#x >", (i) -> [j]>', "#t<a 1>",
        "loc(unknown)", 'loc("é\\22":0:4294967295)', 'loc("n")', 'loc("n"("f":1:2))',
        'loc(callsite("a" at callsite("b":1:1 at unknown)))', 'loc(fused["a", fused["b", "c"]])', "loc(fused[])",
        "#complex.number<:f32 16777218.0, -0.0> : complex<f32>",
        "#complex.number<:f16 0.1, 1.0e-7> : complex<f16>",
    ]  # fmt: skip


FAMILIES = [scalar_floats, float_elements, integers, affine, others]


@pytest.mark.parametrize("family", FAMILIES)
def test_text_comes_through_unchanged(family, llvm):
    texts = list(family(random.Random(0)))
    assert_unchanged(llvm, texts, [*map(as_text, texts)])


@pytest.mark.parametrize("family", FAMILIES)
def test_what_a_pass_builds_is_read_back_unchanged(family, llvm):
    results = {}
    for text in family(random.Random(1)):
        value = parse_attribute(text)
        try:
            results[str(value)] = in_memory(text)
        except Refused:
            assert math.isnan(value.value) or value.type.width > 64
    assert_unchanged(llvm, [*results], [*results.values()])


@pytest.mark.parametrize(
    "text",
    [
        "0.1 : f32", "1.0e-3 : bf16", "16777218.0 : f32", "0xFF800000 : f32", "0.333333333333 : f64",
        "1 : f32", "dense<[1, -20]> : tensor<2xf32>", "dense<[(1.0, 2.5)]> : tensor<1xcomplex<f16>>",
        "dense<[true, false]> : vector<2xi1>", "dense<[[255], [1]]> : tensor<2x1xi8>", "array<f64: 0.1, -0.0>",
        f"dense<{list(range(101))}> : tensor<101xi32>", "dense<-1> : tensor<2x2xi24>",
        "affine_map<(i, j)[n] -> (2 * i - 1, 1 + j + 2, i - j * 3, -n, i * 1 + 0, 7 mod 4)>",
        "affine_set<(i)[n] : (i >= n, i - 1 == 0, i <= 0, 0 <= n)>",
    ],
)  # fmt: skip
def test_what_xdsl_gets_right_is_held_and_spelled_its_way(text):
    theirs = Parser(CONTEXT, text).parse_attribute()
    assert Utf8Parser(CONTEXT, text).parse_attribute() == theirs
    assert printed(theirs) == printed(theirs, Printer)


@pytest.mark.parametrize(
    "text",
    [
        "dense<1> : tensor<2xi128>", "dense<1.0> : tensor<2xf80>", 'dense<"a"> : tensor<2x!t.string>',
        "sparse<[[0]], [1]> : tensor<2xi8>", "distinct[0]<1>", '"a" : i32', "#t.a<1> : i32",
        'loc("f":1:2 to :5)', 'loc("f":1)', 'loc(fused<"m">["a"])', "#t.a<dense_resource<blob> : tensor<1xi8>>",
        # These are not valid MLIR.
        "-0x7F : f32", "0x1FFFF : f16", "1.5 : i32", "1 : none", "- : f32", "array<f32: 1.0,>", "dense<1",
        "dense<[1, 2, 3]> : tensor<2xi8>", "dense<256> : tensor<2xi8>", 'dense<"0x000000"> : tensor<2xi16>',
        "affine_map<(i, j) -> (i * j)>", "affine_set<(i) : (i > 0)>", '"' + "never closed " * 9,
    ],
)  # fmt: skip
def test_what_xdsl_cannot_hold_is_a_located_error(text):
    with pytest.raises(ParseError):
        Utf8Parser(CONTEXT, f'"t.op"() {{v = {text}}} : () -> ()').parse_module()


def parse_v(definitions, value, after=""):
    text = f'{definitions}\n"t.op"() {{v = {value}}} : () -> ()\n{after}'
    return Utf8Parser(CONTEXT, text).parse_module().body.block.first_op.attributes["v"]


def test_aliases_are_written_out_in_an_unknown_dialects_attribute():
    value = parse_v("#a = 1 : i8\n!a = f32", '#t.x<#a, !a, "#a", #a.b, #ab, #a<c>>')
    assert printed(value) == '#t.x<1 : i8, f32, "#a", #a.b, #ab, #a<c>>'
    with pytest.raises(ParseError, match="'#later' is defined after"):
        parse_v("", "#t.x<#later>", "#later = loc(unknown)")
    doubling = "".join(f"#a{n + 1} = #t.x<#a{n}, #a{n}>\n" for n in range(60))
    with pytest.raises(ParseError, match="too long"):
        parse_v(f"#a0 = 1\n{doubling}", "#a60")


def test_a_long_splat_holds_one_element():
    text = "dense<1.500000e+00> : tensor<65536x65536xf32>"
    assert len(parse_v("", text).data.data) == 4
    assert as_text(text) == in_memory(text) == text


def apply(rules, ctx, module):
    module_pass(parse_rules(rules))().apply(ctx, module)
    return list(module.body.block.ops)


def building(text):
    return f'Pattern => replace op<t.a> with op<t.b> {{v = attr<"{text}">}};'


def test_a_pass_builds_infinite_elements():
    rules = building("dense<0xFF800000> : tensor<2xf32>")
    [op] = apply(rules, *read('"t.a"() : () -> ()'))
    assert op.attributes["v"].get_values() == (float("-inf"),) * 2


def test_a_pass_refuses_to_build_a_float_that_xdsl_would_round():
    rules = building("0x3FFF0000000000000000000000000001 : f128")
    with pytest.raises(RegraftError, match=r"<module>:2:3: .* cannot hold these bits"):
        apply(rules, *read('"t.a"() : () -> ()'))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("0.0 : f32", "-0.0 : f32"),
        ("0x7FC00000 : f32", "0x7FC00001 : f32"),
        ("[0x7FC00000 : f32]", "[0xFFC00000 : f32]"),
        ("dense<0.0> : vector<2xf32>", "dense<[0.0, -0.0]> : vector<2xf32>"),
    ],
)
def test_a_pass_tells_floats_apart_by_their_bits(one, other):
    ops = "".join(f'"t.a"() {{v = {text}}} : () -> ()\n' for text in (one, other, one))
    ctx, module = read(ops)
    middle = list(module.body.block.ops)[1]
    rules = f'Pattern => erase op<t.a> {{v = attr<"{one}">}};'
    assert apply(rules, ctx, module) == [middle]


def test_a_pass_reads_booleans_as_xdsl_stores_them():
    values = [number % 3 == 0 for number in range(120)]
    type = builtin.TensorType(builtin.i1, [120])
    theirs = builtin.DenseIntOrFPElementsAttr.from_list(type, values)
    assert [e.value for e in Terms(CONTEXT).attribute(theirs).elements()] == values


def test_a_built_attribute_names_the_modules_resource():
    ctx, module = read("""
"t.a"() {v = dense_resource<kept_blob> : tensor<2xi8>} : () -> ()
{-# dialect_resources: {builtin: {kept_blob: "0x010000000102"}} #-}""")
    [op] = apply(building("dense_resource<kept_blob> : tensor<1x2xi8>"), ctx, module)
    assert op.attributes["v"].resource_handle.data == "kept_blob"
