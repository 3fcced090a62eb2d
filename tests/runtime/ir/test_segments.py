"""Dividing an op's operands into groups."""

import pytest

from regraft.runtime.ir import Block, Operation
from regraft.runtime.ir.definitions import OpDefinition, Parts
from regraft.runtime.ir.segments import successor_operands
from regraft.runtime.ir.types import IntegerType


@pytest.mark.parametrize(
    ("arities", "count", "passed"),
    [("1*", 3, [range(1, 3)]), ("1**", 3, [range(1, 2), range(2, 3)]), ("1", 1, [])],
)
def test_a_branch_without_sizes_shares_its_operands_equally(arities, count, passed):
    op = Operation("my.br", Block([IntegerType(32)] * count).arguments)
    definition = OpDefinition("my.br", traits="branch", parts=Parts(arities))
    assert successor_operands(op, definition) == passed
