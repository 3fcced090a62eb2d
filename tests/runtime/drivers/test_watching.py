"""A listener changes nothing: each driver gives the same IR with one and without."""

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import (
    Legality,
    Listener,
    RuleSet,
    Transaction,
    apply_conversion,
    apply_greedy,
    apply_one_shot,
    apply_to_ops,
    apply_walk,
    parse_ir,
    print_ir,
    run_transform,
)
from tests.support.rewriting import (
    Events,
    Program,
    pattern,
    rename,
    rules,
    transforming,
)

TARGET = [Legality("t.old", legal=False), Legality(dialects=("t",))]


def in_a_transform(module, members, **options):
    main = transforming(lambda root, steps: steps.apply(members, root))
    run_transform(module, main, **options)


def on_all_ops(module, members, **options):
    apply_to_ops(module.walk()[1:], members, **options)


CONVERSIONS = [apply_conversion, apply_one_shot]
DRIVERS = [apply_greedy, apply_walk, on_all_ops, in_a_transform, *CONVERSIONS]
watching = pytest.mark.parametrize("listener", [lambda: None, Listener])


def use_the_old_result(op, rewriter):
    (old,) = op.results
    rewriter.replace_with_new(op, "t.new", op.operands[:])
    rewriter.create("t.note", [old])


def edit_the_old_users(op, rewriter):
    (old,) = op.results
    rewriter.replace_with_new(op, "t.new", op.operands * 2)
    for user in old.users:
        rewriter.set_operands(user, [old, old])


@watching
@pytest.mark.parametrize("drive", DRIVERS)
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (use_the_old_result, "x = src; y = new(x); note(y); use(y)"),
        (edit_the_old_users, "x = src; y = new(x x); use(y y)"),
    ],
)
def test_an_old_result_stands_for_the_new_one(body, expected, drive, listener):
    program = Program("x = src; y = old(x); use(y)")
    drive(program.module, rules(pattern("old", body), *TARGET), listener=listener())
    program.expect(expected)


@pytest.mark.parametrize("drive", CONVERSIONS)
def test_an_old_result_stands_for_a_cast_where_its_type_is_converted(drive):
    def lower(op, rewriter):
        (old,) = op.results
        rewriter.replace_with_new(op, "t.new", [])
        rewriter.create("t.note", [old])

    widen = parse_rules('convert type<"i8"> to type<"i32">;')
    outputs = []
    for listener in (None, events := Events()):
        module = parse_ir('%0 = "t.old"() : () -> i8\n"t.use"(%0) : (i8) -> ()')
        drive(
            module, RuleSet([widen, pattern("old", lower), *TARGET]), listener=listener
        )
        outputs.append(print_ir(module))
    assert outputs[0] == outputs[1]
    assert '"t.note"(%1) : (i8)' in outputs[0]
    assert events.heard[:5] == [
        "inserted new",
        "replaced old",
        "inserted builtin.unrealized_conversion_cast",
        "edited use",
        "erased old",
    ]


def test_a_listener_finds_the_replaced_op_in_its_block():
    seen = []

    class Looking(Listener):
        def op_replaced(self, op, values):
            seen.append((op.erased, op.prev.name, op.next.name, values[0].op.name))

    program = Program("x = src; y = old(x); use(y)")
    apply_greedy(program.module, rules(rename("old", "new")), listener=Looking())
    assert seen == [(False, "t.new", "t.use", "t.new")]


@watching
def test_a_watched_replacement_rolls_back(listener):
    program, whole = Program("x = src; y = old(x); use(y)"), Transaction()
    members = rules(pattern("old", use_the_old_result))
    apply_greedy(program.module, members, listener=listener(), transaction=whole)
    whole.rollback()
    program.expect("x = src; y = old(x); use(y)")


def test_a_handle_follows_a_value_that_is_first_kept_and_then_replaced():
    program, remarks = Program("x = src; y = old(x); use(y)"), []
    drop = pattern("new", lambda op, rewriter: rewriter.replace(op, op.operands[:]))

    def body(root, steps):
        values = steps.results(steps.find(root, ("t.old",)))
        steps.apply(rules(rename("old", "new"), drop), root)
        steps.remark(values, "here")

    run_transform(program.module, transforming(body), on_remark=remarks.append)
    assert [remark.place.column for remark in remarks] == [1]
