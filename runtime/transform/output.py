"""The script ops that print the payload or emit remarks on it."""

from __future__ import annotations

from typing import Final

from regraft.runtime.ir import Operation, Value
from regraft.runtime.text import print_ir
from regraft.runtime.transform.checking import ScriptOp
from regraft.runtime.transform.registry import PayloadFunction, PayloadReaders
from regraft.runtime.transform.run import TransformRun

READERS: Final = PayloadReaders()


@READERS.add("print", matches=True)
def _print(node: ScriptOp) -> PayloadFunction:
    node.signature(["Ops"][: len(node.operands)], [])
    name = node.get("name", "String", None)
    title = "[[[ IR printer: " if name is None else f"[[[ IR printer: {name} "
    skip_regions = node.get("skip_regions", "Bool")

    def show(run: TransformRun, ops: list[Operation] | None = None) -> None:
        head = f"{title}{'top-level ' if ops is None else ''}]]]\n"
        texts = []
        for op in [run.payload] if ops is None else ops:
            run.spend(32 * len(op.walk()))
            texts.append(_outline(op) if skip_regions else print_ir(op))
        run.on_print(head + "".join(texts))

    return show


def _outline(op: Operation) -> str:
    """`op` in generic form, without its regions."""
    operands = [Value(value.type, None, 0) for value in op.operands]
    types = [result.type for result in op.results]
    return print_ir(
        Operation(op.name, operands, types, op.attributes, properties=op.properties)
    )


@READERS.add("debug.emit_remark_at", matches=True)
def _emit_remark_at(node: ScriptOp) -> PayloadFunction:
    node.signature(["Values" if node.operands == ["Values"] else "Ops"], [])
    message = node.get("message", "String")
    return lambda run, items: run.remark_at(items, message)


@READERS.add("debug.emit_param_as_remark", matches=True)
def _emit_param_as_remark(node: ScriptOp) -> PayloadFunction:
    node.signature(["Params", "Ops"][: max(len(node.operands), 1)], [])
    message = node.get("message", "String", "")
    return lambda run, params, ops=None: run.remark_params(params, message, ops)
