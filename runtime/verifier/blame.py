"""`--verify-each`: checks what each rule edited, to name the one that did damage."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from regraft.runtime.ir import Block, Operation, Value
from regraft.runtime.ir.symbols import symbol_name
from regraft.runtime.rewrite.listener import Listener
from regraft.runtime.support.diagnostics import Diagnostic, Place, note
from regraft.runtime.verifier.fault import Fault
from regraft.runtime.verifier.results import ResultCheck, invalid_result, key_of
from regraft.runtime.verifier.symbols import callee_of
from regraft.runtime.verifier.walk import Verifier

if TYPE_CHECKING:
    from regraft.runtime.rewrite.rules import Rule


class Blame(Listener):
    """Notes which rule, or step of a transform, first left each fault behind.

    With `at_once`, the first fault ends the run. That does not suit a conversion, whose
    IR is often invalid between rules: a function may have its new type before its
    `return` does.
    """

    def __init__(self, check: ResultCheck, *, at_once: bool) -> None:
        self._check = check
        self._at_once = at_once
        self._verifier = Verifier(check.definitions)
        self._edited: dict[Operation, None] = {}
        # These ops are checked too, but not the ops in them.
        self._neighbours: dict[Operation, None] = {}
        # The ops that define or call each symbol, and the name that each op last had.
        self._mentions: dict[str, dict[Operation, None]] = {}
        self._names: dict[Operation, str] = {}
        self._culprits: dict[object, Diagnostic] = {}
        self._step: tuple[str, Place | None] | None = None
        self._keys: dict[Operation, list[object]] = {}
        for op in check.module.walk():
            self._index(op)

    def explained(self, fault: Fault) -> Diagnostic:
        """The error for `fault`, with a note that names the rule."""
        culprit = self._culprits.get(key_of(fault))
        return fault.diagnostic(*filter(None, [culprit]))

    def op_inserted(self, op: Operation) -> None:
        self._note(op)

    def op_moved(self, op: Operation) -> None:
        self._note(op)

    def op_edited(self, op: Operation) -> None:
        self._note(op)

    def op_erased(self, op: Operation) -> None:
        self._note(op)

    def block_erased(self, block: Block) -> None:
        self._verifier.forget_dominance()

    def _note(self, op: Operation) -> None:
        self._edited[op] = None
        if op.regions or op.successors:
            self._verifier.forget_dominance()
        parent = op.parent_op
        if parent and op.successors:
            # A branch decides which blocks of its region dominate which.
            self._edited[parent] = None
        elif parent and op.next is None:
            # The block may have lost its terminator, or gained an op after it.
            self._neighbours |= dict.fromkeys(filter(None, [parent, op.prev]))

    def _index(self, op: Operation) -> None:
        if (name := symbol_name(op)) is not None:
            self._names[op] = name
            self._mentions.setdefault(name, {})[op] = None
            self._verifier.symbols.update(op)
        if (callee := callee_of(op)) is not None:
            self._mentions.setdefault(callee.root, {})[op] = None

    def _suspects(self) -> list[Operation]:
        """The ops that the edits since the last call may have made invalid."""
        edited, self._edited = self._edited, {}
        neighbours, self._neighbours = self._neighbours, {}
        suspects = dict.fromkeys(_affected_by(list(edited)))
        names: dict[str | None, None] = {}
        for op in edited | suspects:
            names[self._names.pop(op, None)] = None
            if not op.erased:
                self._index(op)
                names[self._names.get(op)] = None
        suspects |= neighbours
        for name in names:
            if name is not None:
                mentions = self._mentions[name]
                self._mentions[name] = {op: None for op in mentions if not op.erased}
                suspects |= self._mentions[name]
        return [op for op in suspects if _is_in_the_ir(op)]

    def rule_applied(self, rule: Rule, op: Operation) -> None:
        cause = f"rule '{rule.name}' caused this, when it was applied to '{op.name}'"
        self._judge(lambda: note(cause, rule.place()))

    def step_started(self, name: str, place: Place | None) -> None:
        self.settle()
        self._step = name, place

    def settle(self) -> None:
        """Blame the current step of a transform for the edits made outside any rule."""
        if self._step is not None:
            name, place = self._step
            self._judge(lambda: note(f"this step of '{name}' caused this", place))

    def _judge(self, culprit: Callable[[], Diagnostic]) -> None:
        faults = []
        for suspect in self._suspects():
            found = self._verifier.faults_at(suspect)
            keys: list[object] = [key_of(fault) for fault in found]
            for mended in set(self._keys.pop(suspect, ())).difference(keys):
                self._culprits.pop(mended, None)
            if keys:
                self._keys[suspect] = keys
            for key in keys:
                self._culprits.setdefault(key, culprit())
            faults += found
        if self._at_once and (faults := self._check.new(faults)):
            hint = "--no-verify lets the run go on"
            raise invalid_result(map(self.explained, faults), len(faults), hint)


def _affected_by(edited: Sequence[Operation]) -> Iterator[Operation]:
    """The ops that an edit of these may have made invalid."""
    for op in edited:
        if _is_in_the_ir(op):
            yield from op.walk()
            yield from _users(op.results)


def _is_in_the_ir(op: Operation) -> bool:
    return not op.erased and (op.parent is not None or bool(op.regions))


def _users(values: Sequence[Value]) -> Iterator[Operation]:
    for value in values:
        yield from value.uses
