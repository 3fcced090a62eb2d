"""Inlining, dead symbols and common subexpressions keep what seeded programs compute."""

import random
import subprocess

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import apply_cse, apply_greedy, parse_ir, print_ir
from tests.support import loop_programs

TO_LLVM = [
    "--convert-linalg-to-loops",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
BINARY = "(i64, i64) -> i64"


def including(*names):
    return parse_rules("".join(f'#include "std/{name}.pdll"\n' for name in names))


@pytest.fixture(scope="module")
def passes():
    dialects = including("affine", "arith", "cf", "linalg", "memref", "scf")
    inline, dce = including("inline"), including("symbol_dce")
    both = including("arith", "scf", "inline", "symbol_dce")
    return {
        "cse": lambda module: apply_cse(module, dialects),
        "inline": lambda module: apply_greedy(module, inline),
        "symbol_dce": lambda module: apply_greedy(module, dce),
        "all": lambda module: apply_greedy(module, both, cse=True),
    }


def calling_program(chance, functions=6):
    """Functions that call earlier ones. Some branch, some loop, and one is dead."""
    out = loop_programs.Writer(chance)

    def compute(known, callees):
        for _ in range(3):
            a, b = chance.choice(known), chance.choice(known)
            text = f"arith.{chance.choice(['addi', 'subi', 'muli'])} {a}, {b} : i64"
            if callees and chance.random() < 0.4:
                text = f"func.call @f{chance.randrange(callees)}({a}, {b}) : {BINARY}"
            product = out.value(f"arith.muli {out.value(text)}, {known[-1]} : i64")
            known = [
                *known,
                out.value(f"arith.addi {product}, {out.value(text)} : i64"),
            ]
        return known

    for n in range(functions + 1):
        out.lines.append(f"func.func private @f{n}(%a: i64, %b: i64) -> i64 {{")
        known = ["%a", "%b"]
        if n % 3 == 1:
            test = out.value("arith.cmpi slt, %a, %b : i64")
            out.lines.append(f"cf.cond_br {test}, ^less, ^more\n^less:")
            out.lines.append(f"return {compute(known, n)[-1]} : i64\n^more:")
        elif n % 3 == 2:
            bounds = f"{out.index(0)} to {out.index(3)} step {out.index(1)}"
            loop = out.value(f"scf.for %i = {bounds} iter_args(%s = %a) -> i64 {{")
            out.lines.append(f"scf.yield {compute([*known, '%s'], n)[-1]} : i64 }}")
            known.append(loop)
        out.lines.append(f"return {compute(known, n)[-1]} : i64 }}")
    out.lines.append("func.func @main() -> i64 {")
    a, b = (
        out.value(f"arith.constant {2 * chance.getrandbits(40) + 1} : i64")
        for _ in "ab"
    )
    total = a
    for n in range(functions):
        part = out.value(f"func.call @f{n}({total}, {b}) : {BINARY}")
        total = out.value(f"arith.xori {total}, {part} : i64")
    return "\n".join([*out.lines, f"return {total} : i64 }}"])


def computed(llvm, text):
    command = [llvm.tool("mlir-runner"), "--entry-point-result=i64"]
    return int(
        subprocess.check_output(command, input=llvm.opt(text, *TO_LLVM).encode())
    )


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 5))]
)
@pytest.mark.parametrize("kind", ["calls", "affine", "linalg", "scf"])
def test_programs_compute_the_same(llvm, passes, kind, seed):
    chance = random.Random(seed)
    if kind == "calls":
        text = calling_program(chance)
    else:
        text = loop_programs.program(kind, chance) + "func.func private @unused()"
    text = llvm.opt(text, "--mlir-print-op-generic")
    expected = computed(llvm, text)
    for name, run in passes.items():
        module = parse_ir(text)
        assert run(module).changed, name
        assert computed(llvm, print_ir(module)) == expected, name


def link(n, visibility="private"):
    call = f'"func.call"() <{{callee = @f{n - 1}}}> : () -> () loc("call{n}")'
    body = call if n else '"t.work"() : () -> () loc("work")'
    return f""""func.func"() <{{sym_name = "f{n}", sym_visibility = "{visibility}",
      function_type = () -> ()}}> ({{ {body} "func.return"() : () -> () }}) : () -> ()\n"""


def test_inlined_ops_say_where_they_were_called(passes):
    module = parse_ir(link(0) + link(1) + link(2, "public"))
    passes["all"](module)
    _, _, work, _ = module.walk()
    assert 'callsite("work" at callsite("call1" at "call2"))' in str(work.location)


def test_each_link_of_a_long_chain_is_copied_once(workspace):
    text = "".join(map(link, range(1500))) + link(1500, "public")
    rules = '#include "std/inline.pdll"\n#include "std/symbol_dce.pdll"\n'
    workspace.write({"r.pdll": rules})
    command = ["apply", "r.pdll", "-", "--max-rewrites", "1510", "--print-locations"]
    status, out, err = workspace.regraft(*command, stdin=text)
    assert (status, err) == (0, "")
    assert (out.count("t.work"), out.count("func.func")) == (1, 1)


def test_the_budget_stops_calls_that_double_at_each_level(workspace):
    def doubling(n):
        call = f"call @f{n - 1}() : () -> ()\n"
        return f"func.func {'private' * (n < 40)} @f{n}() {{ {call * 2} return }}\n"

    text = "func.func private @f0()\n" + "".join(map(doubling, range(1, 41)))
    workspace.write({"r.pdll": '#include "std/inline.pdll"'})
    outcome = workspace.regraft("apply", "r.pdll", "-", "--max-rewrites", 5, stdin=text)
    assert "the rules need more than 5 rewrites" in outcome.err
