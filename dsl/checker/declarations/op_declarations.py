"""Turns `Op` declarations into op definitions."""

from __future__ import annotations

from dataclasses import replace

from regraft.dsl.checker.bodies import building, cases, expressions, matching
from regraft.dsl.checker.declarations import rules
from regraft.dsl.checker.state.context import Context, already_defined
from regraft.dsl.checker.state.op_table import TRAITS
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.scope import OpName
from regraft.dsl.model.kinds import ATTR, TYPE, TYPES, VALUE, VALUES
from regraft.dsl.model.terms import Term, Var
from regraft.dsl.opdefs.definitions import (
    Arity,
    AttributeDef,
    Group,
    OpDef,
    usually_segmented,
)
from regraft.dsl.syntax import tree
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.types import Type
from regraft.runtime.support.diagnostics import did_you_mean, note

_OPTIONS = dict.fromkeys(TRAITS, False) | dict.fromkeys(
    ("traits", "segments", "properties"), True
)


def define(body: Context, node: tree.OpDeclaration, *, imported: bool = False) -> OpDef:
    entry = body.lookup(node.name)
    meaning = entry.meaning if entry else None
    name = meaning.text if isinstance(meaning, OpName) else node.name.text
    if "." not in name:
        matching.op_names(body, (node.name,))
    for fields in (node.operands, node.attributes, node.results, node.regions):
        seen: dict[str, tree.Span] = {}
        for part in fields:
            if seen.setdefault(part.name.text, part.name.span) != part.name.span:
                body.fail(already_defined(part.name, seen[part.name.text]))
    operands = _groups(body, node.operands, "Value")
    results = _groups(body, node.results, "Type")
    options = rules.options_by_name(body, node.traits, _OPTIONS)
    definition = OpDef(
        name,
        operands,
        results,
        tuple(body.each(node.attributes, lambda part: _attribute(body, part))),
        _groups(body, node.regions, "Region"),
        _groups(body, node.successors, "Block"),
        frozenset(options).intersection(TRAITS),
        operand_segments=usually_segmented(operands),
        result_segments=usually_segmented(results),
        summary=node.doc,
        place=node.name.span.place,
        imported=imported,
    )
    definition = _with_options(body, definition, options)
    if imported:
        definition = _as_in_ods(definition)
    if "constant" in definition.traits:
        is_simple = imported or (not operands and definition.has_one_result)
        if not (is_simple and definition.constant_attribute):
            message = (
                "a constant op has no operands, one result and a 'value' attribute, "
                "or else just one attribute that is not optional"
            )
            raise refuse(node.name.span, message)
    if "branch" in definition.traits and not definition.looks_like_branch:
        message = "a branch has one ValueRange operand for each of its successors"
        raise refuse(node.name.span, message)
    return definition


def _with_options(body: Context, op: OpDef, options: dict[str, tree.Option]) -> OpDef:
    """`op`, with what `traits(...)`, `segments(...)` and `properties(...)` say of it."""
    if option := options.get("traits"):
        advice = "declare a new one above this op, as in 'Trait Name;'"
        names = _listed(option, body.unit.ops.trait_names, "trait", advice)
        op = replace(op, named_traits=names)
    if option := options.get("segments"):
        advice = "list 'operands', 'results', both or neither"
        names = _listed(option, {"operands", "results"}, "kind of group", advice)
        op = replace(
            op, operand_segments="operands" in names, result_segments="results" in names
        )
    if option := options.get("properties"):
        own = {attribute.name for attribute in op.attributes}.union(op.segments)
        names = _listed(option, own, "attribute", "list attributes of this op")
        op = replace(
            op,
            attributes=tuple(
                replace(a, is_property=a.name in names) for a in op.attributes
            ),
            segments_are_properties=not names.isdisjoint(op.segments),
        )
    return op


def _listed(
    option: tree.Option, known: set[str], noun: str, advice: str
) -> frozenset[str]:
    """The names in the parentheses of `option`, each bare or in quotes."""
    if option.arguments is None:
        raise refuse(option.span, f"expected '{option.name.text}(...)'", note(advice))
    names = []
    for argument in option.arguments:
        match argument:
            case tree.Name(text=name) | tree.Scalar(value=str(name)):
                if name not in known:
                    message = f"unknown {noun} '{name}'{did_you_mean(name, known)}"
                    raise refuse(argument.span, message, note(advice))
                names.append(name)
            case _:
                raise refuse(argument.span, "expected a name", note(advice))
    return frozenset(names)


def _as_in_ods(op: OpDef) -> OpDef:
    """`op`, with the facts that follow from its line when that is a copy of ODS's."""
    parts = {part.name for part in op.operands} | {part.name for part in op.attributes}

    def plain(result: Group) -> Group:
        match result.type:
            case tree.Call(
                callee=tree.Name(text="type_of"), arguments=(tree.Name(text=name),)
            ) if (name in parts):
                return replace(result, type=name)
        return result

    from_operands = "same_type" in op.traits and bool(op.operands)
    unknown = not from_operands and any(result.type is None for result in op.results)
    return replace(
        op,
        results=tuple(map(plain, op.results)),
        infers_natively=unknown and "InferTypeOpInterface" in op.named_traits,
    )


def _groups(
    body: Context, fields: tuple[tree.Field, ...], single: str
) -> tuple[Group, ...]:
    def group(part: tree.Field) -> Group:
        kind = part.kind.text if part.kind else single
        if kind not in (single, f"{single}Range"):
            span = part.kind.span if part.kind else part.span
            raise refuse(span, f"expected '{single}' or '{single}Range'")
        arity: Arity = "optional" if part.optional else "single"
        arity = arity if kind == single else "variadic"
        default = part.default
        if default and single != "Type":
            raise refuse(default.span, "only an attribute or a result can have an '='")
        if isinstance(default, tree.MlirLiteral) and arity == "single":
            type = expressions.literal(default).value
            if isinstance(type, Type) and default.kind == "type":
                return Group(part.name.text, arity, type)
        return Group(part.name.text, arity, default)

    return tuple(body.each(fields, group))


def _attribute(body: Context, part: tree.Field) -> AttributeDef:
    made = AttributeDef(part.name.text, part.optional)
    if part.kind and part.kind.text != "Attr":
        name = part.kind.text.removeprefix("List<").removesuffix(">")
        known = body.unit.ops.enums
        if name not in known:
            hint = did_you_mean(name, known)
            message = f"expected 'Attr', or an enum that is declared above{hint}"
            raise refuse(part.kind.span, message)
        made = replace(made, enum=known[name][-1], is_list=name != part.kind.text)
    match part.default:
        case None:
            return made
        case tree.Case():
            expected = [made.enum] if made.enum and not made.is_list else []
            default = cases.attribute(body, part.default, expected)
        case tree.MlirLiteral(kind="attr"):
            value = expressions.literal(part.default).value
            assert isinstance(value, Attribute)
            default = value
        case _:
            message = 'a default must be written as attr<"..."> or case<...>'
            raise refuse(part.default.span, message)
    return replace(made, optional=True, default=default)


def check_result_types(body: Context, definition: OpDef, span: tree.Span) -> None:
    """Check each `= EXPR` of a result, which may use the op's earlier parts by name."""
    known: dict[str, Term] = {
        a.name: Var(a.name, ATTR, span) for a in definition.attributes
    }
    for group in definition.operands:
        known[group.name] = Var(
            group.name, VALUE if group.arity == "single" else VALUES, span
        )
    for group in definition.results:
        if isinstance(group.type, tree.Node):
            building.declared_type(body, definition, group, known)
        kind = TYPE if group.arity == "single" else TYPES
        known.setdefault(group.name, Var(group.name, kind, span))
