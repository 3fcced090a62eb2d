"""One model of an op's definition, whether it came from `Op`, from ODS or from xDSL."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from regraft.dsl.syntax import tree
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.types import Type
from regraft.runtime.support.diagnostics import Place

Arity = Literal["single", "optional", "variadic"]


@dataclass(frozen=True)
class Group:
    """A named run of operands, results, regions or successors.

    A result's `type` says how to work it out for a built op: it is that type, the type
    of the operand or attribute with that name, or an expression over their names.
    """

    name: str
    arity: Arity = "single"
    type: Type | str | tree.Expr | None = field(default=None, compare=False)


@dataclass(frozen=True)
class AttributeDef:
    """A declared attribute. One that has a default is `optional` too."""

    name: str
    optional: bool = False
    default: Attribute | None = None


@dataclass(frozen=True)
class OpDef:
    """An op's parts and traits.

    With `operand_segments` or `result_segments`, an attribute holds the size of each
    group. Without it, groups of variable length share the spare values equally.
    `infers_natively` says that C++ would work out result types that the groups do not.
    """

    name: str
    operands: tuple[Group, ...] = ()
    results: tuple[Group, ...] = ()
    attributes: tuple[AttributeDef, ...] = ()
    regions: tuple[Group, ...] = ()
    successors: tuple[Group, ...] = ()
    traits: frozenset[str] = frozenset()
    operand_segments: bool = False
    result_segments: bool = False
    infers_natively: bool = False
    summary: str = ""
    place: Place | None = None

    @property
    def has_one_result(self) -> bool:
        return [group.arity for group in self.results] == ["single"]

    @property
    def properties(self) -> tuple[str, ...]:
        """The names of the attributes that are built as properties."""
        names = [attribute.name for attribute in self.attributes]
        names += ["operandSegmentSizes"] * self.operand_segments
        names += ["resultSegmentSizes"] * self.result_segments
        return tuple(dict.fromkeys(names))

    def attribute(self, name: str) -> AttributeDef | None:
        return next((a for a in self.attributes if a.name == name), None)


@dataclass(frozen=True)
class OdsConstraint:
    """A named ODS constraint or interface.

    `condition` is its meaning in the rule language, over a variable called `self`. An op
    interface lists the `ops` that declare it instead. With neither, it is a native.
    """

    name: str
    subject: Literal["Attr", "Type", "Op"]
    condition: str | None = None
    ops: frozenset[str] | None = None
    summary: str = ""
    place: Place | None = None


@dataclass(frozen=True)
class Imported:
    """What a `.td` file or an xDSL dialect defines, and the files that were read for it."""

    ops: tuple[OpDef, ...]
    constraints: tuple[OdsConstraint, ...] = ()
    files: tuple[str, ...] = ()
