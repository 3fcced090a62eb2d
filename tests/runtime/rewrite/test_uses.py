"""A value holds few users in a tuple and others in a dict, and no edit may mind which."""

import random

import pytest

from regraft.runtime import Operation, Rewriter, Transaction, parse_ir, verify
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
