"""The statements that change the IR."""

from __future__ import annotations

from regraft.dsl.checker.bodies import (
    building,
    calls,
    expressions,
    operators,
    regions,
    statements,
    uses,
)
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.scope import Entity, Tuple
from regraft.dsl.checker.values import coercions, converting, requirements, value_types
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import ANY, ATTR, GROUP, OP, REGION, VALUE, VALUES
from regraft.dsl.model.rules import Edit, Test
from regraft.dsl.model.terms import Apply, Call, Const, Term, Var
from regraft.dsl.model.walking import terms_of
from regraft.dsl.opdefs.definitions import arities
from regraft.dsl.syntax import tree
from regraft.dsl.wording import counted, excerpt
from regraft.runtime.support.diagnostics import note

Statement = (
    tree.Erase
    | tree.Replace
    | tree.Rewrite
    | tree.FoldTo
    | tree.Set
    | tree.Unset
    | tree.Move
    | tree.Inline
)


def check(body: Context, node: Statement) -> None:
    word = node.span.text[:8].split()[0].partition("(")[0]
    if isinstance(node, tree.FoldTo):
        raise refuse(node.span, "'fold' can only be the last statement of a Fold")
    if not body.edits:
        hint = note("edits go in a Rewrite, or in 'rewrite root with { ... };'")
        raise refuse(node.span, f"'{word}' cannot stand in a {body.section}", hint)
    if body.section == "fold" and not isinstance(node, tree.Set | tree.Unset):
        hint = note("a fold may only 'set' and 'unset' parts of its root")
        raise refuse(node.span, f"'{word}' cannot stand in a fold", hint)
    if isinstance(node, tree.Inline):
        if node.anchor is None or regions.is_copied(body, node):
            regions.inline(body, node, yields=False)
        else:
            _inline(body, node, node.anchor)
    elif isinstance(node, tree.Replace):
        found = coercions.unwrap(expressions.entity(body, node.target))
        if isinstance(found, Term) and found.kind in (VALUE, VALUES):
            uses.replace_uses(body, found, node)
        else:
            op = coercions.convert(body, found, OP, node.target.span)
            edit(body, node, body.hold(op, "op", node.target.span))
    else:
        edit(body, node, target(body, node.target))


def target(body: Context, node: tree.Expr) -> Term:
    return body.hold(expressions.typed(body, node, OP), "op", node.span)


def edit(body: Context, node: Statement, op: Term) -> None:
    """Check a statement whose target is `op`."""
    if body.section == "fold" and op is not body.match.root:
        raise refuse(node.span, "a fold may only edit its root")
    match node:
        case tree.Erase():
            _remove(body, Edit("erase", (op,), node.span))
        case tree.Replace() if node.exceptions or node.condition:
            uses.replace_uses(body, terms.results(op), node)
        case tree.Replace():
            _replace(body, op, node)
        case tree.Rewrite():
            with body.inside(body.scope):
                statements.check_all(body, node.body)
        case tree.Set():
            _set(body, op, node)
        case tree.Unset():
            for name in node.names:
                body.unit.ops.check_attribute(op.kind.ops, name)
                body.act(Edit("unset_attr", (op, terms.string(name.text)), node.span))
        case tree.Move():
            anchor = target(body, node.anchor)
            body.act(Edit(f"move_{node.side}", (op, anchor), node.span))


def _remove(body: Context, action: Edit) -> None:
    op = action.arguments[0]
    requirements.need_alive(body, op, action.span)
    body.act(action)
    if isinstance(op, Var):
        body.gone[op] = action.span


def _replace(body: Context, op: Term, node: tree.Replace) -> None:
    span = node.value.span
    value = coercions.unwrap(expressions.entity(body, node.value))
    if value == Tuple():
        raise refuse(span, "expected a replacement; 'erase' removes an op without one")
    parts = value.elements if isinstance(value, Tuple) else (value,)
    if any(isinstance(part, Term) and part.kind == GROUP for part in parts):
        entries = terms.flatten(ANY, [_entry(body, part, span) for part in parts])
        need_count(body, op, value_types.count(body, entries), span)
        _remove(body, Edit("replace", (op, entries), node.span))
        return
    if (
        isinstance(value, Term)
        and value.kind.plain == OP
        and (body.is_late(value) or not body.rewrite.converts)
    ):
        values: Term = terms.results(value)
    else:
        value = values = converting.operands(body, _values(body, value, span), span)
    types = value_types.type_of(body, terms.results(op))
    supplied = value_types.supply_types(body, values, types)
    matched = body.match.ops.get(op) if isinstance(op, Var) else None
    if value.kind.plain == OP and matched and matched.results == ():
        # As in PDL, an op that is matched with no results takes any op in its place.
        _remove(body, Edit("erase", (op,), node.span))
        return
    if not supplied:
        also = terms.length(types) if value_types.is_converting(body) else None
        need_count(body, op, value_types.count(body, values), span, also)
    _remove(body, Edit("replace", (op, value), node.span))


def _entry(body: Context, part: Entity, span: tree.Span) -> Term:
    """What replaces one result, as a list of one; or a range that replaces several."""
    if isinstance(part, Apply) and part.kind == GROUP:
        return terms.make_list(ANY, part.arguments[0])
    if isinstance(part, Term) and part.kind == VALUE:
        return terms.make_list(ANY, converting.operands(body, part, span))
    return converting.operands(body, _values(body, part, span), span)


def _values(body: Context, value: Entity, span: tree.Span) -> Term:
    parts = value.elements if isinstance(value, Tuple) else (value,)
    for part in parts:
        if not isinstance(part, Term) or not coercions.converts(part.kind, VALUES):
            is_attr = isinstance(part, Term) and part.kind.plain == ATTR
            hint = "; 'constant(...)' makes a value of it" if is_attr else ""
            found = coercions.describe(part)
            raise refuse(span, f"expected an op or values, but this is {found}{hint}")
    return coercions.convert(body, value, VALUES, span)


def need_count(
    body: Context, op: Term, given: Term, span: tree.Span, converted: Term | None = None
) -> None:
    """Require that `op` has `given` results, or as many once they are `converted`."""
    count, known = value_types.result_count(body, op), _known_count(body, op)
    if known is not None and isinstance(given, Const):
        if given.value == known:
            return
        if converted is None:
            has = counted(known, "result")
            raise refuse(span, f"the op has {has}, but this gives {given.value}")
    same = terms.test("==", count, given)
    if converted is not None:
        same = terms.test("or", same, terms.test("==", converted, given))
    if body.can_test(same):
        text = f"the op has as many results as {excerpt(span.text, 40)}"
        body.require(Test(same, text, span, count, shape=True))


def _known_count(body: Context, op: Term) -> int | None:
    matched = body.match.ops.get(op) if isinstance(op, Var) else None
    if matched and matched.results is not None:
        if not any(type.kind.element for type in matched.results):
            return len(matched.results)
    definition = body.unit.ops.shared(op.kind.ops)
    if matched and definition and set(arities(definition.results)) <= {"1"}:
        return len(definition.results)
    return None


def _set(body: Context, op: Term, node: tree.Set) -> None:
    names = op.kind.ops
    named = body.each(node.attributes, lambda a: building.attribute(body, names, a))
    if node.operands is not None:
        definition = body.unit.ops.shared(names)
        span = node.span
        listed = building.list_side(body, node.operands, definition, "operands", span)
        named += building.segments(body, listed, definition, "operands", named, span)
        body.act(Edit("set_operands", (op, terms.flatten(VALUE, listed.items)), span))
    for entry in building.with_spreads(named, body.unit.ops.shared(names)):
        assert entry.value is not None
        if entry.spread:
            body.act(Edit("set_attrs", (op, entry.value), node.span))
            continue
        arguments = (op, terms.string(entry.name), entry.value)
        body.act(Edit("set_attr", arguments, node.span))


def _inline(body: Context, node: tree.Inline, before: tree.Expr) -> None:
    region = expressions.typed(body, node.region, REGION)
    anchor = target(body, before)
    values: Term = terms.make_list(VALUE)
    if node.arguments:
        values = expressions.typed(body, node.arguments, VALUES)
    # If the rule calls `terminator(region)`, the last op is one, and so stays behind.
    tested = body.rewrite.actions if body.in_order else []
    asked = any(
        isinstance(part, Call)
        and (part.callee.name, part.arguments) == ("terminator", (region,))
        for condition in (*body.match.conditions, *body.rewrite.prepared, *tested)
        for term in terms_of(condition)
        for part in terms.subterms(term)
    )
    count = value_types.count(body, values)
    if body.can_test(region) and body.can_test(count):
        name = excerpt(node.region.span.text)
        blocks = calls.builtin(body, "block_count", region, span=node.span)
        one = terms.test("==", blocks, terms.integer(1))
        body.require(Test(one, f"{name} has one block", node.span, blocks))
        taken = terms.length(calls.builtin(body, "arguments", region, span=node.span))
        text = f"there is a value for each argument of {name}"
        body.require(Test(terms.test("==", taken, count), text, node.span, taken))
    if terms.elements(values) != () and not (body.in_order or body.is_late(region)):
        taken = calls.builtin(body, "arguments", region, span=node.span)
        body.rewrite.inlined[len(body.rewrite.actions)] = body.hold(
            taken, "arguments", node.span
        )
    keep_last = terms.TRUE if asked else terms.NONE
    body.act(Edit("inline", (region, anchor, values, keep_last), node.span))
    if body.in_order and not asked:
        requirements.note_moved(body, region, node.span)


def fold_results(body: Context, root: Var, node: tree.Expr) -> Term:
    """What a fold's results become: values, attributes, or None for `keep`."""
    nodes = node.elements if isinstance(node, tree.TupleExpr) else (node,)
    items = body.each(nodes, lambda part: _fold_result(body, part))
    ranges = [item for item in items if item.kind.element]
    if ranges and not all(item.kind in (VALUE, VALUES) for item in items):
        raise refuse(node.span, "a range cannot stand beside an attribute or 'keep'")
    listed = terms.flatten(VALUE, items) if ranges else terms.make_list(ANY, *items)
    need_count(body, root, terms.length(listed), node.span)
    return listed


def _fold_result(body: Context, node: tree.Expr) -> Term:
    match node:
        case tree.Name(text="keep") if not body.scope.lookup("keep"):
            return terms.NONE
        case tree.TupleExpr(elements=(inner,), labels=(None,)):
            return _fold_result(body, inner)
        case tree.Conditional():
            test = operators.condition(body, node.condition)
            with body.conditionally():
                sides = [_fold_result(body, n) for n in (node.then, node.otherwise)]
            first, second = (side.kind for side in sides)
            if first != second and VALUES in (first, second):
                raise refuse(node.span, "only one side of this 'if' is a range")
            return Apply("if", (test, *sides), first if first == second else ANY)
    found = expressions.term(body, node)
    if found.kind.plain == ATTR:
        return terms.present(found)
    if not coercions.converts(found.kind, VALUES):
        raise coercions.mismatch(found, "a value, an attribute or 'keep'", node.span)
    return coercions.single_or_range(body, found, VALUE, node.span)
