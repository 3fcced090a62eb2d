"""`regraft lsp`.

`server` speaks the protocol. `analysis` checks one open file, `symbols` says what a name
in it means, and `completion` what may be typed next.
"""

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
# Some clients pass this to every server.
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)
def lsp(reading: RuleOptions, import_dialects: bool) -> None:
    """Serve an editor, by the Language Server Protocol on standard input and output."""
    if find_spec("pygls") is None:
        raise click.ClickException(
            "the language server needs pygls; run: pip install 'regraft[lsp]'"
        )
    from regraft.cli.lsp.analysis import Options
    from regraft.cli.lsp.server import Server

    server = Server(Options(reading.include_dirs, reading.tblgen, import_dialects))
    protocol = sys.stdout.buffer
    # What an imported dialect prints would corrupt the protocol.
    with redirect_stdout(sys.stderr):
        server.start_io(sys.stdin.buffer, protocol)
