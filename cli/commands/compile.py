"""`regraft compile`."""

from __future__ import annotations

import click

from regraft.cli.common.options import RuleOptions, output_option, rule_options
from regraft.cli.common.overwriting import keep_apart, spare
from regraft.cli.common.streams import open_output, read_input
from regraft.cli.common.terminal import progress, report
from regraft.codegen.compiling import Language, compile_source
from regraft.codegen.hooks import outputs
from regraft.codegen.project import project_of
from regraft.runtime.support.diagnostics import Place, RegraftError, note


@click.command("compile")
@click.argument("path", metavar="RULES.pdll")
@output_option
@click.option(
    "-x",
    "language",
    type=click.Choice(["python", "pdl"]),
    default="python",
    help="Write a Python module, the default, or MLIR's pdl dialect.",
)
@click.option(
    "-d",
    "depfile",
    metavar="DEPFILE",
    help="List here the files that were read, for Make or Ninja.",
)
@click.option(
    "--write-if-changed", is_flag=True, help="Leave FILE alone if it is up to date."
)
@click.option(
    "--check", is_flag=True, help="Write nothing. Fail with a diff if FILE is stale."
)
@rule_options
def compile_(
    path: str,
    output: str,
    language: Language,
    depfile: str | None,
    write_if_changed: bool,
    check: bool,
    reading: RuleOptions,
) -> None:
    """Compile a rule file to a Python module, or to PDL."""
    of_a_file = {
        "-d": depfile,
        "--write-if-changed": write_if_changed,
        "--check": check,
    }
    for option, given in of_a_file.items():
        if given and output == "-":
            raise click.UsageError(f"{option} needs -o FILE")
    written = {"-o": output, "-d": depfile}
    spare(written, [path], "the rule file itself")
    keep_apart(written)
    source, project = read_input(path), project_of(path)
    settings = reading.settings(project)
    with progress("compiling the rules"):
        text, files = compile_source(source, settings, report, language)
    spare(written, files[1:], "a file that the rules include")
    if project.file:
        spare(written, [project.file], "the file of the project's settings")
        files = (*files, project.file)
    if check:
        _check(output, text)
        return
    if depfile:
        rules = outputs.depfile(output, files[1:] if path == "-" else files)
        with open_output(depfile) as file:
            file.write(rules)
    if not (write_if_changed and outputs.present_text(output) == text):
        with open_output(output) as file:
            file.write(text.encode())


def _check(output: str, text: str) -> None:
    present = outputs.present_text(output)
    if present == text:
        return
    if present is not None:
        with open_output("-") as stream:
            diff = outputs.difference(output, present, text)
            stream.write(diff.encode(errors="surrogateescape"))
    message = "there is no such file" if present is None else "this file is stale"
    hint = note("run the same command without --check to write it")
    raise RegraftError.at(Place(output), message, hint)
