"""Runs two versions of the rules on one input, and says how the outcomes differ."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from regraft.cli.common.comparing import differing_texts
from regraft.cli.common.results import ResultVerifier, explaining_crashes
from regraft.cli.review.imports import Imports
from regraft.cli.review.renumbering import diff_by_structure
from regraft.runtime import Operation, RegraftError, RuleSet
from regraft.runtime.bridges.bytecode import Bytecode
from regraft.runtime.bridges.reader import Reader
from regraft.runtime.rewrite.faults import refusing_exit
from regraft.runtime.support.diagnostics import Source

Verdict = Literal[
    "same", "differs", "breaks", "mends", "fails", "fails otherwise", "unread"
]


class Version(NamedTuple):
    """`run` edits a module with `rules`, and gives how often each rule applied."""

    path: str
    rules: RuleSet
    imports: Imports
    run: Callable[[Operation, RuleSet], Mapping[str, int]]


class Outcome(NamedTuple):
    """`detail` is a diff if the results differ, and otherwise any errors.

    `applied` has the counts of the old and the new rules, if both succeed.
    """

    name: str
    verdict: Verdict
    detail: str = ""
    applied: tuple[Mapping[str, int], Mapping[str, int]] = ({}, {})


def compare_on(
    name: str, content: Source | Bytecode, old: Version, new: Version, reader: Reader
) -> Outcome:
    def read() -> Operation:
        return reader.read(content, locations=False)[0]

    try:
        # A clone would have its uses in another order, which a rule may notice.
        (before, bridge), after = reader.read(content, locations=False), read()
    except RegraftError as error:
        return Outcome(name, "unread", str(error))
    was, now = _run(old, before, read), _run(new, after, read)
    if isinstance(was, RegraftError):
        if not isinstance(now, RegraftError):
            return Outcome(name, "mends", str(was))
        if _gist(was, content.name) == _gist(now, content.name):
            return Outcome(name, "fails", str(now))
        return Outcome(name, "fails otherwise", f"old:\n{was}\n\nnew:\n{now}")
    if isinstance(now, RegraftError):
        return Outcome(name, "breaks", str(now))
    texts = differing_texts(before, after, reader if bridge else None)
    if texts is None:
        return Outcome(name, "same", applied=(was, now))
    diff = diff_by_structure(*texts, old.path, new.path)
    return Outcome(name, "differs", diff, (was, now))


def _run(
    version: Version, module: Operation, read: Callable[[], Operation]
) -> Mapping[str, int] | RegraftError:
    """Rewrite and verify `module`, as `apply` and `transform` do."""
    check = ResultVerifier(module, version.rules, read, each=False, always_valid=False)
    try:
        with version.imports.in_force(), explaining_crashes(module):
            with refusing_exit(), check.watching():
                applied = version.run(module, version.rules)
            check.finish()
    except RegraftError as error:
        return error
    return applied


def _gist(error: RegraftError, file: str) -> list[tuple[str, int]]:
    """The messages and their lines in the input `file`. Those of the rules may move."""
    return [
        (d.message, d.place.line if d.place and d.place.file == file else 0)
        for d in error.diagnostics
    ]
