"""Parameters that take a helper, such as `Body: Rewrite(ValueRange)`."""

from __future__ import annotations

from regraft.dsl.checker.bodies import calls, constraints, helpers
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.scope import Callable, Entity, Helper, SomeHelper, Tuple
from regraft.dsl.checker.values import coercions, requirements
from regraft.dsl.model.kinds import BOOL, Kind
from regraft.dsl.model.terms import Const
from regraft.dsl.syntax import tree
from regraft.dsl.wording import counted
from regraft.runtime.support.diagnostics import note


def kinds_of(body: Context, node: tree.HelperType) -> tuple[list[Kind], list[Kind]]:
    """The kinds of the parameters and of the results."""
    if node.kind == "Function" and len(node.results or ()) != 1:
        raise refuse(
            node.span, "say what the Function gives, as in 'Function(Int) -> Int'"
        )
    takes, gives = (
        [constraints.resolve(body, [part.constraint]).kind for part in parts or ()]
        for parts in (node.parameters, node.results)
    )
    return takes, gives


def fit(
    body: Context,
    found: Entity,
    taker: Helper,
    wanted: tree.HelperType,
    span: tree.Span,
) -> Callable:
    """`found` as the helper that `taker` wants. Each call checks the kinds again."""
    declared = note(f"'{taker.name}' declares that here", wanted.span.place)
    written = " ".join(wanted.span.text.split())
    problem = refuse(
        span, f"expected '{written}', but this is {coercions.describe(found)}", declared
    )
    if not isinstance(found, Callable):
        raise problem
    if not isinstance(found, Helper | SomeHelper):
        if wanted.kind == "Rewrite":
            raise problem
        return found
    if isinstance(found, Helper):
        helpers.check_alone(body.unit, found, span)
    if (found.node.kind == "Rewrite") != (wanted.kind == "Rewrite"):
        raise problem
    if len(found.node.parameters) != len(wanted.parameters):
        takes = counted(len(found.node.parameters), "argument")
        raise refuse(span, f"expected '{written}', but this takes {takes}", declared)
    return found


def call(
    body: Context,
    callee: SomeHelper,
    arguments: list[calls.Argument],
    span: tree.Span,
    asking: bool,
) -> Entity:
    """A call, checked before any helper is passed. Its results are only stand-ins."""
    takes, gives = kinds_of(body, callee.node)
    helpers.need_place_to_edit(body, callee, span, asking)
    requirements.need_count(callee.name, len(takes), len(arguments), span)
    for (found, where_given), kind in zip(arguments, takes, strict=True):
        coercions.convert(body, found, kind, where_given)
    if callee.node.kind == "Constraint" and (asking or body.section == "function"):
        return Const(None, BOOL)
    results = tuple(Const(None, kind) for kind in gives)
    labels = helpers.labels(callee.node)
    return results[0] if len(results) == 1 else Tuple(results, labels)
