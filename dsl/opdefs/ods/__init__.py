"""Op definitions and constraints from `.td` files.

`tblgen` turns a file into `records`. `ops` reads those that define ops, with `literals`
for defaults and buildable types, and `predicates` those that define constraints. All
three meet fragments of C++, which `cpp` parses. They leave out what they cannot
translate.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal

from regraft.dsl.opdefs.definitions import Imported, OdsConstraint
from regraft.dsl.opdefs.ods.ops import define_op, op_name, traits_of
from regraft.dsl.opdefs.ods.predicates import condition_of
from regraft.dsl.opdefs.ods.records import Record, Records
from regraft.dsl.opdefs.ods.tblgen import read_records
from regraft.runtime.support.diagnostics import Place

__all__ = ["import_td"]

_SUBJECTS: tuple[Literal["Attr", "Type"], ...] = ("Attr", "Type")


def import_td(
    path: str, include_dirs: Sequence[str], tblgen: str | None, place: Place
) -> Imported:
    """What the file at `path` and its includes define. Errors are at `place`."""
    records = read_records(path, include_dirs, tblgen, place)
    return Imported(
        tuple(define_op(op) for op in records.of_class("Op")),
        (*_constraints(records), *_op_interfaces(records)),
        records.files,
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


def _op_interfaces(records: Records) -> Iterator[OdsConstraint]:
    declaring: dict[str, set[str]] = {}
    for op in records.of_class("Op"):
        for trait in traits_of(op):
            declaring.setdefault(_cpp_trait(trait), set()).add(op_name(op))
    for interface in _named(records, "OpInterface"):
        ops = frozenset(declaring.get(_cpp_trait(interface), ()))
        yield OdsConstraint(
            interface.name,
            "Op",
            ops=ops or None,
            summary=interface.summary,
            place=interface.place,
        )


def _cpp_trait(trait: Record) -> str:
    """What an interface has in common with each way of declaring it on an op."""
    name = trait.text("cppInterfaceName") or trait.text("trait").removesuffix("::Trait")
    return f"{trait.text('cppNamespace')}::{name}".removeprefix("::")
