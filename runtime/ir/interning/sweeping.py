"""The table that holds the one instance of each type, attribute and location.

A weak reference for each would make reading IR slower and larger. So the table is a
plain dict, which is swept after the cyclic collector has run: a term is dropped if its
reference count shows that only the table still refers to it.
"""

from __future__ import annotations

import gc
import os
from sys import getrefcount
from threading import RLock
from typing import Any

INTERNED: dict[tuple[object, ...], Any] = {}
"""Anyone may look a term up. Adding one needs `LOCK`."""

LOCK = RLock()

_FULL_COLLECTION = 2
_FEWEST_WORTH_A_SWEEP = 50_000
_size_after_sweep = 0


def _sweep() -> None:
    """Drop the unused terms. The newest go first, which frees those nested in them."""
    global _size_after_sweep
    with LOCK:
        keys, terms = [*INTERNED], [*INTERNED.values()]
        # Interpreters differ in what they count for a local variable and an argument.
        term = object()
        unused = getrefcount(term)
        while keys:
            key, term = keys.pop(), terms.pop()
            if getrefcount(term) == unused + 1:
                del INTERNED[key]
                # Another thread may just have looked the term up, so count again. A
                # thread that fails to find it now waits for the lock before adding a
                # copy.
                if getrefcount(term) != unused:
                    INTERNED[key] = term
        _size_after_sweep = len(INTERNED)


def _after_collection(phase: str, info: dict[str, int]) -> None:
    if phase == "stop" and (
        info["generation"] == _FULL_COLLECTION
        or len(INTERNED) > 2 * _size_after_sweep + _FEWEST_WORTH_A_SWEEP
    ):
        _sweep()


gc.callbacks.append(_after_collection)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release
    )
