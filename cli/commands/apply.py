"""`regraft apply`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import click

from regraft import runtime
from regraft.cli.common.driving import (
    Tracer,
    choice_options,
    driver_options,
    refuse_foreign_options,
    trace_option,
    why_option,
)
from regraft.cli.common.idle import ignored_by_greedy, nothing_chosen
from regraft.cli.common.job import Job, ModuleChange
from regraft.cli.common.options import (
    IrCommand,
    IrOptions,
    ReaderOptions,
    RuleOptions,
    ir_options,
    reader_options,
    rule_options,
)
from regraft.cli.common.terminal import report
from regraft.codegen.project import project_of
from regraft.runtime import Diagnostic, Listener, Operation, place_of
from regraft.runtime.drivers.table import DRIVERS
from regraft.runtime.rewrite.listener import joined


@click.command(cls=IrCommand)
@click.argument("rules_path", metavar="RULES")
@click.argument("input_path", metavar="INPUT")
@choice_options
@driver_options(analysis=True)
@trace_option
@why_option
@rule_options
@reader_options
@ir_options
def apply(
    rules_path: str,
    input_path: str,
    group: str | None,
    disable: tuple[str, ...],
    driver: str,
    trace: bool,
    why: int | None,
    reading: RuleOptions,
    syntax: ReaderOptions,
    ir: IrOptions,
    **options: Any,
) -> None:
    """Apply rules to MLIR.

    RULES is a .pdll file, or a .py module such as `regraft compile` writes. INPUT is
    MLIR text or bytecode, or - for standard input.
    """
    if rules_path == input_path == "-":
        raise click.UsageError("RULES and INPUT cannot both be standard input")
    chosen, analysis = DRIVERS[driver], options["mode"] == "analysis"
    refuse_foreign_options(chosen)
    if analysis and trace:
        problem = "--trace does not go with --mode analysis, which changes nothing"
        raise click.UsageError(problem)
    project = project_of(rules_path)
    job = Job(ir, syntax.reader(project))
    if ir.diff:
        from regraft.cli.review.diff import Diff

        job.named_output = Diff
    with job.phase("load", "loading the rules"):
        rules, loaded = reading.load(rules_path, project, job.written, group)
    try:
        rules = rules.without(*disable) if disable else rules
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--disable") from None
    rules.check_natives()
    if group is None:
        report(*nothing_chosen(loaded, "--rules", "`regraft transform`"))
    if not chosen.converts:
        report(*ignored_by_greedy(rules, "--driver conversion"))

    def rewrite(module: Operation, verifier: Listener | None) -> Mapping[str, int]:
        keywords: dict[str, Any] = {**chosen.own(options), "progress": job.count}
        inquirer = None
        if why is not None and why in job.lines:
            from regraft.cli.review.inquiry import Question
            from regraft.cli.review.why import Why

            question = Question.of(rules, chosen, options)
            inquirer = Why(module, job.source, why, job.reader)
            inquirer.before(question)
        listener = joined(inquirer, Tracer() if trace else None, verifier)
        if analysis:
            del keywords["mode"]
            keywords["driver"] = driver
            ops = runtime.analyze_conversion(module, rules, **keywords)
            job.report(*map(_legalizable, ops))
            return {}
        if driver == "conversion":
            from regraft.runtime.drivers.conversion.driver import Expendable

            # No IR is printed after an error, so memory is not spent on restoring it.
            keywords["transaction"] = Expendable()
        result = chosen.load()(module, rules, listener=listener, **keywords)
        if inquirer:
            inquirer.after(question)
        return result.applied

    converts = chosen.converts or rules.type_conversions()
    job.run(input_path, ModuleChange(rewrite, rules, always_valid=not converts))


def _legalizable(op: Operation) -> Diagnostic:
    return Diagnostic("remark", f"op '{op.name}' is legalizable", place_of(op.location))
