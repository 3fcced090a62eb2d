from types import SimpleNamespace

import pytest

from regraft.runtime import RegraftError, Rewriter, apply_greedy
from regraft.runtime.rewrite.locating import locate
from regraft.runtime.rewrite.natives import Native
from tests.support.rewriting import I32, Program, integer, pattern, rules


def answer(results, value):
    return Native("Probe", "constraint", results, lambda: value)(Rewriter())


def calling(native):
    def body(op, rewriter):
        native(rewriter, op)

    return rules(pattern("a", body, "Caller", natives=(native,), explains=True))


def test_a_constraint_gives_a_bool_or_its_results():
    assert answer((), [1]) is True
    assert answer((), None) is False
    assert answer(("Int",), None) is None
    assert answer(("Int",), False) is None
    assert answer(("Int",), 0) == (0,)
    assert answer(("Bool",), False) == (False,)
    assert answer(("Type", "Attr"), [I32, integer(1)]) == (I32, integer(1))


def test_results_are_converted_as_the_language_does():
    p = Program("x = a")
    assert answer(("Value",), p["a"]) == (p.x,)
    assert answer(("ValueRange",), p["a"]) == ([p.x],)
    assert answer(("Op<t.a>",), p["a"]) == (p["a"],)
    assert answer(("TypeRange",), ()) == ([],)
    assert repr(answer(("List<Float>",), range(2))) == "([0.0, 1.0],)"


@pytest.mark.parametrize(
    ("results", "value"),
    [
        (("Int",), True),
        (("Type",), "i32"),
        (("List<String>",), "ab"),
        (("TypeRange",), [I32, None]),
        (("Int", "Int"), (1,)),
        (("Op<t.b>",), Program("a")["a"]),
        (("Value",), Program("x y = a")["a"]),
    ],
)
def test_results_are_checked(results, value):
    with pytest.raises(RegraftError, match=r"'Probe' returned .*, but is declared to"):
        answer(results, value)


@pytest.mark.parametrize("holder", [dict, SimpleNamespace])
def test_a_native_is_bound_by_name_in_a_new_set(holder):
    native = Native("Drop", "rewrite")
    locate({native: {0: "rules.pdll:3:9"}})
    p, unbound = Program("a; b"), calling(native)
    apply_greedy(p.module, unbound.with_natives(holder(Drop=Rewriter.erase)))
    p.expect("b")
    with pytest.raises(RegraftError) as caught:
        apply_greedy(p.module, unbound)
    assert str(caught.value).startswith(
        "rules.pdll:3:9: error: native rewrite 'Drop', which 'Caller' calls, has no"
    )


def failure_of(function):
    native = Native("Broken", "rewrite", (), function)
    locate({native: {0: "rules.pdll:20:1"}})
    with pytest.raises(RegraftError) as caught:
        apply_greedy(Program("b\na").module, calling(native))
    [error] = caught.value.diagnostics
    assert str(error.place) == "input:2:1"
    return error


def test_a_traceback_points_into_the_rule_file():
    def block(rewriter, op):
        operands = op.operands
        return operands[0]

    error = failure_of(block)
    assert error.message == (
        "rule 'Caller' failed on 't.a': "
        "native 'Broken' raised IndexError: list index out of range"
    )
    assert str(error.notes[0]) == "rules.pdll:21: note: in block"


def test_a_native_that_touches_an_erased_op_is_shown_its_line():
    def block(rewriter, op):
        rewriter.erase(op)
        rewriter.set_attr(op, "n", integer(1))

    error = failure_of(block)
    assert error.message.endswith("on 't.a': 't.a' has been erased or replaced")
    assert str(error.notes[-1]) == "rules.pdll:21: note: in block"
