"""An installed regraft works away from the checkout. Run by `make test-packaging`."""

import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

pytestmark = pytest.mark.packaging

PACKAGES = ("cli", "codegen", "dsl", "runtime")


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(checkout, tmp_path_factory):
    """A git repository of the checkout as it is now, uncommitted work included."""
    copy = tmp_path_factory.mktemp("repository")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in run(*listing, cwd=checkout).split("\0"):
        if (checkout / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(checkout / name, copy / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", *author, "commit", "--no-gpg-sign", "-m", "Snapshot", cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built by way of the sdist, so that both are known to be whole."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, repository, cwd=folder)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_the_four_folders_and_nothing_else(wheel, repository):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    sources = run("git", "ls-files", *PACKAGES, cwd=repository).split()
    assert names == {f"regraft/{name}" for name in sources}


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installation_runs_the_demo(route, request, repository, tmp_path):
    if route == "wheel":
        requirement = request.getfixturevalue("wheel")
    else:
        requirement = f"git+{repository.as_uri()}"
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run(tmp_path / "venv/bin/pip", "install", "--no-compile", requirement, cwd=tmp_path)
    demo = shutil.copytree(repository / "examples/demo", tmp_path / "demo")
    regraft = tmp_path / "venv/bin/regraft"

    run(regraft, "compile", "rules.pdll", "-o", "rules.py", cwd=demo)
    for rules in ("rules.py", "rules.pdll"):
        result = run(regraft, "apply", rules, "input.mlir", cwd=demo)
        assert "arith.shli" in result
        assert "arith.muli" not in result
    assert run(regraft, "--version", cwd=demo) == f"regraft {version_of(repository)}\n"


def version_of(repository):
    return tomllib.loads((repository / "pyproject.toml").read_text())["project"][
        "version"
    ]
