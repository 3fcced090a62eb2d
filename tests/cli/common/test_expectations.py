"""`--verify-diagnostics` and `--split-input-file`, also against mlir-opt."""

import json
import re
import subprocess

import pytest

# Both programs refuse BAD at its line, with a message that has "value".
BAD = '"t.x"(%u) : (i32) -> ()'
GOOD = '"t.ok"() : () -> ()'
TWICE = '%a = "t.a"() : () -> i32'
FLAGS = ("--split-input-file", "--verify-diagnostics")

# The lines of a file, and the line and first word of each complaint about it.
CASES = {
    "same line": ([BAD + " // expected-error {{value}} "], []),
    "offsets": (["// expected-error @+2 {{value}}", "", BAD], []),
    "back": ([BAD, "// expected-error@-1{{value}}"], []),
    "above": ([BAD, "// expected-error @above {{value}}"], []),
    "below skips its like": (
        [
            TWICE + " // expected-note {{defined here}}",
            "// expected-error @below {{redefinition}}",
            "// expected-remark @below {{more}}",
            TWICE,
        ],
        [(3, "expected")],
    ),
    "below skips no other line": (
        ["// expected-error @below {{value}}", "", BAD],
        [(3, "unexpected"), (1, "expected")],
    ),
    "one comment takes it": (
        [BAD, *["// expected-error @above {{value}}"] * 2],
        [(3, "expected")],
    ),
    "unexpected": ([GOOD, BAD], [(2, "unexpected")]),
    "missing": ([GOOD + " // expected-warning {{no}}"], [(1, "expected")]),
    "severity": (
        [BAD + " // expected-remark {{value}}"],
        [(1, "'error'"), (1, "expected")],
    ),
    "notes count": (
        [TWICE, TWICE + " // expected-error {{redefinition}}"],
        [(1, "unexpected")],
    ),
    "regex": ([BAD + " // expected-error-re {{v{{[[:alpha:]]+|x}}e}}"], []),
    "text is no regex": (
        [BAD + " // expected-error {{v.lue}}"],
        [(1, "unexpected"), (1, "expected")],
    ),
    "bad regex": ([GOOD + " // expected-error-re {{a {{(}} b}}"], [(1, "invalid")]),
    "text after": ([BAD + " // expected-error {{value}} x"], [(1, "unexpected")]),
    "later chunks": (
        [BAD, "// -----", BAD + " // expected-error {{value}}", "// -----", "", BAD],
        [(1, "unexpected"), (6, "unexpected")],
    ),
}


def complaints(err):
    found = re.findall(r"(?m)^<stdin>:(\d+):\d+: error: (\S+)", err)
    return [(int(line), word) for line, word in found]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("lines", "wanted"), CASES.values(), ids=CASES)
def test_verdict(project, lines, wanted, newline):
    text = newline.join([*lines, ""])
    status, _, err = project.regraft("apply", "rules.py", "-", *FLAGS, stdin=text)
    assert (status, complaints(err)) == (int(bool(wanted)), wanted)


@pytest.mark.parametrize(("lines", "wanted"), CASES.values(), ids=CASES)
def test_mlir_opt_agrees(llvm, lines, wanted):
    command = [llvm.tool("mlir-opt"), "--allow-unregistered-dialect", *FLAGS]
    text = "\n".join([*lines, ""])
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8")
    assert (done.returncode, complaints(done.stderr)) == (int(bool(wanted)), wanted)


def test_a_failed_chunk_leaves_its_markers(project):
    text = f"{GOOD}\n// -----\n{BAD}\n// -----\n{GOOD}\n// ----\n"
    status, out, err = project.regraft("apply", "rules.py", "-", FLAGS[0], stdin=text)
    assert status == 1
    assert [part.count("t.ok") for part in out.split("// -----\n")] == [1, 0, 1]
    assert f"<stdin>:3:7: error: undefined value '%u'\n{BAD}\n" in err
    assert "<stdin>:6:1: warning: near miss" in err


@pytest.mark.parametrize("flag", FLAGS)
def test_a_failure_leaves_the_output_file(project, flag):
    text = f"{GOOD} // expected-error {{{{no}}}}\n// -----\n{BAD}\n"
    project.write({"out.mlir": "old"})
    run = project.regraft("apply", "rules.py", "-", flag, "-o", "out.mlir", stdin=text)
    assert (run.status, project.read("out.mlir")) == (1, "old")


def test_chunks_share_the_output_file_and_the_statistics(project):
    text = "// -----\n".join([project.read("in.mlir")] * 3)
    files = "-o", "out.mlir", "--stats", "stats.json"
    assert project.regraft("apply", "rules.py", "-", *FLAGS, *files, stdin=text)[0] == 0
    assert project.read("out.mlir").count("t.sink") == 3
    assert json.loads(project.read("stats.json"))["applied"] == {"DropCopy": 3}


def test_lines_hold_through_mlir_opt(project, llvm):
    text = "func.func private @f()\n// -----\n\nfunc.func @g() -> i32 { return }\n"
    flags = FLAGS[0], "--mlir-opt", llvm.tool("mlir-opt")
    status, out, err = project.regraft("apply", "rules.py", "-", *flags, stdin=text)
    assert (status, complaints(err)) == (1, [(4, "'func.return'")])
    assert "@f" in out
