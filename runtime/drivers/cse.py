"""Common subexpressions: a pure op gives way to an equal one that dominates it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from regraft.runtime.drivers.arguments import Rules, as_rule_set
from regraft.runtime.drivers.cleanup import Purity, is_closed, is_symbol
from regraft.runtime.drivers.foreign import takes_modules
from regraft.runtime.drivers.result import Result
from regraft.runtime.ir import Block, Operation, Region, Value
from regraft.runtime.ir.dominance import Dominance
from regraft.runtime.ir.locations import UnknownLoc
from regraft.runtime.rewrite.rewriter import Rewriter
from regraft.runtime.support.collector import paused_collector

if TYPE_CHECKING:
    from regraft.runtime.rewrite.listener import Listener
    from regraft.runtime.rewrite.undo import Transaction

_Table: TypeAlias = dict[Hashable, Operation]
"""The ops that dominate a point, by what they compute, in the order of their visits."""


@takes_modules()
def apply_cse(
    target: Operation | Region,
    rules: Rules,
    *,
    listener: Listener | None = None,
    transaction: Transaction | None = None,
) -> Result:
    """Merge equal pure ops inside `target`, and erase those that are unused already.

    No rule is applied. `rules` has the op definitions, which say what is pure.
    """
    rewriter = Rewriter(as_rule_set(rules), listener=listener, transaction=transaction)
    regions = [target] if isinstance(target, Region) else target.regions
    with paused_collector():
        merge_equal_ops(regions, rewriter, erase_unused=True)
    return Result(changed=rewriter._editor.record.changed, converged=True, applied={})


def merge_equal_ops(
    regions: Iterable[Region], rewriter: Rewriter, *, erase_unused: bool
) -> None:
    """One pass over the regions, at any depth."""
    merger = _Merger(rewriter, erase_unused)
    for region in regions:
        # A visit yields the visits that it waits for, so that nothing recurses.
        visits = [merger.visit(region, {})]
        while visits:
            if inner := next(visits[-1], None):
                visits.append(merger.visit(*inner))
            else:
                visits.pop()


_ASK_THEIR_PARENT = frozenset({"linalg.index", "iree_linalg_ext.index"})
# In these, an op may compute something else than an equal one outside: it runs on the
# masked lanes alone, or asks about another launch's threads.
_CHANGE_THEIR_OPS = frozenset({"vector.mask", "gpu.launch"})


class _Traits(NamedTuple):
    pure: bool
    recursively_pure: bool
    commutative: bool
    may_go: bool
    needs_parent: bool


class _Merger:
    def __init__(self, rewriter: Rewriter, erase_unused: bool) -> None:
        self._rewriter = rewriter
        self._erase_unused = erase_unused
        self._purity = Purity(rewriter)
        self._traits: dict[str, _Traits] = {}
        self._casts = rewriter._casting.casts.kinds if rewriter._casting else ()
        # Running counts, whose growth during the visit of an op describes its regions.
        self._kept = self._effects = 0
        self._entered: set[Operation] = set()
        self._bodies: dict[Operation, Hashable] = {}

    def visit(self, region: Region, table: _Table) -> Iterator[tuple[Region, _Table]]:
        """Yields each nested region, which must be visited before this goes on."""
        for block in self._dominators_first(region, table):
            for op in block.ops:
                kept, effects = self._kept, self._effects
                if op.regions:
                    apart = op.name in _CHANGE_THEIR_OPS or is_closed(
                        op, self._rewriter
                    )
                    inner = {} if apart else table
                    for nested in op.regions:
                        yield nested, inner
                traits = self._traits_of(op)
                if traits.pure:
                    self._effects = effects
                elif not traits.recursively_pure:
                    self._effects += 1
                is_free = traits.may_go and self._effects == effects
                if is_free and self._removes(op, self._kept - kept, table):
                    self._kept = kept
                else:
                    self._kept += 1

    def _dominators_first(self, region: Region, table: _Table) -> Iterator[Block]:
        """The reachable blocks. At each, `table` has only what its dominators added."""
        start = len(table)
        if region.first is region.last:
            yield from region.blocks
        else:
            dominance = Dominance(region)
            blocks = dominance.in_preorder()
            # Unreachable blocks are not visited, so they count as having an effect.
            self._effects += len(blocks) < len(region.blocks)
            path: list[tuple[Block, int]] = []
            for block in blocks:
                while path and not dominance.dominates(path[-1][0], block):
                    _shrink(table, path.pop()[1])
                path.append((block, len(table)))
                yield block
        _shrink(table, start)

    def _traits_of(self, op: Operation) -> _Traits:
        if op.name not in self._traits:
            has = self._rewriter.has_trait
            self._traits[op.name] = _Traits(
                has(op, "pure"),
                has(op, "recursively_pure"),
                has(op, "commutative"),
                self._purity.may_be_dead(op),
                has(op, "HasParent"),
            )
        return self._traits[op.name]

    def _removes(self, op: Operation, size: int, table: _Table) -> bool:
        """Erase a pure op that holds `size` others, or merge it, or enter it in `table`."""
        if op.successors or is_symbol(op) or op in self._casts:
            return False
        if self._erase_unused and not any(result.uses for result in op.results):
            self._rewriter._editor.discard(op)
            return True
        pending = self._merge(op, size, table)
        while pending:
            if not (user := pending.pop()).erased:
                pending += self._merge(user, 0, table)
        return op.erased

    def _merge(self, op: Operation, size: int, table: _Table) -> list[Operation]:
        """Gives the ops that were entered before, and have other operands now.

        Only a graph region has those, since a user must stand before its producer.
        """
        # Some ops ask a question of the op around them, and each parent has its own answer.
        asks = op.name in _ASK_THEIR_PARENT or self._traits_of(op).needs_parent
        key = size, self._head(op, op.operands), op.parent_op if asks else None
        first = table.setdefault(key, op)
        # Bodies are read only if all else agrees, or each would be read once for each op
        # around it.
        if first is not op and op.regions and self._body(first) != self._body(op):
            first = table.setdefault((key, self._body(op)), op)
        if first is op or first.erased or any(first in r.uses for r in op.results):
            if not op.regions:
                self._entered.add(op)
            return []
        users = (user for result in op.results for user in result.uses)
        stale = [u for u in users if u in self._entered and u.parent is op.parent]
        if _is_nowhere(first) and not _is_nowhere(op):
            self._rewriter.set_location(first, op.location)
        self._rewriter.replace(op, [*first.results])
        return stale

    def _head(self, op: Operation, operands: Sequence[Hashable]) -> Hashable:
        """All that counts of an op, but for its regions and successors."""
        inputs: Hashable = tuple(operands)
        if self._traits_of(op).commutative:
            is_pair = len(operands) == 2
            inputs = frozenset(operands if is_pair else Counter(operands).items())
        attributes = frozenset([*op.attributes.items(), *op.properties.items()])
        return (
            op.name,
            inputs,
            attributes,
            len(op.regions),
            *(r.type for r in op.results),
        )

    def _body(self, op: Operation) -> Hashable:
        """What is in `op`, with a number for each value and block that it defines."""
        if op not in self._bodies:
            ops = op.walk()
            numbers: dict[Value | Block, int] = {}
            parts: list[Hashable] = []
            for region in (region for inner in ops for region in inner.regions):
                parts.append(len(region.blocks))
                for block in region.blocks:
                    results = [r for inner in block.ops for r in inner.results]
                    defined: list[Value | Block] = [block, *block.arguments, *results]
                    for thing in defined:
                        numbers[thing] = len(numbers)
                    parts.append((len(block.ops), *(a.type for a in block.arguments)))
            for inner in ops[1:]:
                parts.append(
                    self._head(inner, [numbers.get(v, v) for v in inner.operands])
                )
                parts.append(tuple(numbers.get(b, b) for b in inner.successors))
            self._bodies[op] = tuple(parts)
        return self._bodies[op]


def _shrink(table: _Table, size: int) -> None:
    while len(table) > size:
        table.popitem()


def _is_nowhere(op: Operation) -> bool:
    return op.location is None or isinstance(op.location, UnknownLoc)
