"""Turning one parameter of a dialect's type or attribute into a value, and back."""

from __future__ import annotations

import re
from contextlib import suppress

from regraft.runtime.functions.attributes import string
from regraft.runtime.functions.parameters import params
from regraft.runtime.functions.support import (
    Inapplicable,
    check_length,
    construct,
    partial,
    total,
)
from regraft.runtime.functions.texts import attr_from, digits, type_from
from regraft.runtime.ir.attributes import Attribute, FloatAttr, IntegerAttr
from regraft.runtime.ir.interning.objects import MOST_REPEATED, expand
from regraft.runtime.ir.literals import quote
from regraft.runtime.ir.spacing import evenly_spaced
from regraft.runtime.ir.spelling import parameters as splitting
from regraft.runtime.ir.spelling.parameters import Parameter
from regraft.runtime.ir.types import DYNAMIC, F64, I1, Type

_INTEGER = r"-?[0-9]{1,4000}"
_MARKS = (":", "->", "|")


@total()
def param_key(param: Parameter) -> str:
    """The key of one of the `params`, or `""` if it has none."""
    return param.key


@total()
def param_kind(param: Parameter) -> str:
    """The first that fits of `"integer"`, `"type"`, `"keyword"`, `"list"` (anything in
    bare brackets), `"attribute"` and `"other"`."""
    readers = {
        "integer": int_of_param,
        "type": type_of_param,
        "keyword": keyword,
        "list": _items,
        "attribute": attr_value,
    }
    for kind, reader in readers.items():
        with suppress(Inapplicable):
            reader(param)
            return kind
    return "other"


@total("text")
def text_of_param(param: Parameter) -> str:
    """The text of its value."""
    return param.text


@partial("int")
def int_of_param(param: Parameter) -> int:
    """The number in `4` or `4 : i32`."""
    if re.fullmatch(_INTEGER, param.text):
        return int(param.text)
    attr = attr_value(param)
    # Without a type, hexadecimal digits may be the bits of a float, and may be wrapped.
    if not isinstance(attr, IntegerAttr) or attr.type is I1 or ":" not in param.text:
        raise Inapplicable("{} is not an integer", param)
    return attr.value


@partial("float")
def float_of_param(param: Parameter) -> float:
    """The number in `0.5` or `0.5 : f32`."""
    attr = attr_value(param)
    if not isinstance(attr, FloatAttr) or attr.type.width > 64:
        raise Inapplicable("{} is not a float of at most 64 bits", param)
    return attr.value


@partial("string")
def string_of_param(param: Parameter) -> str:
    """The text between its quotes."""
    return string(attr_value(param))


@partial()
def keyword(param: Parameter) -> str:
    """The bare word that it is, such as `"parallel"` or `"true"`."""
    if not re.fullmatch(splitting.WORD, param.text):
        raise Inapplicable("{} is not a bare word", param)
    return param.text


@partial("type_value")
def type_of_param(param: Parameter) -> Type:
    """The type that it is."""
    if re.search(r'struct<"(?:[^"\\]|\\.)*+">', param.text):
        raise Inapplicable("{} refers to the struct around it", param)
    return type_from(param.text)


@partial()
def attr_value(param: Parameter) -> Attribute:
    """The attribute that it is. A bare `4` is `4 : i64`."""
    return attr_from(param.text)


def _items(param: Parameter) -> list[Parameter]:
    items = params(param)
    if param.text[0] not in "[({<":
        raise Inapplicable("{} is not a list", param)
    return items


@partial("ints")
def ints_of_param(param: Parameter) -> list[int]:
    """The numbers in `[1, -2]`, or in other brackets."""
    return [int_of_param(item) for item in _items(param)]


@partial("shape")
def shape_of_param(param: Parameter) -> list[int]:
    """The sizes in `[2, ?]`, `2x?` or `2x?xf32`, with -1 for `?`."""
    if param.text[0] in "[({<":
        sizes = [str(item) for item in _items(param)]
    else:
        head, rest = splitting.dimensions(param.text)
        sizes = [*re.findall(r"[^x ]+", head)]
        if re.fullmatch(r"\d+|\?", rest):
            sizes.append(rest)
        else:
            element_of_param(param)
    if not all(re.fullmatch(r"[0-9]{1,19}|\?", size) for size in sizes):
        raise Inapplicable("{} is not a list of sizes", param)
    return [DYNAMIC if size == "?" else int(size) for size in sizes]


@partial("element_type")
def element_of_param(param: Parameter) -> Type:
    """The type after the sizes in `2x?xf32` or `4 x i32`. There may be no sizes."""
    return type_of_param(Parameter(splitting.dimensions(param.text)[1]))


@partial()
def split_param(param: Parameter, mark: str) -> list[Parameter]:
    """The parts of `i8:f32`, at each outer `mark`: a colon, an arrow or a bar."""
    _check_mark(mark)
    return [Parameter(part) for part in construct(splitting.split_at, param.text, mark)]


@partial()
def join_params(parts: list[Parameter], mark: str) -> Parameter:
    """The parameter that `split_param` splits into `parts`."""
    _check_mark(mark)
    if not parts:
        raise Inapplicable("there is nothing to join")
    return _sized(f" {mark} ".join(part.text for part in parts))


def _check_mark(mark: str) -> None:
    if mark not in _MARKS:
        raise Inapplicable("'{}' is not one of {}", mark, list(_MARKS))


def _sized(text: str) -> Parameter:
    if len(text) > MOST_REPEATED:
        raise Inapplicable("a parameter has at most {} characters", MOST_REPEATED)
    return Parameter(text)


@partial()
def param(
    value: (
        int
        | float
        | bool
        | str
        | Type
        | Attribute
        | list[int]
        | list[Type]
        | list[Attribute]
        | list[Parameter]
    ),
) -> Parameter:
    """`value` as a parameter. A string gets quotes, and a list gets `[]`."""
    if isinstance(value, bool):
        return Parameter(str(value).lower())
    if isinstance(value, int):
        return Parameter(digits(value))
    if isinstance(value, float):
        return Parameter(F64.format.spell(F64.format.encode(value)))
    if isinstance(value, str):
        return _sized(quote(value))
    if isinstance(value, Type | Attribute):
        if expand(value, MOST_REPEATED) is None:
            raise Inapplicable("a parameter has at most {} characters", MOST_REPEATED)
        return _sized(evenly_spaced(value))
    return list_param(
        "[]", [x if isinstance(x, Parameter) else param(x) for x in value]
    )


@partial("param")
def keyed_param(
    key: str,
    value: (
        int
        | float
        | bool
        | str
        | Type
        | Attribute
        | list[int]
        | list[Type]
        | list[Attribute]
        | list[Parameter]
        | Parameter
    ),
) -> Parameter:
    """`key = value`."""
    made = value if isinstance(value, Parameter) else param(value)
    return Parameter(made.text, keyword_param(key).text)


@partial()
def keyword_param(word: str) -> Parameter:
    """A bare word, or `?` or `*`."""
    if not re.fullmatch(rf"{splitting.WORD}|[?*]", word, re.ASCII):
        raise Inapplicable("'{}' is not a bare word", word)
    return Parameter(word)


@partial()
def list_param(brackets: str, items: list[Parameter]) -> Parameter:
    """`items` in the brackets `"[]"`, `"()"`, `"{}"` or `"<>"`."""
    if brackets not in ("[]", "()", "{}", "<>"):
        raise Inapplicable("'{}' is not a pair of brackets", brackets)
    check_length(len(items))
    construct(splitting.check_keys, items)
    return _sized(str(splitting.Body(brackets[0], tuple(items), brackets[1])))


@partial()
def shape_param(sizes: list[int]) -> Parameter:
    """`[2, ?]`, with -1 for `?`."""
    return list_param("[]", [*map(Parameter, _spelled(sizes))])


@partial("shape_param")
def shape_and_element_param(sizes: list[int], element: Type) -> Parameter:
    """`2x?xf32`, which is the same as `2 x ? x f32`."""
    return _sized("x".join([*_spelled(sizes), param(element).text]))


def _spelled(sizes: list[int]) -> list[str]:
    if not all(DYNAMIC <= size < 1 << 63 for size in sizes):
        raise Inapplicable("{} are not all sizes", sizes)
    return ["?" if size == DYNAMIC else str(size) for size in sizes]
