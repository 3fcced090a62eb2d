"""The ops that are known by name agree with MLIR's own definitions."""

import pytest

from regraft.codegen import parse_rules
from regraft.runtime.ir.known_ops import KNOWN_DIALECTS, known_op

FILES = [
    "Affine/IR/AffineOps",
    "Arith/IR/ArithOps",
    "Async/IR/AsyncOps",
    "Bufferization/IR/BufferizationOps",
    "Complex/IR/ComplexOps",
    "ControlFlow/IR/ControlFlowOps",
    "EmitC/IR/EmitC",
    "Func/IR/FuncOps",
    "GPU/IR/GPUOps",
    "Index/IR/IndexOps",
    "Linalg/IR/LinalgOps",
    "Linalg/IR/LinalgStructuredOps",
    "Linalg/IR/LinalgRelayoutOps",
    "LLVMIR/LLVMOps",
    "LLVMIR/LLVMIntrinsicOps",
    "Math/IR/MathOps",
    "MemRef/IR/MemRefOps",
    "SCF/IR/SCFOps",
    "Tensor/IR/TensorOps",
    "Tosa/IR/TosaOps",
    "UB/IR/UBOps",
    "Vector/IR/VectorOps",
]
TRAITS = {"isolated", "graph_regions", "terminator"}


@pytest.mark.slow
def test_the_table_has_the_traits_of_ods(llvm):
    includes = "\n".join(f'#include "mlir/Dialect/{file}.td"' for file in FILES)
    definitions = parse_rules(includes, include_dirs=[llvm.include]).definitions
    assert {name.partition(".")[0] for name in definitions} >= KNOWN_DIALECTS
    different = {
        name: definition.traits & TRAITS
        for name, definition in definitions.items()
        if definition.traits & TRAITS
        != {t for t in TRAITS if getattr(known_op(name), t)}
    }
    assert different == {}
