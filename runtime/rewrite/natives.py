"""Python functions that rules call, and the checks on what they return."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any, Literal

from regraft.runtime.ir import Block, Operation, Region, Value
from regraft.runtime.ir.affine import Expression
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.types import Type
from regraft.runtime.rewrite.rules import Located

if TYPE_CHECKING:
    from regraft.runtime.rewrite.rewriter import Rewriter

_CLASSES: dict[str, type] = {
    "AffineExpr": Expression,
    "Attr": Attribute,
    "Block": Block,
    "Bool": bool,
    "Float": float,
    "Int": int,
    "Op": Operation,
    "Region": Region,
    "String": str,
    "Type": Type,
    "Value": Value,
}
_RANGES = {"ValueRange": "Value", "TypeRange": "Type"}


class Terminated(SystemExit):
    """Raised on a signal to stop. Unlike `sys.exit` in a rule, it is not an error."""


class Exited(Exception):
    """Replaces a rule's `SystemExit`, which would end the run with no message."""

    @classmethod
    def instead_of(cls, error: SystemExit) -> BaseException:
        if isinstance(error, Terminated):
            return error
        return cls(*error.args).with_traceback(error.__traceback__)


class Native(Located):
    """A constraint or rewrite written in Python.

    `results` are spelled as in the rule language. `function` is the body of a `python`
    block; a native without one is bound by `RuleSet.with_natives`.
    """

    def __init__(
        self,
        name: str,
        kind: Literal["constraint", "rewrite"],
        results: tuple[str, ...] = (),
        function: Callable[..., object] | None = None,
    ) -> None:
        self.name = name
        self.kind = kind
        self.results = results
        self.function = function

    def __call__(self, rewriter: Rewriter, *arguments: object) -> Any:
        """The results as a tuple, or None if a constraint fails.

        A constraint without results gives a bool.
        """
        function = self.function or rewriter.rules.bindings[self]
        try:
            if self.kind == "rewrite":
                answer = function(rewriter, *arguments)
                self._check_attributes(arguments, rewriter)
                return self._checked(answer, rewriter) if self.results else ()
            answer = function(*arguments)
            if not self.results:
                return bool(answer)
            if answer is None or (answer is False and self.results != ("Bool",)):
                return None
            return self._checked(answer, rewriter)
        except SystemExit as error:
            raise Exited.instead_of(error) from None
        except GeneratorExit as error:
            refusal = rewriter.error(f"native '{self.name}' raised GeneratorExit")
            raise refusal.with_traceback(error.__traceback__) from None

    def _check_attributes(self, given: Iterable[object], rewriter: Rewriter) -> None:
        """Refuse what the native stored in its ops without asking the rewriter."""
        for op in given:
            if isinstance(op, Operation) and not op.erased:
                rewriter._check.named(op.attributes)
                rewriter._check.named(op.properties)

    def _checked(self, answer: object, rewriter: Rewriter) -> tuple[object, ...]:
        answers = (answer,) if len(self.results) == 1 else answer
        if isinstance(answers, tuple | list) and len(answers) == len(self.results):
            results = tuple(map(_conform, answers, self.results))
            if all(result is not None for result in results):
                return results
        from reprlib import Repr

        brief = Repr()
        brief.maxother = 80
        declared = ", ".join(self.results)
        raise rewriter.error(
            f"native '{self.name}' returned {brief.repr(answer)}, "
            f"but is declared to return ({declared})"
        )

    def relocate_function(self) -> None:
        """Make tracebacks from a `python` block show the lines of the rule file."""
        place = self.place()
        if place and place.line and isinstance(self.function, FunctionType):
            code = self.function.__code__
            shift = place.line - 1 - code.co_firstlineno
            self.function.__code__ = _moved(code, place.file, shift)

    def __repr__(self) -> str:
        return f"<native {self.kind} {self.name}>"


def _conform(thing: object, kind: str) -> object:
    """`thing` as a `kind`, or None if it is not one."""
    if isinstance(thing, Operation):
        if thing.erased:
            return None
        if kind == "ValueRange":
            return list(thing.results)
        if kind == "Value":
            return thing.results[0] if len(thing.results) == 1 else None
        return thing if kind in ("Op", f"Op<{thing.name}>") else None
    if kind in _RANGES or kind.startswith("List<"):
        if not isinstance(thing, Iterable) or isinstance(thing, str):
            return None
        element = _RANGES.get(kind) or kind.removeprefix("List<").removesuffix(">")
        items = [_conform(item, element) for item in thing]
        return None if any(item is None for item in items) else items
    if isinstance(thing, bool):
        return thing if kind == "Bool" else None
    if kind == "Parameter":
        # Imported here, since it would add to the start-up of every run.
        from regraft.runtime.ir.spelling.parameters import Parameter

        return thing if isinstance(thing, Parameter) else None
    if kind == "Float" and isinstance(thing, int):
        return float(thing)
    return thing if isinstance(thing, _CLASSES.get(kind, ())) else None


def _moved(code: CodeType, file: str, shift: int) -> CodeType:
    """`code`, and the functions inside it, `shift` lines further on in another file."""
    constants = tuple(
        _moved(constant, file, shift) if isinstance(constant, CodeType) else constant
        for constant in code.co_consts
    )
    return code.replace(
        co_filename=file,
        co_firstlineno=code.co_firstlineno + shift,
        co_consts=constants,
    )
