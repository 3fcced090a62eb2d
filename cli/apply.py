"""`regraft apply`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

import click

from regraft.cli.job import Job
from regraft.cli.options import IrOptions, RuleOptions, ir_options, rule_options
from regraft.cli.terminal import report
from regraft.runtime import Listener, Operation, Rule, apply_greedy, place_of


class _Tracer(Listener):
    """Prints a line for each rule that applies."""

    def rule_applied(self, rule: Rule, op: Operation) -> None:
        place, written = place_of(op.location), rule.place()
        where = f"{place}: " if place else ""
        origin = f" ({written})" if written else ""
        report(f"{where}remark: applied {rule.name}{origin} to '{op.name}'")


@click.command()
@click.argument("rules_path", metavar="RULES")
@click.argument("input_path", metavar="INPUT")
@click.option(
    "--rules",
    "group",
    metavar="GROUP",
    help="Apply this `Rules` group, not the file's top level.",
)
@click.option(
    "--disable",
    metavar="RULE",
    multiple=True,
    help="Leave out a rule. May be repeated.",
)
@click.option(
    "--driver",
    type=click.Choice(["greedy"]),
    default="greedy",
    expose_value=False,
    help="How the rules are applied.",
)
@click.option(
    "--order",
    type=click.Choice(["top-down", "bottom-up"]),
    default="top-down",
    show_default=True,
    help="The order in which a sweep starts on the ops.",
)
@click.option(
    "--max-iterations",
    metavar="N",
    type=click.IntRange(min=1),
    help="Stop after N sweeps, without an error.",
)
@click.option(
    "--max-rewrites",
    metavar="N",
    type=click.IntRange(min=0),
    help="Fail past N rewrites. The default grows with the IR.",
)
@click.option(
    "--no-cleanup",
    is_flag=True,
    help="Keep dead ops, unreachable blocks and equal constants.",
)
@click.option("--trace", is_flag=True, help="Report each rule as it applies.")
@rule_options
@ir_options
def apply(
    rules_path: str,
    input_path: str,
    group: str | None,
    disable: tuple[str, ...],
    order: Literal["top-down", "bottom-up"],
    max_iterations: int | None,
    max_rewrites: int | None,
    no_cleanup: bool,
    trace: bool,
    reading: RuleOptions,
    ir: IrOptions,
) -> None:
    """Apply rules to MLIR.

    RULES is a .pdll file, or a .py module such as `regraft compile` writes. INPUT is
    an .mlir file, or - for standard input.
    """
    if rules_path == input_path == "-":
        raise click.UsageError("RULES and INPUT cannot both be standard input")
    job = Job(ir)
    with job.phase("load", "loading the rules"):
        rules = reading.load(rules_path, group)
    try:
        rules = rules.without(*disable) if disable else rules
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--disable") from None
    rules.check_natives()

    def rewrite(module: Operation) -> Mapping[str, int]:
        return apply_greedy(
            module,
            rules,
            order=order,
            max_iterations=max_iterations,
            max_rewrites=max_rewrites,
            cleanup=not no_cleanup,
            listener=_Tracer() if trace else None,
            progress=job.count,
        ).applied

    job.run(input_path, rewrite)
