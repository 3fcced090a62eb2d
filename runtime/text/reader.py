"""Reads a file in generic form.

`_read_lines` takes runs of ordinary ops, one to a line. It stops before anything else,
faults included, and leaves that to the general path, which alone defines the syntax.
"""

from __future__ import annotations

import re
import sys
from typing import TypeAlias

from regraft.runtime.collector import paused_collector
from regraft.runtime.diagnostics import RegraftError, Source, note
from regraft.runtime.ir import SEVERAL, Block, Operation, Region, Value
from regraft.runtime.locations import FileLoc
from regraft.runtime.terms import Term
from regraft.runtime.text.file_module import FileModule
from regraft.runtime.text.names import BlockNames
from regraft.runtime.text.op_parser import Entries, OpParser
from regraft.runtime.text.scanner import (
    MAX_DEPTH,
    MOST_REMEMBERED,
    SUFFIX_NAME,
    deep_stack,
)
from regraft.runtime.types import Type

# The result, the name, the first, second and other operands, and the tail. The tail's
# bound keeps many ops on one line linear. What follows must not be the op's `loc`, nor a
# comment that hides it. The empty choice stops `finditer` from searching ahead.
_LINE = re.compile(
    rf'(?:(%{SUFFIX_NAME}) = |)("[^"]++")'
    r"\((?:(%[^,)]++)(?:, ([^,)]++)(?:, ([^)]++)|)|)|)\)"
    r"(.{0,2000}+)\n[ \t\n]*+(?![l/\r])|"
)

_Tail: TypeAlias = "tuple[Entries, Entries, tuple[Type, ...], tuple[Type, ...]]"
"""What follows an op's operands: properties, attributes, operand and result types."""


def parse_ir(text: str | Source, name: str = "<input>") -> Operation:
    """The module in `text`, or a new one around its ops if it has anything else."""
    source = Source(text, name) if isinstance(text, str) else text
    with paused_collector(), deep_stack():
        return _Reader(source).read()


class _Head:
    """An op as far as its regions, and the reader's state outside them."""

    __slots__ = (
        "block",
        "blocks",
        "groups",
        "name",
        "operands",
        "properties",
        "regions",
        "start",
        "successors",
        "value_count",
    )

    def __init__(self, reader: _Reader) -> None:
        self.groups = reader.result_groups()
        self.start = reader.pos
        self.name = reader.op_name()
        self.operands = reader.operand_names()
        self.successors = reader.successors(reader.blocks)
        self.properties = reader.properties()
        self.regions: list[Region] = []
        self.block = reader.block
        self.blocks = reader.blocks
        self.value_count = len(reader.values.defined)


class _Reader(OpParser):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.block = Block()
        self.blocks = BlockNames(self)
        self._open: list[_Head] = []
        self._names: dict[str, str] = {}
        self._tails: dict[str, _Tail] = {}

    def read(self) -> Operation:
        top, resources = self.block, []
        while True:
            first = self.peek()
            if first in ("%", '"'):
                start = self.pos
                self._read_lines()
                if self.pos == start or self.peek() in ("%", '"'):
                    self._start_op()
            elif self._open:
                if first == "^":
                    self.block = self.block_header(self.blocks)
                    self._open[-1].regions[-1].append(self.block)
                elif first == "}":
                    self._end_region()
                elif first:
                    self._start_op()
                else:
                    raise self._unclosed()
            elif first in ("#", "!"):
                self.alias_definition()
            elif self.text.startswith("{-#", self.pos):
                resources.append(self.resources())
            elif first:
                self._start_op()
            else:
                return self._module(top, resources)

    def _unclosed(self) -> RegraftError:
        head = self._open[-1]
        [error] = self.expected("'}'").diagnostics
        opened = note(f"'{head.name}' starts here", self.source.place(head.start))
        return RegraftError([error._replace(notes=(opened,))])

    def _module(self, top: Block, resources: list[str]) -> Operation:
        self.blocks.check_all_defined()
        self.values.check_all_defined()
        self.resolve_locations()
        module = top.first
        if (
            module is None
            or module.next
            or module.name != "builtin.module"
            or module.results
        ):
            location = FileLoc(self.source.name, 0, 0)
            module = Operation(
                "builtin.module", regions=[Region([top])], location=location
            )
        aliases: dict[Term, str] = {
            term: name for name, term in reversed(self.aliases.items())
        }
        return FileModule(module, aliases, resources)

    def _start_op(self) -> None:
        head = _Head(self)
        if self.peek() != "(":
            self._end_op(head)
            return
        # The module around everything does not count, so printing adds no level.
        outermost = self._open[0] if self._open else head
        if len(self._open) - (outermost.name == "builtin.module") >= MAX_DEPTH:
            raise self.error(f"regions nest at most {MAX_DEPTH} deep")
        self.expect("(")
        self._open.append(head)
        self._start_region(head)

    def _start_region(self, head: _Head) -> None:
        self.expect("{")
        region = Region()
        head.regions.append(region)
        self.blocks = BlockNames(self)
        if self.peek() not in ("^", "}"):
            self.block = Block()
            region.append(self.block)

    def _end_region(self) -> None:
        head = self._open[-1]
        self.blocks.check_all_defined()
        self.values.forget_after(head.value_count)
        self.expect("}")
        if self.accept(","):
            self._start_region(head)
            return
        if not self.accept(")"):
            raise self.expected("',' or ')'")
        self._open.pop()
        self.block, self.blocks = head.block, head.blocks
        self._end_op(head)

    def _end_op(self, head: _Head) -> None:
        attributes = self.attributes()
        start = self.pos
        type = self.signature()
        if len(type.inputs) != len(head.operands):
            counts = _count(len(head.operands), "operand"), len(type.inputs)
            message = "the op has {}, but its type lists {}".format(*counts)
            raise self.error(message, start)
        use = self.values.use
        op = Operation(
            head.name,
            [
                use(name, input, at)
                for (at, name), input in zip(head.operands, type.inputs, strict=True)
            ],
            type.results,
            attributes,
            properties=head.properties,
            regions=head.regions,
            successors=head.successors,
            location=(self.source, head.start),
        )
        if head.groups:
            named = sum([count for _, count, _ in head.groups])
            if named != len(op.results):
                counts = _count(named, "result"), len(op.results)
                message = "this names {}, but the op's type lists {}".format(*counts)
                raise self.error(message, head.groups[0][2])
            self.values.define_results(op, head.groups)
        self.trailing_location(op)
        self.block.append(op)

    def _read_lines(self) -> None:
        """Read ops while they are ordinary.

        Nearly all of a large file passes through this loop. It builds ops and values
        slot by slot and spells out the usual operand counts, which makes it about five
        times as fast as the general path.
        """
        source, block, names, tails = self.source, self.block, self._names, self._tails
        values, awaited = self.values.defined, self.values.awaited
        new, last = object.__new__, block.last
        for line in _LINE.finditer(self.text, self.pos):
            result, quoted, first, second, others, rest = line.groups()
            tail = tails.get(rest)
            location_at = 0
            if tail is None:
                if rest is None:
                    break
                tail, location_at = self._tail(rest, line.start(6))
                if tail is None:
                    break
            properties, attributes, inputs, outputs = tail
            if result is None:
                if outputs:
                    break
            elif len(outputs) != 1 or result in values or result in awaited:
                break

            op = new(Operation)
            try:
                op.name = names[quoted]
                if second is None:
                    if first is None:
                        if inputs:
                            break
                        op.operands = []
                    else:
                        a = values[first]
                        if (a.type,) != inputs:
                            break
                        op.operands = [a]
                        a.uses[op] = 0
                elif others is None:
                    a = values[first]
                    b = values[second]
                    if (a.type, b.type) != inputs:
                        break
                    op.operands = [a, b]
                    a.uses[op] = 0
                    b.uses[op] = SEVERAL if a is b else 1
                else:
                    spellings = (first, second, *others.split(", "))
                    op.operands = [*map(values.__getitem__, spellings)]
                    if tuple([value.type for value in op.operands]) != inputs:
                        break
                    op.add_uses()
            except KeyError:
                if quoted.isprintable() and "\\" not in quoted:
                    names[quoted] = sys.intern(quoted[1:-1])
                break

            if result is None:
                op.results = ()
            else:
                values[result] = value = new(Value)
                value.type = outputs[0]
                value.op = op
                value.index = 0
                value.uses = {}
                op.results = (value,)
            op.properties = properties
            op.attributes = attributes
            op.regions = op.successors = ()
            op.location = (source, line.start(2))
            op.order = 0
            op.erased = False
            op.next = op.seed_of = None
            op.parent = block
            op.prev = last
            if last is None:
                block.first = op
            else:
                last.next = op
            last = op
            if location_at:
                self.pos = location_at
                self.trailing_location(op)
                if self.pos != line.end():
                    block.last = last
                    return
        block.last = last
        self.pos = line.start()

    def _tail(self, text: str, start: int) -> tuple[_Tail | None, int]:
        """What `text`, the rest of a line, says, and where its `loc` is, if it has one."""
        location_at = 0
        if text.endswith(")") and (cut := text.rfind(" loc(")) > 0:
            text, location_at = text[:cut], start + cut + 1
            if text in self._tails:
                return self._tails[text], location_at
        if text.endswith("{") or text.startswith("[") or "//" in text:
            return None, 0
        self.move_to(start)
        properties = self.properties()
        attributes = self.attributes()
        if self.peek() != ":":
            return None, 0
        type = self.signature()
        if self.pos != self.token_after(start + len(text)):
            return None, 0
        if len(self._tails) > MOST_REMEMBERED:
            self._tails.clear()
        tail = self._tails[text] = (properties, attributes, type.inputs, type.results)
        return tail, location_at


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
