"""The static types of the rule language. They are called kinds, as `Type` is MLIR's."""

from __future__ import annotations

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Kind:
    """`element` is set for a list, and `ops` for an op whose name is one of them."""

    name: str
    element: Kind | None = None
    ops: tuple[str, ...] = ()
    optional: bool = False

    @property
    def plain(self) -> Kind:
        """The kind without op names, and never absent."""
        return Kind(self.name, self.element.plain if self.element else None)

    @property
    def or_absent(self) -> Kind:
        return replace(self, optional=True)

    def __str__(self) -> str:
        if self.element in (VALUE, TYPE):
            return f"{self.element}Range"
        if self.element:
            return f"List<{self.element}>"
        return f"{self.name}<{' | '.join(self.ops)}>" if self.ops else self.name


def list_of(element: Kind) -> Kind:
    return Kind("List", element)


ATTR = Kind("Attr")
TYPE = Kind("Type")
VALUE = Kind("Value")
OP = Kind("Op")
REGION = Kind("Region")
BLOCK = Kind("Block")
INT = Kind("Int")
FLOAT = Kind("Float")
BOOL = Kind("Bool")
STRING = Kind("String")
VALUES = list_of(VALUE)
TYPES = list_of(TYPE)

ANY = Kind("?")
"""What a rule cannot name: the element of `[]`, or the tuple that a native returns."""

GROUP = Kind("group")
"""Several values that replace one result."""

HANDLES = {"Ops": OP, "Values": VALUE, "Params": ATTR}
"""The kinds of a transform op's handles, and what each holds."""

SCALARS = (INT, FLOAT, BOOL, STRING)

NAMED = {
    **{kind.name: kind for kind in (ATTR, TYPE, VALUE, OP, REGION, BLOCK, *SCALARS)},
    "ValueRange": VALUES,
    "TypeRange": TYPES,
    "RegionRange": list_of(REGION),
    "BlockRange": list_of(BLOCK),
}


def from_spelling(text: str, variable: Kind = ANY) -> Kind:
    """The kind that a built-in function's signature spells, with `variable` for `T`."""
    if text.startswith("List<"):
        return list_of(from_spelling(text[5:-1], variable))
    return variable if text == "T" else NAMED[text]
