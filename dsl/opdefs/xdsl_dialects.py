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
from dataclasses import replace

from xdsl import irdl, traits
from xdsl.dialects import get_all_dialects
from xdsl.ir import Attribute as XdslAttribute, Dialect, Operation, TypeAttribute

from regraft.dsl.opdefs.definitions import Arity, AttributeDef, Group, Imported, OpDef
from regraft.dsl.opdefs.xdsl_enums import enum_of, held_by
from regraft.runtime.bridges.xdsl.trust import is_shared
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.known_ops import known_op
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

# Where xDSL's version of an op has other traits than the original in MLIR or CIRCT.
_NOT_PURE = ("acc.", "smt.exists", "smt.forall")
_NOT_ISOLATED = ("transform.sequence",)


def import_dialect(name: str, quoted: bool, place: Place) -> Imported:
    """The ops of xDSL's dialect `name`, or if `quoted`, of the one at `module:Name`."""
    dialect, modules = _users(name, place) if quoted else (_xdsls(name, place), [])
    classes = list(dialect.operations)
    ops = tuple(_define(op) for op in classes if issubclass(op, irdl.IRDLOperation))
    modules += [base.__module__ for op in classes for base in op.__mro__]
    held = [a.enum for op in ops for a in op.attributes]
    enums = dict.fromkeys(filter(None, [*held, *map(enum_of, dialect.attributes)]))
    named = frozenset(name for op in ops for name in op.named_traits)
    files = dict.fromkeys(filter(None, map(_file_of, modules)))
    if quoted and not _file_of(modules[0]):
        files = {}
    return Imported(ops, (), tuple(files), tuple(enums), named)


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
        option.attribute_name: option.as_property
        for option in definition.options
        if isinstance(option, irdl.AttrSizedSegments)
    }
    declared = {**definition.properties, **definition.attributes}
    ours = _traits(op, definition)
    results = tuple(
        Group(name, _arity(result), _result_type(result, definition, ours))
        for name, result in definition.results
    )
    # In MLIR's own dialects every declared attribute is a property, whatever xDSL says.
    is_mlirs = is_shared(op.name)
    attributes = tuple(
        _attribute(op.name, name, item, is_mlirs or name in definition.properties)
        for name, item in declared.items()
        if name not in segments
    )
    file = _file_of(op.__module__)
    defined = OpDef(
        op.name,
        _groups(definition.operands),
        results,
        attributes,
        _groups(definition.regions),
        _groups(definition.successors),
        ours,
        operand_segments="operandSegmentSizes" in segments,
        result_segments="resultSegmentSizes" in segments,
        summary=" ".join(inspect.cleandoc(op.__doc__ or "").split("\n\n")[0].split()),
        place=Place(file, getattr(op, "__firstlineno__", 0)) if file else None,
        segments_are_properties=is_mlirs or all(segments.values()),
        # xDSL gives MLIR's ops only some of their traits, so those come from std/ alone.
        named_traits=frozenset() if is_mlirs else _trait_names(op),
    )
    if not defined.constant_attribute:
        return replace(defined, traits=ours - {"constant"})
    return defined


def _trait_names(op: type[Operation]) -> frozenset[str]:
    """The names of the classes of the op's traits, and of the traits that those extend."""
    classes = {base for trait in op.traits for base in type(trait).__mro__}
    return frozenset(
        base.__name__
        for base in classes - {traits.OpTrait}
        if issubclass(base, traits.OpTrait) and base.__name__.isascii()
    )


def _groups(parts: Iterable[tuple[str, object]]) -> tuple[Group, ...]:
    return tuple(Group(name, _arity(part)) for name, part in parts)


def _arity(part: object) -> Arity:
    if isinstance(part, irdl.OptionalDef):
        return "optional"
    return "variadic" if isinstance(part, irdl.VariadicDef) else "single"


def _attribute(
    op: str, name: str, declared: irdl.AttrOrPropDef, is_property: bool
) -> AttributeDef:
    value = declared.default_value
    optional = value is not None or isinstance(declared, irdl.OptionalDef)
    default = None if value is None else _converted(value)
    return AttributeDef(
        name, optional, default, is_property, *held_by(op, name, declared.constr)
    )


def _converted(value: XdslAttribute) -> Attribute | None:
    try:
        return parse_attribute(str(value))
    except RegraftError:
        return None


def _traits(op: type[Operation], definition: irdl.OpDef) -> frozenset[str]:
    found = {name for name, trait in _TRAITS.items() if op.has_trait(trait)}
    harmless = (traits.NoMemoryEffect, traits.RecursiveMemoryEffect)
    effects = [trait for trait in op.traits if isinstance(trait, traits.MemoryEffect)]
    has_effects = not all(isinstance(effect, harmless) for effect in effects)
    if has_effects or op.name.startswith(_NOT_PURE):
        found -= {"pure", "recursively_pure"}
    known = known_op(op.name)
    if known.isolated:
        found.add("isolated")
    if known.graph_regions:
        found.add("graph_regions")
    if op.name in _NOT_ISOLATED:
        found.discard("isolated")
    if "recursively_pure" in found:
        found.discard("pure")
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
    """The result's only possible type, or the name of the part whose type it shares."""
    constraint = result.constr
    single = _single(constraint)
    # Some of xDSL's constraints fail an assertion when asked whether they can infer.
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
        value = {**definition.properties, **definition.attributes}.get("value")
        if value is not None and variable in value.constr.variables():
            return "value"
    return None
