"""Reads affine maps and integer sets."""

from __future__ import annotations

from operator import add, sub

from regraft.runtime.ir.affine import (
    AffineMapAttr,
    Binary,
    Constant,
    Constraint,
    Dim,
    Expression,
    IntegerSetAttr,
    Symbol,
)
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.text.scanner import BARE_NAME
from regraft.runtime.text.type_parser import TypeParser

_SUMS = {"+": add, "-": sub}
_PRODUCTS = ("*", "floordiv", "ceildiv", "mod")


class AffineParser:
    """Reads one map or set, from the `<` after the keyword that is at `start`."""

    def __init__(self, scanner: TypeParser, start: int) -> None:
        self._scanner = scanner
        self._start = start
        self._variables: dict[str, Expression] = {}

    def affine_map(self) -> AffineMapAttr:
        scanner = self._scanner
        rank, symbols = self._header("->")
        results = [self._sum() for _ in scanner.items(")")]
        found = scanner.checked(self._start, AffineMapAttr, rank, symbols, results)
        self._finish(found, results)
        return found

    def integer_set(self) -> IntegerSetAttr:
        scanner = self._scanner
        rank, symbols = self._header(":")
        constraints = [self._constraint() for _ in scanner.items(")")]
        found = scanner.checked(self._start, IntegerSetAttr, rank, symbols, constraints)
        self._finish(found, [constraint.expression for constraint in constraints])
        return found

    def _finish(self, found: Attribute, written: list[Expression]) -> None:
        """Step over the `>`.

        MLIR prints a few expressions as text that it would simplify further on reading
        it. For those we record the file's own spelling and print that again, so that
        MLIR reads the same attribute from our output as from the input.
        """
        scanner = self._scanner
        end = scanner.pos + 1
        scanner.expect(">")
        is_stable = all(e.is_flat or str(e) == str(e.flattened()) for e in written)
        spelling = () if is_stable else (scanner.text[self._start : end],)
        scanner.spellings.setdefault(found, spelling)

    def _header(self, separator: str) -> tuple[int, int]:
        scanner = self._scanner
        scanner.expect("<")
        scanner.expect("(")
        rank = self._declare(Dim, ")")
        symbols = self._declare(Symbol, "]") if scanner.accept("[") else 0
        scanner.expect(separator)
        scanner.expect("(")
        return rank, symbols

    def _declare(self, kind: type[Dim | Symbol], closer: str) -> int:
        scanner, count = self._scanner, 0
        for _ in scanner.items(closer):
            start = scanner.pos
            name = scanner.take(BARE_NAME, "a name")
            if name in self._variables:
                raise scanner.error(f"'{name}' is declared twice", start)
            self._variables[name] = kind(count)
            count += 1
        return count

    def _constraint(self) -> Constraint:
        scanner = self._scanner
        left, start = self._sum(), scanner.pos
        for mark in "><=":
            if scanner.accept(mark):
                scanner.expect("=")
                right = self._sum()
                if mark == "<":
                    left, right = right, left
                return Constraint(scanner.checked(start, sub, left, right), mark == "=")
        raise scanner.expected("'>=', '<=' or '=='")

    def _sum(self) -> Expression:
        scanner = self._scanner
        total = self._product()
        while (operator := scanner.peek()) in _SUMS:
            start = scanner.pos
            scanner.expect(operator)
            total = scanner.checked(start, _SUMS[operator], total, self._product())
        return total

    def _product(self) -> Expression:
        scanner = self._scanner
        product = self._atom()
        while (operator := scanner.peek_word() or scanner.peek()) in _PRODUCTS:
            start = scanner.pos
            scanner.expect(operator)
            product = scanner.checked(start, Binary.of, operator, product, self._atom())
        return product

    def _atom(self) -> Expression:
        scanner = self._scanner
        if scanner.peek() == "(":
            scanner.descend("(")
            inner = self._sum()
            scanner.ascend(")")
            return inner
        if scanner.peek() == "-":
            start = scanner.pos
            scanner.descend("-")
            inner = self._atom()
            scanner.ascend()
            return scanner.checked(start, Expression.__neg__, inner)
        if name := scanner.peek_word():
            if name not in self._variables:
                raise scanner.error(f"'{name}' is not a dimension or symbol")
            scanner.expect(name)
            return self._variables[name]
        return Constant(scanner.natural("an affine expression"))
