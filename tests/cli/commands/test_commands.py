import json
import os

import pytest

APPLY = ("apply", "rules.py", "in.mlir")
CUSTOM = """\
func.func @f(%x: i32) -> i32 {
  %0 = "t.copy"(%x) : (i32) -> i32
  return %0 : i32
}
"""


def test_a_file_and_standard_input_give_the_same(project):
    status, out, err = project.regraft(*APPLY)
    assert (status, err) == (0, "")
    assert "t.sink" in out
    assert "t.copy" not in out
    as_saved = "\ufeff" + project.read("in.mlir").replace("\n", "\r\n").rstrip()
    assert project.regraft("apply", "rules.py", "-", stdin=as_saved).out == out
    assert project.regraft(*APPLY, "-o", "in.mlir").out == ""
    assert project.read("in.mlir") == out


@pytest.mark.parametrize("option", [("--disable", "DropCopy"), ("--rules", "Nothing")])
def test_choosing_rules(project, option):
    assert "t.copy" in project.regraft(*APPLY, *option).out


def test_trace(project):
    err = project.regraft(*APPLY, "--trace").err
    assert err.startswith("in.mlir:2:")
    assert err.endswith(": remark: applied DropCopy (rules.py:3) to 't.copy'\n")


def test_stats(project):
    project.regraft(*APPLY, "--stats", "stats.json")
    stats = json.loads(project.read("stats.json"))
    assert list(stats["seconds"]) == ["load", "read", "rewrite", "verify", "write"]
    assert stats["applied"] == {"DropCopy": 1}


def test_locations(project):
    assert '"in.mlir":3:1' in project.regraft(*APPLY, "--print-locations").out


def test_the_output_has_the_syntax_of_the_input(project):
    project.write({"in.mlir": CUSTOM})
    assert "func.func @f(" in project.regraft(*APPLY).out
    assert '"func.func"()' in project.regraft(*APPLY, "--generic").out


def test_mlir_opt_from_the_environment(project, monkeypatch):
    project.write({"in.mlir": CUSTOM})
    monkeypatch.setenv("REGRAFT_MLIR_OPT", "./absent")
    status, _, err = project.regraft(*APPLY)
    assert status == 1
    assert err.startswith("error: cannot run './absent'")


def test_an_error_after_a_bridge_quotes_the_users_line(project):
    rules = project.read("rules.py").replace(
        "replace(root, root.operands)", "erase(root)"
    )
    project.write({"in.mlir": CUSTOM, "rules.py": rules})
    status, _, err = project.regraft(*APPLY)
    assert status == 1
    assert "in.mlir:2:8: " in err
    assert '  %0 = "t.copy"(%x) : (i32) -> i32\n       ^' in err


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        (("apply", "rules.py", "bad.mlir"), "bad.mlir:1:7: error: "),
        (("apply", "rules.py", "absent.mlir"), "absent.mlir: error: cannot read"),
        (("apply", "absent.pdll", "in.mlir"), "absent.pdll: error: cannot read"),
        (("apply", "bad.pdll", "in.mlir"), "bad.pdll:1:20: error: "),
        (("compile", "bad.pdll"), "bad.pdll:1:20: error: "),
        ((*APPLY, "--stats", "no/stats.json"), "no/stats.json: error: cannot write"),
        ((*APPLY, "--max-rewrites", "0"), "in.mlir:2:"),
    ],
)
def test_a_failure_writes_nothing(project, arguments, start):
    bad = {"bad.mlir": '"t.a"(%x) : (i1) -> ()', "bad.pdll": "Pattern A => erase x;"}
    project.write({**bad, "out": "precious"})
    before = sorted(os.listdir())
    for output in ("out", "new", "-"):
        status, out, err = project.regraft(*arguments, "-o", output)
        assert (status, out) == (1, "")
        assert err.startswith(start)
    assert project.read("out") == "precious"
    assert sorted(os.listdir()) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*APPLY, "--disable", "DropCpy"), "did you mean 'DropCopy'?"),
        ((*APPLY, "--rules", "Other"), "no group 'Other'; its groups are Nothing"),
        ((*APPLY, "--max-iterations", "0"), "--max-iterations"),
        (("apply", "-", "-"), "cannot both be standard input"),
        (("apply", "rules.py"), "INPUT"),
        (("compile", "r.pdll", "-o", "./r.pdll"), "the rule file itself"),
        (("frobnicate",), "No such command"),
    ],
)
def test_wrong_usage(project, arguments, message):
    status, out, err = project.regraft(*arguments)
    assert (status, out) == (2, "")
    assert message in err


def test_check_goes_on_after_a_bad_file(workspace):
    workspace.write({"a.pdll": "Pattern A => erase x;", "b.pdll": "", "c.pdll": "\n}"})
    assert workspace.regraft("check", "b.pdll") == (0, "", "")
    status, _, err = workspace.regraft("check", "a.pdll", "b.pdll", "c.pdll")
    assert status == 1
    assert "a.pdll:1:20: error: " in err
    assert "c.pdll:2:1: error: " in err


@pytest.mark.parametrize("command", ["check", "compile"])
def test_check_and_compile_run_no_code(workspace, command):
    rules = """
    Constraint Mark(o: Op) python [{ return open("ran", "w") }];
    Pattern A { let r = op<t.a>; Mark(r); erase r; }
    """
    workspace.write({"r.pdll": rules, "natives.py": "open('ran', 'w')"})
    assert workspace.regraft(command, "r.pdll", "--natives", "natives").status == 0
    assert not os.path.exists("ran")


@pytest.mark.parametrize(
    "vary",
    [
        lambda text: f"\ufeff{text}",
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("  ", "\t"),
        lambda text: f"{text}// größer ≥ 0\n",
        str.rstrip,
    ],
    ids=["BOM", "CRLF", "tabs", "non-ASCII", "no last newline"],
)
@pytest.mark.parametrize("example", ["demo", "scf_to_cf"])
def test_files_as_people_save_them(workspace, checkout, example, vary):
    folder = checkout / "examples" / example
    files = {path.name: path.read_text() for path in folder.glob("*.*")}

    def outcomes():
        commands = [["apply", "rules.pdll", "input.mlir"], ["compile", "rules.pdll"]]
        return [workspace.regraft(*command) for command in commands]

    workspace.write(files)
    clean = outcomes()
    workspace.write({name: vary(text) for name, text in files.items()})
    assert [outcome.status for outcome in clean] == [0, 0]
    assert outcomes()[0] == clean[0]
    if "\t" not in vary("  "):
        assert outcomes()[1] == clean[1]
