"""The static types of the rule language. They are called kinds, as `Type` is MLIR's."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache


@dataclass(frozen=True)
class Kind:
    """A list has an `element`, a tuple has `parts`, and an op may have names in `ops`."""

    name: str
    element: Kind | None = None
    ops: tuple[str, ...] = ()
    optional: bool = False
    parts: tuple[Kind, ...] = ()

    @property
    def plain(self) -> Kind:
        """The kind without op names, and never absent."""
        if self.parts:
            return tuple_of(*(part.plain for part in self.parts))
        return Kind(self.name, self.element.plain if self.element else None)

    @property
    def holds_ir(self) -> bool:
        """Whether it may lead to an op or a value, unlike a number or an attribute."""
        if self.element or self.parts:
            return any(k.holds_ir for k in (*self.parts, self.element) if k)
        return self.plain not in (ATTR, TYPE, AFFINE_EXPR, PARAMETER, *SCALARS)

    @property
    def or_absent(self) -> Kind:
        return replace(self, optional=True)

    def __str__(self) -> str:
        if self.parts:
            return f"({', '.join(map(str, self.parts))})"
        if self.element in (VALUE, TYPE):
            return f"{self.element}Range"
        if self.element:
            return f"List<{self.element}>"
        return f"{self.name}<{' | '.join(self.ops)}>" if self.ops else self.name


def list_of(element: Kind) -> Kind:
    return Kind("List", element)


def tuple_of(*parts: Kind) -> Kind:
    return Kind("Tuple", parts=parts)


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
AFFINE_EXPR = Kind("AffineExpr")
PARAMETER = Kind("Parameter")
VALUES = list_of(VALUE)
TYPES = list_of(TYPE)

ANY = Kind("?")
"""What a rule cannot name: the element of `[]`, or the tuple that a native returns."""

NOTHING = Kind("()")
"""What a function gives if it only edits."""

HELPER = Kind("helper")
"""A parameter that takes a helper."""

GROUP = Kind("group")
"""Several values that replace one result."""

HANDLES = {"Ops": OP, "Values": VALUE, "Params": ATTR}
"""The kinds of a transform op's handles, and what each holds."""

SCALARS = (INT, FLOAT, BOOL, STRING)

NAMED = {
    **{kind.name: kind for kind in (ATTR, TYPE, VALUE, OP, REGION, BLOCK, *SCALARS)},
    "AffineExpr": AFFINE_EXPR,
    "Parameter": PARAMETER,
    "ValueRange": VALUES,
    "TypeRange": TYPES,
    "RegionRange": list_of(REGION),
    "BlockRange": list_of(BLOCK),
}


VARIABLES = tuple(map(Kind, "TUV"))
"""In the signature of a built-in function, each stands for any one kind."""


@cache
def from_spelling(text: str) -> Kind:
    """The kind that a built-in function's signature spells. A tuple holds no tuple."""
    if text.startswith("List<"):
        return list_of(from_spelling(text[5:-1]))
    if text.startswith("(") and text != "()":
        return tuple_of(*map(from_spelling, text[1:-1].split(", ")))
    return NAMED.get(text) or Kind(text)


def infer(declared: Kind, actual: Kind, found: dict[Kind, Kind]) -> None:
    """Enter in `found` what the variables in `declared` are, if it is to be `actual`."""
    if declared in VARIABLES and found.get(declared, ANY) == ANY:
        found[declared] = actual.plain
    elif declared.element:
        inner = actual.element or (VALUE if actual.plain == OP else ANY)
        infer(declared.element, inner, found)


def filled(declared: Kind, found: dict[Kind, Kind]) -> Kind:
    """`declared` with the kinds that `infer` found in the place of its variables."""
    if declared.element:
        return list_of(filled(declared.element, found))
    if declared.parts:
        return tuple_of(*(filled(part, found) for part in declared.parts))
    return found.get(declared, ANY) if declared in VARIABLES else declared
