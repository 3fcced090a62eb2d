"""The enums of an xDSL dialect. Like `xdsl_dialects`, this module imports xDSL."""

from __future__ import annotations

from contextlib import suppress
from functools import cache
from typing import Any

from xdsl import irdl
from xdsl.dialects import arith
from xdsl.dialects.builtin import ArrayOfConstraint
from xdsl.ir import Attribute, Data

from regraft.dsl.opdefs.enums import EnumDef
from regraft.runtime.support.diagnostics import RegraftError
from regraft.runtime.text import parse_attribute


def _numbered(name: str, cases: list[str]) -> EnumDef:
    return EnumDef(name, tuple((case, n) for n, case in enumerate(cases)), width=64)


# xDSL declares these attributes as plain integers, and lists their cases apart.
_INTEGERS = {
    ("arith.cmpi", "predicate"): _numbered(
        "arith.CmpIPredicate", arith.CMPI_COMPARISON_OPERATIONS
    ),
    ("arith.cmpf", "predicate"): _numbered(
        "arith.CmpFPredicate", arith.CMPF_COMPARISON_OPERATIONS
    ),
}


def held_by(
    op: str, name: str, constraint: irdl.AttrConstraint
) -> tuple[EnumDef | None, bool]:
    """The enum of an op's attribute, and whether the attribute is an array of cases."""
    if (op, name) in _INTEGERS:
        return _INTEGERS[op, name], False
    is_list = False
    match constraint:
        case ArrayOfConstraint(elem_range_constraint=irdl.RangeOf(constr=element)):
            constraint, is_list = element, True
    bases = list(constraint.get_bases() or ())
    enum = enum_of(bases[0]) if len(bases) == 1 else None
    return enum, is_list and enum is not None


@cache
def enum_of(attribute: type[Attribute]) -> EnumDef | None:
    """The enum of an `EnumAttribute` or a `BitEnumAttribute`, from how it prints."""
    if not (issubclass(attribute, Data) and hasattr(attribute, "enum_type")):
        return None
    # The class of bit enums has no fixed home among the versions of xDSL.
    kind: Any = attribute
    members = list(kind.enum_type)
    is_flags = hasattr(kind, "all_value")
    if not members:
        return None
    cases = [(str(m.value), 1 << n if is_flags else n) for n, m in enumerate(members)]

    def printed(*chosen: object) -> str:
        return str(kind.new(frozenset(chosen) if is_flags else chosen[0]))

    before, found, after = printed(members[0]).rpartition(cases[0][0])
    separator = None
    if is_flags:
        pair = printed(*members[:2]).removeprefix(before + found).removesuffix(after)
        separator = (
            pair.removesuffix(cases[1][0]) if len(members) > 2 else kind.separator_value
        )
        cases += [(kind.none_value, 0)] if kind.none_value else []
        cases += [(kind.all_value, (1 << len(members)) - 1)] if kind.all_value else []
    name = f"{kind.name.partition('.')[0]}.{kind.enum_type.__name__}"
    enum = EnumDef(name, tuple(cases), 0, f"{before}{{}}{after}", separator)
    # A class with a printer of its own may not print its cases by their names.
    with suppress(RegraftError):
        if all(
            enum.attribute([str(m.value)]) == parse_attribute(printed(m))
            for m in members
        ):
            return enum
    return None
