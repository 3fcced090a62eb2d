"""`regraft compile`."""

from __future__ import annotations

import os

import click

from regraft.cli.options import RuleOptions, output_option, rule_options
from regraft.cli.streams import open_output, read_input
from regraft.cli.terminal import progress, report
from regraft.codegen.compiling import compile_source


@click.command("compile")
@click.argument("path", metavar="RULES.pdll")
@output_option
@rule_options
def compile_(path: str, output: str, reading: RuleOptions) -> None:
    """Compile a rule file to a Python module."""
    if "-" not in (path, output) and os.path.realpath(path) == os.path.realpath(output):
        raise click.BadParameter("that is the rule file itself", param_hint="-o")
    source = read_input(path)
    with progress("compiling the rules"):
        module = compile_source(source, reading.settings, report)
    with open_output(output) as file:
        file.write(module.encode())
