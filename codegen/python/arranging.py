"""From a checked rule or function to the procedure that generated code follows."""

from __future__ import annotations

from dataclasses import replace

from regraft.codegen.python.placement import list_unsettled
from regraft.codegen.python.procedure import (
    Procedure,
    alters,
    builds,
)
from regraft.codegen.python.tidying import (
    drop_dead,
    drop_snapshots,
    inline_reads,
    inline_temporaries,
    unpack_lists,
)
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import TYPE, VALUE
from regraft.dsl.model.rules import (
    Bind,
    Build,
    Edit,
    Function,
    Rule,
    Step,
    Test,
)
from regraft.dsl.model.terms import Apply, Term, Var
from regraft.dsl.model.walking import all_actions


def arrange(subject: Rule | Function) -> Procedure:
    actions = list(subject.actions) if isinstance(subject, Rule) else []
    known = _known_conditions(subject)
    steps = [
        s for s in subject.steps if not (isinstance(s, Test) and s.condition in known)
    ]
    made = Procedure(subject.parameters, steps, actions, subject.result)
    if isinstance(subject, Rule) and subject.role == "pattern":
        list_unsettled(made)
        _fuse_replacement(made)
        _locate(made, subject)
    drop_snapshots(made)
    drop_dead(made)
    inline_reads(made)
    unpack_lists(made)
    inline_temporaries(made)
    return made


def _known_conditions(subject: Rule | Function) -> list[Term]:
    """The conditions that are sure to hold, such as the root's name, which drivers test."""
    known: list[Term] = [terms.TRUE]
    if isinstance(subject, Rule) and subject.roots:
        known.append(terms.has_name(subject.parameters[0], subject.roots))
    for step in subject.steps:
        match step:
            case Bind(types, Apply("types", (values,))):
                known.append(
                    terms.test("==", terms.length(values), terms.length(types))
                )
    return known


def _fuse_replacement(made: Procedure) -> None:
    """Where the last op is built only to replace the root, do both in one call."""
    root = made.parameters[0]
    match made.actions:
        case [*earlier, Build() as build, Edit("replace", (target, given))]:
            results = terms.results(build.variable)
        case _:
            return
    whole: list[Term] = [build.variable, results]
    if (types := terms.elements(build.types)) is not None:
        listed = [terms.item(results, index) for index in range(len(types))]
        whole.append(terms.make_list(VALUE, *listed))
    bare = terms.elements(build.regions) == () == terms.elements(build.successors)
    if target is root and given in whole and bare and not any(map(alters, earlier)):
        made.keeps_types = _are_types_of(root, build.types, made.steps)
        if made.keeps_types:
            build = replace(build, types=terms.make_list(TYPE))
        made.actions = [*earlier, build]
        made.replacing = build.variable


def _are_types_of(op: Var, types: Term, steps: list[Step]) -> bool:
    """Whether `steps` show that `types` are just those of the results of `op`."""
    results = terms.results(op)
    values = {step.variable: step.value for step in steps if isinstance(step, Bind)}
    match terms.substitute(types, values):
        case Apply("converted_types", (source,)):
            # `replace_with_new` converts the types that it takes from the op.
            return source == results
        case Apply("types", (source,)):
            return source == results
        case Apply("list", items):
            count = terms.test("==", terms.length(results), terms.integer(len(items)))
            return any(
                isinstance(s, Test) and s.condition == count for s in steps
            ) and all(
                item == Apply("type", (terms.item(results, index),), TYPE)
                for index, item in enumerate(items)
            )
    return False


def _locate(made: Procedure, rule: Rule) -> None:
    """New ops get the locations of all the matched ops, fused."""
    matched = {op.variable for op in rule.match.ops}
    bound = [step.variable for step in made.steps if not isinstance(step, Test)]
    others = [variable for variable in bound if variable in matched]
    if others and any(map(builds, all_actions(made.actions))):
        made.located = [rule.parameters[0], *others]
