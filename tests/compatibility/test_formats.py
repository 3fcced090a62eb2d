"""What users stored with a release still runs. The `format_*` files never change."""

from pathlib import Path

import pytest

from regraft.codegen import load_rules
from regraft.codegen.format import FORMAT
from regraft.runtime import parse_ir, run_transform

BEFORE = """
"func.func"() <{sym_name = "f", function_type = (index) -> ()}> ({
^entry(%x: index):
  %three = "toy.constant"() <{value = 3 : index}> : () -> index
  %six = "toy.add"(%three, %three) : (index, index) -> index
  %sum = "toy.add"(%six, %x) {marked} : (index, index) -> index
  "toy.once"() ({
    "toy.call"(%sum) <{operandSegmentSizes = array<i32: 1, 0>}> : (index) -> ()
  }) : () -> ()
  "func.return"() : () -> ()
}) : () -> ()
"""
AFTER = """
"builtin.module"() ({
  "func.func"() <{function_type = (i64) -> (), sym_name = "f"}> ({
  ^bb0(%arg0: i64):
    %0 = "low.step"(%arg0) {by = 3 : index} : (i64) -> i64
    %1 = "low.cast"(%0) : (i64) -> index
    "toy.call"(%1) <{operandSegmentSizes = array<i32: 0, 1>}> {swapped} : (index) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()
"""
# These need what format 2 added: loops, recursion, new regions and new blocks.
BEFORE_2 = """
"func.func"() <{sym_name = "f", function_type = (i1, i32, i8) -> ()}> ({
^entry(%test: i1, %x: i32, %y: i8):
  "toy.guard"(%test) : (i1) -> ()
  %sum = "toy.sum"(%x, %y) : (i32, i8) -> i32
  %chosen = "toy.when"(%test, %sum) ({
  ^body(%a: i32):
    %product = "toy.product"(%a, %x, %a) : (i32, i32, i32) -> i32
    "toy.yield"(%product) : (i32) -> ()
  }) : (i1, i32) -> i32
  "toy.print"(%chosen) : (i32) -> ()
  "func.return"() : () -> ()
}) : () -> ()
"""
AFTER_2 = """
"builtin.module"() ({
  "func.func"() <{function_type = (i1, i32, i8) -> (), sym_name = "f"}> ({
  ^bb0(%arg0: i1, %arg1: i32, %arg2: i8):
    "toy.branch"(%arg0)[^bb2, ^bb1] : (i1) -> ()
  ^bb1:
    "func.return"() : () -> ()
  ^bb2:
    %0 = "toy.widen"(%arg2) : (i8) -> i32
    %1 = "toy.plus"(%arg1, %0) : (i32, i32) -> i32
    %2 = "toy.if"(%arg0) ({
      %3 = "toy.mul"(%arg1, %1) : (i32, i32) -> i32
      %4 = "toy.mul"(%1, %3) : (i32, i32) -> i32
      "toy.yield"(%4) : (i32) -> ()
    }, {
      "toy.yield"(%1) : (i32) -> ()
    }) : (i1) -> i32
    "toy.print"(%2) : (i32) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()
"""
CASES = [(number, BEFORE, AFTER) for number in range(1, FORMAT + 1)]
CASES += [(number, BEFORE_2, AFTER_2) for number in range(2, FORMAT + 1)]


@pytest.mark.parametrize("suffix", ["pdll", "py"])
@pytest.mark.parametrize(("number", "before", "after"), CASES, ids=range(len(CASES)))
def test_a_stored_file_gives_the_same_ir(number, before, after, suffix, assert_same_ir):
    module = parse_ir(before)
    run_transform(
        module, load_rules(Path(__file__).with_name(f"format_{number}.{suffix}"))
    )
    assert_same_ir(module, after)
