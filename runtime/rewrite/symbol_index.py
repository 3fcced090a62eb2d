"""What an editor remembers of symbols: the tables, and the ops that name each symbol.

The index is made when a rule first asks about a symbol. From then on the editor notes
each op and block that it changes, and so does a rollback. The next question catches up.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeAlias

from regraft.runtime.ir import Block, Operation
from regraft.runtime.ir.symbols import (
    TABLES,
    Path,
    SymbolTables,
    may_be_table,
    paths_in,
    symbol_name,
)
from regraft.runtime.rewrite.symbol_graph import SymbolGraph

if TYPE_CHECKING:
    from regraft.runtime.ir.attributes import Attribute
    from regraft.runtime.rewrite.undo import Log

_Key: TypeAlias = tuple[Operation | None, Path]
"""The nearest of MLIR's own tables around a user, and the start of a reference."""


class SymbolIndex:
    """Get it from `Editor.current_symbols` anew after each edit."""

    def __init__(self, log: Log | None) -> None:
        self.tables = SymbolTables()
        self.graph = SymbolGraph(self)
        self._changed: dict[Operation | Block, None] = {}
        self._paths: dict[Attribute, list[Path]] = {}
        # Uses are indexed only under these outermost ops, once they are asked for.
        self._roots: set[Operation] = set()
        self._scopes: dict[Block | None, Operation | None] = {}
        self._users: dict[_Key, dict[Operation, None]] = {}
        self._keys: dict[Operation, list[_Key]] = {}
        self._log: Log = []
        self._older: Log = []
        if log is not None:
            log.append((self._watch, log))

    # Keeping up.

    def note(self, changed: Operation | Block, log: Log | None) -> None:
        """Say that something was built, moved, erased or given other attributes."""
        self._changed[changed] = None
        if log is not None:
            log.append((self.note, changed, None))

    def _watch(self, log: Log) -> None:
        """A rollback has reached the edits that are older than the index.

        Those logged no `note`, so `catch_up` compares the log with a copy to find them.
        """
        self._log, self._older = log, log[:]

    def catch_up(self) -> None:
        log, older = self._log, self._older
        while older and (len(log) < len(older) or log[len(older) - 1] is not older[-1]):
            for part in older.pop():
                if isinstance(part, Operation | Block):
                    self._changed[part] = None
        changes, self._changed = self._changed, {}
        for changed in changes:
            if isinstance(changed, Operation):
                self.tables.update(changed)
            if self._roots:
                self._index(changed)
        for changed in changes:
            self.graph.update(changed)

    def _index(self, start: Operation | Block) -> None:
        """Index an op or block, and what is in it if that is new or has changed tables."""
        pending = [start]
        while pending:
            item = pending.pop()
            if isinstance(item, Operation):
                self._index_op(item)
                for region in reversed(item.regions):
                    pending += reversed(region.blocks)
                continue
            scope = item.parent_op
            if scope is not None and scope.name not in TABLES:
                scope = self._scopes.get(scope.parent)
            if item not in self._scopes or self._scopes[item] is not scope:
                self._scopes[item] = scope
                pending += reversed(item.ops)

    def _index_op(self, op: Operation) -> None:
        for key in self._keys.pop(op, ()):
            self._users[key].pop(op, None)
        if op.erased or not (paths := self.paths_of(op)):
            return
        is_outermost = op.parent is None and op.name in TABLES
        scope = op if is_outermost else self._scopes.get(op.parent)
        keys = [(scope, path[: n + 1]) for path in paths for n in range(len(path))]
        self._keys[op] = keys
        for key in keys:
            self._users.setdefault(key, {})[op] = None

    # Questions.

    def paths_of(self, op: Operation) -> list[Path]:
        """The references in the attributes and properties of `op`."""
        found: list[Path] = []
        for attribute in (*op.properties.values(), *op.attributes.values()):
            if attribute not in self._paths:
                self._paths[attribute] = paths_in(attribute)
            found += self._paths[attribute]
        return found

    def users(self, symbol: Operation) -> Iterator[Operation]:
        """The ops that name `symbol`, or a symbol in it. One may come more than once."""
        for path, user in self._mentions(symbol):
            if self.tables.look_up(path, user) is symbol:
                yield user

    def possible_users(self, symbol: Operation) -> Iterator[Operation]:
        """`users`, and the ops that may mean `symbol` for all that we know.

        An unknown op that has a symbol of the same name need not be a table, and a
        table's own attributes may speak of its symbols.
        """
        yield from (user for _, user in self._mentions(symbol))
        table, name = symbol.parent_op, symbol_name(symbol)
        if table and any(path[0] == name for path in self.paths_of(table)):
            yield table

    def _mentions(self, symbol: Operation) -> Iterator[tuple[Path, Operation]]:
        root = [symbol, *symbol.ancestors()][-1]
        if root not in self._roots:
            self._roots.add(root)
            self._index(root)
        path: Path = ()
        inner = symbol
        for table in symbol.ancestors():
            if (name := symbol_name(inner)) is None or not may_be_table(table):
                break
            path = (name, *path)
            for user in self._users.get((self._scopes.get(inner.parent), path), ()):
                yield path, user
            inner = table
