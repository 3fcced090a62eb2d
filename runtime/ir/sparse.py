"""The body of `sparse<indices, values>`: checking it, and spelling it as MLIR does."""

from __future__ import annotations

from regraft.runtime.ir import dense
from regraft.runtime.ir.types import I64, ShapedType, TensorType, Type


def canonical_body(body: str, type: Type) -> str:
    """One spelling for each attribute `sparse<body> : type`, or a ValueError."""
    shape = dense.static_shape(type)
    assert isinstance(type, ShapedType)
    literals = dense.split_literals(body)
    if not literals:
        return ""
    if len(literals) != 2:
        raise ValueError("a sparse attribute has indices and then values")
    (index_text, index_shape), (value_text, value_shape) = literals
    # One number stands for one index, with that number in each dimension.
    index_shape = index_shape or (1, len(shape))
    count = index_shape[0]
    if index_shape[1:] != (len(shape),) and (index_shape[1:] or len(shape) != 1):
        raise ValueError(f"each index into '{type}' is a list of {len(shape)} numbers")
    if value_shape not in ((), (count,)):
        raise ValueError(
            f"expected one value, or a list of {count}: one for each index"
        )
    if index_text.lstrip().startswith('"'):
        raise ValueError("the indices of a sparse attribute cannot be in hexadecimal")

    index_type = TensorType(index_shape, I64)
    value_type = TensorType((count,), type.element)
    indices = [*dense.read_elements(index_text, index_type)]
    values = [*dense.read_elements(value_text, value_type)]
    if not count:
        return ""
    if len(indices) == 1:
        indices *= len(shape)
    for index, size in zip(indices, shape * count, strict=True):
        if not isinstance(index, int) or not 0 <= index < size:
            raise ValueError(f"the index {index} is outside '{type}'")

    if len(set(values)) == 1:
        del values[1:]
        # MLIR also shortens equal indices to a splat when the values differ, but then
        # cannot read its own text. So we shorten them only here.
        if len(set(indices)) == 1:
            del indices[1:]
    index_text = dense.spell_elements(indices, index_type)
    if not shape:
        index_text = f"[{', '.join(['[]'] * count)}]"
    return f"{index_text}, {dense.spell_elements(values, value_type)}"
