"""What the drivers know of an op. Of an op with no definition they assume the worst."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final


class OpDefinition:
    """An op's traits, and the attribute names that are built as properties."""

    __slots__ = ("attributes", "name", "traits")

    def __init__(
        self, name: str, *, traits: str = "", attributes: Iterable[str] = ()
    ) -> None:
        self.name = name
        self.traits = frozenset(traits.split())
        self.attributes = frozenset(attributes)

    def merged(self, other: OpDefinition) -> OpDefinition:
        """All that this definition or another of the same op says."""
        return OpDefinition(
            self.name,
            traits=" ".join(self.traits | other.traits),
            attributes=self.attributes | other.attributes,
        )

    def __repr__(self) -> str:
        traits, attributes = " ".join(sorted(self.traits)), sorted(self.attributes)
        return f"OpDefinition({self.name!r}, {traits=}, {attributes=})"


_SYMBOL = ("sym_name", "sym_visibility")
_SIGNATURE = ("arg_attrs", "res_attrs")

ALWAYS_KNOWN: Final = (
    OpDefinition("builtin.module", traits="isolated graph_regions", attributes=_SYMBOL),
    OpDefinition("builtin.unrealized_conversion_cast", traits="pure"),
    OpDefinition("func.call", attributes=("callee", "no_inline", *_SIGNATURE)),
    OpDefinition("func.call_indirect", attributes=_SIGNATURE),
    OpDefinition("func.constant", traits="pure constant", attributes=("value",)),
    OpDefinition(
        "func.func",
        traits="isolated",
        attributes=("function_type", "no_inline", *_SYMBOL, *_SIGNATURE),
    ),
    OpDefinition("func.return", traits="pure terminator"),
)
