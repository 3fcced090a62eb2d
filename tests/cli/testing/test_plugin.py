"""The pytest plugin, in a pytest of its own."""

import os
import subprocess
import sys
import tomllib

import pytest

RULES = '''\
#include "lib.pdll"
Test Passes { input """ "t.a"() : () -> () """; output ""; }
Test Fails { input """ "t.a"() : () -> () """; unchanged; }
'''
LIGHT = """\
import sys

def test_light():
    assert not {"click", "textx", "regraft.dsl", "regraft.runtime"} & set(sys.modules)
"""


@pytest.fixture
def run_pytest(workspace, checkout):
    project = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]
    plugin = project["entry-points"]["pytest11"]["regraft"]

    def run(files):
        workspace.write(files)
        return subprocess.run(
            [sys.executable, "-m", "pytest", "-p", plugin],
            env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        ).stdout

    return run


def test_collects_test_blocks(run_pytest):
    out = run_pytest(
        {
            "pytest.ini": "[pytest]\nregraft_include_dirs = lib\nregraft_natives = n.py",
            "n.py": "def Yes(op): return True",
            "lib/lib.pdll": "Constraint Yes(o: Op);\n"
            "Pattern { let r = op<t.a>; Yes(r); erase r; }",
            "rules.pdll": RULES,
        }
    )
    assert "1 failed, 1 passed" in out
    assert "FAILED rules.pdll::Fails" in out
    assert "rules.pdll:3:6: error: test 'Fails' changes its input" in out


def test_a_faulty_file_is_an_error_of_collection(run_pytest):
    out = run_pytest({"rules.pdll": RULES})
    assert "rules.pdll:1:1: error: cannot find 'lib.pdll'" in out
    assert "Traceback" not in out


def test_imports_nothing_heavy_without_a_test(run_pytest):
    files = {"test_light.py": LIGHT, "rules.pdll": "// Test this {\n"}
    assert "1 passed" in run_pytest(files)


def test_reads_the_projects_settings_and_its_own_keys_win(run_pytest):
    files = {
        "p/pyproject.toml": '[tool.regraft]\ninclude-dirs = ["lib"]\nnatives = "n"\n'
        'mlir-opt = "absent"',
        "p/n.py": "def Yes(op): return True",
        "p/lib/lib.pdll": "Constraint Yes(o: Op);\n"
        "Pattern { let r = op<t.a>; Yes(r); erase r; }",
        "p/rules.pdll": RULES
        + 'Test Custom { input "func.func private @f()"; unchanged; }',
    }
    out = run_pytest(files)
    assert "2 failed, 1 passed" in out
    assert "cannot run 'absent'" in out
    out = run_pytest({"pytest.ini": "[pytest]\nregraft_bindings = xdsl"})
    assert "1 failed, 2 passed" in out


FRESH = {
    "src/pkg/__init__.py": "from pkg.rules import RULES",
    "src/pkg/lib.pdll": "Pattern => erase op<t.a>;",
    "src/pkg/rules.pdll": RULES,
}


def test_a_package_whose_generated_module_is_not_there_yet(run_pytest):
    out = run_pytest(FRESH)
    assert "1 failed, 1 passed" in out
    assert "FAILED src/pkg/rules.pdll::Fails" in out
