"""What a name can stand for, and where it is visible."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from regraft.dsl.model.rules import Function
from regraft.dsl.model.terms import Term
from regraft.dsl.opdefs.definitions import OdsConstraint
from regraft.dsl.syntax import tree
from regraft.runtime.functions.registry import Builtin


@dataclass(frozen=True)
class Tuple:
    """PDLL's tuple. It exists only while checking."""

    elements: tuple[Term, ...] = ()
    labels: tuple[str | None, ...] = ()


@dataclass(eq=False)
class Helper:
    """A `Constraint`, `Rewrite` or `Function`, and the scope that it was written in.

    One with a body of statements is checked once alone, and again inside each caller,
    unless it compiles to a function of its own.
    """

    node: tree.Helper
    scope: Scope
    order: int
    state: Literal["new", "checking", "sound", "faulty"] = "new"
    recursive: bool = False
    # Whether it is declared outside of any body and any table.
    is_file_wide: bool = False
    # Its compiled forms. `bodies/functions.py` says what tells them apart.
    functions: dict[tuple[object, ...], Function] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.node.name.text if self.node.name else self.node.kind.lower()


@dataclass(frozen=True)
class SomeHelper:
    """A parameter that takes a helper, while its own helper is checked alone."""

    name: str
    node: tree.HelperType


@dataclass(frozen=True)
class Builtins:
    """The overloads of a built-in function. A form that the checker expands has none."""

    name: str
    overloads: tuple[Builtin, ...] = ()


@dataclass(frozen=True)
class OpName:
    """A variable of an op table, and where its row names the op."""

    text: str
    span: tree.Span


@dataclass(frozen=True)
class RuleName:
    kind: str


@dataclass(frozen=True)
class Faulty:
    """A name whose definition was refused. Using it adds no further error."""


Callable = Helper | SomeHelper | Builtins | OdsConstraint
Entity = Term | Tuple | Callable
Meaning = Entity | OpName | RuleName | Faulty


@dataclass(frozen=True)
class Entry:
    """`order` counts the declarations before this one. Built-ins have no `span`."""

    meaning: Meaning
    span: tree.Span | None = None
    order: int = 0


@dataclass
class Scope:
    parent: Scope | None = None
    entries: dict[str, Entry] = field(default_factory=dict)
    local: bool = True

    def lookup(self, name: str) -> Entry | None:
        scope: Scope | None = self
        while scope is not None and name not in scope.entries:
            scope = scope.parent
        return scope.entries[name] if scope else None

    def names(self) -> list[str]:
        return [*self.entries, *(self.parent.names() if self.parent else ())]

    def frozen(self) -> Scope:
        """This scope as it is now, blind to the local names that come later."""
        if not self.local or self.parent is None:
            return self
        return Scope(self.parent.frozen(), dict(self.entries))
