"""Constraints, rewrites and functions: checking each alone, and calling it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from regraft.dsl.checker.bodies import (
    calls,
    constraints,
    functions,
    natives,
    passing,
    recursion,
    statements,
)
from regraft.dsl.checker.state.context import Context, Section, TooLarge
from regraft.dsl.checker.state.report import Refused, refuse
from regraft.dsl.checker.state.scope import (
    Callable,
    Entity,
    Entry,
    Helper,
    Scope,
    SomeHelper,
    Tuple,
)
from regraft.dsl.checker.state.unit import Unit
from regraft.dsl.checker.values import coercions, requirements
from regraft.dsl.model import terms
from regraft.dsl.model.calls import HelperCall
from regraft.dsl.model.kinds import BOOL, HELPER, OP, Kind
from regraft.dsl.model.rules import MatchedOp
from regraft.dsl.model.terms import Term, Var
from regraft.dsl.syntax import tree
from regraft.runtime.support.diagnostics import note

_SECTIONS: dict[str, Section] = {
    "Constraint": "match",
    "Rewrite": "rewrite",
    "Function": "function",
}


def define_inline(body: Context, node: tree.Helper) -> Helper:
    if node.body is None:
        hint = note("declare it at the top of the file, or give it a body")
        raise refuse(node.span, f"a {node.kind} with no body cannot stand here", hint)
    helper = Helper(node, body.scope.frozen(), body.order)
    if node.name and body.scope.lookup(node.name.text) is None:
        helper.scope = Scope(helper.scope, {node.name.text: Entry(helper)})
    if body.order < 0:
        helper.state, helper.recursive = "sound", node.span in body.unit.recursive
    check_alone(body.unit, helper, node.span)
    if node.name:
        body.define(node.name, helper)
    return helper


def check_alone(unit: Unit, helper: Helper, span: tree.Span) -> None:
    """Report the faults of `helper` that do not depend on a caller, once."""
    if helper.state == "checking":
        helper.recursive = True
        unit.recursive.add(helper.node.span)
    if helper.state == "new":
        helper.state = "checking"
        body = context_for(unit, helper, helper.order)
        body.abstract = True
        try:
            _check_signature(helper.node)
            if helper.node.kind == "Function" and _is_first_order(helper):
                functions.compile_in(body, helper, (), gives=True)
            else:
                parameters(body, helper.node)
                if is_native(helper):
                    natives.declare(body, helper)
                else:
                    run(body, helper.node)
        except Refused as refused:
            body.fail(refused)
        helper.state = "faulty" if body.failed else "sound"
    if helper.state == "faulty":
        raise Refused(None)


def is_native(helper: Helper) -> bool:
    return not isinstance(helper.node.body, tree.Body)


def _is_first_order(helper: Helper) -> bool:
    """Whether it has a body of its own, and takes no helper."""
    takes = (part.constraint for part in helper.node.parameters)
    return not (is_native(helper) or any(isinstance(t, tree.HelperType) for t in takes))


def context_for(unit: Unit, helper: Helper, order: int) -> Context:
    return Context(unit, Scope(helper.scope), _SECTIONS[helper.node.kind], order)


def _check_signature(node: tree.Helper) -> None:
    results = node.results or ()
    for part in (*node.parameters, *results):
        if isinstance(part.constraint, tree.Constraint) and part.constraint.type:
            message = "a parameter or a result cannot constrain its type in '<>'"
            raise refuse(part.constraint.type.span, message)
    if len(results) == 1 and results[0].name:
        raise refuse(results[0].name.span, "a lone result cannot have a label")


def signature(
    body: Context, helper: Helper, parts: tuple[tree.Parameter, ...] | None
) -> list[constraints.Resolved]:
    """The constraints on the parameters or the results of a sound helper."""
    inner = context_for(body.unit, helper, -1)
    return [
        (
            constraints.Resolved(HELPER, None, ())
            if isinstance(part.constraint, tree.HelperType)
            else constraints.resolve(inner, [part.constraint])
        )
        for part in parts or ()
    ]


def parameter_kinds(body: Context, helper: Helper, span: tree.Span) -> list[Kind]:
    if helper.state == "checking":
        hint = note("call it in the body instead")
        raise refuse(
            span, f"'{helper.name}' cannot constrain a variable of its own", hint
        )
    check_alone(body.unit, helper, span)
    return [found.kind for found in signature(body, helper, helper.node.parameters)]


def parameters(
    body: Context, node: tree.Helper, passed: Sequence[Callable] = ()
) -> list[Var]:
    """Bring the parameters of `node` into scope, as variables of their own.

    Those that take a helper are no variables. They stand for the `passed` ones, if any.
    """
    helpers = iter(passed)

    def one(part: tree.Parameter) -> Var | None:
        assert part.name is not None
        if isinstance(part.constraint, tree.HelperType) and node.kind in _SECTIONS:
            passing.kinds_of(body, part.constraint)
            some = SomeHelper(part.name.text, part.constraint)
            body.define(part.name, next(helpers, some))
            return None
        resolved = constraints.resolve(body, [part.constraint])
        variable = body.variable("_", resolved.kind, part.name.span)
        if variable.kind.plain == OP:
            body.match.ops[variable] = MatchedOp(variable, part.span)
        body.define(part.name, variable)
        if node.kind != "Rewrite":
            constraints.apply(body, resolved, variable, part.span)
        return variable

    return list(filter(None, body.each(node.parameters, one)))


def run(body: Context, node: tree.Helper) -> Entity:
    """Check the statements of `node`, whose parameters are in scope, for its result."""
    value, span = statements.returning(body, node)
    if node.results:
        if value is None:
            wanted = ", ".join(part.constraint.span.text for part in node.results)
            raise refuse(span, f"this {node.kind} must end by returning '{wanted}'")
        resolved = [constraints.resolve(body, [r.constraint]) for r in node.results]
        return results(body, node, resolved, value, span)
    if node.kind == "Constraint" and isinstance(value, Term) and value.kind == BOOL:
        requirements.require(body, value, span)
        return Tuple()
    return Tuple() if value is None else value


def results(
    body: Context,
    node: tree.Helper,
    resolved: list[constraints.Resolved],
    value: Entity,
    span: tree.Span,
) -> Entity:
    """`value` as the results that `node` declares."""
    given: tuple[Entity, ...] = (value,)
    if len(resolved) > 1:
        if not isinstance(value, Tuple) or len(value.elements) != len(resolved):
            raise coercions.mismatch(value, f"a tuple of {len(resolved)}", span)
        given = value.elements
    found = []
    for part, wanted in zip(given, resolved, strict=True):
        term = coercions.convert(body, part, wanted.kind, span)
        if wanted.calls and node.kind != "Rewrite":
            term = body.hold(term, "result", span)
            constraints.apply(body, wanted, term, span)
        found.append(term)
    return found[0] if len(found) == 1 else Tuple(tuple(found), labels(node))


def labels(node: tree.Helper | tree.HelperType) -> tuple[str | None, ...]:
    """The name of each result, or None for one that has no name."""
    return tuple(r.name.text if r.name else None for r in node.results or ())


def need_place_to_edit(
    body: Context, helper: Helper | SomeHelper, span: tree.Span, asking: bool
) -> None:
    """Refuse a call of a `Rewrite` where the IR may not be edited."""
    if helper.node.kind == "Rewrite" and (asking or not body.edits):
        where = "a condition" if asking else f"a {body.section}"
        raise refuse(span, f"the Rewrite '{helper.name}' cannot be called in {where}")


def call(
    body: Context,
    helper: Helper,
    arguments: list[calls.Argument],
    span: tree.Span,
    asking: bool,
) -> Entity:
    node = helper.node
    check_alone(body.unit, helper, span)
    need_place_to_edit(body, helper, span, asking)
    if node.kind == "Constraint" and body.edits and not (asking or node.results):
        hint = note(f"move it to the match, or write 'where {helper.name}(...);'")
        message = f"the Constraint '{helper.name}' cannot be called in a rewrite"
        raise refuse(span, message, hint)
    wanted = signature(body, helper, node.parameters)
    requirements.need_count(helper.name, len(wanted), len(arguments), span)

    def fit(index: int) -> Term | Callable:
        (found, where), declared = arguments[index], node.parameters[index].constraint
        if isinstance(declared, tree.HelperType):
            return passing.fit(body, found, helper, declared, where)
        return coercions.convert(body, found, wanted[index].kind, where)

    fitted = body.each(range(len(wanted)), fit)
    given = [each for each in fitted if isinstance(each, Term)]
    passed = tuple(each for each in fitted if not isinstance(each, Term))
    if node.kind != "Rewrite":
        requirements.look_at(body, terms.test("list", *given))
    if is_native(helper):
        return natives.call(body, helper, wanted, given, span, asking)
    if node.kind == "Rewrite":
        if helper.recursive:
            return recursion.call(body, helper, passed, given, span)
    elif node.kind == "Function":
        return functions.call(body, helper, passed, given, span, gives=True)
    elif asking or (body.section == "function" and not helper.recursive):
        return functions.call(body, helper, passed, given, span, gives=False)
    elif helper.recursive or (node.results and (body.conditional or body.edits)):
        found = functions.call(
            body, helper, passed, given, span, gives=bool(node.results)
        )
        if node.results or body.section == "function":
            return found
        requirements.require(body, coercions.as_term(found, span), span)
        return Tuple()
    return _expand(body, helper, wanted, fitted, span)


def _expand(
    body: Context,
    helper: Helper,
    wanted: list[constraints.Resolved],
    given: list[Term | Callable],
    span: tree.Span,
) -> Entity:
    """Check the statements of `helper` as a part of its caller."""
    with expanding(body, helper, span):
        parts = helper.node.parameters
        for part, resolved, found in zip(parts, wanted, given, strict=True):
            assert part.name is not None
            held = (
                body.hold(found, part.name.text, span)
                if isinstance(found, Term)
                else found
            )
            body.define(part.name, held)
            if helper.node.kind != "Rewrite" and isinstance(held, Term):
                constraints.apply(body, resolved, held, part.span)
        return run(body, helper.node)


@contextmanager
def expanding(body: Context, helper: Helper, span: tree.Span) -> Iterator[None]:
    """Check in the scope of `helper`, for a call at `span`."""
    body.need_unconditional(span, f"a call of '{helper.name}'")
    body.count_part(span)
    outer = body.order, body.rewrite.assignable
    body.order, body.rewrite.assignable = -1, set()
    body.callers.append(HelperCall(helper.name, span))
    try:
        with body.inside(helper.scope):
            yield
    except TooLarge:
        raise
    except Refused as refused:
        body.fail(refused)
        raise Refused(None) from None
    finally:
        body.order, body.rewrite.assignable = outer
        body.callers.pop()
