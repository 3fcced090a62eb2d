"""A short way to define a script op that has no regions and consumes no handle.

Such an op is written as a function on plain lists of ops, values or attributes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from regraft.runtime.transform.checking import OpReader, ScriptOp
from regraft.runtime.transform.handles import Handle
from regraft.runtime.transform.run import TransformRun
from regraft.runtime.transform.script import Frame, StepAction

PayloadFunction: TypeAlias = Callable[..., Any]
"""Takes the run, and the payload of each operand as a list. Gives that of the result."""
_Definition: TypeAlias = Callable[[ScriptOp], PayloadFunction]


class PayloadReaders(dict[str, OpReader]):
    """The readers of some script ops, by the full name of each op."""

    def add(
        self, name: str, *, matches: bool = False, variadic: bool = False
    ) -> Callable[[_Definition], _Definition]:
        """A decorator that defines `transform.<name>`.

        The decorated function checks one such op, and gives the function that runs it.
        With `matches`, the op may stand in a matcher. With `variadic`, running it gives
        a list of payloads, one for each result.
        """

        def register(define: _Definition) -> _Definition:
            def reader(node: ScriptOp) -> StepAction:
                function, node.matches = define(node), matches

                def act(
                    run: TransformRun, handles: list[Handle], _: Frame
                ) -> Sequence[Handle]:
                    answer = function(run, *map(run.read, handles))
                    lists = answer if variadic else [answer]
                    return [*map(run.table.make, node.results, lists)]

                return act

            self[f"transform.{name}"] = reader
            return define

        return register
