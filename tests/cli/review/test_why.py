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
        return err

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
