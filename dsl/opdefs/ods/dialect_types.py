"""What the C++ of MLIR's own dialects means, where no `.td` file says it.

Each template is a condition in the rule language on the type `{0}`.
"""

from __future__ import annotations

import json

KINDS: dict[str, tuple[str, ...]] = {
    "LLVM::LLVMArrayType": ("llvm.array",),
    "LLVM::LLVMFunctionType": ("llvm.func",),
    "LLVM::LLVMPointerType": ("llvm.ptr",),
    "LLVM::LLVMStructType": ("llvm.struct",),
    "LLVM::LLVMTokenType": ("llvm.token",),
    "LLVM::LLVMVoidType": ("llvm.void",),
    "gpu::AsyncTokenType": ("gpu.async.token",),
    "gpu::MMAMatrixType": ("gpu.mma_matrix",),
    "gpu::SparseDnTensorHandleType": ("gpu.sparse.dntensor_handle",),
    "gpu::SparseSpGEMMOpHandleType": ("gpu.sparse.spgemmop_handle",),
    "gpu::SparseSpMatHandleType": ("gpu.sparse.spmat_handle",),
    "pdl::PDLType": (
        "pdl.attribute",
        "pdl.operation",
        "pdl.range",
        "pdl.type",
        "pdl.value",
    ),
    "quant::QuantizedType": ("quant.uniform", "quant.any", "quant.calibrated"),
    "spirv::ArrayType": ("spirv.array",),
    "spirv::CooperativeMatrixType": ("spirv.coopmatrix",),
    "spirv::ImageType": ("spirv.image",),
    "spirv::MatrixType": ("spirv.matrix",),
    "spirv::PointerType": ("spirv.ptr",),
    "spirv::RuntimeArrayType": ("spirv.rtarray",),
    "spirv::SampledImageType": ("spirv.sampled_image",),
    "spirv::StructType": ("spirv.struct",),
    "spirv::TensorArmType": ("spirv.arm.tensor",),
}
"""What `kind_of` gives for each C++ type class whose record may be missing.

Such a class is written by hand, or its `.td` file is not always included.
"""


def _one_of(*types: str) -> str:
    listed = ", ".join(f'type<"{text}">' for text in types)
    return f"contains([{listed}], {{0}})"


FUNCTIONS = {
    "LLVM::isCompatibleFloatingPointType": _one_of(
        "bf16", "f16", "f32", "f64", "f80", "f128", "!llvm.ppc_fp128"
    ),
    "tosa::isa_tosa_shape_type": 'kind_of({0}) == "tosa.shape"',
}
"""Functions that test a type."""


def parameter_test(class_name: str, method: str, number: int) -> str | None:
    """The template for `type.method() == number`, where `type` is of that class."""
    match class_name, method:
        case "LLVM::LLVMPointerType", "getAddressSpace":
            return _one_of(f"!llvm.ptr<{number}>", *["!llvm.ptr"] * (number == 0))
        case "tosa::shapeType", "getRank":
            return _one_of(f"!tosa.shape<{number}>")
        case "quant::QuantizedType", "getStorageTypeIntegralWidth":
            # The storage type comes first, as `i8` does in `!quant.uniform<i8:f32, 0.5>`.
            heads = [
                f"!quant.{kind}<{sign}{number}"
                for kind in ("uniform", "any")
                for sign in ("i", "u", "si", "ui")
            ]
            starts = (
                'starts_with(text({0}), head + end) for end in [":", "<", ">", " "]'
            )
            return f"any([any([{starts}]) for head in {json.dumps(heads)}])"
    return None
