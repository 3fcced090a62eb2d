"""Visits ops, and checks that each may use its operands where it stands."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from regraft.runtime.ir import Block, Operation, Region, Value
from regraft.runtime.ir.definitions import OpDefinition
from regraft.runtime.ir.dominance import Dominance
from regraft.runtime.ir.known_ops import is_known, known_op
from regraft.runtime.ir.symbols import SymbolTables
from regraft.runtime.verifier.dialects import CHECKED_OPS, DialectChecks
from regraft.runtime.verifier.fault import Fault, Kind
from regraft.runtime.verifier.parts import control_faults, definition_faults
from regraft.runtime.verifier.symbols import redefinition


class _Holder(NamedTuple):
    """An op whose regions the walk is in. `depth` counts the holders around it."""

    op: Operation
    depth: int
    isolated: _Holder | None
    """The nearest isolated op, counting this one."""


class _Outline(NamedTuple):
    """A quick test for the ops of one name that have no regions and no successors.

    An op that passes it fits its definition. Most ops do, which saves the slower check
    against the definition itself.
    """

    operands: int
    results: int
    same_type: bool
    required: tuple[str, ...]


_NEVER_FITS = _Outline(-1, -1, False, ())
_NOT_DOMINATED = "does not dominate this use"


class Verifier:
    """Finds faults. After an edit, call `forget_dominance` and update `symbols`."""

    def __init__(self, definitions: Mapping[str, OpDefinition]) -> None:
        self._definitions = definitions
        self.symbols = SymbolTables()
        self._dialects = DialectChecks(definitions, self.symbols)
        self._outlines: dict[str, _Outline | None] = {}
        self._dominance: dict[Region, Dominance] = {}
        # The ops around the current one, outermost first. The key of each is the region
        # of it that the walk is in.
        self._holders: dict[Region | None, _Holder] = {}
        self._faults: list[Fault] = []

    def forget_dominance(self) -> None:
        self._dominance.clear()

    def faults_at(self, op: Operation) -> list[Fault]:
        """The faults of `op` itself, and not those of the ops in it."""
        self._faults = []
        self._holders = {}
        for ancestor in reversed(list(op.ancestors())):
            self._enter(ancestor)
        self._check_operands(op, set())
        self._check_op(op)
        self._faults += redefinition(op, self.symbols)
        return self._faults

    def faults_in(self, root: Operation) -> list[Fault]:
        """The faults of `root` and of every op in it, in the order of the text."""
        faults = self.faults_at(root)
        # For each unfinished block, the next op to check and the values known to be
        # usable there. None marks the end of an op's regions.
        pending: list[tuple[Operation, set[Value]] | None] = []
        self._descend(root, pending)
        while pending:
            if (entry := pending.pop()) is None:
                self._holders.popitem()
                continue
            op, usable = entry
            if holder := self._check_run(op, usable):
                if holder.next is not None:
                    pending.append((holder.next, usable))
                self._descend(holder, pending)
        return faults

    def _descend(
        self, op: Operation, pending: list[tuple[Operation, set[Value]] | None]
    ) -> None:
        self._enter(op)
        pending.append(None)
        if op.name == "builtin.module" and op.regions and op.regions[0].first:
            for member in op.regions[0].first.ops:
                self._faults += redefinition(member, self.symbols)
        for region in reversed(op.regions):
            for block in reversed(region.blocks):
                if block.first is not None:
                    pending.append((block.first, {*block.arguments}))

    def _enter(self, op: Operation) -> None:
        outer = self._innermost()
        holder = _Holder(op, len(self._holders), outer and outer.isolated)
        if known_op(op.name).isolated or self._has(op, "isolated"):
            holder = holder._replace(isolated=holder)
        self._holders[op.parent.parent if op.parent else None] = holder

    def _innermost(self) -> _Holder | None:
        return next(reversed(self._holders.values()), None)

    def _check_run(self, first: Operation, usable: set[Value]) -> Operation | None:
        """Check the ops from `first` on. Stop after one with regions, and return it."""
        # This loop is most of what verifying costs, so the usual op calls no function.
        outlines = self._outlines
        op: Operation | None = first
        while op is not None:
            operands, results = op.operands, op.results
            if not usable.issuperset(operands):
                self._check_operands(op, usable)
            usable.update(results)
            try:
                outline = outlines[op.name]
            except KeyError:
                outline = outlines[op.name] = self._outline(op.name)
            fits = not (op.regions or op.successors)
            if outline is not None and fits:
                operand_count, result_count, same_type, required = outline
                fits = len(operands) == operand_count and len(results) == result_count
                if same_type and fits:
                    for value in operands:
                        if value.type is not results[0].type:
                            fits = False
                for name in required:
                    if name not in op.properties:
                        fits = False
            if not fits:
                self._check_op(op)
                if op.regions:
                    return op
            op = op.next
        return None

    def _outline(self, name: str) -> _Outline | None:
        """The outline of the ops called `name`, or None if there is nothing to check."""
        definition = self._definitions.get(name)
        if definition is None:
            return _NEVER_FITS if name in CHECKED_OPS else None
        parts, same_type = definition.parts, "same_type" in definition.traits
        if (
            parts is None
            or name in CHECKED_OPS
            or "terminator" in definition.traits
            or (parts.operands + parts.results).strip("1")
            or (parts.regions or parts.successors)
            or (same_type and parts.results != "1")
        ):
            return _NEVER_FITS
        return _Outline(
            len(parts.operands), len(parts.results), same_type, parts.required
        )

    def _check_op(self, op: Operation) -> None:
        definition = self._definitions.get(op.name)
        found = [*control_faults(op, self._definitions)]
        if definition is not None:
            found += definition_faults(op, definition)
        # What a dialect demands of an op means little if the op lacks some of its parts.
        self._faults += found or self._dialects.faults(op)

    def _check_operands(self, op: Operation, usable: set[Value]) -> None:
        for index, value in enumerate(op.operands):
            if value in usable:
                continue
            if problem := self._out_of_reach(value, op):
                see = "the value is defined here", value.location
                fault = Fault(op, Kind.REACH, f"operand {index} {problem}", see)
                if problem is _NOT_DOMINATED:
                    fault = fault._replace(out_of_order_in=_one_block_owner(value))
                self._faults.append(fault)
            else:
                usable.add(value)

    def _out_of_reach(self, value: Value, user: Operation) -> str | None:
        """Why `user`, which is the current op, may not use `value`, if so."""
        producer, block = value.op, value.block
        if producer is not None and producer.erased:
            return f"is a result of an erased '{producer.name}'"
        if block is None or not _is_listed(value, block):
            return "is not defined in the IR"
        # The op that holds the user and is in the same region as the value.
        beside = user
        if user.parent is None or block.parent is not user.parent.parent:
            holder, innermost = self._holders.get(block.parent), self._innermost()
            if holder is None or innermost is None:
                return "is defined in a region that is not around it"
            if innermost.isolated and holder.depth <= innermost.isolated.depth:
                return f"is defined outside the isolated '{innermost.isolated.op.name}'"
            beside = holder.op
        if not self._dominates(value, block, beside) and self._is_reached(user):
            return _NOT_DOMINATED
        return None

    def _dominates(self, value: Value, block: Block, user: Operation) -> bool:
        """Whether `value`, of `block`, comes before `user` in the same region."""
        region = block.parent
        if region is None or user.parent is None:
            return True
        if user.parent is not block:
            return self._dominance_of(region).dominates(block, user.parent)
        return value.op is None or self._is_graph(region) or value.op.is_before(user)

    def _is_graph(self, region: Region) -> bool:
        owner = region.parent
        return region.first is region.last and (
            owner is None
            or not (owner.name in self._definitions or is_known(owner.name))
            or known_op(owner.name).graph_regions
            or self._has(owner, "graph_regions")
        )

    def _is_reached(self, op: Operation) -> bool:
        if op.parent is None or op.parent.parent is None:
            return True
        return self._dominance_of(op.parent.parent).is_reachable(op.parent)

    def _dominance_of(self, region: Region) -> Dominance:
        if region not in self._dominance:
            self._dominance[region] = Dominance(region)
        return self._dominance[region]

    def _has(self, op: Operation, trait: str) -> bool:
        definition = self._definitions.get(op.name)
        return definition is not None and trait in definition.traits


def _one_block_owner(value: Value) -> Operation | None:
    """The op whose region defines `value`, if that region has only one block."""
    region = value.block.parent if value.block else None
    return region.parent if region and region.first is region.last else None


def _is_listed(value: Value, block: Block) -> bool:
    siblings = block.arguments if value.op is None else value.op.results
    return value.index < len(siblings) and siblings[value.index] is value
