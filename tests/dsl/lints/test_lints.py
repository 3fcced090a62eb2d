"""Each lint speaks where `@` marks, and is quiet on its near misses."""

import json
from pathlib import Path

import pytest

import regraft.dsl
from regraft.dsl import check
from regraft.dsl.lints import lint
from regraft.runtime.support.diagnostics import Source

ARITH = '#include "std/arith.pdll"\n'
LOWERING = "illegal dialect high, mid; legal dialect low;"
DROP = "Pattern A with benefit(2) => replace op<t.a>(x: Value) with x;"
TO_B = "replace op<t.a>(x: Value) with op<t.b>(x);"
ON_A = "Pattern A { let r = op<t.a>(_xs: ValueRange); rewrite r with { %s }; }"
THEN_B = " Pattern B => erase op<t.a>(_: ValueRange);"
PAIRS = "Pattern %s { let r = op<t.a>(xs: ValueRange); where all([%s]); erase r; }"
FIRSTS = "is_unused(a) for (a, _) in zip(xs, reverse(xs))"
SECONDS = "is_unused(a) for (_, a) in zip(xs, reverse(xs))"

FOUND = [
    ("shadowed-rule", "'B' never fires: 'A'", DROP + "@Pattern B => replace op<t.a>(y: Value) {k} with op<t.b>(y);"),
    ("shadowed-rule", "'B' never fires", DROP + "@Pattern B => replace op<t.a>(op<t.b>(y: Value).0) with y;"),
    ("shadowed-rule", "'B' never fires", "Pattern A => erase op<>; @Pattern B => erase op<t.a | t.b>;"),
    ("shadowed-rule", "'B' never fires", "Pattern A => erase op<t.a>(op<t.b | t.c>.0); @Pattern B => erase op<t.a>(op<t.b>.0);"),
    ("shadowed-rule", "'B' never fires", 'Pattern A => erase op<t.a> {k = _: Attr}; @Pattern B => erase op<t.a> {k = attr<"1">};'),
    ("shadowed-rule", "'B' never fires", "Pattern A => erase op<t.a>(_: Value, _: ValueRange); @Pattern B => erase op<t.a>(_: Value, _: Value);"),
    ("shadowed-rule", "'B' never fires", f"Pattern A => {TO_B} @Pattern B => {TO_B.replace('x', 'y')}"),
    ("shadowed-rule", "'B' never fires", f"@Pattern B => {TO_B} Fold A => fold op<t.a>(x: Value) to x;"),
    ("shadowed-rule", "'B' never fires", ARITH + "Pattern A with commutative => replace op<arith.addi>(x: Value, constant(_: Attr)) with x; @Pattern B => replace op<arith.addi>(constant(_: Attr), x: Value) with x;"),
    ("shadowed-rule", "'B' never fires", "Pattern A { let r = op<t.a> {k = k: Attr}; where signed(k) > 1; erase r; } @Pattern B { let r = op<t.a> {k = n: Attr}; where signed(n) > 1 and signed(n) < 9; erase r; }"),
    ("conflicting-rules", "'B' has the same match as 'A'", f"Pattern A => {TO_B} @Pattern B => {TO_B.replace('t.b', 't.c')}"),
    ("endless-rule", "'A' never ends: it triggers 'A' again", "@Pattern A => replace op<t.a>(x: Value, y: Value) -> (t: Type) with op<t.a>(y, x) -> (t);"),
    ("endless-rule", "it triggers 'B', which triggers 'C', which triggers 'A' again", f"@Pattern A => {TO_B} Pattern B => replace op<t.b> with op<t.c> {{k}}; Pattern C => replace op<t.c> {{k}} with op<t.a>(op<t.d> -> (type<\"i1\">));"),
    ("endless-rule", "'A' never ends", "@Pattern A => replace op<t.a>(op<t.b>(x: Value).0) with op<t.a>(op<t.b>(x) -> (type_of(x)));"),
    ("endless-rule", "'A' never ends", "@Pattern A => rewrite op<t.a> with { op<t.b>; };"),
    ("unlowered-op", "'A' builds 'mid.x', which is illegal", LOWERING + "Pattern A => replace op<high.a> with @op<mid.x>;"),
    ("unused-variable", "'y' is never used; '_'", "Pattern => replace op<t.a>(x: Value, @y: Value) with x;"),
    ("unused-variable", "'k' is never used", "Pattern => erase op<t.a> {k = @k: Attr};"),
    ("unused-variable", "'n' is never used", "Pattern { let @n = 1; erase op<t.a>; }"),
    ("unused-helper", "nothing calls 'Idle'", "Constraint @Idle(v: Value);" + DROP),
    ("unused-variable", "'x' is never used", ON_A % "for @x in _xs { op<t.b>; } for x in _xs { op<t.b>(x); } erase r;"),
    ("unused-variable", "'i' is never used", ON_A % "for (@i, x) in enumerate(_xs) { op<t.b>(x); } erase r;"),
    ("unused-variable", "'y' is never used", ON_A % "op<t.b>([x for x in _xs for @y in _xs]); erase r;"),
    ("unused-variable", "'b' is never used", ON_A % "let (a, @b) = (_xs[0], _xs[1]); op<t.b>(a); erase r;"),
    ("unused-variable", "'n' is never read", ON_A % "var @n = 0; n = 1; erase r;"),
    ("unused-variable", "the label 'dead' is", ON_A % "op<t.b> regions({ op<t.br> successors(next); ^next: op<t.c>; ^@dead: op<t.c>; }); erase r;"),
    ("unchanged-variable", "'v' never changes", ON_A % "var @v = _xs; op<t.b>(v); erase r;"),
    ("unlowered-op", "builds 'mid.x'", LOWERING + ON_A % "for x in _xs { if is_unused(x) { op<low.a> regions({ @op<mid.x>; }); } } erase r;"),
    ("shadowed-rule", "'B' never fires", PAIRS % ("A", FIRSTS) + "@" + PAIRS % ("B", FIRSTS)),
    ("conflicting-rules", "'B' has the same", ON_A % "for x in _xs { op<t.b>(x); } erase r;" + "@" + ON_A.replace("A", "B") % "for x in _xs { op<t.c>(x); } erase r;"),
]  # fmt: skip

QUIET = [
    f"Pattern A => replace op<t.a>(x: Value) {{k}} with x; Pattern B => {TO_B}",
    f"Pattern A => replace op<t.a>(x: Value) with x; Pattern B => {TO_B.replace('x: Value', 'op<t.c>(x: Value).0')}",
    "Pattern A => erase op<t.a>; Pattern B => erase op<t.a | t.b>;",
    "Pattern A => rewrite r: Op<t.a> with { set r {k}; }; Pattern B => erase op<t.a>;",
    "Constraint C(o: Op); Pattern A => erase _: [Op<t.a>, C]; Pattern B => erase op<t.a>;",
    'Pattern A => replace op<t.a> {k = k: Attr} with op<t.b> {k = int_attr(1 / signed(k), type<"i8">)}; Pattern B => erase op<t.a> {k = _: Attr};',
    f"Rules A {{ Pattern => {TO_B} }} Rules B {{ Pattern => replace op<t.b>(x: Value) with op<t.a>(x); }}",
    # With rollback, the second rule is the way out of the first's dead end.
    LOWERING + "Pattern A => replace op<high.a> with op<mid.a>; Pattern B => replace op<high.a> with op<low.a>; Pattern C => erase op<mid.a> {k};",
    "Pattern A => replace op<t.a>(x: Value) {not done} with op<t.a>(x) {done};",
    "Pattern A => replace op<t.a>(op<t.b>(x: Value).0) with op<t.a>(x);",
    ARITH + "Pattern A { let r = op<arith.addi>(c: Value, x: Value); c is constant(_: Attr); replace r with op<arith.addi>(x, c); }",
    f"Pattern Stop with benefit(2) => erase op<t.b>(op<t.c>.0); Pattern A => {TO_B} Pattern B => replace op<t.b>(x: Value) with op<t.a>(x);",
    "legal root: Op<t.a> where types_legal(root); Pattern A => replace op<t.a>(x: Value) with op<t.a>(x);",
    "Rules Part { illegal dialect mid; Pattern => replace op<high.a> with op<mid.a>; } Rules Whole { use Part; Pattern => erase op<mid.a>; }",
    "Pattern => erase op<t.a>(_ignored: Value, x: Value, x);",
    # The first rule may fail late, or leave its root.
    ON_A % "for x in _xs { where is_unused(x); } erase r;" + THEN_B,
    ON_A % "if len(_xs) > 1 { erase r; }" + THEN_B,
    "Fold A => fold op<t.a>(x: Value) to x with { for v in [x] { where is_unused(v); } };" + f"Pattern B => {TO_B}",
    ON_A % "for x in _xs { where is_unused(x); } replace r with op<t.a>(_xs);",
    ON_A % "let b = op<t.a>(_xs); if len(_xs) > 1 { erase b; } erase r;",
    PAIRS % ("A", FIRSTS) + PAIRS % ("B", SECONDS),
    PAIRS % ("A", "is_unused(a) for a in xs for _ in xs[1:]") + PAIRS % ("B", "is_unused(a) for _ in xs for a in xs[1:]"),
    "Pattern A { let p = op<t.p>; replace op<t.a>(p.0) {not done} with op<t.a>(p.0) {..attributes(p)}; }",
    LOWERING + "legal recursive op<low.box>;" + ON_A % "op<low.box> regions({ op<mid.x>; }); erase r;",
    ON_A % "var v = _xs; for _ in _xs { v = op<t.b>(v) -> (); } op<t.c> regions({ ^(_i: Value<type<\"i1\">>): op<t.d>; }); erase r;",
    "Constraint ForOthers(v: Value);",
    "Pattern => erase op<t.a>(y: Value); // regraft: allow(unused-variable)",
    "// regraft: allow(endless-rule, unused-variable)\n/// Doc.\nPattern => replace op<t.a>(y: Value) with op<t.a>(op<t.b> -> (type<\"i1\">));",
    "// regraft: allow-file(unused-variable, unknown-op)\n" + ARITH + "Pattern => erase op<arith.new>(y: Value);",
]  # fmt: skip


def warnings_of(source):
    program = check(source)
    return [*program.diagnostics, *lint(program)]


@pytest.mark.parametrize(("code", "message", "marked"), FOUND)
def test_a_lint(code, message, marked):
    source = Source(marked.replace("@", ""))
    (found,) = warnings_of(source)
    assert (found.severity, found.code) == ("warning", code)
    assert message in found.message
    assert found.place[:3] == source.place(marked.index("@"))[:3]


@pytest.mark.parametrize("text", QUIET)
def test_no_lint(text):
    assert warnings_of(Source(text)) == []


def test_a_comment_silences_only_its_own_line_and_name():
    rule = "Pattern => erase op<t.NAME>(y: Value);"
    text = (
        f"{rule.replace('NAME', 'a')} // regraft: allow(unused-variable)\n"
        f"{rule.replace('NAME', 'b')} // regraft: allow(unused-helper)\n"
    )
    assert [found.place.line for found in warnings_of(Source(text))] == [2]


def test_our_own_rule_files_are_clean(checkout):
    # The installed copy, since that is the one which `#include "std/..."` finds.
    std = Path(regraft.dsl.__file__).parent / "std"
    paths = [*checkout.glob("examples/*/rules.pdll"), *std.glob("*.pdll")]
    paths = [path for path in paths if "import dialect" not in path.read_text()]
    for path in paths:
        assert warnings_of(Source.read(path)) == []
    library = std / "simplify"
    everything = "".join(f'#include "{path}"\n' for path in library.glob("*.pdll"))
    assert warnings_of(Source(everything)) == []


FILES = {
    "a,b.pdll": "Pattern => erase op<t.a>(y: Value);",
    "bad.pdll": "\nPattern => %",
}


def test_strict_fails_on_a_warning(workspace):
    workspace.write(FILES)
    assert workspace.regraft("check", "a,b.pdll").status == 0
    status, _, err = workspace.regraft("check", "--strict", "a,b.pdll")
    assert status == 1
    assert err.splitlines()[0].endswith("[unused-variable]")


def test_workflow_commands_are_escaped(workspace):
    workspace.write(FILES)
    status, out, err = workspace.regraft("check", "--format", "github", *FILES)
    assert (status, err) == (1, "")
    warning, error = out.splitlines()
    assert warning.startswith(
        "::warning file=a%2Cb.pdll,line=1,col=26,title=unused-variable::'y'"
    )
    assert error.startswith("::error file=bad.pdll,line=2,col=12::expected")
    assert error.endswith("'%25'")


def test_json(workspace):
    workspace.write(FILES | {"good.pdll": ""})
    assert (
        json.loads(workspace.regraft("check", "--format=json", "good.pdll").out) == []
    )
    (found,) = json.loads(workspace.regraft("check", "--format=json", "a,b.pdll").out)
    assert found == {
        "severity": "warning",
        "code": "unused-variable",
        "message": "'y' is never used; '_' matches without a name",
        "file": "a,b.pdll",
        "line": 1,
        "column": 26,
        "notes": [],
    }
