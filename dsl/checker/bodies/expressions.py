"""Gives each expression its meaning. Calls, operators and op expressions are apart."""

from __future__ import annotations

from regraft.dsl.checker.bodies import (
    building,
    calls,
    constraints,
    helpers,
    matching,
    operators,
)
from regraft.dsl.checker.state.context import Body, TooLarge
from regraft.dsl.checker.state.report import Refused, refuse
from regraft.dsl.checker.state.scope import Entity, Faulty, OpName, RuleName, Tuple
from regraft.dsl.checker.values import coercions, converting, groups
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import (
    ANY,
    ATTR,
    BOOL,
    FLOAT,
    HANDLES,
    INT,
    OP,
    SCALARS,
    STRING,
    TYPE,
    VALUES,
    Kind,
    list_of,
)
from regraft.dsl.model.terms import Apply, Comprehension, Const, Term, Var
from regraft.dsl.syntax import tree
from regraft.runtime.support.diagnostics import RegraftError, did_you_mean, note
from regraft.runtime.text import parse_attribute, parse_type

MAX_DEPTH = 400
"""How deep expressions nest, counting through the helpers that they call."""


def entity(body: Body, node: tree.Expr) -> Entity:
    """What `node` stands for, which may be a tuple or a helper."""
    unit = body.unit
    if unit.depth >= MAX_DEPTH:
        message = f"expressions nest more than {MAX_DEPTH} deep, counting their helpers"
        raise TooLarge(refuse(node.span, message).diagnostic)
    unit.depth += 1
    try:
        return _entity(body, node)
    finally:
        unit.depth -= 1


def term(body: Body, node: tree.Expr) -> Term:
    return coercions.as_term(entity(body, node), node.span)


def typed(body: Body, node: tree.Expr, kind: Kind) -> Term:
    if kind == BOOL:
        return operators.condition(body, node)
    return coercions.convert(body, entity(body, node), kind, node.span)


def _entity(body: Body, node: tree.Expr) -> Entity:
    match node:
        case tree.Name():
            return _name(body, node)
        case tree.Declare():
            return constraints.declare(body, node.name, node.constraints, node.span)
        case tree.Scalar(value=value):
            return Const(value, {int: INT, float: FLOAT, str: STRING}[type(value)])
        case tree.MlirLiteral():
            return literal(node)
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
            same = operators.common(body, operators.operands(body, *node.elements))
            return terms.make_list(same[0].kind.plain if same else ANY, *same)
        case tree.Comprehension():
            return _comprehension(body, node)
        case tree.Helper():
            return helpers.define_inline(body, node)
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


def _name(body: Body, node: tree.Name) -> Entity:
    if node.text == "_":
        raise refuse(node.span, "'_' needs a constraint, as in '_: Value'")
    entry = body.lookup(node)
    if entry is None:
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
        need_alive(body, meaning, node.span)
        return converting.named(body, meaning)
    return meaning


def need_alive(body: Body, used: Term, span: tree.Span) -> None:
    """Refuse the use of an op, or of its results, once the rule has removed it."""
    for variable in terms.variables(used) if body.gone else ():
        if variable in body.gone:
            where = note("that happens here", body.gone[variable].place)
            fate = "consumed" if variable.kind.name in HANDLES else "erased or replaced"
            message = f"'{variable.name}' is used after it is {fate}"
            raise refuse(span, message, where)


def _member(body: Body, node: tree.Member) -> Entity:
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
        need_alive(body, found, node.span)
        return converting.named(body, found)
    if not isinstance(base, Term) or base.kind.plain != OP:
        raise coercions.mismatch(base, f"an op or a tuple before '.{name}'", node.span)
    return groups.member(body, base, node.name, node.span)


def _indexable(body: Body, node: tree.Expr) -> Term:
    items = term(body, node)
    if items.kind.plain == OP:
        return terms.results(items)
    if items.kind.element is None and items.kind != STRING:
        raise coercions.mismatch(items, "a list or a range", node.span)
    return items


def _index(body: Body, node: tree.Index) -> Term:
    items = _indexable(body, node.base)
    index = typed(body, node.index, INT)
    if items.kind == STRING:
        raise coercions.mismatch(items, "a list or a range", node.base.span)
    match items, index:
        case Apply("results", (op,)), Const(int(number)) if number >= 0:
            return groups.result(body, op, number, node.span)
    return terms.checked("at", items.kind.element or ANY, items, index)


def _tuple(body: Body, node: tree.TupleExpr) -> Entity:
    def element(part: tree.Expr) -> Term:
        found = coercions.unwrap(entity(body, part))
        if not isinstance(found, Term):
            raise refuse(part.span, f"a tuple cannot hold {coercions.describe(found)}")
        return found

    elements = body.each(node.elements, element)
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


def _comprehension(body: Body, node: tree.Comprehension) -> Term:
    items = term(body, node.items)
    if items.kind.plain == OP:
        items = coercions.convert(body, items, VALUES, node.items.span)
    if items.kind.element is None:
        raise coercions.mismatch(items, "a list or a range", node.items.span)
    variable = Var(node.variable.text, items.kind.element, node.variable.span, True)
    with body.inside(body.scope), body.conditionally():
        body.define(node.variable, variable)
        element = terms.present(term(body, node.element))
        condition = typed(body, node.condition, BOOL) if node.condition else terms.TRUE
    parts = (element, items, condition)
    made = Comprehension(variable, parts, list_of(element.kind.plain))
    calls.need_early(body, made, node.span, "a list comprehension")
    return made
