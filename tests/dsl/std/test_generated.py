"""The files in std/generated are what `regraft import-td` writes.

To renew them, run this file with MLIR's include folder, and then StableHLO's source folder.
"""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

from regraft.codegen.definitions import from_td
from regraft.dsl.checker.program import check
from regraft.dsl.syntax.tree import Node
from regraft.runtime.ir.definitions import ALWAYS_KNOWN
from regraft.runtime.support.diagnostics import Source

FOLDER = Path(__file__).parents[3] / "dsl" / "std" / "generated"
DIALECTS = {
    "affine": ["Affine/IR/AffineOps"],
    "arith": ["Arith/IR/ArithOps"],
    "cf": ["ControlFlow/IR/ControlFlowOps"],
    "complex": ["Complex/IR/ComplexOps"],
    "func": ["Func/IR/FuncOps"],
    "index": ["Index/IR/IndexOps"],
    "linalg": [f"Linalg/IR/Linalg{part}Ops" for part in ("", "Structured", "Relayout")],
    "llvm": ["LLVMIR/LLVMOps", "LLVMIR/LLVMIntrinsicOps"],
    "math": ["Math/IR/MathOps"],
    "memref": ["MemRef/IR/MemRefOps"],
    "scf": ["SCF/IR/SCFOps"],
    "tensor": ["Tensor/IR/TensorOps"],
    "ub": ["UB/IR/UBOps"],
    "vector": ["Vector/IR/VectorOps"],
}
COMMON = [
    "IR/OpBase",
    "Interfaces/SideEffectInterfaces",
    "Interfaces/InferTypeOpInterface",
]
SOURCES = {
    "common": [f"mlir/{file}.td" for file in COMMON],
    **{
        name: [f"mlir/Dialect/{f}.td" for f in files]
        for name, files in DIALECTS.items()
    },
    "stablehlo": ["stablehlo/dialect/StablehloOps.td"],
}


def generated(name, folders):
    return from_td(
        [f"{folders[-1]}/{file}" for file in SOURCES[name]],
        str(FOLDER / f"{name}.pdll"),
        include_dirs=[str(folder) for folder in folders],
        shared=[] if name == "common" else ["common.pdll"],
        summaries=False,
    ).text


@pytest.fixture(params=SOURCES)
def origin(request, llvm):
    """A file's name, and the folders with its `.td` files."""
    if request.param != "stablehlo":
        return request.param, [llvm.include]
    return "stablehlo", [
        llvm.include,
        request.getfixturevalue("shared") / "corpus/stablehlo",
    ]


@pytest.mark.slow
def test_the_file_is_up_to_date(origin):
    assert (FOLDER / f"{origin[0]}.pdll").read_text() == generated(*origin)


def facts(text, include_dirs=(), name="rules.pdll"):
    """All that a rule can learn from the includes in `text`."""
    loaders = []
    source = Source(text, name)
    program = check(source, include_dirs=include_dirs, on_loaded=loaders.append)
    assert program.diagnostics == ()
    unit = loaders[0].unit

    def rule(result):
        return result.type.span.text if isinstance(result.type, Node) else result.type

    ops = {
        name: (
            replace(op, summary="", place=None, imported=False),
            [*map(rule, op.results)],
        )
        for name, op in program.definitions.items()
    }
    constraints = {
        name: replace(entry.meaning, summary="", place=None)
        for name, entry in unit.scope.parent.entries.items()
    }
    return ops, constraints, unit.ops.trait_names


@pytest.mark.slow
def test_the_file_means_what_its_td_files_do(origin):
    name, folders = origin
    folders = [str(folder) for folder in folders]
    td = "".join(f'#include "{file}"\n' for file in SOURCES[name])
    ours = f'#include "std/generated/{name}.pdll"\n'
    ops, constraints, traits = facts(td, folders)
    our_ops, our_constraints, our_traits = facts(ours)
    assert our_ops == ops
    assert {name: our_constraints.get(name) for name in constraints} == constraints
    assert traits <= our_traits
    assert facts(td + ours, folders)[0].keys() == facts(ours + td, folders)[0].keys()


def test_all_dialects_go_together():
    names = [*DIALECTS, "stablehlo"]
    ops, _, _ = facts("".join(f'#include "std/{name}.pdll"\n' for name in names))
    assert {name.partition(".")[0] for name in ops} == set(names)
    for known in ALWAYS_KNOWN:
        if known.name in ops:
            assert known.traits | known.named_traits == ops[known.name][0].all_traits


if __name__ == "__main__":
    for name in SOURCES:
        text = generated(name, sys.argv[1 : 3 if name == "stablehlo" else 2])
        (FOLDER / f"{name}.pdll").write_text(text)
