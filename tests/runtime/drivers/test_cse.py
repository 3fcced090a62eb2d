"""Common subexpressions, alone and in turn with the greedy driver."""

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import (
    Listener,
    Transaction,
    apply_cse,
    apply_greedy,
    parse_ir,
    print_ir,
    run_transform,
)

OPS = """
Op t.add(a: Value, b: Value) -> (r: Type) with pure, commutative;
Op t.sub(a: Value, b: Value) -> (r: Type) with pure;
Op t.neg(a: Value) -> (r: Type) with pure;
Op t.one() {value: Attr} -> (r: Type) with pure, constant;
Op t.read() -> (r: Type);
Op t.yield(xs: ValueRange) with pure, terminator;
Op t.scope() regions(body) -> (rs: TypeRange) with recursively_pure;
Op t.closed() regions(body) with isolated;
"""


@pytest.fixture(scope="module")
def rules():
    return parse_rules(OPS)


def op(result, name, *operands, rest="", type="i32"):
    head, given = (f"%{result} = ", type) if result else ("", "()")
    used, types = ", ".join(f"%{v}" for v in operands), ", ".join(
        ["i32"] * len(operands)
    )
    return f'{head}"t.{name}"({used}) {rest} : ({types}) -> {given}\n'


def use(*values):
    return op("", "use", *values)


def holding(result, name, body):
    return op(result, name, rest=f"({{\n{body}}})")


def function(body):
    return parse_ir(holding("", "closed", f"^entry(%x: i32, %y: i32):\n{body}"))


def scope(result, name, *operands):
    return holding(result, "scope", op("v", name, *operands) + op("", "yield", "v"))


def one(result):
    return op(result, "one", rest="{value = 1}")


def count(module, name):
    return sum(found.name == f"t.{name}" for found in module.walk())


TWINS = op("a", "neg", "x") + op("b", "neg", "x")


@pytest.mark.parametrize(
    ("first", "second", "merges"),
    [
        (op("a", "sub", "x", "y"), op("b", "sub", "x", "y"), True),
        (op("a", "sub", "x", "y"), op("b", "sub", "y", "x"), False),
        (op("a", "add", "x", "y"), op("b", "add", "y", "x"), True),
        (op("a", "add", "x", "y"), op("b", "add", "x", "x"), False),
        (op("a", "neg", "x"), op("b", "neg", "x", rest="{tag}"), False),
        (op("a", "neg", "x", rest="<{tag}>"), op("b", "neg", "x", rest="{tag}"), True),
        (op("a", "read"), op("b", "read"), False),
        (op("a", "unknown"), op("b", "unknown"), False),
        (scope("a", "add", "x", "y"), scope("b", "add", "y", "x"), True),
        (scope("a", "neg", "x"), scope("b", "neg", "y"), False),
        (scope("a", "read"), scope("b", "read"), False),
        (scope("a", "unknown"), scope("b", "unknown"), False),
    ],
)
def test_which_ops_are_equal(rules, first, second, merges):
    module = function(first + second + use("a", "b"))
    assert apply_cse(module, rules).changed == merges
    a, b = module.walk()[-1].operands
    assert (a is b) == merges


def test_result_types_count(rules):
    text = op("a", "neg", "x") + op("b", "neg", "x", type="i8")
    module = function(text + '"t.use"(%a, %b) : (i32, i8) -> ()')
    assert not apply_cse(module, rules).changed


@pytest.mark.parametrize(("name", "left"), [("scope", 1), ("closed", 2), ("other", 2)])
def test_values_enter_only_known_ops_that_are_not_isolated(rules, name, left):
    module = function(one("a") + use("a") + holding("", name, one("b") + use("b")))
    apply_cse(module, rules)
    assert count(module, "one") == left


def test_a_region_does_not_dominate_what_follows_it(rules):
    inner = holding("", "scope", one("a") + use("a"))
    assert not apply_cse(function(inner + inner + one("b") + use("b")), rules).changed


def test_blocks_go_by_dominance_and_not_by_position(rules, assert_same_ir):
    def text(late, value):
        return function(
            op("", "br", rest="[^top]")
            + f"^join:\n{late}{one('j')}{use(value, 'j')}"
            + f"^top:\n{op('a', 'neg', 'x')}{op('', 'br', 'a', rest='[^left, ^join]')}"
            + f"^left:\n{one('l')}{op('', 'br', 'l', rest='[^join]')}"
            + f"^unreachable:\n{op('u', 'neg', 'x')}{use('u')}"
        )

    module = text(op("b", "neg", "x"), "b")
    apply_cse(module, rules)
    assert_same_ir(module, text("", "a"))


def test_in_a_graph_region_earlier_users_merge_too(rules):
    users = op("c", "neg", "a") + op("d", "neg", "b")
    module = parse_ir(use("c", "d") + users + one("a") + one("b"))
    apply_cse(module, rules)
    assert (count(module, "neg"), count(module, "one")) == (1, 1)


def test_ops_on_a_cycle_stay(rules):
    module = parse_ir(op("a", "neg", "b") + op("b", "neg", "b") + use("a", "b"))
    assert not apply_cse(module, rules).changed


@pytest.mark.parametrize(("first", "kept"), [('"a"', '"a"'), ("unknown", '"b"')])
def test_the_first_known_location_stays(rules, first, kept):
    text = f'{one("a")} loc({first})\n{one("b")} loc("b")\n{use("a", "b")}'
    module = function(text)
    apply_cse(module, rules)
    assert kept in str(module.walk()[2].location)


def test_deep_regions_need_no_stack(rules):
    nest = '"t.scope"() ({\n' * 990 + one("b") + use("b") + "}) : () -> ()\n" * 990
    module = function(one("a") + use("a") + nest)
    apply_cse(module, rules)
    assert count(module, "one") == 1


def test_a_listener_hears_and_a_transaction_undoes(rules):
    heard = []

    class Ears(Listener):
        def op_replaced(self, op, values):
            heard.append((op, values[0].op))

    module, transaction = function(TWINS + use("a", "b")), Transaction()
    before, (a, b) = print_ir(module), module.walk()[2:4]
    apply_cse(module, rules, listener=Ears(), transaction=transaction)
    assert heard == [(b, a)]
    transaction.rollback()
    assert print_ir(module) == before


def test_rules_and_merging_take_turns(assert_same_ir):
    rules = parse_rules(OPS + "Pattern => replace op<t.sub>(a: Value, a) with a;")
    second = op("d", "neg", "c") + op("e", "neg", "a") + op("f", "sub", "d", "e")
    module = function(TWINS + op("c", "sub", "a", "b") + second + use("f"))
    assert not apply_greedy(module, rules).changed
    assert apply_greedy(module, rules, cse=True).converged
    expected = op("a", "neg", "x") + op("d", "neg", "a") + use("d")
    assert_same_ir(module, function(expected))


@pytest.mark.parametrize("options", [{"cleanup": False}, {"max_iterations": 1}])
def test_other_options_do_not_stop_the_merging(rules, options):
    module = function(TWINS + op("dead", "neg", "y") + use("a", "b"))
    apply_greedy(module, rules, cse=True, **options)
    assert count(module, "neg") == 1 + ("cleanup" in options)


def test_sharing_constants_is_turned_off_alone(rules):
    module = function(one("a") + one("b") + one("dead") + use("a", "b"))
    apply_greedy(module, rules, share_constants=False)
    assert count(module, "one") == 2


@pytest.mark.parametrize("step", ["cse(root);", "apply default to root with cse;"])
def test_handles_follow_a_merge(step):
    rules = parse_rules(OPS + f"""TransformOp t.main(root: Ops) with modifies_payload {{
          let inner = find op<t.neg> in (find op<t.scope> in root);
          {step}
          annotate(inner, "heir");
        }}""")
    inner = holding("", "scope", op("b", "neg", "x") + use("b"))
    module = function(op("a", "neg", "x") + use("a") + inner)
    run_transform(module, rules, entry_point="t.main")
    assert count(module, "neg") == 1
    assert module.walk()[2].get_attr("heir") is not None


def test_the_step_needs_leave_to_edit(workspace):
    workspace.write({"r.pdll": "TransformOp t.main(root: Ops) { cse(root); }"})
    assert "'cse' edits the payload" in workspace.regraft("check", "r.pdll").err


SQUARES = """func.func @f(%x: i32) -> (i32, i32) {
  %0 = arith.muli %x, %x : i32
  %1 = arith.muli %x, %x : i32
  return %0, %1 : i32, i32
}"""
ARITH = '#include "std/arith.pdll"\n'


def test_the_command_line_and_a_test_block(workspace):
    merged = SQUARES.replace("%1 = arith.muli %x, %x : i32", "").replace("%1", "%0")
    block = f'Test T with cse {{ input """{SQUARES}"""; output """{merged}"""; }}'
    workspace.write({"r.pdll": ARITH + block})
    assert workspace.regraft("test", "r.pdll").status == 0
    out = workspace.regraft("apply", "r.pdll", "-", "--cse", stdin=SQUARES).out
    assert out.count("arith.muli") == 1


def test_a_module_of_xdsl():
    from regraft.runtime import module_pass
    from tests.support import xdsl_modules

    context, module = xdsl_modules.read(SQUARES)
    module_pass(parse_rules(ARITH), cse=True)().apply(context, module)
    assert str(module).count("arith.muli") == 1


def test_a_module_of_mlirs_bindings(iree):
    from iree.compiler import ir

    module = ir.Module.parse(SQUARES, ir.Context())
    assert apply_cse(module, parse_rules(ARITH)).changed
    assert str(module).count("arith.muli") == 1


def test_the_counters_of_nested_linalg_ops_stay_apart():
    def counter(name):
        return f"""%{name} = "linalg.index"() <{{dim = 0}}> : () -> index
        "t.use"(%{name}) : (index) -> ()"""

    def generic(body):
        return f'"linalg.generic"() ({{ {body} }}) : () -> ()'

    module = parse_ir(generic(counter("a") + counter("b") + generic(counter("c"))))
    apply_cse(module, parse_rules('#include "std/linalg.pdll"'))
    assert print_ir(module).count("linalg.index") == 2


def test_a_masked_op_is_not_merged_with_an_unmasked_one():
    total = """"vector.reduction"(%v) <{kind = #vector.kind<add>}>
        : (vector<4xi32>) -> i32"""
    module = parse_ir(f"""
        %v, %m = "t.read"() : () -> (vector<4xi32>, vector<4xi1>)
        %all = {total}
        %again = {total}
        %some = "vector.mask"(%m) ({{
          %r = {total}
          "vector.yield"(%r) : (i32) -> ()
        }}) : (vector<4xi1>) -> i32
        "t.use"(%all, %again, %some) : (i32, i32, i32) -> ()""")
    apply_cse(module, parse_rules('#include "std/vector.pdll"'))
    parents = [op.parent_op.name for op in module.walk() if "reduction" in op.name]
    assert parents == ["builtin.module", "vector.mask"]
