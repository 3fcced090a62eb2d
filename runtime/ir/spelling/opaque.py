"""When two pieces of dialect text are the same type or attribute.

They are if they have the same tokens once every alias is replaced by its value. That
text may be exponentially long, so it is never built: it is read as one number, of which
only the remainder by a large prime is kept. The remainder of a concatenation follows
from those of its pieces.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from regraft.runtime.ir.interning.objects import Part, Term, bottom_up, needs_loc

# Far from any power of two, or small changes in two places could cancel out.
_PRIME = 0xE61BF0EBD8D919B3D0155D27262F53C878A83EAD

# The `x` of a shape is a token, so that `4xi8` is `4 x i8`.
_TOKEN = r'"(?:[^"\\]++|\\.)*+"?|\d++(?=x)|(?<=[\d?*\]])x|[\w$.]++|\S'

# For each term, the remainders of its text and of 256 to the power of its length.
_remainders: dict[Term, tuple[int, int]] = {}


def symbol_name(parts: Sequence[Part]) -> str:
    """The name, without its sigil, that the dialect text `parts` starts with."""
    found = re.match(r"[#!]?([^<]+)", parts[0]) if isinstance(parts[0], str) else None
    if found is None:
        raise ValueError("dialect text starts with a name")
    return found[1]


def fingerprint(parts: Sequence[Part]) -> int:
    """A number that stands for the tokens of the dialect text `parts`."""
    name = symbol_name(parts)
    if "." not in name and str(parts[-1]).endswith(">"):
        # `#a<b<c>>` is another way to write `#a.b<c>`.
        parts = [re.sub(r"<\s*", ".", str(parts[0]), count=1), *parts[1:]]
        parts[-1] = str(parts[-1])[:-1]
    for part in parts:
        if not isinstance(part, str):
            for term, nested in bottom_up(part, _remainders):
                _remainders[term] = _concatenate(nested, term)
    return _concatenate(parts, None)[0]


def _concatenate(parts: Sequence[Part], parent: Term | None) -> tuple[int, int]:
    pieces: list[tuple[int, int]] = []
    for part in parts:
        if isinstance(part, str):
            pieces.append(_of_text(part))
        elif needs_loc(part, parent):
            pieces += (_of_text("loc("), _remainders[part], _of_text(")"))
        else:
            pieces.append(_remainders[part])
    total, total_scale = 0, 1
    for number, scale in pieces:
        total = (total * scale + number) % _PRIME
        total_scale = total_scale * scale % _PRIME
    return total, total_scale


def _of_text(text: str) -> tuple[int, int]:
    data = "\n".join([*re.findall(_TOKEN, text), ""]).encode(errors="surrogatepass")
    return int.from_bytes(data) % _PRIME, pow(256, len(data), _PRIME)
