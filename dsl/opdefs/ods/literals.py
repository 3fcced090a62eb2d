"""The types and attributes that ODS's C++ builders would build."""

from __future__ import annotations

import ast
import json
import re

from regraft.dsl.opdefs.ods import cpp
from regraft.dsl.opdefs.ods.records import Record, Records
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.types import Type
from regraft.runtime.support.diagnostics import RegraftError
from regraft.runtime.text import parse_attribute, parse_type

_TYPE_CLASSES = {
    "IndexType": "index",
    "NoneType": "none",
    "BFloat16Type": "bf16",
    "FloatTF32Type": "tf32",
}
_PROPERTY_TYPES = {"int32_t": "i32", "int64_t": "i64"}
_RANKED = re.compile(r"RankedTensorType::get\(\{(\d+)\}, \S+getIntegerType\((\d+)\)\)")


def sole_type(class_name: str) -> str | None:
    """The text of the only type of a builtin C++ class, if it has just one."""
    if found := re.fullmatch(r"Float(\d\w*)Type", class_name):
        return f"f{found[1]}"
    return _TYPE_CLASSES.get(class_name)


def buildable_type(constraint: Record) -> Type | None:
    """The only type that meets `constraint`, if the record says how to build it."""
    text = _type_text(cpp.parse(constraint.text("builderCall")), constraint.records)
    try:
        return parse_type(text) if text else None
    except RegraftError:
        return None


def _type_text(node: ast.expr | None, records: Records) -> str | None:
    match node:
        case ast.Call(ast.Attribute(ast.Name("_builder"), method), arguments):
            return _from_builder(method, [cpp.literal(a) for a in arguments], records)
        case ast.Call(ast.Attribute(ast.Name("ComplexType"), "get"), [element]):
            inner = _type_text(element, records)
            return inner and f"complex<{inner}>"
        case ast.Call(ast.Attribute(ast.Name("VectorType"), "get"), [shape, element]):
            sizes, inner = cpp.literal(shape), _type_text(element, records)
            if inner and isinstance(sizes, list):
                return f"vector<{'x'.join(map(str, [*sizes, inner]))}>"
    return None


def _from_builder(method: str, arguments: list[object], records: Records) -> str | None:
    match method, arguments:
        case "getIntegerType", [int(width)]:
            return f"i{width}"
        case "getIntegerType", [int(width), bool(signed)]:
            return f"{'s' if signed else 'u'}i{width}"
        case "getType", [str(name)]:
            mnemonic = records.mnemonics.get(name)
            return f"!{mnemonic}" if mnemonic else sole_type(name)
        case _, [] if found := re.fullmatch(r"get(\w+)Type", method):
            return found[1].lower()
    return None


def default_of(argument: Record) -> Attribute | None:
    """The default of an attribute or a property, if its C++ is simple enough to read."""
    return _attribute(argument, argument.text("defaultValue"))


def constant_of(constraint: Record) -> Attribute | None:
    """The one attribute that meets a `ConstantAttr`, if its C++ is simple enough."""
    kind = constraint.child("attr")
    return None if kind is None else _attribute(kind, constraint.text("value"))


def _attribute(kind: Record, code: str) -> Attribute | None:
    node = cpp.parse(code)
    text = _attribute_text(wrapped(kind), node) if node else None
    try:
        return parse_attribute(text) if text else None
    except RegraftError:
        return None


def wrapped(argument: Record) -> Record:
    """The attribute or property inside any `DefaultValuedAttr`, `ConfinedAttr`, ..."""
    while not argument.is_a("EnumInfo"):
        inner = argument.child("baseAttr") or argument.child("baseProperty")
        if inner is None:
            break
        argument = inner
    return argument


def _attribute_text(kind: Record, node: ast.expr) -> str | None:
    if enum := (kind if kind.is_a("EnumInfo") else kind.child("enum")):
        return _enum_text(kind, enum, node)
    storage = cpp.short_name(kind.text("storageType"))
    value_type = kind.child("valueType")
    match storage, cpp.literal(node):
        case "BoolAttr" | "bool", int(value) if not kind.is_a("_cls_UnitProp"):
            return "true" if value else "false"
        case "UnitAttr", True:
            return "unit"
        case "StringAttr" | "string", str(text):
            return json.dumps(text, ensure_ascii=False)
        case "IntegerAttr", int(value) if value_type:
            return f"{int(value)} : {buildable_type(value_type)}"
        case "FloatAttr", int(number) | float(number) if value_type:
            return f"{_float_text(number)} : {buildable_type(value_type)}"
        case _, int(value) if storage in _PROPERTY_TYPES:
            return f"{int(value)} : {_PROPERTY_TYPES[storage]}"
        case "DictionaryAttr", []:
            return "{}"
        case "ArrayAttr", []:
            return "[]"
        case "ArrayAttr", _ if isinstance(node, ast.List):
            element = kind.child("elementAttr")
            texts = [_attribute_text(element, i) if element else "" for i in node.elts]
            return f"[{', '.join(filter(None, texts))}]" if all(texts) else None
        case _, list(values) if found := re.fullmatch(r"Dense(\w+)ArrayAttr", storage):
            return _dense_array_text(found[1].lower().replace("bool", "i1"), values)
        case "DenseIntElementsAttr", list(values):
            found = _RANKED.search(kind.text("constBuilderCall"))
            return found and f"dense<{values}> : tensor<{found[1]}xi{found[2]}>"
    return None


def _float_text(number: float) -> str:
    return f"{number:.17e}"


def _dense_array_text(element: str, values: list[float]) -> str:
    texts = map(_float_text if element.startswith("f") else json.dumps, values)
    return f"array<{element}: {', '.join(texts)}>" if values else f"array<{element}>"


def _enum_text(kind: Record, enum: Record, node: ast.expr) -> str | None:
    cases = _cases(enum, node)
    if not cases:
        return None
    if kind.number("storeInCustomAttribute"):
        kind = kind.child("attrForm") or kind
    if not kind.is_a("EnumAttr"):
        bits = 0
        for case in cases:
            bits |= case.number("value")
        return f"{bits} : i{enum.number('bitwidth')}"
    cases.sort(key=lambda case: case.number("value"))
    text = enum.text("separator").join(case.text("str") for case in cases)
    return enum_spelling(kind).replace("{}", text) or None


def enum_spelling(kind: Record) -> str:
    """The text of an `EnumAttr` with `{}` for its case. Empty if that is not known."""
    match kind.text("assemblyFormat").replace("`", "").split():
        case ["<", "$value", ">"] if kind.mnemonic:
            return f"#{kind.mnemonic}<{{}}>"
        case ["$value"] if kind.mnemonic:
            dialect, _, mnemonic = kind.mnemonic.partition(".")
            return f"#{dialect}<{mnemonic} {{}}>"
    return ""


def _cases(enum: Record, node: ast.expr) -> list[Record]:
    """The cases in `Enum::a` or `Enum::a | Enum::b`. Empty if any case is unknown."""
    cases = enum.children("enumerants")
    match node:
        case ast.BinOp(left, ast.BitOr(), right):
            first, second = _cases(enum, left), _cases(enum, right)
            return first + second if first and second else []
        case ast.Attribute(_, symbol):
            return [c for c in cases if cpp.identifier(c.text("symbol")) == symbol]
        case ast.Constant(int(value)):
            return [case for case in cases if case.number("value") == value][:1]
        case ast.List([]):
            return _cases(enum, ast.Constant(0))
    return []
