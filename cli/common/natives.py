"""Importing the module of natives that a flag or a project names."""

from __future__ import annotations

import os
import sys
from contextlib import chdir
from importlib.machinery import PathFinder
from types import ModuleType

from regraft.codegen.modules import import_natives
from regraft.codegen.project import FILE_NAME, Project

# The folders from which projects' natives have been imported in this process.
_homes: set[str] = set()


def find_natives(given: str | None, project: Project) -> ModuleType | None:
    """Import the natives that a flag has `given`, or else those that `project` names.

    The flag's module is found from the working folder, and the project's from its folder.
    """
    if given:
        # The folder stays on the path, since a native may import more when it is called.
        if os.getcwd() not in sys.path:
            sys.path.append(os.getcwd())
        return import_natives(given)
    if not (project.natives and project.file):
        return None
    folder, name = os.path.dirname(os.path.abspath(project.file)), project.natives
    if name.endswith(".py"):
        _enter([os.path.dirname(os.path.abspath(name)), folder], None)
        return import_natives(name)
    _enter([folder], name.partition(".")[0])
    # A module of that name in the working folder must not stand in for the project's.
    with chdir(folder):
        return import_natives(name)


def _enter(folders: list[str], package: str | None) -> None:
    """Make imports find the modules in `folders`, not same-named ones of another project.

    One run of tests may cover two projects that each have a `natives.py`.
    """
    for folder in filter(os.path.isdir, folders):
        names = {name.removesuffix(".py") for name in os.listdir(folder)}
        for name in names & sys.modules.keys():
            spec = PathFinder.find_spec(name, [folder])
            # A folder without `__init__.py` may be no package at all.
            if (
                spec
                and (spec.origin or name == package)
                and _is_another_projects(name, folders)
            ):
                for loaded in [m for m in sys.modules if m.partition(".")[0] == name]:
                    del sys.modules[loaded]
    # A native may import more when it is called, so put other projects' folders last.
    sys.path += [folder for folder in dict.fromkeys(folders) if folder not in sys.path]
    others = _homes.difference(folders)
    sys.path.sort(key=lambda entry: entry in others)
    _homes.update(folders)


def _is_another_projects(name: str, folders: list[str]) -> bool:
    """Whether the loaded module `name` comes from a project outside `folders`."""
    module = sys.modules[name]
    paths = getattr(module, "__path__", None) or [getattr(module, "__file__", None)]
    homes = {os.path.dirname(path) for path in paths if path}.difference(folders)
    return any(
        home in _homes or os.path.isfile(os.path.join(home, FILE_NAME))
        for home in homes
    )
