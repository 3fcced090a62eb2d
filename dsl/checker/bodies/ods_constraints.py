"""Calls of the constraints and interfaces that `.td` files define."""

from __future__ import annotations

import os

from regraft.dsl.checker.bodies import calls, operators
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.scope import Entity, Entry, Scope, Tuple
from regraft.dsl.checker.state.unit import Unit
from regraft.dsl.checker.values import coercions, finishing, requirements
from regraft.dsl.model import kinds, terms
from regraft.dsl.model.kinds import BOOL
from regraft.dsl.model.rules import Function, Native, Test
from regraft.dsl.model.terms import Call, Term, Var
from regraft.dsl.opdefs.definitions import OdsConstraint
from regraft.dsl.syntax import tree
from regraft.dsl.syntax.parser import parse_expression
from regraft.runtime.support.diagnostics import Source, note, read_bytes

# A condition of at most this many terms is written out where it is used.
_SHORT = 8


def call(
    body: Context,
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
    requirements.look_at(body, subject)
    holds = _condition(body, constraint, subject, span)
    if asking or body.conditional:
        return holds
    summary = f" ({constraint.summary})" if constraint.summary else ""
    body.require(Test(holds, f"{constraint.name}{summary} holds", span, subject))
    return Tuple()


def _condition(
    body: Context, constraint: OdsConstraint, subject: Term, span: tree.Span
) -> Term:
    if constraint.ops:
        return terms.has_name(subject, tuple(sorted(constraint.ops)))
    if constraint.condition is None and not body.unit.to_run:
        _warn_of_native(body.unit, constraint, span)
    known = body.unit.ods
    if constraint.name not in known:
        known[constraint.name] = _compile(body, constraint, span)
    made = known[constraint.name]
    if isinstance(made, Function) and made.result and not made.steps:
        if terms.size(made.result) <= _SHORT and isinstance(subject, Var):
            return terms.substitute(made.result, {made.parameters[0]: subject})
    return Call(made, (subject,), BOOL)


def _warn_of_native(unit: Unit, constraint: OdsConstraint, span: tree.Span) -> None:
    name, written = constraint.name, _definition(constraint)
    if constraint.subject == "Op":
        reason = f"no included op declares the interface '{name}'"
    else:
        reason = f"regraft cannot read the C++ of the ODS constraint '{name}'"
    unit.report.warn(
        span,
        "unread-constraint",
        f"{reason}, so it needs a Python function from --natives",
        note(f"'{name}' is defined here", written and written.place),
        note(
            f"to say that you supply one, declare 'Constraint {name}"
            f"(it: {constraint.subject});', or give that a body of your own"
        ),
    )


def _definition(constraint: OdsConstraint) -> tree.Span | None:
    """The line of the `.td` file that defines `constraint`."""
    if (place := constraint.place) is None:
        return None
    source = Source(read_bytes(place.file).decode(errors="replace"), place.file)
    start = sum(len(line) + 1 for line in source.text.split("\n")[: place.line - 1])
    return tree.Span(source, start, start + len(source.line(place.line)))


def labels(unit: Unit) -> dict[Source, str]:
    """What generated code calls the `.td` files that its natives come from."""
    spans = (made.span for made in unit.ods.values() if isinstance(made, Native))
    return {span.source: os.path.basename(span.source.name) for span in spans if span}


def _compile(
    caller: Context, constraint: OdsConstraint, span: tree.Span
) -> Function | Native:
    subject = Var("subject", kinds.NAMED[constraint.subject], span, True)
    if constraint.condition is None:
        return Native(
            constraint.name, "constraint", (subject,), (), _definition(constraint)
        )
    # The user's names must not change what ODS means.
    scope = Scope(calls.builtin_scope(), {"self": Entry(subject)})
    body = Context(caller.unit, scope, "function", -1)
    node = parse_expression(Source(constraint.condition, f"<{constraint.name}>"))
    result = operators.condition(body, node)
    steps = finishing.schedule(body, [subject], ())
    total = not steps and not terms.can_fail(result)
    doc = constraint.summary
    name = constraint.name
    return Function(name, (subject,), steps, result, total, span, doc, shared_name=name)
