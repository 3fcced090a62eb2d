"""xDSL's parser, with types and attributes as MLIR has them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import StringIO
from typing import Any, ClassVar

from xdsl.context import Context
from xdsl.dialects import builtin
from xdsl.ir import Attribute
from xdsl.ir.affine import AffineMap, AffineSet
from xdsl.parser import Parser, ParserState
from xdsl.utils.lexer import Input, Token
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken, MLIRTokenKind, StringLiteral

from regraft.runtime.bridges.xdsl import floats
from regraft.runtime.bridges.xdsl.affine_expressions import ExactAffineParser
from regraft.runtime.bridges.xdsl.elements import Storage, as_floats
from regraft.runtime.bridges.xdsl.printer import ExactPrinter
from regraft.runtime.ir import literals
from regraft.runtime.ir.types import FloatType

_NUMBERS = (MLIRTokenKind.INTEGER_LIT, MLIRTokenKind.FLOAT_LIT, MLIRTokenKind.MINUS)
_DENSE_BODY = re.compile(rf'<((?:[^">/]++|{literals.STRING}|//.*+)*+)>')
# Strings are matched only to pass over them.
_MENTION = re.compile(
    rf"{literals.STRING}|([#!][A-Za-z_$-][\w$-]*+)(?![.<])|\b(dense_resource)\s*+<"
)
_LONGEST_EXPANSION = 100_000


class _Lexer(MLIRLexer):
    # xDSL's own pattern takes exponential time over a string that is not closed.
    _unescaped_characters_regex = re.compile(
        r'"(?:[^"\\\n\v\f]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+"'
    )

    def lex(self) -> MLIRToken:
        token = super().lex()
        # Every printer spells "é" as "\C3\A9". xDSL reads that as bytes, which no symbol,
        # key or file name may be.
        if token.kind is MLIRTokenKind.BYTES_LIT:
            with suppress(UnicodeDecodeError):
                StringLiteral.from_span(token.span).bytes_contents.decode()
                return Token(MLIRTokenKind.STRING_LIT, token.span)
        return token


class Utf8Parser(Parser):
    """Reads strings, floats, `dense<>`, affine maps and aliases as MLIR does.

    `ExactPrinter` gives back what this has read.
    """

    longest_splat: ClassVar[int] = 4096
    """Up to this many bytes, a splat has each of its elements, as is usual in xDSL.

    Ops count on that for short lists such as strides. A longer splat has only one.
    """

    def __init__(self, context: Context, text: str, name: str = "<unknown>") -> None:
        super().__init__(context, "", name)
        self._resume_from(ParserState(_Lexer(Input(text, name))))

    @contextmanager
    def _faults_at(self, start: int) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            self.raise_error(str(error), start)

    # Floats.

    def parse_optional_builtin_int_or_float_attr(
        self,
    ) -> builtin.IntegerAttr | builtin.FloatAttr | None:
        if self._current_token.kind not in _NUMBERS:
            return super().parse_optional_builtin_int_or_float_attr()
        start, text = self.pos, self._number_text()
        type: Attribute = builtin.f64 if "." in text else builtin.i64
        if self._parse_optional_token(MLIRTokenKind.COLON):
            type = self.parse_type()
        with self._faults_at(start):
            if isinstance(type, builtin.AnyFloat):
                value = self._float(_float_bits(text, type), type)
                # The constructor would round the value again.
                return builtin.FloatAttr.new([builtin.FloatData(value), type])
            if "." in text or not isinstance(
                type, builtin.IntegerType | builtin.IndexType
            ):
                raise ValueError(f"this number is not a value of '{type}'")
            number = literals.read_natural(text.removeprefix("-"))
            return builtin.IntegerAttr(-number if text[0] == "-" else number, type)

    def _float(self, bits: int, type: builtin.AnyFloat) -> float:
        return floats.from_bits(bits, type)

    def _number_text(self) -> str:
        sign = "-" if self._parse_optional_token(MLIRTokenKind.MINUS) else ""
        if (token := self._parse_optional_token_in(_NUMBERS[:2])) is None:
            self.raise_error("expected a number")
        return sign + token.text

    def _parse_builtin_densearray_attr(self) -> builtin.DenseArrayBase | None:
        start = self.pos
        self.parse_punctuation("<", " in dense array")
        type = self.parse_optional_type()
        if not isinstance(type, builtin.AnyFloat):
            self._resume_from(start)
            return super()._parse_builtin_densearray_attr()
        data = bytearray()
        while self.parse_optional_punctuation("," if data else ":"):
            with self._faults_at(self.pos):
                bits = _float_bits(self._number_text(), type)
            data += bits.to_bytes(type.size, "little")
        self.parse_punctuation(">", " in dense array")
        return builtin.DenseArrayBase(type, builtin.BytesAttr(bytes(data)))

    # Dense elements.

    def parse_dense_int_or_fp_elements_attr(
        self, type: builtin.RankedStructure[builtin.AnyDenseElement] | None
    ) -> builtin.DenseIntOrFPElementsAttr:
        start = self.pos
        if (body := _DENSE_BODY.match(self.lexer.input.content, start)) is None:
            self.raise_error("expected elements between '<' and '>'")
        self._resume_from(body.end())
        if type is None:
            self.parse_punctuation(":", " in dense attribute")
            type = self._parse_dense_literal_type()
        with self._faults_at(start):
            storage = Storage(type.get_shape(), type.get_element_type())
            data = storage.read(body[1], self.longest_splat)
        return builtin.DenseIntOrFPElementsAttr(type, builtin.BytesAttr(data))

    # Affine maps and sets.

    def parse_affine_map(self) -> AffineMap:
        return ExactAffineParser(self._parser_state).parse_affine_map()

    def parse_affine_set(self) -> AffineSet:
        return ExactAffineParser(self._parser_state).parse_affine_set()

    # The types and attributes of dialects that xDSL lacks, which it keeps as text.

    def _parse_dialect_type_or_attribute_body(
        self,
        attr_name: str,
        is_type: bool,
        is_opaque: bool,
        starting_opaque_pos: int | None,
    ) -> Any:
        start, bracketed = self.pos, self._current_token.kind is MLIRTokenKind.LESS
        found = super()._parse_dialect_type_or_attribute_body(
            attr_name, is_type, is_opaque, starting_opaque_pos
        )
        if not isinstance(found, builtin.UnregisteredAttr):
            return found
        with self._faults_at(start):
            body = self._without_aliases(found.value.data)
        if bracketed and not body:
            # xDSL would print `#a.b<>` as `#a.b`. `#a<b<>>` is the same to MLIR.
            is_opaque, body = True, "<>"
        return type(found)(found.attr_name, is_type, is_opaque, body)

    def _without_aliases(self, body: str) -> str:
        """`body` with the values of its aliases, since xDSL prints no definitions."""
        added = 0

        def value(mention: re.Match[str]) -> str:
            nonlocal added
            name = mention[1]
            if name in self.attribute_aliases:
                stream = StringIO()
                ExactPrinter(stream).print_attribute(self.attribute_aliases[name])
                added += stream.tell()
                if added > _LONGEST_EXPANSION:
                    raise ValueError("the aliases in here are too long to write out")
                return stream.getvalue()
            if name and re.search(
                rf"{re.escape(name)}\s*+=", self.lexer.input.content[self.pos :]
            ):
                raise ValueError(f"the alias '{name}' is defined after this use")
            return mention[0]

        body = _MENTION.sub(value, body)
        if any(mention[2] for mention in _MENTION.finditer(body)):
            raise ValueError("it would lose the resource that is named in here")
        return body


def _float_bits(text: str, type: builtin.AnyFloat) -> int:
    return literals.read_number(as_floats(text), FloatType(type.name))
