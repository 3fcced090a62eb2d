"""Finding and running llvm-tblgen, with a script in its place where that will do."""

import pytest

from regraft.dsl.opdefs.ods import import_td
from regraft.dsl.opdefs.ods.tblgen import find_tblgen
from regraft.runtime import Place, RegraftError

HERE = Place("rules.pdll", 3, 1)
WORKS = """echo run >> runs; echo '{"!instanceof": {}}'"""
OLD = """[ "$1" = --version ] && echo 'LLVM version 14.0.6' && exit
echo 'ops.td:1:5: error: Unknown operator' >&2; exit 1"""


@pytest.fixture
def tool(workspace, monkeypatch):
    """Writes a program. The PATH is the folder `path`, and the cache starts empty."""
    monkeypatch.setenv("PATH", str(workspace.folder / "path"))
    monkeypatch.setenv("REGRAFT_CACHE_DIR", str(workspace.folder / "cache"))
    workspace.write({"ops.td": 'include "base.td"\n', "late/base.td": ""})

    def write(name, script):
        workspace.write({name: f"#!/bin/sh\n{script}\n"})
        (workspace.folder / name).chmod(0o755)
        return str(workspace.folder / name)

    return write


def failure(*arguments):
    with pytest.raises(RegraftError) as raised:
        import_td(*arguments, HERE)
    assert str(raised.value).startswith("rules.pdll:3:1: error: ")
    return str(raised.value)


def test_order_of_search(tool, monkeypatch):
    def found(named=None):
        return find_tblgen(named, ["llvm/include"], HERE)

    for name in ("path/llvm-tblgen", "path/llvm-tblgen-22", "llvm/bin/llvm-tblgen"):
        assert tool(name, "") == found()
    monkeypatch.setenv("REGRAFT_TBLGEN", tool("path/mine", ""))
    assert found().endswith("mine")
    assert tool("path/named", "") == found("named")


def test_missing(tool):
    assert "needs llvm-tblgen; install LLVM 22" in failure("ops.td", [], None)
    message = failure("ops.td", [], "absent")
    assert "cannot find the program 'absent'" in message
    assert "--tblgen" in message


def test_too_old(tool):
    message = failure("ops.td", [], tool("old", OLD))
    assert "is from LLVM 14, which may be too old; install LLVM 22" in message
    assert "ops.td:1:5: note: Unknown operator" in message


def test_another_program(tool):
    assert "printed no records" in failure("ops.td", [], tool("other", "echo hello"))


def test_it_runs_again_only_when_something_changed(tool, workspace):
    program = tool("tblgen", WORKS)

    def runs():
        files = import_td("ops.td", ["early", "late"], program, HERE).files
        return len(workspace.read("runs").split()), files[1]

    assert runs() == runs() == (1, "late/base.td")
    workspace.write({"late/base.td": "// edited"})
    assert runs() == runs() == (2, "late/base.td")
    workspace.write({"early/base.td": ""})
    assert runs() == (3, "early/base.td")
    tool("tblgen", f"{WORKS} # upgraded")
    assert runs() == (4, "early/base.td")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\ndef A : Missing;", "ops.td:2:9: note: Couldn't find class 'Missing'"),
        ('include "mlir/IR/OpBase.td"', "name its folder with -I"),
    ],
)
def test_a_fault_in_the_file(llvm, workspace, text, said):
    workspace.write({"ops.td": text})
    message = failure("ops.td", [], llvm.tool("llvm-tblgen"))
    assert said in message
    assert "too old" not in message
