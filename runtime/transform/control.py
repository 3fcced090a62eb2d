"""The script ops that run other steps: regions, named sequences and users' ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Final

from regraft.runtime.ir import Operation
from regraft.runtime.rewrite.transform_ops import TransformOp
from regraft.runtime.support.diagnostics import Diagnostic, did_you_mean, note
from regraft.runtime.transform.calls import handle_kind, invoke
from regraft.runtime.transform.checking import OpReader, ScriptOp, kinds
from regraft.runtime.transform.handles import Handle, HandleKind, note_on
from regraft.runtime.transform.run import Failed, TransformRun
from regraft.runtime.transform.script import Frame, ScriptBody, StepAction, run_body
from regraft.runtime.transform.steps import Steps

_PROPAGATE, _SUPPRESS = 1, 2
_SHOWN_FAILURES: Final = 10


def _sequence(node: ScriptOp) -> StepAction:
    body = _only_region(node)
    node.agree("has a block that takes", _scope(node), kinds(body.arguments))
    node.signature(
        ["Ops", *node.operands[1:]][: len(node.operands)], kinds(body.yielded)
    )
    node.consumed, node.matches = body.consumed if node.operands else (), True
    perform = partial(run_body, suppress=_suppressor(node))
    return lambda run, handles, frame: perform(run, body, handles or _top(run), frame)


def _include(node: ScriptOp) -> StepAction:
    body = node.callee(node.get("target", "Attr"))
    node.signature(kinds(body.arguments), kinds(body.yielded))
    node.consumed, node.matches = body.consumed, True
    perform = partial(run_body, suppress=_suppressor(node))
    return lambda run, handles, _: perform(run, body, handles, {})


def _alternatives(node: ScriptOp) -> StepAction:
    node.agree("takes", ["Ops"], _scope(node))
    bodies = [node.region(i, isolated=True) for i in range(len(node.op.regions))]
    for body in bodies:
        node.agree("has a block that takes", ["Ops"], kinds(body.arguments))
        node.agree("gives", kinds(body.yielded), node.results)
    node.consumed = (0,) if node.operands else ()
    around = set(node.op.ancestors())

    def act(run: TransformRun, handles: list[Handle], frame: Frame) -> Sequence[Handle]:
        handles = handles or _top(run)
        for op in run.read(handles[0]):
            if op in around:
                raise run.error(
                    "scope must not contain the transforms being applied",
                    note_on(op, "scope"),
                )
            if not run.has_trait(op, "isolated"):
                raise run.error(
                    "only isolated-from-above ops can be alternative scopes",
                    note_on(op, f"the rules do not define '{op.name}' as isolated"),
                )
        reasons: list[Diagnostic] = []
        for body in bodies:
            try:
                with run.undoing_failure():
                    return run_body(run, body, handles, frame)
            except Failed as failure:
                reasons.append(note(failure.message, failure.diagnostics[0].place))
        raise run.failure("all alternatives failed", *reasons)

    return act


def _foreach(node: ScriptOp) -> StepAction:
    body = _only_region(node)
    node.signature(kinds(body.arguments) or [""], kinds(body.yielded))
    node.agree("has a block that takes", node.operands, kinds(body.arguments))
    node.consumed = body.consumed
    shortest = node.get("with_zip_shortest", "Bool")

    def act(run: TransformRun, handles: list[Handle], frame: Frame) -> Sequence[Handle]:
        sizes = [len(run.read(handle)) for handle in handles]
        if not shortest and len(set(sizes)) > 1:
            raise run.failure(
                f"the targets have different numbers of elements: {sizes}"
            )
        gathered = _Gathered(run, node.results)
        for ones in zip(*map(run.table.singles, handles), strict=False):
            row = [one for one in ones if one is not None]
            if len(row) == len(handles):
                gathered.add(run_body(run, body, row, frame))
        return gathered.handles()

    return act


def _collect_matching(node: ScriptOp) -> StepAction:
    matcher = _matcher(node, node.get("matcher", "Attr"), ["Ops"])
    node.signature(["Ops"], kinds(matcher.yielded))

    def act(run: TransformRun, handles: list[Handle], _: Frame) -> Sequence[Handle]:
        gathered = _Gathered(run, node.results)
        for root in run.read(handles[0]):
            for op in run.post_order(root):
                found = _match(run, matcher, op, [])
                if found is not None:
                    for index, handle in enumerate(found):
                        if len(handle) != 1:
                            raise run.failure(
                                f"result #{index}, associated with {len(handle)} "
                                "payload objects, expected 1"
                            )
                    gathered.add(found)
        return gathered.handles()

    return act


def _foreach_match(node: ScriptOp) -> StepAction:
    names = node.get("matchers", "List<Attr>"), node.get("actions", "List<Attr>")
    if len(names[0]) != len(names[1]) or not names[0]:
        raise node.fault("takes as many matchers as actions, and at least one")
    node.signature(["Ops", *node.operands[1:]], ["Ops", *node.results[1:]])
    pairs = []
    for matcher_name, action_name in zip(*names, strict=True):
        matcher = _matcher(node, matcher_name, node.operands)
        action = node.callee(action_name)
        taking = f"needs {action.name} to take"
        node.agree(taking, kinds(matcher.yielded), kinds(action.arguments))
        node.agree(
            f"needs {action.name} to yield", node.results[1:], kinds(action.yielded)
        )
        pairs.append((matcher, action))
    node.consumed, node.repeats = (0,), True
    with_root = node.get("restrict_root", "Bool")
    flatten = node.get("flatten_results", "Bool")

    def act(run: TransformRun, handles: list[Handle], _: Frame) -> Sequence[Handle]:
        gathered = _Gathered(run, node.results[1:])
        roots = _Gathered(run, ["Ops"])
        roots.add(handles[:1])
        forwarded = [run.table.entries(handle) for handle in handles[1:]]
        reasons: list[Diagnostic] = []

        def visit(op: Operation) -> None:
            for matcher, action in pairs:
                given = [*map(run.table.renew, node.operands[1:], forwarded)]
                if (found := _match(run, matcher, op, given)) is None:
                    continue
                failures: list[Failed] = []
                yielded = run_body(run, action, found, {}, suppress=failures.append)
                for failure in failures:
                    place = failure.diagnostics[0].place
                    reasons.append(note(f"failed action: {failure.message}", place))
                    reasons.append(note_on(op, "when applied to this matching payload"))
                if not flatten and any(len(handle) != 1 for handle in yielded):
                    raise run.error(
                        f"action {action.name} has results associated with multiple "
                        "payload entities, but flattening was not requested"
                    )
                gathered.add(yielded)
                return

        for root in run.read(handles[0]):
            for op in run.post_order(root):
                if not op.erased and (with_root or op is not root):
                    visit(op)
        results = [*roots.handles(), *gathered.handles()]
        if reasons:
            failure = run.failure("actions failed", *reasons[: 2 * _SHOWN_FAILURES])
            failure.results = results
            raise failure
        return results

    return act


def read_call(run: TransformRun, op: TransformOp, node: ScriptOp) -> StepAction:
    """The `OpReader` of a user's op. Its handles are operands, and the rest attributes."""
    run.rules_for(op)
    handles = [(p, kind) for p in op.parameters if (kind := handle_kind(p.kind)[0])]
    results = [handle_kind(spelled)[0] or "" for spelled in op.results]
    node.signature([kind for _, kind in handles], results)
    others = [p for p in op.parameters if not handle_kind(p.kind)[0]]
    names = [parameter.name for parameter in others]
    for name in (*node.op.attributes, *node.op.properties):
        if name not in names and "." not in name:
            raise node.fault(f"has no attribute '{name}'{did_you_mean(name, names)}")
    given = {p.name: node.get(p.name, p.kind) for p in others}
    node.consumed = tuple(i for i, (p, _) in enumerate(handles) if p.consumes)
    node.hands_over = True
    node.matches = not (op.modifies_payload or node.consumed)

    def act(run: TransformRun, operands: list[Handle], _: Frame) -> Sequence[Handle]:
        rest = iter(operands)
        arguments = [
            given[p.name] if p.name in given else next(rest) for p in op.parameters
        ]
        return invoke(run, op, arguments, Steps(run, op))

    return act


class _Gathered:
    """The results of a loop so far. They follow the edits of later iterations."""

    def __init__(self, run: TransformRun, of: Sequence[HandleKind]) -> None:
        self._run = run
        self._kinds = of
        self._columns: list[list[Any]] = [[] for _ in of]

    def add(self, row: Sequence[Handle]) -> None:
        for column, handle in zip(self._columns, row, strict=True):
            column += self._run.table.entries(handle)
            self._run.check_size(len(column))

    def handles(self) -> list[Handle]:
        return [*map(self._run.table.renew, self._kinds, self._columns)]


def _match(
    run: TransformRun, matcher: ScriptBody, op: Operation, forwarded: list[Handle]
) -> list[Handle] | None:
    arguments = [run.table.make("Ops", [op]), *forwarded]
    try:
        return run_body(run, matcher, arguments, {}, matching=True)
    except Failed:
        return None


def _matcher(node: ScriptOp, symbol: Any, arguments: Sequence[str]) -> ScriptBody:
    body = node.callee(symbol)
    node.agree(f"needs {body.name} to take", arguments, kinds(body.arguments))
    if body.consumed:
        raise node.fault(
            f"does not expect the matcher {body.name} to consume its operand",
            note("the matcher is defined here", body.place),
        )
    return body


def _only_region(node: ScriptOp) -> ScriptBody:
    if len(node.op.regions) != 1:
        raise node.fault("takes one region")
    return node.region()


def _scope(node: ScriptOp) -> list[HandleKind]:
    """The kinds of the operands. An outermost op with none gets the payload's root."""
    outer = ("transform.sequence", "transform.alternatives")
    if not node.operands and any(op.name in outer for op in node.op.ancestors()):
        raise node.fault("expects operands to be provided for a nested op")
    return node.operands or ["Ops"]


def _top(run: TransformRun) -> list[Handle]:
    return [run.table.make("Ops", [run.payload])]


def _suppressor(node: ScriptOp) -> Callable[[Failed], None] | None:
    mode = node.get("failure_propagation_mode", "Int")
    if mode not in (_PROPAGATE, _SUPPRESS):
        raise node.fault(
            "takes 1 (propagate) or 2 (suppress) as failure_propagation_mode"
        )
    return (lambda failure: None) if mode == _SUPPRESS else None


READERS: Final[dict[str, OpReader]] = {
    "transform.alternatives": _alternatives,
    "transform.collect_matching": _collect_matching,
    "transform.foreach": _foreach,
    "transform.foreach_match": _foreach_match,
    "transform.include": _include,
    "transform.sequence": _sequence,
}
