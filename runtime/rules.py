"""The three kinds of rule, and how a rule says why it does not apply."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from regraft.runtime.diagnostics import Place

if TYPE_CHECKING:
    from regraft.runtime.attributes import Attribute
    from regraft.runtime.ir import Operation, Value
    from regraft.runtime.natives import Native
    from regraft.runtime.rewriter import Rewriter
    from regraft.runtime.types import Type


class Undefined(Exception):
    """A built-in function does not apply to its arguments, so the rule does not."""


class Mismatch:
    """The first test that an op fails. It is falsy.

    `test` says what was expected, and `step` finds its line in `Rule.places`. `found`
    is the thing found, a dict of variables and values, an `Undefined`, or `...`.
    """

    __slots__ = ("found", "step", "test")

    def __init__(self, step: int, test: str, found: object = ...) -> None:
        self.step = step
        self.test = test
        self.found = found

    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return f"Mismatch({self.step}, {self.test!r}, {self.found!r})"


def furthest(mismatches: Iterable[Mismatch]) -> Mismatch:
    """Of several ways to match, the failure of the first that came closest."""
    return max(mismatches, key=lambda mismatch: mismatch.step)


class Located:
    """Something with lines in a file.

    `places` maps steps to `file:line:column`. Step 0 is the thing itself, and a step
    without an entry is at the entry before it.
    """

    places: Mapping[int, str] = {}

    def place(self, step: int = 0) -> Place | None:
        """Where a step is written."""
        earlier = [key for key in self.places if key <= step]
        if not earlier:
            return None
        file = self.places[max(earlier)]
        numbers: list[int] = []
        while len(numbers) < 2 and file.rpartition(":")[2].isdecimal():
            file, _, number = file.rpartition(":")
            numbers.insert(0, int(number))
        line, column = (*numbers, 0, 0)[:2]
        return Place(file, line, column)


class Rule(Located):
    """What patterns, folds and materializers share."""

    name: str = "Rule"
    """The name of the class, unless it says otherwise."""
    roots: tuple[str, ...] = ()
    """The names of the ops to try the rule on. With none, it is tried on every op."""
    benefit: int = 0
    size: int = 1
    """How many ops the rule matches. Between equal benefits the larger goes first."""
    recursion: bool = False
    """Whether a conversion may apply the rule to ops that it built itself."""
    natives: tuple[Native, ...] = ()
    explains: bool = False
    """Whether the rule is generated, and so gives a `Mismatch` whenever it fails."""

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__
        if "places" not in vars(cls):
            frame = sys._getframe(1)
            cls.places = {0: f"{frame.f_code.co_filename}:{frame.f_lineno}"}

    def explain(self, op: Operation, rewriter: Rewriter) -> Mismatch | None:
        """Why the rule does not apply to `op`, or None if it does. Edits nothing."""
        if self.roots and op.name not in self.roots:
            names = " or ".join(f"'{name}'" for name in self.roots)
            return Mismatch(0, f"the op is {names}", op)
        rewriter.begin(self, op)
        outcome = rewriter.rehearse(lambda: self._attempt(op, rewriter))
        if isinstance(outcome, Mismatch):
            return outcome
        declined = outcome is None or outcome is False
        return Mismatch(0, "the rule accepts the op") if declined else None

    def _attempt(self, op: Operation, rewriter: Rewriter) -> object:
        raise TypeError(f"'{self.name}' is neither a pattern nor a fold")

    def __repr__(self) -> str:
        return f"<rule {self.name}>"


class Pattern(Rule):
    """A rule that may make any edit."""

    def match_and_rewrite(
        self, root: Operation, rewriter: Rewriter, /
    ) -> bool | Mismatch:
        """Rewrite `root` if it matches. Drivers go by the edits, not by the answer."""
        raise NotImplementedError(f"'{self.name}' must define match_and_rewrite")

    def _attempt(self, op: Operation, rewriter: Rewriter) -> object:
        return self.match_and_rewrite(op, rewriter)


class Fold(Rule):
    """A rule that builds no ops: results become existing values or constants."""

    def fold(
        self, root: Operation, rewriter: Rewriter, /
    ) -> Sequence[Value | Attribute | None] | Mismatch | bool | None:
        """What each result becomes, with None for one that is kept.

        The fold may first edit `root` in place. True is the answer to a dry run.
        """
        raise NotImplementedError(f"'{self.name}' must define fold")

    def _attempt(self, op: Operation, rewriter: Rewriter) -> object:
        return self.fold(op, rewriter)


class Materializer(Rule):
    """Builds the constants of one dialect."""

    dialect: str = ""

    def materialize(
        self, value: Attribute, type: Type, rewriter: Rewriter, /
    ) -> Value | Mismatch | bool | None:
        """Build the constant at the insertion point, or decline before any edit."""
        raise NotImplementedError(f"'{self.name}' must define materialize")


def locate(table: Mapping[type[Rule] | Native, Mapping[int, str]]) -> None:
    """Give the rules and natives of a generated module their lines in the rule file."""
    for subject, places in table.items():
        subject.places = places
        if not isinstance(subject, type):
            subject.relocate_function()
