"""What the ops with the trait `constant` are known to give.

In MLIR the trait only says that an op folds to an attribute. `ub.poison` has it, and so
does `llvm.mlir.constant`, whose value need not have the type of its result.
"""

from __future__ import annotations

from regraft.dsl.model.program import Program

POISON = "ub.poison"
ONLY_NUMBERS = frozenset({"arith.constant", "index.constant", "index.bool.constant"})
"""The constants whose verifiers require a number of the result's type."""


def value_name(program: Program, name: str) -> str | None:
    """The attribute that holds the op's value, if it is a constant with no `Semantics`."""
    if name in program.semantics:
        return None
    if name in ONLY_NUMBERS or name == POISON:
        return "value"
    known = program.definitions.get(name)
    return known.constant_attribute if known and "constant" in known.traits else None


def gives_its_number(program: Program, name: str) -> bool:
    """Whether the number that this constant op holds is its result, with the same type.

    In an `Op` declaration, the trait `constant` promises that. An imported definition
    must also say that the attribute and the result have the same type.
    """
    if name in ONLY_NUMBERS or name == POISON:
        return name != POISON
    known = program.definitions[name]
    is_declared = known.place is not None and known.place.source in program.trees
    is_declared &= not known.imported
    return is_declared or known.results[0].type == known.constant_attribute
