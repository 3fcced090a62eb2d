"""MLIR's types. A constructor raises ValueError for one that MLIR does not have."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar, Final, Literal, Self

from regraft.runtime.ir.interning.objects import Interned, Part, separated
from regraft.runtime.ir.spelling.floats import FORMATS, FloatFormat
from regraft.runtime.ir.spelling.opaque import fingerprint, short_form, symbol_name

if TYPE_CHECKING:
    from regraft.runtime.ir.attributes import Attribute

Signedness = Literal["signless", "signed", "unsigned"]

DYNAMIC: Final = -1
"""In a shape: the size `?`."""

MAX_WIDTH: Final = (1 << 24) - 1

_PREFIXES = {"signless": "i", "signed": "si", "unsigned": "ui"}


class Type(Interned):
    """The type of a value."""

    __slots__ = ()
    sigil = "!"


class IntegerType(Type):
    """`i32`, `si8`, `ui64`."""

    __slots__ = ("signedness", "width")
    signedness: Signedness
    width: int

    def __new__(cls, width: int, signedness: Signedness = "signless") -> Self:
        if not 0 <= width <= MAX_WIDTH:
            raise ValueError(f"an integer type has 0 to {MAX_WIDTH} bits")
        if signedness not in _PREFIXES:
            raise ValueError(f"unknown signedness {signedness!r}")
        return cls._intern(signedness, int(width))

    def parts(self) -> Sequence[Part]:
        return (f"{_PREFIXES[self.signedness]}{self.width}",)


class IndexType(Type):
    """`index`. Its constants have 64 bits."""

    __slots__ = ()
    signedness: ClassVar[Signedness] = "signless"
    width: ClassVar[int] = 64

    def __new__(cls) -> Self:
        return cls._intern()

    def parts(self) -> Sequence[Part]:
        return ("index",)


class FloatType(Type):
    """`f32`, `bf16`, `f8E4M3FN` and the rest, by name."""

    __slots__ = ("format", "name", "width")
    format: FloatFormat
    name: str
    width: int

    def __new__(cls, name: str) -> Self:
        if name not in FORMATS:
            raise ValueError(f"unknown float type '{name}'")
        return cls._intern(FORMATS[name], name, FORMATS[name].width)

    def parts(self) -> Sequence[Part]:
        return (self.name,)


class NoneType(Type):
    """`none`."""

    __slots__ = ()

    def __new__(cls) -> Self:
        return cls._intern()

    def parts(self) -> Sequence[Part]:
        return ("none",)


class TokenType(Type):
    """`token`, which MLIR has after version 22."""

    __slots__ = ()

    def __new__(cls) -> Self:
        return cls._intern()

    def parts(self) -> Sequence[Part]:
        return ("token",)


class ComplexType(Type):
    """`complex<f32>`."""

    __slots__ = ("element",)
    element: IntegerType | FloatType

    def __new__(cls, element: Type) -> Self:
        if not isinstance(element, IntegerType | FloatType):
            raise ValueError(f"a complex number cannot hold '{element}'")
        return cls._intern(element)

    def parts(self) -> Sequence[Part]:
        return ("complex<", self.element, ">")


class ShapedType(Type):
    """A tensor, vector or memref. `shape` is None if it is unranked."""

    __slots__ = ()
    element: Type
    shape: tuple[int, ...] | None

    def with_shape(self, shape: Iterable[int] | None) -> Self:
        """The same type with another shape."""
        return self._with(shape, self.element)

    def with_element(self, element: Type) -> Self:
        """The same type with another element type."""
        return self._with(self.shape, element)

    def _with(self, shape: Iterable[int] | None, element: Type) -> Self:
        raise NotImplementedError

    def _spell(self, keyword: str, *extras: Attribute | None) -> list[Part]:
        sizes = ["*"] if self.shape is None else [str(size) for size in self.shape]
        head = "".join("?x" if size == "-1" else f"{size}x" for size in sizes)
        return [
            f"{keyword}<{head}",
            *separated(filter(None, (self.element, *extras))),
            ">",
        ]


def _checked_shape(shape: Iterable[int] | None) -> tuple[int, ...] | None:
    if shape is None:
        return None
    sizes = tuple(map(int, shape))
    if not all(DYNAMIC <= size < 1 << 63 for size in sizes):
        raise ValueError("a dimension's size is out of range")
    return sizes


class TensorType(ShapedType):
    """`tensor<4x?xf32>`, `tensor<*xf32>`."""

    __slots__ = ("element", "encoding", "shape")
    encoding: Attribute | None

    def __new__(
        cls,
        shape: Iterable[int] | None,
        element: Type,
        encoding: Attribute | None = None,
    ) -> Self:
        if not isinstance(element, (*_SCALARS, ComplexType, VectorType)):
            raise ValueError(f"a tensor cannot hold '{element}'")
        if shape is None and encoding:
            raise ValueError("an unranked tensor has no encoding")
        return cls._intern(element, encoding, _checked_shape(shape))

    def _with(self, shape: Iterable[int] | None, element: Type) -> Self:
        return type(self)(shape, element, self.encoding)

    def parts(self) -> Sequence[Part]:
        return self._spell("tensor", self.encoding)


class VectorType(ShapedType):
    """`vector<4x[8]xf32>`. `scalable` has the indices of the sizes in brackets."""

    __slots__ = ("element", "scalable", "shape")
    scalable: tuple[int, ...]
    shape: tuple[int, ...]

    def __new__(
        cls, shape: Iterable[int] | None, element: Type, scalable: Iterable[int] = ()
    ) -> Self:
        sizes = _checked_shape(shape)
        if sizes is None or any(size <= 0 for size in sizes):
            raise ValueError("a vector's sizes must be positive constants")
        if not isinstance(element, _SCALARS):
            raise ValueError(f"a vector cannot hold '{element}'")
        indices = tuple(sorted(set(scalable)))
        if not all(0 <= index < len(sizes) for index in indices):
            raise ValueError("a scalable dimension is outside the vector's shape")
        return cls._intern(element, indices, sizes)

    def _with(self, shape: Iterable[int] | None, element: Type) -> Self:
        return type(self)(shape, element, self.scalable)

    def parts(self) -> Sequence[Part]:
        sizes = [f"{size}x" for size in self.shape]
        for index in self.scalable:
            sizes[index] = f"[{self.shape[index]}]x"
        return (f"vector<{''.join(sizes)}", self.element, ">")


class MemRefType(ShapedType):
    """`memref<4xf32, layout, space>`. The identity layout and space 0 are None."""

    __slots__ = ("element", "layout", "memory_space", "shape")
    layout: Attribute | None
    memory_space: Attribute | None

    def __new__(
        cls,
        shape: Iterable[int] | None,
        element: Type,
        layout: Attribute | None = None,
        memory_space: Attribute | None = None,
    ) -> Self:
        # Imported here, since the modules of attributes import this one.
        from regraft.runtime.ir.affine import AffineMapAttr
        from regraft.runtime.ir.attributes import IntegerAttr
        from regraft.runtime.ir.layouts import StridedLayoutAttr

        sizes = _checked_shape(shape)
        if not isinstance(element, (*_SCALARS, ComplexType, VectorType, MemRefType)):
            raise ValueError(f"a memref cannot hold '{element}'")
        if layout and sizes is None:
            raise ValueError("an unranked memref has no layout")
        if isinstance(layout, AffineMapAttr | StridedLayoutAttr):
            if layout.rank != len(sizes or ()):
                raise ValueError("the layout does not have the memref's rank")
            if isinstance(layout, AffineMapAttr) and layout.is_identity():
                layout = None
        if isinstance(memory_space, IntegerAttr) and not memory_space.value:
            memory_space = None
        return cls._intern(element, layout, memory_space, sizes)

    def _with(self, shape: Iterable[int] | None, element: Type) -> Self:
        return type(self)(shape, element, self.layout, self.memory_space)

    def parts(self) -> Sequence[Part]:
        return self._spell("memref", self.layout, self.memory_space)


class FunctionType(Type):
    """`(i32, i32) -> i1`."""

    __slots__ = ("inputs", "results")
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]

    def __new__(cls, inputs: Iterable[Type], results: Iterable[Type]) -> Self:
        return cls._intern(tuple(inputs), tuple(results))

    def parts(self) -> Sequence[Part]:
        results = separated(self.results)
        if len(results) != 1 or isinstance(results[0], FunctionType):
            results = ["(", *results, ")"]
        return ["(", *separated(self.inputs), ") -> ", *results]


class TupleType(Type):
    """`tuple<i32, f32>`."""

    __slots__ = ("elements",)
    elements: tuple[Type, ...]

    def __new__(cls, elements: Iterable[Type]) -> Self:
        return cls._intern(tuple(elements))

    def parts(self) -> Sequence[Part]:
        return ["tuple<", *separated(self.elements), ">"]


class OpaqueType(Type):
    """A dialect's type, kept as text: `OpaqueType("!llvm.ptr<1>")`.

    If the text mentions aliases, it is held in pieces, with the value of each alias
    between them. `name` is "llvm.ptr".
    """

    __slots__ = ("name", "pieces")
    name: str
    pieces: tuple[Part, ...]

    def __new__(cls, *pieces: Part) -> Self:
        pieces = short_form(pieces)
        return cls._intern_as((cls, fingerprint(pieces)), (symbol_name(pieces), pieces))

    @property
    def dialect(self) -> str:
        return self.name.partition(".")[0]

    def parts(self) -> Sequence[Part]:
        return self.pieces


# Only its dialect knows where an `OpaqueType` is allowed, so we allow it anywhere.
_SCALARS = (IntegerType, IndexType, FloatType, OpaqueType)

I1: Final = IntegerType(1)
I64: Final = IntegerType(64)
F64: Final = FloatType("f64")
