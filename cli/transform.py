"""`regraft transform`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import click

from regraft.cli.job import Job
from regraft.cli.options import IrOptions, RuleOptions, ir_options, rule_options
from regraft.cli.streams import read_input
from regraft.cli.terminal import report
from regraft.runtime import Operation
from regraft.runtime.bridges.syntax import read_source
from regraft.runtime.diagnostics import RegraftError, note


@contextmanager
def _explaining_syntax() -> Iterator[None]:
    """Say what to do when it is a script's custom syntax that xDSL refuses."""
    try:
        yield
    except RegraftError as error:
        first, *others = error.diagnostics
        source = first.place and first.place.source
        refused = first.message.startswith("xDSL cannot read")
        if not (refused and source and "transform." in source.text):
            raise
        hint = note(
            "xDSL reads little of the transform dialect's custom syntax; "
            "give the script in generic form, or use --mlir-opt"
        )
        first = first._replace(notes=(*first.notes, hint))
        raise RegraftError([first, *others]) from None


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
@_explaining_syntax()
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
    job = Job(ir)
    with job.phase("load", "loading the rules"):
        rules = reading.load(rules_path)
        script = None
        if script_path is not None:
            script = read_source(read_input(script_path), ir.mlir_opt)[0]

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
