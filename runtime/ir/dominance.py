"""Which blocks of a region lie on every path to another."""

from __future__ import annotations

from regraft.runtime.ir.core import Block, Region


class Dominance:
    """The dominator tree of a region, as it is now. A query takes constant time."""

    def __init__(self, region: Region) -> None:
        self._numbers, parents, predecessors = _search(region)
        dominators = _immediate_dominators(parents, predecessors)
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
            targets = block.last.successors if block.last else ()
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
        """The least semidominator's node, on the path up through nodes past `done`."""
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
