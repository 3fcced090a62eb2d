"""Custom syntax through xDSL.

Dialects bring their own parsers, verifiers and printers, which fail with any kind of
exception. So each call into xDSL catches them all, and reports a located refusal.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from io import StringIO

from xdsl.context import Context
from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects import builtin
from xdsl.ir import Attribute, Dialect, Operation
from xdsl.printer import Printer
from xdsl.universe import Universe
from xdsl.utils.exceptions import ParseError

from regraft.runtime.bridges.xdsl.parser import Utf8Parser
from regraft.runtime.bridges.xdsl.terms import reason
from regraft.runtime.support.diagnostics import Place, RegraftError, Source, note

_RESULTS_AND_NAME = re.compile(r"(?:%[^=]*=\s*)?([\w.$]*)")


class Xdsl:
    """The bridge through xDSL, with its own dialects and those of its plugins."""

    name = "xDSL"

    def __init__(self) -> None:
        self._dialects = Universe.get_multiverse().all_dialects

    def to_generic(self, source: Source) -> str:
        context = self._context()
        module = _parse(context, source)
        _verify(module, source)
        return _print(context, module, set(module.walk()), locations=True)

    def to_custom(self, text: str, locations: bool) -> str:
        context, source = self._context(), Source(text, "<result>")
        module = _parse(context, source)
        _verify(module, source)
        custom = _print(context, module, (), locations)
        if damaged := self._damaged(module, custom):
            return _print(context, module, damaged, locations)
        return custom

    def _damaged(self, module: builtin.ModuleOp, custom: str) -> set[Operation]:
        """The ops that `custom` does not hold whole.

        Some of xDSL's printers leave out attributes, such as one that a rule has set.
        Those ops have to stay in generic form.
        """
        ops = list(module.walk())
        try:
            again = list(_parse(self._context(), Source(custom)).walk())
        except RegraftError:
            return set(ops)
        if [op.name for op in ops] != [op.name for op in again]:
            return set(ops)
        return {op for op, twin in zip(ops, again, strict=True) if _lost(op, twin)}

    def _context(self) -> Context:
        context = Context(allow_unregistered=True)
        for name, load in self._dialects.items():
            if name != "builtin":
                context.register_dialect(name, load)
        # xDSL's own instance keeps resources for the life of the process, and would
        # rename each one that it reads a second time.
        ops, attributes = builtin.Builtin.operations, builtin.Builtin.attributes
        context.load_dialect(
            Dialect("builtin", list(ops), list(attributes), [OpAsmDialectInterface()])
        )
        return context


class _LocatingParser(Utf8Parser):
    """Gives each op that states no location its place in the text."""

    def __init__(self, context: Context, source: Source) -> None:
        super().__init__(context, source.text, source.name)
        self.source = source

    def parse_operation(self) -> Operation:
        head = _RESULTS_AND_NAME.match(self.source.text, self.pos)
        assert head is not None  # All of the pattern is optional.
        try:
            op = super().parse_operation()
        except ParseError as error:
            # xDSL's message for an unknown op names a placeholder.
            if error.msg.startswith(f"Operation {builtin.UnregisteredOp.name} "):
                self.raise_error(f"it does not know the op '{head[1]}'", *head.span(1))
            raise
        if isinstance(op.location, builtin.UnknownLoc):
            place = self.source.place(head.start(1))
            op.location = builtin.FileLineColLoc(
                builtin.StringAttr(place.file.encode(errors="replace").decode()),
                builtin.IntAttr(place.line),
                builtin.IntAttr(place.column),
            )
        return op


class _MixedPrinter(Printer):
    """Prints `generic_ops` in generic form and the others in custom syntax."""

    generic_ops: Collection[Operation] = ()
    current: Operation | None = None

    def print_op(self, op: Operation) -> None:
        outer = self.print_generic_format
        self.print_generic_format, self.current = op in self.generic_ops, op
        super().print_op(op)
        self.print_generic_format = outer


def _parse(context: Context, source: Source) -> builtin.ModuleOp:
    parser = None
    try:
        parser = _LocatingParser(context, source)
        return parser.parse_module()
    except ParseError as error:
        place = source.place(error.span.start, error.span.len)
        raise _refusal("read", place, error.msg) from None
    except Exception as error:
        place = source.place(parser.pos if parser else 0)
        raise _refusal("read", place, reason(error)) from None


def _verify(module: builtin.ModuleOp, source: Source) -> None:
    try:
        module.verify()
    except Exception as error:
        # The exception does not say which op it is about.
        for op in module.walk(region_first=True):
            try:
                op.verify(verify_nested_ops=False)
            except Exception as cause:
                place = _place(op) or Place(source.name)
                raise _refusal("verify", place, reason(cause)) from None
        raise _refusal("verify", Place(source.name), reason(error)) from None


def _print(
    context: Context,
    module: builtin.ModuleOp,
    generic_ops: Collection[Operation],
    locations: bool,
) -> str:
    stream = StringIO()
    printer = _MixedPrinter(stream, print_debuginfo=locations)
    printer.generic_ops = generic_ops
    try:
        printer.print_op(module)
        printer.print_metadata(context.loaded_dialects)
    except Exception as error:
        place = _place(printer.current or module)
        raise _refusal("print", place, reason(error)) from None
    return stream.getvalue() + "\n"


def _lost(op: Operation, twin: Operation) -> bool:
    """Whether `twin` lacks something of `op`. It may have gained default values."""
    kept = {**twin.attributes, **twin.properties}
    named = {**op.attributes, **op.properties}
    return (
        op.result_types != twin.result_types
        or op.operand_types != twin.operand_types
        or any(kept.get(name) != value for name, value in named.items())
    )


def _place(op: Operation) -> Place | None:
    location: Attribute = op.location
    while isinstance(location, builtin.FusedLoc):
        members = location.locations
        location = (
            next(iter(members)) if isinstance(members, builtin.ArrayAttr) else members
        )
    if not isinstance(location, builtin.FileLineColLoc):
        return None
    return Place(location.filename.data, location.line.data, location.column.data)


def _refusal(verb: str, place: Place | None, why: str) -> RegraftError:
    hint = note("if this is valid MLIR, pass --mlir-opt PROGRAM to use that instead")
    return RegraftError.at(place, f"xDSL cannot {verb} this: {why}", hint)
