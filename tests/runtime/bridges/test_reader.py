"""Which bridge reads a file when none is named, and bytecode through each of them."""

import os
import subprocess

import pytest

from regraft.runtime import RegraftError, parse_ir, print_ir, read_ir, to_bytecode
from regraft.runtime.bridges import installed as finding
from regraft.runtime.bridges.bindings import bridge as bindings
from regraft.runtime.bridges.bytecode import needed_dialects

RULES = (
    "Pattern Double => replace op<arith.muli>(a: Value, a) with op<arith.addi>(a, a);"
)
SIMPLE = """\
func.func @f(%x: i32) -> i32 {
  %0 = arith.muli %x, %x : i32
  return %0 : i32
}
"""
# xDSL has no `async` dialect.
BEYOND_XDSL = SIMPLE.replace(
    "  return", "  %t = async.runtime.create : !async.token\n  return"
)


@pytest.fixture
def only_mlir_opt(llvm, installed, tmp_path, monkeypatch):
    """A machine whose one MLIR is the program `mlir-opt-22`."""
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "mlir-opt-22").symlink_to(llvm.tool("mlir-opt"))
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr(finding, "_has_bindings", lambda _: False)


@pytest.fixture(params=["mlir-opt", "iree"])
def route(request):
    """The keyword arguments that choose an MLIR."""
    if request.param == "iree":
        request.getfixturevalue("iree")
        return {"bindings": "iree-base-compiler"}
    return {"mlir_opt": request.getfixturevalue("llvm").tool("mlir-opt")}


def apply(workspace, text, *flags, rules=RULES):
    workspace.write({"r.pdll": rules, "in.mlir": text})
    return workspace.regraft("apply", "r.pdll", "in.mlir", *flags)


def test_programs_are_found_newest_first(installed, tmp_path, monkeypatch):
    for name in ("mlir-opt-9", "mlir-opt-21", "mlir-opt", "mlir-opt-x", "mlir-opt-30"):
        (tmp_path / name).touch(0o644 if name == "mlir-opt-30" else 0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{tmp_path / 'absent'}")
    monkeypatch.setattr(finding, "_has_bindings", lambda name: name == "circt")
    found = [mlir.name for mlir in finding.installed_mlirs()]
    assert found == ["mlir-opt", "mlir-opt-21", "mlir-opt-9", "circt"]


def test_a_package_counts_only_with_mlirs_libraries(installed, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(bindings, "PACKAGES", {"a": "has_none", "b": "has.them"})
    (tmp_path / "has_none").mkdir()
    (tmp_path / "has/them/_mlir_libs").mkdir(parents=True)
    assert [mlir.name for mlir in finding.installed_mlirs()] == ["b"]


def test_xdsl_keeps_what_it_reads_and_nothing_is_said(only_mlir_opt, workspace):
    status, out, err = apply(workspace, SIMPLE)
    assert (status, err) == (0, "")
    assert out.startswith("builtin.module {")


def test_one_note_says_what_read_the_rest(only_mlir_opt, workspace):
    text = f"{BEYOND_XDSL}// -----\n{BEYOND_XDSL}"
    status, out, err = apply(
        workspace, text, "--split-input-file", "--verify-diagnostics"
    )
    assert (status, out.count("arith.addi %arg0")) == (0, 2)
    assert err == (
        "in.mlir: note: read with mlir-opt-22, as xDSL cannot read it; "
        "--mlir-opt mlir-opt-22 pins it\n"
    )
    assert apply(workspace, BEYOND_XDSL, "--mlir-opt", "mlir-opt-22").err == ""


def test_a_large_file_goes_to_mlir_first(only_mlir_opt, workspace):
    text = "".join(SIMPLE.replace("@f", f"@f{n}") for n in range(3000))
    status, out, err = apply(workspace, text)
    assert (status, out.count("arith.addi")) == (0, 3000)
    assert "as it is large" in err


def test_places_are_found_when_a_message_needs_them(only_mlir_opt, workspace):
    err = apply(workspace, "// ü\n" + BEYOND_XDSL, "--trace").err
    assert "in.mlir:3:8: remark: applied Double" in err
    wrong = RULES.replace("op<arith.addi>(a, a)", "op<math.sin>(a)")
    status, out, err = apply(workspace, BEYOND_XDSL, rules=wrong)
    assert (status, out) == (1, "")
    assert "in.mlir:2:8: error: 'math.sin' op operand #0" in err
    assert "  %0 = arith.muli %x, %x : i32\n" in err


def test_a_mistake_is_reported_by_the_mlir_that_has_the_dialect(
    only_mlir_opt, workspace
):
    status, _, err = apply(workspace, BEYOND_XDSL.replace("return %0", "return %1"))
    assert status == 1
    assert err.startswith("in.mlir:4:10: error: use of undeclared SSA value name")
    assert "--bindings" not in err


def test_xdsl_can_be_pinned(only_mlir_opt, workspace, monkeypatch):
    assert apply(workspace, BEYOND_XDSL, "--bindings", "xdsl").status == 1
    monkeypatch.setenv("REGRAFT_BINDINGS", "xdsl")
    assert apply(workspace, BEYOND_XDSL).status == 1
    assert apply(workspace, BEYOND_XDSL, "--mlir-opt", "mlir-opt-22").status == 0


def test_the_api_prints_with_what_read(only_mlir_opt):
    assert print_ir(parse_ir(BEYOND_XDSL), custom=True).startswith("module {")


def test_with_no_mlir_the_error_names_the_ways_out(workspace):
    status, _, err = apply(workspace, BEYOND_XDSL)
    assert status == 1
    for way in ("--mlir-opt", "--bindings", "regraft[iree]", "generic form"):
        assert way in err
    with pytest.raises(RegraftError, match="reading bytecode takes an installed MLIR"):
        parse_ir(b"ML\xefR\x0d")
    assert "writing bytecode takes" in apply(workspace, SIMPLE, "--emit-bytecode").err


def test_options_that_do_not_go_together(workspace):
    for flags in ("--mlir-opt=a --bindings=b", "--emit-bytecode --generic"):
        assert apply(workspace, SIMPLE, *flags.split()).status == 2
    with pytest.raises(ValueError, match="not both"):
        parse_ir(SIMPLE, mlir_opt="a", bindings="b")


def test_a_package_that_is_missing(workspace):
    status, _, err = apply(workspace, SIMPLE, "--bindings", "no.such")
    assert status == 1
    assert err.startswith("error: cannot import MLIR's bindings from 'no.such'")


@pytest.mark.parametrize("name", ["iree", "iree.compiler", "iree.compiler.ir"])
def test_a_package_goes_by_several_names(iree, name):
    assert (
        parse_ir("util.global @g : i32", bindings=name).walk()[1].name == "util.global"
    )


def test_a_location_in_mlirs_own_name_for_its_input_stays(route):
    text = """%0 = arith.constant 0 : i8 loc("-":1:2)
    %1 = arith.constant 1 : i8 loc("<stdin>":2:3)
    %2 = arith.constant 2 : i8"""
    printed = print_ir(parse_ir(text, "in.mlir", **route), locations=True)
    for location in ('"-":1:2', '"<stdin>":2:3', '"in.mlir":3:10'):
        assert location in printed


def test_bytecode_comes_back_whole(route, tmp_path):
    text = """
    %0 = arith.constant dense_resource<blob> : tensor<1xi32> loc("a.c":7:9)
    "demo.use"(%0) <{k = 1}> {mask = dense<[true, false]> : vector<2xi1>}
        : (tensor<1xi32>) -> ()
    {-# dialect_resources: {builtin: {blob: "0x040000002A000000"}} #-}
    """
    module = parse_ir(text, **route)
    data = to_bytecode(module, **route)
    assert needed_dialects(data) == {"arith", "builtin"}
    (tmp_path / "a.mlirbc").write_bytes(data)
    again = read_ir(tmp_path / "a.mlirbc", **route)
    assert print_ir(again, locations=True) == print_ir(module, locations=True)


def test_bytecode_on_the_command_line(only_mlir_opt, llvm, workspace):
    def opt(data, *flags):
        command = [llvm.tool("mlir-opt"), *flags]
        return subprocess.run(command, input=data, capture_output=True).stdout

    workspace.write({"r.pdll": RULES})
    (workspace.folder / "in").write_bytes(opt(SIMPLE.encode(), "--emit-bytecode"))
    expected = opt(SIMPLE.replace("muli", "addi").encode()).rstrip()
    assert workspace.regraft("apply", "r.pdll", "in").out.encode().rstrip() == expected
    assert (
        workspace.regraft("apply", "r.pdll", "in", "--emit-bytecode", "-oo").status == 0
    )
    assert opt((workspace.folder / "o").read_bytes()).rstrip() == expected


def test_bytecode_that_is_cut_short_is_an_error(route):
    data = to_bytecode(parse_ir(SIMPLE, **route), **route)
    for size in range(5, len(data), 40):
        with pytest.raises(RegraftError, match=r"^in: error: "):
            parse_ir(data[:size], "in", **route)


def test_a_worker_that_dies_is_reported_and_replaced(iree):
    parse_ir(SIMPLE, bindings="iree")
    bindings._workers["iree.compiler", os.getpid()].kill()
    with pytest.raises(RegraftError, match="iree crashed on this"):
        parse_ir(SIMPLE, bindings="iree")
    assert parse_ir(SIMPLE, bindings="iree").walk()[2].name == "arith.muli"


def test_a_location_inside_an_attribute_agrees_with_the_others(
    only_mlir_opt, workspace
):
    """As CIRCT does for a port, this program notes in an attribute where an op stands."""
    program = workspace.folder / "port-opt"
    program.write_text("""#!/bin/sh
    case "$*" in *debuginfo*) at='loc("<stdin>":1:1)';; esac
    echo '"hw.port"() {at = loc("<stdin>":1:1)} : () -> ()' "$at"
    """)
    program.chmod(0o755)
    out = apply(workspace, "hw.port", "--mlir-opt", program, "--generic").out
    assert 'loc("in.mlir":1:1)' in out


def test_bytecode_of_an_unknown_dialect_comes_with_a_warning(only_mlir_opt, workspace):
    status, _, err = apply(workspace, '"a.b"() : () -> ()', "--emit-bytecode", "-oout")
    assert status == 0
    assert "warning: mlir-opt-22 does not have the dialect 'a'" in err


def test_xdsl_does_not_drop_the_name_of_a_register(workspace):
    text = """func.func @f(%d: i8, %clock: !seq.clock) {
      %counter = seq.compreg %d, %clock : i8
      return
    }"""
    assert "whose name CIRCT takes" in apply(workspace, text).err
