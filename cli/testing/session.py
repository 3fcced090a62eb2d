"""One run of `regraft test`: the files in turn, and then a summary."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from regraft.cli.common.options import ReaderOptions, RuleOptions
from regraft.cli.common.terminal import progress, report
from regraft.cli.testing.coverage import Coverage
from regraft.cli.testing.running import Suite
from regraft.cli.testing.updating import write_outcomes
from regraft.codegen.project import project_of
from regraft.runtime.bridges.reader import Reader
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError


class Session:
    """Runs the tests whose names hold one of `words`, or with none, all tests."""

    def __init__(
        self,
        reading: RuleOptions,
        syntax: ReaderOptions,
        words: Sequence[str],
        *,
        update: bool,
    ) -> None:
        self._reading = reading
        self._syntax = syntax
        # Files share a reader, so that it reports only once which MLIR it has chosen.
        self._readers: dict[ReaderOptions, Reader] = {}
        self._words = [word.casefold() for word in words]
        self._update = update
        self._counts: Counter[str] = Counter()
        self._coverage = Coverage()

    def run(self, paths: Sequence[str]) -> int:
        """Run the tests of each file, print the summary, and give the exit status."""
        for path in paths:
            try:
                with progress(f"testing {path}"):
                    self._run_file(path)
            except RegraftError as error:
                report(*error.diagnostics)
                self._counts["broken"] += 1
        counts = self._counts
        if self._words and not counts:
            report(Diagnostic("error", "no test has a name that -k selects"))
            return 1
        if not self._words and (unfired := list(self._coverage.unfired())):
            print("No test fires these rules:", *unfired, sep="\n  ")
        kinds = ("passed", "updated", "failed")
        parts = [f"{counts[kind]} {kind}" for kind in kinds if counts[kind]]
        if broken := counts["broken"]:
            parts.append(f"{broken} file{'s' * (broken > 1)} with errors")
        print(", ".join(parts) or "no tests")
        return int(bool(counts["failed"] or broken))

    def _run_file(self, path: str) -> None:
        project = project_of(path)
        chosen = self._syntax.chosen(project)
        reader = self._readers.setdefault(chosen, chosen.reader(project))
        suite = Suite(path, project, self._reading, reader)
        report(*suite.program.diagnostics)
        updates = []
        for test in suite.program.tests:
            name = test.name.casefold()
            if self._words and not any(word in name for word in self._words):
                continue
            verdict = suite.run(test)
            self._coverage.add(verdict.fired)
            if self._update and verdict.update and not verdict.faults:
                updates.append((test, verdict.update))
            elif failure := verdict.failure:
                report(failure, "")
                self._counts["failed"] += 1
            else:
                self._counts["passed"] += 1
        self._coverage.expect(suite.program)
        if updates:
            write_outcomes(suite.program.source, [(t.node, new) for t, new in updates])
            self._counts["updated"] += len(updates)
            for test, _ in updates:
                print(f"{path}: updated {test.name}")
