"""The checks that the rewriter makes before an edit.

They refuse a wrong argument at the call, so that the error names the caller's line.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, TypeVar

from regraft.runtime.ir import NO_ATTRIBUTES, Block, Operation, Region, Value
from regraft.runtime.ir.attributes import Attribute, DenseElementsAttr
from regraft.runtime.ir.interning.objects import Interned
from regraft.runtime.ir.locations import Location, Offset
from regraft.runtime.ir.types import Type
from regraft.runtime.rewrite.faults import note_at, rule_error

if TYPE_CHECKING:
    from regraft.runtime.rewrite.editor import Editor
    from regraft.runtime.rewrite.ruleset import RuleSet
    from regraft.runtime.support.diagnostics import Diagnostic, RegraftError

_T = TypeVar("_T")


class Checks:
    """Each check raises an error that names the editor's current rule and root."""

    __slots__ = ("_definitions", "_editor", "_sound", "trusted")

    def __init__(self, editor: Editor, rules: RuleSet) -> None:
        self._editor = editor
        self._definitions = rules.definitions
        # The types and attributes that have passed already.
        self._sound: set[Interned] = set()
        self.trusted = {r for r in rules if r.explains and not r.natives}
        """Generated rules without natives. The compiler has checked their types."""

    def error(self, message: str, *notes: Diagnostic) -> RegraftError:
        return rule_error(self._editor.rule, self._editor.root, message, *notes)

    def all_of(self, kind: type[_T], things: Iterable[object], noun: str) -> list[_T]:
        found = []
        for thing in things:
            if not isinstance(thing, kind):
                raise self.error(f"{thing!r} is not {noun}")
            found.append(thing)
            if isinstance(thing, Interned) and thing not in self._sound:
                self._check_inside(thing)
        return found

    def _check_inside(self, whole: Interned) -> None:
        """Refuse the like of `ArrayAttr([1])`, which could not be printed."""
        pending = [whole]
        while pending:
            term = pending.pop()
            # Listing dense elements is slow, and their constructor has checked them.
            if term in self._sound or isinstance(term, DenseElementsAttr):
                continue
            try:
                inner = [part for part in term.parts() if not isinstance(part, str)]
            except (AttributeError, TypeError):
                inner = None
            if inner is None or not all(isinstance(part, Interned) for part in inner):
                self._sound.clear()
                raise self.error(
                    f"{type(term).__name__} was given the wrong kind of part"
                )
            self._sound.add(term)
            pending += inner

    def op_parts(
        self,
        name: str,
        attributes: Mapping[str, Attribute],
        properties: Mapping[str, Attribute],
        location: Location | EllipsisType,
    ) -> tuple[Mapping[str, Attribute], Mapping[str, Attribute]]:
        """Refuse parts that an op would accept now but that could not be printed."""
        if not isinstance(name, str):
            raise self.error(f"{name!r} is not the name of an op")
        if attributes:
            self.named(attributes)
        if properties:
            self.named(properties)
        if location is not ...:
            self.location(location)
        return attributes or NO_ATTRIBUTES, properties or NO_ATTRIBUTES

    def named(self, attributes: Mapping[str, Attribute]) -> None:
        if not isinstance(attributes, Mapping):
            raise self.error(f"{attributes!r} does not map names to attributes")
        self.all_of(str, attributes, "the name of an attribute")
        self.all_of(Attribute, attributes.values(), "an attribute")

    def location(self, location: Location) -> None:
        # A nested tuple is not searched: it usually comes from an op, and may be huge.
        for part in location if isinstance(location, tuple) else (location,):
            if not (part is None or isinstance(part, Offset | tuple | Attribute)):
                raise self.error(f"{part!r} is not a location")

    def built_ops(self, ops: list[Operation]) -> None:
        """Check ops that came from the constructor, which takes anything."""
        for op in ops:
            op.attributes, op.properties = self.op_parts(
                op.name, op.attributes, op.properties, op.location
            )
            self.all_of(Type, [result.type for result in op.results], "a type")
            self.all_of(Block, op.successors, "a block")
            for region in op.regions:
                self._check_arguments(region)

    def _check_arguments(self, region: Region) -> None:
        for block in region.blocks:
            self.all_of(Type, [value.type for value in block.arguments], "a type")
            for value in block.arguments:
                self.location(value.location)

    def is_op(self, op: Operation) -> None:
        if not isinstance(op, Operation):
            raise self.error(f"{op!r} is not an op")

    def new_region(self, region: Region) -> None:
        if self._editor.rule not in self.trusted:
            self._check_arguments(region)
            self.built_ops(region.walk())

    def block_of(self, op: Operation) -> Block:
        if type(op) is not Operation:
            self.is_op(op)
        if op.erased:
            raise self.erased_error(op)
        if op.parent is None:
            raise self.error(f"'{op.name}' is in no block")
        return op.parent

    def live_values(self, values: list[Value]) -> None:
        for value in values:
            if type(value) is not Value:
                raise self.error(f"{value!r} is not a value")
            if value.op is not None and value.op.erased:
                raise self.erased_error(value.op)

    def outside(self, regions: Sequence[Region], block: Block) -> None:
        """Refuse to put `regions` in a block that they contain."""
        around = block.parent if regions else None
        while around is not None:
            owner = around.parent
            if around in regions:
                what = f"a region of '{owner.name}'" if owner else "a region"
                raise self.error(f"{what} cannot be moved into itself")
            around = owner.parent.parent if owner and owner.parent else None

    def erased_error(self, op: Operation) -> RegraftError:
        return self.error(
            f"'{op.name}' has been erased or replaced", note_at(op, "it was here")
        )

    def still_used_error(self, what: str, user: Operation) -> RegraftError:
        return self.error(
            f"cannot erase {what}, which '{user.name}' still uses",
            note_at(user, f"'{user.name}' uses it here"),
        )

    def contained(
        self,
        what: str,
        ops: list[Operation],
        arguments: list[Value],
        producers: list[Operation],
    ) -> None:
        """Refuse to erase `ops` while another op uses a value from among them."""
        inside = set(ops)
        values = [*arguments, *(result for op in producers for result in op.results)]
        for region in [region for op in ops for region in op.regions]:
            values += [value for block in region.blocks for value in block.arguments]
        for value in values:
            for user in value.uses:
                if user not in inside:
                    raise self.error(
                        f"cannot erase {what}: '{user.name}' still uses a value "
                        "from inside it",
                        note_at(user, f"'{user.name}' uses it here"),
                    )

    def nothing_escapes(self, op: Operation) -> None:
        """Refuse to erase what an op that has left the regions of `op` still uses."""
        ops = op.walk()
        self.contained(f"'{op.name}'", ops, [], ops[1:])

    def replacement(self, op: Operation, old: Value, new: Value) -> None:
        self.live_values([new])
        owner = new.op or (new.block.parent_op if new.block else None)
        if owner is not None and op.contains(owner):
            raise self.error(
                f"'{op.name}' cannot be replaced with a value that it defines"
            )
        if new.op in old.uses and (around := op.parent_op) is not None:
            known = self._definitions.get(around.name)
            if known is not None and "graph_regions" not in known.traits:
                raise self.error(
                    f"the replacement of '{op.name}' would use its own result"
                )

    def count_error(self, op: Operation, given: int) -> RegraftError:
        counts = f"{len(op.results)} results, but the replacement has {given}"
        return self.error(f"'{op.name}' has {counts}")
