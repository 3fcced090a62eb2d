"""`regraft check`."""

from __future__ import annotations

import click

from regraft.cli.common.formats import FORMATS, show
from regraft.cli.common.options import RuleOptions, rule_options
from regraft.cli.common.streams import read_input
from regraft.cli.common.terminal import progress
from regraft.codegen.compiling import check_source
from regraft.codegen.project import project_of
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError


@click.command()
@click.argument("paths", metavar="RULES.pdll...", nargs=-1, required=True)
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option(
    "--format",
    "style",
    type=click.Choice(FORMATS),
    default="text",
    help="Print workflow commands for GitHub, or JSON, to standard output.",
)
@rule_options
def check(
    paths: tuple[str, ...], strict: bool, style: str, reading: RuleOptions
) -> int:
    """Report every error and warning in rule files, without running them."""
    # A fault in a file that several of `paths` include is reported only once.
    found = {str(each): each for path in paths for each in _diagnose(path, reading)}
    show(list(found.values()), style)
    return any(strict or each.severity == "error" for each in found.values())


def _diagnose(path: str, reading: RuleOptions) -> list[Diagnostic]:
    from regraft.dsl.lints import lint

    try:
        source = read_input(path)
        settings = reading.settings(project_of(path))
        with progress("checking the rules"):
            program = check_source(source, settings, to_run=False, reuse=True)
            return [*program.diagnostics, *lint(program)]
    except RegraftError as error:
        return list(error.diagnostics)
