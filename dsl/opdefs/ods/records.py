"""A typed view of the records that `llvm-tblgen --dump-json` prints.

A file may define its own classes under ODS's names, so a field that is missing, unset
or of another type reads as empty.
"""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from regraft.dsl.opdefs.ods import cpp
from regraft.runtime.support.diagnostics import Place


@dataclass(frozen=True, eq=False)
class Records:
    """All records of one run, and the files that they came from.

    `absent` lists the paths where an include was looked for and not found. A new file at
    one of them would change the records.
    """

    dump: dict[str, Any]
    files: tuple[str, ...]
    absent: tuple[str, ...] = ()

    def of_class(self, name: str) -> list[Record]:
        return [Record(self, found) for found in self.dump["!instanceof"].get(name, ())]

    @cached_property
    def mnemonics(self) -> dict[str, str]:
        """From the C++ class of a dialect's type or attribute to `dialect.mnemonic`."""
        return {
            cpp.short_name(record.text("cppType")): name
            for record in self.of_class("AttrOrTypeDef")
            if (name := record.mnemonic)
        }

    @cached_property
    def paths(self) -> dict[str, str]:
        """The path of each file by its base name, since records give only base names."""
        return {os.path.basename(path): path for path in reversed(self.files)}


@dataclass(frozen=True)
class Record:
    """One `def`."""

    records: Records
    name: str

    def _field(self, field: str) -> Any:
        return self.records.dump[self.name].get(field)

    def _list(self, field: str) -> list[Any]:
        value = self._field(field)
        return value if isinstance(value, list) else []

    def _record(self, value: object) -> Record | None:
        if isinstance(value, dict) and value.get("def") in self.records.dump:
            return Record(self.records, value["def"])
        return None

    def is_a(self, class_name: str) -> bool:
        return class_name in self._field("!superclasses")

    def text(self, field: str) -> str:
        value = self._field(field)
        return value if isinstance(value, str) else ""

    def number(self, field: str) -> int:
        value = self._field(field)
        return value if isinstance(value, int) else 0

    def flag(self, field: str, *, default: bool) -> bool:
        value = self._field(field)
        return bool(value) if isinstance(value, int) else default

    def strings(self, field: str) -> list[str]:
        return [item for item in self._list(field) if isinstance(item, str)]

    def child(self, field: str) -> Record | None:
        return self._record(self._field(field))

    def children(self, field: str) -> list[Record]:
        return [child for item in self._list(field) if (child := self._record(item))]

    def dag(self, field: str) -> list[tuple[str, Record]]:
        """The name, which may be empty, and the record of each argument of a dag."""
        value = self._field(field)
        arguments = value.get("args", ()) if isinstance(value, dict) else ()
        return [
            (name or "", child)
            for item, name in arguments
            if (child := self._record(item))
        ]

    @property
    def anonymous(self) -> bool:
        return bool(self._field("!anonymous"))

    @property
    def summary(self) -> str:
        return " ".join(self.text("summary").split())

    @property
    def mnemonic(self) -> str:
        """`dialect.mnemonic`, for a dialect's own type or attribute."""
        dialect, mnemonic = self.child("dialect"), self.text("mnemonic")
        if not dialect or not mnemonic or dialect.text("name") == "builtin":
            return ""
        return f"{dialect.text('name')}.{mnemonic}"

    @property
    def place(self) -> Place | None:
        name, _, line = next(iter(self.strings("!locs")), "").rpartition(":")
        path = self.records.paths.get(os.path.basename(name))
        return Place(path, int(line)) if path and line.isdigit() else None
