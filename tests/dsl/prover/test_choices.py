"""The prover takes choices in a rewrite, and says `unknown` of the other forms."""

import pytest

RULE = """#include "std/arith.pdll"
Rewrite Down(v: Value, n: Int) -> Value => v if n == 0 else Down(v, n - 1);
Pattern P {
  let k = constant(c: Attr);
  let r = op<arith.muli>(x: Value, k) -> (t: Type);
  rewrite r with { %s };
}
"""
SAME = "op<arith.muli>(k, x)"
ONE = "unsigned(c) == 1"
WRONG = "replace r with x;"

VERDICTS = {
    f"if {ONE} {{ replace r with x; }} else {{ replace r with {SAME}; }}": "proved",
    f"if {ONE} {{ replace r with {SAME}; }} else {{ replace r with x; }}": "refuted",
    f"if {ONE} {{ replace r with x; }}": "proved",
    f"replace r with (x if {ONE} else {SAME});": "proved",
    f"var v = x; if not ({ONE}) {{ v = {SAME}; }} replace r with v;": "proved",
    f"var v = x; let old = v; v = {SAME}; replace r with old;": "refuted",
    f"var v = x; replace r with v; where {ONE};": "proved",
    "var v = x; replace r with v; where unsigned(c) < 2;": "refuted",
    "if is_unused(r) { erase r; }": "proved",
    # Questions about what the rule has built.
    f"var v: Value = {SAME}; if type_of(v) != t {{ v = x; }} replace r with v;": "proved",
    f"var v: Value = {SAME}; if type_of(v) == t {{ v = x; }} replace r with v;": "refuted",
    f"var v: Value = {SAME}; if v == x {{ v = x; }} replace r with v;": "proved",
    f"var v: Value = {SAME}; if v != {SAME} {{ v = x; }} replace r with v;": "refuted",
    f"var o = {SAME}; replace r with (o.0 if operands(o)[1] == x else x);": "proved",
    f'var o = {SAME}; if has_attr(o, "overflowFlags") {{ {WRONG} }} else {{ replace r with o; }}': "proved",
    f'var o = {SAME}; if has_attr(o, "overflowFlags") {{ replace r with o; }} else {{ {WRONG} }}': "refuted",
    # Each is wrong, but only because a question sees an earlier edit.
    f"var v = x; {SAME}; if not has_one_use(v) {{ {WRONG} }}": "unknown (it counts uses",
    f"var v = x; set r(v, v); where operands(r)[1] == v; {WRONG}": "unknown (it reads operands",
    f'var v = x; set r {{a}}; where has_attr(r, "a"); {WRONG}': "unknown (it reads an attribute",
    f"if {ONE} {{ {WRONG} }} else {{ replace k with x; where operands(r)[1] == x; }}": "unknown (it changes an op",
    f"if {ONE} {{ {WRONG} }} else {{ replace k.0 with x; where operands(r)[1] == x; }}": "unknown",
    # What is not modelled.
    "for v in [x] { replace r with v; }": "unknown (it has a loop",
    "replace r with [op<arith.addi>(v, v).0 for v in [x]];": "unknown (it has a loop",
    "replace r with Down(x, 2);": "unknown ('Down' calls itself",
    f"after r {{ {SAME}; }}": "unknown (it builds ops elsewhere",
    f"replace r with {SAME} {{..discardable(r)}};": "unknown",
    "set r {..discardable(k)};": "unknown",
    "replace r with [a for (a, _) in zip([x], [x])];": "unknown ('zip' is not modelled",
    "op<t.a> regions({ ^(v: Value<t>): op<t.b>(v); }) -> ();": "unknown (it builds a region",
}  # fmt: skip


@pytest.fixture
def verify(workspace):
    def verify(text):
        workspace.write({"r.pdll": text})
        done = workspace.regraft("verify", "r.pdll", "--types", "i4", "-j1")
        assert done.out.startswith("P: "), done.err
        assert "the prover failed" not in done.out
        return done

    return verify


@pytest.mark.parametrize("body", VERDICTS)
def test_a_verdict(verify, body):
    assert verify(RULE % body).out.startswith(f"P: {VERDICTS[body]}")


def test_a_late_guard_that_never_holds(verify):
    done = verify(RULE % f"var v: Value = {SAME};\nwhere type_of(v) != t; {WRONG}")
    assert "r.pdll:7:7: warning: 'P' never applies" in done.err
    assert "this guard can never hold" in done.err


def test_the_semantics_of_an_op_may_choose(verify):
    text = """#include "std/arith.pdll"
    Op toy.twice(x: Value) {on?: Attr} -> (r: Type) with pure, same_type;
    Semantics root: Op<toy.twice> {
      let x = operands(root)[0];
      var v = x;
      if has_attr(root, "on") { v = op<arith.addi>(x, x); }
      return v;
    }
    Pattern P => replace op<toy.twice>(x: Value) {%s} with x;"""
    assert verify(text % "not on").out.startswith("P: proved")
    assert verify(text % "on").out.startswith("P: refuted")
