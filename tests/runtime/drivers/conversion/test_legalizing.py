import pytest

from regraft.runtime import (
    Legality,
    Mismatch,
    Operation,
    Region,
    RegraftError,
    analyze_conversion,
    apply_conversion,
    apply_one_shot,
)
from regraft.runtime.drivers import budget
from regraft.runtime.ir import Block
from regraft.runtime.rewrite.rules import Undefined
from tests.support.converting import both_drivers, illegal, legal, snapshot
from tests.support.rewriting import (
    I32,
    Events,
    Program,
    fold,
    integer,
    pattern,
    rename,
    rules,
)


@pytest.fixture
def _small_budget(monkeypatch):
    monkeypatch.setattr(budget, "_BASE", 500)
    monkeypatch.setattr(budget, "_INSTALMENT", 64)


def failure(convert, program, *members, **options):
    with pytest.raises(RegraftError) as caught:
        convert(program.module, rules(*members), **options)
    [error] = caught.value.diagnostics
    return error


def dynamic(root, matches, **settings):
    body = {"matches": staticmethod(matches), "roots": (f"t.{root}",), **settings}
    return type("Dynamic", (Legality,), body)


@both_drivers
def test_an_op_beats_its_dialect_and_the_last_of_equals_wins(convert):
    program = Program("a; b; c")
    legality = [
        legal("a"),
        legal("b"),
        illegal("b"),
        Legality(dialects=["t"], legal=False),
    ]
    renames = [rename(name, "a") for name in "abc"]
    result = convert(program.module, rules(*legality, Legality(), *renames))
    program.expect("a; a; a")
    assert result.applied == {"b_to_a": 1, "c_to_a": 1}


@both_drivers
@pytest.mark.parametrize(
    ("is_legal", "answer", "stays"),
    [
        (True, True, True),
        (True, Mismatch(1, "so"), False),
        (False, True, False),
        (False, Mismatch(1, "so"), True),
        (False, Mismatch(1, "so", Undefined("no rank")), False),
    ],
)
def test_dynamic_legality(convert, is_legal, answer, stays):
    program, rule = Program("a"), dynamic("a", lambda *_: answer, legal=is_legal)
    convert(program.module, rules(rule, rename("a", "b"), legal("b")))
    program.expect("a" if stays else "b")


@both_drivers
def test_only_a_full_conversion_minds_unknown_ops(convert):
    program = Program("a\nb")
    assert not convert(program.module, rules(legal("a"))).changed
    error = failure(convert, program, legal("a"), mode="full")
    assert error.message == "failed to legalize operation 't.b'"
    assert str(error.place) == "input:2:1"
    assert [note.message for note in error.notes] == [
        "no rule says that 't.b' is legal",
        "there is no pattern for 't.b'",
    ]


@both_drivers
def test_ops_moved_into_a_recursively_legal_op_are_left_alone(convert):
    def wrap(op, rewriter):
        rewriter.replace(op, rewriter.create("t.island", regions=op.regions))

    program = Program("wrap { a }; a")
    members = pattern("wrap", wrap), rename("a", "b"), illegal("a", "wrap"), legal("b")
    convert(program.module, rules(*members, legal("island", recursive=True)))
    program.expect("island { a }; b")


@both_drivers
def test_definitions_come_before_uses_and_new_ops_in_order(convert):
    def expand(op, rewriter):
        for name in "pq":
            rewriter.create(f"t.{name}")
        rewriter.erase(op)

    program = Program("func { br -> m; ^l c; ret; ^m a; b; br -> l; ^dead d; ret }")
    members = [pattern("a", expand, "a"), *(rename(name, "z") for name in "pqbcd")]
    events = Events()
    convert(program.module, rules(*members, legal("z")), listener=events)
    assert [e[-1] for e in events.heard if " on " in e] == [*"apqbcd"]


@both_drivers
def test_only_the_given_ops_are_converted(convert):
    program = Program("x = a; box { b(x) }; b(x)")
    members = rename("a", "z"), rename("b", "z"), illegal("a", "b"), legal("z")
    convert([program["a"], program["box"], program["b"]], rules(*members))
    program.expect("x = z; box { z(x) }; b(x)")


@both_drivers
def test_an_illegal_op_may_be_erased_by_a_later_rule(convert):
    def fuse(op, rewriter):
        producer = op.operands[0].op
        rewriter.replace_with_new(op, "t.fused", [])
        rewriter.erase(producer)

    program = Program("x = a; b(x)")
    convert(
        program.module, rules(pattern("b", fuse), illegal("a", "b"), legal("fused"))
    )
    program.expect("fused")


@both_drivers
def test_an_op_that_a_later_rule_makes_illegal_is_converted(convert):
    while_used = dynamic("a", lambda op, _: bool(op.results[0].uses))
    erase = pattern("", lambda op, rewriter: rewriter.erase(op))
    program = Program("x = a; b(x)")
    convert(program.module, rules(while_used, erase, illegal("b")))
    program.expect("")


@both_drivers
def test_a_used_op_may_be_erased_if_its_user_goes_too(convert):
    erase = pattern("a", lambda op, rewriter: rewriter.erase(op), "Drop")
    program = Program("x = a; a(x)")
    convert(program.module, rules(erase, illegal("a")))
    program.expect("")
    error = failure(convert, Program("x = a\nuse(x)"), erase, illegal("a"))
    assert error.message == (
        "rule 'Drop' failed on 't.a': cannot erase 't.a', which 't.use' still uses"
    )
    assert str(error.notes[0].place) == "input:2:1"


DEAD_END = rename("a", "stuck", benefit=1), illegal("a", "b", "stuck"), legal("z")


def test_only_what_is_not_rolled_back_is_counted_and_heard():
    program, events = Program("a"), Events()
    members = *DEAD_END, rename("a", "b"), rename("b", "z")
    result = apply_conversion(program.module, rules(*members), listener=events)
    assert result.applied == {"a_to_b": 1, "b_to_z": 1}
    assert not any("stuck" in event for event in events.heard)


def test_a_failure_changes_nothing_and_tells_the_whole_story():
    program, events = Program("x = ok\na(x)"), Events()
    before = snapshot(program.module)
    picky = pattern("stuck", lambda op, _: Mismatch(1, "it is fast", op), "Picky")
    members = *DEAD_END, picky, rename("ok", "z"), rename("a", "b"), rename("b", "a")
    error = failure(apply_conversion, program, *members, listener=events)
    assert snapshot(program.module) == before
    assert events.heard == []
    assert (error.message, error.place.line) == (
        "failed to legalize operation 't.a'",
        2,
    )
    assert [note.message for note in error.notes] == [
        "'t.a' is illegal by this rule",
        "'a_to_stuck' applies to 't.a', but leaves 't.stuck', which must be legalized",
        "'t.stuck' is illegal by this rule",
        "'Picky' does not apply to 't.stuck': expected that it is fast, but found 't.stuck'",
        "'a_to_b' applies to 't.a', but leaves 't.b', which must be legalized",
        "'t.b' is illegal by this rule",
        "'b_to_a' applies to 't.b', but leaves 't.a', which must be legalized",
        "'t.a' is illegal by this rule",
        "'a_to_stuck' applies to 't.a', but leaves 't.stuck', which must be legalized",
        "'t.stuck' is illegal by this rule",
        "'Picky' does not apply to 't.stuck': expected that it is fast, but found 't.stuck'",
        "'a_to_b' is not tried: it is being applied already, and has no `recursion`",
    ]


def test_one_shot_names_the_rules_that_built_the_op():
    program = Program("b")
    error = failure(apply_one_shot, program, *DEAD_END, rename("b", "a"))
    program.expect("stuck")
    assert error.message == "failed to legalize operation 't.stuck'"
    assert [note.message for note in error.notes][-2:] == [
        "'a_to_stuck' built 't.stuck' for 't.a'",
        "'b_to_a' built 't.a' for 't.b'",
    ]


def test_a_pattern_that_edits_and_declines():
    def fickle(op, rewriter):
        rewriter.create("t.z")
        return False

    members = pattern("a", fickle, "Fickle"), rename("a", "z"), legal("z")
    program = Program("a")
    apply_conversion(program.module, rules(*members))
    program.expect("z")
    error = failure(apply_one_shot, Program("a"), *members)
    assert (
        "'Fickle' failed on 't.a': it edited the IR and then declined" in error.message
    )


def test_an_exception_names_the_rule_and_rolls_back():
    program = Program("a; b")
    members = rename("a", "z"), legal("z"), dynamic("b", lambda op, _: 1 / 0)
    error = failure(apply_conversion, program, *members)
    assert (
        "rule 'Dynamic' failed on 't.b': it raised ZeroDivisionError" in error.message
    )
    program.expect("a; b")


@pytest.mark.parametrize("recursion", [False, True])
def test_a_pattern_is_entered_again_only_with_recursion(recursion):
    def count_down(op, rewriter):
        rewriter.set_attr(op, "n", integer(op.get_attr("n").value - 1))

    program = Program("a n=3")
    done = dynamic("a", lambda op, _: op.get_attr("n").value == 0)
    members = done, pattern("a", count_down, recursion=recursion)
    if recursion:
        apply_conversion(program.module, rules(*members))
    else:
        failure(apply_conversion, program, *members)
    program.expect("a n=0" if recursion else "a n=3")


@both_drivers
@pytest.mark.parametrize(
    ("when", "expected"),
    [("before", "const value=1"), ("after", "z"), ("never", "z")],
)
def test_folding_modes(convert, when, expected):
    program = Program("x = a; y = b; use(x y)")
    folds = [fold(name, lambda *_: [integer(1)]) for name in "ab"]
    convert(
        program.module, rules(*folds, rename("a", "z"), legal("z", "const")), fold=when
    )
    second = "b" if when == "never" else "const value=1"
    program.expect(f"x = {expected}; y = {second}; use(x y)")


@both_drivers
@pytest.mark.parametrize("number", [1, 100], ids=["illegal", "unbuilt"])
def test_a_fold_whose_constant_fails_keeps_its_edit_only_without_rollback(
    convert, number
):
    def body(op, rewriter):
        rewriter.set_attr(op, "seen", integer(1))
        return [integer(number)]

    program = Program("x = a; use(x)")
    convert(program.module, rules(fold("a", body)))
    program.expect(f"x = a{' seen=1' * (convert is apply_one_shot)}; use(x)")


@both_drivers
def test_long_chains_of_rules_and_of_ops(convert):
    steps = [rename(f"s{n}", f"s{n + 1}") for n in range(1500)]
    program = Program("s0")
    convert(program.module, rules(*steps, legal("s1500")))
    program.expect("s1500")

    block = Block([I32])
    value = block.arguments[0]
    for _ in range(10_000):
        block.append(Operation("t.s1499", [value], [I32]))
        value = block.last.results[0]
    result = convert(Region([block]), rules(steps[-1], legal("s1500")), mode="full")
    assert result.applied == {"s1499_to_s1500": 10_000}


@pytest.mark.usefixtures("_small_budget")
@pytest.mark.parametrize(("width", "depth"), [(1, 60), (400, 7)])
def test_exponential_backtracking_spends_the_budget(width, depth):
    steps = [rename(f"s{n}", f"s{n + 1}") for n in range(depth) for _ in "ab"]
    program = Program("s0;" * width)
    error = failure(apply_conversion, program, *steps)
    assert "still firing" in error.message
    program.expect("s0;" * width)


@both_drivers
@pytest.mark.usefixtures("_small_budget")
def test_rules_that_never_end(convert, monkeypatch):
    cycle = rename("a", "b", recursion=True), rename("b", "a", recursion=True)
    error = failure(convert, Program("a"), *cycle)
    assert error.message.endswith("'a_to_b', 'b_to_a'")

    def nest(op, rewriter):
        body = Block()
        body.append(Operation("t.a"))
        rewriter.replace(op, rewriter.create("t.z", regions=[Region([body])]))

    monkeypatch.setattr("regraft.runtime.drivers.conversion.run.MAX_DEPTH", 50)
    error = failure(
        convert, Program("a"), pattern("a", nest, recursion=True), legal("z")
    )
    assert "the rules nest regions more than" in error.message


@pytest.mark.parametrize("driver", ["conversion", "one-shot"])
def test_analysis_answers_for_the_given_ops(driver):
    program = Program("x = src; box { a(x); b(x); z; island { b } }; a")
    before = snapshot(program.module)
    members = rename("a", "z"), rename("b", "stuck"), legal("z")
    group = rules(*members, legal("island", recursive=True))
    found = analyze_conversion(program["box"], group, driver=driver)
    assert found == [program["a"], program["z"], program["island"]]
    pair = [program["b"], program["a"]]
    assert analyze_conversion(pair, group, driver=driver) == [program["a"]]
    assert analyze_conversion([], group, driver=driver) == []
    assert snapshot(program.module) == before


def test_wrong_arguments():
    with pytest.raises(ValueError, match="mode must be one of"):
        apply_conversion(Program("a").module, [], mode="analysis")
    with pytest.raises(ValueError, match="no common ancestor"):
        analyze_conversion([Program("a")["a"], Program("a")["a"]], [])
