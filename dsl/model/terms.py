"""Checked expressions. A term is typed, and evaluating it never edits the IR.

`Apply` names a primitive:

    name, dialect, operands, results, regions, successors (op)
    attribute (op, name[, default])                       absent if there is neither
    split (op, "operands" | "results", arities, equally)  its groups, absent if ill-formed
    producer, position, users, type (value)               of a result, `producer` is its op
    types (values), ops_in (region), both_orders (values)
    list (items), concat (lists), len, slice (list, start, stop)
    item (list, index)                                    an earlier test shows it is there
    only (list), join (lists or strings)                  these two can fail
    is_present, among (x, choices), if (condition, then, otherwise)
    and, or, not, negate, ~, + - * & | ^, == != < <= > >=
    find_materializer (dialect, attribute, type)          fails if none accepts
    segment_sizes (lengths), empty_region ()
    converted_types (values or types), uncast (value), types_legal (op)
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from regraft.dsl.model.kinds import (
    ANY,
    BOOL,
    INT,
    OP,
    STRING,
    TYPE,
    VALUES,
    Kind,
    list_of,
)
from regraft.dsl.syntax.tree import Span
from regraft.runtime.functions.registry import Builtin

if TYPE_CHECKING:
    from regraft.dsl.model.rules import Function, Native

_FALLIBLE = frozenset({"only", "join", "find_materializer"})


@dataclass(eq=False)
class Var:
    """A variable. `named` says that the author chose `name`; otherwise it is a hint."""

    name: str
    kind: Kind
    span: Span
    named: bool = False


@dataclass(frozen=True)
class Const:
    """A number, a string, an attribute, a type, a set of op names, or None."""

    value: object
    kind: Kind


@dataclass(frozen=True)
class Apply:
    primitive: str
    arguments: tuple[Term, ...]
    kind: Kind


@dataclass(frozen=True)
class Call:
    """A native with results gives a tuple of them, which is absent if it fails."""

    callee: Builtin | Function | Native
    arguments: tuple[Term, ...]
    kind: Kind


@dataclass(frozen=True)
class Comprehension:
    """Its arguments are the element, the items and the condition."""

    variable: Var
    arguments: tuple[Term, ...]
    kind: Kind


Term = Var | Const | Apply | Call | Comprehension

TRUE = Const(True, BOOL)
NONE = Const(None, ANY)


def subterms(term: Term) -> Iterator[Term]:
    """`term` and all that is inside it, from the left."""
    pending = [term]
    while pending:
        term = pending.pop()
        yield term
        if not isinstance(term, Var | Const):
            pending += reversed(term.arguments)


def size(term: Term) -> int:
    return sum(1 for _ in subterms(term))


def variables(*terms: Term) -> list[Var]:
    """The variables that `terms` read, each once."""
    parts = [part for term in terms for part in subterms(term)]
    local = {part.variable for part in parts if isinstance(part, Comprehension)}
    found = (part for part in parts if isinstance(part, Var) and part not in local)
    return list(dict.fromkeys(found))


def rebuild(term: Term, change: Callable[[Term], Term | None]) -> Term:
    """`term` with each outermost part for which `change` gives something replaced."""
    changed = change(term)
    if changed is not None:
        return changed
    if isinstance(term, Var | Const):
        return term
    return replace(term, arguments=tuple([rebuild(a, change) for a in term.arguments]))


def substitute(term: Term, values: dict[Var, Term]) -> Term:
    return rebuild(term, lambda t: values.get(t) if isinstance(t, Var) else None)


def can_fail(term: Term) -> bool:
    """Whether `term` might not apply."""
    return any(
        (isinstance(part, Apply) and part.primitive in _FALLIBLE)
        or (isinstance(part, Call) and not part.callee.total)
        for part in subterms(term)
    )


def integer(value: int) -> Const:
    return Const(value, INT)


def string(value: str) -> Const:
    return Const(value, STRING)


def test(primitive: str, *arguments: Term) -> Apply:
    return Apply(primitive, arguments, BOOL)


def checked(function: str, kind: Kind, *arguments: Term) -> Call:
    """A call of one of the runtime's operators that can fail."""
    return Call(Builtin(function, function, (), str(kind), False, ""), arguments, kind)


def present(term: Term) -> Term:
    """`term`, failing where it is absent."""
    if not term.kind.optional:
        return term
    return checked("present", replace(term.kind, optional=False), term)


def operands(op: Term) -> Apply:
    return Apply("operands", (op,), VALUES)


def results(op: Term) -> Apply:
    return Apply("results", (op,), VALUES)


def producer(value: Term) -> Apply:
    return Apply("producer", (value,), OP.or_absent)


def has_name(op: Term, names: tuple[str, ...]) -> Apply:
    name = Apply("name", (op,), STRING)
    if len(names) == 1:
        return test("==", name, string(names[0]))
    return test("among", name, Const(frozenset(names), ANY))


def make_list(element: Kind, *items: Term) -> Apply:
    return Apply("list", items, list_of(element))


def elements(term: Term) -> tuple[Term, ...] | None:
    """The items of a list that is written out."""
    if isinstance(term, Apply) and term.primitive == "list":
        return term.arguments
    return None


def flatten(element: Kind, parts: list[Term]) -> Term:
    """One list from single items and lists of them."""
    lists = [part if part.kind.element else make_list(element, part) for part in parts]
    written = [elements(part) for part in lists]
    if None not in written:
        return make_list(element, *(item for items in written for item in items or ()))
    return lists[0] if len(lists) == 1 else Apply("concat", (*lists,), list_of(element))


def item(items: Term, index: int) -> Term:
    written = elements(items)
    if written is not None and -len(written) <= index < len(written):
        return written[index]
    if isinstance(items, Apply) and items.primitive == "types":
        return Apply("type", (item(items.arguments[0], index),), TYPE)
    return Apply("item", (items, integer(index)), items.kind.element or ANY)


def length(items: Term) -> Term:
    written = elements(items)
    if written is not None:
        return integer(len(written))
    if isinstance(items, Apply) and items.primitive == "types":
        return length(items.arguments[0])
    return Apply("len", (items,), INT)


def result_owner(term: Term) -> Term | None:
    """The op that `term` picks results of, if that is all it does."""
    match term:
        case Apply("results", (op,)) | Apply("split", (op, Const("results"), *_)):
            return op
        case Apply("item" | "slice" | "only", (inner, *_)):
            return result_owner(inner)
        case Call(Builtin(python="present"), (inner,)):
            return result_owner(inner)
    return None
