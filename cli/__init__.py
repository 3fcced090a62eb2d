"""The `regraft` command."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

__all__ = ["main"]

_INTERRUPTED = 128 + signal.SIGINT


def _terminate(number: int, _: object) -> NoReturn:
    """Turn SIGTERM into an exception, so that a half-written file is removed."""
    from regraft.runtime.rewrite.natives import Terminated

    raise Terminated(128 + number)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command line and exit with its status."""
    try:
        # The import is inside `try`, so that Ctrl-C during start-up prints no traceback.
        from regraft.cli.commands import run

        signal.signal(signal.SIGTERM, _terminate)
        status = run(arguments)
    except KeyboardInterrupt:
        status = _INTERRUPTED
    if status:
        # After a full disk or a closed pipe, output is still in the buffer. Discard it,
        # or Python's own flush at exit would fail and print a second error.
        try:
            print(end="", flush=True)
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.exit(status)
