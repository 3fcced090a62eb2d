"""The lowerings in examples/ keep what their programs compute."""

import subprocess

import pytest

from regraft.runtime import parse_ir, verify

TO_LLVM = [
    "--convert-scf-to-cf",
    "--convert-complex-to-standard",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]


@pytest.fixture(params=["conversion", "one-shot"])
def lower(request, workspace, checkout):
    """An example's input, and what its rules make of it."""

    def run(name, *options, text=None):
        folder = checkout / "examples" / name
        text = text or (folder / "input.mlir").read_text()
        command = ["apply", folder / "rules.pdll", "-", "--driver", request.param]
        status, out, err = workspace.regraft(
            *command, "--generic", *options, stdin=text
        )
        assert (status, err) == (0, "")
        verify(parse_ir(out))
        return text, out

    return run


def dialects(text):
    return {op.dialect for op in parse_ir(text).walk()[1:]}


def execute(llvm, text, result):
    command = [llvm.tool("mlir-runner"), f"--entry-point-result={result}"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_no_complex_number_is_left(lower):
    _, after = lower("complex_to_pairs", "--mode", "full")
    assert dialects(after) == {"arith", "cf", "func", "math", "scf"}
    assert "complex" not in after


def test_an_unknown_op_keeps_its_complex_numbers(lower):
    text = """%z = "t.read"() : () -> complex<f32>
    %w = complex.neg %z : complex<f32>
    "t.print"(%w) : (complex<f32>) -> ()"""
    _, after = lower("complex_to_pairs", text=text)
    names = [op.name.partition(".")[2] for op in parse_ir(after).walk()[1:]]
    assert names == ["read", "re", "im", "negf", "negf", "create", "print"]


def test_pairs_of_floats_compute_the_same(lower, llvm):
    before, after = (
        float(execute(llvm, llvm.opt(text, *TO_LLVM), "f32"))
        for text in lower("complex_to_pairs")
    )
    assert after == pytest.approx(before, rel=1e-5)
    assert 0.1 < after < 1


def test_only_llvm_is_left(lower):
    assert dialects(lower("to_llvm", "--mode", "full")[1]) == {"llvm"}


def test_the_llvm_program_prints_what_it_does_after_mlirs_lowering(lower, llvm):
    before, after = lower("to_llvm", "--mode", "full")
    printed = execute(llvm, after, "void")
    assert printed == execute(llvm, llvm.opt(before, *TO_LLVM), "void")
    assert printed.replace("\n", " ") == "0 1 7 2 5 8 16 3 19 6 14 9 7500 "


def test_no_structured_control_flow_is_left(lower):
    assert dialects(lower("scf_to_cf")[1]) == {"arith", "cf", "func"}


def test_branches_compute_the_same(lower, llvm):
    _, after = lower("scf_to_cf")
    expected = sum(i * j * (1 + i * j % 2) for i in range(10) for j in range(i))
    assert int(execute(llvm, llvm.opt(after, *TO_LLVM), "i32")) == expected
