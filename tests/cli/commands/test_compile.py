"""`regraft compile` as a step of a build."""

import os
import shutil
import subprocess
import sys

import pytest

COMPILE = ("compile", "rules.pdll", "-o", "rules.py")


@pytest.fixture
def project(workspace):
    workspace.write(
        {
            "rules.pdll": '#include "lib/more.pdll"\n',
            "lib/more.pdll": "Pattern A => erase op<demo.a>;\n",
        }
    )
    return workspace


def test_a_depfile_has_the_includes_of_includes(project, llvm):
    project.write(
        {
            "lib/more.pdll": '#include "ops.td"\n',
            "lib/ops.td": 'include "inner.td"\n',
            "lib/inner.td": 'include "mlir/IR/OpBase.td"\n',
        }
    )
    assert project.regraft(*COMPILE, "-d", "rules.d", "-I", llvm.include).status == 0
    target, *names = project.read("rules.d").split("\n\n")[0].replace("\\", "").split()
    assert target == "rules.py:"
    assert names[:4] == ["rules.pdll", "lib/more.pdll", "lib/ops.td", "lib/inner.td"]
    assert str(llvm.include / "mlir/IR/Constraints.td") in names


def test_write_if_changed(project):
    project.regraft(*COMPILE)
    os.utime("rules.py", (1, 1))
    assert project.regraft(*COMPILE, "--write-if-changed", "-d", "rules.d").status == 0
    assert os.path.getmtime("rules.py") == 1
    assert os.path.exists("rules.d")
    project.write({"lib/more.pdll": "Pattern A => erase op<demo.b>;\n"})
    project.regraft(*COMPILE, "--write-if-changed")
    assert "demo.b" in project.read("rules.py")


def test_check_shows_a_diff_and_writes_nothing(project):
    status, _, err = project.regraft(*COMPILE, "--check", "-d", "rules.d")
    assert status == 1
    assert err.startswith("rules.py: error: there is no such file")
    project.regraft(*COMPILE)
    project.write({"rules.py": project.read("rules.py").replace("\n", "\r\n")})
    assert project.regraft(*COMPILE, "--check") == (0, "", "")
    project.write({"lib/more.pdll": "Pattern A => erase op<demo.b>;\n"})
    status, out, err = project.regraft(*COMPILE, "--check", "-d", "rules.d")
    assert status == 1
    assert '-    roots = ("demo.a",)\n+    roots = ("demo.b",)\n' in out
    assert err.startswith("rules.py: error: this file is stale")
    assert "demo.b" not in project.read("rules.py")
    assert not os.path.exists("rules.d")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--check", "--check needs -o FILE"),
        ("-d rules.d", "-d needs -o FILE"),
        ("-o a.py -d rules.pdll", "-d: that is the rule file itself"),
        ("-o a.py -d a.py", "-d: that is the output too"),
        ("-o lib/more.pdll", "-o: that is a file that the rules include"),
    ],
)
def test_wrong_usage(project, options, message):
    status, _, err = project.regraft("compile", "rules.pdll", *options.split())
    assert status == 2
    assert message in err


@pytest.mark.parametrize("language", ["python", "pdl"])
def test_the_bytes_depend_on_no_folder_or_hash_seed(language, checkout, tmp_path):
    example = "build_make" if language == "pdl" else "to_llvm"
    copy = shutil.copytree(checkout / "examples" / example, tmp_path / "a copy")
    outputs = {
        subprocess.check_output(
            [sys.executable, "-m", "regraft.cli", "compile", "-x", language, path],
            cwd=folder,
            env=os.environ | {"PYTHONHASHSEED": seed},
        )
        for seed, folder, path in [
            ("1", copy, "rules.pdll"),
            ("2", tmp_path, checkout / "examples" / example / "rules.pdll"),
        ]
    }
    assert len(outputs) == 1


def test_textx_generates_nothing_over_an_included_file(workspace):
    from textx import generator_for_language_target
    from textx.exceptions import TextXError
    from textx.registration import metamodel_for_file

    included = "Pattern A => erase op<demo.a>;\n"
    workspace.write({"r.pdll": '#include "more.pdll"\n', "more.pdll": included})
    os.symlink("more.pdll", "r.py")
    metamodel = metamodel_for_file("r.pdll")
    model = metamodel.model_from_file("r.pdll")
    with pytest.raises(TextXError, match="the rules are read from this file"):
        generator_for_language_target("pdll", "python")(
            metamodel, model, None, True, False
        )
    assert workspace.read("more.pdll") == included
