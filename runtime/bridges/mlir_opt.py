"""Custom syntax through mlir-opt, or any program with its command line."""

from __future__ import annotations

import re
import subprocess

from regraft.runtime.ir.attributes import StringAttr
from regraft.runtime.support.diagnostics import (
    Diagnostic,
    Place,
    RegraftError,
    Source,
    note,
)

_STDIN = "<stdin>"
_STDIN_LOCATION = re.compile(r'loc\("<stdin>":(\d+):(\d+)\)')
_MESSAGE = re.compile(r"(?:(.*?):(\d+)(?::(\d+))?: )?(error|warning|remark|note): (.*)")
_RELAYED_LINES = 10


class MlirOpt:
    """The bridge through the program `name`."""

    def __init__(self, name: str) -> None:
        self.name = name

    def to_generic(self, source: Source) -> str:
        text = self._run(source, "--mlir-print-op-generic", "--mlir-print-debuginfo")
        file = str(StringAttr(source.name))

        def in_source(found: re.Match[str]) -> str:
            place = _place(source, int(found[1]), int(found[2]))
            return f"loc({file}:{place.line}:{place.column})"

        return _STDIN_LOCATION.sub(in_source, text)

    def to_custom(self, text: str, locations: bool) -> str:
        flags = ["--mlir-print-debuginfo"] if locations else []
        return self._run(Source(text, "<result>"), *flags).rstrip("\n") + "\n"

    def _run(self, source: Source, *flags: str) -> str:
        command = [
            self.name,
            "--allow-unregistered-dialect",
            "--mlir-print-op-on-diagnostic=false",
            *flags,
        ]
        try:
            done = subprocess.run(
                command,
                input=source.text,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            message = f"cannot run '{self.name}': {error.strerror}"
            hint = note("--mlir-opt or REGRAFT_MLIR_OPT names this program")
            raise RegraftError.at(None, message, hint) from None
        if done.returncode == 0 and done.stdout:
            return done.stdout
        if errors := _errors(done.stderr, source):
            raise RegraftError(errors)
        message = f"'{self.name}' gave no IR, and exit status {done.returncode}"
        said = map(note, done.stderr.splitlines()[:_RELAYED_LINES])
        raise RegraftError.at(Place(source.name), message, *said)


def _errors(report: str, source: Source) -> list[Diagnostic]:
    """The errors in what mlir-opt said of `source`, with their notes."""
    errors: list[Diagnostic] = []
    lines = report.split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        found = _MESSAGE.fullmatch(line)
        # A line with a caret under it is quoted source, whatever it looks like.
        if not found or following.strip() == "^":
            continue
        file, row, column, severity, message = found.groups()
        if file == _STDIN:
            place = _place(source, int(row), int(column or 0))
        elif file in (None, "<unknown>"):
            place = Place(source.name)
        else:
            place = Place(file, int(row), int(column or 0))
        if severity == "error":
            errors.append(Diagnostic("error", message, place))
        elif severity == "note" and errors:
            notes = (*errors[-1].notes, note(message, place))
            errors[-1] = errors[-1]._replace(notes=notes)
    return errors


def _place(source: Source, line: int, column: int) -> Place:
    """A place of MLIR's, whose columns count bytes, as one of ours."""
    if not source.text.isascii():
        column = len(source.line(line).encode()[:column].decode(errors="replace"))
    return Place(source.name, line, column, source=source)
