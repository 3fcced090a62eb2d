"""Verifying the result of `apply` or `transform`, before it is printed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from regraft.runtime.ir import Block, Operation
from regraft.runtime.rewrite.record import edited_blocks
from regraft.runtime.rewrite.ruleset import RuleSet
from regraft.runtime.support.diagnostics import Place, RegraftError
from regraft.runtime.verifier.fault import Fault
from regraft.runtime.verifier.links import content_faults, link_faults
from regraft.runtime.verifier.results import ResultCheck, invalid_result

if TYPE_CHECKING:
    from regraft.runtime.verifier.blame import Blame

_TO_SEE_IT = "--no-verify prints the result as it is"


@contextmanager
def explaining_crashes(module: Operation) -> Iterator[None]:
    """Turn what a rule's own Python code did wrong into a located error.

    That code can store any object in an op, and the verifier or the printer then trips
    over it. It can also raise what the drivers let through, such as `GeneratorExit`.
    """
    try:
        yield
    except (RegraftError, OSError, KeyboardInterrupt, SystemExit):
        raise
    except Exception:
        if faults := list(link_faults(module)) or list(content_faults(module)):
            hint = "a rule's Python code has edited the op without the rewriter"
            errors = map(Fault.diagnostic, faults)
            raise invalid_result(errors, len(faults), hint) from None
        raise
    except BaseException as error:
        from traceback import extract_tb

        frame = extract_tb(error.__traceback__)[-1]
        place = Place(frame.filename, frame.lineno or 0)
        raise RegraftError.at(place, f"a rule raised {type(error).__name__}") from None


class ResultVerifier:
    """Verifies one module. If `listener` is not None, the driver must be given it.

    With `each`, every rule's edits are checked, so that an error can name the rule.
    If the IR must also be `always_valid`, the first rule that breaks it ends the run.
    """

    def __init__(
        self,
        module: Operation,
        rules: RuleSet,
        read_again: Callable[[], Operation],
        *,
        each: bool,
        always_valid: bool,
    ) -> None:
        self._check = ResultCheck(module, rules.definitions, read_again)
        self._edited: list[Block | None] = []
        self.listener: Blame | None = None
        if each:
            from regraft.runtime.verifier import blame

            self.listener = blame.Blame(self._check, at_once=always_valid)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Note which blocks are edited inside the `with`."""
        with edited_blocks() as self._edited:
            yield

    def finish(self) -> None:
        """Raise an error if the edits have made the module invalid."""
        faults = self._check.faults(self._edited)
        if not faults:
            return
        if self.listener is None:
            hint = (
                f"the rules broke this; --verify-each names the rule, and {_TO_SEE_IT}"
            )
            raise invalid_result(map(Fault.diagnostic, faults), len(faults), hint)
        self.listener.settle()
        errors = map(self.listener.explained, faults)
        raise invalid_result(errors, len(faults), _TO_SEE_IT)
