import random

from regraft.runtime.ir import Block, Operation, Region
from regraft.runtime.ir.dominance import Dominance


def graph(edges):
    blocks = [Block() for _ in edges]
    for block, targets in zip(blocks, edges, strict=True):
        block.append(Operation("t.br", successors=[blocks[t] for t in targets]))
    return Dominance(Region(blocks)), blocks


def reached(edges, without):
    seen, pending = set(), [0]
    while pending:
        node = pending.pop()
        if node not in seen and node != without:
            seen.add(node)
            pending += edges[node]
    return seen


def test_random_graphs_agree_with_the_definition():
    rng = random.Random(1)
    for _ in range(1500):
        nodes = range(rng.randint(1, 14))
        edges = [rng.choices(nodes, k=rng.choice([0, 1, 2, 2, 3])) for _ in nodes]
        dominance, blocks = graph(edges)
        for a in nodes:
            assert dominance.is_reachable(blocks[a]) == (a in reached(edges, None))
            free = {b for b in nodes if not dominance.dominates(blocks[a], blocks[b])}
            assert free == reached(edges, a), edges


def test_a_long_ladder_needs_no_recursion():
    count = 20_000
    dominance, blocks = graph([[min(n + 1, count - 1), n // 2] for n in range(count)])
    assert dominance.dominates(blocks[count // 2], blocks[-1])
    assert not dominance.dominates(blocks[-1], blocks[count // 2])
