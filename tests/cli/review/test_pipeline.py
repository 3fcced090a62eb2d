import json
import re

import pytest

RULES = """\
Rules Raise { Pattern ToMid => replace op<t.low> with op<t.mid>; }
Rules Finish { Pattern ToTop => replace op<t.mid> {ready} with op<t.top>; }
TransformOp t.both(root: Ops) with modifies_payload {
  apply Raise to root;
  apply Finish to root;
}
TransformOp t.main(root: Ops) with modifies_payload {
  t.both(root);
  try {
    let all = find op<t.mid> in root; annotate(all, "tried");
    where len(root) == 2;
  }
  let mids = find op<t.mid> in root; for one in mids { annotate(one, "ready"); }
  apply Finish to root;
}
"""
INPUT = '"t.low"() : () -> ()\n"t.low"() : () -> ()\n'
SCRIPT = """\
"builtin.module"() ({ "transform.named_sequence"() <{sym_name = "__transform_main",
    function_type = (!transform.any_op) -> ()}> ({
^bb0(%root: !transform.any_op):
  "t.both"(%root) : (!transform.any_op) -> ()
  "transform.annotate"(%root) <{name = "seen"}> : (!transform.any_op) -> ()
  "transform.yield"() : () -> ()
}) : () -> () }) {transform.with_named_sequence} : () -> ()
"""


@pytest.fixture
def said(workspace):
    """What is printed beside the result, which watching never changes."""

    def run(*flags, script=False):
        workspace.write({"r.pdll": RULES, "in.mlir": INPUT, "s.mlir": SCRIPT})
        command = "transform", "r.pdll", "in.mlir", *["--script", "s.mlir"] * script
        status, out, err = workspace.regraft(*command, *flags)
        assert (status, out) == (0, workspace.regraft(*command)[1]), err
        return err

    return run


def dumps(text):
    parts = re.split(r"// -----// IR Dump After (.*) \(.*:(\d+):\d+\) //----- //", text)
    return [*zip(parts[1::3], map(int, parts[2::3]), parts[3::3], strict=True)]


def test_trace(said):
    assert re.findall(r"applied (\w+)", said("--trace")) == 2 * ["ToMid"] + 2 * [
        "ToTop"
    ]


def test_the_ir_is_printed_as_each_step_left_it(said):
    printed = dumps(said("--print-ir-after-all"))
    assert [
        (name, line, re.findall("tried|ready|top", ir)) for name, line, ir in printed
    ] == [
        ("apply Raise", 4, []),
        ("apply Finish", 5, []),
        ("annotate", 10, ["tried", "tried"]),
        ("rollback", 9, []),
        ("annotate", 13, ["ready"]),
        ("annotate", 13, ["ready", "ready"]),
        ("apply Finish", 14, ["top", "top"]),
    ]


def test_the_steps_of_a_script(said, workspace):
    printed = dumps(said("--print-ir-after-all", "--stats", "s.json", script=True))
    names = ["apply Raise", "apply Finish", "transform.annotate"]
    assert [name for name, _, _ in printed] == names
    steps = json.loads(workspace.read("s.json"))["steps"]
    assert (steps[-1]["step"], steps[-1]["at"]) == ("transform.annotate", "s.mlir:5:3")


def test_times(said, workspace):
    said("--stats", "s.json")
    figures = json.loads(workspace.read("s.json"))
    runs = [(step["step"], step["runs"]) for step in figures["steps"]]
    assert {("apply Raise", 1), ("annotate", 2)} <= set(runs)
    assert runs.count(("apply Finish", 1)) == 2
    seconds = [step["seconds"] for step in figures["steps"]]
    assert min(seconds) >= 0
    assert sum(seconds) <= figures["seconds"]["rewrite"]


def test_why_follows_an_op_through_the_steps(said):
    err = said("--why", 2)
    assert re.findall(r"in.mlir:2:1: remark: (.*)", err) == [
        "in the run, 'ToMid' is applied to 't.low'",
        "after apply Raise (r.pdll:4:3), no rule has 't.mid' as its root",
        "after apply Finish (r.pdll:5:3), no rule applies to 't.mid'",
        "in the run, 'ToTop' is applied to 't.mid'",
        "after apply Finish (r.pdll:14:3), no rule has 't.top' as its root",
    ]
    assert "'ToTop' does not apply to 't.mid': expected that attribute 'ready'" in err
