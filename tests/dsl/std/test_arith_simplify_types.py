"""std/arith_simplify.pdll builds valid IR from any type that arith's verifier allows."""

import random
import re
import subprocess

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import apply_greedy, parse_ir, print_ir
from tests.support.arith_programs import Function
from tests.support.arith_shapes import FOLDABLE

FORMS = [
    "{}",
    "vector<{}>",
    "vector<2x[4]x{}>",
    "tensor<{}>",
    "tensor<0x{}>",
    "tensor<4x{}>",
    'tensor<4x{}, "encoded">',
    "tensor<?x{}>",
    "tensor<*x{}>",
    "memref<4x{}>",
]
_WIDE = r"(?<![a-wyz])i(8|16|32|64)\b"
# Each takes the text of a function to one with other element types.
ELEMENTS = {
    "usual": lambda text: text,
    "signed": lambda text: re.sub(_WIDE, r"si\1", text),
    "unsigned": lambda text: re.sub(_WIDE, r"ui\1", text),
    "index": lambda text: re.sub(_WIDE, "index", text),
    "rare": lambda text: re.sub(r"(i8|i64|f16|f64)\b", lambda t: _RARE[t[0]], text),
}
_RARE = {"i8": "i11", "i64": "i128", "f16": "f8E4M3FN", "f64": "f128"}


@pytest.fixture(scope="module")
def rules():
    return parse_rules('#include "std/arith_simplify.pdll"')


def function_for(shape, form, elements, chance):
    function = Function(chance, form)
    function.add(shape)
    text = ELEMENTS[elements](function.text("f"))
    return re.sub(r"(predicate = \d+) : \w+", r"\1", text)


def accepted(llvm, functions):
    """The modules, one for each function, that mlir-opt has no complaint about."""
    # Without a rank, mlir-opt may crash on a constant, a bitcast or an invalid cast.
    unranked = re.compile(r"(dense<|bitcast).*<\*|cast.*\*xindex.*xindex")
    functions = [text for text in functions if not unranked.search(text)]
    done = subprocess.run(
        [llvm.tool("mlir-opt"), "--split-input-file", "--mlir-print-op-generic"],
        input="// -----\n".join(functions),
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode in (0, 1), done.stderr[-2000:]
    return [text for text in done.stdout.split("// -----\n") if text.strip()]


def rules_fired(llvm, rules, functions):
    """Simplify each function that is valid, and have mlir-opt verify the results."""
    fired, results = set(), []
    for text in accepted(llvm, functions):
        module = parse_ir(text)
        result = apply_greedy(module, rules)
        assert result.converged, text
        fired.update(result.applied)
        results.append(print_ir(module))
    llvm.opt("\n// -----\n".join(results), "--split-input-file")
    return fired


@pytest.mark.parametrize("form", FORMS)
def test_every_expression_in_each_shape(llvm, rules, form):
    chance = random.Random(form)
    functions = [
        function_for(shape, form, elements, chance)
        for shape in FOLDABLE
        for elements in ("usual", chance.choice(["index", "rare"]))
    ]
    assert len(rules_fired(llvm, rules, functions)) > (2 if "memref" in form else 50)


@pytest.mark.parametrize("elements", ["signed", "unsigned"])
def test_every_expression_with_a_sign(llvm, rules, elements):
    """MLIR allows these types in few ops but `select`, so that is tried in every shape."""
    chance = random.Random(elements)
    functions = [
        function_for(shape, form, elements, chance)
        for shape in FOLDABLE
        for form in (FORMS * 4 if shape.startswith("select") else ["tensor<4x{}>"])
    ]
    fired = rules_fired(llvm, rules, functions)
    assert {"FoldSelect", "DropSelectOfSame", "SwapSelectSides"} <= fired


@pytest.mark.parametrize(
    ("element", "rule_applies"), [("i8", 1), ("si8", 0), ("ui8", 0)]
)
def test_only_a_signless_choice_becomes_an_extension(rules, element, rule_applies):
    type = f"vector<2x{element}>"
    module = parse_ir(f"""
        %c = "a.make"() : () -> vector<2xi1>
        %a = "arith.constant"() <{{value = dense<1> : {type}}}> : () -> {type}
        %b = "arith.constant"() <{{value = dense<0> : {type}}}> : () -> {type}
        %r = "arith.select"(%c, %a, %b) : (vector<2xi1>, {type}, {type}) -> {type}
        "a.use"(%r) : ({type}) -> ()""")
    apply_greedy(module, rules)
    assert print_ir(module).count("arith.extui") == rule_applies
