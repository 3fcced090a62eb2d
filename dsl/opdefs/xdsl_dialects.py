"""Op definitions from an xDSL dialect: one of xDSL's own, or the user's.

This module imports xDSL, which is slow, so import it only for a file that needs it.
"""

from __future__ import annotations

import importlib
import inspect
import os
import sys
import traceback
from collections.abc import Iterable, Sequence
from contextlib import suppress

from xdsl import irdl, traits
from xdsl.dialects import get_all_dialects
from xdsl.ir import Attribute as XdslAttribute, Dialect, Operation, TypeAttribute

from regraft.dsl.opdefs.definitions import Arity, AttributeDef, Group, Imported, OpDef
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.types import Type
from regraft.runtime.support.diagnostics import (
    Diagnostic,
    Place,
    RegraftError,
    Source,
    did_you_mean,
    note,
)
from regraft.runtime.text import parse_attribute, parse_type

_TRAITS: dict[str, type[traits.OpTrait]] = {
    "pure": traits.NoMemoryEffect,
    "recursively_pure": traits.RecursiveMemoryEffect,
    "commutative": traits.Commutative,
    "same_type": traits.SameOperandsAndResultType,
    "constant": traits.ConstantLike,
    "terminator": traits.IsTerminator,
    "isolated": traits.IsolatedFromAbove,
}


def import_dialect(name: str, quoted: bool, place: Place) -> Imported:
    """The ops of xDSL's dialect `name`, or if `quoted`, of the one at `module:Name`."""
    dialect, modules = _users(name, place) if quoted else (_xdsls(name, place), [])
    classes = list(dialect.operations)
    ops = tuple(_define(op) for op in classes if issubclass(op, irdl.IRDLOperation))
    modules += [base.__module__ for op in classes for base in op.__mro__]
    if quoted and not _file_of(modules[0]):
        return Imported(ops)
    return Imported(
        ops, files=tuple(dict.fromkeys(filter(None, map(_file_of, modules))))
    )


def _file_of(module: str) -> str | None:
    return getattr(sys.modules.get(module), "__file__", None)


def _xdsls(name: str, place: Place) -> Dialect:
    dialects = get_all_dialects()
    if name not in dialects:
        advice = did_you_mean(name, dialects) or '; name your own as "module:Name"'
        raise RegraftError.at(place, f"xDSL has no dialect '{name}'{advice}")
    return dialects[name]()


def _users(reference: str, place: Place) -> tuple[Dialect, list[str]]:
    """The dialect at `module:Name`, and the module's name."""
    module_name, _, name = reference.partition(":")
    if not all(part.isidentifier() for part in (*module_name.split("."), name)):
        raise RegraftError.at(place, f'expected "module:Name", not "{reference}"')
    working, beside = os.getcwd(), os.path.abspath(os.path.dirname(place.file))
    sys.path[:0] = [working, beside]
    try:
        importlib.invalidate_caches()
        module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        message = f"cannot import '{module_name}': {type(error).__name__}: {error}"
        raise RegraftError.at(place, message, *_origin(error)) from None
    finally:
        sys.path.remove(working)
        sys.path.remove(beside)
    dialect = getattr(module, name, None)
    if not isinstance(dialect, Dialect):
        names = [key for key, item in vars(module).items() if isinstance(item, Dialect)]
        advice = did_you_mean(name, names, cutoff=0)
        message = f"'{module_name}' has no xDSL Dialect called '{name}'{advice}"
        raise RegraftError.at(place, message)
    return dialect, [module_name]


def _origin(error: BaseException) -> list[Diagnostic]:
    """A note at the top-level statement that failed, in the innermost module."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [(f.filename, f.lineno) for f in frames if f.name == "<module>"]
    if isinstance(error, SyntaxError) and error.filename:
        lines.append((error.filename, error.lineno))
    if not lines:
        return []
    place = Place(lines[-1][0], lines[-1][1] or 0)
    with suppress(RegraftError):
        place = place._replace(source=Source.read(place.file))
    return [note("it was raised here", place)]


def _define(op: type[irdl.IRDLOperation]) -> OpDef:
    definition = op.get_irdl_definition()
    segments = {
        option.attribute_name
        for option in definition.options
        if isinstance(option, irdl.AttrSizedSegments)
    }
    declared = {**definition.properties, **definition.attributes}
    ours = _traits(op, definition)
    results = tuple(
        Group(name, _arity(result), _result_type(result, definition, ours))
        for name, result in definition.results
    )
    file = _file_of(op.__module__)
    return OpDef(
        op.name,
        _groups(definition.operands),
        results,
        tuple(_attribute(n, item) for n, item in declared.items() if n not in segments),
        _groups(definition.regions),
        _groups(definition.successors),
        ours,
        operand_segments="operandSegmentSizes" in segments,
        result_segments="resultSegmentSizes" in segments,
        summary=" ".join(inspect.cleandoc(op.__doc__ or "").split("\n\n")[0].split()),
        place=Place(file, getattr(op, "__firstlineno__", 0)) if file else None,
    )


def _groups(parts: Iterable[tuple[str, object]]) -> tuple[Group, ...]:
    return tuple(Group(name, _arity(part)) for name, part in parts)


def _arity(part: object) -> Arity:
    if isinstance(part, irdl.OptionalDef):
        return "optional"
    return "variadic" if isinstance(part, irdl.VariadicDef) else "single"


def _attribute(name: str, declared: irdl.AttrOrPropDef) -> AttributeDef:
    value = declared.default_value
    optional = value is not None or isinstance(declared, irdl.OptionalDef)
    return AttributeDef(name, optional, None if value is None else _converted(value))


def _converted(value: XdslAttribute) -> Attribute | None:
    try:
        return parse_attribute(str(value))
    except RegraftError:
        return None


def _traits(op: type[Operation], definition: irdl.OpDef) -> frozenset[str]:
    found = {name for name, trait in _TRAITS.items() if op.has_trait(trait)}
    harmless = (traits.NoMemoryEffect, traits.RecursiveMemoryEffect)
    effects = [trait for trait in op.traits if isinstance(trait, traits.MemoryEffect)]
    if not all(isinstance(effect, harmless) for effect in effects):
        found -= {"pure", "recursively_pure"}
    if "recursively_pure" in found:
        found.discard("pure")
    has_value = "value" in definition.properties or "value" in definition.attributes
    if not has_value or len(definition.results) != 1:
        found.discard("constant")
    if definition.operands and definition.results:
        parts: Sequence[tuple[str, irdl.OperandDef | irdl.ResultDef]]
        parts = [*definition.operands, *definition.results]
        variables = {_variable(part.constr) for _, part in parts}
        single = all(_arity(part) == "single" for _, part in parts)
        if single and len(variables) == 1 and None not in variables:
            found.add("same_type")
    return frozenset(found)


def _variable(constraint: irdl.RangeConstraint) -> str | None:
    """The constraint variable that stands for the type, or the types, of a group."""
    if isinstance(constraint, irdl.RangeVarConstraint):
        return constraint.name
    single = _single(constraint)
    return single.name if isinstance(single, irdl.VarConstraint) else None


def _single(constraint: irdl.RangeConstraint) -> irdl.AttrConstraint | None:
    """The constraint on a group's type, if the group has exactly one."""
    match constraint:
        case irdl.RangeLengthConstraint(
            constraint=irdl.RangeOf(constr=single), length=irdl.EqIntConstraint(value=1)
        ):
            return single
    return None


def _result_type(
    result: irdl.ResultDef, definition: irdl.OpDef, ours: frozenset[str]
) -> Type | str | None:
    """The one type that the result can have, or the part whose type it shares."""
    constraint = result.constr
    single = _single(constraint)
    # Some of xDSL's constraints assert that they can infer, when asked whether they can.
    with suppress(RegraftError, AssertionError):
        if single is not None and single.can_infer(set()):
            only = single.infer(irdl.InferenceContext())
            return parse_type(str(only)) if isinstance(only, TypeAttribute) else None
    variable = _variable(constraint)
    if variable is None:
        return None
    for name, operand in definition.operands:
        if _variable(operand.constr) == variable and _arity(operand) == _arity(result):
            return name
    if "constant" in ours:
        value = {**definition.properties, **definition.attributes}["value"]
        if variable in value.constr.variables():
            return "value"
    return None
