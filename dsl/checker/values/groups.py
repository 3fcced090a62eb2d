"""How the operands and results of an op fall into groups."""

from __future__ import annotations

from typing import Literal, NamedTuple

from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.op_table import defined_here
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.scope import Entity
from regraft.dsl.checker.values import coercions, value_types
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import BOOL, TYPE, VALUE, VALUES, Kind, list_of
from regraft.dsl.model.terms import Apply, Const, Term, Var
from regraft.dsl.opdefs.definitions import Group, OpDef, arities
from regraft.dsl.syntax import tree
from regraft.dsl.wording import counted
from regraft.runtime.support.diagnostics import did_you_mean

Side = Literal["operands", "results"]


class Listed(NamedTuple):
    """The operands or result types of an op expression.

    `layout` has an arity for each item. With `grouped`, the items are the groups of the
    op's definition.
    """

    items: list[Term]
    layout: str
    grouped: bool = False


def has_segments(definition: OpDef, side: Side) -> bool:
    if side == "operands":
        return definition.operand_segments
    return definition.result_segments


def arrange(
    body: Context,
    given: list[tuple[Entity, tree.Span]],
    definition: OpDef | None,
    side: Side,
    span: tree.Span,
) -> Listed:
    """Fit what an op expression lists to the groups of its definition."""
    single = VALUE if side == "operands" else TYPE
    declared: tuple[Group, ...] = getattr(definition, side) if definition else ()
    layout = arities(declared)
    if definition and not given and "1" not in layout:
        return Listed([terms.make_list(single) for _ in layout], layout, True)
    if definition and len(given) == len(layout) and len(given) > 1:

        def fit(pair: tuple[tuple[Entity, tree.Span], str]) -> Term:
            (entity, where), arity = pair
            if arity == "*":
                return coercions.convert(body, entity, list_of(single), where)
            return coercions.single_or_range(body, entity, single, where)

        return Listed(body.each(zip(given, layout, strict=True), fit), layout, True)
    if len(given) == 1:
        # As in PDLL, a lone item stands for them all, so an op means all its results.
        items = [coercions.convert(body, given[0][0], list_of(single), given[0][1])]
        written = terms.elements(items[0])
        items = list(written) if written is not None and len(written) == 1 else items
    else:
        items = body.each(
            given, lambda g: coercions.single_or_range(body, g[0], single, g[1])
        )
    if definition:
        _check_count(body, items, definition, side, span)
    own = "".join("*" if item.kind.element else "1" for item in items)
    return Listed(items, own, len(layout) == 1 == len(items))


def _check_count(
    body: Context, items: list[Term], definition: OpDef, side: Side, span: tree.Span
) -> None:
    """Items may be listed flat where just one group has no fixed length."""
    declared: tuple[Group, ...] = getattr(definition, side)
    layout = arities(declared)
    required = layout.count("1")
    most = len(items) if "*" in layout else len(layout)
    if len(items) == 1 and items[0].kind.element:
        return
    if len(layout) - required <= 1 or len(items) == 1:
        if required <= len(items) <= most:
            return
    names = ", ".join(group.name for group in declared if group.name)
    has = counted(len(layout), f"{side[:-1]} group") + (f" ({names})" if names else "")
    message = f"'{definition.name}' has {has}, but this gives {len(items)}"
    if len(items) != 1:
        raise refuse(span, message, defined_here(definition))
    body.unit.report.warn(span, "group-count", message, defined_here(definition))


def parts(
    whole: Term, layout: str, split: Term | None = None
) -> tuple[list[Term], list[Term]]:
    """What must hold for the list `whole` to fit `layout`, and then each part of it.

    With several parts of variable length, `split` must give them as a list of lists.
    """
    size = terms.length(whole)
    required = layout.count("1")
    if required == len(layout):
        exact = terms.test("==", size, terms.integer(required))
        return [exact], [terms.item(whole, index) for index in range(required)]
    if len(layout) - required > 1:
        assert split is not None
        lists = [terms.item(split, index) for index in range(len(layout))]
        return [], [
            terms.item(part, 0) if arity == "1" else part
            for part, arity in zip(lists, layout, strict=True)
        ]
    at = next(index for index, arity in enumerate(layout) if arity != "1")
    after = required - at
    tests: list[Term] = [terms.test(">=", size, terms.integer(required))]
    if layout[at] == "?":
        tests.append(terms.test("<=", size, terms.integer(required + 1)))
    start = terms.integer(at) if at else terms.NONE
    stop = terms.integer(-after) if after else terms.NONE
    middle = Apply("slice", (whole, start, stop), whole.kind) if required else whole
    before = [terms.item(whole, index) for index in range(at)]
    behind = [terms.item(whole, index) for index in range(-after, 0)]
    return tests[0 if required else 1 :], [*before, middle, *behind]


def split(op: Term, side: Side, layout: str, definition: OpDef | None) -> Term:
    """The groups of `op`, by its segment sizes or, if it is defined so, equal in size."""
    equally = definition is not None and not has_segments(definition, side)
    arguments = (op, terms.string(side), terms.string(layout), Const(equally, BOOL))
    return Apply("split", arguments, Kind("List", VALUES, optional=True))


def member(body: Context, op: Term, name: tree.Name, span: tree.Span) -> Term:
    """`op.name` or `op.0`: a group of results if the op is defined, or else one result."""
    table = body.unit.ops
    definition = table.shared(op.kind.ops)
    numbered = name.text.isdigit()
    if definition is None:
        if numbered:
            return value_types.result(body, op, int(name.text), span)
        message = f"'{op.kind}' has no definition, so its results have only numbers"
        raise refuse(name.span, f"{message}, and no '{name.text}'")
    indices = {
        group.name: index
        for variant in table.variants(definition.name)
        for index, group in enumerate(variant.results)
    }
    index = int(name.text) if numbered else indices.get(name.text, -1)
    layout = arities(definition.results)
    if numbered and layout == "*" and index:
        return value_types.result(body, op, index, span)
    if not 0 <= index < len(layout):
        hint = did_you_mean(name.text, indices)
        message = f"'{definition.name}' has no result '{name.text}'{hint}"
        raise refuse(name.span, message, defined_here(definition))
    if set(layout[: index + 1]) == {"1"}:
        return value_types.result(body, op, index, span)
    groups = terms.present(split(op, "results", layout, definition))
    if body.conditional or not isinstance(op, Var) or body.is_late(op):
        part = terms.item(groups, index)
        if layout == "*":
            return terms.results(op)
        return part if layout[index] == "*" else terms.only(part)
    tests, found = parts(terms.results(op), layout, groups)
    for test in tests:
        value_types.require_results(
            body, test, value_types.result_count(body, op), span
        )
    return terms.only(found[index]) if layout[index] == "?" else found[index]
