"""`regraft verify`, as a user runs it."""

import re
import sys

import pytest

from regraft.runtime import parse_ir, verify

ARITH = '#include "std/arith.pdll"\n'
RIGHT = "Pattern Right => replace op<arith.subi>(op<arith.addi>(x: Value, y: Value), y) with x;"
WRONG = {
    "rounding": (
        """let r = op<arith.divsi>(x: Value, constant(c: Attr)) -> (t: Type);
        where signed(c) == 2;
        replace r with op<arith.shrsi>(x, constant(int_attr(1, t)));""",
        r"\(i8\)\n  x = -\d+\n  c = 2\n  original: -?\d+\n  rewritten: -\d+",
    ),
    "one width": (
        """let r = op<arith.addi>(x: Value, x) -> (t: Type);
        replace r with op<arith.shli>(x, constant(int_attr(1, t)));""",
        r"\(i1\)\n.*\n.*\n  rewritten: poison",
    ),
    "only the widest": (
        """let r = op<arith.andi>(x: Value, constant(c: Attr));
        where unsigned(c) == 4294967295;
        replace r with x;""",
        r"\(i64\)",
    ),
    "one power of two": (
        """let r = op<arith.muli>(x: Value, constant(c: Attr)) -> (t: Type);
        where is_pow2(unsigned(c));
        replace r with op<arith.shli>(x, constant(int_attr(log2(unsigned(c)) % 63, t)));""",
        r"\(i64\)\n.*\n  c = -9223372036854775808",
    ),
    "the sign of zero": (
        "let r = op<arith.addf>(x: Value, constant(c: Attr)); where float(c) == 0.0; replace r with x;",
        r"x = -0.0\n  c = 0.0\n  original: 0.0\n  rewritten: -0.0",
    ),
    "NaN": (
        """let r = op<arith.subf>(x: Value, x) -> (t: Type);
        replace r with constant(float_attr(0.0, t));""",
        r"original: nan\n  rewritten: 0.0",
    ),
    "poison on the side not taken": (
        """let r = op<arith.select>(c: Value<t: Type>, x: Value<t>, constant(z: Attr));
        where unsigned(z) == 0;
        replace r with op<arith.andi>(c, x);""",
        r"c = false\n  x = poison",
    ),
    "a new trap": (
        "replace op<arith.andi>(x: Value, x) with op<arith.muli>(op<arith.divui>(x, x), x);",
        r"x = 0\n  original: 0\n  rewritten: undefined behaviour",
    ),
    "a cast": (
        "replace op<arith.extsi>(op<arith.trunci>(x: Value<t: Type>)) -> (t) with x;",
        r"\(i\d+, i\d+\)",
    ),
}
NOT_KNOWN = {
    "'toy.a' has no semantics": "Pattern P => replace op<arith.addi>(op<toy.a>, x: Value) with x;",
    "'IsOdd' is native": """Constraint IsOdd(x: Value);
        Pattern P { let r = op<arith.addi>(x: Value, y: Value); IsOdd(y); replace r with x; }""",
    "a flag that is not modelled": """Pattern P {
        let r = op<arith.addf>(op<arith.addf>(a: Value, b: Value), c: Value) {fastmath = f: Attr};
        where has_flag(f, "reassoc");
        replace r with op<arith.addf>(a, op<arith.addf>(b, c));
        }""",
}


@pytest.fixture
def run(workspace):
    def run(rules, *options):
        workspace.write({"r.pdll": ARITH + rules})
        return workspace.regraft("verify", "r.pdll", *options)

    return run


def test_a_proof_lists_its_types(run):
    assert run(RIGHT, "--strict") == (
        0,
        "Right: proved (i1, i8, i16, i32, i64, index)\n",
        "",
    )
    assert run(RIGHT, "--types", "i7,i128").out == "Right: proved (i7, i128)\n"


@pytest.mark.parametrize("case", WRONG)
def test_the_rule_fires_on_its_counterexample(run, workspace, case):
    body, shown = WRONG[case]
    options = ["--counterexamples", "found", "--timeout", "60"]
    options += ["--types", "i64"] * (case == "one power of two")
    status, out, _ = run(f"Pattern P {{ {body} }}", *options)
    assert status == 1
    assert out.startswith("P: refuted (")
    assert re.search(shown, out)
    verify(parse_ir(workspace.read("found/P.mlir")))
    assert "P" in workspace.regraft("apply", "r.pdll", "found/P.mlir", "--trace").err


def test_mlir_accepts_a_counterexample(run, llvm):
    rules = [
        f"Pattern P{n} {{ {WRONG[c][0]} }}" for n, c in enumerate(["NaN", "a cast"])
    ]
    out = run("\n".join(rules), "--counterexamples", "-").out
    examples = re.findall(r'(?ms)^"func.func".*?^\}\) : \(\) -> \(\)$', out)
    assert [llvm.opt(text).count("func.func") for text in examples] == [1, 1]


def test_a_commuted_form_is_tried(run):
    rule = """Pattern P {} {{
      let inner = op<toy.first>(x: Value, y: Value);
      replace op<arith.subi>(inner, x) -> (t: Type) with constant(int_attr(0, t));
    }}
    Op toy.first(a: Value, b: Value) -> (r: Type) with same_type, commutative;
    Semantics op<toy.first>(a: Value, _: Value) => a;"""
    assert "P: proved" in run(rule.format("")).out
    assert "P: refuted" in run(rule.format("with commutative")).out


@pytest.mark.parametrize("reason", NOT_KNOWN)
def test_unknown_says_why_and_fails_only_if_strict(run, reason):
    status, out, _ = run(NOT_KNOWN[reason], "--types", "i8,f16", "--timeout", "60")
    assert status == 0
    assert re.fullmatch(rf"P: unknown \(.*{reason}.*\)\n", out)
    assert run(NOT_KNOWN[reason], "--types", "i8,f16", "--strict").status == 1


def test_a_guard_that_cannot_hold_is_pointed_at(run):
    status, out, err = run("""Pattern P {
      let r = op<arith.addi>(x: Value, constant(c: Attr));
      where unsigned(c) > 3;
      where unsigned(c) < 2;
      replace r with x;
    }""")
    assert (status, out) == (0, "P: unknown (it applies at none of the types tried)\n")
    assert re.search(r"r.pdll:5:\d+: warning: .* can never hold \[never-applies\]", err)


def test_a_time_out_is_not_a_proof(run):
    rule = """Pattern P => replace op<arith.remui>(x: Value, y: Value)
      with op<arith.subi>(x, op<arith.muli>(op<arith.divui>(x, y), y));"""
    options = ["--types", "i256", "--timeout", "0.05"]
    assert run(rule, *options)[:2] == (0, "P: unknown (timed out: i256)\n")
    assert run(rule, *options, "--strict").status == 1


def test_included_library_rules_are_left_out_unless_asked_for(run):
    rules = f'#include "std/simplify/identities.pdll"\n{RIGHT}'
    assert run(rules, "--types", "i8").out == "Right: proved (i8)\n"
    assert run(rules, "--types", "i8", "--std").out.count("proved") > 10


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--only", "Rigt", "did you mean 'Right'"),
        ("--rules", "G", "there is no group 'G'"),
        ("--types", "i8,f8", "'f8' is not one of"),
        ("--timeout", "0", "above 0"),
    ],
)
def test_wrong_usage(run, option, value, message):
    status, _, err = run(RIGHT, option, value)
    assert status == 2
    assert message in err


@pytest.mark.parametrize(
    ("semantics", "message"),
    [
        (
            "Semantics op<toy.a>(x: Value) => op<toy.a>(x) -> (type_of(x));",
            "depend on themselves",
        ),
        ("Semantics op<toy.a>(op<toy.b>(x: Value)) => x;", "matches only its own op"),
        ("Semantics op<toy.a>(x: Value) => x;\n" * 2, "already has semantics"),
    ],
)
def test_bad_semantics_are_located(run, semantics, message):
    status, _, err = run(semantics)
    assert status == 1
    assert re.search(rf"r.pdll:\d+:\d+: error: .*{message}", err)


def test_without_z3_the_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "z3", None)
    status, _, err = run(RIGHT)
    assert status == 1
    assert "regraft[verify]" in err
