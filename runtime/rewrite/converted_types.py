"""The type converter, which asks the rules what each type becomes and caches that."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from regraft.runtime.ir import Operation, Value
from regraft.runtime.ir.attributes import TypeAttr
from regraft.runtime.ir.types import FunctionType, Type
from regraft.runtime.rewrite.rules import Mismatch

if TYPE_CHECKING:
    from regraft.runtime.rewrite.rewriter import Rewriter


class TypeConverter:
    """Applies the type conversions of a rewriter's rules."""

    __slots__ = (
        "_asked",
        "_by_type",
        "_decided",
        "_rewriter",
        "by_value",
        "one_to_one",
        "retyped",
        "rules",
    )

    def __init__(self, rewriter: Rewriter) -> None:
        self._rewriter = rewriter
        self.rules = rewriter.rules.type_conversions()
        self.by_value = any(rule.by_value for rule in self.rules)
        self._by_type: dict[Type, tuple[Type, ...]] = {}
        self._asked: set[Type] = set()
        self.one_to_one: dict[Type, Type] = {}
        """A cache of the types whose values all become one value, with its type."""
        # Overrides for single values, such as those that are converted already.
        self._decided: dict[Value, tuple[Type, ...]] = {}
        self.retyped: set[Operation] = set()
        """Ops whose converted types the rules would convert again."""

    def of_type(self, type: Type) -> tuple[Type, ...]:
        types = self._by_type.get(type)
        if types is None:
            if type in self._asked:
                raise self._rewriter.error(f"to convert {type}, it converts {type}")
            self._asked.add(type)
            try:
                types = self._by_type[type] = self._ask(type, None)
            finally:
                self._asked.remove(type)
            if len(types) == 1 and self.rules and not (self.by_value or self._decided):
                self.one_to_one[type] = types[0]
        return types

    def of_value(self, value: Value) -> tuple[Type, ...]:
        if self._decided and value in self._decided:
            return self._decided[value]
        if self.by_value:
            return self._ask(value.type, value)
        return self._by_type.get(value.type) or self.of_type(value.type)

    def of_all(self, things: Iterable[Value | Type]) -> list[Type]:
        types: list[Type] = []
        for thing in things:
            if type(thing) is Value:
                types += self.of_value(thing)
            elif isinstance(thing, Type):
                types += self.of_type(thing)
            else:
                raise self._rewriter.error(f"{thing!r} is not a value or a type")
        return types

    def _ask(self, type: Type, value: Value | None) -> tuple[Type, ...]:
        # An exception leaves `rule` as it is here, so the report names the culprit.
        rewriter, types = self._rewriter, (type,)
        outer = rewriter._editor.rule
        for rule in self.rules:
            if rule.by_value and value is None:
                continue
            rewriter._editor.rule = rule
            answer: object = rule.convert(value if rule.by_value else type, rewriter)
            if answer is None or answer is False or isinstance(answer, Mismatch):
                continue
            if not isinstance(answer, list | tuple) or not all(
                isinstance(entry, Type) for entry in answer
            ):
                raise rewriter.error(f"it must give a list of types, not {answer!r}")
            types = tuple(answer)
            break
        rewriter._editor.rule = outer
        return types

    def decide(self, value: Value, types: tuple[Type, ...]) -> None:
        """Make `value` convert to `types`, whatever the rules say of it from now on."""
        if self.by_value or self.of_value(value) != types:
            self._decided[value] = types
            self.one_to_one.pop(value.type, None)

    def settle(self, values: Iterable[Value]) -> None:
        """Keep new values, whose types are converted ones, from a second conversion."""
        for value in values:
            if self.one_to_one.get(value.type) is not value.type:
                self.decide(value, (value.type,))

    def are_legal(self, op: Operation) -> bool:
        """Whether no type of `op` has to change."""
        if not self._stay(op.operands) or (op.results and not self._stay(op.results)):
            return False
        for region in op.regions:
            if not all(self._stay(block.arguments) for block in region.blocks):
                return False
        signature = signature_of(op)
        if signature is None or op in self.retyped:
            return True
        types = signature.results
        if entry_arguments(op, signature) is None:
            types += signature.inputs
        return all(self.of_type(type) == (type,) for type in types)

    def _stay(self, values: Sequence[Value]) -> bool:
        for value in values:
            new = self.one_to_one.get(value.type)
            if new is not value.type:
                if new is not None or self.of_value(value) != (value.type,):
                    return False
        return True


def signature_of(op: Operation) -> FunctionType | None:
    found = op.get_attr("function_type")
    if found is None:
        return None
    if isinstance(found, TypeAttr) and isinstance(found.value, FunctionType):
        return found.value
    return None


def entry_arguments(op: Operation, signature: FunctionType) -> list[Value] | None:
    """The values of a function's inputs, if it has a body that agrees with its type."""
    entry = op.regions[0].first if op.regions else None
    if entry and tuple(value.type for value in entry.arguments) == signature.inputs:
        return entry.arguments
    return None
