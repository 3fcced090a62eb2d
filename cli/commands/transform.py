"""`regraft transform`."""

from __future__ import annotations

from collections.abc import Mapping

import click

from regraft.cli.common.job import Job
from regraft.cli.common.options import IrOptions, RuleOptions, ir_options, rule_options
from regraft.cli.common.streams import read_input
from regraft.cli.common.terminal import report
from regraft.runtime import Operation
from regraft.runtime.bridges.syntax import read_source
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError, note


class _ScriptJob(Job):
    """Its input may hold a script."""

    def report(self, *diagnostics: Diagnostic) -> None:
        super().report(*map(_explain_syntax, diagnostics))


def _explain_syntax(fault: Diagnostic) -> Diagnostic:
    """Say what to do when it is a script's custom syntax that xDSL refuses."""
    source = fault.place and fault.place.source
    refused = fault.message.startswith("xDSL cannot read")
    if not (refused and source and "transform." in source.text):
        return fault
    hint = note(
        "xDSL reads little of the transform dialect's custom syntax; "
        "give the script in generic form, or use --mlir-opt"
    )
    return fault._replace(notes=(*fault.notes, hint))


@click.command()
@click.argument("rules_path", metavar="RULES")
@click.argument("input_path", metavar="INPUT")
@click.option(
    "--script",
    "script_path",
    metavar="FILE",
    help="Take the named sequences from this file, not from INPUT.",
)
@click.option(
    "--entry-point",
    metavar="NAME",
    help="The named sequence or transform op to run. "
    "By default __transform_main, or else the one op called *.main.",
)
@rule_options
@ir_options
def transform(
    rules_path: str,
    input_path: str,
    script_path: str | None,
    entry_point: str | None,
    reading: RuleOptions,
    ir: IrOptions,
) -> None:
    """Run a transform op or an MLIR transform script.

    RULES is a .pdll file, or a .py module such as `regraft compile` writes. INPUT is
    an .mlir file, or - for standard input. A script may call the rules' transform ops.
    """
    from regraft.runtime import run_transform

    if [rules_path, input_path, script_path].count("-") > 1:
        raise click.UsageError("only one of the files can be standard input")
    job = _ScriptJob(ir)
    with job.phase("load", "loading the rules"):
        rules = reading.load(rules_path)
        script = None
        if script_path is not None:
            try:
                script = read_source(read_input(script_path), ir.mlir_opt)[0]
            except RegraftError as error:
                raise RegraftError(map(_explain_syntax, error.diagnostics)) from None

    def rewrite(module: Operation) -> Mapping[str, int]:
        return run_transform(
            module,
            rules,
            script=script,
            entry_point=entry_point,
            on_remark=job.report,
            on_print=lambda text: report(text.rstrip("\n")),
            progress=job.count,
        ).applied

    job.run(input_path, rewrite)
