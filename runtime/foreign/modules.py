"""Editing a module of MLIR's Python bindings by way of a copy in our IR.

The copy is read from the module's generic form. Once rules have changed the copy, MLIR
parses and verifies its text in the module's own context, and only then do the new ops
take the place of the old ones. So a failure at any stage leaves the module as it was.
"""

from __future__ import annotations

import sys
import weakref
from typing import Any

from regraft.runtime.foreign.errors import diagnostics_of
from regraft.runtime.ir import Operation
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.support.diagnostics import with_hints
from regraft.runtime.text import parse_ir, print_ir

_RESOURCE = "dense_resource<"


class ModuleCopy:
    """`copy` is our IR for `target`, which is a package's `Module` or its op."""

    def __init__(self, target: Any) -> None:
        self._target = target
        self._op = target.operation
        if self._op.name != "builtin.module":
            raise TypeError(
                f"of MLIR's own ops, only a module can be rewritten, not '{self._op.name}'"
            )
        text = self._op.get_asm(
            print_generic_op_form=True,
            enable_debug_info=True,
            # Without this, a module inside another is printed with no aliases defined.
            use_local_scope=self._op.parent is not None,
        )
        self.copy = parse_ir(text, "<module>")
        self._names = _attribute_names(self.copy)
        self._resources = self._resource_attributes() if _RESOURCE in text else {}

    def originals(self) -> dict[Operation, Any]:
        """The package's op for each op of the copy, which must be unchanged."""
        return dict(zip(self.copy.walk(), _walk(self._op), strict=True))

    def write_back(self) -> None:
        """Make the module what the copy has become."""
        result = self._parse(print_ir(self.copy, locations=True))
        if self._resources:
            self._restore_resources(result)
        old, new = self._op.regions[0].blocks[0], result.body
        old_ops, new_ops = list(old.operations), list(new.operations)
        for op in old_ops:
            new.append(op)
        for op in new_ops:
            old.append(op)
        names = _attribute_names(self.copy)
        for name in self._names - names:
            del self._op.attributes[name]
        for name in names:
            self._op.attributes[name] = result.operation.attributes[name]
        self._keep_alive(result)

    def _keep_alive(self, old: Any) -> None:
        """Keep `old` from being freed, since the caller may still hold ops inside it.

        Using a freed op crashes Python, so the old ops live as long as the caller's
        `Module`. If we were given only the module's op, we cannot tell how long that
        is, and the old ops stay with the context.
        """
        is_module = isinstance(self._target, _package_of(self._op).Module)
        owner = self._target if is_module else self._op.context
        # A finalizer holds its arguments until its object dies, which is all we need.
        weakref.finalize(owner, id, old)

    def _parse(self, text: str) -> Any:
        ir = _package_of(self._op)
        try:
            return ir.Module.parse(text, self._op.context)
        except Exception as error:
            hint = "MLIR refuses the result, so the module is left as it was"
            raise with_hints(diagnostics_of(error), hint) from None

    def _resource_attributes(self) -> dict[Attribute, Any]:
        """The package's attribute for each of ours that names a resource."""
        return {
            value: original.attributes[name]
            for op, original in self.originals().items()
            for name, value in {**op.attributes, **op.properties}.items()
            if _RESOURCE in str(value)
        }

    def _restore_resources(self, result: Any) -> None:
        """Give the resources in `result` their old names back.

        MLIR renames a resource that it reads twice: `weights` becomes `weights_1`.
        """
        for op, parsed in zip(self.copy.walk(), _walk(result.operation), strict=True):
            for name, value in {**op.attributes, **op.properties}.items():
                if value in self._resources:
                    parsed.attributes[name] = self._resources[value]


def _attribute_names(op: Operation) -> set[str]:
    return {*op.attributes, *op.properties}


def _package_of(op: Any) -> Any:
    """The module with the classes of the package that `op` belongs to."""
    home = type(op).__module__.partition("._mlir_libs")[0]
    return sys.modules[f"{home}.ir"]


def _walk(root: Any) -> list[Any]:
    """A package's op and all inside it, in the order of `Operation.walk`."""
    found, pending = [], [root]
    while pending:
        op = pending.pop()
        found.append(op)
        blocks = [block for region in op.operation.regions for block in region.blocks]
        pending += reversed([inner for block in blocks for inner in block.operations])
    return found
