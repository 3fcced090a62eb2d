"""What goes to standard error: diagnostics, and on a terminal, progress."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from regraft.runtime.support.diagnostics import Diagnostic

_CLEAR_LINE = "\r\x1b[K"
_SECONDS_BETWEEN_UPDATES = 1.0


def report(*messages: Diagnostic | str) -> None:
    """Print `messages`, in place of a progress line if there is one."""
    if messages and sys.stderr is not None:
        start = _CLEAR_LINE if _on_terminal() else ""
        sys.stderr.write(start + "".join(f"{message}\n" for message in messages))


def clear_progress() -> None:
    """Make way for standard output, which may go to the same terminal."""
    if _on_terminal():
        _replace_line("")


@contextmanager
def progress(activity: str, detail: Callable[[], str] = lambda: "") -> Iterator[None]:
    """Show on a terminal how long the block has run, from one second on.

    A thread prints it, so that the work itself has nothing to check or to call.
    """
    if not _on_terminal():
        yield
        return
    from threading import Event, Thread

    done, started = Event(), time.monotonic()

    def show() -> None:
        shown = False
        while not done.wait(_SECONDS_BETWEEN_UPDATES):
            seconds = time.monotonic() - started
            _replace_line(f"{activity}... {seconds:.0f} s  {detail()}".rstrip())
            shown = True
        if shown:
            _replace_line("")

    thread = Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _replace_line(text: str) -> None:
    print(_CLEAR_LINE + text, end="", file=sys.stderr, flush=True)


def _on_terminal() -> bool:
    capable = os.environ.get("TERM") != "dumb"
    return capable and sys.stderr is not None and sys.stderr.isatty()
