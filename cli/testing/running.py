"""Runs the tests of one rule file."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

from regraft import runtime
from regraft.cli.common.comparing import difference, without_module
from regraft.cli.common.excerpts import excerpt, quoted
from regraft.cli.common.natives import find_natives
from regraft.cli.common.options import RuleOptions
from regraft.codegen.compiling import check_source
from regraft.codegen.linking import code_of
from regraft.codegen.modules import run_code
from regraft.codegen.project import Project
from regraft.dsl.model.tests import RuleTest
from regraft.dsl.syntax import tree
from regraft.runtime import Listener, Operation, Rule, RuleSet, place_of
from regraft.runtime.bridges.reader import Bridge, Reader
from regraft.runtime.drivers.table import DRIVERS
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError, Source, note
from regraft.runtime.text import print_ir
from regraft.runtime.verifier.results import ResultCheck

_NO_OUTCOME = "does not say what to expect; `regraft test --update` writes this in"
_NO_PART = "{} checks the result; to skip that, write the input in generic form"


class Outcome(NamedTuple):
    """A result that a test can expect: some output, an error, or no change."""

    kind: Literal["output", "error", "unchanged"]
    text: str = ""


@dataclass
class RuleTestResult(Listener):
    """How a test went.

    If the result differs from what the test expects, `mismatch` describes the difference,
    and `update` is what `--update` would write. `faults` are failures that `--update`
    cannot fix, such as an input that does not parse.
    """

    test: RuleTest
    fired: dict[Rule, Operation] = field(default_factory=dict)
    faults: list[Diagnostic] = field(default_factory=list)
    mismatch: str = ""
    update: Outcome | None = None

    def rule_applied(self, rule: Rule, op: Operation) -> None:
        self.fired.setdefault(rule, op)

    @property
    def failure(self) -> str:
        """All that is wrong, to show to the user; nothing if the test has passed."""
        source = self.test.node.span.source
        faults = [str(quoted(fault, source)) for fault in self.faults]
        return "\n".join(filter(None, [*faults, self.mismatch]))

    def error(self, span: tree.Span, problem: str, *notes: Diagnostic) -> Diagnostic:
        message = f"test '{self.test.name}' {problem}"
        return Diagnostic("error", message, span.place, notes)

    def differs(self, problem: str, detail: str, update: Outcome) -> None:
        error = self.error(self.test.node.name.span, problem)
        self.mismatch, self.update = f"{error}\n{detail}".rstrip(), update

    def stopped(self, problem: str, error: RegraftError) -> None:
        self.faults += [self.error(self.test.node.name.span, problem)]
        self.faults += error.diagnostics


class Suite:
    """A checked rule file. None of its Python code runs until its first test does."""

    def __init__(
        self, path: str, project: Project, reading: RuleOptions, reader: Reader
    ) -> None:
        settings = reading.settings(project)
        self.program = check_source(
            Source.read(path), settings, to_run=True, reuse=True
        )
        self._project = project
        self._natives = reading.natives
        self._reader = reader
        self._groups: dict[str, RuleSet] = {}

    def load(self) -> None:
        """Make the rules ready to run."""
        if self._groups:
            return
        module = run_code(code_of(self.program), self.program.source.name)
        groups: dict[str, RuleSet] = {"": module.RULES, **module.GROUPS}
        if natives := find_natives(self._natives, self._project):
            groups = {name: g.with_natives(natives) for name, g in groups.items()}
        self._groups = groups

    def run(self, test: RuleTest) -> RuleTestResult:
        self.load()
        verdict, rules = RuleTestResult(test), self._groups[test.group]
        problem = "cannot run"
        try:
            rules.check_natives()
            problem = "has a fault in its input"
            module, bridge = self._read(test.node.input)
            runtime.verify(module, rules)
            before = module.clone()
            try:
                _driver_of(test)(module, rules, listener=verdict, **test.keywords)
            except RegraftError as error:
                _judge_error(verdict, error)
            else:
                problem = "gives IR that is not valid"
                runtime.verify(module, rules)
                check = ResultCheck(module, rules.definitions, lambda: before)
                if faults := check.faults_anywhere():
                    raise RegraftError(fault.diagnostic() for fault in faults)
                self._judge_result(verdict, before, module, bridge)
        except RegraftError as error:
            verdict.stopped(problem, error)
        if not verdict.faults:
            _judge_firing(verdict)
        return verdict

    def _read(self, text: tree.Name) -> tuple[Operation, Bridge | None]:
        quotes = 3 if text.span.text.startswith('"""') else 1
        start = text.span.source.place(text.span.start + quotes)
        source = excerpt(text.text, start)
        if text.text != text.span.text[quotes:-quotes]:
            # With escapes, its lines and columns are not those of the file.
            source = Source(text.text, f"{start}: <string>")
        return self._reader.read(source)

    def _judge_result(
        self,
        verdict: RuleTestResult,
        before: Operation,
        after: Operation,
        bridge: Bridge | None,
    ) -> None:
        node = verdict.test.node
        reader = self._reader if bridge else None
        text = (
            reader.print_custom(after, False, _NO_PART) if reader else print_ir(after)
        )
        written = place_of(before.location)
        if written is None or not written.line:
            text = without_module(text)
        update = Outcome("output", text)
        if node.outcome == "output" and node.expected:
            try:
                expected, its_bridge = self._read(node.expected)
            except RegraftError as error:
                source = node.span.source
                faults = (str(quoted(fault, source)) for fault in error.diagnostics)
                verdict.differs("has a fault in its output", "\n".join(faults), update)
                return
            reader = self._reader if its_bridge else reader
            if diff := difference(expected, after, reader):
                verdict.differs("gives other IR than its output", diff, update)
            return
        changes = difference(before, after, reader)
        update = update if changes else Outcome("unchanged")
        if node.outcome is None:
            verdict.differs(_NO_OUTCOME, text, update)
        elif node.outcome == "error":
            verdict.differs("expects an error, but gives this IR", text, update)
        elif changes:
            verdict.differs("changes its input", changes, update)


def _driver_of(test: RuleTest) -> Callable[..., object]:
    if test.driver != "transform":
        return DRIVERS[test.driver].load()
    return partial(
        runtime.run_transform, on_remark=lambda _: None, on_print=lambda _: None
    )


def _judge_error(verdict: RuleTestResult, error: RegraftError) -> None:
    """Compare an error of the run with what the test expects.

    Only the messages are searched for the expected text. A printed diagnostic also quotes
    a line of the rule file, which may be the very line that holds that text.
    """
    node = verdict.test.node
    if node.outcome in ("output", "unchanged"):
        verdict.stopped("ends in an error", error)
        return
    messages = [d.message for top in error.diagnostics for d in (top, *top.notes)]
    if node.expected and any(node.expected.text.strip() in m for m in messages):
        return
    problem = "ends in another error than it expects" if node.outcome else _NO_OUTCOME
    shown = (str(quoted(found, node.span.source)) for found in error.diagnostics)
    verdict.differs(problem, "\n".join(shown), Outcome("error", messages[0]))


def _judge_firing(verdict: RuleTestResult) -> None:
    test = verdict.test
    fired = {rule.name: op for rule, op in verdict.fired.items()}
    for mention in test.fires:
        if mention.rules.isdisjoint(fired):
            others = f"these fire: {', '.join(fired)}" if fired else "no rule fires"
            problem = f"does not fire '{mention.name}'"
            verdict.faults.append(verdict.error(mention.span, problem, note(others)))
    for mention in test.never:
        for name in sorted(mention.rules.intersection(fired)):
            op = fired[name]
            where = note(f"it applies to this '{op.name}'", place_of(op.location))
            verdict.faults.append(verdict.error(mention.span, f"fires '{name}'", where))
