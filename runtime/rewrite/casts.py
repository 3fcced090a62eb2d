"""The casts that bridge original and converted types while a conversion runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Final, Literal, TypeAlias

from regraft.runtime.ir import Block, Operation, Value

if TYPE_CHECKING:
    from regraft.runtime.ir.locations import Location
    from regraft.runtime.ir.types import Type
    from regraft.runtime.rewrite.casting import Casting

CAST: Final = "builtin.unrealized_conversion_cast"

Kind: TypeAlias = Literal["source", "target", "placeholder"]
Spot: TypeAlias = tuple[Block, Operation | None]
"""A block, and the op in it before which to go."""


class Casts:
    """The casts that one rewriter built. Casts from the input are ordinary ops.

    A cast that was erased or rolled back may keep its entry, and has `erased` set.
    """

    __slots__ = ("_cache", "_casting", "kinds")

    def __init__(self, casting: Casting) -> None:
        self._casting = casting
        self.kinds: dict[Operation | None, Kind] = {}
        self._cache: dict[tuple[Value, tuple[Type, ...]], Operation] = {}

    def behind(self, value: Value) -> Value:
        """The value behind any of our casts of one value to another."""
        # In a graph region casts may go round in a circle.
        for _ in self.kinds:
            cast = value.op
            if cast not in self.kinds or cast is None:
                break
            if len(cast.operands) != 1 or len(cast.results) != 1:
                break
            value = cast.operands[0]
        return value

    def feeding(self, values: Sequence[Value]) -> Operation | None:
        """The cast of ours whose results are just `values`."""
        cast = values[0].op if values else None
        if cast is not None and cast in self.kinds and cast.results == tuple(values):
            return cast
        return None

    def target(self, value: Value, types: tuple[Type, ...]) -> Sequence[Value]:
        """`value` as values of other `types`."""
        cast = value.op
        if cast is not None and cast in self.kinds and len(cast.results) == 1:
            if have_types(cast.operands, types):
                return cast.operands
            value = self.behind(value)
        if not types or types == (value.type,):
            return [value] if types else []
        cast = self._cache.get((value, types))
        if cast is None or cast.erased or cast.operands[0] is not value:
            cast = self.build("target", [value], types, after(value), value.location)
            self._cache[value, types] = cast
            self._casting.types.settle(cast.results)
        return cast.results

    def source(self, parts: Sequence[Value], old: Value, fallback: Spot) -> Value:
        """Cast `parts`, which `old` became, back to the type that its users expect."""
        if have_types(parts, (old.type,)):
            return parts[0]
        inner = self.feeding(parts)
        if inner is not None and have_types(inner.operands, (old.type,)):
            return inner.operands[0]
        last = latest(parts)
        spot = fallback if last is None else after(last)
        return self.build("source", parts, (old.type,), spot, old.location).results[0]

    def adapt(self, value: Value, type: Type) -> Value:
        """Cast a converted `value` to `type`, for a user that needs exactly that type."""
        if value.type is type:
            return value
        cast = self.build("source", [value], [type], after(value), value.location)
        return cast.results[0]

    def build(
        self,
        kind: Kind,
        values: Sequence[Value],
        types: Sequence[Type],
        spot: Spot,
        location: Location,
    ) -> Operation:
        cast = Operation(CAST, values, types, location=location)
        self.link(kind, cast, spot)
        return cast

    def link(self, kind: Kind, cast: Operation, spot: Spot) -> None:
        casting = self._casting
        casting.editor.link_unqueued(cast, *spot)
        self.kinds[cast] = kind
        casting.adapts = True
        if not casting.converting:
            # The greedy driver visits a cast like any op, and erases it if it is unused.
            casting.editor.record.changed = True
            casting.editor.record.touched.append(cast)


def have_types(values: Sequence[Value], types: Sequence[Type]) -> bool:
    if len(values) == 1:
        return len(types) == 1 and values[0].type is types[0]
    return [value.type for value in values] == list(types)


def after(value: Value) -> Spot:
    """The first place where `value` can be used."""
    definer, block = value.op, value.block
    assert block is not None
    if definer is None:
        return block, block.first
    if definer.successors:
        return definer.successors[0], definer.successors[0].first
    return block, definer.next


def latest(values: Sequence[Value]) -> Value | None:
    """The last to be defined, if there are values and they share a block."""
    last = None
    for value in values:
        if last is not None and value.block is not last.block:
            return None
        if (
            last is None
            or last.op is None
            or (value.op and last.op.is_before(value.op))
        ):
            last = value
    return last
