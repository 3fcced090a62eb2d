"""The conversions that happen without being written, such as from an op to its result."""

from __future__ import annotations

from regraft.dsl.checker.state.context import Body
from regraft.dsl.checker.state.op_table import defined_here
from regraft.dsl.checker.state.report import Refused, refuse
from regraft.dsl.checker.state.scope import Builtins, Entity, Helper, Tuple
from regraft.dsl.checker.values import groups
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import ANY, FLOAT, INT, OP, TYPE, VALUE, VALUES, Kind
from regraft.dsl.model.rules import Bind, Test
from regraft.dsl.model.terms import Apply, Const, Term
from regraft.dsl.passes.ordering import counted, excerpt
from regraft.dsl.syntax import tree
from regraft.runtime.support.diagnostics import note

_EXACT_IN_A_FLOAT = 1 << 53


def describe(entity: Entity) -> str:
    if isinstance(entity, Term):
        return f"'{entity.kind}'"
    if isinstance(entity, Tuple):
        return f"the tuple ({', '.join(str(e.kind) for e in entity.elements)})"
    if isinstance(entity, Helper):
        return f"the {entity.node.kind} '{entity.name}'"
    noun = "function" if isinstance(entity, Builtins) else "constraint"
    return f"the {noun} '{entity.name}'"


def mismatch(entity: Entity, wanted: object, span: tree.Span) -> Refused:
    return refuse(span, f"expected {wanted}, but this is {describe(entity)}")


def unwrap(entity: Entity) -> Entity:
    """The element of a tuple of one; anything else as it is."""
    if isinstance(entity, Tuple) and len(entity.elements) == 1:
        return entity.elements[0]
    return entity


def as_term(entity: Entity, span: tree.Span) -> Term:
    entity = unwrap(entity)
    if not isinstance(entity, Term):
        raise mismatch(entity, "one value", span)
    return entity


def converts(found: Kind, wanted: Kind) -> bool:
    """Whether `convert` might make a `wanted` from a `found`."""
    found, wanted = found.plain, wanted.plain
    if found == wanted or (found.element == ANY and wanted.element):
        return True
    if found == OP:
        return wanted in (VALUE, VALUES)
    if found.element == OP:
        return wanted == VALUES
    if wanted.element in (VALUE, TYPE) and found == wanted.element:
        return True
    if found.element in (VALUE, TYPE) and wanted == found.element:
        return True
    return (found, wanted) == (INT, FLOAT)


def convert(body: Body, entity: Entity, wanted: Kind, span: tree.Span) -> Term:
    """`entity` as a `wanted`."""
    entity = unwrap(entity)
    if isinstance(entity, Tuple) and wanted.element in (VALUE, TYPE):
        return _range_from(body, entity, wanted, span)
    if not isinstance(entity, Term):
        raise mismatch(entity, f"'{wanted}'", span)
    written = terms.elements(entity)
    if written is not None and wanted.element and entity.kind.plain != wanted.plain:
        items = [convert(body, item, wanted.element, span) for item in written]
        return terms.make_list(wanted.element, *items)
    if not converts(entity.kind, wanted) or entity.kind.element == OP != wanted.element:
        raise mismatch(entity, f"'{wanted}'", span)
    term = entity if wanted.optional else terms.present(entity)
    found = term.kind.plain
    if found == OP:
        return _from_op(body, term, wanted, span)
    if found == wanted.plain or found.element == ANY:
        return term
    if found == INT:
        if isinstance(term, Const) and isinstance(term.value, int):
            if abs(term.value) <= _EXACT_IN_A_FLOAT:
                return Const(float(term.value), FLOAT)
        return terms.checked("to_float", FLOAT, term)
    if wanted.element:
        return terms.make_list(found, term)
    return only(term)


def only(items: Term) -> Term:
    """The one item of `items`."""
    written = terms.elements(items)
    if written is not None and len(written) == 1:
        return written[0]
    return Apply("only", (items,), items.kind.element or ANY)


def single_or_range(body: Body, entity: Entity, single: Kind, span: tree.Span) -> Term:
    """`entity` as one `single` if it is one, and otherwise as a range of them."""
    entity = unwrap(entity)
    several = Kind("List", single)
    if isinstance(entity, Term):
        if not converts(entity.kind, several) and entity.kind.plain != single:
            raise mismatch(entity, f"'{single}' or '{several}'", span)
        if entity.kind.element is None:
            return convert(body, entity, single, span)
    return convert(body, entity, several, span)


def _range_from(body: Body, entity: Tuple, wanted: Kind, span: tree.Span) -> Term:
    if body.section == "match":
        hint = note("in a match, write a range as a list: [a, b]")
        raise refuse(span, f"expected '{wanted}', but this is {describe(entity)}", hint)
    if not all(converts(element.kind, wanted) for element in entity.elements):
        raise mismatch(entity, f"'{wanted}'", span)
    parts = [convert(body, element, wanted, span) for element in entity.elements]
    return terms.flatten(wanted.element or ANY, parts)


def _from_op(body: Body, op: Term, wanted: Kind, span: tree.Span) -> Term:
    names = op.kind.ops
    definition = body.unit.ops.shared(names)
    if wanted.plain == OP:
        if wanted.ops and not (names and set(names) <= set(wanted.ops)):
            if (names and set(names).isdisjoint(wanted.ops)) or body.is_late(op):
                raise mismatch(op, f"'{wanted}'", span)
            body.need_unconditional(span, "a test of an op's name")
            text = f"{excerpt(span.text)} is an {wanted}"
            body.require(Test(terms.has_name(op, wanted.ops), text, span, op))
            if body.unit.ops.shared(wanted.ops):
                known = body.variable("op", wanted, span)
                body.require(Bind(known, op, text, span))
                return known
        return op
    if wanted == VALUES:
        if definition and definition.has_one_result and not body.is_late(op):
            return terms.make_list(VALUE, groups.result(body, op, 0, span))
        return terms.results(op)
    if definition:
        required = sum(group.arity == "single" for group in definition.results)
        if required > 1 or not definition.results:
            has = counted(required, "result")
            message = f"expected 'Value', but '{definition.name}' has {has}"
            raise refuse(span, message, defined_here(definition))
    return groups.result(body, op, 0, span)
