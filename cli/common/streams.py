"""The files that a command line names, where `-` is standard input or output."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from regraft.runtime.bridges.bytecode import Bytecode, text_or_bytecode
from regraft.runtime.support.diagnostics import Place, RegraftError, Source, read_bytes
from regraft.runtime.support.files import writing


def read_input(path: str) -> Source:
    """The text at `path`."""
    return Source.decode(*_content(path))


def read_ir_input(path: str) -> Source | Bytecode:
    """The text or the bytecode at `path`."""
    return text_or_bytecode(*_content(path))


def _content(path: str) -> tuple[bytes, str]:
    """The bytes at `path`, and what messages call that file."""
    if path != "-":
        return read_bytes(path), path
    if sys.stdin is None:
        raise RegraftError.at(Place("<stdin>"), "cannot read: it is closed")
    return sys.stdin.buffer.read(), "<stdin>"


@contextmanager
def open_output(path: str) -> Iterator[BinaryIO]:
    """A stream to `path`. A file there changes only if the block succeeds."""
    if path != "-":
        with writing(path) as file:
            yield file
        return
    if sys.stdout is None:
        raise RegraftError.at(Place("<stdout>"), "cannot write: it is closed")
    try:
        # What natives have printed comes first.
        sys.stdout.flush()
        if isinstance(sys.stdout.buffer, io.RawIOBase):
            # Under `python -u`, a write may take only some bytes and raise nothing.
            with open(sys.stdout.fileno(), "wb", closefd=False) as file:
                yield file
        else:
            yield sys.stdout.buffer
            sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        message = f"cannot write: {error.strerror}"
        raise RegraftError.at(Place("<stdout>"), message) from None
