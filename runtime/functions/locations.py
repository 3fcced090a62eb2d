"""Reading, building and setting locations, which rules hold as attributes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from regraft.runtime.functions.support import Inapplicable, partial, total
from regraft.runtime.ir import Operation, Value
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.locations import CallSiteLoc, FusedLoc, NameLoc, as_attribute

if TYPE_CHECKING:
    from regraft.runtime.rewrite.rewriter import Rewriter


@total()
def location_of(thing: Operation | Value) -> Attribute:
    """Where it came from, as a `loc(...)`."""
    return as_attribute(thing.location)


@partial()
def callsite_location(callee: Attribute, caller: Attribute) -> Attribute:
    """`loc(callsite(callee at caller))`."""
    return CallSiteLoc(_location(callee), _location(caller))


@partial()
def fused_location(locations: list[Attribute]) -> Attribute:
    """One location for all of them, without the repeated and the unknown ones."""
    members: list[Attribute] = []
    for location in map(_location, locations):
        if isinstance(location, FusedLoc) and location.metadata is None:
            members += location.locations
        else:
            members.append(location)
    return as_attribute(tuple(members))


@partial()
def named_location(name: str, child: Attribute) -> Attribute:
    """`loc("name"(child))`."""
    return NameLoc(name, _location(child))


@partial(rewriter="edits")
def set_location(rewriter: Rewriter, op: Operation, location: Attribute) -> None:
    """Gives `op` another location. The ops in it keep theirs."""
    rewriter.set_location(op, _location(location))


def _location(attribute: Attribute) -> Attribute:
    if not attribute.is_location:
        raise Inapplicable("{} is not a location", attribute)
    return attribute
