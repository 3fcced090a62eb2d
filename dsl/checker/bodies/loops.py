"""`for`, as a statement and in a list, and the variables that loops and tuples need."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from regraft.dsl.checker.bodies import (
    calls,
    constraints,
    control,
    expressions,
    statements,
)
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import Refused, refuse
from regraft.dsl.checker.state.scope import Entity, Faulty, Tuple
from regraft.dsl.checker.values import coercions, requirements
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import ANY, BOOL, OP, VALUES, Kind, list_of
from regraft.dsl.model.rules import Action, Assign, Choice, ForEach
from regraft.dsl.model.terms import Comprehension, Term, Var
from regraft.dsl.syntax import tree
from regraft.dsl.wording import counted
from regraft.runtime.support.diagnostics import did_you_mean, note


def _items(body: Context, node: tree.Expr) -> Term:
    found = coercions.unwrap(expressions.entity(body, node))
    if isinstance(found, Tuple) and body.edits:
        return coercions.convert(body, found, VALUES, node.span)
    items = coercions.as_term(found, node.span)
    if items.kind.plain == OP:
        items = coercions.convert(body, items, VALUES, node.span)
    if items.kind.element is None:
        raise coercions.mismatch(items, "a list or a range", node.span)
    return items


def _name_parts(body: Context, target: tree.Name | tree.Unpack, kind: Kind) -> Var:
    """The variable of a loop. The names in `target` come into scope."""
    if isinstance(target, tree.Name):
        variable = Var(target.text, kind, target.span, True)
        body.define(target, variable)
        return variable
    _need_parts(target, len(kind.parts), f"'{kind}'")
    pairs = zip(target.parts, kind.parts, strict=True)
    parts = tuple(_name_parts(body, *pair) for pair in pairs)
    return Var("parts", kind, target.span, parts=parts)


def _need_parts(target: tree.Unpack, count: int, found: str) -> None:
    if len(target.parts) != count:
        wanted = counted(len(target.parts), "part")
        raise refuse(target.span, f"expected a tuple of {wanted}, but this is {found}")


def let_parts(body: Context, node: tree.LetParts) -> None:
    def give(target: tree.Name | tree.Unpack, value: Entity) -> None:
        if isinstance(target, tree.Name):
            assert isinstance(value, Term)
            body.define(target, body.hold(value, target.text, node.value.span))
            return
        if isinstance(value, Term) and value.kind.parts:
            value = coercions.taken_apart(value)
        parts = value.elements if isinstance(value, Tuple) else ()
        _need_parts(target, len(parts), coercions.describe(value))
        for pair in zip(target.parts, parts, strict=True):
            give(*pair)

    give(node.target, expressions.entity(body, node.value))


def declare_variable(body: Context, node: tree.Let) -> None:
    """`var name = value;`"""
    control.need_rewrite(body, node.span, "var")
    name = node.name.text
    if node.value is None:
        raise refuse(node.span, f"'{name}' needs a first value, after '='")
    found, span = expressions.entity(body, node.value), node.value.span
    if node.constraints:
        resolved = constraints.resolve(body, node.constraints)
        if resolved.calls or resolved.type:
            raise refuse(node.span, "a 'var' takes a kind, and no other constraint")
        kind = resolved.kind
    else:
        kind = ANY if found == Tuple() else coercions.as_term(found, span).kind.plain
    if ANY in (kind, kind.element):
        hint = note(f"write its kind, as in 'var {name}: ValueRange = [];'")
        raise refuse(span, f"cannot tell what '{name}' will hold", hint)
    value = coercions.convert(body, found, kind, span)
    variable = body.variable(name, kind, node.name.span)
    variable.mutable = True
    body.act(Assign(variable, value, node.span), late=False)
    body.rewrite.assignable.add(variable)
    body.define(node.name, variable)


def assign(body: Context, node: tree.Assign) -> None:
    name, entry = node.target.text, body.lookup(node.target)
    variable = entry and entry.meaning
    if isinstance(variable, Faulty):
        raise Refused(None)
    if not isinstance(variable, Var) or not variable.mutable:
        problem = f"'{name}' cannot change"
        if entry is None:
            problem = f"undefined name '{name}'{did_you_mean(name, body.scope.names())}"
        hints = [note(f"in a rewrite, 'var {name} = ...;' declares a name that can")]
        hints += [note("to compare, write '=='")] * (not body.edits)
        raise refuse(node.target.span, problem, *hints)
    if variable not in body.rewrite.assignable:
        hint = note("return the new value from the helper, and assign it there")
        raise refuse(
            node.span, f"a helper cannot change '{name}', which is not its own", hint
        )
    found, span = expressions.entity(body, node.value), node.value.span
    if variable.kind == OP and not (isinstance(found, Term) and found.kind.plain == OP):
        hint = note(
            f"to hold values, declare it 'var {name}: Value'", variable.span.place
        )
        raise refuse(span, f"'{name}' holds an op, and this is none", hint)
    value = coercions.convert(body, found, variable.kind, span)
    body.act(Assign(variable, value, node.span), late=False)


def for_each(body: Context, node: tree.For) -> None:
    control.need_rewrite(body, node.span, "for")
    clause = tree.ForClause(node.span, node.target, node.items, node.condition)
    _loops(body, [clause], lambda: statements.check_all(body, node.body.statements))


def _loops(
    body: Context, clauses: Sequence[tree.ForClause], innermost: Callable[[], None]
) -> None:
    """Add a loop for each of `clauses`, around the actions that `innermost` adds."""
    if not clauses:
        innermost()
        return
    clause, *others = clauses
    items = _items(body, clause.items)
    late, outside = body.is_all_late(items), len(body.own)
    emptied = set(body.rewrite.emptied)
    block: list[Action] = []
    with body.acting_in(block), body.inside(body.scope):
        variable = _name_parts(body, clause.target, items.kind.element or ANY)
        for leaf in variable.leaves:
            body.own[leaf] = len(body.own)
        body.note_set(variable.leaves, late=late)
        if clause.condition is None:
            _loops(body, others, innermost)
        else:
            test = expressions.typed(body, clause.condition, BOOL)
            chosen: list[Action] = []
            body.rewrite.branches += 1
            with body.acting_in(chosen):
                _loops(body, others, innermost)
            body.rewrite.branches -= 1
            body.act(Choice(test, tuple(chosen), (), clause.condition.span))
    for region, branches in body.rewrite.emptied.items():
        each_turn = region not in emptied and branches == body.rewrite.branches
        if each_turn and body.own.get(region, -1) < outside:
            message = (
                f"'{region.name}' is moved in a loop, so the next turn finds it empty"
            )
            body.fail(
                refuse(body.gone[region], message, requirements.clone_hint(region))
            )
    body.act(ForEach(variable, items, tuple(block), clause.span), late=late)


def comprehension(body: Context, node: tree.Comprehension) -> Term:
    first, *others = node.clauses
    if control.builds(body, node.element, *others, *filter(None, [first.condition])):
        return _building(body, node)
    made = _computing(body, node.element, node.clauses)
    requirements.look_at(body, made)
    return made


def _computing(
    body: Context, node: tree.Expr, clauses: Sequence[tree.ForClause]
) -> Term:
    clause, *others = clauses
    items = _items(body, clause.items)
    with body.inside(body.scope), body.conditionally():
        variable = _name_parts(body, clause.target, items.kind.element or ANY)
        if others:
            element = _computing(body, node, others)
        else:
            element = terms.present(expressions.element(body, node))
        test = clause.condition
        condition = expressions.typed(body, test, BOOL) if test else terms.TRUE
    parts = (element, items, condition)
    made = Comprehension(variable, parts, list_of(element.kind.plain))
    return calls.builtin(body, "flatten", made, span=clause.span) if others else made


def _building(body: Context, node: tree.Comprehension) -> Term:
    """A list whose elements build ops. It is a loop that appends to a variable."""
    body.need_unconditional(node.span, "building an op")
    body.run_in_order()
    made = body.variable("built", ANY, node.span)
    position = len(body.rewrite.actions)

    def append() -> None:
        element = terms.present(expressions.element(body, node.element))
        made.kind = list_of(element.kind.plain)
        late = body.is_all_late(element)
        body.act(Assign(made, element, node.element.span, appends=True), late=late)

    _loops(body, node.clauses, append)
    empty = terms.make_list(made.kind.element or ANY)
    body.rewrite.actions.insert(position, Assign(made, empty, node.span))
    return made
