"""Huge, deep and unclosed input, in a process with a cap on its memory and its time.

At these sizes, anything quadratic or exponential runs into a cap.
"""

import re
import resource
import subprocess
import sys

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import (
    apply_conversion,
    apply_greedy,
    apply_one_shot,
    apply_walk,
    parse_ir,
    print_ir,
    run_transform,
    verify,
)

N = 200_000
DEEP = "nested more than 100 deep"
TERMS = "attributes and types nest at most 1000 deep"
ATTRIBUTE = '"a.b"() {a = '


def doubling(first, following, last):
    return first + "".join(following.format(n + 1, n) for n in range(60)) + last


RULES = {
    "string": ('"' + "\\" * N, "this string has no closing"),
    "code": ("[{" * N, "this code block has no closing"),
    "brackets": ("Function F() => " + "(" * N, DEEP),
    "signs": ("Function F() => " + "-" * N + "1;", DEEP),
    "sums": ("Function F() => " + "1 + " * N + "1;", DEEP),
    "number": ("Function F() => " + "9" * N + ";", "longer than 1,000 characters"),
    "literal": ('Function F() => attr<"' + "[" * N + '">;', TERMS),
    "forms": (
        (
            "Op t.a(a: Value, b: Value) -> (r: Type) with commutative;\n"
            f"Pattern with commutative => erase {'op<t.a>(_: Value, ' * 30}_: Value{')' * 30};"
        ),
        "more than 1,024 commuted or alternative forms",
    ),
    "helpers": (
        doubling(
            "Constraint C0(x: Value) => is_unused(x);",
            "Constraint C{0}(x: Value) {{ C{1}(x); C{1}(x); }}",
            "Pattern { let r = op<a.b>(x: Value); C60(x); erase r; }",
        ),
        "more than 4000 parts",
    ),
    "functions": (
        doubling("Function F0() => 1;", "Function F{0}() => F{1}() + F{1}();", ""),
        "more than 100,000 steps",
    ),
}
IR = {
    "string": ('"' + "\\" * N, "this string is not closed"),
    "operands": ('"a.b"(' + "%a, " * N, "expected a value"),
    "one line": ('"a.b"() : () -> () ' * (N // 10) + "?", "expected an op"),
    "regions": ('"a.b"() ({' * N, "regions nest at most 1000 deep"),
    "arrays": (ATTRIBUTE + "[" * N, TERMS),
    "locations": ('"a.b"() : () -> () loc(' + '"a"(' * N, TERMS),
    "affine": (ATTRIBUTE + "affine_map<(d) -> (" + "(" * N, TERMS),
    "dialect": (ATTRIBUTE + "#a.b" + "<" * N, "this '<' is not closed"),
    "digits": (ATTRIBUTE + "9" * N + "} : () -> ()", "at most 100000 digits"),
    "width": (ATTRIBUTE + "1 : i99999999999} : () -> ()", "0 to 16777215 bits"),
    "results": (
        '%a:99999999999 = "a.b"() : () -> ()',
        "this names 99999999999 results",
    ),
    "custom": ("func.func @f() {" + "scf.execute_region {" * N, "nests too deeply"),
}


def capped(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    command = [sys.executable, "-m", "regraft.cli", *arguments]
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)


def assert_refused(done, file, message):
    assert (done.returncode, done.stdout) == (1, "")
    assert re.match(rf"{file}:\d+:\d+: error: .*{re.escape(message)}", done.stderr)


@pytest.mark.parametrize("case", RULES)
def test_rules_are_refused(workspace, case):
    text, message = RULES[case]
    workspace.write({"r.pdll": text})
    assert_refused(capped("check", "r.pdll"), "r.pdll", message)


@pytest.mark.parametrize("case", IR)
def test_ir_is_refused(workspace, case):
    text, message = IR[case]
    workspace.write({"r.pdll": "", "i.mlir": text})
    assert_refused(capped("apply", "r.pdll", "i.mlir"), "i.mlir", message)


def test_what_is_huge_only_if_spelled_out_passes_through(workspace):
    aliases = doubling("#a0 = [1]\n", "#a{0} = [#a{1}, #a{1}]\n", "")
    splat = "dense<1> : tensor<99999999999x99999999999xi8>"
    op = f"{ATTRIBUTE}#a60, b = {splat}}} : () -> ()"
    workspace.write({"r.pdll": "", "i.mlir": aliases + op})
    assert op in capped("apply", "r.pdll", "i.mlir").stdout


NESTED_RULES = """
illegal dialect high;
legal dialect low;
convert type<"index"> to type<"i64">;
Pattern => replace op<high.loop> regions(body: Region) with op<low.loop> regions(body);
Pattern => replace op<high.use>(x: Value) with op<low.use>(x);
"""
SCHEDULE = f"""
Rules Lower {{ {NESTED_RULES} }}
TransformOp my.main(root: Ops) with modifies_payload {{ apply Lower to root; }}
"""


@pytest.mark.parametrize(
    "driver",
    [apply_greedy, apply_walk, apply_conversion, apply_one_shot, run_transform],
)
def test_regions_nested_to_the_limit_are_rewritten(driver):
    level = (
        '"high.loop"() ({{\n^bb0(%i{0}: index):\n"high.use"(%i{0}) : (index) -> ()\n'
    )
    module = parse_ir(
        "".join(map(level.format, range(1000))) + "}) : () -> ()\n" * 1000
    )
    driver(module, parse_rules(SCHEDULE if driver is run_transform else NESTED_RULES))
    verify(module)
    text = print_ir(module.clone())
    assert (text.count('"low.'), text.count("index")) == (2000, 0)
