"""Runs the generated rule on a counterexample, to confirm that the fault is real."""

from __future__ import annotations

from collections.abc import Sequence

import z3

from regraft.dsl.prover.arith import Datum
from regraft.dsl.prover.attributes import Attr, Number
from regraft.dsl.prover.examples import Example, bits_in, spell
from regraft.dsl.prover.graph import Edge, OpNode
from regraft.dsl.prover.logic import both, every, formula, negation
from regraft.dsl.prover.refinement import Comparison, Execution
from regraft.dsl.prover.rewriting import Rewriting
from regraft.dsl.prover.solver import Model, holds_in
from regraft.runtime import functions as fn
from regraft.runtime.drivers.folding import apply_fold
from regraft.runtime.ir import Operation
from regraft.runtime.ir.attributes import Attribute, DenseElementsAttr
from regraft.runtime.ir.types import Type
from regraft.runtime.rewrite.rewriter import Rewriter
from regraft.runtime.rewrite.rules import Fold, Pattern
from regraft.runtime.rewrite.ruleset import RuleSet
from regraft.runtime.support.diagnostics import RegraftError
from regraft.runtime.text import parse_ir, print_ir


def confirm(example: Example, rules: RuleSet, builder: Rewriting) -> list[str] | None:
    """Lines that show the old and the new result, or None if the fault is not real.

    `rules` holds just the rule that is being verified.
    """
    before, after = (parse_ir(example.text).walk()[1] for _ in range(2))
    if not _fires(rules, after):
        return None
    inputs = [Edge(value.type) for value in before.regions[0].blocks[0].arguments]
    data = [
        given(bits, v.type) for v, bits in zip(inputs, example.arguments, strict=True)
    ]
    run = Execution(builder.path, dict(zip(inputs, data, strict=True)))
    (old_ops, old), (new_ops, new) = (read(f, inputs, builder) for f in (before, after))
    comparison = Comparison(run, old_ops, new_ops, list(zip(old, new, strict=True)))
    wrong, free = formula(comparison.wrong()), comparison.free_choices()
    elsewhere = run.undefined(read(before, inputs, builder, lane=-1)[0])
    query = both(z3.ForAll(free, wrong) if free else wrong, negation(elsewhere))
    answer, model = builder.path.solver.check(z3.simplify(formula(query)))
    if answer != "sat":
        return None
    root = [index for index, value in enumerate(old) if value.node is old_ops[-1]]
    original = _spelled(model, run, [old[index] for index in root])
    if comparison.fault or not holds_in(model, every(node.valid for node in new_ops)):
        rewritten = f"invalid IR: {comparison.fault or 'an attribute is out of range'}"
    elif holds_in(model, run.undefined(new_ops)):
        rewritten = "undefined behaviour"
    else:
        rewritten = _spelled(model, run, [new[index] for index in root])
    return [f"original: {original}", f"rewritten: {rewritten}"]


def _fires(rules: RuleSet, function: Operation) -> bool:
    (rule,) = (rule for rule in rules if isinstance(rule, Pattern | Fold))
    root, text = function.regions[0].blocks[0].ops[-2], print_ir(function)
    rewriter = Rewriter(rules)
    rewriter.begin(rule, root)
    try:
        if isinstance(rule, Fold):
            apply_fold(rule, root, rewriter)
        else:
            rule.match_and_rewrite(root, rewriter)
    except RegraftError:
        return False
    return print_ir(function) != text


def given(bits: int | None, type: Type) -> Datum:
    """An argument with the pattern `bits`, or poison for None."""
    element = fn.scalar_type(type)
    number = Number.of_bits(element, z3.BitVecVal(bits or 0, fn.width(element)))
    return Datum(number.bits, number.real, bits is None)


def read(
    function: Operation, inputs: Sequence[Edge], builder: Rewriting, lane: int = 0
) -> tuple[list[OpNode], list[Edge]]:
    """The ops of a function of one block, for one element, and what it returns."""
    block = function.regions[0].blocks[0]
    edges = dict(zip(block.arguments, inputs, strict=True))
    *ops, end = block.ops
    nodes = []
    for op in ops:
        named = {
            n: _in_lane(a, lane) for n, a in {**op.attributes, **op.properties}.items()
        }
        operands = [edges[operand] for operand in op.operands]
        nodes.append(
            builder.create(op.name, operands, named, fn.types_of([*op.results]))
        )
        edges.update(zip(op.results, nodes[-1].results, strict=True))
    return nodes, [edges[operand] for operand in end.operands]


def _in_lane(attr: Attribute, lane: int) -> Attr | None:
    if not isinstance(attr, DenseElementsAttr) or fn.is_splat(attr):
        return attr
    bits = given(fn.bits(fn.elements(attr)[lane]), attr.type)
    return Number(attr.type, bits.bits, bits.real, splat=False, rest=z3.BitVecVal(0, 1))


def _spelled(model: Model, run: Execution, values: Sequence[Edge]) -> str:
    spelled = [
        spell(bits_in(model, run.datum(v)), v.type) for v in dict.fromkeys(values)
    ]
    return ", ".join(spelled) or "nothing that is used"
