"""Goes through the cases of one rule that start from one type."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from regraft.dsl.model.program import Program
from regraft.dsl.model.rules import Rule
from regraft.dsl.prover.arith import flag
from regraft.dsl.prover.attributes import FLAG_NAMES, Guess, Overlooked
from regraft.dsl.prover.confirming import confirm
from regraft.dsl.prover.examples import Writer
from regraft.dsl.prover.graph import nodes_behind
from regraft.dsl.prover.logic import (
    TooHard,
    Truth,
    Unmodelled,
    both,
    every,
    negation,
)
from regraft.dsl.prover.matching import Subject
from regraft.dsl.prover.paths import NoSuchCase, Path
from regraft.dsl.prover.refinement import LOOSE_FLAGS, Comparison, Execution
from regraft.dsl.prover.rewriting import Change, Rewriting
from regraft.dsl.prover.solver import Guarded, Model, Solver, holds_in
from regraft.dsl.prover.spaces import Space
from regraft.dsl.prover.verdicts import Counterexample, Findings
from regraft.runtime import functions as fn
from regraft.runtime.ir.types import Type
from regraft.runtime.rewrite.rules import Undefined
from regraft.runtime.rewrite.ruleset import RuleSet

MAX_CASES = 20_000
"""The most cases to try for one rule and one type of its root."""
_EXPLAINED_CASES = 64
_MOST_GUESSES = 32

Compiler = Callable[[Program, Rule], RuleSet]
"""Gives the generated form of one rule, with the program's materializers."""


class Task(NamedTuple):
    program: Program
    rule: Rule
    space: Space
    first: Type


class _TimedOut(Exception):
    pass


class Trial:
    def __init__(self, task: Task, solver: Solver, compiler: Compiler) -> None:
        self._task, self._solver, self._compiler = task, solver, compiler
        self._learned: list[Guess] = []

    def run(self) -> Findings:
        while len(self._learned) <= _MOST_GUESSES:
            try:
                return self._try_all()
            except Overlooked as overlooked:
                self._learned.append(overlooked.guess)
        return Findings(reason="it compares an attribute with too many computed ones")

    def _try_all(self) -> Findings:
        found = self._found = Findings()
        self._dead: list[Path] = []
        # The kinds of case that timed out. More cases of those kinds would time out too.
        self._slow: set[tuple[str, ...]] = set()
        for count, subject in enumerate(self._subjects()):
            if count == MAX_CASES:
                found.reason = found.reason or f"it has more than {MAX_CASES:,} cases"
                break
            self._try(subject)
            found.guessed |= subject.path.guessed
            if found.counterexample:
                break
        if not found.proved:
            self._dead.sort(key=lambda path: -path.step)
            found.furthest = max(
                map(self._end_of, self._dead[:_EXPLAINED_CASES]), default=-1
            )
        return found

    def _subjects(self) -> Iterator[Subject]:
        """A subject for each case.

        The caller must try each before it asks for the next, because the choices made in
        one case decide which case comes next.
        """
        program, rule, space, _ = self._task
        for like in space.shapes:
            path: Path | None = Path(self._solver)
            while path:
                yield Subject(path, program, rule, space.elements, like, self._learned)
                path = path.following()

    def _try(self, subject: Subject) -> None:
        path, found = subject.path, self._found
        rewriting = Rewriting(subject)
        try:
            change = rewriting.apply(subject.root(self._task.first))
            if self._kind(subject) not in self._slow:
                self._judge(rewriting, change)
        except (Undefined, NoSuchCase):
            if subject.nodes and not found.proved:
                self._dead.append(path)
        except Unmodelled as error:
            if not found.reason and not self._solver.is_impossible(path.condition):
                found.reason = str(error)
        except (TooHard, _TimedOut):
            self._slow.add(self._kind(subject))
            found.timed_out.add(self._kind(subject)[0])

    def _types(self, subject: Subject) -> list[Type]:
        return [t for t in self._task.space.elements if t in subject.free] or [
            self._task.first
        ]

    def _kind(self, subject: Subject) -> tuple[str, ...]:
        """What similar cases share: the widest type, and the names of the ops."""
        widest = max(reversed(self._types(subject)), key=fn.width)
        return str(widest), *sorted(node.name for node in subject.nodes)

    def _solve(self, query: Truth, guarded: Guarded | None = None) -> Model | None:
        answer, model = self._solver.check(query, guarded)
        if answer == "timeout":
            raise _TimedOut
        return model

    def _judge(self, rewriting: Rewriting, change: Change) -> None:
        subject, found = rewriting.subject, self._found
        comparison, violation = _compare(subject, change)
        applies, names = subject.path.condition, set(map(str, self._types(subject)))
        if not names <= found.proved and self._solve(applies) is None:
            raise NoSuchCase
        for test, reason in comparison.doubts(change.root):
            if self._solve(both(applies, test)) is not None:
                found.reason = found.reason or reason
        meant = every(node.meant for node in change.built)
        broken = both(applies, meant, violation)
        if self._solve(broken, _guarded(subject)) is None:
            found.proved |= names
        elif opaque := next((node for node in subject.nodes if node.opaque), None):
            reason = f"'{opaque.name}' has no semantics for some of its values"
            found.reason = found.reason or reason
        elif (
            comparison.fault
            and found.proved
            and fn.is_shaped(change.root.results[0].type)
        ):
            found.shaped_fault = found.shaped_fault or comparison.fault
        else:
            self._refute(rewriting, change, comparison, broken)

    def _refute(
        self,
        rewriting: Rewriting,
        change: Change,
        comparison: Comparison,
        broken: Truth,
    ) -> None:
        subject, found = rewriting.subject, self._found
        broken = both(broken, comparison.is_strict())
        model = self._solve(broken, _guarded(subject))
        if model is None:
            flags = ", ".join(LOOSE_FLAGS)
            found.reason = (
                found.reason or f"it relies on a flag that is not modelled: {flags}"
            )
            return
        model = self._plainest(broken, model, comparison)
        example = Writer(subject, change, comparison.run, model).example()
        rules = self._compiler(subject.program, subject.rule)
        if results := confirm(example, rules, rewriting):
            types = tuple(map(str, self._types(subject)))
            shape = change.root.results[0].type
            lines = [f"each element of {shape}:"] * fn.is_shaped(shape) + example.lines
            found.counterexample = Counterexample(
                types, (*lines, *results), example.text
            )
        elif not found.reason:
            found.reason = (
                "the solver found a fault that running the rule does not show"
            )

    def _plainest(self, broken: Truth, model: Model, comparison: Comparison) -> Model:
        """A model of `broken` with as little poison and as few flags as possible."""
        flags = [name for names in FLAG_NAMES.values() for name in names]
        extras = [datum.poison for datum in comparison.run.inputs.values()]
        for node in comparison.before:
            extras += [flag(node, name) for name in flags]
            extras += [slot.present for slot in node.slots.values()]
        for extra in (extra for extra in extras if not isinstance(extra, bool)):
            without = both(broken, negation(extra))
            if holds_in(model, extra):
                answer, plainer = self._solver.check(without)
                if answer == "timeout":
                    break
                if answer == "unsat":
                    continue
                model = plainer
            broken = without
        return model

    def _end_of(self, path: Path) -> int:
        """The first step that no input gets past."""
        facts: list[Truth] = []
        for step, fact in path.facts:
            facts.append(fact)
            if self._solver.is_impossible(every(facts)):
                return step
        return path.step


def _compare(subject: Subject, change: Change) -> tuple[Comparison, Truth]:
    """Compares the old ops with the new, and gives the condition for a wrong result."""

    def attempt() -> tuple[Comparison, Truth]:
        subject.recount_uses()
        pairs = [
            (old, new)
            for old, new in zip(change.root.results, change.results, strict=True)
            if new is not None and (old.uses != "none" or old.type is not new.type)
        ]
        made = Comparison(Execution(subject.path), subject.nodes, change.built, pairs)
        return made, made.violation()

    comparison, violation = attempt()
    choosers = set(comparison.choosers()) - {change.root}
    if not choosers:
        return comparison, violation
    # An op that is matched twice makes its free choices only once, so it matters which of
    # the matched ops are the same op.
    inner = [node for node in subject.nodes if node is not change.root]
    subject.settle_sharing([n for n in inner if choosers & {*nodes_behind(n.results)}])
    return attempt()


def _guarded(subject: Subject) -> Guarded | None:
    constants = [node.number.bits for node in subject.nodes if node.number]
    return Guarded(subject.path.condition, constants) if constants else None
