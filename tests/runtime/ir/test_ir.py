import random

import pytest

from regraft.runtime import Block, Operation, Region, verify
from regraft.runtime.ir import CloneMap
from tests.support.rewriting import I32, Program, short


def test_uses_list_each_user_once():
    p = Program("x = src; y = add(x x); use(y x)")
    assert p.x.users == [p["add"], p["use"]]
    assert p.x.positions_in(p["add"]) == [0, 1]
    assert p.x.positions_in(p["use"]) == [1]
    assert p.y.has_one_use()


def test_two_operands_of_one_user_are_two_uses():
    p = Program("x = src; y = src; use(x x)")
    assert not p.x.has_one_use()
    p["use"].set_operand(0, p.y)
    assert p.x.has_one_use()
    assert p.y.has_one_use()


@pytest.mark.parametrize(
    ("index", "value", "operands"),
    [(0, "x", "x x y"), (1, "y", "x y y"), (-1, "x", "x x x"), (2, "y", "x x y")],
)
def test_set_operand(index, value, operands):
    p = Program("x = src; y = other; use(x x y)")
    p["use"].set_operand(index, getattr(p, value))
    p.expect(f"x = src; y = other; use({operands})")


def test_a_property_hides_an_attribute():
    op = Operation("t.a", attributes={"a": 1, "b": 2}, properties={"a": 3})
    assert [op.get_attr(name, 4) for name in "abc"] == [3, 2, 4]


def test_walk_and_ancestors():
    p = Program("a { b { c }; br -> next; ^next d | e }; f")
    assert [short(op) for op in p.module.walk()[1:]] == [
        "a",
        "b",
        "c",
        "br",
        "d",
        "e",
        "f",
    ]
    assert list(p["c"].ancestors()) == [p["b"], p["a"], p.module]
    assert [p["a"].contains(p[name]) for name in "acf"] == [True, True, False]


@pytest.mark.parametrize("spot", ["front", "end", "middle", "anywhere"])
def test_order_stays_right_through_insertions_and_moves(spot):
    rng, block = random.Random(1), Block()
    ops = []
    for _ in range(1500):
        moves = ops and rng.random() < 0.2
        op = ops.pop(rng.randrange(len(ops))) if moves else Operation("t.a")
        op.unlink()
        spots = {"front": 0, "end": len(ops), "middle": len(ops) // 2}
        index = spots.get(spot, rng.randint(0, len(ops)))
        block.insert(op, ops[index] if index < len(ops) else None)
        ops.insert(index, op)
        if rng.random() < 0.8:
            other = rng.randrange(len(ops))
            assert op.is_before(ops[other]) == (index < other)
    assert block.ops == ops
    assert all(map(Operation.is_before, ops, ops[1:]))


def test_clone_maps_what_is_inside_and_keeps_what_is_outside():
    body = "{{ ^(i{0}) br(x i{0}) -> c{0}; ^b{0} use(v{0}); ^c{0} v{0} = src flag; br -> b{0} }}"
    p = Program(f"x = src; a {body.format(1)}")
    mapping = CloneMap()
    copy = p["a"].clone(mapping)
    assert copy.parent is None
    assert mapping.ops[p["a"]] is copy
    assert mapping.values[p.v1].users == [mapping.ops[p["use"]]]
    p["a"].parent.append(copy)
    p.expect(f"x = src; a {body.format(1)}; a {body.format(2)}")


def test_clone_takes_values_from_the_mapping():
    p = Program("x = src; y = other; use(x)")
    mapping = CloneMap()
    mapping.values[p.x] = p.y
    assert p["use"].clone(mapping).operands == [p.y]


def test_regions_nest_deeper_than_the_stack():
    source = Operation("t.src", result_types=[I32])
    op = leaf = Operation("t.use", source.results)
    for _ in range(2000):
        block = Block()
        block.append(op)
        op = Operation("t.nest", regions=[Region([block])])
    block.insert(source, block.first)
    assert op.contains(leaf)
    assert len(list(leaf.ancestors())) == 2000
    copy = op.clone()
    verify(copy)
    assert len(copy.walk()) == 2002
    assert source.results[0].users == [leaf]
