"""The list of commands, and how each kind of failure becomes an exit status.

Every command's module is loaded at start-up. To keep that quick, a command imports large
parts of regraft inside its function.
"""

from __future__ import annotations

from collections.abc import Sequence

import click

from regraft.cli.commands.apply import apply
from regraft.cli.commands.check import check
from regraft.cli.commands.compare import compare
from regraft.cli.commands.compile import compile_
from regraft.cli.commands.fmt import fmt
from regraft.cli.commands.import_td import import_td
from regraft.cli.commands.lsp import lsp
from regraft.cli.commands.test import test
from regraft.cli.commands.transform import transform
from regraft.cli.commands.verify import verify
from regraft.cli.common.terminal import report
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError


def _show_version(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
        from importlib.metadata import version

        from regraft.runtime.support.build import is_compiled

        build = "compiled" if is_compiled() else "plain Python"
        click.echo(f"regraft {version('regraft')} ({build})")
        context.exit()


@click.group(
    commands=[
        apply,
        check,
        compare,
        compile_,
        fmt,
        import_td,
        lsp,
        test,
        transform,
        verify,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version, and whether the core is compiled, and exit.",
)
def regraft() -> None:
    """Compile PDLL rewrite rules to Python, and apply them to MLIR."""


def run(arguments: Sequence[str] | None) -> int:
    """Run a command line in this process, and give its exit status."""
    try:
        return int(regraft.main(arguments, "regraft", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        raise KeyboardInterrupt from None
    except RegraftError as error:
        report(*error.diagnostics)
    except OSError as error:
        report(Diagnostic("error", str(error)))
    except MemoryError:
        report(Diagnostic("error", "out of memory"))
    return 1
