"""What types and attributes share: interning, and turning into text.

Terms form a DAG whose full text may be exponentially long, and which may be deeper than
Python's stack. So nothing here recurses, and long shared text goes by an alias.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NoReturn, Self, TypeAlias

Part: TypeAlias = "str | Term"

# A nested term with longer text gets an alias, so no text grows with the DAG's depth.
_LONGEST_INLINE = 1000
# How many characters `str` spends on terms that it has spelled before.
_MOST_REPEATED = 1_000_000

_set = object.__setattr__
_interned: dict[tuple[object, ...], Any] = {}


class Term:
    """An immutable value of which there is only one, so that equality is `is`."""

    __slots__ = ()
    sigil: ClassVar[str]
    is_location: ClassVar[bool] = False

    @classmethod
    def _intern(cls, *fields: object) -> Self:
        """The instance with `fields`, which are in the order of `__slots__`."""
        key = (cls, *fields)
        term: Self | None = _interned.get(key)
        return term or cls._intern_as(key, fields)

    @classmethod
    def _intern_as(cls, key: tuple[object, ...], fields: Sequence[object]) -> Self:
        """The instance known by `key`. If it is new, it has `fields`."""
        made = object.__new__(cls)
        names: tuple[str, ...] = cls.__slots__
        for index, name in enumerate(names):
            _set(made, name, fields[index])
        term: Self = _interned.setdefault(key, made)
        return term

    def parts(self) -> Sequence[Part]:
        """The text, with the nested terms left as they are."""
        raise NotImplementedError

    def __str__(self) -> str:
        """MLIR text. If that would be vast, alias definitions come before it."""
        text = expand(self, _MOST_REPEATED)
        if text is None:
            speller = Speller({})
            text = speller.spell(self)
            return "".join([*speller.definitions, text])
        return text

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is immutable")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is immutable")

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


def separated(items: Iterable[Part]) -> list[Part]:
    """`items` with commas between them."""
    return [part for item in items for part in (", ", item)][1:]


def needs_loc(term: Term, parent: Term | None) -> bool:
    """Whether `term` is written in `loc(...)`, which no location inside another is."""
    return term.is_location and not (parent and parent.is_location)


def bottom_up(
    root: Term, done: Container[Term]
) -> Iterator[tuple[Term, Sequence[Part]]]:
    """The terms under `root` with their parts, each after those nested in it.

    It skips those in `done`, where the caller must put each term that it is given.
    """
    pending: list[tuple[Term, Sequence[Part] | None]] = [(root, None)]
    while pending:
        term, parts = pending.pop()
        if parts is not None:
            yield term, parts
        elif term not in done:
            parts = term.parts()
            pending.append((term, parts))
            pending += [(p, None) for p in reversed(parts) if not isinstance(p, str)]


def expand(root: Term, most_repeated: float) -> str | None:
    """The text of `root` without aliases, unless it repeats too many characters."""
    pieces: list[str] = []
    seen: set[Term] = set()
    pending: list[Part] = ["loc(", root, ")"][::-1] if root.is_location else [root]  # type: ignore[assignment]
    while pending:
        term = pending.pop()
        if isinstance(term, str):
            pieces.append(term)
            continue
        parts = term.parts()
        if term in seen:
            most_repeated -= sum(len(part) for part in parts if isinstance(part, str))
            if most_repeated < 0:
                return None
        seen.add(term)
        for part in reversed(parts):
            if not isinstance(part, str) and needs_loc(part, term):
                pending += (")", part, "loc(")
            else:
                pending.append(part)
    return "".join(pieces)


class Speller:
    """Spells terms with aliases, and collects the definitions of those that it used.

    `aliases` are the names to use. More are made up for long nested terms.
    """

    def __init__(self, aliases: Mapping[Term, str]) -> None:
        self.definitions: list[str] = []
        self._aliases = aliases
        self._taken = set(aliases.values())
        self._texts: dict[Term, str] = {}
        self._defined: set[Term] = set()

    def spell(self, root: Term) -> str:
        """The text of `root`, or its alias."""
        if root in self._texts:
            return self._mention(root, None)
        for term, parts in bottom_up(root, self._texts):
            self._texts[term] = "".join(
                [p if isinstance(p, str) else self._mention(p, term) for p in parts]
            )
            if term in self._aliases:
                self._define(term, self._aliases[term])
        return self._mention(root, None)

    def _mention(self, term: Term, parent: Term | None) -> str:
        if parent and len(self._texts[term]) > _LONGEST_INLINE:
            self._define(term, self._fresh_name(term))
        text = self._texts[term]
        if needs_loc(term, parent) and term not in self._defined:
            return f"loc({text})"
        return text

    def _define(self, term: Term, name: str) -> None:
        self.definitions.append(f"{name} = {self._mention(term, None)}\n")
        self._texts[term] = name
        self._defined.add(term)

    def _fresh_name(self, term: Term) -> str:
        name = f"{term.sigil}alias{len(self.definitions)}"
        while name in self._taken:
            name += "_"
        return name
