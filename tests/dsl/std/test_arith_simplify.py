"""std/arith_simplify.pdll keeps the meaning of random programs, and each rule fires."""

import random
import re
from contextlib import suppress

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import (
    Fold,
    Pattern,
    apply_greedy,
    apply_to_ops,
    parse_ir,
    print_ir,
    verify,
)
from tests.support import arith_model as model
from tests.support.arith_programs import draw, program
from tests.support.arith_running import calls, functions, run_natively
from tests.support.arith_shapes import FOLDABLE, SINGLE_OPS


@pytest.fixture(scope="module")
def rules():
    warnings = []
    text = '#include "std/arith_simplify.pdll"'
    loaded = parse_rules(text, on_warning=warnings.append)
    assert warnings == []
    return loaded


def trials(function, chance, count):
    """Arguments on which the function is defined, each with its results."""
    types = [model.element_of(a.type) for a in function.regions[0].blocks[0].arguments]
    for _ in range(count if types else 1):
        arguments = [draw(type, chance) for type in types]
        with suppress(model.UndefinedBehaviour):
            yield arguments, model.run(function, arguments)


def simplified(text, rules, chance, order="top-down"):
    """Simplify `text`, and hold each function to its meaning. Gives the rules used."""
    original, module = parse_ir(text), parse_ir(text)
    result = apply_greedy(module, rules, order=order)
    assert result.converged
    verify(module)
    for old, new in zip(functions(original), functions(module), strict=True):
        for arguments, expected in trials(old, chance, 5):
            found = model.run(new, arguments)
            same = all(map(model.refines, found, expected))
            assert same, (print_ir(old), print_ir(new), arguments, found, expected)
    return set(result.applied)


def test_every_rule_fires_and_refines(rules):
    chance, shapes = random.Random(1), FOLDABLE * 3
    idle = [rule for rule in rules if isinstance(rule, Fold | Pattern)]
    for _ in range(40):
        text = program(chance, [[shape] for shape in shapes], slips=0.05)
        fired = simplified(text, rules, chance)
        idle = [rule for rule in idle if rule.name not in fired]
        if not idle:
            break
        roots = tuple(name.split(".")[1] for rule in idle for name in rule.roots)
        shapes = [shape for shape in FOLDABLE if shape.startswith(roots)]
    assert [rule.name for rule in idle] == []


def test_flags_and_shift_counts_get_more_trials(rules):
    chance = random.Random(4)
    tricky = [[shape] for shape in FOLDABLE if re.search(r"_n|_exa|, s\)", shape)]
    fired = simplified(program(chance, tricky * 60, ["{}"]), rules, chance)
    assert {"CancelSignedFactor", "ReduceMulToShift", "MergeAdds"} <= fired


def long_bodies(chance, count, length):
    return [chance.choices(FOLDABLE + SINGLE_OPS, k=length) for _ in range(count)]


@pytest.mark.parametrize("order", ["top-down", "bottom-up"])
def test_rules_work_together(rules, order):
    chance = random.Random(order)
    text = program(chance, long_bodies(chance, 40, 20), slips=0.1)
    assert len(simplified(text, rules, chance, order)) > 100


@pytest.mark.parametrize("name", model.INTEGER_OPS)
def test_rules_end_on_a_chain_that_is_not_folded_yet(rules, name):
    chance = random.Random(name)
    text = program(chance, [[f"{name}({name}(c, c), c)"]] * 8)
    module = parse_ir(text)
    last = [f.regions[0].blocks[0].ops[-2] for f in functions(module)]
    assert apply_to_ops(last, rules).converged


def test_mlir_runs_both_to_the_same_results(rules, llvm):
    chance = random.Random(2)
    text = program(chance, long_bodies(chance, 60, 6), forms=["{}"], slips=0.05)
    original, module = parse_ir(text), parse_ir(text)
    apply_greedy(module, rules)
    main, expected = "", []
    for function in functions(original):
        types = map(str, function.get_attr("function_type").value.results)
        for arguments, results in list(trials(function, chance, 8))[:1]:
            main += calls(function, arguments)
            expected += zip(results, types, strict=True)
    assert sum(value is not model.POISON for value, _ in expected) > 200
    for version in (original, module):
        printed = run_natively(llvm, version, main)
        for bits, (value, type) in zip(printed, expected, strict=True):
            assert model.refines(model.from_bits(bits, type), value)


def test_mlir_accepts_what_the_rules_build(rules, llvm):
    module = parse_ir(program(random.Random(3), [[shape] for shape in FOLDABLE * 2]))
    apply_greedy(module, rules)
    assert llvm.opt(print_ir(module)).count("func.func") == 2 * len(FOLDABLE)


LEFT_ALONE = {
    "a scalar condition among vectors": """
        %a = arith.constant dense<1> : vector<2xi8>
        %b = arith.constant dense<0> : vector<2xi8>
        %r = arith.select %c, %a, %b : vector<2xi8>
        "a.use"(%r) : (vector<2xi8>) -> ()""",
    "constants that are not splats": """
        %a = arith.constant dense<[1, 2]> : vector<2xi8>
        %b = arith.constant dense<[4, 0]> : vector<2xi8>
        %0 = arith.cmpi slt, %a, %b : vector<2xi8>
        %1 = arith.muli %a, %b : vector<2xi8>
        "a.use"(%0, %1) : (vector<2xi1>, vector<2xi8>) -> ()""",
    "a constant of unknown shape": """
        %t = "a.make"() : () -> tensor<?xi8>
        %r = arith.subi %t, %t : tensor<?xi8>
        "a.use"(%r) : (tensor<?xi8>) -> ()""",
    "a shared negation that picks the sign of a zero": """
        %a = "a.make"() : () -> f32
        %n = arith.negf %a fastmath<nsz> : f32
        %r = arith.subf %n, %n : f32
        "a.use"(%r) : (f32) -> ()""",
    "a rounding mode": """
        %a = arith.constant 0.1 : f64
        %r = arith.truncf %a downward : f64 to f32
        "a.use"(%r) : (f32) -> ()""",
}


@pytest.mark.parametrize("case", LEFT_ALONE)
def test_left_alone(rules, llvm, case):
    text = f"func.func @f(%c: i1) {{{LEFT_ALONE[case]}\nreturn\n}}"
    module = parse_ir(llvm.opt(text, "--mlir-print-op-generic"))
    assert apply_greedy(module, rules).applied == {}


@pytest.mark.parametrize("shape", ["vector<[4]x{}>", "tensor<0x{}>", "tensor<{}>"])
def test_constants_of_odd_shapes_do_not_swap_forever(rules, shape):
    type, test = shape.format("i8"), shape.format("i1")
    module = parse_ir(f"""
        %a = "arith.constant"() <{{value = dense<1> : {type}}}> : () -> {type}
        %b = "arith.constant"() <{{value = dense<2> : {type}}}> : () -> {type}
        %r = "arith.cmpi"(%a, %b) <{{predicate = 2}}> : ({type}, {type}) -> {test}
        "a.use"(%r) : ({test}) -> ()""")
    assert apply_greedy(module, rules).converged


def test_rules_are_documented_and_need_no_native_code(checkout):
    for path in (checkout / "dsl" / "std" / "simplify").iterdir():
        text = path.read_text()
        assert "[{" not in text
        above = re.findall(r"(?m)^ *(.*)\n *(?:Pattern|Fold) ", text)
        assert [line for line in above if not line.startswith("/// ")] == []
