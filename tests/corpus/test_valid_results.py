"""The sweep of a corpus tells valid results from broken ones."""

from functools import partial

from regraft.codegen import parse_rules
from regraft.runtime import apply_greedy
from tests.corpus import valid_results

CORPUS = """
func.func @f(%x: i32) -> i32 { %r = arith.addi %x, %x : i32 return %r : i32 }
// -----
func.func @refused_by_mlir() -> i32 { return }
// -----
spirv.module Logical GLSL450 {
  spirv.func @continue_block_is_unreachable(%go: i1) "None" {
    spirv.mlir.loop {
      spirv.Branch ^test
    ^test:
      spirv.BranchConditional %go, ^leave, ^done
    ^leave:
      spirv.Return
    ^again:
      spirv.Branch ^test
    ^done:
      spirv.mlir.merge
    }
    spirv.Return
  }
}
"""


def test_only_the_broken_result_is_reported(llvm, tmp_path, capsys):
    (path := tmp_path / "corpus.mlir").write_text(CORPUS)
    modules = valid_results.read([path], 1)
    assert list(modules) == ["corpus.mlir:0", "corpus.mlir:2"]
    for name, verdict in [("muli", "valid"), ("mulf", "invalid")]:
        rule = f"Pattern => replace op<arith.addi>(xs: ValueRange) with op<arith.{name}>(xs);"
        job = partial(apply_greedy, rules=parse_rules(rule))
        assert valid_results.sweep(name, job, modules) == (verdict == "valid")
        out = capsys.readouterr().out
        assert f"1 {verdict}" in out
        assert "1 unchanged" in out
        assert ("breaks corpus.mlir:0" in out) == (verdict == "invalid")
