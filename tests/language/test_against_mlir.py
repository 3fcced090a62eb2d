"""Random plain PDLL on random IR gives what mlir-pdll and PDL's interpreter give.

MLIR leaves ties of benefit open, so benefits differ here.
"""

import subprocess

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import apply_greedy, verify
from tests.support.random_pdll import (
    DEFINITIONS,
    read_payload,
    rules_and_payload,
    run_pdl,
)


@pytest.mark.parametrize("seed", range(12))
def test_rules_do_what_they_do_in_mlir(seed, llvm, tmp_path, assert_same_ir):
    text, payload = rules_and_payload(seed, lambda number: number + 1)
    (tmp_path / "ops.td").write_text(DEFINITIONS)
    folders = [tmp_path, llvm.include]

    patterns = subprocess.run(
        [llvm.tool("mlir-pdll"), "-x", "mlir", *(f"-I{folder}" for folder in folders)],
        input=text,
        capture_output=True,
        text=True,
    )
    assert patterns.returncode == 0, patterns.stderr
    named = patterns.stdout.replace("module {", "module @patterns {", 1)
    theirs = run_pdl(llvm, named, payload)

    ours = read_payload(llvm, payload)
    compiled = parse_rules(text, include_dirs=folders, tblgen=llvm.tool("llvm-tblgen"))
    result = apply_greedy(ours, compiled)
    verify(ours)
    assert_same_ir(ours, theirs)
    assert len(result.applied) >= 3
