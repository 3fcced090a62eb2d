"""Reading and building the enums and flags of dialects."""

from __future__ import annotations

import re
from typing import NamedTuple

from regraft.runtime.functions.support import Inapplicable, partial
from regraft.runtime.ir.attributes import Attribute, OpaqueAttr

_WORD = r"[\w$.]++"
# `#dialect.name<a, b>`, or `#dialect<name a>`. It is compiled only if it is needed.
_ENUM = rf"(#{_WORD}<\s*+(?:{_WORD}\s++(?=\w))?)((?:{_WORD}\s*+[,|]?\s*+)*+)>"


class _Flags(NamedTuple):
    """The order and separator that MLIR prints flags with, and its word for all."""

    names: tuple[str, ...]
    separator: str
    everything: str = ""


# Attributes are equal when their tokens are, so these must be spelled as MLIR would.
_KNOWN = {
    "#arith.fastmath<": _Flags(
        ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"), ",", "fast"
    ),
    "#llvm.fastmath<": _Flags(
        ("nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"), ", ", "fast"
    ),
    "#arith.overflow<": _Flags(("nsw", "nuw"), ", "),
    "#llvm.overflow<": _Flags(("nsw", "nuw"), ", "),
}

_read: dict[Attribute, tuple[str, tuple[str, ...]]] = {}


def _parts(attr: Attribute) -> tuple[str, tuple[str, ...]]:
    """The text before the cases, and the cases."""
    if attr not in _read:
        found = re.fullmatch(_ENUM, str(attr)) if isinstance(attr, OpaqueAttr) else None
        if found is None:
            raise Inapplicable("{} is not an enum of a dialect", attr)
        opening = re.sub(r"<\s+", "<", found[1])
        cases = re.findall(_WORD, found[2])
        _read[attr] = opening, tuple(_expanded(opening, cases))
    return _read[attr]


def _expanded(opening: str, cases: list[str]) -> list[str]:
    """Each case once. Known flags come in order, without words for none and for all."""
    flags = _KNOWN.get(opening)
    if flags is None:
        return list(dict.fromkeys(cases))
    for case in cases:
        if not case or case not in (*flags.names, flags.everything, "none"):
            raise Inapplicable("'{}' is not a flag of {}>", case, opening)
    return [name for name in flags.names if name in cases or flags.everything in cases]


def _build(opening: str, cases: list[str]) -> Attribute:
    for case in cases:
        if not re.fullmatch(_WORD, case, re.ASCII):
            raise Inapplicable("'{}' cannot be a case of an enum", case)
    cases = _expanded(opening, cases)
    flags = _KNOWN.get(opening, _Flags((), ", "))
    if flags.everything and len(cases) == len(flags.names):
        cases = [flags.everything]
    return OpaqueAttr(f"{opening}{flags.separator.join(cases) or 'none'}>")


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
