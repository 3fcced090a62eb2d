"""What the checker makes of `Test` blocks."""

import pytest

from regraft.codegen import compile_text
from regraft.dsl import check
from regraft.runtime.support.diagnostics import Source

RULES = """\
Pattern Drop => erase op<t.a>;
Rules Lower { for A in [t.b, t.c] { Pattern Row => erase op<A>; } }
TransformOp t.main(root: Ops) {}
"""
BODY = '{ input ""; unchanged; }'


@pytest.mark.parametrize(
    ("options", "at", "message"),
    [
        ("fires(Dorp)", "Dorp", "is called 'Dorp'; did you mean 'Drop'?"),
        ("never(Row)", "Row", "'Row' is not among the rules that this test runs"),
        ("rules(Lower), fires(Row[t.x])", "Row[", "did you mean 'Row[t."),
        ("rules(Lowr)", "Lowr", "no group 'Lowr'; did you mean 'Lower'?"),
        ("fires()", "fires", "'fires' takes the names of rules"),
        ("fires(Drop), never( Drop )", "Drop )", "'Drop' is in 'fires' as well"),
        ("fire(Drop)", "fire", "did you mean 'fires'?"),
        ("driver(fast)", "driver", "takes greedy or conversion or one_shot"),
        ("mode(full)", "mode", "'mode' does not go with the greedy driver"),
        ("driver(one_shot), no_cleanup", "no_", "does not go with the one-shot driver"),
        ("max_iterations(0)", "max", "takes a number from 1 up"),
        ("transform(t.mian)", "t.mian", "did you mean 't.main'?"),
        ("transform, rules(Lower)", "rules", "'rules' does not go with 'transform'"),
    ],
)
def test_faulty_options(options, at, message):
    line = f"Test T with {options} {BODY}"
    (error,) = check(Source(RULES + line)).diagnostics
    assert message in error.message
    assert (error.place.line, error.place.column) == (4, line.index(at) + 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"Test T {BODY}\nTest T {BODY}", "'T'"),
        (f"for A in [t.a, t.b] {{\nTest T {BODY} }}", "cannot stand in a table"),
        ('\nTest T { input ""; error ""; }', "needs some text"),
        (f"Test T with fires(P) {BODY}\nPattern P => erase nothing;", "'nothing'"),
    ],
)
def test_other_faults(text, message):
    (error,) = check(Source(text)).diagnostics
    assert (error.severity, error.place.line) == ("error", 2)
    assert message in error.message


def test_a_test_runs_the_group_that_it_stands_in():
    text = (
        f"Test T {BODY} Rules G {{ Test T {BODY} Test U with rules(default) {BODY} }}"
    )
    found = [(test.name, test.group) for test in check(Source(text)).tests]
    assert found == [("T", ""), ("G.T", "G"), ("G.U", "")]


def test_tests_stay_out_of_generated_modules():
    assert compile_text(f"{RULES}Test T with fires(Drop) {BODY}") == compile_text(RULES)
