"""Finds the file that an `#include` means."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from regraft.dsl.checker.state.report import refuse
from regraft.dsl.syntax import tree
from regraft.runtime.support.diagnostics import did_you_mean, note

_LIBRARY = str(Path(__file__).parents[2])


class Found(NamedTuple):
    """A file that was found.

    `label` is its name in generated code, which does not depend on the working folder.
    """

    path: str
    label: str
    library: bool


class Finder:
    """Searches for included files, and records the paths that a cache must watch.

    `files` are the files that were read. `absent` are the paths that were tried and not
    found, where a new file would change the outcome.
    """

    def __init__(self, main: str, include_dirs: Sequence[str]) -> None:
        self.include_dirs = tuple(include_dirs)
        self.files: dict[str, None] = {main: None}
        self.absent: dict[str, None] = {}

    def find(self, node: tree.Include, includer: Found) -> Found:
        name = node.path
        if not name.endswith((".pdll", ".td")) or "\0" in name:
            raise refuse(node.span, "an included file must end in '.pdll' or '.td'")
        for candidate in self._candidates(name, includer):
            if os.path.isfile(candidate.path):
                return candidate
            self.absent[candidate.path] = None
        shipped = [f"std/{n}" for n in os.listdir(os.path.join(_LIBRARY, "std"))]
        hint = did_you_mean(name, shipped, 0.8)
        folders = [os.path.dirname(includer.path) or ".", *self.include_dirs]
        advice = "add its folder with -I"
        if name.startswith("mlir/"):
            advice = "for MLIR's files, pass -I $(llvm-config --includedir)"
        looked = note(f"looked in {', '.join(folders)}; {advice}")
        raise refuse(node.span, f"cannot find '{name}'{hint}", looked)

    def watch_module(self, name: str, importer: str) -> None:
        """Note where a new file would hide the Python module `name` or its package."""
        parts = name.split(".")
        for folder in ("", os.path.dirname(importer)):
            for count in range(len(parts)):
                stem = os.path.join(folder, *parts[: count + 1])
                paths = (f"{stem}.py", os.path.join(stem, "__init__.py"))
                self.absent |= {p: None for p in paths if not os.path.isfile(p)}

    def _candidates(self, name: str, includer: Found) -> Iterator[Found]:
        beside = os.path.join(os.path.dirname(includer.path), name)
        label = posixpath.join(posixpath.dirname(includer.label), name)
        yield Found(beside, posixpath.normpath(label), includer.library)
        for folder in self.include_dirs:
            yield Found(os.path.join(folder, name), name, False)
        if name.startswith("std/"):
            yield Found(os.path.join(_LIBRARY, name), name, True)
        # mlir-pdll tries the name as it is written first, so we do too.
        yield Found(name, name, False)
