"""What users stored with a release still runs. The `format_*` files never change."""

from pathlib import Path

import pytest

from regraft.codegen import load_rules
from regraft.codegen.modules import FORMAT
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


@pytest.mark.parametrize("suffix", ["pdll", "py"])
@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_file_gives_the_same_ir(number, suffix, assert_same_ir):
    module = parse_ir(BEFORE)
    run_transform(
        module, load_rules(Path(__file__).with_name(f"format_{number}.{suffix}"))
    )
    assert_same_ir(module, AFTER)
