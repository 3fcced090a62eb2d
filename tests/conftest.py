"""Fixtures for all tests: MLIR's tools, the command line, and comparing IR."""

import gc
import importlib
import io
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).resolve().parent.parent


class Llvm:
    """An installation of LLVM and MLIR 22."""

    def __init__(self, prefix):
        self.prefix = prefix
        self.include = prefix / "include"

    def tool(self, name):
        """The path of one of its programs, as a string."""
        return str(self.prefix / "bin" / name)

    def opt(self, text, *flags):
        """What mlir-opt prints for `text`. Unregistered dialects are allowed."""
        command = [self.tool("mlir-opt"), "--allow-unregistered-dialect", *flags]
        done = subprocess.run(
            command, input=text, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, done.stderr
        return done.stdout


@pytest.fixture(scope="session")
def llvm():
    """MLIR 22. Without it the test is skipped, except under CI, where it fails."""
    if config := shutil.which("llvm-config-22"):
        prefix = Path(subprocess.check_output([config, "--prefix"], text=True).strip())
        if (prefix / "bin" / "mlir-opt").exists():
            return Llvm(prefix)
    if os.environ.get("CI"):
        pytest.fail("MLIR 22 is not installed")
    pytest.skip("MLIR 22 is not installed")


def _package(name):
    """The module `name`. Without it the test is skipped, except under CI."""
    if os.environ.get("CI"):
        return importlib.import_module(name)
    return pytest.importorskip(name)


@pytest.fixture(scope="session")
def jax():
    return _package("jax")


@pytest.fixture(scope="session")
def iree():
    """IREE's bindings, as the module `iree.compiler.ir`."""
    return _package("iree.compiler.ir")


@pytest.fixture(scope="session")
def shared():
    """The folder of corpora beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("there is no ../shared")
    return folder


@pytest.fixture(scope="session")
def checkout():
    """The root of the project."""
    return ROOT


@pytest.fixture(scope="session", autouse=True)
def _private_environment(tmp_path_factory):
    """Keep the developer's cache and settings out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("REGRAFT_")]:
            patch.delenv(name)
        patch.setenv("REGRAFT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _no_installed_mlir(request, monkeypatch):
    """Without the fixture `installed`, a test goes the same way on every machine."""
    if "installed" not in request.fixturenames:
        finder = "regraft.runtime.bridges.installed.installed_mlirs"
        monkeypatch.setattr(finder, lambda: iter(()))


@pytest.fixture
def installed():
    """Lets regraft turn to the MLIRs that it finds on PATH and among the packages."""


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


class Workspace:
    """An empty working folder, in which the command line runs in this process."""

    def __init__(self, folder, capture, patch):
        self.folder = folder
        self._capture = capture
        self._patch = patch

    def write(self, files):
        """Write a mapping from names to text."""
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def regraft(self, *arguments, stdin=""):
        from regraft.cli.commands import run

        self._patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        self._capture.readouterr()
        status = run([str(argument) for argument in arguments])
        gc.unfreeze()
        return Outcome(status, *self._capture.readouterr())


@pytest.fixture
def workspace(tmp_path, capsys, monkeypatch):
    """A `Workspace`. Modules imported from it are forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = set(sys.modules)
    yield Workspace(tmp_path, capsys, monkeypatch)
    for name in set(sys.modules) - before:
        file = getattr(sys.modules[name], "__file__", None) or ""
        if file.startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture(scope="session")
def assert_same_ir():
    """Compares two modules, each an op or text in any syntax.

    Value names do not count, nor whether an attribute is a property, nor flags that
    are `<none>`, their default. With `ordered=False`, nor does the order in a block.
    """
    from regraft.runtime import parse_ir, print_ir

    def compare(actual, expected, *, ordered=True):
        modules = [parse_ir(m) if isinstance(m, str) else m for m in (actual, expected)]
        numbers = {}
        ours, theirs = (_outline(module, numbers, ordered) for module in modules)
        assert ours == theirs, "found\n{}\nexpected\n{}".format(*map(print_ir, modules))

    return compare


def _outline(module, numbers, ordered):
    """The count of ops under each number, which stands for an op and its inputs."""
    ops = module.walk()
    labels, places = {}, {}
    for position, op in enumerate(ops):
        blocks = [region.blocks for region in op.regions]
        for r, region in enumerate(blocks):
            places.update({block: (r, b) for b, block in enumerate(region)})
        label = (
            position if ordered else None,
            op.name,
            frozenset(
                (name, value)
                for name, value in {**op.attributes, **op.properties}.items()
                if not str(value).endswith("<none>")
            ),
            tuple(result.type for result in op.results),
            tuple(tuple(tuple(a.type for a in b.arguments) for b in r) for r in blocks),
            tuple(places.get(block) for block in op.successors),
            (labels.get(op.parent_op), places.get(op.parent)),
        )
        labels[op] = numbers.setdefault(label, len(numbers))
    # An operand that is defined later goes by its producer's label alone.
    for op in ops:
        operands = tuple(
            (
                labels.get(v.op or v.block.parent_op),
                v.op is None,
                places.get(v.block),
                v.index,
            )
            for v in op.operands
        )
        labels[op] = numbers.setdefault((labels[op], operands), len(numbers))
    return Counter(labels.values())
