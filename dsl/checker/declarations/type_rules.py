"""The rules of a conversion that are not patterns: legality, and those about types."""

from __future__ import annotations

from collections.abc import Callable

from regraft.dsl.checker.bodies import expressions, helpers, statements
from regraft.dsl.checker.declarations import rules
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import Refused, refuse
from regraft.dsl.checker.values import coercions, finishing, value_types
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import OP, TYPE, TYPES, VALUE, VALUES
from regraft.dsl.model.rules import MatchedOp, Role, Rule, Same, Test
from regraft.dsl.model.terms import Term, Var
from regraft.dsl.syntax import tree

Namer = Callable[[str], str]


def _rule(
    body: Context,
    role: Role,
    name: str,
    node: tree.Legality | tree.Conversion | tree.Retype | tree.Helper,
    parameters: list[Var],
    result: Term | None = None,
    **settings: bool | str | tuple[str, ...],
) -> Rule:
    if body.failed:
        raise Refused(None)
    steps, actions, result = finishing.finish(body, parameters, result, node.span)
    return Rule(
        role,
        name,
        node.span,
        node.doc,
        tuple(parameters),
        body.match.finished(),
        steps,
        actions,
        result,
        undoes=body.rewrite.undoes,
        settings=settings,
    )


def check_legality(body: Context, node: tree.Legality, name: Namer) -> Rule:
    if node.subject is None:
        root = body.variable("root", OP, node.span)
        body.match.ops[root] = MatchedOp(root, node.span)
        body.define(tree.Name(node.dialects[0].span, "root"), root)
    else:
        root = rules.matched_root(body, node.subject)
    for dialect in node.dialects:
        if "." in dialect.text:
            hint = f"; for one op, write 'op<{dialect.text}>'"
            raise refuse(dialect.span, f"a dialect's name has no '.'{hint}")
    if node.condition:
        statements.guard(body, node.condition)
    if node.recursive and not node.legal:
        raise refuse(node.span, "only 'legal' can be 'recursive'")
    dialects = tuple(dialect.text for dialect in node.dialects)
    subject = (*dialects, *root.kind.ops, "others")[0]
    title = name(rules.title("Legal" if node.legal else "Illegal", subject))
    settings: dict[str, bool | str | tuple[str, ...]] = {}
    if dialects:
        settings["dialects"] = dialects
    settings["legal"] = node.legal
    if node.recursive:
        settings["recursive"] = True
    return _rule(body, "legality", title, node, [root], None, **settings)


def check_retype(body: Context, node: tree.Retype, name: Namer) -> Rule:
    written = node.subject
    if not isinstance(written, tree.OpExpr) or written != tree.OpExpr(
        written.span, written.names
    ):
        raise refuse(written.span, "'retype' takes only names, as in 'op<a.x | a.y>'")
    root = rules.matched_root(body, written)
    if not written.names:
        raise refuse(written.span, "'retype' needs the names of the ops")
    title = name(rules.title("Retype", root.kind.ops[0]))
    return _rule(body, "retype", title, node, [root])


def check_conversion(body: Context, node: tree.Conversion, name: Namer) -> Rule:
    pattern = expressions.term(body, node.subject)
    if pattern.kind != TYPE:
        if not coercions.converts(pattern.kind, VALUE):
            raise coercions.mismatch(pattern, "a type or a value", node.subject.span)
        pattern = coercions.convert(body, pattern, VALUE, node.subject.span)
    if isinstance(pattern, Var):
        subject = pattern
    else:
        noun = pattern.kind.name.lower()
        subject = body.variable(
            "t" if noun == "type" else noun, pattern.kind, node.span
        )
        body.require(Same(pattern, subject, f"the {noun}", node.subject.span))
    if node.condition:
        statements.guard(body, node.condition)
    body.section = "function"
    types = expressions.typed(body, node.value, TYPES)
    written = node.subject
    words = written.text if isinstance(written, tree.MlirLiteral) else subject.kind.name
    title = name(rules.title("Convert", words))
    settings = {"by_value": True} if subject.kind == VALUE else {}
    return _rule(body, "conversion", title, node, [subject], types, **settings)


def check_materialization(body: Context, node: tree.Helper, name: Namer) -> Rule:
    assert node.name is not None
    kind = node.name.text
    if kind not in ("source", "target"):
        raise refuse(node.name.span, "expected 'source' or 'target'")
    declared = helpers.parameters(body, node)
    if [v.kind.element or v.kind for v in declared] != [VALUE, TYPE]:
        message = (
            "'materialize' takes a Value or a ValueRange, then a Type or a TypeRange"
        )
        raise refuse(node.name.span, message)
    given = []
    for variable, several, noun in zip(
        declared, (VALUES, TYPES), ("values", "types"), strict=True
    ):
        whole = variable
        if variable.kind != several:
            whole = body.variable(noun, several, variable.span)
            one = terms.make_list(variable.kind, variable)
            body.require(Same(one, whole, f"the {noun}", variable.span))
        given.append(whole)
    wanted = (
        declared[1] if declared[1].kind == TYPES else terms.make_list(TYPE, declared[1])
    )
    built = rules.built_values(body, node, wanted)
    values = coercions.convert(body, built, VALUES, node.span)
    count = value_types.count(body, values)
    fits = terms.test("==", count, terms.length(wanted))
    if body.can_test(fits):
        body.require(
            Test(fits, "it gives a value for each type", node.span, count, True)
        )
    title = name(rules.title("Materialize", kind))
    return _rule(body, "materialization", title, node, given, values, kind=kind)
