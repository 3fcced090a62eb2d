"""Prints generic form with given names for the values and blocks."""

from __future__ import annotations

from typing import NamedTuple

from regraft.runtime.ir import Block, Operation
from regraft.runtime.ir.interning.objects import Speller
from regraft.runtime.text.naming import Names, result_list
from regraft.runtime.text.printer import Printer, write_with

# Marks the line of each op until the text is whole. No text that was read has a "\r".
_START = "\r\1"


class Listing(NamedTuple):
    """Printed IR, and the line on which each op starts, counted from 0."""

    text: str
    lines: dict[Operation, int]


def print_named(module: Operation, names: Names, *, locations: bool) -> Listing:
    """`module` in generic form. `names` is what `choose_names` gave for it."""
    chunks: list[str] = []
    write_with(lambda it: _NamedPrinter(it, locations, names), module, chunks.append)
    pieces = "".join(chunks).split(_START)
    lines, line = {}, 0
    for op, before in zip(module.walk(), pieces[:-1], strict=True):
        lines[op] = line = line + before.count("\n")
    return Listing("".join(pieces), lines)


class _NamedPrinter(Printer):
    def __init__(self, speller: Speller, locations: bool, names: Names) -> None:
        super().__init__(speller, locations)
        self._names = names

    def _plain_ops(self, op: Operation | None, indent: str) -> Operation | None:
        while op is not None and not op.regions:
            self._lines.append(self._head(op, indent) + self._foot(op))
            op = op.next
        return op

    def _head(self, op: Operation, indent: str) -> str:
        names, text = self._names, _START + indent
        if op.results:
            text += f"{result_list([names[value] for value in op.results])} = "
        return text + self._call(op, [names[value] for value in op.operands])

    def _label(self, block: Block) -> str:
        return self._names.get(block, "^outside")

    def _argument_names(self, block: Block) -> list[str]:
        return [self._names[value] for value in block.arguments]
