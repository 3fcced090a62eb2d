"""The state of one run, and the operations that scripts and transform ops share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Final

from regraft.runtime.drivers.greedy.driver import _post_order
from regraft.runtime.ir import Operation, Value
from regraft.runtime.ir.locations import place_of
from regraft.runtime.rewrite.rewriter import Rewriter
from regraft.runtime.rewrite.rules import Materializer, Undefined
from regraft.runtime.rewrite.ruleset import RuleSet
from regraft.runtime.rewrite.transform_ops import SilenceableFailure, TransformOp
from regraft.runtime.rewrite.undo import HeldEvents, Transaction
from regraft.runtime.support.diagnostics import Diagnostic, Place, RegraftError, note
from regraft.runtime.transform.handles import (
    Handle,
    HandleTable,
    kind_of,
    note_on,
    noun,
)
from regraft.runtime.transform.tracking import Tracker
from regraft.runtime.transform.watching import WATCHER, Watcher

if TYPE_CHECKING:
    from regraft.runtime.drivers.budget import Progress
    from regraft.runtime.ir.attributes import Attribute
    from regraft.runtime.rewrite.listener import Listener

MAX_DEPTH: Final = 100
_BASE_STEPS, _STEPS_PER_OP = 200_000, 1_000
_BASE_SIZE, _SIZE_PER_OP = 1_000_000, 10
# Going through this many elements of a handle counts as one step.
_ELEMENTS_PER_STEP = 32
_SHOWN_CALLERS = 8


class DefiniteFailure(RegraftError):
    """An error that says where in the transform it arose. It ends the run."""


class Failed(SilenceableFailure):
    """A silenceable failure that has been located at a step.

    If a script suppresses the failure, `results` are the handles that the step gives.
    """

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(diagnostics[0].message, *diagnostics[0].notes)
        self.diagnostics = diagnostics
        self.results: Sequence[Handle] = ()


class TransformRun:
    """One call of `run_transform`. `place` is where the current step is written."""

    def __init__(
        self,
        payload: Operation,
        rules: RuleSet,
        on_remark: Callable[[Diagnostic], None],
        on_print: Callable[[str], None],
        listener: Listener | None,
        progress: Progress | None,
    ) -> None:
        self.payload = payload
        self.payload_holds_script = False
        self.rules = rules
        self.on_remark = on_remark
        self.on_print = on_print
        self.progress = progress
        self.place: Place | None = None
        self.table = HandleTable(self)
        self.tracker = Tracker(self, listener)
        self.watcher = WATCHER.get(Watcher())
        self.applied: Counter[str] = Counter()
        self.converged = True
        self.transaction: Transaction | None = None
        self._callers: list[tuple[str, Place | None]] = []
        self._rule_sets: dict[TransformOp | None, RuleSet] = {}
        self._places: dict[tuple[TransformOp, int], Place | None] = {}
        self._bound: dict[RuleSet, RuleSet] = {}
        self._ops = {type(op): op for op in rules if isinstance(op, TransformOp)}
        size = len(payload.walk())
        self._most_steps = _BASE_STEPS + _STEPS_PER_OP * size
        self._largest = _BASE_SIZE + _SIZE_PER_OP * size
        self._steps = 0

    # Failures.

    def locate(self, op: TransformOp, step: int) -> Place | None:
        """`op.place(step)`, cached because a loop asks for it in every iteration."""
        if (op, step) not in self._places:
            self._places[op, step] = op.place(step)
        return self._places[op, step]

    def start(self, name: str, place: Place | None) -> None:
        """Make the step at `place`, of the op called `name`, the current one."""
        self.place = place
        self.watcher.start(name, place, self.tracker.edits)
        self.tracker.outer.step_started(name, place)

    def diagnostic(self, message: str, *notes: Diagnostic) -> Diagnostic:
        """An error at the current step."""
        return Diagnostic("error", message, self.place, (*notes, *self.trail()))

    def trail(self) -> list[Diagnostic]:
        """Notes on the calls that led to the current step, the last first."""
        callers = self._callers[1:][-_SHOWN_CALLERS:]  # The first is the entry point.
        return [
            note(f"'{name}' is called here", place)
            for name, place in reversed(callers)
            if name and place
        ]

    def error(self, message: str, *notes: Diagnostic) -> DefiniteFailure:
        return DefiniteFailure([self.diagnostic(message, *notes)])

    def failure(self, message: str, *notes: Diagnostic) -> Failed:
        return Failed([self.diagnostic(message, *notes)])

    # Limits.

    def spend(self, elements: int = 0) -> None:
        """Count one step against the run's limit, and more if it has many `elements`."""
        self._steps += 1 + elements // _ELEMENTS_PER_STEP
        if self._steps > self._most_steps:
            raise self.error(f"the transform takes over {self._most_steps:,} steps")

    def check_size(self, size: int) -> None:
        """Refuse to make a handle with too many elements."""
        if size > self._largest:
            raise self.error(
                f"a handle would have {size:,} elements; "
                f"the limit for this payload is {self._largest:,}"
            )

    def enter(self, name: str) -> None:
        """Go into the op or sequence `name`, or a region. `leave` must follow."""
        if len(self._callers) >= MAX_DEPTH:
            raise self.error(f"transform ops are nested more than {MAX_DEPTH} deep")
        self.spend()
        self._callers.append((name, self.place))
        self.watcher.enter()

    def leave(self) -> None:
        self.place = self._callers.pop()[1]
        self.watcher.leave(self.tracker.edits)

    # Handles.

    def read(self, handle: Handle) -> list[Any]:
        """The payload of a handle, for a step that goes through it."""
        items = self.table.read(handle)
        self.spend(len(items))
        return items

    def take(
        self,
        handles: Sequence[Handle],
        consumed: Collection[int],
        *,
        repeats: bool = False,
        apart: bool = False,
    ) -> list[Handle]:
        """Check a step's operands, and consume those at the indices `consumed`.

        Gives new handles to the same payload, which the step itself may still use.
        Consuming one operand must not invalidate a later operand. With `apart`, it must
        not invalidate an earlier consumed one either. With `repeats`, both are allowed.
        """
        table = self.table
        if not consumed:
            for handle in handles:
                table.count(handle)
            return list(handles)
        payloads = [table.read(handle) for handle in handles]
        renewed = []
        for index, handle in enumerate(handles):
            if not repeats:
                table.read(handle)
            if index in consumed:
                table.consume(handle, payloads[index], index)
                if apart and not repeats and len(consumed) > 1:
                    renewed.append(table.make(kind_of(handle), payloads[index]))
        for handle in renewed:
            table.read(handle)
        for index in () if repeats else consumed:
            self._check_distinct(handles[index], payloads[index], index)
        self.spend(sum(map(len, payloads)))
        return [*map(table.make, map(kind_of, handles), payloads)]

    def _check_distinct(self, handle: Handle, items: list[Any], operand: int) -> None:
        if kind_of(handle) != "Params" and len(set(items)) < len(items):
            repeated = next(item for item, n in Counter(items).items() if n > 1)
            raise self.failure(
                f"a handle passed as operand #{operand} and consumed by this operation "
                "points to a payload entity more than once",
                note_on(repeated, f"repeated target {noun(repeated)}"),
            )

    def merge(self, payloads: Sequence[list[Any]], deduplicate: bool) -> list[Any]:
        self.check_size(sum(map(len, payloads)))
        items = [item for payload in payloads for item in payload]
        return [*dict.fromkeys(items)] if deduplicate else items

    # The payload.

    def has_trait(self, op: Operation, trait: str) -> bool:
        definition = self.rules.definitions.get(op.name)
        return definition is not None and trait in definition.traits

    def post_order(self, root: Operation) -> list[Operation]:
        """All that is in `root`, and then `root`: the order of MLIR's walks."""
        ops = _post_order(root.walk())
        self.spend(len(ops))
        return ops

    def annotate(
        self,
        ops: list[Operation],
        name: str,
        values: Sequence[Attribute],
    ) -> None:
        """Set an attribute on `ops`. There is one value for all, or one for each op."""
        if len(values) not in (1, len(ops)):
            raise self.failure(
                "parameter and target have different payload lengths "
                f"({len(values)} vs {len(ops)})"
            )
        rewriter = self.rewriter()
        for index, op in enumerate(ops):
            rewriter.set_attr(op, name, values[index % len(values)])

    def defining_ops(self, values: list[Value]) -> list[Operation]:
        for value in values:
            if value.op is None:
                raise self.failure(
                    "cannot get defining op of block argument",
                    note_on(value, "target value"),
                )
        return [value.op for value in values if value.op]

    def remark_at(self, entities: Sequence[Operation | Value], text: str) -> None:
        for it in entities:
            notes = () if isinstance(it, Operation) else (self._describe(it),)
            self.on_remark(Diagnostic("remark", text, place_of(it.location), notes))

    def remark_params(
        self, params: list[Attribute], text: str, anchors: list[Operation] | None = None
    ) -> None:
        """List `params` after `text`, at each of the `anchors` or else at the step."""
        message = f"{text and f'{text} '}{', '.join(map(str, params))}"
        if anchors is None:
            self.on_remark(Diagnostic("remark", message, self.place))
        else:
            self.remark_at(anchors, message)

    def _describe(self, value: Value) -> Diagnostic:
        what, block = f"an op result #{value.index}", value.block
        if value.op is None and block and block.parent and block.parent_op:
            what = (
                f"a block argument #{value.index} "
                f"in block #{block.parent.blocks.index(block)} "
                f"in region #{block.parent_op.regions.index(block.parent)}"
            )
        return note_on(value, f"value handle points to {what}")

    @contextmanager
    def undoing_failure(self) -> Iterator[None]:
        """If the block fails silenceably, restore the payload and the handles."""
        tracker, outer = self.tracker, self.transaction
        listener, changed = tracker.outer, tracker.changed
        place, edits = self.place, tracker.edits
        tracker.settle()
        self.transaction = transaction = Transaction(outer)
        tracker.outer = held = HeldEvents(listener, transaction)
        try:
            yield
        except (SilenceableFailure, Undefined):
            tracker.settle()
            self.watcher.start("rollback", place, tracker.edits)
            tracker.edits += tracker.edits > edits
            transaction.rollback()
            self.table.touch()
            tracker.changed = changed
            raise
        finally:
            self.transaction, tracker.outer = outer, listener
            held.release()

    def on_rollback(self, function: Callable[..., object], *arguments: object) -> None:
        if self.transaction is not None:
            self.transaction.on_rollback(function, *arguments)

    # Rules.

    def instance(self, op: type[TransformOp] | TransformOp) -> TransformOp:
        if isinstance(op, TransformOp):
            return op
        if op not in self._ops:
            self._ops[op] = op()
        return self._ops[op]

    def bind(self, rules: RuleSet, *ops: TransformOp) -> RuleSet:
        """`rules` with the run's natives. Fails if they or `ops` need an unbound one."""
        if rules not in self._bound:
            bound = rules
            for functions in self.rules._native_sources:
                bound = bound.with_natives(functions)
            bound.check_natives(*ops)
            self._bound[rules] = bound
        return self._bound[rules]

    def rewriter(self, op: TransformOp | None = None) -> Rewriter:
        """A rewriter whose errors name `op`. It edits only if `op` modifies the payload."""
        rules = self.rules_for(op)
        rewriter = Rewriter(rules, listener=self.tracker, transaction=self.transaction)
        rewriter.rule = op
        rewriter.dry_run = op is not None and not op.modifies_payload
        return rewriter

    def rules_for(self, op: TransformOp | None) -> RuleSet:
        """The rule set for the rewriter of `op`: definitions, materializers and `op`.

        The other rules are left out, so that their natives need not be bound.
        """
        if op not in self._rule_sets:
            rules = RuleSet(definitions=self.rules.definitions.values())
            if op is not None:
                builders = [r for r in self.rules if isinstance(r, Materializer)]
                rules = self.bind(RuleSet([rules, op, *builders]), op)
            self._rule_sets[op] = rules
        return self._rule_sets[op]
