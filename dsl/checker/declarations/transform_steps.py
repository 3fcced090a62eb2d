"""The body of a transform op: its steps, held to the effects that it declares.

A consumed handle is entered in `Context.gone`, so that any later mention is refused.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from regraft.dsl.checker.bodies import expressions, functions, statements
from regraft.dsl.checker.declarations import rules
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import Refused, refuse
from regraft.dsl.checker.state.scope import Entity, Scope, Tuple
from regraft.dsl.checker.values import coercions, requirements
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import ATTR, BOOL, HANDLES, INT, STRING, Kind
from regraft.dsl.model.rules import Bind, Test
from regraft.dsl.model.terms import Call, Const, Term, Var
from regraft.dsl.model.transforms import (
    ApplyRules,
    Attempt,
    Find,
    Invoke,
    Keywords,
    Loop,
    Transform,
    TransformStep,
)
from regraft.dsl.syntax import tree
from regraft.runtime.drivers.table import DRIVER, DRIVERS, STEP_OPTIONS
from regraft.runtime.support.diagnostics import did_you_mean, note

if TYPE_CHECKING:
    from regraft.dsl.checker.declarations.transforms import Transforms

# CPython refuses about 20 nested loops and `with` blocks.
MAX_NESTING = 16

_OPS, _VALUES, _PARAMS = map(Kind, HANDLES)
_APPLY_OPTIONS = {option.word: option for option in (DRIVER, *STEP_OPTIONS.values())}
_BUILT_IN = ("annotate", "cse", "defining_op", "merge", "parent", "remark", "results")


class Steps:
    def __init__(self, body: Context, signature: Transform, others: Transforms) -> None:
        self._body = body
        self._op = signature
        self._others = others
        self._steps: list[TransformStep] = []
        self._nesting = 0

    def check(self, node: tree.Body) -> Transform:
        *nodes, last = node.statements or (None,)
        value = None
        if isinstance(last, tree.Return) or (node.arrow and self._op.results):
            value = (
                last.value if isinstance(last, tree.Return | tree.Evaluate) else None
            )
        if value is None and last is not None:
            nodes.append(last)
        self._check_all([part for part in nodes if part])
        returned = self._returned(value, node.span)
        return replace(self._op, steps=tuple(self._steps), returned=returned)

    def _returned(self, node: tree.Expr | None, span: tree.Span) -> tuple[Term, ...]:
        wanted = self._op.results
        value = self._value(node) if node else Tuple()
        found = value.elements if isinstance(value, Tuple) else (value,)
        span = node.span if node else span
        if len(found) != len(wanted):
            listed = ", ".join(map(str, wanted)) or "nothing"
            raise refuse(span, f"'{self._op.name}' must end by returning {listed}")
        pairs = zip(found, wanted, strict=True)
        return tuple(_as_handle(entity, span, kind) for entity, kind in pairs)

    def _add(self, step: TransformStep | None = None) -> None:
        """Add `step`, after whatever its expressions have required."""
        for condition in self._body.match.conditions:
            assert isinstance(condition, Bind | Test)
            self._steps.append(condition)
        self._body.match.conditions.clear()
        self._steps += [step] if step else []

    # Statements.

    def _check_all(self, nodes: Sequence[tree.Statement]) -> None:
        for node in nodes:
            try:
                self._body.each([node], self._statement)
            except Refused:
                statements.poison(self._body, node)
            self._add()

    def _block(
        self, node: tree.Body, *named: tuple[tree.Name, Var]
    ) -> tuple[TransformStep, ...]:
        if self._nesting >= MAX_NESTING:
            raise refuse(node.span, f"steps nest more than {MAX_NESTING} deep")
        self._add()
        outer, self._steps = self._steps, []
        self._nesting += 1
        with self._body.inside(self._body.scope):
            for name, variable in named:
                self._body.define(name, variable)
            self._check_all(node.statements)
        self._nesting -= 1
        inner, self._steps = self._steps, outer
        return tuple(inner)

    def _statement(self, node: tree.Statement) -> None:
        body = self._body
        match node:
            case tree.Let(value=value, mutable=False) if value and self._is_step(value):
                if node.constraints:
                    raise refuse(node.span, "a handle's variable takes no constraints")
                body.define(node.name, self._value(value))
            case tree.Evaluate(value=value) if self._is_step(value):
                self._value(value)
            case tree.Let() | tree.Where():
                statements.check_all(body, [node])
            case tree.Evaluate():
                statements.guard(body, node.value)
            case tree.Erase():
                handle = self._handle(node.target, _OPS)
                self._need_modifies(node.span, "'erase'")
                self._consume(handle, node.span)
                self._add(Invoke("erase", (handle,), (), node.span))
            case tree.ApplyRules():
                self._apply(node)
            case tree.ForEach():
                self._loop(node)
            case tree.Try():
                self._attempt(node)
            case tree.Return():
                raise refuse(node.span, "'return' can only be the last step of the op")
            case _:
                hint = note("write a Pattern, and run its group with 'apply'")
                raise refuse(node.span, "this is not a step of a transform op", hint)

    def _apply(self, node: tree.ApplyRules) -> None:
        body, name = self._body, node.group.text
        if name not in self._others.groups and name != "default":
            hint = did_you_mean(name, [*self._others.groups, "default"])
            raise refuse(node.group.span, f"there is no group '{name}'{hint}")
        handle = self._handle(node.handle, _OPS)
        known = {word: not row.is_switch for word, row in _APPLY_OPTIONS.items()}
        options = rules.options_by_name(body, node.options, known)
        keywords = dict(body.each(options.values(), self._keyword))
        driver = keywords.get("driver", terms.string(str(DRIVER.default)))
        for word, option in options.items():
            takers = _APPLY_OPTIONS[word].drivers
            if driver not in [terms.string(taker) for taker in takers]:
                raise refuse(option.span, f"'{word}' is only for {_described(takers)}")
        self._need_modifies(node.span, "'apply'")
        group = name if name in self._others.groups else ""
        self._add(ApplyRules(group, handle, tuple(keywords.items()), node.span))

    def _keyword(self, option: tree.Option) -> tuple[str, Term]:
        row = _APPLY_OPTIONS[option.name.text]
        if row.is_switch:
            return row.name, Const(not row.default, BOOL)
        choices = row.choices_by_word
        match option.arguments:
            case (argument,) if not choices:
                return row.name, expressions.typed(self._body, argument, INT)
            case (tree.Name(text=choice),) if choice in choices:
                return row.name, terms.string(choices[choice])
        wanted = " or ".join(choices) or "a number"
        raise refuse(option.span, f"'{row.word}' takes {wanted}")

    def _loop(self, node: tree.ForEach) -> None:
        body = self._body
        handle = self._handle(node.handle)
        outside = set(body.own) - set(body.gone)
        variable = body.variable("_", handle.kind, node.variable.span)
        steps = self._block(node.body, (node.variable, variable))
        for gone, where in body.gone.items():
            if gone in outside:
                message = (
                    f"'{gone.name}' is consumed in a loop, so the next turn lacks it"
                )
                body.fail(
                    refuse(where, message, note("it comes from here", gone.span.place))
                )
        consumes = variable in body.gone
        if consumes:
            for mention in tree.walk(node.body):
                entry = isinstance(mention, tree.Name) and body.scope.lookup(
                    mention.text
                )
                if entry and entry.meaning is handle:
                    hint = note("that happens here", body.gone[variable].place)
                    message = f"'{handle.name}' is used in a loop that consumes it"
                    body.fail(refuse(mention.span, message, hint))
            self._consume(handle, body.gone[variable])
        self._add(Loop(variable, handle, consumes, steps, node.span))

    def _attempt(self, node: tree.Try) -> None:
        """A failed attempt is undone, so `else` has the handles that it consumed."""
        body = self._body
        before = dict(body.gone)
        steps = self._block(node.body)
        consumed, body.gone = body.gone, before
        otherwise = self._block(node.otherwise) if node.otherwise else ()
        body.gone |= consumed
        self._add(Attempt(steps, otherwise, node.span))

    # Effects.

    def _need_modifies(self, span: tree.Span, what: str) -> None:
        if not self._op.modifies_payload:
            message = f"{what} edits the payload, but '{self._op.name}' is not declared"
            self._body.fail(refuse(span, f"{message} 'with modifies_payload'"))

    def _consume(self, handle: Var, span: tree.Span) -> None:
        if handle in self._op.parameters and handle not in self._op.consumed:
            hint = note(f"declare it as 'consumes {handle.name}'", handle.span.place)
            message = (
                f"this consumes '{handle.name}', which '{self._op.name}' only reads"
            )
            self._body.fail(refuse(span, message, hint))
        self._body.gone[handle] = span

    # Expressions.

    def _is_step(self, node: tree.Expr) -> bool:
        """Whether `node` is for the interpreter, and not an ordinary expression."""
        match node:
            case tree.Find() | tree.Call(callee=tree.Member()):
                return True
            case tree.Call(callee=tree.Name(text=name)) if name in _BUILT_IN:
                entry = self._body.scope.lookup(name)
                return entry is None or entry.span is None
            case tree.TupleExpr():
                return any(map(self._is_step, node.elements))
        return False

    def _value(self, node: tree.Expr) -> Entity:
        if not self._is_step(node):
            return expressions.entity(self._body, node)
        match node:
            case tree.Find():
                return self._find(node)
            case tree.Call(callee=tree.Name(text=name)):
                return self._built_in(name, node)
            case tree.Call():
                return self._call(node)
        assert isinstance(node, tree.TupleExpr)
        parts = [coercions.as_term(self._value(e), e.span) for e in node.elements]
        return Tuple(tuple(parts), (None,) * len(parts))

    def _handle(self, node: tree.Expr, wanted: Kind | None = None) -> Var:
        return _as_handle(self._value(node), node.span, wanted)

    def _find(self, node: tree.Find) -> Var:
        handle = self._handle(node.handle, _OPS)
        inner = Context(
            self._body.unit, Scope(self._body.scope), "match", self._body.order
        )
        inner.gone = self._body.gone
        op = rules.matched_root(inner, node.pattern)
        if node.condition:
            statements.guard(inner, node.condition)
        if op.name == "root":
            op.name = "op"
        name = f"is wanted {op.kind.ops[0] if op.kind.ops else 'op'}"
        predicate = functions.as_function(inner, name, [op], None, node.span)
        test = None
        if len(predicate.steps) > bool(op.kind.ops):
            test = Call(predicate, predicate.parameters, BOOL)
        result = self._body.variable("found", replace(_OPS, ops=op.kind.ops), node.span)
        self._add(Find(result, handle, op.kind.ops, test, node.span))
        return result

    def _call(self, node: tree.Call) -> Entity:
        body, declared = self._body, self._others.declared
        name = "".join(node.callee.span.text.split())
        if name not in declared:
            hint = did_you_mean(name, declared)
            raise refuse(node.callee.span, f"there is no transform op '{name}'{hint}")
        callee = self._others.get(name, node.span)
        requirements.need_count(
            name, len(callee.parameters), len(node.arguments), node.span
        )
        pairs = list(zip(callee.parameters, node.arguments, strict=True))
        given = body.each(pairs, lambda pair: self._argument(pair[1], pair[0].kind))
        if callee.modifies_payload:
            self._need_modifies(node.span, f"'{name}'")
        for argument, written in zip(given, node.arguments, strict=True):
            # In `f(h, g(h))`, the step `g` may have consumed `h` since `h` was checked.
            requirements.need_alive(body, argument, written.span)
        for (parameter, written), argument in zip(pairs, given, strict=True):
            if parameter in callee.consumed and isinstance(argument, Var):
                if callee.repeats is None:
                    requirements.need_alive(body, argument, written.span)
                self._consume(argument, node.span)
        results = tuple(body.variable("handle", k, node.span) for k in callee.results)
        self._add(Invoke(callee, tuple(given), results, node.span))
        return (
            results[0] if len(results) == 1 else Tuple(results, (None,) * len(results))
        )

    def _argument(self, node: tree.Expr, kind: Kind) -> Term:
        if kind.name in HANDLES:
            return self._handle(node, kind)
        return expressions.typed(self._body, node, kind)

    def _built_in(self, name: str, node: tree.Call) -> Entity:
        body = self._body
        given = body.each(
            node.arguments, lambda a: coercions.as_term(self._value(a), a.span)
        )
        found = tuple(term.kind.plain for term in given)
        keywords: Keywords = ()
        if name == "merge" and found[-1:] == (BOOL,):
            keywords, found = (("deduplicate", given.pop()),), found[:-1]
        result = _result_of(name, found, node.span)
        for term, written in zip(given, node.arguments, strict=False):
            requirements.need_alive(body, term, written.span)
        if name in ("annotate", "cse"):
            self._need_modifies(node.span, f"'{name}'")
        results = (body.variable("handle", result, node.span),) if result else ()
        self._add(Invoke(name, tuple(given), results, node.span, keywords))
        return results[0] if results else Tuple()


def _described(drivers: tuple[str, ...]) -> str:
    if list(drivers) == [name for name, row in DRIVERS.items() if row.converts]:
        return "a conversion"
    return f"the {' or '.join(drivers)} driver"


def _result_of(name: str, given: tuple[Kind, ...], span: tree.Span) -> Kind | None:
    """What a built-in step gives for arguments of these kinds."""
    handles = (_OPS, _VALUES, _PARAMS)
    if name == "merge":
        if len(set(given)) == 1 and given[0] in handles:
            return given[0]
        raise refuse(span, "'merge' takes handles of one kind, and then perhaps a Bool")
    signatures: dict[tuple[Kind, ...], Kind | None]
    match name:
        case "annotate":
            rests = [(), (ATTR,), (_PARAMS,)]
            signatures = {(_OPS, STRING, *rest): None for rest in rests}
        case "cse":
            signatures = {(_OPS,): None}
        case "remark":
            signatures = {(kind, STRING): None for kind in handles}
        case "parent":
            signatures = {(_OPS,): _OPS, (_OPS, STRING): _OPS}
        case "results":
            signatures = {(_OPS,): _VALUES}
        case _:
            signatures = {(_VALUES,): _OPS}
    if given not in signatures:
        takes = " or ".join(map(_spell, signatures))
        raise refuse(span, f"'{name}' takes {takes}, but this gives {_spell(given)}")
    return signatures[given]


def _spell(kinds: tuple[Kind, ...]) -> str:
    return f"({', '.join(map(str, kinds))})"


def _as_handle(entity: Entity, span: tree.Span, wanted: Kind | None) -> Var:
    """Where only the payload can tell whether its ops have the names, the run checks."""
    found = coercions.unwrap(entity)
    if not isinstance(found, Var) or found.kind.name not in HANDLES:
        raise coercions.mismatch(found, f"'{wanted}'" if wanted else "a handle", span)
    if wanted:
        names = found.kind.ops and wanted.ops
        apart = names and set(found.kind.ops).isdisjoint(wanted.ops)
        if apart or found.kind.name != wanted.name:
            raise coercions.mismatch(found, f"'{wanted}'", span)
    return found
