"""A checked script, as plain data, and how its steps run.

Running it never reads the script's own ops again. So a script that is part of its payload
runs unchanged even if it edits itself.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from regraft.runtime.ir import Value
from regraft.runtime.ir.attributes import IntegerAttr, TypeAttr
from regraft.runtime.support.diagnostics import Place
from regraft.runtime.transform.handles import Handle, HandleKind, note_on
from regraft.runtime.transform.run import Failed, TransformRun

Frame: TypeAlias = dict[Value, Handle]
"""The handles of one call of a named sequence."""
StepAction: TypeAlias = Callable[[TransformRun, list[Handle], Frame], Sequence[Handle]]


class Variable(NamedTuple):
    """A value of the script.

    If its type allows only one op name or one type of parameter, that is `only`.
    """

    value: Value
    kind: HandleKind
    only: str


class ScriptStep(NamedTuple):
    """One checked op of a script. `consumed` has the indices of operands."""

    name: str
    place: Place | None
    operands: tuple[Value, ...]
    results: tuple[Variable, ...]
    action: StepAction
    consumed: tuple[int, ...]
    repeats: bool
    """Whether the operands that it consumes may overlap."""
    hands_over: bool
    """Whether the action itself checks and consumes the operands."""
    matches: bool
    """Whether it may stand in a matcher."""


class ScriptBody(NamedTuple):
    """A named sequence, or without a `name` the region of a step."""

    name: str
    place: Place | None
    arguments: tuple[Variable, ...]
    steps: tuple[ScriptStep, ...]
    yielded: tuple[Variable, ...]
    end: Place | None
    consumed: tuple[int, ...]
    """The arguments that are consumed, or are marked so."""
    size: int
    """The number of steps, with those of its regions and of all that it calls."""
    depth: int


def run_body(
    run: TransformRun,
    body: ScriptBody,
    arguments: Sequence[Handle],
    frame: Frame,
    *,
    suppress: Callable[[Failed], object] | None = None,
    matching: bool = False,
) -> list[Handle]:
    """Run `body`, and give the handles that it yields.

    With `suppress`, a silenceable failure is passed to that, and the next step runs.
    """
    run.enter(body.name)
    try:
        run.place = body.place
        _bind(run, body.arguments, arguments, frame)
        for step in body.steps:
            run.start(step.name, step.place)
            if matching and not step.matches:
                raise run.error(f"'{step.name}' cannot stand in a matcher")
            try:
                results = _perform(run, step, frame)
            except Failed as failure:
                results, failure.results = failure.results, ()
                if suppress is None:
                    raise
                suppress(failure)
                results = results or [run.table.make(r.kind, ()) for r in step.results]
            run.place = step.place
            _bind(run, step.results, results, frame)
        run.place = body.end
        return [run.table.alias(frame[variable.value]) for variable in body.yielded]
    finally:
        run.leave()


def _perform(run: TransformRun, step: ScriptStep, frame: Frame) -> Sequence[Handle]:
    run.spend()
    operands = [frame[value] for value in step.operands]
    if not step.hands_over:
        operands = run.take(operands, step.consumed, repeats=step.repeats)
    return step.action(run, operands, frame)


def _bind(
    run: TransformRun,
    variables: Sequence[Variable],
    handles: Sequence[Handle],
    frame: Frame,
) -> None:
    for variable, handle in zip(variables, handles, strict=True):
        if variable.only:
            for item in run.read(handle):
                _check_type(run, variable, item)
        frame[variable.value] = run.table.alias(handle)


def _check_type(run: TransformRun, variable: Variable, item: Any) -> None:
    only = variable.only
    if variable.kind == "Ops":
        if item.name != only:
            raise run.error(
                f"incompatible payload operation name: expected {only}, not {item.name}",
                note_on(item, "payload operation"),
            )
        return
    if only == "type":
        fits = isinstance(item, TypeAttr)
    elif only == "affine_map":
        fits = str(item).startswith("affine_map<")
    else:
        fits = isinstance(item, IntegerAttr) and str(item.type) == only
    if not fits:
        raise run.error(f"the parameter {item} does not fit '{variable.value.type}'")
