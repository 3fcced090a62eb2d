"""Checks a whole script of MLIR's transform dialect, before any of it runs."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final, TypeAlias

from regraft.runtime.ir import Operation, Region, Value, attributes as attrs
from regraft.runtime.ir.locations import place_of
from regraft.runtime.ir.types import I1, FunctionType
from regraft.runtime.support.diagnostics import (
    Diagnostic,
    RegraftError,
    did_you_mean,
    note,
)
from regraft.runtime.transform.handles import HandleKind
from regraft.runtime.transform.run import MAX_DEPTH
from regraft.runtime.transform.script import (
    ScriptBody,
    ScriptStep,
    StepAction,
    Variable,
)

OpReader: TypeAlias = Callable[["ScriptOp"], StepAction]
"""Checks one kind of script op, and gives the function that runs it."""

SEQUENCE: Final = "transform.named_sequence"
_MOST_STEPS: Final = 100_000
_REQUIRED: Final = object()
_TYPES: Final[dict[HandleKind, str]] = {
    "Ops": r'!transform\.any_op|!pdl\.operation|!transform\.op<\s*"(.+)"\s*>',
    "Values": r"!transform\.any_value",
    "Params": r"!transform\.(?:any_param|(type|affine_map)|param<\s*(\w+)\s*>)",
}
_NOUNS: Final = {"Ops": "op handle", "Values": "value handle", "Params": "parameter"}


def fault(op: Operation, message: str, *notes: Diagnostic) -> RegraftError:
    return RegraftError.at(place_of(op.location), f"'{op.name}' {message}", *notes)


def symbol_name(op: Operation) -> str:
    name = op.get_attr("sym_name")
    return name.value if isinstance(name, attrs.StringAttr) else ""


class ScriptChecker:
    """Checks each named sequence once, and turns it into a `ScriptBody`."""

    def __init__(self, readers: Mapping[str, OpReader]) -> None:
        self._readers = readers
        # A sequence maps to None while it is being checked, which reveals recursion.
        self._bodies: dict[Operation, ScriptBody | None] = {}
        self._symbols: dict[Operation, dict[str, Operation]] = {}
        self._depth = 0

    def sequence(self, op: Operation, caller: Operation | None = None) -> ScriptBody:
        if op not in self._bodies:
            self._bodies[op] = None
            self._bodies[op] = self._named(op, caller)
        body = self._bodies[op]
        if body is None:
            raise fault(
                op,
                f"@{symbol_name(op)} calls itself: "
                "recursion is not allowed in named sequences",
                note("it is called here", place_of((caller or op).location)),
            )
        return body

    def _named(self, op: Operation, caller: Operation | None) -> ScriptBody:
        name, module = symbol_name(op), op.parent_op
        if module is None or module.get_attr("transform.with_named_sequence") is None:
            raise fault(
                op,
                "must be in a module with the attribute transform.with_named_sequence",
            )
        if self.symbols(module).get(name) is not op:
            raise fault(op, f"needs a sym_name of its own, not '{name}'")
        if len(op.regions) != 1 or op.regions[0].first is None:
            raise fault(caller or op, f"needs the body of @{name}, which has none")
        body = self.body(op, op.regions[0], set(), f"@{name}")
        types = (
            tuple(v.value.type for v in vs) for vs in (body.arguments, body.yielded)
        )
        signature = FunctionType(*types)
        if op.get_attr("function_type") is not attrs.TypeAttr(signature):
            raise fault(op, f"has a body of type {signature}, unlike its function_type")
        marks = effects(op)
        for index, mark in enumerate(marks):
            if len(mark) > 1:
                raise fault(
                    op, f"argument #{index} cannot be both readonly and consumed"
                )
            if mark == {"readonly"} and index in body.consumed:
                raise fault(
                    op,
                    f"argument #{index} is consumed in the body but is not marked as such",
                )
        consumed = tuple(i for i, mark in enumerate(marks) if "consumed" in mark)
        return body._replace(consumed=consumed)

    def symbols(self, module: Operation) -> dict[str, Operation]:
        if module not in self._symbols:
            ops = [op for r in module.regions for b in r.blocks for op in b.ops]
            self._symbols[module] = {symbol_name(op): op for op in reversed(ops)}
            self._symbols[module].pop("", None)
        return self._symbols[module]

    def body(
        self, owner: Operation, region: Region, visible: set[Value], name: str = ""
    ) -> ScriptBody:
        """The steps of `region`, which may use the `visible` values from around it."""
        block = region.first
        if block is None or block.next is not None:
            raise fault(owner, "takes regions of exactly one block")
        end = block.last
        if end is None or end.name != "transform.yield":
            raise fault(owner, "must end its block with 'transform.yield'")
        self._depth += 1
        _check_extent(owner, 0, self._depth)
        defined = list(block.arguments)
        visible.update(defined)
        steps, size, depth = [], 0, 0
        for op in block.ops:
            if not visible.issuperset(op.operands):
                raise fault(op, "uses a handle that is not defined at that point")
            if op is not end:
                node = ScriptOp(op, self, visible)
                steps.append(self._step(node))
                size += 1 + sum(body.size for body in node.bodies)
                depth = max([depth, *(body.depth for body in node.bodies)])
                _check_extent(op, size, depth + 1)
                visible.update(op.results)
                defined += op.results
        visible.difference_update(defined)
        self._depth -= 1
        consumed = {step.operands[i] for step in steps for i in step.consumed}
        return ScriptBody(
            name,
            place_of(owner.location),
            _variables(owner, block.arguments),
            tuple(steps),
            _variables(end, end.operands),
            place_of(end.location),
            tuple(a.index for a in block.arguments if a in consumed),
            size,
            depth + 1,
        )

    def _step(self, node: ScriptOp) -> ScriptStep:
        op = node.op
        if op.name in (SEQUENCE, "transform.yield"):
            raise fault(op, "cannot stand among the steps of a sequence")
        if op.name not in self._readers:
            hint = did_you_mean(op.name, self._readers, 0.8)
            raise fault(
                op, f"is neither a script op nor a TransformOp of the rules{hint}"
            )
        action = self._readers[op.name](node)
        if op.regions and not node.bodies:
            raise fault(op, "takes no regions")
        return ScriptStep(
            op.name,
            place_of(op.location),
            tuple(op.operands),
            _variables(op, op.results),
            action,
            node.consumed,
            node.repeats,
            node.hands_over,
            node.matches,
        )


class ScriptOp:
    """One op of a script, as its `OpReader` sees it.

    The reader checks the op with these methods, and sets the fields that describe its
    effects. Those have the same meaning as in `ScriptStep`.
    """

    def __init__(
        self, op: Operation, checker: ScriptChecker, visible: set[Value]
    ) -> None:
        self.op = op
        self.operands = kinds(_variables(op, op.operands))
        self.results = kinds(_variables(op, op.results))
        self.bodies: list[ScriptBody] = []
        self.consumed: tuple[int, ...] = ()
        self.repeats = False
        self.hands_over = False
        self.matches = False
        self._checker = checker
        self._visible = visible

    def fault(self, message: str, *notes: Diagnostic) -> RegraftError:
        return fault(self.op, message, *notes)

    def signature(self, operands: Sequence[str], results: Sequence[str]) -> None:
        """Check the kinds of the op's handles. An empty kind allows any."""
        self.agree("takes", operands, self.operands)
        self.agree("gives", results, self.results)

    def agree(self, verb: str, wanted: Sequence[str], found: Sequence[str]) -> None:
        if len(wanted) != len(found) or any(
            kind not in ("", other) for kind, other in zip(wanted, found, strict=True)
        ):
            raise self.fault(f"{verb} {_spell(wanted)}, not {_spell(found)}")

    def get(self, name: str, kind: str, default: object = _REQUIRED) -> Any:
        """The value of the attribute `name`, which must be of a `kind` such as `Int`.

        Without a `default` it is required, except that an absent `Bool` is false.
        """
        attribute = self.op.get_attr(name)
        if attribute is None:
            if default is _REQUIRED and kind != "Bool":
                raise self.fault(f"needs the attribute '{name}', of kind {kind}")
            return False if default is _REQUIRED else default
        value = _convert(attribute, kind)
        if value is None:
            raise self.fault(f"takes '{name}' of kind {kind}, but it is {attribute}")
        return value

    def region(self, index: int = 0, *, isolated: bool = False) -> ScriptBody:
        visible = set() if isolated else self._visible
        body = self._checker.body(self.op, self.op.regions[index], visible)
        self.bodies.append(body)
        return body

    def callee(self, symbol: attrs.Attribute) -> ScriptBody:
        """The named sequence that `symbol` refers to."""
        if not isinstance(symbol, attrs.SymbolRefAttr):
            raise self.fault(f"takes a symbol, not {symbol}")
        found = next(op for op in self.op.ancestors() if op.name == SEQUENCE).parent_op
        for name in (symbol.root, *symbol.nested):
            symbols = self._checker.symbols(found) if found else {}
            found = symbols.get(name)
            if found is None:
                hint = did_you_mean(name, symbols)
                raise self.fault(f"refers to {symbol}, which is not defined{hint}")
        if found is None or found.name != SEQUENCE:
            raise self.fault(f"refers to {symbol}, which is not a named sequence")
        body = self._checker.sequence(found, self.op)
        if not all(effects(found)):
            raise self.fault(
                f"calls {symbol}, which must mark each of its arguments "
                "transform.consumed or transform.readonly",
                note("it is defined here", body.place),
            )
        self.bodies.append(body)
        return body


def effects(sequence: Operation) -> list[set[str]]:
    """For each argument, which of `consumed` and `readonly` it is marked."""
    block = sequence.regions[0].first
    marks: list[set[str]] = [set() for _ in block.arguments] if block else []
    listed = sequence.get_attr("arg_attrs")
    entries = listed.elements if isinstance(listed, attrs.ArrayAttr) else ()
    for mark, entry in zip(marks, entries, strict=False):
        names = entry.entries if isinstance(entry, attrs.DictionaryAttr) else {}
        mark.update(e for e in ("consumed", "readonly") if f"transform.{e}" in names)
    return marks


def kinds(variables: Sequence[Variable]) -> list[HandleKind]:
    return [variable.kind for variable in variables]


def _check_extent(op: Operation, size: int, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise fault(op, f"nests regions and calls more than {MAX_DEPTH} deep")
    if size > _MOST_STEPS:
        raise fault(
            op, f"brings its sequence, with all it calls, past {_MOST_STEPS:,} ops"
        )


def _variables(op: Operation, values: Sequence[Value]) -> tuple[Variable, ...]:
    found = []
    for value in values:
        for kind, pattern in _TYPES.items():
            if match := re.fullmatch(pattern, str(value.type)):
                found.append(Variable(value, kind, "".join(match.groups(""))))
                break
        else:
            raise fault(op, f"has a value of type '{value.type}', which is no handle")
    return tuple(found)


def _spell(listed: Sequence[str]) -> str:
    return f"({', '.join(_NOUNS.get(kind, 'any handle') for kind in listed)})"


def _convert(attribute: attrs.Attribute, kind: str) -> object:
    """The Python value of `attribute`, or None if it is not of that `kind`."""
    match kind, attribute:
        case "Attr", _:
            return attribute
        case "Bool", attrs.UnitAttr():
            return True
        case "Bool", attrs.IntegerAttr() if attribute.type is I1:
            return bool(attribute.value)
        case "Float", attrs.IntegerAttr() if attribute.type.width <= 64:
            return float(attribute.value)
        case "Int", attrs.IntegerAttr(value=value):
            return value
        case "Float", attrs.FloatAttr(value=number):
            return number
        case "String", attrs.StringAttr(value=text):
            return text
        case "Type", attrs.TypeAttr(value=held):
            return held
        case _, attrs.ArrayAttr():
            return _convert_all(attribute.elements, kind)
        case _, attrs.DenseArrayAttr():
            return _convert_all(attribute.elements(), kind)
    return None


def _convert_all(elements: Sequence[attrs.Attribute], kind: str) -> object:
    kind = "List<Type>" if kind == "TypeRange" else kind
    if not kind.startswith("List<"):
        return None
    items = [_convert(element, kind[len("List<") : -1]) for element in elements]
    return None if any(item is None for item in items) else items
