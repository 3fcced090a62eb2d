"""Reads types, and the dialect text and aliases that attributes have too."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from regraft.runtime.ir import literals
from regraft.runtime.ir.affine import AffineMapAttr
from regraft.runtime.ir.attributes import Attribute, OpaqueAttr
from regraft.runtime.ir.interning.objects import Interned, Part
from regraft.runtime.ir.layouts import StridedLayoutAttr
from regraft.runtime.ir.spelling.floats import FORMATS
from regraft.runtime.ir.types import (
    DYNAMIC,
    ComplexType,
    FloatType,
    FunctionType,
    IndexType,
    IntegerType,
    MemRefType,
    NoneType,
    OpaqueType,
    Signedness,
    TensorType,
    TokenType,
    TupleType,
    Type,
    VectorType,
)
from regraft.runtime.support.diagnostics import Source, did_you_mean
from regraft.runtime.text.scanner import BARE_NAME, SUFFIX_NAME, Scanner

SYMBOL = re.compile(rf"[#!]{SUFFIX_NAME}")

# A guess at where a type with a body ends, for `Scanner.recall`.
_BRACKETED = re.compile(
    r"[\w!.]{1,99}+<[^<>\n]{0,200}+(?:<[^<>\n]{0,200}+>[^<>\n]{0,200}+){0,4}+>"
)
_SIZE = re.compile(r"[0-9]++")
_BODY_TOKEN = rf'{literals.STRING}|->|[#!]{SUFFIX_NAME}|[][<>(){{}}"]'
_CLOSERS = {"<": ">", "(": ")", "[": "]", "{": "}"}
_SIGNEDNESS: dict[str, Signedness] = {"i": "signless", "si": "signed", "ui": "unsigned"}
_CONTAINERS = ("tensor", "vector", "memref", "complex", "tuple")

# The types that are one word. Each integer type is added when it is first read.
WORD_TYPES: dict[str, Type] = {name: FloatType(name) for name in FORMATS}
WORD_TYPES.update(index=IndexType(), none=NoneType(), token=TokenType())


class TypeParser(Scanner):
    """The half of the parser that reads types. Some hold attributes."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        # Names start with `!` for types and `#` for attributes.
        self.aliases: dict[str, Any] = {}
        # For each term that has several spellings, the first one in this text. An empty
        # sequence means the usual spelling.
        self.spellings: dict[Interned, Sequence[Part]] = {}

    def attribute(self) -> Attribute:
        raise NotImplementedError

    def type(self, what: str = "a type") -> Type:
        start = self.pos
        word = self.peek_word()
        if word in WORD_TYPES:
            self.move_to(start + len(word))
            return WORD_TYPES[word]
        if word in _CONTAINERS:
            return self.recall(_BRACKETED, self._container)
        if self.peek() == "(":
            return FunctionType(*self.function_type())
        if self.peek() == "!":
            if self.at_alias():
                return self.alias()  # type: ignore[no-any-return]
            return self.recall(_BRACKETED, self._dialect_type)
        prefix = word.rstrip("0123456789")
        if prefix not in _SIGNEDNESS or prefix == word:
            raise self.expected(what)
        width = self.checked(start, literals.read_natural, word[len(prefix) :])
        WORD_TYPES[word] = self.checked(start, IntegerType, width, _SIGNEDNESS[prefix])
        return self.type()

    def _dialect_type(self) -> Type:
        pieces = self.dialect_text()
        type = OpaqueType(*pieces)
        self.spellings.setdefault(type, pieces)
        return type

    def function_type(self) -> tuple[list[Type], list[Type]]:
        """The inputs and results of `(...) -> ...`."""
        inputs = self._type_list("(", ")")
        self.expect("->")
        if self.peek() == "(":
            return inputs, self._type_list("(", ")")
        return inputs, [self.type()]

    def _type_list(self, opener: str, closer: str) -> list[Type]:
        self.descend(opener)
        types = [self.type() for _ in self.items(closer)]
        self.ascend()
        return types

    def _container(self) -> Type:
        start, keyword = self.pos, self.take(BARE_NAME, "a type")
        if keyword == "tuple":
            return TupleType(self._type_list("<", ">"))
        self.descend("<")
        found: Type
        if keyword == "complex":
            found = self.checked(start, ComplexType, self.type())
        elif keyword == "vector":
            scalable: list[int] = []
            shape = self._shape(scalable)
            found = self.checked(start, VectorType, shape, self.type(), scalable)
        elif keyword == "tensor":
            shape, element = self._shape(), self.type()
            encoding = self.attribute() if self.accept(",") else None
            found = self.checked(start, TensorType, shape, element, encoding)
        else:
            shape, element = self._shape(), self.type()
            found = self.checked(
                start, MemRefType, shape, element, *self._memref_extras()
            )
        self.ascend(">")
        return found

    def _shape(self, scalable: list[int] | None = None) -> list[int] | None:
        """Read a shape. Sizes like `[4]` need `scalable`, which collects their indices."""
        if self.accept("*"):
            self.expect("x")
            return None
        sizes: list[int] = []
        while True:
            if self.accept("?"):
                sizes.append(DYNAMIC)
            elif self.peek().isdigit():
                sizes.append(self._size())
            elif scalable is not None and self.accept("["):
                scalable.append(len(sizes))
                sizes.append(self._size())
                self.expect("]")
            else:
                return sizes
            self.expect("x")

    def _size(self) -> int:
        return self.checked(self.pos, literals.read_natural, self.take(_SIZE, "a size"))

    def _memref_extras(self) -> tuple[Attribute | None, Attribute | None]:
        """The layout and the memory space. A dialect attribute alone is the space."""
        if not self.accept(","):
            return None, None
        start = self.pos
        first = self.attribute()
        is_layout = isinstance(first, AffineMapAttr | StridedLayoutAttr)
        if not self.accept(","):
            return (first, None) if is_layout else (None, first)
        if not is_layout and not isinstance(first, OpaqueAttr):
            raise self.error("expected a layout before the memory space", start)
        return first, self.attribute()

    def at_alias(self) -> bool:
        """Whether an alias is next: a name with neither a dot nor a body."""
        found = SYMBOL.match(self.text, self.pos)
        if found is None:
            return False
        return "." not in found[0] and not self.text.startswith("<", found.end())

    def alias(self) -> Any:
        """The type or attribute that the next alias stands for."""
        start = self.pos
        return self.alias_value(self.take(SYMBOL, "an alias"), start)

    def alias_value(self, name: str, start: int) -> Any:
        if name not in self.aliases:
            hint = (
                did_you_mean(name[:100], self.aliases)
                if len(self.aliases) < 1000
                else ""
            )
            raise self.error(f"undefined alias '{name}'{hint}", start)
        return self.aliases[name]

    def dialect_text(self) -> list[Part]:
        """The pieces of `#dialect.name<...>` or `!dialect.name<...>`."""
        start = self.pos
        name = self.take(SYMBOL, "a dialect's type or attribute")
        if not re.fullmatch(r"[A-Za-z_][\w$]*+", name[1:].partition(".")[0]):
            raise self.error(f"'{name}' does not start with a dialect's name", start)
        if not self.text.startswith("<", start + len(name)):
            return [name]
        return self.bracketed_text(start)

    def bracketed_text(self, start: int) -> list[Part]:
        """The text from `start` to the `>` that closes the next `<`, aliases resolved."""
        text = self.text
        pieces: list[Part] = []
        closers: list[str] = []
        for found in re.compile(_BODY_TOKEN).finditer(text, self.pos):
            token = found[0]
            if token in _CLOSERS:
                closers.append(_CLOSERS[token])
            elif token in self.aliases and not text.startswith("<", found.end()):
                pieces += (text[start : found.start()], self.aliases[token])
                start = found.end()
            elif token == '"':
                raise self.error("this string is not closed", found.start())
            elif len(token) == 1:
                if token != (closer := closers.pop()):
                    raise self.error(
                        f"expected '{closer}', found '{token}'", found.start()
                    )
                if not closers:
                    self.move_to(found.end())
                    return [*pieces, text[start : found.end()]]
        raise self.error("this '<' is not closed")
