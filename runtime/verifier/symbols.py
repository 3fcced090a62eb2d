"""What the verifier checks of symbols."""

from __future__ import annotations

from collections.abc import Iterator

from regraft.runtime.ir import Operation
from regraft.runtime.ir.attributes import SymbolRefAttr
from regraft.runtime.ir.symbols import TABLES, SymbolTables, symbol_name
from regraft.runtime.verifier.fault import Fault, Kind


def redefinition(op: Operation, tables: SymbolTables) -> Iterator[Fault]:
    """The fault of `op`, if an earlier op of its table has the same name."""
    name, table = symbol_name(op), op.parent_op
    if name is not None and table is not None and table.name in TABLES:
        first = tables.member(name, table)
        if first is not None and first is not op:
            see = "the first definition is here", first.location
            yield Fault(op, Kind.SYMBOL, f"defines the symbol '{name}' again", see)


def callee_of(op: Operation) -> SymbolRefAttr | None:
    """The function that a `func.call` or a `func.constant` names."""
    if op.name not in ("func.call", "func.constant"):
        return None
    reference = op.get_attr("callee" if op.name == "func.call" else "value")
    return reference if isinstance(reference, SymbolRefAttr) else None
