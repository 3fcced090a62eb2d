"""The drivers edit a module of MLIR's own bindings, here IREE's, in place."""

import gc

import pytest

from regraft import runtime
from regraft.codegen import load_rules
from regraft.runtime import RegraftError, Transaction

MODULE = """
#map = affine_map<(d0) -> (d0 + 1)>
module @net attributes {demo.version = 3} {
  func.func @f(%x: i32 loc("net.py":1:7), %i: index) -> (i32, index, tensor<2xi32>) {
    %2 = arith.constant dense_resource<weights> : tensor<2xi32>
    %0 = arith.muli %x, %x : i32 loc("square"("net.py":2:3))
    %1 = affine.apply #map(%i)
    return %0, %1, %2 : i32, index, tensor<2xi32>
  }
}
{-# dialect_resources: {builtin: {weights: "0x040000002A0000002B000000"}} #-}
"""
RULES = """
#include "std/arith.pdll"
illegal op<arith.muli>;
legal op<arith.xori>;
Rules Swap {
  Pattern ToXor => replace op<arith.muli>(a: Value, b: Value) with op<arith.xori>(a, b);
}
use Swap;
TransformOp demo.main(root: Ops) with modifies_payload { apply Swap to root; }
"""


@pytest.fixture
def module(iree):
    return iree.Module.parse(MODULE, iree.Context())


@pytest.fixture
def rules(workspace):
    def load(text=RULES):
        workspace.write({"rules.pdll": text})
        return load_rules("rules.pdll")

    return load


def text_of(module):
    return module.operation.get_asm(enable_debug_info=True)


@pytest.mark.parametrize(
    "driver",
    [
        "apply_greedy",
        "apply_walk",
        "apply_to_ops",
        "apply_conversion",
        "apply_one_shot",
        "run_transform",
    ],
)
def test_only_what_the_rule_says_changes(driver, module, rules):
    before = text_of(module)
    assert getattr(runtime, driver)(module, rules()).applied["ToXor"] == 1
    assert text_of(module) == before.replace("arith.muli", "arith.xori")
    assert module.operation.verify()


def test_the_modules_op_will_do_and_so_will_a_keyword(module, rules):
    runtime.apply_greedy(target=module.operation, rules=rules())
    assert "arith.xori" in text_of(module)


def test_a_module_inside_another(iree, rules):
    outer = iree.Module.parse(
        MODULE.replace("module @net", "module { module @net").replace(
            "\n}\n", "\n}}\n"
        ),
        iree.Context(),
    )
    before = text_of(outer)
    runtime.apply_greedy(outer.body.operations[0], rules())
    assert text_of(outer) == before.replace("arith.muli", "arith.xori")


def test_analysis_gives_the_packages_own_ops(module, rules):
    square = module.body.operations[0].regions[0].blocks[0].operations[1]
    assert runtime.analyze_conversion(module, rules()) == [square]


def test_a_script_may_be_a_module_too(iree, module, rules):
    script = """module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%root: !transform.any_op) {
        transform.annotate %root "demo.seen" : !transform.any_op
        transform.yield
      }
    }"""
    runtime.run_transform(module, script=iree.Module.parse(script, module.context))
    assert "attributes {demo.seen, demo.version = 3 : i64}" in text_of(module)


def test_an_attribute_of_the_module_can_go(module, rules):
    class Strip(runtime.Pattern):
        roots = ("func.func",)

        def match_and_rewrite(self, root, rewriter):
            rewriter.unset_attr(root.parent_op, "demo.version")
            return True

    runtime.apply_walk(module, [Strip])
    assert "module @net {" in text_of(module)


def test_a_failed_conversion_leaves_the_module_as_it_was(module, rules):
    before = text_of(module)
    with pytest.raises(RegraftError, match=r"affine\.apply"):
        runtime.apply_one_shot(module, rules(RULES + "illegal op<affine.apply>;"))
    assert text_of(module) == before


def test_a_result_that_mlir_refuses_leaves_it_as_it_was(module, rules):
    before = text_of(module)
    wrong = (
        "Pattern => replace op<arith.muli>(a: Value, _: Value) with op<math.sin>(a);"
    )
    with pytest.raises(RegraftError) as caught:
        runtime.apply_greedy(module, rules(wrong))
    assert str(caught.value).startswith("net.py:2:3: error: 'math.sin' op operand #0")
    assert text_of(module) == before


def test_ops_that_the_caller_holds_stay_usable(module, rules):
    function = module.body.operations[0]
    runtime.apply_greedy(module, rules())
    gc.collect()
    assert "arith.muli" in str(function)


def test_a_run_that_changes_nothing_keeps_the_same_ops(module, rules):
    function = module.body.operations[0]
    assert not runtime.apply_walk(module, rules("")).changed
    assert module.body.operations[0] == function


def test_what_cannot_be_done_is_refused(module, rules):
    with pytest.raises(TypeError, match=r"only a module .* not 'func\.func'"):
        runtime.apply_greedy(module.body.operations[0], rules())
    with pytest.raises(ValueError, match="transaction"):
        runtime.apply_greedy(module, rules(), transaction=Transaction())
