"""Translates locations to and from xDSL, only when a message or a built op needs one.

In our copy of an xDSL module, the location of an op or a block argument is an `Offset`
into `Origins`. That offset is the index of its xDSL original in `Origins.owners`.
"""

from __future__ import annotations

from functools import cached_property
from io import StringIO
from typing import cast

from xdsl import ir as xdsl
from xdsl.dialects import builtin
from xdsl.printer import Printer

from regraft.runtime.bridges.xdsl.terms import Terms
from regraft.runtime.ir.locations import (
    Location,
    Offset,
    as_attribute,
    offsets_in,
    place_of,
)
from regraft.runtime.support.diagnostics import Place, Source

_PRINTED = "<module>"
_UNKNOWN = builtin.UNKNOWN_LOC


class Origins(Source):
    """The ops and block arguments of an xDSL module, as a source of places."""

    def __init__(self, module: xdsl.Operation, terms: Terms) -> None:
        super().__init__("", _PRINTED)
        self.owners: list[xdsl.Operation | xdsl.BlockArgument] = []
        self.offset = offsets_in(self)
        self._module = module
        self._terms = terms
        # The members of each fused location, keyed by its `id`. The op that has the
        # location keeps it alive, so the `id` is not reused.
        self._members: dict[int, dict[xdsl.Attribute, None]] = {}

    def place(self, offset: int, length: int = 1) -> Place:
        """The place that the location of `owners[offset]` names.

        If it names none, the owner's place in the module as xDSL prints it.
        """
        owner = self.owners[offset]
        if place := place_of(self._terms.attribute(owner.location)):
            return place
        source, starts = self._printed
        op = owner if isinstance(owner, xdsl.Operation) else owner.block.parent_op()
        while op is not None and op not in starts:
            op = op.parent_op()
        return Place(_PRINTED) if op is None else source.place(starts[op])

    @cached_property
    def _printed(self) -> tuple[Source, dict[xdsl.Operation, int]]:
        printer = _NotingPrinter()
        try:
            printer.print_op(self._module)
        except Exception:  # A dialect's printer has failed, or recursed too far.
            printer.starts.clear()
        return Source(printer.text.getvalue(), _PRINTED), printer.starts

    def back(self, location: Location) -> builtin.LocationAttr:
        """xDSL's form of a location. A fusion leaves out repeated and unknown ones."""
        owners = self.owners
        # Usually the location fuses those of a few of the module's ops, and these are
        # all unknown, since xDSL's parser records none.
        for part in location if type(location) is tuple else (location,):
            if type(part) is not self.offset or owners[part].location is not _UNKNOWN:
                return self._fuse(location)
        return _UNKNOWN

    def _fuse(self, location: Location) -> builtin.LocationAttr:
        members: dict[xdsl.Attribute, None] = {}
        pending, seen = [location], set()
        while pending:
            item = pending.pop()
            if isinstance(item, tuple):
                key = id(item)
                if key in self._members:
                    members |= self._members[key]
                elif key not in seen:
                    seen.add(key)
                    pending += item[::-1]
            elif item is not None:
                if isinstance(item, Offset) and item.source is self:
                    member: xdsl.Attribute = self.owners[item].location
                else:
                    member = self._terms.back(as_attribute(item))
                if type(member) is not builtin.UnknownLoc:
                    members[member] = None
        self._members[id(location)] = members
        if not members:
            return _UNKNOWN
        if len(members) > 1:
            return builtin.FusedLoc(builtin.ArrayAttr(members), builtin.NoneAttr())
        return cast("builtin.LocationAttr", next(iter(members)))


class _NotingPrinter(Printer):
    """Notes where each op starts."""

    def __init__(self) -> None:
        self.text = StringIO()
        self.starts: dict[xdsl.Operation, int] = {}
        super().__init__(self.text)

    def print_op(self, op: xdsl.Operation) -> None:
        self.starts[op] = self.text.tell()
        super().print_op(op)
