"""Finds the rules whose new ops may not be able to stay just before the root."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from regraft.codegen.python.procedure import (
    Procedure,
    builds,
)
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import ANY
from regraft.dsl.model.rules import (
    Action,
    Assign,
    At,
    Bind,
    Build,
    Edit,
    ForEach,
    Function,
    Native,
    Search,
)
from regraft.dsl.model.terms import Apply, Call, Comprehension, Const, Term, Var
from regraft.dsl.model.walking import all_terms, blocks_of, variables_set
from regraft.dsl.passes.locality import ONLY_EARLIER
from regraft.runtime.functions.registry import Builtin


def list_unsettled(made: Procedure) -> None:
    """If a built op may be out of place, note in the procedure what it must settle."""
    # A rule that cuts blocks places its ops itself. Asking would also mean finding the
    # region's dominators anew after each rewrite.
    cuts = any(
        isinstance(term, Call)
        and terms.is_edit(term)
        and term.callee.name == "split_block"
        for term in all_terms(made.actions)
    )
    if cuts or not _may_break_dominance(made):
        return
    if any(blocks_of(action) for action in made.actions):
        made.settles_all = True
    elif listed := [v for a in made.actions if builds(a) for v in variables_set(a)]:
        made.unsettled = terms.make_list(ANY, *listed)


def _before_root(actions: Sequence[Action], new_blocks: set[Var]) -> Iterator[Action]:
    """The actions, at any depth, for which the rule does not choose another place."""
    for action in actions:
        if isinstance(action, Edit) and action.verb == "create_block":
            new_blocks.update(variables_set(action))
        if not isinstance(action, At) or action.anchor in new_blocks:
            yield action
            for block in blocks_of(action):
                yield from _before_root(block, new_blocks)


def _may_break_dominance(made: Procedure) -> bool:
    """Whether a built op may use what follows the root, or be used ahead of the root."""
    root = made.parameters[0]
    doubtful: set[Var] = set()

    def may_follow(term: Term) -> bool:
        if isinstance(term, Const) or not term.kind.holds_ir:
            return False
        match term:
            case Var():
                return term in doubtful
            case Apply("users" | "ops_in") | Call(Native() | Function()):
                return True
            case Call(
                Builtin(name=name)
            ) if name not in ONLY_EARLIER and not terms.is_edit(term):
                return True
            case Comprehension(variable, (element, items, _)):
                doubtful.update(variable.leaves if may_follow(items) else ())
                return may_follow(element)
            case Apply("operands", (op,)) | Apply("split", (op, Const("operands"), *_)):
                return may_follow(op)
        return root in term.arguments or any(map(may_follow, term.arguments))

    # A second round sees what a loop assigns to a variable that it read earlier.
    for part in (*made.steps, *_before_root(made.actions, set())) * 2:
        match part:
            case Bind(value=value) if terms.is_edit(value) and _places_ops(value):
                assert isinstance(value, Apply | Call)
                if any(map(may_follow, value.arguments)) or _is_replacing(value):
                    return True
            case (
                Bind(variable, value)
                | Search(variable, value)
                | Assign(variable, value)
                | ForEach(variable, value)
            ) if may_follow(value):
                doubtful.update(variable.leaves)
            case Edit("replace_uses"):
                return True
            case Build(operands=operands) if may_follow(operands):
                return True
            case Edit(arguments=(op, _)) if op is not root:
                if part.facts.effect in ("removes", "rewires"):
                    return True
    return False


def _places_ops(edit: Term) -> bool:
    """Whether a call that edits may build ops before the root, or give them new users."""
    if isinstance(edit, Call):
        return edit.callee.name in ("clone", "inline_clone") or _is_replacing(edit)
    return True


def _is_replacing(edit: Term) -> bool:
    return isinstance(edit, Call) and edit.callee.name == "replace_all_uses"
