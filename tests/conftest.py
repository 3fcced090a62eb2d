"""Fixtures for all tests: MLIR's tools, the shared folder, and a private cache."""

import os
import shutil
import subprocess
from pathlib import Path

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
