"""Writing a file whole or not at all."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from regraft.runtime.support.diagnostics import Place, RegraftError

# Names for files that the process has open already, whatever kind they are.
_DESCRIPTORS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/")


def write_file(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Put `content` in the file at `path`, as `writing` does. Text becomes UTF-8."""
    with writing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends without an exception.

    A symbolic link is followed and a file keeps its permissions. A device or a pipe
    cannot be replaced, and is written to. A failure to write is a `RegraftError`.
    """
    name = os.fspath(path)
    try:
        with open(name, "ab") if is_stream(name) else _replacing(name) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        message = f"cannot write the file: {error.strerror}"
        raise RegraftError.at(Place(name), message) from None


def is_stream(name: str) -> bool:
    """Whether `writing` appends to `name`, as it cannot replace it."""
    if name.startswith(_DESCRIPTORS):
        return True
    return os.path.exists(name) and not os.path.isfile(name)


@contextmanager
def _replacing(name: str) -> Iterator[BinaryIO]:
    target = os.path.realpath(name)
    draft = os.path.join(os.path.dirname(target), f".regraft-{os.urandom(8).hex()}")
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
            yield file
        os.replace(draft, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise
