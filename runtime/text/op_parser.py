"""Reads the pieces of an op, however they are spaced, and a file's resources."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from regraft.runtime.ir import EMPTY_PROPERTIES, NO_ATTRIBUTES, Block, Operation, Value
from regraft.runtime.ir.attributes import Attribute, DictionaryAttr
from regraft.runtime.ir.locations import LocationAttr, offsets_in
from regraft.runtime.ir.types import FunctionType
from regraft.runtime.support.diagnostics import RegraftError, Source
from regraft.runtime.text.attribute_parser import AttributeParser
from regraft.runtime.text.names import BlockNames, Group, ValueNames
from regraft.runtime.text.plain_locations import ALIAS
from regraft.runtime.text.scanner import SUFFIX_NAME
from regraft.runtime.text.type_parser import SYMBOL

Entries: TypeAlias = "Mapping[str, Attribute]"

_VALUE = re.compile(rf"%{SUFFIX_NAME}")
_USE = re.compile(rf"%{SUFFIX_NAME}(?:#[0-9]{{1,9}}+)?")
_PLAIN_OPENING = re.compile(
    rf'(?:({_VALUE.pattern})(?::([1-9][0-9]{{0,8}}+))? = )?"([\w.]++)"'
    rf"\(((?:{_USE.pattern}(?:, (?=%)|(?=\))))*+)\)"
)
_LABEL = re.compile(rf"\^{SUFFIX_NAME}")
_PLAIN_ARGUMENT = re.compile(rf"(%{SUFFIX_NAME}): (?=[^\s/])")
_LOCATION_ALIAS = re.compile(rf"loc\(({ALIAS})\)")

# `Scanner.recall` skips text that it has parsed before. These guess how far such text goes.
_PROPERTIES = re.compile(r"<\{[^}\n]{0,1000}+\}>")
_ATTRIBUTES = re.compile(r"\{[^}\n]{0,1000}+\}")
_NAMED_LOCATION = re.compile(rf'loc\((?:unknown|"[^"\\\n]*+"(?:\({ALIAS}\))?)\)')
_SIGNATURE = re.compile(r":(?:[^\n/ ]{1,200}+| (?!loc\()){1,200}+(?=\n| loc\()")


class CustomSyntax(RegraftError):
    """The text has an op in custom syntax, which only its dialect can read."""


class OpParser(AttributeParser):
    """Reads all of an op but its regions."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.offset = offsets_in(source)
        self.values = ValueNames(self)
        # A location's alias may be defined after its use. Each entry is the op or
        # argument that waits for an alias, the alias's name, and the offset of the use.
        self._unlocated: list[tuple[Operation | Value, str, int]] = []

    def opening(self) -> tuple[list[Group], int, str, list[tuple[int, str]]]:
        """An op's results, where its name is, the name, and its operands."""
        plain = _PLAIN_OPENING.match(self.text, self.pos)
        if plain is None:
            return self._result_groups(), self.pos, self._op_name(), self._operands()
        result, count, name, uses = plain.groups()
        groups = [(result, int(count or 1), self.pos)] if result else []
        operands, start = [], plain.start(4)
        for use in uses.split(", ") if uses else ():
            operands.append((start, use))
            start += len(use) + len(", ")
        self.move_to(plain.end())
        return groups, plain.start(3) - 1, sys.intern(name), operands

    def _result_groups(self) -> list[Group]:
        """The name, count and offset of each group in `%a, %b:2 =`, if that is next."""
        groups = []
        if self.peek() == "%":
            for _ in self.items("="):
                start = self.pos
                name = self.take(_VALUE, "a result's name")
                count = self.natural("a number of results") if self.accept(":") else 1
                if not count:
                    raise self.error(f"'{name}' must name at least one result", start)
                groups.append((name, count, start))
        return groups

    def _op_name(self) -> str:
        start = self.pos
        if self.peek() != '"':
            if word := self.peek_word():
                message = f"'{word[:100]}' is not in generic form"
                raise CustomSyntax(self.error(message).diagnostics)
            raise self.expected("an op")
        name = self.string()
        if not name or "\0" in name:
            raise self.error("an op's name cannot be empty or hold a null", start)
        return sys.intern(name)

    def _operands(self) -> list[tuple[int, str]]:
        """The offset and spelling of each operand."""
        self.expect("(")
        return [(self.pos, self.take(_USE, "a value")) for _ in self.items(")")]

    def successors(self, blocks: BlockNames) -> list[Block]:
        if not self.accept("["):
            return []
        found: list[Block] = []
        while not found or self.accept(","):
            start = self.pos
            found.append(blocks.use(self.take(_LABEL, "a block"), start))
        self.expect("]")
        return found

    def properties(self) -> Entries:
        if self.peek() != "<":
            return NO_ATTRIBUTES
        return self.recall(_PROPERTIES, self._properties)

    def _properties(self) -> Entries:
        self.expect("<")
        entries: Entries
        if self.accept("{"):
            entries = self.entries()
        else:
            start, value = self.pos, self.attribute()
            if not isinstance(value, DictionaryAttr):
                raise self.error("an op's properties must be a dictionary", start)
            entries = dict(value.entries)
        self.expect(">")
        return entries or EMPTY_PROPERTIES

    def attributes(self) -> Entries:
        if self.peek() != "{":
            return NO_ATTRIBUTES
        return self.recall(_ATTRIBUTES, self._attributes)

    def _attributes(self) -> Entries:
        self.expect("{")
        return self.entries() or NO_ATTRIBUTES

    def signature(self) -> FunctionType:
        """The types of the operands and results, from the `:`."""
        return self.recall(_SIGNATURE, self._signature)

    def _signature(self) -> FunctionType:
        self.expect(":")
        start = self.pos
        type = self.type("the op's type")
        if not isinstance(type, FunctionType):
            raise self.error("an op's type must be like '(i32, i32) -> i32'", start)
        return type

    def block_header(self, blocks: BlockNames) -> Block:
        """The block that `^name(%argument: type, ...):` starts."""
        start = self.pos
        block = blocks.define(self.take(_LABEL, "a block's name"), start)
        if self.accept("("):
            for _ in self.items(")"):
                start = self.pos
                if plain := _PLAIN_ARGUMENT.match(self.text, start):
                    name, self.pos = plain[1], plain.end()
                else:
                    name = self.take(_VALUE, "an argument's name")
                    self.expect(":")
                argument = block.add_argument(self.type(), self.offset(start))
                [block.arguments[-1]] = self.values.define(name, [argument], start)
                self.trailing_location(block.arguments[-1])
        self.expect(":")
        return block

    def trailing_location(self, owner: Operation | Value) -> None:
        """Give `owner` the `loc(...)` that is next, if one is."""
        if self.peek() != "l":
            return
        if plain := _LOCATION_ALIAS.match(self.text, self.pos):
            self._unlocated.append((owner, plain[1], plain.start(1)))
            self.move_to(plain.end())
        elif _NAMED_LOCATION.match(self.text, self.pos):
            _locate(owner, self.recall(_NAMED_LOCATION, self.attribute))
        elif self.accept_word("loc"):
            self.expect("(")
            if self.at_alias():
                start = self.pos
                self._unlocated.append((owner, self.take(SYMBOL, "an alias"), start))
            else:
                _locate(owner, self.location())
            self.expect(")")

    def resolve_locations(self) -> None:
        """Set the locations that were written as aliases, now that all are defined."""
        aliases = self.aliases
        for owner, name, start in self._unlocated:
            location = aliases.get(name)
            if type(owner) is Operation and isinstance(location, LocationAttr):
                owner.location = location
            else:
                _locate(owner, self.as_location(self.alias_value(name, start), start))

    def resources(self) -> str:
        """The text of `{-# section: {group: {key: value, ...}, ...}, ... #-}`."""
        start = self.pos
        self.expect("{-#")
        while not self.text.startswith("#-}", self.pos):
            if self.peek_word() not in ("dialect_resources", "external_resources"):
                raise self.expected("'dialect_resources' or 'external_resources'")
            for _ in self._resource_entries():
                for _ in self._resource_entries():
                    self.name("a resource's name")
                    self.expect(":")
                    if end := self.plain_string_end():
                        self.move_to(end)
                    elif not (self.accept_word("true") or self.accept_word("false")):
                        self.string()
            if not self.text.startswith("#-}", self.pos) and not self.accept(","):
                raise self.expected("',' or '#-}'")
        text = self.text[start : self.pos + len("#-}")]
        self.expect("#-}")
        return text

    def _resource_entries(self) -> Iterator[None]:
        self.name("a name")
        self.expect(":")
        self.expect("{")
        return self.items("}")


def _locate(owner: Operation | Value, location: Attribute) -> None:
    if isinstance(owner, Operation):
        owner.location = location
    else:
        owner._location = location
