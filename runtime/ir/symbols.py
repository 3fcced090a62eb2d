"""Symbols: which op a reference such as `@kernels::@add` names.

As in MLIR, a reference is looked up in the nearest symbol table around the op that holds
it. An op of an unknown dialect may be a table, so it is searched on the way there.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from heapq import heappop, heappush
from typing import Final, TypeAlias

from regraft.runtime.ir.attributes import (
    Attribute,
    DenseArrayAttr,
    DenseElementsAttr,
    StringAttr,
    SymbolRefAttr,
)
from regraft.runtime.ir.core import Block, Operation
from regraft.runtime.ir.interning.objects import Interned
from regraft.runtime.ir.known_ops import is_known
from regraft.runtime.ir.literals import BARE_NAME, STRING, unquote

Path: TypeAlias = tuple[str, ...]
"""The names in a reference: `("a", "b")` for `@a::@b`."""

TABLES: Final = frozenset(
    [
        "builtin.module",
        "emitc.class",
        "emitc.file",
        "gpu.module",
        "irdl.dialect",
        "llvm.comdat",
        "shape.function_library",
        "spirv.module",
        "transform.irdl.collect_matching",
        "transform.with_pdl_patterns",
    ]
)
"""MLIR's own symbol tables."""

_NAME = rf"@(?:{BARE_NAME}|{STRING})"
# A string is matched too, so that an `@` in it is passed over.
_STRING_OR_REFERENCE = rf"{STRING}|({_NAME}(?:\s*::\s*{_NAME})*)"


def symbol_name(op: Operation) -> str | None:
    name = op.get_attr("sym_name")
    return name.value if name is not None and isinstance(name, StringAttr) else None


def may_be_table(op: Operation) -> bool:
    return op.name in TABLES or (len(op.regions) == 1 and not is_known(op.name))


def body_of(table: Operation) -> Block | None:
    """The block that holds a table's symbols."""
    return table.regions[0].first if table.regions and may_be_table(table) else None


def path_of(reference: SymbolRefAttr) -> Path:
    return (reference.root, *reference.nested)


def paths_in(attribute: Attribute) -> list[Path]:
    """The references in an attribute, at any depth and in a dialect's own text too."""
    found: dict[Path, None] = {}
    pending: list[Interned | str] = [attribute]
    seen: set[Interned] = set()
    while pending:
        part = pending.pop()
        if isinstance(part, SymbolRefAttr):
            found[path_of(part)] = None
        elif isinstance(part, str):
            texts = re.findall(_STRING_OR_REFERENCE, part) if "@" in part else ()
            found |= {_read_path(text): None for text in texts if text}
        elif not (part in seen or isinstance(part, DenseElementsAttr | DenseArrayAttr)):
            seen.add(part)
            pending += reversed(part.parts())
    return list(found)


def with_paths(text: str, changes: Mapping[Path, Path]) -> str:
    """The text of an attribute, with some of its references changed."""

    def changed(found: re.Match[str]) -> str:
        path = changes.get(_read_path(found[1])) if found[1] else None
        return str(SymbolRefAttr(path[0], path[1:])) if path else found[0]

    return re.sub(_STRING_OR_REFERENCE, changed, text)


def _read_path(text: str) -> Path:
    names = [name[1:] for name in re.findall(_NAME, text)]
    try:
        return tuple(unquote(name) if name[0] == '"' else name for name in names)
    except ValueError:  # Only its dialect checks the escapes in a dialect's text.
        return tuple(names)


class SymbolTables:
    """Each table is read once. Call `update` for an op that came, went or was renamed."""

    def __init__(self) -> None:
        # Invalid IR may have several symbols of one name.
        self._tables: dict[Block, dict[str, dict[Operation, None]]] = {}
        self._entries: dict[Operation, tuple[Block, str]] = {}
        # For a stem `f`, the first `n` for which `f_n` has not been found taken, and a
        # heap of the numbers that have been given up since.
        self._untried: dict[tuple[Block, str], int] = {}
        self._freed: dict[tuple[Block, str], list[int]] = {}

    def update(self, op: Operation) -> None:
        if op in self._entries:
            self._remove(op)
        block = op.parent
        if block in self._tables and (name := symbol_name(op)) is not None:
            self._tables[block].setdefault(name, {})[op] = None
            self._entries[op] = block, name

    def _remove(self, op: Operation) -> None:
        block, name = self._entries.pop(op)
        del self._tables[block][name][op]
        stem, _, number = name.rpartition("_")
        if (block, stem) in self._freed and re.fullmatch("[0-9]{1,18}", number):
            heappush(self._freed[block, stem], int(number))

    def named(self, name: str, table: Operation) -> list[Operation]:
        """The symbols of that name directly in `table`."""
        block = body_of(table)
        if block is None:
            return []
        if block not in self._tables:
            self._tables[block] = {}
            for op in block.ops:
                self.update(op)
        listed = self._tables[block].get(name, ())
        return [op for op in listed if op.parent is block and symbol_name(op) == name]

    def member(self, name: str, table: Operation) -> Operation | None:
        """The first symbol of that name directly in `table`."""
        first = None
        for op in self.named(name, table):
            if first is None or op.is_before(first):
                first = op
        return first

    def look_up(self, path: Sequence[str], user: Operation) -> Operation | None:
        """The symbol that `path` names, as seen from `user`."""
        found = list(self.along(path, user))
        return found[-1] if len(found) == len(path) else None

    def along(self, path: Sequence[str], user: Operation) -> Iterator[Operation]:
        """The symbol for each name of `path`, as far as they are defined."""
        found = None
        # The outermost op has no table around it, so it can only mean its own symbols.
        for table in user.ancestors() if user.parent else [user]:
            found = self.member(path[0], table)
            if found is not None or table.name in TABLES:
                break
        for name in path[1:]:
            if found is None:
                return
            yield found
            found = self.member(name, found)
        if found is not None:
            yield found

    def fresh_name(self, stem: str, table: Operation) -> str:
        """The first of `stem`, `stem_0`, `stem_1` and so on that `table` does not have."""
        block = body_of(table)
        if block is None or not self.named(stem, table):
            return stem
        freed = self._freed.setdefault((block, stem), [])
        while freed and self.named(f"{stem}_{freed[0]}", table):
            heappop(freed)
        untried = self._untried.get((block, stem), 0)
        while self.named(f"{stem}_{untried}", table):
            untried += 1
        self._untried[block, stem] = untried
        return f"{stem}_{min([untried, *freed[:1]])}"
