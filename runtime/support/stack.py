"""Room on Python's stack for the parsers that recurse."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

# All threads share one recursion limit, so each raises it by what it needs and later
# lowers it by the same amount.
_LOCK = RLock()


@contextmanager
def more_frames(count: int) -> Iterator[None]:
    """Raise the recursion limit by `count`. That is safe: Python calls use no C stack."""
    _move_limit(count)
    try:
        yield
    finally:
        _move_limit(-count)


def _move_limit(by: int) -> None:
    with _LOCK:
        sys.setrecursionlimit(sys.getrecursionlimit() + by)
