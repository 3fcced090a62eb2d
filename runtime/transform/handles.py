"""Handles, and what becomes of the payload that they point to.

A handle is a list of slots, and all valid handles to one op or value share its slot.
When the op is consumed or replaced, that is recorded once, as the slot's `fate`. Each
handle sees the fate when it is next used. The op or value that replaces another is
called its heir.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias
from weakref import WeakSet, WeakValueDictionary

from regraft.runtime.ir import Block, Operation, Value
from regraft.runtime.ir.locations import place_of
from regraft.runtime.support.diagnostics import Diagnostic, Place, note
from regraft.runtime.transform.census import Census

if TYPE_CHECKING:
    from regraft.runtime.transform.run import TransformRun

HandleKind: TypeAlias = Literal["Ops", "Values", "Params"]
Entity: TypeAlias = Operation | Value

# Below this length, reading a whole handle is quicker than keeping a `Census` of it.
_LONG = 64


class Consumer(NamedTuple):
    """The step that consumed a handle, and which of its operands that was."""

    place: Place | None
    operand: int


class Consumed(NamedTuple):
    """The fate of an op or value after a handle to `ancestor` is consumed.

    `ancestor` is that op or value itself, or one that contains it.
    """

    by: Consumer
    ancestor: Entity


class Orphaned(NamedTuple):
    """The fate of an op or value that was replaced, but not by exactly one other.

    `place` is the step that replaced it.
    """

    place: Place | None


class Slot:
    """What handles hold in place of one op or value.

    `fate` starts as None. It becomes the slot of the heir when the op or value is
    replaced, or `Consumed` or `Orphaned` when handles to it turn invalid.
    """

    __slots__ = ("__weakref__", "entity", "fate")

    def __init__(self, entity: Entity) -> None:
        self.entity = entity
        self.fate: Slot | Consumed | Orphaned | None = None

    def latest(self) -> Slot:
        slot = self
        while isinstance(slot.fate, Slot):
            slot = slot.fate
        return slot

    def lineage(self) -> Iterator[Slot]:
        """This slot and its heirs, up to the `latest`."""
        slot: object = self
        while isinstance(slot, Slot):
            yield slot
            slot = slot.fate


class Handle:
    """A list of payload ops, of values, or of attributes. `len` checks it is valid."""

    __slots__ = (
        "_census",
        "_consumer",
        "_entries",
        "_items",
        "_kind",
        "_lender",
        "_place",
        "_run",
        "_version",
    )

    def __init__(self, run: TransformRun, kind: HandleKind, entries: list[Any]) -> None:
        self._run = run
        self._kind = kind
        # Slots, or the attributes of parameters. Handles share these lists.
        self._entries = entries
        self._place = run.place
        self._consumer: Consumer | None = None
        # If it was passed as a parameter that is only read, this names the parameter,
        # and consuming the handle is an error.
        self._lender = ""
        # The payload as it was last read. It is current while the table has `_version`.
        self._items: list[Any] = entries
        self._version = -1
        # The census is made only when a long handle is checked again after edits.
        self._census: Census | None = None

    def __len__(self) -> int:
        return self._run.table.count(self)

    def __repr__(self) -> str:
        return f"<handle to {self._kind}>"


def kind_of(handle: Handle) -> HandleKind:
    return handle._kind


class HandleTable:
    """Makes, reads and invalidates the handles of one run, and holds their slots.

    Its changes are undone when the run's transaction is rolled back.
    """

    def __init__(self, run: TransformRun) -> None:
        self._run = run
        # The references are weak, so a slot is dropped once no handle holds it.
        self._slots: WeakValueDictionary[Entity, Slot] = WeakValueDictionary()
        self._version = 0
        self._censuses: WeakSet[Census] = WeakSet()

    def make(self, kind: HandleKind, items: Sequence[Any]) -> Handle:
        """A new handle, which the current step defines."""
        entries = list(items) if kind == "Params" else [*map(self.slot, items)]
        return Handle(self._run, kind, entries)

    def alias(self, handle: Handle, lender: str = "") -> Handle:
        """Another handle to the same payload. With a `lender` it cannot be consumed."""
        self.count(handle)
        twin = Handle(self._run, handle._kind, handle._entries)
        twin._items, twin._version = handle._items, handle._version
        twin._census, twin._lender = handle._census, lender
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

    def count(self, handle: Handle) -> int:
        """Check that a handle is valid, and give its length.

        For a long handle, the cost is in proportion to the edits since the last count.
        """
        self._run.tracker.settle()
        if (
            handle._version not in (-1, self._version)
            and handle._kind != "Params"
            and handle._consumer is None
            and len(handle._entries) >= _LONG
        ):
            if handle._census is None:
                handle._census = Census(handle._entries)
                self._censuses.add(handle._census)
                self._run.spend(len(handle._entries))
            if (count := handle._census.count()) is not None:
                return count
        return len(self.read(handle))

    def note_change(self, entity: Entity) -> None:
        """Tell the censuses that `entity` is new, is about to be erased or has a fate.

        They are told again if that change is rolled back.
        """
        self._doubt(entity)
        self._run.on_rollback(self._doubt, entity)

    def _doubt(self, entity: Entity) -> None:
        if self._censuses:
            for census in self._censuses:
                census.doubt(entity)

    def entries(self, handle: Handle) -> list[Any]:
        """The slots of a valid handle. A loop keeps them, and later calls `renew`."""
        return self.make(handle._kind, self._run.read(handle))._entries

    def renew(
        self, kind: HandleKind, entries: Sequence[Any], lender: str = ""
    ) -> Handle:
        """A valid handle to the ops or values in `entries`, or to their heirs.

        It is valid even if an iteration of the loop has consumed a handle to them.
        """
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
        """A handle to each element, made lazily; None for one that is erased by then."""
        kind, lender = handle._kind, handle._lender
        ones = (self.renew(kind, [entry], lender) for entry in self.entries(handle))
        return (one if one._entries else None for one in ones)

    def tracks(self, entity: Entity) -> bool:
        return entity in self._slots

    def seal(self, entity: Entity, fate: Slot | Consumed | Orphaned) -> None:
        """Set the fate of the slot of `entity`. A later handle to it gets a new slot."""
        self._version += 1
        slot = self._slots.pop(entity, None)
        if slot is not None:
            slot.fate = fate
            self._run.on_rollback(self._revive, slot)
            self.note_change(entity)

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
        # Consuming a value also invalidates the op or block that defines it, in full.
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
        """The ops and values in `roots` that have slots, each with its root.

        It walks the roots or goes through the slots, whichever is less work. A walk also
        gives those that have no slot.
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
    """The op that defines `value`, or for a block argument, the op around its block.

    It is never the block, since consuming one argument leaves the others valid.
    """
    if value.op is not None or value.block is None:
        return value.op
    return value.block.parent_op


def _contents(root: Operation | Block) -> Iterator[Entity]:
    """The ops and values in `root`, lazily, since the caller may stop early."""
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
    """The message and notes for using `handle`, which is invalid because of `fate`."""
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
