"""The structural verifier: what must hold of IR whatever its dialects are.

It is for tests and for hand-written rules; no driver runs it. What an op means is left
to the dialect's own verifier, in xDSL or mlir-opt.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from regraft.runtime.ir.attributes import TypeAttr
from regraft.runtime.ir.core import SEVERAL, Block, Operation, Region, Value
from regraft.runtime.ir.definitions import OpDefinition
from regraft.runtime.ir.dominance import Dominance
from regraft.runtime.ir.locations import place_of
from regraft.runtime.ir.types import FunctionType, ShapedType, Type
from regraft.runtime.rewrite.ruleset import RuleSet
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError, note


def verify(op: Operation, definitions: RuleSet | Iterable[OpDefinition] = ()) -> None:
    """Raise a `RegraftError` with the faults in `op` and in all that it holds.

    `definitions` say which ops are isolated, are terminators, or have graph regions;
    `builtin` and `func` are always known. As in MLIR, order does not matter in a region
    of one block whose op is unknown.
    """
    if not isinstance(definitions, RuleSet):
        definitions = RuleSet(definitions=definitions)
    # Nothing else can be trusted, or even walked, over broken links.
    faults = list(_link_faults(op)) or _Verifier(op, definitions).run()
    if faults:
        raise RegraftError(faults)


def _fault(op: Operation, message: str, *notes: Diagnostic) -> Diagnostic:
    return Diagnostic("error", f"'{op.name}' {message}", place_of(op.location), notes)


def _link_faults(root: Operation) -> Iterator[Diagnostic]:
    pending = [root]
    while pending:
        op = pending.pop()
        if op.erased:
            yield _fault(op, "is erased, but still in the IR")
        if any(r.op is not op or r.index != i for i, r in enumerate(op.results)):
            yield _fault(op, "has a result that does not point back at it")
        for region in op.regions:
            if region.parent is not op or not _is_linked(region):
                yield _fault(op, "has a region with broken links")
                continue
            for block in region.blocks:
                if _is_linked(block) and _owns_arguments(block):
                    pending += block.ops
                else:
                    yield _fault(op, "has a block with broken links")


def _is_linked(owner: Block | Region) -> bool:
    """Whether the list is sound. One that loops fails at the first node seen again."""
    previous: Operation | Block | None = None
    node = owner.first
    while node is not None:
        if node.parent is not owner or node.prev is not previous:
            return False
        previous, node = node, node.next
    return owner.last is previous


def _owns_arguments(block: Block) -> bool:
    return all(
        argument.op is None and argument.block is block and argument.index == index
        for index, argument in enumerate(block.arguments)
    )


class _Level(NamedTuple):
    """An op on the way from the outermost op to the one being checked."""

    op: Operation
    depth: int
    isolated: _Level | None
    """The level of the nearest isolated op around `op`."""


class _Verifier:
    def __init__(self, root: Operation, rules: RuleSet) -> None:
        self._root = root
        self._definitions = rules.definitions
        self._faults: list[Diagnostic] = []
        self._ops = dict.fromkeys(root.walk())
        self._operands: dict[Operation, set[Value]] = {}
        self._dominance: dict[Region, Dominance] = {}
        # The regions around the current op, outermost first, with the way through each.
        self._open: dict[Region | None, _Level] = {}

    def run(self) -> list[Diagnostic]:
        for ancestor in reversed(list(self._root.ancestors())):
            self._enter(ancestor)
        for op in self._ops:
            level = self._enter(op)
            self._check_operands(op, level)
            self._check_control_flow(op)
            self._check_types(op)
            for value in _defined_by(op):
                self._check_value(op, value)
        return self._faults

    def _report(self, op: Operation, message: str, *notes: Diagnostic) -> None:
        self._faults.append(_fault(op, message, *notes))

    def _has(self, op: Operation, trait: str) -> bool:
        definition = self._definitions.get(op.name)
        return definition is not None and trait in definition.traits

    def _enter(self, op: Operation) -> _Level:
        """Make `op`, the next in pre-order, the current op."""
        parent, outer = op.parent_op, None
        while self._open:
            outer = self._open[next(reversed(self._open))]
            if outer.op is parent:
                break
            self._open.popitem()
            outer = None
        isolated = outer and (
            outer if self._has(outer.op, "isolated") else outer.isolated
        )
        level = _Level(op, len(self._open), isolated)
        self._open[op.parent.parent if op.parent else None] = level
        return level

    def _check_operands(self, op: Operation, level: _Level) -> None:
        expected: dict[Value, int] = {}
        for index, value in enumerate(op.operands):
            expected[value] = SEVERAL if value in expected else index
            if fault := self._out_of_reach(value, level):
                place = place_of(value.location)
                notes = [note("the value is defined here", place)] if place else []
                self._report(op, f"operand {index} {fault}", *notes)
        if any(value.uses.get(op) != index for value, index in expected.items()):
            self._report(op, "is not rightly listed in the uses of its operands")

    def _out_of_reach(self, value: Value, user: _Level) -> str | None:
        """Why the current op may not use `value`, if so."""
        producer, block = value.op, value.block
        if producer is not None and producer.erased:
            return f"is a result of an erased '{producer.name}'"
        if block is None or not _is_listed(value, block):
            return "is not defined in the IR"
        around = self._open.get(block.parent)
        if around is None:
            return "is defined in a region that is not around it"
        if user.isolated and around.depth <= user.isolated.depth:
            return f"is defined outside the isolated '{user.isolated.op.name}'"
        if not self._dominates(value, block, around.op) and self._is_reached(user.op):
            return "does not dominate this use"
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
            or owner.name not in self._definitions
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

    def _check_value(self, owner: Operation, value: Value) -> None:
        if not isinstance(value.type, Type):
            self._report(owner, f"defines a value whose type is {value.type!r}")
        for user in value.uses:
            if user.erased or value not in self._operands_of(user):
                self._report(
                    owner, f"defines a value with a stale use by '{user.name}'"
                )
            elif user not in self._ops and value.op is not self._root:
                message = (
                    f"defines a value used by a '{user.name}' that is out of scope"
                )
                self._report(owner, message)

    def _operands_of(self, user: Operation) -> Collection[Value]:
        """Kept as a set, so that an op with many operands is not searched for each."""
        if user not in self._operands:
            self._operands[user] = set(user.operands)
        return self._operands[user]

    def _check_control_flow(self, op: Operation) -> None:
        if op.next is not None and (op.successors or self._has(op, "terminator")):
            self._report(op, "must be the last op in its block")
        region = op.parent.parent if op.parent else None
        for index, target in enumerate(op.successors):
            if region is None or target.parent is not region:
                self._report(op, f"successor {index} is not a block of its region")
            elif target is region.first:
                self._report(op, f"successor {index} is the entry block")
        for region in op.regions:
            blocks = region.blocks
            if len(blocks) > 1 and any(block.first is None for block in blocks):
                self._report(op, "has a block without a terminator")

    def _check_types(self, op: Operation) -> None:
        if self._has(op, "same_type"):
            # Shapes need only be compatible, which is for the dialect to say.
            types = [_element(value.type) for value in (*op.operands, *op.results)]
            if len(set(types)) > 1:
                self._report(op, f"needs one type, but has {_listing(types)}")
        entry = op.regions[0].first if op.regions else None
        if entry and (signature := _signature(op)):
            self._expect(op, "has arguments", entry.arguments, signature.inputs)
        if op.name == "func.return" and (signature := _signature(op.parent_op)):
            self._expect(op, "returns", op.operands, signature.results)

    def _expect(
        self, op: Operation, verb: str, values: list[Value], declared: Iterable[Type]
    ) -> None:
        found = [value.type for value in values]
        if found != list(declared):
            stated = f"the function's type says {_listing(declared)}"
            self._report(op, f"{verb} {_listing(found)}, but {stated}")


def _defined_by(op: Operation) -> Iterator[Value]:
    yield from op.results
    for region in op.regions:
        for block in region.blocks:
            yield from block.arguments


def _is_listed(value: Value, block: Block) -> bool:
    siblings = block.arguments if value.op is None else value.op.results
    return value.index < len(siblings) and siblings[value.index] is value


def _signature(op: Operation | None) -> FunctionType | None:
    found = op.get_attr("function_type") if op and op.name == "func.func" else None
    if isinstance(found, TypeAttr) and isinstance(found.value, FunctionType):
        return found.value
    return None


def _element(type: Type) -> Type:
    return type.element if isinstance(type, ShapedType) else type


def _listing(types: Iterable[Type]) -> str:
    return f"({', '.join(map(str, types))})"
