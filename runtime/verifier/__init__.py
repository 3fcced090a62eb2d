"""The verifier: what must hold of IR, as far as regraft can know it.

`walk.py` visits the ops and checks that each operand may be used where it is.
`parts.py` checks an op against its definition, and `dialects.py` knows how MLIR's
functions, branches and loops pass values. `ir/known_ops.py` lists the ops that are
known without a definition. The commands check their results through `results.py`. The
rest of what an op means is left to its dialect's own verifier, in MLIR or xDSL.
"""

from __future__ import annotations

from collections.abc import Iterable

from regraft.runtime.ir import Operation
from regraft.runtime.ir.definitions import OpDefinition
from regraft.runtime.rewrite.ruleset import RuleSet
from regraft.runtime.support.diagnostics import RegraftError
from regraft.runtime.verifier.fault import Fault, Kind
from regraft.runtime.verifier.links import content_faults, link_faults, use_faults
from regraft.runtime.verifier.walk import Verifier

_BASIC_KINDS = (
    Kind.USE_LISTS,
    Kind.REACH,
    Kind.POSITION,
    Kind.TARGET,
    Kind.EMPTY_BLOCK,
    Kind.ELEMENT_TYPES,
)
_BASIC_FOR_ONE_OP = {
    "func.func": Kind.ARGUMENT_TYPES,
    "func.return": Kind.RETURNED_TYPES,
}


def verify(
    op: Operation,
    definitions: RuleSet | Iterable[OpDefinition] = (),
    *,
    thorough: bool = False,
) -> None:
    """Raise a `RegraftError` with the faults in `op` and in all that it holds.

    `definitions` give the traits and the parts of ops; `builtin` and `func` are always
    known. As in MLIR, a one-block region of an unknown op counts as a graph region.
    With `thorough`, this also checks ops against their definitions, and the types that
    branches, calls and loops pass, as `regraft apply` does.
    """
    if not isinstance(definitions, RuleSet):
        definitions = RuleSet(definitions=definitions)
    # If links are broken, the IR cannot safely be walked for the other checks.
    faults = list(link_faults(op)) or list(content_faults(op))
    if not faults:
        faults = [*Verifier(definitions.definitions).faults_in(op), *use_faults(op)]
        faults = [fault for fault in faults if thorough or _is_basic(fault)]
    if faults:
        raise RegraftError(fault.diagnostic() for fault in faults)


def _is_basic(fault: Fault) -> bool:
    """Whether `verify` reports it without being asked to be thorough."""
    return fault.kind in (*_BASIC_KINDS, _BASIC_FOR_ONE_OP.get(fault.op.name))
