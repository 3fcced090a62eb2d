"""The errors of a conversion, which say why it failed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from regraft.runtime.drivers.conversion.reconcile import (
    materializations,
    offer,
    user_of,
)
from regraft.runtime.ir import Operation, Value
from regraft.runtime.ir.locations import callers_of, place_of
from regraft.runtime.rewrite.faults import note_at
from regraft.runtime.rewrite.rules import Mismatch, Retype, Rule, Undefined
from regraft.runtime.rewrite.statuses import is_dynamic
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError, note

if TYPE_CHECKING:
    from regraft.runtime.drivers.conversion.legality import Target
    from regraft.runtime.rewrite.casting import Casting

# A long explanation keeps only this many notes from its start and from its end.
_NOTES_AT_EACH_END = 20


class NotLegalizedError(RegraftError):
    """The rules do not suffice for this IR, though none of them is at fault."""


def not_legalized(op: Operation, notes: list[Diagnostic]) -> RegraftError:
    calls = [note("called from here", place) for place in callers_of(op.location)]
    notes = [*calls, *notes]
    if (skipped := len(notes) - 2 * _NOTES_AT_EACH_END) > 1:
        gap = note(f"({skipped} more notes are left out)")
        notes = [*notes[:_NOTES_AT_EACH_END], gap, *notes[-_NOTES_AT_EACH_END:]]
    message = f"failed to legalize operation '{op.name}'"
    return NotLegalizedError.at(place_of(op.location), message, *notes)


def why_not_legal(op: Operation, target: Target) -> Diagnostic:
    rule = target.rule_for(op.name)
    if rule is None:
        return note(f"no rule says that '{op.name}' is legal")
    answer = target.ask(rule, op) if is_dynamic(rule) else True
    if isinstance(rule, Retype):
        return note(
            f"'{op.name}' is illegal until its types are converted", rule.place()
        )
    if isinstance(answer, Mismatch):
        return note(
            f"'{op.name}' is illegal: {reason(answer, op)}", rule.place(answer.step)
        )
    return note(f"'{op.name}' is illegal by this rule", rule.place())


def no_rules(op: Operation) -> Diagnostic:
    return note(f"there is no pattern for '{op.name}'")


def declined(rule: Rule, op: Operation, answer: object) -> Diagnostic:
    """Why a rule that gave `answer` left `op` as it was."""
    if isinstance(answer, Mismatch):
        message = f"'{rule.name}' does not apply to '{op.name}': {reason(answer, op)}"
        return note(message, rule.place(answer.step))
    outcome = "changes nothing in" if answer else "does not apply to"
    return note(f"'{rule.name}' {outcome} '{op.name}'", rule.place())


def reason(mismatch: Mismatch, op: Operation) -> str:
    """What was expected and what was found, in a message that already names `op`."""
    found = mismatch.found
    if isinstance(found, dict):
        found = {name: value for name, value in found.items() if value is not op}
    expected = f"expected that {mismatch.test}"
    if found is ... or (isinstance(found, dict) and not found):
        return expected
    if isinstance(found, Undefined):
        return f"{expected}, but {found}"
    if isinstance(found, dict):
        values = ", ".join(f"{name} is {_typed(v)}" for name, v in found.items())
        return f"{expected}, but {values}"
    return f"{expected}, but found {_shown(found)}"


def _typed(thing: object) -> str:
    """A variable's value. An op's name alone is seldom why a guard fails."""
    if isinstance(thing, Operation) and thing.results:
        return f"{_shown(thing)} of type {_types(thing.results)}"
    return _shown(thing)


def _shown(thing: object) -> str:
    if isinstance(thing, Operation):
        return f"'{thing.name}'"
    if isinstance(thing, Value):
        origin = f"a result of '{thing.op.name}'" if thing.op else "a block argument"
        return f"{origin} of type {thing.type}"
    if isinstance(thing, list | tuple):
        text = f"[{', '.join(map(_shown, thing[:20]))}]"
    else:
        text = "none" if thing is None else str(thing)
    return text if len(text) < 200 else f"{text[:200]}..."


def leftover_cast(cast: Operation, casting: Casting) -> RegraftError:
    user, kind = user_of(cast, casting), casting.casts.kinds[cast]
    before, after = _types(cast.operands), _types(cast.results)
    notes = [note_at(user, f"'{user.name}' needs the value as {after}")]
    for rule in materializations(cast, casting):
        answer = casting.rewriter.rehearse(partial(offer, cast, rule, casting.rewriter))
        notes.append(declined(rule, cast, answer))
    other = f"convert '{user.name}'" if kind == "source" else "convert what defines it"
    hint = f"add a `materialize {kind}` rule from {before} to {after}, or {other}"
    return NotLegalizedError.at(
        place_of(cast.location),
        f"failed to legalize operation '{cast.name}' from {before} to {after}, "
        f"which '{user.name}' uses",
        *notes,
        note(hint),
    )


def _types(values: Sequence[Value]) -> str:
    listed = ", ".join(str(value.type) for value in values)
    return listed if len(values) == 1 else f"({listed})"
