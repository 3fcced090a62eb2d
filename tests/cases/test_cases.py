"""Runs each TOML file in the folders beside this one as a test.

`[files]` are written to an empty folder. Each `[[run]]` then runs `regraft` there:

    args        the command line; `{llvm}` is LLVM's prefix, and makes the case need MLIR
    write       files to write first
    exit        the exit status, 0 by default
    ir          IR that the output must equal, op order aside; "input" is input.mlir
    says        regular expressions that the output and the messages must match
    never_says  those that they must not
    file_says   from a file's name to those that it must match afterwards
"""

import re
import shlex
import tomllib
from pathlib import Path

import pytest

from regraft.runtime import parse_ir, verify

CASES = sorted(Path(__file__).parent.glob("*/*.toml"))
RUN_KEYS = {"args", "write", "exit", "ir", "says", "never_says", "file_says"}


@pytest.mark.parametrize("path", CASES, ids=lambda p: f"{p.parent.name}/{p.stem}")
def test_case(path, workspace, assert_same_ir, request):
    case = tomllib.loads(path.read_text(encoding="utf-8"))
    workspace.write(case["files"])
    for run in case["run"]:
        assert run.keys() <= RUN_KEYS
        workspace.write(run.get("write", {}))
        arguments = shlex.split(run["args"])
        if "{llvm}" in run["args"]:
            prefix = str(request.getfixturevalue("llvm").prefix)
            arguments = [argument.replace("{llvm}", prefix) for argument in arguments]
        status, out, err = workspace.regraft(*arguments)

        assert status == run.get("exit", 0), err
        for pattern in run.get("says", []):
            assert re.search(pattern, out + err)
        for pattern in run.get("never_says", []):
            assert not re.search(pattern, out + err)
        for name, patterns in run.get("file_says", {}).items():
            for pattern in patterns:
                assert re.search(pattern, workspace.read(name))
        if expected := run.get("ir"):
            if expected == "input":
                expected = case["files"]["input.mlir"]
            result = parse_ir(out)
            verify(result)
            assert_same_ir(result, expected, ordered=False)


ADD = """
%a = "t.a"() : () -> i32
%b = "t.b"() {n = 1} : () -> i32
"t.add"(%a, %b) : (i32, i32) -> ()
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [("(%a, %b)", "(%b, %a)"), ("n = 1", "n = 2"), ("t.add", "t.sub"), ("i32", "i8")],
)
def test_the_comparison_sees_a_difference(assert_same_ir, old, new):
    with pytest.raises(AssertionError):
        assert_same_ir(ADD.replace(old, new), ADD, ordered=False)


def test_the_comparison_sees_order_only_if_asked(assert_same_ir):
    first, second, third = ADD.strip().split("\n")
    swapped = f"{second}\n{first}\n{third}".replace("{n = 1}", "<{n = 1}>")
    assert_same_ir(swapped, ADD, ordered=False)
    with pytest.raises(AssertionError):
        assert_same_ir(swapped, ADD)
