"""Which ops are outlined, in what order, and when that is refused."""

import pytest

from regraft.runtime import Rewriter, functions as fn
from regraft.runtime.rewrite.rules import Undefined
from tests.support.rewriting import Program, rules


def start(text):
    program, rewriter = Program(text), Rewriter(rules())
    rewriter.begin(None, program["root"])
    return program, rewriter


def test_the_ops_keep_their_order_and_bring_what_their_regions_use():
    p, rewriter = start(
        """c = const; func { ^(x) a = add(x x); other = add(a a); b = add(x c);
        d = loop(b) { e = add(a c); yield(e) }; root }"""
    )
    ops = fn.ops_between(rewriter, [p.x], [p.d, p.b])
    assert ops == [p.c.op, p.a.op, p.b.op, p.d.op]


def test_a_graph_region_is_put_in_order():
    p, rewriter = start("b = add(a a); a = add(x x); x = src; root")
    assert fn.ops_between(rewriter, [p.x], [p.b]) == [p.a.op, p.b.op]


def test_an_input_stays_one_though_its_op_is_copied():
    text = "z = src; x y = const; s = add(x y); root"
    p, rewriter = start(text)
    rewriter.create("t.use", fn.outline(rewriter, [p.x], [p.s, p.x], [p.z]))
    p.expect(text.replace("root", "v w = const; t = add(z w); use(t z); root"))


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("y = load(x)", "not known to be pure"),
        ("y = loop(x) { store(x); yield(x) }", "not known to be pure"),
        ("y = add(x other)", "not among the inputs"),
        ("y = loop(x) { yield(other) }", "not among the inputs"),
        ("z = add(y x); y = add(z x)", "its own result"),
    ],
)
def test_unsound_outlining_does_not_apply(body, reason):
    text = f"graph {{ ^(x other) {body}; root }}"
    p, rewriter = start(text)
    with pytest.raises(Undefined, match=reason):
        fn.outline_function(rewriter, "f", [p.x], [p.y])
    p.expect(text)
