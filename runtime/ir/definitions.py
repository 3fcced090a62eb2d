"""What the drivers know of an op. One with no definition may have any side effect."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final, NamedTuple


class Parts(NamedTuple):
    """What a valid op consists of.

    Each of the first four fields has a character for each group: `1` for one item, `?`
    for an optional one, and `*` for any number. So `scf.for` has the operands `111*`.
    """

    operands: str = ""
    results: str = ""
    regions: str = ""
    successors: str = ""
    required: tuple[str, ...] = ()
    """The attributes that it must have, including any that record the groups' sizes."""


IMPLIED_TRAITS: Final = {
    "commutative": ("Commutative", "IsCommutative"),
    "constant": ("ConstantLike",),
    "isolated": ("IsolatedFromAbove", "IsIsolatedFromAbove"),
    "pure": ("NoMemoryEffect", "MemoryEffectOpInterface", "MemoryEffectsOpInterface"),
    "recursively_pure": ("RecursiveMemoryEffects", "HasRecursiveMemoryEffects"),
    "same_type": ("SameOperandsAndResultType",),
    "terminator": ("Terminator", "IsTerminator"),
    "Pure": ("AlwaysSpeculatable", "ConditionallySpeculatable"),
}
"""For a trait, the names in ODS and C++ of other traits that come with it."""


def implied_traits(traits: Iterable[str]) -> frozenset[str]:
    return frozenset(name for own in traits for name in IMPLIED_TRAITS.get(own, ()))


class OpDefinition:
    """An op's traits, and the attribute names that are built as properties.

    The verifier checks an op against `parts`, if the definition has them. `declared`
    names the op's own attributes that are not properties, and `named_traits` its traits
    and interfaces as ODS and C++ name them.
    """

    __slots__ = ("attributes", "declared", "name", "named_traits", "parts", "traits")

    def __init__(
        self,
        name: str,
        *,
        traits: str = "",
        attributes: Iterable[str] = (),
        parts: Parts | None = None,
        declared: Iterable[str] = (),
        named_traits: str = "",
    ) -> None:
        self.name = name
        self.traits = frozenset(traits.split())
        self.attributes = frozenset(attributes)
        self.parts = parts
        self.declared = frozenset(declared)
        named = named_traits.split()
        self.named_traits = implied_traits([*self.traits, *named]).union(named)

    @property
    def inherent(self) -> frozenset[str]:
        """The names of the attributes that belong to the op, and are not discardable."""
        required = self.parts.required if self.parts else ()
        return self.attributes.union(self.declared, required)

    def merged(self, other: OpDefinition) -> OpDefinition:
        """This definition combined with another one of the same op."""
        return OpDefinition(
            self.name,
            traits=" ".join(self.traits | other.traits),
            attributes=self.attributes | other.attributes,
            parts=self.parts or other.parts,
            declared=self.declared | other.declared,
            named_traits=" ".join(self.named_traits | other.named_traits),
        )

    def __repr__(self) -> str:
        traits, attributes = " ".join(sorted(self.traits)), sorted(self.attributes)
        return f"OpDefinition({self.name!r}, {traits=}, {attributes=})"


_SYMBOL = ("sym_name", "sym_visibility")
_SIGNATURE = ("arg_attrs", "res_attrs")
_CALL = "ArgAndResultAttrsOpInterface CallOpInterface"

ALWAYS_KNOWN: Final = (
    OpDefinition(
        "builtin.module",
        traits="isolated graph_regions single_block",
        attributes=_SYMBOL,
        parts=Parts(regions="1"),
        named_traits="AffineScope HasOnlyGraphRegion NoRegionArguments NoTerminator "
        "OpAsmOpInterface RegionKindInterface SingleBlock Symbol SymbolOpInterface "
        "SymbolTable",
    ),
    OpDefinition(
        "builtin.unrealized_conversion_cast",
        traits="pure",
        parts=Parts("*", "*"),
        named_traits="Pure",
    ),
    OpDefinition(
        "func.call",
        attributes=("callee", "no_inline", *_SIGNATURE),
        parts=Parts("*", "*", required=("callee",)),
        named_traits=f"{_CALL} MemRefsNormalizable SymbolUserOpInterface",
    ),
    OpDefinition(
        "func.call_indirect",
        attributes=_SIGNATURE,
        parts=Parts("1*", "*"),
        named_traits=_CALL,
    ),
    OpDefinition(
        "func.constant",
        traits="pure constant",
        attributes=("value",),
        parts=Parts(results="1", required=("value",)),
        named_traits="OpAsmOpInterface Pure SymbolUserOpInterface",
    ),
    OpDefinition(
        "func.func",
        traits="isolated",
        attributes=("function_type", "no_inline", *_SYMBOL, *_SIGNATURE),
        parts=Parts(regions="1", required=("sym_name", "function_type")),
        named_traits="AffineScope ArgAndResultAttrsOpInterface AutomaticAllocationScope "
        "CallableOpInterface FunctionOpInterface OpAsmOpInterface Symbol "
        "SymbolOpInterface",
    ),
    OpDefinition(
        "func.return",
        traits="pure terminator",
        parts=Parts("*"),
        named_traits="HasParent MemRefsNormalizable Pure "
        "RegionBranchTerminatorOpInterface ReturnLike",
    ),
)
