"""The pass `regraft` of xdsl-opt, found through the entry point in pyproject.toml."""

import os
import subprocess
import sys
import tomllib

import pytest
from xdsl.utils.exceptions import PassFailedException
from xdsl.xdsl_opt_main import xDSLOptMain

FILES = {
    "in.mlir": '%0 = "high.a"() : () -> i32\n"high.b"(%0) : (i32) -> ()\n',
    "inc/a.pdll": "Pattern A => replace op<high.a> with op<low.a>;",
    "x.pdll": """
        #include "a.pdll"
        illegal op<high.a>; legal dialect low;
        Constraint Wanted(op: Op);
        Rules Other { Pattern { let b = op<high.b>; Wanted(b); erase b; } }
        TransformOp my.mark(root: Ops) with modifies_payload {
          annotate((find op<high.b> in root), "seen");
        }
    """,
    "helpers.py": "def Wanted(op):\n    return True\n",
    "script.mlir": """
        "builtin.module"() ({
        "transform.named_sequence"() <{sym_name = "__transform_main", function_type = (!transform.any_op) -> ()}> ({
        ^bb0(%root: !transform.any_op):
          "transform.annotate"(%root) <{name = "scripted"}> : (!transform.any_op) -> ()
          "transform.yield"() : () -> ()
        }) : () -> ()
        }) {transform.with_named_sequence} : () -> ()
    """,
    "bad.pdll": "Pattern => erase nothing;",
}


@pytest.fixture
def installed(workspace, checkout):
    """A folder with the entry point's metadata, unless regraft's own is there already."""
    project = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]
    [(name, target)] = project["entry-points"]["xdsl.universe"].items()
    info = f"site/regraft-{project['version']}.dist-info"
    workspace.write(
        {
            f"{info}/METADATA": f"Name: regraft\nVersion: {project['version']}\n",
            f"{info}/entry_points.txt": f"[xdsl.universe]\n{name} = {target}\n",
            **FILES,
        }
    )
    sys.path.insert(0, str(workspace.folder / "site"))
    return workspace.folder / "site"


@pytest.fixture
def opt(installed, capsys):
    def run(options, *flags, rules="x.pdll"):
        spec = f'regraft{{rules="{rules}" include-dirs="inc" {options}'.strip() + "}"
        arguments = ["in.mlir", "--allow-unregistered-dialect", "-p", spec, *flags]
        xDSLOptMain(args=arguments).run()
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("options", "present", "absent"),
    [
        ("", "low.a", "high.a"),
        ('driver="one-shot"', "low.a", "high.a"),
        ("driver=conversion mode=partial max-rewrites=9", "low.a", "high.a"),
        ('disable="A" cleanup=false', "high.a", "low.a"),
        ('group="Other" natives="helpers"', "high.a", "high.b"),
        ('entry-point="my.mark"', "{seen}", "low.a"),
        ('script="script.mlir"', "{scripted}", "low.a"),
    ],
)
def test_options(opt, options, present, absent):
    printed = opt(options)
    assert present in printed
    assert absent not in printed


def test_a_generated_module_will_do(opt, workspace):
    assert workspace.regraft("compile", "x.pdll", "-I", "inc", "-o", "x.py").status == 0
    assert "low.a" in opt("", rules="x.py")


@pytest.mark.parametrize(
    ("rules", "options", "said"),
    [
        ("x.pdll", 'driver="one-shot" mode="full"', "<module>:3:3: error: failed to legalize operation 'high.b'"),
        ("x.pdll", 'group="Othre"', "x.pdll has no group 'Othre'; did you mean 'Other'?"),
        ("x.pdll", 'group="Other"', "native constraint 'Wanted'"),
        ("x.pdll", 'mode="full"', "mode does not go with the greedy driver"),
        ("bad.pdll", "", "bad.pdll:1:18: error: "),
        ("gone.pdll", "", "gone.pdll: error: cannot read the file"),
    ],
)  # fmt: skip
def test_failures_are_diagnostics(opt, rules, options, said):
    with pytest.raises(PassFailedException) as caught:
        opt(options, rules=rules)
    assert said in str(caught.value)
    assert opt(options, "--verify-diagnostics", rules=rules) == f"{caught.value}\n"


def test_a_run_without_the_pass_loads_next_to_nothing(installed):
    code = """
import sys
from xdsl.universe import Universe
assert "regraft" in Universe.get_multiverse().all_passes
print(*sorted(name for name in sys.modules if name.startswith("regraft.")))
"""
    path = os.pathsep.join([str(installed), os.environ.get("PYTHONPATH", "")])
    loaded = subprocess.check_output(
        [sys.executable, "-c", code], env={**os.environ, "PYTHONPATH": path}, text=True
    )
    assert loaded.split() == ["regraft.cli", "regraft.cli.xdsl_universe"]


def test_reads_the_projects_settings(opt, workspace):
    settings = '[tool.regraft]\ninclude-dirs = ["lib"]\nnatives = "own"'
    workspace.write(
        {
            "p/pyproject.toml": settings,
            "p/own.py": FILES["helpers.py"],
            "p/lib/wanted.pdll": FILES["x.pdll"],
            "p/r.pdll": '#include "wanted.pdll"',
        }
    )
    printed = opt('group="Other"', rules="p/r.pdll")
    assert "high.a" in printed
    assert "high.b" not in printed
