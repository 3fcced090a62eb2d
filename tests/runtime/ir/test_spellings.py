"""A literal is the attribute that MLIR prints for it, however it was written."""

import random
import re

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import (
    RegraftError,
    apply_greedy,
    functions as fn,
    parse_attribute,
    parse_ir,
    print_ir,
)
from regraft.runtime.ir.spelling.flags import KNOWN


def op_with(text):
    return f'"t.op"() {{v = {text}}} : () -> ()\n'


def printed_by(llvm, texts):
    out = llvm.opt("".join(map(op_with, texts)), "--mlir-print-local-scope")
    return re.findall(r"\{v = (.*)\} :", out)


SPELLINGS = {
    "#arith.fastmath<ninf, nnan, ninf>": "#arith.fastmath<nnan,ninf>",
    '#arith<overflow<none, "nuw">>': "#arith.overflow<nuw>",
    "#llvm.fastmath<nsz, fast>": "#llvm.fastmath<fast>",
    "#spirv.memory_access<Aligned | Volatile>": "#spirv.memory_access<Volatile|Aligned>",
    "#omp<clause_map_flags from|to>": "#omp<clause_map_flags to|from>",
    "#t<box<1>>": "#t.box<1>",
    "affine_map<(i)[n] -> (1 + n + i)>": "affine_map<(d0)[s0] -> (d0 + s0 + 1)>",
    "1.0e999 : f4E2M1FN": "0x0 : f4E2M1FN",
    "-1.0e999 : f6E3M2FN": "0x20 : f6E3M2FN",
    "1.0e99 : f4E2M1FN": "6.000000e+00 : f4E2M1FN",
    "1.0e999 : f8E4M3FN": "0x7F : f8E4M3FN",
    "sparse<[], []> : tensor<3xi8>": "sparse<> : tensor<3xi8>",
    "sparse<[[2, 2]], [255]> : tensor<3x3xi8>": "sparse<2, -1> : tensor<3x3xi8>",
    'sparse<[0, 2], "0x0708"> : vector<3xi8>': "sparse<[0, 2], [7, 8]> : vector<3xi8>",
    "sparse<[[0], [1]], [(1, 2), (1, 2)]> : tensor<2xcomplex<i8>>": (
        "sparse<[[0], [1]], (1,2)> : tensor<2xcomplex<i8>>"
    ),
    'sparse<[[1]], ["a,]"]> : tensor<2x!t.s>': 'sparse<1, "a,]"> : tensor<2x!t.s>',
}


@pytest.mark.parametrize(("written", "printed"), SPELLINGS.items())
def test_a_literal_in_a_rule_matches_what_is_printed_for_it(written, printed):
    literal = written.replace('"', '\\"')
    rules = parse_rules(f'Pattern => erase op<t.op> {{v = attr<"{literal}">}};')
    module = parse_ir(op_with(printed) + op_with("unit"))
    apply_greedy(module, rules)
    assert print_ir(module) == print_ir(parse_ir(op_with("unit")))


def test_those_are_mlirs_spellings(llvm):
    assert printed_by(llvm, SPELLINGS) == [*SPELLINGS.values()]


def test_flags_are_printed_as_mlir_prints_them(llvm):
    rng, texts = random.Random(0), []
    for flags in KNOWN.values():
        names = [*flags.order.split(), flags.none, *flags.group[0].split()]
        choices = [flags.order.split()[::-1], [flags.none]]
        choices += [rng.choices(names, k=rng.randint(1, 5)) for _ in range(20)]
        texts += [f"{flags.opening}{flags.separator.join(c)}>" for c in choices]
    assert [str(parse_attribute(text)) for text in texts] == printed_by(llvm, texts)


def test_flags_that_are_not_known_keep_their_order():
    for text in ("#arith.overflow<nuw, later>", "#t.flags<b, a>"):
        assert str(parse_attribute(text)) == text


def test_built_flags_have_their_dialects_separator():
    name = "spirv.function_control"
    assert str(fn.enum_attr(name, ["Pure", "Inline"])) == f"#{name}<Inline|Pure>"
    assert str(fn.enum_attr(name, [])) == f"#{name}<None>"


@pytest.mark.parametrize(
    ("first", "text"),
    [
        ("#first.a< 1,2 >", "#first.a<1, 2>"),
        ("#first<b< k=-1.5e-3:f32 >>", "#first.b<k = -1.5e-3 : f32>"),
        ("#first<  mode   x>", "#first<mode x>"),
        ("[!first.c<tensor<4 x ? x f32>>]", "[!first.c<tensor<4x?xf32>>]"),
        ("!llvm.array<77xptr>", "!llvm.array<77 x ptr>"),
        ("!llvm.func<i77(i8,...)>", "!llvm.func<i77 (i8, ...)>"),
        (
            '#first.d<"a,b",@x::@y,(i)->(i+1)>',
            '#first.d<"a,b", @x::@y, (i) -> (i + 1)>',
        ),
        ("#first.e<!first.f<1> =2>", "#first.e<!first.f<1> = 2>"),
        ("#one = 1:i8\n#first.g<[#one]>", "#first.g<[1 : i8]>"),
    ],
)
def test_text_does_not_depend_on_the_first_spelling(first, text):
    attribute = parse_attribute(first)
    assert parse_attribute(text) is attribute
    assert fn.text_of(attribute) == text


def test_a_file_is_printed_in_its_own_spelling():
    texts = [
        '%0 = "t.op"() {v = #own.a<1,2> : i8} : () -> tensor<2x!own<b<x,y>>>',
        '%0 = "t.op"() {v = #own.a< 1, 2 > : i8} : () -> tensor<2x!own.b<x, y>>',
    ]
    modules = [*map(parse_ir, texts)]
    for text, module in zip(texts, modules, strict=True):
        assert text in print_ir(module)
        assert text in print_ir(module.clone())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sparse<[[1, 0]], 3> : tensor<4x4xf16>", "an integer is not a value of 'f16'"),
        ("sparse<[[1, 0]], 3> : tensor<4xi8>", "is a list of 1 numbers"),
        ("sparse<[1, 0], 3> : tensor<4x4xi8>", "is a list of 2 numbers"),
        ("sparse<[[1, 0], [1]], 3> : tensor<4x4xi8>", "do not fit"),
        ("sparse<[[1, 4]], 3> : tensor<4x4xi8>", "the index 4 is outside"),
        ("sparse<-1, 3> : tensor<4xi8>", "the index -1 is outside"),
        ("sparse<[1.0], 3> : tensor<4xi8>", "a float is not a value of 'i64'"),
        ("sparse<[0, 1], [3]> : tensor<4xi8>", "a list of 2"),
        ("sparse<[0], [[3]]> : tensor<4xi8>", "a list of 1"),
        ("sparse<[0], 300> : tensor<4xi8>", "out of range"),
        ("sparse<[0]> : tensor<4xi8>", "indices and then values"),
        ("sparse<[0], 1, 2> : tensor<4xi8>", "indices and then values"),
        ("sparse<[0], > : tensor<4xi8>", "needs elements"),
        ("sparse<0, 1> : tensor<?xi8>", "static shape"),
    ],
)
def test_a_malformed_sparse_attribute_is_a_located_error(text, message):
    with pytest.raises(RegraftError, match=f"in.mlir:1:15: error: .*{message}"):
        parse_ir(op_with(text), "in.mlir")


@pytest.mark.parametrize(
    "text",
    [
        "sparse<[[1, 1], [1, 1]], [1, 2]> : tensor<2x2xi8>",
        "sparse<[[]], 5> : tensor<i8>",
    ],
)
def test_sparse_values_that_mlir_cannot_print_are_kept(text):
    assert str(parse_attribute(text)) == text


def test_an_unknown_op_keeps_its_empty_properties():
    lines = [
        '%0 = "t.a"() <{}> : () -> i1',
        '%1 = "t.a"() : () -> i1',
        '%2 = "t.a"() <{}> : () -> i1',
        '"t.b"(%0) <{}> ({',
    ]
    module = parse_ir("\n".join([*lines, "}) {gone} : (i1) -> ()"]))
    rule = "Pattern { let b = op<t.b> {gone}; rewrite b with { unset b {gone}; }; }"
    apply_greedy(module, parse_rules(rule))
    text = print_ir(module.clone())
    assert [line.strip() for line in text.splitlines()[1:5]] == lines
    assert "gone" not in text
