"""Python code that hands the rewriter the wrong thing gets an error at its own line."""

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import (
    ArrayAttr,
    Block,
    FunctionType,
    Operation,
    Region,
    RegraftError,
    StringAttr,
    UnitAttr,
    apply_conversion,
    apply_greedy,
    apply_one_shot,
    parse_ir,
    print_ir,
)

RULES = """
illegal op<t.root>;
Rewrite Edit(op: Op);
Pattern { let root = op<t.root>; rewrite root with { Edit(root); }; }
"""
INPUT = '%x = "t.src"() : () -> i32\n%y = "t.root"(%x) : (i32) -> i32'


def holding(op):
    block = Block()
    block.append(op)
    return Region([block])


# fmt: off
MISTAKES = {
    "attribute": (lambda r, op: r.create("t.a", attributes={"n": 7}), "7 is not an attribute"),
    "property": (lambda r, op: r.create("t.a", properties={"n": 7}), "7 is not an attribute"),
    "element": (lambda r, op: r.set_attr(op, "n", ArrayAttr([ArrayAttr([7])])), "ArrayAttr was given the wrong kind"),
    "text": (lambda r, op: r.set_attr(op, "n", StringAttr(7)), "StringAttr was given the wrong kind"),
    "inner type": (lambda r, op: r.create("t.a", [], [FunctionType([7], [])]), "FunctionType was given the wrong kind"),
    "key": (lambda r, op: r.create("t.a", properties={7: UnitAttr()}), "7 is not the name of an attribute"),
    "mapping": (lambda r, op: r.create("t.a", properties=[7]), "[7] does not map names"),
    "name": (lambda r, op: r.create(7), "7 is not the name of an op"),
    "operand": (lambda r, op: r.create("t.a", [7]), "7 is not a value"),
    "type": (lambda r, op: r.create("t.a", [], [7]), "7 is not a type"),
    "region": (lambda r, op: r.create("t.a", regions=[7]), "7 is not a region"),
    "successor": (lambda r, op: r.create("t.a", successors=[7]), "7 is not a block"),
    "location": (lambda r, op: r.create("t.a", location=7), "7 is not a location"),
    "fused location": (lambda r, op: r.create("t.a", location=(None, 7)), "7 is not a location"),
    "nested op": (lambda r, op: r.create("t.a", regions=[holding(Operation("t.b", [], [7]))]), "7 is not a type"),
    "block argument": (lambda r, op: r.create("t.a", regions=[Region([Block([7])])]), "7 is not a type"),
    "heir's property": (lambda r, op: r.replace_with_new(op, "t.a", [], properties={"n": 7}), "7 is not an attribute"),
    "heir's name": (lambda r, op: r.replace_with_new(op, 7, []), "7 is not the name of an op"),
    "heir's operand": (lambda r, op: r.replace_with_new(op, "t.a", [7]), "7 is not a value"),
    "heir's type": (lambda r, op: r.replace_with_new(op, "t.a", [], [7]), "7 is not a type"),
    "replacement": (lambda r, op: r.replace(op, [7]), "7 is not a value"),
    "inserted thing": (lambda r, op: r.insert(7), "7 is not an op"),
    "inserted op": (lambda r, op: r.insert(Operation("t.a", attributes={"n": 7})), "7 is not an attribute"),
    "inlined op": (lambda r, op: r.inline(holding(Operation(7)), op), "7 is not the name of an op"),
    "inlined blocks": (lambda r, op: r.inline_region_before(holding(Operation(7)), op.parent), "7 is not the name of an op"),
    "set attribute": (lambda r, op: r.set_attr(op, "n", 7), "7 is not an attribute"),
    "set key": (lambda r, op: r.set_attr(op, 7, UnitAttr()), "7 is not the name of an attribute"),
    "unset key": (lambda r, op: r.unset_attr(op, 7), "7 is not the name of an attribute"),
    "set operand": (lambda r, op: r.set_operands(op, [7]), "7 is not a value"),
    "constant": (lambda r, op: r.constant(7), "7 is not an attribute"),
    "constant's type": (lambda r, op: r.constant(UnitAttr(), 7), "7 is not a type"),
    "erased thing": (lambda r, op: r.erase(7), "7 is not an op"),
    "anchor": (lambda r, op: r.move_before(op, 7), "7 is not an op"),
    "insertion point": (lambda r, op: r.set_insertion_point_to_end(7), "7 is not a block"),
    "new argument": (lambda r, op: r.add_argument(op.parent, 7), "7 is not a type"),
    "exit": (lambda r, op: exec("raise SystemExit(0)"), "tried to exit the program"),
}
# fmt: on


@pytest.mark.parametrize("drive", [apply_greedy, apply_conversion, apply_one_shot])
@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_refused_where_it_is_made(name, drive):
    mistake, message = MISTAKES[name]
    module = parse_ir(INPUT)
    before = print_ir(module)
    with pytest.raises(RegraftError) as caught:
        drive(module, parse_rules(RULES).with_natives({"Edit": mistake}))
    (error,) = caught.value.diagnostics
    assert message in error.message
    line = __file__, mistake.__code__.co_firstlineno
    assert line in [note.place[:2] for note in error.notes if note.place]
    assert print_ir(module) == before
