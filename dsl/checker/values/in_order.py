"""Finishes the part of a rewrite that runs in order, where a step may fail late."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.model import terms
from regraft.dsl.model.rules import (
    Action,
    Assign,
    At,
    Bind,
    Choice,
    Define,
    Edit,
    ForEach,
    Function,
    Search,
    Step,
    Test,
)
from regraft.dsl.model.terms import Apply, Call, Comprehension, Const, Term, Var
from regraft.dsl.model.walking import (
    all_actions,
    all_terms,
    blocks_of,
    parts_of,
    rebuild_action,
    terms_of,
    with_blocks,
)
from regraft.dsl.syntax.tree import Span
from regraft.dsl.wording import excerpt

# CPython refuses 20 nested loops and `with` blocks, and 100 levels of indentation.
MAX_LOOPS = 18
MAX_BLOCKS = 64


def lift(body: Context, actions: Sequence[Action], *, edited: bool) -> list[Action]:
    """Move ahead of the edits each step that comes out the same there.

    A rule needs no undoing if that leaves nothing which can fail.
    """
    state, kept = body.rewrite, []
    for action in actions:
        if isinstance(action, Bind | Test):
            (term,) = terms_of(action)
            if _is_known_early(body, term, edited):
                if isinstance(action, Bind):
                    state.assigned.discard(action.variable)
                elif not isinstance(action.found, tuple) and action.shape:
                    action = Test(term, action.text, action.span, shape=True)
                state.prepared.append(action)
                continue
        if not blocks_of(action):
            action = rebuild_action(
                action, partial(_lift_parts, body, action.span, edited)
            )
        edited = edited or not isinstance(action, Assign)
        kept.append(action)
    return kept


def _is_known_early(body: Context, term: Term, edited: bool) -> bool:
    """Whether `term` comes out the same ahead of all the edits."""
    return (
        body.rewrite.assigned.isdisjoint(terms.variables(term))
        and not terms.is_edit(term)
        and not (edited and _must_wait(term))
    )


def _lift_parts(body: Context, span: Span, edited: bool, whole: Term) -> Term:
    """`whole`, with a variable for each part that can fail and is known early."""

    def change(term: Term) -> Term | None:
        if not terms.can_fail(term):
            return term
        if _is_known_early(body, term, edited):
            variable = body.variable(
                f"new_{term.kind.name.lower().replace('?', 'entries')}", term.kind, span
            )
            body.rewrite.prepared.append(Bind(variable, term, excerpt(span.text), span))
            return variable
        # What is inside these may never be worked out, and so must not fail the rule.
        skips = isinstance(term, Apply) and term.primitive in ("if", "and", "or")
        return term if skips or isinstance(term, Comprehension) else None

    return terms.rebuild(whole, change)


def _must_wait(term: Term) -> bool:
    """Whether `term` reads the IR, or runs code that an earlier test may guard."""
    calls = [part for part in terms.subterms(term) if isinstance(part, Call)]
    functions = [call.callee for call in calls if isinstance(call.callee, Function)]
    calls += [part for part in parts_of(functions) if isinstance(part, Call)]
    return terms.reads_ir(term) or any(
        call.callee.rewriter != "nothing"
        or (isinstance(call.callee, Function) and call.callee.recursive)
        for call in calls
    )


def without_sure_tests(
    actions: Sequence[Action], steps: Sequence[Step]
) -> list[Action]:
    """`actions` less the tests of numbers of results that are sure to hold."""
    exact: dict[Term, int] = {}
    least: dict[Term, int] = {}
    for step in steps:
        match step:
            case Test(Apply("==" | ">=" as how, (Apply("len") as size, Const(int(n))))):
                (exact if how == "==" else least)[size] = n

    def is_sure(action: Action) -> bool:
        match action:
            case Test(
                Apply("==" | ">=" as how, (size, Const(int(wanted)))), shape=True
            ):
                known = size.value if isinstance(size, Const) else exact.get(size)
                if how == "==":
                    return known == wanted
                return (
                    known if isinstance(known, int) else least.get(size, 0)
                ) >= wanted
        return False

    def cleaned(block: Sequence[Action]) -> list[Action]:
        return [with_blocks(a, cleaned) for a in block if not is_sure(a)]

    return cleaned(actions)


def can_fail(actions: Sequence[Action], result: Term | None) -> bool:
    read = [*all_terms(actions), *filter(None, [result])]
    tests = any(isinstance(action, Test) for action in all_actions(actions))
    return tests or any(map(terms.can_fail, read))


def escapes(body: Context, op: Var) -> bool:
    """Whether a built op goes where the checker cannot follow the uses of its results."""
    for action in all_actions(body.rewrite.actions):
        match action:
            case Assign(value=value) | Define(result=value) if value:
                if op in (
                    value.arguments
                    if value.kind.parts and isinstance(value, Apply)
                    else [value]
                ):
                    return True
            case Edit("replace", (_, new)) if new is op:
                return True
            case Bind(value=Apply("invoke" | "list", given)) if op in given:
                return True
    return False


def need_shallow(actions: Sequence[Action], steps: Sequence[Step]) -> None:
    searches = sum(isinstance(step, Search) for step in steps)
    pending = [(action, searches, searches) for action in actions]
    while pending:
        action, loops, depth = pending.pop()
        loops = (
            0
            if isinstance(action, Define)
            else loops + isinstance(action, ForEach | At)
        )
        if loops > MAX_LOOPS or depth > MAX_BLOCKS:
            limit = (
                f"{MAX_LOOPS} loops and regions"
                if loops > MAX_LOOPS
                else f"{MAX_BLOCKS} blocks"
            )
            raise refuse(
                action.span, f"the rule nests more than {limit}, counting its helpers"
            )
        for block in blocks_of(action):
            # Python prints an `if` that is all of an `else` as `elif`, no deeper.
            is_elif = (
                isinstance(action, Choice)
                and block is action.otherwise
                and [type(a) for a in block] == [Choice]
            )
            pending += [(inner, loops, depth + (not is_elif)) for inner in block]
