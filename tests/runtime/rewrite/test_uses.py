"""A value holds few users in a tuple and others in a dict, and no edit may mind which."""

import random

import pytest

from regraft.runtime import (
    Block,
    Operation,
    Region,
    Rewriter,
    Transaction,
    parse_ir,
    verify,
)
from regraft.runtime.ir import FEW_USERS, WIDE
from tests.support.rewriting import I32, Program


def check(program, values):
    """Compare what each value says of its uses with a search of all the operands."""
    verify(program.module)
    for value in values:
        expected = {
            op: [i for i, operand in enumerate(op.operands) if operand is value]
            for op in program.module.walk()
            if value in op.operands
        }
        assert {user: value.positions_in(user) for user in value.users} == expected
        assert len(value.users) == len(expected)
        assert value.has_one_use() == (sum(map(len, expected.values())) == 1)


@pytest.mark.parametrize("logged", [False, True])
@pytest.mark.parametrize("seed", range(20))
def test_uses_follow_the_operands_through_edits_and_rollbacks(seed, logged):
    rng, program = random.Random(seed), Program("a b c d e f g h = src; end")
    values, end = program["src"].results, program["end"]
    whole = Transaction() if logged else None
    rewriter, saved = Rewriter(transaction=whole), []
    model = {}

    def operands():
        if rng.random() < 0.03:
            return [values[0]] * WIDE + [rng.choice(values)]
        return rng.choices(values, k=rng.choice([1, 1, 2, 3]))

    for _ in range(150):
        roll, user = rng.random(), rng.choice([*model] or [None])
        rewriter.set_insertion_point_before(end)
        if user is None or roll < 0.35:
            chosen = operands()
            model[rewriter.create("t.use", chosen, [])] = chosen
        elif roll < 0.55:
            rewriter.erase(user)
            del model[user]
        elif roll < 0.65:
            model[user] = operands()
            rewriter.set_operands(user, model[user])
        elif roll < 0.8:
            former = model.pop(user)
            chosen = rng.choice([former, former, operands()])
            model[rewriter.replace_with_new(user, "t.other", chosen[:])] = chosen
        elif roll < 0.9:
            old, new = rng.sample(values, 2)
            rewriter.replace_uses(old, new)
            model = {
                op: [new if value is old else value for value in used]
                for op, used in model.items()
            }
        elif logged and roll < 0.95:
            saved.append((Transaction(whole), dict(model)))
        elif saved:
            part, model = saved.pop()
            part.rollback()
        assert {op: op.operands for op in end.parent.ops[1:-1]} == model
        check(program, values)


@pytest.mark.parametrize("count", range(FEW_USERS + 3))
@pytest.mark.parametrize("operands", ["%a", "%a, %b", "%b, %a", "%b, %b, %a"])
def test_the_reader_lists_users_in_order_and_few_of_them_in_a_tuple(operands, count):
    types = ", ".join("i32" for _ in operands.split())
    line = f'"t.use"({operands}) : ({types}) -> ()\n'
    module = parse_ir('%a, %b = "t.src"() : () -> (i32, i32)\n' + line * count)
    source, *users = module.walk()[1:]
    verify(module)
    assert source.results[0].users == users
    assert isinstance(source.results[0].uses, tuple) == (count <= FEW_USERS)


def test_the_operand_of_a_wide_op_is_found_without_a_search():
    values = Operation("t.src", result_types=[I32] * WIDE).results
    user = Operation("t.use", values)
    assert [value.uses for value in values] == [{user: i} for i in range(WIDE)]


@pytest.mark.parametrize("operands", ["a", "a a", "a b", "b a a"])
@pytest.mark.parametrize("cloned_first", [True, False])
@pytest.mark.parametrize("inserted_first", [True, False])
def test_a_rollback_past_a_redirection_keeps_the_uses_of_a_clone_right(
    operands, cloned_first, inserted_first
):
    program = Program(f"a b = src; use({operands})")
    (a, b), user = program["src"].results, program["use"]
    original, transaction = user.operands[:], Transaction()
    rewriter = Rewriter(transaction=transaction)
    if cloned_first:
        clone = user.clone()
    rewriter.replace_uses(a, b)
    if not cloned_first:
        clone = Operation("t.use", original)
    if inserted_first:
        rewriter.set_insertion_point_before(user)
        rewriter.insert(clone)
    transaction.rollback()
    if not inserted_first:
        rewriter.set_insertion_point_before(user)
        rewriter.insert(clone)
        assert clone.operands == original
    assert user.operands == original
    assert set(a.users) == ({user} if inserted_first else {user, clone})
    check(program, [a, b])


EDITS_OF_A_CLONE = {
    "set_operands": lambda rw, clone, inner, b: rw.set_operands(clone, [b]),
    "some_uses": lambda rw, clone, inner, b: rw.replace_uses(
        clone.operands[0], b, users=[clone, inner]
    ),
    "inner_operands": lambda rw, clone, inner, b: rw.set_operands(inner, [b]),
    "erase": lambda rw, clone, inner, b: rw.erase(inner),
    "erase_nest": lambda rw, clone, inner, b: rw.erase(inner.next),
    "replace": lambda rw, clone, inner, b: rw.replace_with_new(inner, "t.new", [b]),
    "move_in": lambda rw, clone, inner, b: rw.move_before(b.op.parent.last, inner),
    "move": lambda rw, clone, inner, b: rw.move_after(inner, inner.next),
}


@pytest.mark.parametrize("edit", EDITS_OF_A_CLONE)
def test_a_clone_that_was_edited_and_then_inserted_uses_nothing_after_a_rollback(edit):
    program = Program(
        "a b = src; outer(a) { first(a); nest(a) { deep(a) }; last(a) }; end(a)"
    )
    (a, b), outer = program["src"].results, program["outer"]
    users, transaction = set(a.users), Transaction()
    rewriter, clone = Rewriter(transaction=transaction), outer.clone()
    EDITS_OF_A_CLONE[edit](rewriter, clone, clone.walk()[1], b)
    rewriter.set_insertion_point_before(outer)
    rewriter.insert(clone)
    transaction.rollback()
    assert (set(a.users), b.users) == (users, [])
    check(program, [a, b])


@pytest.mark.parametrize("edit", ["inner_operands", "replace", "move"])
def test_a_region_that_was_edited_and_then_adopted_leaves_no_erased_user_after_a_rollback(
    edit,
):
    program = Program("a b = src; end")
    (a, b), transaction = program["src"].results, Transaction()
    rewriter, block = Rewriter(transaction=transaction), Block()
    for name in ("t.first", "t.second"):
        block.append(Operation(name, [a]))
    region = Region([block])
    EDITS_OF_A_CLONE[edit](rewriter, None, block.first, b)
    rewriter.set_insertion_point_before(program["end"])
    rewriter.create("t.outer", [], [], regions=[region])
    transaction.rollback()
    assert not any(user.erased for user in (*a.users, *b.users))
    assert b.users == []
