"""The example with a dialect of its own."""

import runpy
import shutil

import pytest


@pytest.fixture
def example(workspace, checkout):
    shutil.copytree(checkout / "examples/xdsl_dialect", ".", dirs_exist_ok=True)
    return workspace


def test_its_tool_simplifies_the_input(example, capsys, monkeypatch):
    monkeypatch.syspath_prepend(example.folder)
    tool = runpy.run_path("poly_opt.py")["PolyOpt"]
    tool(args=["-p", "simplify-poly", "input.mlir"]).run()
    assert [line.strip() for line in capsys.readouterr().out.splitlines()[2:4]] == [
        "%sum = poly.sub %p, %q",
        "func.return %sum : !poly.poly",
    ]


@pytest.mark.parametrize("command", [("check", "--strict"), ("test",)], ids=" ".join)
def test_its_rules_are_clean_and_tested(example, command):
    status, out, err = example.regraft(*command, "rules.pdll")
    assert status == 0, out + err
