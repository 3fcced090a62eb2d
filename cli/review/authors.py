"""Notes which rule, cleanup or step of a transform has edited each op."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import Enum, auto

from regraft.runtime.ir import Block, Operation, Value
from regraft.runtime.ir.definitions import OpDefinition
from regraft.runtime.rewrite.listener import Listener
from regraft.runtime.rewrite.rules import Rule
from regraft.runtime.support.diagnostics import Place

CLEANUP = "cleanup"


class _Kind(Enum):
    """What an edit says about who made it."""

    BY_A_RULE = auto()
    # Cleanup makes these two kinds.
    HOISTING = auto()
    REMOVAL = auto()
    # Part of a larger edit, such as erasing an op in an unreachable block.
    EITHER = auto()


class Authors(Listener):
    """After `finish`, `of` has the names of those that edited each op, in order.

    A listener hears of cleanup's edits and then of the next rule's, with nothing between
    them. We take the leading edits for cleanup's as far as they are of its kinds: erasing
    a pure op or a block, moving a constant, and merging equal ops.
    """

    def __init__(self, definitions: Mapping[str, OpDefinition]) -> None:
        self.of: dict[Operation, list[str]] = {}
        self._definitions = definitions
        self._edits: list[tuple[Operation, _Kind]] = []
        self._merging = False
        # Who gets the edits that no rule claims.
        self._default = CLEANUP

    def op_inserted(self, op: Operation) -> None:
        self._edits.append((op, _Kind.BY_A_RULE))

    def op_moved(self, op: Operation) -> None:
        constant = self._has(op, "constant")
        self._edits.append((op, _Kind.HOISTING if constant else _Kind.BY_A_RULE))

    def op_edited(self, op: Operation) -> None:
        self._edits.append((op, _Kind.EITHER if self._merging else _Kind.BY_A_RULE))

    def op_replaced(
        self, op: Operation, values: Sequence[Value | Sequence[Value] | None]
    ) -> None:
        heir = values[0].op if values and isinstance(values[0], Value) else None
        self._merging = heir is not None and _content(heir) == _content(op)
        self._edits.append((op, _Kind.REMOVAL if self._merging else _Kind.BY_A_RULE))

    def op_erased(self, op: Operation) -> None:
        self._merging = False
        pure = self._has(op, "pure") or self._has(op, "recursively_pure")
        dead = pure and not self._has(op, "terminator")
        self._edits.append((op, _Kind.REMOVAL if dead else _Kind.EITHER))

    def block_erased(self, block: Block) -> None:
        if block.parent_op:
            self._edits.append((block.parent_op, _Kind.REMOVAL))

    def rule_applied(self, rule: Rule, op: Operation) -> None:
        cleaned = 0
        for index, (edited, kind) in enumerate(self._edits):
            # Cleanup may have moved the rule's root, but has not erased or replaced it.
            if kind is _Kind.BY_A_RULE or (edited is op and kind is _Kind.REMOVAL):
                break
            if kind is not _Kind.EITHER:
                cleaned = index + 1
        self._credit(CLEANUP, self._edits[:cleaned])
        self._credit(rule.name, self._edits[cleaned:])
        self._edits.clear()
        self._default = CLEANUP

    def step_started(self, name: str, place: Place | None) -> None:
        self.finish()
        self._default = name

    def finish(self) -> None:
        self._credit(self._default, self._edits)
        self._edits.clear()

    def _has(self, op: Operation, trait: str) -> bool:
        definition = self._definitions.get(op.name)
        return definition is not None and trait in definition.traits

    def _credit(self, author: str, edits: list[tuple[Operation, _Kind]]) -> None:
        for op, _ in edits:
            authors = self.of.setdefault(op, [])
            if author not in authors:
                authors.append(author)


def _content(op: Operation) -> object:
    return op.name, op.operands, op.attributes, op.properties
