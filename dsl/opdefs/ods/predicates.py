"""From the C++ predicate of an ODS constraint to a condition in the rule language.

A condition must be defined for every type or attribute, but the C++ may cast a value that
it has not tested. So each use of a partial function, such as the rank of a type, carries
the guards that make it safe, and they are joined to its test with `and`.
"""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

from regraft.dsl.opdefs.ods import cpp, dialect_types
from regraft.dsl.opdefs.ods.literals import buildable_type, constant_of, sole_type
from regraft.dsl.opdefs.ods.records import Record


def _kind(name: str) -> str:
    return f'kind_of({{0}}) == "{name}"'


_DENSE, _ELEMENT = _kind("dense"), "element_type(type_of({0}))"

# The tests for `isa<Class>`.
_CLASSES: dict[str, tuple[str, ...]] = {
    "Type": (),
    "IntegerType": ("is_integer({0})",),
    "IndexType": ("is_index({0})",),
    "FloatType": ("is_float({0})",),
    "ComplexType": ("is_complex({0})",),
    "FunctionType": (_kind("function"),),
    "TupleType": (_kind("tuple"),),
    "ShapedType": ("is_shaped({0})",),
    "TensorType": ("is_tensor({0})",),
    "RankedTensorType": ("is_tensor({0})", "has_rank({0})"),
    "UnrankedTensorType": ("is_tensor({0})", "not has_rank({0})"),
    "BaseMemRefType": ("is_memref({0})",),
    "MemRefType": ("is_memref({0})", "has_rank({0})"),
    "UnrankedMemRefType": ("is_memref({0})", "not has_rank({0})"),
    "VectorType": ("is_vector({0})",),
    "FixedVectorType": ("is_vector({0})", "not is_scalable({0})"),
    "ScalableVectorType": ("is_scalable({0})",),
    "Attribute": (),
    "TypedAttr": ("has_type({0})",),
    "IntegerAttr": (_kind("integer"),),
    "BoolAttr": (_kind("integer"), 'type_of({0}) == type<"i1">'),
    "FloatAttr": (_kind("float"),),
    "StringAttr": (_kind("string"),),
    "UnitAttr": (_kind("unit"),),
    "TypeAttr": (_kind("type"),),
    "ArrayAttr": (_kind("array"),),
    "DictionaryAttr": (_kind("dictionary"),),
    "SymbolRefAttr": (_kind("symbol"),),
    "FlatSymbolRefAttr": (_kind("symbol"), "len(symbol_path({0})) == 1"),
    "AffineMapAttr": (_kind("affine_map"),),
    "IntegerSetAttr": (_kind("affine_set"),),
    "StridedLayoutAttr": (_kind("strided"),),
    "LocationAttr": (_kind("loc"),),
    "ElementsAttr": (
        f"({_DENSE} or {_kind('sparse')} or {_kind('dense_resource')})",
        "has_type({0})",
    ),
    "SparseElementsAttr": (_kind("sparse"),),
    "DenseResourceElementsAttr": (_kind("dense_resource"),),
    "DenseElementsAttr": (_DENSE,),
    "DenseFPElementsAttr": (_DENSE, f"is_float({_ELEMENT})"),
    "DenseIntElementsAttr": (
        _DENSE,
        f"(is_integer({_ELEMENT}) or is_index({_ELEMENT}))",
    ),
    "DenseArrayAttr": (_kind("dense_array"),),
    **{
        f"Dense{name}ArrayAttr": (
            _kind("dense_array"),
            f'element_type({{0}}) == type<"{name.lower().replace("bool", "i1")}">',
        )
        for name in ("Bool", "I8", "I16", "I32", "I64", "F32", "F64")
    },
}

_INTEGER, _SIGNLESS = "is_integer({0})", "is_signless({0})"
_INDEX, _FLOAT = "is_index({0})", "is_float({0})"

# Methods of a type that take no argument and give a bool. A method is true if any of its
# tests holds.
_TYPE_TESTS = {
    "isIndex": (_INDEX,),
    "isFloat": (_FLOAT,),
    "isInteger": (_INTEGER,),
    "isSignlessInteger": (_SIGNLESS,),
    "isSignedInteger": ("is_signed({0})",),
    "isUnsignedInteger": ("is_unsigned({0})",),
    "isIntOrIndex": (_INTEGER, _INDEX),
    "isIntOrFloat": (_INTEGER, _FLOAT),
    "isIntOrIndexOrFloat": (_INTEGER, _INDEX, _FLOAT),
    "isSignlessIntOrIndex": (_SIGNLESS, _INDEX),
    "isSignlessIntOrFloat": (_SIGNLESS, _FLOAT),
    "isSignlessIntOrIndexOrFloat": (_SIGNLESS, _INDEX, _FLOAT),
    "hasRank": ("has_rank({0})",),
    "hasStaticShape": ("has_static_shape({0})",),
    "isScalable": ("is_scalable({0})",),
    **{
        f"is{name}": (f'{{0}} == type<"{name.lower()}">',)
        for name in ("F16", "BF16", "TF32", "F32", "F64", "F80", "F128")
    },
}
_WIDTH_TESTS = {
    "isInteger": "(is_integer({0}) and width({0}) == {1})",
    "isSignlessInteger": '{0} == type<"i{1}">',
    "isSignedInteger": '{0} == type<"si{1}">',
    "isUnsignedInteger": '{0} == type<"ui{1}">',
}

# Other methods without arguments, keyed by the sort of their receiver and their name.
# Each entry is the sort of the result, the result's text, and then its guards.
_METHODS: dict[tuple[str, str], tuple[str, ...]] = {
    ("Type", "getRank"): ("Int", "rank({0})", "has_rank({0})"),
    ("Type", "getShape"): ("Ints", "shape({0})", "has_rank({0})"),
    ("Type", "getNumElements"): ("Int", "product(shape({0}))", "has_static_shape({0})"),
    ("Type", "getWidth"): ("Int", "width({0})", f"({_INTEGER} or {_FLOAT})"),
    ("Type", "getElementType"): (
        "Type",
        "element_type({0})",
        "(is_shaped({0}) or is_complex({0}))",
    ),
    ("Type", "allDimsScalable"): (
        "Bool",
        (
            'starts_with(text({0}), "vector<"'
            ' + joined(["[" + text(size) + "]x" for size in shape({0})], ""))'
        ),
        "is_vector({0})",
    ),
    ("IntegerAttr", "getInt"): ("Int", "signed({0})"),
    ("IntegerAttr", "getValue"): ("APInt", "{0}"),
    ("APInt", "getSExtValue"): ("Int", "signed({0})"),
    ("APInt", "getZExtValue"): ("Int", "unsigned({0})"),
    ("APInt", "isNegative"): ("Bool", "signed({0}) < 0"),
    ("APInt", "isStrictlyPositive"): ("Bool", "signed({0}) > 0"),
    ("APInt", "isPowerOf2"): ("Bool", "is_pow2(unsigned({0}))"),
    ("TypeAttr", "getValue"): ("Type", "type_value({0})"),
    ("ArrayAttr", "size"): ("Int", "len(elements({0}))"),
    ("DenseArrayAttr", "size"): ("Int", "len(elements({0}))"),
    ("DenseIntArrayAttr", "size"): ("Int", "len(ints({0}))"),
    ("DenseIntArrayAttr", "asArrayRef"): ("Ints", "ints({0})"),
}
_COMPARISONS: dict[type[ast.cmpop], str] = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}


class _UntranslatableError(Exception):
    """This module cannot translate the C++, so the constraint stays a native."""


@dataclass(frozen=True)
class _Term:
    """An expression in the rule language, which is defined where its guards hold.

    The sort of an attribute, or of a dialect's type, is the C++ class that it was last
    cast to. That keeps a dialect type's own `getRank` or `getElementType` from being
    mistaken for the tensor method of that name.
    """

    sort: str
    text: str
    guards: tuple[str, ...] = ()

    def apply(self, sort: str, template: str, *guards: str) -> _Term:
        more = (guard.format(self.text) for guard in guards)
        return _Term(sort, template.format(self.text), (*self.guards, *more))


def condition_of(constraint: Record) -> str | None:
    """A type or attribute constraint as a condition on `self`, if it translates."""
    if constraint.is_a("ConstantAttr"):
        value = constant_of(constraint)
        return None if value is None else f"self == attr<{json.dumps(str(value))}>"
    if enum := _integer_enum(constraint):
        return enum
    sort = "Type" if constraint.is_a("TypeConstraint") else "Attribute"
    scope = _Scope({"_self": _Term(sort, "self")}, constraint.records.mnemonics)
    try:
        return _conjunction(
            scope.tests(cpp.parse(_code(constraint.child("predicate"))))
        )
    except (_UntranslatableError, RecursionError):
        return None


def _integer_enum(record: Record) -> str | None:
    """The condition of an enum that is stored as an integer, or of one case of it."""
    values = [case.number("value") for case in record.children("enumerants")]
    if record.is_a("BitEnumAttr"):
        test = f"unsigned(self) & ~{reduce(or_, values, 0)} == 0"
    elif record.is_a("IntEnumAttr"):
        test = f"contains({values}, unsigned(self))"
    elif record.is_a("IntEnumAttrCaseBase"):
        test = f"unsigned(self) == {record.number('value')}"
    else:
        return None
    stored = record.child("valueType")
    type = stored and buildable_type(stored)
    typed = f'{_kind("integer").format("self")} and type_of(self) == type<"{type}">'
    return None if type is None else f"{typed} and {test}"


def _code(predicate: Record | None, substitutions: tuple[Record, ...] = ()) -> str:
    """The C++ that a tree of predicates stands for. Inner substitutions come first."""
    if predicate is None:
        raise _UntranslatableError
    if predicate.is_a("CPred"):
        return _substitute(predicate.text("predExpr"), substitutions)
    if predicate.is_a("SubstLeaves"):
        substitutions = (predicate, *substitutions)
    children = [_code(child, substitutions) for child in predicate.children("children")]
    if predicate.is_a("Concat"):
        prefix = _substitute(predicate.text("prefix"), substitutions)
        suffix = _substitute(predicate.text("suffix"), substitutions)
        return prefix + "".join(children) + suffix
    grouped = [f"({child})" for child in children]
    if predicate.is_a("Or"):
        return " || ".join(grouped) or "false"
    if predicate.is_a("Neg"):
        return "!" + "".join(grouped)
    if predicate.is_a("And") or predicate.is_a("SubstLeaves"):
        return " && ".join(grouped) or "true"
    raise _UntranslatableError


def _substitute(code: str, substitutions: Iterable[Record]) -> str:
    for record in substitutions:
        code = code.replace(record.text("pattern"), record.text("replacement"))
    return code


def _conjunction(tests: Iterable[str]) -> str:
    return " and ".join(dict.fromkeys(tests)) or "true"


def _disjunction(choices: list[str]) -> str:
    choices = list(dict.fromkeys(choices))
    return choices[0] if len(choices) == 1 else f"({' or '.join(choices)})"


@dataclass(frozen=True)
class _Scope:
    """Translates C++ in which `variables` are bound."""

    variables: Mapping[str, _Term]
    mnemonics: Mapping[str, str]

    def bind(self, name: str, term: _Term) -> _Scope:
        return replace(self, variables={**self.variables, name: term})

    def tests(self, node: ast.expr | None) -> list[str]:
        """Conditions to test in order, which all hold exactly when `node` is true."""
        match node:
            case ast.Constant(bool(value)):
                return [] if value else ["false"]
            case ast.Name(name) if self.term(node).sort in ("Type", "Attribute"):
                # The C++ tests for null here, and our types and attributes are never
                # null.
                return list(self.variables[name].guards)
            case ast.BoolOp(ast.And(), operands):
                return [test for operand in operands for test in self.tests(operand)]
            case ast.BoolOp(ast.Or(), operands):
                choices = [self.tests(operand) for operand in operands]
                if len(choices) > 1 and all(choices):
                    return [_disjunction([_conjunction(c) for c in choices])]
                return min(choices, key=len)
            case ast.UnaryOp(ast.Invert(), ast.Call(ast.Attribute()) as operand):
                term = self.term(operand, "Bool")
                return [*term.guards, f"not ({term.text})"]
            case ast.UnaryOp(ast.Invert(), operand):
                return [f"not ({_conjunction(self.tests(operand))})"]
            case ast.Call(ast.Lambda(parameters, body), [argument]):
                return self.bind(parameters.args[0].arg, self.term(argument)).tests(
                    body
                )
            case ast.Call(ast.Name("all_of"), [items, ast.Lambda(parameters, body)]):
                return self.all_of(self.term(items), parameters.args[0].arg, body)
            case ast.Call(ast.Name("isa"), [ast.Constant(str(names)), operand]):
                term = self.term(operand)
                choices = [self.isa(name, term) for name in names.split(",")]
                if len(choices) == 1:
                    return [*term.guards, *choices[0]]
                return [*term.guards, _disjunction([_conjunction(c) for c in choices])]
        term = self.term(node, "Bool")
        return [*term.guards, term.text]

    def all_of(self, items: _Term, name: str, body: ast.expr) -> list[str]:
        if items.sort == "ArrayAttr":
            items, sort = items.apply("Attributes", "elements({0})"), "Attribute"
        elif items.sort == "Ints":
            sort = "Int"
        else:
            raise _UntranslatableError
        item = f"item{len(self.variables)}"
        inner = self.bind(item, _Term(sort, item)).bind(name, _Term(sort, item))
        test = _conjunction(inner.tests(body))
        return [*items.guards, f"all([{test} for {item} in {items.text}])"]

    def isa(self, name: str, term: _Term) -> list[str]:
        """The tests for `term` being of the C++ class `name`."""
        if name.endswith("Type") != term.sort.endswith("Type"):
            raise _UntranslatableError
        if name in _CLASSES:
            return [test.format(term.text) for test in _CLASSES[name]]
        if text := sole_type(name):
            return [f'{term.text} == type<"{text}">']
        if kinds := dialect_types.KINDS.get(name):
            return [_disjunction([_kind(kind).format(term.text) for kind in kinds])]
        if re.fullmatch(r"[\w.$]+", mnemonic := self.mnemonics.get(name, "")):
            return [_kind(mnemonic).format(term.text)]
        raise _UntranslatableError

    def term(self, node: ast.expr | None, sort: str | None = None) -> _Term:
        term = self._term(node)
        if term is None or sort not in (None, term.sort):
            raise _UntranslatableError
        return term

    def _term(self, node: ast.expr | None) -> _Term | None:
        match cpp.literal(node):
            case int(number) if not isinstance(number, bool):
                return _Term("Int", str(number))
            case list(items) if items and all(type(item) is int for item in items):
                return _Term("Ints", str(items))
        match node:
            case ast.Name(name):
                return self.variables.get(name)
            case ast.Call(ast.Name("cast"), [ast.Constant(str(name)), operand]):
                term = self.term(operand)
                guards = (*term.guards, *self.isa(name, term))
                return _Term(_sort_of(name), term.text, guards)
            case ast.Call(ast.Name("getElementTypeOrSelf"), [operand]):
                return self.term(operand, "Type").apply("Type", "scalar_type({0})")
            case ast.Call(ast.Name("is_sorted"), [operand]):
                return self.term(operand, "Ints").apply("Bool", "sorted({0}) == {0}")
            case ast.Call(ast.Name("is_contained"), [among, item]):
                left, right = self.term(among, "Ints"), self.term(item, "Int")
                text = f"contains({left.text}, {right.text})"
                return _Term("Bool", text, left.guards + right.guards)
            case ast.Call(
                ast.Attribute(ast.Name(space), name), [operand]
            ) if test := dialect_types.FUNCTIONS.get(f"{space}::{name}"):
                return self.term(operand, "Type").apply("Bool", test)
            case ast.Compare(
                ast.Call(ast.Attribute(receiver, method), []),
                [ast.Eq()],
                [ast.Constant(int(number))],
            ) if test := dialect_types.parameter_test(
                self.term(receiver).sort, method, number
            ):
                return self.term(receiver).apply("Bool", test)
            case ast.Compare(first, [operator], [second]):
                left = self.term(first)
                right, symbol = (
                    self.term(second, left.sort),
                    _COMPARISONS[type(operator)],
                )
                if left.sort == "Int" or (left.sort == "Ints" and symbol == "=="):
                    text = f"{left.text} {symbol} {right.text}"
                    return _Term("Bool", text, left.guards + right.guards)
            case ast.Subscript(array, ast.Constant(int(index))):
                return self.term(array, "ArrayAttr").apply(
                    "Attribute",
                    f"elements({{0}})[{index}]",
                    f"len(elements({{0}})) > {index}",
                )
            case ast.Call(ast.Attribute(receiver, method), arguments):
                values = [cpp.literal(argument) for argument in arguments]
                return _call(self.term(receiver), method, values)
        return None


def _sort_of(class_name: str) -> str:
    if re.fullmatch(r"DenseI\d+ArrayAttr", class_name):
        return "DenseIntArrayAttr"
    is_builtin = class_name in _CLASSES or sole_type(class_name)
    return "Type" if is_builtin and class_name.endswith("Type") else class_name


def _call(receiver: _Term, method: str, arguments: list[object]) -> _Term | None:
    match receiver.sort, method, arguments:
        case "Type", _, [] if method in _TYPE_TESTS:
            return receiver.apply("Bool", _disjunction(list(_TYPE_TESTS[method])))
        case "Type", _, [int(width)] if method in _WIDTH_TESTS and width >= 0:
            return receiver.apply("Bool", _WIDTH_TESTS[method].format("{0}", width))
        case "Type", "hasTrait", ["ValueSemantics"]:
            return receiver.apply("Bool", "(is_tensor({0}) or is_vector({0}))")
        case sort, "getType", [] if sort.endswith("Attr"):
            return receiver.apply("Type", "type_of({0})", "has_type({0})")
        case sort, _, [] if (sort, method) in _METHODS:
            return receiver.apply(*_METHODS[sort, method])
    return None
