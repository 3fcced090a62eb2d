"""The kinds of rule, and how a rule says why it does not apply."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from regraft.runtime.support.diagnostics import Place

if TYPE_CHECKING:
    from regraft.runtime.ir import Operation, Value
    from regraft.runtime.ir.attributes import Attribute
    from regraft.runtime.ir.types import Type
    from regraft.runtime.rewrite.natives import Native
    from regraft.runtime.rewrite.rewriter import Rewriter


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


def _place_of_caller() -> dict[int, str]:
    """The `places` of the line that called the function which calls this."""
    frame = sys._getframe(2)
    return {0: f"{frame.f_code.co_filename}:{frame.f_lineno}"}


class Located:
    """A rule or native, which knows where in a file it is written.

    `places` maps steps to `file:line:column`. Step 0 is the thing itself, and a step
    without an entry is at the entry before it.
    """

    places: Mapping[int, str] = {}

    def place(self, step: int = 0) -> Place | None:
        """Where a step is written."""
        earlier = [key for key in self.places if key <= step]
        if not earlier:
            return None
        return parse_place(self.places[max(earlier)])


def parse_place(text: str) -> Place:
    """The place that `file:line:column` names. The numbers may be left out."""
    file = text
    numbers: list[int] = []
    while len(numbers) < 2 and file.rpartition(":")[2].isdecimal():
        file, _, number = file.rpartition(":")
        numbers.insert(0, int(number))
    line, column = (*numbers, 0, 0)[:2]
    return Place(file, line, column)


class Rule(Located):
    """What all kinds of rule share."""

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
    local: bool = False
    """A promise that lets the greedy driver skip its last sweep, which changes nothing.

    The match reads only the root and, through operands, its producers: no uses, regions or
    blocks. The rewrite replaces or erases the root, and builds only ops that have operands
    and no regions or successors. A subclass does not inherit it. `constants.py` says what
    it promises of a materializer.
    """
    sees: Literal["root", "types", "all"] = "all"
    """A promise by generated code, which lets a conversion put off its casts.

    With "root", the pattern asks nothing of its root's operands but their converted forms.
    It builds plain ops from those, and ends with `replace_with_new`. With "types", its
    match may also read the operands' types. A subclass does not inherit it.
    """

    def __init_subclass__(cls) -> None:
        cls.local = vars(cls).get("local", False)
        cls.sees = vars(cls).get("sees", "all")
        if "name" not in vars(cls):
            cls.name = cls.__name__
        if "places" not in vars(cls):
            cls.places = _place_of_caller()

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

        The fold may first edit `root` in place. In a dry run, a fold that applies returns
        True.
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


class Legality(Rule):
    """Says whether some ops may remain after a conversion.

    It covers the ops named by `roots` and `dialects`; with neither, all ops that no other
    rule covers. A rule for an op beats one for its dialect, and among equals the last
    wins. Subclass it, or call it: `Legality(dialects=["high"], legal=False)`.
    """

    dialects: tuple[str, ...] = ()
    legal: bool = True
    recursive: bool = False
    """Whether all that is inside a legal op is legal too."""

    def __init__(
        self,
        *roots: str,
        dialects: Iterable[str] = (),
        legal: bool | None = None,
        recursive: bool | None = None,
    ) -> None:
        if isinstance(dialects, str):
            raise TypeError("dialects must be a list of names")
        self.roots = roots or self.roots
        self.dialects = tuple(dialects) or self.dialects
        self.legal = self.legal if legal is None else legal
        self.recursive = self.recursive if recursive is None else recursive
        if type(self).__module__ == __name__:
            self.places = _place_of_caller()

    def matches(self, op: Operation, rewriter: Rewriter, /) -> bool | Mismatch:
        """True gives `op` the status in `legal`, and false the opposite. Edits nothing.

        A `Mismatch` that found an `Undefined` means illegal either way.
        """
        return True


class Retype(Legality, Pattern):
    """Makes ops legal just when their types are, and converts those that are not."""

    size = 0
    recursion = True

    def matches(self, op: Operation, rewriter: Rewriter, /) -> bool | Mismatch:
        return rewriter.types_legal(op) or Mismatch(0, "its types are legal")

    def match_and_rewrite(
        self, root: Operation, rewriter: Rewriter, /
    ) -> bool | Mismatch:
        if self.dialects and not self.roots and root.dialect not in self.dialects:
            return Mismatch(0, f"the dialect is {' or '.join(self.dialects)}", root)
        if rewriter.types_legal(root):
            return Mismatch(0, "the op has a type to convert")
        assert rewriter._casting is not None  # Without one, all types are legal.
        rewriter._casting.retype(root)
        return True


class TypeConversion(Rule):
    """Says what a type becomes. The first that fits wins, and other types stay."""

    by_value: bool = False
    """Whether the subject is a `Value`, and not a `Type`."""

    def convert(
        self, subject: Any, rewriter: Rewriter, /
    ) -> Sequence[Type] | Mismatch | None:
        """The types, of any number, that the subject becomes. Edits nothing."""
        raise NotImplementedError(f"'{self.name}' must define convert")


class Materialization(Rule):
    """Builds real ops for a cast that a conversion leaves."""

    kind: Literal["source", "target"] = "source"
    """A source goes back to the original type, and a target to the converted ones."""

    def materialize(
        self, values: list[Value], types: list[Type], rewriter: Rewriter, /
    ) -> Sequence[Value] | Mismatch | bool | None:
        """Build values of `types` at the insertion point, or decline before any edit."""
        raise NotImplementedError(f"'{self.name}' must define materialize")
