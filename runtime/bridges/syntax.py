"""The functions that read and print IR in any syntax.

regraft handles generic form itself. For custom syntax and bytecode, `mlir_opt` names a
program and `bindings` a Python package; with neither, `Reader` finds one that will do.
"""

from __future__ import annotations

import os

from regraft.runtime import text as generic
from regraft.runtime.bridges.bytecode import text_or_bytecode
from regraft.runtime.bridges.reader import Reader
from regraft.runtime.ir import Operation
from regraft.runtime.support.diagnostics import Source, read_bytes


def read_ir(
    path: str | os.PathLike[str],
    *,
    mlir_opt: str | os.PathLike[str] | None = None,
    bindings: str | None = None,
) -> Operation:
    """The module in the file at `path`, which holds text or bytecode."""
    data, name = read_bytes(path), os.fspath(path)
    return parse_ir(data, name, mlir_opt=mlir_opt, bindings=bindings)


def parse_ir(
    text: str | bytes,
    name: str = "<input>",
    *,
    mlir_opt: str | os.PathLike[str] | None = None,
    bindings: str | None = None,
) -> Operation:
    """The module in `text`, which diagnostics call `name`. Bytes may be bytecode."""
    file = Source(text, name) if isinstance(text, str) else text_or_bytecode(text, name)
    return Reader(mlir_opt, bindings).read(file)[0]


def print_ir(
    op: Operation,
    *,
    custom: bool = False,
    locations: bool = False,
    mlir_opt: str | os.PathLike[str] | None = None,
    bindings: str | None = None,
) -> str:
    """`op` in generic form, or with `custom` in the syntax of its dialects."""
    if custom:
        return Reader(mlir_opt, bindings).print_custom(op, locations)
    return generic.print_ir(op, locations=locations)


def to_bytecode(
    op: Operation,
    *,
    mlir_opt: str | os.PathLike[str] | None = None,
    bindings: str | None = None,
) -> bytes:
    """`op` as MLIR bytecode, which always holds locations."""
    return Reader(mlir_opt, bindings).to_bytecode(op)
