"""Keeps the length of a long handle up to date, without reading the whole handle.

A loop that checks such a handle after each edit would otherwise take quadratic time.
"""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from regraft.runtime.ir import Operation

if TYPE_CHECKING:
    from regraft.runtime.transform.handles import Entity, Slot


class Census:
    """Counts how many slots of one handle are live, and how many are invalid.

    The handle table calls `doubt` with each op or value that may have changed. The next
    count looks again only at the slots that point to it, directly or after replacements.
    The slots of block arguments are looked at every time, because no listener event says
    that an argument was erased.
    """

    def __init__(self, slots: list[Slot]) -> None:
        self._copies = Counter(slots)
        self._states: dict[Slot, str] = {}
        self._totals: Counter[str] = Counter()
        self._through: dict[Entity, set[Slot]] = {}
        self._doubted = set(slots)

    def doubt(self, entity: Entity) -> None:
        self._doubted.update(self._through.get(entity, ()))

    def count(self) -> int | None:
        """The length of the handle, or None if it is invalid."""
        doubted, self._doubted = self._doubted, set()
        for slot in doubted:
            self._totals[self._states.get(slot, "unseen")] -= self._copies[slot]
            self._states[slot] = self._follow(slot)
            self._totals[self._states[slot]] += self._copies[slot]
        return None if self._totals["invalid"] else self._totals["live"]

    def _follow(self, start: Slot) -> str:
        for slot in start.lineage():
            self._through.setdefault(slot.entity, set()).add(start)
        if slot.fate is not None:
            return "invalid"
        op = slot.entity if isinstance(slot.entity, Operation) else slot.entity.op
        if op is None or not (op is slot.entity or op.results):
            self._doubted.add(start)
        else:
            self._through.setdefault(op, set()).add(start)
        return "erased" if op is not None and op.erased else "live"
