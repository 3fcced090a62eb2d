"""Operations, values, blocks and regions.

The methods here keep the links and the uses right, but notify no listener. They are for
building IR. A rule edits through its `Rewriter`, so that the driver and the listeners hear
of it. Nothing here recurses, so regions may nest deeper than Python's stack.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Final, TypeAlias

if TYPE_CHECKING:
    from regraft.runtime.ir.attributes import Attribute
    from regraft.runtime.ir.locations import Location
    from regraft.runtime.ir.types import Type

Uses: TypeAlias = "tuple[Operation, ...] | dict[Operation, int]"
"""The ops that use a value, each once, in the order in which they came to use it.

Most values have few users, and hold them in a tuple, which takes about a quarter of the
memory of a dict. An op in such a tuple is not wide and has the value as exactly one
operand, so that operand is quick to find. The other form is a dict from each user to the
operand's index, or to `SEVERAL`. Any value may have that, even one with a single user.

In both forms a use is added, dropped or redirected in constant time. Code that only
tests, counts or loops over the users need not tell the forms apart. It must read `uses`
again after an edit, which may change the object or put another in its place.
"""

FEW_USERS: Final = 6
"""The most users that a value holds in a tuple."""

SEVERAL: Final = -1
"""In place of an index: the op has the value as more than one operand."""

WIDE: Final = 64
"""An op with this many operands or results is too slow to scan after each edit."""

NO_ATTRIBUTES: Final[Mapping[str, Attribute]] = {}
EMPTY_PROPERTIES: Final[Mapping[str, Attribute]] = {}
"""The properties of an op written with `<{}>`, which MLIR keeps on an unregistered op."""

_ORDER_STEP = 1 << 20

_allocate = object.__new__


class Value:
    """A result of `op`, or a block argument, whose `op` is None.

    Results and arguments share a class because CPython reads a slot fastest where it
    only ever sees one.

    Once an op is erased it is the `op` of its blocks' arguments too, so that one test
    finds any stale value.
    """

    __slots__ = ("_block", "_location", "index", "op", "type", "uses")
    _block: Block
    _location: Location

    def __init__(self, type: Type, op: Operation | None, index: int) -> None:
        self.type = type
        self.op = op
        self.index = index
        self.uses: Uses = ()

    @property
    def block(self) -> Block | None:
        """The block that defines the value."""
        return self._block if self.op is None else self.op.parent

    @property
    def location(self) -> Location:
        return self._location if self.op is None else self.op.location

    @property
    def users(self) -> list[Operation]:
        """The ops that use the value, each once."""
        return list(self.uses)

    def has_one_use(self) -> bool:
        uses = self.uses
        return len(uses) == 1 and (
            type(uses) is not dict or SEVERAL not in uses.values()
        )

    def index_in(self, user: Operation) -> int:
        """The index of this value among the operands of one of its users, or `SEVERAL`."""
        uses = self.uses
        return uses[user] if type(uses) is dict else user.operands.index(self)

    def positions_in(self, user: Operation) -> list[int]:
        """The indices of the operands of `user` that are this value."""
        index = self.index_in(user)
        if index != SEVERAL:
            return [index]
        if len(user.operands) >= WIDE:
            return sorted(Positions.of(self, user, index))
        return [i for i, operand in enumerate(user.operands) if operand is self]

    def indexed_uses(self) -> dict[Operation, int]:
        """Turn `uses` into a dict, if it is a tuple, and return it."""
        uses = self.uses
        if isinstance(uses, dict):
            return uses
        self.uses = indexed = {}
        for user in uses:
            indexed[user] = user.operands.index(self)
        return indexed

    def add_use(self, user: Operation, index: int) -> None:
        """Note that this value has become operand `index` of `user`."""
        uses = self.uses
        if isinstance(uses, tuple):
            if len(uses) < FEW_USERS and len(user.operands) < WIDE and user not in uses:
                self.uses = uses + (user,)  # noqa: RUF005 - `*` would build a list.
                return
            uses = self.indexed_uses()
        uses[user] = SEVERAL if user in uses else index

    def drop_user(self, user: Operation) -> bool:
        """Forget all the uses by `user`. Says whether there were any."""
        uses = self.uses
        if not isinstance(uses, tuple):
            return uses.pop(user, None) is not None
        others = [*uses]
        try:
            others.remove(user)
        except ValueError:
            return False
        self.uses = tuple(others)
        return True

    def __repr__(self) -> str:
        if self.op is None:
            return f"<block argument {self.index}: {self.type}>"
        return f"<result {self.index} of '{self.op.name}': {self.type}>"


class Positions(int):
    """A `SEVERAL` that knows which operands of a wide op it stands for.

    It equals `SEVERAL`, so only code that wants the positions needs to tell them apart.
    Code that edits the operands writes a plain `SEVERAL`, and they are found afresh.
    """

    _parts: Sequence[int]

    @classmethod
    def _made_of(cls, parts: Sequence[int]) -> Positions:
        made = cls(SEVERAL)
        made._parts = parts
        return made

    @classmethod
    def of(cls, value: Value, user: Operation, entry: int) -> Positions:
        """The positions of `value` in `user`, where `entry` was `value.uses[user]`.

        One search of the operands serves all the other repeated values too.
        """
        if isinstance(entry, Positions):
            return entry
        found: dict[Value, list[int]] = {}
        for index, operand in enumerate(user.operands):
            found.setdefault(operand, []).append(index)
        for operand, indices in found.items():
            uses = operand.uses
            if type(uses) is dict and uses.get(user) == SEVERAL:
                uses[user] = cls._made_of(indices)
        return cls._made_of(found[value])

    @classmethod
    def joined(cls, first: int, second: int) -> int:
        """Merge two entries of `Value.uses` for the same user, in constant time."""
        known = all(it != SEVERAL or isinstance(it, cls) for it in (first, second))
        return cls._made_of((first, second)) if known else SEVERAL

    def __iter__(self) -> Iterator[int]:
        pending = [*self._parts]
        while pending:
            part = pending.pop()
            if isinstance(part, Positions):
                pending += part._parts
            else:
                yield part


class Operation:
    """One op. A new one is in no block.

    `attributes` and `properties` are shared between ops: an edit puts a new mapping in
    their place and never changes one.
    """

    __slots__ = (
        "attributes",
        "erased",
        "location",
        "name",
        "next",
        "operands",
        "order",
        "parent",
        "prev",
        "properties",
        "regions",
        "results",
        "successors",
        "worklist",
    )

    def __init__(
        self,
        name: str,
        operands: Iterable[Value] = (),
        result_types: Iterable[Type] = (),
        attributes: Mapping[str, Attribute] = NO_ATTRIBUTES,
        *,
        properties: Mapping[str, Attribute] = NO_ATTRIBUTES,
        regions: Iterable[Region] = (),
        successors: Iterable[Block] = (),
        location: Location = None,
    ) -> None:
        self.name = name
        self.operands: list[Value] = list(operands)
        self.results: tuple[Value, ...] = tuple(
            [Value(type, self, index) for index, type in enumerate(result_types)]
        )
        self.attributes = attributes
        self.properties = properties
        self.regions: tuple[Region, ...] = tuple(regions)
        self.successors: tuple[Block, ...] = tuple(successors)
        self.location = location
        self.parent: Block | None = None
        self.prev: Operation | None = None
        self.next: Operation | None = None
        # Rises along the block. Zero until `is_before` needs it, and after each move.
        self.order = 0
        self.erased = False
        # The worklist on which the op waits, if any. See `Record.touched`.
        self.worklist: object = None
        self.add_uses()
        for region in self.regions:
            region.parent = self

    @property
    def dialect(self) -> str:
        return self.name.partition(".")[0]

    @property
    def parent_op(self) -> Operation | None:
        return self.parent.parent_op if self.parent else None

    def get_attr(self, name: str, default: Attribute | None = None) -> Attribute | None:
        """The property or attribute called `name`."""
        found = self.properties.get(name)
        return self.attributes.get(name, default) if found is None else found

    def add_uses(self) -> None:
        """Enter the op in the uses of its operands, which must not list it yet."""
        index = 0
        narrow = len(self.operands) < WIDE
        for operand in self.operands:
            if narrow and not operand.uses:
                operand.uses = (self,)
            else:
                operand.add_use(self, index)
            index += 1  # noqa: SIM113 - `enumerate` costs as much as the loop.

    def drop_uses(self) -> None:
        """Take the op out of the uses of its operands. `operands` stays as it is."""
        for operand in self.operands:
            operand.drop_user(self)

    def set_operands(self, values: Iterable[Value]) -> None:
        operands = list(values)
        self.drop_uses()
        self.operands = operands
        self.add_uses()

    def set_operand(self, index: int, value: Value) -> None:
        index = range(len(self.operands))[index]
        old = self.operands[index]
        others = [i for i in old.positions_in(self) if i != index]
        if others:
            old.indexed_uses()[self] = others[0] if len(others) == 1 else SEVERAL
        else:
            old.drop_user(self)
        self.operands[index] = value
        value.add_use(self, index)

    def unlink(self) -> None:
        """Take the op out of its block. It keeps its operands and their uses."""
        block, before, after = self.parent, self.prev, self.next
        if block is None:
            return
        if before is None:
            block.first = after
        else:
            before.next = after
        if after is None:
            block.last = before
        else:
            after.prev = before
        self.parent = self.prev = self.next = None

    def ancestors(self) -> Iterator[Operation]:
        """The ops around this one, from the inside out."""
        op = self.parent_op
        while op is not None:
            yield op
            op = op.parent_op

    def contains(self, other: Operation) -> bool:
        """Whether `other` is this op, or is nested in it."""
        return other is self or (bool(self.regions) and self in other.ancestors())

    def is_before(self, other: Operation) -> bool:
        """Whether this op comes before `other`, which is in the same block."""
        if not self.order:
            _number_around(self)
        if not other.order:
            _number_around(other)
        return self.order < other.order

    def walk(self) -> list[Operation]:
        """This op and all those inside it, in pre-order."""
        found = [self]
        for region in self.regions:
            found += region.walk()
        return found

    def clone(self, mapping: CloneMap | None = None) -> Operation:
        """A deep copy, in no block.

        Values and blocks from outside stay the same unless `mapping` has them. It is
        filled with the copy of every op, value and block.
        """
        mapping = CloneMap() if mapping is None else mapping
        values, blocks = mapping.values, mapping.blocks
        originals = self.walk()
        for op in originals:
            copy = mapping.ops[op] = Operation(
                op.name,
                (),
                [result.type for result in op.results],
                op.attributes,
                properties=op.properties,
                regions=[_outline(region, mapping) for region in op.regions],
                location=op.location,
            )
            values.update(zip(op.results, copy.results, strict=True))
            if op is not self and op.parent is not None:
                blocks[op.parent].append(copy)
        # Uses may come before their definitions, so operands wait until all exist.
        for op in originals:
            copy = mapping.ops[op]
            copy.set_operands([values.get(value, value) for value in op.operands])
            copy.successors = tuple(blocks.get(b, b) for b in op.successors)
        return mapping.ops[self]

    def __repr__(self) -> str:
        return f"<{'erased ' if self.erased else ''}op '{self.name}'>"


def bare_op(
    name: str,
    operands: list[Value],
    attributes: Mapping[str, Attribute],
    properties: Mapping[str, Attribute],
    location: Location,
) -> Operation:
    """An op without results or regions, which the caller must enter in its operands' uses.

    It keeps the `operands` list. Hot code uses this, since it is faster than the
    constructor. The text reader and `Editor.substitute` cannot afford even this call, so
    a new slot of `Operation` must be set there too. `test_construction.py` checks that.
    """
    op = _allocate(Operation)
    op.name = name
    op.operands = operands
    op.attributes = attributes
    op.properties = properties
    op.location = location
    op.results = op.regions = op.successors = ()
    op.parent = op.prev = op.next = op.worklist = None
    op.order = 0
    op.erased = False
    return op


class Block:
    """Arguments, and a linked list of ops."""

    __slots__ = ("arguments", "first", "last", "next", "parent", "prev")

    def __init__(self, argument_types: Iterable[Type] = ()) -> None:
        self.arguments: list[Value] = []
        self.first: Operation | None = None
        self.last: Operation | None = None
        self.parent: Region | None = None
        self.prev: Block | None = None
        self.next: Block | None = None
        for type in argument_types:
            self.add_argument(type)

    @property
    def parent_op(self) -> Operation | None:
        return self.parent.parent if self.parent else None

    @property
    def ops(self) -> list[Operation]:
        """The ops as they are now; edits do not disturb a loop over them."""
        found = []
        op = self.first
        while op is not None:
            found.append(op)
            op = op.next
        return found

    def add_argument(self, type: Type, location: Location = None) -> Value:
        argument = Value(type, None, len(self.arguments))
        argument._block = self
        argument._location = location
        self.arguments.append(argument)
        return argument

    def insert(self, op: Operation, before: Operation | None) -> None:
        """Link `op`, which is in no block, before an op of this one or at the end."""
        previous = self.last if before is None else before.prev
        op.parent, op.prev, op.next, op.order = self, previous, before, 0
        if previous is None:
            self.first = op
        else:
            previous.next = op
        if before is None:
            self.last = op
        else:
            before.prev = op

    def append(self, op: Operation) -> None:
        self.insert(op, None)

    def unlink(self) -> None:
        """Take the block out of its region."""
        region, before, after = self.parent, self.prev, self.next
        if region is None:
            return
        if before is None:
            region.first = after
        else:
            before.next = after
        if after is None:
            region.last = before
        else:
            after.prev = before
        self.parent = self.prev = self.next = None

    def __repr__(self) -> str:
        return f"<block with {len(self.arguments)} arguments>"


class Region:
    """A linked list of blocks. `first` is the entry block."""

    __slots__ = ("first", "last", "parent")

    def __init__(self, blocks: Sequence[Block] = ()) -> None:
        self.first: Block | None = None
        self.last: Block | None = None
        self.parent: Operation | None = None
        for block in blocks:
            self.append(block)

    @property
    def blocks(self) -> list[Block]:
        """The blocks as they are now; edits do not disturb a loop over them."""
        found = []
        block = self.first
        while block is not None:
            found.append(block)
            block = block.next
        return found

    def insert(self, block: Block, before: Block | None) -> None:
        """Link `block`, which is in no region, before a block of this one or last."""
        previous = self.last if before is None else before.prev
        block.parent, block.prev, block.next = self, previous, before
        if previous is None:
            self.first = block
        else:
            previous.next = block
        if before is None:
            self.last = block
        else:
            before.prev = block

    def append(self, block: Block) -> None:
        self.insert(block, None)

    def walk(self) -> list[Operation]:
        """Every op in the region, at any depth, in pre-order."""
        found = []
        pending = [block.first for block in reversed(self.blocks)]
        while pending:
            op = pending.pop()
            while op is not None:
                found.append(op)
                if op.regions:
                    pending.append(op.next)
                    for region in reversed(op.regions):
                        pending += [block.first for block in reversed(region.blocks)]
                    break
                op = op.next
        return found

    def __repr__(self) -> str:
        return f"<region of {self.parent!r}>"


class CloneMap:
    """From original ops, values and blocks to their copies."""

    __slots__ = ("blocks", "ops", "values")

    def __init__(self) -> None:
        self.ops: dict[Operation, Operation] = {}
        self.values: dict[Value, Value] = {}
        self.blocks: dict[Block, Block] = {}


def _outline(region: Region, mapping: CloneMap) -> Region:
    """A copy of `region` with its blocks and their arguments, but no ops."""
    copy = Region()
    for block in region.blocks:
        twin = mapping.blocks[block] = Block()
        for argument in block.arguments:
            mapping.values[argument] = twin.add_argument(
                argument.type, argument.location
            )
        copy.append(twin)
    return copy


def _number_around(op: Operation) -> None:
    """Give `op` an order by numbering afresh a window of its block.

    The window doubles until its numbers can lie as far apart as it is long, which
    keeps repeated insertion at one spot from renumbering the whole block each time.
    """
    first = last = op
    count = 1
    while True:
        while first.prev is not None and not first.prev.order:
            first, count = first.prev, count + 1
        while last.next is not None and not last.next.order:
            last, count = last.next, count + 1
        low = first.prev.order if first.prev else 0
        step = (last.next.order - low) // (count + 1) if last.next else _ORDER_STEP
        if step >= min(count, _ORDER_STEP):
            break
        for _ in range(count):
            if first.prev is not None:
                first, count = first.prev, count + 1
            if last.next is not None:
                last, count = last.next, count + 1
    current: Operation | None = first
    while current is not None and current is not last.next:
        low += step
        current.order = low
        current = current.next
