"""`if`, as a statement and as an expression that builds, and `at`, `before` and `after`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from regraft.dsl.checker.bodies import expressions, functions, operators, statements
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.scope import Builtins, Entity, Helper, SomeHelper, Tuple
from regraft.dsl.checker.values import coercions
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import BLOCK, OP, REGION, TYPE, TYPES, VALUE, VALUES
from regraft.dsl.model.rules import Action, Assign, At, Choice
from regraft.dsl.model.terms import Apply, Term
from regraft.dsl.syntax import tree
from regraft.runtime.support.diagnostics import note

_INSTEAD = {
    "match": "in a match, write 'where', 'a if c else b' or a list with 'for'",
    "function": "write 'a if c else b', 'if c { return a; }' or a list with 'for'",
}


def need_rewrite(body: Context, span: tree.Span, word: str) -> None:
    """Begin a statement that only a rewrite can have, and that makes it run in order."""
    if not body.edits:
        hint = note(_INSTEAD[body.section])
        raise refuse(span, f"'{word}' cannot stand in a {body.section}", hint)
    body.run_in_order()


def builds(body: Context, *nodes: tree.Node, plain_ops: bool = True) -> bool:
    """Whether some of `nodes`, in a rewrite, build or edit anything.

    Without `plain_ops`, what only adds an op or a constant before the root does not count.
    """
    pending: list[object] = [*nodes] if body.section == "rewrite" else []
    while pending:
        match found := pending.pop():
            case tree.OpExpr() if plain_ops:
                return True
            case tree.NewRegion() | tree.Inline() | tree.Helper(kind="Rewrite"):
                return True
            case tree.Call(callee=tree.Name(text=name)) if _is_edit(body, name) and (
                plain_ops or name != "constant"
            ):
                return True
            case tree.Helper():
                pass
            case tree.Node():
                pending += vars(found).values()
            case tuple() if type(found) is tuple:
                pending += found
    return False


def _is_edit(body: Context, name: str) -> bool:
    entry = body.scope.lookup(name)
    match entry and entry.meaning:
        case Helper(node=node) | SomeHelper(node=node):
            return node.kind == "Rewrite"
        case Builtins(name=own, overloads=overloads):
            return own == "constant" or any(o.rewriter == "edits" for o in overloads)
    return False


def branch(body: Context, node: tree.If) -> None:
    """An `if` statement that does not return."""
    need_rewrite(body, node.span, "if")

    def side(nodes: Sequence[tree.Statement]) -> Entity:
        statements.check_all(body, nodes)
        return Tuple()

    sides = [partial(side, nodes) for nodes in _sides(node)]
    _choose(body, node.condition, sides, node.span)


def _sides(node: tree.If) -> tuple[Sequence[tree.Statement], Sequence[tree.Statement]]:
    if isinstance(node.otherwise, tree.If):
        return node.then.statements, [node.otherwise]
    return node.then.statements, node.otherwise.statements if node.otherwise else ()


def choose_between(body: Context, node: tree.Conditional) -> Entity:
    """`a if c else b`, where only the side that is taken may build."""
    body.need_unconditional(node.span, "building an op")
    body.run_in_order()
    sides = [partial(expressions.entity, body, n) for n in (node.then, node.otherwise)]
    return _choose(body, node.condition, sides, node.span)


def _choose(
    body: Context,
    condition: tree.Expr,
    sides: Sequence[Callable[[], Entity]],
    span: tree.Span,
) -> Entity:
    """Add a `Choice`. Each of `sides` checks a branch, and gives what that gives."""
    test = operators.condition(body, condition)
    blocks: list[list[Action]] = [[], []]
    before, gone = body.gone, dict(body.gone)

    def check(index: int) -> Entity:
        # One branch may use an op that the other erases. Afterwards, nothing may.
        body.gone = dict(before)
        body.rewrite.branches += 1
        try:
            with body.acting_in(blocks[index]), body.inside(body.scope):
                return coercions.unwrap(sides[index]())
        finally:
            body.rewrite.branches -= 1
            gone.update(body.gone)
            body.gone = gone

    values = body.each(range(2), check)
    first, second = values
    if _are_alike_tuples(first, second):
        assert isinstance(first, Tuple)
        assert isinstance(second, Tuple)
        pairs = zip(first.elements, second.elements, strict=True)
        parts = tuple(_joined(body, blocks, pair, span) for pair in pairs)
        result: Entity = Tuple(parts, first.labels)
    else:
        result = _joined(body, blocks, values, span)
    body.act(Choice(test, tuple(blocks[0]), tuple(blocks[1]), span))
    return result


def _are_alike_tuples(first: Entity, second: Entity) -> bool:
    if not (isinstance(first, Tuple) and isinstance(second, Tuple)):
        return False
    shapes = [[not e.kind.element for e in side.elements] for side in (first, second)]
    return shapes[0] == shapes[1]


def _joined(
    body: Context, blocks: list[list[Action]], values: Sequence[Entity], span: tree.Span
) -> Term:
    """A variable that each of `blocks` ends by giving one of `values`."""
    if any(isinstance(value, Tuple) for value in values):
        parts = [
            p for v in values for p in (v.elements if isinstance(v, Tuple) else [v])
        ]
        of_types = any(isinstance(p, Term) and p.kind in (TYPE, TYPES) for p in parts)
        kind = TYPES if of_types else VALUES
    else:
        kind = coercions.common_kind([coercions.as_term(v, span).kind for v in values])
    given = []
    for block, value in zip(blocks, values, strict=True):
        with body.acting_in(block):
            given.append(coercions.convert(body, value, kind, span))
    late = all(map(body.is_all_late, given))
    variable = body.variable("chosen", kind, span)
    for block, term in zip(blocks, given, strict=True):
        with body.acting_in(block):
            body.act(Assign(variable, term, span), late=late)
    if kind in (OP, VALUE):
        body.rewrite.alternatives[variable] = [v for v in values if isinstance(v, Term)]
    return variable


def may_return(node: tree.Statement) -> bool:
    if isinstance(node, tree.If):
        return any(may_return(part) for side in _sides(node) for part in side)
    return isinstance(node, tree.Return)


def _always_returns(nodes: Sequence[tree.Statement]) -> bool:
    return any(
        (
            all(map(_always_returns, _sides(node)))
            if isinstance(node, tree.If)
            else isinstance(node, tree.Return)
        )
        for node in nodes
    )


def return_from(body: Context, node: tree.If, rest: Sequence[tree.Statement]) -> Entity:
    """An `if` with a `return` in it. The `rest` follows a branch that does not return."""
    returning = [_always_returns(side) for side in _sides(node)]
    if all(returning) and rest:
        raise refuse(rest[0].span, "nothing can follow 'return'")
    if not any(returning) or not (all(returning) or _always_returns(rest)):
        message = "one branch of this 'if' must always return, and so must what follows"
        raise refuse(node.condition.span, message)
    sides = [
        side if returns else [*side, *rest]
        for side, returns in zip(_sides(node), returning, strict=True)
    ]
    if body.section != "function":
        need_rewrite(body, node.span, "if")
        checks = [partial(_returned, body, side) for side in sides]
        return _choose(body, node.condition, checks, node.span)
    test = operators.condition(body, node.condition)
    with body.conditionally():
        given = body.each(sides, lambda side: (_computed(body, side), side[-1].span))
        then, otherwise = operators.common(body, given)
    chosen = Apply("if", (test, then, otherwise), then.kind.plain)
    return coercions.taken_apart(chosen) if chosen.kind.parts else chosen


def _returned(body: Context, nodes: Sequence[tree.Statement]) -> Entity:
    found = statements.until_return(body, nodes)
    assert found is not None
    return found[0]


def _computed(body: Context, nodes: Sequence[tree.Statement]) -> Term:
    """What a branch of a `Function` returns. One with steps becomes a function too."""
    if isinstance(nodes[0], tree.Return | tree.If):
        return coercions.as_element(_returned(body, nodes), nodes[-1].span)
    return functions.outline(body, lambda inner: _returned(inner, nodes), nodes[0].span)


def build_at(body: Context, node: tree.At) -> None:
    beside = node.place in ("before", "after")
    need_rewrite(body, node.span, node.place if beside else "at")
    anchor = expressions.term(body, node.anchor)
    if anchor.kind == REGION and not beside:
        anchor = terms.checked("sole_block", BLOCK, anchor)
    anchor = coercions.convert(body, anchor, OP if beside else BLOCK, node.anchor.span)
    block: list[Action] = []
    with body.acting_in(block), body.inside(body.scope):
        statements.check_all(body, node.body.statements)
    body.act(At(node.place, anchor, tuple(block), node.span))
