"""The module of a file, with what the file holds outside its ops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from regraft.runtime.ir.core import CloneMap, Operation
from regraft.runtime.ir.interning.objects import Term


class FileModule(Operation):
    """A `builtin.module` that takes the place of `module`, which must not be used again.

    `aliases` has the file's names for types and attributes, and `resources` the text of
    its `{-# ... #-}` sections.
    """

    __slots__ = ("aliases", "resources")

    def __init__(
        self, module: Operation, aliases: Mapping[Term, str], resources: Sequence[str]
    ) -> None:
        super().__init__(
            module.name,
            attributes=module.attributes,
            properties=module.properties,
            regions=module.regions,
            location=module.location,
        )
        self.aliases = aliases
        self.resources = resources

    def clone(self, mapping: CloneMap | None = None) -> Operation:
        mapping = CloneMap() if mapping is None else mapping
        copy = FileModule(super().clone(mapping), self.aliases, self.resources)
        mapping.ops[self] = copy
        return copy
