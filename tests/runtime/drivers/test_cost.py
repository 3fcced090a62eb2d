"""Shapes that invite quadratic work. These tests count the work, and do not time it."""

import random

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import (
    RegraftError,
    Rewriter,
    Transaction,
    apply_greedy,
    functions,
    parse_ir,
    run_transform,
    verify,
)
from regraft.runtime.drivers.cleanup import Purity
from regraft.runtime.ir import core as ir, dominance
from regraft.runtime.transform.handles import HandleTable, is_erased
from tests.support.rewriting import I32, Program, pattern, rename, rules, transforming

N = 100
DROP = pattern("copy", lambda op, rewriter: rewriter.replace(op, op.operands[:]))


@pytest.fixture
def calls_of(monkeypatch):
    """Gives a list that grows by one with each call of a function."""

    def watch(owner, name):
        calls, function = [], getattr(owner, name)

        def counting(*arguments):
            calls.append(arguments)
            return function(*arguments)

        monkeypatch.setattr(owner, name, counting)
        return calls

    return watch


def each(part, separator="; "):
    return separator.join(part.format(i=i, next=i + 1) for i in range(N))


def test_repeated_operands_of_a_wide_op_are_redirected_in_place():
    text = f"x = src; {each('v{i} = copy(x)')}; use({each('v{i} v{i}', ' ')})"
    program = Program(text)
    operands = program["use"].operands
    apply_greedy(program.module, rules(DROP))
    assert program["use"].operands is operands
    program.expect(f"x = src; use({each('x x', ' ')})")


@pytest.mark.parametrize("seed", range(20))
def test_the_uses_of_a_wide_op_stay_right_through_edits_and_rollbacks(seed):
    rng, program = random.Random(seed), Program(f"{each('v{i}', ' ')} = src; use")
    values, user = program["src"].results[:30], program["use"]
    user.set_operands(rng.choices(values, k=ir.WIDE + 5))
    whole = Transaction()
    rewriter, saved = Rewriter(transaction=whole), []
    for _ in range(60):
        expected, roll = user.operands[:], rng.random()
        if roll < 0.2:
            saved.append((Transaction(whole), expected))
        elif roll < 0.35 and saved:
            part, expected = saved.pop()
            part.rollback()
        elif roll < 0.4:
            rng.shuffle(expected)
            rewriter.set_operands(user, expected)
        else:
            old, new = rng.choice(expected), rng.choice(values)
            rewriter.replace_uses(old, new)
            expected = [new if value is old else value for value in expected]
        assert user.operands == expected
        probe = rng.choice(expected)
        assert probe.positions_in(user) == [
            i for i, v in enumerate(expected) if v is probe
        ]
        verify(program.module)


def test_a_wide_user_is_not_tried_after_each_edit_but_is_after_the_last():
    program = Program(f"x = src; {each('v{i} = copy(x)')}; use({each('v{i}', ' ')})")
    tries = []

    def finish(op, rewriter):
        tries.append(op)
        if set(op.operands) == {program.x}:
            rewriter.erase(op)

    members = rules(DROP, pattern("use", finish))
    apply_greedy(program.module, members, order="bottom-up", max_iterations=1)
    program.expect("x = src")
    assert len(tries) < 10


def test_a_wide_producer_is_not_checked_as_each_result_dies(calls_of):
    checks = calls_of(Purity, "is_dead")
    program = Program(f"{each('v{i}', ' ')} = add; {each('peek(v{i})')}")
    erase = pattern("peek", lambda op, rewriter: rewriter.erase(op))
    apply_greedy(program.module, rules(erase), max_iterations=1)
    program.expect("")
    assert len(checks) < 10


def test_a_chain_against_the_order_does_not_take_a_sweep_for_each_op():
    chain, tries = each("v{next} = step(v{i})"), []
    program = Program(f"v0 = src; scope {{ {chain} }}")

    def hoist(op, rewriter):
        tries.append(op)
        if op.operands[0].block is not op.parent:
            rewriter.move_before(op, op.parent_op)

    apply_greedy(program.module, rules(pattern("step", hoist)), order="bottom-up")
    program.expect(f"v0 = src; {chain}; scope {{ }}")
    assert len(tries) < 15 * N


FUSE = """
Pattern {
  let low = op<t.low>(x: Value) -> (t: Type);
  let high = op<t.high>(x);
  rewrite low with {
    let both = op<t.both>(x) -> (t, t);
    replace high with both.1;
    replace low with both.0;
  };
}
Pattern => replace op<t.jump> successors(b: Block) with op<t.goto> successors(b);
"""


def test_dominators_are_found_once_while_the_branches_keep_their_targets(calls_of):
    searches = calls_of(dominance, "_search")
    link = (
        "v{i} = src; h{i} = high(v{i}); use(h{i}); jump -> b{i}; ^b{i} l{i} = low(v{i})"
    )
    program = Program(f"func {{ {each(link)}; yield }}")
    apply_greedy(program.module, parse_rules(FUSE))
    assert len(searches) == 1
    link = "v{i} = src; l{i} h{i} = both(v{i}); use(h{i}); goto -> b{i}; ^b{i}"
    program.expect(f"func {{ {each(link)}; yield }}")


def test_kept_dominators_follow_an_edit_of_a_branch_and_its_rollback():
    program, whole = Program("func { br -> a; ^a on -> b; ^b ret }"), Transaction()
    rewriter, (region,) = Rewriter(transaction=whole), program["func"].regions
    _, a, b = region.blocks
    assert rewriter._editor.flow.dominance(region).dominates(a, b)
    rewriter.set_successors(program["br"], [a, b])
    assert not rewriter._editor.flow.dominance(region).dominates(a, b)
    whole.rollback()
    assert rewriter._editor.flow.dominance(region).dominates(a, b)


def computed(expression, numbers):
    members = parse_rules(f"""Pattern {{
      let root = op<t.table> {{data = a: Attr}};
      replace root with op<t.done> {{data = ints_attr({expression})}};
    }}""")
    module = parse_ir(f'"t.table"() {{data = {numbers}}} : () -> ()')
    apply_greedy(module, members)
    (op,) = module.walk()[1:]
    return functions.ints(op.get_attr("data")) if op.name == "t.done" else None


def test_a_comprehension_works_out_once_what_is_the_same_for_each_item(calls_of):
    reads = calls_of(functions, "ints")
    squares = "[ints(a)[k] * k - max(ints(a)) for k in ints(a) if k < sum(ints(a))]"
    assert computed(squares, [*range(N)]) == [k * k - (N - 1) for k in range(N)]
    assert len(reads) < 10


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("[ints(a)[9] for k in range(0)]", []),
        ("[ints(a)[9] for k in ints(a) if k > 5]", []),
        ("[k for k in ints(a) if k > 0 or ints(a)[9] > 0]", [1, 2]),
        ("[ints(a)[9] for k in ints(a)]", None),
        ("[sum([j * sum(range(k + 1)) + sum(ints(a)) for j in ints(a)]) for k in ints(a)]", [9, 15]),
    ],
)  # fmt: skip
def test_shared_work_fails_only_if_an_item_needs_it(expression, expected):
    assert computed(expression, [1, 2]) == expected


FUNCTIONS = each("func {{ ^(x{i}) y{i} = old(x{i}); z{i} = add(y{i}) }}")


def test_a_loop_does_not_go_through_a_long_handle_in_each_round(calls_of):
    reads, lengths = calls_of(HandleTable, "read"), []

    def body(root, steps):
        olds = steps.find(root, ("t.old",))
        for function in steps.each(steps.find(root, ("t.func",))):
            with steps.attempt():
                steps.apply(rules(rename("old", "new")), function)
                lengths.append(len(olds))
                steps.require(False, "this is undone")
        assert sum(handle is olds for _, handle in reads) < 5

    program = Program(FUNCTIONS)
    run_transform(program.module, transforming(body))
    assert lengths == [N] * N
    program.expect(FUNCTIONS)


@pytest.mark.parametrize("seed", range(10))
def test_the_length_of_a_long_handle_follows_edits_and_rollbacks(seed):
    rng, program = random.Random(seed), Program(FUNCTIONS)
    edits = [
        rules(rename("old", "new")),
        rules(rename("new", "old")),
        rules(
            pattern("old", lambda op, r: r.replace(op, r.create("t.add", [], [I32])))
        ),
    ]

    def check(handles, steps):
        for handle in handles:
            count, items = len(handle), steps._run.table.read(handle)
            assert count == len(items)
            assert not any(map(is_erased, items))

    def body(root, steps):
        ops = steps.find(root, ("t.old", "t.add"))
        handles = [ops, steps.merge(ops, ops), steps.results(ops)]
        for function in steps.each(steps.find(root, ("t.func",))):
            with steps.attempt():
                for members in rng.sample(edits, 2):
                    steps.apply(members, function, cleanup=rng.random() < 0.5)
                    check(rng.sample(handles, 2), steps)
                steps.require(rng.random() < 0.5, "this stays")
            check(rng.sample(handles, 2), steps)
        assert len(ops) < 2 * N

    run_transform(program.module, transforming(body))


def test_a_long_handle_is_invalid_once_one_of_its_ops_is_consumed():
    def body(root, steps):
        adds = steps.find(root, ("t.add",))
        for function in steps.each(steps.find(root, ("t.func",))):
            steps.annotate(function, "seen")
            assert len(adds) == N
        steps.erase(function)
        len(adds)

    with pytest.raises(RegraftError, match="handle invalidated"):
        run_transform(Program(FUNCTIONS).module, transforming(body))
