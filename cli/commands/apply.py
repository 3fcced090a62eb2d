"""`regraft apply`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import click
from click.core import ParameterSource

from regraft import runtime
from regraft.cli.common.job import Job
from regraft.cli.common.options import IrOptions, RuleOptions, ir_options, rule_options
from regraft.cli.common.terminal import report
from regraft.runtime import Diagnostic, Listener, Operation, Rule, place_of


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
    type=click.Choice(["greedy", "conversion", "one-shot"]),
    default="greedy",
    show_default=True,
    help="Apply rules until none matches, or until the IR is legal: "
    "with rollback, or without.",
)
@click.option(
    "--mode",
    type=click.Choice(["partial", "full", "analysis"]),
    default="partial",
    show_default=True,
    help="In a conversion: illegal ops must go, all ops must be legal, "
    "or only report those that could be.",
)
@click.option(
    "--fold",
    type=click.Choice(["before", "after", "never"]),
    default="before",
    show_default=True,
    help="In a conversion: whether folds are tried before patterns, after, or never.",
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
@click.option("--trace", is_flag=True, help="Report each rule that applies.")
@click.option(
    "--why",
    metavar="LINE",
    type=click.IntRange(min=1),
    help="Say why each rule applies or not to the ops at this line of INPUT.",
)
@rule_options
@ir_options
def apply(
    rules_path: str,
    input_path: str,
    group: str | None,
    disable: tuple[str, ...],
    driver: Literal["greedy", "conversion", "one-shot"],
    mode: Literal["partial", "full", "analysis"],
    fold: Literal["before", "after", "never"],
    order: Literal["top-down", "bottom-up"],
    max_iterations: int | None,
    max_rewrites: int | None,
    no_cleanup: bool,
    trace: bool,
    why: int | None,
    reading: RuleOptions,
    ir: IrOptions,
) -> None:
    """Apply rules to MLIR.

    RULES is a .pdll file, or a .py module such as `regraft compile` writes. INPUT is
    an .mlir file, or - for standard input.
    """
    if rules_path == input_path == "-":
        raise click.UsageError("RULES and INPUT cannot both be standard input")
    if driver == "greedy":
        _refuse("--driver greedy; choose conversion or one-shot", "mode", "fold")
    else:
        _refuse(f"--driver {driver}", "order", "max_iterations", "no_cleanup")
    if mode == "analysis":
        _refuse("--mode analysis, which changes nothing", "trace")
    job = Job(ir)
    with job.phase("load", "loading the rules"):
        rules = reading.load(rules_path, group)
    try:
        rules = rules.without(*disable) if disable else rules
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--disable") from None
    rules.check_natives()

    def rewrite(module: Operation) -> Mapping[str, int]:
        shared: dict[str, Any] = {"max_rewrites": max_rewrites, "progress": job.count}
        listener: Listener | None = _Tracer() if trace else None
        if why is not None and why in job.lines:
            from regraft.cli.review.inquiry import Question, Why

            converting = driver != "greedy"
            question = Question(
                why, rules, converting, fold, not no_cleanup, ir.mlir_opt
            )
            listener = Why(question, listener)
            listener.explain(module, job.source)
        if driver == "greedy":
            return runtime.apply_greedy(
                module,
                rules,
                order=order,
                max_iterations=max_iterations,
                cleanup=not no_cleanup,
                listener=listener,
                **shared,
            ).applied
        if mode == "analysis":
            ops = runtime.analyze_conversion(
                module, rules, driver=driver, fold=fold, **shared
            )
            job.report(*map(_legalizable, ops))
            return {}
        convert = (
            runtime.apply_one_shot if driver == "one-shot" else runtime.apply_conversion
        )
        return convert(
            module, rules, mode=mode, fold=fold, listener=listener, **shared
        ).applied

    job.run(input_path, rewrite)


def _legalizable(op: Operation) -> Diagnostic:
    return Diagnostic("remark", f"op '{op.name}' is legalizable", place_of(op.location))


def _refuse(setting: str, *names: str) -> None:
    """Make it a usage error to give one of the named options along with `setting`."""
    context = click.get_current_context()
    for name in names:
        if context.get_parameter_source(name) is not ParameterSource.DEFAULT:
            option = f"--{name.replace('_', '-')}"
            raise click.UsageError(f"{option} does not go with {setting}")
