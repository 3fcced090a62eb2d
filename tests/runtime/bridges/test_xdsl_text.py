"""What becomes of the ops that xDSL is not trusted with, and of those that it damages."""

import pytest

from regraft.runtime import RegraftError, parse_ir, print_ir
from regraft.runtime.bridges.xdsl.text import Xdsl
from regraft.runtime.support.diagnostics import Source


def read(text):
    return print_ir(parse_ir(Xdsl().to_generic(Source(text, "in.mlir"))))


def function(body):
    return f"func.func @f(%i: index, %m: memref<2xi8>, %w: memref<2xi32>) {{\n{body}\nfunc.return\n}}"


@pytest.mark.parametrize(
    ("line", "why"),
    [
        (
            "ml_program.global_load_const @g : tensor<2xi8>",
            "it may read 'ml_program.global_load_const' differently from MLIR",
        ),
        (
            "linalg.copy ins(%w : memref<2xi32>) outs(%m : memref<2xi8>)",
            "it may misread 'linalg.copy' with mixed element types",
        ),
        ("func.func private @g(i8 {t.a})", "it would lose 't.a' of 'func.func'"),
    ],
)
def test_what_may_be_misread_is_refused(line, why):
    with pytest.raises(RegraftError) as caught:
        read(function(line))
    [error] = caught.value.diagnostics
    assert error.message == f"xDSL cannot read this: {why}"
    assert str(error.place) == "in.mlir:2:1"


@pytest.mark.parametrize(
    "line",
    [
        '"ml_program.global_load_const"() <{global = @g}> : () -> tensor<2xi8>',
        '"gpu.thread_id"() <{dimension = #gpu<dim x>, upper_bound = 4 : index}> : () -> index',
        '"t.op"() {a = #dlti.map<"a" = 1>} : () -> !test.type<1, 2>',
        '"call"() : () -> ()',
    ],
)
def test_what_is_not_trusted_passes_as_it_is(line):
    generic = read(function(line))
    assert line in generic
    custom = Xdsl().to_custom(generic, False)
    assert line in custom
    assert "func.func @f(" in custom


def test_a_terminator_keeps_its_attributes(assert_same_ir):
    generic = read(function("scf.for %k = %i to %i step %i { scf.yield {t.last} }"))
    custom = Xdsl().to_custom(generic, False)
    assert "t.last" in custom
    assert "func.func @f(" in custom
    assert_same_ir(read(custom), generic)


def test_a_dialect_that_only_xdsl_has_is_trusted():
    custom = Xdsl().to_custom(read(function("%x = varith.add %i, %i : index")), False)
    assert "varith.add %" in custom


def test_an_op_that_is_not_trusted_may_come_before_an_unwritten_terminator():
    body = 'scf.for %k = %i to %i step %i { "gpu.barrier"() : () -> () }'
    generic = read(function(body))
    assert '"scf.yield"' in generic
    assert "scf.for %" in Xdsl().to_custom(generic, False)


def test_a_comparison_with_the_wrong_result_is_refused():
    text = """%v = "t.v"() : () -> vector<2xi8>
    %p = "arith.cmpi"(%v, %v) <{predicate = 0}> : (vector<2xi8>, vector<2xi8>) -> i1"""
    with pytest.raises(RegraftError, match="must be vector<2xi1>"):
        Xdsl().to_custom(text, False)
