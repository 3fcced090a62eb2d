import re

import pytest

RULES = """\
Op t.pure() -> (r: Type) with pure;
Pattern Fast {
  let root = op<t.add>(a: Value, b: Value)
    {mode = attr<"1">};
  replace root with a;
}
Pattern Low => replace op<t.add>(a: Value, b: Value) with b;
Pattern High with benefit(2) => replace op<t.add>(a: Value, a) with a;
Fold Same => fold op<t.add>(a: Value, a) {same} to a;
illegal op<t.add>;
legal op<t.source>;
legal recursive op<t.box>;
"""
INPUT = """\
%x = "t.source"() : () -> i32
%y = "t.add"(%x, %x) {mode = 2} : (i32, i32) -> i32
%z = "t.pure"() : () -> i32 "t.adds"(%y) : (i32) -> ()
"t.box"() ({
  "t.end"() : () -> ()
^bb1:
  %w = "t.add"(%x, %x) : (i32, i32) -> i32
}) : () -> ()
"""
DRIVERS = ["greedy", "conversion", "one-shot"]


@pytest.fixture
def why(workspace):
    """What is said of a line. Asking never changes the result."""

    def ask(line, *flags, text=INPUT):
        workspace.write({"r.pdll": RULES, "in.mlir": text})
        command = "apply", "r.pdll", "in.mlir", *flags
        status, out, err = workspace.regraft(*command, "--why", line)
        assert (status, out) == workspace.regraft(*command)[:2]
        assert status == 0, err
        return re.sub(r".*the greedy driver ignores.*\n", "", err)

    return ask


@pytest.mark.parametrize("driver", DRIVERS)
def test_each_candidate(why, driver):
    said = why(2, "--driver", driver)
    assert "in.mlir:2:6: remark: 'High' is the first rule that applies to" in said
    assert "r.pdll:7:1: note: 'Low' applies, but 'High' comes first" in said
    assert "in.mlir:2:6: remark: in the run, 'High' is applied to 't.add'" in said
    (fast,) = [line for line in said.splitlines() if "'Fast' does not apply" in line]
    assert fast.startswith("r.pdll:4:")
    assert fast.endswith("but found 2 : i64")


@pytest.mark.parametrize(
    ("line", "flags", "expected"),
    [
        (3, "", "no rule is tried on 't.pure': it is dead"),
        (3, "--no-cleanup", "no rule has 't.pure' as its root"),
        (3, "", "r.pdll:2:1: note: the root of 'Fast' is 't.add'"),
        (7, "", "no rule is tried on 't.add': its block is unreachable"),
        (7, "--driver conversion", "inside 't.box', which is recursively legal"),
        (1, "--driver one-shot", "r.pdll:11:1: note: 't.source' is legal by this"),
        (2, "--driver conversion --fold never", "'Same' is left out by --fold never"),
        (2, "--driver conversion --mode analysis", "'High' is the first rule"),
        (2, "--disable High", "'Low' is the first rule"),
        (2, "--trace", "remark: applied High"),
        (99, "", "warning: --why finds no op that starts on line 99\nin.mlir:7:8: "),
    ],
)
def test_other_answers(why, line, flags, expected):
    assert expected in why(line, *flags.split())


@pytest.mark.parametrize("route", ["generic", "xdsl", "mlir-opt"])
@pytest.mark.parametrize("location", ["", ' loc("model.py":1:1)'])
def test_lines_are_those_of_the_text(why, request, route, location):
    first = '"t.source"() {note = " loc("} : () -> i32'
    text = f"""\
%x = {first if route == "generic" else "arith.constant 1 : i32"}{location}
%y = "t.add"(%x, %x) : (i32, i32) -> i32{location}
"t.use"(%y) : (i32) -> ()
"""
    flags = []
    if route == "mlir-opt":
        flags = ["--mlir-opt", request.getfixturevalue("llvm").tool("mlir-opt")]
    said = why(2, *flags, text=text)
    assert said.startswith("in.mlir:2:6: remark: 'High' is the first rule")
    assert "'t.add'" not in why(1, *flags, text=text)


def test_only_the_chunk_with_the_line_answers(why):
    said = why(11, "--split-input-file", text=f"{INPUT}// -----\n" * 3)
    assert said.count("is the first rule") == 1
    assert said.startswith("in.mlir:11:6: ")
    assert "no op" not in said


LATE = """\
illegal op<t.a>; legal dialect u;
Rewrite Down(xs: ValueRange) {
  if len(xs) > 0 {
    where is_integer(type_of(xs[0]));
    Down(xs[1:]);
  }
}
Pattern InLoop => rewrite op<t.a>(xs: ValueRange) with {
  for x in xs {
    op<u.b>(x);
    where is_integer(type_of(x));
  }
};
Pattern InBuild => rewrite op<t.a>(xs: ValueRange) with {
  for x in xs {
    op<u.b>(x);
    op<u.c> {k = int_attr(1, type_of(x))};
  }
};
Pattern InHelper => rewrite op<t.a>(xs: ValueRange) with { op<u.b>; Down(xs); };
Pattern Idle => rewrite r: Op<t.a> with { if len(operands(r)) > 5 { erase r; } };
"""
LAST = "Pattern Last => rewrite r: Op<t.a> with { if is_unused(r) { erase r; } };"
MIXED = '%a:2 = "u.s"() : () -> (i32, f32)\n"t.a"(%a#0, %a#1) : (i32, f32) -> ()\n'


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_rule_that_fails_after_an_edit_or_makes_none(workspace, driver):
    def said(rules, *flags):
        workspace.write({"r.pdll": rules, "in.mlir": MIXED})
        command = "apply", "r.pdll", "in.mlir", "--driver", driver
        _, out, err = workspace.regraft(*command, *flags)
        assert "u.b" not in out
        return err

    asked = said(LATE + LAST, "--why", 2)
    assert "'Last' is the first rule that applies" in asked
    for err in [asked] if driver == "greedy" else [asked, said(LATE)]:
        notes = re.findall(r"r.pdll:(\d+):\d+: note: '([A-Z]\w+)' (does|changes)", err)
        assert notes[:4] == [
            ("11", "InLoop", "does"),
            ("17", "InBuild", "does"),
            ("4", "InHelper", "does"),
            ("21", "Idle", "changes"),
        ]
        assert "but x is a result of 'u.s' of type f32" in err


IN_THE_WAY = """\
Pattern Skip => replace op<t.wrap>(x: Value) with x;
Pattern Far with benefit(9) => erase op<t.use>(op<t.other>);
Pattern Near => erase op<t.use>(op<t.read> {width = attr<"8">});
Pattern Lower => replace op<t.high>(x: Value) with op<t.low>(x);
"""
WRAPPED = """\
%a = "t.read"() {width = 4} : () -> i8
%b = "t.wrap"(%a) : (i8) -> i8
"t.use"(%b) : (i8) -> ()
"t.high"(%a) : (i8) -> ()
"""


def test_an_op_that_is_left_is_explained_again_with_the_nearest_miss_first(workspace):
    def said(line):
        workspace.write({"r.pdll": IN_THE_WAY, "in.mlir": WRAPPED})
        return workspace.regraft("apply", "r.pdll", "in.mlir", "--why", line)[2]

    start, end = said(3).split("remark: at the end, no rule applies to 't.use'\n")
    assert re.findall(r"'(\w+)' does not", start) == ["Far", "Near"]
    assert re.findall(r"'(\w+)' does not", end) == ["Near", "Far"]
    assert "found 4 : i64" in end
    assert "found 4 : i64" not in start
    assert "at the end" not in said(2)
    assert "at the end, 't.read' is still there, and the same holds" in said(1)
    assert "at the end, no rule has 't.low' as its root" in said(4)


HELPERS = """\
Constraint Source(v: Value) { where is_float(type_of(v)); }
Constraint Outer(v: Value) { Source(v); }
Function Small(n: Int) -> Bool => n < 2;
/// A doc comment moves the lines of the generated function.
Constraint NarrowEnoughForTheTargetAtHandWhateverItMayBe(theValueInQuestion: Value) {
  where is_integer(type_of(theValueInQuestion));
  let bits = width(type_of(theValueInQuestion));
  where Small(bits);
  where bits > 0;
}
Constraint Never(v: Value) { where is_float(type_of(v)); }
Function Half(n: Int) -> Int { where n > 100; return n / 2; }
Function Down(n: Int) -> Bool => n > 0 and Down(n - 1);
Constraint Feeds(v: Value) { let u = op<t.high>(v); where len(operands(u)) == 7; }
Pattern P {
  let root = op<t.wrap>(x: Value);
  TEST;
  erase root;
}
"""
NARROW = "NarrowEnoughForTheTargetAtHandWhateverItMayBe"


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    ("test", "chain"),
    [
        ("Outer(x)", ["2: 'Source' is called here", "17: 'Outer' is called here"]),
        (
            f"where Never(x) or {NARROW}(x)",
            [
                (
                    "11: in 'Never': expected that is_float(type_of(v)), but v is a result "
                    "of 't.read' of type i8"
                ),
                f"8: in '{NARROW}': expected that Small(bits), but bits is 8",
                "3: in 'Small': expected that it gives true, but n is 8",
            ],
        ),
        ("where not Never(x); where is_float(type_of(x)) and Never(x)", []),
        (
            "where Half(len(operands(root))) == 1",
            ["12: in 'Half': expected that n > 100, but n is 1"],
        ),
        (
            "where Down(len(operands(root)))",
            [f"13: in 'Down': expected that it gives true, but n is {n}" for n in "10"],
        ),
        (
            "where Never(root.0) == Small(1) or Feeds(x)",
            [
                (
                    "11: in 'Never': expected that is_float(type_of(v)), but v is a result "
                    "of 't.wrap' of type i8"
                ),
                "14: in 'Feeds': expected that len(operands(u)) == 7, but u is 't.high'",
            ],
        ),
    ],
)
def test_the_chain_of_helpers(workspace, compiled, test, chain):
    rules = HELPERS.replace("TEST", test)
    workspace.write({"r.pdll": rules, "in.mlir": WRAPPED})
    if compiled:
        status, _, err = workspace.regraft("compile", "r.pdll", "-o", "r.py")
        assert status == 0, err
    path = "r.py" if compiled else "r.pdll"
    status, _, err = workspace.regraft("apply", path, "in.mlir", "--why", 2)
    assert status == 0, err
    first, *notes = re.findall(r"r.pdll:(\d+):\d+: note(: .*)", err)
    assert "'P' does not apply" in first[1]
    assert ["".join(each) for each in notes] == chain


def test_a_note_does_not_name_the_op_twice(workspace):
    rules = "legal root: Op<t.read> where len(operands(root)) == 3;"
    workspace.write({"r.pdll": rules, "in.mlir": WRAPPED})
    err = workspace.regraft("apply", "r.pdll", "in.mlir", "--driver", "conversion")[2]
    assert "is illegal: expected that len(operands(root)) == 3\n" in err


def test_the_chain_of_helpers_in_a_rule_of_legality(workspace):
    rules = """\
Function Few(n: Int) -> Bool => n < 1;
legal root: Op<t.wrap> where Few(len(operands(root)));"""
    workspace.write({"r.pdll": rules, "in.mlir": WRAPPED})
    command = "apply", "r.pdll", "in.mlir", "--driver", "conversion", "--why", 2
    note = "r.pdll:1:1: note: in 'Few': expected that it gives true, but n is 1"
    assert note in workspace.regraft(*command)[2]
