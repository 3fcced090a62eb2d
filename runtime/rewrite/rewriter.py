"""The edits that rules make, under every driver.

Each is checked first, and then made at once from the primitives of `Editor`. An edit
that would change nothing is not made, so it counts as no progress.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Self, TypeAlias, cast

from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.core import NO_ATTRIBUTES, Block, Operation, Region, Value
from regraft.runtime.ir.types import Type
from regraft.runtime.rewrite.block_rewriter import BlockEditor
from regraft.runtime.rewrite.builder import WouldEdit

if TYPE_CHECKING:
    from regraft.runtime.ir.locations import Location
    from regraft.runtime.rewrite.ruleset import RuleSet
    from regraft.runtime.support.diagnostics import RegraftError

Replacement: TypeAlias = Sequence[Value | Sequence[Value] | None] | Operation


class Rewriter(BlockEditor):
    """Builds, replaces, erases, edits and moves ops and blocks."""

    __slots__ = ()

    def __new__(cls, rules: RuleSet | None = None, **_: object) -> Self:
        # Only rules that convert types pay for casts, at import and at each edit.
        if cls is Rewriter and rules is not None and rules.type_conversions():
            from regraft.runtime.rewrite.casting import CastingRewriter

            return cast(Self, super().__new__(CastingRewriter))
        return super().__new__(cls)

    # Replacing and erasing.

    def replace(self, op: Operation, values: Replacement) -> None:
        """Give the uses of each result to a value, and erase `op`.

        None will do for an unused result. Replacing an op with itself changes nothing.
        Where types are converted, a result may become a list of values, and one flat
        list may hold the parts of all the results.
        """
        if self.dry_run:
            raise WouldEdit
        # Most peepholes come to this, and it needs none of the checks that follow.
        if type(values) is list and len(values) == 1 and len(op.results) == 1:
            (old,) = op.results
            (new,) = values
            if (
                type(new) is Value
                and op.parent is not None
                and self.listener is None
                and not op.regions
                and old.uses
                and (
                    (producer := new.op) is None
                    or not (producer is op or producer.erased or producer in old.uses)
                )
            ):
                self.redirect(old, new)
                self.discard(op)
                return
        self._replace_checked(op, values)

    def _replace_checked(self, op: Operation, values: Replacement) -> None:
        self._block_of(op)
        given = values
        if isinstance(values, Operation):
            self._block_of(values)
            if values is op:
                return
            values = values.results
        results = op.results
        if len(values) != len(results):
            raise self._miscounted(op, len(values))
        for old in results:
            new = values[old.index]
            if type(new) is not Value:
                if new is not None:
                    self.replace(op, [self._single(op, entry) for entry in values])
                    return
                if old.uses:
                    raise self._still_used(f"'{op.name}'", next(iter(old.uses)))
                continue
            producer = new.op
            if producer is op and tuple(values) == results:
                return
            if op.regions or (
                producer is not None
                and (producer is op or producer.erased or producer in old.uses)
            ):
                self._check_replacement(op, old, new)
        if op.regions:
            self._check_nothing_escapes(op)
        if self.listener is not None:
            if isinstance(given, Operation):
                self.listener.op_superseded(op, given)
            self.listener.op_replaced(op, values)
        for old in results:
            new = values[old.index]
            if old.uses and type(new) is Value:
                self.redirect(old, new)
        self.discard(op)

    def _miscounted(self, op: Operation, given: int) -> RegraftError:
        counts = f"{len(op.results)} results, but the replacement has {given}"
        return self.error(f"'{op.name}' has {counts}")

    def _single(self, op: Operation, entry: object) -> Value | None:
        if isinstance(entry, list | tuple):
            if len(entry) != 1:
                raise self.error(
                    f"a result of '{op.name}' can become {len(entry)} values only "
                    "where types are converted"
                )
            entry = entry[0]
        if entry is None or isinstance(entry, Value):
            return entry
        raise self.error(f"{entry!r} is not a value")

    def _check_replacement(self, op: Operation, old: Value, new: Value) -> None:
        self._check_values([new])
        owner = new.op or (new.block.parent_op if new.block else None)
        if owner is not None and op.contains(owner):
            raise self.error(
                f"'{op.name}' cannot be replaced with a value that it defines"
            )
        if new.op in old.uses and (around := op.parent_op) is not None:
            known = around.name in self.definitions
            if known and not self.has_trait(around, "graph_regions"):
                raise self.error(
                    f"the replacement of '{op.name}' would use its own result"
                )

    def replace_with_new(
        self,
        op: Operation,
        name: str,
        operands: list[Value],
        result_types: list[Type] | None = None,
        attributes: Mapping[str, Attribute] = NO_ATTRIBUTES,
        properties: Mapping[str, Attribute] = NO_ATTRIBUTES,
        location: Location | EllipsisType = ...,
    ) -> Operation:
        """Replace `op` with a new op in its place, by default with its result types.

        Those are converted, if the rules convert types. The new op may take over the
        very `Value` objects of the old one.
        """
        if self._adapts:
            operands, result_types = self._adapted(op, operands, result_types)
        if (
            op.parent is None
            or self.listener is not None
            or self.dry_run
            or op.regions
            or op.successors
            or not (result_types is None or _have_types(op.results, result_types))
            or not (operands == op.operands or _are_clear_of(op, operands))
        ):
            return self._create_and_replace(
                op, name, operands, result_types, attributes, properties, location
            )
        if attributes:
            attributes, properties = self._split(name, attributes, properties)
        if location is ...:
            location = op.location
        return self.substitute(op, name, operands, attributes, properties, location)

    def _create_and_replace(
        self,
        op: Operation,
        name: str,
        operands: list[Value],
        types: list[Type] | None,
        attributes: Mapping[str, Attribute],
        properties: Mapping[str, Attribute],
        location: Location | EllipsisType,
    ) -> Operation:
        types = [result.type for result in op.results] if types is None else types
        location = op.location if location is ... else location
        cursor, self.cursor = self.cursor, op
        new = self.create(
            name, operands, types, attributes, properties=properties, location=location
        )
        self.cursor = cursor
        self.replace(op, new)
        return new

    def erase(self, op: Operation) -> None:
        """Erase an op, whose results must be unused, and all that is in it."""
        if self.dry_run:
            raise WouldEdit
        self.check_erasable(op)
        if op.regions:
            self._check_nothing_escapes(op)
        self.discard(op)

    def check_erasable(
        self, op: Operation, ignoring: tuple[Operation, ...] = ()
    ) -> None:
        """Raise `erase`'s error if `op` has a user outside itself and `ignoring`."""
        self._block_of(op)
        for result in op.results:
            for user in result.uses:
                if not any(gone.contains(user) for gone in (op, *ignoring)):
                    raise self._still_used(f"'{op.name}'", user)

    def _check_nothing_escapes(self, op: Operation) -> None:
        """Refuse to erase what an op that has left the regions of `op` still uses."""
        ops = op.walk()
        self._check_contained(f"'{op.name}'", ops, [], ops[1:])

    # Converted types. These are for rules without type conversions, where none changes.

    def converted_types(self, things: Iterable[Value | Type]) -> list[Type]:
        """What some types, or those of some values, become, in one flat list."""
        return [thing.type if isinstance(thing, Value) else thing for thing in things]

    def types_legal(self, op: Operation) -> bool:
        """Whether its operands, results, block arguments and `function_type` stay."""
        return True

    def uncast(self, value: Value) -> Value:
        """The value behind any casts of one value to another that the driver built."""
        return value

    def converted(self, value: Value) -> Value:
        """The one value that `value` becomes, which may take a cast."""
        return value

    def parts(self, values: Iterable[Value]) -> list[Value]:
        """The values that `values` become, in one flat list. It may take casts."""
        return list(values)

    def converted_region(self, region: Region) -> Region:
        """Convert the arguments of the region's blocks, in place."""
        return region

    def _adapted(
        self, op: Operation, operands: list[Value], types: list[Type] | None
    ) -> tuple[list[Value], list[Type] | None]:
        """The operands and result types of an op that replaces `op`, if `_adapts`."""
        return operands, types

    # Editing in place.

    def set_operands(self, op: Operation, values: Iterable[Value]) -> None:
        self._check_editable(op)
        operands = list(values)
        self._check_values(operands)
        if operands != op.operands:
            self.assign_operands(op, operands)

    def set_attr(self, op: Operation, name: str, value: Attribute) -> None:
        """Set a property or attribute. A new one is a property if it is declared."""
        self._check_editable(op)
        _, declared = self._split(op.name, {name: value}, NO_ATTRIBUTES)
        if op.get_attr(name) is value:
            return
        if name in op.properties or (declared and name not in op.attributes):
            self.assign_attributes(op, op.attributes, {**op.properties, name: value})
        else:
            self.assign_attributes(op, {**op.attributes, name: value}, op.properties)

    def unset_attr(self, op: Operation, name: str) -> None:
        """Remove a property or attribute, if the op has it."""
        self._check_editable(op)
        if op.get_attr(name) is not None:
            attributes, properties = {**op.attributes}, {**op.properties}
            attributes.pop(name, None)
            properties.pop(name, None)
            self.assign_attributes(op, attributes, properties)

    def move_before(self, op: Operation, anchor: Operation) -> None:
        self._move(op, self._block_of(anchor), anchor)

    def move_after(self, op: Operation, anchor: Operation) -> None:
        self._move(op, self._block_of(anchor), anchor.next)

    def _move(self, op: Operation, block: Block, before: Operation | None) -> None:
        self._check_editable(op)
        in_place = self._block_of(op) is block and before in (op, op.next)
        if not in_place:
            self._check_outside(op.regions, block)
            self.move(op, block, before)

    def inline(
        self,
        region: Region,
        before: Operation,
        arguments: Sequence[Value] = (),
        *,
        keep_last: bool | None = None,
    ) -> None:
        """Move the ops of a region of one block before an op.

        `arguments` take over from the block's. The last op stays behind if `keep_last`
        says so; by default, if it is known to be a terminator.
        """
        self._check_editable(region.parent or before)
        target, block = self._block_of(before), region.first
        if block is None:
            return
        if block.next is not None:
            raise self.error("only a region of one block can be inlined")
        self._check_outside([region], target)
        self._bind_arguments(block, arguments)
        ops = block.ops
        if keep_last is None and ops:
            keep_last = self.has_trait(ops[-1], "terminator")
        for op in ops[:-1] if keep_last else ops:
            self.move(op, target, before)


def _have_types(values: Sequence[Value], types: list[Type]) -> bool:
    if len(values) != len(types):
        return False
    for value in values:  # noqa: SIM110 - a generator takes three times as long.
        if value.type is not types[value.index]:
            return False
    return True


def _are_clear_of(op: Operation, values: list[Value]) -> bool:
    """Whether no value comes from `op` or from an erased op."""
    for value in values:
        producer = value.op
        if producer is not None and (producer is op or producer.erased):
            return False
    return True
