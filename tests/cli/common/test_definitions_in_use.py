"""What an op's definition says decides how it is matched, built and cleaned up."""

import pytest


@pytest.fixture
def run(workspace):
    def run(rules, text, *flags, **files):
        workspace.write({"r.pdll": rules, "in.mlir": text, **files})
        status, out, err = workspace.regraft("apply", "r.pdll", "in.mlir", *flags)
        assert status == 0, err
        return out

    return run


def test_constants_keep_their_value_under_any_name(run):
    rules = """\
Op t.number() {value: Attr} -> (r: Type) with pure, constant;
Op t.table() {entries: Attr, note?: Attr} -> (r: Type) with pure, constant;
Pattern => replace op<t.use>(constant(c: Attr)) with op<t.known> {as = c};
"""
    text = """\
%a = "t.number"() <{value = 1}> : () -> i64
%b = "t.table"() <{entries = [2]}> {value = 3} : () -> i64
"t.use"(%a) : (i64) -> ()
"t.use"(%b) : (i64) -> ()
"""
    out = run(rules, text)
    assert "{as = 1 : i64}" in out
    assert "{as = [2]}" in out


def test_a_constant_of_tosa(run, llvm):
    rules = """#include "mlir/Dialect/Tosa/IR/TosaOps.td"
Pattern => replace op<t.use>(constant(c: Attr)) with op<t.known> {as = c};"""
    text = """\
%a = "tosa.const"() <{values = dense<7> : tensor<2xi8>}> : () -> tensor<2xi8>
"t.use"(%a) : (tensor<2xi8>) -> ()
"""
    assert "{as = dense<7>" in run(rules, text, "-I", llvm.include)


def test_a_dialect_that_keeps_attributes_in_the_dictionary(run, llvm):
    definitions = """include "mlir/IR/OpBase.td"
def Old : Dialect { let name = "old"; let usePropertiesForAttributes = 0; }
def Call : Op<Old, "call", [AttrSizedOperandSegments]> {
  let arguments = (ins Variadic<AnyType>:$a, Variadic<AnyType>:$b, StrAttr:$to);
}"""
    rules = """#include "old.td"
Pattern => replace op<t.call> with op<old.call>((), ()) {to = attr<"\\"g\\"">};"""
    files = {"old.td": definitions}
    out = run(rules, '"t.call"() : () -> ()', "-I", llvm.include, **files)
    assert '"old.call"() {operandSegmentSizes = array<i32: 0, 0>, to = "g"}' in out


def test_a_pure_op_that_defines_a_symbol_stays(run):
    text = '"t.global"() : () -> ()\n"t.global"() <{sym_name = "g"}> : () -> ()\n"t.end"() : () -> ()'
    out = run("Op t.global() with pure;", text)
    assert out.count("t.global") == 1
    assert 'sym_name = "g"' in out


def test_constants_are_not_shared_between_llvm_functions(run):
    function = """\
"llvm.func"() <{sym_name = "NAME", function_type = !llvm.func<i32 ()>}> ({
  %c = "arith.constant"() <{value = 1 : i32}> : () -> i32
  "llvm.return"(%c) : (i32) -> ()
}) : () -> ()
"""
    text = function.replace("NAME", "f") + function.replace("NAME", "g")
    out = run('#include "std/arith.pdll"\nimport dialect llvm;', text)
    assert out.count("arith.constant") == 2
