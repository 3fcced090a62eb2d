"""Finding, changing and assembling the parameters of a dialect's types and attributes."""

from __future__ import annotations

import re
from functools import lru_cache

from regraft.runtime.functions.support import Inapplicable, check_length, partial
from regraft.runtime.functions.texts import attr_from, type_from
from regraft.runtime.ir.attributes import Attribute, OpaqueAttr
from regraft.runtime.ir.interning.objects import MOST_REPEATED, expand
from regraft.runtime.ir.spacing import evenly_spaced
from regraft.runtime.ir.spelling import dialect_forms, parameters as splitting
from regraft.runtime.ir.spelling.dialect_forms import Form
from regraft.runtime.ir.spelling.parameters import Parameter
from regraft.runtime.ir.types import OpaqueType, Type


@lru_cache(maxsize=1024)
def _form(owner: Type | Attribute | Parameter) -> Form:
    try:
        if isinstance(owner, Parameter):
            if re.match(r"[#!]", owner.text):
                return dialect_forms.read(owner.text)
            return Form("", splitting.bracketed(owner.text))
        if not isinstance(owner, OpaqueType | OpaqueAttr) or owner.dialect == "builtin":
            raise ValueError("it is not of a dialect")
        if expand(owner, MOST_REPEATED) is None:
            raise ValueError("its text is too long")
        return dialect_forms.read(evenly_spaced(owner))
    except ValueError as why:
        raise Inapplicable(
            "{} cannot be split into parameters: {}", owner, why
        ) from None


def _written(form: Form, items: list[Parameter]) -> str:
    check_length(len(items))
    try:
        if form.name:
            return dialect_forms.write(form, items)
        splitting.check_keys(items)
        return str(form.body._replace(parameters=tuple(items)))
    except ValueError as why:
        raise Inapplicable("{}", why) from None


def _index(owner: Type | Attribute | Parameter, key: str | int) -> int | None:
    """Where the parameter is among `params(owner)`, or None if it is surely absent."""
    items = _form(owner).body.parameters
    if isinstance(key, int):
        return key % len(items) if -len(items) <= key < len(items) else None
    _check_key(key)
    for index, item in enumerate(items):
        if item.key == key:
            return index
    if any(not item.key and splitting.hides(item, key) for item in items):
        raise Inapplicable("{} has '{}', but not as a key", owner, key)
    return None


def _check_key(key: str) -> None:
    if not re.fullmatch(splitting.WORD, key, re.ASCII):
        raise Inapplicable("'{}' cannot be a key", key)


def _check_known(owner: Type | Attribute | Parameter, key: str | int) -> None:
    """A mistyped key must not pass for an absent one, where the keys are known."""
    known = dialect_forms.KEYS.get(_form(owner).name)
    if known and key not in known:
        raise Inapplicable("{} has no parameter '{}'", owner, key)


@partial()
def params(owner: Type | Attribute | Parameter) -> list[Parameter]:
    """What stands between the commas in its brackets."""
    return list(_form(owner).body.parameters)


@partial()
def has_param(owner: Type | Attribute | Parameter, key: str) -> bool:
    """Whether one of its `params` has that key."""
    return _index(owner, key) is not None


@partial()
def get_param(owner: Type | Attribute | Parameter, key: str | int) -> Parameter:
    """The value of the parameter with that key, or at that position."""
    index = _index(owner, key)
    if index is None:
        raise Inapplicable("{} has no parameter '{}'", owner, key)
    return Parameter(_form(owner).body.parameters[index].text)


@partial("get_param")
def get_param_or(
    owner: Type | Attribute | Parameter, key: str | int, default: Parameter
) -> Parameter:
    """The same, or `default` if there is none."""
    if _index(owner, key) is not None:
        return get_param(owner, key)
    _check_known(owner, key)
    return default


def _changed(
    owner: Type | Attribute | Parameter, key: str | int, value: Parameter
) -> list[Parameter]:
    items, index = params(owner), _index(owner, key)
    if index is not None:
        items[index] = Parameter(value.text, items[index].key)
    elif isinstance(key, str) or key == len(items):
        items.append(Parameter(value.text, key if isinstance(key, str) else ""))
    else:
        raise Inapplicable("{} has no parameter {}", owner, key)
    return items


@partial("with_param")
def type_with_param(owner: Type, key: str | int, value: Parameter) -> Type:
    """The same type with that parameter changed, or added at the end."""
    return type_with_params(owner, _changed(owner, key, value))


@partial("with_param")
def attr_with_param(owner: Attribute, key: str | int, value: Parameter) -> Attribute:
    """The same for an attribute."""
    return attr_with_params(owner, _changed(owner, key, value))


@partial("with_param")
def param_with_param(owner: Parameter, key: str | int, value: Parameter) -> Parameter:
    """The same for a parameter that has brackets."""
    return param_with_params(owner, _changed(owner, key, value))


@partial("with_params")
def type_with_params(owner: Type, items: list[Parameter]) -> Type:
    """The type with the same name and brackets, and `items` in them."""
    return type_from(_written(_form(owner), items))


@partial("with_params")
def attr_with_params(owner: Attribute, items: list[Parameter]) -> Attribute:
    """The same for an attribute."""
    return attr_from(_written(_form(owner), items))


@partial("with_params")
def param_with_params(owner: Parameter, items: list[Parameter]) -> Parameter:
    """The same for a parameter that has brackets."""
    return Parameter(_written(_form(owner), items), owner.key)


@partial()
def dialect_type(name: str, items: list[Parameter]) -> Type:
    """`!name<items>`, for a name such as `"llvm.ptr"`."""
    return type_from(_written(_new("!", name), items))


@partial()
def dialect_attr(name: str, items: list[Parameter]) -> Attribute:
    """`#name<items>`, for a name such as `"stablehlo.dot"`."""
    return attr_from(_written(_new("#", name), items))


def _new(sigil: str, name: str) -> Form:
    if not re.fullmatch(r"[A-Za-z_]\w*+\.[\w$.]++", name, re.ASCII):
        raise Inapplicable("'{}' is not of the form 'dialect.name'", name)
    return dialect_forms.empty(sigil + name)
