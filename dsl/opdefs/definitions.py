"""One model of an op's definition, whether it came from `Op`, from ODS or from xDSL."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from regraft.dsl.opdefs.enums import EnumDef
from regraft.dsl.syntax import tree
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.definitions import implied_traits
from regraft.runtime.ir.types import Type
from regraft.runtime.support.diagnostics import Place

Arity = Literal["single", "optional", "variadic"]


@dataclass(frozen=True)
class Group:
    """A named run of operands, results, regions or successors.

    A result's `type` says how to work out its type when a rule builds the op. It is a
    fixed type, the name of an operand or attribute whose type the result shares, or an
    expression over such names.
    """

    name: str
    arity: Arity = "single"
    type: Type | str | tree.Expr | None = field(default=None, compare=False)


def arities(groups: tuple[Group, ...]) -> str:
    """A character for each group: `1` if single, `?` if optional, `*` if variadic."""
    marks = {"single": "1", "optional": "?", "variadic": "*"}
    return "".join(marks[group.arity] for group in groups)


def usually_segmented(groups: tuple[Group, ...]) -> bool:
    """Whether an attribute holds the sizes of `groups`, if the op does not say."""
    return sum(group.arity != "single" for group in groups) > 1


@dataclass(frozen=True)
class AttributeDef:
    """A declared attribute. An attribute with a default also counts as `optional`.

    Unless it `is_property`, the op keeps it in its attribute dictionary. Its value is
    a case of `enum`, or if it `is_list`, an array of such cases.
    """

    name: str
    optional: bool = False
    default: Attribute | None = None
    is_property: bool = True
    enum: EnumDef | None = None
    is_list: bool = False


@dataclass(frozen=True)
class OpDef:
    """An op's parts and traits.

    With `operand_segments` or `result_segments`, an attribute holds the size of each
    group. That attribute is a property if `segments_are_properties`. Without such an
    attribute, groups of variable length share the spare values equally. `infers_natively`
    says that MLIR's C++ can infer result types that the groups here do not give.

    `traits` are those that the drivers understand. `named_traits` are the op's other
    traits and its interfaces, by the names that ODS and C++ give them. An `imported`
    definition is a copy of ODS's, in a rule file.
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
    segments_are_properties: bool = True
    named_traits: frozenset[str] = frozenset()
    imported: bool = False

    @property
    def has_one_result(self) -> bool:
        return [group.arity for group in self.results] == ["single"]

    @property
    def properties(self) -> tuple[str, ...]:
        """The names of the attributes that are built as properties."""
        names = [a.name for a in self.attributes if a.is_property]
        if self.segments_are_properties:
            names += self.segments
        return tuple(dict.fromkeys(names))

    @property
    def required(self) -> tuple[str, ...]:
        """The names of the attributes without which the op is invalid."""
        names = [a.name for a in self.attributes if not a.optional]
        return tuple(dict.fromkeys(names + self.segments))

    @property
    def segments(self) -> list[str]:
        """The names of the attributes that hold the sizes of groups."""
        names = ["operandSegmentSizes"] * self.operand_segments
        return names + ["resultSegmentSizes"] * self.result_segments

    @property
    def constant_attribute(self) -> str | None:
        """The attribute that would hold the op's value if it were a constant.

        That is `value`, or else the only required attribute, like TOSA's `values`.
        """
        if len(self.results) != 1:
            return None
        if self.attribute("value"):
            return "value"
        return self.required[0] if len(self.required) == 1 else None

    @property
    def looks_like_branch(self) -> bool:
        """Whether there is one range of operands for each successor, as in cf.cond_br."""
        ranges = [group for group in self.operands if group.arity == "variadic"]
        fixed = all(group.arity == "single" for group in self.successors)
        return fixed and 0 < len(self.successors) == len(ranges)

    @cached_property
    def all_traits(self) -> frozenset[str]:
        """Every name for which `has_trait` holds."""
        given = self.traits | self.named_traits
        return given | implied_traits(given)

    def attribute(self, name: str) -> AttributeDef | None:
        return next((a for a in self.attributes if a.name == name), None)


@dataclass(frozen=True)
class OdsConstraint:
    """A named ODS constraint or interface.

    `condition` is its meaning in the rule language, over a variable called `self`. An op
    interface lists the `ops` that declare it instead. A constraint that has neither is
    treated as a native.
    """

    name: str
    subject: Literal["Attr", "Type", "Op"]
    condition: str | None = None
    ops: frozenset[str] | None = None
    summary: str = ""
    place: Place | None = None


@dataclass(frozen=True)
class Imported:
    """What a `.td` file or an xDSL dialect defines, and the files that were read for it.

    `traits` has the names of traits and interfaces, even of those that no op has.
    """

    ops: tuple[OpDef, ...]
    constraints: tuple[OdsConstraint, ...] = ()
    files: tuple[str, ...] = ()
    enums: tuple[EnumDef, ...] = ()
    traits: frozenset[str] = frozenset()
