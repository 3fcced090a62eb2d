"""Choice, loops, running values, and helpers that recurse or take a helper."""

import pytest

from regraft.codegen import compile_text
from regraft.runtime import RegraftError

OPS = """
Op t.add(a: Value, b: Value) -> (r: Type) with same_type;
Op t.one(a: Value) -> (r: Type) with same_type;
Function N(n: Int) -> Attr => int_attr(n, type<"i64">);
Rewrite Say(n: Int) { op<t.say> {n = N(n)}; }
Rewrite SayAll(ns: List<Int>) { op<t.say> {n = array_attr([N(n) for n in ns])}; }
"""
UNCHANGED = "0=a(x,y,z) extra=2 own=1 {^1: 2=neg(1,x); yield(2)}; use(0)"
DONE = "replace root with xs[0];"

CASES = {
    "if": ("if len(xs) == 3 { Say(1); } if len(xs) == 2 { Say(2); }" + DONE, "say() n=1; use(x)"),
    "else if": ("if len(xs) < 2 { Say(1); } else if len(xs) < 4 { Say(2); } else { Say(3); };" + DONE, "say() n=2; use(x)"),
    "each branch ends the root": ("if is_unused(root) { erase root; } else { replace root with xs[1]; }", "use(y)"),
    "a branch not taken cannot fail": ("if len(xs) > 5 { op<t.b>(xs[5]); }" + DONE, "use(x)"),
    "a choice builds one side": ("replace root with op<t.one>(xs[0]) if len(xs) > 3 else op<t.add>(xs[0], xs[1]);", "0=add(x,y); use(0)"),
    "a choice of an op and a value": ("replace root with op<t.one>(xs[0]) if len(xs) > 3 else xs[2];", "use(z)"),
    "a choice takes the root's types": ("replace root with op<t.b>(xs) if len(xs) > 3 else op<t.c>(xs);", "0=c(x,y,z); use(0)"),
    "a choice of ranges": ("op<t.b>(() if len(xs) > 3 else (xs[0], op<t.one>(xs[1])));" + DONE, "0=one(y); b(x,0); use(x)"),
    "a loop skips": ("for v in xs if v != xs[1] { op<t.b>(v); }" + DONE, "b(x); b(z); use(x)"),
    "a running value": ("var s = xs[0]; for v in xs[1:] { s = op<t.add>(s, v); } replace root with s;", "0=add(x,y); 1=add(0,z); use(1)"),
    "a name keeps the value that it got": ("var s = xs[0]; let old = s; let both = (s, old); s = xs[1]; op<t.b>(old, s, both);" + DONE, "b(x,y,x,x); use(x)"),
    "two vars swap": ("var a = 1; var b = 1; for _ in xs { let c = a + b; a = b; b = c; } SayAll([a, b]);" + DONE, "say() n=[3, 5]; use(x)"),
    "a list grows": ("var vs: ValueRange = []; for v in xs { vs = [v] + vs; } op<t.b>(vs);" + DONE, "b(z,y,x); use(x)"),
    "a list builds": ("op<t.b>([op<t.one>(v) for (i, v) in enumerate(xs) if i != 1]);" + DONE, "0=one(x); 1=one(z); b(0,1); use(x)"),
    "nested clauses build": ("op<t.b>([op<t.add>(a, b) for a in xs[:2] for b in xs[:2] if a != b]);" + DONE, "0=add(x,y); 1=add(y,x); b(0,1); use(x)"),
    "nested clauses": ("SayAll([a * b for a in [1, 10] for b in range(a % 7) if b > 0]);" + DONE, "say() n=[10, 20]; use(x)"),
    "tuples come apart": ("SayAll([i + a - b for (i, (a, b)) in enumerate(zip([5, 7], [1, 2]))]);" + DONE, "say() n=[4, 6]; use(x)"),
    "a tuple has one name": ("let ps = [(n, n * n) for n in range(4)]; let (a, b) = ps[3]; SayAll([a, b, ps[2].1] + [p.0 for p in ps]);" + DONE, "say() n=[3, 9, 4, 0, 1, 2, 3]; use(x)"),
    "running sums": ("SayAll(running_sums(flatten([[2], [], [3, 4]])));" + DONE, "say() n=[0, 2, 5, 9]; use(x)"),
    "a loop sees the edits so far": ("for _ in range(2) { if is_unused(arguments(body)[0]) { Say(0); } Say(len(operands(root))); set root(xs[:1]); }" + DONE, "say() n=3; say() n=1; use(x)"),
    "a built op can be looked at": ("let b = op<t.one>(xs[0]); if is_unused(b) and operands(b) == xs[:1] { Say(1); }" + DONE, "0=one(x); say() n=1; use(x)"),
    "a loop over operands outlives their change": ("for v in xs { set root(xs[:1]); op<t.b>(v); }" + DONE, "b(x); b(y); b(z); use(x)"),
    "a read comes before an edit to its right": ("Rewrite Swap() -> Value { if true { set root(reverse(xs)); } return xs[0]; }; op<t.b>(operands(root)[0], Swap(), operands(root)[0]);" + DONE, "b(x,x,z); use(x)"),
    "also in a list": ("if true { Rewrite Use() -> Int { op<t.b>(xs[1]); return 0; }; SayAll([len(users(xs[1])), Use(), len(users(xs[1]))]); }" + DONE, "b(y); say() n=[1, 0, 2]; use(x)"),
    "a choice of tuples": ("let (a, b) = (1, 2) if len(xs) > 5 else (3, 4); SayAll([a, b]);" + DONE, "say() n=[3, 4]; use(x)"),
    "a choice of a value and an op without types": ("replace root with xs[0] if len(xs) > 5 else op<t.c>(xs[1]);", "0=c(y); use(0)"),
    "one operand changes": ("set_operand(root, 1, xs[0]); op<t.b>(operands(root));" + DONE, "b(x,x,z); use(x)"),
    "a range cannot double for ever": ("var vs = xs; for _ in range(60) { vs = (vs, vs); } op<t.b>(vs);" + DONE, UNCHANGED),
    "a failed test undoes the rule": ("for (i, v) in enumerate(xs) { op<t.one>(v); where i < 2; }" + DONE, UNCHANGED),
    "so does a function that does not apply": (DONE + "for n in [1, 0] { Say(1 / n); }", UNCHANGED),
    "and lists of unequal length": ("Say(1); for (a, b) in zip(xs, xs[1:]) { op<t.add>(a, b); }" + DONE, UNCHANGED),
    "and a wrong number of results": ("replace root with [op<t.one>(v) for v in xs];", UNCHANGED),
}  # fmt: skip


@pytest.mark.parametrize(("statements", "expected"), CASES.values(), ids=CASES)
def test_a_rewrite(outcome, statements, expected):
    assert outcome(statements, OPS) == expected


HELPERS = {
    "a Rewrite recurses": (
        "Rewrite Sum(vs: ValueRange) -> Value => vs[0] if len(vs) == 1 else op<t.add>(vs[0], Sum(vs[1:]));",
        "replace root with Sum(xs);", "0=add(y,z); 1=add(x,0); use(1)",
    ),
    "it returns early, and twice over": (
        """Rewrite Ends(vs: ValueRange) -> (first: Value, count: Int) {
          if len(vs) == 1 { return (vs[0], 1); }
          let rest = Ends(vs[1:]);
          return (op<t.one>(rest.first), rest.count + 1);
        }""",
        "let (v, n) = Ends(xs); Say(n); replace root with v;", "0=one(z); 1=one(0); say() n=3; use(1)",
    ),
    "two call each other": (
        "Rewrite A(n: Int) { if n > 0 { Say(n); B(n - 1); } } Rewrite B(n: Int) { op<t.b>; A(n); }",
        "B(2);" + DONE, "b(); say() n=2; b(); say() n=1; b(); use(x)",
    ),
    "a local one sees the rule's variables": (
        "",
        "Rewrite Down(i: Int) { if i >= 0 { op<t.b>(xs[i]); Down(i - 1); } }; Down(1);" + DONE,
        "b(y); b(x); use(x)",
    ),
    "a Function recurses": (
        "Function Gcd(a: Int, b: Int) -> Int { if b == 0 { return a; } let r = a % b; return Gcd(b, r); }",
        "Say(Gcd(84, 36));" + DONE, "say() n=12; use(x)",
    ),
    "a local Function recurses through a branch": (
        "",
        "Function F(n: Int) -> Int { if n == 0 { return len(xs); } let m = n - 1; return 2 * F(m); }; Say(F(2));" + DONE,
        "say() n=12; use(x)",
    ),
    "Functions give tuples": (
        """Function Split(n: Int) -> (high: Int, low: Int) { if n < 10 { return (0, n); } return (n / 10, n % 10); }
        Function Digits(n: Int, at: Int) -> List<(Int, Int)> => [] if n == 0 else [(at, Split(n).low)] + Digits(Split(n).high, at + 1);""",
        "SayAll(flatten([[at, digit] for (at, digit) in Digits(57, 0)]));" + DONE, "say() n=[0, 7, 1, 5]; use(x)",
    ),
    "to the stated depth": (
        "Function Depth(n: Int) -> Int => 0 if n == 0 else 1 + sum([Depth(n - 1) for _ in [0]]);",
        "Say(Depth(999));" + DONE, "say() n=999; use(x)",
    ),
    "a Rewrite takes a Rewrite": (
        """Rewrite Reduce(vs: ValueRange, Step: Rewrite(Value, Value) -> Value) -> Value {
          var total = vs[0];
          for v in vs[1:] { total = Step(total, v); }
          return total;
        }""",
        "replace root with Reduce(xs, Rewrite(a: Value, b: Value) => op<t.add>(b, a));",
        "0=add(y,x); 1=add(z,0); use(1)",
    ),
    "a recursive Function takes a closure": (
        "Function Times(n: Int, x: Int, F: Function(Int) -> Int) -> Int => x if n == 0 else Times(n - 1, F(x), F);",
        "Say(Times(3, 1, Function(x: Int) => x * len(xs))); Say(Times(1, -4, abs));" + DONE,
        "say() n=27; say() n=4; use(x)",
    ),
}  # fmt: skip


@pytest.mark.parametrize(
    ("helpers", "statements", "expected"), HELPERS.values(), ids=HELPERS
)
def test_a_helper(outcome, helpers, statements, expected):
    assert outcome(statements, OPS + helpers) == expected


@pytest.mark.parametrize(
    ("helper", "message"),
    [
        ("Rewrite Go(n: Int) { Go(n + 1); }", "'Go' calls itself more than 1,000 deep"),
        ("Function Go(n: Int) -> Int => Go(n) / 1;", "'Go' calls itself more than 1,000 deep"),
        ("Rewrite Go(n: Int) { if n < 99 { Go(n + 1); Go(n + 1); } }", "'Go' calls itself more than 1,000,000 times"),
    ],
)  # fmt: skip
def test_endless_recursion_is_an_error_that_names_the_helper(outcome, helper, message):
    with pytest.raises(RegraftError, match=message):
        outcome("Go(0);" + DONE, helper)


CONSTANTS = """
Op t.c() {value: Attr} -> (r: Type) with pure, constant;
Constraint Number(v: Value) -> Int { v is constant(c: Attr); return signed(c); }
Constraint Source(v: Value) -> Value {
  let found = Source(operands(defining_op(v))[0]) if name_of(defining_op(v)) == "t.copy" else v;
  return found;
}
Pattern {
  let root = op<t.sum>(vs: ValueRange);
  let total = sum([Number(Source(v)) for v in vs]);
  replace root with op<t.c> {value = int_attr(total, type<"i32">)};
}"""


def test_a_constraint_maps_over_a_range_and_must_hold_for_all(rewrites):
    text = """%a = "t.c"() {value = 2 : i32} : () -> i32
    %b = "t.copy"(%a) : (i32) -> i32
    %s = "t.sum"(%a, %b) : (i32, i32) -> i32
    %n = "t.sum"(%a, %x) : (i32, i32) -> i32
    "t.use"(%s, %n) : (i32, i32) -> ()"""
    after = text.replace(
        '"t.sum"(%a, %b) : (i32, i32)', '"t.c"() {value = 4 : i32} : ()'
    )
    rewrites(CONSTANTS, text, after, ordered=False)


def rule(statements):
    head = "Pattern { let root = op<t.a>(xs: ValueRange) {k = k: Attr} -> (t: Type);"
    return compile_text(f"{OPS} {head} rewrite root with {{ {statements} }}; }}")


def test_a_rule_that_cannot_fail_late_pays_for_no_undoing():
    loop = "var s = xs[0]; for v in xs { s = op<t.add>(s, v); } Say(signed(k));"
    assert "Attempt" not in rule(loop + "replace root with s;")
    assert "Attempt" in rule("for n in ints(k) { Say(n); }")


def test_what_a_loop_does_not_change_is_computed_once():
    code = rule("for (i, _) in enumerate(xs) { Say(ints(k)[i]); }")
    assert code.index("once(fn.ints, k)") < code.index("for i, _ in")


W = '%w = "t.w"() : () -> i32'
LATE = '"t.late"(%x, %w) : (i32, i32) -> ()'


@pytest.mark.parametrize(
    ("statements", "built"),
    [
        ("for _ in [1] { op<t.b>(w); }", '"t.b"(%w) : (i32) -> ()'),
        ("Rewrite R(v: Value, n: Int) { if n > 0 { R(v, 0); } else { op<t.b>(v); } }; R(w, 1);", '"t.b"(%w) : (i32) -> ()'),
        ("op<t.r> regions({ op<t.b>(w); });", '"t.r"() ({ "t.b"(%w) : (i32) -> () }) : () -> ()'),
    ],
)  # fmt: skip
def test_a_built_op_moves_after_what_it_uses(rewrites, statements, built):
    rewrites(
        f"""Pattern {{ let root = op<t.a>(x: Value); let late = op<t.late>(x, w: Value);
          rewrite root with {{ {statements} erase root; }}; }}""",
        f'"t.f"() ({{ "t.a"(%x) : (i32) -> () {W} {LATE} }}) : () -> ()',
        f'"t.f"() ({{ {W} {built} {LATE} }}) : () -> ()',
    )
