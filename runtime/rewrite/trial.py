"""The transaction that `Rewriter.transaction` gives."""

from __future__ import annotations

from typing import Self

from regraft.runtime.rewrite.editor import Editor
from regraft.runtime.rewrite.undo import HeldEvents, Transaction


class Trial(Transaction):
    """A rollback also restores the insertion point and the driver's record of edits."""

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor = editor
        self._outer = editor.log, editor.listener
        record = editor.record
        self._before = editor.cursor, record.changed
        self._marks = len(record.touched), len(record.blocks)
        self._lengths = [
            (ops, len(ops))
            for ops in (record.created, record.edited, record.modified, record.released)
        ]
        if editor.log is not None:
            self._log, self._mark = editor.log, len(editor.log)
        listener = editor.listener
        self._held = None if listener is None else HeldEvents(listener, self)

    def rollback(self) -> None:
        super().rollback()
        self._editor.cursor, self._editor.record.changed = self._before
        for ops, length in self._lengths:
            del ops[length:]
        # If the root went back on the worklist, the same trial would run for ever.
        self._editor.record.untouch(*self._marks)

    def __enter__(self) -> Self:
        self._editor.log, self._editor.listener = self._log, self._held
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        super().__exit__(failure)
        self._editor.log, self._editor.listener = self._outer
        if self._held is not None:
            self._held.release()
