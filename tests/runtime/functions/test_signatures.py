"""Removing and adding operands, results and arguments. MLIR must accept each result."""

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import (
    Rewriter,
    apply_greedy,
    functions as fn,
    parse_ir,
    print_ir,
    verify,
)
from regraft.runtime.rewrite.rules import Undefined
from tests.support.rewriting import I32, Program
from tests.test_docs import ROOT, blocks_of


def branches(*kept):
    """A function whose loop block has the arguments `a` and `b` that are `kept`."""
    types = ", ".join("i32" for _ in kept)
    given = ", ".join({"a": "%x", "b": "%y"}[name] for name in kept)
    own = ", ".join(f"%{name}" for name in kept)
    return f"""func.func @f(%c: i1, %x: i32, %y: i32) -> i32 {{
      cf.cond_br %c, ^loop({given} : {types}), ^loop({given} : {types})
    ^loop({", ".join(f"%{name}: i32" for name in kept)}):
      cf.switch %b : i32, [default: ^loop({own} : {types}), 1: ^end(%b : i32),
                           2: ^loop({own} : {types})]
    ^end(%r: i32):
      return %r : i32
    }}"""


def remove_outputs(ops, r):
    fn.remove_outputs(r, ops["func"], [0])
    fn.remove_results(r, ops["call"], [0])


def add_to_signature(ops, r):
    fn.add_outputs(r, ops["func"], [I32])
    added = fn.add_inputs(r, ops["func"], [I32])
    r.set_operands(ops["return"], [*ops["return"].operands, *added])


def regroup(ops, r):
    c, x = ops["cond_br"].operands
    fn.add_arguments(r, ops["cond_br"].successors[1], [I32])
    fn.rebuild_groups(r, ops["cond_br"], [[c], [x], [x]], [])
    r.erase(ops["cond_br"])


CALLED = """func.func @f(%x: i8, %y: i32) -> ({0}) {{ return {1} }}
func.func @g(%x: i8, %y: i32) -> i32 {{
  {2} = call @f(%x, %y) : (i8, i32) -> ({3})
  return %r : i32
}}"""
FORK = """func.func @f(%c: i1, %x: i32) {{
  cf.cond_br %c, ^a(%x : i32), ^b{0}
^a(%y: i32): return
^b{1}: return
}}"""
CASES = {
    "block arguments": (
        branches("a", "b"),
        lambda ops, r: fn.remove_arguments(r, ops["switch"].parent, [0]),
        branches("b"),
    ),
    "outputs": (
        CALLED.format("i8 {t.a}, i32 {t.b}", "%x, %y : i8, i32", "%q, %r", "i8, i32"),
        remove_outputs,
        CALLED.format("i32 {t.b}", "%y : i32", "%r", "i32"),
    ),
    "more inputs and outputs": (
        "func.func @f(%x: i8 {t.a}) -> (i8 {t.b}) { return %x : i8 }",
        add_to_signature,
        "func.func @f(%x: i8 {t.a}, %y: i32) -> (i8 {t.b}, i32) { return %x, %y : i8, i32 }",
    ),
    "groups": (FORK.format("", ""), regroup, FORK.format("(%x : i32)", "(%z: i32)")),
}


def start(text):
    module, rewriter = parse_ir(text), Rewriter()
    ops = {op.name.partition(".")[2]: op for op in reversed(module.walk())}
    rewriter.begin(None, module.walk()[2] if "cond_br" not in ops else ops["cond_br"])
    return module, ops, rewriter


def edited(name):
    before, edit, _ = CASES[name]
    module, ops, rewriter = start(before)
    edit(ops, rewriter)
    verify(module, thorough=True)
    return module


@pytest.mark.parametrize("name", CASES)
def test_edit(name, assert_same_ir):
    assert_same_ir(edited(name), CASES[name][2])


@pytest.mark.parametrize("name", CASES)
def test_mlir_accepts_the_edit(name, llvm):
    assert llvm.opt(print_ir(edited(name))) == llvm.opt(CASES[name][2])


def test_the_rules_of_the_manual_leave_mlir_nothing_to_remove(llvm):
    blocks = blocks_of(ROOT / "docs" / "symbols.md")
    files = {options.get("file"): text for _, _, options, text in blocks}
    module = parse_ir(files["unused.mlir"])
    applied = apply_greedy(module, parse_rules(files["unused.pdll"])).applied
    assert set(applied) == {"DropIterArg", "DropIfResult", "DropArgument"}
    assert llvm.opt(print_ir(module)) == llvm.opt(print_ir(module), "-canonicalize")


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (
            lambda ops, r: fn.remove_arguments(r, ops["switch"].parent, [1]),
            "still used",
        ),
        (lambda ops, r: fn.remove_inputs(r, ops["func"], [0]), "still used"),
        (lambda ops, r: fn.remove_operands(r, ops["return"], [-1]), "positions"),
        (lambda ops, r: fn.rebuild(r, ops["cond_br"], [], []), "no longer fit"),
        (lambda ops, r: fn.rebuild_groups(r, ops["switch"], [[], [], []], []), "fit"),
        (lambda ops, r: fn.add_inputs(r, ops["return"], []), "function type"),
    ],
)
def test_what_does_not_apply_edits_nothing(edit, reason, assert_same_ir):
    module, ops, rewriter = start(branches("a", "b"))
    with pytest.raises(Undefined, match=reason):
        edit(ops, rewriter)
    assert_same_ir(module, branches("a", "b"))


def test_an_unknown_branch_keeps_its_block_arguments():
    p = Program("func { x = src; jump(x) -> next; ^next(a) ret }")
    with pytest.raises(Undefined, match="not known what"):
        fn.remove_arguments(Rewriter(), p.a.block, [0])
