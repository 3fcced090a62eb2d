"""Folds under the greedy driver. The materializer declines 100 and more."""

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import (
    IntegerAttr,
    IntegerType,
    Materializer,
    RegraftError,
    UnitAttr,
    apply_greedy,
)
from tests.support.rewriting import Program, fold, integer, rename, rules


def folding_to(*answer, in_place=False):
    """A fold of `t.f`. In `answer`, "x" is its operand and "self" its last result."""

    def body(op, rewriter):
        if in_place:
            rewriter.set_attr(op, "folded", UnitAttr())
        named = {"x": op.operands[0], "self": op.results[-1]}
        return [integer(a) if isinstance(a, int) else named.get(a, a) for a in answer]

    return fold("f", body)


# The operands of the one user, the fold, and the IR after `x = src`, if it changes.
# fmt: off
FOLDS = {
    "every result": ("a b", folding_to(7, "x"), "c = const value=7; use(c x)"),
    "every result, one unused": ("b", folding_to(7, "x"), "use(x)"),
    "every result, an unused one declined": ("a", folding_to(7, 100), "c = const value=7; use(c)"),
    "every result, none used": ("x", folding_to(100, 100), "use(x)"),
    "some results": ("a b", folding_to(7, None), "c = const value=7; a b = f(x); use(c b)"),
    "some results, in place": ("a b", folding_to("x", None, in_place=True), "a b = f(x) folded; use(x b)"),
    "some results, unused": ("b", folding_to(7, None), None),
    "a result to itself": ("a b", folding_to("x", "self"), "a b = f(x); use(x b)"),
    "a result to one that stays": ("a b", folding_to("self", None), "a b = f(x); use(b b)"),
    "a declined constant": ("a b", folding_to(7, 100), None),
    "a declined constant beside a value": ("a b", folding_to("x", 100), None),
    "a declined constant, in place": ("a b", folding_to(7, 100, in_place=True), "a b = f(x) folded; use(a b)"),
    "a constant of another type": ("a b", folding_to(IntegerAttr(1, IntegerType(8)), None), None),
    "only in place": ("a b", folding_to(None, None, in_place=True), "a b = f(x) folded; use(a b)"),
    "nothing": ("a b", folding_to(None, None), None),
}
# fmt: on


@pytest.mark.parametrize("name", FOLDS)
def test_fold(name):
    used, rule, after = FOLDS[name]
    before = f"a b = f(x); use({used})"
    p = Program(f"x = src; {before}")
    # Cleanup would hide a constant that is left behind.
    result = apply_greedy(p.module, rules(rule), cleanup=False)
    p.expect(f"x = src; {after or before}")
    assert result.applied == ({"Folder": 1} if after else {})


@pytest.mark.parametrize(
    ("number", "after"), [(7, "a = const value=7"), (100, "a = g(x)")]
)
def test_patterns_get_the_op_only_if_the_fold_fails(number, after):
    p = Program("x = src; a = f(x); use(a)")
    members = rules(rename("f", "g", benefit=9), folding_to(number))
    apply_greedy(p.module, members, cleanup=False)
    p.expect(f"x = src; {after}; use(a)")


def test_the_constants_and_then_the_op_are_visited_in_the_same_sweep():
    p = Program("x = src; a b = f(x); use(a b)")
    members = rules(folding_to(7, None), rename("const", "low"), rename("f", "g"))
    apply_greedy(p.module, members, max_iterations=1)
    p.expect("x = src; c = low; a b = g(x); use(c b)")


def test_folded_constants_are_shared():
    p = Program("x = src; c = const value=7; a = f(x); b = f(x); use(a b c)")
    apply_greedy(p.module, rules(folding_to(7)))
    p.expect("c = const value=7; x = src; use(c c c)")


def test_a_constant_that_folds_to_its_value_stays():
    p = Program("c = const value=7; use(c)")
    same = fold("const", lambda op, _: [op.get_attr("value")])
    assert not apply_greedy(p.module, rules(same)).changed


FORWARD = fold("f", lambda op, _: op.operands[:])


def test_a_partial_fold_in_a_graph_leaves_a_result_that_is_used_too_early():
    text = "a b = f(c b); c d = g(a); use(a b c)"
    p = Program(text)
    assert not apply_greedy(p.module, rules(FORWARD)).changed
    p.expect(text)


def test_partial_folds_in_a_graph_do_not_swing():
    p = Program("a b = f(c b); c d = f(a d); use(c d b)")
    assert not apply_greedy(p.module, rules(FORWARD)).changed


def test_a_whole_fold_in_a_graph_skips_no_use():
    p = Program("early(a); a = f(c); c = g(a)")
    apply_greedy(p.module, rules(FORWARD))
    p.expect("early(c); c = g(c)")


class Wrong(Materializer):
    dialect = "t"

    def materialize(self, value, type, rewriter):
        return rewriter.create("t.const", [], [IntegerType(8)]).results[0]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([folding_to(1, 2)], "'Folder' .* one entry for each of the 1 results"),
        ([folding_to("seven")], "'seven' is not a value, an attribute or None"),
        ([fold("f", lambda op, r: r.create("t.g").results)], "a fold builds no ops"),
        ([folding_to(7), Wrong], "'Wrong' .* must give a value of type i32"),
    ],
)
def test_faults(members, message):
    with pytest.raises(RegraftError, match=f"^input:1:10: error: rule .*{message}"):
        apply_greedy(Program("x = src; a = f(x); use(a)").module, rules(*members))


def test_a_constant_is_not_folded_to_its_own_value_under_another_name():
    members = parse_rules("""
      Op t.table() {values: Attr} -> (r: Type) with pure, constant;
    """)

    class Table(Materializer):
        dialect = "t"

        def materialize(self, value, type, rewriter):
            return rewriter.create("t.table", [], [type], {"values": value}).results[0]

    same = fold("table", lambda op, rewriter: [op.get_attr("values")])
    program = Program("x = table values=1; use(x)")
    assert not apply_greedy(program.module, [members, same, Table]).changed
