import pytest

from regraft.runtime import (
    RegraftError,
    Rewriter,
    apply_conversion,
    apply_greedy,
    apply_one_shot,
)
from tests.support.converting import illegal, legal
from tests.support.rewriting import I32, Events, Program, pattern, rename, rules


def lower_if(op, rewriter):
    head, tail = rewriter.split_block(op)
    results = [rewriter.add_argument(tail, result.type) for result in op.results]
    entries = [region.first for region in op.regions]
    for region in op.regions:
        last = region.last.last
        rewriter.set_insertion_point_before(last)
        rewriter.create("t.br", last.operands, successors=[tail])
        rewriter.erase(last)
        rewriter.inline_region_before(region, tail)
    rewriter.set_insertion_point_to_end(head)
    rewriter.create("t.cond", op.operands, successors=entries)
    rewriter.replace(op, results)
    return True


@pytest.mark.parametrize("driver", [apply_greedy, apply_conversion, apply_one_shot])
def test_structured_control_flow_becomes_branches(driver):
    program = Program(
        """func { ^(c) x = if(c) { y = if(c) { yield(c) | yield(c) }; yield(y)
        | a; yield(c) }; a; z = if(x) { yield(x) | yield(c) }; a; a; a; ret(z) }"""
    )
    members = pattern("if", lower_if), rename("a", "b"), illegal("if", "a")
    driver(program.module, rules(*members, legal("b", "br", "cond")))
    program.expect("""func { ^(c) cond(c) -> t e; ^t cond(c) -> tt te; ^tt br(c) -> tj;
        ^te br(c) -> tj; ^tj(y) br(y) -> j; ^e b; br(c) -> j; ^j(x) b; cond(x) -> p q;
        ^p br(x) -> k; ^q br(c) -> k; ^k(z) b; b; b; ret(z) }""")


@pytest.mark.parametrize("name", ["a", "b", "c", "d"])
def test_the_first_half_of_a_block_keeps_arguments_and_predecessors(name):
    steps = ["a(x)", "b", "c", "d(x)"]
    program = Program(f"func {{ br -> l; ^l(x) {'; '.join(steps)}; again(x) -> l }}")
    rewriter = Rewriter()
    head, tail = rewriter.split_block(program[name])
    rewriter.set_insertion_point_to_end(head)
    rewriter.create("t.on", successors=[tail])
    steps.insert("abcd".index(name), "on -> m; ^m")
    program.expect(f"func {{ br -> l; ^l(x) {'; '.join(steps)}; again(x) -> l }}")


def test_blocks_are_built_merged_and_erased():
    program = Program(
        "func { x = a; br(x) -> l; ^l(y) ret(y); ^dead(d) spin(d) -> dead }"
    )
    events = Events()
    rewriter = Rewriter(listener=events)
    entry, second, dead = program["func"].regions[0].blocks
    rewriter.erase_block(dead)
    assert events.heard == ["erased spin", "erased a block", "edited func"]
    rewriter.erase(program["br"])
    rewriter.inline_block(second, entry, [program.x])
    program.expect("func { x = a; ret(x) }")

    new = rewriter.create_block(entry.parent, [I32, I32])
    rewriter.set_insertion_point_to_end(new)
    rewriter.create("t.end", [new.arguments[1]])
    rewriter.erase_argument(new.arguments[0])
    rewriter.set_successors(program["ret"], [new])
    program.expect("func { x = a; ret(x) -> n; ^n(p) end(p) }")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda r, p: r.erase_block(p.y.block), "to which 't.br' still branches"),
        (
            lambda r, p: r.erase_block(p.x.block),
            "'t.ret' still uses a value from inside",
        ),
        (lambda r, p: r.inline_block(p.y.block, p["a"], [p.x]), "still branches"),
        (lambda r, p: r.inline_block(p.x.block, p["in"]), "moved into itself"),
        (
            lambda r, p: r.inline_block(p["in"].parent, p["a"], [p.x]),
            "0 arguments, but 1",
        ),
        (lambda r, p: r.erase_argument(p.y), "argument, which 't.ret' still uses"),
        (lambda r, p: r.erase_argument(p.x), "is not a block argument"),
        (lambda r, p: r.create_block(p.x.block, ["i32"]), "'i32' is not a type"),
        (lambda r, p: r.set_successors(p["br"], [p["a"]]), "is not a block"),
        (
            lambda r, p: r.inline_region_before(p.x.block.parent, p["in"].parent),
            "moved into itself",
        ),
    ],
)
def test_a_refused_edit_changes_nothing(edit, message):
    text = "func { x = a { in }; br(x) -> l; ^l(y) ret(x y) }"
    program = Program(text)
    with pytest.raises(RegraftError, match=message):
        edit(Rewriter(), program)
    program.expect(text)


def test_an_erased_argument_says_so():
    program, rewriter = Program("func { ^(x) ret }"), Rewriter()
    rewriter.erase_argument(program.x)
    with pytest.raises(RegraftError, match="'block argument' has been erased"):
        rewriter.set_operands(program["ret"], [program.x])
