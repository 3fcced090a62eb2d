"""Gives each version of the rules its own Python modules, within one process."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.machinery import EXTENSION_SUFFIXES
from types import ModuleType

from regraft.codegen.project import Project


def folders_of(rules: str, project: Project) -> set[str]:
    """The folders in which the rule file `rules` may have Python modules of its own."""
    files = [rules, project.file]
    if project.natives and project.natives.endswith(".py"):
        files.append(project.natives)
    return {os.path.dirname(os.path.abspath(file)) for file in files if file}


class Imports:
    """The `sys.path` of one version, and the modules that it has imported for itself.

    Both versions may have a `helper.py`, which a native imports only when it is called.
    `own` are the folders of this version, and `others` are those of the other one.
    """

    def __init__(self, own: set[str], others: set[str]) -> None:
        self._folders = {*own, os.getcwd()}
        self._common = self._folders & {*others, os.getcwd()}
        foreign = others - own
        self._foreign = {p for p in sys.path if os.path.abspath(p) in foreign}
        self._path = list(sys.path)
        self._modules: dict[str, ModuleType] = {}

    def files(self) -> list[str]:
        """The files of the modules that this version has imported for itself so far."""
        return _files(self._modules.values())

    @contextmanager
    def in_force(self) -> Iterator[None]:
        path, known = list(sys.path), set(sys.modules)
        # PYTHONPATH may list the other version's folder, which must not come first.
        sys.path[:] = sorted(self._path, key=self._foreign.__contains__)
        hidden = {name: sys.modules[name] for name in known & self._modules.keys()}
        sys.modules.update(self._modules)
        try:
            yield
        finally:
            self._folders.update(map(os.path.abspath, set(sys.path) - set(path)))
            own = self._own(sys.modules.keys() - (known - hidden.keys()))
            self._modules = {name: sys.modules.pop(name) for name in own}
            sys.modules.update(hidden)
            self._path, sys.path[:] = list(sys.path), path

    def _own(self, imported: set[str]) -> list[str]:
        """Those of the `imported` modules that are no library that both versions share."""
        packages: dict[str, list[str]] = {}
        for name in imported:
            packages.setdefault(name.partition(".")[0], []).append(name)
        own: list[str] = []
        for top in packages.keys() & imported:
            paths = getattr(sys.modules[top], "__path__", None)
            places = paths or _files([sys.modules[top]])
            homes = {os.path.dirname(os.path.abspath(place)) for place in places}
            files = _files(sys.modules[name] for name in packages[top])
            # An extension module may refuse to be loaded twice from the same file.
            compiled = any(file.endswith(tuple(EXTENSION_SUFFIXES)) for file in files)
            if homes & self._folders and not (compiled and homes <= self._common):
                own += packages[top]
        return own


def _files(modules: Iterable[ModuleType]) -> list[str]:
    files = (getattr(module, "__dict__", {}).get("__file__") for module in modules)
    return [file for file in files if file]
