"""`--why LINE`: why each rule does or does not apply to the ops at an input line."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from regraft.cli.common.excerpts import quoted
from regraft.cli.common.terminal import report
from regraft.cli.review.inquiry import Answer, Inquiry, Question
from regraft.runtime import (
    Listener,
    Operation,
    Rule,
    RuleSet,
)
from regraft.runtime.bridges.reader import Reader
from regraft.runtime.drivers.table import Driver
from regraft.runtime.ir import CloneMap
from regraft.runtime.ir.locations import place_of
from regraft.runtime.support.diagnostics import Diagnostic, Place, Source, note

# The tokens needed to find locations. Strings and comments are matched only to skip them.
# The group `loc` is a `loc(` after an op or an argument. The group `value` is a `loc(`
# that is the value of an alias or an attribute, and must stay.
_LOCATION_TOKEN = re.compile(
    r'"(?:[^"\\\n]|\\.)*+"|//.*|(?P<value>[=\[,(<]\s*+loc\()|(?P<loc>(?<=[\s)>}])loc\()|[()]'
)


class Why(Listener):
    """Explains the ops at `line` of `source`, and reports the rules that a run applies.

    An op that a rule builds is at the line too, if it has the location of one there.
    """

    def __init__(
        self, module: Operation, source: Source, line: int, reader: Reader
    ) -> None:
        self._module = module
        self._source = source
        places = _places(module, source, reader)
        self._places = {op: p for op, p in places.items() if p.line == line}
        if not self._places:
            report(quoted(_no_op(places, line, source), source))
        self._located = {place_of(op.location): p for op, p in self._places.items()}
        # A location that an op on another line has too says nothing of a new op.
        for op in places.keys() - self._places.keys():
            self._located.pop(place_of(op.location), None)
        self._located.pop(None, None)
        self._said: dict[Operation, Answer] = {}

    def before(self, question: Question) -> None:
        """Explain the ops as they were read."""
        for op, place, answer in self._answers(question, self._module.walk()):
            self._said[op] = answer
            self._remark(
                answer.verdict + " as it was read" * answer.missed, place, answer
            )

    def after(self, question: Question) -> None:
        """Explain the ops that are left, since other rewrites may have changed them."""
        for op, place, answer in self._answers(question, self._module.walk()):
            if answer == self._said.get(op):
                same = f"at the end, '{op.name}' is still there, and the same holds"
                report(Diagnostic("remark", same, place._replace(source=None)))
            else:
                self._remark(
                    f"at the end, {answer.verdict}", place, answer.by_nearness()
                )

    def after_step(
        self,
        step: str,
        rules: RuleSet,
        roots: Sequence[Operation],
        driver: Driver,
        options: Mapping[str, object],
    ) -> None:
        """Explain the ops that a step of a transform has left in `roots`."""
        first = 0 if driver.converts else 1
        ops = [op for root in roots if not root.erased for op in root.walk()[first:]]
        question = Question.of(rules, driver, options)
        for op, place, answer in self._answers(question, ops):
            self._said[op] = answer
            self._remark(f"after {step}, {answer.verdict}", place, answer.by_nearness())

    def after_steps(self) -> None:
        """Report the ops that are left, and of which `after_step` has not spoken."""
        for op in self._module.walk():
            if op not in self._said and (place := self._place(op)):
                self._remark(f"no step applies rules to this '{op.name}'", place)

    def rule_applied(self, rule: Rule, op: Operation) -> None:
        if place := self._place(op):
            message = f"in the run, '{rule.name}' is applied to '{op.name}'"
            report(Diagnostic("remark", message, place._replace(source=None)))

    def _place(self, op: Operation) -> Place | None:
        return self._places.get(op) or self._located.get(place_of(op.location))

    def _answers(
        self, question: Question, ops: Sequence[Operation]
    ) -> Iterator[tuple[Operation, Place, Answer]]:
        # The rules are tried on a clone, since a native could edit without the rewriter.
        copies = CloneMap()
        for op in ops:
            if place := self._place(op):
                if not copies.ops:
                    self._module.clone(copies)
                yield op, place, Inquiry(question, copies.ops[op]).answer()

    def _remark(self, message: str, place: Place, answer: Answer | None = None) -> None:
        notes = answer.notes() if answer else ()
        report(quoted(Diagnostic("remark", message, place, notes), self._source))


def _places(
    module: Operation, source: Source, reader: Reader
) -> dict[Operation, Place]:
    """Where each op is written in `source`.

    An op with a `loc(...)` has that location instead of its own place. So if there are
    any, the text is read again without them.
    """
    bare = _without_locations(source.text)
    twin = module
    if bare != source.text:
        twin = reader.read(Source(bare, source.name))[0]
    pairs = zip(module.walk(), twin.walk(), strict=True)
    return {op: p for op, same in pairs if (p := place_of(same.location)) and p.line}


def _without_locations(text: str) -> str:
    """`text` with blanks in place of the locations of its ops and arguments."""
    if "loc(" not in text:
        return text
    parts, done, depth = [], 0, 0
    for token in _LOCATION_TOKEN.finditer(text):
        if depth:
            if token[0] == ")":
                depth -= 1
            elif not token[0].startswith("//") and token[0].endswith("("):
                depth += token[0].count("(")
            if not depth:
                parts.append(re.sub(r".", " ", text[done : token.end()]))
                done = token.end()
        elif token["loc"]:
            parts.append(text[done : token.start()])
            done, depth = token.start(), 1
    return "".join([*parts, text[done:]])


def _no_op(places: dict[Operation, Place], line: int, source: Source) -> Diagnostic:
    nearest = sorted(places.items(), key=lambda item: abs(item[1].line - line))[:1]
    notes = tuple(note(f"the nearest is this '{op.name}'", p) for op, p in nearest)
    message = f"--why finds no op that starts on line {line}"
    return Diagnostic("warning", message, Place(source.name), notes)
