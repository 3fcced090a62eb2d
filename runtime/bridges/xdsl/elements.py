"""The body of `dense<...>`, to and from the bytes that xDSL keeps for it.

xDSL's layout differs from MLIR's. It stores an integer in 1, 2, 4 or 8 bytes and
extends the sign, so `true` is FF and an `i24` takes four bytes. A malformed body raises
ValueError.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from xdsl.dialects import builtin
from xdsl.ir import Attribute

from regraft.runtime.bridges.xdsl import floats
from regraft.runtime.ir import dense, literals, types

_LONGEST_LIST = 100
"""More elements than this are printed in hexadecimal, as by xDSL and MLIR."""

_DECIMAL_INTEGER = re.compile(r"(?<![\w.])(?<![eE][-+])[0-9]++(?![\w.])")
_HEX_STRING = re.compile(r'\s*+"0x((?:[0-9a-fA-F]{2})*+)"\s*+')


def as_floats(text: str) -> str:
    """`text` with `1` spelled `1.0`. xDSL takes either for a float, unlike MLIR."""
    return _DECIMAL_INTEGER.sub(r"\g<0>.0", text)


class Storage:
    """How xDSL stores the elements of one shaped type."""

    def __init__(self, shape: Sequence[int], element: Attribute) -> None:
        self._parts = 2 if isinstance(element, builtin.ComplexType) else 1
        scalar = (
            element.parameters[0]
            if isinstance(element, builtin.ComplexType)
            else element
        )
        self._float = scalar if isinstance(scalar, builtin.AnyFloat) else None
        self._scalar = ours = _our_scalar(scalar)
        if not 0 < ours.width <= 64:
            raise ValueError(f"it has no dense elements of '{ours}'")
        assert isinstance(scalar, builtin.CompileTimeFixedBitwidthType)
        self._size = scalar.compile_time_size
        self._step = self._size * self._parts
        self._type = types.TensorType(
            shape, types.ComplexType(ours) if self._parts == 2 else ours
        )
        self._count = math.prod(dense.static_shape(self._type))
        self._same_as_mlir = ours.width == 8 * self._size

    def read(self, body: str, longest_splat: int) -> bytes:
        """The bytes for `body`. A splat of over `longest_splat` bytes gets one element."""
        string = _HEX_STRING.fullmatch(body)
        if (
            string
            and self._same_as_mlir
            and len(string[1]) == 2 * self._step * self._count
        ):
            data = bytes.fromhex(string[1])
        else:
            if self._float is not None and '"' not in body:
                body = as_floats(body)
            data = b"".join(map(self._pack, dense.read_elements(body, self._type)))
        if not self._is_splat(data):
            return data
        copies = self._count if 0 < self._count * self._step <= longest_splat else 1
        return data[: self._step] * copies

    def spell(self, data: bytes) -> str:
        """The body for `data`, which has every element or the one of a splat."""
        if len(data) not in (self._step, self._step * self._count):
            raise ValueError(f"the dense elements do not fill '{self._type}'")
        if not data:
            return ""
        if self._is_splat(data):
            return self._spell_each(data[: self._step])[0]
        # Releases of MLIR differ on how many bits a boolean takes in hexadecimal.
        if self._count > _LONGEST_LIST and self._scalar.width > 1:
            if not self._same_as_mlir:
                size = (self._scalar.width + 7) // 8
                data = b"".join(n.to_bytes(size, "little") for n in self._bits(data))
            return f'"0x{data.hex().upper()}"'
        return dense.nested(self._spell_each(data), dense.static_shape(self._type))

    def _is_splat(self, data: bytes) -> bool:
        return data.startswith(memoryview(data)[self._step :])

    def _pack(self, element: dense.Element) -> bytes:
        if isinstance(element, tuple):
            return b"".join(map(self._pack, element))
        assert isinstance(element, int)
        if self._scalar is types.I1:
            element = -element
        return element.to_bytes(self._size, "little", signed=element < 0)

    def _bits(self, data: bytes) -> list[int]:
        size, mask = self._size, (1 << self._scalar.width) - 1
        starts = range(0, len(data), size)
        return [int.from_bytes(data[at : at + size], "little") & mask for at in starts]

    def _spell_each(self, data: bytes) -> list[str]:
        scalar = self._scalar
        if isinstance(scalar, types.FloatType):
            texts = [floats.spell(bits, self._float) for bits in self._bits(data)]
        else:
            numbers = (literals.wrap(bits, scalar) for bits in self._bits(data))
            texts = [literals.spell_number(number, scalar) for number in numbers]
        if self._parts == 1:
            return texts
        return [f"({a},{b})" for a, b in zip(texts[::2], texts[1::2], strict=True)]


def _our_scalar(
    theirs: Attribute,
) -> types.IntegerType | types.IndexType | types.FloatType:
    if isinstance(theirs, builtin.IndexType):
        return types.IndexType()
    if isinstance(theirs, builtin.IntegerType):
        return types.IntegerType(theirs.bitwidth, _SIGNEDNESS[theirs.signedness.data])
    return types.FloatType(theirs.name)


_SIGNEDNESS: dict[builtin.Signedness, types.Signedness] = {
    builtin.Signedness.SIGNLESS: "signless",
    builtin.Signedness.SIGNED: "signed",
    builtin.Signedness.UNSIGNED: "unsigned",
}
