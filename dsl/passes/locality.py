"""Which patterns see and change so little that the greedy driver need not look twice."""

from __future__ import annotations

from regraft.dsl.model import terms
from regraft.dsl.model.rules import Build, Edit, Native, Rule, parts_of
from regraft.dsl.model.terms import Apply, Call, Term
from regraft.runtime.functions.registry import Builtin

# What reads uses, regions, blocks, or the rewriter's state.
_FAR_PRIMITIVES = frozenset(
    {"users", "ops_in", "regions", "successors", "empty_region", "find_materializer"}
    | {"converted_types", "uncast", "types_legal"}
)
_NEAR_FUNCTIONS = frozenset(
    {"name_of", "has_attr", "get_attr", "operands", "results", "defining_op"}
    | {"is_block_argument", "type_of", "len", "reverse"}
)
_IR_KINDS = ("Op", "Value", "Region", "Block")


def is_local(rule: Rule) -> bool:
    """See `Rule.local`."""
    edits = [
        a for a in rule.actions if isinstance(a, Edit) and a.verb != "check_erasable"
    ]
    return (
        rule.role == "pattern"
        and [edit.verb for edit in edits] in (["replace"], ["erase"])
        and edits[0].arguments[0] is rule.parameters[0]
        and all(
            _is_plain(action) for action in rule.actions if isinstance(action, Build)
        )
        and all(map(_stays_near, parts_of([rule])))
    )


def _is_plain(build: Build) -> bool:
    """Whether the op leaves cleanup nothing to do, unlike a constant or a region."""
    has_operands = terms.elements(build.operands) != ()
    extras = terms.elements(build.regions), terms.elements(build.successors)
    return has_operands and extras == ((), ())


def _stays_near(term: Term) -> bool:
    if isinstance(term, Apply):
        return term.primitive not in _FAR_PRIMITIVES
    if not isinstance(term, Call):
        return True
    if isinstance(term.callee, Builtin):
        taken = " ".join(term.callee.parameters)
        takes_ir = any(kind in taken for kind in _IR_KINDS)
        return not takes_ir or term.callee.name in _NEAR_FUNCTIONS
    return not isinstance(term.callee, Native)
