"""Op expressions in a match, spelled out as conditions on the op's parts."""

from __future__ import annotations

from regraft.dsl.checker.bodies import calls, cases, constraints, expressions
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.scope import OpName
from regraft.dsl.checker.values import coercions, groups, requirements, value_types
from regraft.dsl.model import terms
from regraft.dsl.model.calls import reached_by
from regraft.dsl.model.kinds import (
    ATTR,
    BLOCK,
    REGION,
    TYPE,
    TYPES,
    VALUES,
    Kind,
    list_of,
)
from regraft.dsl.model.rules import Bind, MatchedOp, NamedAttribute, Same, Search, Test
from regraft.dsl.model.terms import Apply, Const, Term, Var
from regraft.dsl.opdefs.definitions import OpDef
from regraft.dsl.syntax import tree
from regraft.dsl.wording import counted
from regraft.runtime.ir.attributes import UnitAttr
from regraft.runtime.support.diagnostics import note

UNIT = Const(UnitAttr(), ATTR)


def op_names(body: Context, written: tuple[tree.Name, ...]) -> tuple[str, ...]:
    """The names in `op<...>`, with those of an op table filled in."""

    def resolve(name: tree.Name) -> str:
        entry = body.lookup(name)
        meaning = entry.meaning if entry else None
        found = meaning if isinstance(meaning, OpName) else name
        body.unit.ops.check_name(found.text, found.span)
        return found.text

    return tuple(dict.fromkeys(body.each(written, resolve)))


def match_op(body: Context, node: tree.OpExpr) -> Var:
    body.need_unconditional(node.span, "matching an op")
    names = op_names(body, node.names)
    hint = names[0].rpartition(".")[2] if len(names) == 1 else "op"
    variable = body.variable(hint, Kind("Op", ops=names), node.span)
    span = reached_by(node.span, body.callers)
    matcher = _OpMatcher(body, MatchedOp(variable, span))
    body.match.ops[variable] = matcher.op
    body.each(
        [matcher.operands, matcher.attributes, matcher.regions, matcher.results],
        lambda part: part(node),
    )
    body.match.ops[variable] = matcher.finished()
    return variable


def match_constant(body: Context, node: tree.Call) -> Var:
    """`constant(value)` or `constant(value, type)`: any op with the `constant` trait."""
    body.need_unconditional(node.span, "matching a constant")
    if len(node.arguments) != 2:
        requirements.need_count("constant", 1, len(node.arguments), node.span)
    value = expressions.typed(body, node.arguments[0], ATTR)
    types = [expressions.typed(body, type, TYPE) for type in node.arguments[1:]]
    names = body.unit.ops.with_trait("constant")
    if node.dialect:
        names = tuple(n for n in names if n.startswith(f"{node.dialect.text}."))
    if not names:
        hint = note('include "std/arith.pdll", or define an op with the trait')
        raise refuse(node.span, "no op with the 'constant' trait is known", hint)
    variable = body.variable("constant", Kind("Op", ops=names), node.span)
    attributes = (NamedAttribute("value", value),)
    span = reached_by(node.span, body.callers)
    op = MatchedOp(variable, span, (), attributes, tuple(types) or None, True)
    body.match.ops[variable] = op
    actual = _constant_value(body, variable, names)
    body.require(Same(value, actual, "the constant's value", node.arguments[0].span))
    for type in types:
        actual = value_types.type_of(
            body, value_types.result(body, variable, 0, node.span)
        )
        body.require(Same(type, actual, "the constant's type", node.arguments[1].span))
    return variable


def _constant_value(body: Context, op: Var, names: tuple[str, ...]) -> Term:
    """The attribute that holds the value, whose name depends on which op it is."""
    by_attribute: dict[str, list[str]] = {}
    for name in names:
        attribute = body.unit.ops.merged[name].constant_attribute or "value"
        by_attribute.setdefault(attribute, []).append(name)
    usual, *others = sorted(by_attribute, key=lambda name: name != "value")
    actual = _attribute(op, usual)
    for attribute in others:
        test = terms.has_name(op, tuple(by_attribute[attribute]))
        actual = Apply("if", (test, _attribute(op, attribute), actual), actual.kind)
    return actual


def _attribute(op: Term, name: str, default: object = None) -> Term:
    if default is None:
        return Apply("attribute", (op, terms.string(name)), ATTR.or_absent)
    arguments = (op, terms.string(name), Const(default, ATTR))
    return Apply("attribute", arguments, ATTR.or_absent)


class _OpMatcher:
    """Checks the parts of one op expression."""

    def __init__(self, body: Context, op: MatchedOp) -> None:
        self.body = body
        self.op = op
        self._definition = body.unit.ops.shared(op.names)
        self._listed: dict[str, tuple[Term, ...]] = {}
        self._attributes: list[NamedAttribute] = []
        self._commuted = False

    def finished(self) -> MatchedOp:
        return MatchedOp(
            self.op.variable,
            self.op.span,
            self._listed.get("operands"),
            tuple(self._attributes),
            self._listed.get("results"),
            commuted=self._commuted,
        )

    def operands(self, node: tree.OpExpr) -> None:
        if node.operands is not None:
            self._match_side("operands", node.operands, node.span)

    def results(self, node: tree.OpExpr) -> None:
        if node.results is not None:
            self._match_side("results", node.results, node.span)

    def _match_side(
        self, side: groups.Side, nodes: tuple[tree.Expr, ...], span: tree.Span
    ) -> None:
        body, variable = self.body, self.op.variable
        given = calls.arguments_of(body, nodes)
        items, layout, grouped = groups.arrange(
            body, given, self._definition, side, span
        )
        self._listed[side] = tuple(items)
        whole: Term = Apply(side, (variable,), VALUES)
        if not nodes:
            items, layout = [], ""
        split = None
        if len(layout) - layout.count("1") > 1:
            split = self._split(side, layout, self._definition if grouped else None)
        tests, actuals = groups.parts(whole, layout, split)
        self._require_count(tests, whole, side[:-1], span)
        if side == "operands" and layout == "11" and (order := self._either_order()):
            actuals = [terms.item(order, 0), terms.item(order, 1)]
        for index, (pattern, actual) in enumerate(zip(items, actuals, strict=True)):
            text = f"{side[:-1]} {index} of {self.op.label}"
            if actual.kind.element:
                text = f"{side[:-1]} group {index} of {self.op.label}"
            if side == "results":
                kind = TYPES if actual.kind.element else TYPE
                actual = Apply("types" if kind == TYPES else "type", (actual,), kind)
                text = f"the type of {text}"
            self._same(pattern, actual, text, nodes[index].span)

    def _split(self, side: groups.Side, layout: str, definition: OpDef | None) -> Var:
        found = groups.split(self.op.variable, side, layout, definition)
        held = self.body.variable(f"{side[:-1]}_groups", list_of(VALUES), self.op.span)
        text = f"a fitting '{side[:-1]}SegmentSizes' of {self.op.label}"
        self.body.require(Same(held, found, text, self.op.span))
        return held

    def _require_count(
        self, tests: list[Term], whole: Term, noun: str, span: tree.Span
    ) -> None:
        for test in tests:
            match test:
                case Apply(symbol, (_, Const(int(number)))):
                    bound = {"==": "", ">=": "at least ", "<=": "at most "}[symbol]
                    text = f"{self.op.label} has {bound}{counted(number, noun)}"
                    self.body.require(Test(test, text, span, terms.length(whole), True))

    def _same(self, pattern: Term, actual: Term, text: str, span: tree.Span) -> None:
        """Where only one of the two is a list, it must be a list of one."""
        if pattern.kind.element and not actual.kind.element:
            actual = terms.make_list(actual.kind, actual)
        elif actual.kind.element and not pattern.kind.element:
            pattern = terms.make_list(pattern.kind, pattern)
        self.body.require(Same(pattern, actual, text, span))

    def _either_order(self) -> Var | None:
        """The two operands in each order that the rule is to try, if there are two."""
        body, op = self.body, self.op
        known = (
            body.unit.ops.with_trait("commutative") if body.match.commutative else ()
        )
        names = tuple(name for name in op.names or known if name in known)
        if not names:
            return None
        operands = terms.operands(op.variable)
        orders: Term = Apply("both_orders", (operands,), list_of(VALUES))
        if names != op.names:
            sides = (orders, terms.make_list(VALUES, operands))
            orders = Apply(
                "if", (terms.has_name(op.variable, names), *sides), orders.kind
            )
        order = body.variable(f"{op.variable.name}_operands", VALUES, op.span)
        body.require(Search(order, orders, f"an order of {op.label} fits", op.span))
        self._commuted = True
        return order

    def attributes(self, node: tree.OpExpr) -> None:
        self._attributes = self.body.each(node.attributes, self._match_attribute)

    def _match_attribute(self, entry: tree.AttributeEntry) -> NamedAttribute:
        body, op, name = self.body, self.op, entry.name.text
        if entry.mode == "spread":
            hint = note("a match ignores the attributes that it does not name")
            raise refuse(entry.span, "'..' only makes sense in a rewrite", hint)
        body.unit.ops.check_attribute(op.names, entry.name)
        cases.expect(body, op.names, entry)
        text = f"attribute '{name}' of {op.label}"
        actual = _attribute(op.variable, name)
        if entry.mode == "absent":
            absent = terms.test("not", terms.test("is_present", actual))
            body.require(Test(absent, f"{text} is absent", entry.span, actual, True))
            return NamedAttribute(name, None)
        value = entry.value
        optional = entry.mode == "optional"
        if value is None:
            pattern: Term = UNIT
        elif optional and isinstance(value, tree.Declare):
            pattern = constraints.declare(
                body, value.name, value.constraints, value.span, optional=True
            )
            coercions.convert(body, pattern, ATTR, value.span)
        else:
            pattern = expressions.typed(
                body, value, ATTR.or_absent if optional else ATTR
            )
        span = value.span if value else entry.span
        if optional and not pattern.kind.optional:
            self._match_if_present(pattern, actual, text, span)
        elif value is None:
            there = terms.test("==", self._with_default(name), UNIT)
            body.require(Test(there, f"{text} is there", span, actual, True))
        else:
            actual = actual if optional else self._with_default(name)
            body.require(Same(pattern, actual, text, span))
        return NamedAttribute(name, pattern, optional)

    def _match_if_present(
        self, pattern: Term, actual: Term, text: str, span: tree.Span
    ) -> None:
        held = self.body.variable("attribute", actual.kind, span)
        self.body.require(Bind(held, actual, text, span))
        absent = terms.test("not", terms.test("is_present", held))
        fits = terms.test("or", absent, terms.test("==", held, pattern))
        self.body.require(Test(fits, f"{text} is absent or as given", span, held))

    def _with_default(self, name: str) -> Term:
        """The attribute, or the default that the op's definition gives it."""
        variable, merged = self.op.variable, self.body.unit.ops.merged
        by_default: dict[object, list[str]] = {}
        for op in self.op.names:
            declared = merged[op].attribute(name) if op in merged else None
            by_default.setdefault(declared.default if declared else None, []).append(op)
        first, *others = by_default or [None]
        actual = _attribute(variable, name, first)
        for default in others:
            test = terms.has_name(variable, tuple(by_default[default]))
            sides = (_attribute(variable, name, default), actual)
            actual = Apply("if", (test, *sides), ATTR.or_absent)
        return actual

    def regions(self, node: tree.OpExpr) -> None:
        self._match_list("region", REGION, node.regions, node.span)
        self._match_list("successor", BLOCK, node.successors, node.span)

    def _match_list(
        self,
        noun: str,
        single: Kind,
        nodes: tuple[tree.Expr, ...] | None,
        span: tree.Span,
    ) -> None:
        if nodes is None:
            return
        body = self.body
        given = calls.arguments_of(body, nodes)
        items = [coercions.single_or_range(body, e, single, at) for e, at in given]
        layout = "".join("*" if item.kind.element else "1" for item in items)
        if layout.count("*") > 1:
            raise refuse(span, f"only one range of {noun}s can be matched")
        whole = Apply(f"{noun}s", (self.op.variable,), list_of(single))
        tests, actuals = groups.parts(whole, layout)
        self._require_count(tests, whole, noun, span)
        for index, (pattern, actual) in enumerate(zip(items, actuals, strict=True)):
            text = f"{noun} {index} of {self.op.label}"
            self._same(pattern, actual, text, nodes[index].span)
