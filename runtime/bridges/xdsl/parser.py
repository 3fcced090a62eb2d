"""xDSL's parser, with strings as MLIR has them."""

from __future__ import annotations

from contextlib import suppress

from xdsl.context import Context
from xdsl.parser import Parser
from xdsl.utils.lexer import Token
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken, MLIRTokenKind, StringLiteral


class _Lexer(MLIRLexer):
    def lex(self) -> MLIRToken:
        token = super().lex()
        if token.kind is MLIRTokenKind.BYTES_LIT:
            with suppress(UnicodeDecodeError):
                StringLiteral.from_span(token.span).bytes_contents.decode()
                return Token(MLIRTokenKind.STRING_LIT, token.span)
        return token


class Utf8Parser(Parser):
    r"""Takes `"\C3\A9"` for the string "é", from the second token on.

    That is how every printer spells it, xDSL's too. xDSL reads it as bytes, which no
    symbol, key or file name may be.
    """

    def __init__(self, context: Context, text: str, name: str = "<unknown>") -> None:
        super().__init__(context, text, name)
        self.lexer.__class__ = _Lexer
