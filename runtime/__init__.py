"""The IR, the rules and the drivers. These names are the public API.

Each is imported on first use, so that a program pays only for the parts it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_EXPORTS = {
    "ir.attributes": (
        "ArrayAttr Attribute DenseArrayAttr DenseElementsAttr "
        "DictionaryAttr FloatAttr IntegerAttr OpaqueAttr StringAttr "
        "SymbolRefAttr TypeAttr UnitAttr"
    ),
    "bridges.syntax": "parse_ir print_ir read_ir to_bytecode",
    "bridges.xdsl.module_pass": "module_pass",
    "ir.affine": "AffineMapAttr IntegerSetAttr",
    "ir.layouts": "StridedLayoutAttr",
    "ir.definitions": "OpDefinition",
    "support.diagnostics": "Diagnostic Place RegraftError",
    "drivers.conversion.driver": "analyze_conversion apply_conversion apply_one_shot",
    "drivers.cse": "apply_cse",
    "drivers.greedy.driver": "apply_greedy apply_to_ops apply_walk",
    "drivers.result": "Result",
    "ir": "Block CloneMap Operation Region Value",
    "rewrite.listener": "Listener",
    "ir.locations": "place_of",
    "rewrite.rewriter": "Rewriter",
    "rewrite.rules": (
        "Fold Legality Materialization Materializer Mismatch Pattern Retype Rule "
        "TypeConversion"
    ),
    "rewrite.ruleset": "RuleSet",
    "text": "parse_attribute parse_type",
    "transform.handles": "Handle",
    "transform.interpreter": "run_transform",
    "rewrite.transform_ops": "Parameter SilenceableFailure TransformOp",
    "transform.steps": "Steps",
    "ir.types": (
        "ComplexType FloatType FunctionType IndexType IntegerType "
        "MemRefType OpaqueType ShapedType TensorType TupleType Type "
        "VectorType"
    ),
    "rewrite.undo": "Transaction",
    "verifier": "verify",
}
_HOMES = {name: home for home, names in _EXPORTS.items() for name in names.split()}

if TYPE_CHECKING:
    from regraft.runtime.bridges.syntax import (
        parse_ir as parse_ir,
        print_ir as print_ir,
        read_ir as read_ir,
        to_bytecode as to_bytecode,
    )
    from regraft.runtime.bridges.xdsl.module_pass import module_pass as module_pass
    from regraft.runtime.drivers.conversion.driver import (
        analyze_conversion as analyze_conversion,
        apply_conversion as apply_conversion,
        apply_one_shot as apply_one_shot,
    )
    from regraft.runtime.drivers.cse import apply_cse as apply_cse
    from regraft.runtime.drivers.greedy.driver import (
        apply_greedy as apply_greedy,
        apply_to_ops as apply_to_ops,
        apply_walk as apply_walk,
    )
    from regraft.runtime.drivers.result import Result as Result
    from regraft.runtime.ir import (
        Block as Block,
        CloneMap as CloneMap,
        Operation as Operation,
        Region as Region,
        Value as Value,
    )
    from regraft.runtime.ir.affine import (
        AffineMapAttr as AffineMapAttr,
        IntegerSetAttr as IntegerSetAttr,
    )
    from regraft.runtime.ir.attributes import (
        ArrayAttr as ArrayAttr,
        Attribute as Attribute,
        DenseArrayAttr as DenseArrayAttr,
        DenseElementsAttr as DenseElementsAttr,
        DictionaryAttr as DictionaryAttr,
        FloatAttr as FloatAttr,
        IntegerAttr as IntegerAttr,
        OpaqueAttr as OpaqueAttr,
        StringAttr as StringAttr,
        SymbolRefAttr as SymbolRefAttr,
        TypeAttr as TypeAttr,
        UnitAttr as UnitAttr,
    )
    from regraft.runtime.ir.definitions import OpDefinition as OpDefinition
    from regraft.runtime.ir.layouts import StridedLayoutAttr as StridedLayoutAttr
    from regraft.runtime.ir.locations import place_of as place_of
    from regraft.runtime.ir.types import (
        ComplexType as ComplexType,
        FloatType as FloatType,
        FunctionType as FunctionType,
        IndexType as IndexType,
        IntegerType as IntegerType,
        MemRefType as MemRefType,
        OpaqueType as OpaqueType,
        ShapedType as ShapedType,
        TensorType as TensorType,
        TupleType as TupleType,
        Type as Type,
        VectorType as VectorType,
    )
    from regraft.runtime.rewrite.listener import Listener as Listener
    from regraft.runtime.rewrite.rewriter import Rewriter as Rewriter
    from regraft.runtime.rewrite.rules import (
        Fold as Fold,
        Legality as Legality,
        Materialization as Materialization,
        Materializer as Materializer,
        Mismatch as Mismatch,
        Pattern as Pattern,
        Retype as Retype,
        Rule as Rule,
        TypeConversion as TypeConversion,
    )
    from regraft.runtime.rewrite.ruleset import RuleSet as RuleSet
    from regraft.runtime.rewrite.transform_ops import (
        Parameter as Parameter,
        SilenceableFailure as SilenceableFailure,
        TransformOp as TransformOp,
    )
    from regraft.runtime.rewrite.undo import Transaction as Transaction
    from regraft.runtime.support.diagnostics import (
        Diagnostic as Diagnostic,
        Place as Place,
        RegraftError as RegraftError,
    )
    from regraft.runtime.text import (
        parse_attribute as parse_attribute,
        parse_type as parse_type,
    )
    from regraft.runtime.transform.handles import Handle as Handle
    from regraft.runtime.transform.interpreter import run_transform as run_transform
    from regraft.runtime.transform.steps import Steps as Steps
    from regraft.runtime.verifier import verify as verify
else:
    __all__ = list(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        globals()[name] = value
        return value

    def __dir__():
        return __all__
