"""The solver's meaning of each op, on seeded inputs, beside a model and mlir-runner."""

import random
from typing import NamedTuple

import pytest
import z3

from regraft.dsl import check
from regraft.dsl.prover.confirming import given, read
from regraft.dsl.prover.examples import bits_in
from regraft.dsl.prover.graph import Edge
from regraft.dsl.prover.matching import Subject
from regraft.dsl.prover.paths import Path
from regraft.dsl.prover.refinement import Execution
from regraft.dsl.prover.rewriting import Rewriting
from regraft.dsl.prover.signatures import SIGNATURES
from regraft.dsl.prover.solver import Solver, holds_in
from regraft.runtime import parse_ir, parse_type, print_ir
from regraft.runtime.support.diagnostics import Source
from tests.support import arith_model as model
from tests.support.arith_programs import draw, program
from tests.support.arith_running import calls, functions, run_natively

UNDEFINED = "undefined"


class Sample(NamedTuple):
    function: object
    arguments: list
    solved: object

    @property
    def name(self):
        return self.function.regions[0].blocks[0].ops[0].name

    @property
    def types(self):
        return list(map(str, self.function.get_attr("function_type").value.results))

    def __repr__(self):
        return f"{print_ir(self.function)} of {self.arguments} is {self.solved}"


@pytest.fixture(scope="module")
def arith():
    return check(
        Source('#include "std/arith.pdll"\nPattern => erase op<a.b>;', "a.pdll")
    )


def solve(arith, function, arguments):
    """The values that the prover gives a function's results, or `UNDEFINED`."""
    path = Path(Solver(60))
    builder = Rewriting(Subject(path, arith, arith.rules[0], (), parse_type("i1")))
    inputs = [Edge(value.type) for value in function.regions[0].blocks[0].arguments]
    data = {
        edge: given(None if x is None else model.to_bits(x, str(edge.type)), edge.type)
        for edge, x in zip(inputs, arguments, strict=True)
    }
    run = Execution(path, data)
    nodes, results = read(function, inputs, builder)
    anything = z3.Model()
    assert all(holds_in(anything, node.valid) for node in nodes)
    if holds_in(anything, run.undefined(nodes)):
        return UNDEFINED
    found = [(bits_in(anything, run.datum(r)), str(r.type)) for r in results]
    return [None if bits is None else model.from_bits(bits, t) for bits, t in found]


@pytest.fixture(scope="module")
def module():
    shapes = [
        f"{name.removeprefix('arith.')}({', '.join('xyz'[: len(signature.operands)])})"
        for name, signature in SIGNATURES.items()
    ]
    shapes += ["cmpi(x, y)", "cmpf(x, y)"] * 6
    shapes += [f"{op}_{flag}(x, y)" for op in model.WRAPPING for flag in ("nsw", "nuw")]
    shapes += ["shli_nsw(x, y)", "shli_nuw(x, y)", "trunci_nsw(x)", "trunci_nuw(x)"]
    shapes += [f"{op}_exact(x, y)" for op in ("divsi", "divui", "shrsi", "shrui")]
    return parse_ir(program(random.Random(7), [[s] for s in shapes * 8], forms=["{}"]))


@pytest.fixture(scope="module")
def samples(arith, module):
    chance, found = random.Random(8), []
    for function in functions(module):
        types = [str(a.type) for a in function.regions[0].blocks[0].arguments]
        for _ in range(5):
            arguments = [
                model.POISON if chance.random() < 0.04 else draw(t, chance)
                for t in types
            ]
            found.append(Sample(function, arguments, solve(arith, function, arguments)))
    return found


def test_every_op_of_arith_but_the_scaling_casts_has_a_meaning(arith):
    names = {name for name in arith.definitions if name.startswith("arith.")}
    assert names - SIGNATURES.keys() == {
        "arith.constant",
        "arith.scaling_extf",
        "arith.scaling_truncf",
    }


def test_poison_and_undefined_behaviour_are_the_models(samples):
    for sample in samples:
        try:
            expected = model.run(sample.function, sample.arguments)
        except model.UndefinedBehaviour:
            assert sample.solved == UNDEFINED, sample
            continue
        assert sample.solved != UNDEFINED, sample
        assert all(map(model.refines, sample.solved, expected)), sample
        # The model takes an open choice of zero or NaN for poison, and the solver picks.
        if sample.name != "arith.bitcast" and sample.types[0] not in model.FORMATS:
            assert sample.solved == expected, sample
    assert sum(sample.solved == UNDEFINED for sample in samples) > 20
    assert sum(sample.solved == [model.POISON] for sample in samples) > 200


def test_values_are_those_of_mlir_runner(samples, module, llvm):
    settled = [
        sample
        for sample in samples
        if sample.solved != UNDEFINED
        and model.POISON not in sample.arguments
        and model.POISON not in model.run(sample.function, sample.arguments)
    ]
    assert {sample.name for sample in settled} == SIGNATURES.keys()
    main = "".join(calls(sample.function, sample.arguments) for sample in settled)
    printed = iter(run_natively(llvm, module, main))
    for sample in settled:
        native = [model.from_bits(next(printed), type) for type in sample.types]
        assert repr(sample.solved) == repr(native), sample
