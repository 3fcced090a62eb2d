"""A run says what it leaves out, and writes over nothing that it should not."""

import os

import pytest

GROUPS = """\
Rules First { Pattern => replace op<a.x> with op<a.y>; }
Rules Second { Pattern => replace op<a.y> with op<a.z>; }
"""
FILES = {
    "rules.pdll": '#include "more.pdll"\n',
    "more.pdll": "Pattern => replace op<a.x> with op<a.y>;\n",
    "groups.pdll": GROUPS,
    "lower.pdll": "illegal dialect a;\nPattern => replace op<a.x> with op<b.x>;\n",
    "helpers.py": "",
    "pyproject.toml": "[tool.regraft]\n",
    "in.mlir": '"a.x"() : () -> ()\n',
    "script.mlir": "",
    "out.txt": "old",
}


@pytest.fixture
def run(workspace):
    workspace.write(FILES)
    return lambda line: workspace.regraft(*line.split())


@pytest.mark.parametrize("suffix", ["pdll", "py"])
@pytest.mark.parametrize(
    ("name", "options", "warning"),
    [
        ("groups", "", "choose a group with --rules: First, Second"),
        ("groups", "--rules First", None),
        ("groups", "--rules First --rules First", None),
        ("groups", "--rules First --rules Second", "ignores 'First'"),
        ("lower", "", "lower.pdll:1:1: warning: the greedy driver ignores"),
        ("lower", "--driver one-shot", None),
        ("rules", "", None),
    ],
)
def test_rules_that_are_left_out_get_a_warning(run, suffix, name, options, warning):
    run(f"compile {name}.pdll -o {name}.py")
    status, _, err = run(f"apply {name}.{suffix} in.mlir {options}")
    assert status == 0
    assert warning in err if warning else err == ""


@pytest.mark.parametrize("command", ["apply", "transform"])
@pytest.mark.parametrize("option", ["-o", "--stats"])
@pytest.mark.parametrize(
    "path",
    [
        "rules.pdll",
        "./more.pdll",
        "none/../more.pdll",
        "soft",
        "hard",
        "here/more.pdll",
        "helpers.py",
        "pyproject.toml",
    ],
)
def test_no_output_replaces_the_rules(workspace, run, command, option, path):
    os.symlink("more.pdll", "soft")
    os.link("more.pdll", "hard")
    os.symlink(".", "here")
    # The second run finds the rules in the cache.
    for _ in range(2):
        line = f"{command} rules.pdll in.mlir --natives helpers.py {option} {path}"
        status, _, err = run(line)
        assert (status, "that is" in err) == (2, True)
    assert {name: workspace.read(name) for name in FILES} == FILES


@pytest.mark.parametrize(
    "line",
    [
        "apply rules.pdll in.mlir -o new --stats ./new",
        "apply rules.pdll in.mlir -o new --stats dangling",
        "apply rules.pdll in.mlir --stats in.mlir",
        "transform rules.pdll in.mlir --script script.mlir -o script.mlir",
        "compile rules.pdll -o new -d dangling",
    ],
)
def test_no_output_replaces_another_file_of_the_run(run, line):
    os.symlink("new", "dangling")
    status, _, err = run(line)
    assert (status, "that is" in err, os.path.exists("new")) == (2, True, False)


def test_the_input_may_be_rewritten_in_place_and_a_device_shared(workspace, run):
    assert run("apply rules.pdll in.mlir -o /dev/null --stats /dev/null").status == 0
    assert run("apply rules.pdll in.mlir -o in.mlir").status == 0
    assert "a.y" in workspace.read("in.mlir")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("mode", ["", "--split-input-file"])
@pytest.mark.parametrize(
    "outputs", ["-o out.txt --stats /dev/full", "-o /dev/full --stats out.txt"]
)
def test_an_output_that_fails_leaves_the_other_alone(workspace, run, outputs, mode):
    status, _, err = run(f"apply rules.pdll in.mlir {outputs} {mode}")
    assert (status, workspace.read("out.txt")) == (1, "old")
    assert err.startswith("/dev/full: error: cannot write")


@pytest.mark.parametrize("driver", ["greedy", "conversion", "one-shot"])
@pytest.mark.parametrize(
    ("kind", "body"),
    [("Constraint", "Quit(r); erase r;"), ("Rewrite", "rewrite r with { Quit(r); };")],
)
def test_a_native_that_exits_is_an_error(workspace, run, driver, kind, body):
    native = f"{kind} Quit(o: Op) python [{{\n  raise SystemExit\n}}];\n"
    workspace.write({"quit.pdll": f"{native}Pattern {{ let r = op<a.x>; {body} }}"})
    status, _, err = run(f"apply quit.pdll in.mlir -o out.txt --driver {driver}")
    assert (status, workspace.read("out.txt")) == (1, "old")
    assert "in.mlir:1:1: error" in err
    assert "'Quit' tried to exit the program" in err
    assert "quit.pdll:2" in err


def test_a_python_pattern_that_exits_is_an_error(project):
    rules = project.read("rules.py").replace("return True", "raise SystemExit(0)")
    project.write({"rules.py": rules})
    status, out, err = project.regraft("apply", "rules.py", "in.mlir")
    assert (status, out) == (1, "")
    assert "rules.py:8: error: " in err
    assert "tried to exit the program" in err
