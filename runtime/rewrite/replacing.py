"""Replacing an op with values as they are. `casting` does it where types are converted."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

from regraft.runtime.ir import Operation, Value

if TYPE_CHECKING:
    from regraft.runtime.rewrite.checks import Checks
    from regraft.runtime.rewrite.editor import Editor

Replacement: TypeAlias = Sequence[Value | Sequence[Value] | None] | Operation


def replace_without_casts(
    op: Operation, values: Replacement, editor: Editor, check: Checks
) -> None:
    """Check the replacement, redirect the uses of `op`, and erase it."""
    check.block_of(op)
    given = values
    if isinstance(values, Operation):
        check.block_of(values)
        if values is op:
            return
        values = values.results
    results = op.results
    if len(values) != len(results):
        raise check.count_error(op, len(values))
    for old in results:
        new = values[old.index]
        if type(new) is not Value:
            if new is not None:
                singles = [_single(op, entry, check) for entry in values]
                replace_without_casts(op, singles, editor, check)
                return
            if old.uses:
                raise check.still_used_error(f"'{op.name}'", next(iter(old.uses)))
            continue
        producer = new.op
        if producer is op and tuple(values) == results:
            return
        if op.regions or (
            producer is not None
            and (producer is op or producer.erased or producer in old.uses)
        ):
            check.replacement(op, old, new)
    if op.regions:
        check.nothing_escapes(op)
    if editor.listener is not None:
        if isinstance(given, Operation):
            editor.listener.op_superseded(op, given)
        editor.listener.op_replaced(op, values)
    for old in results:
        new = values[old.index]
        if old.uses and type(new) is Value:
            editor.redirect(old, new)
    editor.discard(op)


def _single(op: Operation, entry: object, check: Checks) -> Value | None:
    if isinstance(entry, list | tuple):
        if len(entry) != 1:
            raise check.error(
                f"a result of '{op.name}' can become {len(entry)} values only "
                "where types are converted"
            )
        entry = entry[0]
    if entry is None or isinstance(entry, Value):
        return entry
    raise check.error(f"{entry!r} is not a value")
