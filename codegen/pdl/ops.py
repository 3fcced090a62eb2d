"""The ops of one `pdl.pattern`, and their text.

A later part of a rule can add a requirement to an earlier op, such as the type of an
operand. So the ops stay mutable, and are put in order only when they are printed.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from regraft.dsl.model.kinds import ATTR, OP, TYPE, TYPES, VALUE, VALUES, Kind
from regraft.runtime.ir.literals import quote

PDL_TYPES = {
    ATTR: "!pdl.attribute",
    OP: "!pdl.operation",
    TYPE: "!pdl.type",
    TYPES: "!pdl.range<type>",
    VALUE: "!pdl.value",
    VALUES: "!pdl.range<value>",
}


@dataclass(eq=False)
class Handle:
    """A PDL value. A range that was split stands for its `parts`."""

    kind: Kind
    hint: str
    op: PdlOp
    parts: list[Handle] | None = None


@dataclass(eq=False)
class PdlOp:
    """An op of the `pdl` dialect. A `late` op belongs in the rewrite, not the match.

    `detail` is the name, literal or index that the op takes.
    """

    name: str
    late: bool
    detail: str = ""
    operands: list[Handle] = field(default_factory=list)
    attributes: dict[str, Handle] = field(default_factory=dict)
    types: list[Handle] = field(default_factory=list)
    negated: bool = False
    results: list[Handle] = field(default_factory=list)

    @property
    def inputs(self) -> list[Handle]:
        return flat([*self.operands, *self.attributes.values(), *self.types])

    def define(self, kind: Kind, hint: str = "") -> Handle:
        """Adds a result to this op, and returns it."""
        self.results.append(Handle(kind.plain, hint, self))
        return self.results[-1]


def flat(handles: Iterable[Handle]) -> list[Handle]:
    """`handles`, with each range that was split replaced by its parts."""
    return [
        part
        for handle in handles
        for part in ([handle] if handle.parts is None else flat(handle.parts))
    ]


def in_order(ops: Iterable[PdlOp]) -> list[PdlOp]:
    """`ops` and all that they use, each after its inputs."""
    done: dict[PdlOp, None] = {}
    pending = [(op, False) for op in ops][::-1]
    while pending:
        op, ready = pending.pop()
        if ready or op in done:
            done[op] = None
        else:
            pending += [(op, True), *((h.op, False) for h in reversed(op.inputs))]
    return list(done)


def print_body(ops: Iterable[PdlOp], root: Handle) -> Iterator[str]:
    """The lines between the braces of a pattern."""
    ordered = in_order(ops)
    printer = _Printer()
    yield from (printer.line(op) for op in ordered if not op.late)
    yield f"pdl.rewrite {printer.names[root]} {{"
    edits = [printer.line(op) for op in ordered if op.late]
    for line, following in zip(edits, [*edits[1:], ""], strict=False):
        # If no attribute dictionary ends such a line, MLIR reads the name that starts the
        # next line as one more operand.
        is_open = line.startswith("pdl.replace") and line.endswith(")")
        yield f"  {line} {{}}" if is_open and following.startswith("%") else f"  {line}"
    yield "}"


class _Printer:
    def __init__(self) -> None:
        self.names: dict[Handle, str] = {}
        self._uses: dict[str, int] = {}

    def line(self, op: PdlOp) -> str:
        defined = ", ".join(map(self._name, op.results))
        words = [defined and f"{defined} =", f"pdl.{op.name}", *self._arguments(op)]
        return " ".join(word for word in words if word)

    def _name(self, handle: Handle) -> str:
        # Strip dots and leading digits, so that no hint clashes with a numbered name.
        hint = re.sub(r"\W", "", handle.hint, flags=re.ASCII).lstrip("0123456789")
        count = self._uses.get(hint, 0)
        self._uses[hint] = count + 1
        name = f"{hint}.{count}" if hint and count else hint or str(count)
        self.names[handle] = f"%{name}"
        return self.names[handle]

    def _listed(self, handles: Iterable[Handle]) -> str:
        parts = flat(handles)
        names = ", ".join(self.names[part] for part in parts)
        return names and f"{names} : {_types(parts)}"

    def _arguments(self, op: PdlOp) -> list[str]:
        first = self.names.get(op.operands[0], "") if op.operands else ""
        listed = self._listed(op.operands)
        match op.name:
            case "operation":
                pairs = [
                    f"{quote(k)} = {self.names[v]}" for k, v in op.attributes.items()
                ]
                types = self._listed(op.types)
                return [
                    (op.detail and quote(op.detail)) + (listed and f"({listed})"),
                    f"{{{', '.join(pairs)}}}" if pairs else "",
                    types and f"-> ({types})",
                ]
            case "apply_native_constraint" | "apply_native_rewrite":
                return [
                    quote(op.detail) + (listed and f"({listed})"),
                    f": {_types(op.results)}" if op.results else "",
                    "{isNegated = true}" if op.negated else "",
                ]
            case "result" | "results":
                grouped = op.name == "results" and op.detail
                return [
                    op.detail,
                    "of",
                    first,
                    f"-> {_types(op.results)}" * bool(grouped),
                ]
            case "range":
                return [listed or f": {_types(op.results)}"]
            case "replace":
                new = op.operands[1:]
                by_op = new[0].kind == OP
                return [
                    first,
                    "with",
                    self.names[new[0]] if by_op else f"({self._listed(new)})",
                ]
            case "erase":
                return [first]
            case "attribute" if op.detail:
                return ["=", op.detail]
        type = op.detail or first
        return [type and f": {type}"]


def _types(handles: Iterable[Handle]) -> str:
    return ", ".join(PDL_TYPES[handle.kind] for handle in handles)
