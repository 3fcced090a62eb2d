import pytest

from regraft.runtime import RegraftError, UnitAttr, parse_ir, print_ir
from regraft.runtime.ir.locations import place_of

FUNCTION = """\
// Größe.
func.func @f(%x: i32) -> i32 {
  %0 = arith.addi %x, %x : i32
  %1 = "demo.op"(%0) {note = "é"} : (i32) -> i32 return %1 : i32
}
"""


@pytest.fixture(params=["xdsl", "mlir-opt", "iree"])
def route(request):
    """The keyword arguments that choose a bridge."""
    if request.param == "xdsl":
        return {}
    if request.param == "iree":
        request.getfixturevalue("iree")
        return {"bindings": "iree"}
    return {"mlir_opt": request.getfixturevalue("llvm").tool("mlir-opt")}


def refusal(action, *arguments, **options):
    with pytest.raises(RegraftError) as caught:
        action(*arguments, **options)
    return caught.value.diagnostics[0]


def test_custom_syntax_comes_back(route, assert_same_ir):
    module = parse_ir(FUNCTION, **route)
    assert '"arith.addi"(' in print_ir(module)
    text = print_ir(module, custom=True, **route)
    assert "arith.addi %" in text
    assert "loc(" not in text
    assert_same_ir(parse_ir(text, **route), module)


def test_names_and_paths_beyond_ascii_come_back(route, assert_same_ir):
    text = """func.func @"größe"() attributes {"ü" = "é\\n", raw = "\\FF"} {
      func.call @"größe"() : () -> ()
      return
    }"""
    module = parse_ir(text, "данные\\入力.mlir", **route)
    printed = print_ir(module, custom=True, **route)
    assert 'call @"gr' in printed
    assert_same_ir(parse_ir(printed, **route), module)


def test_ops_are_located_in_the_users_file(route):
    name = 'ü "q".mlir'
    module = parse_ir("\ufeff" + FUNCTION.replace("\n", "\r\n"), name, **route)
    places = {op.name: str(place_of(op.location)) for op in module.walk()}
    assert places["arith.addi"] == f"{name}:3:8"
    assert places["func.return"] == f"{name}:4:50"


def test_a_stated_location_stays(route):
    module = parse_ir('%0 = arith.constant 1 : i32 loc("a.c":7:9)', **route)
    assert '"a.c":7:9' in print_ir(module, custom=True, locations=True, **route)


def test_resources_keep_their_names_and_bytes(route):
    text = """
    %0 = arith.constant dense_resource<blob> : tensor<1xi32>
    {-# dialect_resources: {builtin: {blob: "0x040000002A000000"}} #-}
    """
    printed = print_ir(parse_ir(text, **route), custom=True, **route)
    assert "dense_resource<blob>" in printed
    assert 'blob: "0x040000002A000000"' in printed


def test_an_attribute_set_by_a_rule_is_printed_on_every_op(route, assert_same_ir):
    text = """
    func.func @f(%c: i1, %n: index, %m: memref<4xf32>) {
      scf.for %i = %n to %n step %n {
        scf.if %c { %0 = memref.load %m[%i] : memref<4xf32> }
      }
      affine.for %j = 0 to 4 { %1 = affine.apply affine_map<(d0) -> (d0)>(%j) }
      return
    }
    """
    module = parse_ir(text, **route)
    for op in module.walk():
        if not op.name.endswith(".yield"):
            op.attributes = {**op.attributes, "demo.seen": UnitAttr()}
    assert_same_ir(parse_ir(print_ir(module, custom=True, **route), **route), module)


def test_a_syntax_error_is_located(route):
    error = refusal(parse_ir, FUNCTION.replace("%x, %x", "%x %x"), "in.mlir", **route)
    assert (error.place.file, error.place.line) == ("in.mlir", 3)
    assert "','" in error.message


def test_invalid_input_is_located(route):
    text = FUNCTION.replace("-> i32 {", "-> i8 {")
    error = refusal(parse_ir, text, "in.mlir", **route)
    assert str(error.place) == "in.mlir:4:50"


def test_an_invalid_result_points_at_the_input_and_names_generic(route):
    module = parse_ir(FUNCTION, "in.mlir", **route)
    add = module.walk()[2]
    add.set_operands(add.operands[:1])
    error = refusal(print_ir, module, custom=True, **route)
    assert str(error.place) == "in.mlir:3:8"
    assert "--generic" in error.notes[-1].message


def test_xdsl_names_the_op_it_does_not_know_and_the_way_out():
    error = refusal(parse_ir, "\n%0 = toy.const 1", "in.mlir")
    assert str(error.place) == "in.mlir:2:6"
    assert error.message == "xDSL cannot read this: it does not know the op 'toy.const'"
    assert "--mlir-opt" in error.notes[0].message


def test_nesting_too_deep_for_xdsl_is_a_refusal():
    error = refusal(parse_ir, "module {\n" * 900 + "}" * 900)
    assert error.message == "xDSL cannot read this: it nests too deeply"
    assert error.place.line > 1


def test_generic_input_needs_no_program(tmp_path):
    module = parse_ir('"t.a"() : () -> ()', mlir_opt=tmp_path / "absent")
    assert module.walk()[1].name == "t.a"


def test_a_program_that_is_missing_or_fails(tmp_path):
    program = tmp_path / "my opt"
    error = refusal(parse_ir, FUNCTION, mlir_opt=program)
    assert error.message == f"cannot run '{program}': No such file or directory"
    program.write_text("#!/bin/sh\necho 'no licence' >&2\nexit 3\n")
    program.chmod(0o755)
    error = refusal(parse_ir, FUNCTION, mlir_opt=program)
    assert error.message == f"'{program}' gave no IR, and exit status 3"
    assert error.notes[0].message == "no licence"
