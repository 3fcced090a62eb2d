"""The `%value` and `^block` names in a text of any syntax, and how to change them.

No dialect's syntax is parsed here. The tool that read the text has given each op and each
block argument its place in it, and the names stand at those places.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

from regraft.runtime.ir import Block, Operation, Region, Value
from regraft.runtime.ir.literals import STRING
from regraft.runtime.ir.locations import Location, Offset, place_of
from regraft.runtime.text.naming import Named, Names, blocks_of, result_list
from regraft.runtime.text.scanner import SUFFIX_NAME

_STRING_OR_COMMENT = re.compile(rf"{STRING}|//.*+")
_VALUE = re.compile(rf"%{SUFFIX_NAME}")
_GROUP = re.compile(rf"({_VALUE.pattern})(?:\s*+:\s*+([0-9]{{1,9}}+))?")
# It matches lists of operands too, so that the search does not start over inside them.
_LIST = re.compile(
    rf"{_GROUP.pattern}(?:\s*+,\s*+{_GROUP.pattern})*+(?P<is>\s*+=\s*+)?"
)
_LABEL = re.compile(rf"(\^{SUFFIX_NAME})\s*+(?:\(\s*+\)\s*+)?[:(]\s*+")
_TOKEN = re.compile(rf"{STRING}|(%{SUFFIX_NAME}(?:#[0-9]++)?|\^{SUFFIX_NAME})")
# After one of these marks, a `loc(...)` is an attribute, or the value of an alias.
_LOCATION = re.compile(r"(?:([=,\[(<])\s*+)?\bloc\s*+\(")
# How far back along its line the start of an op is looked for.
_FURTHEST = 2000
_PARENTHESIS = re.compile(r"[()]")


def without_locations(text: str, *, in_attributes: bool = False) -> str:
    """`text` with blanks for the `loc(...)` of its ops and arguments.

    Whatever reads that gives them their places in the text as their locations.
    """
    if not re.search(r"loc\s*\(", text):
        return text
    bare, pieces, done, at = _bare(text), [], 0, 0
    while found := _LOCATION.search(bare, at):
        depth, at = 1, found.end()
        while depth and (mark := _PARENTHESIS.search(bare, at)):
            depth, at = depth + (1 if mark[0] == "(" else -1), mark.end()
        if in_attributes or not found[1]:
            lines = text[found.start() : at].split("\n")
            pieces.append(text[done : found.start()])
            pieces.append("\n".join(" " * len(line) for line in lines))
            done = at
    return "".join([*pieces, text[done:]])


def _bare(text: str) -> str:
    """`text` with blanks for its comments, and for what its strings hold."""

    def blank(found: re.Match[str]) -> str:
        size = found.end() - found.start()
        return " " * size if found[0][0] == "/" else '"'.ljust(size - 1) + '"'

    return _STRING_OR_COMMENT.sub(blank, text)


class WrittenNames:
    """The names in `text`, whose ops and arguments have their places in `module`.

    `starts` has the offset of each op. An op or a value that the text only implies, such
    as a loop's terminator, has no offset and no name. One name may define arguments of
    several regions, as in `stablehlo.while`. `tied` maps the later ones to the first.
    """

    def __init__(self, text: str, module: Operation) -> None:
        self.names: Names = {}
        self.starts: dict[Operation, int] = {}
        self.tied: dict[Value, Value] = {}
        self._text = text
        self._lines = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        # By offset: each name of an argument or a block, and each list of results' end.
        self._definitions: dict[int, Named] = {}
        self._results: dict[int, tuple[int, Operation]] = {}
        bare = _bare(text)
        lists = {found.end(): found for found in _LIST.finditer(bare) if found["is"]}
        ops, taken = module.walk(), set()
        for op in ops:
            start = self._offset(op.location)
            if start is not None and start not in taken:
                taken.add(start)
                found = lists.get(start)
                if op.results and not found:
                    found = self._list_before(op, start, bare)
                if found and found.start() not in self._results:
                    start = found.start()
                    self._name_results(op, start, bare[start : found.start("is")])
                self.starts[op] = start
        labels = {found.end(): found for found in _LABEL.finditer(bare)}
        for op in ops:
            for block in blocks_of(op) if op.regions else ():
                self._name_block(block, bare, labels)

    def _offset(self, location: Location) -> int | None:
        if isinstance(location, Offset):
            return int(location)
        place = place_of(location)
        if place is None or not 0 < place.line < len(self._lines):
            return None
        return self._lines[place.line - 1] + place.column - 1

    def _list_before(self, op: Operation, at: int, bare: str) -> re.Match[str] | None:
        """The results of an op whose parser puts its location after its name."""
        line = self._lines[bisect_left(self._lines, at + 1) - 1]
        words = bare[max(line, at - _FURTHEST) : at]
        found = _LIST.match(bare, at - len(words.lstrip()))
        if found and found["is"] and bare.startswith(op.name, found.end()):
            return found
        return None

    def _name_results(self, op: Operation, start: int, written: str) -> None:
        names = [written]
        if ":" in written or "," in written:
            names.clear()
            for name, digits in _GROUP.findall(written):
                count = min(int(digits or 1), len(op.results) + 1)
                names += [f"{name}#{n}" for n in range(count)] if count > 1 else [name]
        if len(names) == len(op.results):
            self.names.update(zip(op.results, names, strict=True))
            self._results[start] = start + len(written), op

    def _name_block(
        self, block: Block, bare: str, labels: dict[int, re.Match[str]]
    ) -> None:
        starts = [self._offset(argument.location) for argument in block.arguments]
        for argument, start in zip(block.arguments, starts, strict=True):
            if start is not None and (name := _VALUE.match(bare, start)):
                self.names[argument] = name[0]
                first = self._definitions.setdefault(start, argument)
                if first is not argument and isinstance(first, Value):
                    self.tied[argument] = first
        if not starts and block.first:
            starts.append(self.starts.get(block.first))
        if starts and (label := labels.pop(starts[0] or 0, None)):
            self.names[block] = label[1]
            self._definitions[label.start()] = block

    def renamed(self, names: Names) -> str:
        """The text, with `names` for the values and blocks. Lines keep their numbers.

        This is for text that a tool has printed. A name that stands for nothing, as it
        may in a dialect's attribute, is left alone.
        """
        text, done = self._text, 0
        pieces: list[str] = []
        ops = sorted(self.starts, key=self.starts.__getitem__)
        starts = [self.starts[op] for op in ops]
        uses = _Uses(self.names)
        region, label_end = None, 0
        for token in _TOKEN.finditer(text):
            start, end = token.span()
            if token[1] is None or start < done:
                continue
            if start in self._results:
                end, op = self._results[start]
                name = result_list([names[result] for result in op.results])
            else:
                thing = self._definitions.get(start)
                if isinstance(thing, Block):
                    region, label_end = thing.parent, text.find("\n", start)
                elif thing is None and region and start < label_end:
                    # MLIR lists a block's predecessors in a comment after its label.
                    thing = uses.block(region, token[1])
                if thing is None and (index := bisect_left(starts, start)):
                    thing = uses.find(ops[index - 1], token[1])
                if thing is None:
                    continue
                name = names[thing]
            pieces += text[done:start], name
            done = end
        return "".join([*pieces, text[done:]])


class _Uses:
    """Says what a name stands for where it is used."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._known: dict[Operation | Region, dict[str | None, Named]] = {}

    def find(self, last: Operation, name: str) -> Named | None:
        """What `name` means to `last`, the last op to start, or to an op around it."""
        op: Operation | None = last
        while op is not None:
            if op not in self._known:
                self._known[op] = {self._names.get(it): it for it in _mentioned(op)}
            if found := self._known[op].get(name):
                return found
            op = op.parent_op
        return None

    def block(self, region: Region, label: str) -> Named | None:
        if region not in self._known:
            blocks = region.blocks
            self._known[region] = {self._names.get(b, "^bb0"): b for b in blocks[::-1]}
        return self._known[region].get(label)


def _mentioned(op: Operation) -> Iterator[Value | Block]:
    """What the text of `op` may name, outside its regions."""
    for region in op.regions:
        yield from region.first.arguments if region.first else ()
    yield from op.operands
    yield from op.successors
