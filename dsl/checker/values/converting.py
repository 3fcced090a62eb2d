"""What values and types mean in the rewrite of a group that converts types.

Naming a matched type gives the converted type at once, since working that out changes
nothing. A matched value is converted only where an edit takes it, since that may build a
cast. A late value, such as `original(x)` or `parts(x)`, is never converted again.
"""

from __future__ import annotations

from dataclasses import replace

from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.values import value_types
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import (
    REGION,
    TYPE,
    TYPES,
    VALUE,
    VALUES,
)
from regraft.dsl.model.rules import Bind, Edit, Same
from regraft.dsl.model.terms import Apply, Term, Var
from regraft.dsl.syntax import tree


def named(body: Context, term: Term) -> Term:
    """What a name that was given to `term` stands for."""
    if (
        value_types.is_converting(body)
        and term.kind in (TYPE, TYPES)
        and term in body.rewrite.matched
    ):
        return value_types.as_converted(bearer(body, term))
    return term


def bearer(body: Context, type: Term) -> Term:
    """The values from which the match took `type`, or else `type` itself.

    The type alone does not show whether a value is converted already, or what a
    `convert v: Value` rule makes of it. If several values have it, the root's count.
    """
    equals = [
        *(
            c.actual
            for c in body.match.conditions
            if isinstance(c, Same) and c.pattern is type
        ),
        *(
            c.value
            for c in body.match.conditions
            if isinstance(c, Bind) and c.variable is type
        ),
    ]
    found = [values for values in map(typed_values, equals) if values is not None]
    if not found:
        return type
    values = next((v for v in found if body.match.root in terms.variables(v)), found[0])
    if isinstance(values, Var):
        return values
    # The values get a variable, since the type may be named after their op is erased.
    assert isinstance(type, Var)
    variable = body.variable(f"{type.name}_source", values.kind, type.span)
    body.require(Bind(variable, values, type.name, type.span))
    return variable


def typed_values(type: Term) -> Term | None:
    match type:
        case Apply("type" | "types", (values,)) if is_value(values):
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


def operands(
    body: Context, values: Term, span: tree.Span, *, one: bool = False
) -> Term:
    """`values` as an edit takes them. Unless `one`, a value may become a range."""
    if not value_types.is_converting(body):
        return values
    match values:
        case Apply("list" | "concat", parts):
            return terms.flatten(VALUE, [operands(body, part, span) for part in parts])
        case _ if not body.is_late(values):
            return convert_value(body, values, span, one=one and values.kind == VALUE)
        case Var():
            return values
        case terms.Comprehension() if body.in_order and not body.is_all_late(values):
            return convert_value(body, values, span, one=False)
        case Apply() | terms.Call():
            inner = tuple(
                operands(body, a, span, one=True) if a.kind in (VALUE, VALUES) else a
                for a in values.arguments
            )
            return replace(values, arguments=inner)
    return values


def convert_value(body: Context, values: Term, span: tree.Span, *, one: bool) -> Var:
    hint = values.name if isinstance(values, Var) else "value"
    if not isinstance(values, Var) or values not in body.own:
        body.need_unconditional(span, "converting a computed value")
    variable = body.variable(f"new_{hint}", VALUE if one else VALUES, span)
    if one:
        type = body.rewrite.late_types[variable] = body.variable(
            f"{hint}_type", TYPE, span
        )
        text = f"{hint} converts to one value"
        body.require(Bind(type, value_types.as_converted(values), text, span))
        body.act(Edit("converted", (values,), span, variable))
    else:
        body.rewrite.late_types[variable] = value_types.converted_types(values)
        body.act(Edit("parts", (terms.flatten(VALUE, [values]),), span, variable))
    return variable


def region(body: Context, moved: Term, span: tree.Span) -> Term:
    """A region that moves into a built op, with its block arguments converted."""
    if (
        not value_types.is_converting(body)
        or moved.kind != REGION
        or body.is_late(moved)
    ):
        return moved
    variable = body.variable("new_region", REGION, span)
    body.act(Edit("converted_region", (moved,), span, variable))
    return variable


def is_value(term: Term) -> bool:
    return term.kind in (VALUE, VALUES)
