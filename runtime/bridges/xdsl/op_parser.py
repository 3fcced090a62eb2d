"""Reads a module with xDSL, as far as `trust.py` allows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from xdsl.context import Context
from xdsl.dialects import builtin
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue
from xdsl.irdl import traits_def
from xdsl.traits import IsolatedFromAbove, IsTerminator
from xdsl.utils.lexer import Span

from regraft.runtime.bridges.xdsl import trust
from regraft.runtime.bridges.xdsl.mends import mended
from regraft.runtime.bridges.xdsl.parser import Utf8Parser
from regraft.runtime.support.diagnostics import Source

_EMPTY_NAME = re.compile(r'<\s*""')


class OpParser(Utf8Parser):
    """Refuses an op that xDSL might misread, and locates ops and arguments in the text."""

    def __init__(self, context: Context, source: Source) -> None:
        super().__init__(context, source.text, source.name)
        self.source = source
        # The names of the ops that are being read, outermost first.
        self._names: list[Span] = []
        # The entries read so far from the innermost op's attribute dictionaries.
        self._entries: list[tuple[str, Attribute]] = []

    def parse_operation(self) -> Operation:
        outer, self._entries = self._entries, []
        op = super().parse_operation()
        name = self._names.pop()
        if not _is_quoted(name) and trust.is_shared(op.name):
            self._check(op, name)
        if not _is_quoted(name) and (why := trust.objection(op)):
            self.raise_error(f"it may misread '{op.name}' {why}", name)
        self._entries = outer
        if isinstance(op.location, builtin.UnknownLoc):
            op.location = self._location(name)
        return op

    def _register_ssa_definition(
        self, name: str, values: Sequence[SSAValue], span: Span
    ) -> None:
        super()._register_ssa_definition(name, values, span)
        for value in values:
            if isinstance(value, BlockArgument) and isinstance(
                value.location, builtin.UnknownLoc
            ):
                value.location = self._location(span)

    def _location(self, span: Span) -> builtin.FileLineColLoc:
        place = self.source.place(span.start)
        return builtin.FileLineColLoc(
            builtin.StringAttr(place.file.encode(errors="replace").decode()),
            builtin.IntAttr(place.line),
            builtin.IntAttr(place.column),
        )

    def _parse_op_result_list(self) -> list[tuple[Span, int]]:
        results = super()._parse_op_result_list()
        self._names.append(self._current_token.span)
        return results

    def _get_op_by_name(self, name: str) -> type[Operation]:
        written = self._names[-1]
        if _is_quoted(written):
            # A quoted name is complete, so it takes no dialect from the enclosing ops.
            if "." not in name:
                return builtin.UnregisteredOp.with_name(name)
            op_class = self.ctx.get_op(name)
            return mended(op_class) if _is_trusted(op_class) else _opaque(op_class)
        op_class = super()._get_op_by_name(name)
        if issubclass(op_class, builtin.UnregisteredOp):
            self.raise_error(f"it does not know the op '{name}'", written)
        if not _is_trusted(op_class):
            self.raise_error(f"it may read '{name}' differently from MLIR", written)
        return mended(op_class)

    def _check(self, op: Operation, name: Span) -> None:
        """Make sure that `op` has kept everything that its custom syntax said."""
        # What the dictionary says of a property wins over the property's default.
        for key in op.attributes.keys() & op.properties.keys():
            op.properties[key] = op.attributes.pop(key)
        for key, value in self._entries:
            if op.name in _FORGETFUL and key not in op.properties:
                op.attributes[key] = value
            elif key != "iterator_types" and value not in _values(op, key):
                self.raise_error(f"it would lose '{key}' of '{op.name}'", name)

    def _parse_dialect_type_or_attribute_body(
        self,
        attr_name: str,
        is_type: bool,
        is_opaque: bool,
        starting_opaque_pos: int | None,
    ) -> Any:
        start = self.pos
        found = super()._parse_dialect_type_or_attribute_body(
            attr_name, is_type, is_opaque, starting_opaque_pos
        )
        if is_type and trust.is_shared(attr_name):
            written = self.source.text[start : self.pos]
            if not isinstance(found, builtin.UnregisteredAttr):
                if attr_name.startswith("llvm.") and _EMPTY_NAME.search(written):
                    self.raise_error("it would lose the empty name of a struct", start)
            elif found.value.data.count(attr_name) > written.count(attr_name):
                # MLIR spells a recursive type differently when it is inside itself.
                self.raise_error("the alias in this type may be recursive", start)
        return found

    # The methods below record the entries of an op's own dictionaries in `_entries`,
    # but not the entries of a dictionary that is an attribute's value.

    def parse_optional_dictionary_attr_dict(self) -> dict[str, Attribute]:
        entries = super().parse_optional_dictionary_attr_dict()
        self._entries.extend(entries.items())
        return entries

    def _parse_builtin_dict_attr(self) -> builtin.DictionaryAttr:
        return builtin.DictionaryAttr(super().parse_optional_dictionary_attr_dict())

    def parse_optional_attr_dict_with_reserved_attr_names(
        self, reserved_attr_names: Iterable[str] = ()
    ) -> builtin.DictionaryAttr | None:
        found = super().parse_optional_attr_dict_with_reserved_attr_names(
            reserved_attr_names
        )
        if found is not None:
            self._entries.extend(found.data.items())
        return found


# xDSL's parsers for these ops drop the attribute dictionary. Each op has only one, so
# we can put its entries back.
_FORGETFUL = frozenset(
    [
        "linalg.generic",
        "scf.execute_region",
        "vector.transfer_read",
        "vector.transfer_write",
    ]
)


def _is_trusted(op_class: type[Operation]) -> bool:
    return (
        issubclass(op_class, builtin.UnregisteredOp)
        or not trust.is_shared(op_class.name)
        or op_class.name in trust.OPS
    )


@cache
def _opaque(op_class: type[Operation]) -> type[Operation]:
    """A class that keeps ops as they are written, in place of `op_class`.

    It still tells the ops around it whether it ends a block and starts a scope.
    """

    def has_trait(trait: object, *, value_if_unregistered: bool = True) -> bool:
        if trait is IsTerminator or isinstance(trait, IsTerminator):
            return op_class.has_trait(IsTerminator)
        return value_if_unregistered

    members = {
        "has_trait": staticmethod(has_trait),
        "traits": traits_def(*op_class.get_traits_of_type(IsolatedFromAbove)),
    }
    base = builtin.UnregisteredOp.with_name(op_class.name)
    return type(op_class.__name__, (base,), members)


def _is_quoted(name: Span) -> bool:
    return name.text.startswith('"')


def _values(op: Operation, key: str) -> Iterator[Attribute | None]:
    """What `op` has under `key`, for itself and for its arguments and results."""
    yield op.attributes.get(key)
    yield op.properties.get(key)
    for lists in ("arg_attrs", "res_attrs"):
        if isinstance(array := op.properties.get(lists), builtin.ArrayAttr):
            yield from (dictionary.data.get(key) for dictionary in array)
