"""What a shaped type has besides its sizes and its element."""

from __future__ import annotations

from regraft.runtime.functions.support import Inapplicable, construct, partial, total
from regraft.runtime.ir.affine import AffineMapAttr, Dim
from regraft.runtime.ir.attributes import (
    Attribute,
    DictionaryAttr,
    IntegerAttr,
    OpaqueAttr,
    StringAttr,
)
from regraft.runtime.ir.layouts import StridedLayoutAttr, as_strided
from regraft.runtime.ir.types import I64, MemRefType, TensorType, Type, VectorType

_DYNAMIC = -(1 << 63)


@total()
def dynamic() -> int:
    """What stands for `?` in strides and offsets. It is MLIR's `kDynamic`, or -2^63."""
    return _DYNAMIC


def _memref(type: Type) -> MemRefType:
    if not isinstance(type, MemRefType):
        raise Inapplicable("{} is not a memref", type)
    return type


@partial()
def layout_of(type: Type) -> Attribute:
    """The layout of a ranked memref. If none is written, it is the identity map."""
    memref = _memref(type)
    if memref.shape is None:
        raise Inapplicable("{} has no rank", type)
    rank = len(memref.shape)
    return memref.layout or AffineMapAttr(rank, 0, map(Dim, range(rank)))


def _strided(source: Type | Attribute) -> StridedLayoutAttr | None:
    if isinstance(source, MemRefType) and source.shape is not None:
        return as_strided(source.layout, source.shape)
    return source if isinstance(source, StridedLayoutAttr) else None


def _need_strided(source: Type | Attribute) -> StridedLayoutAttr:
    if (found := _strided(source)) is None:
        raise Inapplicable("{} has no strides", source)
    return found


@total()
def is_strided(type: Type) -> bool:
    """Whether it is a ranked memref whose layout comes down to strides and an offset."""
    return _strided(type) is not None


@partial()
def strides_of(source: Type | Attribute) -> list[int]:
    """The strides of such a memref or of a `strided<>`, with `dynamic()` for `?`."""
    return [_DYNAMIC if n is None else n for n in _need_strided(source).strides]


@partial()
def offset_of(source: Type | Attribute) -> int:
    """The offset of such a memref or of a `strided<>`, with `dynamic()` for `?`."""
    offset = _need_strided(source).offset
    return _DYNAMIC if offset is None else offset


@partial()
def strided_attr(strides: list[int], offset: int) -> Attribute:
    """`strided<[...], offset: ...>`, with `dynamic()` for `?`."""
    for n in (*strides, offset):
        if not _DYNAMIC <= n < -_DYNAMIC:
            raise Inapplicable("{} does not fit in 64 bits", n)
    *known, start = (None if n == _DYNAMIC else n for n in (*strides, offset))
    return StridedLayoutAttr(known, start)


@partial()
def memory_space(type: Type) -> Attribute:
    """The memory space of a memref. If none is written, it is `0 : i64`."""
    return _memref(type).memory_space or IntegerAttr(0, I64)


@partial("memref_type")
def memref_type_with_layout(
    sizes: list[int], element: Type, layout: Attribute, space: Attribute
) -> Type:
    """A ranked memref with a layout and a memory space."""
    return _built(sizes, element, layout, space)


@partial()
def with_layout(type: Type, layout: Attribute) -> Type:
    """The same memref with another layout. The identity map stands for none."""
    memref = _memref(type)
    return _built(memref.shape, memref.element, layout, memory_space(type))


@partial()
def with_memory_space(type: Type, space: Attribute) -> Type:
    """The same memref in another memory space. The integer 0 stands for none."""
    memref = _memref(type)
    return _built(memref.shape, memref.element, memref.layout, space)


def _is_of_a_dialect(attr: Attribute | None) -> bool:
    return isinstance(attr, OpaqueAttr) and attr.dialect != "builtin"


def _built(
    sizes: list[int] | tuple[int, ...] | None,
    element: Type,
    layout: Attribute | None,
    space: Attribute,
) -> Type:
    is_builtin = isinstance(layout, AffineMapAttr | StridedLayoutAttr | None)
    if not is_builtin and not _is_of_a_dialect(layout):
        raise Inapplicable("{} is not a layout", layout)
    if not isinstance(space, IntegerAttr | StringAttr | DictionaryAttr):
        if not _is_of_a_dialect(space):
            raise Inapplicable("{} is not a memory space", space)
    made = construct(MemRefType, sizes, element, layout, space)
    if not is_builtin and made.memory_space is None:
        # The text does not say which of the two a dialect's attribute is. The reader
        # takes it for the memory space, and one text must be one type.
        return MemRefType(sizes, element, None, layout)
    return made


@total()
def has_encoding(type: Type) -> bool:
    """Whether it is a tensor with an encoding."""
    return isinstance(type, TensorType) and type.encoding is not None


@partial()
def encoding_of(type: Type) -> Attribute:
    """The encoding of a tensor that has one."""
    if not isinstance(type, TensorType) or type.encoding is None:
        raise Inapplicable("{} has no encoding", type)
    return type.encoding


@partial()
def with_encoding(type: Type, encoding: Attribute) -> Type:
    """The same ranked tensor with that encoding. `tensor_type` builds one with none."""
    if not isinstance(type, TensorType):
        raise Inapplicable("{} is not a tensor", type)
    return construct(TensorType, type.shape, type.element, encoding)


@partial()
def scalable_dims(type: Type) -> list[bool]:
    """For each size of a vector, whether it is in brackets."""
    if not isinstance(type, VectorType):
        raise Inapplicable("{} is not a vector", type)
    return [index in type.scalable for index in range(len(type.shape))]


@partial("vector_type")
def scalable_vector_type(sizes: list[int], element: Type, scalable: list[bool]) -> Type:
    """A vector in which the sizes that `scalable` marks are in brackets."""
    if len(scalable) != len(sizes):
        raise Inapplicable("{} does not have one entry for each of {}", scalable, sizes)
    indices = [index for index, is_scalable in enumerate(scalable) if is_scalable]
    return construct(VectorType, sizes, element, indices)
