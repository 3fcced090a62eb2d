"""The `regraft` command."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

__all__ = ["main"]

_INTERRUPTED = 128 + signal.SIGINT


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command line and exit with its status."""
    # As an exception, it removes a half-written file on its way out.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        # Imported here, so that Ctrl-C during start-up is as quiet as later.
        from regraft.cli.commands import run

        status = run(arguments)
    except KeyboardInterrupt:
        status = _INTERRUPTED
    if status:
        # What a full disk or a closed pipe left in the buffer would fail again at exit.
        try:
            print(end="", flush=True)
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.exit(status)
