"""Checked transform ops, as plain data. A body is a list of steps, run in order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from regraft.dsl.model.kinds import Kind
from regraft.dsl.model.rules import Bind, Function, Native, Test
from regraft.dsl.model.terms import Call, Term, Var, subterms
from regraft.dsl.model.walking import terms_of
from regraft.dsl.syntax.tree import Span

Keywords = tuple[tuple[str, Term], ...]


@dataclass(frozen=True)
class Invoke:
    """A call of another transform op, or of the interpreter's step called `callee`."""

    callee: Transform | str
    arguments: tuple[Term, ...]
    results: tuple[Var, ...]
    span: Span
    keywords: Keywords = ()


@dataclass(frozen=True)
class Find:
    """`test` calls a predicate, whose first argument stands for each op in turn."""

    result: Var
    handle: Term
    names: tuple[str, ...]
    test: Call | None
    span: Span


@dataclass(frozen=True)
class ApplyRules:
    """The default group has no name."""

    group: str
    handle: Term
    keywords: Keywords
    span: Span


@dataclass(frozen=True)
class Loop:
    variable: Var
    handle: Term
    consumes: bool
    body: tuple[TransformStep, ...]
    span: Span


@dataclass(frozen=True)
class Attempt:
    body: tuple[TransformStep, ...]
    otherwise: tuple[TransformStep, ...]
    span: Span


TransformStep = Invoke | Find | ApplyRules | Loop | Attempt | Bind | Test


@dataclass(frozen=True, eq=False)
class Transform:
    """`repeats` says when consumed handles may overlap. `native` takes no `steps`."""

    name: str
    span: Span
    doc: str
    parameters: tuple[Var, ...]
    consumed: frozenset[Var]
    results: tuple[Kind, ...]
    modifies_payload: bool
    repeats: Term | None
    steps: tuple[TransformStep, ...] = ()
    returned: tuple[Term, ...] = ()
    native: Native | None = None

    @property
    def callees(self) -> list[Function | Native]:
        """What its own expressions and its native body call."""
        read = [term for step in all_steps(self.steps) for term in read_by(step)]
        read += [self.repeats] if self.repeats else []
        called = (p.callee for t in read for p in subterms(t) if isinstance(p, Call))
        found = [callee for callee in called if isinstance(callee, Function | Native)]
        return [*found, self.native] if self.native else found


def all_steps(steps: Sequence[TransformStep]) -> Iterator[TransformStep]:
    """`steps` and those inside them, in the order written."""
    for step in steps:
        yield step
        if isinstance(step, Loop | Attempt):
            yield from all_steps(step.body)
        if isinstance(step, Attempt):
            yield from all_steps(step.otherwise)


def read_by(step: TransformStep) -> list[Term]:
    """The terms that a step itself reads."""
    match step:
        case Invoke():
            return [*step.arguments, *(term for _, term in step.keywords)]
        case Find():
            return [step.handle, step.test] if step.test else [step.handle]
        case ApplyRules():
            return [step.handle, *(term for _, term in step.keywords)]
        case Loop():
            return [step.handle]
        case Attempt():
            return []
        case _:
            return terms_of(step)
