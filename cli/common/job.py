"""What commands that change IR have in common: reading, writing, and timing it all."""

from __future__ import annotations

import gc
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import click

from regraft.cli.common.excerpts import quoted
from regraft.cli.common.named_output import NamedOutput
from regraft.cli.common.options import IrOptions
from regraft.cli.common.overwriting import keep_apart, spare
from regraft.cli.common.results import ResultVerifier, explaining_crashes
from regraft.cli.common.splitting import MARKER, chunks
from regraft.cli.common.streams import open_output, read_ir_input
from regraft.cli.common.terminal import progress, report
from regraft.runtime.bridges.bytecode import Bytecode
from regraft.runtime.bridges.reader import Bridge, Reader
from regraft.runtime.ir import Operation
from regraft.runtime.rewrite.faults import refusing_exit
from regraft.runtime.rewrite.listener import Listener, joined
from regraft.runtime.rewrite.ruleset import RuleSet
from regraft.runtime.support.collector import paused_collector
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError, Source, note
from regraft.runtime.text import write_ir

if TYPE_CHECKING:
    from regraft.cli.common.expectations import Expectations
    from regraft.runtime.text.named_printer import Listing


class ModuleChange(NamedTuple):
    """What a command does to each module.

    `make` edits the module, tells the listener, and gives how often each rule applied.
    With `always_valid`, the IR must be valid after every rule. That is not so in a
    conversion, where a later rule may repair what an earlier one left.
    """

    make: Callable[[Operation, Listener | None], Mapping[str, int]]
    rules: RuleSet
    always_valid: bool = False


class Job:
    """One run over one input file.

    `source` is the text that is being changed: the whole file, or one chunk of a split
    file. `lines` are its line numbers in the file. For bytecode, `source` is empty.
    """

    def __init__(self, options: IrOptions, reader: Reader) -> None:
        for flag in ("generic", "split_input_file", "keep_names", "diff"):
            if options.emit_bytecode and getattr(options, flag):
                other = flag.replace("_", "-")
                raise click.UsageError(f"--emit-bytecode does not go with --{other}")
        if options.no_verify and options.verify_each:
            raise click.UsageError("--no-verify does not go with --verify-each")
        self.written = {"-o": options.output, "--stats": options.stats}
        keep_apart(self.written)
        self._options = options
        self.reader = reader
        self._bytecode: Bytecode | None = None
        self._seconds: dict[str, float] = {}
        self._detail = ""
        self._applied: dict[str, int] = {}
        self.more_figures: Callable[[], dict[str, object]] = dict
        self._expected: Expectations | None = None
        # The output of `-o` goes to a temporary file, which this stack renames into
        # place only if the whole run succeeds.
        self._pending = ExitStack()
        self._file: BinaryIO | None = None
        self.source = self._whole = Source("")
        self.lines = range(sys.maxsize)
        # With `--diff`, a command puts another class here.
        self.named_output = NamedOutput

    def count(self, rewrites: int, waiting: int) -> None:
        """A driver's `progress` callback. It updates the text of the progress line."""
        self._detail = f"{rewrites:,} rewrites, {waiting:,} ops to visit"

    @contextmanager
    def phase(self, name: str, activity: str | None) -> Iterator[None]:
        """Add the block's time to `name` in the statistics, and show its progress."""
        started, self._detail = time.perf_counter(), ""
        with progress(activity, lambda: self._detail) if activity else nullcontext():
            yield
        self._seconds[name] = self._seconds.get(name, 0) + time.perf_counter() - started

    def report(self, *diagnostics: Diagnostic) -> None:
        """Print diagnostics, or with `--verify-diagnostics`, match them with comments."""
        if self._expected is None:
            report(*(quoted(diagnostic, self._whole) for diagnostic in diagnostics))
            return
        for diagnostic in diagnostics:
            self._expected.hear(diagnostic)

    def run(self, path: str, change: ModuleChange) -> None:
        """Read `path`, `change` it and write it."""
        options = self._options
        spare({"--stats": options.stats}, [path], "the input")
        if options.diff:
            spare({"-o": options.output}, [path], "the input")
        with self.phase("read", None):
            content = read_ir_input(path)
        if isinstance(content, Bytecode):
            self._bytecode, content = content, Source("", content.name)
        self.source = self._whole = content
        with _collector_off(), ExitStack() as files:
            # This file is opened first, so that a bad path fails before any IR is written.
            stats = options.stats and files.enter_context(open_output(options.stats))
            with self._pending:
                if options.split_input_file or options.verify_diagnostics:
                    # Such a run may succeed with no IR, and then leaves an empty file.
                    self._open()
                run = self._run_chunks if options.split_input_file else self._run_source
                if not run(change):
                    raise RegraftError([])
                if self._file:
                    self._file.flush()
                # Writing the statistics can fail too, so do it before the IR replaces `-o`.
                with files.pop_all():
                    if stats:
                        stats.write(self._statistics())

    def _statistics(self) -> bytes:
        import json

        figures = {
            "seconds": self._seconds,
            "applied": self._applied,
            **self.more_figures(),
        }
        return f"{json.dumps(figures, indent=2)}\n".encode()

    def _open(self) -> AbstractContextManager[BinaryIO]:
        """Where the next piece of IR goes."""
        if self._options.output == "-":
            return open_output("-")
        if self._file is None:
            self._file = self._pending.enter_context(open_output(self._options.output))
        return nullcontext(self._file)

    def _run_chunks(self, change: ModuleChange) -> bool:
        passed = True
        marker = self._options.split_input_file or MARKER
        for number, chunk in enumerate(chunks(self._whole, marker)):
            self.source, self.lines = chunk
            if number and not self._options.diff:
                with self._open() as file:
                    file.write(f"{MARKER}\n".encode())
            passed &= self._run_source(change)
        return passed

    def _run_source(self, change: ModuleChange) -> bool:
        """Read, change and write `source`. Report errors, and give whether it passed."""
        options = self._options
        if options.verify_diagnostics:
            from regraft.cli.common.expectations import Expectations

            lenient = options.verify_diagnostics == "only-expected"
            self._expected = Expectations(self.source, only_expected=lenient)
        passed = True
        try:
            with self.phase("read", "reading"):
                module, bridge = self._read()
            with explaining_crashes(module):
                if options.keep_names or options.diff:
                    self._run_with_names(module, bridge, change)
                else:
                    self._rewrite(module, change)
                    self._write(module, custom=bool(bridge) and not options.generic)
        except RegraftError as error:
            self.report(*error.diagnostics)
            passed = False
        if self._expected is None:
            return passed
        faults = [quoted(fault, self._whole) for fault in self._expected.faults()]
        report(*faults)
        return not faults

    def _run_with_names(
        self, module: Operation, bridge: Bridge | None, change: ModuleChange
    ) -> None:
        from regraft.runtime.bridges.kept_names import KeptNames

        options, custom = self._options, bool(bridge) and not self._options.generic

        def listing() -> Listing:
            if custom and (printed := self._in_custom_syntax(module)):
                return names.custom(*printed)
            return names.generic(options.print_locations)

        with self.phase("read", "reading"):
            text = self.source.text
            if self._bytecode:
                # Bytecode has no names, so we keep those that MLIR would print for it.
                text, bridge = self.reader.print_with_bridge(module, False)
            names = KeptNames(module, text, bridge, report, located=not self._bytecode)
            output = self.named_output(module, change.rules, names, listing)
        self._rewrite(module, change, output.listener)
        with self.phase("write", "printing"):
            text = output.text(self.source.name, options.output)
        with self.phase("write", None), self._open() as file:
            file.write(_encoded(text))

    def _read(self) -> tuple[Operation, Bridge | None]:
        options = self._options
        named = options.keep_names or options.diff
        return self.reader.read(
            self._bytecode or self.source,
            locations=options.print_locations or options.emit_bytecode or named,
            for_mlir=options.emit_bytecode,
        )

    def _rewrite(
        self, module: Operation, change: ModuleChange, listener: Listener | None = None
    ) -> None:
        check = ResultVerifier(
            module,
            change.rules,
            lambda: self._read()[0],
            each=self._options.verify_each,
            always_valid=change.always_valid,
        )
        listener = joined(listener, check.listener)
        with self.phase("rewrite", "rewriting"), refusing_exit(), check.watching():
            for name, count in change.make(module, listener).items():
                self._applied[name] = self._applied.get(name, 0) + count
        if not self._options.no_verify:
            with self.phase("verify", "verifying"):
                check.finish()

    def _in_custom_syntax(self, module: Operation) -> tuple[str, Bridge] | None:
        """The custom syntax and its printer, or None if that fails under `--no-verify`."""
        try:
            return self.reader.print_with_bridge(module, self._options.print_locations)
        except RegraftError as error:
            if not self._options.no_verify:
                raise
            why = note(error.diagnostics[0].message, error.diagnostics[0].place)
            message = (
                "the result has no custom syntax, so it is printed in generic form"
            )
            self.report(Diagnostic("warning", message, None, (why,)))
            return None

    def _write(self, module: Operation, *, custom: bool) -> None:
        output, locations = self._options.output, self._options.print_locations
        whole = None
        with self.phase("write", "printing"):
            if self._options.emit_bytecode:
                whole = self.reader.to_bytecode(module)
            elif custom and (printed := self._in_custom_syntax(module)):
                whole = _encoded(printed[0])
        # A progress line would get mixed with IR that is printed to the same terminal.
        activity = None if output == "-" else "writing"
        with self.phase("write", activity), self._open() as file:
            if whole is None:
                write_ir(
                    module, lambda text: file.write(_encoded(text)), locations=locations
                )
            else:
                file.write(whole)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


@contextmanager
def _collector_off() -> Iterator[None]:
    """Keep the cyclic collector away from the IR, during the run and at exit.

    The IR lives until the process ends, so a collection would free nothing. Each one,
    including the last at exit, would take a good part of the time that reading took.
    """
    with paused_collector():
        try:
            yield
        finally:
            gc.freeze()
