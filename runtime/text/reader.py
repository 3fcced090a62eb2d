"""Reads a file in generic form.

`_read_lines` takes runs of ordinary ops, one to a line. It stops before anything else,
faults included, and leaves that to the general path, which alone defines the syntax.
"""

from __future__ import annotations

import re
import sys
from typing import TypeAlias

from regraft.runtime.ir import FEW_USERS, Block, Operation, Region, Value
from regraft.runtime.ir.interning.objects import Interned
from regraft.runtime.ir.locations import FileLoc
from regraft.runtime.ir.types import Type
from regraft.runtime.support.collector import make_room, paused_collector
from regraft.runtime.support.diagnostics import RegraftError, Source, note
from regraft.runtime.text.file_module import FileModule
from regraft.runtime.text.names import BlockNames
from regraft.runtime.text.op_parser import Entries, OpParser
from regraft.runtime.text.plain_locations import file_location
from regraft.runtime.text.scanner import (
    MAX_DEPTH,
    MOST_REMEMBERED,
    SUFFIX_NAME,
    deep_stack,
)

# The result, the name, the first operand, the others, and the tail. The tail's length is
# bounded, so that many ops on one line take linear time. What follows must not be the op's
# `loc`, nor a comment that hides it. The empty choice stops `finditer` from searching
# ahead.
_LINE = re.compile(
    rf'(?:(%{SUFFIX_NAME}) = |)("[^"]++")\(([^,)]*+)(?:, ([^)]++)|)\)'
    r"(.{0,2000}+)\n[ \t\n]*+(?![l/\r])|"
)

_Tail: TypeAlias = "tuple[Entries, Entries, int, tuple[Type, ...], Type | None]"
"""Properties, attributes, the count and the types of the operands, the result's type."""


def parse_ir(text: str | Source, name: str = "<input>") -> Operation:
    """The module in `text`, or a new one around its ops if it has anything else."""
    source = Source(text, name) if isinstance(text, str) else text
    make_room(len(source.text))
    with paused_collector(), deep_stack():
        return _Reader(source).read()


class _Head:
    """The part of an op before its regions, and the reader's state outside them."""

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
        self.groups, self.start, self.name, self.operands = reader.opening()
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
                self.alias_definitions()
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
        aliases: dict[Interned, str] = dict(
            zip(reversed(self.aliases.values()), reversed(self.aliases), strict=True)
        )
        return FileModule(module, aliases, resources, self.spellings)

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
            location=self.offset(head.start),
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
        slot by slot and spells out the usual operand counts, which makes it several
        times as fast as the general path.
        """
        offset, block, names, tails = self.offset, self.block, self._names, self._tails
        values, awaited = self.values.defined, self.values.awaited
        new, last, unlocated = object.__new__, block.last, self._unlocated
        location = ""
        for line in _LINE.finditer(self.text, self.pos):
            result, quoted, first, others, rest = line.groups()
            tail = tails.get(rest)
            if tail is None:
                if rest is None:
                    break
                text, _, location = rest.rpartition(" loc(")
                if not text or location[-1:] != ")":
                    text, location = rest, ""
                tail = tails.get(text) or self._tail(text, line.start(5))
                if tail is None:
                    break
            properties, attributes, count, inputs, output = tail
            if result is None:
                if output is not None:
                    break
            elif output is None or result in values or (awaited and result in awaited):
                break

            op = new(Operation)
            try:
                op.name = names[quoted]
                if count == 2:
                    a = values[first]
                    b = values[others]
                    if a.type is not inputs[0] or b.type is not inputs[1]:
                        break
                    op.operands = [a, b]
                    if a.uses:
                        a.add_use(op, 0)
                    else:
                        a.uses = (op,)
                    # `add_use`, inline: second operands are often used many times.
                    uses = b.uses
                    if a is b:
                        b.add_use(op, 1)
                    elif not isinstance(uses, tuple):
                        uses[op] = 1
                    elif len(uses) < FEW_USERS:
                        b.uses = uses + (op,)  # noqa: RUF005
                    else:
                        b.add_use(op, 1)
                elif count == 1:
                    a = values[first]
                    if others or a.type is not inputs[0]:
                        break
                    op.operands = [a]
                    if a.uses:
                        a.add_use(op, 0)
                    else:
                        a.uses = (op,)
                elif not count:
                    if first or others:
                        break
                    op.operands = []
                else:
                    spellings = (first, *(others or "").split(", "))
                    op.operands = [*map(values.__getitem__, spellings)]
                    if tuple([value.type for value in op.operands]) != inputs:
                        break
                    op.add_uses()
            except KeyError:
                if quoted.isprintable() and "\\" not in quoted:
                    names[quoted] = sys.intern(quoted[1:-1])
                break

            if output is None:
                op.results = ()
            else:
                values[result] = value = new(Value)
                value.type = output
                value.op = op
                value.index = 0
                value.uses = ()
                op.results = (value,)
            op.properties = properties
            op.attributes = attributes
            op.regions = ()
            op.successors = ()
            op.location = offset(line.start(2))
            op.order = 0
            op.erased = False
            op.worklist = None
            op.parent = block
            op.prev = last
            op.next = None
            if last is None:
                block.first = op
            else:
                last.next = op
            last = op
            if location:
                start = line.end(5) - len(location)
                if location[0] == "#" and location[1:-1].isidentifier():
                    unlocated.append((op, location[:-1], start))
                elif plain := file_location(location):
                    op.location = plain
                else:
                    self.pos = start - len("loc(")
                    self.trailing_location(op)
                    if self.pos != line.end():
                        block.last = last
                        return
                location = ""
        block.last = last
        self.pos = line.start()

    def _tail(self, text: str, start: int) -> _Tail | None:
        """Parse and cache a tail: the text after an op's operands, up to any `loc`."""
        if text.endswith("{") or text.startswith("[") or "//" in text:
            return None
        self.move_to(start)
        properties = self.properties()
        attributes = self.attributes()
        if self.peek() != ":":
            return None
        type = self.signature()
        if len(type.results) > 1 or self.pos != self.token_after(start + len(text)):
            return None
        if len(self._tails) > MOST_REMEMBERED:
            self._tails.clear()
        output = type.results[0] if type.results else None
        tail = (properties, attributes, len(type.inputs), type.inputs, output)
        self._tails[text] = tail
        return tail


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
