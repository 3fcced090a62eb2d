"""The half of the rewriter that builds ops, and the checks that all edits share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Self, cast

from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.core import NO_ATTRIBUTES, Block, Operation, Region, Value
from regraft.runtime.ir.types import Type
from regraft.runtime.rewrite.editor import Editor
from regraft.runtime.rewrite.faults import note_at, rule_error
from regraft.runtime.rewrite.rules import Materializer, Rule, Undefined
from regraft.runtime.rewrite.ruleset import RuleSet
from regraft.runtime.rewrite.undo import HeldEvents, Transaction

if TYPE_CHECKING:
    from regraft.runtime.ir.locations import Location
    from regraft.runtime.rewrite.listener import Listener
    from regraft.runtime.rewrite.rewriter import Rewriter
    from regraft.runtime.support.diagnostics import Diagnostic, RegraftError

_allocate = object.__new__


class WouldEdit(BaseException):
    """Ends a dry run at the first edit, past any `except Exception` in the rule."""


class Builder(Editor):
    """Builds ops for `rule`, which is being tried on `root`."""

    __slots__ = (
        "_adapts",
        "_location",
        "definitions",
        "dry_run",
        "root",
        "rule",
        "rules",
    )

    def __init__(
        self,
        rules: RuleSet | None = None,
        *,
        listener: Listener | None = None,
        transaction: Transaction | None = None,
    ) -> None:
        super().__init__(listener, transaction)
        self._adapts = False
        self.rules = rules or RuleSet()
        self.rules.check_natives()
        self.definitions = self.rules.definitions
        self.rule: Rule | None = None
        self.root: Operation | None = None
        self.dry_run = False
        self._location: Location | EllipsisType = ...

    def begin(self, rule: Rule | None, root: Operation) -> None:
        """Prepare to try `rule` on `root`. New ops go before it, with its location."""
        self.rule = rule
        self.root = self.cursor = root
        self._indexed.clear()

    def transaction(self) -> Transaction:
        """A context whose edits can be rolled back. The listener hears those that stay."""
        return _Trial(self)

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
        return rule_error(self.rule, self.root, message, *notes)

    def has_trait(self, op: Operation, trait: str) -> bool:
        """Whether `op` is known to have the trait."""
        definition = self.definitions.get(op.name)
        return definition is not None and trait in definition.traits

    # Building.

    def set_insertion_point_before(self, op: Operation) -> None:
        self._block_of(op)
        self.cursor = op

    def set_insertion_point_after(self, op: Operation) -> None:
        block = self._block_of(op)
        self.cursor = op.next or block

    def set_insertion_point_to_start(self, block: Block) -> None:
        self.cursor = block.first or block

    def set_insertion_point_to_end(self, block: Block) -> None:
        self.cursor = block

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
        if self.dry_run:
            raise WouldEdit
        before = self.cursor
        if type(before) is Operation and before.parent is not None:
            block = before.parent
        else:
            block, before = self._insertion_point()
        # The constructors, inline: calling them costs more than their work.
        op = _allocate(Operation)
        results: list[Value] = []
        for result_type in result_types:
            if not isinstance(result_type, Type):
                raise self.error(f"{result_type!r} is not a type")
            result = _allocate(Value)
            result.type, result.op, result.index = result_type, op, len(results)
            result.uses = {}
            results.append(result)
        op.name = name
        op.results = tuple(results)
        op.operands = operands = [*operands]
        for value in operands:
            if type(value) is not Value or (value.op is not None and value.op.erased):
                self._check_values(operands)
        if attributes:
            attributes, properties = self._split(name, attributes, properties)
        op.attributes = attributes
        op.properties = properties
        op.successors = tuple(successors) if successors else ()
        op.location = self._default_location() if location is ... else location
        op.erased = False
        op.seed_of = None
        op.regions = ()
        nested = self._take_regions(op, regions, block) if regions else None
        op.add_uses()
        self.link(op, block, before)
        if nested:
            self.adopt(nested)
        return op

    def insert(self, op: Operation) -> Operation:
        """Put an op that is in no block, such as a clone, at the insertion point."""
        if self.dry_run:
            raise WouldEdit
        if op.erased or op.parent is not None:
            self._block_of(op)
            raise self.error(f"'{op.name}' is in a block already; move it instead")
        block, before = self._insertion_point()
        self._check_outside(op.regions, block)
        self._check_values(op.operands)
        self.link(op, block, before)
        self.adopt(op.walk()[1:])
        self.record.reshaped |= bool(op.regions)
        return op

    def _insertion_point(self) -> tuple[Block, Operation | None]:
        if self.cursor is None:
            raise self.error("there is no insertion point")
        if isinstance(self.cursor, Block):
            owner = self.cursor.parent_op
            if owner is not None and owner.erased:
                raise self._erased(owner)
            return self.cursor, None
        return self._block_of(self.cursor), self.cursor

    def _default_location(self) -> Location:
        if self._location is not ...:
            return self._location
        return None if self.root is None else self.root.location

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
        self._check_outside(regions, block)
        for region in regions:
            if region.parent is not None and region.parent.erased:
                raise self._erased(region.parent)
        nested = []
        for region in regions:
            if region.parent is None:
                own = region
                nested += region.walk()
                self.record.reshaped = True
            else:
                own = Region()
                self.move_blocks(region, own)
            own.parent = op
            op.regions += (own,)
        return self._unannounced(nested)

    def _unannounced(self, ops: list[Operation]) -> list[Operation]:
        """Of the ops in a new region, those that this rule did not build or move there."""
        known = {*self.record.created, *self.record.edited} if ops else ()
        return [op for op in ops if op not in known]

    # Constants.

    def find_materializer(
        self, dialect: str, value: Attribute, type: Type
    ) -> Materializer:
        """The first of the dialect's that accepts. Raises `Undefined` if none does."""
        for materializer in self.rules.materializers(dialect):
            if self._accepts(materializer, value, type):
                return materializer
        raise Undefined(f"no materializer of '{dialect}' builds {value} as {type}")

    def _accepts(
        self, materializer: Materializer, value: Attribute, type: Type
    ) -> bool:
        # An exception leaves `rule` as it is here, so the report names the culprit.
        outer, self.rule = self.rule, materializer
        answer = self.rehearse(lambda: self._call(materializer, value, type))
        self.rule = outer
        return bool(answer)

    def _call(self, materializer: Materializer, value: Attribute, type: Type) -> object:
        return materializer.materialize(value, type, cast("Rewriter", self))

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
        outer = self.rule, self._location
        self.rule, self._location = materializer, location
        built = self._call(materializer, value, type)
        if not isinstance(built, Value) or built.type is not type:
            raise self.error(f"it must give a value of type {type}, not {built!r}")
        self.rule, self._location = outer
        return built

    def constant(
        self, value: Attribute, type: Type | None = None, dialect: str | None = None
    ) -> Value | None:
        """Build a constant, by default of the attribute's type and the root's dialect.

        Gives None, and builds nothing, if no materializer accepts it.
        """
        type = type or value.type
        dialect = dialect or (self.root.dialect if self.root else None)
        if type is None or dialect is None:
            raise self.error(f"the constant {value} needs a type and a dialect")
        try:
            materializer = self.find_materializer(dialect, value, type)
        except Undefined:
            return None
        return self.materialize(materializer, value, type)

    # Checks.

    def _block_of(self, op: Operation) -> Block:
        if op.erased:
            raise self._erased(op)
        if op.parent is None:
            raise self.error(f"'{op.name}' is in no block")
        return op.parent

    def _check_editable(self, op: Operation) -> None:
        if self.dry_run:
            raise WouldEdit
        if op.erased:
            raise self._erased(op)

    def _check_values(self, values: list[Value]) -> None:
        for value in values:
            if type(value) is not Value:
                raise self.error(f"{value!r} is not a value")
            if value.op is not None and value.op.erased:
                raise self._erased(value.op)

    def _check_outside(self, regions: Sequence[Region], block: Block) -> None:
        """Refuse to put `regions` in a block that they contain."""
        around = block.parent if regions else None
        while around is not None:
            owner = around.parent
            if around in regions:
                what = f"a region of '{owner.name}'" if owner else "a region"
                raise self.error(f"{what} cannot be moved into itself")
            around = owner.parent.parent if owner and owner.parent else None

    def _erased(self, op: Operation) -> RegraftError:
        return self.error(
            f"'{op.name}' has been erased or replaced", note_at(op, "it was here")
        )

    def _still_used(self, what: str, user: Operation) -> RegraftError:
        return self.error(
            f"cannot erase {what}, which '{user.name}' still uses",
            note_at(user, f"'{user.name}' uses it here"),
        )


class _Trial(Transaction):
    """The transaction of one rewriter, which also takes back what the driver was told."""

    def __init__(self, builder: Builder) -> None:
        super().__init__()
        self._builder = builder
        self._outer = builder.log, builder.listener
        record = builder.record
        self._before = builder.cursor, record.changed
        self._lengths = [
            (ops, len(ops)) for ops in (record.created, record.edited, record.modified)
        ]
        if builder.log is not None:
            self._log, self._mark = builder.log, len(builder.log)
        listener = builder.listener
        self._held = None if listener is None else HeldEvents(listener, self)

    def rollback(self) -> None:
        super().rollback()
        self._builder.cursor, self._builder.record.changed = self._before
        for ops, length in self._lengths:
            del ops[length:]

    def __enter__(self) -> Self:
        self._builder.log, self._builder.listener = self._log, self._held
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        super().__exit__(failure)
        self._builder.log, self._builder.listener = self._outer
        if self._held is not None:
            self._held.release()
