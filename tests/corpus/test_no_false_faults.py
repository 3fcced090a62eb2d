"""The verifier finds nothing in modules that MLIR accepts, with ODS or with std/."""

import re

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import RegraftError, parse_ir, verify

FILES = [
    "Affine/IR/AffineOps",
    "Arith/IR/ArithOps",
    "ControlFlow/IR/ControlFlowOps",
    "GPU/IR/GPUOps",
    "Linalg/IR/LinalgStructuredOps",
    "LLVMIR/LLVMOps",
    "MemRef/IR/MemRefOps",
    "OpenMP/OpenMPOps",
    "SCF/IR/SCFOps",
    "Tensor/IR/TensorOps",
    "Tosa/IR/TosaOps",
    "Vector/IR/VectorOps",
]
STD = ["arith", "cf", "complex", "func", "math", "scf"]
SOURCES = {
    "ods": [f'#include "mlir/Dialect/{file}.td"' for file in FILES],
    "std": [f'#include "std/{name}.pdll"' for name in STD],
}


@pytest.mark.slow
@pytest.mark.parametrize("source", SOURCES)
def test_valid_modules_have_no_faults(source, shared, llvm):
    rules = parse_rules("\n".join(SOURCES[source]), include_dirs=[llvm.include])
    faults = []
    for name in "affine", "dialects", "linalg", "scf", "syntax":
        text = (shared / "corpus" / "mlir" / f"{name}.mlir").read_text()
        for chunk in re.split(r"(?m)^// -----$", text):
            try:
                verify(parse_ir(chunk), rules, thorough=True)
            except RegraftError as error:
                faults += [fault.message for fault in error.diagnostics]
    assert sorted(set(faults)) == []
