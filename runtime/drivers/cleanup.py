"""Cleanup: dead ops, unreachable blocks and repeated constants.

Each step leaves alone what it has cleaned before, or sweeps would never end.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from regraft.runtime.ir.core import Block, Operation, Region

if TYPE_CHECKING:
    from regraft.runtime.drivers.scope import Scope
    from regraft.runtime.rewrite.rewriter import Rewriter


class Purity:
    """Says which ops may be erased when they are unused."""

    def __init__(self, rewriter: Rewriter) -> None:
        self._has_trait = rewriter.has_trait
        # An impure op that was found inside each, which saves looking again.
        self._witnesses: dict[Operation, Operation] = {}

    def may_be_dead(self, op: Operation) -> bool:
        """Whether the traits allow it, for ops of this name."""
        has = self._has_trait
        pure = has(op, "pure") or has(op, "recursively_pure")
        return pure and not has(op, "terminator")

    def is_dead(self, op: Operation) -> bool:
        """Whether an op that `may_be_dead` is unused, and has no effects inside."""
        if op.successors or any(result.uses for result in op.results):
            return False
        witness = self._witnesses.get(op)
        if witness is not None and op.contains(witness):
            return False
        pending = [op]
        while pending:
            inner = pending.pop()
            if self._has_trait(inner, "pure"):
                continue
            if not self._has_trait(inner, "recursively_pure"):
                for around in inner.ancestors():
                    self._witnesses[around] = inner
                    if around is op:
                        break
                return False
            for region in inner.regions:
                for block in region.blocks:
                    pending += block.ops
        return True


def erase_unreachable_blocks(
    ops: list[Operation], scope: Scope, rewriter: Rewriter
) -> None:
    """Erase them in the scope's regions and in those of `ops`, given in pre-order."""
    nested = [region for op in ops for region in op.regions]
    for region in [*scope.regions, *nested]:
        if region.first is region.last or (region.parent and region.parent.erased):
            continue
        blocks = [b for b in region.blocks if not scope.is_reachable(b, region)]
        if not _is_used_elsewhere(blocks):
            for block in blocks:
                rewriter.discard_block(block)


def _is_used_elsewhere(blocks: list[Block]) -> bool:
    """Only where the IR breaks dominance. It is then left as it is."""
    inside = {inner for block in blocks for op in block.ops for inner in op.walk()}
    values = [value for block in blocks for value in block.arguments]
    values += [value for op in inside for value in op.results]
    return any(user not in inside for value in values for user in value.uses)


def share_constants(ops: list[Operation], scope: Scope, rewriter: Rewriter) -> None:
    """Keep the first of equal constant `ops`, in order, at the entry of its home."""
    homes: dict[Region, Region] = {region: region for region in scope.regions}
    kept: dict[object, Operation] = {}
    last_kept: dict[Block, Operation] = {}
    for op in ops:
        if op.operands or len(op.results) != 1:
            continue
        if op.parent is None or op.parent.parent is None:
            continue
        entry = _home(op.parent.parent, homes, rewriter).first
        assert entry is not None
        attributes = frozenset({**op.attributes, **op.properties}.items())
        first = kept.setdefault((entry, op.name, op.results[0].type, attributes), op)
        if first is not op:
            rewriter.replace(op, first.results)
            continue
        spot = last_kept[entry].next if entry in last_kept else entry.first
        if spot is not op:
            rewriter.move(op, entry, spot)
        last_kept[entry] = op


def _home(region: Region, homes: dict[Region, Region], rewriter: Rewriter) -> Region:
    """The nearest region of an isolated or unknown op, or else that of the scope."""
    path = []
    while region not in homes:
        path.append(region)
        owner = region.parent
        assert owner is not None
        around = owner.parent.parent if owner.parent else None
        known = owner.name in rewriter.definitions
        if around and known and not rewriter.has_trait(owner, "isolated"):
            region = around
        else:
            homes[region] = region
    homes.update(dict.fromkeys(path, homes[region]))
    return homes[region]
