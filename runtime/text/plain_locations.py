"""Reads locations that are spelled as MLIR prints them, each with one regex.

With debug info there is about one location for each op, so the parser tries these fast
paths first. They stop at any text that they do not recognize, malformed or not, and
leave it to the parser, which alone defines the syntax.
"""

from __future__ import annotations

import re
import sys
from typing import Any

from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.locations import (
    CallSiteLoc,
    FileLoc,
    FusedLoc,
    LocationAttr,
    NameLoc,
)

ALIAS = r"#[A-Za-z_][A-Za-z0-9_]*+"
_STRING = r'"([^"\\\n]*+)"'
_NUMBER = r"[0-9]{1,9}+"
_POSITION = rf":({_NUMBER}):({_NUMBER})(?: to ({_NUMBER}|):({_NUMBER})|)"

# The empty alternative always matches, so `finditer` never skips over other text.
_DEFINITION = (
    rf"({ALIAS}) = loc\((?:{_STRING}(?:{_POSITION}|\(({ALIAS})\)|)"
    rf"|callsite\(({ALIAS} at {ALIAS})\)|fused\[({ALIAS}(?:, {ALIAS})*+)\])\)\n|"
)
_FILE = re.compile(rf"{_STRING}:({_NUMBER}):({_NUMBER})\)")


def read_definitions(text: str, start: int, aliases: dict[str, Any]) -> int:
    """Add lines like `#loc2 = loc("add"(#loc1))` to `aliases`. Returns where they end."""
    location: Attribute
    for found in re.compile(_DEFINITION).finditer(text, start):
        name, string, line, column, end_line, end_column, child, call, fused = (
            found.groups()
        )
        if name is None or name in aliases:
            break
        if line:
            end = (int(end_line or line), int(end_column)) if end_column else None
            location = FileLoc(sys.intern(string), int(line), int(column), end)
        elif child:
            inner = aliases.get(child)
            if not isinstance(inner, LocationAttr):
                break
            location = NameLoc(string, inner)
        elif string is not None:
            location = NameLoc(string)
        else:
            names = call.split(" at ") if call else fused.split(", ")
            nested: list[Any] = [*map(aliases.get, names)]
            if not all(isinstance(inner, LocationAttr) for inner in nested):
                break
            location = CallSiteLoc(*nested) if call else FusedLoc(nested)
        aliases[name] = location
    return found.start()


def file_location(text: str) -> FileLoc | None:
    """The location, if `text` is like `"a.c":1:2)`: what follows a `loc(`."""
    found = _FILE.fullmatch(text)
    return found and FileLoc(sys.intern(found[1]), int(found[2]), int(found[3]))
