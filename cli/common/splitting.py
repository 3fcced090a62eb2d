"""`--split-input-file`: a file as chunks that are read one by one, as in mlir-opt."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator

from regraft.cli.common.excerpts import excerpt
from regraft.cli.common.terminal import report
from regraft.runtime.support.diagnostics import Diagnostic, Source

MARKER = "// -----"

# To mlir-opt, the marker followed by a zero is a near miss too.
_MARKER_OR_NEAR_MISS = re.compile(r"// ---(--(?!0))?")


def chunks(source: Source) -> Iterator[tuple[Source, range]]:
    """Each chunk, and its lines in `source`. Those of the last go on past the end."""
    start = 0
    for end in (*_markers(source), len(source.text)):
        place = source.place(start)
        stop = source.place(end).line if end < len(source.text) else sys.maxsize
        yield excerpt(source.text[start:end], place), range(place.line, stop)
        start = end + len(MARKER)


def _markers(source: Source) -> Iterator[int]:
    for found in _MARKER_OR_NEAR_MISS.finditer(source.text):
        if found[1]:
            yield found.start()
        else:
            message = f"near miss with file split marker, which is '{MARKER}'"
            report(Diagnostic("warning", message, source.place(found.start())))
