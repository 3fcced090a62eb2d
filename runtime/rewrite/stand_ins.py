"""Copies of converted constants, so that unconverted users still match the original.

When `-2 : i8` becomes `-2 : i32`, its remaining users are given a copy of the `i8`
constant in place of the cast. No rule is tried on the copy, and the cast takes over when
the run ends. A copy that a rule edits stands for nothing any more: it is an ordinary op,
which the driver converts afresh.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from regraft.runtime.ir import Operation, Value
from regraft.runtime.rewrite.real_uses import count_uses

if TYPE_CHECKING:
    from regraft.runtime.rewrite.casting import Casting
    from regraft.runtime.rewrite.casts import Spot


class _Origin(NamedTuple):
    constant: Operation
    cast: Value


class StandIns:
    """The stand-ins of one run. Entries outlive a rollback, which erases the copies."""

    __slots__ = ("_casting", "_of_cast", "origins")

    def __init__(self, casting: Casting) -> None:
        self._casting = casting
        self.origins: dict[Value, _Origin] = {}
        self._of_cast: dict[Value, list[Value]] = {}

    def is_needed(self, op: Operation) -> bool:
        """Whether `op` is a constant. With no definition, its `value` must tell."""
        casting = self._casting
        if not casting.converting or op.operands or op.regions or len(op.results) != 1:
            return False
        definition = casting.rewriter.definitions.get(op.name)
        if definition is None:
            return op.get_attr("value") is not None and not op.successors
        return "constant" in definition.traits

    def leave(self, constant: Operation, cast: Value, spot: Spot) -> Value:
        """Put a copy of `constant`, which goes or has gone, at `spot`."""
        copy = constant.clone()
        (value,) = copy.results
        value.type = cast.type
        self._casting.editor.link_unqueued(copy, *spot)
        self.origins[value] = _Origin(constant, cast)
        self._of_cast.setdefault(cast, []).append(value)
        return value

    def cast_for(self, value: Value) -> Value | None:
        """The cast that `value` stands for, if it is a stand-in and is not edited."""
        origin, copy = self.origins.get(value), value.op
        if origin is None or copy is None or copy.erased:
            return None
        # An edit puts a new mapping in the op, and a rollback puts the old one back.
        if copy.attributes is not origin.constant.attributes or copy.operands:
            return None
        return origin.cast if copy.properties is origin.constant.properties else None

    def twins(self, value: Value) -> list[Value]:
        """The cast of a stand-in, or the stand-ins of a cast."""
        if cast := self.cast_for(value):
            return [cast]
        return [copy for copy in self._of_cast.get(value, ()) if self.cast_for(copy)]

    def follow_edits(self) -> None:
        """Deal with a rule that edited a stand-in, or the constant behind one."""
        for op in [*self._casting.editor.record.modified]:
            for value in () if op.erased else op.results:
                if value in self.origins:
                    self._release(op, self.origins[value].cast)
                casts = [u for u in value.uses if u in self._casting.casts.kinds]
                for cast in casts:
                    for copy in self._of_cast.get(cast.results[0], ()):
                        self._withdraw(copy)

    def _release(self, copy: Operation, cast: Value) -> None:
        """Hand an edited stand-in to the driver."""
        if count_uses([cast], self._casting):
            raise self._casting.rewriter.error(
                f"it edits '{copy.name}', but a user of that constant is converted "
                "already and would keep the old value"
            )
        copy.worklist = None
        self._casting.editor.record.touch(copy)

    def withdraw(self) -> None:
        """Give the users of each stand-in to its cast."""
        for value in self.origins:
            self._withdraw(value)
        self.origins.clear()
        self._of_cast.clear()

    def _withdraw(self, value: Value) -> None:
        if cast := self.cast_for(value):
            assert value.op is not None
            if value.uses:
                self._casting.editor.redirect(value, cast)
            self._casting.editor.discard(value.op)
