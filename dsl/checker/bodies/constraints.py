"""Variables, and the constraints written after them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from regraft.dsl.checker.bodies import calls, expressions, helpers, matching
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import Refused, refuse
from regraft.dsl.checker.state.scope import (
    Builtins,
    Callable,
    Entity,
    Faulty,
    Helper,
    SomeHelper,
)
from regraft.dsl.checker.values import coercions, value_types
from regraft.dsl.model import kinds, terms
from regraft.dsl.model.kinds import (
    ATTR,
    BOOL,
    OP,
    TYPE,
    TYPES,
    VALUE,
    VALUES,
    Kind,
    list_of,
)
from regraft.dsl.model.rules import MatchedOp, Same, Test
from regraft.dsl.model.terms import Apply, Term
from regraft.dsl.opdefs.definitions import OdsConstraint
from regraft.dsl.syntax import tree
from regraft.dsl.wording import excerpt
from regraft.runtime.support.diagnostics import did_you_mean, note

Written = Sequence[tree.Constraint | tree.Helper | tree.HelperType]


class Resolved(NamedTuple):
    """A list of constraints: the kind they agree on, the `<type>`, and those to call."""

    kind: Kind
    type: tree.Expr | None
    calls: tuple[tuple[Callable, tree.Span], ...]


def resolve(body: Context, written: Written) -> Resolved:
    kind: Kind | None = None
    type_node = None
    to_call = []
    for node in written:
        if isinstance(node, tree.HelperType):
            message = "only a helper that is written in this language can take a helper"
            raise refuse(node.span, message)
        callee = _callee(body, node)
        if callee is None:
            assert isinstance(node, tree.Constraint)
            found = _core_kind(body, node)
            if node.type and type_node:
                raise refuse(node.span, "the variable's type is already constrained")
            type_node = node.type or type_node
        else:
            found = _subject(body, callee, kind, node.span)
            to_call.append((callee, node.span))
        if kind and (kind.plain != found.plain or _excludes(kind, found)):
            raise refuse(node.span, f"a variable cannot be both '{kind}' and '{found}'")
        kind = kind if kind and kind.ops else found
    assert kind is not None
    return Resolved(kind, type_node, tuple(to_call))


def _excludes(first: Kind, second: Kind) -> bool:
    return bool(first.ops and second.ops) and set(first.ops) != set(second.ops)


def _callee(body: Context, node: tree.Constraint | tree.Helper) -> Callable | None:
    """What `node` calls, or None for one of the language's own kinds."""
    if isinstance(node, tree.Helper):
        return helpers.define_inline(body, node)
    name = node.name.text
    entry = body.lookup(node.name)
    meaning = entry.meaning if entry else None
    ours = name in kinds.NAMED or name == "List"
    # A constraint from a `.td` file may be called `AffineExpr` or `Parameter` too.
    hiding = Callable if name in ("AffineExpr", "Parameter") else Helper
    if ours and not isinstance(meaning, hiding):
        return None
    if entry is None:
        hint = did_you_mean(name, [*kinds.NAMED, *body.scope.names()])
        raise refuse(node.name.span, f"unknown constraint '{name}'{hint}")
    if isinstance(meaning, Faulty):
        raise Refused(None)
    if not isinstance(meaning, Callable):
        raise refuse(node.name.span, f"'{name}' is not a constraint")
    if node.type or node.ops or node.element:
        raise refuse(node.span, f"'{name}' takes nothing in '<>'")
    return meaning


def _core_kind(body: Context, node: tree.Constraint) -> Kind:
    name = node.name.text
    if node.parts:
        parts = [_core_kind(body, part) for part in node.parts]
        return kinds.tuple_of(*parts) if len(parts) > 1 else parts[0]
    if name == "List":
        if node.element is None:
            raise refuse(
                node.span, "'List' needs its element's type, as in 'List<Int>'"
            )
        return list_of(_core_kind(body, node.element))
    if name not in kinds.NAMED:
        hint = did_you_mean(name, kinds.NAMED)
        raise refuse(node.name.span, f"unknown type '{name}'{hint}")
    kind = kinds.NAMED[name]
    if node.type and kind not in (ATTR, VALUE, VALUES):
        raise refuse(node.span, f"'{name}' takes nothing in '<>'")
    return Kind("Op", ops=matching.op_names(body, node.ops)) if kind == OP else kind


def _subject(
    body: Context, callee: Callable, known: Kind | None, span: tree.Span
) -> Kind:
    """The kind of variable that `callee` constrains."""
    if isinstance(callee, SomeHelper):
        if len(callee.node.parameters) != 1:
            raise refuse(span, f"'{callee.name}' is not a test of one value")
        return resolve(body, [callee.node.parameters[0].constraint]).kind
    if isinstance(callee, OdsConstraint):
        return kinds.NAMED[callee.subject]
    if isinstance(callee, Builtins):
        tests = [o for o in callee.overloads if o.result == "Bool"]
        found = [
            kinds.from_spelling(*o.parameters) for o in tests if len(o.parameters) == 1
        ]
        if not found:
            raise refuse(span, f"'{callee.name}' is not a test of one value")
        return known.plain if known and known.plain in found else found[0]
    if callee.node.kind == "Rewrite":
        raise refuse(span, f"'{callee.name}' is a Rewrite, and not a constraint")
    parameters = helpers.parameter_kinds(body, callee, span)
    if len(parameters) != 1:
        message = f"'{callee.name}' takes {len(parameters)} arguments"
        raise refuse(span, f"{message}, but a variable's constraint must take one")
    return parameters[0]


def apply(body: Context, resolved: Resolved, subject: Term, span: tree.Span) -> None:
    """Require of `subject` all that `resolved` says beyond its kind."""
    if resolved.type:
        plural = subject.kind == VALUES
        wanted = expressions.term(body, resolved.type)
        kind = TYPES if plural else TYPE
        if wanted.kind.plain != kind:
            raise coercions.mismatch(wanted, f"'{kind}'", resolved.type.span)
        actual: Term = value_types.type_of(body, subject)
        if subject.kind.plain == ATTR:
            actual = Apply("type", (terms.present(subject),), TYPE.or_absent)
        text = f"the type of {excerpt(span.text.partition(':')[0])}"
        body.require(Same(wanted, actual, text, resolved.type.span))
    for callee, where in resolved.calls:
        found = calls.invoke(body, callee, [(subject, span)], where)
        if isinstance(found, Term) and found.kind == BOOL:
            body.require(Test(found, f"{where.text} holds", where, subject))


def declare(
    body: Context,
    name: tree.Name,
    written: Written,
    span: tree.Span,
    *,
    optional: bool = False,
) -> Term:
    """A new variable, which the match must bind."""
    resolved = resolve(body, written)
    is_open = body.section == "rewrite" and resolved.kind in (TYPE, TYPES)
    if body.section != "match" and not (is_open or (body.abstract and body.edits)):
        raise refuse(
            name.span,
            f"'{name.text}' has no value",
            note("only a match binds variables; here, write 'let name = value;'"),
        )
    body.need_unconditional(span, "a new variable")
    kind = resolved.kind.or_absent if optional else resolved.kind
    hint = kind.ops[0].rpartition(".")[2] if kind.ops else str(kind.plain).lower()
    variable = body.variable(hint, kind, name.span)
    if kind.plain == OP:
        body.match.ops[variable] = MatchedOp(variable, span)
    if is_open:
        body.rewrite.open_types.add(variable)
    body.define(name, variable)
    if optional:
        _apply_if_present(body, resolved, variable, span)
    elif body.section == "match":
        apply(body, resolved, variable, span)
    return variable


def _apply_if_present(
    body: Context, resolved: Resolved, subject: Term, span: tree.Span
) -> None:
    """An optional attribute that is absent passes its constraints."""
    absent = terms.test("not", terms.test("is_present", subject))
    tests: list[tuple[Term, tree.Span]] = []
    if resolved.type:
        wanted = expressions.typed(body, resolved.type, TYPE)
        actual = Apply("type", (terms.present(subject),), TYPE.or_absent)
        tests.append((terms.test("==", actual, wanted), span))
    for callee, where in resolved.calls:
        found = calls.invoke(body, callee, [(subject, span)], where, asking=True)
        tests.append((coercions.convert(body, found, BOOL, where), where))
    for holds, where in tests:
        fits = terms.test("or", absent, holds)
        body.require(Test(fits, f"{excerpt(where.text)} holds", where, subject))


def initialize(body: Context, written: Written, value: Entity, span: tree.Span) -> Term:
    """`value` as the variable of `let name: constraints = value`."""
    resolved = resolve(body, written)
    if resolved.type:
        message = "a variable with a value cannot constrain its type in '<>'"
        raise refuse(resolved.type.span, message)
    held = body.hold(coercions.convert(body, value, resolved.kind, span), "value", span)
    apply(body, resolved, held, span)
    return held
