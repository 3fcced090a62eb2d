"""What values and types mean in the rewrite of a group that converts types.

A matched type is converted where it is named, since that is only a question. A matched
value is converted where an edit takes it, since that may build a cast. Whatever is late,
such as `original(x)` or `parts(x)`, is never converted again.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from regraft.dsl.checker.bodies import calls, expressions
from regraft.dsl.checker.state.context import Body
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.scope import Entity
from regraft.dsl.checker.values import coercions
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
from regraft.dsl.model.rules import Bind, Edit, Same
from regraft.dsl.model.terms import Apply, Term, Var
from regraft.dsl.syntax import tree


def is_active(body: Body) -> bool:
    return body.converts and body.section == "rewrite"


def converted_types(things: Term) -> Term:
    """The types that some values or types become."""
    listed = things if things.kind.element else terms.make_list(things.kind, things)
    return Apply("converted_types", (listed,), TYPES)


def as_converted(things: Term) -> Term:
    """Like `converted_types`, but one thing must become one type."""
    types = converted_types(things)
    return types if things.kind.element else Apply("only", (types,), TYPE)


def named(body: Body, term: Term) -> Term:
    """What a name that was given to `term` stands for."""
    if is_active(body) and term.kind in (TYPE, TYPES) and term in body.matched:
        return as_converted(_bearer(body, term))
    return term


def _bearer(body: Body, type: Term) -> Term:
    """The values from which the match took `type`, or else `type` itself.

    Only a value knows whether it is converted already, and what `convert v: Value` makes
    of it. Of several, the root's results count.
    """
    equals = [
        *(
            c.actual
            for c in body.conditions
            if isinstance(c, Same) and c.pattern is type
        ),
        *(
            c.value
            for c in body.conditions
            if isinstance(c, Bind) and c.variable is type
        ),
    ]
    found = [values for values in map(_typed_values, equals) if values is not None]
    if not found:
        return type
    values = next((v for v in found if body.root in terms.variables(v)), found[0])
    if isinstance(values, Var):
        return values
    # Under a name of their own, they may be asked about after their op is gone.
    assert isinstance(type, Var)
    variable = body.variable(f"{type.name}_source", values.kind, type.span)
    body.require(Bind(variable, values, type.name, type.span))
    return variable


def _typed_values(type: Term) -> Term | None:
    match type:
        case Apply("type" | "types", (values,)) if _is_value(values):
            return values
    return None


def spread(type: Term) -> Term:
    """A converted type in a place that has room for any number of types."""
    match type:
        case Apply("only", (Apply("converted_types") as types,)):
            return types
        case Apply("list", (Apply("only", (Apply("converted_types") as types,)),)):
            return types
    return type


def operands(body: Body, values: Term, span: tree.Span, *, one: bool = False) -> Term:
    """`values` as an edit takes them. Unless `one`, a value may become a range."""
    if not is_active(body):
        return values
    match values:
        case Apply("list" | "concat", parts):
            return terms.flatten(VALUE, [operands(body, part, span) for part in parts])
        case _ if not body.is_late(values):
            return _parts(body, values, span, one=one and values.kind == VALUE)
        case Var():
            return values
        case Apply() | terms.Call():
            inner = tuple(
                operands(body, a, span, one=True) if a.kind in (VALUE, VALUES) else a
                for a in values.arguments
            )
            return replace(values, arguments=inner)
    return values


def _parts(body: Body, values: Term, span: tree.Span, *, one: bool) -> Var:
    hint = values.name if isinstance(values, Var) else "value"
    if not isinstance(values, Var) or values not in body.own:
        body.need_unconditional(span, "converting a computed value")
    variable = body.variable(f"new_{hint}", VALUE if one else VALUES, span)
    if one:
        type = body.late_types[variable] = body.variable(f"{hint}_type", TYPE, span)
        text = f"{hint} converts to one value"
        body.require(Bind(type, as_converted(values), text, span))
        body.act(Edit("converted", (values,), span, variable))
    else:
        body.late_types[variable] = converted_types(values)
        body.act(Edit("parts", (terms.flatten(VALUE, [values]),), span, variable))
    return variable


def region(body: Body, moved: Term, span: tree.Span) -> Term:
    """A region that moves into a built op, with its block arguments converted."""
    if not is_active(body) or moved.kind != REGION or body.is_late(moved):
        return moved
    variable = body.variable("new_region", REGION, span)
    body.act(Edit("converted_region", (moved,), span, variable))
    return variable


def _argument(body: Body, node: tree.Call, *kinds: Kind) -> Term:
    """The one argument of a form, as it was matched."""
    calls.need_count(node.callee.span.text, 1, len(node.arguments), node.span)
    (written,) = node.arguments
    found = expressions.term(body, written)
    match spread(found):
        case Apply("converted_types", (things,)):
            listed = terms.elements(things)
            found = listed[0] if listed and found.kind == TYPE else things
            found = calls.raw_type_of(body, found) if _is_value(found) else found
    if found.kind.plain == OP:
        found = coercions.convert(body, found, VALUES, written.span)
    if found.kind.plain in kinds:
        return found
    if len(kinds) == 1:
        return coercions.convert(body, found, kinds[0], written.span)
    wanted = ", ".join(f"'{kind}'" for kind in kinds)
    raise coercions.mismatch(found, f"one of {wanted}", written.span)


def _is_value(term: Term) -> bool:
    return term.kind in (VALUE, VALUES)


def _convert(kinds: tuple[Kind, ...], one: bool, body: Body, node: tree.Call) -> Entity:
    found = _argument(body, node, *kinds)
    if not _is_value(found):
        if body.section == "rewrite" and not body.is_late(found):
            found = _typed_values(found) or _bearer(body, found)
        return as_converted(found) if one else converted_types(found)
    if body.section != "rewrite":
        raise refuse(node.span, "a value can only be converted in a rewrite")
    if body.is_late(found):
        return found if one else terms.flatten(VALUE, [found])
    return _parts(body, found, node.span, one=one)


def _original(body: Body, node: tree.Call) -> Entity:
    found = _argument(body, node, VALUE, VALUES, TYPE, TYPES, REGION)
    if not is_active(body) or body.is_late(found):
        return found
    body.need_unconditional(node.span, "'original'")
    variable = body.variable("original", found.kind, node.span)
    step = Bind(variable, found, node.span.text, node.span)
    if found.kind in (TYPE, TYPES):
        body.require(step)
        return variable
    if _is_value(found):
        body.late_types[variable] = calls.raw_type_of(body, found)
    body.act(step)
    return variable


def _group(body: Body, node: tree.Call) -> Entity:
    if body.section != "rewrite":
        raise refuse(node.span, "'group' only makes sense after 'replace ... with'")
    parts = [
        operands(body, coercions.convert(body, entity, VALUES, span), span)
        for entity, span in calls.arguments_of(body, node.arguments)
    ]
    return Apply("group", (terms.flatten(VALUE, parts),), GROUP)


def _types_legal(body: Body, node: tree.Call) -> Entity:
    calls.need_count("types_legal", 1, len(node.arguments), node.span)
    asked = Apply(
        "types_legal", (expressions.typed(body, node.arguments[0], OP),), BOOL
    )
    calls.need_early(body, asked, node.span, "'types_legal'")
    return asked


def forms() -> dict[str, Callable[[Body, tree.Call], Entity]]:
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
