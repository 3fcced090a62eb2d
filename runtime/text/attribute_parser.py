"""Reads attributes and locations."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable

from regraft.runtime.ir import dense, literals, sparse
from regraft.runtime.ir.attributes import (
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    DenseElementsAttr,
    DictionaryAttr,
    DistinctAttr,
    FloatAttr,
    IntegerAttr,
    OpaqueAttr,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
    UnitAttr,
)
from regraft.runtime.ir.layouts import StridedLayoutAttr
from regraft.runtime.ir.locations import (
    CallSiteLoc,
    FileLoc,
    FusedLoc,
    LocationAttr,
    NameLoc,
    UnknownLoc,
)
from regraft.runtime.ir.spelling import flags
from regraft.runtime.ir.types import F64, I1, I64, FloatType, ShapedType, Type
from regraft.runtime.support.collector import make_room
from regraft.runtime.support.diagnostics import Source
from regraft.runtime.text.affine_parser import AffineParser
from regraft.runtime.text.plain_locations import read_definitions
from regraft.runtime.text.scanner import NUMBER, T, deep_stack
from regraft.runtime.text.type_parser import SYMBOL, WORD_TYPES, TypeParser

_DENSE_BODY = rf'(?:[^">/]++|{literals.STRING}|//.*+)*+'
_FILE_LOCATION = re.compile(r'"([^"\\\n]*+)":([0-9]{1,9}+):([0-9]{1,9}+)(?=\))')

# The commonest entries: a number with a type of one word, and a string without escapes.
_PLAIN_ENTRY = re.compile(
    rf"({literals.BARE_NAME}) (?:= (?:"
    r'(-?[0-9]++(?:\.[0-9]++(?:e[-+][0-9]++)?)?) : (\w++)|"([^"\\\n]*+)"'
    r")(?=[,}])|(?==))"
)
# A guess at where an entry's value ends, for `Scanner.recall`.
_ENTRY_VALUE = re.compile(
    r"=(?:[^,}(<\[/\n]{1,200}+|\([^)\n]{0,400}+\)|<[^>\n]{0,200}+>|\[[^]\n]{0,200}+\])"
    r"{1,9}+(?=[,}])"
)


class AttributeParser(TypeParser):
    """Reads everything but ops."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._distinct: dict[int, Attribute] = {}

    def attribute(self) -> Attribute:
        first = self.peek()
        if first.isdigit() or first == "-":
            return self._number()
        if first == '"':
            return StringAttr(self.string(), self._optional_type())
        if first == "#":
            return self._alias_or_dialect_attribute()
        if first == "[":
            self.descend("[")
            elements = [self.attribute() for _ in self.items("]")]
            self.ascend()
            return ArrayAttr(elements)
        if first == "{":
            self.descend("{")
            entries = self.entries()
            self.ascend()
            return DictionaryAttr(entries)
        if first == "@":
            return self._symbol_reference()
        start, word = self.pos, self.peek_word()
        if word in _KEYWORDS:
            self.expect(word)
            return _KEYWORDS[word](self, start)
        return TypeAttr(self.type("an attribute"))

    def entries(self) -> dict[str, Attribute]:
        """The rest of a dictionary, after its `{`."""
        entries: dict[str, Attribute] = {}
        for _ in self.items("}"):
            start = self.pos
            name, value = self._entry()
            if name in entries:
                raise self.error(f"the attribute '{name}' is given twice", start)
            entries[name] = value
        return entries

    def _entry(self) -> tuple[str, Attribute]:
        start = self.pos
        if plain := _PLAIN_ENTRY.match(self.text, start):
            name, number, word, string = plain.groups()
            name, self.pos = sys.intern(name), plain.end()
            if string is not None:
                return name, StringAttr(string)
            if word in WORD_TYPES:
                return name, self._typed(number, WORD_TYPES[word], plain.start(2))
            self.pos = plain.end(1) + 1
        elif not (name := self.name("an attribute's name")):
            raise self.error("an attribute's name cannot be empty", start)
        if self.peek() != "=":
            return name, UnitAttr()
        return name, self.recall(_ENTRY_VALUE, self._entry_value)

    def _entry_value(self) -> Attribute:
        self.expect("=")
        return self.attribute()

    def at_alias_definition(self) -> bool:
        name = SYMBOL.match(self.text, self.pos)
        return bool(name and re.compile(r"\s*+=").match(self.text, name.end()))

    def alias_definitions(self) -> None:
        """Read `#name = attribute` or `!name = type`, or several."""
        start = self.pos
        self.move_to(read_definitions(self.text, start, self.aliases))
        if self.pos > start:
            return
        name = self.take(SYMBOL, "an alias")
        if "." in name:
            raise self.error("an alias cannot have a '.' in its name", start)
        if name in self.aliases:
            raise self.error(f"redefinition of the alias '{name}'", start)
        self.expect("=")
        self.aliases[name] = self.attribute() if name[0] == "#" else self.type()

    def _optional_type(self) -> Type | None:
        return self.type() if self.accept(":") else None

    def _number(self) -> Attribute:
        start = self.pos
        text = self.take(NUMBER, "a number")
        type = self._optional_type() or (F64 if "." in text else I64)
        return self._typed(text, type, start)

    def _typed(self, text: str, type: Type, start: int) -> Attribute:
        number = self.checked(start, literals.read_number, text, type)
        if isinstance(type, FloatType):
            return FloatAttr.from_bits(number, type)
        return IntegerAttr(number, type)

    def _alias_or_dialect_attribute(self) -> Attribute:
        if self.at_alias():
            value: Attribute = self.alias()
            return value
        pieces = self.dialect_text()
        attribute = OpaqueAttr(*pieces, type=self._optional_type())
        if attribute not in self.spellings and not flags.in_order(str(pieces[0])):
            suffix = attribute.parts()[len(attribute.pieces) :]
            self.spellings[attribute] = (*pieces, *suffix)
        return attribute

    def _symbol_reference(self) -> Attribute:
        names: list[str] = []
        while not names or self.accept("::"):
            self.expect("@")
            names.append(self.name("a symbol's name"))
        return SymbolRefAttr(names[0], names[1:])

    def _dense(self, start: int) -> Attribute:
        opener = self.pos
        self.expect("<")
        if self.peek() == "!" or self.peek_word() in ("tensor", "vector", "memref"):
            self.pos = opener
            return self._type_first_dense(start)
        end = self.plain_string_end()
        if end and self.text.startswith(">", end):
            body, self.pos = self.text[self.pos : end], end
        else:
            body = self.take(re.compile(_DENSE_BODY), "elements")
        self.expect(">")
        self.expect(":")
        return self.checked(start, DenseElementsAttr.from_text, body, self.type())

    def _type_first_dense(self, start: int) -> Attribute:
        """`dense<tensor<2xi8> : [1 : i8, 2 : i8]>`, which MLIR has after version 22."""
        opener = self.pos
        self.descend("<")
        type = self.type()
        shape = self.checked(start, dense.static_shape, type)
        assert isinstance(type, ShapedType)
        self.expect(":")
        value = self.attribute()
        self.ascend(">")
        if not dense.is_numeric(type.element):
            self.pos = opener
            return OpaqueAttr(*self.bracketed_text(start))
        if not isinstance(value, ArrayAttr):
            return self.checked(start, DenseElementsAttr, value, type)
        elements: list[Attribute] = [value]
        for size in shape:
            rows, elements = elements, []
            for row in rows:
                if not isinstance(row, ArrayAttr) or len(row.elements) != size:
                    raise self.error("the elements do not fit the type", start)
                elements += row.elements
        return self.checked(start, DenseElementsAttr, elements, type)

    def _dense_resource(self, start: int) -> Attribute:
        if self.peek() != "<":
            raise self.expected("'<'")
        pieces = self.bracketed_text(start)
        self.expect(":")
        return OpaqueAttr(*pieces, type=self.type())

    def _sparse(self, start: int) -> Attribute:
        self.expect("<")
        body = self.take(re.compile(_DENSE_BODY), "indices and values")
        self.expect(">")
        self.expect(":")
        type = self.type()
        body = self.checked(start, sparse.canonical_body, body, type)
        return OpaqueAttr(f"sparse<{body}>", type=type)

    def _dense_array(self, start: int) -> Attribute:
        self.expect("<")
        type = self.type()
        numbers: list[int] = []
        while self.accept("," if numbers else ":"):
            at, text = self.pos, self.peek_word()
            if text in ("true", "false"):
                self.expect(text)
            elif type is I1:
                raise self.expected("'true' or 'false'")
            else:
                text = self.take(NUMBER, "a number")
            numbers.append(self.checked(at, literals.read_number, text, type))
        self.expect(">")
        return self.checked(start, DenseArrayAttr.from_bits, type, numbers)

    def _strided(self, start: int) -> Attribute:
        self.expect("<")
        self.expect("[")
        strides = [self._stride() for _ in self.items("]")]
        offset: int | None = 0
        if self.accept(","):
            self.expect("offset")
            self.expect(":")
            offset = self._stride()
        self.expect(">")
        return StridedLayoutAttr(strides, offset)

    def _stride(self) -> int | None:
        if self.accept("?"):
            return None
        return (-1 if self.accept("-") else 1) * self.natural("a stride or offset")

    def _distinct_attribute(self, start: int) -> Attribute:
        self.expect("[")
        number = self.natural("a distinct attribute's number", 64)
        self.expect("]")
        self.descend("<")
        value = UnitAttr() if self.peek() == ">" else self.attribute()
        self.ascend(">")
        if self._distinct.setdefault(number, value) is not value:
            raise self.error(f"distinct[{number}] had another value before", start)
        return DistinctAttr(number, value)

    def _location_attribute(self, start: int) -> Attribute:
        self.expect("(")
        location = self.location()
        self.expect(")")
        return location

    def location(self) -> Attribute:
        """What stands in `loc(...)`."""
        start = self.pos
        if self.peek() == '"':
            return self._file_or_name_location()
        if self.peek() == "#":
            return self.as_location(self._alias_or_dialect_attribute(), start)
        if self.accept_word("unknown"):
            return UnknownLoc()
        if self.accept_word("callsite"):
            self.descend("(")
            callee = self.location()
            if not self.accept_word("at"):
                raise self.expected("'at'")
            caller = self.location()
            self.ascend(")")
            return CallSiteLoc(callee, caller)
        if not self.accept_word("fused"):
            raise self.expected("a location")
        metadata = None
        if self.peek() == "<":
            self.descend("<")
            metadata = self.attribute()
            self.ascend(">")
        self.descend("[")
        locations = [self.location() for _ in self.items("]")]
        self.ascend()
        return FusedLoc(locations, metadata)

    def as_location(self, attribute: Attribute, start: int) -> Attribute:
        """`attribute`, if it can be a location. Any attribute of a dialect might be one."""
        if not isinstance(attribute, (LocationAttr, OpaqueAttr)):
            raise self.error("this attribute is not a location", start)
        return attribute

    def _file_or_name_location(self) -> Attribute:
        if plain := _FILE_LOCATION.match(self.text, self.pos):
            self.pos = plain.end()
            return FileLoc(sys.intern(plain[1]), int(plain[2]), int(plain[3]))
        name = self.string()
        if self.peek() == "(":
            self.descend("(")
            child = self.location()
            self.ascend(")")
            return NameLoc(name, child)
        if not self.accept(":"):
            return NameLoc(name)
        line = self.natural("a line number", 32)
        if not self.accept(":"):
            return FileLoc(name, line, None)
        column = self.natural("a column number", 32)
        if not self.accept_word("to"):
            return FileLoc(name, line, column)
        end_line = line if self.peek() == ":" else self.natural("a line number", 32)
        self.expect(":")
        return FileLoc(
            name, line, column, (end_line, self.natural("a column number", 32))
        )


# Each function is called just after its keyword, with the offset at which that keyword
# starts.
_KEYWORDS: dict[str, Callable[[AttributeParser, int], Attribute]] = {
    "true": lambda parser, start: IntegerAttr(1, I1),
    "false": lambda parser, start: IntegerAttr(0, I1),
    "unit": lambda parser, start: UnitAttr(),
    "affine_map": lambda parser, start: AffineParser(parser, start).affine_map(),
    "affine_set": lambda parser, start: AffineParser(parser, start).integer_set(),
    "array": AttributeParser._dense_array,
    "dense": AttributeParser._dense,
    "dense_resource": AttributeParser._dense_resource,
    "distinct": AttributeParser._distinct_attribute,
    "loc": AttributeParser._location_attribute,
    "sparse": AttributeParser._sparse,
    "strided": AttributeParser._strided,
}


def parse_type(text: str | Source) -> Type:
    """The type that `text` spells."""
    return _parse_whole(text, AttributeParser.type)


def parse_attribute(text: str | Source) -> Attribute:
    """The attribute that `text` spells."""
    return _parse_whole(text, AttributeParser.attribute)


def _parse_whole(text: str | Source, read: Callable[[AttributeParser], T]) -> T:
    parser = AttributeParser(Source(text) if isinstance(text, str) else text)
    make_room(len(parser.text))
    with deep_stack():
        while parser.at_alias_definition():
            parser.alias_definitions()
        found = read(parser)
    if parser.peek():
        raise parser.expected("the end of the text")
    return found
