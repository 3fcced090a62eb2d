"""The process in which a package of bindings translates IR, as mlir-opt would.

MLIR aborts on some damaged input, and two packages may fail to load together, so the
bindings are kept out of the user's process. Requests and replies are pickled on
standard input and output, and the worker ends when its input is closed.
"""

from __future__ import annotations

import io
import os
import pickle
import pkgutil
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any

from regraft.runtime.bridges.bytecode import NEEDS_STABLEHLO, is_portable_artifact
from regraft.runtime.bridges.request import Reply, Request
from regraft.runtime.foreign.errors import diagnostics_of
from regraft.runtime.support.diagnostics import Diagnostic

_REGISTRATION = re.compile(r"register_(\w+_)?dialects?")


def serve(name: str) -> None:
    """Answer requests with the package `name`."""
    # Ctrl-C is for the parent to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    # What the package prints would otherwise land among the replies.
    os.dup2(2, 1)
    package = None
    with suppress(EOFError, BrokenPipeError):
        while True:
            request = pickle.load(sys.stdin.buffer)
            try:
                package = package or _Package(name)
            except Exception as error:
                message = f"cannot import MLIR's bindings from '{name}': {error}"
                reply: Reply = Diagnostic("error", message)
            else:
                reply = package.answer(request)
            pickle.dump(reply, replies)
            replies.flush()


class _Package:
    def __init__(self, name: str) -> None:
        self._name = name
        self._ir = import_module(f"{name}.ir")
        self._registrations = [
            getattr(library, word)
            for library in _libraries(name)
            for word in dir(library)
            if _REGISTRATION.fullmatch(word)
        ]

    def answer(self, request: Request) -> Reply:
        try:
            module = self._parse(request.data, self._context(request.strict))
            output = io.BytesIO()
            if request.form == "bytecode":
                module.operation.write_bytecode(output)
                return output.getvalue()
            text: bytes = module.operation.get_asm(
                binary=True,
                print_generic_op_form=request.form == "generic",
                enable_debug_info=request.locations,
                assume_verified=True,
            )
            return text
        except Exception as error:
            return diagnostics_of(error)

    def _context(self, strict: bool) -> Any:
        """A new context with all the dialects of the package.

        Each file needs its own, since a context renames a resource that it has seen.
        """
        context, registry = self._ir.Context(), self._ir.DialectRegistry()
        for register in self._registrations:
            # A registration function takes either a context or a registry, and the only
            # way to tell which is to try both.
            for argument in (context, registry):
                with suppress(Exception):
                    register(argument)
                    break
        context.append_dialect_registry(registry)
        context.allow_unregistered_dialects = not strict
        return context

    def _parse(self, data: bytes, context: Any) -> Any:
        if is_portable_artifact(data):
            try:
                stablehlo = import_module(f"{self._name}.dialects.stablehlo")
            except ImportError:
                raise ValueError(NEEDS_STABLEHLO) from None
            return stablehlo.deserialize_portable_artifact(context, data)
        return self._ir.Module.parse(data, context)


def _libraries(name: str) -> Iterator[ModuleType]:
    """The package's native modules, and their submodules, besides MLIR's core.

    Many packages give an empty context, and leave it to the user to call a function in
    each of these that registers a dialect.
    """
    folder = import_module(f"{name}._mlir_libs")
    for found in pkgutil.iter_modules(folder.__path__):
        if found.name.startswith("_") and found.name != "_mlir":
            with suppress(ImportError):
                library = import_module(f"{folder.__name__}.{found.name}")
                yield library
                yield from (
                    inner
                    for inner in vars(library).values()
                    if isinstance(inner, ModuleType)
                    and inner.__name__.startswith(library.__name__)
                )
