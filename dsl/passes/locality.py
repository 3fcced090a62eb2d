"""Finds the local patterns, after which the greedy driver can skip its last sweep.

A local pattern reads only its root and the ops that produce its operands, builds plain
ops, and ends by replacing or erasing the root.

A local materializer reads only its attribute and its type, and builds one op with no
operands. The rewriter asks such a materializer about each constant only once.
"""

from __future__ import annotations

from regraft.dsl.model import terms
from regraft.dsl.model.rules import Action, Bind, Build, Edit, Native, Rule
from regraft.dsl.model.terms import Apply, Call, Term
from regraft.dsl.model.walking import parts_of
from regraft.runtime.functions.registry import Builtin

# The built-in functions that take IR and stay local. Any other that takes IR does not.
_NEAR_FUNCTIONS = frozenset(
    {"name_of", "has_attr", "get_attr", "operands", "results", "defining_op"}
    | {"is_block_argument", "type_of", "len", "reverse"}
)
ONLY_EARLIER = frozenset(
    [
        "arguments",
        "at",
        "defining_op",
        "enumerate",
        "flatten",
        "inlined",
        "operands",
        "parent",
        "permute",
        "present",
        "results",
        "reverse",
        "terminator",
        "zip",
    ]
)
"""The built-in functions that cannot lead from IR before the root to IR after it."""

_IR_KINDS = ("Op", "Value", "Region", "Block")


def is_local(rule: Rule) -> bool:
    """Whether `rule` may be marked with the runtime's `Rule.local`."""
    if rule.role == "materializer":
        return _always_builds_the_same(rule)
    edits = []
    for action in rule.actions:
        if isinstance(action, Edit):
            edits += [action] if action.facts.effect != "none" else []
        elif not (isinstance(action, Bind) or _is_plain(action)):
            return False
    return (
        rule.role == "pattern"
        and not rule.undoes
        and [edit.facts.effect for edit in edits] == ["removes"]
        and edits[0].arguments[0] is rule.parameters[0]
        and all(map(_stays_near, parts_of([rule])))
    )


def _always_builds_the_same(rule: Rule) -> bool:
    match [action for action in rule.actions if not isinstance(action, Bind)]:
        case [Build() as build]:
            parts = build.operands, build.regions, build.successors
            return (
                not rule.undoes
                and all(terms.elements(part) == () for part in parts)
                and all(map(_stays_near, parts_of([rule])))
            )
    return False


def _is_plain(build: Action) -> bool:
    """Whether it builds an op that needs no cleanup, as a constant or a region would."""
    if not isinstance(build, Build):
        return False
    has_operands = terms.elements(build.operands) != ()
    extras = terms.elements(build.regions), terms.elements(build.successors)
    return has_operands and extras == ((), ())


def _stays_near(term: Term) -> bool:
    if isinstance(term, Apply):
        return term.facts.local
    if not isinstance(term, Call):
        return True
    if isinstance(term.callee, Builtin):
        if term.callee.rewriter != "nothing":
            return False
        taken = " ".join(term.callee.parameters)
        takes_ir = any(kind in taken for kind in _IR_KINDS)
        return not takes_ir or term.callee.name in _NEAR_FUNCTIONS
    return not isinstance(term.callee, Native)
