"""The enums of ODS, and which of them an op's attribute holds."""

from __future__ import annotations

import re

from regraft.dsl.opdefs.enums import EnumDef
from regraft.dsl.opdefs.ods.literals import enum_spelling, wrapped
from regraft.dsl.opdefs.ods.records import Record


def held_by(argument: Record) -> tuple[EnumDef | None, bool]:
    """The enum of an attribute or property, and whether it holds an array of cases."""
    kind = wrapped(argument)
    element = kind.child("elementAttr")
    enum = enum_of(wrapped(element) if element else kind)
    return enum, bool(enum and element)


def enum_of(kind: Record) -> EnumDef | None:
    """The enum that `kind` is or wraps, unless only its C++ knows how it is written."""
    info = kind if kind.is_a("EnumInfo") else kind.child("enum")
    if info is None or not info.children("enumerants"):
        return None
    if kind.number("storeInCustomAttribute"):
        kind = kind.child("attrForm") or kind
    spelling = ""
    if kind.is_a("AttrDef"):
        spelling, dialect = enum_spelling(kind), kind.mnemonic.partition(".")[0]
        if not spelling:
            return None
    else:
        spaces = re.findall(r"\w+", info.text("cppNamespace"))
        dialect = next((s.lower() for s in spaces if s != "mlir"), "builtin")
    cases = [
        (case.text("str") or case.text("symbol"), case.number("value"))
        for case in info.children("enumerants")
    ]
    is_flags = info.is_a("BitEnumBase")
    if spelling and not is_flags:
        cases = [(name, index) for index, name in enumerate(dict(cases))]
    elif not spelling:
        cases = [
            (name, number % (1 << info.number("bitwidth"))) for name, number in cases
        ]
    # Only a spelling has a use for the separator of flags.
    separator = info.text("separator") if spelling else ""
    return EnumDef(
        f"{dialect}.{info.text('className')}",
        tuple(dict(cases).items()),
        0 if spelling else info.number("bitwidth"),
        spelling,
        separator if is_flags else None,
        info.place,
    )
