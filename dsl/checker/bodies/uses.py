"""`replace` of values, which changes their users and erases nothing."""

from __future__ import annotations

from regraft.dsl.checker.bodies import calls, expressions
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.scope import Entry
from regraft.dsl.checker.values import coercions, value_types
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import BOOL, NOTHING, OP, TYPE, VALUE, list_of, tuple_of
from regraft.dsl.model.rules import Edit
from regraft.dsl.model.terms import Apply, Comprehension, Term, Var
from regraft.dsl.syntax import tree

_OPS = list_of(OP)


def replace_uses(body: Context, old: Term, node: tree.Replace) -> None:
    """The users are listed first, so that what `with` builds keeps the old value."""
    body.run_in_order()
    span, is_range = node.span, old.kind != VALUE
    old = body.hold(old, "old", node.target.span)
    each = Var("value", VALUE, span)
    users: Term = Apply("users", (each if is_range else old,), _OPS)
    if is_range:
        users = Comprehension(each, (users, old, terms.TRUE), list_of(_OPS))
    users = body.hold(users, "users", span)
    found = coercions.unwrap(expressions.entity(body, node.value))
    if isinstance(found, Term) and found.kind.plain == OP:
        types = terms.flatten(TYPE, [value_types.raw_type_of(body, old)])
        value_types.supply_types(body, terms.results(found), types)
    new = coercions.convert(body, found, old.kind, node.value.span)
    new = body.hold(new, "new", node.value.span)
    user = Var("user", OP, span, True)
    tests = _chosen(body, user, node)
    if not is_range:
        body.act(
            Edit("replace_uses", (old, new, _picked(user, users, new, tests)), span)
        )
        return
    heir, listed = Var("new", VALUE, span), Var("listed", _OPS, span)
    pair = Var("pair", tuple_of(VALUE, _OPS), span, parts=(heir, listed))
    pairs = calls.builtin(body, "zip", new, users, span=span)
    picked = Comprehension(
        pair, (_picked(user, listed, heir, tests), pairs, terms.TRUE), list_of(_OPS)
    )
    calls.perform(
        body, terms.editing("replace_all_uses", NOTHING, old, new, picked), span
    )


def _chosen(body: Context, user: Var, node: tree.Replace) -> list[Term]:
    """What `except` or `where` asks of a `user`."""
    if node.exceptions:
        spared = expressions.term(body, node.exceptions)
        if spared.kind.plain == OP:
            return [terms.test("!=", user, body.hold(spared, "spared", node.span))]
        spared = coercions.convert(body, spared, _OPS, node.exceptions.span)
        spared = body.hold(spared, "spared", node.span)
        return [terms.test("not", terms.test("among", user, spared))]
    if node.condition:
        with body.inside(body.scope), body.conditionally():
            body.scope.entries["user"] = Entry(user)
            return [expressions.typed(body, node.condition, BOOL)]
    return []


def _picked(user: Var, users: Term, new: Term, tests: list[Term]) -> Term:
    """Those of `users` that pass `tests`. No op can use its own result."""
    other = terms.test("!=", user, terms.producer(new))
    test = terms.test("and", other, *tests) if tests else other
    return Comprehension(user, (user, users, test), _OPS)
