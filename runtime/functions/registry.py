"""The built-in functions' signatures, for the checker, the editor and the manual."""

from __future__ import annotations

import re
from functools import cache
from importlib import import_module
from itertools import groupby, product
from typing import NamedTuple

from regraft.runtime.functions.support import DECLARED, Use

_SPELLING = {
    "int": "Int",
    "float": "Float",
    "bool": "Bool",
    "str": "String",
    "Attribute": "Attr",
    "Operation": "Op",
    "None": "()",
    "_T": "T",
    "_U": "U",
    "_V": "V",
}


class Builtin(NamedTuple):
    """One overload of a built-in function.

    `python` is its name in this package. A `total` function always applies, and so never
    raises. `labels` are the names of the parameters, which `doc` refers to.
    """

    name: str
    python: str
    parameters: tuple[str, ...]
    result: str
    total: bool
    doc: str
    labels: tuple[str, ...] = ()
    rewriter: Use = "nothing"

    @property
    def signature(self) -> str:
        pairs = zip(self.labels, self.parameters, strict=True)
        listed = ", ".join(f"{label}: {type}" for label, type in pairs)
        gives = "" if self.result == "()" else f" -> {self.result}"
        return f"{self.name}({listed}){gives}"


@cache
def builtins() -> dict[str, tuple[Builtin, ...]]:
    """The overloads of each function, in the order in which to try them."""
    found: dict[str, tuple[Builtin, ...]] = {}
    import_module("regraft.runtime.functions.everything")
    # The order must not depend on which module happened to be imported first.
    for name, function, total, use in sorted(DECLARED, key=lambda d: d[1].__module__):
        annotations = dict(function.__annotations__)
        result = _spell(annotations.pop("return"))
        if use != "nothing":
            del annotations["rewriter"]
        doc = " ".join((function.__doc__ or "").split())
        choices = [map(_spell, union.split(" | ")) for union in annotations.values()]
        found[name] = found.get(name, ()) + tuple(
            Builtin(
                name, function.__name__, types, result, total, doc, (*annotations,), use
            )
            for types in product(*choices)
        )
    return found


def merged(overloads: tuple[Builtin, ...]) -> list[tuple[Builtin, list[list[str]]]]:
    """One overload for each Python function, with the kinds of each parameter."""
    found = []
    for _, group in groupby(overloads, lambda overload: overload.python):
        same = [*group]
        columns = zip(*(overload.parameters for overload in same), strict=True)
        found.append((same[0], [[*dict.fromkeys(column)] for column in columns]))
    return found


def _spell(annotation: str) -> str:
    """`list[tuple[int, Operation]]` as `List<(Int, Op)>`."""
    closers: list[str] = []

    def word(found: re.Match[str]) -> str:
        if found[0] in ("list[", "tuple["):
            closers.append(">" if found[0] == "list[" else ")")
            return "List<" if found[0] == "list[" else "("
        return closers.pop() if found[0] == "]" else _SPELLING.get(found[0], found[0])

    return re.sub(r"\w+\[?|\]", word, annotation)
