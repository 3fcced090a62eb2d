"""What the bridges to an installed MLIR share, whether it is a program or a package."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod

from regraft.runtime.bridges.bytecode import (
    NEEDS_STABLEHLO,
    Bytecode,
    is_portable_artifact,
    needed_dialects,
)
from regraft.runtime.bridges.request import Reply, Request
from regraft.runtime.ir.attributes import StringAttr
from regraft.runtime.support.diagnostics import (
    Diagnostic,
    Place,
    RegraftError,
    Source,
    note,
)

_UNKNOWN_DIALECT = re.compile(
    r"Dialect `.*' not found|unregistered dialect|dialect '.*' is unknown|"
    r"dialect .* does not implement the bytecode interface"
)
_UNKNOWN_OP = re.compile(r"custom op '.*' is unknown|unregistered operation")
_MOST_PADDING = 10_000_000


class Unavailable(RegraftError):
    """A program or a package cannot be run, or crashed. That says nothing of the input."""


def lacks_a_dialect(error: RegraftError) -> bool:
    """Whether `error` is about what an MLIR does not know, and not about the input."""
    message = error.diagnostics[0].message
    return bool(_UNKNOWN_DIALECT.search(message) or _UNKNOWN_OP.search(message))


class Mlir(ABC):
    """A bridge through MLIR itself.

    `flag` is the command-line option that selects this MLIR by its `name`. `input_name`
    is the file name that this MLIR gives to the text that we hand it.
    """

    flag: str
    input_name: str

    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    def answer(self, request: Request) -> Reply:
        """Do what `request` asks."""

    def to_generic(self, source: Source) -> str:
        # The text may have its own locations in a file called `input_name`. To tell
        # those from the ones that MLIR assigns, we put blank lines before the text, so
        # that all of MLIR's have higher line numbers.
        name = re.escape(f'"{self.input_name}"')
        stated = re.findall(rf"{name}:(\d{{1,9}})", source.text)
        padding = min(max(map(int, stated), default=0), _MOST_PADDING)
        data = b"\n" * padding + _encoded(source.text)
        text = _decoded(self._ask(Request(data, "generic", True), source, padding))
        file = str(StringAttr(source.name))
        if not padding and source.text.isascii():
            return text.replace(f'loc("{self.input_name}":', f"loc({file}:")

        def in_source(found: re.Match[str]) -> str:
            if int(found[1]) <= padding:
                return found[0]
            place = _place(source, int(found[1]) - padding, int(found[2]))
            return f"loc({file}:{place.line}:{place.column})"

        return re.sub(rf"loc\({name}:(\d+):(\d+)\)", in_source, text)

    def to_bare_generic(self, source: Source) -> str:
        """`source` in generic form without locations, which is much quicker."""
        return _decoded(self._ask(Request(_encoded(source.text), "generic"), source))

    def to_custom(self, text: str, locations: bool, *, strict: bool = False) -> str:
        request = Request(_encoded(text), "custom", locations, strict)
        return _decoded(self._ask(request, Source("", "<result>"))).rstrip("\n") + "\n"

    def to_bytecode(self, text: str) -> bytes:
        return self._ask(Request(_encoded(text), "bytecode"), Source("", "<result>"))

    def from_bytecode(self, file: Bytecode) -> str:
        """`file` in generic form, with its locations."""
        request = Request(file.data, "generic", locations=True, strict=True)
        if is_portable_artifact(file.data) and self.flag != "--bindings":
            raise RegraftError.at(Place(file.name), NEEDS_STABLEHLO)
        try:
            return _decoded(self._ask(request, Source("", file.name)))
        except RegraftError as error:
            if not lacks_a_dialect(error):
                raise
        self._check_dialects(file)
        return _decoded(
            self._ask(request._replace(strict=False), Source("", file.name))
        )

    def has_dialect(self, dialect: str) -> bool:
        """Whether this MLIR has `dialect`, judging by its error for a made-up op of it."""
        probe = f"{StringAttr(dialect + '.regraft_probe')}() : () -> ()"
        reply = self.answer(Request(_encoded(probe), "generic", strict=True))
        if isinstance(reply, list):
            return not _UNKNOWN_DIALECT.search(reply[0].message)
        return isinstance(reply, bytes)

    def _check_dialects(self, file: Bytecode) -> None:
        try:
            needed = needed_dialects(file.data)
        except LookupError:
            raise RegraftError.at(Place(file.name), "the bytecode is damaged") from None
        for dialect in sorted(needed):
            if not self.has_dialect(dialect):
                message = f"the dialect '{dialect}' is unknown to {self.name}"
                why = note("bytecode can be read only by an MLIR that has its dialects")
                raise RegraftError.at(Place(file.name), message, why)

    def _ask(self, request: Request, source: Source, padding: int = 0) -> bytes:
        """The output for `request`. Errors about its data point into `source`."""

        def located(diagnostic: Diagnostic) -> Diagnostic:
            place = diagnostic.place
            if place is None:
                place = Place(source.name)
            elif place.file == self.input_name:
                inside = source.text and place.line > padding
                place = (
                    _place(source, place.line - padding, place.column)
                    if inside
                    else Place(source.name)
                )
            return diagnostic._replace(message=diagnostic.message.rstrip(), place=place)

        reply = self.answer(request)
        if isinstance(reply, bytes):
            return reply
        if isinstance(reply, Diagnostic):
            raise Unavailable([reply])
        raise RegraftError(
            located(error)._replace(
                notes=tuple(
                    located(remark) if remark.place else remark
                    for remark in error.notes
                    if not remark.message.startswith("Available dialects:")
                )
            )
            for error in reply
        )


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _place(source: Source, line: int, column: int) -> Place:
    """The `Place` of a line and column that MLIR reported. Its columns count bytes."""
    if not source.text.isascii():
        column = len(_encoded(source.line(line))[:column].decode(errors="replace"))
    return Place(source.name, line, column, source=source)
