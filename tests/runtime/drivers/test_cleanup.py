import random

import pytest

from regraft.runtime import Block, Operation, Region, apply_greedy
from regraft.runtime.drivers.scope import Reachability
from tests.support.rewriting import Program, pattern, rename, rules

# fmt: off
CLEANED = {
    "a dead chain": ("x = src; y = add(x); z = add(y y)", "x = src"),
    "an op with one of its results used": ("x y = add; u v = add; use(y)", "x y = add; use(y)"),
    "a pure body": ("loop { loop { x = add; yield(x) } }; loop { loop { store } }", "loop { loop { store } }"),
    "a symbol without results": ("add sym_name; add", "add sym_name"),
    "a terminator": ("func { x = add; yield }", "func { yield }"),
    "equal constants": (
        "func { a; x = const value=1; y = const value=2; loop { z = const value=1; use(z) }; use(x y) }",
        "func { x = const value=1; y = const value=2; a; loop { use(x) }; use(x y) }"),
    "constants that differ in more than their value": (
        "a; u = const value=1; v = const value=1 tag; w = const value=1 tag; x = const value=1; y = const; z = const; use(u v w x y z)",
        "u = const value=1; v = const value=1 tag; y = const; a; use(u v v u y y)"),
    "constants in isolated and unknown ops": (
        "x = const value=1; use(x); func { a; y = const value=1; use(y) }; other { a; z = const value=1; use(z) }",
        "x = const value=1; use(x); func { y = const value=1; a; use(y) }; other { z = const value=1; a; use(z) }"),
    "a constant in a later block": (
        "func { br -> b; ^b x = const value=1; use(x) }", "func { x = const value=1; br -> b; ^b use(x) }"),
    "an unreachable loop": (
        "func { x = add; br -> end; ^p(i) y = a(x); br -> q; ^q br(y i) -> p end; ^end ret }",
        "func { br -> end; ^end ret }"),
}
# fmt: on


@pytest.mark.parametrize("name", CLEANED)
def test_cleanup(name):
    before, after = CLEANED[name]
    p = Program(before)
    assert not apply_greedy(p.module, rules(), cleanup=False).changed
    p.expect(before)
    assert apply_greedy(p.module, rules(), max_iterations=1).changed
    p.expect(after)
    assert not apply_greedy(p.module, rules()).changed


def test_constants_stay_in_the_scope():
    p = Program("func { loop { a; x = const value=1; use(x) } }")
    apply_greedy(p["loop"], rules())
    p.expect("func { loop { x = const value=1; a; use(x) } }")


def test_a_dead_op_is_erased_before_any_rule_is_tried():
    assert (
        apply_greedy(Program("x = add").module, rules(rename("add", "b"))).applied == {}
    )


def test_no_rule_runs_in_an_unreachable_block():
    p = Program("func { a; ^lost x = a(x); other { a } }")
    apply_greedy(p.module, rules(rename("a", "b")), cleanup=False)
    p.expect("func { b; ^lost x = a(x); other { a } }")


@pytest.mark.parametrize(("cleanup", "rest"), [(True, ""), (False, "; ^no a")])
def test_no_rule_runs_in_a_block_that_a_rule_cut_off(cleanup, rest):
    def take_first(op, rewriter):
        rewriter.create("t.br", successors=op.successors[:1])
        rewriter.erase(op)

    p = Program("func { cond -> yes no; ^yes a; ^no a }")
    members = rules(pattern("cond", take_first), rename("a", "b"))
    result = apply_greedy(p.module, members, cleanup=cleanup)
    p.expect(f"func {{ br -> yes; ^yes b{rest} }}")
    assert result.applied["a_to_b"] == 1


@pytest.mark.parametrize("seed", range(10))
def test_updated_reachability_equals_a_new_search(seed):
    rng, blocks = random.Random(seed), [Block() for _ in range(8)]
    region = Region(blocks)
    for block in blocks:
        block.append(Operation("t.br"))
    kept = Reachability(region)
    for _ in range(300):
        block = rng.choice(blocks)
        block.last.successors = tuple(rng.choices(blocks[1:], k=rng.randrange(4)))
        kept.update(block)
        fresh = Reachability(region)
        assert [b in kept for b in blocks] == [b in fresh for b in blocks]
