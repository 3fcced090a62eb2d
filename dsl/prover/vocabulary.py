"""The built-in functions that the prover may call, by their names in Python.

A rule that calls any other function gets the verdict `unknown`. So a new function is used
in no proof until someone has added it to one of these sets.
"""

from __future__ import annotations

from regraft.dsl.syntax.tokens import words
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.types import ShapedType

SAME_FOR_EVERY_SHAPE = words("""
    present length reverse at contains index_of permute
    is_int_attr is_float_attr is_splat splat signed unsigned float_of bits string
    int_attr float_attr float_attr_of_int bits_attr
    type_value symbol_path has_entry get_entry map_dims
    enum_cases has_flag common_flags with_cases
    type_of_attr has_type kind_of width element_type element_type_of_attr scalar_type
    is_integer is_signless is_signed is_unsigned is_index is_float is_complex
    is_shaped is_tensor is_vector is_memref with_element_type
    """)
"""Functions that ignore shapes, so a proof for one shape holds for every shape."""

WITHOUT_SHAPES = words("""
    mul div rem shl shr fdiv frem to_float float_of_int int_of_float
    abs_int abs_float min_int min_float max_int max_float floor_div ceil_div power
    is_pow2 log2 popcount trailing_zeros floor ceil sqrt is_nan is_inf sign_bit is_close
    range_to range_between all_of any_of sum_of product min_of max_of in_order
    is_permutation inverse_permutation broadcast_shape
    starts_with ends_with text_of digits joined type_from attr_from
    elements ints bool_attr string_attr ints_attr typed_ints_attr array_attr dense_attr
    type_attr symbol_attr map_attr enum_attr
    is_scalable has_rank has_static_shape rank shape with_shape input_types result_types
    int_type int_type_with_sign complex_type tensor_type vector_type memref_type
    function_type
    """)
"""Functions that a proof may call only if no argument or result has a shape."""


def has_shape(value: object) -> bool:
    if isinstance(value, list):
        return any(map(has_shape, value))
    return isinstance(value.type if isinstance(value, Attribute) else value, ShapedType)
