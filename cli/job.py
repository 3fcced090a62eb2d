"""What commands that change IR have in common: reading, writing, and timing it all."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext

from regraft.cli.options import IrOptions
from regraft.cli.streams import open_output, read_input
from regraft.cli.terminal import progress
from regraft.runtime.bridges.syntax import Bridge, print_custom, read_source
from regraft.runtime.collector import paused_collector
from regraft.runtime.diagnostics import Diagnostic, RegraftError, Source
from regraft.runtime.ir import Operation
from regraft.runtime.text import write_ir


class Job:
    """One run over one input file."""

    def __init__(self, options: IrOptions) -> None:
        self._options = options
        self._seconds: dict[str, float] = {}
        self._detail = ""

    def count(self, rewrites: int, waiting: int) -> None:
        """Take a driver's word of how far it is, to show as progress."""
        self._detail = f"{rewrites:,} rewrites, {waiting:,} ops to visit"

    @contextmanager
    def phase(self, name: str, activity: str | None) -> Iterator[None]:
        """Add the block's time to `name` in the statistics, and show its progress."""
        started, self._detail = time.perf_counter(), ""
        with progress(activity, lambda: self._detail) if activity else nullcontext():
            yield
        self._seconds[name] = self._seconds.get(name, 0) + time.perf_counter() - started

    def run(self, path: str, change: Callable[[Operation], Mapping[str, int]]) -> None:
        """Read `path`, `change` it and write it. `change` counts the rules applied."""
        options = self._options
        with self.phase("read", None):
            source = read_input(path)
        with _collector_off(), _quoting(source), ExitStack() as files:
            # Opened first, so that a bad path fails before any IR is written.
            stats = options.stats and files.enter_context(open_output(options.stats))
            with self.phase("read", "reading"):
                module, bridge = read_source(source, options.mlir_opt)
            with self.phase("rewrite", "rewriting"):
                applied = change(module)
            self._write(module, None if options.generic else bridge)
            if stats:
                import json

                figures = {"seconds": self._seconds, "applied": dict(applied)}
                stats.write(f"{json.dumps(figures, indent=2)}\n".encode())

    def _write(self, module: Operation, bridge: Bridge | None) -> None:
        output, locations = self._options.output, self._options.print_locations
        custom = None
        if bridge is not None:
            with self.phase("write", "printing"):
                custom = print_custom(module, bridge, locations)
        # Progress would run into IR that goes to the same terminal.
        activity = None if output == "-" else "writing"
        with self.phase("write", activity), open_output(output) as file:

            def write(text: str) -> None:
                file.write(text.encode(errors="surrogateescape"))

            if custom is None:
                write_ir(module, write, locations=locations)
            else:
                write(custom)


@contextmanager
def _collector_off() -> Iterator[None]:
    """Keep the cyclic collector away from the IR, during the run and at exit.

    The IR lives until the process ends, and each pass over it, like taking it apart
    at the end, costs a good part of what reading it did.
    """
    with paused_collector():
        try:
            yield
        finally:
            gc.freeze()


@contextmanager
def _quoting(source: Source) -> Iterator[None]:
    """Let errors quote `source` where they only name it, as after a bridge."""

    def quoted(diagnostic: Diagnostic) -> Diagnostic:
        place = diagnostic.place
        if place and place.source is None and place.file == source.name:
            place = place._replace(source=source)
        notes = tuple(map(quoted, diagnostic.notes))
        return diagnostic._replace(place=place, notes=notes)

    try:
        yield
    except RegraftError as error:
        raise RegraftError(map(quoted, error.diagnostics)) from error
