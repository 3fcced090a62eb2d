"""What is left once a rule's statements are checked.

Result types that were awaited are filled in, all that can fail is moved ahead of the
edits, and the conditions are put in an order that binds every variable.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.op_table import defined_here
from regraft.dsl.checker.state.report import Refused, refuse
from regraft.dsl.checker.values import in_order, value_types
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import OP, TYPE, VALUE, VALUES
from regraft.dsl.model.rules import (
    Action,
    Bind,
    Build,
    Edit,
    Search,
    Step,
    Test,
)
from regraft.dsl.model.terms import Apply, Call, Comprehension, Const, Term, Var
from regraft.dsl.model.walking import (
    all_actions,
    all_terms,
    rebuild_action,
    rebuild_step,
    terms_of,
)
from regraft.dsl.passes.ordering import Scheduler
from regraft.dsl.syntax.tree import Span
from regraft.dsl.wording import excerpt
from regraft.runtime.functions.registry import Builtin
from regraft.runtime.support.diagnostics import note

MAX_FORMS = 1024
MAX_SEARCHES = 16

_INLINED = Builtin("inlined", "inlined", (), "Value", True, "")


def finish(
    body: Context, given: Sequence[Var], result: Term | None, span: Span
) -> tuple[tuple[Step, ...], tuple[Action, ...], Term | None]:
    """The steps, the actions and the result of the rule in `body`."""
    result = _fill_types(body, result)
    state = body.rewrite
    start = len(state.actions) if state.in_order_from is None else state.in_order_from
    actions = [
        rebuild_action(action, _Hoister(body, action.span).hoist)
        for action in state.actions[:start]
    ]
    actions += in_order.lift(body, state.actions[start:], edited=start > 0)
    for index, arguments in sorted(state.inlined.items()):
        follow = partial(_follow, span, arguments, terms_of(actions[index])[2])
        actions[index + 1 :] = [rebuild_action(a, follow) for a in actions[index + 1 :]]
    if result and not body.in_order:
        result = _Hoister(body, span).hoist(result)
    state.prepared += _distinctness_tests(body, actions)
    steps = schedule(body, given, [*all_terms(actions), *([result] if result else [])])
    actions[start:] = in_order.without_sure_tests(actions[start:], steps)
    state.undoes = body.in_order and in_order.can_fail(actions[start:], result)
    in_order.need_shallow(actions, steps)
    return steps, (*_erasure_checks(body, actions[:start]), *actions), result


def schedule(
    body: Context, given: Sequence[Var], used: Sequence[Term]
) -> tuple[Step, ...]:
    """The conditions in order. Refuses a variable that nothing binds."""
    if body.failed:
        raise Refused(None)
    forms = 1
    for op in body.match.ops.values():
        forms *= (1 + op.commuted) * (1 if op.is_constant else max(len(op.names), 1))
        if forms > MAX_FORMS:
            message = (
                f"the rule has more than {MAX_FORMS:,} commuted or alternative forms"
            )
            raise refuse(op.span, message)
    scheduler = Scheduler(
        body.match.finished(), given, body.unit.ops.merged, body.match.through_casts
    )
    scheduler.add(body.rewrite.prepared)
    searches = [step for step in scheduler.steps if isinstance(step, Search)]
    if len(searches) > MAX_SEARCHES:
        message = f"the rule searches for more than {MAX_SEARCHES} ops and orders"
        raise refuse(searches[MAX_SEARCHES].span, message)
    _report_unbound(body, scheduler.bound | body.rewrite.assigned, used)
    # No step tests an op that is not connected. This stand-in keeps the lints from taking
    # the rule for one that matches more than it does.
    missing = [
        Test(terms.test("unconnected"), "the op is connected", op.span)
        for variable, op in body.match.ops.items()
        if variable not in scheduler.bound and variable not in body.rewrite.late
    ]
    return (*missing, *scheduler.steps)


def _report_unbound(body: Context, bound: set[Var], used: Sequence[Term]) -> None:
    needed = terms.variables(
        *used, *(t for c in body.rewrite.prepared for t in terms_of(c))
    )
    apart = [op for variable, op in body.match.ops.items() if variable not in bound]
    for op in apart:
        message = "nothing connects this op to the root"
        hint = note(
            "it must define or use a matched value, or follow 'is' or be 'in' a region"
        )
        if op.variable in needed:
            raise refuse(op.span, message, hint)
        body.unit.cannot_run(op.span, "unconnected-op", message, hint)
    computed = {
        c.variable
        for c in (*body.match.conditions, *body.rewrite.prepared)
        if isinstance(c, Bind)
    }
    for variable in body.own:
        if variable not in bound and variable not in computed:
            if variable in needed or not (apart or variable in body.rewrite.open_types):
                name = f"'{variable.name}'" if variable.named else "this variable"
                hint = note(
                    "use it as an operand, an attribute or a type of a matched op"
                )
                body.fail(refuse(variable.span, f"nothing gives {name} a value", hint))
    if body.failed:
        raise Refused(None)


def _fill_types(body: Context, result: Term | None) -> Term | None:
    if not body.rewrite.awaited:
        return result
    for build in body.rewrite.built.values():
        if (
            isinstance(build.types, Var)
            and body.rewrite.awaited.get(build.types, 1) is None
        ):
            _report_untyped(body, build, result)
    filling: set[Var] = set()

    def fill(term: Term) -> Term:
        if isinstance(term, Var) and term in body.rewrite.awaited:
            found = None if term in filling else body.rewrite.awaited[term]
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

    body.rewrite.actions = [
        rebuild_action(action, fill) for action in body.rewrite.actions
    ]
    body.rewrite.built = {
        a.variable: a for a in all_actions(body.rewrite.actions) if isinstance(a, Build)
    }
    body.rewrite.prepared = [
        (
            rebuild_step(condition, fill)
            if isinstance(condition, Bind | Test)
            else condition
        )
        for condition in body.rewrite.prepared
    ]
    return result and fill(result)


def _report_untyped(body: Context, build: Build, result: Term | None) -> None:
    """An unknown op whose results nothing uses has none, as in PDLL."""
    definition = body.unit.ops.merged.get(build.name)
    read = all_terms(body.rewrite.actions)
    used = any(
        isinstance(part, Apply) and terms.result_owner(part) is build.variable
        for term in (*read, *([result] if result else []))
        for part in terms.subterms(term)
    )
    used |= body.in_order and in_order.escapes(body, build.variable)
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

    def __init__(self, body: Context, span: Span) -> None:
        self._body = body
        self._span = span

    def hoist(self, term: Term, guards: tuple[Term, ...] = ()) -> Term:
        """`guards` must hold for `term` to be evaluated at all."""
        if isinstance(term, Var | Const) or not _needs_hoisting(term):
            return term
        is_list = isinstance(term, Apply) and term.primitive in ("list", "concat")
        if not (is_list or terms.is_edit(term) or self._body.is_late(term)):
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
            # Picking a built value fails exactly when picking its type does, and that
            # can be tried before the edits.
            type = value_types.raw_type_of(self._body, term)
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
        self._body.rewrite.prepared.append(Bind(variable, term, text, self._span))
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


def _erasure_checks(body: Context, actions: Sequence[Action]) -> list[Action]:
    """Find out before the first edit that a later `erase` would leave a use behind."""
    checks: list[Action] = []
    dropping: list[Term] = []
    for index, action in enumerate(actions):
        if isinstance(action, Bind) and terms.is_edit(action.value):
            break
        if not isinstance(action, Edit) or body.is_late(op := action.arguments[0]):
            continue
        if action.verb == "erase" and index:
            ignoring = terms.make_list(OP, *dropping)
            checks.append(Edit("check_erasable", (op, ignoring), action.span))
        if action.facts.effect in ("removes", "rewires"):
            dropping.append(op)
    return checks


def _distinctness_tests(body: Context, actions: Sequence[Action]) -> list[Test]:
    """Tests that an op which the rule removes is not one that it uses afterwards.

    Two variables of a match may well hold the same op.
    """
    tests: dict[tuple[Var, Var], Test] = {}
    removed: list[Var] = []
    for action in actions:
        used = [v for term in all_terms([action]) for v in _entities(term) if removed]
        for gone, other in product(removed, used):
            if (
                other is gone
                or other in body.rewrite.assigned
                or (gone, other) in tests
            ):
                continue
            if other.kind.plain == OP:
                names, others = set(gone.kind.ops), other.kind.ops
                if names and others and names.isdisjoint(others):
                    continue
                owner: Term = other
                text = f"'{other.name}' is not '{gone.name}'"
            elif gone is body.match.root or body.rewrite.converts:
                continue
            else:
                owner = terms.producer(other)
                text = f"'{other.name}' is not a result of '{gone.name}'"
            text += ", which is erased or replaced before this"
            body.count_part(action.span)
            tests[gone, other] = Test(terms.test("!=", owner, gone), text, action.span)
        match action:
            case Edit(arguments=(Var() as op, *_)) if op not in body.rewrite.assigned:
                removed += [op] if action.facts.effect == "removes" else []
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
