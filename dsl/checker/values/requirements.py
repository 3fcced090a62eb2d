"""Checks that calls, statements and expressions all make of what they are given."""

from __future__ import annotations

from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import (
    HANDLES,
    OP,
    REGION,
    VALUE,
)
from regraft.dsl.model.rules import Test
from regraft.dsl.model.terms import Term, Var
from regraft.dsl.syntax import tree
from regraft.dsl.wording import counted, excerpt
from regraft.runtime.support.diagnostics import Diagnostic, note


def need_count(name: str, wanted: int, given: int, span: tree.Span) -> None:
    if wanted != given:
        takes = counted(wanted, "argument")
        raise refuse(span, f"'{name}' takes {takes}, but this gives {given}")


def look_at(body: Context, used: Term) -> None:
    """If `used` looks at an op or a value that the rule builds, it must run in order."""
    for variable in terms.variables(used):
        kind = variable.kind.element or variable.kind
        if variable in body.rewrite.late and kind.plain in (OP, VALUE):
            body.run_in_order()


def need_alive(body: Context, used: Term, span: tree.Span) -> None:
    """Refuse the use of an op, or of its results, once the rule has removed it."""
    for variable in terms.variables(used) if body.gone else ():
        if variable in body.gone:
            where = note("that happens here", body.gone[variable].place)
            fate = "consumed" if variable.kind.name in HANDLES else "erased or replaced"
            if variable.kind == REGION:
                message = f"'{variable.name}' is used after its blocks are moved away"
                raise refuse(span, message, where, clone_hint(variable))
            message = f"'{variable.name}' is used after it is {fate}"
            raise refuse(span, message, where)


def require(body: Context, condition: Term, span: tree.Span) -> None:
    if body.is_late(condition):
        body.run_in_order()
    shown = tuple(v for v in terms.variables(condition) if v.named)
    body.require(Test(condition, excerpt(span.text), span, shown))


def note_moved(body: Context, region: Term, span: tree.Span) -> None:
    """Note that `region` is now empty. A plain rewrite still sees it as it was matched."""
    if body.in_order and isinstance(region, Var):
        body.gone[region] = span
        body.rewrite.emptied[region] = body.rewrite.branches


def clone_hint(region: Var) -> Diagnostic:
    return note(f"to use it again, move a copy, with 'clone({region.name})'")
