"""The inputs of `regraft compare`: files, the files in folders, and their parts."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from regraft.cli.common.splitting import chunks
from regraft.cli.common.streams import read_ir_input
from regraft.runtime.bridges.bytecode import Bytecode
from regraft.runtime.support.diagnostics import Place, RegraftError, Source

_SUFFIXES = (".mlir", ".mlirbc")


def files_of(paths: Iterable[str]) -> dict[str, RegraftError | None]:
    """Each file once. A folder that gives none is listed too, with an error."""
    found: dict[str, RegraftError | None] = {}

    def refuse(error: OSError) -> None:
        message = f"cannot read: {error.strerror}"
        found[error.filename] = RegraftError.at(Place(error.filename), message)

    seen: set[str] = set()
    for path in paths:
        files = [path]
        if path != "-" and os.path.isdir(path):
            files = []
            # A link to a folder around `path` is a loop too, and leads to unrelated files.
            walked = {str(above) for above in Path(os.path.realpath(path)).parents}
            for folder, folders, names in os.walk(
                path, onerror=refuse, followlinks=True
            ):
                if (real := os.path.realpath(folder)) in walked:
                    folders.clear()
                    continue
                walked.add(real)
                folders[:] = sorted(n for n in folders if not n.startswith("."))
                wanted = (n for n in names if n.endswith(_SUFFIXES) and n[0] != ".")
                files += [os.path.join(folder, name) for name in sorted(wanted)]
            if not files:
                message = f"this folder has no {' or '.join(_SUFFIXES)} file"
                found.setdefault(path, RegraftError.at(Place(path), message))
        for file in files:
            if (real := os.path.realpath(file)) not in seen:
                seen.add(real)
                found[file] = None
    return found


def parts_of(path: str, marker: str | None) -> Iterator[tuple[str, Source | Bytecode]]:
    """The file with its name, or with a `marker`, each part with its first line."""
    content = read_ir_input(path)
    if marker is None or isinstance(content, Bytecode):
        yield content.name, content
        return
    for source, lines in chunks(content, marker):
        yield f"{content.name}:{lines.start}", source
