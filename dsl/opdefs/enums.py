"""Enums, and the attribute that stands for each of their cases."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import reduce
from operator import or_

from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.support.diagnostics import Place
from regraft.runtime.text import parse_attribute


def next_number(number: int, flags: bool) -> int:
    """The number of a case that gives none, if the case before it has `number`."""
    return 1 << number.bit_length() if flags else number + 1


@dataclass(frozen=True)
class EnumDef:
    """The name and number of each case, and how an attribute holds one.

    The attribute is an integer of `width` bits, unless the enum has a `spelling` such as
    `#arith.fastmath<{}>`, in which the case's name takes the place of `{}`. The cases of
    an enum with a `separator` are bit flags, and the separator stands between their names.
    """

    name: str
    cases: tuple[tuple[str, int], ...]
    width: int = 0
    spelling: str = ""
    separator: str | None = None
    place: Place | None = field(default=None, compare=False)

    def attribute(self, names: Iterable[str]) -> Attribute:
        """The attribute for one case or several flags. Raises RegraftError."""
        numbers = dict(self.cases)
        chosen = list(names)
        bits = reduce(or_, (numbers[name] for name in chosen))
        if not self.spelling:
            return parse_attribute(f"{bits} : i{self.width}")
        if self.separator is not None and bits:
            chosen = self._flags(bits) or chosen
        else:
            chosen = chosen[:1]
        text = (self.separator or "").join(chosen)
        if '"{}"' in self.spelling:
            text = json.dumps(text, ensure_ascii=False)[1:-1]
        return parse_attribute(self.spelling.replace("{}", text))

    def _flags(self, bits: int) -> list[str]:
        """The names for `bits` in MLIR's order: whole groups such as `fast` come first."""
        groups = [case for case in reversed(self.cases) if case[1].bit_count() > 1]
        singles = [case for case in self.cases if case[1].bit_count() == 1]
        names = []
        for name, number in groups + singles:
            if bits & number == number:
                names.append(name)
                bits &= ~number
        return [] if bits else names
