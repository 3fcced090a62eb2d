"""Handles follow their ops and values through replacements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Final, TypeAlias

from regraft.runtime.ir import Block, Operation, Value
from regraft.runtime.rewrite.listener import Listener
from regraft.runtime.transform.handles import Entity, Orphaned, is_erased

if TYPE_CHECKING:
    from regraft.runtime.rewrite.rules import Rule
    from regraft.runtime.transform.run import TransformRun

_CAST: Final = "builtin.unrealized_conversion_cast"
_Heir: TypeAlias = Entity | Orphaned


class Tracker(Listener):
    """Records what replaces each op and value, and passes every event on to `outer`.

    The handles are updated only in `settle`, so a chain of replacements costs one update.
    """

    def __init__(self, run: TransformRun, outer: Listener | None) -> None:
        self._run = run
        self.outer = outer or Listener()
        self.changed = False
        # Unlike `changed`, this count is not taken back by a rollback.
        self.edits = 0
        # This is in the order of events, so if an heir is replaced in its turn, that
        # entry comes later.
        self._heirs: dict[Entity, _Heir] = {}

    def settle(self) -> None:
        """Bring the handles up to date with the edits so far."""
        if not self._heirs:
            return
        heirs, self._heirs = self._heirs, {}
        table = self._run.table
        final: dict[_Heir, _Heir] = {}
        for gone, heir in reversed(heirs.items()):
            heir = final[gone] = final.get(heir, heir)
            if table.tracks(gone) and (is_erased(gone) or _is_cast(gone)):
                table.seal(
                    gone, heir if isinstance(heir, Orphaned) else table.slot(heir)
                )

    def op_superseded(self, op: Operation, heir: Operation) -> None:
        self._heirs[op] = heir
        self.outer.op_superseded(op, heir)

    def op_replaced(
        self, op: Operation, values: Sequence[Value | Sequence[Value] | None]
    ) -> None:
        producers: set[Operation | None] = set()
        for result, entry in zip(op.results, values, strict=True):
            parts = _behind_casts([entry] if isinstance(entry, Value) else entry or ())
            self._bequeath(result, parts)
            producers.update(part.op for part in parts)
        self._bequeath(op, [*producers])
        self.outer.op_replaced(op, values)

    def _bequeath(self, gone: Entity, heirs: Sequence[Entity | None]) -> None:
        """Record that `heirs` replace `gone`.

        Handles can follow only a single heir. With several, they turn invalid. With none,
        `gone` drops out of them, as if it had just been erased.
        """
        # `replace_with_new` reuses the old op's values, so a value may replace itself.
        # That is not recorded, because it would hide a real replacement later.
        if heirs and (len(heirs) > 1 or heirs[0] is not gone):
            sole = heirs[0] if len(heirs) == 1 else None
            self._heirs.setdefault(gone, sole or Orphaned(self._run.place))

    def _note_edit(self) -> None:
        self.changed = True
        self.edits += 1

    def _note_loss(self) -> None:
        self._note_edit()
        self._run.table.touch()

    def op_erased(self, op: Operation) -> None:
        self._note_loss()
        self._run.table.note_change(op)
        self.outer.op_erased(op)

    def block_erased(self, block: Block) -> None:
        self._note_loss()
        self.outer.block_erased(block)

    def op_edited(self, op: Operation) -> None:
        self._note_edit()
        if op.regions:  # Its blocks may have lost arguments.
            self._note_loss()
        self.outer.op_edited(op)

    def op_inserted(self, op: Operation) -> None:
        self._note_edit()
        self._run.table.note_change(op)
        # A block argument that is converted lives on as the result of a new cast.
        if op.name == _CAST and op.results and self._run.table.tracks(op.results[0]):
            self._bequeath(op.results[0], _behind_casts(op.operands))
        self.outer.op_inserted(op)

    def op_moved(self, op: Operation) -> None:
        self._note_edit()
        self.outer.op_moved(op)

    def rule_applied(self, rule: Rule, op: Operation) -> None:
        self.outer.rule_applied(rule, op)


def _is_cast(entity: Entity) -> bool:
    op = entity.op if isinstance(entity, Value) else None
    return op is not None and op.name == _CAST


def _behind_casts(values: Sequence[Value]) -> list[Value]:
    """`values`, with the operands of each cast in place of its results."""
    found, pending, seen = [], [*reversed(values)], set()
    while pending:
        value = pending.pop()
        if value.op is None or value.op.name != _CAST or not value.op.operands:
            found.append(value)
        elif value.op not in seen:
            seen.add(value.op)
            pending += reversed(value.op.operands)
    return found
