"""Finds the patterns that cannot tell whether their root's operands come from casts.

`Rule.sees` in the runtime has the promise, and `owed_casts.py` what a driver does with it.
The arranged procedure is what counts, since arranging moves reads into the rewrite.
"""

from __future__ import annotations

from regraft.codegen.python.procedure import Procedure
from regraft.dsl.model import terms
from regraft.dsl.model.rules import Bind, Build, Edit, Function, Native, Rule
from regraft.dsl.model.terms import Apply, Call, Const, Term, Var
from regraft.dsl.model.walking import parts_of, terms_of

# The built-in functions that may be given IR. The first kind never looks at an operand.
_OF_THE_OP = frozenset({"name_of", "has_attr", "get_attr", "attr_names", "results"})
_OF_OPERANDS = frozenset({"operands", "type_of", "len", "reverse", "at"})

_SELECTING = frozenset(
    {"operands", "results", "split", "item", "slice", "list", "concat", "len", "+", "-"}
)


def sight(rule: Rule, made: Procedure) -> str | None:
    """The rule's `sees`, or None if it may see anything or converts nothing."""
    if (
        made.replacing is None
        or rule.undoes
        or made.unsettled is not None
        or made.settles_all
    ):
        return None
    parts = list(parts_of([rule]))
    if (
        not any(_is(part, "converted_types") for part in parts)
        or not all(map(_stays_at_root, parts))
        or not _takes_only_converted(made)
    ):
        return None
    bound = {s.variable: s.value for s in rule.steps if isinstance(s, Bind)}
    early = [p for s in made.steps for t in terms_of(s) for p in terms.subterms(t)]
    called = [p.callee for p in early if isinstance(p, Call)]
    early += parts_of([callee for callee in called if isinstance(callee, Function)])
    return "types" if any(_reads_operand_type(p, bound) for p in early) else "root"


def _is(term: Term, *primitives: str) -> bool:
    return isinstance(term, Apply) and term.primitive in primitives


def _stays_at_root(term: Term) -> bool:
    if isinstance(term, Apply):
        if _is(term, "producer", "position"):
            return False
        return term.facts.local or _is(term, "converted_types")
    if not isinstance(term, Call) or isinstance(term.callee, Function):
        return True
    if isinstance(term.callee, Native) or term.callee.rewriter != "nothing":
        return False
    return term.callee.name in _OF_THE_OP | _OF_OPERANDS or all(
        not argument.kind.holds_ir for argument in term.arguments
    )


def _reads_operand_type(term: Term, bound: dict[Var, Term]) -> bool:
    if not isinstance(term, Apply | Call):
        return False
    if not (
        term.callee.name == "type_of"
        if isinstance(term, Call)
        else _is(term, "type", "types")
    ):
        return False
    source = term.arguments[0]
    while True:
        if isinstance(source, Var) and source in bound:
            source = bound[source]
        elif isinstance(source, Apply) and _is(source, "item", "slice"):
            source = source.arguments[0]
        else:
            return not _is(source, "results")


def _takes_only_converted(made: Procedure) -> bool:
    """Whether the rewrite builds plain ops, and names operands only to convert them."""
    late: set[Var] = set()
    for action in made.actions:
        if isinstance(action, Edit) and action.verb in ("converted", "parts"):
            fits = all(map(_only_selects, action.arguments))
        elif isinstance(action, Build):
            extras = terms.elements(action.regions), terms.elements(action.successors)
            fits = extras == ((), ()) and all(
                _is_clear(term, late, made) for term in terms_of(action)
            )
        elif isinstance(action, Bind):
            fits = _is_clear(action.value, late, made)
        else:
            return False
        if not fits:
            return False
        if action.variable is not None:
            late.update([action.variable, *action.variable.leaves])
            late.update(filter(None, made.unpacked.get(action.variable, ())))
    return True


def _only_selects(term: Term) -> bool:
    return all(
        isinstance(part, Var | Const) or _is(part, *_SELECTING)
        for part in terms.subterms(term)
    )


def _is_clear(term: Term, late: set[Var], made: Procedure) -> bool:
    """Whether `term` neither gives an operand of the root nor reads the type of one."""
    root = made.parameters[0]
    if isinstance(term, Const):
        return True
    if isinstance(term, Var):
        return term in late or not term.kind.holds_ir
    if _is(term, "converted_types", "len") and all(map(_only_selects, term.arguments)):
        return True
    if isinstance(term, Call):
        reads_op = not isinstance(term.callee, Function) and (
            term.callee.name in _OF_THE_OP
        )
    else:
        reads_op = _is(term, "attribute", "name", "dialect", "results")
    return all(
        (reads_op and argument is root) or _is_clear(argument, late, made)
        for argument in term.arguments
    )
