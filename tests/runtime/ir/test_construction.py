"""For speed, some code builds ops without the constructor. All must give the same op."""

import pytest

from regraft.runtime import Operation, Rewriter, Value, parse_ir
from regraft.runtime.ir import bare_op

TEXT = """\
"builtin.module"() ({
  %a = "t.source"() : () -> i32
  %first = "t.op"(%a, %a) {k = 1 : i32} : (i32, i32) -> i32
  %second = "t.op"(%a, %a) {k = 1 : i32} : (i32, i32) -> i32
  "t.end"() : () -> ()
}) : () -> ()
"""


def read():
    """The last `t.op`. Its name is known by then, so the reader's fast path takes it."""
    return parse_ir(TEXT).walk()[-2]


def parts(op):
    return op.name, op.operands[:], [op.results[0].type], op.attributes


def created():
    op, rewriter = read(), Rewriter()
    rewriter.begin(None, op)
    new = rewriter.create(*parts(op))
    rewriter._editor.record.refill([])
    return new


def substituted():
    op, rewriter = read(), Rewriter()
    new = rewriter.replace_with_new(op, *parts(op))
    rewriter._editor.record.refill([])
    return new


def mirrored():
    pytest.importorskip("xdsl")
    from xdsl.context import Context
    from xdsl.dialects.builtin import Builtin
    from xdsl.parser import Parser

    from regraft.runtime.bridges.xdsl.mirror import Mirror

    context = Context(allow_unregistered=True)
    context.load_dialect(Builtin)
    return Mirror(context, Parser(context, TEXT).parse_module()).root.walk()[-2]


def slots(thing, *besides):
    names = [name for name in type(thing).__slots__ if name not in besides]
    return {name: getattr(thing, name) for name in names}


def test_a_bare_op_has_every_slot_as_the_constructor_sets_it():
    assert slots(bare_op("t.op", [], {}, {}, None)) == slots(Operation("t.op"))


@pytest.mark.parametrize("build", [read, created, substituted, mirrored])
def test_every_way_to_build_an_op_agrees_with_the_constructor(build):
    op = build()
    assert (op.prev.next, op.next.prev, op.parent) == (op, op, op.prev.parent)
    twin = Operation(*parts(op), location=op.location)
    op.unlink()
    assert slots(op, "results") == slots(twin, "results")
    assert op.operands[0].index_in(op) == op.operands[0].index_in(twin)
    assert type(op.results) is tuple
    expected = Value(twin.results[0].type, op, 0)
    of_arguments = "_block", "_location"
    assert slots(op.results[0], *of_arguments) == slots(expected, *of_arguments)
