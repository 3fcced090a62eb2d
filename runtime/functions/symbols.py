"""Symbols: looking them up, following their uses, and adding, renaming and erasing them."""

from __future__ import annotations

from itertools import chain
from typing import TYPE_CHECKING

from regraft.runtime.functions.support import Inapplicable, partial, total
from regraft.runtime.ir import Operation, symbols as _symbols
from regraft.runtime.ir.attributes import Attribute, StringAttr, SymbolRefAttr
from regraft.runtime.ir.known_ops import known_op

if TYPE_CHECKING:
    from regraft.runtime.rewrite.rewriter import Rewriter


@total()
def is_symbol(op: Operation) -> bool:
    """Whether it defines a symbol: whether its `sym_name` is a string."""
    return _symbols.symbol_name(op) is not None


@partial()
def symbol_name(symbol: Operation) -> str:
    """Its name, without the `@`."""
    name = _symbols.symbol_name(symbol)
    if name is None:
        raise Inapplicable("'{}' is not a symbol", symbol.name)
    return name


@total()
def visibility(symbol: Operation) -> str:
    """`"public"`, `"private"` or `"nested"`. An op that does not say is public."""
    found = symbol.get_attr("sym_visibility")
    return found.value if isinstance(found, StringAttr) else "public"


@total()
def is_declaration(symbol: Operation) -> bool:
    """Whether it is a function without a body, or a global without a value."""
    if symbol.name == "memref.global":
        return symbol.get_attr("initial_value") is None
    if symbol.name == "llvm.mlir.global" and symbol.get_attr("value") is not None:
        return False
    is_empty = bool(symbol.regions) and all(r.first is None for r in symbol.regions)
    return is_empty and is_symbol(symbol)


@partial()
def symbol_table(op: Operation) -> Operation:
    """The nearest table around it: a module, or an unknown op that holds its function."""
    inner = op
    for table in op.ancestors():
        holds_symbols = inner is not op and is_symbol(inner)
        if table.name in _symbols.TABLES or (
            holds_symbols and _symbols.body_of(table) is inner.parent
        ):
            return table
        inner = table
    if op.name in _symbols.TABLES:
        return op
    raise Inapplicable("'{}' is in no symbol table", op.name)


@partial(rewriter="asks")
def lookup_symbol(rewriter: Rewriter, op: Operation, reference: Attribute) -> Operation:
    """The op that `@f` or `@m::@f` names, if `op` holds that reference."""
    found = _look_up(rewriter, op, reference)
    if found is None:
        raise Inapplicable("{} names no symbol", reference)
    return found


@total(rewriter="asks")
def has_symbol(rewriter: Rewriter, op: Operation, reference: Attribute) -> bool:
    """Whether `lookup_symbol` applies."""
    return _look_up(rewriter, op, reference) is not None


def _look_up(
    rewriter: Rewriter, op: Operation, reference: Attribute
) -> Operation | None:
    if not isinstance(reference, SymbolRefAttr):
        return None
    return _tables(rewriter).look_up(_symbols.path_of(reference), op)


def _tables(rewriter: Rewriter) -> _symbols.SymbolTables:
    return rewriter._editor.current_symbols().tables


@partial(rewriter="asks")
def symbol_in(rewriter: Rewriter, table: Operation, name: str) -> Operation:
    """The symbol of that name directly in `table`."""
    found = _tables(rewriter).member(name, table)
    if found is None:
        raise Inapplicable("'{}' has no symbol '{}'", table.name, name)
    return found


@total(rewriter="asks")
def symbol_users(rewriter: Rewriter, symbol: Operation) -> list[Operation]:
    """The ops whose attributes name it, each once. `@m::@f` names both `m` and `f`."""
    return list(dict.fromkeys(rewriter._editor.current_symbols().users(symbol)))


@total(rewriter="asks")
def is_symbol_used(rewriter: Rewriter, symbol: Operation) -> bool:
    """Whether an op outside it names it."""
    users = rewriter._editor.current_symbols().users(symbol)
    return not all(symbol.contains(user) for user in users)


@total(rewriter="asks")
def symbols_named(rewriter: Rewriter, op: Operation) -> list[Operation]:
    """The symbols that `op` and the ops in it name, each once."""
    index = rewriter._editor.current_symbols()
    uses = [(path, user) for user in op.walk() for path in index.paths_of(user)]
    return list({symbol: None for use in uses for symbol in index.tables.along(*use)})


@total(rewriter="asks")
def dead_symbols(rewriter: Rewriter, symbols: list[Operation]) -> list[Operation]:
    """Those that no op outside `symbols` names, directly or through some of them."""
    named_by: dict[Operation | None, list[Operation]] = {None: []}
    named_by |= {symbol: [] for symbol in symbols}
    for symbol in symbols:
        for user in symbol_users(rewriter, symbol):
            around = chain([user], user.ancestors())
            named_by[next((op for op in around if op in named_by), None)].append(symbol)
    pending = named_by.pop(None)
    while pending:
        pending += named_by.pop(pending.pop(), ())
    # One that is inside another goes with it, and could not be erased afterwards.
    return [op for op in named_by if op and named_by.keys().isdisjoint(op.ancestors())]


@total(rewriter="asks")
def dead_with(rewriter: Rewriter, symbol: Operation) -> list[Operation]:
    """It and the symbols that lead to it, if all are private. Empty if it is live."""
    return rewriter._editor.current_symbols().graph.dead_with(symbol)


@total(rewriter="asks")
def is_recursive(rewriter: Rewriter, symbol: Operation) -> bool:
    """Whether it names itself, directly or through other symbols."""
    return rewriter._editor.current_symbols().graph.is_recursive(symbol)


@total(rewriter="asks")
def callees_first(
    rewriter: Rewriter, symbols: list[Operation]
) -> list[list[Operation]]:
    """The symbols, each after those that it names. Those on one cycle share a list."""
    # Kosaraju's algorithm: search along the edges from callee to caller, then back.
    callers: dict[Operation, list[Operation]] = {symbol: [] for symbol in symbols}
    callees = {symbol: symbols_named(rewriter, symbol) for symbol in callers}
    for symbol, named in callees.items():
        for callee in named:
            callers.get(callee, []).append(symbol)
    finished = [op for op in reversed(symbols) for op in _take_reached(op, callers)]
    groups = [_take_reached(op, callees) for op in reversed(finished)]
    return [group for group in groups if group]


def _take_reached(
    start: Operation, edges: dict[Operation, list[Operation]]
) -> list[Operation]:
    """Remove from `edges` the ops that `start` reaches, and give them in post-order."""
    found = []
    path = [(start, iter(edges.pop(start)))] if start in edges else []
    while path:
        following = next((op for op in path[-1][1] if op in edges), None)
        if following is None:
            found.append(path.pop()[0])
        else:
            path.append((following, iter(edges.pop(following))))
    return found


@partial(rewriter="asks")
def fresh_name(rewriter: Rewriter, op: Operation, name: str) -> str:
    """The first of `name`, `name_0`, `name_1`, ... that `symbol_table(op)` lacks."""
    return _tables(rewriter).fresh_name(name, symbol_table(op))


@partial("insert_symbol", rewriter="edits")
def insert_symbol_nearby(rewriter: Rewriter, symbol: Operation) -> Attribute:
    """`insert_symbol(symbol, symbol_table(symbol))`"""
    return insert_symbol(rewriter, symbol, symbol_table(symbol))


@partial(rewriter="edits")
def insert_symbol(rewriter: Rewriter, symbol: Operation, table: Operation) -> Attribute:
    """Moves a new symbol into `table`, renames it on a clash, and gives its `@name`."""
    name, body = symbol_name(symbol), _symbols.body_of(table)
    if body is None:
        raise Inapplicable("'{}' is not a symbol table", table.name)
    if any(other is not symbol for other in _tables(rewriter).named(name, table)):
        name = _tables(rewriter).fresh_name(name, table)
        rewriter.set_attr(symbol, "sym_name", StringAttr(name))
    if symbol.parent is not body:
        last = body.last
        if last is not None and _may_end(rewriter, table, last):
            rewriter.move_before(symbol, last)
        else:
            with rewriter.building("end", body):
                rewriter.move_to_insertion_point(symbol)
    return SymbolRefAttr(name)


def _may_end(rewriter: Rewriter, table: Operation, last: Operation) -> bool:
    if known_op(last.name).terminator or rewriter.has_trait(last, "terminator"):
        return True
    return table.name not in _symbols.TABLES and not is_symbol(last)


@partial(rewriter="edits")
def rename_symbol(rewriter: Rewriter, symbol: Operation, name: str) -> None:
    """Renames it, and all references to it. Does not apply if the name is taken."""
    # Imported here, since the generated modules that rename nothing need no parser.
    from regraft.runtime.text import parse_attribute

    if symbol_name(symbol) == name:
        return
    index = rewriter._editor.current_symbols()
    edits: list[tuple[Operation, dict[_symbols.Path, _symbols.Path]]] = []
    seen_from = [symbol]
    for user in symbol_users(rewriter, symbol):
        changes = {
            path: (*path[:position], name, *path[position + 1 :])
            for path in index.paths_of(user)
            for position, found in enumerate(index.tables.along(path, user))
            if found is symbol
        }
        edits.append((user, changes))
        seen_from += [user for old, new in changes.items() if old[0] != new[0]]
    if any(index.tables.look_up([name], op) for op in seen_from):
        raise Inapplicable("there is a symbol '{}' already", name)
    for user, changes in edits:
        for key, value in {**user.attributes, **user.properties}.items():
            if not changes.keys().isdisjoint(_symbols.paths_in(value)):
                text = _symbols.with_paths(str(value), changes)
                rewriter.set_attr(user, key, parse_attribute(text))
    rewriter.set_attr(symbol, "sym_name", StringAttr(name))


@partial(rewriter="edits")
def erase_symbol(rewriter: Rewriter, symbol: Operation) -> None:
    """Erases it. Does not apply if `is_symbol_used`."""
    if is_symbol_used(rewriter, symbol):
        raise Inapplicable("the symbol '{}' is still used", symbol_name(symbol))
    rewriter.erase(symbol)
