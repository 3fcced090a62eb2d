"""What an editor remembers of control flow: each block's predecessors, and dominators.

Both are computed on demand and kept across edits. A method that takes the undo `log`
enters there what keeps them right after a rollback.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from regraft.runtime.ir import Block, Operation, Region
from regraft.runtime.ir.dominance import Dominance

if TYPE_CHECKING:
    from regraft.runtime.rewrite.undo import Log


class ControlFlow:
    """The editor tells it of each branch and block that changes."""

    __slots__ = ("_branches", "_dominance", "_doubted", "edited_branches", "indexed")

    def __init__(self) -> None:
        self.indexed: set[Region] = set()
        """The regions whose branches are all known."""
        self.edited_branches: dict[Operation, None] = {}
        """Ops with successors that were built, moved or given other operands."""
        # For each block, the ops that branch there, and some that no longer do.
        self._branches: dict[Block, dict[Operation, None]] = {}
        self._dominance: dict[Region | None, Dominance] = {}
        # For each of those trees, the blocks that were rewired since it was last used.
        self._doubted: dict[Region | None, set[Block]] = {}

    def dominance(self, region: Region) -> Dominance:
        """The dominator tree, which is kept until the region's branches change."""
        doubted = self._doubted.pop(region, ())
        if region not in self._dominance or not self._dominance[region].holds(doubted):
            self._dominance[region] = Dominance(region)
        return self._dominance[region]

    def doubt(self, region: Region | None, block: Block, log: Log | None) -> None:
        """Have the region's dominator tree checked at `block` before its next use."""
        if region in self._dominance:
            self._doubted.setdefault(region, set()).add(block)
        if log is not None:
            log.append((self.doubt, region, block, None))

    def branches_to(self, block: Block, log: Log | None) -> list[Operation]:
        """The ops that have `block` as a successor."""
        if block.parent is not None:
            self.index_region(block.parent, log)
        known = self._branches.get(block, {})
        found = [op for op in known if not op.erased and block in op.successors]
        if len(found) < len(known):
            self._branches[block] = dict.fromkeys(found)
            if log is not None:
                log.append((self._branches.__setitem__, block, known))
        return found

    def index_branch(self, op: Operation) -> None:
        for target in op.successors:
            self._branches.setdefault(target, {})[op] = None

    def index_region(self, region: Region, log: Log | None) -> None:
        if region not in self.indexed:
            self.indexed.add(region)
            if log is not None:
                # A rollback may bring back branches that this did not see.
                log.append((self.indexed.discard, region))
            for block in region.blocks:
                for op in block.ops:
                    self.index_branch(op)
