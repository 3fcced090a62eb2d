"""Runs the tests of one rule file."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

from regraft import runtime
from regraft.cli.common.comparing import difference, without_module
from regraft.cli.common.excerpts import excerpt, quoted
from regraft.cli.common.options import RuleOptions
from regraft.codegen.compiling import check_source, code_of
from regraft.codegen.modules import import_natives, run_code
from regraft.dsl.model.tests import RuleTest
from regraft.dsl.syntax import tree
from regraft.runtime import Listener, Operation, Rule, RuleSet, place_of
from regraft.runtime.bridges.syntax import Bridge, read_source
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError, Source, note
from regraft.runtime.text import print_ir

_DRIVERS: dict[str, Callable[..., object]] = {
    "greedy": runtime.apply_greedy,
    "conversion": runtime.apply_conversion,
    "one-shot": runtime.apply_one_shot,
    "transform": partial(
        runtime.run_transform, on_remark=lambda _: None, on_print=lambda _: None
    ),
}
_NO_OUTCOME = "does not say what to expect; `regraft test --update` writes this in"


class Outcome(NamedTuple):
    """What a test could say that it expects."""

    kind: Literal["output", "error", "unchanged"]
    text: str = ""


@dataclass
class Verdict(Listener):
    """How a test went.

    If the outcome is not as written, `mismatch` says how, and `update` is the one to
    write instead. `faults` are the failures that no update would mend.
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
    """A checked rule file. Nothing in it is run before its first test is."""

    def __init__(self, path: str, reading: RuleOptions, mlir_opt: str | None) -> None:
        self.program = check_source(Source.read(path), reading.settings, to_run=True)
        self._natives = reading.natives
        self._mlir_opt = mlir_opt
        self._groups: dict[str, RuleSet] = {}

    def load(self) -> None:
        """Make the rules ready to run."""
        if self._groups:
            return
        module = run_code(code_of(self.program), self.program.source.name)
        groups: dict[str, RuleSet] = {"": module.RULES, **module.GROUPS}
        if self._natives:
            # A native may import its neighbours only when it is called.
            if os.getcwd() not in sys.path:
                sys.path.append(os.getcwd())
            natives = import_natives(self._natives)
            groups = {name: g.with_natives(natives) for name, g in groups.items()}
        self._groups = groups

    def run(self, test: RuleTest) -> Verdict:
        self.load()
        verdict, rules = Verdict(test), self._groups[test.group]
        problem = "cannot run"
        try:
            rules.check_natives()
            problem = "has a fault in its input"
            module, bridge = self._read(test.node.input)
            runtime.verify(module, rules)
            before = module.clone()
            try:
                _DRIVERS[test.driver](module, rules, listener=verdict, **test.keywords)
            except RegraftError as error:
                _judge_error(verdict, error)
            else:
                problem = "gives IR that is not valid"
                runtime.verify(module, rules)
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
        return read_source(source, self._mlir_opt)

    def _judge_result(
        self,
        verdict: Verdict,
        before: Operation,
        after: Operation,
        bridge: Bridge | None,
    ) -> None:
        node = verdict.test.node
        text = _printed(after, bridge)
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
            if diff := difference(expected, after, bridge or its_bridge):
                verdict.differs("gives other IR than its output", diff, update)
            return
        changes = difference(before, after, bridge)
        update = update if changes else Outcome("unchanged")
        if node.outcome is None:
            verdict.differs(_NO_OUTCOME, text, update)
        elif node.outcome == "error":
            verdict.differs("expects an error, but gives this IR", text, update)
        elif changes:
            verdict.differs("changes its input", changes, update)


def _printed(result: Operation, bridge: Bridge | None) -> str:
    """`result` in the syntax of the input. A bridge prints only what it finds valid."""
    if bridge is None:
        return print_ir(result)
    try:
        return bridge.to_custom(print_ir(result, locations=True), False)
    except RegraftError as error:
        hint = note(
            f"{bridge.name} has no part in a test whose input is in generic form"
        )
        raise RegraftError([*error.diagnostics, hint]) from None


def _judge_error(verdict: Verdict, error: RegraftError) -> None:
    """Only messages count: a quoted line may well be the one with the expected text."""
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


def _judge_firing(verdict: Verdict) -> None:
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
