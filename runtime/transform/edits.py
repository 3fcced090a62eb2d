"""The script ops that edit the payload."""

from __future__ import annotations

from typing import Final

from regraft.runtime.drivers.cleanup import Purity
from regraft.runtime.drivers.cse import merge_equal_ops
from regraft.runtime.ir import Operation
from regraft.runtime.ir.attributes import (
    UnitAttr,
)
from regraft.runtime.transform.checking import ScriptOp
from regraft.runtime.transform.handles import note_on
from regraft.runtime.transform.registry import PayloadFunction, PayloadReaders
from regraft.runtime.transform.run import TransformRun

READERS: Final = PayloadReaders()


@READERS.add("annotate")
def _annotate(node: ScriptOp) -> PayloadFunction:
    node.signature(["Ops", "Params"][: max(len(node.operands), 1)], [])
    name = node.get("name", "String")
    return lambda run, ops, values=None: run.annotate(
        ops, name, [UnitAttr()] if values is None else values
    )


@READERS.add("apply_dce")
def _apply_dce(node: ScriptOp) -> PayloadFunction:
    node.signature(["Ops"], [])
    around = set(node.op.ancestors())

    def eliminate(run: TransformRun, targets: list[Operation]) -> None:
        rewriter = run.rewriter()
        purity = Purity(rewriter)
        for target in targets:
            _spare_the_script(run, target, around)
            pending = run.post_order(target)[:-1]
            inside = set(pending)
            while pending:
                op = pending.pop()
                if not op.erased and purity.may_be_dead(op) and purity.is_dead(op):
                    used = [value.op for gone in op.walk() for value in gone.operands]
                    pending += [it for it in used if it and it in inside]
                    rewriter._editor.discard(op)

    return eliminate


@READERS.add("apply_cse")
def _apply_cse(node: ScriptOp) -> PayloadFunction:
    node.signature(["Ops"], [])
    around = set(node.op.ancestors())

    def merge(run: TransformRun, targets: list[Operation]) -> None:
        for target in targets:
            _spare_the_script(run, target, around)
        merge_inside(run, targets)

    return merge


def merge_inside(run: TransformRun, targets: list[Operation]) -> None:
    """Merge common subexpressions in each target, unless an earlier one took it along."""
    rewriter = run.rewriter()
    for target in targets:
        if not target.erased:
            run.spend(len(target.walk()))
            merge_equal_ops(target.regions, rewriter, erase_unused=True)


def _spare_the_script(
    run: TransformRun, target: Operation, around: set[Operation]
) -> None:
    if target in around:
        raise run.error(
            "cannot apply transform to itself (or one of its ancestors)",
            note_on(target, "target payload op"),
        )
