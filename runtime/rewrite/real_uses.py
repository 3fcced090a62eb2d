"""Finding the uses of a value while casts stand between it and some of its users.

Say `%s` has two users and is converted first. The new value then has one user, our cast,
but a rule that asks `has_one_use` of it must hear of both. So the original value, what it
became and a constant's stand-in count as one value, and our casts do not count as users.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from regraft.runtime.ir import SEVERAL, Operation, Value

if TYPE_CHECKING:
    from regraft.runtime.rewrite.casting import Casting

RUNNING: ContextVar[Casting | None] = ContextVar("casting", default=None)
"""The casting of the driver that runs, since built-in functions are given no rewriter."""


@contextmanager
def counting_through(casting: Casting | None) -> Iterator[None]:
    """Within this, rules that ask about uses look through the casts of `casting`."""
    token = RUNNING.set(casting or RUNNING.get())
    try:
        yield
    finally:
        RUNNING.reset(token)


def users_of(values: Sequence[Value]) -> list[Operation]:
    """The ops that use `values` in any form, each once, the latest of a form first."""
    casting = RUNNING.get()
    if casting is None:
        return list({user: None for value in values for user in reversed(value.uses)})
    uses = real_uses(values, casting)
    return list({user: None for _, user in uses})


def count_uses(values: Sequence[Value], casting: Casting) -> int:
    """How many uses `values` have between them, in any form: 0, 1, or 2 for more."""
    count = 0
    for value, user in real_uses(values, casting):
        count += 2 if value.index_in(user) == SEVERAL else 1
        if count > 1:
            return 2
    return count


def real_uses(
    values: Sequence[Value], casting: Casting
) -> Iterator[tuple[Value, Operation]]:
    """Each form of `values`, with each of its users that is not a cast of ours."""
    ours, stand_ins = casting.casts.kinds, casting.stand_ins
    pending, seen = [*reversed(values)], set[Value]()
    # A cast is crossed once, so that the parts of a value do not share their uses.
    crossed: set[Operation] = set()
    while pending:
        value = pending.pop()
        if value in seen:
            continue
        seen.add(value)
        for user in reversed(value.uses):
            if user not in ours:
                yield value, user
            elif user not in crossed:
                crossed.add(user)
                pending += user.results
        if value.op is not None and value.op in ours and value.op not in crossed:
            crossed.add(value.op)
            pending += value.op.operands
        pending += stand_ins.twins(value)


def replace_behind_casts(
    old: Value, new: Value, users: Sequence[Operation], casting: Casting
) -> None:
    """Give `new` to those of `users` that have `old` in another form."""
    chosen = set(users)
    for form, user in list(real_uses([old], casting)):
        if form is old or user not in chosen:
            continue
        if casting.uncast(form) is not casting.uncast(old):
            raise casting.rewriter.error(
                f"cannot replace the use in '{user.name}' alone, since the value "
                "is converted to several"
            )
        if casting.types.of_value(new) == (form.type,):
            (heir,) = casting.casts.target(new, (form.type,))
        else:
            heir = casting.casts.adapt(new, form.type)
        operands = [heir if value is form else value for value in user.operands]
        casting.rewriter.set_operands(user, operands)
