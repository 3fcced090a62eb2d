"""`regraft transform`."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import click

from regraft.cli.common.driving import Tracer, script_options, trace_option, why_option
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
from regraft.cli.common.overwriting import spare
from regraft.cli.common.streams import read_ir_input
from regraft.cli.common.terminal import report
from regraft.codegen.project import project_of
from regraft.runtime import Listener, Operation
from regraft.runtime.rewrite.listener import joined
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError, note
from regraft.runtime.text import print_ir
from regraft.runtime.text.file_module import FileModule


class _ScriptJob(Job):
    """A job whose input may hold a script, so its syntax errors get a hint."""

    def report(self, *diagnostics: Diagnostic) -> None:
        super().report(*map(_explain_syntax, diagnostics))


def _explain_syntax(fault: Diagnostic) -> Diagnostic:
    """Add a hint if xDSL cannot read a file that seems to hold a transform script."""
    source = fault.place and fault.place.source
    refused = fault.message.startswith("xDSL cannot read")
    if not (refused and source and "transform." in source.text):
        return fault
    hint = note("xDSL reads little of the transform dialect's custom syntax")
    return fault._replace(notes=(hint, *fault.notes))


@click.command(cls=IrCommand)
@click.argument("rules_path", metavar="RULES")
@click.argument("input_path", metavar="INPUT")
@script_options
@trace_option
@why_option
@click.option(
    "--print-ir-after-all",
    is_flag=True,
    help="Print the IR to standard error after each step that edits it or applies rules.",
)
@rule_options
@reader_options
@ir_options
def transform(
    rules_path: str,
    input_path: str,
    script_path: str | None,
    entry_point: str | None,
    trace: bool,
    why: int | None,
    print_ir_after_all: bool,
    reading: RuleOptions,
    syntax: ReaderOptions,
    ir: IrOptions,
) -> None:
    """Run a transform op or an MLIR transform script.

    RULES is a .pdll file, or a .py module such as `regraft compile` writes. INPUT is
    MLIR text or bytecode, or - for standard input. A script may call the rules'
    transform ops.
    """
    from regraft.cli.review.pipeline import Pipeline, Steps
    from regraft.runtime import run_transform
    from regraft.runtime.transform.watching import Watcher, watched_by

    if [rules_path, input_path, script_path].count("-") > 1:
        raise click.UsageError("only one of the files can be standard input")
    project = project_of(rules_path)
    job = _ScriptJob(ir, syntax.reader(project))
    if ir.diff:
        from regraft.cli.review.diff import Diff

        job.named_output = Diff
    if script_path != input_path:
        spare(job.written, [script_path], "the script")
    with job.phase("load", "loading the rules"):
        rules, _ = reading.load(rules_path, project, job.written)
        script = None
        if script_path is not None:
            try:
                script = job.reader.read(read_ir_input(script_path))[0]
            except RegraftError as error:
                raise RegraftError(map(_explain_syntax, error.diagnostics)) from None

    steps: Steps = {}

    def rewrite(module: Operation, verifier: Listener | None) -> Mapping[str, int]:
        inquirer = None
        if why is not None and why in job.lines:
            from regraft.cli.review.why import Why

            inquirer = Why(module, job.source, why, job.reader)
        printer = partial(_dump, module, job, ir) if print_ir_after_all else None
        follows = printer or inquirer or ir.stats
        with watched_by(Pipeline(steps, printer, inquirer) if follows else Watcher()):
            result = run_transform(
                module,
                rules,
                script=script,
                entry_point=entry_point,
                on_remark=job.report,
                on_print=lambda text: report(text.rstrip("\n")),
                listener=joined(inquirer, Tracer() if trace else None, verifier),
                progress=job.count,
            )
        if inquirer:
            inquirer.after_steps()
        return result.applied

    job.more_figures = lambda: {"steps": [step.figures() for step in steps.values()]}
    job.run(input_path, ModuleChange(rewrite, rules))


def _dump(module: Operation, job: Job, ir: IrOptions) -> str:
    """The IR between two steps. It may be invalid, and then has only generic form."""
    if isinstance(module, FileModule) and module.bridge and not ir.generic:
        with suppress(RegraftError):
            return job.reader.print_custom(module, ir.print_locations)
    return print_ir(module, locations=ir.print_locations)
