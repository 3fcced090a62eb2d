"""Each edit: the IR it leaves, what a listener hears, and whether it is a change."""

import random

import pytest

from regraft.runtime import (
    Block,
    IntegerType,
    Operation,
    Region,
    RegraftError,
    Rewriter,
    place_of,
    print_ir,
    verify,
)
from tests.support.rewriting import DEFINITIONS, I32, Events, Program, integer, rules

FLAT = "x = src; y = root(x); use(y y)"
NESTED = "x = src; y = root { ^(i) v = add(i x); yield(v) }; use(y)"


def start(text, listener=None):
    program, rewriter = Program(text), Rewriter(rules(), listener=listener)
    rewriter.begin(None, program["root"])
    return program, rewriter


def create_at(point, name):
    def edit(p, r):
        anchor = p[name] if "to_" not in point else p[name].parent
        getattr(r, f"set_insertion_point_{point}")(anchor)
        r.create("t.one")
        r.create("t.two")

    return edit


def new_region():
    block = Block()
    block.append(Operation("t.inner"))
    return Region([block])


def inline_and_replace(p, r):
    r.inline(p["root"].regions[0], p["root"], [p.x])
    r.replace(p["root"], p["yield"].operands)


def take_region(p, r):
    r.replace(p["root"], r.create("t.new", [], [I32], regions=p["root"].regions))


def create_after_erasing(p, r):
    r.replace(p["root"], [p.x])
    r.create("t.new")


def build_elsewhere(p, r):
    with r.building("after", p["use"]):
        r.create("t.one")
    r.create("t.two")


TWO = "inserted one, inserted two"
# fmt: off
EDITS = {
    "create": (FLAT, lambda p, r: r.create("t.new", [p.x, p.x], [I32], {"n": integer(1)}),
        "x = src; n = new(x x) n=1; y = root(x); use(y y)", "inserted new"),
    "create before": (FLAT, create_at("before", "use"), "x = src; y = root(x); one; two; use(y y)", TWO),
    "create after": (FLAT, create_at("after", "src"), "x = src; one; two; y = root(x); use(y y)", TWO),
    "create at the start": (FLAT, create_at("to_start", "use"), f"one; two; {FLAT}", TWO),
    "create at the end": (FLAT, create_at("to_end", "src"), f"{FLAT}; one; two", TWO),
    "create where the root was": (FLAT, create_after_erasing, "x = src; new; use(x x)",
        "replaced root, edited use, erased root, inserted new"),
    "create with a new region": ("root", lambda p, r: r.create("t.new", regions=[new_region()]),
        "new { inner }; root", "inserted new, inserted inner"),
    "create with a taken region": (NESTED, take_region, NESTED.replace("root", "new"),
        "edited root, inserted new, replaced root, edited use, erased root"),
    "insert a clone": ("root { inner }", lambda p, r: r.insert(p["root"].clone()),
        "root { inner }; root { inner }", "inserted root, inserted inner"),
    "constant": ("root", lambda p, r: r.constant(integer(7)), "c = const value=7; root", "inserted const"),
    "replace": (FLAT, lambda p, r: r.replace(p["root"], [p.x]), "x = src; use(x x)",
        "replaced root, edited use, erased root"),
    "replace with a value that the user has": ("x = src; y = root; use(x y)", lambda p, r: r.replace(p["root"], p["src"]),
        "x = src; use(x x)", "replaced root, edited use, erased root"),
    "replace an unused result with None": ("x = src; y z = root; use(z)", lambda p, r: r.replace(p["root"], [None, p.x]),
        "x = src; use(x)", "replaced root, edited use, erased root"),
    "replace with new": (FLAT, lambda p, r: r.replace_with_new(p["root"], "t.new", [p.x]),
        "x = src; y = new(x); use(y y)", "inserted new, replaced root, edited use, erased root"),
    "replace with new, other operands": (FLAT, lambda p, r: r.replace_with_new(p["root"], "t.new", [p.x, p.x], [I32], {"n": integer(1)}),
        "x = src; y = new(x x) n=1; use(y y)", "inserted new, replaced root, edited use, erased root"),
    "replace uses": (FLAT, lambda p, r: r.replace_uses(p.y, p.x), "x = src; y = root(x); use(x x)", "edited use"),
    "erase": ("x = src; root(x) { a { b(x) }; c }", lambda p, r: r.erase(p["root"]), "x = src",
        "erased c, erased b, erased a, erased root"),
    "erase an op that uses itself": ("x = root(x); end", lambda p, r: r.erase(p["root"]), "end", "erased root"),
    "set operands": (FLAT, lambda p, r: r.set_operands(p["use"], [p.x]), "x = src; y = root(x); use(x)", "edited use"),
    "set an attribute": ("root n=1", lambda p, r: r.set_attr(p["root"], "n", integer(2)), "root n=2", "edited root"),
    "unset an attribute": ("root m n", lambda p, r: r.unset_attr(p["root"], "n"), "root m", "edited root"),
    "set attributes": ("root n=1", lambda p, r: r.set_attrs(p["root"], {"m": integer(2), "n": integer(1)}), "root m=2 n=1", "edited root"),
    "set a location": ("root", lambda p, r: r.set_location(p["root"], None), "root", "edited root"),
    "build elsewhere": (FLAT, build_elsewhere, "x = src; two; y = root(x); use(y y); one", TWO),
    "clone": ("root { inner }", lambda p, r: r.clone(p["root"]), "root { inner }; root { inner }", "inserted root, inserted inner"),
    "clone a region": ("root { a }; b { c }", lambda p, r: r.clone_region(p["root"].regions[0], p["b"].regions[0]),
        "root { a }; b { c; ^copy a }", "edited b, inserted a"),
    "replace some uses": (FLAT + "; keep(y)", lambda p, r: r.replace_uses(p.y, p.x, [p["use"]]),
        "x = src; y = root(x); use(x x); keep(y)", "edited use"),
    "move to the insertion point": ("root; a", lambda p, r: r.move_to_insertion_point(p["a"]), "a; root", "moved a"),
    "move before": ("root { a }", lambda p, r: r.move_before(p["a"], p["root"]), "a; root { }", "moved a"),
    "move after": ("a; root; b", lambda p, r: r.move_after(p["a"], p["b"]), "root; b; a", "moved a"),
    "inline": (NESTED, inline_and_replace, "x = src; v = add(x x); use(v)",
        "edited add, moved add, replaced root, edited use, erased yield, erased root"),
    "inline an unknown last op": ("root { a; b }", lambda p, r: r.inline(p["root"].regions[0], p["root"]),
        "a; b; root { }", "moved a, moved b"),
    "inline and keep the last op": ("root { a; b }", lambda p, r: r.inline(p["root"].regions[0], p["root"], keep_last=True),
        "a; root { b }", "moved a"),
}
IDLE = {
    "replace with itself": lambda p, r: r.replace(p["root"], p["root"]),
    "replace with its results": lambda p, r: r.replace(p["root"], [p.y]),
    "replace uses with the same": lambda p, r: r.replace_uses(p.x, p.x),
    "replace no uses": lambda p, r: r.replace_uses(p.y, p.x),
    "same operands": lambda p, r: r.set_operands(p["root"], [p.x]),
    "same attribute": lambda p, r: r.set_attr(p["root"], "n", integer(1)),
    "same location": lambda p, r: r.set_location(p["root"], (p["root"].location, None)),
    "absent attribute": lambda p, r: r.unset_attr(p["root"], "m"),
    "move to its place": lambda p, r: r.move_after(p["root"], p["src"]),
    "move before itself": lambda p, r: r.move_before(p["root"], p["root"]),
    "declined constant": lambda p, r: r.constant(integer(100)),
}
REFUSED = {
    "cannot erase 'root', which 'use' still uses": lambda p, r: r.erase(p["root"]),
    "which 'use' still uses": lambda p, r: r.replace(p["root"], [None]),
    "'root' has 1 results, but the replacement has 2": lambda p, r: r.replace(p["root"], [p.x, p.x]),
    "'root' cannot be replaced with a value that it defines": lambda p, r: r.replace(p["root"], [p.v]),
    "with a value that it defines": lambda p, r: r.replace(p["root"], [p.i]),
    "a region of 'root' cannot be moved into itself": lambda p, r: r.move_before(p["root"], p["add"]),
    "the inlined block has 1 arguments, but 0 are given": lambda p, r: r.inline(p["root"].regions[0], p["root"]),
    "'src' is in a block already": lambda p, r: r.insert(p["src"]),
    "'i32' is not a type": lambda p, r: r.create("t.new", [], ["i32"]),
    "<op 'src'> is not a value": lambda p, r: r.create("t.new", [p["src"]]),
    "1 is not a location": lambda p, r: r.set_location(p["root"], 1),
    "1 is not an attribute": lambda p, r: r.set_attr(p["root"], "n", 1),
}
# `gone` has been erased. It defined `g`, and held `inner` and the argument `i`.
STALE = {
    "erase": lambda p, r, gone, inner: r.erase(gone),
    "erase what was inside": lambda p, r, gone, inner: r.erase(inner),
    "replace": lambda p, r, gone, inner: r.replace(gone, [p.y]),
    "replace with it": lambda p, r, gone, inner: r.replace(p["root"], gone),
    "replace with its result": lambda p, r, gone, inner: r.replace(p["root"], [p.g]),
    "replace with its argument": lambda p, r, gone, inner: r.replace(p["root"], [p.i]),
    "replace with new": lambda p, r, gone, inner: r.replace_with_new(gone, "t.new", []),
    "new from its result": lambda p, r, gone, inner: r.replace_with_new(p["root"], "t.new", [p.g]),
    "replace uses": lambda p, r, gone, inner: r.replace_uses(p.y, p.g),
    "use its result": lambda p, r, gone, inner: r.create("t.new", [p.g]),
    "use its argument": lambda p, r, gone, inner: r.set_operands(p["root"], [p.i]),
    "take its region": lambda p, r, gone, inner: r.create("t.new", regions=gone.regions),
    "build in it": lambda p, r, gone, inner: (r.set_insertion_point_to_end(gone.regions[0].first), r.create("t.new")),
    "build beside it": lambda p, r, gone, inner: r.set_insertion_point_after(gone),
    "insert": lambda p, r, gone, inner: r.insert(gone),
    "set": lambda p, r, gone, inner: r.set_attr(gone, "n", integer(1)),
    "locate": lambda p, r, gone, inner: r.set_location(gone, None),
    "clone": lambda p, r, gone, inner: r.clone(gone),
    "unset": lambda p, r, gone, inner: r.unset_attr(gone, "n"),
    "move": lambda p, r, gone, inner: r.move_before(gone, p["root"]),
    "move beside it": lambda p, r, gone, inner: r.move_after(p["root"], gone),
    "inline": lambda p, r, gone, inner: r.inline(gone.regions[0], p["root"]),
}
# fmt: on


@pytest.mark.parametrize("listens", [True, False], ids=["heard", "unheard"])
@pytest.mark.parametrize("name", EDITS)
def test_edit(name, listens):
    before, edit, after, heard = EDITS[name]
    events = Events()
    p, rewriter = start(before, events if listens else None)
    edit(p, rewriter)
    p.expect(after)
    assert ", ".join(events.heard) == (heard if listens else "")
    assert rewriter._editor.record.changed


@pytest.mark.parametrize("name", EDITS)
def test_a_dry_run_stops_before_the_edit(name):
    before, edit, _, _ = EDITS[name]
    p, rewriter = start(before)
    assert rewriter.rehearse(lambda: edit(p, rewriter)) is True
    assert not rewriter._editor.record.changed
    p.expect(before)


def assert_untouched(p, rewriter, text):
    p.expect(text)
    assert rewriter.listener.heard == []
    assert not rewriter._editor.record.changed


@pytest.mark.parametrize("name", IDLE)
def test_an_edit_that_changes_nothing_is_no_change(name):
    text = "x = src; y = root(x) n=1"
    p, rewriter = start(text, Events())
    IDLE[name](p, rewriter)
    assert_untouched(p, rewriter, text)


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_edit_is_refused_before_it_starts(message):
    p, rewriter = start(NESTED, Events())
    with pytest.raises(RegraftError) as caught:
        REFUSED[message](p, rewriter)
    [error] = caught.value.diagnostics
    assert message in error.message.replace("'t.", "'")
    assert str(error.place) == "input:1:10"
    assert_untouched(p, rewriter, NESTED)


@pytest.mark.parametrize("name", STALE)
def test_an_erased_op_says_so(name):
    p, rewriter = start("g = gone { ^(i) inner }; y = root; use(y)")
    gone, inner = p["gone"], p["inner"]
    rewriter.erase(gone)
    with pytest.raises(RegraftError, match=r"'t\.(gone|inner)' has been erased"):
        STALE[name](p, rewriter, gone, inner)
    p.expect("y = root; use(y)")


@pytest.mark.parametrize("operand", ["i", "v"])
@pytest.mark.parametrize("replaces", [True, False])
def test_what_a_hoisted_op_uses_cannot_be_erased(operand, replaces):
    p, rewriter = start(f"root {{ ^(i) v = src; use({operand}) }}")
    rewriter.move_before(p["use"], p["root"])
    with pytest.raises(RegraftError, match=r"'t\.use' still uses a value from inside"):
        rewriter.replace(p["root"], []) if replaces else rewriter.erase(p["root"])
    assert not p["root"].erased


def test_a_replacement_may_not_come_to_use_itself():
    p, rewriter = start("func { x = root; y = wrap(x) }")
    with pytest.raises(RegraftError, match="would use its own result"):
        rewriter.replace(p["root"], [p.y])


def test_declared_attributes_become_properties():
    _, rewriter = start("root")
    op = rewriter.create("t.add", attributes={"flags": integer(1), "n": integer(2)})
    assert (op.properties, op.attributes) == ({"flags": integer(1)}, {"n": integer(2)})
    rewriter.unset_attr(op, "flags")
    rewriter.set_attr(op, "flags", integer(3))
    assert op.properties == {"flags": integer(3)}


def test_shared_attributes_are_never_changed():
    p, rewriter = start("root n=1")
    rewriter.set_attr(rewriter.insert(p["root"].clone()), "n", integer(2))
    p.expect("root n=2; root n=1")


def test_a_new_op_may_have_other_types_and_keeps_the_location():
    p, rewriter = start(FLAT)
    assert place_of(rewriter.create("t.new").location).column == 10
    new = rewriter.replace_with_new(p["root"], "t.new", [], [IntegerType(8)])
    assert [value.type for value in p["use"].operands] == [IntegerType(8)] * 2
    assert place_of(new.location).column == 10


def visible_from(op):
    values = []
    for around in (op, *op.ancestors()):
        if around.parent:
            earlier = [other for other in around.parent.ops if other.is_before(around)]
            values += [
                *around.parent.arguments,
                *(r for o in earlier for r in o.results),
            ]
    return values


def edit_at_random(module, rewriter, rng):
    """Make one edit that keeps definitions before their uses."""
    op = rng.choice([op for op in module.walk()[1:] if op.name != "t.end"] or [None])
    if op is None or rng.random() < 0.3:
        op, kind = rng.choice(module.walk()[1:]), "create"
    else:
        kind = rng.choice(
            [
                "replace",
                "new",
                "uses",
                "operands",
                "erase",
                "hoist",
                "clone",
                "inline",
                "take",
            ]
        )
    values = visible_from(op)

    def some(count):
        return rng.choices(values, k=count) if values else []

    rewriter.begin(None, op)
    if kind == "create":
        regions = [Region([Block([I32])])] if rng.random() < 0.3 else []
        for region in regions:
            region.first.append(Operation("t.end"))
        types = [I32] * rng.randrange(3)
        rewriter.create("t.loop", some(rng.randrange(4)), types, regions=regions)
    elif kind == "replace" and values:
        rewriter.replace(op, some(len(op.results)))
    elif kind == "new":
        rewriter.replace_with_new(op, "t.add", rng.choice([op.operands[:], some(3)]))
    elif kind == "uses" and values and op.results:
        rewriter.replace_uses(rng.choice(op.results), *some(1))
    elif kind == "operands":
        rewriter.set_operands(op, some(rng.randrange(4)))
    elif kind == "erase" and not any(result.uses for result in op.results):
        rewriter.erase(op)
    elif kind == "hoist" and not op.regions and op.parent_op is not module:
        if set(op.operands) <= set(visible_from(op.parent_op)):
            rewriter.move_before(op, op.parent_op)
    elif kind == "clone":
        rewriter.insert(op.clone())
    elif kind == "inline" and values and op.regions:
        rewriter.inline(op.regions[0], op, some(1), keep_last=True)
    elif kind == "take":
        types = [result.type for result in op.results]
        rewriter.replace(op, rewriter.create("t.loop", [], types, regions=op.regions))


@pytest.mark.parametrize("seed", range(12))
def test_random_edits_keep_the_ir_sound_whoever_listens(seed):
    outcomes = []
    for listener in (None, Events()):
        p, rewriter = start("x = src; y = root(x x); end", listener)
        rng, history = random.Random(seed), []
        for _ in range(80):
            edit_at_random(p.module, rewriter, rng)
            verify(p.module, DEFINITIONS)
            positions = {op: i for i, op in enumerate(p.module.walk())}
            record = rewriter._editor.record
            for ops in (record.touched, dict.fromkeys(record.released)):
                history.append([positions[op] for op in ops if not op.erased])
            record.clear()
        outcomes.append((print_ir(p.module), history))
    assert outcomes[0] == outcomes[1]
