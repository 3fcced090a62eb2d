"""Constraints, rewrites and functions: checking each alone, and calling it."""

from __future__ import annotations

from regraft.dsl.checker.bodies import calls, constraints, natives, statements
from regraft.dsl.checker.state.context import Body, Section, TooLarge, Unit
from regraft.dsl.checker.state.report import Refused, refuse
from regraft.dsl.checker.state.scope import Entity, Helper, Scope, Tuple
from regraft.dsl.checker.values import coercions, finishing
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import BOOL, OP, Kind
from regraft.dsl.model.rules import Function, MatchedOp, Test, terms_of
from regraft.dsl.model.terms import Call, Term, Var
from regraft.dsl.syntax import tree
from regraft.runtime.support.diagnostics import note

MAX_WEIGHT = 100_000
"""Terms that one call of a function evaluates, those of its own calls included."""

_SECTIONS: dict[str, Section] = {
    "Constraint": "match",
    "Rewrite": "rewrite",
    "Function": "function",
}


def define_inline(body: Body, node: tree.Helper) -> Helper:
    if node.body is None:
        hint = note("declare it at the top of the file, or give it a body")
        raise refuse(node.span, f"a {node.kind} with no body cannot stand here", hint)
    helper = Helper(node, body.scope.frozen(), body.order)
    if body.order < 0:
        helper.state = "sound"
    check_alone(body.unit, helper, node.span)
    if node.name:
        body.define(node.name, helper)
    return helper


def check_alone(unit: Unit, helper: Helper, span: tree.Span) -> None:
    """Report the faults of `helper` that do not depend on a caller, once."""
    if helper.state == "checking":
        raise refuse(span, f"'{helper.name}' calls itself, so it might never end")
    if helper.state == "new":
        helper.state = "checking"
        body = _body_of(unit, helper, helper.order)
        body.abstract = True
        try:
            _check_signature(helper.node)
            variables = parameters(body, helper.node)
            if is_native(helper):
                natives.declare(body, helper)
            elif helper.node.kind == "Function":
                helper.compiled = _compile(body, helper, variables)
            else:
                _run(body, helper.node)
        except Refused as refused:
            body.fail(refused)
        helper.state = "faulty" if body.failed else "sound"
    if helper.state == "faulty":
        raise Refused(None)


def is_native(helper: Helper) -> bool:
    return not isinstance(helper.node.body, tree.Body)


def _body_of(unit: Unit, helper: Helper, order: int) -> Body:
    return Body(unit, Scope(helper.scope), _SECTIONS[helper.node.kind], order)


def _check_signature(node: tree.Helper) -> None:
    results = node.results or ()
    for part in (*node.parameters, *results):
        if isinstance(part.constraint, tree.Constraint) and part.constraint.type:
            message = "a parameter or a result cannot constrain its type in '<>'"
            raise refuse(part.constraint.type.span, message)
    if len(results) == 1 and results[0].name:
        raise refuse(results[0].name.span, "a lone result cannot have a label")
    if node.kind == "Function" and len(results) > 1:
        raise refuse(results[1].span, "a Function has one result; return a list")


def signature(
    body: Body, helper: Helper, parts: tuple[tree.Parameter, ...] | None
) -> list[constraints.Resolved]:
    """The constraints on the parameters or the results of a sound helper."""
    inner = _body_of(body.unit, helper, -1)
    return [constraints.resolve(inner, [part.constraint]) for part in parts or ()]


def parameter_kinds(body: Body, helper: Helper, span: tree.Span) -> list[Kind]:
    check_alone(body.unit, helper, span)
    return [found.kind for found in signature(body, helper, helper.node.parameters)]


def parameters(body: Body, node: tree.Helper) -> list[Var]:
    """Bring the parameters of `node` into scope, as variables of their own."""

    def one(part: tree.Parameter) -> Var:
        assert part.name is not None
        resolved = constraints.resolve(body, [part.constraint])
        variable = body.variable("_", resolved.kind, part.name.span)
        if variable.kind.plain == OP:
            body.ops[variable] = MatchedOp(variable, part.span)
        body.define(part.name, variable)
        if node.kind != "Rewrite":
            constraints.apply(body, resolved, variable, part.span)
        return variable

    return body.each(node.parameters, one)


def _run(body: Body, node: tree.Helper) -> Entity:
    """Check the statements of `node`, whose parameters are in scope, for its result."""
    value, span = statements.returning(body, node)
    if node.results:
        if value is None:
            wanted = ", ".join(part.constraint.span.text for part in node.results)
            raise refuse(span, f"this {node.kind} must end by returning '{wanted}'")
        resolved = [constraints.resolve(body, [r.constraint]) for r in node.results]
        return results(body, node, resolved, value, span)
    if node.kind == "Constraint" and isinstance(value, Term) and value.kind == BOOL:
        statements.require(body, value, span)
        return Tuple()
    return Tuple() if value is None else value


def results(
    body: Body,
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
    labels = tuple(r.name.text if r.name else None for r in node.results or ())
    return found[0] if len(found) == 1 else Tuple(tuple(found), labels)


def _compile(body: Body, helper: Helper, variables: list[Var]) -> Function:
    node = helper.node
    value = _run(body, node)
    result = None
    if node.kind == "Function":
        if value == Tuple():
            raise refuse(node.span, "a Function must end by returning a value")
        result = terms.present(coercions.as_term(value, node.span))
    return as_function(body, helper.name, variables, result, node.span, node.doc)


def as_function(
    body: Body,
    name: str,
    variables: list[Var],
    result: Term | None,
    span: tree.Span,
    doc: str = "",
) -> Function:
    """`body` as a function. What it reads from around it becomes more parameters."""
    read = [term for condition in body.conditions for term in terms_of(condition)]
    read += [result] if result else []
    captured = [v for v in terms.variables(*read) if v not in body.own]
    steps = finishing.schedule(body, [*variables, *captured], ())
    total = not any(map(terms.can_fail, read))
    if result and any(isinstance(step, Test) for step in steps):
        total = False
    made = Function(name, (*variables, *captured), steps, result, total, span, doc)
    weights = body.unit.weights
    weights[made] = sum(
        weights.get(part.callee, 1) if isinstance(part, Call) else 1
        for term in read
        for part in terms.subterms(term)
    )
    if weights[made] > MAX_WEIGHT:
        message = f"a call of '{name}' takes more than {MAX_WEIGHT:,} steps"
        raise refuse(span, message)
    return made


def _function(body: Body, helper: Helper) -> Function:
    """A Function, or a Constraint as something to ask."""
    made = helper.compiled or helper.predicates.get(body.commutative)
    if made is None:
        inner = _body_of(body.unit, helper, -1)
        inner.commutative = body.commutative
        inner.through_casts = body.unit.lowers
        made = _compile(inner, helper, parameters(inner, helper.node))
        if inner.failed:
            raise Refused(None)
        helper.predicates[body.commutative] = made
    return made


def call(
    body: Body,
    helper: Helper,
    arguments: list[calls.Argument],
    span: tree.Span,
    asking: bool,
) -> Entity:
    node = helper.node
    check_alone(body.unit, helper, span)
    if node.kind == "Rewrite" and (asking or not body.edits):
        where = "a condition" if asking else f"a {body.section}"
        raise refuse(span, f"the Rewrite '{helper.name}' cannot be called in {where}")
    if node.kind == "Constraint" and body.edits and not asking:
        hint = note(f"move it to the match, or write 'where {helper.name}(...);'")
        message = f"the Constraint '{helper.name}' cannot be called in a rewrite"
        raise refuse(span, message, hint)
    wanted = signature(body, helper, node.parameters)
    calls.need_count(helper.name, len(wanted), len(arguments), span)
    given = body.each(
        zip(arguments, wanted, strict=True),
        lambda pair: coercions.convert(body, pair[0][0], pair[1].kind, pair[0][1]),
    )
    if node.kind != "Rewrite":
        calls.need_early(body, terms.test("list", *given), span, f"'{helper.name}'")
    if is_native(helper):
        return natives.call(body, helper, wanted, given, span, asking)
    if node.kind == "Function" or asking or body.section == "function":
        made = _function(body, helper)
        captured = made.parameters[len(given) :]
        kind = made.result.kind if made.result else BOOL
        return Call(made, (*given, *captured), kind)
    return _expand(body, helper, wanted, given, span)


def _expand(
    body: Body,
    helper: Helper,
    wanted: list[constraints.Resolved],
    given: list[Term],
    span: tree.Span,
) -> Entity:
    """Check the statements of `helper` as a part of its caller."""
    body.need_unconditional(span, f"a call of '{helper.name}'")
    body.count_part(span)
    order, body.order = body.order, -1
    body.callers.append(note(f"'{helper.name}' is called here", span.place))
    try:
        with body.inside(helper.scope):
            parts = helper.node.parameters
            for part, resolved, term in zip(parts, wanted, given, strict=True):
                assert part.name is not None
                held = body.hold(term, part.name.text, span)
                body.define(part.name, held)
                if helper.node.kind != "Rewrite":
                    constraints.apply(body, resolved, held, part.span)
            return _run(body, helper.node)
    except TooLarge:
        raise
    except Refused as refused:
        body.fail(refused)
        raise Refused(None) from None
    finally:
        body.order = order
        body.callers.pop()
