"""The calls by which a rewrite asks for a conversion, or for none, such as `parts(x)`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from regraft.dsl.checker.bodies import calls, expressions
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.scope import Entity
from regraft.dsl.checker.values import coercions, converting, requirements, value_types
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import (
    BOOL,
    GROUP,
    OP,
    REGION,
    TYPE,
    TYPES,
    VALUE,
    VALUES,
    Kind,
)
from regraft.dsl.model.rules import Bind
from regraft.dsl.model.terms import Apply, Term
from regraft.dsl.syntax import tree


def _argument(body: Context, node: tree.Call, *kinds: Kind) -> Term:
    """The one argument of a form, as it was matched."""
    requirements.need_count(node.callee.span.text, 1, len(node.arguments), node.span)
    (written,) = node.arguments
    found = expressions.term(body, written)
    match converting.spread(found):
        case Apply("converted_types", (things,)):
            listed = terms.elements(things)
            found = listed[0] if listed and found.kind == TYPE else things
            found = (
                value_types.raw_type_of(body, found)
                if converting.is_value(found)
                else found
            )
    if found.kind.plain == OP:
        found = coercions.convert(body, found, VALUES, written.span)
    if found.kind.plain in kinds:
        return found
    if len(kinds) == 1:
        return coercions.convert(body, found, kinds[0], written.span)
    wanted = ", ".join(f"'{kind}'" for kind in kinds)
    raise coercions.mismatch(found, f"one of {wanted}", written.span)


def _convert(
    kinds: tuple[Kind, ...], one: bool, body: Context, node: tree.Call
) -> Entity:
    found = _argument(body, node, *kinds)
    if not converting.is_value(found):
        if body.section == "rewrite" and not body.is_late(found):
            found = converting.typed_values(found) or converting.bearer(body, found)
        return (
            value_types.as_converted(found)
            if one
            else value_types.converted_types(found)
        )
    if body.section != "rewrite":
        raise refuse(node.span, "a value can only be converted in a rewrite")
    if body.is_late(found) and not body.in_order:
        return found if one else terms.flatten(VALUE, [found])
    return converting.convert_value(body, found, node.span, one=one)


def _original(body: Context, node: tree.Call) -> Entity:
    found = _argument(body, node, VALUE, VALUES, TYPE, TYPES, REGION)
    if not value_types.is_converting(body) or body.is_late(found):
        return found
    body.need_unconditional(node.span, "'original'")
    variable = body.variable("original", found.kind, node.span)
    step = Bind(variable, found, node.span.text, node.span)
    if found.kind in (TYPE, TYPES):
        body.require(step)
        return variable
    if converting.is_value(found):
        body.rewrite.late_types[variable] = value_types.raw_type_of(body, found)
    body.act(step)
    return variable


def _group(body: Context, node: tree.Call) -> Entity:
    if body.section != "rewrite":
        raise refuse(node.span, "'group' only makes sense after 'replace ... with'")
    parts = [
        converting.operands(body, coercions.convert(body, entity, VALUES, span), span)
        for entity, span in calls.arguments_of(body, node.arguments)
    ]
    return Apply("group", (terms.flatten(VALUE, parts),), GROUP)


def _types_legal(body: Context, node: tree.Call) -> Entity:
    requirements.need_count("types_legal", 1, len(node.arguments), node.span)
    asked = Apply(
        "types_legal", (expressions.typed(body, node.arguments[0], OP),), BOOL
    )
    requirements.look_at(body, asked)
    return asked


def forms() -> dict[str, Callable[[Context, tree.Call], Entity]]:
    return {
        "parts": partial(_convert, (VALUE, VALUES, TYPE, TYPES), False),
        "convertValue": partial(_convert, (VALUE,), True),
        "convertValues": partial(_convert, (VALUES,), False),
        "convertType": partial(_convert, (TYPE,), True),
        "convertTypes": partial(_convert, (TYPES,), False),
        "original": _original,
        "group": _group,
        "types_legal": _types_legal,
    }
