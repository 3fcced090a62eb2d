"""The dialects that xDSL reads a module with."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from typing import TypeVar, cast

from xdsl.context import Context
from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects import builtin
from xdsl.ir import Attribute, Dialect, Operation, ParametrizedAttribute, TypeAttribute

from regraft.runtime.bridges.xdsl import trust

_A = TypeVar("_A", bound=Attribute)

# One class for each name, so that what two contexts have read can be compared.
_opaque = cache(builtin.UnregisteredAttr.with_name_and_type)


class WaryContext(Context):
    """Keeps a type or attribute as text, unless xDSL is trusted with it."""

    def __init__(self, dialects: Mapping[str, Callable[[], Dialect]]) -> None:
        super().__init__(allow_unregistered=True)
        self._unknown: set[type[Attribute]] = set()
        for name, load in dialects.items():
            if name != "builtin":
                self.register_dialect(name, load)
        # xDSL's own instance keeps resources for the life of the process, and would
        # rename each one that it reads a second time.
        ops, attributes = builtin.Builtin.operations, builtin.Builtin.attributes
        self.load_dialect(
            Dialect("builtin", list(ops), list(attributes), [OpAsmDialectInterface()])
        )

    def get_optional_type(self, name: str) -> type[TypeAttribute] | None:
        return self._trusted(name, True, super().get_optional_type(name))

    def get_optional_attr(self, name: str) -> type[Attribute] | None:
        return self._trusted(name, False, super().get_optional_attr(name))

    def _trusted(self, name: str, is_type: bool, found: type[_A] | None) -> type[_A]:
        if found is None or issubclass(found, builtin.UnregisteredAttr):
            self._unknown.add(_opaque(name, is_type))
        elif not trust.is_shared(name) or name in trust.TYPES_AND_ATTRIBUTES:
            return found
        return cast(type[_A], _opaque(name, is_type))

    def knows_all_of(self, op: Operation) -> bool:
        """Whether xDSL has a definition for each type and attribute of `op`."""
        if not self._unknown:
            return True
        parts = [*op.operand_types, *op.result_types]
        parts += [*op.attributes.values(), *op.properties.values()]
        while parts:
            part = parts.pop()
            if type(part) in self._unknown:
                return False
            if isinstance(part, ParametrizedAttribute):
                parts += part.parameters
            elif isinstance(part, builtin.ArrayAttr):
                parts += part.data
            elif isinstance(part, builtin.DictionaryAttr):
                parts += part.data.values()
        return True
