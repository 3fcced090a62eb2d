"""A `Rewrite` that calls itself. It becomes a function inside the rule's method."""

from __future__ import annotations

from dataclasses import replace

from regraft.dsl.checker.bodies import calls, helpers
from regraft.dsl.checker.state.context import Context, TooLarge
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.scope import Callable, Entity, Helper, Tuple
from regraft.dsl.checker.values import coercions
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import ANY, HELPER, NOTHING, tuple_of
from regraft.dsl.model.rules import Action, Define
from regraft.dsl.model.terms import Apply, Const, Term
from regraft.dsl.syntax import tree
from regraft.runtime.support.diagnostics import note

MAX_VERSIONS = 4
"""Versions of one helper, for different passed helpers, that may be inside each other."""


def need_settled(helper: Helper, versions: int, span: tree.Span) -> None:
    if versions >= MAX_VERSIONS:
        hint = note("pass on the helper that it was given, and what changes as values")
        message = f"'{helper.name}' passes itself a new helper at each call"
        raise TooLarge(refuse(span, message, hint).diagnostic)


def call(
    body: Context,
    helper: Helper,
    passed: tuple[Callable, ...],
    given: list[Term],
    span: tree.Span,
) -> Entity:
    body.need_unconditional(span, f"a call of '{helper.name}'")
    body.run_in_order()
    known = body.rewrite.functions.get((helper, *passed))
    made = known or _define(body, helper, passed, span)
    kind = made.result.kind if made.result else NOTHING
    invoked = Apply("invoke", (made.variable, *given), kind)
    found = calls.perform(body, invoked, span)
    if isinstance(found, Tuple):
        return replace(found, labels=helpers.labels(helper.node))
    return found


def _define(
    body: Context,
    helper: Helper,
    passed: tuple[Callable, ...],
    span: tree.Span,
) -> Define:
    """Add the function for `helper`, as it is with the `passed` helpers."""
    node, key = helper.node, (helper, *passed)
    open_versions = [
        k for k, f in body.rewrite.functions.items() if k[0] is helper and not f.body
    ]
    need_settled(helper, len(open_versions), span)
    kinds = [found.kind for found in helpers.signature(body, helper, node.results)]
    # Until the body is checked, a call needs only the kind of the result.
    pending = Const(None, kinds[0] if len(kinds) == 1 else tuple_of(*kinds))
    variable = body.variable(helper.name, ANY, node.span)
    wanted = helpers.signature(body, helper, node.parameters)
    parameters = tuple(
        body.variable("_", w.kind, span) for w in wanted if w.kind != HELPER
    )
    body.note_set([*parameters], late=False)
    made = Define(
        variable, parameters, (), pending if kinds else None, node.span, node.doc
    )
    body.rewrite.functions[key] = made
    block: list[Action] = []
    with helpers.expanding(body, helper, span), body.acting_in(block):
        variables, callables = iter(parameters), iter(passed)
        for part, resolved in zip(node.parameters, wanted, strict=True):
            assert part.name is not None
            is_helper = resolved.kind == HELPER
            body.define(part.name, next(callables) if is_helper else next(variables))
        result = _result(body, helper, helpers.run(body, node))
    made = body.rewrite.functions[key] = replace(made, body=tuple(block), result=result)
    body.act(made, late=False)
    return made


def _result(body: Context, helper: Helper, value: Entity) -> Term | None:
    node = helper.node
    if not node.results:
        if (
            value != Tuple()
            and isinstance(node.body, tree.Body)
            and not node.body.arrow
        ):
            message = (
                f"'{helper.name}' calls itself, so it must declare its result with '->'"
            )
            raise refuse(node.name.span if node.name else node.span, message)
        return None
    parts = value.elements if isinstance(value, Tuple) else (value,)
    found = [coercions.as_term(part, node.span) for part in parts]
    return found[0] if len(found) == 1 else terms.make_tuple(*found)
