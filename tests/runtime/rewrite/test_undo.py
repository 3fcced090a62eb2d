import random
from contextlib import suppress

import pytest

from regraft.runtime import (
    IntegerType,
    RegraftError,
    Rewriter,
    Transaction,
    TypeConversion,
    apply_conversion,
    apply_greedy,
    apply_one_shot,
    apply_walk,
)
from tests.support.converting import illegal, legal, snapshot
from tests.support.rewriting import (
    I32,
    Events,
    Program,
    integer,
    pattern,
    rename,
    rules,
)

TEXT = """
func { ^(a b) x = add(a a); y z = pair(x b) k=1; br(y) -> next;
  ^next(c) loop(c z) { ^(i) w = add(i x); inner { use(w w i) }; yield(w) | e };
  cond(c) -> next last; ^last u = add(x z); v = add(u u); ret(v) }
g = src; use(g)
"""


class Split(TypeConversion):
    def convert(self, type, rewriter):
        return [IntegerType(16)] * 2 if type is I32 else None


def edit(module, rewriter, rng):
    """One edit of any kind, which the rewriter may refuse."""
    ops = module.walk()[1:]
    regions = [region for op in module.walk() for region in op.regions]
    blocks = [block for region in regions for block in region.blocks]
    values = [r for op in ops for r in op.results]
    values += [argument for block in blocks for argument in block.arguments]
    if not ops or not values:
        return
    op, other, block = rng.choice(ops), rng.choice(ops), rng.choice(blocks)
    region, value = rng.choice(regions), rng.choice(values)

    def some(count=None):
        return rng.choices(values, k=rng.randrange(4) if count is None else count)

    def a_block():
        return rng.choice(blocks)

    rewriter.begin(None, other)
    edits = [
        lambda: rewriter.create("t.new", some(), [I32]),
        lambda: rewriter.create("t.holder", some(), regions=op.regions),
        lambda: rewriter.insert(op.clone()),
        lambda: rewriter.replace(op, some(len(op.results))),
        lambda: rewriter.replace_with_new(op, "t.same", op.operands[:]),
        lambda: rewriter.replace_with_new(op, "t.other", some()),
        lambda: rewriter.replace_uses(value, *some(1)),
        lambda: rewriter.erase(op),
        lambda: rewriter.set_operands(op, some()),
        lambda: rewriter.set_attr(op, "k", integer(rng.randrange(3))),
        lambda: rewriter.unset_attr(op, "k"),
        lambda: rewriter.move_before(op, other),
        lambda: rewriter.inline(region, op),
        lambda: rewriter.create_block(rng.choice([block, region]), [I32]),
        lambda: rewriter.split_block(op),
        lambda: rewriter.inline_region_before(region, block),
        lambda: rewriter.inline_block(
            block, rng.choice([op, a_block()]), some(len(block.arguments))
        ),
        lambda: rewriter.erase_block(block),
        lambda: rewriter.add_argument(block, I32),
        lambda: rewriter.erase_argument(value),
        lambda: rewriter.set_successors(op, [a_block()]),
        lambda: rewriter.set_location(op, other.location),
        lambda: rewriter.set_attrs(op, {"k": integer(3), "n": integer(4)}),
        lambda: rewriter.clone(op),
        lambda: rewriter.clone_region(region, block),
        lambda: rewriter.move_to_insertion_point(op),
        lambda: rewriter.replace_uses(value, *some(1), value.users[:1]),
        lambda: rewriter.parts(some()),
        lambda: rewriter.converted_region(region),
    ]
    with suppress(RegraftError):
        rng.choice(edits)()


@pytest.mark.parametrize("members", [(), (Split,)], ids=["plain", "typed"])
@pytest.mark.parametrize("listener", [None, Events()], ids=["fused", "heard"])
def test_rollback_restores_text_objects_and_uses_after_any_edits(members, listener):
    changed = 0
    for seed in range(150):
        rng, module = random.Random(seed), Program(TEXT).module
        before, outer = snapshot(module), Transaction()
        rewriter = Rewriter(rules(*members), listener=listener, transaction=outer)
        for _ in range(3):
            with Transaction(outer) as inner:
                so_far = snapshot(module)
                for _ in range(rng.randrange(12)):
                    edit(module, rewriter, rng)
                if rng.random() < 0.4:
                    inner.rollback()
                    assert snapshot(module) == so_far, seed
        changed += snapshot(module) != before
        outer.rollback()
        assert snapshot(module) == before, seed
    assert changed > 100


@pytest.mark.parametrize(
    "driver", [apply_greedy, apply_walk, apply_conversion, apply_one_shot]
)
def test_a_transaction_undoes_whole_runs(driver):
    program = Program(TEXT)
    before, told = snapshot(program.module), []
    first = rules(rename("add", "b"), illegal("add"), legal("b"))
    second = rules(rename("b", "c"), illegal("b"), legal("c"))
    with Transaction() as transaction:
        driver(program.module, first, transaction=transaction, listener=Events())
        transaction.on_rollback(told.append, "undone")
        assert driver(program.module, second, transaction=transaction).changed
        transaction.rollback()
    assert snapshot(program.module) == before
    assert told == ["undone"]


def test_an_exception_rolls_back():
    program = Program("a")

    def fail():
        with Transaction() as transaction:
            Rewriter(transaction=transaction).erase(program["a"])
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    program.expect("a")


@pytest.mark.parametrize("driver", [apply_greedy, apply_conversion, apply_one_shot])
def test_what_a_pattern_takes_back_is_no_progress_and_is_not_heard(driver):
    def hesitate(op, rewriter):
        with rewriter.transaction() as trial:
            rewriter.replace_with_new(op, "t.wrong", [])
            trial.rollback()
        return False

    program, events = Program("x = a; use(x)"), Events()
    members = pattern("a", hesitate, benefit=1), rename("a", "b"), legal("b")
    result = driver(program.module, rules(*members), listener=events)
    program.expect("x = b; use(x)")
    assert result.applied == {"a_to_b": 1}
    assert events.heard == [
        "inserted b",
        "replaced a",
        "edited use",
        "erased a",
        "a_to_b on a",
    ]
