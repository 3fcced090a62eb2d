"""The built-in functions' signatures, for the checker, the editor and the manual."""

from __future__ import annotations

from functools import cache
from itertools import product
from typing import NamedTuple

from regraft.runtime.functions.support import DECLARED

_SPELLING = {
    "int": "Int",
    "float": "Float",
    "bool": "Bool",
    "str": "String",
    "Attribute": "Attr",
    "Operation": "Op",
    "_T": "T",
}


class Builtin(NamedTuple):
    """One overload. `python` is its name in the package; a `total` one never raises.

    `labels` are the names of the parameters, which `doc` refers to.
    """

    name: str
    python: str
    parameters: tuple[str, ...]
    result: str
    total: bool
    doc: str
    labels: tuple[str, ...] = ()

    @property
    def signature(self) -> str:
        pairs = zip(self.labels, self.parameters, strict=True)
        listed = ", ".join(f"{label}: {type}" for label, type in pairs)
        return f"{self.name}({listed}) -> {self.result}"


@cache
def builtins() -> dict[str, tuple[Builtin, ...]]:
    """The overloads of each function, in the order in which to try them."""
    found: dict[str, tuple[Builtin, ...]] = {}
    for name, function, total in DECLARED:
        annotations = dict(function.__annotations__)
        result = _spell(annotations.pop("return"))
        doc = " ".join((function.__doc__ or "").split())
        choices = [map(_spell, union.split(" | ")) for union in annotations.values()]
        found[name] = found.get(name, ()) + tuple(
            Builtin(name, function.__name__, types, result, total, doc, (*annotations,))
            for types in product(*choices)
        )
    return found


def _spell(annotation: str) -> str:
    if annotation.startswith("list["):
        return f"List<{_spell(annotation[len('list[') : -1])}>"
    return _SPELLING.get(annotation, annotation)
