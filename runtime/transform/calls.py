"""Calls a transform op: passes its handles, runs its body and checks its results."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from regraft.runtime.ir import Operation, Value
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.rewrite.builder import WouldEdit
from regraft.runtime.rewrite.faults import report
from regraft.runtime.rewrite.rules import Undefined
from regraft.runtime.rewrite.transform_ops import SilenceableFailure, TransformOp
from regraft.runtime.transform.handles import (
    Handle,
    HandleKind,
    is_erased,
    kind_of,
    note_on,
)
from regraft.runtime.transform.run import DefiniteFailure, Failed, TransformRun

_ELEMENTS: dict[HandleKind, type] = {
    "Ops": Operation,
    "Values": Value,
    "Params": Attribute,
}


@cache
def handle_kind(spelled: str) -> tuple[HandleKind | None, tuple[str, ...]]:
    """Split a kind such as `Ops<scf.for>` into the handle kind and the op names.

    The handle kind is None if `spelled` is not a handle.
    """
    base, _, names = spelled.removesuffix(">").partition("<")
    kind = next((kind for kind in _ELEMENTS if kind == base), None)
    return kind, tuple(filter(None, map(str.strip, names.split("|"))))


def invoke(
    run: TransformRun, op: TransformOp, arguments: Sequence[Any], steps: object
) -> tuple[Handle, ...]:
    """Run `op` as the current step. Its body gets `steps`, unless that is native."""
    if len(arguments) != len(op.parameters):
        counts = f"{len(op.parameters)} arguments, but is given {len(arguments)}"
        raise run.error(f"'{op.name}' takes {counts}")
    run.rules_for(op)
    with _blaming(run, op):
        given = _hand_over(run, op, list(arguments))
    run.enter(op.name)
    try:
        run.start(op.name, run.locate(op, 0))
        with _blaming(run, op):
            if op.body is None and type(op).run is TransformOp.run:
                answer = op.apply(*given, steps)
                payloads = _step_results(run, op, answer)
            else:
                payloads = _run_native(run, op, given)
        run.tracker.settle()
    finally:
        run.leave()
    results = []
    for index, (spelled, items) in enumerate(zip(op.results, payloads, strict=True)):
        kind, names = handle_kind(spelled)
        assert kind is not None
        _check_names(run, items, names, f"result #{index} of '{op.name}'")
        results.append(run.table.make(kind, items))
    return tuple(results)


def _hand_over(run: TransformRun, op: TransformOp, arguments: list[Any]) -> list[Any]:
    """Check the handles among `arguments`, and consume those that `op` consumes.

    Gives the arguments for the body, with new handles in place of the caller's.
    """
    slots = [i for i, p in enumerate(op.parameters) if handle_kind(p.kind)[0]]
    for index in slots:
        parameter = op.parameters[index]
        kind, names = handle_kind(parameter.kind)
        taker = f"'{parameter.name}' of '{op.name}'"
        expect(run, arguments[index], kind, taker)
        if names:
            _check_names(run, run.table.read(arguments[index]), names, taker)
    consumed = [n for n, index in enumerate(slots) if op.parameters[index].consumes]
    repeats = bool(consumed) and op.allows_repeated_handles(*arguments)
    handles = [arguments[index] for index in slots]
    own = run.take(handles, consumed, repeats=repeats, apart=True)
    for index, handle in zip(slots, own, strict=True):
        parameter = op.parameters[index]
        lender = "" if parameter.consumes else f"'{parameter.name}' of '{op.name}'"
        arguments[index] = run.table.alias(handle, lender)
    return arguments


def _step_results(
    run: TransformRun, op: TransformOp, answer: object
) -> list[list[Any]]:
    handles = [answer] if isinstance(answer, Handle) else answer or ()
    if not isinstance(handles, tuple | list) or len(handles) != len(op.results):
        raise _wrong_results(run, op, answer)
    for index, (handle, spelled) in enumerate(zip(handles, op.results, strict=True)):
        expect(run, handle, handle_kind(spelled)[0], f"result #{index} of '{op.name}'")
    return [run.read(handle) for handle in handles]


def _run_native(
    run: TransformRun, op: TransformOp, arguments: list[Any]
) -> list[list[Any]]:
    lists = [list(run.read(a)) if isinstance(a, Handle) else a for a in arguments]
    rewriter = run.rewriter(op)
    function: Callable[..., object] = op.run
    if op.body is not None:
        function = op.body.function or rewriter.rules.bindings[op.body]
    answer = function(rewriter, *lists)
    if not op.results:
        return []
    answers = (answer,) if len(op.results) == 1 else answer
    if not isinstance(answers, tuple | list) or len(answers) != len(op.results):
        raise _wrong_results(run, op, answer)
    payloads = []
    for spelled, items in zip(op.results, answers, strict=True):
        kind = handle_kind(spelled)[0]
        if kind is None or not isinstance(items, Iterable):
            raise _wrong_results(run, op, answer)
        payloads.append(list(items))
        if not all(
            isinstance(item, _ELEMENTS[kind])
            and not (isinstance(item, Operation | Value) and is_erased(item))
            for item in payloads[-1]
        ):
            raise _wrong_results(run, op, answer)
    return payloads


def _wrong_results(
    run: TransformRun, op: TransformOp, answer: object
) -> DefiniteFailure:
    from reprlib import Repr

    brief = Repr()
    brief.maxother = 80
    return run.error(
        f"'{op.name}' returned {brief.repr(answer)}, "
        f"but is declared to return ({', '.join(op.results)})"
    )


@contextmanager
def _blaming(run: TransformRun, op: TransformOp) -> Iterator[None]:
    """Turn any exception from the code of `op` into a failure at the current step."""
    try:
        yield
    except (DefiniteFailure, Failed):
        raise
    except SilenceableFailure as failure:
        raise run.failure(failure.message, *failure.notes) from failure
    except Undefined as undefined:
        reason = f": {undefined}" if str(undefined) else ""
        raise run.failure(f"an expression does not apply{reason}") from undefined
    except WouldEdit:
        raise run.error(
            f"'{op.name}' edits the payload, but is not declared with modifies_payload"
        ) from None
    except Exception as error:
        first = report(error, op, None).diagnostics[0]
        notes = [n for n in first.notes if n.place is None or n.place != run.place]
        message = first.message.replace("rule '", "transform op '", 1)
        raise run.error(message, *notes) from error


def expect(
    run: TransformRun, handle: object, kind: HandleKind | None, taker: str
) -> None:
    if not isinstance(handle, Handle) or kind not in (None, kind_of(handle)):
        wanted = f"a handle to {kind}" if kind else "a handle"
        raise run.error(f"{taker} takes {wanted}, but is given {handle!r}")


def _check_names(
    run: TransformRun, ops: list[Any], names: Sequence[str], holder: str
) -> None:
    for op in ops if names else ():
        if op.name not in names:
            raise run.failure(
                f"{holder} is a handle to {' or '.join(map(repr, names))}, "
                f"but points to '{op.name}'",
                note_on(op, "payload operation"),
            )
