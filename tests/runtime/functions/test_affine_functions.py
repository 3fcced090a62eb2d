"""Affine expressions, maps and sets, as rules and Python take them apart and build them."""

import operator
import random
import re

import pytest

from regraft.runtime import functions as fn, parse_attribute
from regraft.runtime.rewrite.rules import Undefined


def a_map(text):
    return parse_attribute(f"affine_map<{text}>")


OPERATORS = {
    "+": fn.expr_add,
    "-": fn.expr_sub,
    "*": fn.expr_mul,
    "floordiv": fn.expr_floor_div,
    "ceildiv": fn.expr_ceil_div,
    "mod": fn.expr_mod,
}


def drawn(rng, depth, dims=True):
    """A random expression as text, and as the functions build it."""
    if not depth or rng.random() < 0.15:
        n, letter = rng.randrange(2), rng.choice("ddsc" if dims else "sccc")
        if letter == "c":
            n = rng.choice([1, 2, 3, 4, 8, -1, -2])
            return f"({n})", fn.constant_expr(n)
        return f"{letter}{n}", (fn.dim_expr if letter == "d" else fn.symbol_expr)(n)
    sign = rng.choice(["+", *OPERATORS])
    a, x = drawn(rng, depth - 1, dims)
    b, y = drawn(rng, depth - 1, dims) if sign in "+-" else drawn(rng, 0, False)
    return f"({a} {sign} {b})", OPERATORS[sign](x, y)


def test_what_is_built_is_what_mlir_reads(llvm):
    rng, head, cases = random.Random(1), "(d0, d1)[s0, s1]", []
    for _ in range(500):
        (a, x), (b, y), (c, z) = drawn(rng, 4), drawn(rng, 2), drawn(rng, 2)
        cases.append((f"affine_map<{head} -> ({a})>", fn.map_attr_of(2, 2, [x])))
        built = fn.set_attr(2, 2, [(y, True), (z, False)])
        cases.append((f"affine_set<{head} : ({b} == 0, {c} >= 0)>", built))
    text = "".join(f'"t.op"() {{v = {text}}} : () -> ()\n' for text, _ in cases)
    for _ in range(3):
        text = llvm.opt(text, "--mlir-print-local-scope")
    assert re.findall(r"\{v = (.*)\} :", text) == [str(built) for _, built in cases]


def test_an_expression_is_the_sum_of_its_parts():
    arithmetic = {"add": operator.add, "mul": operator.mul, "mod": operator.mod}
    arithmetic |= {"floordiv": operator.floordiv, "ceildiv": fn.ceil_div}
    point = {"dim": [7, -5], "symbol": [3, 2]}

    def value(e):
        kind = fn.expr_kind(e)
        if kind in arithmetic:
            return arithmetic[kind](value(fn.expr_lhs(e)), value(fn.expr_rhs(e)))
        return point[kind][fn.expr_position(e)] if kind in point else fn.expr_value(e)

    rng = random.Random(2)
    for _ in range(300):
        text, e = drawn(rng, 3)
        if "mod (-" not in text:
            assert value(e) == fn.evaluate(e, *point.values())


@pytest.mark.parametrize(
    ("function", "given", "expected"),
    [
        (fn.identity_map, [2], "(i, j) -> (i, j)"),
        (fn.minor_identity_map, [3, 1], "(i, j, k) -> (k)"),
        (fn.inverse_map, ["(i, j, k) -> (j, k, i)"], "(a, b, c) -> (c, a, b)"),
        (fn.inverse_map, ["(i, j) -> (i + j, j, j, i)"], "(a, b, c, d) -> (d, b)"),
        (fn.inverse_projection, ["(i, j, k) -> (k, 0, i)"], "(a, b, c) -> (c, 0, a)"),
        (fn.drop_results, ["(i)[s] -> (i, s, 1)", [2, 0]], "(i)[s] -> (s)"),
        (
            fn.compose,
            ["(i)[s] -> (i + s)", "()[t] -> (t * 2)"],
            "()[s, t] -> (t*2 + s)",
        ),
        (
            lambda *maps: fn.concat_maps([*maps]),
            ["(i, j)[s] -> (j, s)", "(i)[t] -> (i + t)"],
            "(i, j)[s, t] -> (j, s, i + t)",
        ),
    ],
)
def test_maps_are_built(function, given, expected):
    given = [a_map(x) if isinstance(x, str) else x for x in given]
    assert function(*given) is a_map(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(i, j) -> (i, j)", "1111"),
        ("(i, j) -> (j)", "0101"),
        ("(i, j) -> (i)", "0001"),
        ("(i, j) -> (j, i)", "0011"),
        ("(i, j) -> (j, j)", "0000"),
        ("(i)[s] -> (i)", "1000"),
    ],
)
def test_maps_are_told_apart(text, expected):
    tests = fn.is_identity_map, fn.is_minor_identity_map, fn.is_permutation_map
    found = [test(a_map(text)) for test in (*tests, fn.is_projected_permutation)]
    assert found == [digit == "1" for digit in expected]


@pytest.mark.parametrize(
    "call",
    [
        lambda: fn.inverse_map(a_map("(i, j) -> (i, i)")),
        lambda: fn.inverse_projection(a_map("(i, j) -> (i, i)")),
        lambda: fn.inverse_projection(a_map("(i, j) -> (i, 1)")),
        lambda: fn.expr_mul(fn.dim_expr(0), fn.dim_expr(1)),
        lambda: fn.map_attr_of(1, 0, [fn.dim_expr(1)]),
        lambda: fn.evaluate(fn.dim_expr(0), [2**63], []),
        lambda: fn.drop_results(a_map("(i) -> (i)"), [1]),
    ],
)
def test_what_has_no_value_does_not_apply(call):
    with pytest.raises(Undefined):
        call()


RULES = """
Function Depth(e: AffineExpr) -> Int
  => 0 if expr_kind(e) == "dim" or expr_kind(e) == "constant"
  else 1 + max(Depth(expr_lhs(e)), Depth(expr_rhs(e)));
Constraint Twice(e: AffineExpr) -> AffineExpr python [{ return e * 2 }];
Pattern Shift {
  let root = op<t.a> {map = m: Attr};
  let e = map_results(m)[0];
  let twice = Twice(e);
  where e != dim_expr(0) and Depth(e) == 2;
  replace root with op<t.b> {
    map = map_attr(1, 1, [1 - e, -mod(twice, 4), floor_div(e, symbol_expr(0)) * 3]),
    set = set_attr(1, 0, [(substitute(e, [dim_expr(0) + 1], []), true)])
  };
}
Pattern Plain {
  let root = op<t.c> {map = m: Attr};
  where floor_div(map_results(m)[0] + 1, 2) == dim_expr(0);
  erase root;
}
Pattern Proved {
  let root = op<arith.addi>(x: Value, op<arith.constant> {value = c: Attr});
  where evaluate(ceil_div(dim_expr(0) * 2 + signed(c), 2), [0], []) == 0;
  where floor_div(dim_expr(0), 2) != constant_expr(signed(c));
  replace root with x;
}
"""


def test_rules_compute_with_expressions(workspace):
    ir = '"t.a"() {map = affine_map<(i) -> (i * 3 + 1)>} : () -> ()'
    workspace.write({"r.pdll": RULES, "in.mlir": ir})
    status, out, err = workspace.regraft("apply", "r.pdll", "in.mlir")
    assert (status, err) == (0, "")
    e = "(i * 3 + 1)"
    assert str(a_map(f"(i)[s] -> (1-{e}, -({e}*2 mod 4), ({e} floordiv s)*3)")) in out
    assert "affine_set<(d0) : ((d0 + 1) * 3 + 1 == 0)>" in out


def test_a_constraint_may_be_called_affine_expr(workspace):
    rules = """Constraint AffineExpr(v: Value) { v is op<t.e>; }
    Pattern => erase op<t.a>(_: AffineExpr);"""
    workspace.write({"r.pdll": rules})
    assert workspace.regraft("check", "r.pdll").status == 0
