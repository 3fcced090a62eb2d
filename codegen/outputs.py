"""Generated files in a build: whether one is stale, and what it depends on."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from regraft.runtime.diagnostics import RegraftError, Source


def present_text(path: str) -> str | None:
    """The text of the file at `path`, whatever a checkout did to its line ends."""
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return Source(file.read().decode(errors="replace")).text


def is_generated(text: str) -> bool:
    """Whether `text` is a module that the compiler wrote, and so may be replaced."""
    return re.match(r".*\bgenerated\b.*\bregraft\b", text, re.IGNORECASE) is not None


def difference(path: str, present: str, wanted: str) -> str:
    """A unified diff from what the file at `path` holds to what it should."""
    from difflib import unified_diff

    sides = [re.findall(r".*\n|.+", text) for text in (present, wanted)]
    lines = unified_diff(sides[0], sides[1], path, f"{path} (regenerated)")
    ending = "\n\\ No newline at end of file\n"
    return "".join(line if line.endswith("\n") else line + ending for line in lines)


def depfile(target: str, files: Sequence[str]) -> bytes:
    """Rules for Make and Ninja, by which `target` depends on `files`.

    Each file is a target too, so that Make goes on when an include is deleted.
    """
    names = list(dict.fromkeys(map(_escape, files)))
    rule = " \\\n  ".join([f"{_escape(target)}:", *names])
    return os.fsencode("\n".join([rule, *(f"\n{name}:" for name in names)]) + "\n")


def _escape(path: str) -> str:
    if re.search(r"[\t\n\r]", path):
        message = f"a depfile cannot name {path!r}, which has a tab or a line break"
        raise RegraftError.at(None, message)
    path = path.replace(os.sep, "/").replace("$", "$$")
    # The colon of a drive stays as it is.
    drive, rest = os.path.splitdrive(path)
    return drive + re.sub(r"(\\*) ", r"\1\1\\ ", re.sub(r"[#:]", r"\\\g<0>", rest))
