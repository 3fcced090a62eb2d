"""How a transform op is declared. Every rule set loads this, so it stays small."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from regraft.runtime.rewrite.rules import Rule, _place_of_caller

if TYPE_CHECKING:
    from regraft.runtime.rewrite.natives import Native
    from regraft.runtime.support.diagnostics import Diagnostic


class SilenceableFailure(Exception):
    """A step does not apply. A `try` around it, or a script, may carry on."""

    def __init__(self, message: str, *notes: Diagnostic) -> None:
        super().__init__(message)
        self.message = message
        self.notes = notes


class Parameter(NamedTuple):
    """A parameter of a transform op: a handle, or an attribute of the op in a script.

    `kind` is spelled as in the rule language: `Ops<scf.for>`, `Values`, `List<Int>`.
    """

    name: str
    kind: str
    consumes: bool = False


class TransformOp(Rule):
    """A step of a schedule, with its effects on handles and on the payload.

    It has one body: the method `apply`, the method `run`, or the native `body`.
    """

    parameters: tuple[Parameter, ...] = ()
    results: tuple[str, ...] = ()
    """The kinds of the handles that it produces."""
    modifies_payload: bool = False
    body: Native | None = None
    """A native that takes the same arguments as `run`."""

    def __init_subclass__(cls) -> None:
        # `Rule` would find this frame, and not the class statement.
        if "places" not in vars(cls):
            cls.places = _place_of_caller()
        super().__init_subclass__()
        if cls.body is not None and cls.body not in cls.natives:
            cls.natives = (*cls.natives, cls.body)

    def allows_repeated_handles(self, *arguments: Any, **named: Any) -> bool:
        """Whether, given these arguments, consumed handles may overlap."""
        return False

    def apply(self, *arguments: Any, **named: Any) -> tuple[Any, ...] | None:
        """A body of steps. It takes the arguments and then `Steps`, and gives handles."""
        raise NotImplementedError(f"'{self.name}' must define apply, run or body")

    def run(self, *arguments: Any, **named: Any) -> object:
        """A native body. It is given the rewriter, and then the arguments in order.

        Each handle comes as a list, and each result is returned as one.
        """
        raise NotImplementedError(f"'{self.name}' must define apply, run or body")
