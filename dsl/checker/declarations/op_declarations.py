"""`Op` declarations, as definitions."""

from __future__ import annotations

from regraft.dsl.checker.bodies import building, expressions, matching
from regraft.dsl.checker.declarations import rules
from regraft.dsl.checker.state.context import Body, already_defined
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.scope import OpName
from regraft.dsl.model.kinds import ATTR, TYPE, TYPES, VALUE, VALUES
from regraft.dsl.model.terms import Term, Var
from regraft.dsl.opdefs.definitions import Arity, AttributeDef, Group, OpDef
from regraft.dsl.syntax import tree
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.types import Type

TRAITS = (
    "pure",
    "recursively_pure",
    "commutative",
    "same_type",
    "constant",
    "terminator",
    "isolated",
    "graph_regions",
)


def define(body: Body, node: tree.OpDeclaration) -> OpDef:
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
    definition = OpDef(
        name,
        operands,
        results,
        tuple(body.each(node.attributes, _attribute)),
        _groups(body, node.regions, "Region"),
        _groups(body, node.successors, "Block"),
        frozenset(
            rules.options_by_name(body, node.traits, dict.fromkeys(TRAITS, False))
        ),
        operand_segments=sum(group.arity != "single" for group in operands) > 1,
        result_segments=sum(group.arity != "single" for group in results) > 1,
        summary=node.doc,
        place=node.name.span.place,
    )
    if "constant" in definition.traits:
        if operands or not (
            definition.has_one_result and definition.attribute("value")
        ):
            message = (
                "a constant op has no operands, one result and a 'value' attribute"
            )
            raise refuse(node.name.span, message)
    return definition


def _groups(
    body: Body, fields: tuple[tree.Field, ...], single: str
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


def _attribute(part: tree.Field) -> AttributeDef:
    if part.kind and part.kind.text != "Attr":
        raise refuse(part.kind.span, "expected 'Attr'")
    if part.default is None:
        return AttributeDef(part.name.text, part.optional)
    if not isinstance(part.default, tree.MlirLiteral) or part.default.kind != "attr":
        raise refuse(part.default.span, 'a default must be written as attr<"...">')
    default = expressions.literal(part.default).value
    assert isinstance(default, Attribute)
    return AttributeDef(part.name.text, True, default)


def check_result_types(body: Body, definition: OpDef, span: tree.Span) -> None:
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
