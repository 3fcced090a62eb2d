"""What `%value` and `^block` names stand for while a file is read."""

from __future__ import annotations

from itertools import islice
from typing import TypeAlias

from regraft.runtime.ir import Block, Operation, Value
from regraft.runtime.ir.locations import place_of
from regraft.runtime.ir.types import Type
from regraft.runtime.support.diagnostics import Place, RegraftError, did_you_mean, note
from regraft.runtime.text.scanner import Scanner

Group: TypeAlias = tuple[str, int, int]
"""`%name:count` among an op's results: the name, the count and its offset."""

_MOST_SUGGESTIONS = 1000


class ValueNames:
    """The values in scope, and those that are used ahead of their definition."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        # In order of definition, so the current region's names are the last ones.
        # Result 0 of a group has the keys "%a" and "%a#0", the others "%a#1" and so on.
        self.defined: dict[str, Value] = {}
        # Values that are used before their definition, by name and result number. Each
        # has a placeholder, which later becomes the real value, and the offset of its
        # first use.
        self.awaited: dict[str, dict[int, tuple[Value, int]]] = {}

    def use(self, spelling: str, type: Type, start: int) -> Value:
        """The value that `%name` or `%name#number` at `start` stands for."""
        value = self.defined.get(spelling)
        if value is None:
            name, _, digits = spelling.partition("#")
            number = int(digits or 0)
            value = self.defined.get(f"{name}#{number}" if number else name)
            if value is None:
                if name in self.defined:
                    raise self._no_result(name, number, start)
                return self._await(name, number, type, start)
        if value.type is not type:
            place = place_of(value.location)
            raise self._mistyped(spelling, type, start, value.type, place)
        return value

    def _await(self, name: str, number: int, type: Type, start: int) -> Value:
        uses = self.awaited.setdefault(name, {})
        value, first = uses.setdefault(number, (Value(type, None, 0), start))
        if value.type is not type:
            raise self._scanner.error(
                f"'{name}' is used as '{type}' here, but as '{value.type}' before",
                start,
                note("it is used here", self._scanner.source.place(first)),
            )
        return value

    def define(self, name: str, values: list[Value], start: int) -> list[Value]:
        """Give `name` to `values`, and return the values that the definition must have.

        Where a value was used before this definition, its placeholder takes its place.
        """
        defined = self.defined
        if name in defined:
            first = note("it is first defined here", place_of(defined[name].location))
            raise self._scanner.error(f"redefinition of '{name}'", start, first)
        if name in self.awaited:
            for number, (early, use) in self.awaited.pop(name).items():
                if number >= len(values):
                    raise self._no_result(name, number, use)
                value = values[number]
                if early.type is not value.type:
                    place = self._scanner.source.place(start)
                    raise self._mistyped(name, early.type, use, value.type, place)
                early.op, early.index = value.op, value.index
                if value.op is None:
                    early._block, early._location = value._block, value._location
                values[number] = early
        defined[name] = values[0]
        if len(values) > 1:
            defined.update({f"{name}#{n}": value for n, value in enumerate(values)})
        return values

    def define_results(self, op: Operation, groups: list[Group]) -> None:
        """Name the results of `op`."""
        results: list[Value] = []
        for name, count, start in groups:
            values = list(op.results[len(results) : len(results) + count])
            results += self.define(name, values, start)
        op.results = tuple(results)

    def forget_after(self, count: int) -> None:
        """Leave a region, before which `count` names were defined."""
        defined = self.defined
        if len(defined) > 2 * count:
            self.defined = dict(islice(defined.items(), count))
        else:
            for _ in range(len(defined) - count):
                defined.popitem()

    def check_all_defined(self) -> None:
        if self.awaited:
            start, name = min(
                (start, name)
                for name, uses in self.awaited.items()
                for _, start in uses.values()
            )
            raise self._scanner.error(f"undefined value '{name}'", start)

    def _no_result(self, name: str, number: int, start: int) -> RegraftError:
        return self._scanner.error(f"'{name}' has no result #{number}", start)

    def _mistyped(
        self, name: str, used: Type, start: int, actual: Type, definition: Place | None
    ) -> RegraftError:
        return self._scanner.error(
            f"'{name}' is used as '{used}', but its type is '{actual}'",
            start,
            note("it is defined here", definition),
        )


class BlockNames:
    """The blocks of one region."""

    __slots__ = ("_awaited", "_blocks", "_scanner")

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._blocks: dict[str, Block] = {}
        self._awaited: dict[str, int] = {}

    def use(self, name: str, start: int) -> Block:
        if name not in self._blocks:
            self._blocks[name] = Block()
            self._awaited[name] = start
        return self._blocks[name]

    def define(self, name: str, start: int) -> Block:
        if name not in self._blocks:
            self._blocks[name] = Block()
        elif self._awaited.pop(name, None) is None:
            raise self._scanner.error(f"redefinition of the block '{name}'", start)
        return self._blocks[name]

    def check_all_defined(self) -> None:
        for name, start in self._awaited.items():
            known = self._blocks.keys() - self._awaited.keys()
            hint = did_you_mean(name[:100], islice(sorted(known), _MOST_SUGGESTIONS))
            raise self._scanner.error(f"undefined block '{name}'{hint}", start)
