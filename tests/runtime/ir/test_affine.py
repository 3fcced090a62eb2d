"""Affine expressions, maps and sets: their structure, and MLIR's simplifications."""

import functools
import itertools
import random
import re

import pytest

from regraft.runtime import RegraftError, parse_attribute, parse_ir, print_ir
from regraft.runtime.ir.affine import (
    AffineMapAttr,
    Constant,
    Constraint,
    Dim,
    IntegerSetAttr,
    Symbol,
)

HEAD = "(d0, d1)[s0, s1]"
d0, d1, s0 = Dim(0), Dim(1), Symbol(0)


def a_map(results):
    return f"affine_map<{HEAD} -> ({results})>"


def expression(rng, depth, names=("d0", "d0", "d1", "s0", "s1")):
    if not depth or rng.random() < 0.1:
        return rng.choice(
            [*names, *rng.sample(["0", "1", "2", "3", "4", "8", "-2", "-4"], 2)]
        )
    a, b = (expression(rng, depth - 1, names) for _ in "ab")
    by = rng.choice(["2", "2", "4", "3", "1", "-1", "-2", "0", "s0", "(s0 + s1)"])
    return rng.choice(
        [
            *(f"({a} + {b})", f"({a} - {b})", f"{a} + {b}", f"-{a}"),
            *(f"({a} * {by})", f"({by} * ({a}))", f"(({a}) * {by} + {a})"),
            *(f"({a} floordiv {by})", f"({a} ceildiv {by})", f"({a} mod {by})"),
            f"({b} + {a} - (({a}) floordiv {by}) * {by})",
        ]
    )


def random_literals(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        a, b = expression(rng, 3), expression(rng, 2)
        yield a_map(a)
        yield f"affine_set<{HEAD} : ({b} {rng.choice(['>=', '<=', '=='])} {a})>"


def module_of(texts):
    return "".join(f'"t.op"() {{v = {text}}} : () -> ()\n' for text in texts)


def printed_by(llvm, texts):
    out = llvm.opt(module_of(texts), "--mlir-print-local-scope")
    return re.findall(r"\{v = (.*)\} :", out)


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("s1 + 3 * d1", "d1 * 3 + s1"),
        ("d1 + d0, s1 * s0", "d0 + d1, s0 * s1"),
        ("1 + d0 + s0 - 4", "d0 + s0 - 3"),
        ("d0 * 3 - d0, d1 - d1", "d0 * 2, 0"),
        ("(d0 + 1) * 2", "(d0 + 1) * 2"),
        ("d0 - (d0 floordiv 8) * 8", "d0 mod 8"),
        ("(d0 * 8 + d1) floordiv 4", "d0 * 2 + d1 floordiv 4"),
        ("(d0 * 8 + d1) mod 4, d0 mod 8 mod 2", "d1 mod 4, d0 mod 2"),
        ("-7 floordiv 2, -7 ceildiv 2, -7 mod 2", "-4, -3, 1"),
        ("1 floordiv 0, 5 mod -2", "1 floordiv 0, 5 mod -2"),
        ("d1 + (d0 + s0)", "d0 + d1 + s0"),
        ("9223372036854775807 + 1", "9223372036854775807 + 1"),
        ("-9223372036854775807 - 1", "(-9223372036854775807 - 1)"),
        # MLIR 22 reads this as `d0 mod 4`, which has other values.
        ("d0 + ((d0 floordiv 4) * 4 - 1)", "d0 + (d0 floordiv 4) * 4 - 1"),
    ],
)
def test_a_map_is_simplified(written, printed):
    assert str(parse_attribute(a_map(written))) == a_map(printed)
    assert parse_attribute(a_map(written)) is parse_attribute(a_map(printed))


def test_a_constraint_compares_with_zero():
    found = parse_attribute("affine_set<(i)[n] : (i <= n, i == 3)>")
    assert str(found) == "affine_set<(d0)[s0] : (-d0 + s0 >= 0, d0 - 3 == 0)>"
    assert found is IntegerSetAttr(1, 1, [Constraint(s0 - d0), (d0 - 3, True)])
    assert found.contains([3], [3])
    assert not found.contains([3], [2])
    assert not found.contains([4], [9])


def test_a_literal_is_what_mlir_prints_for_it(llvm):
    texts = [*random_literals(0, 700)]
    printed = printed_by(llvm, texts)
    for text, theirs in zip(texts, printed, strict=True):
        assert parse_attribute(text) is parse_attribute(theirs), text
    # MLIR simplifies some of its own text further, so it gets a few more turns.
    for _ in range(4):
        printed = printed_by(llvm, printed)
    assert [str(parse_attribute(text)) for text in texts] == printed


def test_mlir_reads_a_printed_file_as_it_read_the_original(llvm):
    texts = {parse_attribute(text): text for text in random_literals(1, 300)}
    original = module_of(texts.values())
    flag = "--mlir-print-local-scope"
    assert llvm.opt(print_ir(parse_ir(original)), flag) == llvm.opt(original, flag)


def test_simplifying_keeps_the_value():
    rng, compared = random.Random(2), 0
    for _ in range(500):
        text = expression(rng, 3)
        if "ceildiv" in text or re.search(r"mod [-0]", text):
            continue
        point = {name: rng.randint(1, 40) for name in ("d0", "d1", "s0", "s1")}
        try:
            value = eval(text.replace("floordiv", "//").replace("mod", "%"), {}, point)
        except ZeroDivisionError:
            continue
        values = [*point.values()]
        assert parse_attribute(a_map(text)).evaluate(values[:2], values[2:]) == [value]
        compared += 1
    assert compared > 150


def test_expressions_are_built_and_taken_apart():
    [result] = parse_attribute("affine_map<(i)[n] -> (n + i ceildiv 4)>").results
    assert result is d0.ceildiv(4) + s0
    assert (result.kind, result.lhs.kind, result.rhs) == ("+", "ceildiv", s0)
    assert [*result.walk()] == [d0, Constant(4), result.lhs, s0, result]
    assert [*(d0 + d1 + 2).terms()] == [d0, d1, Constant(2)]
    assert result.substitute([d1 * 8], [Constant(1)]) is d1 * 2 + 1
    assert result.evaluate([5], [10]) == 12


def test_a_composed_map_gives_what_the_two_give_in_turn():
    outer = AffineMapAttr(2, 1, [d0 + d1 * s0, d1 // 2])
    inner = AffineMapAttr(1, 1, [d0 % 3, d0 * 4 + s0])
    composed = outer.compose(inner)
    assert (composed.rank, composed.symbols) == (1, 2)
    for i, m, n in itertools.product(range(-3, 4), repeat=3):
        expected = outer.evaluate(inner.evaluate([i], [n]), [m])
        assert composed.evaluate([i], [m, n]) == expected


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: d0 * d1, "not affine"),
        (lambda: s0 % d0, "not affine"),
        (lambda: d0 + (1 << 63), "64 bits"),
        (lambda: (d0 // s0).evaluate([1], [0]), "has no value"),
        (lambda: (d0 * 4).evaluate([1 << 62]), "has no value"),
        (lambda: d1.evaluate([1]), "no value"),
        (lambda: AffineMapAttr(1, 0, [d1]), "not declared"),
        (
            lambda: AffineMapAttr(2, 0, []).compose(AffineMapAttr(1, 0, [0])),
            "2 results",
        ),
    ],
)
def test_what_mlir_does_not_have_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_composing_cannot_make_a_vast_expression():
    found = AffineMapAttr(1, 0, [d0 // 3 + d0 % 5])
    with pytest.raises(ValueError, match="at most 100000 operators"):
        functools.reduce(AffineMapAttr.compose, [found] * 40)


def test_a_long_sum_needs_no_stack():
    total = " + ".join(f"(d0 floordiv {n}) * 2" for n in range(2, 20_000))
    found = parse_attribute(a_map(f"({total}) floordiv 2"))
    assert found.evaluate([6, 0], [0, 0]) == [3 + 2 + 1 + 1 + 1]
    assert str(found).endswith("+ d0 floordiv 19999)>")


def test_a_product_of_dimensions_is_a_located_error():
    with pytest.raises(RegraftError, match=r"1:25: error: this '\*' is not affine"):
        parse_attribute("affine_map<(i, j) -> (i * j)>")
