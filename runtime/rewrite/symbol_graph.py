"""Which symbols are recursive and which are live, remembered while edits allow it.

A rule asks these questions of each call or symbol in turn. Without a memory, a chain of
calls would be searched once for each of its links.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, count
from typing import TYPE_CHECKING

from regraft.runtime.ir import Block, Operation
from regraft.runtime.ir.attributes import StringAttr
from regraft.runtime.ir.symbols import TABLES, symbol_name

if TYPE_CHECKING:
    from regraft.runtime.rewrite.symbol_index import SymbolIndex


class SymbolGraph:
    """The graph in which a symbol leads to those that the ops in it name."""

    def __init__(self, index: SymbolIndex) -> None:
        self._index = index
        self._numbers = count()
        # A symbol ranks above all that it names, except that a cycle shares one rank.
        self._ranks: dict[Operation, int] = {}
        # The symbols on cycles, and the ops in them that name something.
        self._cyclic: set[Operation] = set()
        self._cycle_users: set[Operation] = set()
        self._live: set[Operation] = set()
        # The ops that showed those symbols to be live, with the ops around them.
        self._witnesses: set[Operation] = set()

    def update(self, changed: Operation | Block) -> None:
        """Forget the answers that a change to this op or block may have made wrong."""
        if not (self._ranks or self._live):
            return
        tops = [changed] if isinstance(changed, Operation) else changed.ops
        for op in (inner for top in tops for inner in top.walk()):
            if op in self._witnesses:
                self._live, self._witnesses = set(), set()
            if self._ranks and not self._keeps_ranks(op):
                self._ranks, self._cyclic, self._cycle_users = {}, set(), set()

    def _keeps_ranks(self, op: Operation) -> bool:
        if op in self._cyclic or op in self._cycle_users:
            return False
        if op.erased:
            return True
        if op in self._ranks or symbol_name(op) is not None:
            return False
        ranks = self._ranks
        return all(
            ranks.get(named, ranks[owner]) < ranks[owner]
            for named in self._named_by(op)
            for owner in op.ancestors()
            if owner in ranks
        )

    def _named_by(self, op: Operation) -> Iterator[Operation]:
        for path in self._index.paths_of(op):
            yield from self._index.tables.along(path, op)

    def is_recursive(self, symbol: Operation) -> bool:
        """Whether it names itself, directly or through other symbols."""
        if symbol not in self._ranks:
            self._rank_from(symbol)
        return symbol in self._cyclic

    def _rank_from(self, start: Operation) -> None:
        """The path-based search for strongly connected components."""
        unranked: list[Operation] = []
        positions: dict[Operation, int] = {}
        starts: list[int] = []
        closing: set[Operation] = set()
        path: list[tuple[Operation, Iterator[Operation]]] = []

        def enter(symbol: Operation) -> None:
            positions[symbol] = len(unranked)
            starts.append(len(unranked))
            unranked.append(symbol)
            path.append(
                (symbol, chain.from_iterable(map(self._named_by, symbol.walk())))
            )

        enter(start)
        while path:
            symbol, rest = path[-1]
            named = next((op for op in rest if op not in self._ranks), None)
            if named is None:
                path.pop()
                if starts[-1] == positions[symbol]:
                    group = unranked[starts.pop() :]
                    del unranked[-len(group) :]
                    self._rank(group, is_cycle=not closing.isdisjoint(group))
            elif named in positions:
                closing.add(named)
                while starts[-1] > positions[named]:
                    starts.pop()
            else:
                enter(named)

    def _rank(self, group: list[Operation], *, is_cycle: bool) -> None:
        self._ranks.update(dict.fromkeys(group, next(self._numbers)))
        if is_cycle:
            self._cyclic.update(group)
            inside = (op for symbol in group for op in symbol.walk())
            self._cycle_users.update(filter(self._index.paths_of, inside))

    def dead_with(self, symbol: Operation) -> list[Operation]:
        """`symbol` and all that lead to it, if they are all private. Otherwise nothing."""
        table = symbol.parent_op
        if table is None or table.name not in TABLES or self._is_kept(symbol):
            return []
        # For each symbol that leads to `symbol`: the op in it that does, and what it names.
        reached: dict[Operation, tuple[Operation, Operation] | None] = {symbol: None}
        pending = [symbol]
        for named in pending:
            for user in self._index.possible_users(named):
                around = chain([user], user.ancestors())
                owner = next((op for op in around if op.parent is symbol.parent), None)
                if owner is None or self._is_kept(owner):
                    link: tuple[Operation, Operation] | None = (user, named)
                    while link is not None:
                        self._live.add(link[1])
                        self._witnesses.update(link, link[0].ancestors())
                        link = reached[link[1]]
                    return []
                if owner not in reached:
                    reached[owner] = user, named
                    pending.append(owner)
        return pending

    def _is_kept(self, op: Operation) -> bool:
        return (
            op in self._live
            or op.get_attr("sym_visibility") is not StringAttr("private")
            or symbol_name(op) is None
            or bool(op.results)
        )
