"""Finding the entry point of a transform, and running it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Final, cast

from regraft.runtime.drivers.arguments import Rules, as_rule_set
from regraft.runtime.drivers.foreign import (
    MlirModule,
    copy_of,
    is_foreign,
    takes_modules,
)
from regraft.runtime.drivers.result import Result
from regraft.runtime.ir.locations import place_of
from regraft.runtime.rewrite.transform_ops import TransformOp
from regraft.runtime.support.diagnostics import (
    Diagnostic,
    RegraftError,
    did_you_mean,
    note,
)
from regraft.runtime.transform import control, edits, output, queries
from regraft.runtime.transform.calls import handle_kind, invoke
from regraft.runtime.transform.checking import (
    SEQUENCE,
    ScriptChecker,
    fault,
    kinds,
    symbol_name,
)
from regraft.runtime.transform.run import DefiniteFailure, Failed, TransformRun
from regraft.runtime.transform.script import run_body
from regraft.runtime.transform.steps import Steps

if TYPE_CHECKING:
    from regraft.runtime.drivers.budget import Progress
    from regraft.runtime.ir import Operation
    from regraft.runtime.rewrite.listener import Listener
    from regraft.runtime.transform.handles import Handle

_MAIN: Final = "__transform_main"


@takes_modules()
def run_transform(
    payload: Operation,
    rules: Rules = (),
    *,
    script: Operation | MlirModule | None = None,
    entry_point: str | None = None,
    on_remark: Callable[[Diagnostic], None] | None = None,
    on_print: Callable[[str], None] | None = None,
    listener: Listener | None = None,
    progress: Progress | None = None,
) -> Result:
    """Run a named sequence or a `TransformOp` of `rules` on a handle to `payload`.

    Sequences come from `script`, or else from the payload. Without an `entry_point` it
    is `__transform_main`, or failing that and a script, the one op called `*.main`.
    Remarks and the text of `transform.print` go by default to standard error.
    """
    rules = as_rule_set(rules)
    run = TransformRun(
        payload,
        rules,
        on_remark or partial(print, file=sys.stderr),
        on_print or partial(print, end="", file=sys.stderr),
        listener,
        progress,
    )
    ops = {rule.name: rule for rule in rules if isinstance(rule, TransformOp)}
    home = copy_of(script).copy if is_foreign(script) else script or payload
    entry = _entry(
        cast("Operation", home), ops, entry_point, is_script=script is not None
    )
    root = [run.table.make("Ops", [payload])]
    try:
        if isinstance(entry, TransformOp):
            _run_op(run, entry, root)
        else:
            _run_sequence(run, entry, ops, root)
    except (Failed, DefiniteFailure) as failure:
        raise RegraftError(failure.diagnostics) from failure.__cause__
    applied = dict(+run.applied)
    return Result(changed=run.tracker.changed, converged=run.converged, applied=applied)


def _run_op(run: TransformRun, op: TransformOp, root: list[Handle]) -> None:
    if not _can_start(op):
        raise RegraftError.at(
            op.place(),
            f"'{op.name}' cannot be an entry point, which takes one Ops handle",
        )
    run.place = op.place()
    invoke(run, op, root, Steps(run, op))


def _run_sequence(
    run: TransformRun,
    entry: Operation,
    ops: Mapping[str, TransformOp],
    root: list[Handle],
) -> None:
    calls = {name: partial(control.read_call, run, op) for name, op in ops.items()}
    built_in = control.READERS | queries.READERS | edits.READERS | output.READERS
    checker = ScriptChecker(built_in | calls)
    for op in (entry.parent_op or entry).walk():
        if op.name == SEQUENCE and any(region.first for region in op.regions):
            checker.sequence(op)
    body = checker.sequence(entry)
    if kinds(body.arguments) != ["Ops"]:
        raise fault(entry, "cannot be an entry point, which takes one op handle")
    run.payload_holds_script = run.payload.contains(entry)
    run_body(run, body, root, {})


def _can_start(op: TransformOp) -> bool:
    return [handle_kind(parameter.kind)[0] for parameter in op.parameters] == ["Ops"]


def _entry(
    home: Operation,
    ops: Mapping[str, TransformOp],
    name: str | None,
    *,
    is_script: bool,
) -> Operation | TransformOp:
    sequences: dict[str, Operation] = {}
    for op in home.walk():
        if op.name == SEQUENCE:
            sequences.setdefault(symbol_name(op), op)
    wanted = _MAIN if name is None else name.removeprefix("@")
    if found := sequences.get(wanted) or ops.get(wanted):
        return found
    mains = [op for op in ops.values() if op.name.endswith(".main")]
    if name is None and not is_script and len(mains) == 1:
        return mains[0]
    choices = [*sequences, *(op.name for op in ops.values() if _can_start(op))]
    if name is not None:
        problem = f"there is no entry point '{name}'{did_you_mean(wanted, choices)}"
    elif is_script:
        problem = f"the script has no named sequence @{_MAIN}"
    else:
        count = "several transform ops are" if mains else "no transform op is"
        problem = f"the input has no named sequence @{_MAIN}, and {count} called *.main"
    hints = (
        [note(f"--entry-point takes one of: {', '.join(choices)}")] if choices else []
    )
    raise RegraftError.at(place_of(home.location), problem, *hints)
