"""The options that choose rules and a driver or a transform, and that follow a run."""

from __future__ import annotations

from typing import Any

import click
from click.core import ParameterSource

from regraft.cli.common.options import Command, Decorator, single_option
from regraft.cli.common.terminal import report
from regraft.runtime import Listener, Operation, Rule, place_of
from regraft.runtime.drivers.table import DRIVER, OPTIONS, Driver, Option


class Tracer(Listener):
    """Prints a line for each rule that applies."""

    def rule_applied(self, rule: Rule, op: Operation) -> None:
        place, written = place_of(op.location), rule.place()
        where = f"{place}: " if place else ""
        origin = f" ({written})" if written else ""
        report(f"{where}remark: applied {rule.name}{origin} to '{op.name}'")


trace_option = click.option(
    "--trace", is_flag=True, help="Report each rule that applies."
)
why_option = click.option(
    "--why",
    metavar="LINE",
    type=click.IntRange(min=1),
    help="Say why each rule does or does not apply to the ops at this line of INPUT.",
)


def choice_options(command: Command) -> Command:
    """Add `--rules` and `--disable`."""
    group = single_option(
        "--rules",
        "group",
        metavar="GROUP",
        help="Apply this `Rules` group, not the file's top level.",
    )
    disable = click.option(
        "--disable",
        metavar="RULE",
        multiple=True,
        help="Leave out a rule. May be repeated.",
    )
    return group(disable(command))


def script_options(command: Command) -> Command:
    """Add `--script` and `--entry-point`."""
    script = single_option(
        "--script",
        "script_path",
        metavar="FILE",
        help="Take the named sequences from this file, not from INPUT.",
    )
    entry_point = single_option(
        "--entry-point",
        metavar="NAME",
        help="The named sequence or transform op to run. "
        "By default __transform_main, or else the one op called *.main.",
    )
    return script(entry_point(command))


def driver_options(*, analysis: bool) -> Decorator:
    """Adds `--driver`, and a flag for each option of a driver.

    An `analysis` gives a list of ops and no IR, so not every command offers that mode.
    """
    mode = OPTIONS["mode"]
    if analysis:
        mode = mode._replace(
            choices=(*mode.choices, "analysis"),
            help=f"{mode.help} An analysis only reports the ops that could be made legal.",
        )

    def decorate(command: Command) -> Command:
        for option in reversed([DRIVER, *(OPTIONS | {"mode": mode}).values()]):
            add = click.option(
                option.flag, option.name, help=option.help, **_form(option)
            )
            command = add(command)
        return command

    return decorate


def _form(option: Option) -> dict[str, Any]:
    """The arguments that tell click how to parse `option`."""
    if option.is_switch:
        return {
            "is_flag": True,
            "callback": lambda _context, _flag, given: given != option.default,
        }
    if option.choices:
        kind = click.Choice(option.choices)
        return {"type": kind, "default": option.default, "show_default": True}
    return {
        "type": click.IntRange(min=option.least),
        "default": option.default,
        "metavar": "N",
    }


def refuse_foreign_options(chosen: Driver) -> None:
    """It is a usage error to give an option of another driver."""
    for name, option in OPTIONS.items():
        if not chosen.takes(name) and is_given(name):
            hint = "" if chosen.converts else f"; choose {' or '.join(option.drivers)}"
            problem = f"{option.flag} does not go with --driver {chosen.name}{hint}"
            raise click.UsageError(problem)


def is_given(name: str) -> bool:
    source = click.get_current_context().get_parameter_source(name)
    return source is not ParameterSource.DEFAULT
