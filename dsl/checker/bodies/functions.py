"""Helpers that become functions of the generated module, and are not expanded.

That is each `Function`, and a `Constraint` where it cannot be a part of a match. A helper
is compiled once for each list of helpers that is passed to it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from regraft.dsl.checker.bodies import (
    helpers,
    recursion,
)
from regraft.dsl.checker.state import scope
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import Refused, refuse
from regraft.dsl.checker.state.scope import Entity, Helper, Scope, Tuple
from regraft.dsl.checker.values import coercions, finishing
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import BOOL, tuple_of
from regraft.dsl.model.rules import Function, Search, Step, Test
from regraft.dsl.model.terms import Call, Const, Term, Var
from regraft.dsl.model.walking import parts_of, rebuild_step, terms_of
from regraft.dsl.syntax import tree

MAX_WEIGHT = 100_000
"""Terms that one call of a function evaluates, those of its own calls included."""


def as_function(
    body: Context,
    name: str,
    variables: list[Var],
    result: Term | None,
    span: tree.Span,
    doc: str = "",
) -> Function:
    """`body` as a function. What it reads from around it becomes more parameters."""
    read = [term for condition in body.match.conditions for term in terms_of(condition)]
    read += [result] if result else []
    captured = [v for v in terms.variables(*read) if v not in body.own]
    steps = finishing.schedule(body, [*variables, *captured], ())
    total = not any(map(terms.can_fail, read))
    if result and any(isinstance(step, Test | Search) for step in steps):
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


def call(
    body: Context,
    helper: Helper,
    passed: tuple[scope.Callable, ...],
    given: list[Term],
    span: tree.Span,
    *,
    gives: bool,
) -> Entity:
    """A call that `gives` the helper's results, or else whether it holds."""
    unit, results = body.unit, helper.node.results or ()
    commutative = body.match.commutative and helper.node.kind == "Constraint"
    made = helper.functions.get((commutative, gives, *passed))
    if made is None:
        recursion.need_settled(
            helper, sum(f.span == helper.node.span for f in unit.compiling), span
        )
        inner = helpers.context_for(unit, helper, -1)
        inner.match.commutative = commutative
        inner.match.through_casts = unit.lowers
        made = compile_in(inner, helper, passed, gives=gives)
    elif made in unit.compiling:
        made.recursive = True
        if gives and not results:
            message = (
                f"'{helper.name}' calls itself, so it must declare its result with '->'"
            )
            raise refuse(span, message)
    kind = made.result.kind if made.result else BOOL
    found = Call(made, (*given, *made.parameters[len(given) :]), kind)
    if not kind.parts:
        return found
    whole = found if body.conditional else body.hold(found, "results", span)
    return replace(coercions.taken_apart(whole), labels=helpers.labels(helper.node))


def compile_in(
    body: Context, helper: Helper, passed: tuple[scope.Callable, ...], *, gives: bool
) -> Function:
    node, key = helper.node, (body.match.commutative, gives, *passed)
    variables = helpers.parameters(body, node, passed)
    kinds = [found.kind for found in helpers.signature(body, helper, node.results)]
    # Until its steps are known, a call of the function needs only its result's kind.
    pending = Const(None, kinds[0] if len(kinds) == 1 else tuple_of(*kinds))
    made = Function(
        helper.name, (*variables,), (), pending if gives else None, False, node.span
    )
    if not passed and helper.is_file_wide:
        forms = ["holds"] * (bool(node.results) and not gives)
        forms += ["commuted"] * body.match.commutative
        made.shared_name = " ".join([helper.name, *forms])
    helper.functions[key] = made
    body.unit.compiling.append(made)
    try:
        value = helpers.run(body, node)
        if gives and value == Tuple():
            raise refuse(node.span, "a Function must end by returning a value")
        result = (
            terms.present(coercions.as_element(value, node.span)) if gives else None
        )
        whole = as_function(body, helper.name, variables, result, node.span, node.doc)
    except Refused:
        del helper.functions[key]
        raise
    finally:
        body.unit.compiling.pop()
    body.unit.weights[made] = body.unit.weights[whole]
    made.parameters, made.steps, made.result = (
        whole.parameters,
        whole.steps,
        whole.result,
    )
    made.doc, made.total = whole.doc, whole.total and not made.recursive
    if made.recursive and (captured := made.parameters[len(variables) :]):
        _pass_on(made, len(variables), captured)
    return made


def _pass_on(function: Function, count: int, captured: tuple[Var, ...]) -> None:
    """Add what `function` reads from around it to its calls of itself.

    Those calls may be in other functions, which then need those variables too.
    """
    inner = _reached(function)
    calling = {f for f in inner if function in _reached(f)}
    extra = {f: tuple(v for v in captured if v not in f.parameters) for f in calling}
    extra[function] = captured
    sizes = {f: len(f.parameters) for f in calling} | {function: count}

    def change(term: Term) -> Term | None:
        if not isinstance(term, Call) or not isinstance(term.callee, Function):
            return None
        if len(term.arguments) != sizes.get(term.callee):
            return None
        given = [terms.rebuild(argument, change) for argument in term.arguments]
        return replace(term, arguments=(*given, *extra[term.callee]))

    for each in calling:
        steps: list[Step] = [
            rebuild_step(s, lambda t: terms.rebuild(t, change)) for s in each.steps
        ]
        each.steps, each.result = tuple(steps), each.result and terms.rebuild(
            each.result, change
        )
        each.parameters += () if each is function else extra[each]


def _reached(start: Function) -> set[Function]:
    """The functions that a call of `start` may go on to call."""
    return {
        part.callee
        for part in parts_of([start])
        if isinstance(part, Call) and isinstance(part.callee, Function)
    }


def outline(body: Context, check: Callable[[Context], Entity], span: tree.Span) -> Term:
    """A call of a new function, whose statements `check` checks."""
    inner = Context(body.unit, Scope(body.scope), "function", body.order)
    inner.callers = body.callers
    result = terms.present(coercions.as_element(check(inner), span))
    name = body.unit.compiling[-1].name if body.unit.compiling else "function"
    made = as_function(inner, f"{name} branch", [], result, span)
    return Call(made, made.parameters, result.kind)
