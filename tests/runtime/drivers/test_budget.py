import pytest

from regraft.runtime import RegraftError, apply_greedy, apply_to_ops
from regraft.runtime.drivers import budget
from tests.support.rewriting import Program, integer, pattern, rename, rules

THERE = rename("a", "b", places={0: "rules.pdll:1:1"})
BACK = rename("b", "a", places={0: "rules.pdll:2:1"})


@pytest.fixture(autouse=True)
def _small_budget(monkeypatch):
    monkeypatch.setattr(budget, "_BASE", 1000)
    monkeypatch.setattr(budget, "_INSTALMENT", 64)


def failure(program, *members, **options):
    with pytest.raises(RegraftError) as caught:
        apply_greedy(program.module, rules(*members), **options)
    [error] = caught.value.diagnostics
    return error


def test_a_cycle_is_named_without_bystanders():
    error = failure(Program("c\na"), rename("c", "d"), THERE, BACK)
    assert error.message.startswith("the rules do not converge after ")
    assert error.message.endswith("': 'a_to_b', 'b_to_a'")
    assert str(error.place) == "input:2:1"
    assert [str(note.place) for note in error.notes[:2]] == [
        "rules.pdll:1:1",
        "rules.pdll:2:1",
    ]
    assert "--max-rewrites" in error.notes[2].message


def test_a_cycle_is_caught_in_a_list_of_ops_and_in_one_sweep():
    with pytest.raises(RegraftError, match="do not converge"):
        apply_to_ops([Program("a")["a"]], [THERE, BACK])
    assert (
        "do not converge"
        in failure(Program("a"), THERE, BACK, max_iterations=1).message
    )


def test_a_cycle_pays_for_the_uses_that_it_touches():
    error = failure(Program("x = a" + "; use(x)" * 1000), THERE, BACK)
    assert int(error.notes[0].message.split()[2]) < 300


def double_body(op, rewriter):
    rewriter.set_insertion_point_to_end(op.regions[0].first)
    for inner in op.regions[0].first.ops:
        rewriter.insert(inner.clone())


def nest(op, rewriter):
    if op.regions[0].first.first.name != "t.a":
        copy = op.clone()
        rewriter.set_insertion_point_to_start(op.regions[0].first)
        rewriter.insert(copy)


GROWTH = {
    "one more op": lambda op, r: r.create("t.new"),
    "one more root": lambda op, r: r.create("t.a"),
    "many more ops": lambda op, r: [r.create("t.new") for _ in range(200)],
    "twice the operands": lambda op, r: r.set_operands(op, op.operands * 2),
    "twice the body": double_body,
    "a counter": lambda op, r: r.set_attr(op, "n", integer(op.get_attr("n").value + 1)),
}


@pytest.mark.parametrize("name", GROWTH)
@pytest.mark.parametrize("roots", [1, 70])
def test_growth_without_end_is_stopped_while_the_ir_is_small(name, roots):
    p = Program("x = src" + "; a(x) n=0 { b }" * roots)
    assert failure(p, pattern("a", GROWTH[name], "Grow")).message.endswith(": 'Grow'")
    assert sum(1 + len(op.operands) // 4 for op in p.module.walk()) < 60_000


def test_nesting_without_end(monkeypatch):
    monkeypatch.setattr(budget, "_BASE", 10_000)
    error = failure(Program("a { b }"), pattern("a", nest, "Nest"))
    assert error.message == (
        "the rules nest regions more than 2000 deep; still firing at 't.a': 'Nest'"
    )


def test_a_rule_that_fights_the_cleanup():
    sink = pattern("use", lambda op, r: r.move_before(op.operands[0].op, op), "Sink")
    assert failure(Program("x = const value=1; a; use(x)"), sink).message.endswith(
        "'Sink'"
    )


def test_rules_that_end_may_take_long_on_every_op():
    def count_down(op, rewriter):
        if n := op.get_attr("n").value:
            rewriter.set_attr(op, "n", integer(n - 1))

    reports = []
    result = apply_greedy(
        Program("a n=400; " * 20).module,
        [pattern("a", count_down)],
        progress=lambda *report: reports.append(report),
    )
    assert result.applied == {"Rule": 8000}
    rewrites, waiting = zip(*reports, strict=True)
    assert rewrites[0] < rewrites[-1] <= 8000
    assert waiting[0] > waiting[-1]


@pytest.mark.parametrize("count", [1, 2, 3, 200])
def test_max_rewrites_is_exact(count):
    text = "x = add; " + "a; " * count
    assert apply_greedy(
        Program(text).module, rules(THERE), max_rewrites=count
    ).converged
    assert failure(Program(text), THERE, max_rewrites=count - 1).message == (
        f"the rules need more than {count - 1} rewrites; still firing at 't.a': 'a_to_b'"
    )
