"""The little that we read of MLIR's bytecode ourselves: its header and its op names.

The format is described in MLIR's `BytecodeFormat.md`.
"""

from __future__ import annotations

from typing import NamedTuple

from regraft.runtime.support.diagnostics import Source

_MAGIC = b"ML\xefR"
_STRING_SECTION, _DIALECT_SECTION = 0, 1
# Before this version, no op stored its properties in a way of its own.
_NATIVE_PROPERTIES = 5

NEEDS_STABLEHLO = (
    "this is a portable artifact of StableHLO, which takes StableHLO's own Python "
    "bindings to read; jaxlib has them"
)


class Bytecode(NamedTuple):
    """The content of the file `name`."""

    data: bytes
    name: str


def text_or_bytecode(data: bytes, name: str) -> Source | Bytecode:
    """The file `name` as text or as bytecode, whichever its content, `data`, is."""
    return (
        Bytecode(data, name) if data.startswith(_MAGIC) else Source.decode(data, name)
    )


def is_portable_artifact(data: bytes) -> bool:
    """Whether `data` is StableHLO's versioned bytecode, as `jax.export` writes it."""
    return data.startswith(_MAGIC) and b"StableHLO_v" in data[:24]


def needed_dialects(data: bytes) -> set[str]:
    """The dialects of the ops that were registered in the MLIR that wrote `data`.

    Only its own dialect can decode the properties of such an op. An MLIR that lacks the
    dialect, and allows unregistered ones, silently reads the wrong properties. Damaged
    `data` raises `LookupError`.
    """
    file = _Cursor(data, len(_MAGIC))
    if file.number() < _NATIVE_PROPERTIES:
        return set()
    while file.byte():  # The producer's name.
        pass
    sections = {}
    while file.position < len(data):
        kind, length = file.byte(), file.number()
        if kind & 0x80:
            alignment = max(file.number(), 1)
            file.position += -file.position % alignment
        sections[kind & 0x7F] = slice(file.position, file.position + length)
        file.position += length
    strings = _strings(data[sections[_STRING_SECTION]])
    table = _Cursor(data[sections[_DIALECT_SECTION]])
    dialects = []
    for _ in range(table.number()):
        name, has_version = divmod(table.number(), 2)
        dialects.append(strings[name])
        if has_version:
            table.byte()
            length = table.number()
            table.position += length
    table.number()  # The count of all op names, which then come dialect by dialect.
    needed = set()
    while table.position < len(table.data):
        dialect = dialects[table.number()]
        for _ in range(table.number()):
            if table.number() & 1:
                needed.add(dialect.decode(errors="replace"))
    return needed


def _strings(section: bytes) -> list[bytes]:
    """The strings of a string section.

    Their sizes come first, in reverse order, and each includes the closing null.
    """
    cursor = _Cursor(section)
    sizes = [cursor.number() for _ in range(cursor.number())]
    strings = []
    for size in reversed(sizes):
        strings.append(section[cursor.position : cursor.position + size - 1])
        cursor.position += size
    return strings


class _Cursor:
    def __init__(self, data: bytes, position: int = 0) -> None:
        self.data = data
        self.position = position

    def byte(self) -> int:
        self.position += 1
        return self.data[self.position - 1]

    def number(self) -> int:
        """Read a varint. Its first byte has one low zero bit for each further byte."""
        start, first = self.position, self.byte()
        size = (first & -first).bit_length() or 9
        self.position = start + size
        return int.from_bytes(self.data[start : self.position], "little") >> min(
            size, 8
        )
