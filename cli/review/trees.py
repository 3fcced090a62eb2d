"""Keeps each version of the rules to the files of its own checkout."""

from __future__ import annotations

import filecmp
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from regraft.runtime.support.diagnostics import Diagnostic, Place, note


class Tree:
    """The checkout of the rule file `own`, as opposed to that of the rule file `other`.

    The two roots are what is left of the files' folders without their common end. For
    `old/rules/a.pdll` and `rules/a.pdll`, they are `old` and the working folder.
    """

    def __init__(self, own: str, other: str) -> None:
        self._rules = own
        ours, theirs = (Path(os.path.abspath(path)).parent for path in (own, other))
        while ours.name and ours.name == theirs.name:
            ours, theirs = ours.parent, theirs.parent
        # Standard input is in no checkout.
        self._root, self._other = ours, ours if "-" in (own, other) else theirs

    def include_dirs(self, folders: Iterable[str]) -> tuple[str, ...]:
        """`folders`, with this tree's copy before each that is in the other tree."""
        both = (each for folder in folders for each in (self._copy(folder), folder))
        return tuple(dict.fromkeys(folder for folder in both if folder))

    def borrowed(self, files: Iterable[str]) -> Iterator[Diagnostic]:
        """Warn of those `files` of the other tree that differ from this tree's copies."""
        for file in dict.fromkeys(map(os.path.relpath, files)):
            copy = self._copy(file)
            if copy and os.path.isfile(file) and not filecmp.cmp(file, copy, False):
                message = f"this version uses '{file}', and not its own '{copy}'"
                effect = note(
                    "the two files differ, and the comparison leaves that out"
                )
                yield Diagnostic("warning", message, Place(self._rules), (effect,))

    def _copy(self, path: str) -> str | None:
        """This tree's copy of `path`, if `path` is in the other tree."""
        full = Path(os.path.abspath(path))
        # One tree may be inside the other, so the nearest root counts.
        roots = (p for p in (full, *full.parents) if p in (self._root, self._other))
        if next(roots, self._root) == self._root:
            return None
        copy = self._root / full.relative_to(self._other)
        return os.path.relpath(copy) if os.path.exists(copy) else None
