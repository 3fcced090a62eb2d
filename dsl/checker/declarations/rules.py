"""Patterns, folds and materializers."""

from __future__ import annotations

import re
from collections.abc import Sequence

from regraft.dsl.checker.bodies import edits, helpers, statements
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import Refused, refuse
from regraft.dsl.checker.values import coercions, finishing, value_types
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import ATTR, OP, TYPE, VALUE
from regraft.dsl.model.rules import Rule
from regraft.dsl.model.terms import Term, Var
from regraft.dsl.syntax import tree
from regraft.runtime.support.diagnostics import did_you_mean, note

MAX_BENEFIT = 65_535

_ENDINGS = {
    "Pattern": (tree.Erase, tree.Replace, tree.Rewrite),
    "Fold": (tree.FoldTo,),
}


def options_by_name(
    body: Context, written: Sequence[tree.Option], known: dict[str, bool]
) -> dict[str, tree.Option]:
    """The sound options. `known` says of each whether it takes arguments."""
    found: dict[str, tree.Option] = {}
    for option in written:
        name = option.name.text
        if name not in known:
            hint = did_you_mean(name, known) or f"; there are {', '.join(known)}"
            body.fail(refuse(option.name.span, f"unknown option '{name}'{hint}"))
        elif name in found:
            first = note("it was first given here", found[name].span.place)
            body.fail(refuse(option.span, f"'{name}' is given twice", first))
        elif option.arguments is not None and not known[name]:
            body.fail(refuse(option.span, f"'{name}' takes no arguments"))
        else:
            found[name] = option
    return found


def _benefit(body: Context, option: tree.Option | None) -> int:
    match option:
        case None:
            return 0
        case tree.Option(arguments=(tree.Scalar(value=int(n)),)) if n <= MAX_BENEFIT:
            return n
    message = (
        f"'benefit' takes one number from 0 to {MAX_BENEFIT:,}, as in 'benefit(2)'"
    )
    body.fail(refuse(option.span, message))
    return 0


def title(verb: str, subject: str) -> str:
    """A name for a rule that has none."""
    words = re.findall(r"[A-Za-z0-9]+", subject)[:4]
    return verb + "".join(word.capitalize() for word in words)


def check_rule(body: Context, node: tree.Rule) -> Rule:
    """The rule, called after its root. The caller gives it its real name."""
    known = {"benefit": True, "recursion": False, "commutative": False}
    options = options_by_name(body, node.options, known)
    benefit = _benefit(body, options.get("benefit"))
    body.match.commutative = "commutative" in options
    last = _check_match(body, node)
    root = body.match.root = matched_root(body, last.target)
    body.rewrite.matched = frozenset(body.own)
    result = None
    if isinstance(last, tree.FoldTo):
        body.section = "fold"
        result = edits.fold_results(body, root, last.value)
        statements.check_all(body, last.body)
    else:
        body.section = "rewrite"
        edits.edit(body, last, root)
    if body.failed:
        raise Refused(None)
    steps, actions, result = finishing.finish(body, [root], result, last.span)
    verb = "Fold" if result else type(last).__name__
    return Rule(
        "fold" if result else "pattern",
        title(verb, (*root.kind.ops, "any")[0]),
        node.span,
        node.doc,
        (root,),
        body.match.finished(),
        steps,
        actions,
        result,
        undoes=body.rewrite.undoes,
        benefit=benefit,
        recursion="recursion" in options,
    )


def _check_match(
    body: Context, node: tree.Rule
) -> tree.Erase | tree.Replace | tree.Rewrite | tree.FoldTo:
    """Check the statements before the one that ends the rule, and give that one."""
    nodes = node.body.statements
    ends = [i for i, part in enumerate(nodes) if isinstance(part, _ENDINGS[node.kind])]
    if not ends:
        edits_last = bool(nodes) and isinstance(
            nodes[-1], edits.Statement | tree.If | tree.For
        )
        statements.check_all(body, nodes[:-1] if edits_last else nodes)
        ending = (
            "'replace', 'erase' or 'rewrite'" if node.kind == "Pattern" else "'fold'"
        )
        span = nodes[-1].span if nodes else node.body.span
        raise refuse(span, f"a {node.kind} must end with {ending}")
    statements.check_all(body, nodes[: ends[0]])
    last, *rest = nodes[ends[0] :]
    if rest:
        notes = [note("several edits go in 'rewrite root with { ... };'")]
        message = f"nothing can follow the statement that ends a {node.kind}"
        body.fail(refuse(rest[0].span, message, *notes[: node.kind == "Pattern"]))
    assert isinstance(last, tree.Erase | tree.Replace | tree.Rewrite | tree.FoldTo)
    return last


def matched_root(body: Context, node: tree.Expr) -> Var:
    """The op that a rule is about. After a fault, a stand-in for it."""
    try:
        (root,) = body.each([node], lambda part: edits.target(body, part))
        if not isinstance(root, Var) or root not in body.match.ops:
            hint = note("match the op itself, and reach the others from it")
            raise refuse(
                node.span, "the root must be a matched op, not a computed one", hint
            )
    except Refused as refused:
        body.fail(refused)
        statements.poison(body, node)
        body.abstract = True
        return body.variable("root", OP, node.span)
    if not root.named:
        root.name = "root"
    return root


def check_materializer(body: Context, node: tree.Helper, name: str) -> Rule:
    assert node.name is not None
    dialect = node.name.text
    variables = helpers.parameters(body, node)
    if [variable.kind for variable in variables] != [ATTR, TYPE]:
        raise refuse(node.name.span, "a Materializer takes (value: Attr, t: Type)")
    if [r.constraint.span.text for r in node.results or ()] not in ([], ["Value"]):
        raise refuse(node.name.span, "a Materializer returns one Value")
    types = terms.make_list(TYPE, variables[1])
    result = built_values(body, node, types)
    result = coercions.convert(body, result, VALUE, node.span)
    if body.failed:
        raise Refused(None)
    steps, actions, value = finishing.finish(body, variables, result, node.span)
    return Rule(
        "materializer",
        name,
        node.span,
        node.doc,
        tuple(variables),
        body.match.finished(),
        steps,
        actions,
        value,
        undoes=body.rewrite.undoes,
        settings={"dialect": dialect},
    )


def built_values(body: Context, node: tree.Helper, types: Term) -> Term:
    """What a materializer returns. An op that lacks result types gets `types`."""
    if not isinstance(node.body, tree.Body):
        hint = note("call a native Rewrite from its body")
        raise refuse(node.span, f"a {node.kind} cannot be native itself", hint)
    body.section = "rewrite"
    value, span = statements.returning(body, node)
    if value is None:
        raise refuse(span, f"a {node.kind} must end by returning what it builds")
    found = coercions.unwrap(value)
    if isinstance(found, Term) and found.kind.plain == OP:
        value_types.supply_types(body, terms.results(found), types)
        return found
    return coercions.single_or_range(body, found, VALUE, span)
