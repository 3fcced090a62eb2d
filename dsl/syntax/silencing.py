"""Comments that silence a warning by its name."""

from __future__ import annotations

import re
from functools import lru_cache

from regraft.runtime.support.diagnostics import Diagnostic, Source

_ALLOW = re.compile(r"//[ \t]*+regraft:[ \t]*+allow(-file)?\(([\w, -]*+)\)")


def is_silenced(found: Diagnostic) -> bool:
    place = found.place
    if found.severity != "warning" or place is None or place.source is None:
        return False
    allowed = _allowed(place.source)
    return (0, found.code) in allowed or (place.line, found.code) in allowed


@lru_cache(maxsize=16)
def _allowed(source: Source) -> set[tuple[int, str]]:
    """Each silenced warning as a line and a name. Line 0 stands for the whole file.

    A comment applies to its own line. If it stands alone, it applies to the next line
    that has code.
    """
    allowed: set[tuple[int, str]] = set()
    waiting: list[str] = []
    for number, line in enumerate(source.text.split("\n"), 1):
        for whole_file, listed in _ALLOW.findall(line):
            names = listed.replace(",", " ").split()
            allowed.update((0, name) for name in names if whole_file)
            waiting += names
        if line.strip() and not line.lstrip().startswith("//"):
            allowed.update((number, name) for name in waiting)
            waiting = []
    return allowed
