"""Where an op or a block argument came from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, Self, TypeAlias

from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.interning.objects import Part, separated
from regraft.runtime.ir.literals import quote
from regraft.runtime.support.diagnostics import Place, Source

Location: TypeAlias = "Attribute | Offset | tuple[Location, ...] | None"
"""A `loc(...)`, an offset in a source, several locations fused, or an unknown one.

Offsets and tuples cost next to nothing to make. They become attributes only when printed.
"""


class Offset(int):
    """An offset in `source`. Each source has a subclass, made by `offsets_in`.

    That takes half the memory of a pair, and there is one for each op that is read.
    """

    __slots__ = ()
    source: ClassVar[Source]

    def __bool__(self) -> bool:
        return True


def offsets_in(source: Source) -> type[Offset]:
    """The class whose instances are offsets in `source`."""
    return type("Offset", (Offset,), {"__slots__": (), "source": source})


class LocationAttr(Attribute):
    """`loc(...)`. Its parts are what stands between the parentheses."""

    __slots__ = ()
    is_location = True

    def nested(self) -> Sequence[Attribute]:
        """The locations inside this one, the most telling first."""
        return ()


class UnknownLoc(LocationAttr):
    """`loc(unknown)`."""

    __slots__ = ()

    def __new__(cls) -> Self:
        return cls._intern()

    def parts(self) -> Sequence[Part]:
        return ("unknown",)


class FileLoc(LocationAttr):
    """`loc("file":line:column)`, perhaps with the line and column of its `end`."""

    __slots__ = ("column", "end", "file", "line")
    column: int | None
    end: tuple[int, int] | None
    file: str
    line: int

    def __new__(
        cls,
        file: str,
        line: int,
        column: int | None,
        end: tuple[int, int] | None = None,
    ) -> Self:
        return cls._intern(column, end, file, line)

    def parts(self) -> Sequence[Part]:
        text = f"{quote(self.file)}:{self.line}"
        if self.column is not None:
            text += f":{self.column}"
        if self.end:
            line, column = self.end
            text += f" to {'' if line == self.line else line}:{column}"
        return (text,)


class NameLoc(LocationAttr):
    """`loc("name"(child))`."""

    __slots__ = ("child", "name")
    child: Attribute
    name: str

    def __new__(cls, name: str, child: Attribute | None = None) -> Self:
        return cls._intern(child or UnknownLoc(), name)

    def nested(self) -> Sequence[Attribute]:
        return (self.child,)

    def parts(self) -> Sequence[Part]:
        if isinstance(self.child, UnknownLoc):
            return (quote(self.name),)
        return (quote(self.name), "(", self.child, ")")


class CallSiteLoc(LocationAttr):
    """`loc(callsite(callee at caller))`."""

    __slots__ = ("callee", "caller")
    callee: Attribute
    caller: Attribute

    def __new__(cls, callee: Attribute, caller: Attribute) -> Self:
        return cls._intern(callee, caller)

    def nested(self) -> Sequence[Attribute]:
        return (self.callee, self.caller)

    def parts(self) -> Sequence[Part]:
        return ("callsite(", self.callee, " at ", self.caller, ")")


class FusedLoc(LocationAttr):
    """`loc(fused<metadata>[locations])`."""

    __slots__ = ("locations", "metadata")
    locations: tuple[Attribute, ...]
    metadata: Attribute | None

    def __new__(
        cls, locations: Iterable[Attribute], metadata: Attribute | None = None
    ) -> Self:
        return cls._intern(tuple(locations), metadata)

    def nested(self) -> Sequence[Attribute]:
        return self.locations

    def parts(self) -> Sequence[Part]:
        metadata: tuple[Part, ...] = ()
        if isinstance(self.metadata, LocationAttr):
            metadata = ("<loc(", self.metadata, ")>")
        elif self.metadata:
            metadata = ("<", self.metadata, ">")
        return ["fused", *metadata, "[", *separated(self.locations), "]"]


def place_of(location: Location) -> Place | None:
    """The first place in a file that `location` names."""
    for leaf in _leaves(location, into_attributes=True):
        if isinstance(leaf, Place):
            return leaf
        if isinstance(leaf, FileLoc):
            return Place(leaf.file, leaf.line, leaf.column or 0)
    return None


def callers_of(location: Location) -> list[Place]:
    """The calls through which an op at `location` was inlined, from the innermost out."""
    frames: list[Location] = []
    pending = [location]
    seen: set[int] = set()
    while pending:
        item = pending.pop()
        if not isinstance(item, CallSiteLoc):
            frames.append(item)
        elif id(item) not in seen:
            seen.add(id(item))
            pending += (item.caller, item.callee)
    return [place for frame in frames[1:] if (place := place_of(frame))]


def as_attribute(location: Location) -> Attribute:
    """`location` as MLIR has it. A fusion leaves out repeated and unknown ones."""
    if isinstance(location, Attribute):
        return location
    members = dict.fromkeys(
        FileLoc(leaf.file, leaf.line, leaf.column) if isinstance(leaf, Place) else leaf
        for leaf in _leaves(location, into_attributes=False)
        if not isinstance(leaf, UnknownLoc)
    )
    if len(members) > 1:
        return FusedLoc(members)
    return next(iter(members), None) or UnknownLoc()


def _leaves(
    location: Location, *, into_attributes: bool
) -> Iterator[Place | Attribute]:
    """What `location` is made of, in order. Shared parts are visited once."""
    pending: list[Any] = [location]
    # By identity, since hashing a tuple would walk all of it.
    seen: set[int] = set()
    while pending:
        item = pending.pop()
        if not item or id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, Attribute):
            yield item
            if into_attributes and isinstance(item, LocationAttr):
                pending += reversed(item.nested())
        elif isinstance(item, Offset):
            yield item.source.place(item)
        else:
            pending += reversed(item)
