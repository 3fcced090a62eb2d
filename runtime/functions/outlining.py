"""Outlining: copying the ops that compute some values from others into a new region."""

from __future__ import annotations

from functools import cmp_to_key
from typing import TYPE_CHECKING

from regraft.runtime.functions.structure import captured_values, is_pure
from regraft.runtime.functions.support import Inapplicable, partial
from regraft.runtime.functions.symbols import insert_symbol, is_symbol, symbol_table
from regraft.runtime.ir import Block, CloneMap, Operation, Region, Value
from regraft.runtime.ir.attributes import Attribute, StringAttr, TypeAttr
from regraft.runtime.ir.types import FunctionType

if TYPE_CHECKING:
    from regraft.runtime.rewrite.rewriter import Rewriter


@partial(rewriter="asks")
def ops_between(
    rewriter: Rewriter, inputs: list[Value], outputs: list[Value]
) -> list[Operation]:
    """The ops that compute `outputs` from `inputs` alone, in order. All must be pure."""
    given, pending = set(inputs), outputs[::-1]
    needs: dict[Operation, list[Operation]] = {}
    while pending:
        value = pending.pop()
        if value in given or value.op in needs:
            continue
        if value.op is None:
            raise Inapplicable("{} is needed, and is not among the inputs", value)
        _check_movable(rewriter, value.op)
        used = [*value.op.operands, *captured_values(value.op)]
        needs[value.op] = [v.op for v in used if v.op and v not in given]
        pending += used
    return _in_order(needs)


def _check_movable(rewriter: Rewriter, op: Operation) -> None:
    """Require that a copy of `op` would compute the same in another region."""
    if not is_pure(rewriter, op):
        raise Inapplicable("'{}' is not known to be pure", op.name)
    if op.successors or is_symbol(op) or op.name == "linalg.index":
        raise Inapplicable("'{}' depends on where it stands", op.name)
    casting = rewriter._casting
    if casting and any(inner in casting.casts.kinds for inner in op.walk()):
        raise Inapplicable("only some of the ops have been converted")


def _in_order(needs: dict[Operation, list[Operation]]) -> list[Operation]:
    """The ops in the order of their blocks, but each after those that it `needs`."""
    blocks: dict[Block | None, list[Operation]] = {}
    for op in needs:
        blocks.setdefault(op.parent, []).append(op)
    position = cmp_to_key(_compare)
    outer_first = sorted(blocks.values(), key=lambda ops: len([*ops[0].ancestors()]))
    pending = [op for ops in outer_first for op in sorted(ops, key=position)][::-1]
    done: dict[Operation, None] = {}
    waiting: set[Operation] = set()
    while pending:
        op = pending[-1]
        missing = [other for other in needs[op] if other not in done]
        if not missing:
            done[pending.pop()] = None
        elif op in waiting:
            raise Inapplicable("'{}' depends on its own result", op.name)
        else:
            waiting.add(op)
            pending += reversed(missing)
    return list(done)


def _compare(a: Operation, b: Operation) -> int:
    return -1 if a.is_before(b) else 1


@partial(rewriter="edits")
def outline(
    rewriter: Rewriter,
    inputs: list[Value],
    outputs: list[Value],
    arguments: list[Value],
) -> list[Value]:
    """Builds copies of `ops_between` that take `arguments`, and gives their outputs."""
    if [value.type for value in inputs] != [value.type for value in arguments]:
        raise Inapplicable("{} do not have the types of {}", arguments, inputs)
    given = dict(zip(inputs, arguments, strict=True))
    mapping = CloneMap()
    mapping.values.update(given)
    for op in ops_between(rewriter, inputs, outputs):
        rewriter.clone(op, mapping)
        # One result of an op may be an input while another is not.
        mapping.values.update({v: given[v] for v in op.results if v in given})
    return [mapping.values[value] for value in outputs]


@partial(rewriter="edits")
def outline_function(
    rewriter: Rewriter, name: str, inputs: list[Value], outputs: list[Value]
) -> Attribute:
    """Outlines into a private `func.func` with a fresh name, and gives its `@name`."""
    ops = ops_between(rewriter, inputs, outputs)
    near = ops[-1] if ops else rewriter.root
    if near is None:
        raise Inapplicable("there are no ops to outline")
    table = symbol_table(near)
    types = [value.type for value in inputs]
    properties = {
        "function_type": TypeAttr(FunctionType(types, [v.type for v in outputs])),
        "sym_name": StringAttr(name),
        "sym_visibility": StringAttr("private"),
    }
    with rewriter.building("before", near):
        function = rewriter.create(
            "func.func", properties=properties, regions=[Region()]
        )
    reference = insert_symbol(rewriter, function, table)
    body = rewriter.create_block(function.regions[0], types)
    with rewriter.building("end", body):
        rewriter.create(
            "func.return", outline(rewriter, inputs, outputs, body.arguments)
        )
    return reference
