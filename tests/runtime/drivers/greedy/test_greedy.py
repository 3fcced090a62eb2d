import gc

import pytest

from regraft.runtime import (
    RegraftError,
    UnitAttr,
    apply_greedy,
    apply_to_ops,
    apply_walk,
)
from regraft.runtime.drivers.scope import Scope
from tests.support.rewriting import (
    Events,
    Program,
    integer,
    pattern,
    rename,
    rules,
    short,
)


def watcher(visits):
    """A pattern that notes each op that it is tried on."""
    return pattern(None, lambda op, _: visits.append(short(op)), benefit=9)


def hoist(op, rewriter):
    for inner in op.regions[0].walk():
        if inner.get_attr("eligible"):
            return rewriter.move_before(inner, op)
    return False


HOIST = pattern("outer", hoist, "Hoist")
MARK = pattern("maybe", lambda op, r: r.set_attr(op, "eligible", UnitAttr()), "Mark")
FORWARD = pattern("copy", lambda op, r: r.replace(op, op.operands[:]), "Forward")
DROP = pattern("drop", lambda op, r: r.erase(op), "Drop")


@pytest.mark.parametrize("body", ["{}yield(x)", "middle {{ {}yield(x) }}"])
def test_an_edit_brings_the_ancestors_back_in_the_same_sweep(body):
    p = Program(f"outer {{ {body.format('x = maybe; ')} }}")
    apply_greedy(p.module, rules(HOIST, MARK), max_iterations=1)
    p.expect(f"x = maybe eligible; outer {{ {body.format('')} }}")


def test_without_the_ancestors_one_sweep_does_not_hoist(monkeypatch):
    monkeypatch.setattr(Scope, "ancestors", lambda self, blocks: [])
    p = Program("outer { x = maybe; yield(x) }")
    apply_greedy(p.module, rules(HOIST, MARK), max_iterations=1)
    p.expect("outer { x = maybe eligible; yield(x) }")


def test_an_op_that_loses_its_contents_is_visited_again():
    p = Program("outer { a eligible; b eligible; c eligible }")
    apply_greedy(p.module, rules(HOIST), max_iterations=1)
    p.expect("a eligible; b eligible; c eligible; outer { }")


def test_the_ancestors_of_a_user_that_still_waits_come_back():
    def edit_from_afar(op, rewriter):
        rewriter.replace_uses(p.x, p.y)

    def look_inside(op, rewriter):
        if op.regions[0].first.last.operands == [p.y]:
            rewriter.set_attr(op, "seen", UnitAttr())

    p = Program("x = a; y = b; outer { far { c }; use(x) }")
    members = pattern("c", edit_from_afar), pattern("outer", look_inside)
    apply_greedy(p.module, rules(*members), max_iterations=1)
    assert p["outer"].get_attr("seen")


def test_nothing_outside_the_scope_is_visited():
    p, visits = Program("x = add; outer { maybe; drop(x) | a }"), []
    members = HOIST, MARK, DROP, watcher(visits)
    apply_greedy(p["outer"].regions[0], rules(*members))
    p.expect("x = add; outer { maybe eligible | a }")
    assert set(visits) == {"maybe", "drop"}


def test_an_op_that_leaves_the_scope_is_left_alone():
    p = Program("outer { a }")
    leave = pattern("a", lambda op, r: r.move_before(op, p["outer"]), benefit=1)
    apply_greedy(p["outer"], rules(leave, rename("a", "b")))
    p.expect("a; outer { }")


@pytest.mark.parametrize(
    ("order", "expected"), [("top-down", "a b c d e"), ("bottom-up", "e b d c a")]
)
def test_order(order, expected):
    visits = []
    result = apply_greedy(
        Program("a; b { c; d }; e").module, [watcher(visits)], order=order
    )
    assert visits == expected.split()
    assert (result.changed, result.converged, result.applied) == (False, True, {})


def test_new_ops_and_users_are_visited_in_the_same_sweep():
    def fuse(op, rewriter):
        if op.operands[0].op.name == "t.c":
            rewriter.replace_with_new(op, "t.fused", [])

    p = Program("x = a; use(x)")
    members = rules(rename("a", "b"), rename("b", "c"), pattern("use", fuse, "Fuse"))
    result = apply_greedy(p.module, members, order="bottom-up", max_iterations=1)
    p.expect("x = c; fused")
    assert result.applied == {"a_to_b": 1, "b_to_c": 1, "Fuse": 1}


@pytest.mark.parametrize("max_iterations", [1, None])
def test_the_producer_of_a_dropped_operand_is_visited(max_iterations):
    def if_one_use(op, rewriter):
        if op.results[0].has_one_use():
            rewriter.replace_with_new(op, "t.only", [])

    p = Program("x = src; use(x); drop(x)")
    members = rules(pattern("src", if_one_use), DROP)
    apply_greedy(p.module, members, max_iterations=max_iterations)
    p.expect("x = only; use(x)")


def test_a_rule_that_applies_often_to_one_op_needs_no_more_sweeps():
    def drop_a_user(op, rewriter):
        for user in op.results[0].users[:1]:
            rewriter.erase(user)

    p, visits = Program("x = src; idle" + "; use(x)" * 50), []
    apply_greedy(p.module, rules(pattern("src", drop_a_user), watcher(visits)))
    p.expect("x = src; idle")
    assert visits.count("idle") == 2


@pytest.mark.parametrize(
    ("sweeps", "expected", "converged"),
    [
        (1, "a; a; b", False),
        (3, "b; b; b", False),
        (4, "b; b; b", True),
        (None, "b; b; b", True),
    ],
)
def test_max_iterations(sweeps, expected, converged):
    def spread(op, rewriter):
        if op.next is None or op.next.name == "t.b":
            rewriter.replace_with_new(op, "t.b", [])

    p = Program("a; a; a")
    result = apply_greedy(p.module, [pattern("a", spread)], max_iterations=sweeps)
    p.expect(expected)
    assert (result.changed, result.converged) == (True, converged)


def test_change_goes_by_edits_and_not_by_the_answer():
    def edit_and_decline(op, rewriter):
        rewriter.erase(op)
        return False

    members = pattern("a", lambda *_: True, "Liar"), pattern(
        "a", edit_and_decline, "Shy"
    )
    assert apply_greedy(Program("a").module, members).applied == {"Shy": 1}


def test_a_listener_hears_the_edits_then_the_rule_then_the_cleanup():
    p, events = Program("x = src; y = add; z = copy(x) ; drop(y); use(z)"), Events()
    apply_greedy(p.module, rules(FORWARD, DROP), listener=events)
    assert events.heard == [
        *("replaced copy", "edited use", "erased copy", "Forward on copy"),
        *("erased drop", "Drop on drop", "erased add"),
    ]


def test_regions_2000_deep():
    p = Program("loop { " * 1999 + "drop" + " }" * 1999)
    assert apply_greedy(p.module, rules(DROP)).applied == {"Drop": 1}
    p.expect("")


def test_an_exception_names_the_rule_the_op_and_the_line():
    def broken(op, rewriter):
        return op.attributes["n"]

    with pytest.raises(RegraftError) as caught:
        apply_greedy(Program("b\n  a").module, [pattern("a", broken, "Broken")])
    [error] = caught.value.diagnostics
    assert error.message == "rule 'Broken' failed on 't.a': it raised KeyError: 'n'"
    assert str(error.place) == "input:2:3"
    assert error.notes[0].place[:2] == (__file__, broken.__code__.co_firstlineno + 1)
    assert isinstance(caught.value.__cause__, KeyError)
    assert gc.isenabled()


def test_a_failed_run_leaves_nothing_that_disturbs_the_next():
    p = Program("x = drop; y = a; use(x y)")
    with pytest.raises(RegraftError, match=r"rule 'Drop' .* which 't\.use' still uses"):
        apply_greedy(p.module, [DROP])
    apply_to_ops([p["a"]], [rename("a", "b"), rename("use", "done")])
    p.expect("x = drop; y = b; done(x y)")


@pytest.mark.parametrize(
    "option", [{"order": "up"}, {"max_iterations": 0}, {"max_rewrites": -1}]
)
def test_bad_options(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must"):
        apply_greedy(Program("a").module, [], **option)


@pytest.mark.parametrize(
    ("strictness", "expected"),
    [
        ("any", "x = c; done(x); a"),
        ("existing-and-new", "s = add; x = c; use(x); a"),
        ("existing", "s = add; x = b; use(x); a"),
    ],
)
def test_strictness(strictness, expected):
    p = Program("s = add; x = a(s); use(x); a")
    first = pattern("a", lambda op, r: r.replace_with_new(op, "t.b", []))
    members = rules(first, rename("b", "c"), rename("use", "done"))
    assert apply_to_ops([p["a"]], members, strictness=strictness).changed
    p.expect(expected)


def test_a_listed_op_is_visited_again_after_an_edit():
    def count(op, rewriter):
        rewriter.set_attr(op, "n", integer(min(op.get_attr("n").value + 1, 3)))

    p = Program("a n=0")
    apply_to_ops([p["a"]], [pattern("a", count)], strictness="existing")
    p.expect("a n=3")


def test_a_list_of_ops_adds_no_ancestors():
    p, visits = Program("first; outer { maybe; leave }"), []
    leave = pattern("leave", lambda op, r: r.move_after(op, p["first"]))
    listed = [p["first"], p["maybe"], p["leave"]]
    apply_to_ops(listed, rules(HOIST, MARK, leave, watcher(visits)))
    p.expect("first; leave; outer { maybe eligible }")
    assert "outer" not in visits


def test_a_list_of_ops_stays_in_the_region_around_them():
    p = Program("x = add; outer { y = add(x); drop(y) }")
    apply_to_ops([p["drop"]], rules(DROP))
    p.expect("x = add; outer { }")


def test_an_empty_list_and_an_op_in_no_region():
    assert not apply_to_ops([], [DROP]).changed
    with pytest.raises(ValueError, match="is in no region"):
        apply_to_ops([Program("a").module], [DROP])


def test_the_walk_tries_each_op_once_in_post_order():
    p, visits = Program("x = add; y = a; outer { maybe(y) }; a"), []
    members = rules(watcher(visits), rename("a", "b"), rename("b", "c"), MARK)
    result = apply_walk(p.module, members)
    p.expect("x = add; y = b; outer { maybe(y) eligible }; b")
    assert visits == ["add", "a", "maybe", "outer", "a"]
    assert (result.changed, result.converged) == (True, False)


def test_the_walk_skips_an_op_that_was_erased_ahead_of_it():
    p = Program("a; b; c")
    apply_walk(
        p.module, [pattern("a", lambda op, r: r.erase(op.next)), rename("b", "d")]
    )
    p.expect("a; c")
