"""Errors that arise while a rule runs: the rule, the op and the user's code."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from regraft.runtime.ir.locations import place_of
from regraft.runtime.rewrite.natives import Exited, Native, Terminated
from regraft.runtime.rewrite.recursion import Runaway
from regraft.runtime.support.diagnostics import (
    Diagnostic,
    Place,
    RegraftError,
    Source,
    note,
)

if TYPE_CHECKING:
    from regraft.runtime.ir import Operation
    from regraft.runtime.rewrite.rules import Rule

_SHOWN_FRAMES = 8


class RuleError(RegraftError):
    """A fault that names its rule and op already."""


def note_at(op: Operation, message: str) -> Diagnostic:
    """A note that points at an op in the input."""
    return note(message, place_of(op.location))


def rule_error(
    rule: Rule | None, root: Operation | None, message: str, *notes: Diagnostic
) -> RuleError:
    """An error at `root`, made by `rule`. Outside a driver there may be neither."""
    place = place_of(root.location) if root else None
    if rule is not None:
        applied = f" on '{root.name}'" if root else ""
        message = f"rule '{rule.name}' failed{applied}: {message}"
        notes = (*notes, note(f"'{rule.name}' is defined here", rule.place()))
    return RuleError([Diagnostic("error", message, place, notes)])


def report(error: Exception, rule: Rule | None, root: Operation | None) -> RuleError:
    """What to raise for an error that escaped `rule`. Its frames become notes."""
    from traceback import walk_tb

    if isinstance(error, Runaway):
        return rule_error(rule, root, str(error))
    native = None
    frames: list[tuple[str, int, str]] = []
    for frame, line in walk_tb(error.__traceback__):
        code = frame.f_code
        if code is Native.__call__.__code__:
            native = frame.f_locals["self"]
            if rule is None or rule.explains:
                frames.clear()  # They are generated code.
        elif not frame.f_globals.get("__name__", "").startswith("regraft.runtime."):
            frames.append((code.co_filename, line, code.co_name))
    if isinstance(error, RuleError):
        generated = native is None and rule is not None and rule.explains
        notes = () if generated else _frame_notes(frames)
        return RuleError(d._replace(notes=d.notes + notes) for d in error.diagnostics)
    culprit = f"native '{native.name}'" if native else "it" if rule else "a matcher"
    message = f"{culprit} raised {type(error).__name__}"
    if isinstance(error, Exited):
        message = f"{culprit} tried to exit the program"
    if isinstance(error, RegraftError):
        causes = [d._replace(severity="note") for d in error.diagnostics]
        return rule_error(rule, root, message, *causes, *_frame_notes(frames))
    if str(error):
        message += f": {error}"
    return rule_error(rule, root, message, *_frame_notes(frames))


@contextmanager
def refusing_exit() -> Iterator[None]:
    """Make it an error for a rule that is written in Python to call `sys.exit`."""
    try:
        yield
    except Terminated:
        raise
    except SystemExit as error:
        from traceback import extract_tb

        # The builtin `exit` adds a frame of its own, which has no file.
        *_, last = (f for f in extract_tb(error.__traceback__) if f.filename[0] != "<")
        place = _frame_notes([(last.filename, last.lineno or 0, last.name)])[0].place
        raise RegraftError.at(place, "a rule tried to exit the program") from None


def _frame_notes(frames: list[tuple[str, int, str]]) -> tuple[Diagnostic, ...]:
    """The innermost frames, the innermost first."""
    from linecache import checkcache, getlines

    notes: list[Diagnostic] = []
    for file, line, function in reversed(frames[-_SHOWN_FRAMES:]):
        checkcache(file)
        text = "".join(getlines(file))
        place = Place(file, line, source=Source(text, file) if text else None)
        notes.append(note(f"{'called from' if notes else 'in'} {function}", place))
    return tuple(notes)
