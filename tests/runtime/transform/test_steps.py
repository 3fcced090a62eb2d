"""Transform ops written in Python: their steps, their handles and their faults."""

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import (
    IntegerAttr,
    Listener,
    Parameter,
    RegraftError,
    RuleSet,
    SilenceableFailure,
    TransformOp,
    apply_greedy,
    parse_ir,
    parse_type,
    print_ir,
    run_transform,
    verify,
)
from regraft.runtime.rewrite.natives import Native
from regraft.runtime.rewrite.rules import Undefined

INPUT = """\
"t.outer"() ({
^bb0(%x: i32):
  %a = "high.a"(%x) : (i32) -> i32
  %b = "high.b"(%a) : (i32) -> i32
  "high.store"(%b) : (i32) -> ()
}) : () -> ()
"t.other"() : () -> ()
"""
LOWER = """
illegal dialect high; legal dialect low;
Pattern => replace op<high.a>(x: Value) with op<low.a>(x);
Pattern => replace op<high.b>(x: Value) with op<low.b>(x);
Pattern => replace op<high.store>(x: Value) with op<low.store>(x);
"""
DRIVERS = ["greedy", "conversion", "one-shot"]


def define(body, *parameters, name="t.main", kind="apply", **attributes):
    members = {
        "name": name,
        "parameters": parameters or (Parameter("root", "Ops"),),
        "modifies_payload": True,
        kind: staticmethod(body),
        **attributes,
    }
    return type("Op", (TransformOp,), members)


Eat = define(lambda h, steps: None, Parameter("h", "Ops", True), name="t.eat")


def run(body, text=INPUT, **options):
    """The module after `body(root, steps)`, and the lines of its remarks."""
    module, remarks = parse_ir(text, "in.mlir"), []
    run_transform(module, [define(body)], on_remark=remarks.append, **options)
    verify(module)
    return module, [remark.place.line for remark in remarks]


def failure(body, text=INPUT):
    with pytest.raises(RegraftError) as raised:
        run(body, text)
    return raised.value.diagnostics[0]


def marked(module):
    return [op.name for op in module.walk() if op.get_attr("mark")]


def test_find_is_strict_in_pre_order_and_lists_each_op_once():
    def body(root, steps):
        def test(op):
            if op.name == "high.b":
                raise Undefined
            return True

        everything = steps.find(root)
        steps.remark(everything, "")
        steps.remark(steps.find(steps.merge(everything, root), test=test), "")
        steps.remark(steps.parent(steps.find(root, ("high.a", "high.b"))), "")
        steps.remark(steps.defining_op(steps.results(everything)), "")

    assert run(body)[1] == [1, 3, 4, 5, 7, 3, 5, 1, 7, 1, 3, 4]


@pytest.mark.parametrize("driver", DRIVERS)
def test_handles_follow_replacements(driver):
    def body(root, steps):
        ops = steps.find(root, ("high.a", "high.store"))
        values = steps.results(steps.find(root, ("high.b",)))
        steps.apply(parse_rules(LOWER), steps.find(root, ("t.outer",)), driver=driver)
        steps.annotate(steps.merge(ops, steps.defining_op(values)), "mark")

    assert marked(run(body)[0]) == ["low.a", "low.b", "low.store"]


@pytest.mark.parametrize("driver", DRIVERS[1:])
def test_handles_follow_through_casts(driver):
    rules = parse_rules(f'{LOWER} convert type<"i32"> to type<"i64">;')

    def body(root, steps):
        ops = steps.find(root, ("high.a",))
        values = steps.results(steps.find(root, ("high.b",)))
        steps.apply(rules, steps.merge(ops, steps.defining_op(values)), driver=driver)
        steps.annotate(steps.merge(ops, steps.defining_op(values)), "mark")

    assert marked(run(body)[0]) == ["low.a", "low.b"]


def test_a_replacement_that_is_rolled_back_does_not_count():
    rules = parse_rules(f"""{LOWER} illegal dialect mid;
        Pattern with benefit(9) => replace op<high.a>(x: Value) with op<mid.a>(x);""")

    def body(root, steps):
        ops = steps.find(root, ("high.a",))
        steps.apply(rules, root, driver="conversion")
        steps.annotate(ops, "mark")

    assert marked(run(body)[0]) == ["low.a"]


def test_an_op_without_an_heir_is_an_error_only_at_the_use():
    rules = parse_rules("Pattern => replace op<high.a>(x: Value) with x;")

    def body(root, steps, use=True):
        ops = steps.find(root, ("high.a",))
        steps.apply(rules, root)
        if use:
            len(ops)

    assert "high.a" not in print_ir(
        run(lambda root, steps: body(root, steps, False))[0]
    )
    error = failure(body)
    assert "'high.a', which no single op has replaced" in error.message
    assert error.notes[2].place.line == 3


def test_erased_ops_drop_out_and_an_heir_is_invalidated_with_its_op():
    rules = parse_rules("""Pattern => erase op<t.other>;
        Pattern => replace op<high.a>(x: Value) with op<low.a>(x);""")

    def body(root, steps):
        ops = steps.find(root, ("high.a", "t.other"))
        steps.apply(rules, root)
        assert len(ops) == 1
        steps.call(Eat, steps.find(root, ("low.a",)))
        len(ops)

    assert "invalidated" in failure(body).message


@pytest.mark.parametrize("size", [0, 200], ids=["by payload", "by handles"])
def test_consuming_invalidates_what_is_nested_and_no_more(size):
    text = INPUT.replace("  %a =", '"t.pad"() : () -> () ' * size + "%a =")

    def body(root, steps):
        other = steps.find(root, ("t.other",))
        values = steps.results(steps.find(root, ("high.b",)))
        steps.call(Eat, steps.find(root, ("t.outer",)))
        assert len(other) == len(root) == 1
        len(values)

    notes = [(n.message, n.place.line) for n in failure(body, text).notes[2:4]]
    assert notes == [("ancestor payload op", 1), ("nested payload value", 4)]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("allowed", [False, True])
def test_consumed_handles_overlap_only_if_allowed(order, allowed):
    join = define(
        lambda a, b, steps: steps.remark(steps.merge(a, b), ""),
        Parameter("a", "Ops", True),
        Parameter("b", "Ops", True),
        allows_repeated_handles=lambda self, a, b: allowed,
    )

    def body(root, steps):
        handles = [steps.find(root, (name,)) for name in ("t.outer", "high.a")]
        steps.call(join, *handles[::order])

    if allowed:
        assert run(body)[1] == [1, 3][::order]
    else:
        assert "invalidated" in failure(body).message


def test_erase_copes_with_ops_that_hold_or_use_each_other():
    assert len(run(lambda root, steps: steps.erase(steps.find(root)))[0].walk()) == 1

    def chain(root, steps):
        steps.erase(steps.find(steps.find(root, ("t.outer",))))

    def loop(root, steps):
        for one in steps.each(steps.find(root), consumes=True):
            steps.erase(one)

    assert len(run(chain)[0].walk()) == 3
    assert len(run(loop)[0].walk()) == 1
    error = failure(lambda root, steps: steps.erase(steps.find(root, ("high.a",))))
    assert error.message == "cannot erase 'high.a', which 'high.b' still uses"


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_failed_attempt_leaves_no_trace(driver):
    heard = []

    class Ear(Listener):
        def op_erased(self, op):
            heard.append(op)

    def body(root, steps):
        ops, outer = steps.find(root, ("high.a",)), steps.find(root, ("t.outer",))
        with steps.attempt() as attempt:
            with steps.attempt() as inner:
                steps.apply(parse_rules(LOWER), outer, driver=driver)
            steps.annotate(ops, "wrong")
            steps.erase(outer)
            steps.require(False, "it works")
        assert (attempt.failed, inner.failed, len(outer)) == (True, False, 1)
        steps.annotate(ops, "mark")

    module = parse_ir(INPUT)
    before = module.walk()
    result = run_transform(module, [define(body)], listener=Ear())
    verify(module)
    assert (module.walk(), heard, result.applied) == (before, [], {})
    assert print_ir(module).replace(" {mark}", "") == print_ir(parse_ir(INPUT))
    assert marked(module) == ["high.a"]


@pytest.mark.parametrize("driver", DRIVERS[1:])
def test_a_failed_conversion_is_silenceable(driver):
    rules = parse_rules(LOWER.replace("high.b>", "high.c>"))

    def careful(root, steps):
        with steps.attempt():
            steps.apply(rules, root, driver=driver)

    assert print_ir(run(careful)[0]) == print_ir(parse_ir(INPUT))
    error = failure(lambda root, steps: steps.apply(rules, root, driver=driver))
    assert (error.message, error.place.line) == (
        "failed to legalize operation 'high.b'",
        4,
    )
    assert error.notes[-1].message == "the rules are applied here"


def test_the_result_counts_rules():
    rules = parse_rules(LOWER.replace("Pattern", "Pattern First", 1))
    main = define(lambda root, steps: steps.apply(rules, root))
    result = run_transform(parse_ir(INPUT), [main])
    assert (result.changed, result.applied["First"]) == (True, 1)


def test_a_native_body_takes_and_gives_lists():
    def count(rewriter, ops, extra):
        return ops[:1], [IntegerAttr(len(ops) + extra, parse_type("i8"))]

    parameters = Parameter("ops", "Ops"), Parameter("extra", "Int")
    op = define(count, *parameters, kind="run", results=("Ops", "Params"))

    def body(root, steps):
        first, number = steps.call(op, steps.find(root), 2)
        steps.annotate(first, "mark", number)

    assert str(run(body)[0].walk()[1].get_attr("mark")) == "7 : i8"


def decline(rewriter, ops):
    raise SilenceableFailure("not today")


@pytest.mark.parametrize(
    ("native", "attributes", "message", "silenceable"),
    [
        (decline, {}, "not today", True),
        (lambda r, ops: 1 / 0, {}, "op 't.n' failed: it raised ZeroDivisionError", False),
        (lambda r, ops: ops, {"results": ("Values",)}, "declared to return (Values)", False),
        (lambda r, ops: None, {"results": ("Ops",)}, "'t.n' returned None", False),
        (lambda r, ops: ops, {"results": ("Ops<t.x>",)}, "points to 't.other'", True),
        (lambda r, ops: r.erase(ops[0]), {"modifies_payload": False}, "modifies_payload", False),
        (decline, {"parameters": (Parameter("h", "Ops<t.x | t.y>"),)}, "'t.x' or 't.y'", True),
        (decline, {"parameters": (Parameter("h", "Values"),)}, "takes a handle to Values", False),
    ],
)  # fmt: skip
def test_faults_of_a_call(native, attributes, message, silenceable):
    op = define(native, name="t.n", kind="run", **attributes)

    def body(root, steps):
        steps.call(op, steps.find(root, ("t.other",)))

    def careful(root, steps):
        with steps.attempt():
            body(root, steps)

    error = failure(body)
    assert message in error.message
    assert error.place.file == __file__
    if silenceable:
        run(careful)
    else:
        assert message in failure(careful).message


def test_a_body_is_held_to_its_effects():
    assert "not marked 'consumes'" in failure(lambda r, s: s.call(Eat, r)).message
    reader = define(lambda r, s: s.annotate(r, "x"), modifies_payload=False)
    assert "modifies_payload" in failure(lambda r, s: s.call(reader, r)).message


def test_an_unbound_native_stops_only_a_run_that_reaches_it():
    class Needy(TransformOp):
        name = "t.needy"
        parameters = (Parameter("root", "Ops"),)
        body = Native("Look", "rewrite")

    module, seen = parse_ir(INPUT), []
    rules = RuleSet([Needy, define(lambda root, steps: None)])
    assert not apply_greedy(module, rules).changed
    assert not run_transform(module, rules).changed
    with pytest.raises(RegraftError, match="native rewrite 'Look'"):
        run_transform(module, rules, entry_point="t.needy")
    bound = rules.with_natives({"Look": lambda rewriter, ops: seen.extend(ops)})
    run_transform(module, bound, entry_point="t.needy")
    assert seen == [module]


def test_an_applied_group_gets_the_natives_of_the_run():
    group = parse_rules("Constraint Ok(o: Op); Pattern => erase _: [Op<t.other>, Ok];")
    main = define(lambda root, steps: steps.apply(group, root))
    module = parse_ir(INPUT)
    run_transform(module, RuleSet([main]).with_natives({"Ok": lambda op: True}))
    assert "t.other" not in print_ir(module)


def test_runaway_bodies_are_stopped():
    again = define(lambda root, steps: steps.call(again, root))

    def doubling(root, steps):
        while True:
            root = steps.merge(*[root] * 2000)

    def spinning(root, steps):
        while True:
            steps.at(1)

    assert "more than 100 deep" in failure(again.apply).message
    assert "would have 4,000,000 elements" in failure(doubling).message
    assert failure(spinning).message == "the transform takes over 206,000 steps"
