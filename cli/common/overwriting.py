"""Keeps a command from writing over a file that it reads, or over another output."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Mapping
from itertools import permutations

import click

from regraft.runtime.support.files import is_stream

Written = Mapping[str, str | None]
"""The path that each option writes to, such as `{"-o": "out.mlir"}`."""


def spare(written: Written, paths: Iterable[str | None], what: str) -> None:
    """Raise a usage error if an output is one of `paths`, which the error calls `what`."""
    options = {_identity(p): option for option, p in written.items() if p and p != "-"}
    options.pop(None, None)
    for path in paths if options else ():
        if path and path != "-" and (option := options.get(_identity(path))):
            raise click.BadParameter(f"that is {what}", param_hint=option)


def keep_apart(written: Written) -> None:
    """Raise a usage error if two outputs are the same file.

    Outputs may share a stream such as standard output, where one follows the other.
    """
    for (option, path), (other, twin) in permutations(reversed([*written.items()]), 2):
        if path and not is_stream(path):
            # The shell may have sent standard output to this very file.
            twin = "/dev/stdout" if twin == "-" else twin
            what = "the output too" if other == "-o" else f"the file of {other} too"
            spare({option: path}, [twin], what)


def _identity(path: str) -> object:
    """A key that is equal for all paths to one file. None for a device or a pipe."""
    try:
        status = os.stat(path)
    except OSError:
        # `missing/../rules.pdll` does not exist, and yet a write goes to `rules.pdll`.
        real = os.path.realpath(path)
        return _identity(real) if os.path.exists(real) else real
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
