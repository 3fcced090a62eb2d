"""The functions that edit blocks and copy ops."""

import pytest

from regraft.runtime import Rewriter, functions as fn
from regraft.runtime.rewrite.rules import Undefined
from tests.support.rewriting import I32, Program, rules

LOOP = "x = src; z = other; loop { ^(i) v = add(i x); yield(v) }; root"
BLOCKS = "func { root; br -> next; ^next(a) use(a); ret; ^lost(b) end(b) }"


def body(p, name="loop"):
    return p[name].regions[0]


def inline(p, r):
    r.create("t.use", fn.inline_region(r, body(p), [p.z], True))


def inline_clone(p, r):
    r.create("t.use", fn.inline_clone(r, body(p), [p.x], [p.z], [p.x], True))


def add_block(p, r):
    block = fn.add_block(r, body(p, "func"), [I32])
    r.set_insertion_point_to_end(block)
    r.create("t.end", block.arguments)


def split(p, r):
    head, tail = fn.split_block(r, p["root"])
    r.set_insertion_point_to_end(head)
    r.create("t.br", successors=[tail])


# fmt: off
EDITS = {
    "clone": ("x = src; root(x)", lambda p, r: fn.clone_op(r, p["root"]), "x = src; root(x); root(x)"),
    "clone with": ("x = src; z = other; root(x)", lambda p, r: fn.clone_op_with(r, p["root"], [p.x], [p.z]),
        "x = src; z = other; root(z); root(x)"),
    "move here": ("root; a", lambda p, r: fn.move_here(r, p["a"]), "a; root"),
    "split": ("func { a; root }", split, "func { a; br -> tail; ^tail root }"),
    "add a block": ("func { root }", add_block, "func { root; ^new(a) end(a) }"),
    "splice": ("func { root }; loop { a }", lambda p, r: r.inline_block(fn.splice(r, body(p), body(p, "func")), p["root"]) or r.erase(p["loop"]),
        "func { a; root }"),
    "merge": ("func { ^(x) root; ^lost(b) end(b) }", lambda p, r: fn.merge_block(r, p.b.block, p.x.block, [p.x]),
        "func { ^(x) root; end(x) }"),
    "erase a block": (BLOCKS, lambda p, r: fn.erase_block(r, p.b.block), "func { root; br -> next; ^next(a) use(a); ret }"),
    "add arguments": (BLOCKS, lambda p, r: fn.add_arguments(r, p.b.block, [I32, I32]), BLOCKS.replace("lost(b)", "lost(b c d)")),
    "set successors": (BLOCKS, lambda p, r: fn.set_successors(r, p["br"], [p.b.block]), BLOCKS.replace("-> next", "-> lost")),
    "inline": (LOOP, lambda p, r: inline(p, r) or r.erase(p["loop"]), "x = src; z = other; v = add(z x); use(v); root"),
    "inline a clone": (LOOP, inline_clone, LOOP.replace("root", "w = add(x z); use(w); root")),
    "clone a region": (LOOP + " { end }", lambda p, r: fn.clone_region(r, body(p), [p.x], [p.z], body(p, "root")),
        LOOP + " { end; ^copy(j) w = add(j z); yield(w) }"),
}
INAPPLICABLE = {
    "clone with too few": lambda p, r: fn.clone_op_with(r, p["root"], [p.a], []),
    "merge with too few": lambda p, r: fn.merge_block(r, p.b.block, p.a.block, []),
    "inline several blocks": lambda p, r: fn.inline_region(r, body(p, "func"), [], False),
}
# fmt: on


def start(text):
    program, rewriter = Program(text), Rewriter(rules())
    rewriter.begin(None, program["root"])
    return program, rewriter


@pytest.mark.parametrize("name", EDITS)
def test_edit(name):
    before, edit, after = EDITS[name]
    program, rewriter = start(before)
    edit(program, rewriter)
    program.expect(after)


@pytest.mark.parametrize("name", INAPPLICABLE)
def test_a_function_that_does_not_apply_edits_nothing(name):
    program, rewriter = start(BLOCKS)
    with pytest.raises(Undefined):
        INAPPLICABLE[name](program, rewriter)
    program.expect(BLOCKS)
