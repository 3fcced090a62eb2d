"""Makes a procedure shorter and easier to read, without changing what it does."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from regraft.codegen.python.procedure import (
    Procedure,
    count_reads,
    has_effects,
    read_by,
)
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import VALUE
from regraft.dsl.model.rules import (
    Action,
    Assign,
    Bind,
    Define,
    Search,
    Step,
    Test,
)
from regraft.dsl.model.terms import READ, Apply, Comprehension, Const, Term, Var
from regraft.dsl.model.walking import (
    all_actions,
    all_terms,
    rebuild_action,
    terms_of,
    with_blocks,
)

_LARGEST_INLINED = 8


def _is_idle(value: Term) -> bool:
    """Whether nothing is lost if `value` is not worked out."""
    return not terms.can_fail(value) and not has_effects(value)


def drop_dead(made: Procedure) -> None:
    """Remove the variables that nothing reads."""
    reads = made.reads()

    def is_live(part: Step | Action) -> bool:
        if isinstance(part, Bind) and not reads[part.variable] and _is_idle(part.value):
            reads.subtract(count_reads(part.value))
            return False
        return True

    def live(block: Sequence[Action]) -> list[Action]:
        return [with_blocks(a, live) for a in block[::-1] if is_live(a)][::-1]

    made.actions = live(made.actions)
    made.steps = [step for step in made.steps[::-1] if is_live(step)][::-1]


def drop_snapshots(made: Procedure) -> None:
    """Read a `var` itself and not the checker's copy of it, wherever that is the same."""
    reads = made.reads()

    def tidied(block: Sequence[Action]) -> list[Action]:
        left = [with_blocks(action, tidied) for action in block]
        for index in reversed(range(len(left))):
            match left[index]:
                case Bind(Var(named=False) as copy, Var(mutable=True) as variable):
                    stop = _end_of_reads(left, index + 1, copy, variable, reads[copy])
                    if stop is not None:
                        change = partial(terms.substitute, values={copy: variable})
                        left[index:stop] = [
                            rebuild_action(a, change) for a in left[index + 1 : stop]
                        ]
        return left

    made.actions = tidied(made.actions)


def _end_of_reads(
    block: list[Action], start: int, copy: Var, variable: Var, reads: int
) -> int | None:
    """The index after the last of the `reads` of `copy`, if `variable` stays until then."""
    for index in range(start, len(block)):
        action = block[index]
        reads -= count_reads(*all_terms([action]))[copy]
        inside = list(all_actions([action]))
        changes = [
            a for a in inside if isinstance(a, Assign) and a.variable is variable
        ]
        if any(isinstance(a, Define) for a in inside):
            return None
        if reads == 0 and changes in ([], [action]):
            return index + 1
        if changes:
            return None
    return None


def inline_reads(made: Procedure) -> None:
    """Put a nameless value back into the next action, if that alone reads it."""
    reads = made.reads()

    def tidied(block: Sequence[Action]) -> list[Action]:
        done: list[Action] = []
        for action in (with_blocks(each, tidied) for each in block):
            while (
                done
                and isinstance(held := done[-1], Bind)
                and not has_effects(held.value)
            ):
                variable = held.variable
                once = reads[variable] == 1 and not (
                    variable.named or isinstance(action, Define)
                )
                if not (
                    once
                    and variable.name == READ
                    and any(_is_sure_to_read(t, variable) for t in terms_of(action))
                ):
                    break
                change = partial(terms.substitute, values={variable: held.value})
                action = rebuild_action(action, change)
                done.pop()
            done.append(action)
        return done

    made.actions = tidied(made.actions)


def _is_sure_to_read(term: Term, variable: Var) -> bool:
    """Whether working out `term` reads `variable` exactly once, whatever else holds."""
    match term:
        case Var() | Const():
            return term is variable
        case Comprehension(_, (_, items, _)) | Apply("if" | "and" | "or", (items, *_)):
            return _is_sure_to_read(items, variable)
    return any(_is_sure_to_read(argument, variable) for argument in term.arguments)


def unpack_lists(made: Procedure) -> None:
    """Take a list of known length apart at once: `a, b = op.operands`."""
    wanted = [term for step in made.steps for term in read_by(step)]
    picked: dict[Term, dict[int, Term]] = {}
    for term in (*wanted, *made.late_terms()):
        for part in terms.subterms(term):
            match part:
                case Apply(
                    "item", (Var() | Apply("operands") as whole, Const(int(at)))
                ):
                    picked.setdefault(whole, {})[at] = part
    owners = {
        step.value: step.variable
        for step in reversed(made.steps)
        if isinstance(step, Bind) and _is_item(step.value)
    }
    names: dict[Term, Var] = {}

    def take_apart(holder: Var, whole: Term, size: int) -> None:
        hints = ["lhs", "rhs"] if size == 2 else [f"operand_{n}" for n in range(size)]
        targets: list[Var | None] = [None] * size
        made.unpacked[holder] = targets
        for at, item in picked.pop(whole, {}).items():
            target = (
                targets[at] or owners.get(item) or Var(hints[at], VALUE, holder.span)
            )
            targets[at] = names[item] = target

    steps: list[Step] = []
    for step in made.steps:
        steps.append(step)
        match step:
            case Search(variable) if variable.kind.element == VALUE:
                take_apart(variable, variable, 2)
            case Test(Apply("==", (Apply("len", (listed,)), Const(int(size))))):
                read = len(picked.get(listed, ()))
                if isinstance(listed, Apply) and read >= max(2, size / 2):
                    holder = Var("operands", listed.kind, step.span)
                    steps.append(Bind(holder, listed, step.text, step.span))
                    take_apart(holder, listed, size)
    if names:
        made.steps = [
            step
            for step in steps
            if not (isinstance(step, Bind) and _is_item(step.value))
            or names.get(step.value) is not step.variable
        ]
        made.change(
            lambda term: terms.rebuild(
                term, lambda t: names.get(t) if _is_item(t) else None
            )
        )


def _is_item(term: Term) -> bool:
    return isinstance(term, Apply) and term.primitive == "item"


def inline_temporaries(made: Procedure) -> None:
    """Put a small value in the place of a nameless variable that is read once."""
    reads = made.reads()
    late = count_reads(*made.late_terms())
    pinned = {*made.located, *made.unpacked}
    for step in made.steps:
        if isinstance(step, Test) and isinstance(step.found, tuple):
            pinned.update(step.found)
    values: dict[Var, Term] = {}
    steps = []
    for step in made.steps:
        if isinstance(step, Bind) and not (
            step.variable.named or step.variable in pinned
        ):
            variable, value = step.variable, terms.substitute(step.value, values)
            parts = list(terms.subterms(value))
            if len(parts) == 1 or (
                reads[variable] == 1
                and len(parts) <= _LARGEST_INLINED
                and _is_idle(value)
                and not (late[variable] and made.actions and terms.is_volatile(value))
            ):
                values[variable] = value
                continue
        steps.append(step)
    if values:
        made.steps = steps
        made.change(lambda term: terms.substitute(term, values))
