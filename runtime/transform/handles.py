"""Handles, and what becomes of the payload that they point to.

A handle is a list of slots. All valid handles to one op or value share its slot, so
consuming or replacing it marks that one slot, however many handles there are, and a
handle finds out when it is next used.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias
from weakref import WeakValueDictionary

from regraft.runtime.ir.core import Block, Operation, Value
from regraft.runtime.ir.locations import place_of
from regraft.runtime.support.diagnostics import Diagnostic, Place, note

if TYPE_CHECKING:
    from regraft.runtime.transform.run import Run

Kind: TypeAlias = Literal["Ops", "Values", "Params"]
Entity: TypeAlias = Operation | Value


class Consumer(NamedTuple):
    """The step that consumed a handle, and which of its operands that was."""

    place: Place | None
    operand: int


class Consumed(NamedTuple):
    """The fate of what is, or lies in, the `ancestor` of a consumed handle."""

    by: Consumer
    ancestor: Entity


class Orphaned(NamedTuple):
    """The fate of what no single op or value took over from, in the step at `place`."""

    place: Place | None


class Slot:
    """One op or value. Its `fate` is None while it stands, or the slot of its heir."""

    __slots__ = ("__weakref__", "entity", "fate")

    def __init__(self, entity: Entity) -> None:
        self.entity = entity
        self.fate: Slot | Consumed | Orphaned | None = None

    def latest(self) -> Slot:
        slot = self
        while isinstance(slot.fate, Slot):
            slot = slot.fate
        return slot


class Handle:
    """A list of payload ops, of values, or of attributes. `len` checks it is valid."""

    __slots__ = (
        "_consumer",
        "_entries",
        "_items",
        "_kind",
        "_lender",
        "_place",
        "_run",
        "_version",
    )

    def __init__(self, run: Run, kind: Kind, entries: list[Any]) -> None:
        self._run = run
        self._kind = kind
        # Slots, or the attributes of parameters. Handles share these lists.
        self._entries = entries
        self._place = run.place
        self._consumer: Consumer | None = None
        # The parameter that it was passed as, if that does not consume it.
        self._lender = ""
        # What the entries came to when the table had this version.
        self._items: list[Any] = entries
        self._version = -1

    def __len__(self) -> int:
        return len(self._run.table.read(self))

    def __repr__(self) -> str:
        return f"<handle to {self._kind}>"


def kind_of(handle: Handle) -> Kind:
    return handle._kind


class Table:
    """The slots of one run. Changes roll back with the run's transaction."""

    def __init__(self, run: Run) -> None:
        self._run = run
        # Weak, so that its size is that of the handles which can still be used.
        self._slots: WeakValueDictionary[Entity, Slot] = WeakValueDictionary()
        self._version = 0

    def make(self, kind: Kind, items: Sequence[Any]) -> Handle:
        """A new handle, which the current step defines."""
        entries = list(items) if kind == "Params" else [*map(self.slot, items)]
        return Handle(self._run, kind, entries)

    def alias(self, handle: Handle, lender: str = "") -> Handle:
        """Another handle to the same payload. With a `lender` it cannot be consumed."""
        items = self.read(handle)
        twin = Handle(self._run, handle._kind, handle._entries)
        twin._items, twin._version, twin._lender = items, self._version, lender
        return twin

    def slot(self, entity: Entity) -> Slot:
        slot = self._slots.get(entity)
        if slot is None:
            slot = self._slots[entity] = Slot(entity)
        return slot

    def read(self, handle: Handle) -> list[Any]:
        """What a valid handle points to now. The list must not be changed."""
        run = self._run
        run.tracker.settle()
        if handle._version == self._version:
            return handle._items
        if handle._kind != "Params":
            items = []
            for slot in handle._entries:
                if slot.fate is not None:
                    slot = slot.latest()
                    if isinstance(slot.fate, Consumed | Orphaned):
                        raise run.error(*_explain(handle, slot.entity, slot.fate))
                if not is_erased(slot.entity):
                    items.append(slot.entity)
            handle._items = items
            if len(items) > 1:
                run.spend(len(items))
        if handle._consumer is not None:
            raise run.error(*_explain(handle, None, handle._consumer))
        handle._version = self._version
        return handle._items

    def entries(self, handle: Handle) -> list[Any]:
        """The elements of a valid handle, for a loop to keep while its rounds run."""
        return self.make(handle._kind, self._run.read(handle))._entries

    def renew(self, kind: Kind, entries: Sequence[Any], lender: str = "") -> Handle:
        """A handle to what has become of `entries`, even if a round has consumed them."""
        if kind != "Params":
            self._run.tracker.settle()
            entries = [
                slot if isinstance(slot.fate, Orphaned) else self.slot(slot.entity)
                for slot in map(Slot.latest, entries)
                if isinstance(slot.fate, Orphaned) or not is_erased(slot.entity)
            ]
        handle = Handle(self._run, kind, list(entries))
        handle._lender = lender
        return handle

    def singles(self, handle: Handle) -> Iterator[Handle | None]:
        """A handle to each element as it is when its turn comes; None if it is erased."""
        kind, lender = handle._kind, handle._lender
        ones = (self.renew(kind, [entry], lender) for entry in self.entries(handle))
        return (one if one._entries else None for one in ones)

    def tracks(self, entity: Entity) -> bool:
        return entity in self._slots

    def seal(self, entity: Entity, fate: Slot | Consumed | Orphaned) -> None:
        """Give a fate to the handles that point to `entity` now, but not later ones."""
        self._version += 1
        slot = self._slots.pop(entity, None)
        if slot is not None:
            slot.fate = fate
            self._run.on_rollback(self._revive, slot)

    def _revive(self, slot: Slot) -> None:
        slot.fate = None
        self._slots[slot.entity] = slot

    def touch(self) -> None:
        """Have every handle look at its slots again."""
        self._version += 1

    def consume(self, handle: Handle, items: list[Any], operand: int) -> None:
        """Invalidate `handle`, and those to its `items` or to what is in them."""
        if handle._lender:
            raise self._run.error(
                f"this consumes {handle._lender}, which is not marked 'consumes'"
            )
        self._version += 1
        by = handle._consumer = Consumer(self._run.place, operand)
        self._run.on_rollback(setattr, handle, "_consumer", None)
        if handle._kind == "Params":
            return
        # A value stands for the op or the block that defines it.
        roots: dict[Operation | Block, Entity] = {}
        for item in items:
            self.seal(item, Consumed(by, item))
            if handle._kind == "Values":
                roots[item.op or item.block] = item
            elif item.regions:
                roots[item] = item
            else:
                for result in item.results:
                    self.seal(result, Consumed(by, item))
        for entity, root in self._within(roots) if roots else ():
            self.seal(entity, Consumed(by, roots[root]))

    def _within(
        self, roots: dict[Operation | Block, Entity]
    ) -> list[tuple[Entity, Operation | Block]]:
        """Some ops and values in `roots`, among them all that have slots.

        It searches the payload or the slots, whichever is smaller.
        """
        most = len(self._slots) + len(roots) + 16
        inside = ((entity, root) for root in roots for entity in _contents(root))
        found = list(islice(inside, most))
        if len(found) < most:
            return found
        homes: dict[Operation | Block | None, Operation | Block | None] = {None: None}
        homes.update((root, root) for root in roots)
        found = []
        for entity in list(self._slots):
            path = []
            node = entity if isinstance(entity, Operation) else _owner(entity)
            while node not in homes:
                assert node is not None
                path.append(node)
                node = node.parent if isinstance(node, Operation) else node.parent_op
            home = homes[node]
            homes.update(dict.fromkeys(path, home))
            if home is not None:
                found.append((entity, home))
        return found


def is_erased(entity: Entity) -> bool:
    op = entity if isinstance(entity, Operation) else entity.op
    return op is not None and op.erased


def _owner(value: Value) -> Operation | Block | None:
    """What goes when the value does. Arguments of one block stand apart."""
    if value.op is not None or value.block is None:
        return value.op
    return value.block.parent_op


def _contents(root: Operation | Block) -> Iterator[Entity]:
    """The ops and values in `root`, lazily: the caller may soon have seen enough."""
    pending = [root] if isinstance(root, Operation) else []
    if isinstance(root, Block) and root.first is not None:
        pending.append(root.first)
    while pending:
        op = pending.pop()
        yield op
        yield from op.results
        if op is not root and op.next is not None:
            pending.append(op.next)
        for region in op.regions:
            block = region.first
            while block is not None:
                yield from block.arguments
                if block.first is not None:
                    pending.append(block.first)
                block = block.next


def noun(entity: Entity) -> str:
    return "op" if isinstance(entity, Operation) else "value"


def note_on(entity: Entity, message: str) -> Diagnostic:
    return note(message, place_of(entity.location))


def _explain(
    handle: Handle, entity: Entity | None, fate: Consumed | Orphaned | Consumer
) -> Iterable[Any]:
    """The message and the notes for a use of `handle`, whose `entity` met `fate`."""
    if isinstance(fate, Orphaned):
        assert entity is not None
        name = f"'{entity.name}'" if isinstance(entity, Operation) else "a value"
        return (
            f"op uses a handle to {name}, which no single {noun(entity)} has replaced",
            note("the handle is defined here", handle._place),
            note("this step replaced it", fate.place),
            note_on(entity, f"replaced payload {noun(entity)}"),
        )
    by = fate.by if isinstance(fate, Consumed) else fate
    things = {"Ops": "ops", "Values": "values", "Params": "parameters"}[handle._kind]
    notes = [
        note(f"handle to invalidated {things}", handle._place),
        note(
            f"invalidated by this transform op that consumes its operand #{by.operand} "
            "and invalidates all handles to payload IR entities associated with this "
            "operand and entities nested in them",
            by.place,
        ),
    ]
    if isinstance(fate, Consumed) and entity is not None:
        for role, it in (("ancestor", fate.ancestor), ("nested", entity)):
            notes.append(note_on(it, f"{role} payload {noun(it)}"))
    return (
        "op uses a handle invalidated by a previously executed transform op",
        *notes,
    )
