"""Lets a driver take a `Module` of MLIR's Python bindings in place of our IR."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    ParamSpec,
    Protocol,
    TypeGuard,
    TypeVar,
)

if TYPE_CHECKING:
    from regraft.runtime.drivers.result import Result
    from regraft.runtime.foreign.modules import ModuleCopy
    from regraft.runtime.ir import Operation

P = ParamSpec("P")
T = TypeVar("T")


class MlirModule(Protocol):
    """A `Module` of jaxlib, IREE or another such package, or its `module.operation`."""

    @property
    def operation(self) -> Any: ...

    @property
    def context(self) -> Any: ...


def is_foreign(target: object) -> TypeGuard[MlirModule]:
    return hasattr(target, "operation") and hasattr(target, "context")


def copy_of(module: MlirModule) -> ModuleCopy:
    from regraft.runtime.foreign.modules import ModuleCopy

    return ModuleCopy(module)


def takes_modules(
    subject: Callable[[Operation], object] = lambda module: module,
) -> Callable[
    [Callable[Concatenate[T, P], Result]],
    Callable[Concatenate[T | MlirModule, P], Result],
]:
    """A decorator for a driver, whose first argument may then be an `MlirModule`.

    Such a module is copied into our IR, and the driver is given `subject(copy)`. If the
    driver changes the copy, the result is written back into the module.
    """

    def decorate(driver: Any) -> Any:
        first = driver.__code__.co_varnames[0]

        @wraps(driver)
        def drive(*arguments: Any, **options: Any) -> Any:
            if not arguments and first in options:
                arguments = (options.pop(first),)
            if arguments and isinstance(arguments[0], list):
                if any(map(is_foreign, arguments[0][:1])):
                    raise TypeError("of MLIR's own IR, give the module, not its ops")
            if not (arguments and is_foreign(arguments[0])):
                return driver(*arguments, **options)
            if options.get("transaction") is not None:
                raise ValueError("a transaction cannot undo edits to MLIR's own module")
            held = copy_of(arguments[0])
            result = driver(subject(held.copy), *arguments[1:], **options)
            if result.changed:
                held.write_back()
            return result

        return drive

    return decorate
