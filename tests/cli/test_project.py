"""The settings in `[tool.regraft]`, as the commands and the build hook read them."""

import subprocess
import sys
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from regraft.cli.common.options import ReaderOptions, RuleOptions
from regraft.codegen.project import project_of

TABLE = "[tool.regraft]\n"
INCLUDING = TABLE + 'include-dirs = ["inc"]\n'
RULES = '#include "lib.pdll"\n'
IR = '"t.a"() : () -> ()\n'
ASKING = "Constraint Yes(o: Op);\nPattern P { let r = op<t.a>; Yes(r); erase r; }\n"


def renaming(name):
    return f"Pattern P => replace op<t.a> with op<t.{name}>;\n"


@pytest.fixture
def shop(workspace):
    workspace.write(
        {
            "shop/pyproject.toml": INCLUDING,
            "shop/inc/lib.pdll": renaming("inc"),
            "shop/other/lib.pdll": renaming("other"),
            "shop/rules/pyproject.toml": "[tool.black]\n",
            "shop/rules/r.pdll": RULES,
        }
    )
    return workspace


def applied(workspace, *flags, rules="shop/rules/r.pdll"):
    status, out, err = workspace.regraft("apply", rules, "-", *flags, stdin=IR)
    assert status == 0, err
    return out


def test_flags_come_first_and_the_cache_follows_the_settings(shop):
    assert "t.inc" in applied(shop)
    assert "t.other" in applied(shop, "-I", "shop/other")
    shop.write({"shop/pyproject.toml": INCLUDING.replace('"inc"', '"other"')})
    assert "t.other" in applied(shop)


def test_compile_gives_the_same_bytes_from_any_folder(shop, monkeypatch):
    Path("link").symlink_to("shop/rules")
    first = shop.regraft("compile", "shop/rules/r.pdll")
    assert "t.inc" in first.out
    for folder, path in [
        ("shop", "rules/r.pdll"),
        ("shop/rules", "r.pdll"),
        ("shop/other", shop.folder / "shop/rules/r.pdll"),
        (".", "link/r.pdll"),
    ]:
        monkeypatch.chdir(shop.folder / folder)
        assert shop.regraft("compile", path) == first


def test_the_settings_are_a_dependency_and_are_not_overwritten(shop):
    shop.regraft("compile", "shop/rules/r.pdll", "-o", "r.py", "-d", "r.d")
    assert "  shop/pyproject.toml\n" in shop.read("r.d")
    done = shop.regraft("compile", "shop/rules/r.pdll", "-o", "shop/pyproject.toml")
    assert (done.status, shop.read("shop/pyproject.toml")) == (2, INCLUDING)


def test_the_working_folder_serves_input_without_a_project(shop, monkeypatch):
    shop.write({"loose.pdll": RULES})
    assert shop.regraft("check", "loose.pdll").status == 1
    monkeypatch.chdir("shop/rules")
    assert "t.inc" in applied(shop, rules="../../loose.pdll")
    assert "t.inc" in shop.regraft("compile", "-", stdin=RULES).out


@pytest.mark.parametrize("command", ["check", "test", "verify"])
@pytest.mark.parametrize("natives", ["mine", "ns.mine", "ns/mine.py"])
def test_each_file_has_its_own_project(workspace, command, natives):
    if command == "verify":
        pytest.importorskip("z3")
    # Both projects, and the working folder, have modules of the same names.
    workspace.write({"mine.py": "raise SystemExit"})
    code = "import near\ndef Yes(op):\n    import late\n    return near.A or late.A"
    for name, answer, outcome in [("a", True, 'output ""'), ("b", False, "unchanged")]:
        test = f'Test T {{ input """ {IR} """; {outcome}; }}'
        files = {
            "pyproject.toml": f'{INCLUDING}natives = "{natives}"',
            f"inc/{name}.pdll": ASKING,
            "r.pdll": f'#include "{name}.pdll"\n{test}',
            "mine.py": code,
            "ns/mine.py": code,
            "near.py": f"A = {answer}",
            "late.py": f"A = {answer}",
        }
        workspace.write({f"{name}/{path}": text for path, text in files.items()})
    status, out, err = workspace.regraft(command, "a/r.pdll", "b/r.pdll")
    sys.modules.pop("ns", None)
    assert status == 0, err
    assert ("2 passed" in out) == (command == "test")


def test_the_flag_overrides_the_natives(workspace):
    workspace.write(
        {
            "p/pyproject.toml": TABLE + 'natives = "yes"',
            "p/yes.py": "def Yes(op): return True",
            "p/r.pdll": ASKING,
            "no.py": "def Yes(op): return False",
        }
    )
    assert "t.a" not in applied(workspace, rules="p/r.pdll")
    assert "t.a" in applied(workspace, "--natives", "no", rules="p/r.pdll")


def test_flag_then_environment_then_project(workspace, monkeypatch):
    workspace.write({"p/pyproject.toml": TABLE + 'tblgen = "./t"\nmlir_opt = "opt"'})
    project = project_of("p/r.pdll")

    def chosen(tblgen=None, mlir_opt=None):
        settings = RuleOptions((), tblgen, None).settings(project)
        return settings.tblgen, *ReaderOptions(mlir_opt, None).chosen(project)

    assert chosen() == (str(workspace.folder / "p/t"), "opt", None)
    monkeypatch.setenv("REGRAFT_TBLGEN", "env")
    monkeypatch.setenv("REGRAFT_BINDINGS", "jaxlib")
    assert chosen() == ("env", None, "jaxlib")
    assert chosen("flag", "my-opt") == ("flag", "my-opt", None)


def test_bindings_override_the_projects_mlir_opt(shop):
    shop.write({"shop/pyproject.toml": INCLUDING + 'mlir-opt = "bin/absent"'})
    command, text = ("apply", "shop/rules/r.pdll", "-"), "func.func private @f()"
    assert "shop/bin/absent'" in shop.regraft(*command, stdin=text).err
    assert text in shop.regraft(*command, "--bindings", "xdsl", stdin=text).out


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff[ "tool" . regraft ] # é\r\ninclude_dirs = ["inc"]',
        'tool.regraft.include-dirs = ["inc"]',
        '[tool]\nother = 1\n\nregraft = { include-dirs = ["inc"] }',
        'tool = { regraft = { include-dirs = ["inc"] } }',
    ],
)
def test_each_way_to_write_the_table(shop, text):
    shop.write({"shop/pyproject.toml": text})
    assert "t.inc" in applied(shop)


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        (TABLE + "include-dir = []", "2:1", "'include-dir'; did you mean 'include-dirs'?"),
        (TABLE + "# zzz = 1\n  zzz = 1", "3:3", "'zzz'; there are include-dirs, "),
        (TABLE + 'include-dirs = "inc"', "2:1", "must be a list of folders"),
        (TABLE + 'natives = ["a"]', "2:1", "must be the name of a module"),
        (TABLE + 'tblgen = "a\\u0000"', "2:1", "must be the name of a program"),
        (TABLE + 'mlir-opt = "a"\nbindings = "b"', "3:1", "does not go with"),
        (TABLE + 'mlir-opt = "a"\nmlir_opt = "b"', "3:1", "is set twice"),
        (TABLE + "tblgen = what\n", "2:10", "this is not valid TOML"),
        (TABLE + "include-dirs = [", "2:17", "this is not valid TOML"),
        ("[tool.regraft\n", "1:14", "this is not valid TOML"),
        ("[[tool.regraft]]", "1:8", "must be a table"),
        ("[tool.regraft.lint]", "1:15", "there is no setting 'lint'"),
    ],
)  # fmt: skip
def test_faults_are_located(shop, text, place, message):
    shop.write({"shop/pyproject.toml": text})
    status, _, err = shop.regraft("check", "shop/rules/r.pdll")
    assert status == 1
    assert err.startswith(f"shop/pyproject.toml:{place}: error: ")
    assert message in err


@pytest.mark.parametrize(
    "data",
    [
        b"[oops",
        b'[project]\ndependencies = ["regraft"]\n\xff oops',
        b'[tool.poetry.dependencies]\nregraft = "1"\noops',
        b"# [tool.regraft]\n[tool.regraft-extras]\n[tool.hatch.build.hooks.regraft]\noops",
    ],
)
def test_a_broken_file_without_the_table_is_passed_over(shop, data):
    Path("shop/rules/pyproject.toml").write_bytes(data)
    assert "t.inc" in applied(shop)


def test_toml_is_not_parsed_without_the_table(workspace):
    workspace.write({"pyproject.toml": '[project]\ndependencies = ["regraft"]'})
    code = (
        "import sys, regraft.cli.commands, regraft.codegen.project as p\n"
        "sys.exit(p.project_of('-').file or 'tomllib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_build_hook_reads_them(shop):
    hook = '[tool.hatch.build.hooks.custom]\nrules = ["shop/r.pdll"]\n'
    shop.write(
        {
            "shop/pyproject.toml": f'[project]\nname = "shop"\nversion = "1"\n{hook}{INCLUDING}',
            "shop/hatch_build.py": "from regraft.codegen.hooks.hatch_hook import RegraftHook",
            "shop/shop/__init__.py": "",
            "shop/shop/r.pdll": RULES,
        }
    )
    list(WheelBuilder(str(shop.folder / "shop")).build(versions=["standard"]))
    assert "t.inc" in shop.read("shop/shop/r.py")
