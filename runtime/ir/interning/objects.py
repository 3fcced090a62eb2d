"""What types and attributes share: interning, and turning into text.

A *term* is a type, an attribute, a location or an affine expression. Terms form a DAG
whose full text may be exponentially long, and which may be deeper than Python's stack.
So nothing here recurses, and long shared text is printed through an alias.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from typing import ClassVar, NoReturn, Self, TypeAlias

from regraft.runtime.ir.interning.sweeping import INTERNED, LOCK

Part: TypeAlias = "str | Interned"
PartsOf: TypeAlias = "Callable[[Interned], Sequence[Part]]"

# A nested term with longer text gets an alias, so no text grows with the DAG's depth.
_LONGEST_INLINE = 1000
# The most characters that `str` spends on repeating terms that it has already spelled.
# Past that it uses aliases.
MOST_REPEATED = 1_000_000

_find, _add = INTERNED.get, INTERNED.setdefault


class Interned:
    """An immutable, interned value: equal terms are one object, so `is` compares them."""

    # `opaque` fills this slot when it first needs the term's fingerprint.
    __slots__ = ("_remainders",)
    _remainders: tuple[int, int]
    sigil: ClassVar[str]
    is_location: ClassVar[bool] = False
    # For each slot, its index and a setter that bypasses our `__setattr__`.
    _fillers: ClassVar[list[tuple[int, Callable[[Interned, object], None]]]]

    def __init_subclass__(cls) -> None:
        names: tuple[str, ...] = cls.__slots__
        cls._fillers = [*enumerate(getattr(cls, name).__set__ for name in names)]

    @classmethod
    def _intern(cls, *fields: object) -> Self:
        """The instance with `fields`, which are in the order of `__slots__`."""
        key = (cls, *fields)
        term: Self | None = _find(key)
        return term or cls._intern_as(key, fields)

    @classmethod
    def _intern_as(cls, key: tuple[object, ...], fields: Sequence[object]) -> Self:
        """The instance known by `key`. If it is new, it has `fields`."""
        made = object.__new__(cls)
        for index, fill in cls._fillers:
            fill(made, fields[index])
        with LOCK:
            term: Self = _add(key, made)
        return term

    def parts(self) -> Sequence[Part]:
        """The text, with the nested terms left as they are."""
        raise NotImplementedError

    def __str__(self) -> str:
        """MLIR text. If that would be vast, alias definitions come before it."""
        text = expand(self, MOST_REPEATED)
        if text is None:
            speller = Speller({}, {})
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


def _own_parts(term: Interned) -> Sequence[Part]:
    return term.parts()


def separated(items: Iterable[Part]) -> list[Part]:
    """`items` with commas between them."""
    return [part for item in items for part in (", ", item)][1:]


def needs_loc(term: Interned, parent: Interned | None) -> bool:
    """Whether `term` needs `loc(...)` around it. A location inside another does not."""
    return term.is_location and not (parent and parent.is_location)


def bottom_up(
    root: Interned, done: Container[Interned], parts_of: PartsOf = _own_parts
) -> Iterator[tuple[Interned, Sequence[Part]]]:
    """The terms under `root` with their parts, each after those nested in it.

    Terms that are in `done` are skipped. The caller must add each yielded term to
    `done`.
    """
    pending: list[tuple[Interned, Sequence[Part] | None]] = [(root, None)]
    while pending:
        term, parts = pending.pop()
        if parts is not None:
            yield term, parts
        elif term not in done:
            parts = parts_of(term)
            pending.append((term, parts))
            pending += [(p, None) for p in reversed(parts) if not isinstance(p, str)]


def expand(
    root: Interned, most_repeated: float, parts_of: PartsOf = _own_parts
) -> str | None:
    """The text of `root` without aliases, unless it repeats too many characters."""
    pieces: list[str] = []
    seen: set[Interned] = set()
    pending: list[Part] = ["loc(", root, ")"][::-1] if root.is_location else [root]  # type: ignore[assignment]
    while pending:
        term = pending.pop()
        if isinstance(term, str):
            pieces.append(term)
            continue
        parts = parts_of(term)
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

    `aliases` are the names to use. More are made up for long nested terms. `spellings`
    take the place of some terms' own parts.
    """

    def __init__(
        self,
        aliases: Mapping[Interned, str],
        spellings: Mapping[Interned, Sequence[Part]],
    ) -> None:
        self._parts_of: PartsOf = lambda term: spellings.get(term) or term.parts()
        self.definitions: list[str] = []
        self.aliases = aliases
        self._taken = set(aliases.values())
        self._texts: dict[Interned, str] = {}
        self._defined: set[Interned] = set()

    def spell(self, root: Interned) -> str:
        """The text of `root`, or its alias."""
        if root in self._texts:
            return self._mention(root, None)
        for term, parts in bottom_up(root, self._texts, self._parts_of):
            self._texts[term] = "".join(
                [p if isinstance(p, str) else self._mention(p, term) for p in parts]
            )
            if term in self.aliases:
                self._define(term, self.aliases[term])
        return self._mention(root, None)

    def spell_location(self, root: Interned) -> str:
        """What stands in the `loc(...)` of an op that is at `root`.

        A module may have a different location for each op. A new location mostly
        consists of ones that are spelled already, so this joins their texts and avoids
        the full traversal that `spell` makes.
        """
        texts = self._texts
        if not root.is_location:
            return self.spell(root)
        if root in texts:
            return texts[root]
        text = ""
        for part in root.parts():
            if isinstance(part, str):
                text += part
            elif part.is_location and 0 < len(texts.get(part, "")) <= _LONGEST_INLINE:
                text += texts[part]
            else:
                self.spell(root)
                return texts[root]
        if name := self.aliases.get(root):
            self.definitions.append(f"{name} = loc({text})\n")
            self._defined.add(root)
            text = name
        texts[root] = text
        return text

    def _mention(self, term: Interned, parent: Interned | None) -> str:
        if parent and len(self._texts[term]) > _LONGEST_INLINE:
            self._define(term, self._fresh_name(term))
        text = self._texts[term]
        if needs_loc(term, parent) and term not in self._defined:
            return f"loc({text})"
        return text

    def _define(self, term: Interned, name: str) -> None:
        self.definitions.append(f"{name} = {self._mention(term, None)}\n")
        self._texts[term] = name
        self._defined.add(term)

    def _fresh_name(self, term: Interned) -> str:
        name = f"{term.sigil}alias{len(self.definitions)}"
        while name in self._taken:
            name += "_"
        return name
