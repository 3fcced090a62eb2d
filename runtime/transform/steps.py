"""The steps that the body of a transform op takes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Literal, Self

from regraft.runtime.drivers.arguments import check_choice
from regraft.runtime.drivers.conversion.driver import apply_conversion, apply_one_shot
from regraft.runtime.drivers.conversion.explaining import NotLegalizedError
from regraft.runtime.drivers.greedy.driver import apply_greedy
from regraft.runtime.drivers.result import Result
from regraft.runtime.ir.attributes import Attribute, UnitAttr
from regraft.runtime.ir.core import Operation
from regraft.runtime.rewrite.builder import WouldEdit
from regraft.runtime.rewrite.rewriter import Rewriter
from regraft.runtime.rewrite.rules import Legality, Undefined
from regraft.runtime.rewrite.ruleset import RuleSet
from regraft.runtime.rewrite.transform_ops import SilenceableFailure, TransformOp
from regraft.runtime.support.diagnostics import RegraftError, note
from regraft.runtime.transform.calls import expect, invoke
from regraft.runtime.transform.checking import SEQUENCE
from regraft.runtime.transform.handles import Handle, Kind, kind_of, note_on
from regraft.runtime.transform.run import DefiniteFailure, Failed, Run

_CONVERSIONS = {"conversion": apply_conversion, "one-shot": apply_one_shot}
# Setting a driver up takes about as long as going through this many elements.
_DRIVER_START = 256


class Attempt:
    """How a `with steps.attempt()` block went."""

    failed = False


class Steps:
    """What the body of one transform op can do."""

    def __init__(self, run: Run, op: TransformOp) -> None:
        self._run = run
        self._op = op

    @property
    def rewriter(self) -> Rewriter:
        """For the conditions that need one."""
        return self._run.rewriter(self._op)

    def at(self, step: int) -> Self:
        """Say that what follows is written at `place(step)` of the op."""
        self._run.place = self._run.locate(self._op, step)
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
        """A handle to each element in turn, less those that are erased by then."""
        run, place = self._run, self._run.place
        (whole,) = run.take([handle], [0] if consumes else [])
        for one in run.table.singles(whole):
            if one is not None:
                yield one
                run.place = place
                run.spend()

    @contextmanager
    def attempt(self) -> Iterator[Attempt]:
        """Swallow a silenceable failure of the block, and undo all that it did."""
        attempt = Attempt()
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
        """The closest op around each op, or the closest called `name`. Each once."""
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
        """Set an attribute, by default a unit. Parameters give one for all, or for each."""
        self._will_edit()
        if isinstance(value, Handle):
            values = self._read(value, "Params")
        else:
            values = [UnitAttr() if value is None else value]
        self._run.annotate(self._read(handle, "Ops"), name, values)

    def erase(self, handle: Handle) -> None:
        """Consume the handle and erase its ops, which may use or hold one another."""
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
            rewriter.discard(op)

    def apply(
        self,
        rules: RuleSet,
        handle: Handle,
        *,
        driver: Literal["greedy", "conversion", "one-shot"] = "greedy",
        mode: Literal["partial", "full"] = "partial",
        order: Literal["top-down", "bottom-up"] = "top-down",
        max_iterations: int | None = None,
        cleanup: bool = True,
    ) -> None:
        """Apply rules inside the ops, or with a conversion driver to them as well."""
        check_choice("driver", driver, "greedy", *_CONVERSIONS)
        self._will_edit()
        run, ops = self._run, self._read(handle, "Ops")
        rules = run.bind(rules)
        if driver != "greedy":
            if run.payload_holds_script:
                rules = _sparing_the_script(rules)
            self._drive(_CONVERSIONS[driver], ops, rules, mode=mode)
            return
        for op in ops:
            if not op.erased:
                self._drive(
                    apply_greedy,
                    op,
                    rules,
                    order=order,
                    max_iterations=max_iterations,
                    cleanup=cleanup,
                )

    def _drive(
        self, driver: Callable[..., Result], *arguments: object, **options: object
    ) -> None:
        run = self._run
        run.spend(_DRIVER_START)
        try:
            result = driver(
                *arguments,
                **options,
                listener=run.tracker,
                progress=run.progress,
                transaction=run.transaction,
            )
        except RegraftError as error:
            here = (note("the rules are applied here", run.place), *run.trail())
            said = [d._replace(notes=(*d.notes, *here)) for d in error.diagnostics]
            declined = isinstance(error, NotLegalizedError)
            raise (Failed if declined else DefiniteFailure)(said) from error
        run.converged &= result.converged
        run.applied.update(result.applied)
        run.on_rollback(run.applied.subtract, result.applied)

    def _read(self, handle: Handle, kind: Kind | None = None) -> list[Any]:
        expect(self._run, handle, kind, "this step")
        return self._run.read(handle)

    def _will_edit(self) -> None:
        if not self._op.modifies_payload:
            raise WouldEdit


@lru_cache(maxsize=32)
def _sparing_the_script(rules: RuleSet) -> RuleSet:
    """A script is no part of the program, so a conversion neither enters nor minds it."""
    return RuleSet([rules, Legality(SEQUENCE, recursive=True)], name=rules.name)


def _passes(op: Operation, test: Callable[[Operation], bool]) -> bool:
    try:
        return test(op)
    except Undefined:
        return False
