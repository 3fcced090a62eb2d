"""The module of a file, with what the file holds outside its ops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from regraft.runtime.ir import CloneMap, Operation
from regraft.runtime.ir.interning.objects import Interned, Part


class FileModule(Operation):
    """A `builtin.module` that takes the place of `module`, which must not be used again.

    `aliases` has the file's names for types and attributes, and `resources` the text of
    its `{-# ... #-}` sections. `spellings` has the file's own text for terms that have
    several spellings, such as those of dialects. `bridge` is the tool that read the
    file if it was not in generic form, and so the one that can print its dialects
    again.
    """

    __slots__ = ("aliases", "bridge", "resources", "spellings")

    def __init__(
        self,
        module: Operation,
        aliases: Mapping[Interned, str],
        resources: Sequence[str],
        spellings: Mapping[Interned, Sequence[Part]],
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
        self.spellings = spellings
        self.bridge: Any = None

    def clone(self, mapping: CloneMap | None = None) -> Operation:
        mapping = CloneMap() if mapping is None else mapping
        copy = FileModule(
            super().clone(mapping), self.aliases, self.resources, self.spellings
        )
        copy.bridge = self.bridge
        mapping.ops[self] = copy
        return copy
