"""The regions that a rewrite writes out, copies or inlines."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from regraft.dsl.checker.bodies import calls, control, expressions, statements
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.scope import Builtins, Entity, Tuple
from regraft.dsl.checker.values import coercions, converting, requirements, value_types
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import (
    BLOCK,
    BOOL,
    NOTHING,
    OP,
    REGION,
    TYPE,
    TYPES,
    VALUE,
    VALUES,
)
from regraft.dsl.model.rules import Action, At, Bind, Edit
from regraft.dsl.model.terms import Apply, Const, Term, Var
from regraft.dsl.syntax import tree
from regraft.runtime.support.diagnostics import note

Filler = Callable[[Term], None]
"""Adds the actions that fill a region of an op, once the op is built."""


def filler(body: Context, node: tree.Expr) -> Filler | None:
    """How to fill a built op's region, if `node` is `{ ... }` or `clone(region)`."""
    if isinstance(node, tree.NewRegion):
        body.run_in_order()
        return partial(_write, body, node)
    if cloned := _cloned(body, node):
        held = [body.hold(term, "cloned", node.span) for term in cloned]
        return partial(_copy, body, held, node.span)
    return None


def _cloned(body: Context, node: tree.Expr) -> list[Term] | None:
    """The region, the old values and the new ones, if `node` calls the built-in `clone`."""
    if not (isinstance(node, tree.Call) and isinstance(node.callee, tree.Name)):
        return None
    entry = body.lookup(node.callee)
    if not (
        entry and isinstance(entry.meaning, Builtins) and entry.meaning.name == "clone"
    ):
        return None
    body.run_in_order()
    if len(node.arguments) != 3:
        requirements.need_count("clone", 1, len(node.arguments), node.span)
    region, *mapping = node.arguments
    found = [expressions.typed(body, region, REGION)]
    found += [expressions.typed(body, part, VALUES) for part in mapping]
    return found if mapping else [*found, *[terms.make_list(VALUE)] * 2]


def _copy(body: Context, cloned: list[Term], span: tree.Span, region: Term) -> None:
    total = all(terms.elements(values) == () for values in cloned[1:])
    call = terms.editing("clone_region", NOTHING, *cloned, region, total=total)
    calls.perform(body, call, span)
    if value_types.is_converting(body):
        body.act(Edit("converted_region", (region,), span))


def _write(body: Context, node: tree.NewRegion, region: Term) -> None:
    """All the blocks are built first, so that a branch can name a later one."""
    labels: list[tree.Label] = []
    contents: list[list[tree.Statement]] = []
    for item in node.items:
        if isinstance(item, tree.Label) or not labels:
            first = tree.Label(node.span, None, ())
            labels.append(item if isinstance(item, tree.Label) else first)
            contents.append([])
        if not isinstance(item, tree.Label):
            contents[-1].append(item)
    with body.inside(body.scope):
        blocks = body.each(labels, partial(_block, body, region))
        for block, nodes in zip(blocks, contents, strict=True):
            actions: list[Action] = []
            with body.acting_in(actions):
                statements.check_all(body, nodes)
            body.act(At("end", block, tuple(actions), block.span))


def _block(body: Context, region: Term, label: tree.Label) -> Var:
    types = body.each(label.parameters, partial(_argument_type, body))
    block = body.variable("block", BLOCK, label.span)
    body.act(
        Edit("create_block", (region, terms.flatten(TYPE, types)), label.span, block)
    )
    if label.name:
        body.define(label.name, block)
    arguments = Apply("arguments", (block,), VALUES)
    for index, (part, type) in enumerate(zip(label.parameters, types, strict=True)):
        assert part.name is not None
        start = terms.length(terms.flatten(TYPE, types[:index]))
        value = Apply("item", (arguments, start), VALUE)
        if type.kind == TYPES:
            stop = terms.length(terms.flatten(TYPE, types[: index + 1]))
            ends = (
                start if index else terms.NONE,
                stop if types[index + 1 :] else terms.NONE,
            )
            value = Apply("slice", (arguments, *ends), VALUES)
        variable = body.variable("argument", value.kind, part.name.span)
        body.act(Bind(variable, value, part.name.text, part.span))
        body.define(part.name, variable)
    return block


def _argument_type(body: Context, part: tree.Parameter) -> Term:
    match part.constraint:
        case tree.Constraint(
            name=tree.Name(text="Value" | "ValueRange" as kind), type=node
        ) if node:
            found = expressions.typed(body, node, TYPE if kind == "Value" else TYPES)
            return body.hold(
                converting.spread(found) if kind != "Value" else found,
                "argument_types",
                node.span,
            )
    hint = note("write 'name: Value<type>' or 'name: ValueRange<types>'")
    raise refuse(part.span, "an argument of a new block needs its type", hint)


def is_copied(body: Context, node: tree.Inline) -> bool:
    match node.region:
        case tree.Call(callee=tree.Name(text="clone")):
            entry = body.scope.lookup("clone")
            return entry is not None and isinstance(entry.meaning, Builtins)
    return False


def inline(body: Context, node: tree.Inline, *, yields: bool) -> Entity:
    """`inline` that copies, has no `before`, or `yields` its terminator's operands."""
    control.need_rewrite(body, node.span, "inline")
    body.need_unconditional(node.span, "'inline'")
    cloned = _cloned(body, node.region)
    given = cloned or [expressions.typed(body, node.region, REGION)]
    anchor = expressions.typed(body, node.anchor, OP) if node.anchor else None
    values: Term = terms.make_list(VALUE)
    if node.arguments:
        values = expressions.typed(body, node.arguments, VALUES)
    function = "inline_clone" if cloned else "inline_region"
    call = terms.editing(function, VALUES, *given, values, Const(yields, BOOL))
    if anchor is None:
        found = calls.perform(body, call, node.span)
    else:
        block: list[Action] = []
        with body.acting_in(block):
            found = calls.perform(body, call, node.span)
        body.act(At("before", anchor, tuple(block), node.span))
    if not cloned:
        requirements.note_moved(body, given[0], node.span)
    return coercions.as_term(found, node.span) if yields else Tuple()
