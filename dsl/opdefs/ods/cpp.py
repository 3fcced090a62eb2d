"""Parsing the C++ expressions that ODS records hold.

An expression is respelled token by token as Python, so that Python's parser can read it
and `match` statements can take it apart. The tree is never run. For example:

    ::llvm::isa<::mlir::IndexType>($_self)      isa("IndexType", _self)
    !a && b->c()                                ~a and b.c()
    ::mlir::arith::FastMathFlags::none          arith.FastMathFlags.none
    [&](Type t) { return f({1, 2}); }           (lambda t: f([1, 2]))
"""

from __future__ import annotations

import ast
import keyword
import re

_TOKEN = re.compile(
    r"""(?P<space> \s+ | /\*[\w\s=]*\*/ )
      | (?P<string> "(?:[^"\\\n]|\\["\\nt])*" )
      | \[&?\]\( [\w:\s]*? (?P<parameter> \b\w+ ) \) \s* \{ \s* return\b
      | (?P<number> 0[xX][\da-fA-F]+ | (?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)? ) [uUlLfF]*
      | (?P<name> (?:::|\$)? [A-Za-z_]\w* (?:::\w+)* ) (?: <(?P<types> [\w:,\s]+ )>\( )?
      | (?P<symbol> ;\s*\} | && | \|\| | -> | [!=<>]= | [-!<>(){}\[\],.|] )
    """,
    re.VERBOSE | re.ASCII,
)
_SYMBOLS = {"&&": "and", "||": "or", "!": "~", "->": ".", "{": "[", "}": "]"}
_WORDS = {"true": "True", "false": "False"}


def short_name(name: str) -> str:
    """A qualified name without the namespaces that authors are free to leave out."""
    return re.sub(r"^(::)?(mlir::|llvm::|std::)?", "", name.strip())


def identifier(name: str) -> str:
    """How a C++ identifier is spelled in the tree."""
    return f"_{name}" if keyword.iskeyword(name) else name


def parse(code: str) -> ast.expr | None:
    """The tree of the expression `code`, or None if this module cannot parse it."""
    code = code.strip().removesuffix(";")
    tokens = []
    position = 0
    while position < len(code):
        token = _TOKEN.match(code, position)
        if token is None:
            return None
        tokens.append(_respell(token))
        position = token.end()
    try:
        return ast.parse(" ".join(tokens).strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _respell(token: re.Match[str]) -> str:
    if name := token["name"]:
        parts = short_name(name.removeprefix("$")).split("::")
        name = _WORDS.get(name) or ".".join(map(identifier, parts))
        if types := token["types"]:
            return f"{name}({','.join(map(short_name, types.split(',')))!r},"
        return name
    if parameter := token["parameter"]:
        return f"(lambda {identifier(parameter)}:"
    if symbol := token["symbol"]:
        return ")" if symbol.startswith(";") else _SYMBOLS.get(symbol, symbol)
    return token["string"] or token["number"] or ""


def literal(node: ast.expr | None) -> object:
    """The value of a literal number, bool, string or list of those; otherwise None."""
    match node:
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(value) | float(value))):
            return -value
        case ast.List(elements):
            values = [literal(element) for element in elements]
            return None if None in values else values
        case ast.Call(ast.Name("ArrayRef" | "SmallVector"), [_, ast.List() as items]):
            return literal(items)
        case ast.Call(ast.Name("static_cast"), [ast.Constant("int64_t"), number]):
            return literal(number)
    return None
