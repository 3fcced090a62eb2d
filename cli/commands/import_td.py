"""`regraft import-td`."""

from __future__ import annotations

import click

from regraft.cli.common.options import include_option, output_option, tblgen_option
from regraft.cli.common.overwriting import spare
from regraft.cli.common.streams import open_output
from regraft.codegen.compiling import Settings
from regraft.codegen.project import project_of


@click.command("import-td")
@click.argument("paths", metavar="FILE.td...", nargs=-1, required=True)
@output_option
@include_option
@tblgen_option
@click.option(
    "--include",
    "shared",
    metavar="FILE.pdll",
    multiple=True,
    help="Include this file, and leave out what it defines. May be repeated.",
)
@click.option("--no-summaries", is_flag=True, help="Do not copy summaries as comments.")
def import_td(
    paths: tuple[str, ...],
    output: str,
    include_dirs: tuple[str, ...],
    tblgen: str | None,
    shared: tuple[str, ...],
    no_summaries: bool,
) -> None:
    """Write the definitions of .td files as a rule file.

    Rules can include that file in their place, and then need no llvm-tblgen.
    """
    from regraft.codegen.definitions import from_td

    settings = project_of(paths[0]).settings(Settings(include_dirs, tblgen))
    text, files = from_td(
        paths,
        "<stdout>" if output == "-" else output,
        include_dirs=settings.include_dirs,
        tblgen=settings.tblgen,
        shared=shared,
        summaries=not no_summaries,
    )
    spare({"-o": output}, files, "a file that the definitions come from")
    with open_output(output) as file:
        file.write(text.encode())
