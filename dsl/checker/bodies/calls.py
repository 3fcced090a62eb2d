"""Calls: of built-in functions, of forms such as `constant`, and of helpers."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from regraft.dsl.checker.bodies import (
    building,
    conversion_forms,
    expressions,
    helpers,
    matching,
    ods_constraints,
    passing,
)
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.scope import (
    Builtins,
    Entity,
    Entry,
    Helper,
    Scope,
    SomeHelper,
    Tuple,
)
from regraft.dsl.checker.values import coercions, requirements, value_types
from regraft.dsl.model import kinds, terms
from regraft.dsl.model.kinds import ANY, BOOL, TYPE, TYPES, VALUE, VALUES, Kind
from regraft.dsl.model.rules import Bind
from regraft.dsl.model.terms import Call, Const, Term, Var
from regraft.dsl.opdefs.definitions import OdsConstraint
from regraft.dsl.syntax import tree
from regraft.dsl.wording import excerpt
from regraft.runtime.functions import declared_shapes
from regraft.runtime.functions.registry import Builtin, builtins, merged
from regraft.runtime.ir.attributes import DictionaryAttr
from regraft.runtime.support.diagnostics import note

Argument = tuple[Entity, tree.Span]

_MOST_LISTED = 4


def _constant(body: Context, node: tree.Call) -> Entity:
    if body.section == "match":
        return matching.match_constant(body, node)
    return building.build_constant(body, node)


@cache
def forms() -> dict[str, Callable[[Context, tree.Call], Entity]]:
    """Built-in names whose calls are not calls of a function."""
    return {"constant": _constant, **conversion_forms.forms()}


def builtin_scope() -> Scope:
    """The outermost scope, which every other name shadows."""
    entries = {name: Entry(Builtins(name, f)) for name, f in builtins().items()}
    entries |= {name: Entry(Builtins(name)) for name in forms()}
    entries |= {"true": Entry(terms.TRUE), "false": Entry(Const(False, BOOL))}
    return Scope(None, entries, local=False)


def call(body: Context, node: tree.Call, *, asking: bool = False) -> Entity:
    """With `asking`, a constraint gives whether it holds, and does not require it."""
    callee = expressions.entity(body, node.callee)
    if isinstance(callee, Builtins) and not callee.overloads:
        return forms()[callee.name](body, node)
    if node.dialect:
        raise refuse(node.dialect.span, "only the built-in 'constant' takes a dialect")
    given = arguments_of(body, node.arguments)
    if body.conditional and isinstance(callee, Helper | SomeHelper | OdsConstraint):
        # A call that may be skipped gives a Bool, as in `all([C(x) for x in xs])`.
        asking = asking or _is_predicate(callee)
    return invoke(body, callee, given, node.span, asking=asking)


def _is_predicate(callee: Helper | SomeHelper | OdsConstraint) -> bool:
    if isinstance(callee, OdsConstraint):
        return True
    return callee.node.kind == "Constraint" and not callee.node.results


def arguments_of(body: Context, nodes: tuple[tree.Expr, ...]) -> list[Argument]:
    return body.each(nodes, lambda node: (expressions.entity(body, node), node.span))


def invoke(
    body: Context,
    callee: Entity,
    arguments: list[Argument],
    span: tree.Span,
    *,
    asking: bool = False,
) -> Entity:
    if isinstance(callee, Builtins):
        found = _call_builtin(body, callee, arguments, span)
        return perform(body, found, span) if terms.is_edit(found) else found
    if isinstance(callee, SomeHelper):
        return passing.call(body, callee, arguments, span, asking)
    if isinstance(callee, Helper):
        return helpers.call(body, callee, arguments, span, asking)
    if isinstance(callee, OdsConstraint):
        requirements.need_count(callee.name, 1, len(arguments), span)
        return ods_constraints.call(body, callee, arguments[0], span, asking)
    raise refuse(span, f"{coercions.describe(callee)} cannot be called")


def perform(body: Context, call: Term, span: tree.Span) -> Entity:
    """Make a `call` that edits, and give its result.

    The result is not `late`, since what the call copies or passes on may need converting.
    """
    name = f"'{call.callee.name}'" if isinstance(call, Call) else "this"
    if body.section != "rewrite":
        hint = note("edits go in a Rewrite, or in 'rewrite root with { ... };'")
        raise refuse(
            span, f"{name} edits, so it cannot stand in a {body.section}", hint
        )
    body.need_unconditional(span, f"a call of {name}")
    body.run_in_order()
    hint_name = (call.kind.element or call.kind).name.lower() + "s" * bool(
        call.kind.element
    )
    if parts := tuple(body.variable("part", kind, span) for kind in call.kind.parts):
        result = Var("parts", call.kind, span, parts=parts)
    else:
        result = body.variable(hint_name, call.kind, span)
    body.act(Bind(result, call, excerpt(span.text), span), late=False)
    if result.parts:
        return Tuple(result.parts, (None,) * len(result.parts))
    return Tuple() if call.kind == kinds.NOTHING else result


def _signature(overload: Builtin, given: list[Term]) -> tuple[list[Kind], Kind]:
    """The parameters and the result of `overload`, with `T` taken from `given`."""
    declared = [kinds.from_spelling(text) for text in overload.parameters]
    found: dict[Kind, Kind] = {}
    for kind, term in zip(declared, given, strict=True):
        kinds.infer(kind, term.kind, found)
    result = kinds.filled(kinds.from_spelling(overload.result), found)
    return [kinds.filled(kind, found) for kind in declared], result


def _call_builtin(
    body: Context, callee: Builtins, arguments: list[Argument], span: tree.Span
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
        f"({', '.join(' | '.join(map(str, map(kinds.from_spelling, p))) for p in row)})"
        for row in _rows(callee.overloads)
    )
    notes = []
    if callee.name == "clone" and found.startswith("Region"):
        notes = [note("a region is cloned in 'regions(clone(r))' or 'inline clone(r)'")]
    message = f"'{callee.name}' takes {takes}, but this gives ({found})"
    raise refuse(span, message, *notes)


def _rows(overloads: tuple[Builtin, ...]) -> list[list[list[str]]]:
    """What each parameter may be. Many overloads are merged, to keep a message short."""
    if len(overloads) <= _MOST_LISTED:
        return [[[kind] for kind in overload.parameters] for overload in overloads]
    return [choices for _, choices in merged(overloads)]


def builtin(body: Context, name: str, *arguments: Term, span: tree.Span) -> Term:
    """A call of a built-in function, whatever the author's names hide."""
    given: list[Argument] = [(argument, span) for argument in arguments]
    return _call_builtin(body, Builtins(name, builtins()[name]), given, span)


def _is_exactly(found: Kind, wanted: Kind) -> bool:
    return found.plain == wanted


def _plain_term(body: Context, entity: Entity, span: tree.Span) -> Term:
    if entity == Tuple():
        return terms.make_list(ANY)
    if isinstance(entity, Tuple) and len(entity.elements) > 1:
        single = entity.elements[0].kind
        wanted = TYPES if TYPE in (single, single.element) else VALUES
        return coercions.convert(body, entity, wanted, span)
    return coercions.as_term(entity, span)


def _apply(
    body: Context, overload: Builtin, given: list[Term], result: Kind, span: tree.Span
) -> Term:
    if overload.name == "type_of" and given[0].kind in (VALUE, VALUES):
        return value_types.type_of(body, given[0])
    if overload.name == "len" and given[0].kind.element:
        listed = given[0]
        return terms.length(
            value_types.raw_type_of(body, listed) if listed.kind == VALUES else listed
        )
    if overload.name == "has_trait":
        _check_trait(body, given[1], span)
    aware = f"shaped_{overload.python}"
    is_declared = body.unit.shaped and span.source in body.unit.own_sources
    if is_declared and hasattr(declared_shapes, aware):
        overload = overload._replace(python=aware, total=False)
        given = [Const(DictionaryAttr(body.unit.shaped), kinds.ATTR), *given]
    made = Call(overload, tuple(given), result)
    requirements.look_at(body, made)
    return made


def _check_trait(body: Context, name: Term, span: tree.Span) -> None:
    """A misspelt trait would hold for no op, so the name must be known by now.

    A helper that is expanded into its callers is checked again with each caller's name.
    """
    if isinstance(name, Const):
        body.unit.ops.check_trait(str(name.value), span)
    elif not body.abstract or body.section == "function":
        raise refuse(span, "'has_trait' needs the trait's name as a string in quotes")
