"""Every primitive has an inverse, and rules can reach none but through checked edits."""

from pathlib import Path

import pytest

from regraft.runtime import Block, Operation, Rewriter, Transaction, TypeConversion
from regraft.runtime.rewrite.editor import Editor
from tests.support.converting import snapshot
from tests.support.rewriting import I32, Program, integer, rules

TEXT = """
func { ^(a b) x = add(a a); y = mul(x a); dead; br -> next; ^next ret(y); ^lost end }
holder { inner }
"""


def adopt(p, editor):
    p["holder"].regions[0].first.append(new := Operation("t.new"))
    editor.adopt([new])


# fmt: off
PRIMITIVES = {
    "link": lambda p, e: e.link(Operation("t.new", [p.a]), p["add"].parent, p["add"]),
    "link_detached": lambda p, e: e.link_detached(Operation("t.new"), p["add"].parent, None),
    "link_unqueued": lambda p, e: e.link_unqueued(Operation("t.new", [p.a]), p["add"].parent, None),
    "assign_location": lambda p, e: e.assign_location(p["mul"], None),
    "adopt": adopt,
    "move": lambda p, e: e.move(p["dead"], p["ret"].parent, p["ret"]),
    "move_block": lambda p, e: e.move_block(Block(), p["func"].regions[0], None),
    "move_blocks": lambda p, e: e.move_blocks(p["holder"].regions[0], p["func"].regions[0]),
    "assign_arguments": lambda p, e: e.assign_arguments(p.a.block, [p.a]),
    "assign_operands": lambda p, e: e.assign_operands(p["mul"], [p.b]),
    "assign_attributes": lambda p, e: e.assign_attributes(p["mul"], {"k": integer(1)}, {}),
    "assign_successors": lambda p, e: e.assign_successors(p["br"], (p["end"].parent,)),
    "redirect": lambda p, e: e.redirect(p.a, p.b),
    "redirect_some": lambda p, e: e.redirect_some(p.a, p.b, {p.a.users[0]: 0}),
    "substitute": lambda p, e: e.substitute(p["mul"], "t.new", [p.b], {}, {}, None),
    "discard": lambda p, e: e.discard(p["holder"]),
    "discard_block": lambda p, e: e.discard_block(p["end"].parent),
}
# fmt: on
NOT_EDITS = {
    "announce_blocks",
    "announce_substitution",
    "branches_to",
    "current_symbols",
    "release",
}


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def test_every_primitive_is_listed_here():
    assert public(Editor) - set(Editor.__slots__) - NOT_EDITS == set(PRIMITIVES)


@pytest.mark.parametrize("name", PRIMITIVES)
def test_a_primitive_logs_its_inverse(name):
    program, transaction = Program(TEXT), Transaction()
    before = snapshot(program.module)
    PRIMITIVES[name](program, Rewriter(transaction=transaction)._editor)
    assert snapshot(program.module) != before
    transaction.rollback()
    assert snapshot(program.module) == before


class Doubling(TypeConversion):
    def convert(self, type, rewriter):
        return [type, type]


@pytest.mark.parametrize("members", [(), (Doubling,)], ids=["plain", "typed"])
def test_a_rewriter_shows_only_the_public_api_and_members_that_edit_nothing(members):
    api = Path(__file__).parents[2] / "compatibility" / "api.txt"
    names = [line.partition("(")[0].split() for line in api.read_text().splitlines()]
    listed = {
        words[0].removeprefix("runtime.Rewriter.")
        for words in names
        if words and words[0].startswith("runtime.Rewriter.")
    }
    harmless = {"begin", "definitions", "listener", "rehearse", "root", "rule", "rules"}
    rewriter = Rewriter(rules(*members))
    assert type(rewriter) is Rewriter
    assert public(rewriter) == listed | harmless


def test_a_subclass_converts_types_too():
    class Mine(Rewriter):
        pass

    assert Mine(rules(Doubling)).converted_types([I32]) == [I32, I32]
