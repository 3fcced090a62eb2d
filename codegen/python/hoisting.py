"""Finding the work that a loop or a comprehension would repeat for each of its items.

In `[ints(a)[i] for i in range(n)]`, that is `ints(a)`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from regraft.dsl.model import terms
from regraft.dsl.model.kinds import ANY
from regraft.dsl.model.rules import Action, ForEach, Function, Native
from regraft.dsl.model.terms import Apply, Call, Comprehension, Const, Term, Var
from regraft.dsl.model.walking import (
    all_actions,
    all_terms,
    rebuild_action,
    variables_set,
)
from regraft.dsl.syntax.tree import Span
from regraft.runtime.functions.registry import Builtin

# The built-in functions that take a list and do not go through it.
_QUICK = frozenset({"at", "length", "present"})


NativesOf = Callable[[Function | Native], tuple[Native, ...]]


def hoist(
    loop: Comprehension, natives_of: NativesOf
) -> tuple[Comprehension, dict[Var, Term]]:
    """Gives `loop` with a `hoisted` term for each piece of such work, and those pieces.

    A call of a native is never hoisted. If the loop calls one that edits, nothing is.
    """
    if any(native.kind == "rewrite" for native in _natives(loop, natives_of)):
        return loop, {}
    hoister = _Hoister(
        _loop_variables(loop), natives_of, loop.variable.span, edits=False
    )
    element, items, condition = loop.arguments
    parts = hoister.change(element), items, hoister.change(condition)
    return replace(loop, arguments=parts), hoister.holders


def hoist_from_actions(
    loop: ForEach, natives_of: NativesOf
) -> tuple[Action, dict[Var, Term]]:
    """As `hoist`, for a loop that may edit. What reads the IR then stays where it is."""
    varying = {v for action in all_actions([loop]) for v in variables_set(action)}
    varying |= _loop_variables(*all_terms(loop.body))
    hoister = _Hoister(varying, natives_of, loop.span, edits=True)
    body = tuple(rebuild_action(action, hoister.change) for action in loop.body)
    return replace(loop, body=body), hoister.holders


def _loop_variables(*whole: Term) -> set[Var]:
    parts = (part for term in whole for part in terms.subterms(term))
    return {v for p in parts if isinstance(p, Comprehension) for v in p.variable.leaves}


def _natives(term: Term, natives_of: NativesOf) -> list[Native]:
    callees = [p.callee for p in terms.subterms(term) if isinstance(p, Call)]
    return [n for c in callees if not isinstance(c, Builtin) for n in natives_of(c)]


@dataclass
class _Hoister:
    varying: set[Var]
    natives_of: NativesOf
    span: Span
    edits: bool
    holders: dict[Var, Term] = field(default_factory=dict)

    def change(self, term: Term) -> Term:
        return terms.rebuild(term, self._replacement)

    def _replacement(self, term: Term) -> Term | None:
        if not any(map(_is_costly, terms.subterms(term))):
            return term
        if not self.varying.isdisjoint(terms.variables(term)):
            return None
        if _natives(term, self.natives_of) or (self.edits and not _can_share(term)):
            return None
        holder = Var("shared", ANY, self.span)
        self.holders[holder] = term
        return Apply("hoisted", (holder,), term.kind)


def _can_share(term: Term) -> bool:
    """Whether one value of `term` serves all the turns of a loop that edits."""
    fresh = any(
        isinstance(part, Apply)
        and part.primitive in ("new_region", "empty_region", "hoisted")
        for part in terms.subterms(term)
    )
    return not (fresh or terms.reads_ir(term))


def _is_costly(term: Term) -> bool:
    """Whether `term` itself may take as long as some list is."""
    match term:
        case Var() | Const():
            return False
        case Apply(primitive, arguments):
            compares = primitive in ("==", "!=", "among")
            return term.facts.copies or (compares and _has_list(*arguments))
        case Call(Builtin(python=name), arguments):
            walks = name in ("op_count", "block_count")
            return walks or (name not in _QUICK and _has_list(term, *arguments))
    return True


def _has_list(*parts: Term) -> bool:
    return any(part.kind.element for part in parts)
