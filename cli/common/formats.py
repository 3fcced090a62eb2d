"""Diagnostics for people, for GitHub's workflow log, and as JSON."""

from __future__ import annotations

from collections.abc import Sequence

from regraft.cli.common.streams import open_output
from regraft.cli.common.terminal import report
from regraft.runtime.support.diagnostics import Diagnostic

FORMATS = ("text", "github", "json")

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def show(diagnostics: Sequence[Diagnostic], style: str) -> None:
    if style == "text":
        report(*diagnostics)
        return
    if style == "json":
        import json

        text = json.dumps([_as_json(each) for each in diagnostics], indent=2) + "\n"
    else:
        text = "".join(map(_workflow_command, diagnostics))
    with open_output("-") as file:
        file.write(text.encode(errors="surrogateescape"))


def _as_json(found: Diagnostic) -> dict[str, object]:
    place = found.place
    return {
        "severity": found.severity,
        "code": found.code or None,
        "message": found.message,
        "file": place and place.file,
        "line": (place and place.line) or None,
        "column": (place and place.column) or None,
        "notes": [_as_json(note) for note in found.notes],
    }


def _workflow_command(found: Diagnostic) -> str:
    fields = _as_json(found)
    names = {"file": "file", "line": "line", "col": "column", "title": "code"}
    properties = ",".join(
        f"{name}={str(fields[key]).translate(_IN_PROPERTY)}"
        for name, key in names.items()
        if fields[key]
    )
    notes = [f"{n.place}: {n.message}" if n.place else n.message for n in found.notes]
    message = "\n".join([found.message, *notes]).translate(_IN_MESSAGE)
    return f"::{found.severity} {properties}::{message}\n"
