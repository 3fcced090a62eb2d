"""The lowerings in examples/ keep what their programs compute."""

import random
import subprocess

import pytest

from regraft.codegen import load_rules
from regraft.runtime import RegraftError, apply_conversion, parse_ir, verify
from tests.support import loop_programs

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


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("name", "dialect"),
    [("lower_affine", "affine"), ("linalg_to_loops", "linalg"), ("scf_to_cf", "scf")],
)
def test_seeded_programs_compute_the_same(lower, llvm, name, dialect, seed):
    text = loop_programs.program(dialect, random.Random(seed))
    before, after = lower(name, text=llvm.opt(text, "--mlir-print-op-generic"))
    assert dialect in dialects(before) - dialects(after)
    # That pass canonicalizes too, which in MLIR 22 changes what some affine programs give.
    passes = ["--convert-linalg-to-loops"] * (dialect == "linalg")
    passes += ["--lower-affine", *TO_LLVM]
    expected, found = (
        execute(llvm, llvm.opt(t, *passes), "i64") for t in (before, after)
    )
    assert found == expected


@pytest.mark.parametrize(
    "body",
    [
        "%r = scf.execute_region -> C { cf.br ^a(%z : C) ^a(%y: C): scf.yield %y : C }",
        "%r = scf.index_switch %i -> C case 1 { scf.yield %z : C } default { scf.yield %z : C }",
        "%f = func.constant @f : (C, index, i32) -> C\n%r = func.call_indirect %f(%z, %i, %n) : (C, index, i32) -> C",
        "cf.switch %n : i32, [default: ^a(%z : C), 1: ^a(%z : C)]\n^a(%r: C):",
    ],
    ids=["execute_region", "index_switch", "function value", "switch"],
)
def test_pairs_pass_through(lower, llvm, body):
    text = f"func.func @f(%z: C, %i: index, %n: i32) -> C {{ {body}\nreturn %r : C }}"
    text = llvm.opt(text.replace("C", "complex<f32>"), "--mlir-print-op-generic")
    _, after = lower("complex_to_pairs", "--mode", "full", text=text)
    assert "complex" not in llvm.opt(after)


def test_a_complex_integer_stays_whole(lower):
    text = (
        'func.func @f(%z: complex<i32>) { "t.use"(%z) : (complex<i32>) -> () return }'
    )
    assert "(complex<i32>) -> ()" in lower("complex_to_pairs", text=text)[1]


def test_attributes_reach_llvm(lower, llvm):
    text = """func.func private @g(i8 {llvm.signext}) -> (i8 {llvm.zeroext}) attributes {no_inline}
    func.func @f(%c: i1, %x: i8) {
      cf.cond_br %c weights([9, 1]), ^a, ^a
    ^a:
      %r = func.call @g(%x) {no_inline} : (i8) -> i8
      return
    }"""
    _, after = lower("to_llvm", text=llvm.opt(text, "--mlir-print-op-generic"))
    after = llvm.opt(after)
    for kept in ["llvm.signext", "llvm.zeroext", "private", "weights([9, 1])"]:
        assert kept in after
    assert after.count("no_inline") == 2


IF = "scf.if %c { func.call @f(%c, %x) : (i1, f32) -> () }"


@pytest.mark.parametrize(
    ("name", "body", "stuck"),
    [
        ("to_llvm", "%r = arith.truncf %x upward : f32 to f16", "arith.truncf"),
        ("to_llvm", "%r = arith.truncf %x : f32 to f8E5M2", "arith.truncf"),
        ("to_llvm", "%r = arith.negf %x {t.meaning} : f32", "arith.negf"),
        ("to_llvm", "%r = arith.constant dense<1> : tensor<2xi8>", "arith.constant"),
        ("to_llvm", "%r = arith.constant dense<1> : vector<2x2xi8>", "arith.constant"),
        ("to_llvm", "%r = memref.alloc() : memref<f32>", "memref.alloc"),
        ("scf_to_cf", f"affine.for %i = 0 to 2 {{ {IF} }}", "scf.if"),
        ("scf_to_cf", f"scf.forall (%i) in (2) {{ {IF} }}", "scf.if"),
    ],
)
def test_what_cannot_be_lowered_is_refused(checkout, llvm, name, body, stuck):
    text = f"func.func @f(%c: i1, %x: f32) {{ {body}\nreturn }}"
    module = parse_ir(llvm.opt(text, "--mlir-print-op-generic"))
    with pytest.raises(RegraftError, match=f"failed to legalize operation '{stuck}'"):
        apply_conversion(
            module, load_rules(checkout / "examples" / name / "rules.pdll")
        )


def with_index_as(type, checkout, workspace, name, text):
    """Run an example's rules in a group that also converts `index`."""
    rules = f'#include "{name}/rules.pdll"\nconvert type<"index"> to type<"{type}">;'
    workspace.write({"both.pdll": rules})
    options = ["-I", checkout / "examples", "--driver", "conversion", "--generic"]
    return workspace.regraft("apply", "both.pdll", "-", *options, stdin=text)


@pytest.mark.parametrize("type", ["i32", "i64"])
def test_a_switch_on_a_converted_index(checkout, workspace, llvm, type):
    text = """func.func @f(%i: index) {
      scf.index_switch %i case 3 { scf.yield } default { scf.yield }
      return
    }"""
    status, out, _ = with_index_as(type, checkout, workspace, "scf_to_cf", text)
    assert status == 0
    assert "cf.switch" in llvm.opt(out)


def test_a_load_at_a_converted_index_is_an_error(checkout, workspace):
    text = """
    %m, %i = "t.read"() : () -> (memref<4xf32>, index)
    %x = "affine.load"(%m, %i) <{map = affine_map<(d0) -> (d0)>}>
      : (memref<4xf32>, index) -> f32"""
    status, out, err = with_index_as("i64", checkout, workspace, "lower_affine", text)
    assert (status, out) == (1, "")
    assert "'memref.load' has indices (i64), but needs (index)" in err
