"""The bridge through mlir-opt, or any program with its command line."""

from __future__ import annotations

import re
import subprocess

from regraft.runtime.bridges.mlir import Mlir
from regraft.runtime.bridges.request import Reply, Request
from regraft.runtime.support.diagnostics import Diagnostic, Place, note

_MESSAGE = re.compile(r"(?:(.*?):(\d+)(?::(\d+))?: )?(error|warning|remark|note): (.*)")
_RELAYED_LINES = 10
_FORM_FLAGS = {
    "generic": ["--mlir-print-op-generic"],
    "custom": [],
    "bytecode": ["--emit-bytecode"],
}


class MlirOpt(Mlir):
    """The bridge through the program `name`."""

    flag = "--mlir-opt"
    input_name = "<stdin>"

    def answer(self, request: Request) -> Reply:
        command = [
            self.name,
            *["--allow-unregistered-dialect"] * (not request.strict),
            "--mlir-print-op-on-diagnostic=false",
            *_FORM_FLAGS[request.form],
            *["--mlir-print-debuginfo"] * request.locations,
        ]
        try:
            done = subprocess.run(command, input=request.data, capture_output=True)
        except OSError as error:
            message = f"cannot run '{self.name}': {error.strerror}"
            hint = note("--mlir-opt, REGRAFT_MLIR_OPT or [tool.regraft] names it")
            return Diagnostic("error", message, notes=(hint,))
        if done.returncode == 0 and done.stdout:
            return done.stdout
        report = done.stderr.decode(errors="replace")
        message = f"'{self.name}' gave no IR, and exit status {done.returncode}"
        said = tuple(map(note, report.splitlines()[:_RELAYED_LINES]))
        failure = Diagnostic("error", message, notes=said)
        return _errors(report) or (failure if done.returncode < 0 else [failure])


def _errors(report: str) -> list[Diagnostic]:
    """The errors in what mlir-opt said, with their notes."""
    errors: list[Diagnostic] = []
    lines = report.split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        found = _MESSAGE.fullmatch(line)
        # A line with a caret under it is quoted source, whatever it looks like.
        if not found or following.strip() == "^":
            continue
        file, row, column, severity, message = found.groups()
        known = file not in (None, "<unknown>")
        place = Place(file, int(row), int(column or 0)) if known else None
        if severity == "error":
            errors.append(Diagnostic("error", message, place))
        elif severity == "note" and errors:
            notes = (*errors[-1].notes, note(message, place))
            errors[-1] = errors[-1]._replace(notes=notes)
    return errors
