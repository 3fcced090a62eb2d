"""examples/tensor_language compiles programs that print the right numbers, or says why not."""

import random
import subprocess
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

from regraft.codegen import load_rules
from regraft.runtime import RegraftError, parse_ir, print_ir, run_transform, verify
from tests.support import plain_arrays
from tests.support.array_programs import Program

FOLDER = Path(__file__).parents[2] / "examples/tensor_language"
PROGRAM = (FOLDER / "program.mlir").read_text()
STAGES = ["inline", "shapes", "simplify", "buffers", "loops", "llvm"]


@pytest.fixture(scope="module")
def compiled():
    rules = load_rules(FOLDER / "rules.pdll", on_warning=pytest.fail)

    def compile_to(text, last=None):
        module = parse_ir(text)
        for stage in STAGES[: STAGES.index(last) + 1] if last else ["main"]:
            run_transform(module, rules, entry_point=f"arr.{stage}")
            verify(module)
        return module

    return compile_to


def execute(llvm, text):
    command = [llvm.tool("mlir-runner"), "--entry-point-result=void"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def main(*lines, functions=""):
    """A program whose `main` starts on line 2, with `lines` from line 3 on."""
    body = "\n".join(lines)
    return f"!T = tensor<*xf64>\nfunc.func @main() {{\n{body}\nreturn }}\n{functions}"


def constant(name, sizes, value="1.0"):
    return op(name, "constant", attributes=f"value = dense<{value}> : tensor<{sizes}>")


def op(name, kind, *operands, attributes=""):
    types = ", ".join(["!T"] * len(operands))
    return f'{name} = "arr.{kind}"({", ".join(operands)}) {{{attributes}}} : ({types}) -> !T'


def show(name):
    return f'"arr.print"({name}) : (!T) -> ()'


def count(module, name):
    return sum(op.name == name for op in module.walk())


def test_the_command_gives_a_program_that_runs(workspace, llvm):
    status, out, err = workspace.regraft(
        "transform", FOLDER / "rules.pdll", FOLDER / "program.mlir", "--generic"
    )
    assert (status, err) == (0, "")
    assert execute(llvm, out) == "8 4\n4 8\n5 15 13\n15 45 39\n13 39 41\n"


def test_only_llvm_is_left(compiled):
    assert {op.dialect for op in compiled(PROGRAM).walk()[1:]} == {"llvm"}


def test_repeated_work_is_done_once(compiled):
    before, after = (compiled(PROGRAM, stage) for stage in ["shapes", "simplify"])
    assert [count(m, "arr.sum") for m in (before, after)] == [2, 1]
    assert [count(m, "arr.transpose") for m in (before, after)] == [3, 2]


def test_each_buffer_is_freed(compiled):
    module = compiled(PROGRAM, "buffers")
    assert count(module, "memref.dealloc") == count(module, "memref.alloc") > 0


@pytest.mark.parametrize(
    "seed",
    [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 30))],
)
def test_seeded_programs_print_the_right_numbers(compiled, llvm, seed):
    arrays = import_module("numpy") if seed % 2 and find_spec("numpy") else plain_arrays
    program = Program(random.Random(seed), arrays)
    for rank in range(5):
        program.chain(rank, 6)
    lines = execute(llvm, print_ir(compiled(program.text()))).splitlines()
    for line, row in zip(lines, program.printed, strict=True):
        assert list(map(float, line.split(" "))) == pytest.approx(
            row, rel=1e-9, abs=1e-9
        )


def test_millions_of_elements(compiled, llvm):
    text = main(
        constant("%a", "2000x1xf64", "0.5"),
        constant("%b", "1000xf64", [float(i) for i in range(1000)]),
        op("%c", "mul", "%a", "%b"),
        op("%d", "transpose", "%c", attributes="order = array<i64: 1, 0>"),
        op("%e", "reshape", "%d", attributes="sizes = array<i64: -1>"),
        op("%f", "sum", "%e", attributes="axis = 0"),
        show("%f"),
    )
    assert execute(llvm, print_ir(compiled(text))) == f"{1000 * sum(range(1000))}\n"


def test_special_numbers(compiled, llvm):
    text = main(
        constant("%a", "2xf64", "[0.0, -0.0]"),
        constant("%one", "f64"),
        op("%b", "reshape", "%a", attributes="sizes = array<i64: 2, 1>"),
        op("%c", "div", "%one", "%b"),
        show("%a"),
        show("%c"),
    )
    assert execute(llvm, print_ir(compiled(text))) == "0 -0\ninf\n-inf\n"


@pytest.mark.parametrize("use", [show("%r"), ""], ids=["printed", "unused"])
@pytest.mark.parametrize(
    ("kind", "operands", "attributes"),
    [
        ("add", "%a %b", ""),
        ("matmul", "%a %a", ""),
        ("matmul", "%b %a", ""),
        ("transpose", "%a", "order = array<i64: 0, 0>"),
        ("transpose", "%a", "order = array<i64: 0>"),
        ("transpose", "%a", "order = array<i64: -1, 0>"),
        ("reshape", "%a", "sizes = array<i64: 4>"),
        ("reshape", "%a", "sizes = array<i64: 4, -1>"),
        ("reshape", "%a", "sizes = array<i64: 6, -1, -1>"),
        ("reshape", "%a", "sizes = array<i64: -2, -3>"),
        ("reshape", "%a", "sizes = array<i64: 0, -1>"),
        ("sum", "%a", "axis = 2"),
        ("sum", "%a", "axis = -1"),
        ("sum", "%a", 'axis = "rows"'),
        ("constant", "", "value = dense<1.0> : tensor<2xf32>"),
        ("constant", "", "value = dense<> : tensor<0xf64>"),
        ("constant", "", "value = 1.0"),
        ("cosine", "%a", ""),
    ],
)
def test_what_does_not_fit_is_a_located_error(
    compiled, kind, operands, attributes, use
):
    wrong = op("%r", kind, *operands.split(), attributes=attributes)
    text = main(constant("%a", "2x3xf64"), constant("%b", "2xf64"), wrong, use)
    with pytest.raises(RegraftError, match=f":5:6: error: .* 'arr.{kind}'"):
        compiled(text)


CALL = "func.call @f() : () -> ()"


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (
            main(CALL, functions=f"func.func private @f() {{ {CALL} return }}"),
            "3:1: .*func.call",
        ),
        (main(CALL, functions="func.func private @f()"), "5:1: .*func.func"),
        (main("", functions="func.func @f() { return }"), "5:1: .*func.func"),
        (main("%0 = arith.constant 1 : i32"), "3:.*arith.constant"),
        (main("", functions=constant("%a", "f64")), "5:6: .*arr.constant"),
        ("func.func @main(%x: tensor<*xf64>) { return }", "1:1: .*func.func"),
        ("func.func private @main() { return }", "1:1: .*func.func"),
        ("func.func private @f() { return }", r"len\(main\) == 1"),
        (
            main(constant("%a", f"{2**31}x{2**31}xf64"), show("%a")),
            "3:6: .*memref.alloc",
        ),
    ],
    ids=[
        "recursion",
        "no body",
        "a public function",
        "another dialect",
        "outside a function",
        "main takes an array",
        "main is private",
        "no main",
        "too large to address",
    ],
)
def test_what_is_no_program_is_refused(compiled, text, error):
    with pytest.raises(RegraftError, match=error):
        compiled(text)


def test_an_error_in_a_function_names_the_calls(compiled):
    functions = """func.func private @outer(%x: !T) { call @inner(%x) : (!T) -> () return }
    func.func private @inner(%x: !T) {
    %y = "arr.matmul"(%x, %x) : (!T, !T) -> !T
    return }"""
    text = main(
        constant("%square", "2x2xf64"),
        constant("%wide", "2x3xf64"),
        "call @outer(%square) : (!T) -> ()",
        "call @outer(%wide) : (!T) -> ()",
        functions=functions,
    )
    with pytest.raises(RegraftError) as caught:
        compiled(text)
    [error] = caught.value.diagnostics
    calls = [n.place.line for n in error.notes if n.message == "called from here"]
    assert (error.place.line, calls) == (10, [8, 6])
