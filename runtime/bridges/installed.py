"""Finding the MLIRs that this machine has."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec

from regraft.runtime.bridges.mlir import Mlir
from regraft.runtime.bridges.mlir_opt import MlirOpt

_PROGRAM = re.compile(r"mlir-opt-(\d+)")


def installed_mlirs() -> Iterator[Mlir]:
    """`mlir-opt`, each `mlir-opt-NN` from the newest down, and then the packages."""
    if shutil.which("mlir-opt"):
        yield MlirOpt("mlir-opt")
    versions = set()
    for folder in os.get_exec_path():
        with suppress(OSError):
            matches = map(_PROGRAM.fullmatch, os.listdir(folder or "."))
            versions |= {int(found[1]) for found in matches if found}
    for version in sorted(versions, reverse=True):
        if shutil.which(f"mlir-opt-{version}"):
            yield MlirOpt(f"mlir-opt-{version}")
    from regraft.runtime.bridges.bindings.bridge import PACKAGES, Bindings

    for name, module in PACKAGES.items():
        if _has_bindings(module):
            yield Bindings(name)


def _has_bindings(module: str) -> bool:
    """Whether `module` has MLIR's native libraries. Nothing is imported to find out."""
    top, *inner = module.split(".")
    spec = find_spec(top)
    folders = list(spec.submodule_search_locations or ()) if spec else []
    paths = (os.path.join(folder, *inner, "_mlir_libs") for folder in folders)
    return any(map(os.path.isdir, paths))
