"""The text of a term, with the same spaces however its dialects' parts were written.

`#toy.pair<1,2>` and `#toy.pair< 1, 2 >` are one attribute, which holds the spelling that
was read first. Only the dialect knows where it prints spaces, so these are put where
MLIR's own dialects mostly have them.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from functools import lru_cache

from regraft.runtime.ir.attributes import OpaqueAttr
from regraft.runtime.ir.interning.objects import MOST_REPEATED, Interned, Part, expand
from regraft.runtime.ir.spelling import flags
from regraft.runtime.ir.spelling.opaque import TOKEN
from regraft.runtime.ir.types import OpaqueType

# Marks that are two tokens, but must stay together.
_MARKS = frozenset(("->", "::", "=="))
_SPACED = frozenset(("=", "->", "==", ":", "+"))
# The types that are printed like `array<4 x i8>`, and not like `tensor<4xi8>`.
_SPACED_SHAPES = ("llvm.array", "array", "spirv.array", "spirv.matrix")
# For each of these names, the mark that has no spaces around it inside its `<...>`.
_TIGHT = {"spirv.array": "=", "spirv.rtarray": "=", "quant.uniform": ":"}
# For each of these names, the bracket that has a space before it, as in
# `func<i32 (i8)>`.
_LOOSE = {"llvm.func": "(", "func": "(", "spirv.struct": "["}
_LONGEST_REMEMBERED = 1000


def evenly_spaced(term: Interned) -> str:
    """The text of `term`, whichever of its spellings happened to be read first."""
    if expand(term, MOST_REPEATED) is None:
        return str(term)
    return expand(term, math.inf, _parts) or ""


def _parts(term: Interned) -> Sequence[Part]:
    if not isinstance(term, OpaqueAttr | OpaqueType) or term.name == "sparse":
        return term.parts()
    text = "".join(
        piece if isinstance(piece, str) else expand(piece, math.inf) or ""
        for piece in term.pieces
    )
    respace = _remembered if len(text) <= _LONGEST_REMEMBERED else _respaced
    return (respace(text), *term.parts()[len(term.pieces) :])


def _respaced(text: str) -> str:
    if ordered := flags.in_order(text):
        return ordered
    pieces: list[str] = []
    # For each open bracket, the name before the innermost `<`.
    owners = [""]
    before = previous = ""
    for token in _tokens(text):
        if _has_space(before, previous, token, owners[-1]):
            pieces.append(" ")
        pieces.append(token)
        if token in ("<", "(", "[", "{"):
            owners.append(previous if token == "<" else owners[-1])
        elif token in (">", ")", "]", "}") and len(owners) > 1:
            owners.pop()
        before, previous = previous, token
    return "".join(pieces)


_remembered = lru_cache(maxsize=1024)(_respaced)


def _tokens(text: str) -> list[str]:
    tokens = [""]
    for token in re.findall(TOKEN, text):
        last = tokens[-1]
        # `1.0e-3` is three tokens.
        in_exponent = re.fullmatch(r"\d+\.\d*[eE](?:[-+]\d*)?", last + token)
        if last and (last + token in _MARKS or in_exponent):
            tokens[-1] += token
        else:
            tokens.append(token)
    return tokens[1:]


def _has_space(before: str, left: str, right: str, owner: str) -> bool:
    """Whether a space goes between `left` and `right`, in the brackets of `owner`."""
    if owner == "sparse_tensor.encoding" and (left == "{" or right == "}"):
        return True
    if left in ("", "<", "(", "[", "{") or right in (",", ">", ")", "]", "}"):
        return False
    if (right == "x" and _is_size(left)) or (left == "x" and _is_size(before)):
        return owner in _SPACED_SHAPES
    if _TIGHT.get(owner) in (left, right):
        return False
    if _LOOSE.get(owner) == right and _ends_operand(left):
        return True
    if left == "," or left in _SPACED or right in _SPACED:
        return True
    if right in ("-", "*") and _ends_operand(left):
        return True
    if left in ("-", "*") and _ends_operand(before):
        return True
    if left in ("floordiv", "ceildiv", "mod") or left == right == "/":
        return True
    starts_operand = _is_word(right) or right in ("#", "!", "@", "?")
    return starts_operand and (_ends_operand(left) or left in ("?", "*"))


def _is_size(token: str) -> bool:
    return token.isdecimal() or token in ("?", "*", "]")


def _is_word(token: str) -> bool:
    return re.match(r'[\w$."]', token) is not None


def _ends_operand(token: str) -> bool:
    return _is_word(token) or token in (">", ")", "]", "}")
