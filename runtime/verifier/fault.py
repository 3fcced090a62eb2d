"""One thing that is wrong with one op."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from regraft.runtime.ir import Operation, Value
from regraft.runtime.ir.known_ops import is_known
from regraft.runtime.ir.locations import Location, place_of
from regraft.runtime.ir.types import Type
from regraft.runtime.support.diagnostics import Diagnostic, note


class Kind(Enum):
    """The check that failed."""

    LINKS = auto()
    USE_LISTS = auto()
    CONTENT = auto()
    REACH = auto()
    POSITION = auto()
    TARGET = auto()
    EMPTY_BLOCK = auto()
    TERMINATOR = auto()
    BLOCKS = auto()
    PARENT = auto()
    PART = auto()
    SYMBOL = auto()
    ELEMENT_TYPES = auto()
    SHAPES = auto()
    ARGUMENT_TYPES = auto()
    OPERAND_TYPES = auto()
    RESULT_TYPES = auto()
    RETURNED_TYPES = auto()
    YIELDED_TYPES = auto()


class Fault(NamedTuple):
    """One failed check. Its `message` is printed after the op's name.

    `kind` and `part` identify the fault. They stay the same when a rule replaces a
    faulty op with another that is faulty in the same way, although the message may not.
    """

    op: Operation
    kind: Kind
    message: str
    see: tuple[str, Location] | None = None
    """A related location, with the text of a note to show there."""
    part: str = ""
    """For `Kind.PART`, what is at fault, such as "operands" or "attribute value"."""
    out_of_order_in: Operation | None = None
    """The op around it, if there would be no fault if that op had graph regions."""

    def diagnostic(self, *notes: Diagnostic) -> Diagnostic:
        if self.see and (place := place_of(self.see[1])):
            notes = (note(self.see[0], place), *notes)
        if (owner := self.out_of_order_in) and not is_known(owner.name):
            hint = f"if '{owner.name}' allows that, define it `with graph_regions`"
            notes = (*notes, note(hint, None))
        message = f"'{self.op.name}' {self.message}"
        return Diagnostic("error", message, place_of(self.op.location), notes)


def types_of(values: Iterable[Value]) -> list[Type]:
    return [value.type for value in values]


def listing(types: Iterable[object]) -> str:
    return f"({', '.join(map(str, types))})"
