"""The IR in memory: ops, values, blocks and regions, with their types and attributes."""

from regraft.runtime.ir.core import (
    EMPTY_PROPERTIES,
    FEW_USERS,
    NO_ATTRIBUTES,
    SEVERAL,
    WIDE,
    Block,
    CloneMap,
    Operation,
    Positions,
    Region,
    Uses,
    Value,
    bare_op,
)

__all__ = [
    "EMPTY_PROPERTIES",
    "FEW_USERS",
    "NO_ATTRIBUTES",
    "SEVERAL",
    "WIDE",
    "Block",
    "CloneMap",
    "Operation",
    "Positions",
    "Region",
    "Uses",
    "Value",
    "bare_op",
]
