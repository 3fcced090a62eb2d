"""Finding the rule files that have tests, without loading the compiler."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator

# The first alternative also finds a test whose heading does not parse.
_TEST = re.compile(rb"^[ \t]*Test\b|^[^/\n]*\bTest\s+\w+\s*(?:with\b|\{)", re.MULTILINE)


def has_tests(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is a rule file that seems to have a `Test`."""
    if not os.fspath(path).endswith(".pdll") or not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return _TEST.search(file.read()) is not None


def files_to_test(paths: Iterable[str]) -> list[str]:
    """The files among `paths`, and those with tests in its folders, each once."""
    found: dict[str, str] = {}
    for path in paths:
        for file in _below(path) if os.path.isdir(path) else [path]:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def _below(top: str) -> Iterator[str]:
    """The files with tests under `top`, outside hidden folders and virtual environments."""
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".")
            and not os.path.exists(os.path.join(folder, name, "pyvenv.cfg"))
        )
        paths = (os.path.join(folder, name) for name in sorted(names))
        yield from (p.removeprefix(f".{os.sep}") for p in paths if has_tests(p))
