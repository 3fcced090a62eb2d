"""Where rules may run: in the reachable blocks of some regions, at any depth."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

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
        self._search()

    def __contains__(self, block: Block) -> bool:
        return block in self._edges

    def _search(self) -> None:
        self._rank = {b: i for i, b in enumerate(_reverse_postorder(self._region))}
        self._edges = {block: _successors(block) for block in self._rank}
        self._incoming = dict.fromkeys(self._rank, 0)
        self._forward = dict.fromkeys(self._rank, 0)
        for block, targets in self._edges.items():
            self._count(block, targets, 1)

    def _count(self, source: Block, targets: Sequence[Block], step: int) -> None:
        for target in targets:
            self._incoming[target] += step
            if self._rank[source] < self._rank[target]:
                self._forward[target] += step

    def update(self, block: Block) -> None:
        """Take account of the present successors of `block`."""
        if block not in self._edges:
            return
        old, new = self._edges[block], _successors(block)
        if any(target not in self._edges for target in new):
            self._search()
            return
        self._edges[block] = new
        self._count(block, new, 1)
        self._count(block, old, -1)
        lost, doubtful = [], list(old)
        while doubtful:
            target = doubtful.pop()
            if (
                target in self._edges
                and self._rank[target]
                and not self._forward[target]
            ):
                targets = self._edges.pop(target)
                self._count(target, targets, -1)
                doubtful += targets
                lost.append(target)
        if any(self._incoming[target] for target in lost):
            self._search()


def _reverse_postorder(region: Region) -> list[Block]:
    if region.first is None:
        return []
    finished, seen = [], {region.first}
    stack = [(region.first, iter(_successors(region.first)))]
    while stack:
        block, targets = stack[-1]
        target = next((t for t in targets if t not in seen), None)
        if target is None:
            finished.append(block)
            stack.pop()
        else:
            seen.add(target)
            stack.append((target, iter(_successors(target))))
    return finished[::-1]


class Scope:
    """Says which blocks are in bounds, and remembers until the IR changes shape."""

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
