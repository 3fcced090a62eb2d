"""One run of `regraft verify`: which rules it takes, and what it prints."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

import click

from regraft.cli.common.options import RuleOptions
from regraft.cli.common.streams import open_output, read_input
from regraft.cli.common.terminal import progress, report
from regraft.codegen.compiling import check_source
from regraft.codegen.linking import code_of
from regraft.codegen.modules import run_code
from regraft.codegen.project import project_of
from regraft.dsl.model.program import Program
from regraft.dsl.model.rules import Rule, RuleGroup
from regraft.dsl.prover import pool, proving, spaces
from regraft.dsl.prover.verdicts import Verdict
from regraft.runtime.ir.types import Type
from regraft.runtime.rewrite.ruleset import RuleSet
from regraft.runtime.support.diagnostics import RegraftError, did_you_mean
from regraft.runtime.support.files import write_file
from regraft.runtime.text import parse_type


def compile_alone(program: Program, rule: Rule) -> RuleSet:
    """The generated code of one rule."""
    alone = replace(program, groups=(RuleGroup("", (rule,)),), transforms=())
    rules: RuleSet = run_code(code_of(alone), program.source.name).RULES
    return rules


@dataclass
class ProofRun:
    reading: RuleOptions
    strict: bool
    timeout: float
    group: str | None
    only: tuple[str, ...]
    disable: tuple[str, ...]
    std: bool
    types: str | None
    counterexamples: str | None
    jobs: int | None
    _verdicts: list[Verdict] = field(default_factory=list)
    _files: Counter[str] = field(default_factory=Counter)

    def run(self, paths: Sequence[str]) -> int:
        types = (
            None if self.types is None else [*map(_parse_type, self.types.split(","))]
        )
        with progress("checking the rules"):
            programs = [self._check(path) for path in paths]
        report(
            *dict.fromkeys(str(d) for program in programs for d in program.diagnostics)
        )
        self._check_names(programs)
        chosen = [(program, self._choose(program)) for program in programs]
        total = sum(len(rules) for _, rules in chosen)
        jobs = self.jobs or pool.cores()
        with progress("verifying", lambda: f"{len(self._verdicts)} of {total} rules"):
            for program, rules in chosen:
                verdicts = proving.verify(
                    program,
                    rules,
                    compile_alone,
                    types=types,
                    timeout=self.timeout,
                    jobs=jobs,
                )
                with closing(verdicts):
                    for verdict in verdicts:
                        self._show(verdict)
        return self._finish()

    def _check(self, path: str) -> Program:
        settings = self.reading.settings(project_of(path))
        return check_source(read_input(path), settings, to_run=False)

    def _check_names(self, programs: Sequence[Program]) -> None:
        groups = {group.name for program in programs for group in program.groups} - {""}
        if self.group is not None and self.group not in groups:
            message = (
                f"there is no group '{self.group}'{did_you_mean(self.group, groups)}"
            )
            raise click.BadParameter(message, param_hint="--rules")
        known = {
            name
            for p in programs
            for rule in self._in_group(p)
            for name in _names(rule)
        }
        for option, names in (("--only", self.only), ("--disable", self.disable)):
            for name in names:
                if name not in known:
                    message = f"no rule is called '{name}'{did_you_mean(name, known)}"
                    raise click.BadParameter(message, param_hint=option)

    def _in_group(self, program: Program) -> list[Rule]:
        """The patterns and folds, in the order of their lines."""
        groups = [g for g in program.groups if self.group in (None, g.name)]
        rules = dict.fromkeys(rule for group in groups for rule in group.rules)
        return [
            r for r in program.written if r in rules and r.role in ("pattern", "fold")
        ]

    def _choose(self, program: Program) -> list[Rule]:
        rules = self._in_group(program)
        if self.only:
            rules = [rule for rule in rules if not _names(rule).isdisjoint(self.only)]
        elif not self.std:
            rules = [rule for rule in rules if not _is_standard(program, rule)] or rules
        return [rule for rule in rules if _names(rule).isdisjoint(self.disable)]

    def _show(self, verdict: Verdict) -> None:
        self._verdicts.append(verdict)
        text, found = f"{verdict}\n", verdict.counterexample
        if found and self.counterexamples == "-":
            text += found.text
        elif found and self.counterexamples:
            os.makedirs(self.counterexamples, exist_ok=True)
            path = os.path.join(self.counterexamples, self._file_name(verdict.rule))
            write_file(path, found.file.encode())
        # This also clears the line of progress.
        report(*verdict.warnings)
        with open_output("-") as output:
            output.write(text.encode(errors="surrogateescape"))

    def _file_name(self, rule: Rule) -> str:
        """A new file name for a counterexample. It is numbered if rules share a name."""
        stem = "-".join(re.findall(r"[\w.]+", rule.name))
        self._files[stem] += 1
        return (
            f"{stem}.mlir"
            if self._files[stem] == 1
            else f"{stem}.{self._files[stem]}.mlir"
        )

    def _finish(self) -> int:
        counts = Counter(verdict.word for verdict in self._verdicts)
        late = sum(bool(verdict.timed_out) for verdict in self._verdicts)
        parts = [f"{count} {word}" for word, count in sorted(counts.items())]
        if not parts:
            report("there is no pattern or fold to verify")
        elif len(self._verdicts) > 1:
            report(", ".join(parts) + (f"; {late} with a time-out" if late else ""))
        return bool(counts["refuted"] or (self.strict and (counts["unknown"] or late)))


def _names(rule: Rule) -> set[str]:
    return {rule.name, rule.name.partition("[")[0]}


def _is_standard(program: Program, rule: Rule) -> bool:
    return program.labels[rule.span.source].startswith("std/")


def _parse_type(text: str) -> Type:
    try:
        if spaces.is_modelled(type := parse_type(text.strip())):
            return type
    except RegraftError:
        pass
    message = f"'{text}' is not one of i1 to i1024, index, f16, bf16, f32 and f64"
    raise click.BadParameter(message, param_hint="--types")
