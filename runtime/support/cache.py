"""The folder where work is kept between runs.

An entry is named by a digest of all that it was made from, and is written whole, so
processes can share the folder. Losing it, or having none, only costs time.
"""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cache as once
from typing import TYPE_CHECKING

from regraft.runtime.support.diagnostics import RegraftError
from regraft.runtime.support.files import write_file

if TYPE_CHECKING:
    from pathlib import Path


def cache_folder() -> Path:
    """`REGRAFT_CACHE_DIR`, or regraft's part of the user's cache. It may not exist."""
    from pathlib import Path

    return Path(_folder())


def _folder() -> str:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.environ.get("REGRAFT_CACHE_DIR") or os.path.join(caches, "regraft")


def digest(*parts: str | bytes) -> str:
    """A name that stands for exactly these parts."""
    from hashlib import sha256

    total = sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        total.update(b"%d:" % len(data))
        total.update(data)
    return total.hexdigest()


def fetch(kind: str, key: str) -> bytes | None:
    """The content that `store` kept under `key`, or None if it is missing or damaged."""
    try:
        with open(os.path.join(_folder(), kind, key), "rb") as file:
            checksum, content = file.readline(), file.read()
    except OSError:
        return None
    return content if checksum == _checksum(content) else None


def store(kind: str, key: str, content: bytes) -> None:
    """Keep `content` under `key`, if the cache can be written."""
    folder = os.path.join(_folder(), kind)
    with suppress(OSError, RegraftError):
        os.makedirs(folder, mode=0o700, exist_ok=True)
        write_file(os.path.join(folder, key), _checksum(content) + content)


def _checksum(content: bytes) -> bytes:
    return f"{digest(content)}\n".encode()


def file_digest(path: str) -> str | None:
    """A digest of the file's content, or None if there is no such file."""
    try:
        with open(path, "rb") as file:
            return digest(file.read())
    except OSError:
        return None


@once
def compiler_digest() -> str:
    """A digest of the compiler's own files, so that editing them invalidates the cache."""
    root = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    paths = [
        os.path.join(folder, name)
        for package in ("codegen", "dsl", "runtime")
        for folder, _, names in os.walk(os.path.join(root, package))
        if os.path.basename(folder) != "__pycache__"
        for name in names
        # An extension is large, and says no more than its source beside it.
        if not name.endswith((".so", ".pyd"))
    ]
    return digest(*(f"{path} {file_digest(path)}" for path in sorted(paths)))


def is_older(path: str, moment: int) -> bool:
    """Whether the file was last changed before `moment`, in nanoseconds."""
    if not os.path.exists(path):
        return False
    return max(os.stat(path).st_ctime_ns, os.lstat(path).st_ctime_ns) < moment
