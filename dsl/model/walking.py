"""The one way to walk and to rebuild the steps and actions of a rule.

An action may hold blocks of other actions. Code that asks whether a rule does something
anywhere goes through `all_actions`, and never through `Rule.actions` alone. Each `match`
here ends in `assert_never`, so mypy names the cases that a new kind of action needs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import assert_never

from regraft.dsl.model.rules import (
    Action,
    Assign,
    At,
    Bind,
    Build,
    Choice,
    Condition,
    Define,
    Edit,
    ForEach,
    Function,
    NamedAttribute,
    Rule,
    Same,
    Search,
    Step,
    Test,
)
from regraft.dsl.model.terms import Call, Term, Var, subterms


def blocks_of(action: Action) -> tuple[tuple[Action, ...], ...]:
    """The blocks of actions that stand directly inside `action`."""
    match action:
        case Bind() | Test() | Assign() | Build() | Edit():
            return ()
        case Choice():
            return action.then, action.otherwise
        case ForEach() | At() | Define():
            return (action.body,)
        case _:
            assert_never(action)


def with_blocks(
    action: Action, change: Callable[[tuple[Action, ...]], Iterable[Action]]
) -> Action:
    """`action` with `change` applied to each block that stands directly inside it."""
    match action:
        case Bind() | Test() | Assign() | Build() | Edit():
            return action
        case Choice():
            then, otherwise = (tuple(change(block)) for block in blocks_of(action))
            return replace(action, then=then, otherwise=otherwise)
        case ForEach() | At() | Define():
            return replace(action, body=tuple(change(action.body)))
        case _:
            assert_never(action)


def variables_set(action: Action) -> list[Var]:
    """The variables to which an action itself gives a value."""
    match action:
        case Test() | Choice() | At():
            return []
        case Bind() | Assign() | Build() | Edit() | ForEach():
            return action.variable.leaves if action.variable else []
        case Define():
            return [action.variable, *action.parameters]
        case _:
            assert_never(action)


def all_actions(actions: Sequence[Action]) -> Iterator[Action]:
    """`actions` and all those inside them, in the order written."""
    for action in actions:
        yield action
        for block in blocks_of(action):
            yield from all_actions(block)


def terms_of(part: Condition | Action) -> list[Term]:
    """The terms that a condition or an action reads itself, outside of its blocks."""
    match part:
        case Bind(value=term) | Test(condition=term) | Search(items=term):
            return [term]
        case Assign(value=term) | Choice(condition=term):
            return [term]
        case ForEach(items=term) | At(anchor=term):
            return [term]
        case Define():
            return [part.result] if part.result else []
        case Same():
            return [part.actual, part.pattern]
        case Edit():
            return list(part.arguments)
        case Build():
            named = (*part.properties, *part.attributes)
            values = [entry.value for entry in named if entry.value is not None]
            return [part.operands, part.types, *values, part.regions, part.successors]
        case _:
            assert_never(part)


def all_terms(actions: Sequence[Action]) -> list[Term]:
    """The terms that `actions` read, at any depth."""
    return [term for action in all_actions(actions) for term in terms_of(action)]


def own_parts(owner: Rule | Function) -> Iterator[Term]:
    """Every term in `owner`, with all that is inside each."""
    read = [term for step in owner.steps for term in terms_of(step)]
    read += all_terms(owner.actions) if isinstance(owner, Rule) else []
    for term in (*read, *filter(None, [owner.result])):
        yield from subterms(term)


def parts_of(rules: Iterable[Rule | Function]) -> Iterator[Term]:
    """Every term in `rules`, and in the functions that they call."""
    pending: list[Rule | Function] = list(rules)
    seen = set(pending)
    while pending:
        for part in own_parts(pending.pop()):
            yield part
            if isinstance(part, Call) and isinstance(part.callee, Function):
                if part.callee not in seen:
                    seen.add(part.callee)
                    pending.append(part.callee)


def rebuild_action(action: Action, change: Callable[[Term], Term]) -> Action:
    """`action` with `change` applied to each of its terms, at any depth."""

    def entries(named: tuple[NamedAttribute, ...]) -> tuple[NamedAttribute, ...]:
        return tuple(replace(n, value=change(n.value)) for n in named if n.value)

    action = with_blocks(
        action, lambda block: [rebuild_action(a, change) for a in block]
    )
    match action:
        case Bind() | Assign():
            return replace(action, value=change(action.value))
        case Test() | Choice():
            return replace(action, condition=change(action.condition))
        case ForEach():
            return replace(action, items=change(action.items))
        case At():
            return replace(action, anchor=change(action.anchor))
        case Define():
            return replace(action, result=action.result and change(action.result))
        case Edit():
            return replace(action, arguments=tuple(map(change, action.arguments)))
        case Build():
            return replace(
                action,
                operands=change(action.operands),
                types=change(action.types),
                properties=entries(action.properties),
                attributes=entries(action.attributes),
                regions=change(action.regions),
                successors=change(action.successors),
            )
        case _:
            assert_never(action)


def rebuild_step(step: Step, change: Callable[[Term], Term]) -> Step:
    """`step` with `change` applied to each of its terms."""
    match step:
        case Bind():
            return Bind(step.variable, change(step.value), step.text, step.span)
        case Search():
            return Search(step.variable, change(step.items), step.text, step.span)
    found = step.found if isinstance(step.found, tuple) else change(step.found)
    return Test(change(step.condition), step.text, step.span, found, step.shape)
