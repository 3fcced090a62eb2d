"""Making returns, calls and yields agree with their receivers under `convert v: Value`.

Two values of one type may then become different types. A function takes the result
types that it returns, if it can. Elsewhere the value is cast to the type that is needed.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from regraft.runtime.functions.symbols import has_symbol, lookup_symbol, symbol_users
from regraft.runtime.ir import Operation, Value
from regraft.runtime.ir.attributes import TypeAttr
from regraft.runtime.ir.known_ops import known_op
from regraft.runtime.ir.types import FunctionType, Type
from regraft.runtime.rewrite.casts import have_types
from regraft.runtime.rewrite.converted_types import signature_of
from regraft.runtime.rewrite.rules import Retype

if TYPE_CHECKING:
    from regraft.runtime.rewrite.casting import Casting


def mend_signatures(casting: Casting) -> None:
    """Make the types agree wherever a retyped op passes or receives values."""
    retyped = [op for op in casting.retyped_by_value if not op.erased]
    casting.retyped_by_value.clear()
    owners = [op.parent_op for op in retyped if op.next is None]
    calls = dict.fromkeys(op for op in retyped if op.name == "func.call")
    for op in dict.fromkeys([*retyped, *owners]):
        if op is None:
            continue
        if (signature := signature_of(op)) is not None:
            users = symbol_users(casting.rewriter, op)
            _mend_function(op, signature, users, casting)
            calls |= dict.fromkeys(user for user in users if user.name == "func.call")
        elif known_op(op.name).yields_with:
            for end in _exits(op):
                _pass(end, _types(op.results), casting)
            if op.name.endswith(".for"):
                _pass(op, _types(op.results), casting)
        elif op.name == "scf.while" and op.regions and op.regions[0].first:
            carried = _types(op.regions[0].first.arguments)
            for end in [op, *_exits(op)]:
                leaves = end.name == "scf.condition"
                _pass(end, _types(op.results) if leaves else carried, casting)
    for call in calls:
        reference = call.get_attr("callee")
        if reference is None or not has_symbol(casting.rewriter, call, reference):
            continue
        if signature := signature_of(lookup_symbol(casting.rewriter, call, reference)):
            _mend_call(call, signature, casting)


def _mend_function(
    function: Operation,
    signature: FunctionType,
    users: list[Operation],
    casting: Casting,
) -> None:
    returns = [op for op in _exits(function) if op.name.lower().endswith("return")]
    returned = {tuple(_types(op.operands)) for op in returns}
    results = next(iter(returned), signature.results)
    if (
        len(returned) == 1
        and results != signature.results
        and any(
            isinstance(r, Retype)
            for r in casting.rewriter.rules.candidates(function.name)
        )
        and all(user.name == "func.call" for user in users)
        and (
            len(results) == len(signature.results)
            or not (users or function.get_attr("res_attrs"))
        )
    ):
        adopted = TypeAttr(FunctionType(signature.inputs, results))
        casting.rewriter.set_attr(function, "function_type", adopted)
    else:
        for op in returns:
            _pass(op, signature.results, casting)


def _mend_call(call: Operation, signature: FunctionType, casting: Casting) -> None:
    _pass(call, signature.inputs, casting)
    types = signature.results
    if len(types) == len(call.results) and not have_types(call.results, types):
        casting.rewriter.set_insertion_point_before(call)
        new = casting.rewriter.create(
            call.name, call.operands, types, location=call.location
        )
        new.attributes, new.properties = call.attributes, call.properties
        casting.rewriter.replace(call, [[result] for result in new.results])


def _pass(op: Operation, types: Sequence[Type], casting: Casting) -> None:
    """Cast the last operands of `op` to `types`."""
    start = len(op.operands) - len(types)
    if start >= 0:
        passed = map(casting.casts.adapt, op.operands[start:], types)
        casting.rewriter.set_operands(op, [*op.operands[:start], *passed])


def _exits(op: Operation) -> list[Operation]:
    ends = [block.last for region in op.regions for block in region.blocks]
    return [end for end in ends if end is not None and not end.successors]


def _types(values: Sequence[Value]) -> list[Type]:
    return [value.type for value in values]
