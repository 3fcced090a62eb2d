"""What to call a construct that PDL lacks."""

from __future__ import annotations

from regraft.dsl.model import terms
from regraft.dsl.model.rules import Function, Native
from regraft.dsl.model.terms import Apply, Call, Comprehension, Term
from regraft.dsl.syntax.tree import Span
from regraft.runtime.functions.registry import builtins
from regraft.runtime.support.diagnostics import Diagnostic, note

_PRIMITIVES = {
    "among": "'in'",
    "both_orders": "'commutative'",
    "converted_types": "a converted type",
    "empty_region": "building an op that has regions",
    "entries": "'..' among attributes",
    "find_materializer": "'constant'",
    "if": "'if'",
    "item": "an index into a range",
    "len": "the function 'len'",
    "negate": "the operator '-'",
    "new_region": "building an op that has regions",
    "only": "a range in place of one value",
    "ops_in": "'in'",
    "regions": "'regions'",
    "segment_sizes": "building an op whose segment sizes depend on a range",
    "slice": "a slice",
    "successors": "'successors'",
}


class NoPdlForm(Exception):
    """A construct that PDL lacks. With no `span`, the enclosing statement's is used."""

    def __init__(self, construct: str, span: Span | None = None, why: str = "") -> None:
        self.construct = construct
        self.span = span
        self.why = why

    def diagnostic(self, fallback: Span) -> Diagnostic:
        notes = (note(self.why),) if self.why else ()
        message = f"{self.construct} has no PDL form"
        return Diagnostic("error", message, (self.span or fallback).place, notes)


def describe(term: Term) -> str:
    """The outermost part of `term` that the author named, or else what it does."""
    for part in terms.subterms(term):
        match part:
            case Call(Function(name=name)):
                return f"calling '{name}' in an expression"
            case Call(Native(name=name)):
                return f"calling the native '{name}' in an expression"
            case Call(callee) if callee.name in builtins():
                return f"the function '{callee.name}'"
            case Comprehension():
                return "a list comprehension"
    match term:
        case Apply(primitive) if primitive in _PRIMITIVES:
            return _PRIMITIVES[primitive]
        case Apply(primitive) if (
            primitive in ("and", "or", "not") or not primitive[0].isalpha()
        ):
            return f"the operator '{primitive}'"
        case Call(callee) if callee.name == "at":
            return _PRIMITIVES["item"]
    return f"an expression of type '{term.kind}'"
