"""The exceptions of MLIR's Python bindings, as our diagnostics."""

from __future__ import annotations

import re
from typing import Any

from regraft.runtime.support.diagnostics import Diagnostic, Place, note

_FILE_LOCATION = re.compile(r'"((?:[^"\\]|\\.)*)":(\d+)(?::(\d+))?')


def diagnostics_of(error: Exception) -> list[Diagnostic]:
    """What `error` says. An `MLIRError` lists located errors, each with its notes."""
    found = [
        Diagnostic(
            "error",
            each.message,
            _place(each.location),
            tuple(
                note(remark.message, _place(remark.location))
                for remark in each.notes
                if not remark.message.startswith("see current operation")
            ),
        )
        for each in getattr(error, "error_diagnostics", ())
    ]
    return found or [Diagnostic("error", str(error) or type(error).__name__)]


def _place(location: Any) -> Place | None:
    found = _FILE_LOCATION.search(str(location))
    if found is None:
        return None
    file = found[1]
    if "\\" in file:
        from regraft.runtime.ir.attributes import StringAttr
        from regraft.runtime.text import parse_attribute

        unescaped = parse_attribute(f'"{file}"')
        assert isinstance(unescaped, StringAttr)
        file = unescaped.value
    return Place(file, int(found[2]), int(found[3] or 0))
