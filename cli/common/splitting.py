"""`--split-input-file`: a file as chunks that are read one by one, as in mlir-opt."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator

from regraft.cli.common.excerpts import excerpt
from regraft.cli.common.terminal import report
from regraft.runtime.support.diagnostics import Diagnostic, Source

MARKER = "// -----"


def chunks(source: Source, marker: str = MARKER) -> Iterator[tuple[Source, range]]:
    """Each chunk, and its line numbers in `source`. The last range has no upper limit."""
    start = 0
    for end in (*_markers(source, marker), len(source.text)):
        place = source.place(start)
        stop = source.place(end).line if end < len(source.text) else sys.maxsize
        yield excerpt(source.text[start:end], place), range(place.line, stop)
        start = end + len(marker)


def _markers(source: Source, marker: str) -> Iterator[int]:
    # To mlir-opt, it is a near miss if the last two characters differ, or a zero follows.
    stem, end = re.escape(marker[:-2]), re.escape(marker[-2:])
    pattern = f"{stem}({end}(?!0))?" if stem else f"({end})"
    for found in re.finditer(pattern, source.text):
        if found[1]:
            yield found.start()
        else:
            message = f"near miss with file split marker, which is '{marker}'"
            report(Diagnostic("warning", message, source.place(found.start())))
