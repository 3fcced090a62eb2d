"""What regraft knows by name of the ops of MLIR and CIRCT, whatever the rules include."""

from __future__ import annotations

from typing import Final, NamedTuple


class KnownOp(NamedTuple):
    """The traits that decide where an op may stand, and how it passes values."""

    isolated: bool = False
    graph_regions: bool = False
    terminator: bool = False
    returns_with: str | None = None
    """For a function, the op that returns from it."""
    yields_with: str | None = None
    """If the op's results are what its regions yield, the op that yields them."""
    passes: str | None = None
    """For a branch, its operand groups, spelled as in `Parts`. The variadic groups are
    passed to its successors, in order."""


KNOWN_DIALECTS: Final = frozenset(
    [
        "affine",
        "arith",
        "async",
        "bufferization",
        "cf",
        "complex",
        "emitc",
        "func",
        "gpu",
        "index",
        "linalg",
        "llvm",
        "math",
        "memref",
        "scf",
        "tensor",
        "tosa",
        "ub",
        "vector",
    ]
)
"""An op of these is isolated, has graph regions or is a terminator only if it is listed."""

_TERMINATORS = """
    affine.yield async.coro.suspend async.return async.yield cf.switch
    emitc.return emitc.yield func.return gpu.return gpu.terminator gpu.yield linalg.yield
    llvm.indirectbr llvm.invoke llvm.resume llvm.return llvm.switch llvm.unreachable
    memref.alloca_scope.return memref.atomic_yield
    scf.condition scf.reduce scf.reduce.return scf.yield tensor.yield tosa.yield
    ub.unreachable vector.yield
    """
_ISOLATED = """
    async.func gpu.all_reduce irdl.dialect llvm.mlir.alias llvm.mlir.global
    llvm.mlir.ifunc pdl.pattern spirv.func spirv.module
    """
_MODULES = "builtin.module emitc.class emitc.expression emitc.file gpu.module"


def _each(names: str, known: KnownOp) -> dict[str, KnownOp]:
    return dict.fromkeys(names.split(), known)


KNOWN_OPS: Final = {
    **_each(_TERMINATORS, KnownOp(terminator=True)),
    **_each(_ISOLATED, KnownOp(isolated=True)),
    **_each(_MODULES, KnownOp(isolated=True, graph_regions=True)),
    "hw.module": KnownOp(graph_regions=True),
    "scf.forall.in_parallel": KnownOp(graph_regions=True, terminator=True),
    **{
        f"{dialect}.func": KnownOp(isolated=True, returns_with=f"{dialect}.return")
        for dialect in ("emitc", "func", "gpu", "llvm")
    },
    **_each(
        "scf.execute_region scf.for scf.if scf.index_switch",
        KnownOp(yields_with="scf.yield"),
    ),
    **_each("affine.for affine.if", KnownOp(yields_with="affine.yield")),
    **_each("cf.br llvm.br spirv.Branch", KnownOp(terminator=True, passes="*")),
    **_each(
        "cf.cond_br llvm.cond_br spirv.BranchConditional",
        KnownOp(terminator=True, passes="1**"),
    ),
}

_ORDINARY: Final = KnownOp()


def known_op(name: str) -> KnownOp:
    """The entry for `name`. An op that is not listed gets one with no traits."""
    return KNOWN_OPS.get(name, _ORDINARY)


def is_known(name: str) -> bool:
    """Whether an op surely lacks the traits that `known_op` does not give it."""
    return name in KNOWN_OPS or name.partition(".")[0] in KNOWN_DIALECTS
