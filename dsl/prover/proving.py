"""Verifies rules on every core, and gives their verdicts in order."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import closing

import z3

from regraft.dsl.model.program import Program
from regraft.dsl.model.rules import Native, Rule
from regraft.dsl.model.terms import Call
from regraft.dsl.model.walking import parts_of
from regraft.dsl.prover.cases import Compiler, Task, Trial
from regraft.dsl.prover.pool import Death, run_jobs
from regraft.dsl.prover.solver import Solver
from regraft.dsl.prover.spaces import space_of
from regraft.dsl.prover.verdicts import Findings, Verdict, conclude
from regraft.dsl.syntax.nesting import room_to_recurse
from regraft.runtime.ir.types import I1, Type

MAX_MEGABYTES = 2048
"""The memory that z3 may use in each process."""


def verify(
    program: Program,
    rules: Sequence[Rule],
    compiler: Compiler,
    *,
    types: Sequence[Type] | None,
    timeout: float,
    jobs: int,
) -> Generator[Verdict, None, None]:
    """The verdict for each rule, in order. Closing the generator stops the work."""
    spaces = {rule: space_of(program, rule, types) for rule in rules}
    obstacles = {rule: _obstacle(program, rule) for rule in rules}
    # A counterexample at `i1` is the hardest to read, so the second type is tried first.
    tasks = [
        Task(program, rule, space, first)
        for rule, space in spaces.items()
        if not obstacles[rule]
        for first in _second_first(space.elements)
    ]
    numbers: dict[Rule, list[int]] = {rule: [] for rule in rules}
    for number, task in enumerate(tasks):
        numbers[task.rule].append(number)
    done: dict[int, Findings] = {}
    refuted: set[Rule] = set()

    def work(number: int) -> Findings:
        z3.set_param("memory_max_size", MAX_MEGABYTES)
        with room_to_recurse():
            return Trial(
                tasks[number], Solver(timeout, expendable=True), compiler
            ).run()

    wanted = (n for n, task in enumerate(tasks) if task.rule not in refuted)
    with closing(run_jobs(work, wanted, jobs)) as results:
        for rule in rules:
            findings = [Findings(reason=obstacles[rule])]
            for number in numbers[rule]:
                while number not in done:
                    finished, result = next(results)
                    done[finished] = _findings(tasks[finished], result)
                    if done[finished].counterexample:
                        refuted.add(tasks[finished].rule)
                findings.append(done[number])
                if done[number].counterexample:
                    break
            yield conclude(rule, list(map(str, spaces[rule].elements)), findings)


def _second_first(elements: Sequence[Type]) -> list[Type]:
    return [*elements[1::-1], *elements[2:]] if elements[0] is I1 else list(elements)


def _findings(task: Task, result: Findings | Death) -> Findings:
    if isinstance(result, Findings):
        return result
    if result.alarm or "out of memory" in result.cause:
        return Findings(timed_out={str(task.first)})
    return Findings(reason=f"the prover failed: {result.cause}")


def _obstacle(program: Program, rule: Rule) -> str:
    """Why no case of the rule can be tried, or an empty string if some can."""
    for part in parts_of([rule]):
        if isinstance(part, Call) and isinstance(part.callee, Native):
            return f"'{part.callee.name}' is native"
    for group in program.groups:
        if rule in group.rules and any(r.role == "conversion" for r in group.rules):
            return "its group converts types"
    return ""
