"""Pauses Python's cyclic collector during bulk work, and runs it after large reads."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# A collection is due once this many bytes have been read. The threshold is higher when
# the collector has many objects to visit.
_FEWEST_BYTES = 8_000_000
_BYTES_PER_OBJECT = 50

_uncollected = 0
_due = _FEWEST_BYTES


@contextmanager
def paused_collector() -> Iterator[None]:
    """Pause the collector, which would rescan the growing IR again and again.

    With several threads, the pause ends when the thread that began it is done. If it
    lasted until all were done, a busy process would never collect.
    """
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def make_room(size: int) -> None:
    """Count `size` more bytes of text or elements, and collect garbage if that is due.

    Python schedules collections by the number of objects. A model's weights are a few
    large objects, so many dropped models would pile up before Python collected them.
    """
    global _uncollected, _due
    if _uncollected > _due and gc.isenabled():
        _due = _BYTES_PER_OBJECT * sys.getallocatedblocks()
        if _uncollected > _due:
            _uncollected, _due = 0, _FEWEST_BYTES
            gc.collect()
    _uncollected += size
