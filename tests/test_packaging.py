"""An installed regraft works away from the checkout. Run by `make test-packaging`."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from itertools import takewhile

import pytest

from tests.test_docs import blocks_of

pytestmark = pytest.mark.packaging

PACKAGES = ("cli", "codegen", "dsl", "runtime")


def run(*command, cwd, status=0):
    """What the command prints; if it is meant to fail, its messages too."""
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr if status else done.stdout


@pytest.fixture(scope="module", autouse=True)
def _plain_python():
    """Compiling takes minutes, so only the tests of compiling do it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REGRAFT_PURE", "1")
        yield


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


def install(folder, *requirements):
    """The bin folder of a new venv."""
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run(folder / "venv/bin/pip", "install", "--no-compile", *requirements, cwd=folder)
    return folder / "venv/bin"


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """One venv for the tests of entry points, with the wheel and tools to build others."""
    return install(
        tmp_path_factory.mktemp("user"), wheel, "build", "hatchling", "editables"
    )


@pytest.mark.parametrize("route", ["wheel", "git", "compiled"])
def test_an_installation_runs_the_demo(
    route, request, repository, tmp_path, monkeypatch
):
    if route == "wheel":
        programs = request.getfixturevalue("installed")
    elif route == "compiled":
        sdist = next(request.getfixturevalue("wheel").parent.glob("*.tar.gz"))
        monkeypatch.delenv("REGRAFT_PURE")
        programs = install(tmp_path, sdist)
    else:
        programs = install(tmp_path, f"git+{repository.as_uri()}")
    demo = shutil.copytree(repository / "examples/demo", tmp_path / "demo")
    regraft = programs / "regraft"

    run(regraft, "compile", "rules.pdll", "-o", "rules.py", cwd=demo)
    for rules in ("rules.py", "rules.pdll"):
        result = run(regraft, "apply", rules, "input.mlir", cwd=demo)
        assert "arith.shli" in result
        assert "arith.muli" not in result
    build = "compiled" if route == "compiled" else "plain Python"
    version = f"regraft {version_of(repository)} ({build})\n"
    assert run(regraft, "--version", cwd=demo) == version


@pytest.mark.parametrize("fault", ["no compiler", "a later file fails"])
def test_a_build_that_cannot_compile_says_so_and_is_plain_python(
    fault, wheel, repository, tmp_path, monkeypatch
):
    compiler = tmp_path / "compiler"
    if fault == "a later file fails":
        compiler.write_text(
            '#!/bin/sh\ncase "$*" in *_cython*) exec cc "$@";; esac\nexit 1\n'
        )
        compiler.chmod(0o755)
    monkeypatch.setenv("CC", str(compiler))
    monkeypatch.delenv("REGRAFT_PURE")
    source = shutil.copytree(repository, tmp_path / "source")
    command = [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path]
    done = subprocess.run(command, cwd=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "regraft will run as plain Python" in done.stdout + done.stderr
    [built] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(built) as ours, zipfile.ZipFile(wheel) as plain:
        assert sorted(ours.namelist()) == sorted(plain.namelist())


def version_of(repository):
    return tomllib.loads((repository / "pyproject.toml").read_text())["project"][
        "version"
    ]


@pytest.fixture
def manual(repository):
    """The language, options and text of each block of the page on building."""
    return [
        (language, options, text.replace("/path/to/regraft", str(repository)))
        for _, language, options, text in blocks_of(repository / "docs/building.md")
    ]


def first(manual, wanted):
    return next(text for language, _, text in manual if language == wanted)


@pytest.fixture
def package(manual, tmp_path):
    """A folder with the files that the page shows before its first commands."""
    folder = tmp_path / "package"
    for _, options, text in takewhile(lambda block: block[0] != "sh", manual):
        (folder / options["file"]).parent.mkdir(parents=True, exist_ok=True)
        (folder / options["file"]).write_text(text)
    return folder


def test_the_manual_leads_from_a_rule_to_an_installed_pass(
    manual, package, installed, monkeypatch
):
    monkeypatch.setenv("PATH", str(installed), prepend=os.pathsep)
    printed = run("sh", "-ec", first(manual, "sh"), cwd=package)
    assert printed.endswith(first(manual, "text"))
    # The wheel came from the sdist, so nothing here can have stood in for its module.
    assert not (package / "src/cancel/rules.py").exists()


def test_an_editable_install_has_the_modules(manual, package, installed):
    run(installed / "pip", "install", "--no-build-isolation", "-e", ".", cwd=package)
    assert run(installed / "python", "use.py", cwd=package) == first(manual, "text")


def test_textx_knows_the_language(installed, tmp_path):
    textx, regraft = installed / "textx", installed / "regraft"
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc/a.pdll").write_text("Pattern A => erase op<t.a>;")
    (tmp_path / "b.pdll").write_text('#include "a.pdll"')
    run(textx, "check", "inc/a.pdll", cwd=tmp_path)
    err = run(textx, "check", "b.pdll", cwd=tmp_path, status=1)
    assert "b.pdll:1:1: error: cannot find 'a.pdll'" in err
    for target, name in [("python", "b.py"), ("pdl", "b.pdl.mlir")]:
        options = ["--target", target, "--include-dirs", "inc"]
        run(textx, "generate", "b.pdll", *options, cwd=tmp_path)
        ours = run(regraft, "compile", "b.pdll", "-x", target, "-Iinc", cwd=tmp_path)
        assert (tmp_path / name).read_text() == ours


def test_pre_commit_runs_the_hooks(manual, repository, tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "home"))
    commit = run("git", "rev-parse", "HEAD", cwd=repository).strip()
    folder = tmp_path / "project"
    run("git", "init", folder, cwd=tmp_path)
    config = first(manual, "yaml").replace("COMMIT", f'"{commit}"')
    (folder / ".pre-commit-config.yaml").write_text(config)
    rules = folder / "rules.pdll"
    command = [sys.executable, "-m", "pre_commit", "run", "--files", rules.name]

    rules.write_text("Pattern  A=>erase x ;")
    run("git", "add", ".", cwd=folder)
    assert "rules.pdll:1:20: error: " in run(*command, cwd=folder, status=1)
    assert rules.read_text() == "Pattern A => erase x;\n"
    rules.write_text("Pattern A => erase op<t.a>;\n")
    assert run(*command, cwd=folder).count("Passed") == 2
