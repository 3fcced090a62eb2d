"""Gives each expression its meaning. Calls, operators and op expressions are apart."""

from __future__ import annotations

from regraft.dsl.checker.bodies import (
    building,
    calls,
    cases,
    constraints,
    control,
    helpers,
    loops,
    matching,
    operators,
    regions,
)
from regraft.dsl.checker.state.context import Context, TooLarge
from regraft.dsl.checker.state.report import Refused, refuse
from regraft.dsl.checker.state.scope import Entity, Faulty, OpName, RuleName, Tuple
from regraft.dsl.checker.values import (
    coercions,
    converting,
    groups,
    requirements,
    value_types,
)
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import (
    ANY,
    ATTR,
    BOOL,
    FLOAT,
    GROUP,
    INT,
    OP,
    SCALARS,
    STRING,
    TYPE,
    Kind,
)
from regraft.dsl.model.rules import Bind
from regraft.dsl.model.terms import Apply, Call, Const, Term, Var
from regraft.dsl.syntax import tree
from regraft.runtime.support.diagnostics import RegraftError, did_you_mean, note
from regraft.runtime.text import parse_attribute, parse_type

MAX_DEPTH = 400
"""How deep expressions nest, counting through the helpers that they call."""


def entity(body: Context, node: tree.Expr) -> Entity:
    """What `node` stands for, which may be a tuple or a helper."""
    unit = body.unit
    if unit.depth >= MAX_DEPTH:
        message = f"expressions nest more than {MAX_DEPTH} deep, counting their helpers"
        raise TooLarge(refuse(node.span, message).diagnostic)
    state, outer = body.rewrite, body.rewrite.may_edit
    if outer is None:
        state.may_edit = control.builds(body, node, plain_ops=False)
    unit.depth += 1
    try:
        found = _entity(body, node)
        if (body.in_order or state.may_edit) and isinstance(found, Term):
            found = _read_now(body, found, node.span)
    finally:
        unit.depth -= 1
        state.may_edit = outer
    if isinstance(found, Term) and found.kind.parts:
        whole = found if body.conditional else body.hold(found, "parts", node.span)
        return coercions.taken_apart(whole)
    return found


def _read_now(body: Context, found: Term, span: tree.Span) -> Term:
    """`found` in a variable, if an edit later in its statement could change it."""
    calls_read = any(
        isinstance(part, Call) and terms.reads_ir(part)
        for part in terms.subterms(found)
    )
    if calls_read and body.edits and not body.conditional and found.kind != GROUP:
        return body.hold(found, terms.READ, span) if body.can_test(found) else found
    return found


def term(body: Context, node: tree.Expr) -> Term:
    return coercions.as_term(entity(body, node), node.span)


def element(body: Context, node: tree.Expr) -> Term:
    """What `node` stands for as an element of a list, which may be a tuple."""
    return coercions.as_element(entity(body, node), node.span)


def typed(body: Context, node: tree.Expr, kind: Kind) -> Term:
    if kind == BOOL:
        return operators.condition(body, node)
    return coercions.convert(body, entity(body, node), kind, node.span)


def _entity(body: Context, node: tree.Expr) -> Entity:
    match node:
        case tree.Name():
            return _name(body, node)
        case tree.Declare():
            return constraints.declare(body, node.name, node.constraints, node.span)
        case tree.Scalar(value=value):
            return Const(value, {int: INT, float: FLOAT, str: STRING}[type(value)])
        case tree.MlirLiteral():
            return literal(node)
        case tree.Case():
            return cases.term(body, node)
        case tree.OpExpr() if body.section == "match":
            return matching.match_op(body, node)
        case tree.OpExpr():
            return building.build_op(body, node)
        case tree.Call():
            return calls.call(body, node)
        case tree.Member():
            return _member(body, node)
        case tree.Index():
            return _index(body, node)
        case tree.Slice():
            items = _indexable(body, node.base)
            ends = (node.start, node.stop)
            bounds = [typed(body, end, INT) if end else terms.NONE for end in ends]
            return Apply("slice", (items, *bounds), items.kind)
        case tree.TupleExpr():
            return _tuple(body, node)
        case tree.ListExpr():
            cases.share(body, node)
            listed = body.each(node.elements, lambda e: (element(body, e), e.span))
            same = operators.common(body, listed)
            return terms.make_list(same[0].kind.plain if same else ANY, *same)
        case tree.Comprehension():
            return loops.comprehension(body, node)
        case tree.Helper():
            return helpers.define_inline(body, node)
        case tree.Inline():
            return regions.inline(body, node, yields=True)
        case tree.NewRegion():
            hint = note("match it as 'regions(body: Region)', and look into that")
            raise refuse(node.span, "only an op that is built takes a new region", hint)
        case tree.Find():
            raise refuse(
                node.span, "'find' is a step of a transform op; name it with 'let'"
            )
        case _:
            return operators.operation(body, node)


def literal(node: tree.MlirLiteral) -> Const:
    try:
        if node.kind == "attr":
            return Const(parse_attribute(node.text), ATTR)
        return Const(parse_type(node.text), TYPE)
    except RegraftError as error:
        noun = "attribute" if node.kind == "attr" else "type"
        reason = error.diagnostics[0].message
        raise refuse(node.span, f"this is not an MLIR {noun}: {reason}") from None


def _name(body: Context, node: tree.Name) -> Entity:
    if node.text == "_":
        raise refuse(node.span, "'_' needs a constraint, as in '_: Value'")
    entry = body.lookup(node)
    if entry is None:
        if node.text in ("break", "continue"):
            way = note("to skip elements, write 'for x in xs if condition { ... }'")
            raise refuse(node.span, f"there is no '{node.text}'", way)
        hint = did_you_mean(node.text, body.scope.names())
        raise refuse(node.span, f"undefined name '{node.text}'{hint}")
    meaning = entry.meaning
    if isinstance(meaning, Faulty):
        raise Refused(None)
    if isinstance(meaning, RuleName):
        raise refuse(node.span, f"'{node.text}' is a {meaning.kind}, and has no value")
    if isinstance(meaning, OpName):
        return terms.string(meaning.text)
    if isinstance(meaning, Term):
        requirements.need_alive(body, meaning, node.span)
        if isinstance(meaning, Var) and meaning.mutable and meaning in body.own:
            return _snapshot(body, meaning, node.span)
        return converting.named(body, meaning)
    return meaning


def _snapshot(body: Context, variable: Var, span: tree.Span) -> Var:
    """The value that a `var` has now, since terms may be worked out after it changes."""
    now = body.variable(variable.name, variable.kind, span)
    body.act(Bind(now, variable, variable.name, span), late=False)
    return now


def _member(body: Context, node: tree.Member) -> Entity:
    base, name = entity(body, node.base), node.name.text
    if isinstance(base, Tuple):
        if name.isdigit() and int(name) < len(base.elements):
            found = base.elements[int(name)]
        elif name in base.labels:
            found = base.elements[base.labels.index(name)]
        elif len(base.elements) == 1 and base.elements[0].kind.plain == OP:
            return groups.member(body, base.elements[0], node.name, node.span)
        else:
            hint = did_you_mean(name, [label for label in base.labels if label])
            message = f"{coercions.describe(base)} has no element '{name}'{hint}"
            raise refuse(node.name.span, message)
        requirements.need_alive(body, found, node.span)
        return converting.named(body, found)
    if not isinstance(base, Term) or base.kind.plain != OP:
        raise coercions.mismatch(base, f"an op or a tuple before '.{name}'", node.span)
    return groups.member(body, base, node.name, node.span)


def _indexable(body: Context, node: tree.Expr) -> Term:
    items = term(body, node)
    if items.kind.plain == OP:
        return terms.results(items)
    if items.kind.element is None and items.kind != STRING:
        raise coercions.mismatch(items, "a list or a range", node.span)
    return items


def _index(body: Context, node: tree.Index) -> Term:
    items = _indexable(body, node.base)
    index = typed(body, node.index, INT)
    if items.kind == STRING:
        raise coercions.mismatch(items, "a list or a range", node.base.span)
    match items, index:
        case Apply("results", (op,)), Const(int(number)) if number >= 0:
            return value_types.result(body, op, number, node.span)
    return terms.checked("at", items.kind.element or ANY, items, index)


def _tuple(body: Context, node: tree.TupleExpr) -> Entity:
    def one(part: tree.Expr) -> Term:
        found = coercions.unwrap(entity(body, part))
        if not isinstance(found, Term):
            raise refuse(part.span, f"a tuple cannot hold {coercions.describe(found)}")
        return found

    elements = body.each(node.elements, one)
    seen: dict[str, tree.Name] = {}
    for label in filter(None, node.labels):
        if seen.setdefault(label.text, label) is not label:
            first = note("it was first used here", seen[label.text].span.place)
            raise refuse(label.span, f"the label '{label.text}' is used twice", first)
    if len(elements) == 1 and not seen and _is_grouped(elements[0].kind):
        return elements[0]
    labels = tuple(label.text if label else None for label in node.labels)
    return Tuple(tuple(elements), labels)


def _is_grouped(kind: Kind) -> bool:
    return kind in SCALARS or (kind.element is not None and _is_grouped(kind.element))
