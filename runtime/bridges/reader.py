"""Choosing the bridge that reads custom syntax or bytecode, and that writes it again.

A bridge that the user names does all the work. Otherwise xDSL goes first, since every
user has it, and what it refuses goes to each installed MLIR in turn.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Protocol, TypeVar

from regraft.runtime import text as generic
from regraft.runtime.bridges.bytecode import Bytecode
from regraft.runtime.bridges.mlir import Mlir, Unavailable, lacks_a_dialect
from regraft.runtime.bridges.request import Invalid
from regraft.runtime.support.diagnostics import (
    Diagnostic,
    Place,
    RegraftError,
    Source,
    note,
    with_hints,
)
from regraft.runtime.text.file_module import FileModule

if TYPE_CHECKING:
    from regraft.runtime.ir import Operation

T = TypeVar("T")

# xDSL takes some seconds over this many characters, and MLIR a tenth of one.
_LARGE = 200_000
_LOCATION = re.compile(r"loc\((?<!\wloc\()")
# An op of CIRCT or flang in custom syntax. xDSL has its own versions of these dialects,
# which our tests do not compare with theirs.
_FOREIGN_OP = re.compile(r"(?:^|\s)(?:comb|fir|fsm|hlfir|hw|ltl|seq)\.\w+\s")
_HINT = "{} was to print the result in custom syntax; --generic prints it as it is"
_NAME_AN_MLIR = (
    "name an MLIR that has its dialects with --mlir-opt PROGRAM or --bindings PACKAGE"
)
_INSTALL_ONE = "install one with most public dialects: pip install 'regraft[iree]'"
_USE_GENERIC_FORM = (
    "give it in generic form, which needs no MLIR here: "
    "any *-opt prints that with --mlir-print-op-generic"
)


class Bridge(Protocol):
    """A translator between custom syntax and generic form."""

    name: str

    def to_generic(self, source: Source) -> str:
        """`source` in generic form, with locations that point into it."""

    def to_custom(self, text: str, locations: bool) -> str:
        """`text` in custom syntax. Errors point where its locations do."""


Failures = list[tuple[Bridge, RegraftError]]


class Reader:
    """Reads and writes IR with the program `mlir_opt`, or with the package `bindings`.

    With neither, it picks a bridge itself, and calls `report` with a note whenever it
    picks an installed MLIR.
    """

    def __init__(
        self,
        mlir_opt: str | os.PathLike[str] | None = None,
        bindings: str | None = None,
        report: Callable[[Diagnostic], object] = lambda _: None,
    ) -> None:
        if mlir_opt and bindings:
            raise ValueError("give mlir_opt or bindings, not both")
        self._mlir_opt = mlir_opt
        self._bindings = bindings
        self._report = report
        self._announced: set[str] = set()

    def read(
        self, file: Source | Bytecode, *, locations: bool = True, for_mlir: bool = False
    ) -> tuple[Operation, Bridge | None]:
        """The module in `file`, and the bridge that it needed, if any.

        Without `locations`, the locations of a file in custom syntax are found only
        when asked for. `for_mlir` says that an MLIR will write the result, so an MLIR
        is preferred for reading too.
        """
        failures: Failures = []
        found: tuple[Operation, Bridge] | None
        if isinstance(file, Bytecode):
            why = "as it is bytecode"
            found = _first(self._mlirs(), partial(_from_bytecode, file), failures)
        else:
            try:
                return generic.parse_ir(file), None
            except generic.CustomSyntax:
                pass
            why = "to write bytecode" if for_mlir else _why_not_xdsl(file.text)
            read = partial(_from_custom, file, locations)
            found = _first(self._bridges(mlir_first=bool(why)), read, failures)
            why = why or "as xDSL cannot read it"
        if found is None:
            raise self._unreadable(file, failures)
        module, bridge = found
        assert isinstance(module, FileModule)
        module.bridge = bridge
        self._announce(bridge, f"read with {bridge.name}, {why}", Place(file.name))
        return module, bridge

    def print_custom(self, op: Operation, locations: bool, hint: str = _HINT) -> str:
        """`op` in custom syntax. It is an error if the bridge finds `op` invalid.

        An error ends with `hint`, in which `{}` stands for the name of the bridge.
        """
        return self.print_with_bridge(op, locations, hint)[0]

    def print_with_bridge(
        self, op: Operation, locations: bool, hint: str = _HINT
    ) -> tuple[str, Bridge]:
        """What `print_custom` gives, and the bridge that printed it."""
        bridge = self._pinned() or _reader_of(op)
        failures: Failures = []
        found: tuple[str, Bridge] | None
        if isinstance(bridge, Mlir):
            found = _first([bridge], partial(_to_custom, op, locations), failures)
        else:
            text = generic.print_ir(op, locations=True)

            def write(bridge: Bridge) -> str:
                # If xDSL finds the result invalid, only an MLIR that has all of its
                # dialects can say otherwise.
                invalid = any(isinstance(error, Invalid) for _, error in failures)
                if invalid and isinstance(bridge, Mlir):
                    return bridge.to_custom(text, locations, strict=True)
                return bridge.to_custom(text, locations)

            # xDSL is tried first on a module that it read, however large that has
            # grown.
            bridges = self._bridges(bridge is None and _is_large(text))
            found = _first(bridges, write, failures)
        if found is None:
            bridge, error = _most_telling(failures)
            raise with_hints(error.diagnostics, hint.format(bridge.name))
        bridge = found[1]
        self._announce(bridge, f"printed with {bridge.name}, as xDSL cannot print it")
        return found

    def respell(self, modules: list[Operation]) -> tuple[list[str], list[Operation]]:
        """`modules` in custom syntax, and as they are read back from that.

        One bridge prints and reads all of them, so that their texts differ only where
        the modules do.
        """
        texts = [generic.print_ir(module, locations=True) for module in modules]
        own = [bridge for module in modules if (bridge := _reader_of(module))]
        own.sort(key=lambda bridge: not isinstance(bridge, Mlir))

        def respelled(bridge: Bridge) -> tuple[list[str], list[Operation]]:
            custom = [bridge.to_custom(text, False) for text in texts]
            return custom, [_from_custom(Source(text), True, bridge) for text in custom]

        failures: Failures = []
        found = _first(chain(own[:1], self._bridges(False)), respelled, failures)
        if found is None:
            raise _most_telling(failures)[1]
        return found[0]

    def to_bytecode(self, op: Operation) -> bytes:
        """`op` as bytecode, from the MLIR that has the most of its dialects."""
        dialects = {inner.name.partition(".")[0] for inner in op.walk()}
        own = None if self._pinned() else _reader_of(op)
        best, lacking = None, dialects
        for mlir in chain([own] if isinstance(own, Mlir) else [], self._mlirs()):
            unknown = {dialect for dialect in dialects if not mlir.has_dialect(dialect)}
            if best is None or len(unknown) < len(lacking):
                best, lacking = mlir, unknown
            if not lacking:
                break
        if best is None:
            raise _needs_an_mlir(None, "writing")
        data = best.to_bytecode(generic.print_ir(op, locations=True))
        self._announce(best, f"bytecode written with {best.name}")
        for dialect in sorted(lacking):
            message = (
                f"{best.name} does not have the dialect '{dialect}', so a tool that "
                "has it may refuse this bytecode"
            )
            self._report(Diagnostic("warning", message))
        return data

    def _pinned(self) -> Bridge | None:
        if self._mlir_opt:
            from regraft.runtime.bridges.mlir_opt import MlirOpt

            return MlirOpt(os.fspath(self._mlir_opt))
        if self._bindings and self._bindings.lower() != "xdsl":
            from regraft.runtime.bridges.bindings.bridge import Bindings

            return Bindings(self._bindings)
        return _xdsl() if self._bindings else None

    def _mlirs(self) -> Iterator[Mlir]:
        pinned = self._pinned()
        if pinned is None:
            from regraft.runtime.bridges import installed

            yield from installed.installed_mlirs()
        elif isinstance(pinned, Mlir):
            yield pinned

    def _bridges(self, mlir_first: bool) -> Iterator[Bridge]:
        """The bridges to try, in order. Each is loaded only if it is reached."""
        if pinned := self._pinned():
            yield pinned
        elif mlir_first:
            yield from self._mlirs()
            yield _xdsl()
        else:
            yield _xdsl()
            yield from self._mlirs()

    def _announce(self, bridge: Bridge, what: str, place: Place | None = None) -> None:
        chosen = isinstance(bridge, Mlir) and not (self._mlir_opt or self._bindings)
        if chosen and bridge.name not in self._announced:
            assert isinstance(bridge, Mlir)
            self._announced.add(bridge.name)
            self._report(note(f"{what}; {bridge.flag} {bridge.name} pins it", place))

    def _unreadable(self, file: Source | Bytecode, failures: Failures) -> RegraftError:
        if not failures:
            return _needs_an_mlir(Place(file.name), "reading")
        bridge, error = _most_telling(failures)
        hints = []
        tried = [other.name for other, _ in failures]
        if isinstance(bridge, Mlir) and not (self._mlir_opt or self._bindings):
            others = ", ".join(name for name in tried if name != bridge.name)
            too = f", and {others} cannot read the file either" if others else ""
            hints.append(f"the reader was {bridge.name}{too}")
        if not isinstance(bridge, Mlir) or lacks_a_dialect(error):
            ways = [_NAME_AN_MLIR, _INSTALL_ONE, _USE_GENERIC_FORM]
            if isinstance(self._pinned(), Mlir) or "iree-base-compiler" in tried:
                ways.remove(_INSTALL_ONE)
            hints.append(f"if this is valid MLIR, {ways[0]}")
            hints += [f"or {way}" for way in ways[1:]]
        return with_hints(error.diagnostics, *hints)


def _why_not_xdsl(text: str) -> str:
    """The reason, if there is one, to try the installed MLIRs on `text` first."""
    if _is_large(text):
        return "as it is large"
    return "as it has that project's dialects" if _FOREIGN_OP.search(text) else ""


def _is_large(text: str) -> bool:
    # A part of a file is padded with blanks, so that its lines keep their numbers.
    return len(text.strip()) > _LARGE


def _xdsl() -> Bridge:
    from regraft.runtime.bridges.xdsl.text import Xdsl

    return Xdsl()


def _reader_of(op: Operation) -> Bridge | None:
    """The bridge that read the file that `op` is in."""
    root = [op, *op.ancestors()][-1]
    return root.bridge if isinstance(root, FileModule) else None


B = TypeVar("B", bound=Bridge)


def _first(
    bridges: Iterable[B], work: Callable[[B], T], failures: Failures
) -> tuple[T, B] | None:
    """Call `work` with each bridge until one succeeds. Add the errors to `failures`."""
    for bridge in bridges:
        try:
            return work(bridge), bridge
        except RegraftError as error:
            failures.append((bridge, error))
    return None


def _most_telling(failures: Failures) -> tuple[Bridge, RegraftError]:
    """The failure to show to the user.

    That of an MLIR which has the dialects comes first, and then that of the bridge
    which read furthest.
    """

    def rank(failure: tuple[Bridge, RegraftError]) -> tuple[bool, bool, int, bool]:
        bridge, error = failure
        place, is_mlir = error.diagnostics[0].place, isinstance(bridge, Mlir)
        ran = not isinstance(error, Unavailable)
        knows = is_mlir and not lacks_a_dialect(error)
        return ran, knows, place.line if place else 0, is_mlir

    return max(failures, key=rank)


def _from_custom(source: Source, locations: bool, bridge: Bridge) -> Operation:
    if isinstance(bridge, Mlir) and not (locations or _LOCATION.search(source.text)):
        bare = bridge.to_bare_generic(source)
        # A location inside an attribute, such as that of a port in CIRCT, has to agree
        # with those of the ops and arguments. Locations can therefore be left for later
        # only if no attribute holds one.
        if not _LOCATION.search(bare):
            from regraft.runtime.bridges.late_places import Translation

            translation = Translation(bare, _output(bridge), source)
            located = partial(_from_custom, source, True, bridge)
            return _parsed(partial(translation.module, located), source, bridge)
    text = bridge.to_generic(source)
    return _parsed(partial(generic.parse_ir, text, _output(bridge)), source, bridge)


def _from_bytecode(file: Bytecode, mlir: Mlir) -> Operation:
    text = mlir.from_bytecode(file)
    return _parsed(partial(generic.parse_ir, text, _output(mlir)), file, mlir)


def _output(bridge: Bridge) -> str:
    return f"<output of {bridge.name}>"


def _parsed(
    parse: Callable[[], Operation], file: Source | Bytecode, bridge: Bridge
) -> Operation:
    try:
        return parse()
    except RegraftError as error:
        reasons = [note(fault.message, fault.place) for fault in error.diagnostics]
        message = f"cannot read the generic form that {bridge.name} made of this file"
        raise RegraftError.at(Place(file.name), message, *reasons) from None


def _to_custom(op: Operation, locations: bool, mlir: Mlir) -> str:
    if not locations:
        try:
            return mlir.to_custom(generic.print_ir(op), False)
        except RegraftError:
            pass  # Try again with locations, so that the error points into the input.
    return mlir.to_custom(generic.print_ir(op, locations=True), locations)


def _needs_an_mlir(place: Place | None, doing: str) -> RegraftError:
    hints = [_NAME_AN_MLIR, f"or {_INSTALL_ONE}"]
    if doing == "reading":
        hints.append(f"or {_USE_GENERIC_FORM}")
    message = f"{doing} bytecode takes an installed MLIR"
    return RegraftError.at(place, message, *map(note, hints))
