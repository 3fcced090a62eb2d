"""Prints IR in generic form.

Values are numbered in the order of the text, from zero in each function.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

from regraft.runtime.ir import EMPTY_PROPERTIES, Block, Operation, Value
from regraft.runtime.ir.attributes import (
    Attribute,
    DenseElementsAttr,
    FloatAttr,
    IntegerAttr,
    dictionary_parts,
)
from regraft.runtime.ir.interning.objects import Interned, Part, Speller
from regraft.runtime.ir.literals import quote
from regraft.runtime.ir.locations import Location, Offset, as_attribute
from regraft.runtime.ir.types import (
    FloatType,
    FunctionType,
    IndexType,
    IntegerType,
    Type,
)
from regraft.runtime.support.collector import paused_collector
from regraft.runtime.text.file_module import FileModule
from regraft.runtime.text.scanner import MOST_REMEMBERED

_CHUNK_LINES = 2000
# Alias definitions come first in the output, but only printing the ops shows which are
# needed. So up to this many characters of output are held back. Only a larger module
# needs a separate pass to find its aliases.
_MOST_HELD = 8_000_000
# An alias for `i32` would otherwise stand for every `i32` in the file.
_NEVER_ALIASED = (IntegerType, IndexType, FloatType, IntegerAttr, FloatAttr)
# A model's weights are too large to copy into the text of their line. Until the line is
# written, it has their index between two of these marks. The mark cannot occur
# otherwise, since text that was read has no carriage return.
_MARK = "\r\0\r"


def print_ir(op: Operation, *, locations: bool = False) -> str:
    """`op` in generic form, with each `loc(...)` if `locations`."""
    chunks: list[str] = []
    write_ir(op, chunks.append, locations=locations)
    return "".join(chunks)


def write_ir(
    op: Operation, write: Callable[[str], object], *, locations: bool = False
) -> None:
    """Hand the text of `print_ir` to `write`, a chunk at a time."""
    write_with(lambda speller: Printer(speller, locations), op, write)


def write_with(
    make_printer: Callable[[Speller], Printer],
    op: Operation,
    write: Callable[[str], object],
) -> None:
    """Write `op`, with the aliases and resources of its file."""
    aliases = op.aliases if isinstance(op, FileModule) else {}
    speller = Speller(
        {
            term: name
            for term, name in aliases.items()
            if term.is_location or not isinstance(term, _NEVER_ALIASED)
        },
        op.spellings if isinstance(op, FileModule) else {},
    )
    printer = make_printer(speller)
    with paused_collector():
        chunks = printer.chunks(op)
        held, size = [], 0
        for chunk in chunks:
            held.append(chunk)
            size += len(chunk)
            if size > _MOST_HELD:
                printer.spell_all(op)
                break
        for part in (speller.definitions, held, chunks):
            for chunk in part:
                write(chunk)
    if isinstance(op, FileModule):
        for section in op.resources:
            for chunk in ("\n", section, "\n"):
                write(chunk)


class Printer:
    """Prints the ops of one module."""

    def __init__(self, speller: Speller, locations: bool) -> None:
        self._spell = speller.spell
        self._spell_location = speller.spell_location
        self._aliases = speller.aliases
        self._weights: list[str] = []
        self._locations = locations
        self._lines: list[str] = []
        self._values: dict[Value, str] = {}
        # Values that were named at a use, and whose definitions are yet to be printed.
        self._awaited: set[Value] = set()
        self._next_value = self._next_argument = 0
        self._labels: dict[Block, str] = {}
        self._quoted = _Quoted()
        # Keyed by the `id` of a mapping. Ops share their mappings, and keep them alive.
        self._dictionaries: dict[int, str] = {}
        # The key is the operand types, then None unless there is exactly one result,
        # then the result types.
        self._signatures: dict[tuple[Type | None, ...], str] = {}

    def chunks(self, root: Operation) -> Iterator[str]:
        """The text of `root`. A stack of generators takes the place of recursion."""
        lines = self._lines
        pending = [self._whole_op(root, "")]
        while pending:
            inner = next(pending[-1], None)
            if inner is None:
                pending.pop()
            else:
                pending.append(inner)
            if len(lines) >= _CHUNK_LINES or not pending:
                text = "".join(lines)
                for index, piece in enumerate(
                    text.split(_MARK) if self._weights else [text]
                ):
                    yield self._weights[int(piece)] if index % 2 else piece
                lines.clear()

    def spell_all(self, root: Operation) -> None:
        """Spell whatever may need an alias, so that all definitions are known."""
        terms: dict[Interned, None] = {}
        pending: list[Operation | None] = [root]
        while pending:
            op = pending.pop()
            if op is None:
                continue
            if op is not root:
                pending.append(op.next)
            for value in (*op.operands, *op.results):
                terms[value.type] = None
            if op.properties or op.attributes:
                terms.update(dict.fromkeys(op.properties.values()))
                terms.update(dict.fromkeys(op.attributes.values()))
            if self._locations and not isinstance(op.location, Offset):
                self._location(op.location)
            for region in op.regions:
                for block in region.blocks:
                    pending.append(block.first)
                    for value in block.arguments:
                        terms[value.type] = None
                        self._location(value.location)
        for term in terms:
            if not isinstance(term, _NEVER_ALIASED):
                self._join([term])

    def _whole_op(self, op: Operation, indent: str) -> _Steps:
        """Print `op`. It yields the steps that print what is inside."""
        lines = self._lines
        head = self._head(op, indent)
        is_outermost = not self._values
        if not op.regions:
            lines.append(head + self._foot(op))
            return
        lines.append(head + " ({\n")
        for index, region in enumerate(op.regions):
            if index:
                lines.append(indent + "}, {\n")
            blocks = region.blocks
            for number, block in enumerate(blocks):
                self._labels[block] = f"^bb{number}"
            for block in blocks:
                if block.prev or block.arguments or block.first is None:
                    lines.append(indent + self._block_header(block))
                inner = block.first
                while inner := self._plain_ops(inner, indent + "  "):
                    yield self._whole_op(inner, indent + "  ")
                    inner = inner.next
                if len(lines) >= _CHUNK_LINES:
                    yield iter(())
        lines.append(f"{indent}}}){self._foot(op)}")
        if is_outermost and not self._awaited:
            self._values.clear()
            self._next_value = self._next_argument = 0

    def _plain_ops(self, op: Operation | None, indent: str) -> Operation | None:
        """Print ops from `op` on, and return the op at which this stopped.

        It stops at an op that has regions, or when the chunk is full.

        Nearly all of a large module passes through this loop. Its first branch spells
        out the usual shapes of op, at a fraction of the cost of the second.
        """
        add, quoted = self._lines.append, self._quoted
        names, awaited, signatures = self._values, self._awaited, self._signatures
        number, dictionaries = self._next_value, self._dictionaries
        locations, spell_location = self._locations, self._spell_location
        for _ in range(_CHUNK_LINES - len(self._lines)):
            if op is None or op.regions:
                break
            results, operands = op.results, op.operands
            if len(results) == 1 and not op.successors:
                result = results[0]
                try:
                    if len(operands) == 2:
                        a, b = operands
                        uses = f"{names[a]}, {names[b]}"
                        tail = signatures[a.type, b.type, result.type]
                    elif not operands:
                        uses = ""
                        tail = signatures[result.type,]
                    elif len(operands) == 1:
                        a = operands[0]
                        uses = names[a]
                        tail = signatures[a.type, result.type]
                    else:
                        uses = ", ".join([*map(names.__getitem__, operands)])
                        tail = signatures[*[v.type for v in operands], result.type]
                except KeyError:
                    pass
                else:
                    if not awaited or result not in awaited:
                        if entries := op.attributes:
                            text = dictionaries.get(id(entries))
                            tail = f" {text or self._dictionary(entries)}{tail}"
                        if entries := op.properties:
                            text = dictionaries.get(id(entries))
                            tail = f" <{text or self._dictionary(entries)}>{tail}"
                        elif entries is EMPTY_PROPERTIES:
                            tail = " <{}>" + tail
                        if locations:
                            at = op.location
                            if isinstance(at, Attribute):
                                tail = f"{tail} loc({spell_location(at)})"
                            else:
                                tail += self._location(at)
                        names[result] = name = f"%{number}"
                        number += 1
                        add(f"{indent}{name} = {quoted[op.name]}({uses}){tail}\n")
                        op = op.next
                        continue
            self._next_value = number
            add(self._head(op, indent) + self._foot(op))
            number = self._next_value
            op = op.next
        self._next_value = number
        return op

    def _head(self, op: Operation, indent: str) -> str:
        """The text of `op` before its regions."""
        text = indent
        if results := op.results:
            name = self._define(results[0])
            if len(results) > 1:
                self._awaited.difference_update(results)
                name = f"{name.partition('#')[0]}:{len(results)}"
            text += f"{name} = "
        uses = [self._values.get(value) or self._await(value) for value in op.operands]
        return text + self._call(op, uses)

    def _call(self, op: Operation, uses: list[str]) -> str:
        """The text of `op` from its name to its properties."""
        text = f"{self._quoted[op.name]}({', '.join(uses)})"
        if op.successors:
            text += f"[{', '.join(map(self._label, op.successors))}]"
        if op.properties or op.properties is EMPTY_PROPERTIES:
            text += f" <{self._dictionary(op.properties)}>"
        return text

    def _foot(self, op: Operation) -> str:
        """The text of `op` after its regions."""
        inputs = [value.type for value in op.operands]
        outputs = [value.type for value in op.results]
        key = (*inputs, *outputs) if len(outputs) == 1 else (*inputs, None, *outputs)
        text = self._signatures.get(key)
        if text is None:
            results = ", ".join(map(self._spell, outputs))
            if len(outputs) != 1 or isinstance(outputs[0], FunctionType):
                results = f"({results})"
            text = f" : ({', '.join(map(self._spell, inputs))}) -> {results}"
            self._signatures[key] = text
        if op.attributes:
            text = f" {self._dictionary(op.attributes)}{text}"
        return f"{text}{self._location(op.location)}\n"

    def _block_header(self, block: Block) -> str:
        names, label = self._argument_names(block), self._label(block)
        arguments = [
            f"{name}: {self._spell(value.type)}{self._location(value.location)}"
            for name, value in zip(names, block.arguments, strict=True)
        ]
        return f"{label}({', '.join(arguments)}):\n" if arguments else f"{label}:\n"

    def _label(self, block: Block) -> str:
        return self._labels.get(block, "^outside")

    def _argument_names(self, block: Block) -> list[str]:
        for value in block.arguments:
            if block.prev or value in self._awaited:
                self._define(value)
            else:
                self._values[value] = f"%arg{self._next_argument}"
                self._next_argument += 1
        return [self._values[value] for value in block.arguments]

    def _define(self, value: Value) -> str:
        if value in self._awaited:
            self._awaited.remove(value)
        else:
            self._number(value)
        return self._values[value]

    def _await(self, value: Value) -> str:
        self._awaited.update(value.op.results if value.op else (value,))
        self._number(value)
        return self._values[value]

    def _number(self, value: Value) -> None:
        """Name `value` and the other results of its op."""
        name = f"%{self._next_value}"
        self._next_value += 1
        self._values[value] = name
        if value.op and len(value.op.results) > 1:
            for result in value.op.results:
                self._values[result] = f"{name}#{result.index}"

    def _dictionary(self, entries: Mapping[str, Attribute]) -> str:
        text = self._dictionaries.get(id(entries))
        if text is None:
            if len(self._dictionaries) > MOST_REMEMBERED:
                self._dictionaries.clear()
            text = self._join(dictionary_parts(entries))
            self._dictionaries[id(entries)] = text
        return text

    def _join(self, parts: Sequence[Part]) -> str:
        """The text of `parts`. The text of a number is not cached, as there are many."""
        texts = []
        for part in parts:
            if isinstance(part, str):
                texts.append(part)
            elif isinstance(part, _NEVER_ALIASED):
                texts.append(self._join(part.parts()))
            elif (
                isinstance(part, DenseElementsAttr)
                and (body := part._long_body)
                and part not in self._aliases
            ):
                mark = f"{_MARK}{len(self._weights)}{_MARK}"
                self._weights.append(body)
                texts.append(
                    self._join([mark if p is body else p for p in part.parts()])
                )
            else:
                texts.append(self._spell(part))
        return "".join(texts)

    def _location(self, location: Location) -> str:
        if not self._locations:
            return ""
        if isinstance(location, Offset):
            place = location.source.place(location)
            return f" loc({self._quoted[place.file]}:{place.line}:{place.column})"
        return f" loc({self._spell_location(as_attribute(location))})"


class _Quoted(dict[str, str]):
    def __missing__(self, name: str) -> str:
        text = self[name] = quote(name)
        return text


_Steps: TypeAlias = "Iterator[_Steps]"
"""Prints as it is iterated. Each item is to be iterated in turn before the next."""
