"""The conversions that happen without being written, such as from an op to its result."""

from __future__ import annotations

from functools import reduce

from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.op_table import defined_here
from regraft.dsl.checker.state.report import Refused, refuse
from regraft.dsl.checker.state.scope import Builtins, Entity, Helper, SomeHelper, Tuple
from regraft.dsl.checker.values import value_types
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import (
    ANY,
    FLOAT,
    INT,
    OP,
    TYPE,
    VALUE,
    VALUES,
    Kind,
    tuple_of,
)
from regraft.dsl.model.rules import Bind, Test
from regraft.dsl.model.terms import Apply, Const, Term
from regraft.dsl.syntax import tree
from regraft.dsl.wording import counted, excerpt
from regraft.runtime.support.diagnostics import note

_EXACT_IN_A_FLOAT = 1 << 53


def describe(entity: Entity) -> str:
    if isinstance(entity, Term):
        return f"'{entity.kind}'"
    if isinstance(entity, Tuple):
        return f"the tuple ({', '.join(str(e.kind) for e in entity.elements)})"
    if isinstance(entity, Helper | SomeHelper):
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


def as_element(entity: Entity, span: tree.Span) -> Term:
    """`entity` as one term, which may be a tuple, as the element of a list may."""
    if isinstance(entity, Tuple) and len(entity.elements) > 1:
        return terms.make_tuple(*map(terms.present, entity.elements))
    return as_term(entity, span)


def taken_apart(whole: Term) -> Tuple:
    """A term that is a tuple, as the checker's own tuple of its parts."""
    parts = tuple(terms.part_of(whole, at) for at in range(len(whole.kind.parts)))
    return Tuple(parts, (None,) * len(parts))


def common_kind(given: list[Kind]) -> Kind:
    """The kind to which things of the `given` kinds are all converted."""
    kinds = [kind.plain for kind in given]
    wanted = kinds[0]
    if wanted.parts and all(len(kind.parts) == len(wanted.parts) for kind in kinds):
        columns = zip(*(kind.parts for kind in kinds), strict=True)
        return tuple_of(*(common_kind([*column]) for column in columns))
    for kind in kinds:
        widens = wanted in (INT, OP) or wanted.element in (ANY, OP)
        if widens and converts(wanted, kind):
            wanted = kind
    return wanted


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


def convert(body: Context, entity: Entity, wanted: Kind, span: tree.Span) -> Term:
    """`entity` as a `wanted`."""
    entity = unwrap(entity)
    if isinstance(entity, Tuple) and wanted.element in (VALUE, TYPE):
        return _range_from(body, entity, wanted, span)
    if isinstance(entity, Tuple) and len(entity.elements) == len(wanted.parts) > 0:
        pairs = zip(entity.elements, wanted.parts, strict=True)
        return terms.make_tuple(*(convert(body, *pair, span) for pair in pairs))
    if not isinstance(entity, Term):
        raise mismatch(entity, f"'{wanted}'", span)
    if wanted.parts and entity.kind.parts and entity.kind.plain != wanted.plain:
        return convert(body, taken_apart(entity), wanted, span)
    written = terms.elements(entity)
    if written is not None and wanted.element and entity.kind.plain != wanted.plain:
        items = [convert(body, item, wanted.element, span) for item in written]
        return terms.make_list(wanted.element, *items)
    if entity.kind.element and entity.kind.element.plain == OP and wanted == VALUES:
        return Apply("all_results", (entity,), VALUES)
    if not converts(entity.kind, wanted):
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
    return terms.only(term)


def single_or_range(
    body: Context, entity: Entity, single: Kind, span: tree.Span
) -> Term:
    """`entity` as one `single` if it is one, and otherwise as a range of them."""
    entity = unwrap(entity)
    several = Kind("List", single)
    if isinstance(entity, Term):
        if not converts(entity.kind, several) and entity.kind.plain != single:
            raise mismatch(entity, f"'{single}' or '{several}'", span)
        if entity.kind.element is None:
            return convert(body, entity, single, span)
    return convert(body, entity, several, span)


def _range_from(body: Context, entity: Tuple, wanted: Kind, span: tree.Span) -> Term:
    if body.section == "match":
        hint = note("in a match, write a range as a list: [a, b]")
        raise refuse(span, f"expected '{wanted}', but this is {describe(entity)}", hint)
    if not all(converts(element.kind, wanted) for element in entity.elements):
        raise mismatch(entity, f"'{wanted}'", span)
    parts = [convert(body, element, wanted, span) for element in entity.elements]
    if body.in_order and sum(terms.elements(part) is None for part in parts) > 1:
        # In a loop such a range could double at each turn. `+` has a limit on lengths.
        return reduce(lambda a, b: Apply("join", (a, b), wanted.plain), parts)
    return terms.flatten(wanted.element or ANY, parts)


def _from_op(body: Context, op: Term, wanted: Kind, span: tree.Span) -> Term:
    names = op.kind.ops
    definition = body.unit.ops.shared(names)
    if wanted.plain == OP:
        if wanted.ops and not (names and set(names) <= set(wanted.ops)):
            if (names and set(names).isdisjoint(wanted.ops)) or not body.can_test(op):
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
            return terms.make_list(VALUE, value_types.result(body, op, 0, span))
        return terms.results(op)
    if definition:
        required = sum(group.arity == "single" for group in definition.results)
        if required > 1 or not definition.results:
            has = counted(required, "result")
            message = f"expected 'Value', but '{definition.name}' has {has}"
            raise refuse(span, message, defined_here(definition))
    return value_types.result(body, op, 0, span)
