"""What is left once a rule's statements are checked.

Result types that were awaited are filled in, all that can fail is moved ahead of the
edits, and the conditions are put in an order that binds every variable.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from regraft.dsl.checker.bodies import calls
from regraft.dsl.checker.state.context import Body
from regraft.dsl.checker.state.op_table import defined_here
from regraft.dsl.checker.state.report import Refused, refuse
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import OP, TYPE, VALUE, VALUES
from regraft.dsl.model.rules import (
    Action,
    Bind,
    Build,
    Edit,
    Native,
    Search,
    Step,
    Test,
    rebuild_action,
    terms_of,
)
from regraft.dsl.model.terms import Apply, Call, Comprehension, Const, Term, Var
from regraft.dsl.passes.ordering import Scheduler, excerpt
from regraft.dsl.syntax.tree import Span
from regraft.runtime.functions.registry import Builtin
from regraft.runtime.support.diagnostics import note

MAX_FORMS = 1024
MAX_SEARCHES = 16

_INLINED = Builtin("inlined", "inlined", (), "Value", True, "")


def finish(
    body: Body, given: Sequence[Var], result: Term | None, span: Span
) -> tuple[tuple[Step, ...], tuple[Action, ...], Term | None]:
    """The steps, the actions and the result of the rule in `body`."""
    result = _fill_types(body, result)
    actions = [
        rebuild_action(action, _Hoister(body, action.span).hoist)
        for action in body.actions
    ]
    for index, arguments in sorted(body.inlined.items()):
        follow = partial(_follow, span, arguments, terms_of(actions[index])[2])
        actions[index + 1 :] = [rebuild_action(a, follow) for a in actions[index + 1 :]]
    result = result and _Hoister(body, span).hoist(result)
    body.prepared += _distinctness_tests(body, actions)
    used = [term for action in actions for term in terms_of(action)]
    steps = schedule(body, given, [*used, *([result] if result else [])])
    return steps, (*_erasure_checks(body, actions), *actions), result


def schedule(
    body: Body, given: Sequence[Var], used: Sequence[Term]
) -> tuple[Step, ...]:
    """The conditions in order. Refuses a variable that nothing binds."""
    if body.failed:
        raise Refused(None)
    forms = 1
    for op in body.ops.values():
        forms *= (1 + op.commuted) * (1 if op.is_constant else max(len(op.names), 1))
        if forms > MAX_FORMS:
            message = (
                f"the rule has more than {MAX_FORMS:,} commuted or alternative forms"
            )
            raise refuse(op.span, message)
    scheduler = Scheduler(body.match, given, body.unit.ops.merged, body.through_casts)
    scheduler.add(body.prepared)
    searches = [step for step in scheduler.steps if isinstance(step, Search)]
    if len(searches) > MAX_SEARCHES:
        message = f"the rule searches for more than {MAX_SEARCHES} ops and orders"
        raise refuse(searches[MAX_SEARCHES].span, message)
    _report_unbound(body, scheduler.bound | body.late, used)
    return tuple(scheduler.steps)


def _report_unbound(body: Body, bound: set[Var], used: Sequence[Term]) -> None:
    needed = terms.variables(*used, *(t for c in body.prepared for t in terms_of(c)))
    apart = [op for variable, op in body.ops.items() if variable not in bound]
    for op in apart:
        message = "nothing connects this op to the root"
        hint = note(
            "it must define or use a matched value, or follow 'is' or be 'in' a region"
        )
        if op.variable in needed:
            raise refuse(op.span, message, hint)
        body.unit.cannot_run(op.span, "unconnected-op", message, hint)
    computed = {
        c.variable for c in (*body.conditions, *body.prepared) if isinstance(c, Bind)
    }
    for variable in body.own:
        if variable not in bound and variable not in computed:
            if variable in needed or not (apart or variable in body.open_types):
                name = f"'{variable.name}'" if variable.named else "this variable"
                hint = note(
                    "use it as an operand, an attribute or a type of a matched op"
                )
                body.fail(refuse(variable.span, f"nothing gives {name} a value", hint))
    if body.failed:
        raise Refused(None)


def _fill_types(body: Body, result: Term | None) -> Term | None:
    if not body.awaited:
        return result
    for build in body.built.values():
        if isinstance(build.types, Var) and body.awaited.get(build.types, 1) is None:
            _report_untyped(body, build, result)
    filling: set[Var] = set()

    def fill(term: Term) -> Term:
        if isinstance(term, Var) and term in body.awaited:
            found = None if term in filling else body.awaited[term]
            filling.add(term)
            found = fill(found) if found else terms.make_list(TYPE)
            filling.discard(term)
            return found
        if isinstance(term, Var | Const):
            return term
        match term := replace(term, arguments=tuple(map(fill, term.arguments))):
            case Apply("len", (items,)):
                return terms.length(items)
            case Apply("item", (items, Const(int(index)))) if items.kind.element:
                return terms.item(items, index)
        return term

    body.actions = [rebuild_action(action, fill) for action in body.actions]
    body.built = {a.variable: a for a in body.actions if isinstance(a, Build)}
    for index, condition in enumerate(body.prepared):
        if isinstance(condition, Bind):
            body.prepared[index] = replace(condition, value=fill(condition.value))
        elif isinstance(condition, Test):
            found = condition.found
            body.prepared[index] = replace(
                condition,
                condition=fill(condition.condition),
                found=found if isinstance(found, tuple) else fill(found),
            )
    return result and fill(result)


def _report_untyped(body: Body, build: Build, result: Term | None) -> None:
    """An unknown op whose results nothing uses has none, as in PDLL."""
    definition = body.unit.ops.merged.get(build.name)
    read = [term for action in body.actions for term in terms_of(action)]
    used = any(
        isinstance(part, Apply) and terms.result_owner(part) is build.variable
        for term in (*read, *([result] if result else []))
        for part in terms.subterms(term)
    )
    required = definition and any(g.arity == "single" for g in definition.results)
    if used or required:
        notes = [note("give them after the op, as in '-> (t)'")]
        notes += [defined_here(definition)] if definition else []
        message = f"cannot tell the result types of '{build.name}'"
        if definition and definition.infers_natively:
            message += ", which only its C++ code infers"
        body.unit.cannot_run(build.span, "result-types", message, *notes)


class _Hoister:
    """Moves what can fail, or looks at the IR, out of an action and into the steps."""

    def __init__(self, body: Body, span: Span) -> None:
        self._body = body
        self._span = span

    def hoist(self, term: Term, guards: tuple[Term, ...] = ()) -> Term:
        """`guards` must hold for `term` to be evaluated at all."""
        if isinstance(term, Var | Const) or not _needs_hoisting(term):
            return term
        is_list = isinstance(term, Apply) and term.primitive in ("list", "concat")
        if not (is_list or _edits(term) or self._body.is_late(term)):
            return self._bind(term, guards)
        match term:
            case Comprehension() | Apply("and" | "or"):
                return term
            case Apply("if", (test, then, otherwise)):
                if self._body.is_late(test):
                    return term
                test = self.hoist(test, guards)
                then = self.hoist(then, (*guards, test))
                otherwise = self.hoist(otherwise, (*guards, terms.test("not", test)))
                return replace(term, arguments=(test, then, otherwise))
        term = replace(
            term, arguments=tuple(self.hoist(a, guards) for a in term.arguments)
        )
        if term.kind == VALUE and terms.can_fail(term):
            # A built value is there just when its type is.
            type = calls.raw_type_of(self._body, term)
            if not self._body.is_late(type):
                self._bind(type, guards)
        return term

    def _bind(self, term: Term, guards: tuple[Term, ...]) -> Term:
        if guards:
            test = terms.test("and", *guards) if len(guards) > 1 else guards[0]
            term = Apply("if", (test, term, terms.NONE), term.kind.or_absent)
        hint = f"new_{(term.kind.element or term.kind).name.lower()}".replace(
            "?", "result"
        )
        variable = self._body.variable(
            hint + "s" * bool(term.kind.element), term.kind, self._span
        )
        text = excerpt(self._span.text)
        self._body.prepared.append(Bind(variable, term, text, self._span))
        return terms.present(variable) if guards else variable


def _follow(span: Span, arguments: Term, given: Term, term: Term) -> Term:
    """`term` after an `inline`: a value that was among `arguments` is now `given`."""

    def change(part: Term) -> Term | None:
        inlined = isinstance(part, Call) and part.callee is _INLINED
        if part.kind == VALUE and (inlined or isinstance(part, Var)):
            return Call(_INLINED, (part, arguments, given), VALUE)
        if part.kind == VALUES and isinstance(part, Var | Comprehension):
            value = Var("value", VALUE, span)
            each = Call(_INLINED, (value, arguments, given), VALUE)
            return Comprehension(value, (each, part, terms.TRUE), VALUES)
        return None

    return terms.rebuild(term, change)


def _needs_hoisting(term: Term) -> bool:
    return terms.can_fail(term) or any(
        isinstance(part, Call) for part in terms.subterms(term)
    )


def _edits(term: Term) -> bool:
    callee = term.callee if isinstance(term, Call) else None
    return isinstance(callee, Native) and callee.kind == "rewrite"


def _erasure_checks(body: Body, actions: Sequence[Action]) -> list[Action]:
    """Find out before the first edit that a later `erase` would leave a use behind."""
    checks: list[Action] = []
    dropping: list[Term] = []
    for index, action in enumerate(actions):
        if isinstance(action, Bind) and _edits(action.value):
            break
        if not isinstance(action, Edit) or body.is_late(op := action.arguments[0]):
            continue
        if action.verb == "erase" and index:
            ignoring = terms.make_list(OP, *dropping)
            checks.append(Edit("check_erasable", (op, ignoring), action.span))
        if action.verb in ("erase", "replace", "set_operands"):
            dropping.append(op)
    return checks


def _distinctness_tests(body: Body, actions: Sequence[Action]) -> list[Test]:
    """Two variables may hold one op, but not if one is removed and the other then used."""
    tests: dict[tuple[Var, Var], Test] = {}
    removed: list[Var] = []
    for action in actions:
        used = [v for term in terms_of(action) for v in _entities(term) if removed]
        for gone, other in product(removed, used):
            if other is gone or other in body.late or (gone, other) in tests:
                continue
            if other.kind.plain == OP:
                names, others = set(gone.kind.ops), other.kind.ops
                if names and others and names.isdisjoint(others):
                    continue
                owner: Term = other
                text = f"'{other.name}' is not '{gone.name}'"
            elif gone is body.root or body.converts:
                continue
            else:
                owner = terms.producer(other)
                text = f"'{other.name}' is not a result of '{gone.name}'"
            text += ", which is erased or replaced before this"
            body.count_part(action.span)
            tests[gone, other] = Test(terms.test("!=", owner, gone), text, action.span)
        match action:
            case Edit("erase" | "replace", (Var() as op, *_)) if op not in body.late:
                removed.append(op)
    return list(tests.values())


def _entities(term: Term) -> Iterator[Var]:
    """The variables whose op or value `term` may hand to an edit."""
    kind = (term.kind.element or term.kind).plain
    if isinstance(term, Var):
        if term.kind.plain in (OP, VALUE):
            yield term
    elif isinstance(term, Apply) and kind in (OP, VALUE) and term.primitive != "if":
        for argument in term.arguments:
            yield from _entities(argument)
