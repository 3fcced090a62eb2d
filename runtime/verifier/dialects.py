"""How MLIR's functions, branches, loops and loads take values, which no definition says.

These ops are known by name, so they are checked whatever the rules include.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Final

from regraft.runtime.ir import Block, Operation, Value
from regraft.runtime.ir.attributes import TypeAttr
from regraft.runtime.ir.definitions import OpDefinition
from regraft.runtime.ir.known_ops import KNOWN_OPS, known_op
from regraft.runtime.ir.segments import successor_operands
from regraft.runtime.ir.symbols import SymbolTables
from regraft.runtime.ir.types import IndexType, Type
from regraft.runtime.rewrite.converted_types import signature_of
from regraft.runtime.verifier.fault import Fault, Kind, listing, types_of
from regraft.runtime.verifier.symbols import callee_of

# Each kind of return, with the function that it belongs in.
_RETURNS: Final = {op.returns_with: n for n, op in KNOWN_OPS.items() if op.returns_with}
# The ops whose operands, from this one on, are of type `index`. A conversion of `index`
# easily hands them integers.
_FIRST_INDEX: Final = {
    "affine.load": 1,
    "affine.store": 2,
    "memref.dim": 1,
    "memref.load": 1,
    "memref.store": 2,
    "tensor.dim": 1,
    "tensor.extract": 1,
    "tensor.insert": 2,
}
CHECKED_OPS: Final = frozenset(
    [
        *KNOWN_OPS,
        *_FIRST_INDEX,
        "arith.constant",
        "func.call",
        "func.constant",
        "scf.while",
    ]
)

# How a message introduces the types that an op has.
_VERBS: Final = {
    Kind.ARGUMENT_TYPES: "has arguments",
    Kind.OPERAND_TYPES: "passes",
    Kind.RESULT_TYPES: "has results",
    Kind.RETURNED_TYPES: "returns",
    Kind.YIELDED_TYPES: "yields",
}

_LLVM_FUNCTION = re.compile(r"!llvm\.func<(.*?) ?\((.*)\)>", re.DOTALL)


class DialectChecks:
    """Checks the ops in `CHECKED_OPS`, and those defined as a `branch`."""

    def __init__(
        self, definitions: Mapping[str, OpDefinition], symbols: SymbolTables
    ) -> None:
        self._definitions = definitions
        self._symbols = symbols

    def faults(self, op: Operation) -> Iterator[Fault]:
        name, known = op.name, known_op(op.name)
        if name == "arith.constant":
            yield from _constant_faults(op)
        elif name in _FIRST_INDEX:
            indices = op.operands[_FIRST_INDEX[name] :]
            wanted = [IndexType()] * len(indices)
            yield from _differ(
                op, Kind.OPERAND_TYPES, indices, "needs", wanted, "has indices"
            )
        elif name in _RETURNS:
            yield from _return_faults(op)
        elif name in ("func.call", "func.constant"):
            yield from self._callee_faults(op)
        elif name in ("scf.yield", "affine.yield", "scf.condition"):
            yield from _yield_faults(op)
        elif known.returns_with or known.yields_with or name == "scf.while":
            yield from self._body_faults(op)
        elif op.successors:
            yield from self._branch_faults(op)

    def _body_faults(self, op: Operation) -> Iterator[Fault]:
        entries = [region.first for region in op.regions]
        yield from _ending_faults(op)
        entry = entries[0] if entries else None
        if known_op(op.name).returns_with:
            # A gpu.func has more arguments, for the memory that it allocates.
            if entry and op.name != "gpu.func" and (signature := signature_of(op)):
                said = "the function's type says"
                yield from _differ(
                    op, Kind.ARGUMENT_TYPES, entry.arguments, said, signature.inputs
                )
        elif entry is None:
            yield Fault(op, Kind.BLOCKS, "needs a block in its first region")
        elif op.name == "scf.for":
            counter, carried = op.operands[:1], op.operands[3:]
            starts = "it starts with"
            yield from _differ(
                op, Kind.RESULT_TYPES, op.results, starts, types_of(carried)
            )
            expected = types_of([*counter, *carried])
            yield from _differ(
                op, Kind.ARGUMENT_TYPES, entry.arguments, starts, expected
            )
            bounds = types_of(counter) * 3
            yield from _differ(
                op, Kind.OPERAND_TYPES, op.operands[:3], "needs", bounds, "has bounds"
            )
        elif op.name == "scf.while":
            expected = types_of(op.operands)
            yield from _differ(
                op, Kind.ARGUMENT_TYPES, entry.arguments, "it starts with", expected
            )
        elif op.name == "scf.if" and op.results and not all(entries):
            yield Fault(
                op, Kind.BLOCKS, "has results, so it needs a block in each region"
            )

    def _branch_faults(self, op: Operation) -> Iterator[Fault]:
        passed = self._successor_operands(op)
        if passed is None:
            return
        if len(passed) != len(op.successors):
            yield Fault(
                op,
                Kind.PART,
                "lacks the right sizes of its operand groups",
                part="operands",
            )
            return
        for index, (values, block) in enumerate(
            zip(passed, op.successors, strict=True)
        ):
            takes = f"successor {index} takes"
            yield from _differ(
                op, Kind.OPERAND_TYPES, values, takes, types_of(block.arguments)
            )

    def _successor_operands(self, op: Operation) -> list[list[Value]] | None:
        """What `op` passes to each successor. None if it is not known to be a branch."""
        groups = successor_operands(op, self._definitions.get(op.name))
        return (
            None if groups is None else [op.operands[g.start : g.stop] for g in groups]
        )

    def _callee_faults(self, op: Operation) -> Iterator[Fault]:
        reference = callee_of(op)
        if reference is None:
            return
        function = self._symbols.look_up([reference.root], op)
        if function is None or function.name != "func.func":
            found = f"is a '{function.name}'" if function else "is not defined"
            yield Fault(
                op, Kind.SYMBOL, f"needs a 'func.func', but {reference} {found}"
            )
        elif (signature := signature_of(function)) is None:
            return
        elif op.name == "func.constant":
            yield from _differ(
                op,
                Kind.RESULT_TYPES,
                op.results,
                f"{reference} is",
                [signature],
                "gives",
            )
        else:
            takes, gives = f"{reference} takes", f"{reference} gives"
            yield from _differ(
                op, Kind.OPERAND_TYPES, op.operands, takes, signature.inputs
            )
            yield from _differ(
                op, Kind.RESULT_TYPES, op.results, gives, signature.results
            )


def _ending_faults(op: Operation) -> Iterator[Fault]:
    """The faults of a loop or an `if`, whose blocks must end in one particular op."""
    for index, region in enumerate(op.regions):
        wanted = known_op(op.name).yields_with
        if op.name == "scf.while":
            wanted = "scf.yield" if index else "scf.condition"
        last = region.first.last if region.first else None
        if wanted and last and last.name != wanted and op.name != "scf.execute_region":
            message = f"needs '{wanted}' at the end of region {index}"
            yield Fault(op, Kind.TERMINATOR, f"{message}, but has '{last.name}'")


def _constant_faults(op: Operation) -> Iterator[Fault]:
    value = op.get_attr("value")
    if value is not None and value.type is not None:
        yield from _differ(
            op, Kind.RESULT_TYPES, op.results, "its value is", [value.type], "gives"
        )


def _return_faults(op: Operation) -> Iterator[Fault]:
    function = op.parent_op
    if function is None:
        return
    if function.name != _RETURNS[op.name]:
        # MLIR lets an llvm.return end any region, even that of a func.func.
        if op.name != "llvm.return":
            where = f"must be in a '{_RETURNS[op.name]}', not in a '{function.name}'"
            yield Fault(op, Kind.PARENT, where)
    elif signature := signature_of(function):
        said = "the function's type says"
        yield from _differ(
            op, Kind.RETURNED_TYPES, op.operands, said, signature.results
        )
    elif isinstance(type := function.get_attr("function_type"), TypeAttr):
        yield from _llvm_return_faults(op, str(type.value))


def _llvm_return_faults(op: Operation, function_type: str) -> Iterator[Fault]:
    """The faults of an `llvm.return` in a function of type `function_type`.

    LLVM's function type is only text to us, so only simple result types are compared.
    """
    match = _LLVM_FUNCTION.fullmatch(function_type)
    result = match[1].removeprefix("!llvm.") if match else ""
    found = [str(value.type).removeprefix("!llvm.") for value in op.operands]
    if result.isalnum() and found != ([] if result == "void" else [result]):
        message = f"returns {listing(types_of(op.operands))}"
        yield Fault(
            op, Kind.RETURNED_TYPES, f"{message}, but the function's type says {result}"
        )


def _yield_faults(op: Operation) -> Iterator[Fault]:
    parent = op.parent_op
    if parent is None:
        return
    name = f"'{parent.name}'"
    if parent.name == "scf.while" and len(parent.regions) == 2:
        before, after = (_argument_types(region.first) for region in parent.regions)
        if op.name == "scf.yield":
            yield from _differ(
                op, Kind.YIELDED_TYPES, op.operands, f"{name} carries", before
            )
        elif op.name == "scf.condition":
            values, results = op.operands[1:], types_of(parent.results)
            yield from _differ(
                op, Kind.OPERAND_TYPES, values, "the loop's body takes", after
            )
            yield from _differ(op, Kind.YIELDED_TYPES, values, f"{name} gives", results)
    elif known_op(parent.name).yields_with == op.name:
        results = types_of(parent.results)
        yield from _differ(
            op, Kind.YIELDED_TYPES, op.operands, f"{name} gives", results
        )
    elif op.name != "affine.yield":
        yield Fault(op, Kind.PARENT, f"cannot end a block of {name}")


def _differ(
    op: Operation,
    kind: Kind,
    values: Sequence[Value],
    said: str,
    wanted: Sequence[Type],
    verb: str = "",
) -> Iterator[Fault]:
    found = types_of(values)
    if found != list(wanted):
        has = f"{verb or _VERBS[kind]} {listing(found)}"
        yield Fault(op, kind, f"{has}, but {said} {listing(wanted)}")


def _argument_types(block: Block | None) -> list[Type]:
    return types_of(block.arguments) if block else []
