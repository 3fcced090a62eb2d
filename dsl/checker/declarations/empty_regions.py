"""Warns of an op that is built without the regions that its definition asks for."""

from __future__ import annotations

from regraft.dsl.checker.state.op_table import defined_here
from regraft.dsl.checker.state.unit import Unit
from regraft.dsl.model import terms
from regraft.dsl.model.rules import Bind, Build, Native, Rule
from regraft.dsl.model.terms import Apply, Call, Var
from regraft.dsl.model.walking import all_actions
from regraft.dsl.wording import counted
from regraft.runtime.support.diagnostics import note


def check(unit: Unit, rule: Rule) -> None:
    given_away = _given_to_natives(rule)
    for action in all_actions(rule.actions):
        if not isinstance(action, Build) or action.variable in given_away:
            continue
        match terms.elements(action.regions):
            case (Apply("empty_region"), *_) as regions:
                definition = unit.ops.merged[action.name]
                # A symbol without a body is a declaration, as of an external function.
                if "sym_name" not in definition.required:
                    has = counted(len(regions), "region")
                    unit.report.warn(
                        action.span,
                        "missing-regions",
                        f"'{action.name}' has {has}, which this leaves empty",
                        note("give the op its blocks with 'regions(...)'"),
                        defined_here(definition),
                    )


def _given_to_natives(rule: Rule) -> set[Var]:
    """The variables that Python can reach. It may fill an op's regions itself."""
    reached: set[Var] = set()
    for action in reversed([*all_actions(rule.actions)]):
        if isinstance(action, Bind):
            value = action.value
            native = isinstance(value, Call) and isinstance(value.callee, Native)
            if native or action.variable in reached:
                reached.update(terms.variables(value))
    return reached
