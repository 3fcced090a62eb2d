"""The folder where work is kept between runs.

An entry is named by a digest of all that it was made from, and is written whole, so
processes can share the folder. Losing it, or having none, only costs time.
"""

from __future__ import annotations

import os
from contextlib import suppress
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
    """What `store` kept, unless it is missing or damaged."""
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
