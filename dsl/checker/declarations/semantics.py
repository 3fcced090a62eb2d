"""`Semantics` declarations: what an op computes, in terms of other ops."""

from __future__ import annotations

from regraft.dsl.checker.bodies import edits, statements
from regraft.dsl.checker.declarations import rules
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import Refused, refuse
from regraft.dsl.checker.values import coercions, finishing, value_types
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import VALUES
from regraft.dsl.model.rules import Bind, Build, Edit, Rule
from regraft.dsl.model.terms import Call, Term, Var
from regraft.dsl.model.walking import all_actions
from regraft.dsl.syntax import tree
from regraft.runtime.functions.registry import Builtin
from regraft.runtime.support.diagnostics import note


def declare(body: Context, node: tree.Semantics, known: dict[str, Rule]) -> None:
    """Check `node`, and add it to `known` under each op that it speaks of."""
    root = _subject(body, node.subject)
    body.section = "rewrite"
    values = _results(body, node, root)
    for action in all_actions(body.rewrite.actions):
        edits_ir = (
            isinstance(action, Bind)
            and isinstance(action.value, Call)
            and isinstance(action.value.callee, Builtin)
            and terms.is_edit(action.value)
        )
        if edits_ir or (isinstance(action, Edit) and action.facts.disturbs):
            raise refuse(action.span, "a Semantics builds ops, and cannot edit any")
    if body.failed:
        raise Refused(None)
    steps, actions, result = finishing.finish(body, [root], values, node.span)
    name = rules.title("Semantics", root.kind.ops[0])
    made = Rule(
        "semantics",
        name,
        node.span,
        node.doc,
        (root,),
        body.match.finished(),
        steps,
        actions,
        result,
        undoes=body.rewrite.undoes,
    )
    for op in made.roots:
        if op in known:
            first = note("they were first given here", known[op].span.place)
            raise refuse(node.subject.span, f"'{op}' already has semantics", first)
        if chain := _chain_to(op, made, known):
            message = f"the semantics of '{op}' depend on themselves"
            raise refuse(node.subject.span, message, note(" uses ".join([op, *chain])))
        known[op] = made


def _subject(body: Context, node: tree.Expr) -> Var:
    root = body.match.root = rules.matched_root(body, node)
    if not body.failed and not root.kind.ops:
        raise refuse(node.span, "a Semantics needs the name of its op")
    for other in body.match.ops.values():
        if other.variable is not root and not body.failed:
            hint = note(
                "what an op computes cannot depend on where its operands come from"
            )
            raise refuse(other.span, "a Semantics matches only its own op", hint)
    body.rewrite.matched = frozenset(body.own)
    return root


def _results(body: Context, node: tree.Semantics, root: Var) -> Term:
    value, span = statements.returning(body, node)
    if value is None:
        raise refuse(span, "a Semantics must end by returning the op's results")
    values = coercions.convert(body, coercions.unwrap(value), VALUES, span)
    if not value_types.supply_types(
        body, values, value_types.type_of(body, terms.results(root))
    ):
        edits.need_count(body, root, value_types.count(body, values), span)
    return values


def _chain_to(goal: str, start: Rule, known: dict[str, Rule]) -> list[str]:
    """The ops through whose semantics `start` comes to build `goal`, if it does."""
    pending: list[tuple[Rule, list[str]]] = [(start, [])]
    seen = set()
    while pending:
        rule, chain = pending.pop()
        for name in (a.name for a in all_actions(rule.actions) if isinstance(a, Build)):
            if name == goal:
                return [*chain, name]
            if name in known and name not in seen:
                seen.add(name)
                pending.append((known[name], [*chain, name]))
    return []
