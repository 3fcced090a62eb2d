"""The build hook, loaded as a project's own. tests/test_packaging.py has its entry point."""

import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

RULE = "Pattern A => erase op<t.a>;\n"
DIALECT = """\
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition

@irdl_op_definition
class A(IRDLOperation):
    name = "t.a"

T = Dialect("t", [A])
"""


@pytest.fixture
def build(workspace):
    """Builds a wheel, and gives the modules in it."""

    def run(options, files=()):
        project = '[project]\nname = "pkg"\nversion = "1"\n'
        workspace.write(
            {
                "pyproject.toml": f"{project}[tool.hatch.build.hooks.custom]\n{options}",
                "hatch_build.py": "from regraft.codegen.hooks.hatch_hook import RegraftHook",
                ".gitignore": "rules.py\n",
                "src/pkg/__init__.py": "",
                "src/pkg/rules.pdll": RULE,
                **dict(files),
            }
        )
        (wheel,) = WheelBuilder(str(workspace.folder)).build(versions=["standard"])
        with zipfile.ZipFile(wheel) as archive:
            return {name for name in archive.namelist() if name.endswith(".py")}

    return run


def test_a_wheel_holds_ignored_modules_until_they_are_cleaned(build, workspace):
    assert build('rules = ["src/**/*.pdll"]') == {"pkg/__init__.py", "pkg/rules.py"}
    list(WheelBuilder(str(workspace.folder)).build(clean_only=True))
    assert not Path("src/pkg/rules.py").exists()


def test_named_modules_includes_and_the_packages_own_dialect(build):
    options = (
        'rules = {"my-rules.pdll" = "src/pkg/gen/mine.py"}\ninclude-dirs = ["inc"]'
    )
    files = {
        "my-rules.pdll": 'import dialect "pkg.dialect:T";\n#include "more.pdll"',
        "inc/more.pdll": RULE,
        "src/pkg/dialect.py": DIALECT,
    }
    assert "pkg/gen/mine.py" in build(options, files)


@pytest.mark.parametrize(
    ("options", "files", "message"),
    [
        ('rules = ["src/pkg/*.pdll"]', {"src/pkg/b.pdll": "Pattern => erase x;"}, "src/pkg/b.pdll:1:18: error: "),
        ('rules = ["src/pkg/*.pdll"]', {"src/pkg/rules.py": "x = 1"}, "src/pkg/rules.py: error: regraft did not write"),
        ('rules = ["a.pdll"]', {"a.pdll": RULE}, "'a.py' is outside the packages of the wheel"),
        ('rules = ["a-b.pdll"]', {"a-b.pdll": RULE}, "Python cannot import 'a-b.py'"),
        ('rules = ["*.pdll"]', {}, "no .pdll file matches '*.pdll'"),
        ('rules = "a.pdll"', {}, "'rules' must be a list"),
        ("include_dirs = []", {}, "unknown option 'include_dirs'; did you mean 'include-dirs'?"),
    ],
)  # fmt: skip
def test_errors(build, capsys, options, files, message):
    with pytest.raises(SystemExit):
        build(options, files)
    assert message in capsys.readouterr().err
    assert not list(Path().glob("dist/*"))
