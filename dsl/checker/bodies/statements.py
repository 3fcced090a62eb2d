"""The statements of a body, but for those that edit."""

from __future__ import annotations

from collections.abc import Sequence

from regraft.dsl.checker.bodies import (
    constraints,
    control,
    edits,
    expressions,
    loops,
    operators,
)
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import Refused, refuse
from regraft.dsl.checker.state.scope import Entity, Entry, Faulty, Helper, Tuple
from regraft.dsl.checker.values import coercions, requirements
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import BOOL, OP, REGION, list_of
from regraft.dsl.model.rules import Same, Search
from regraft.dsl.model.terms import Apply, Term, Var
from regraft.dsl.syntax import tree
from regraft.dsl.wording import excerpt
from regraft.runtime.support.diagnostics import note


def check_all(body: Context, nodes: Sequence[tree.Statement]) -> None:
    """Check each statement, even after a faulty one."""
    for node in nodes:
        try:
            body.each([node], lambda statement: _check(body, statement))
        except Refused as refused:
            if refused.diagnostic is not None:
                raise
            poison(body, node)


def poison(body: Context, node: tree.Node) -> None:
    """Define the names that a faulty statement would have, so that they add no errors."""
    for part in tree.walk(node):
        if isinstance(part, tree.Let | tree.Declare | tree.Helper) and part.name:
            body.scope.entries.setdefault(part.name.text, Entry(Faulty()))
        elif isinstance(part, tree.LetParts):
            for name in tree.names_given(part.target):
                body.scope.entries.setdefault(name.text, Entry(Faulty()))


def returning(
    body: Context, node: tree.Helper | tree.Semantics
) -> tuple[Entity | None, tree.Span]:
    """Check the statements of a helper. Gives what it returns, and where."""
    assert isinstance(node.body, tree.Body)
    title = node.subject if isinstance(node, tree.Semantics) else node.name
    nodes, name = node.body.statements, title.span if title else node.span
    if node.body.arrow:
        if isinstance(nodes[0], tree.Evaluate):
            return expressions.entity(body, nodes[0].value), nodes[0].value.span
        if isinstance(nodes[0], tree.Let | tree.Return):
            raise refuse(nodes[0].span, "expected an expression after '=>'")
    return until_return(body, nodes) or (None, name)


def until_return(
    body: Context, nodes: Sequence[tree.Statement]
) -> tuple[Entity, tree.Span] | None:
    """Check statements that may end by returning. Gives what they return, and where."""
    ends = [index for index, part in enumerate(nodes) if control.may_return(part)]
    check_all(body, nodes[: ends[0]] if ends else nodes)
    if not ends:
        return None
    last, *rest = nodes[ends[0] :]
    if isinstance(last, tree.If):
        return control.return_from(body, last, rest), last.condition.span
    if rest:
        raise refuse(rest[0].span, "nothing can follow 'return'")
    assert isinstance(last, tree.Return)
    return expressions.entity(body, last.value), last.value.span


def _check(body: Context, node: tree.Statement) -> None:
    match node:
        case tree.Let(mutable=True):
            loops.declare_variable(body, node)
        case tree.LetParts():
            loops.let_parts(body, node)
        case tree.Assign():
            loops.assign(body, node)
        case tree.For():
            loops.for_each(body, node)
        case tree.If():
            control.branch(body, node)
        case tree.At():
            control.build_at(body, node)
        case tree.Let():
            _let(body, node)
        case tree.Where():
            guard(body, node.condition)
        case tree.Evaluate():
            _evaluate(body, node.value)
        case tree.Is() | tree.In() if body.section != "match":
            raise refuse(node.span, "'is' and 'in' belong in a match")
        case tree.Is():
            _is(body, node)
        case tree.In():
            _in(body, node)
        case tree.Return():
            message = "'return' can only end a Constraint, a Rewrite or a Function"
            hint = note("it may stand in an 'if' there, but not in a loop or a region")
            raise refuse(node.span, message, *[hint] * body.in_order)
        case _:
            assert isinstance(
                node, edits.Statement
            ), "only a transform op has the others"
            edits.check(body, node)


def _let(body: Context, node: tree.Let) -> None:
    name = node.name.text
    if node.value is None:
        if not node.constraints:
            hint = note(f"write 'let {name}: Value;' or 'let {name} = ...;'")
            raise refuse(node.name.span, f"cannot tell what '{name}' is", hint)
        constraints.declare(body, node.name, node.constraints, node.span)
        return
    value, span = expressions.entity(body, node.value), node.value.span
    if node.constraints:
        value = constraints.initialize(body, node.constraints, value, span)
    elif isinstance(value, Term):
        value = body.hold(value, name, span)
    elif isinstance(value, Tuple):
        held = tuple(body.hold(part, name, span) for part in value.elements)
        value = Tuple(held, value.labels)
    else:
        raise refuse(span, f"a variable cannot hold {coercions.describe(value)}")
    body.define(node.name, value)


def _evaluate(body: Context, node: tree.Expr) -> None:
    """An expression as a statement. One that is a `Bool` must hold."""
    match node:
        case tree.Call(tree.Name(text="where"), (condition,)) if not body.scope.lookup(
            "where"
        ):
            guard(body, condition)
        case tree.Logical():
            guard(body, node)
        case _:
            found = expressions.entity(body, node)
            if isinstance(found, Term) and found.kind == BOOL:
                requirements.require(body, found, node.span)
            elif isinstance(found, Term) and terms.can_fail(found):
                body.hold(found, "unused", node.span)


def guard(body: Context, node: tree.Expr) -> None:
    """Require a condition. Each part of an `and` is a test, and so explains itself."""
    match node:
        case tree.TupleExpr(elements=(inner,), labels=(None,)):
            guard(body, inner)
        case tree.Logical(operator="and"):
            body.each(node.operands, lambda part: guard(body, part))
        case tree.Call(callee=tree.Name() as name) if _is_plain_constraint(body, name):
            expressions.entity(body, node)
        case _:
            requirements.require(body, operators.condition(body, node), node.span)


def _is_plain_constraint(body: Context, name: tree.Name) -> bool:
    entry = body.lookup(name)
    if (
        body.section != "match"
        or entry is None
        or not isinstance(entry.meaning, Helper)
    ):
        return False
    return entry.meaning.node.kind == "Constraint" and not entry.meaning.node.results


def _is(body: Context, node: tree.Is) -> None:
    subject = expressions.term(body, node.subject)
    subject = body.hold(subject, "subject", node.subject.span)
    pattern = expressions.typed(body, node.pattern, subject.kind.plain)
    text = excerpt(node.subject.span.text)
    body.require(Same(pattern, subject, text, node.pattern.span, shape=False))


def _in(body: Context, node: tree.In) -> None:
    pattern = expressions.term(body, node.pattern)
    items = expressions.term(body, node.region)
    if items.kind == REGION:
        items = Apply("ops_in", (items,), list_of(OP))
    if items.kind.element is None:
        raise coercions.mismatch(items, "a region or a list", node.region.span)
    pattern = coercions.convert(body, pattern, items.kind.element, node.pattern.span)
    if isinstance(pattern, Var) and pattern in body.match.ops:
        text = f"{body.match.ops[pattern].label} is in {excerpt(node.region.span.text)}"
        body.require(Search(pattern, items, text, node.span))
    elif not pattern.kind.element and (
        isinstance(pattern, Var) or terms.result_owner(pattern) in body.match.ops
    ):
        each = body.variable("candidate", items.kind.element, node.span)
        text = f"an element of {excerpt(node.region.span.text)}"
        body.require(Search(each, items, f"{text} fits", node.span))
        body.require(Same(pattern, each, text, node.pattern.span, shape=False))
    else:
        requirements.require(body, terms.test("among", pattern, items), node.span)
