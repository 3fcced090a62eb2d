"""Reads affine maps and integer sets into the canonical text that `layouts` holds."""

from __future__ import annotations

from typing import NamedTuple

from regraft.runtime.ir.layouts import AffineMapAttr, IntegerSetAttr
from regraft.runtime.text.scanner import BARE_NAME, Scanner

_SUM, _PRODUCT, _ATOM = range(3)


class _Expression(NamedTuple):
    text: str
    tightness: int = _ATOM
    has_dimension: bool = False

    def at_least(self, tightness: int) -> str:
        return self.text if self.tightness >= tightness else f"({self.text})"


class AffineParser:
    """Reads one map or set, from the `<` after its keyword."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._variables: dict[str, _Expression] = {}

    def affine_map(self) -> AffineMapAttr:
        scanner = self._scanner
        rank, symbols = self._header("->")
        results = [self._sum().text for _ in scanner.items(")")]
        scanner.expect(">")
        return AffineMapAttr(rank, symbols, results)

    def integer_set(self) -> IntegerSetAttr:
        scanner = self._scanner
        rank, symbols = self._header(":")
        constraints = [self._constraint() for _ in scanner.items(")")]
        scanner.expect(">")
        return IntegerSetAttr(rank, symbols, constraints)

    def _header(self, separator: str) -> tuple[int, int]:
        scanner = self._scanner
        scanner.expect("<")
        scanner.expect("(")
        rank = self._declare("d", ")")
        symbols = self._declare("s", "]") if scanner.accept("[") else 0
        scanner.expect(separator)
        scanner.expect("(")
        return rank, symbols

    def _declare(self, prefix: str, closer: str) -> int:
        scanner, count = self._scanner, 0
        for _ in scanner.items(closer):
            start = scanner.pos
            name = scanner.take(BARE_NAME, "a name")
            if name in self._variables:
                raise scanner.error(f"'{name}' is declared twice", start)
            self._variables[name] = _Expression(
                f"{prefix}{count}", _ATOM, prefix == "d"
            )
            count += 1
        return count

    def _constraint(self) -> str:
        left = self._sum()
        for mark in "><=":
            if self._scanner.accept(mark):
                self._scanner.expect("=")
                return f"{left.text} {mark}= {self._sum().text}"
        raise self._scanner.expected("'>=', '<=' or '=='")

    def _sum(self) -> _Expression:
        scanner = self._scanner
        first = self._product()
        texts, has_dimension = [first.text], first.has_dimension
        while (operator := scanner.peek()) in ("+", "-"):
            scanner.expect(operator)
            term = self._product()
            texts += (operator, term.at_least(_PRODUCT))
            has_dimension |= term.has_dimension
        return _Expression(" ".join(texts), _SUM, has_dimension) if texts[1:] else first

    def _product(self) -> _Expression:
        scanner = self._scanner
        first = self._atom()
        texts, has_dimension = [first.at_least(_PRODUCT)], first.has_dimension
        while (operator := scanner.peek_word() or scanner.peek()) in _PRODUCTS:
            start = scanner.pos
            scanner.expect(operator)
            factor = self._atom()
            if factor.has_dimension and (has_dimension or operator != "*"):
                message = (
                    f"this '{operator}' is not affine: it needs a constant or symbol"
                )
                raise scanner.error(message, start)
            texts += (operator, factor.at_least(_ATOM))
            has_dimension |= factor.has_dimension
        return (
            _Expression(" ".join(texts), _PRODUCT, has_dimension)
            if texts[1:]
            else first
        )

    def _atom(self) -> _Expression:
        scanner = self._scanner
        if scanner.peek() == "(":
            scanner.descend("(")
            inner = self._sum()
            scanner.ascend(")")
            return inner
        if scanner.peek() == "-":
            scanner.descend("-")
            inner = self._atom()
            scanner.ascend()
            return _Expression(f"-{inner.at_least(_ATOM)}", _ATOM, inner.has_dimension)
        if name := scanner.peek_word():
            if name not in self._variables:
                raise scanner.error(f"'{name}' is not a dimension or symbol")
            scanner.expect(name)
            return self._variables[name]
        return _Expression(str(scanner.natural("an affine expression")))


_PRODUCTS = ("*", "floordiv", "ceildiv", "mod")
