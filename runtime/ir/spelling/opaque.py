"""Decides whether two pieces of dialect text are the same type or attribute.

They are if they have the same tokens once every alias is replaced by its value. That
text may be exponentially long, so it is never built. Instead we compare *fingerprints*:
the text is read as one number in base 256, modulo a large prime. The fingerprint of a
concatenation can be computed from those of its pieces.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from regraft.runtime.ir.interning.objects import Interned, Part, bottom_up, needs_loc

# Far from any power of two, or small changes in two places could cancel out.
_PRIME = 0xE61BF0EBD8D919B3D0155D27262F53C878A83EAD

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
# The `x` of a shape is a token of its own, so that `4xi8` equals `4 x i8`. A whole
# comment is one token too.
TOKEN = rf"{_STRING}|\d++(?=x)|(?<=[\d?*\]])x|[\w$.]++|//.{{0,999}}+\n|\S"


class _Measured:
    """The set of terms whose `_remainders` have been computed.

    Those are the term's text, and 256 to the power of its length, modulo the prime.
    """

    def __contains__(self, term: object) -> bool:
        return hasattr(term, "_remainders")


def symbol_name(parts: Sequence[Part]) -> str:
    """The name, without its sigil, that the dialect text `parts` starts with."""
    found = re.match(r"[#!]?([^<]+)", parts[0]) if isinstance(parts[0], str) else None
    if found is None:
        raise ValueError("dialect text starts with a name")
    return found[1]


def short_form(parts: tuple[Part, ...]) -> tuple[Part, ...]:
    """`#a.b<c>` for `#a<b<c>>`, and `#a.b` for `#a<b>`, as MLIR prints them."""
    first, last = parts[0], parts[-1]
    if "." in symbol_name(parts) or not isinstance(first, str):
        return parts
    found = re.match(r"([#!][\w$]++)<\s*+([A-Za-z][\w.]*+)\s*+(?=[<>])", first)
    if found is None or not isinstance(last, str) or not last.endswith(">"):
        return parts
    short = [f"{found[1]}.{found[2]}{first[found.end() :]}", *parts[1:]]
    short[-1] = str(short[-1])[:-1].rstrip()
    # The brackets after the name must be those that close last: `#a<b<c>, d>` stays.
    body = "_".join(part for part in short if isinstance(part, str))
    depth = 0
    for token in re.finditer(rf"{_STRING}|->|[<>]", body):
        depth += (token[0] == "<") - (token[0] == ">")
        if not depth and token.end() < len(body):
            return parts
    return tuple(short)


def fingerprint(parts: Sequence[Part]) -> int:
    """A number that stands for the tokens of the dialect text `parts`."""
    for part in parts:
        if not isinstance(part, str):
            for term, nested in bottom_up(part, _Measured()):
                object.__setattr__(term, "_remainders", _concatenate(nested, term))
    return _concatenate(parts, None)[0]


def _concatenate(parts: Sequence[Part], parent: Interned | None) -> tuple[int, int]:
    pieces: list[tuple[int, int]] = []
    for part in parts:
        if isinstance(part, str):
            pieces.append(_of_text(part))
        elif needs_loc(part, parent):
            pieces += (_of_text("loc("), part._remainders, _of_text(")"))
        else:
            pieces.append(part._remainders)
    total, total_scale = 0, 1
    for number, scale in pieces:
        total = (total * scale + number) % _PRIME
        total_scale = total_scale * scale % _PRIME
    return total, total_scale


def _of_text(text: str) -> tuple[int, int]:
    data = "\n".join([*re.findall(TOKEN, text), ""]).encode(errors="surrogatepass")
    return int.from_bytes(data) % _PRIME, pow(256, len(data), _PRIME)
