"""The base of `Rewriter`: its state, the insertion point, and building ops."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import EllipsisType
from typing import TYPE_CHECKING, Literal

from regraft.runtime.ir import (
    NO_ATTRIBUTES,
    Block,
    CloneMap,
    Operation,
    Region,
    Value,
    bare_op,
)
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.types import Type
from regraft.runtime.rewrite.checks import Checks
from regraft.runtime.rewrite.rules import Rule
from regraft.runtime.rewrite.ruleset import RuleSet
from regraft.runtime.rewrite.trial import Trial
from regraft.runtime.rewrite.undo import Transaction

if TYPE_CHECKING:
    from regraft.runtime.ir.locations import Location
    from regraft.runtime.rewrite.casting import Casting
    from regraft.runtime.rewrite.editor import Editor
    from regraft.runtime.rewrite.listener import Listener
    from regraft.runtime.support.diagnostics import Diagnostic, RegraftError


class WouldEdit(BaseException):
    """Ends a dry run at the first edit, past any `except Exception` in the rule."""


class Builder:
    """Builds ops at an insertion point, as MLIR's `OpBuilder` does.

    Names with a leading underscore are for the runtime alone. Every other method that
    edits raises `WouldEdit` first in a dry run.
    """

    __slots__ = (
        "_casting",
        "_check",
        "_editor",
        "_location",
        "definitions",
        "dry_run",
        "rules",
    )

    def __init__(self, rules: RuleSet, editor: Editor) -> None:
        rules.check_natives()
        self.rules = rules
        self.definitions = rules.definitions
        self.dry_run = False
        self._editor = editor
        self._check = Checks(editor, rules)
        # None unless the rules convert types or a conversion driver runs them.
        self._casting: Casting | None = None
        # Overrides the root's location while a materializer builds a constant.
        self._location: Location | EllipsisType = ...

    @property
    def rule(self) -> Rule | None:
        """The rule that is being tried, which errors name."""
        return self._editor.rule

    @rule.setter
    def rule(self, rule: Rule | None) -> None:
        self._editor.rule = rule

    @property
    def root(self) -> Operation | None:
        """The op on which the rule is being tried."""
        return self._editor.root

    @property
    def listener(self) -> Listener | None:
        return self._editor.listener

    def begin(self, rule: Rule | None, root: Operation) -> None:
        """Prepare to try `rule` on `root`. New ops go before it, with its location."""
        editor = self._editor
        editor.rule = rule
        editor.root = editor.cursor = root
        editor.flow.indexed.clear()

    def transaction(self) -> Transaction:
        """A context whose edits can be rolled back. The listener hears those that stay."""
        return Trial(self._editor)

    def rehearse(self, attempt: Callable[[], object]) -> object:
        """The answer of `attempt` in a dry run; True if it comes to an edit."""
        outer, self.dry_run = self.dry_run, True
        try:
            return attempt()
        except WouldEdit:
            return True
        finally:
            self.dry_run = outer

    def error(self, message: str, *notes: Diagnostic) -> RegraftError:
        """An error to raise, which names the rule and its root."""
        return self._check.error(message, *notes)

    def has_trait(self, op: Operation, trait: str) -> bool:
        """Whether `op` is known to have the trait."""
        definition = self.definitions.get(op.name)
        return definition is not None and (
            trait in definition.traits or trait in definition.named_traits
        )

    # Building.

    def set_insertion_point_before(self, op: Operation) -> None:
        self._check.block_of(op)
        self._editor.cursor = op

    def set_insertion_point_after(self, op: Operation) -> None:
        block = self._check.block_of(op)
        self._editor.cursor = op.next or block

    def set_insertion_point_to_start(self, block: Block) -> None:
        self._check.all_of(Block, [block], "a block")
        self._editor.cursor = block.first or block

    def set_insertion_point_to_end(self, block: Block) -> None:
        self._check.all_of(Block, [block], "a block")
        self._editor.cursor = block

    @contextmanager
    def building(
        self,
        place: Literal["before", "after", "start", "end"],
        anchor: Operation | Block,
    ) -> Iterator[None]:
        """A context in which ops are built beside an op, or at one end of a block."""
        outer = self._editor.cursor
        # If the op that marks the outer point is erased meanwhile, the next marks it.
        heir = outer.next or outer.parent if isinstance(outer, Operation) else outer
        if isinstance(anchor, Block) and place == "start":
            self.set_insertion_point_to_start(anchor)
        elif isinstance(anchor, Block) and place == "end":
            self.set_insertion_point_to_end(anchor)
        elif isinstance(anchor, Operation) and place == "before":
            self.set_insertion_point_before(anchor)
        elif isinstance(anchor, Operation) and place == "after":
            self.set_insertion_point_after(anchor)
        else:
            raise self.error(f"ops cannot be built at {place!r} of {anchor!r}")
        try:
            yield
        finally:
            gone = isinstance(outer, Operation) and outer.erased
            self._editor.cursor = heir if gone else outer

    def create(
        self,
        name: str,
        operands: Iterable[Value] = (),
        result_types: Iterable[Type] = (),
        attributes: Mapping[str, Attribute] = NO_ATTRIBUTES,
        *,
        properties: Mapping[str, Attribute] = NO_ATTRIBUTES,
        regions: Sequence[Region] = (),
        successors: Iterable[Block] = (),
        location: Location | EllipsisType = ...,
    ) -> Operation:
        """Build an op at the insertion point.

        Declared `attributes` become properties. A region that belongs to another op
        gives up its blocks. The op keeps the mappings, which must not change later.
        """
        editor, casting = self._editor, self._casting
        if casting is not None and casting.adapts and not casting.types.rules:
            # Without type conversions, operands are the latest values, of whatever type.
            operands = casting.parts(operands)
        if self.dry_run:
            raise WouldEdit
        if editor.rule not in self._check.trusted:
            attributes, properties = self._check.op_parts(
                name, attributes, properties, location
            )
            result_types = self._check.all_of(Type, result_types, "a type")
            regions = self._check.all_of(Region, regions or (), "a region")
            successors = self._check.all_of(Block, successors or (), "a block")
        before = editor.cursor
        if type(before) is Operation and before.parent is not None:
            block = before.parent
        else:
            block, before = self._insertion_point()
        results: list[Value] = []
        operands = [*operands]
        if location is ...:
            location = self._default_location()
        op = bare_op(name, operands, attributes, properties, location)
        for result_type in result_types:
            if not isinstance(result_type, Type):
                raise self.error(f"{result_type!r} is not a type")
            results.append(Value(result_type, op, len(results)))
        op.results = tuple(results)
        for value in operands:
            if type(value) is not Value or (value.op is not None and value.op.erased):
                self._check.live_values(operands)
        if attributes:
            op.attributes, op.properties = self._split(name, attributes, properties)
        if successors:
            op.successors = tuple(successors)
        nested = self._take_regions(op, regions, block) if regions else None
        op.add_uses()
        editor.link(op, block, before)
        if nested:
            editor.adopt(nested)
        if casting is not None and casting.given:
            casting.settle_given_types(op)
        return op

    def insert(self, op: Operation) -> Operation:
        """Put an op that is in no block, such as a clone, at the insertion point."""
        if self.dry_run:
            raise WouldEdit
        self._check.is_op(op)
        if op.erased or op.parent is not None:
            self._check.block_of(op)
            raise self.error(f"'{op.name}' is in a block already; move it instead")
        block, before = self._insertion_point()
        self._check.outside(op.regions, block)
        self._check.live_values(op.operands)
        self._check.built_ops(op.walk())
        self._editor.link_detached(op, block, before)
        return op

    def clone(self, op: Operation, mapping: CloneMap | None = None) -> Operation:
        """Build a copy of `op` at the insertion point. `Operation.clone` has `mapping`."""
        self._check_editable(op)
        self._insertion_point()
        copy = op.clone(mapping)
        try:
            return self.insert(copy)
        finally:
            if copy.parent is None:
                for inner in copy.walk():
                    inner.drop_uses()

    def _insertion_point(self) -> tuple[Block, Operation | None]:
        cursor = self._editor.cursor
        if cursor is None:
            raise self.error("there is no insertion point")
        if isinstance(cursor, Block):
            owner = cursor.parent_op
            if owner is not None and owner.erased:
                raise self._check.erased_error(owner)
            return cursor, None
        return self._check.block_of(cursor), cursor

    def _default_location(self) -> Location:
        if self._location is not ...:
            return self._location
        root = self._editor.root
        return None if root is None else root.location

    def _split(
        self,
        name: str,
        attributes: Mapping[str, Attribute],
        properties: Mapping[str, Attribute],
    ) -> tuple[Mapping[str, Attribute], Mapping[str, Attribute]]:
        """The attributes and properties, with the declared names among the latter."""
        for value in attributes.values():
            if not isinstance(value, Attribute):
                raise self.error(f"{value!r} is not an attribute")
        definition = self.definitions.get(name)
        if definition is None or definition.attributes.isdisjoint(attributes):
            return attributes, properties
        plain: dict[str, Attribute] = {}
        declared = {**properties}
        for key, value in attributes.items():
            (declared if key in definition.attributes else plain)[key] = value
        return plain or NO_ATTRIBUTES, declared

    def _take_regions(
        self, op: Operation, regions: Sequence[Region], block: Block
    ) -> list[Operation]:
        """Give a new op its regions. Returns the ops in those that are new as well."""
        self._check.outside(regions, block)
        for region in regions:
            if region.parent is not None and region.parent.erased:
                raise self._check.erased_error(region.parent)
            if region.parent is None:
                self._check.new_region(region)
        nested = []
        for region in regions:
            if region.parent is None:
                own = region
                nested += region.walk()
                self._editor.record.reshaped = True
            else:
                own = Region()
                self._editor.move_blocks(region, own)
            own.parent = op
            op.regions += (own,)
        return self._unannounced(nested)

    def _unannounced(self, ops: list[Operation]) -> list[Operation]:
        """The ops of a new region of which the driver and listener have not yet heard."""
        known = (
            {*self._editor.record.created, *self._editor.record.edited} if ops else ()
        )
        return [op for op in ops if op not in known]

    def _check_editable(self, op: Operation) -> None:
        if self.dry_run:
            raise WouldEdit
        self._check.is_op(op)
        if op.erased:
            raise self._check.erased_error(op)
