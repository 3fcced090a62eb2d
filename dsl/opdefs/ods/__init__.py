"""Op definitions and constraints from `.td` files.

`tblgen` turns a file into `records`. `ops` reads the records that define ops, and uses
`literals` for defaults and buildable types. `predicates` reads the records that define
constraints. These three modules meet fragments of C++, which `cpp` parses, and they leave
out what they cannot translate. `dialect_types` knows some of the C++ of MLIR's own
dialects. `enums` and `traits` read the records of those.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from regraft.dsl.opdefs.definitions import Imported, OdsConstraint, OpDef
from regraft.dsl.opdefs.enums import EnumDef
from regraft.dsl.opdefs.ods.enums import enum_of
from regraft.dsl.opdefs.ods.ops import define_op
from regraft.dsl.opdefs.ods.predicates import condition_of
from regraft.dsl.opdefs.ods.records import Record, Records
from regraft.dsl.opdefs.ods.tblgen import read_records
from regraft.dsl.opdefs.ods.traits import TraitNames
from regraft.runtime.support.diagnostics import Place

__all__ = ["import_td"]

_SUBJECTS: tuple[Literal["Attr", "Type"], ...] = ("Attr", "Type")


@dataclass(frozen=True)
class TdFile(Imported):
    """The definitions of one `.td` file.

    `absent` lists the paths where an include was looked for and not found. `patterns` are
    the file's `Pat` records, which regraft does not run.
    """

    absent: tuple[str, ...] = ()
    patterns: tuple[Record, ...] = ()


def import_td(
    path: str, include_dirs: Sequence[str], tblgen: str | None, place: Place
) -> TdFile:
    """What the file at `path` and its includes define. Errors point to `place`."""
    records = read_records(path, include_dirs, tblgen, place)
    names = TraitNames(records)
    ops = tuple(define_op(op, names) for op in records.of_class("Op"))
    interfaces = [_interface(interface, ops) for interface in names.interfaces]
    return TdFile(
        ops,
        (*_constraints(records), *interfaces),
        records.files,
        _enums(records, ops),
        frozenset(names.known).union(*(op.named_traits for op in ops)),
        records.absent,
        tuple(records.of_class("Pattern")),
    )


def _enums(records: Records, ops: Sequence[OpDef]) -> tuple[EnumDef, ...]:
    """The enums that ops hold, and the dialects' other enum attributes."""
    held = {a.enum: None for op in ops for a in op.attributes if a.enum}
    names = {enum.name for enum in held}
    others = filter(None, map(enum_of, records.of_class("EnumAttr")))
    return (*held, *(enum for enum in others if enum.name not in names))


def _interface(interface: Record, ops: Sequence[OpDef]) -> OdsConstraint:
    declaring = frozenset(op.name for op in ops if interface.name in op.all_traits)
    return OdsConstraint(
        interface.name,
        "Op",
        ops=declaring or None,
        summary=interface.summary,
        place=interface.place,
    )


def _named(records: Records, class_name: str) -> Iterator[Record]:
    for record in records.of_class(class_name):
        if not record.anonymous and not record.is_a("DeclareInterfaceMethods"):
            yield record


def _constraints(records: Records) -> Iterator[OdsConstraint]:
    for subject in _SUBJECTS:
        for record in _named(records, f"{subject}Constraint"):
            yield OdsConstraint(
                record.name,
                subject,
                condition_of(record),
                summary=record.summary,
                place=record.place,
            )
