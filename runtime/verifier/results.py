"""Checks the result of a run, and reports only what the rules broke."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import Final, TypeAlias

from regraft.runtime.ir import Block, Operation
from regraft.runtime.ir.definitions import OpDefinition
from regraft.runtime.ir.locations import place_of
from regraft.runtime.support.diagnostics import (
    Diagnostic,
    RegraftError,
    with_hints,
)
from regraft.runtime.verifier.fault import Fault, Kind
from regraft.runtime.verifier.walk import Verifier

_MOST_ERRORS: Final = 20

_Position: TypeAlias = tuple[str, int, int] | None
_Key: TypeAlias = tuple[_Position, Kind, str]


class ResultCheck:
    """The check of one `module`, which rules are about to edit.

    `as_it_was` reads the input again. That is needed only once a fault is found, to
    tell whether the input had it already.
    """

    def __init__(
        self,
        module: Operation,
        definitions: Mapping[str, OpDefinition],
        as_it_was: Callable[[], Operation],
    ) -> None:
        self.definitions = definitions
        self.module = module
        self._as_it_was = as_it_was

    def faults(self, edited: Iterable[Block | None]) -> list[Fault]:
        """The new faults in the functions, or the like, that hold `edited` blocks."""
        verifier = Verifier(self.definitions)
        units = _units(self.module, edited)
        return self.new([fault for op in units for fault in verifier.faults_in(op)])

    def faults_anywhere(self) -> list[Fault]:
        """The new faults in all of the module."""
        return self.new(Verifier(self.definitions).faults_in(self.module))

    def new(self, faults: list[Fault]) -> list[Fault]:
        """Those of `faults` that the input did not have.

        A rule gives a new op the location of the old one, so a fault is old if the
        input has one of the same kind at the same place. Faults that have no place are
        compared by how many there are of each kind.

        An op that had a use before its definition in the input is taken to have graph
        regions, which its definition may have left out.
        """
        found, unplaced = [], Counter[_Key]()
        for fault in faults:
            owner = fault.out_of_order_in
            if owner and _identity(owner) in self._graphs:
                continue
            key = key_of(fault)
            if key[0] is None:
                unplaced[key] += 1
            if self._old[key] < max(unplaced[key], 1):
                found.append(fault)
        return found

    @cached_property
    def _old_faults(self) -> list[Fault]:
        return Verifier(self.definitions).faults_in(self._as_it_was())

    @cached_property
    def _old(self) -> Counter[_Key]:
        return Counter(map(key_of, self._old_faults))

    @cached_property
    def _graphs(self) -> set[_Position | str]:
        owners = (fault.out_of_order_in for fault in self._old_faults)
        return {_identity(owner) for owner in owners if owner}


def key_of(fault: Fault) -> _Key:
    return _position(fault.op), fault.kind, fault.part


def _identity(op: Operation) -> _Position | str:
    """What `op` has in common with the op that it was in the input."""
    return _position(op) or op.name


def _position(op: Operation) -> _Position:
    place = place_of(op.location)
    return (place.file, place.line, place.column) if place else None


def invalid_result(errors: Iterator[Diagnostic], count: int, hint: str) -> RegraftError:
    """The first few of `count` errors, and then a hint on what to do."""
    if count > _MOST_ERRORS:
        hint = f"{count - _MOST_ERRORS:,} more errors are left out; {hint}"
    return with_hints(islice(errors, _MOST_ERRORS), hint)


def _units(module: Operation, edited: Iterable[Block | None]) -> list[Operation]:
    """The top-level ops, such as functions, that hold the `edited` blocks.

    An edit inside one function cannot break another. But an edit in a module's own
    block may change a symbol or a value that any function uses, so then the answer is
    the whole `module`.
    """
    units: dict[Operation, None] = {}
    seen: set[Operation] = set()
    for block in edited:
        op = block.parent_op if block else None
        if op is module or (op and op.name == "builtin.module" and not op.erased):
            return [module]
        while op is not None and op not in seen:
            seen.add(op)
            parent = op.parent_op
            if parent is module or (parent and _is_module_within(parent, module)):
                units[op] = None
                break
            op = parent
    return list(units)


def _is_module_within(op: Operation, module: Operation) -> bool:
    return op.name == "builtin.module" and op.parent_op is module
