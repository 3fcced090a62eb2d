"""`regraft lsp`."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from importlib.util import find_spec

import click

from regraft.cli.common.options import RuleOptions, rule_options


@click.command()
@rule_options
@click.option(
    "--import-dialects",
    is_flag=True,
    help='Import, and so run, the module in `import dialect "module:Name"`.',
)
@click.option(
    "--allow-project-tblgen",
    is_flag=True,
    help="Run the llvm-tblgen that a project's pyproject.toml leads to.",
)
# Some clients pass this to every server.
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)
def lsp(
    reading: RuleOptions, import_dialects: bool, allow_project_tblgen: bool
) -> None:
    """Serve an editor, by the Language Server Protocol on standard input and output."""
    if find_spec("pygls") is None:
        raise click.ClickException(
            "the language server needs pygls; run: pip install 'regraft[lsp]'"
        )
    from regraft.cli.lsp.server import Server
    from regraft.cli.lsp.settings import ServerOptions

    folders, tblgen, _ = reading
    server = Server(
        ServerOptions(folders, tblgen, import_dialects, allow_project_tblgen)
    )
    protocol = sys.stdout.buffer
    # What an imported dialect prints would corrupt the protocol.
    with redirect_stdout(sys.stderr):
        server.start_io(sys.stdin.buffer, protocol)
