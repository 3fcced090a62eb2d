"""IR in any syntax. Generic form is ours; custom syntax is translated by a bridge."""

from __future__ import annotations

import os
from typing import Protocol

from regraft.runtime import text as generic
from regraft.runtime.ir.core import Operation
from regraft.runtime.support.diagnostics import Place, RegraftError, Source, note


class Bridge(Protocol):
    """A translator between custom syntax and generic form."""

    name: str

    def to_generic(self, source: Source) -> str:
        """`source` in generic form, with locations that point into it."""

    def to_custom(self, text: str, locations: bool) -> str:
        """`text` in custom syntax. Errors point where its locations do."""


def read_ir(
    path: str | os.PathLike[str], *, mlir_opt: str | os.PathLike[str] | None = None
) -> Operation:
    """The module in the file at `path`. See `parse_ir`."""
    return read_source(Source.read(path), mlir_opt)[0]


def parse_ir(
    text: str, name: str = "<input>", *, mlir_opt: str | os.PathLike[str] | None = None
) -> Operation:
    """The module in `text`, which diagnostics call `name`.

    Custom syntax is read by the program `mlir_opt`, or else by xDSL.
    """
    return read_source(Source(text, name), mlir_opt)[0]


def print_ir(
    op: Operation,
    *,
    custom: bool = False,
    locations: bool = False,
    mlir_opt: str | os.PathLike[str] | None = None,
) -> str:
    """`op` in generic form, or if `custom` as `mlir_opt` or else xDSL prints it."""
    if custom:
        return print_custom(op, _bridge(mlir_opt), locations)
    return generic.print_ir(op, locations=locations)


def read_source(
    source: Source, mlir_opt: str | os.PathLike[str] | None
) -> tuple[Operation, Bridge | None]:
    """The module in `source`, and the bridge that it needed, if any."""
    try:
        return generic.parse_ir(source), None
    except generic.CustomSyntax:
        bridge = _bridge(mlir_opt)
    translation = bridge.to_generic(source)
    try:
        return generic.parse_ir(translation, f"<output of {bridge.name}>"), bridge
    except RegraftError as error:
        reasons = [note(fault.message, fault.place) for fault in error.diagnostics]
        message = f"cannot read the generic form that {bridge.name} made of this file"
        raise RegraftError.at(Place(source.name), message, *reasons) from None


def print_custom(op: Operation, bridge: Bridge, locations: bool) -> str:
    """`op` in custom syntax, which only IR that the bridge finds valid has."""
    try:
        return bridge.to_custom(generic.print_ir(op, locations=True), locations)
    except RegraftError as error:
        *others, last = error.diagnostics
        hint = note(
            f"{bridge.name} was to print the result in custom syntax; "
            "--generic prints it as it is"
        )
        last = last._replace(notes=(*last.notes, hint))
        raise RegraftError([*others, last]) from None


def _bridge(mlir_opt: str | os.PathLike[str] | None) -> Bridge:
    if mlir_opt:
        from regraft.runtime.bridges.mlir_opt import MlirOpt

        return MlirOpt(os.fspath(mlir_opt))
    from regraft.runtime.bridges.xdsl.text import Xdsl

    return Xdsl()
