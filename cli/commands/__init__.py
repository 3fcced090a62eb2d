"""The list of commands, and how each kind of failure becomes an exit status.

Every command's module is loaded at start-up, so it imports what is heavy only to run.
"""

from __future__ import annotations

from collections.abc import Sequence

import click

from regraft.cli.commands.apply import apply
from regraft.cli.commands.check import check
from regraft.cli.commands.compile import compile_
from regraft.cli.commands.fmt import fmt
from regraft.cli.commands.test import test
from regraft.cli.commands.transform import transform
from regraft.cli.commands.verify import verify
from regraft.cli.common.terminal import report
from regraft.cli.lsp import lsp
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError


@click.group(
    commands=[apply, check, compile_, fmt, lsp, test, transform, verify],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="regraft", message="%(prog)s %(version)s")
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
