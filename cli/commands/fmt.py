"""`regraft fmt`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import zip_longest

import click

from regraft.cli.common.streams import open_output, read_input
from regraft.cli.common.terminal import report
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError, Source


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--check",
    is_flag=True,
    help="Write nothing. Show the first change to each file, and fail if there is one.",
)
def fmt(paths: tuple[str, ...], check: bool) -> int:
    """Format rule files in place, in the standard style.

    A folder stands for the .pdll files under it. With -, standard input is formatted
    to standard output.
    """
    from regraft.dsl.formatting import formatted

    status = 0
    for path in (file for given in paths for file in _rule_files(given)):
        try:
            source = read_input(path)
            text = formatted(source)
            if check:
                _require_formatted(source, text)
            elif text != source.text or path == "-":
                with open_output(path) as file:
                    file.write(text.encode())
        except RegraftError as error:
            report(*error.diagnostics)
            status = 1
    return status


def _rule_files(path: str) -> Iterator[str]:
    """`path`, or the rule files under it. Hidden folders such as `.venv` are skipped."""
    if path == "-" or not os.path.isdir(path):
        yield path
        return
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.endswith(".pdll") and not name.startswith("."):
                yield os.path.join(folder, name)


def _require_formatted(source: Source, text: str) -> None:
    if text == source.text:
        return
    pairs = enumerate(zip_longest(source.text, text))
    offset = next(index for index, (old, new) in pairs if old != new)
    place = source.place(offset)
    wanted = Source(text).line(place.line)
    hint = f"this line would be '{wanted}'" if wanted else "this line would be empty"
    message = "this file is not formatted; run 'regraft fmt' on it"
    raise RegraftError.at(place, message, Diagnostic("note", hint))
