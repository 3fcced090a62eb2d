"""Reading and building types."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING

from regraft.runtime.functions.support import Inapplicable, construct, partial, total
from regraft.runtime.ir.attributes import Attribute, DenseArrayAttr, OpaqueAttr
from regraft.runtime.ir.types import (
    DYNAMIC,
    ComplexType,
    FloatType,
    FunctionType,
    IndexType,
    IntegerType,
    MemRefType,
    OpaqueType,
    ShapedType,
    TensorType,
    Type,
    VectorType,
)

if TYPE_CHECKING:
    from regraft.runtime.ir import Value

# A kind is usually the class's name in lower case, without `Type` or `Attr`. These are
# the exceptions.
_KINDS = {
    "AffineMapAttr": "affine_map",
    "DenseArrayAttr": "dense_array",
    "DenseElementsAttr": "dense",
    "IntegerSetAttr": "affine_set",
    "StridedLayoutAttr": "strided",
    "SymbolRefAttr": "symbol",
}


@total()
def type_of(value: Value) -> Type:
    """Its type."""
    return value.type


@partial("type_of")
def type_of_attr(attr: Attribute) -> Type:
    """Its type, if it has one."""
    if attr.type is None:
        raise Inapplicable("{} has no type", attr)
    return attr.type


@total("type_of")
def types_of(values: list[Value]) -> list[Type]:
    """The type of each."""
    return [value.type for value in values]


@total()
def has_type(attr: Attribute) -> bool:
    """Whether it has a type, as numbers and `dense<>` do."""
    return attr.type is not None


@total()
def kind_of(term: Type | Attribute) -> str:
    """Its kind, such as `"tensor"` or `"string"`; for a dialect's own, `"llvm.ptr"`."""
    if isinstance(term, OpaqueType | OpaqueAttr):
        # A dialect may print its mnemonic inside the brackets: `#gpu<dim x>`.
        inner = re.match(r"[#!]\w++<\s*+([\w$.]++)", str(term.pieces[0]))
        return f"{term.name}.{inner[1]}" if inner else term.name
    return "loc" if term.is_location else _kind_of_class(type(term).__name__)


@cache
def _kind_of_class(name: str) -> str:
    return _KINDS.get(name) or name[: -len("Type")].lower()


@total()
def is_integer(type: Type) -> bool:
    """Whether it is `iN`, `siN` or `uiN`."""
    return isinstance(type, IntegerType)


@total()
def is_signless(type: Type) -> bool:
    """Whether it is `iN`."""
    return isinstance(type, IntegerType) and type.signedness == "signless"


@total()
def is_signed(type: Type) -> bool:
    """Whether it is `siN`."""
    return isinstance(type, IntegerType) and type.signedness == "signed"


@total()
def is_unsigned(type: Type) -> bool:
    """Whether it is `uiN`."""
    return isinstance(type, IntegerType) and type.signedness == "unsigned"


@total()
def is_index(type: Type) -> bool:
    """Whether it is `index`."""
    return isinstance(type, IndexType)


@total()
def is_float(type: Type) -> bool:
    """Whether it is a float type."""
    return isinstance(type, FloatType)


@total()
def is_complex(type: Type) -> bool:
    """Whether it is a `complex<>`."""
    return isinstance(type, ComplexType)


@total()
def is_shaped(type: Type) -> bool:
    """Whether it is a tensor, a vector or a memref."""
    return isinstance(type, ShapedType)


@total()
def is_tensor(type: Type) -> bool:
    """Whether it is a tensor, ranked or not."""
    return isinstance(type, TensorType)


@total()
def is_vector(type: Type) -> bool:
    """Whether it is a vector."""
    return isinstance(type, VectorType)


@total()
def is_scalable(type: Type) -> bool:
    """Whether it is a vector with a size in brackets."""
    return isinstance(type, VectorType) and bool(type.scalable)


@total()
def is_memref(type: Type) -> bool:
    """Whether it is a memref, ranked or not."""
    return isinstance(type, MemRefType)


@total()
def has_rank(type: Type) -> bool:
    """Whether it is shaped and ranked."""
    return isinstance(type, ShapedType) and type.shape is not None


@total()
def has_static_shape(type: Type) -> bool:
    """Whether it is shaped and ranked, and no size is `?`."""
    return has_rank(type) and DYNAMIC not in shape(type)


@partial()
def width(type: Type) -> int:
    """The bits of an integer or float type. `index` has 64."""
    if not isinstance(type, (IntegerType, IndexType, FloatType)):
        raise Inapplicable("{} has no width", type)
    return type.width


@partial()
def rank(type: Type) -> int:
    """How many dimensions a ranked type has."""
    return len(shape(type))


@partial()
def shape(type: Type) -> list[int]:
    """The sizes of a ranked type, with -1 for `?`."""
    if not isinstance(type, ShapedType) or type.shape is None:
        raise Inapplicable("{} has no rank", type)
    return list(type.shape)


@partial()
def element_type(type: Type) -> Type:
    """The element of a shaped or complex type."""
    if not isinstance(type, (ShapedType, ComplexType)):
        raise Inapplicable("{} has no element type", type)
    return type.element


@partial("element_type")
def element_type_of_attr(attr: Attribute) -> Type:
    """The type of the elements of an `array<>` or a `dense<>`."""
    if isinstance(attr, DenseArrayAttr):
        return attr.element_type
    return element_type(type_of_attr(attr))


@total()
def scalar_type(type: Type) -> Type:
    """The element of a shaped type; any other type itself."""
    return type.element if isinstance(type, ShapedType) else type


@partial()
def input_types(type: Type) -> list[Type]:
    """What a function type takes."""
    return list(_function(type).inputs)


@partial()
def result_types(type: Type) -> list[Type]:
    """What a function type gives."""
    return list(_function(type).results)


def _function(type: Type) -> FunctionType:
    if not isinstance(type, FunctionType):
        raise Inapplicable("{} is not a function type", type)
    return type


@partial()
def int_type(width: int) -> Type:
    """`iN`."""
    return construct(IntegerType, width)


@partial("int_type")
def int_type_with_sign(width: int, signed: bool) -> Type:
    """`siN` or `uiN`."""
    return construct(IntegerType, width, "signed" if signed else "unsigned")


@partial()
def complex_type(element: Type) -> Type:
    """`complex<element>`."""
    return construct(ComplexType, element)


@partial()
def tensor_type(sizes: list[int], element: Type) -> Type:
    """A ranked tensor, with -1 for `?`."""
    return construct(TensorType, sizes, element)


@partial()
def vector_type(sizes: list[int], element: Type) -> Type:
    """A vector of fixed sizes."""
    return construct(VectorType, sizes, element)


@partial()
def memref_type(sizes: list[int], element: Type) -> Type:
    """A ranked memref, with -1 for `?`, and no layout or memory space."""
    return construct(MemRefType, sizes, element)


@total()
def function_type(inputs: list[Type], results: list[Type]) -> Type:
    """`(inputs) -> (results)`."""
    return FunctionType(inputs, results)


@partial()
def with_shape(type: Type, sizes: list[int]) -> Type:
    """The same shaped type with other sizes."""
    if not isinstance(type, ShapedType):
        raise Inapplicable("{} is not shaped", type)
    return construct(type.with_shape, sizes)


@partial()
def with_element_type(type: Type, element: Type) -> Type:
    """The same shaped type with another element; for any other type, `element`."""
    if isinstance(type, ShapedType):
        return construct(type.with_element, element)
    return element
