"""The edits that rules make, under every driver.

A rewriter has three helpers. `Checks` refuses a wrong edit, the `Editor` then makes it at
once from primitives, and `Casting`, where types are converted, puts casts between old and
new values. An edit that would change nothing is not made, so it counts as no progress.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING

from regraft.runtime.ir import NO_ATTRIBUTES, Block, Operation, Region, Value, bare_op
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.locations import as_attribute
from regraft.runtime.ir.types import Type
from regraft.runtime.rewrite.block_rewriter import BlockRewriter
from regraft.runtime.rewrite.builder import WouldEdit
from regraft.runtime.rewrite.constants import MOST_RECIPES, Recipe
from regraft.runtime.rewrite.editor import Editor
from regraft.runtime.rewrite.replacing import Replacement, replace_without_casts
from regraft.runtime.rewrite.rules import Materializer, Undefined
from regraft.runtime.rewrite.ruleset import RuleSet

if TYPE_CHECKING:
    from regraft.runtime.ir.locations import Location
    from regraft.runtime.rewrite.listener import Listener
    from regraft.runtime.rewrite.undo import Transaction


class Rewriter(BlockRewriter):
    """Builds, replaces, erases, edits and moves ops and blocks."""

    __slots__ = ("_recipes",)

    def __init__(
        self,
        rules: RuleSet | None = None,
        *,
        listener: Listener | None = None,
        transaction: Transaction | None = None,
    ) -> None:
        log = None if transaction is None else transaction._log
        super().__init__(rules or RuleSet(), Editor(listener, log))
        self._recipes: dict[Attribute, Recipe] = {}
        if self.rules.type_conversions():
            # Imported here, so that only rules that convert types pay for it.
            from regraft.runtime.rewrite.casting import Casting

            self._casting = Casting(self)

    # Replacing and erasing.

    def replace(self, op: Operation, values: Replacement) -> None:
        """Give the uses of each result to a value, and erase `op`.

        None will do for an unused result. Replacing an op with itself changes nothing.
        Where types are converted, a result may become a list of values, and one flat
        list may hold the parts of all the results.
        """
        if self.dry_run:
            raise WouldEdit
        if self._casting is not None:
            self._casting.replace(op, values)
            return
        editor = self._editor
        # Most peepholes come to this, and it needs none of the checks that follow.
        if type(values) is list and len(values) == 1 and len(op.results) == 1:
            (old,) = op.results
            (new,) = values
            if (
                type(new) is Value
                and op.parent is not None
                and editor.listener is None
                and not op.regions
                and old.uses
                and (
                    (producer := new.op) is None
                    or not (producer is op or producer.erased or producer in old.uses)
                )
            ):
                editor.redirect(old, new)
                editor.discard(op)
                return
        replace_without_casts(op, values, editor, self._check)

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
        very `Value` objects of the old one, whether or not there is a listener.
        """
        editor, casting = self._editor, self._casting
        if casting is not None and casting.owed.allowed:
            if attributes:
                attributes, properties = self._split(name, attributes, properties)
            place = op.location if location is ... else location
            new = casting.owed.replace(
                op, name, operands, result_types, attributes, properties, place
            )
            if new is not None:
                return new
        if editor.rule not in self._check.trusted:
            self._check.is_op(op)
            self._check.all_of(Value, operands := [*operands], "a value")
            attributes, properties = self._check.op_parts(
                name, attributes, properties, location
            )
        if casting is not None and casting.adapts:
            operands, result_types = casting.adapted(op, operands, result_types)
        if (
            op.parent is None
            or self.dry_run
            or op.regions
            or op.successors
            or not (result_types is None or _have_types(op.results, result_types))
            or not (operands == op.operands or _are_clear_of(op, operands))
        ):
            if casting is not None:
                new = casting.replace_with_converted(
                    op, name, operands, result_types, attributes, properties, location
                )
                if new is not None:
                    return new
            return self._create_and_replace(
                op, name, operands, result_types, attributes, properties, location
            )
        if attributes:
            attributes, properties = self._split(name, attributes, properties)
        if location is ...:
            location = op.location
        new = editor.substitute(op, name, operands, attributes, properties, location)
        if editor.listener is not None:
            editor.announce_substitution(op, new, new, new.results)
        return new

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
        cursor, self._editor.cursor = self._editor.cursor, op
        new = self.create(
            name, operands, types, attributes, properties=properties, location=location
        )
        self._editor.cursor = cursor
        self.replace(op, new)
        return new

    def erase(self, op: Operation) -> None:
        """Erase an op, whose results must be unused, and all that is in it."""
        if self.dry_run:
            raise WouldEdit
        if self._casting is not None and self._casting.converting:
            self._casting.erase(op)
            return
        self.check_erasable(op)
        if op.regions:
            self._check.nothing_escapes(op)
        self._editor.discard(op)

    def check_erasable(
        self, op: Operation, ignoring: tuple[Operation, ...] = ()
    ) -> None:
        """Raise `erase`'s error if `op` has a user outside itself and `ignoring`."""
        self._check.block_of(op)
        if self._casting is not None and self._casting.converting:
            return  # The users may go later. `Casting.erase` leaves them a placeholder.
        for result in op.results:
            for user in result.uses:
                if not any(gone.contains(user) for gone in (op, *ignoring)):
                    raise self._check.still_used_error(f"'{op.name}'", user)

    # Converted types. Without a `Casting`, every type and value stays as it is.

    def converted_types(self, things: Iterable[Value | Type]) -> list[Type]:
        """What some types, or those of some values, become, in one flat list."""
        casting = self._casting
        if casting is None:
            return [it.type if isinstance(it, Value) else it for it in things]
        types: list[Type] = []
        one_to_one = casting.types.one_to_one
        for thing in things:
            # The usual case first: one type, which is not converted again.
            if type(thing) is Value and thing.type in one_to_one:
                new = one_to_one[thing.type]
                if one_to_one.get(new) is new:
                    types.append(new)
                    continue
            types += casting.give_types(thing)
        return types

    def converted_type(self, thing: Value | Type) -> Type:
        """The one type that a type or a value becomes. Otherwise raises `Undefined`."""
        casting = self._casting
        if casting is not None and type(thing) is Value:
            new = casting.one_to_one.get(thing.type)
            if new is not None and casting.one_to_one.get(new) is new:
                return new
        types = self.converted_types([thing])
        if len(types) != 1:
            raise Undefined(f"there are {len(types)} where one is needed")
        return types[0]

    def types_legal(self, op: Operation) -> bool:
        """Whether no operand, result, block argument or `function_type` must change."""
        casting = self._casting
        return (
            casting is None or op in casting.casts.kinds or casting.types.are_legal(op)
        )

    def uncast(self, value: Value) -> Value:
        """The value behind any casts of one value to another that the driver built."""
        return value if self._casting is None else self._casting.uncast(value)

    def visible(self, value: Value) -> Value:
        """The value whose producer a pattern sees, if it names that producer.

        That is `uncast(value)`, unless the pattern would then take a converted type for an
        original one.
        """
        casting = self._casting
        if casting is None or not (
            value.op in casting.casts.kinds or value in casting.stand_ins.origins
        ):
            return value
        return casting.visible(value)

    def converted(self, value: Value) -> Value:
        """The one value that `value` becomes, which may take a cast."""
        casting = self._casting
        if casting is None:
            return value
        # The usual case first: a live value whose type stays.
        if type(value) is Value and casting.one_to_one.get(value.type) is value.type:
            if value.op is None or not value.op.erased:
                return value
        parts = casting.parts_of(value)
        if len(parts) != 1:
            raise self.error(f"{value.type} becomes {len(parts)} values, not one")
        return parts[0]

    def parts(self, values: Iterable[Value]) -> list[Value]:
        """The values that `values` become, in one flat list. It may take casts."""
        return list(values) if self._casting is None else self._casting.parts(values)

    def converted_region(self, region: Region) -> Region:
        """Convert the arguments of the region's blocks, in place."""
        if self._casting is not None:
            self._spot(region)
            for block in region.blocks:
                self._casting.convert_block(block)
        return region

    # Constants.

    def find_materializer(
        self, dialect: str, value: Attribute, type: Type
    ) -> Materializer:
        """The first of the dialect's that accepts. Raises `Undefined` if none does."""
        recipe = self._recipes.get(value)
        if recipe is not None and recipe.type is type and recipe.dialect == dialect:
            return recipe.materializer
        repeatable = self._casting is None
        for materializer in self.rules.materializers(dialect):
            if not (materializer.local and materializer in self._check.trusted):
                repeatable = False
            if self._accepts(materializer, value, type):
                if repeatable:
                    if len(self._recipes) >= MOST_RECIPES:
                        self._recipes.clear()
                    self._recipes[value] = Recipe(dialect, type, materializer)
                return materializer
        raise Undefined(f"no materializer of '{dialect}' builds {value} as {type}")

    def _accepts(
        self, materializer: Materializer, value: Attribute, type: Type
    ) -> bool:
        # An exception leaves `rule` as it is here, so the report names the culprit.
        outer, self._editor.rule = self._editor.rule, materializer
        was_dry, self.dry_run = self.dry_run, True
        try:
            accepted = bool(materializer.materialize(value, type, self))
        except WouldEdit:
            accepted = True
        finally:
            self.dry_run = was_dry
        self._editor.rule = outer
        return accepted

    def materialize(
        self,
        materializer: Materializer,
        value: Attribute,
        type: Type,
        location: Location | EllipsisType = ...,
    ) -> Value:
        """Build a constant that `materializer` accepts, at the insertion point."""
        if self.dry_run:
            raise WouldEdit
        recipe = self._recipes.get(value)
        if recipe is not None:
            editor = self._editor
            before, root = editor.cursor, editor.root
            if recipe.materializer is not materializer or recipe.type is not type:
                recipe = None
            elif (
                recipe.name
                and isinstance(before, Operation)
                and before.parent is not None
                and root is not None
                and editor.listener is None
                and self._casting is None
            ):
                if location is ...:
                    location = root.location
                op = bare_op(
                    recipe.name, [], recipe.attributes, recipe.properties, location
                )
                result = Value(type, op, 0)
                op.results = (result,)
                editor.link(op, before.parent, before)
                return result
        outer = self._editor.rule, self._location
        self._editor.rule, self._location = materializer, location
        built = materializer.materialize(value, type, self)
        if not isinstance(built, Value) or built.type is not type:
            raise self.error(f"it must give a value of type {type}, not {built!r}")
        self._editor.rule, self._location = outer
        model = built.op
        if recipe is not None and model is not None and len(model.results) == 1:
            recipe.name = model.name
            recipe.attributes, recipe.properties = model.attributes, model.properties
        return built

    def constant(
        self, value: Attribute, type: Type | None = None, dialect: str | None = None
    ) -> Value | None:
        """Build a constant, by default of the attribute's type and the root's dialect.

        Gives None, and builds nothing, if no materializer accepts it.
        """
        self._check.all_of(Attribute, [value], "an attribute")
        self._check.all_of(Type, [] if type is None else [type], "a type")
        type = type or value.type
        dialect = dialect or (self.root.dialect if self.root else None)
        if type is None or dialect is None:
            raise self.error(f"the constant {value} needs a type and a dialect")
        try:
            materializer = self.find_materializer(dialect, value, type)
        except Undefined:
            return None
        return self.materialize(materializer, value, type)

    # Editing in place.

    def set_operands(self, op: Operation, values: Iterable[Value]) -> None:
        self._check_editable(op)
        operands = list(values)
        self._check.live_values(operands)
        if operands != op.operands:
            self._editor.assign_operands(op, operands)

    def set_attr(self, op: Operation, name: str, value: Attribute) -> None:
        """Set a property or attribute. A new one is a property if it is declared."""
        self._check_editable(op)
        self._check.named({name: value})
        _, declared = self._split(op.name, {name: value}, NO_ATTRIBUTES)
        if op.get_attr(name) is value:
            return
        if name in op.properties or (declared and name not in op.attributes):
            self._editor.assign_attributes(
                op, op.attributes, {**op.properties, name: value}
            )
        else:
            self._editor.assign_attributes(
                op, {**op.attributes, name: value}, op.properties
            )

    def set_attrs(self, op: Operation, attributes: Mapping[str, Attribute]) -> None:
        """`set_attr` for each entry."""
        self._check_editable(op)
        self._check.named(attributes)
        for name, value in attributes.items():
            self.set_attr(op, name, value)

    def unset_attr(self, op: Operation, name: str) -> None:
        """Remove a property or attribute, if the op has it."""
        self._check_editable(op)
        self._check.all_of(str, [name], "the name of an attribute")
        if op.get_attr(name) is not None:
            attributes, properties = {**op.attributes}, {**op.properties}
            attributes.pop(name, None)
            removed = properties.pop(name, None)
            self._editor.assign_attributes(
                op, attributes, properties if removed else op.properties
            )

    def set_location(self, op: Operation, location: Location) -> None:
        self._check_editable(op)
        self._check.location(location)
        if as_attribute(location) is not as_attribute(op.location):
            self._editor.assign_location(op, location)

    def move_before(self, op: Operation, anchor: Operation) -> None:
        self._move(op, self._check.block_of(anchor), anchor)

    def move_after(self, op: Operation, anchor: Operation) -> None:
        self._move(op, self._check.block_of(anchor), anchor.next)

    def move_to_insertion_point(self, op: Operation) -> None:
        self._move(op, *self._insertion_point())

    def _move(self, op: Operation, block: Block, before: Operation | None) -> None:
        self._check_editable(op)
        in_place = self._check.block_of(op) is block and before in (op, op.next)
        if not in_place:
            self._check.outside(op.regions, block)
            self._editor.move(op, block, before)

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
        self._check.all_of(Region, [region], "a region")
        self._check_editable(region.parent or before)
        if region.parent is None:
            self._check.new_region(region)
        target, block = self._check.block_of(before), region.first
        if block is None:
            return
        if block.next is not None:
            raise self.error("only a region of one block can be inlined")
        self._check.outside([region], target)
        self._bind_arguments(block, arguments)
        ops = block.ops
        if keep_last is None and ops:
            keep_last = self.has_trait(ops[-1], "terminator")
        for op in ops[:-1] if keep_last else ops:
            self._editor.move(op, target, before)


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
