"""Calls: of built-in functions, of forms such as `constant`, and of helpers."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from regraft.dsl.checker.bodies import (
    building,
    expressions,
    helpers,
    matching,
    ods_constraints,
)
from regraft.dsl.checker.state.context import Body
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.scope import (
    Builtins,
    Entity,
    Entry,
    Helper,
    Scope,
    Tuple,
)
from regraft.dsl.checker.values import coercions, converting
from regraft.dsl.model import kinds, terms
from regraft.dsl.model.kinds import ANY, BOOL, OP, TYPE, TYPES, VALUE, VALUES, Kind
from regraft.dsl.model.terms import Apply, Call, Const, Term, Var
from regraft.dsl.opdefs.definitions import OdsConstraint
from regraft.dsl.passes.ordering import counted
from regraft.dsl.syntax import tree
from regraft.runtime.functions.registry import Builtin, builtins
from regraft.runtime.support.diagnostics import note

Argument = tuple[Entity, tree.Span]


def _constant(body: Body, node: tree.Call) -> Entity:
    if body.section == "match":
        return matching.match_constant(body, node)
    return building.build_constant(body, node)


@cache
def forms() -> dict[str, Callable[[Body, tree.Call], Entity]]:
    """Built-in names whose calls are not calls of a function."""
    return {"constant": _constant, **converting.forms()}


def builtin_scope() -> Scope:
    """The outermost scope, which every other name shadows."""
    entries = {name: Entry(Builtins(name, f)) for name, f in builtins().items()}
    entries |= {name: Entry(Builtins(name)) for name in forms()}
    entries |= {"true": Entry(terms.TRUE), "false": Entry(Const(False, BOOL))}
    return Scope(None, entries, local=False)


def call(body: Body, node: tree.Call, *, asking: bool = False) -> Entity:
    """With `asking`, a constraint gives whether it holds, and does not require it."""
    callee = expressions.entity(body, node.callee)
    if isinstance(callee, Builtins) and not callee.overloads:
        return forms()[callee.name](body, node)
    if node.dialect:
        raise refuse(node.dialect.span, "only the built-in 'constant' takes a dialect")
    given = arguments_of(body, node.arguments)
    if body.conditional and isinstance(callee, Helper | OdsConstraint):
        # What may not be evaluated cannot be required, as in `all([C(x) for x in xs])`.
        asking = asking or _is_predicate(callee)
    return invoke(body, callee, given, node.span, asking=asking)


def _is_predicate(callee: Helper | OdsConstraint) -> bool:
    if isinstance(callee, OdsConstraint):
        return True
    return callee.node.kind == "Constraint" and not callee.node.results


def arguments_of(body: Body, nodes: tuple[tree.Expr, ...]) -> list[Argument]:
    return body.each(nodes, lambda node: (expressions.entity(body, node), node.span))


def invoke(
    body: Body,
    callee: Entity,
    arguments: list[Argument],
    span: tree.Span,
    *,
    asking: bool = False,
) -> Entity:
    if isinstance(callee, Builtins):
        return _call_builtin(body, callee, arguments, span)
    if isinstance(callee, Helper):
        return helpers.call(body, callee, arguments, span, asking)
    if isinstance(callee, OdsConstraint):
        need_count(callee.name, 1, len(arguments), span)
        return ods_constraints.call(body, callee, arguments[0], span, asking)
    raise refuse(span, f"{coercions.describe(callee)} cannot be called")


def need_count(name: str, wanted: int, given: int, span: tree.Span) -> None:
    if wanted != given:
        takes = counted(wanted, "argument")
        raise refuse(span, f"'{name}' takes {takes}, but this gives {given}")


def need_early(body: Body, used: Term, span: tree.Span, what: str) -> None:
    """Refuse to look at an op or a value that the rule itself builds."""
    for variable in terms.variables(used):
        kind = variable.kind.element or variable.kind
        if variable in body.late and kind.plain in (OP, VALUE):
            raise refuse(
                span,
                f"{what} cannot take what the rule builds; only 'type_of' can",
                note("it is built here", variable.span.place),
            )


def _signature(overload: Builtin, given: list[Term]) -> tuple[list[Kind], Kind]:
    """The parameters and the result of `overload`, with `T` taken from `given`."""
    variable = ANY
    for spelling, term in zip(overload.parameters, given, strict=False):
        if variable == ANY and "T" in spelling.replace("<", " ").rstrip(">").split():
            variable = term.kind.plain
            for _ in range(spelling.count("<")):
                variable = variable.element or (VALUE if variable == OP else ANY)
    parameters = [kinds.from_spelling(text, variable) for text in overload.parameters]
    return parameters, kinds.from_spelling(overload.result, variable)


def _call_builtin(
    body: Body, callee: Builtins, arguments: list[Argument], span: tree.Span
) -> Term:
    given = [_plain_term(body, *argument) for argument in arguments]
    if callee.name == "len" and [t.kind.name in kinds.HANDLES for t in given] == [True]:
        return terms.length(given[0])
    candidates = [
        (overload, *_signature(overload, given))
        for overload in callee.overloads
        if len(overload.parameters) == len(given)
    ]
    for fits in (_is_exactly, coercions.converts):
        for overload, parameters, result in candidates:
            pairs = list(zip(given, parameters, strict=True))
            if all(fits(term.kind, kind) for term, kind in pairs):
                converted = [coercions.convert(body, *pair, span) for pair in pairs]
                return _apply(body, overload, converted, result, span)
    found = ", ".join(str(term.kind) for term in given)
    takes = " or ".join(
        f"({', '.join(str(kinds.from_spelling(p, Kind('T'))) for p in o.parameters)})"
        for o in callee.overloads
    )
    raise refuse(span, f"'{callee.name}' takes {takes}, but this gives ({found})")


def builtin(body: Body, name: str, *arguments: Term, span: tree.Span) -> Term:
    """A call of a built-in function, whatever the author's names hide."""
    given: list[Argument] = [(argument, span) for argument in arguments]
    return _call_builtin(body, Builtins(name, builtins()[name]), given, span)


def _is_exactly(found: Kind, wanted: Kind) -> bool:
    return found.plain == wanted


def _plain_term(body: Body, entity: Entity, span: tree.Span) -> Term:
    if isinstance(entity, Tuple) and len(entity.elements) > 1:
        single = entity.elements[0].kind
        wanted = TYPES if TYPE in (single, single.element) else VALUES
        return coercions.convert(body, entity, wanted, span)
    return coercions.as_term(entity, span)


def _apply(
    body: Body, overload: Builtin, given: list[Term], result: Kind, span: tree.Span
) -> Term:
    if overload.name == "type_of" and given[0].kind in (VALUE, VALUES):
        return type_of(body, given[0])
    if overload.name == "len" and given[0].kind.element:
        listed = given[0]
        return terms.length(
            raw_type_of(body, listed) if listed.kind == VALUES else listed
        )
    made = Call(overload, tuple(given), result)
    need_early(body, made, span, f"'{overload.name}'")
    return made


def type_of(body: Body, value: Term) -> Term:
    """The type of a value or a range, converted if the value stands for that form."""
    if converting.is_active(body) and not body.is_late(value):
        return converting.as_converted(value)
    return raw_type_of(body, value)


def raw_type_of(body: Body, value: Term) -> Term:
    """The type of a value or a range, known before the edits if at all possible."""
    kind = TYPES if value.kind.element else TYPE
    match value:
        case Var() if value in body.late_types:
            return body.late_types[value]
        case Apply("results", (Var() as op,)) if op in body.built:
            return body.built[op].types
        case Apply("list" | "concat", parts):
            return terms.flatten(TYPE, [raw_type_of(body, part) for part in parts])
        case _ if not body.is_late(value):
            pass
        case Apply("item", (items, Const(int(index)))):
            return terms.item(raw_type_of(body, items), index)
        case Apply("only", (items,)):
            return coercions.only(raw_type_of(body, items))
        case Apply("slice", (items, *bounds)):
            return Apply("slice", (raw_type_of(body, items), *bounds), kind)
        case Apply("join", parts):
            return Apply("join", tuple(raw_type_of(body, part) for part in parts), kind)
        case Apply("if", (test, *sides)):
            return Apply(
                "if", (test, *(raw_type_of(body, side) for side in sides)), kind
            )
        case Call(Builtin(python="at"), (items, position)):
            return terms.checked("at", kind, raw_type_of(body, items), position)
    return Apply("types" if value.kind.element else "type", (value,), kind)
