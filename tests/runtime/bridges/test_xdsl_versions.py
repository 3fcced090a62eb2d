"""All that touches xDSL works at both ends of the range in pyproject.toml."""

import os
import re
import subprocess
import sys
import tomllib

import pytest


@pytest.fixture(scope="module")
def ends(checkout):
    """The oldest and the newest minor release, such as "0.72"."""
    project = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]
    [requirement] = [r for r in project["dependencies"] if r.startswith("xdsl")]
    oldest, beyond = re.fullmatch(r"xdsl>=(0\.\d+),<0\.(\d+)", requirement).groups()
    return {"oldest": oldest, "newest": f"0.{int(beyond) - 1}"}


def test_the_manual_states_the_range(ends, checkout):
    page = (checkout / "docs/xdsl.md").read_text(encoding="utf-8")
    assert "xDSL {oldest} to {newest}".format(**ends) in page


@pytest.mark.packaging
@pytest.mark.parametrize(("end", "patch"), [("oldest", "0"), ("newest", "*")])
def test_an_end_of_the_range(end, patch, ends, checkout, tmp_path):
    def python(*arguments):
        path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=checkout,
            env={**os.environ, "PYTHONPATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    release = f"xdsl=={ends[end]}.{patch}"
    python("-m", "pip", "install", "--no-compile", "--target", tmp_path, release)
    assert python("-c", "import xdsl; print(xdsl.__file__)").startswith(str(tmp_path))
    tests = {*checkout.glob("tests/**/test_xdsl*.py")}
    tests |= {*checkout.glob("tests/runtime/bridges/test_*.py")}
    python("-m", "pytest", "-q", "-m", "not packaging", *sorted(tests))
