"""What a bridge is asked to do, and what it answers."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from regraft.runtime.support.diagnostics import Diagnostic, RegraftError

Form: TypeAlias = Literal["generic", "custom", "bytecode"]


class Invalid(RegraftError):
    """A bridge has parsed some IR, and its verifier refuses it."""


class Request(NamedTuple):
    """Read the text or bytecode in `data`, and write it in `form`.

    With `strict`, an op of a dialect that this MLIR lacks is an error.
    """

    data: bytes
    form: Form
    locations: bool = False
    strict: bool = False


Reply: TypeAlias = bytes | list[Diagnostic] | Diagnostic
"""The output, or the errors in the input, or why this MLIR gave no answer."""
