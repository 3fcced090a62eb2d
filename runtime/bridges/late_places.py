"""Finds where the ops of a translated file were written, only when that is needed.

Locations more than double the generic form that MLIR prints and that we read, and most
runs never look at one. So we first have MLIR translate the file without locations, and
have it translate the file again with them only if a message needs a place.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from regraft.runtime.ir import Operation
from regraft.runtime.ir.locations import Location, Offset, place_of
from regraft.runtime.support.diagnostics import Place, Source
from regraft.runtime.text import parse_ir


class Translation(Source):
    """The generic form of `original`. An offset in it maps to a place in `original`.

    The mapping is made on first use, by calling the `located` that `module` was given,
    which reads `original` again with locations.
    """

    __slots__ = ("_located", "_original", "_places")

    def __init__(self, text: str, name: str, original: Source) -> None:
        super().__init__(text, name)
        self._original = original
        self._located: Callable[[], Operation] | None = None
        self._places: dict[int, Place | None] = {}

    def module(self, located: Callable[[], Operation]) -> Operation:
        """Parse this text. A syntax error points into this text, not into `original`."""
        module = parse_ir(self)
        self._located = located
        return module

    def place(self, offset: int, length: int = 1) -> Place:
        if self._located is None:
            return super().place(offset, length)
        if not self._places:
            # Parse the text afresh, since rules may have edited the first module.
            ours, theirs = parse_ir(self.text), self._located()
            self._places = {
                int(our): place_of(their)
                for our, their in zip(_locations(ours), _locations(theirs), strict=True)
                if isinstance(our, Offset)
            }
        return self._places.get(offset) or Place(self._original.name)


def _locations(module: Operation) -> Iterator[Location]:
    for op in module.walk():
        yield op.location
        for region in op.regions:
            for block in region.blocks:
                yield from (argument.location for argument in block.arguments)
