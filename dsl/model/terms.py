"""Checked expressions. A term is typed, and only one that `is_edit` changes the IR.

`primitives.py` lists what an `Apply` can name.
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
    tuple_of,
)
from regraft.dsl.model.primitives import PRIMITIVES, Primitive
from regraft.dsl.syntax.tree import Span
from regraft.runtime.functions.registry import Builtin

if TYPE_CHECKING:
    from regraft.dsl.model.rules import Function, Native


# The built-in functions that only arrange what they are given, whatever that is.
_ON_ANY_LIST = frozenset(
    ["at", "present", "len", "reverse", "zip", "enumerate", "flatten", "permute"]
)


@dataclass(eq=False)
class Var:
    """A variable. `named` says that the author chose `name`; otherwise it is a hint.

    One with `parts` is a tuple that is taken apart into those variables as it is bound.
    """

    name: str
    kind: Kind
    span: Span
    named: bool = False
    mutable: bool = False
    parts: tuple[Var, ...] = ()

    @property
    def leaves(self) -> list[Var]:
        """The variables that get a value when this one does."""
        return [leaf for part in self.parts for leaf in part.leaves] or [self]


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

    def __post_init__(self) -> None:
        assert self.primitive in PRIMITIVES, f"'{self.primitive}' is not in the table"

    @property
    def facts(self) -> Primitive:
        return PRIMITIVES[self.primitive]


@dataclass(frozen=True)
class Call:
    """A call of a function.

    A native with results gives a tuple of them, which is absent if the native fails.
    """

    callee: Builtin | Function | Native
    arguments: tuple[Term, ...]
    kind: Kind


@dataclass(frozen=True)
class Comprehension:
    """`[element for variable in items if condition]`, with those three as arguments."""

    variable: Var
    arguments: tuple[Term, ...]
    kind: Kind


Term = Var | Const | Apply | Call | Comprehension

READ = "found"
"""The name of a variable that only keeps a read of the IR ahead of a later edit."""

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
    local = {
        v for p in parts if isinstance(p, Comprehension) for v in p.variable.leaves
    }
    found = (part for part in parts if isinstance(part, Var) and part not in local)
    return list(dict.fromkeys(found))


def rebuild(term: Term, change: Callable[[Term], Term | None]) -> Term:
    """A copy of `term` in which `change` may replace any part.

    Where `change` gives None, the part stays and its arguments are visited.
    """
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
        (isinstance(part, Apply) and part.facts.can_fail)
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


def editing(function: str, kind: Kind, *arguments: Term, total: bool = False) -> Call:
    """A call of one of the runtime's functions that carry out a statement."""
    callee = Builtin(function, function, (), str(kind), total, "", rewriter="edits")
    return Call(callee, arguments, kind)


def make_tuple(*parts: Term) -> Apply:
    return Apply("tuple", parts, tuple_of(*(part.kind.plain for part in parts)))


def part_of(whole: Term, index: int) -> Term:
    """A part of a tuple."""
    if isinstance(whole, Apply) and whole.primitive == "tuple":
        return whole.arguments[index]
    return Apply("item", (whole, integer(index)), whole.kind.parts[index])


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


def is_volatile(term: Term) -> bool:
    """Whether an edit may change the value of `term`. That goes for every call."""
    return any(
        isinstance(part, Call) or (isinstance(part, Apply) and part.facts.volatile)
        for part in subterms(term)
    )


def only(items: Term) -> Term:
    """The one item of `items`."""
    written = elements(items)
    if written is not None and len(written) == 1:
        return written[0]
    return Apply("only", (items,), items.kind.element or ANY)


def is_edit(term: Term) -> bool:
    """Whether `term` itself edits the IR. Only a `Bind` among actions has such a value."""
    if isinstance(term, Call):
        return term.callee.rewriter == "edits"
    return isinstance(term, Apply) and term.primitive == "invoke"


def reads_ir(term: Term) -> bool:
    """Whether an edit may change the value of `term`, given its variables.

    This is narrower than `is_volatile`, which counts a call on mere numbers too.
    """
    for part in subterms(term):
        if isinstance(part, Apply) and part.facts.volatile:
            return True
        if isinstance(part, Call):
            if isinstance(part.callee, Builtin) and part.callee.name in _ON_ANY_LIST:
                continue
            if part.callee.rewriter != "nothing" or any(
                argument.kind.holds_ir for argument in part.arguments
            ):
                return True
    return False
