"""The rewriter of conversions, and of all rules that convert types. It casts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any

from regraft.runtime.ir.core import NO_ATTRIBUTES, Block, Operation, Region, Value
from regraft.runtime.rewrite.builder import WouldEdit
from regraft.runtime.rewrite.casts import CAST, Casts, have_types
from regraft.runtime.rewrite.converted_types import TypeConverter
from regraft.runtime.rewrite.rewriter import Replacement, Rewriter

if TYPE_CHECKING:
    from regraft.runtime.ir.attributes import Attribute
    from regraft.runtime.ir.locations import Location
    from regraft.runtime.ir.types import Type
    from regraft.runtime.rewrite.rules import Rule
    from regraft.runtime.rewrite.ruleset import RuleSet

_Groups = list[Sequence[Value] | None]


class CastingRewriter(Rewriter):
    """Bridges with a cast wherever a value and its user differ on its type."""

    __slots__ = ("_given", "casts", "converting", "erasures", "signatures", "types")

    def __init__(self, rules: RuleSet | None = None, **options: Any) -> None:
        super().__init__(rules, **options)
        self.types = TypeConverter(self)
        self.casts = Casts(self)
        self._adapts = bool(self.types.rules)
        # Converted types that the rules would convert again, and who last asked for each.
        self._given: dict[Type, tuple[Rule | None, Operation | None]] = {}
        self.converting = False
        """Whether a conversion runs. It meets definitions before their users."""
        self.erasures: dict[Operation, tuple[Rule | None, Operation]] = {}
        """For each placeholder, the rule that erased a used op, and that op."""
        self.signatures: dict[Block, list[tuple[Type, tuple[Type, ...]]]] = {}
        """For converted blocks, each original argument's type and what it became."""

    def converted_types(self, things: Iterable[Value | Type]) -> list[Type]:
        types: list[Type] = []
        one_to_one = self.types.one_to_one
        for thing in things:
            # The usual case first: one type, which is not converted again.
            if type(thing) is Value and thing.type in one_to_one:
                new = one_to_one[thing.type]
                if one_to_one.get(new) is new:
                    types.append(new)
                    continue
            for new in self.types.of_all([thing]):
                types.append(new)
                if self.types.of_type(new) != (new,):
                    self._given[new] = self.rule, self.root
        return types

    def types_legal(self, op: Operation) -> bool:
        return op in self.casts.kinds or self.types.are_legal(op)

    def uncast(self, value: Value) -> Value:
        return self.casts.behind(value) if value.op in self.casts.kinds else value

    def converted(self, value: Value) -> Value:
        parts = self._parts_of(value)
        if len(parts) != 1:
            raise self.error(f"{value.type} becomes {len(parts)} values, not one")
        return parts[0]

    def parts(self, values: Iterable[Value]) -> list[Value]:
        parts: list[Value] = []
        for value in values:
            parts += self._parts_of(value)
        return parts

    def _parts_of(self, value: Value) -> Sequence[Value]:
        if type(value) is not Value or (value.op is not None and value.op.erased):
            self._check_values([value])
        # The two usual cases first: a type that stays, and a converted producer.
        new, cast = self.types.one_to_one.get(value.type), value.op
        if new is value.type:
            return [value]
        if cast is not None and cast in self.casts.kinds:
            inputs = cast.operands
            if len(inputs) == 1 and inputs[0].type is new and len(cast.results) == 1:
                return inputs
        if not self.types.rules:
            return [self.uncast(value)]
        types = self.types.of_value(value)
        if len(types) == 1 and types[0] is value.type:
            return [value]
        if self.dry_run:
            raise WouldEdit
        return self.casts.target(value, types)

    def converted_region(self, region: Region) -> Region:
        self._spot(region)
        for block in region.blocks:
            self.convert_block(block)
        return region

    def convert_block(self, block: Block) -> None:
        """Each old argument becomes the result of a cast, so no user is edited."""
        olds = block.arguments
        forms = [self.types.of_value(old) for old in olds]
        if all(new == (old.type,) for old, new in zip(olds, forms, strict=True)):
            return
        arguments, casts, scratch = [], [], Block()
        for old, types in zip(olds, forms, strict=True):
            if types == (old.type,):
                arguments.append(old)
                continue
            parts = [scratch.add_argument(type, old.location) for type in types]
            arguments += parts
            casts.append((Operation(CAST, parts, location=old.location), old, types))
        self.assign_arguments(block, arguments)
        first = block.first
        for cast, old, types in casts:
            old.op, old.index, cast.results = cast, 0, (old,)
            self.casts.link("source", cast, (block, first))
            self.types.decide(old, types)
            self.types.settle(cast.operands)
        self.signatures[block] = [(v.type, t) for v, t in zip(olds, forms, strict=True)]
        if block.parent is not None:
            self.announce_blocks(block.parent)

    # Without type conversions, operands are the latest values, whatever their types.

    def create(
        self, name: str, operands: Iterable[Value] = (), *rest: Any, **options: Any
    ) -> Operation:
        if self._adapts and not self.types.rules:
            operands = self.parts(operands)
        new = Rewriter.create(self, name, operands, *rest, **options)
        if self._given:
            asker = self.rule, self.root
            self.types.settle(
                v for v in new.results if self._given.get(v.type) == asker
            )
        return new

    def _adapted(
        self, op: Operation, operands: list[Value], types: list[Type] | None
    ) -> tuple[list[Value], list[Type] | None]:
        if not self.types.rules:
            return self.parts(operands), types
        return operands, self.types.of_all(op.results) if types is None else types

    def _bind_arguments(self, block: Block, values: Sequence[Value]) -> None:
        """A converted value reaches the users of an original argument through a cast."""
        if len(values) == len(block.arguments):
            self._check_values(list(values))
            values = [
                self.casts.source([new], old, (block, block.first)) if old.uses else new
                for old, new in zip(block.arguments, values, strict=True)
            ]
        super()._bind_arguments(block, values)

    # Replacing and erasing.

    def replace(self, op: Operation, values: Replacement) -> None:
        if self.dry_run:
            raise WouldEdit
        block = self._block_of(op)
        heir = None
        if isinstance(values, Operation):
            self._block_of(values)
            heir, values = values, values.results
        groups = self._grouped(op, values)
        if heir is op or (groups and groups == [[old] for old in op.results]):
            return
        for old, group in zip(op.results, groups, strict=True):
            if group is not None:
                self._check_group(op, old, group)
            elif old.uses and not self.converting:
                raise self._still_used(f"'{op.name}'", next(iter(old.uses)))
        if op.regions:
            self._check_nothing_escapes(op)
        if self.listener is not None:
            if heir is not None:
                self.listener.op_superseded(op, heir)
            heirs = [g[0] if g is not None and len(g) == 1 else g for g in groups]
            self.listener.op_replaced(op, heirs)
        for old, group in zip(op.results, groups, strict=True):
            if group is None:
                self._leave_placeholder(op, old)
                continue
            types = self._note_conversion(old, group)
            if old.uses:
                new = self.casts.source(group, old, (block, op))
                if self.types.by_value and self.casts.kinds.get(new.op) == "source":
                    self.types.decide(new, types)
                self.redirect(old, new)
        self.discard(op)

    def _grouped(
        self, op: Operation, values: Sequence[Value | Sequence[Value] | None]
    ) -> _Groups:
        """The values for each result."""
        flat = [value for value in values if isinstance(value, Value)]
        count = len(op.results)
        if len(flat) == len(values) and not count == len(flat) == 1:
            forms = [self.types.of_value(result) for result in op.results]
            types = [type for form in forms for type in form]
            if len(flat) == len(types) and (
                count != len(flat) or have_types(flat, types)
            ):
                rest = iter(flat)
                return [[next(rest) for _ in form] for form in forms]
            if count != len(flat) and count != len(types):
                raise self.error(
                    f"'{op.name}' has {count} results, which become {len(types)}, "
                    f"but the replacement has {len(flat)}"
                )
        if len(values) != count:
            raise self._miscounted(op, len(values))
        return [
            None if e is None else list(e) if isinstance(e, Sequence) else [e]
            for e in values
        ]

    def _check_group(self, op: Operation, old: Value, group: Sequence[Value]) -> None:
        self._check_values(list(group))
        for part in group:
            cast = part.op
            for value in cast.operands if cast and cast in self.casts.kinds else [part]:
                if op.regions or value.op is op or value.op in old.uses:
                    self._check_replacement(op, old, value)

    def _note_conversion(self, old: Value, parts: Sequence[Value]) -> tuple[Type, ...]:
        """The converted types of `old`. New values of those types are final."""
        types = self.types.of_value(old)
        if (self.types.by_value or types != (old.type,)) and have_types(parts, types):
            for part in parts:
                if self.types.of_value(part) != (part.type,):
                    if part.op in self.record.created:
                        self.types.settle([part])
        return types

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
        if (
            types is None
            or len(op.results) != 1
            or self.listener is not None
            or not self.converting
            or op.regions
            or op.successors
            or self.types.by_value
            or (old := op.results[0]) in operands
            or types == [old.type]
            or self.types.of_value(old) != tuple(types)
        ):
            return super()._create_and_replace(
                op, name, operands, types, attributes, properties, location
            )
        # A lowering of types is little but this: the cast takes the old op's result.
        location = op.location if location is ... else location
        cursor, self.cursor = self.cursor, op
        new = Rewriter.create(
            self,
            name,
            operands,
            types,
            attributes,
            properties=properties,
            location=location,
        )
        self.cursor = cursor
        self.types.settle(new.results)
        if old.uses:
            parts, none = [*new.results], NO_ATTRIBUTES
            cast = self.substitute(op, CAST, parts, none, none, op.location)
            self.casts.register("source", cast)
        else:
            self.discard(op)
        return new

    def erase(self, op: Operation) -> None:
        if not self.converting:
            super().erase(op)
            return
        self._check_editable(op)
        self._block_of(op)
        if op.regions:
            self._check_nothing_escapes(op)
        for result in op.results:
            self._leave_placeholder(op, result)
        self.discard(op)

    def check_erasable(
        self, op: Operation, ignoring: tuple[Operation, ...] = ()
    ) -> None:
        if self.converting:
            self._block_of(op)
        else:
            super().check_erasable(op, ignoring)

    def _leave_placeholder(self, op: Operation, result: Value) -> None:
        if result.uses:
            spot = self._block_of(op), op
            cast = self.casts.build("placeholder", (), [result.type], spot, op.location)
            self.erasures[cast] = self.rule, op
            self.redirect(result, cast.results[0])
