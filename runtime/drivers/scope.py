"""Where rules may run: in the reachable blocks of some regions, at any depth."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from itertools import count

from regraft.runtime.ir import Block, Operation, Region


def _successors(block: Block) -> tuple[Block, ...]:
    return block.last.successors if block.last else ()


class Reachability:
    """The blocks that control can reach from the entry of a region.

    Blocks are ranked in the order found, and a block is reachable while it has an edge
    from a reachable one of lower rank. Counting those edges lets `update` follow the
    usual edits of branches without a search of the whole region each time.
    """

    def __init__(self, region: Region) -> None:
        self._region = region
        self._ranks = count()
        self._search()

    def __contains__(self, block: Block) -> bool:
        return block in self._edges

    def _search(self) -> None:
        self._entry = self._region.first
        self._rank: dict[Block, int] = {}
        self._edges: dict[Block, tuple[Block, ...]] = {}
        self._incoming: dict[Block, int] = {}
        self._forward: dict[Block, int] = {}
        if self._entry is not None:
            self._extend(self._entry)

    def _extend(self, start: Block) -> None:
        """Rank, after all others, the blocks that are now reached through `start`."""
        if start in self._edges:
            return
        found = reverse_postorder(start, self._edges)
        for block in found:
            self._rank[block] = next(self._ranks)
            self._edges[block] = _successors(block)
            self._forward[block] = self._incoming.setdefault(block, 0)
        for block in found:
            self._count(block, self._edges[block], 1)

    def _count(self, source: Block, targets: Sequence[Block], step: int) -> None:
        for target in targets:
            self._incoming[target] += step
            if self._rank[source] < self._rank[target]:
                self._forward[target] += step

    def update(self, block: Block) -> None:
        """Take account of the present successors of `block`."""
        if self._region.first is not self._entry:
            self._search()
        if block not in self._edges:
            return
        old, new = self._edges[block], _successors(block)
        for target in new:
            self._extend(target)
        self._edges[block] = new
        self._count(block, new, 1)
        self._count(block, old, -1)
        lost, doubtful = [], list(old)
        while doubtful:
            target = doubtful.pop()
            if (
                target in self._edges
                and target is not self._entry
                and not self._forward[target]
            ):
                targets = self._edges.pop(target)
                self._count(target, targets, -1)
                doubtful += targets
                lost.append(target)
        for target in lost:
            if self._incoming[target]:
                self._extend(target)


def reverse_postorder(start: Block, known: Container[Block] = ()) -> list[Block]:
    """The blocks that `start` reaches, not through `known` ones, dominators first."""
    finished, seen = [], {start}
    stack = [(start, iter(_successors(start)))]
    while stack:
        block, targets = stack[-1]
        target = next((t for t in targets if t not in seen and t not in known), None)
        if target is None:
            finished.append(block)
            stack.pop()
        else:
            seen.add(target)
            stack.append((target, iter(_successors(target))))
    return finished[::-1]


class Scope:
    """Says which blocks are in bounds, and remembers until the IR changes shape."""

    __slots__ = ("_depths", "_reachable", "regions")

    def __init__(self, regions: Iterable[Region]) -> None:
        self.regions = dict.fromkeys(regions)
        self._depths: dict[Block, int] = {}
        self._reachable: dict[Region, Reachability] = {}

    def walk(self) -> list[Operation]:
        """Every op in the regions, in pre-order."""
        found = []
        for region in self.regions:
            found += region.walk()
        return found

    def survey(self, names: Container[str]) -> tuple[list[Operation], list[Operation]]:
        """`walk`, and the ops in it with regions or one of `names`, which cleanup needs.

        Each op is also marked as waiting on the first list, which can then serve as the
        worklist. One pass for these three jobs takes half the time of three passes.
        """
        found: list[Operation] = []
        notable = []
        pending = [b.first for region in self.regions for b in region.blocks][::-1]
        while pending:
            op = pending.pop()
            while op is not None:
                found.append(op)
                op.worklist = found
                if op.regions:
                    notable.append(op)
                    pending.append(op.next)
                    for region in reversed(op.regions):
                        pending += [block.first for block in reversed(region.blocks)]
                    break
                if op.name in names:
                    notable.append(op)
                op = op.next
        return found, notable

    def depth(self, block: Block) -> int:
        """How deep `block` lies, from 1; or 0 if it is outside or unreachable."""
        path = []
        depth = 0
        current: Block | None = block
        while current is not None:
            if current in self._depths:
                depth = self._depths[current]
                break
            region = current.parent
            if region is None or not self.is_reachable(current, region):
                break
            if region in self.regions:
                depth = self._depths[current] = 1
                break
            path.append(current)
            current = region.parent.parent if region.parent else None
        for inner in reversed(path):
            depth = self._depths[inner] = depth and depth + 1
        return depth

    def is_reachable(self, block: Block, region: Region) -> bool:
        """Whether control can reach `block` from the entry of its own region."""
        if block is region.first:
            return True
        if region not in self._reachable:
            self._reachable[region] = Reachability(region)
        return block in self._reachable[region]

    def ancestors(self, blocks: Iterable[Block | None]) -> list[Operation]:
        """The ops in scope around some blocks, each once and before those in it."""
        found: dict[Operation, None] = {}
        for block in blocks:
            path = []
            current = block if block and self.depth(block) else None
            while current is not None and current.parent not in self.regions:
                op = current.parent_op
                if op is None or op in found:
                    break
                path.append(op)
                current = op.parent
            found.update(dict.fromkeys(reversed(path)))
        return list(found)

    def reshape(self, rewired: Iterable[Block]) -> None:
        """Catch up after blocks moved, or the `rewired` ones changed successors."""
        self._depths.clear()
        for block in rewired:
            if block.parent is not None and block.parent in self._reachable:
                self._reachable[block.parent].update(block)
