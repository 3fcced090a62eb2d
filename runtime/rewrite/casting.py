"""What a rewriter does differently in a conversion, or for rules that convert types."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING

from regraft.runtime.ir import NO_ATTRIBUTES, Block, Operation, Value
from regraft.runtime.rewrite.builder import WouldEdit
from regraft.runtime.rewrite.casts import CAST, Casts, have_types
from regraft.runtime.rewrite.converted_types import TypeConverter
from regraft.runtime.rewrite.owed_casts import OwedCasts
from regraft.runtime.rewrite.retyping import retype
from regraft.runtime.rewrite.stand_ins import StandIns
from regraft.runtime.rewrite.visibility import TargetOps

if TYPE_CHECKING:
    from regraft.runtime.ir.attributes import Attribute
    from regraft.runtime.ir.locations import Location
    from regraft.runtime.ir.types import Type
    from regraft.runtime.rewrite.replacing import Replacement
    from regraft.runtime.rewrite.rewriter import Rewriter
    from regraft.runtime.rewrite.rules import Fold, Rule

_Groups = list[Sequence[Value] | None]


class Casting:
    """Puts a cast wherever a value and its user differ on its type."""

    __slots__ = (
        "_folding",
        "_histories",
        "_target_ops",
        "adapts",
        "casts",
        "check",
        "converting",
        "editor",
        "erasures",
        "given",
        "one_to_one",
        "owed",
        "retyped_by_value",
        "rewriter",
        "signatures",
        "stand_ins",
        "types",
    )

    def __init__(self, rewriter: Rewriter) -> None:
        self.rewriter = rewriter
        self.editor = rewriter._editor
        self.check = rewriter._check
        self.types = TypeConverter(rewriter)
        self.one_to_one = self.types.one_to_one
        self.casts = Casts(self)
        self.owed = OwedCasts(self)
        self.stand_ins = StandIns(self)
        self._target_ops = TargetOps(rewriter.rules)
        self._folding = False
        # The blocks of one signature share their entry of `signatures`.
        self._histories: dict[object, list[tuple[Type, tuple[Type, ...]]]] = {}
        self.adapts = bool(self.types.rules)
        """Whether types are converted or a cast exists. Until then hot paths skip us."""
        self.given: dict[Type, tuple[Rule | None, Operation | None]] = {}
        """Converted types that the rules would convert again, and who last asked."""
        self.converting = False
        """Whether a conversion driver runs. It visits definitions before their users."""
        self.erasures: dict[Operation, tuple[Rule | None, Operation]] = {}
        """For each placeholder, the rule that erased a used op, and that op."""
        self.signatures: dict[Block, list[tuple[Type, tuple[Type, ...]]]] = {}
        """For converted blocks, each original argument's type and what it became."""
        self.retyped_by_value: list[Operation] = []
        """The ops that were retyped, if a conversion depends on the value."""

    def give_types(self, thing: Value | Type) -> list[Type]:
        """What a type or value becomes, for the current rule to build ops with."""
        types = self.types.of_all([thing])
        for new in types:
            if self.types.of_type(new) != (new,):
                self.given[new] = self.editor.rule, self.editor.root
        return types

    # A match asks two things of an operand that may be one of our casts. `uncast` is for
    # "are these the same value?", where types do not matter, so it passes every cast.
    # `visible` is for "which op made it?", and passes a cast only to an op of the target.
    # In a fold neither passes any, since a fold's answer takes the place of a value of
    # the original type. Folds and patterns share helpers, so a flag tells them apart.

    def uncast(self, value: Value) -> Value:
        """The value behind stand-ins and our casts of one value to another."""
        if self._folding:
            return value
        if value in self.stand_ins.origins:
            value = self.stand_ins.cast_for(value) or value
        return self.casts.behind(value) if value.op in self.casts.kinds else value

    def visible(self, value: Value) -> Value:
        """`uncast(value)` if a pattern that names its producer may see it, or `value`."""
        found = self.uncast(value)
        if found.type is value.type or found.op is None:
            return found
        return found if self._target_ops.includes(found.op, self.editor.root) else value

    def ask_fold(self, fold: Fold, op: Operation) -> object:
        """Run a fold, for which `uncast` and `visible` pass no cast."""
        self._folding = True
        try:
            return fold.fold(op, self.rewriter)
        finally:
            self._folding = False

    def parts(self, values: Iterable[Value]) -> list[Value]:
        parts: list[Value] = []
        if self.owed.shown:
            self.owed.hide()
        for value in values:
            # The usual case first: a live value whose type stays.
            if type(value) is Value and self.one_to_one.get(value.type) is value.type:
                if value.op is None or not value.op.erased:
                    parts.append(value)
                    continue
            parts += self.parts_of(value)
        return parts

    def parts_of(self, value: Value) -> Sequence[Value]:
        if type(value) is not Value or (value.op is not None and value.op.erased):
            self.check.live_values([value])
        if self.owed.shown:
            self.owed.hide()
        # The two usual cases first: a type that stays, and a converted producer.
        new, cast = self.one_to_one.get(value.type), value.op
        if new is value.type:
            return [value]
        if cast is not None and cast in self.casts.kinds:
            inputs = cast.operands
            if len(inputs) == 1 and inputs[0].type is new and len(cast.results) == 1:
                return inputs
        if value in self.stand_ins.origins and (real := self.stand_ins.cast_for(value)):
            return self.parts_of(real)
        if not self.types.rules:
            return [self.uncast(value)]
        types = self.types.of_value(value)
        if len(types) == 1 and types[0] is value.type:
            return [value]
        if self.rewriter.dry_run:
            raise WouldEdit
        return self.casts.target(value, types)

    def convert_block(self, block: Block) -> None:
        """Convert the arguments. Each old one becomes a cast's result with its uses."""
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
        self.editor.assign_arguments(block, arguments)
        first = block.first
        for cast, old, types in casts:
            old.op, old.index, cast.results = cast, 0, (old,)
            self.casts.link("source", cast, (block, first))
            self.types.decide(old, types)
            self.types.settle(cast.operands)
        history = [(v.type, t) for v, t in zip(olds, forms, strict=True)]
        self.signatures[block] = self._histories.setdefault(tuple(history), history)
        if block.parent is not None:
            self.editor.announce_blocks(block.parent)

    def settle_given_types(self, new: Operation) -> None:
        """Mark as final the results whose types this rule got from `converted_types`."""
        asker = self.editor.rule, self.editor.root
        self.types.settle(v for v in new.results if self.given.get(v.type) == asker)

    def retype(self, op: Operation) -> None:
        """Convert all the types of `op`, as a `Retype` rule does."""
        retype(op, self)

    def adapted(
        self, op: Operation, operands: list[Value], types: list[Type] | None
    ) -> tuple[list[Value], list[Type] | None]:
        """The operands and result types of an op that is built to replace `op`."""
        if not self.types.rules:
            return self.parts(operands), types
        if types is None:
            types = self.rewriter.converted_types(op.results)
        return operands, types

    def as_arguments(self, block: Block, values: Sequence[Value]) -> Sequence[Value]:
        """`values`, cast back to the types that the users of the block's arguments see."""
        if len(values) == len(block.arguments):
            self.check.live_values(list(values))
            values = [
                self.casts.source([new], old, (block, block.first)) if old.uses else new
                for old, new in zip(block.arguments, values, strict=True)
            ]
        return values

    # Replacing and erasing.

    def replace(self, op: Operation, values: Replacement) -> None:
        """`Rewriter.replace`, with a cast for users that expect the original type."""
        block = self.check.block_of(op)
        heir = None
        if isinstance(values, Operation):
            self.check.block_of(values)
            heir, values = values, values.results
        groups = self._grouped(op, values)
        if heir is op or (groups and groups == [[old] for old in op.results]):
            return
        for old, group in zip(op.results, groups, strict=True):
            if group is not None:
                self._check_group(op, old, group)
            elif old.uses and not self.converting:
                raise self.check.still_used_error(f"'{op.name}'", next(iter(old.uses)))
        if op.regions:
            self.check.nothing_escapes(op)
        if self.editor.listener is not None:
            if heir is not None:
                self.editor.listener.op_superseded(op, heir)
            heirs = [g[0] if g is not None and len(g) == 1 else g for g in groups]
            self.editor.listener.op_replaced(op, heirs)
        for old, group in zip(op.results, groups, strict=True):
            if group is None:
                self._leave_placeholder(op, old)
                continue
            types = self._note_conversion(old, group)
            if old.uses:
                new = self.casts.source(group, old, (block, op))
                if self.types.by_value and self.casts.kinds.get(new.op) == "source":
                    self.types.decide(new, types)
                if new.op in self.casts.kinds and self.stand_ins.is_needed(op):
                    new = self.stand_ins.leave(op, new, (block, op))
                    self.types.decide(new, types)
                self.editor.redirect(old, new)
        self.editor.discard(op)

    def _grouped(
        self, op: Operation, values: Sequence[Value | Sequence[Value] | None]
    ) -> _Groups:
        """Split `values` into one group for each result of `op`."""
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
                raise self.check.error(
                    f"'{op.name}' has {count} results, which become {len(types)}, "
                    f"but the replacement has {len(flat)}"
                )
        if len(values) != count:
            raise self.check.count_error(op, len(values))
        return [
            None if e is None else list(e) if isinstance(e, Sequence) else [e]
            for e in values
        ]

    def _check_group(self, op: Operation, old: Value, group: Sequence[Value]) -> None:
        self.check.live_values(list(group))
        for part in group:
            cast = part.op
            for value in cast.operands if cast and cast in self.casts.kinds else [part]:
                if op.regions or value.op is op or value.op in old.uses:
                    self.check.replacement(op, old, value)

    def _note_conversion(self, old: Value, parts: Sequence[Value]) -> tuple[Type, ...]:
        """The converted types of `old`. New values of those types are final."""
        types = self.types.of_value(old)
        if (self.types.by_value or types != (old.type,)) and have_types(parts, types):
            for part in parts:
                if self.types.of_value(part) != (part.type,):
                    if part.op in self.editor.record.created:
                        self.types.settle([part])
        return types

    def replace_with_converted(
        self,
        op: Operation,
        name: str,
        operands: list[Value],
        types: list[Type] | None,
        attributes: Mapping[str, Attribute],
        properties: Mapping[str, Attribute],
        location: Location | EllipsisType,
    ) -> Operation | None:
        """The fast path of most type lowerings: a cast takes over the result of `op`.

        Gives None, and edits nothing, unless `types` are what that one result becomes.
        """
        if (
            types is None
            or len(op.results) != 1
            or not self.converting
            or op.regions
            or op.successors
            or self.types.by_value
            or (not op.operands and self.stand_ins.is_needed(op))
            or (old := op.results[0]) in operands
            or types == [old.type]
            or self.types.of_value(old) != tuple(types)
        ):
            return None
        editor = self.editor
        location = op.location if location is ... else location
        cursor, editor.cursor = editor.cursor, op
        new = self.rewriter.create(
            name,
            operands,
            types,
            attributes,
            properties=properties,
            location=location,
        )
        editor.cursor = cursor
        self.types.settle(new.results)
        if old.uses:
            parts, none = [*new.results], NO_ATTRIBUTES
            cast = editor.substitute(op, CAST, parts, none, none, op.location)
            self.casts.kinds[cast] = "source"
            self.adapts = True
            # `substitute` takes the cast for an op that the rule built. Taking it off the
            # worklist as well only spares the driver a visit.
            editor.record.created.remove(cast)
            if editor.record.touched[-1] is cast:
                editor.record.touched.pop()
            if editor.listener is not None:
                editor.announce_substitution(op, cast, new, _as_one(new))
        else:
            if editor.listener is not None:
                editor.listener.op_superseded(op, new)
                editor.listener.op_replaced(op, _as_one(new))
            editor.discard(op)
        return new

    def erase(self, op: Operation) -> None:
        """Erase `op` in a conversion, where users that remain get a placeholder."""
        self.check.block_of(op)
        if op.regions:
            self.check.nothing_escapes(op)
        for result in op.results:
            self._leave_placeholder(op, result)
        self.editor.discard(op)

    def _leave_placeholder(self, op: Operation, result: Value) -> None:
        if result.uses:
            spot = self.check.block_of(op), op
            cast = self.casts.build("placeholder", (), [result.type], spot, op.location)
            self.erasures[cast] = self.editor.rule, op
            self.editor.redirect(result, cast.results[0])


def start_conversion(rewriter: Rewriter) -> Casting:
    """Set `rewriter` up for a conversion driver, which casts whatever the rules are."""
    casting = rewriter._casting = rewriter._casting or Casting(rewriter)
    casting.converting = True
    return casting


def _as_one(heir: Operation) -> Sequence[Value | Sequence[Value]]:
    """The results of `heir`, as a listener hears of them when they replace one value."""
    return heir.results if len(heir.results) == 1 else [list(heir.results)]
