"""The types of values, and how many values there are.

For what a rule builds, these are worked out from what it is built of, so that they can
be tested before the first edit.
"""

from __future__ import annotations

from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import (
    INT,
    OP,
    TYPE,
    TYPES,
    VALUE,
    VALUES,
)
from regraft.dsl.model.rules import Test
from regraft.dsl.model.terms import Apply, Call, Const, Term, Var
from regraft.dsl.syntax import tree
from regraft.dsl.wording import counted, excerpt
from regraft.runtime.functions.registry import Builtin


def is_converting(body: Context) -> bool:
    return body.rewrite.converts and body.section == "rewrite"


def converted_types(things: Term) -> Term:
    """The types that some values or types become."""
    listed = things if things.kind.element else terms.make_list(things.kind, things)
    return Apply("converted_types", (listed,), TYPES)


def as_converted(things: Term) -> Term:
    """Like `converted_types`, but one thing must become one type."""
    types = converted_types(things)
    return types if things.kind.element else Apply("only", (types,), TYPE)


def type_of(body: Context, value: Term) -> Term:
    """The type of a value or a range, converted if the value stands for that form."""
    if is_converting(body) and not body.is_late(value):
        return as_converted(value)
    return raw_type_of(body, value)


def raw_type_of(body: Context, value: Term) -> Term:
    """The type of a value or a range, known before the edits if at all possible."""
    kind = TYPES if value.kind.element else TYPE
    match value:
        case Var() if value in body.rewrite.late_types:
            if _can_repeat(body, body.rewrite.late_types[value]):
                return body.rewrite.late_types[value]
        case Apply("results", (Var() as op,)) if op in body.rewrite.built:
            if _can_repeat(body, body.rewrite.built[op].types):
                return body.rewrite.built[op].types
        case Apply("list" | "concat", parts):
            return terms.flatten(TYPE, [raw_type_of(body, part) for part in parts])
        case _ if body.in_order and terms.result_owner(value) is None:
            pass
        case _ if not body.is_late(value):
            pass
        case Apply("item", (items, Const(int(index)))):
            return terms.item(raw_type_of(body, items), index)
        case Apply("only", (items,)):
            return terms.only(raw_type_of(body, items))
        case Apply("slice", (items, *bounds)):
            return Apply("slice", (raw_type_of(body, items), *bounds), kind)
        case Apply("join", parts):
            return Apply("join", tuple(raw_type_of(body, part) for part in parts), kind)
        case Apply("if", (test, *sides)):
            return Apply(
                "if", (test, *(raw_type_of(body, side) for side in sides)), kind
            )
        case Call(Builtin(python="at"), (items, position)):
            return terms.checked("at", kind, raw_type_of(body, items), position)
    return Apply("types" if value.kind.element else "type", (value,), kind)


def _can_repeat(body: Context, types: Term) -> bool:
    """Whether `types`, worked out again later in the rewrite, are sure to be the same."""
    return not body.in_order or not (terms.reads_ir(types) or terms.can_fail(types))


def size_of(body: Context, item: Term) -> Term:
    """How many values or types `item` stands for."""
    if not item.kind.element:
        return terms.integer(1)
    return terms.length(type_of(body, item) if item.kind == VALUES else item)


def type_of_attribute(value: Term) -> Term:
    if isinstance(value, Const) and (type := getattr(value.value, "type", None)):
        return Const(type, TYPE)
    return terms.present(Apply("type", (terms.present(value),), TYPE.or_absent))


def result(body: Context, op: Term, index: int, span: tree.Span) -> Term:
    """Result number `index` of `op`. Naming it requires that it is there."""
    whole = terms.results(op)
    if body.conditional or not isinstance(op, Var):
        return terms.checked("at", VALUE, whole, terms.integer(index))
    size = result_count(body, op)
    if isinstance(size, Const) and isinstance(size.value, int) and size.value <= index:
        has = counted(size.value, "result")
        raise refuse(span, f"there is no result {index}: the op is built with {has}")
    require_results(body, terms.test(">=", size, terms.integer(index + 1)), size, span)
    return terms.item(whole, index)


def result_count(body: Context, op: Term) -> Term:
    built = body.rewrite.built.get(op) if isinstance(op, Var) else None
    if built and terms.elements(built.types) is not None:
        return terms.length(built.types)
    return terms.length(raw_type_of(body, terms.results(op)))


def require_results(
    body: Context, condition: Term, size: Term, span: tree.Span
) -> None:
    # What a native rewrite built cannot be tested before the edits.
    if body.can_test(condition):
        text = f"{excerpt(span.text)} has that result"
        body.require(Test(condition, text, span, size, shape=True))


def count(body: Context, values: Term) -> Term:
    """The length of a range, known before the edits if at all possible."""
    match values:
        case Apply("results", (op,)):
            return result_count(body, op)
        case Apply("list", items):
            return terms.integer(len(items))
        case Apply("concat", (first, *others)):
            total = count(body, first)
            for other in others:
                total = Apply("+", (total, count(body, other)), INT)
            return total
    return terms.length(raw_type_of(body, values))


def supply_types(body: Context, values: Term, types: Term) -> bool:
    """If `values` are all the results of an op that lacks types, give it `types`."""
    state = body.rewrite
    match values:
        case Apply("results" | "list", (Var() as chosen,)) if (
            chosen in state.alternatives
        ):
            for each in state.alternatives[chosen]:
                is_op = each.kind.plain == OP
                supply_types(
                    body,
                    terms.results(each) if is_op else terms.flatten(VALUE, [each]),
                    types,
                )
            return False
    awaited = raw_type_of(body, values)
    if not isinstance(awaited, Var) or state.awaited.get(awaited, 1) is not None:
        return False
    # The types are worked out where the op is built, so they must be known by then.
    built = next(op for op, build in state.built.items() if build.types is awaited)
    needed = state.assigned.intersection(terms.variables(types))
    if awaited == types or any(body.own[v] > body.own[built] for v in needed):
        return False
    state.awaited[awaited] = types
    return True
