"""The functions on shaped types, for a rule file that has a `shaped` declaration.

Such a file calls these in place of the functions of the same name without `shaped_`. It
passes its declarations each time, so they change nothing for other rules. They are a
dictionary from the name of a type to the keys or positions of its shape and its element:
`{torch.vtensor = [0, 1]}`.
"""

from __future__ import annotations

import re

import regraft.runtime.functions.parameter_values as values
import regraft.runtime.functions.types as builtin
from regraft.runtime.functions.parameters import get_param, type_with_param
from regraft.runtime.functions.support import Inapplicable
from regraft.runtime.ir.attributes import (
    ArrayAttr,
    Attribute,
    DictionaryAttr,
    IntegerAttr,
    StringAttr,
)
from regraft.runtime.ir.spelling.parameters import Parameter, dimensions
from regraft.runtime.ir.types import DYNAMIC, OpaqueType, Type


def _places(declared: Attribute, type: Type) -> list[int | str]:
    """The keys of the shape and the element, or nothing if `type` is not declared."""
    if not isinstance(type, OpaqueType) or not isinstance(declared, DictionaryAttr):
        return []
    entry = declared.entries.get(builtin.kind_of(type))
    keys = entry.elements if isinstance(entry, ArrayAttr) else ()
    return [key.value for key in keys if isinstance(key, IntegerAttr | StringAttr)]


def shaped_is_shaped(declared: Attribute, type: Type) -> bool:
    return bool(_places(declared, type)) or builtin.is_shaped(type)


def shaped_has_rank(declared: Attribute, type: Type) -> bool:
    if not (places := _places(declared, type)):
        return builtin.has_rank(type)
    if get_param(type, places[0]).text.startswith("*"):
        return False
    # Sizes that cannot be read are no reason to say that there is no rank.
    shaped_shape(declared, type)
    return True


def shaped_has_static_shape(declared: Attribute, type: Type) -> bool:
    return shaped_has_rank(declared, type) and DYNAMIC not in shaped_shape(
        declared, type
    )


def shaped_rank(declared: Attribute, type: Type) -> int:
    return len(shaped_shape(declared, type))


def shaped_shape(declared: Attribute, type: Type) -> list[int]:
    if not (places := _places(declared, type)):
        return builtin.shape(type)
    sizes = get_param(type, places[0])
    if places[0] != places[1] and values.param_kind(sizes) == "type":
        raise Inapplicable("{} is not a list of sizes", sizes)
    return values.shape_of_param(sizes)


def shaped_element_type(declared: Attribute, type: Type) -> Type:
    if not (places := _places(declared, type)):
        return builtin.element_type(type)
    read = values.element_of_param if places[0] == places[1] else values.type_of_param
    return read(get_param(type, places[1]))


def shaped_scalar_type(declared: Attribute, type: Type) -> Type:
    is_shaped = shaped_is_shaped(declared, type)
    return shaped_element_type(declared, type) if is_shaped else type


def shaped_with_shape(declared: Attribute, type: Type, sizes: list[int]) -> Type:
    if not (places := _places(declared, type)):
        return builtin.with_shape(type, sizes)
    old, new = get_param(type, places[0]), values.shape_param(sizes)
    if places[0] == places[1]:
        new = values.shape_and_element_param(sizes, values.element_of_param(old))
    elif old.text[0] in "[({<":
        new = Parameter(old.text[0] + new.text[1:-1] + old.text[-1])
    elif old.text != "*":
        # The sizes are written `2x?`, which needs at least one.
        if not sizes or not re.fullmatch(r"[\d?x ]+", old.text):
            raise Inapplicable("{} cannot be written like {}", sizes, old)
        new = Parameter(new.text[1:-1].replace(", ", "x"))
    return type_with_param(type, places[0], new)


def shaped_with_element_type(declared: Attribute, type: Type, element: Type) -> Type:
    if not (places := _places(declared, type)):
        return builtin.with_element_type(type, element)
    old, new = get_param(type, places[1]), values.param(element)
    if places[0] == places[1]:
        values.element_of_param(old)
        new = Parameter(dimensions(old.text)[0] + new.text)
    return type_with_param(type, places[1], new)
