"""What commands that change IR have in common: reading, writing, and timing it all."""

from __future__ import annotations

import gc
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, BinaryIO

from regraft.cli.common.excerpts import quoted
from regraft.cli.common.options import IrOptions
from regraft.cli.common.streams import open_output, read_input
from regraft.cli.common.terminal import progress, report
from regraft.runtime.bridges.syntax import Bridge, print_custom, read_source
from regraft.runtime.ir.core import Operation
from regraft.runtime.support.collector import paused_collector
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError, Source
from regraft.runtime.text import write_ir

if TYPE_CHECKING:
    from regraft.cli.common.expectations import Expectations

Change = Callable[[Operation], Mapping[str, int]]


class Job:
    """One run over one input file.

    `source` is the part of it that is being changed, and stands for its `lines`.
    """

    def __init__(self, options: IrOptions) -> None:
        self._options = options
        self._seconds: dict[str, float] = {}
        self._detail = ""
        self._applied: dict[str, int] = {}
        self._expected: Expectations | None = None
        self._open: Callable[[], AbstractContextManager[BinaryIO]]
        self._open = partial(open_output, options.output)
        self.source = self._whole = Source("")
        self.lines = range(sys.maxsize)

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

    def report(self, *diagnostics: Diagnostic) -> None:
        """Print what the run has to say of the IR, or hold it against what is expected."""
        if self._expected is None:
            report(*(quoted(diagnostic, self._whole) for diagnostic in diagnostics))
            return
        for diagnostic in diagnostics:
            self._expected.hear(diagnostic)

    def run(self, path: str, change: Change) -> None:
        """Read `path`, `change` it and write it. `change` counts the rules applied."""
        options = self._options
        with self.phase("read", None):
            self.source = self._whole = read_input(path)
        with _collector_off(), ExitStack() as files:
            # Opened first, so that a bad path fails before any IR is written.
            stats = options.stats and files.enter_context(open_output(options.stats))
            batch = options.split_input_file or options.verify_diagnostics
            if batch and options.output != "-":
                # Whether the file is kept is known only after the last chunk.
                file = files.enter_context(open_output(options.output))
                self._open = lambda: nullcontext(file)
            run = self._run_chunks if options.split_input_file else self._run_source
            if not run(change):
                raise RegraftError([])
            if stats:
                import json

                figures = {"seconds": self._seconds, "applied": self._applied}
                stats.write(f"{json.dumps(figures, indent=2)}\n".encode())

    def _run_chunks(self, change: Change) -> bool:
        from regraft.cli.common.splitting import MARKER, chunks

        passed = True
        for number, chunk in enumerate(chunks(self._whole)):
            self.source, self.lines = chunk
            if number:
                with self._open() as file:
                    file.write(f"{MARKER}\n".encode())
            passed &= self._run_source(change)
        return passed

    def _run_source(self, change: Change) -> bool:
        """Whether all went well, or as expected. What did not has been reported."""
        options = self._options
        if options.verify_diagnostics:
            from regraft.cli.common.expectations import Expectations

            self._expected = Expectations(self.source)
        passed = True
        try:
            with self.phase("read", "reading"):
                module, bridge = read_source(self.source, options.mlir_opt)
            with self.phase("rewrite", "rewriting"):
                for name, count in change(module).items():
                    self._applied[name] = self._applied.get(name, 0) + count
            self._write(module, None if options.generic else bridge)
        except RegraftError as error:
            self.report(*error.diagnostics)
            passed = False
        if self._expected is None:
            return passed
        faults = [quoted(fault, self._whole) for fault in self._expected.faults()]
        report(*faults)
        return not faults

    def _write(self, module: Operation, bridge: Bridge | None) -> None:
        output, locations = self._options.output, self._options.print_locations
        custom = None
        if bridge is not None:
            with self.phase("write", "printing"):
                custom = print_custom(module, bridge, locations)
        # Progress would run into IR that goes to the same terminal.
        activity = None if output == "-" else "writing"
        with self.phase("write", activity), self._open() as file:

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
