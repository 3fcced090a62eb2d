"""The steps that the body of a transform op takes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Self

from regraft.runtime.drivers.arguments import check_choice
from regraft.runtime.drivers.conversion.explaining import NotLegalizedError
from regraft.runtime.drivers.table import (
    DRIVERS,
    STEP_OPTIONS,
    Driver,
    check_names,
    shows_options,
)
from regraft.runtime.ir import Operation
from regraft.runtime.ir.attributes import Attribute, UnitAttr
from regraft.runtime.rewrite.builder import WouldEdit
from regraft.runtime.rewrite.rewriter import Rewriter
from regraft.runtime.rewrite.rules import Legality, Undefined
from regraft.runtime.rewrite.ruleset import RuleSet
from regraft.runtime.rewrite.transform_ops import SilenceableFailure, TransformOp
from regraft.runtime.support.diagnostics import RegraftError, note
from regraft.runtime.transform.calls import expect, invoke
from regraft.runtime.transform.checking import SEQUENCE
from regraft.runtime.transform.edits import merge_inside
from regraft.runtime.transform.handles import Handle, HandleKind, kind_of, note_on
from regraft.runtime.transform.run import DefiniteFailure, Failed, TransformRun

# Starting a driver counts against the run's limit like a handle of this many elements.
_DRIVER_START = 256


class AttemptOutcome:
    """How a `with steps.attempt()` block went."""

    failed = False


class Steps:
    """What the body of one transform op can do."""

    def __init__(self, run: TransformRun, op: TransformOp) -> None:
        self._run = run
        self._op = op

    @property
    def rewriter(self) -> Rewriter:
        """A rewriter, for the built-in functions that a condition passes one to."""
        return self._run.rewriter(self._op)

    def at(self, step: int) -> Self:
        """Start the step numbered `step`, so that errors point at where it is written."""
        self._run.start(self._op.name, self._run.locate(self._op, step))
        self._run.spend()
        return self

    def call(
        self, op: type[TransformOp] | TransformOp, *arguments: object
    ) -> tuple[Handle, ...]:
        """Run another transform op."""
        callee = self._run.instance(op)
        if callee.modifies_payload:
            self._will_edit()
        return invoke(self._run, callee, arguments, Steps(self._run, callee))

    def require(self, condition: bool, text: str) -> None:
        """Fail, silenceably, unless the `condition` that `text` describes holds."""
        if not condition:
            raise self._run.failure(f"expected that {text}")

    def each(self, handle: Handle, *, consumes: bool = False) -> Iterator[Handle]:
        """A handle to each element in turn. Those that are erased by then are skipped."""
        run, place = self._run, self._run.place
        (whole,) = run.take([handle], [0] if consumes else [])
        for one in run.table.singles(whole):
            if one is not None:
                yield one
                run.place = place
                run.spend()

    @contextmanager
    def attempt(self) -> Iterator[AttemptOutcome]:
        """Swallow a silenceable failure of the block, and undo all that it did."""
        attempt = AttemptOutcome()
        try:
            with self._run.undoing_failure():
                yield attempt
        except (SilenceableFailure, Undefined):
            attempt.failed = True

    # Handles from handles.

    def find(
        self,
        handle: Handle,
        names: tuple[str, ...] = (),
        test: Callable[[Operation], bool] | None = None,
    ) -> Handle:
        """The ops inside those of `handle` that have one of `names` and pass `test`."""
        self._run.watcher.name("find")
        inside: dict[Operation, None] = {}
        for root in self._read(handle, "Ops"):
            if root not in inside:
                inside.update(dict.fromkeys(root.walk()[1:]))
        self._run.spend(len(inside))
        found = [op for op in inside if not names or op.name in names]
        if test is not None:
            found = [op for op in found if _passes(op, test)]
        return self._run.table.make("Ops", found)

    def parent(self, handle: Handle, name: str = "") -> Handle:
        """The closest op around each op, or the closest called `name`, without repeats."""
        parents = {}
        for op in self._read(handle, "Ops"):
            parent = next((p for p in op.ancestors() if name in ("", p.name)), None)
            if parent is None:
                wanted = f"'{name}'" if name else "op"
                raise self._run.failure(
                    f"there is no {wanted} around '{op.name}'", note_on(op, "target op")
                )
            parents[parent] = parent
        return self._run.table.make("Ops", list(parents))

    def merge(self, *handles: Handle, deduplicate: bool = False) -> Handle:
        """The elements of `handles`, which are of one kind, in order."""
        if not handles:
            raise self._run.error("there are no handles to merge")
        self._read(handles[0])
        kind = kind_of(handles[0])
        payloads = [self._read(handle, kind) for handle in handles]
        return self._run.table.make(kind, self._run.merge(payloads, deduplicate))

    def results(self, handle: Handle) -> Handle:
        """The results of the ops."""
        values = [value for op in self._read(handle, "Ops") for value in op.results]
        return self._run.table.make("Values", values)

    def defining_op(self, handle: Handle) -> Handle:
        """The op that defines each value. A block argument fails, silenceably."""
        ops = self._run.defining_ops(self._read(handle, "Values"))
        return self._run.table.make("Ops", ops)

    # Effects.

    def remark(self, handle: Handle, text: str) -> None:
        """Remark at each op or value. Parameters are listed after `text`, at the step."""
        items = self._read(handle)
        if kind_of(handle) == "Params":
            self._run.remark_params(items, text)
        else:
            self._run.remark_at(items, text)

    def annotate(
        self, handle: Handle, name: str, value: Attribute | Handle | None = None
    ) -> None:
        """Set an attribute on the ops, by default a unit attribute.

        A handle to parameters holds one value for all the ops, or one for each.
        """
        self._run.watcher.name("annotate")
        self._will_edit()
        if isinstance(value, Handle):
            values = self._read(value, "Params")
        else:
            values = [UnitAttr() if value is None else value]
        self._run.annotate(self._read(handle, "Ops"), name, values)

    def erase(self, handle: Handle) -> None:
        """Consume the handle and erase its ops, which may use or hold one another."""
        self._run.watcher.name("erase")
        self._will_edit()
        ops = self._read(handle, "Ops")
        self._run.take([handle], [0])
        listed = set(ops)
        outermost = [op for op in ops if listed.isdisjoint(op.ancestors())]
        if self._run.payload in listed:
            raise self._run.error("the root of the payload cannot be erased")
        doomed = {inner for op in outermost for inner in op.walk()}
        for op in outermost:
            for user in (user for result in op.results for user in result.uses):
                if user not in doomed:
                    raise self._run.error(
                        f"cannot erase '{op.name}', which '{user.name}' still uses",
                        note_on(op, "target op"),
                        note_on(user, f"'{user.name}' uses it here"),
                    )
        rewriter = self.rewriter
        for op in reversed(outermost):
            rewriter._editor.discard(op)

    def cse(self, handle: Handle) -> None:
        """Merge the equal pure ops inside each op, as `apply_cse` does."""
        self._run.watcher.name("cse")
        self._will_edit()
        merge_inside(self._run, self._read(handle, "Ops"))

    @shows_options(STEP_OPTIONS)
    def apply(
        self,
        rules: RuleSet,
        handle: Handle,
        *,
        driver: str = "greedy",
        **options: str | int | None,
    ) -> None:
        """Apply rules inside the ops, or with a conversion driver to the ops as well.

        `options` go to the driver. Those that are for another driver are ignored.
        """
        check_names(options, STEP_OPTIONS, "Steps.apply")
        check_choice("driver", driver, *DRIVERS)
        self._will_edit()
        run, ops, chosen = self._run, self._read(handle, "Ops"), DRIVERS[driver]
        run.watcher.name(f"apply {rules.name or 'the top level'}", runs_rules=True)
        rules = run.bind(rules)
        if chosen.converts:
            if run.payload_holds_script:
                rules = _sparing_the_script(rules)
            self._drive(chosen, ops, rules, options)
            return
        for op in ops:
            if not op.erased:
                self._drive(chosen, op, rules, options)

    def _drive(
        self,
        driver: Driver,
        target: Operation | list[Operation],
        rules: RuleSet,
        options: Mapping[str, object],
    ) -> None:
        run = self._run
        run.spend(_DRIVER_START)
        try:
            result = driver.load()(
                target,
                rules,
                **driver.own(options),
                listener=run.tracker,
                progress=run.progress,
                transaction=run.transaction,
            )
        except RegraftError as error:
            here = (note("the rules are applied here", run.place), *run.trail())
            said = [d._replace(notes=(*d.notes, *here)) for d in error.diagnostics]
            declined = isinstance(error, NotLegalizedError)
            raise (Failed if declined else DefiniteFailure)(said) from error
        roots = target if isinstance(target, list) else [target]
        run.watcher.applied(rules, roots, driver, options)
        run.converged &= result.converged
        run.applied.update(result.applied)
        run.on_rollback(run.applied.subtract, result.applied)

    def _read(self, handle: Handle, kind: HandleKind | None = None) -> list[Any]:
        expect(self._run, handle, kind, "this step")
        return self._run.read(handle)

    def _will_edit(self) -> None:
        if not self._op.modifies_payload:
            raise WouldEdit


@lru_cache(maxsize=32)
def _sparing_the_script(rules: RuleSet) -> RuleSet:
    """`rules`, with named sequences recursively legal, so that a script is left alone."""
    return RuleSet([rules, Legality(SEQUENCE, recursive=True)], name=rules.name)


def _passes(op: Operation, test: Callable[[Operation], bool]) -> bool:
    try:
        return test(op)
    except Undefined:
        return False
