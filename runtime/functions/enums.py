"""Reading and building the enums and flags of dialects."""

from __future__ import annotations

import re
from functools import lru_cache

from regraft.runtime.functions.support import Inapplicable, partial
from regraft.runtime.ir.attributes import Attribute, OpaqueAttr
from regraft.runtime.ir.spelling.flags import KNOWN

_WORD = r"[\w$.]++"
# Matches `#dialect.name<a, b>` or `#dialect<name a>`. It is kept as a string, so that
# `re` compiles it only on first use.
_ENUM = rf"(#{_WORD}<\s*+(?:{_WORD}\s++(?=\w))?)((?:{_WORD}\s*+[,|]?\s*+)*+)>"

# The fastmath and overflow flags. Their cases are checked, and `fast` is expanded into
# the flags that it stands for.
_ARITHMETIC = {
    opening: flags
    for opening, flags in KNOWN.items()
    if opening.startswith(("#arith.", "#llvm."))
}


@lru_cache(maxsize=4096)
def _parts(attr: Attribute) -> tuple[str, tuple[str, ...]]:
    """The text before the cases, and the cases."""
    found = re.fullmatch(_ENUM, str(attr)) if isinstance(attr, OpaqueAttr) else None
    if found is None:
        raise Inapplicable("{} is not an enum of a dialect", attr)
    opening = re.sub(r"<\s+", "<", re.sub(r"\s+", " ", found[1]))
    return opening, tuple(_expanded(opening, re.findall(_WORD, found[2])))


def _expanded(opening: str, cases: list[str]) -> list[str]:
    """`cases` without repeats.

    Known flags are put in MLIR's order, with `none` dropped and `fast` expanded.
    """
    flags = _ARITHMETIC.get(opening)
    if flags is None:
        return list(dict.fromkeys(cases))
    for case in cases:
        if flags.spell([case]) is None:
            raise Inapplicable("'{}' is not a flag of {}>", case, opening)
    return [
        name for name in flags.order.split() if name in cases or flags.group[0] in cases
    ]


def _build(opening: str, cases: list[str]) -> Attribute:
    for case in cases:
        if not re.fullmatch(_WORD, case, re.ASCII):
            raise Inapplicable("'{}' cannot be a case of an enum", case)
    cases = _expanded(opening, cases)
    known = KNOWN[opening].spell(cases) if opening in KNOWN else None
    return OpaqueAttr(known or f"{opening}{', '.join(cases) or 'none'}>")


@partial()
def enum_cases(attr: Attribute) -> list[str]:
    """The cases in `#arith.overflow<nsw, nuw>` or `#gpu<dim x>`."""
    return list(_parts(attr)[1])


@partial()
def has_flag(attr: Attribute, flag: str) -> bool:
    """Whether `flag` is among its cases. `fast` is every fastmath flag."""
    opening, cases = _parts(attr)
    if flag in cases:
        return True
    wanted = _expanded(opening, [flag])
    return all(name in cases for name in wanted) if wanted else not cases


@partial()
def common_flags(a: Attribute, b: Attribute) -> Attribute:
    """The flags that two attributes of one enum share."""
    (opening, first), (other, second) = _parts(a), _parts(b)
    if opening != other:
        raise Inapplicable("{} and {} are of different enums", a, b)
    return a if a is b else _build(opening, [case for case in first if case in second])


@partial()
def with_cases(attr: Attribute, cases: list[str]) -> Attribute:
    """The attribute of the same enum that has `cases`."""
    return _build(_parts(attr)[0], cases)


@partial()
def enum_attr(name: str, cases: list[str]) -> Attribute:
    """`#name<cases>`, for a name such as `"arith.fastmath"`. No cases is `none`."""
    if not re.fullmatch(r"[A-Za-z_]\w*+\.[\w$.]++", name, re.ASCII):
        raise Inapplicable("'{}' is not of the form 'dialect.name'", name)
    return _build(f"#{name}<", cases)
