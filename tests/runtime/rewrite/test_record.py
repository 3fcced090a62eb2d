"""Each edit of a block marks it, since only what is marked gets verified."""

import pytest

from regraft.runtime import Rewriter
from regraft.runtime.rewrite.record import edited_blocks
from tests.support.rewriting import I32, Program

TEXT = "one { ^(x) a; ^next(y) b }; two { c }; three { d }"

# fmt: off
EDITS = {
    "arguments": (lambda p, r: r._editor.assign_arguments(p["b"].parent, []), {"t.one"}),
    "new argument": (lambda p, r: r.add_argument(p["b"].parent, I32), {"t.one"}),
    "moved block": (lambda p, r: r._editor.move_block(p["b"].parent, p["two"].regions[0], None), {"t.one", "t.two"}),
    "discarded block": (lambda p, r: r._editor.discard_block(p["b"].parent), {"t.one"}),
    "discarded entry": (lambda p, r: r._editor.discard_block(p["a"].parent), {"t.one"}),
    "emptied region": (lambda p, r: r._editor.discard_block(p["c"].parent), {"builtin.module"}),
}
# fmt: on


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_marks_a_block_of_each_op_that_it_changes(name):
    edit, owners = EDITS[name]
    program = Program(TEXT)
    with edited_blocks() as blocks:
        edit(program, Rewriter())
    assert {b.parent_op.name for b in blocks if b and b.parent_op} == owners
