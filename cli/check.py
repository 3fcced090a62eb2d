"""`regraft check`."""

from __future__ import annotations

import click

from regraft.cli.options import RuleOptions, rule_options
from regraft.cli.streams import read_input
from regraft.cli.terminal import progress, report
from regraft.codegen.compiling import check_source
from regraft.runtime.diagnostics import RegraftError


@click.command()
@click.argument("paths", metavar="RULES.pdll...", nargs=-1, required=True)
@rule_options
def check(paths: tuple[str, ...], reading: RuleOptions) -> int:
    """Report every error and warning in rule files, without running them."""
    status = 0
    for path in paths:
        try:
            source = read_input(path)
            with progress("checking the rules"):
                program = check_source(source, reading.settings, to_run=False)
            report(*program.diagnostics)
        except RegraftError as error:
            report(*error.diagnostics)
            status = 1
    return status
