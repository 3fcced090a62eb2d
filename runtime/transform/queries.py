"""The script ops that only read the payload, to make new handles or to test it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, Final

from regraft.runtime.ir import Operation, Value
from regraft.runtime.ir.attributes import (
    Attribute,
    DictionaryAttr,
    IntegerAttr,
    TypeAttr,
)
from regraft.runtime.ir.types import I64, ShapedType, Type
from regraft.runtime.transform.checking import ScriptOp
from regraft.runtime.transform.handles import note_on
from regraft.runtime.transform.registry import PayloadFunction, PayloadReaders
from regraft.runtime.transform.run import TransformRun

READERS: Final = PayloadReaders()

_COMPARISONS: Final = (
    (operator.eq, "equal to"),
    (operator.ne, "not equal to"),
    (operator.lt, "less than"),
    (operator.le, "less than or equal to"),
    (operator.gt, "greater than"),
    (operator.ge, "greater than or equal to"),
)


def _sole(run: TransformRun, ops: list[Operation]) -> Operation:
    if len(ops) != 1:
        raise run.error(f"requires a handle to exactly one op, but it has {len(ops)}")
    return ops[0]


# Handles from handles.


@READERS.add("merge_handles", matches=True)
def _merge_handles(node: ScriptOp) -> PayloadFunction:
    kind = node.results[0] if node.results else ""
    node.signature([kind] * max(len(node.operands), 1), [kind])
    deduplicate = node.get("deduplicate", "Bool")
    return lambda run, *payloads: run.merge(payloads, deduplicate)


@READERS.add("split_handle", variadic=True)
def _split_handle(node: ScriptOp) -> PayloadFunction:
    count = len(node.results)
    node.signature([""], node.operands[:1] * count)
    allow_empty = node.get("pass_through_empty_handle", "Bool", True)
    allow_few = not node.get("fail_on_payload_too_small", "Bool", True)
    overflow = node.get("overflow_result", "Int", None)
    if overflow is not None and not 0 <= overflow < count:
        raise node.fault("has an overflow_result that is not the index of a result")

    def split(run: TransformRun, items: list[Any]) -> list[list[Any]]:
        if (len(items) > count and overflow is None) or (
            len(items) < count and not (allow_few or (allow_empty and not items))
        ):
            raise run.failure(
                f"the handle is expected to contain {count} payloads "
                f"but it contains {len(items)} payloads"
            )
        parts = [items[index : index + 1] for index in range(count)]
        if overflow is not None:
            parts[overflow] += items[count:]
        return parts

    return split


@READERS.add("replicate", variadic=True)
def _replicate(node: ScriptOp) -> PayloadFunction:
    node.signature(["Ops", *node.operands[1:]], node.operands[1:])

    def replicate(
        run: TransformRun, pattern: list[Any], *payloads: list[Any]
    ) -> list[list[Any]]:
        for items in payloads:
            run.check_size(len(pattern) * len(items))
            run.spend(len(pattern) * len(items))
        return [items * len(pattern) for items in payloads]

    return replicate


@READERS.add("select")
def _select(node: ScriptOp) -> PayloadFunction:
    node.signature(["Ops"], ["Ops"])
    name = node.get("op_name", "String")
    return lambda run, ops: [op for op in ops if op.name == name]


@READERS.add("cast")
def _cast(node: ScriptOp) -> PayloadFunction:
    node.signature(["Ops"], ["Ops"])
    return lambda run, ops: ops


# Moving about the payload.


@READERS.add("structured.match")
def _structured_match(node: ScriptOp) -> PayloadFunction:
    node.signature(["Ops"], ["Ops"])
    if node.op.get_attr("interface") is not None:
        raise node.fault("cannot match by interface here; list the ops by name")
    names = node.get("ops", "List<String>", None)
    wanted = node.get("op_attrs", "Attr", DictionaryAttr({}))
    if not isinstance(wanted, DictionaryAttr):
        raise node.fault(f"takes a dictionary as 'op_attrs', but it is {wanted}")
    result = node.get("filter_result_type", "Type", None)
    operands: list[Type] | None = node.get("filter_operand_types", "List<Type>", None)

    def fits(run: TransformRun, op: Operation) -> bool:
        if (
            (names is not None and op.name not in names)
            or any(op.get_attr(name) is not it for name, it in wanted.entries.items())
            or (result is not None and [r.type for r in op.results] != [result])
        ):
            return False
        if operands is None:
            return True
        types = operands * len(op.operands) if len(operands) == 1 else operands
        if len(types) != len(op.operands):
            raise run.error(
                f"filter_operand_types has {len(types)} types, "
                f"but '{op.name}' has {len(op.operands)} operands",
                note_on(op, "target op"),
            )
        return [value.type for value in op.operands] == types

    return lambda run, ops: [
        op for op in run.post_order(_sole(run, ops)) if fits(run, op)
    ]


@READERS.add("get_parent_op", matches=True)
def _get_parent_op(node: ScriptOp) -> PayloadFunction:
    node.signature(["Ops"], ["Ops"])
    name, nth = node.get("op_name", "String", None), node.get("nth_parent", "Int", 1)
    isolated = node.get("isolated_from_above", "Bool")
    allow_empty = node.get("allow_empty_results", "Bool")
    deduplicate = node.get("deduplicate", "Bool")
    if nth < 1:
        raise node.fault("takes a positive nth_parent")

    def parents(run: TransformRun, ops: list[Operation]) -> list[Operation]:
        found = []
        for op in ops:
            fitting = (
                parent
                for parent in op.ancestors()
                if name in (None, parent.name)
                and (not isolated or run.has_trait(parent, "isolated"))
            )
            parent = next((p for n, p in enumerate(fitting, 1) if n == nth), None)
            if parent is None:
                if allow_empty:
                    break
                raise run.failure(
                    "could not find a parent op that matches all requirements",
                    note_on(op, "target op"),
                )
            found.append(parent)
        return [*dict.fromkeys(found)] if deduplicate else found

    return parents


@READERS.add("get_producer_of_operand", matches=True)
def _get_producer_of_operand(node: ScriptOp) -> PayloadFunction:
    node.signature(["Ops"], ["Ops"])
    index: int = node.get("operand_number", "Int")

    def producer(run: TransformRun, op: Operation) -> Operation:
        found = op.operands[index].op if 0 <= index < len(op.operands) else None
        if found is None:
            raise run.failure(
                f"could not find a producer for operand number: {index} of '{op.name}'",
                note_on(op, "target op"),
            )
        return found

    return lambda run, ops: [producer(run, op) for op in ops]


@READERS.add("get_consumers_of_result")
def _get_consumers_of_result(node: ScriptOp) -> PayloadFunction:
    node.signature(["Ops"], ["Ops"])
    index = node.get("result_number", "Int")

    def consumers(run: TransformRun, ops: list[Operation]) -> list[Operation]:
        if not ops:
            return []
        op = _sole(run, ops)
        if not 0 <= index < len(op.results):
            raise run.error("result number overflow", note_on(op, "target op"))
        # As in MLIR: once for each use, and the latest first.
        value = op.results[index]
        return [user for user in value.users[::-1] for _ in value.positions_in(user)]

    return consumers


@READERS.add("get_defining_op", matches=True)
def _get_defining_op(node: ScriptOp) -> PayloadFunction:
    node.signature(["Values"], ["Ops"])
    return TransformRun.defining_ops


def _positions(
    node: ScriptOp, values_of: Callable[[Operation], Sequence[Value]]
) -> PayloadFunction:
    node.signature(["Ops"], ["Values"])
    listed = node.get("raw_position_list", "List<Int>")
    inverted, every = node.get("is_inverted", "Bool"), node.get("is_all", "Bool")
    if every == bool(listed) or (every and inverted) or len(set(listed)) < len(listed):
        raise node.fault("takes either 'all' or a list of distinct positions")

    def pick(run: TransformRun, op: Operation) -> list[Value]:
        values = values_of(op)
        chosen: dict[int, Value] = {}
        for position in listed:
            if not -len(values) <= position < len(values):
                problem = (
                    f"position {position} is out of range for {len(values)} values"
                )
            elif position % len(values) in chosen:
                problem = f"repeated position {position % len(values)}"
            else:
                chosen[position % len(values)] = values[position]
                continue
            raise run.failure(problem, note_on(op, "target op"))
        if every or inverted:
            return [value for index, value in enumerate(values) if index not in chosen]
        return list(chosen.values())

    return lambda run, ops: [value for op in ops for value in pick(run, op)]


@READERS.add("get_operand", matches=True)
def _get_operand(node: ScriptOp) -> PayloadFunction:
    return _positions(node, lambda op: op.operands)


@READERS.add("get_result")
def _get_result(node: ScriptOp) -> PayloadFunction:
    return _positions(node, lambda op: op.results)


# Parameters and matches.


@READERS.add("get_type", matches=True)
def _get_type(node: ScriptOp) -> PayloadFunction:
    node.signature(["Values"], ["Params"])
    elemental = node.get("elemental", "Bool")
    return lambda run, values: [
        TypeAttr(
            v.type.element if elemental and isinstance(v.type, ShapedType) else v.type
        )
        for v in values
    ]


@READERS.add("num_associations", matches=True)
def _num_associations(node: ScriptOp) -> PayloadFunction:
    node.signature([""], ["Params"])
    return lambda run, items: [IntegerAttr(len(items), I64)]


@READERS.add("param.constant", matches=True)
def _param_constant(node: ScriptOp) -> PayloadFunction:
    node.signature([], ["Params"])
    value = node.get("value", "Attr")
    return lambda run: [value]


@READERS.add("match.operation_name", matches=True)
def _match_operation_name(node: ScriptOp) -> PayloadFunction:
    node.signature(["Ops"], [])
    names = node.get("op_names", "List<String>")

    def match(run: TransformRun, ops: list[Operation]) -> None:
        if _sole(run, ops).name not in names:
            raise run.failure(f"wrong operation name '{ops[0].name}'")

    return match


@READERS.add("match.param.cmpi", matches=True)
def _match_param_cmpi(node: ScriptOp) -> PayloadFunction:
    node.signature(["Params", "Params"], [])
    predicate = node.get("predicate", "Int")
    if not 0 <= predicate < len(_COMPARISONS):
        raise node.fault("takes a predicate from 0 (eq) to 5 (ge)")
    holds, relation = _COMPARISONS[predicate]

    def compare(
        run: TransformRun, params: list[Attribute], references: list[Attribute]
    ) -> None:
        if len(params) != len(references):
            counts = f"{len(params)} vs {len(references)}"
            raise run.failure(f"parameters have different payload lengths ({counts})")
        for param, reference in zip(params, references, strict=True):
            if not (
                isinstance(param, IntegerAttr)
                and isinstance(reference, IntegerAttr)
                and param.type is reference.type
            ):
                raise run.error(
                    f"compares integers of one type, not {param} and {reference}"
                )
            if not holds(param.signed, reference.signed):
                raise run.failure(
                    f"expected parameter to be {relation} {reference.signed}, "
                    f"got {param.signed}"
                )

    return compare
