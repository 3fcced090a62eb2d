"""Which blocks of a region lie on every path to another."""

from __future__ import annotations

from collections.abc import Iterable

from regraft.runtime.ir.core import Block, Region


class Dominance:
    """The dominator tree of a region, as it is now. A query takes constant time."""

    def __init__(self, region: Region) -> None:
        self._numbers, parents, predecessors = _search(region)
        self._blocks = list(self._numbers)
        self._region = region
        self._edges = {block: _successors(block) for block in self._blocks}
        # While a rule moves blocks, a branch may lead out of its region.
        self._leaks = any(
            t.parent is not region for e in self._edges.values() for t in e
        )
        self._dominators = dominators = _immediate_dominators(parents, predecessors)
        # Lay the tree out so that each subtree is a range. A dominator's number is
        # below those of the blocks that it dominates.
        self._sizes = [1] * len(parents)
        for node in range(len(parents) - 1, 0, -1):
            self._sizes[dominators[node]] += self._sizes[node]
        self._starts = [0] * len(parents)
        free = [1] * len(parents)
        for node in range(1, len(parents)):
            self._starts[node] = free[dominators[node]]
            free[dominators[node]] += self._sizes[node]
            free[node] = self._starts[node] + 1

    def holds(self, rewired: Iterable[Block]) -> bool:
        """Whether the tree is still right, after edits that touched only these blocks."""
        region, edges = self._region, self._edges
        if self._leaks or region.first is not next(iter(self._blocks), None):
            return False
        return all(
            block.parent is region and _successors(block) == edges[block]
            for block in rewired
            if block in edges
        )

    def in_preorder(self) -> list[Block]:
        """The reachable blocks, each followed by all those that it dominates."""
        return sorted(self._blocks, key=lambda b: self._starts[self._numbers[b]])

    def is_reachable(self, block: Block) -> bool:
        return block in self._numbers

    def dominates(self, first: Block, second: Block) -> bool:
        """Whether no path from the entry reaches `second` without `first`."""
        if second not in self._numbers:
            return True
        if first not in self._numbers:
            return False
        above, below = self._numbers[first], self._numbers[second]
        return 0 <= self._starts[below] - self._starts[above] < self._sizes[above]

    def nearest_above(self, blocks: Iterable[Block]) -> Block:
        """The nearest common dominator of those of `blocks` that are reachable."""
        reached = [block for block in blocks if block in self._numbers]
        node = self._numbers[reached[0]] if reached else 0
        for block in reached:
            while not self.dominates(self._blocks[node], block):
                node = self._dominators[node]
        return self._blocks[node]


def _successors(block: Block) -> tuple[Block, ...]:
    return block.last.successors if block.last else ()


def _search(region: Region) -> tuple[dict[Block, int], list[int], list[list[int]]]:
    """Number the reachable blocks depth first; give their parents and predecessors."""
    numbers: dict[Block, int] = {}
    parents: list[int] = []
    predecessors: list[list[int]] = []
    edges = [(0, region.first)] if region.first else []
    while edges:
        origin, block = edges.pop()
        if block not in numbers:
            numbers[block] = len(numbers)
            parents.append(origin)
            predecessors.append([])
            targets = _successors(block)
            edges += [(numbers[block], t) for t in targets if t.parent is region]
        predecessors[numbers[block]].append(origin)
    return numbers, parents, predecessors


def _immediate_dominators(
    parents: list[int], predecessors: list[list[int]]
) -> list[int]:
    """Lengauer and Tarjan's algorithm, which no shape of graph makes quadratic."""
    count = len(parents)
    semi, lowest, links = list(range(count)), list(range(count)), list(parents)
    dominators = [0] * count
    waiting: list[list[int]] = [[] for _ in parents]

    def lowest_above(node: int, done: int) -> int:
        """The node with the least semidominator on the path up from `node`.

        The path has only the nodes whose numbers are above `done`.
        """
        path = []
        top = node
        while top > done and links[top] > done:
            path.append(top)
            top = links[top]
        for step in reversed(path):
            above = links[step]
            if semi[lowest[above]] < semi[lowest[step]]:
                lowest[step] = lowest[above]
            links[step] = links[above]
        return lowest[node]

    for node in range(count - 1, -1, -1):
        for below in waiting[node]:
            best = lowest_above(below, node)
            dominators[below] = best if semi[best] < node else node
        if node:
            semi[node] = min(semi[lowest_above(p, node)] for p in predecessors[node])
            waiting[semi[node]].append(node)
    for node in range(1, count):
        if dominators[node] != semi[node]:
            dominators[node] = dominators[dominators[node]]
    return dominators
