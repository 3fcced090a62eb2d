"""Custom syntax through xDSL.

Dialects bring their own parsers, verifiers and printers, which fail with any kind of
exception. So each call into xDSL catches them all, and reports a located refusal.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from io import StringIO

from xdsl.context import Context
from xdsl.dialects import builtin
from xdsl.ir import Attribute, Block, Operation
from xdsl.traits import HasParent
from xdsl.universe import Universe
from xdsl.utils.exceptions import ParseError

from regraft.runtime.bridges.request import Invalid
from regraft.runtime.bridges.xdsl import trust
from regraft.runtime.bridges.xdsl.context import WaryContext
from regraft.runtime.bridges.xdsl.op_parser import OpParser
from regraft.runtime.bridges.xdsl.printer import ExactPrinter
from regraft.runtime.bridges.xdsl.terms import reason
from regraft.runtime.support.diagnostics import Place, RegraftError, Source

# How many times we print a module, with more of its ops in generic form each time,
# before we give up and print all of them in generic form.
_ATTEMPTS = 3


class Xdsl:
    """The bridge through xDSL, with its own dialects and those of its plugins."""

    name = "xDSL"

    def __init__(self) -> None:
        self._dialects = Universe.get_multiverse().all_dialects

    def to_generic(self, source: Source) -> str:
        context = WaryContext(self._dialects)
        module = _parse(context, source)
        _verify(module, source)
        return _print(context, module, set(module.walk()), locations=True)[0]

    def to_custom(self, text: str, locations: bool) -> str:
        context, source = WaryContext(self._dialects), Source(text, "<result>")
        module = _parse(context, source)
        _verify(module, source)
        ops = set(module.walk())
        generic = {
            op
            for op in ops
            if not (trust.is_printable(op) and context.knows_all_of(op))
        }
        for _ in range(_ATTEMPTS):
            text, printed = _print(context, module, generic, locations)
            # If a damaged op was not printed at all, such as an implicit terminator,
            # its parent has to be in generic form.
            culprits = {
                op if op in printed else op.parent_op() or op
                for op in self._damaged(module, text)
            }
            if culprits <= generic:
                return text
            generic |= culprits
        return _print(context, module, ops, locations)[0]

    def _damaged(self, module: builtin.ModuleOp, custom: str) -> set[Operation]:
        """The ops that lose something when `custom`, the module's text, is read back.

        Some of xDSL's printers leave out attributes, such as one that a rule has set.
        Those ops have to stay in generic form.
        """
        ops = list(module.walk())
        try:
            again = list(_parse(WaryContext(self._dialects), Source(custom)).walk())
        except RegraftError:
            return set(ops)
        if [op.name for op in ops] != [op.name for op in again]:
            return set(ops)
        return {
            op
            for op, twin, links, twin_links in zip(
                ops, again, _links(ops), _links(again), strict=True
            )
            if links != twin_links or _lost(op, twin)
        }


class _MixedPrinter(ExactPrinter):
    """Prints `generic_ops` in generic form and the others in custom syntax."""

    generic_ops: Collection[Operation] = ()
    current: Operation | None = None
    printed: set[Operation]

    def print_op(self, op: Operation) -> None:
        outer = self.print_generic_format
        self.print_generic_format, self.current = op in self.generic_ops, op
        self.printed.add(op)
        super().print_op(op)
        self.print_generic_format = outer


def _parse(context: Context, source: Source) -> builtin.ModuleOp:
    parser = None
    try:
        parser = OpParser(context, source)
        return parser.parse_module()
    except ParseError as error:
        place = source.place(error.span.start, error.span.len)
        raise _refusal("read", place, error.msg) from None
    except Exception as error:
        place = source.place(parser.pos if parser else 0)
        raise _refusal("read", place, reason(error)) from None


def _verify(module: builtin.ModuleOp, source: Source) -> None:
    # One op at a time, since an exception does not say which op it is about.
    for op in module.walk(region_first=True):
        if isinstance(op.parent_op(), builtin.UnregisteredOp) and op.get_trait(
            HasParent
        ):
            continue  # xDSL cannot tell whether this is the parent that the op asks for.
        try:
            op.verify(verify_nested_ops=False)
            for block in _blocks(op):
                if not block.ops:
                    block.verify()
        except Exception as error:
            place = _place(op) or Place(source.name)
            raise _refusal("verify", place, reason(error)) from None


def _print(
    context: Context,
    module: builtin.ModuleOp,
    generic_ops: Collection[Operation],
    locations: bool,
) -> tuple[str, set[Operation]]:
    """The text, and the ops that it spells out."""
    stream = StringIO()
    printer = _MixedPrinter(stream, print_debuginfo=locations)
    printer.generic_ops, printer.printed = generic_ops, set()
    try:
        printer.print_op(module)
        printer.print_metadata(context.loaded_dialects)
    except Exception as error:
        place = _place(printer.current or module)
        raise _refusal("print", place, reason(error)) from None
    return stream.getvalue() + "\n", printer.printed


def _lost(op: Operation, twin: Operation) -> bool:
    """Whether `twin`, which is `op` as read back, has lost anything.

    It may have gained default values.
    """
    kept = {**twin.attributes, **twin.properties}
    named = {**op.attributes, **op.properties}
    return (
        op.result_types != twin.result_types
        or op.operand_types != twin.operand_types
        or any(kept.get(name) != value for name, value in named.items())
    )


def _blocks(op: Operation) -> list[Block]:
    return [block for region in op.regions for block in region.blocks]


def _links(ops: list[Operation]) -> Iterator[object]:
    """Each op's operands, successors and blocks, in a form that is equal for a copy."""
    numbers: dict[object, int] = {}
    for op in ops:
        blocks = _blocks(op)
        for thing in (*op.results, *blocks, *(a for b in blocks for a in b.args)):
            numbers[thing] = len(numbers)
    for op in ops:
        yield (
            [numbers.get(thing) for thing in (op.parent, *op.operands, *op.successors)],
            [[block.arg_types for block in region.blocks] for region in op.regions],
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
    kind = Invalid if verb == "verify" else RegraftError
    return kind.at(place, f"xDSL cannot {verb} this: {why}")
