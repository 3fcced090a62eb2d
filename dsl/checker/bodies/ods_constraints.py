"""Calls of the constraints and interfaces that `.td` files define."""

from __future__ import annotations

from regraft.dsl.checker.bodies import calls, operators
from regraft.dsl.checker.state.context import Body
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.scope import Entity, Entry, Scope, Tuple
from regraft.dsl.checker.values import coercions, finishing
from regraft.dsl.model import kinds, terms
from regraft.dsl.model.kinds import BOOL
from regraft.dsl.model.rules import Function, Native, Test
from regraft.dsl.model.terms import Call, Term, Var
from regraft.dsl.opdefs.definitions import OdsConstraint
from regraft.dsl.syntax import tree
from regraft.dsl.syntax.parser import parse_expression
from regraft.runtime.support.diagnostics import Source

# A condition of at most this many terms is written out where it is used.
_SHORT = 8


def call(
    body: Body,
    constraint: OdsConstraint,
    argument: calls.Argument,
    span: tree.Span,
    asking: bool,
) -> Entity:
    if body.edits and not asking:
        message = f"the constraint '{constraint.name}' cannot be called in a rewrite"
        raise refuse(span, message)
    kind = kinds.NAMED[constraint.subject]
    subject = coercions.convert(body, argument[0], kind, argument[1])
    calls.need_early(body, subject, span, f"'{constraint.name}'")
    holds = _condition(body, constraint, subject, span)
    if asking or body.conditional:
        return holds
    summary = f" ({constraint.summary})" if constraint.summary else ""
    body.require(Test(holds, f"{constraint.name}{summary} holds", span, subject))
    return Tuple()


def _condition(
    body: Body, constraint: OdsConstraint, subject: Term, span: tree.Span
) -> Term:
    if constraint.ops:
        return terms.has_name(subject, tuple(sorted(constraint.ops)))
    known = body.unit.ods
    if constraint.name not in known:
        known[constraint.name] = _compile(body, constraint, span)
    made = known[constraint.name]
    if isinstance(made, Function) and made.result and not made.steps:
        if terms.size(made.result) <= _SHORT and isinstance(subject, Var):
            return terms.substitute(made.result, {made.parameters[0]: subject})
    return Call(made, (subject,), BOOL)


def _compile(
    caller: Body, constraint: OdsConstraint, span: tree.Span
) -> Function | Native:
    subject = Var("subject", kinds.NAMED[constraint.subject], span, True)
    if constraint.condition is None:
        return Native(constraint.name, "constraint", (subject,), (), None)
    # The user's names must not change what ODS means.
    scope = Scope(calls.builtin_scope(), {"self": Entry(subject)})
    body = Body(caller.unit, scope, "function", -1)
    node = parse_expression(Source(constraint.condition, f"<{constraint.name}>"))
    result = operators.condition(body, node)
    steps = finishing.schedule(body, [subject], ())
    total = not steps and not terms.can_fail(result)
    doc = constraint.summary
    return Function(constraint.name, (subject,), steps, result, total, span, doc)
