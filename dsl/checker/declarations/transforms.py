"""`TransformOp` declarations. `transform_steps` checks what is in their bodies."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal

from regraft.dsl.checker.bodies import constraints, matching, natives, operators
from regraft.dsl.checker.declarations import rules, transform_steps
from regraft.dsl.checker.state.context import Context, already_defined
from regraft.dsl.checker.state.report import Refused, refuse
from regraft.dsl.checker.state.scope import Scope
from regraft.dsl.checker.state.unit import Unit
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import ATTR, HANDLES, SCALARS, TYPE, Kind, list_of
from regraft.dsl.model.rules import Native
from regraft.dsl.model.terms import Term, Var
from regraft.dsl.model.transforms import Invoke, Transform, all_steps
from regraft.dsl.syntax import tree
from regraft.runtime.support.diagnostics import note

MAX_CALL_DEPTH = 100
MAX_STEPS = 100_000
"""In one op, counting those of the ops that it calls."""


@dataclass
class _Declared:
    node: tree.Transform
    scope: Scope
    order: int
    state: Literal["new", "checking", "done"] = "new"
    made: Transform | None = None


@dataclass
class Transforms:
    """A file's transform ops. `checked` has each after all that it calls."""

    unit: Unit
    groups: Collection[str]
    checked: list[Transform] = field(default_factory=list)
    declared: dict[str, _Declared] = field(default_factory=dict)
    # The number of steps of each op, and the depth of its calls.
    _sizes: dict[Transform, tuple[int, int]] = field(default_factory=dict)
    _depth: int = 0

    def declare(self, node: tree.Transform, scope: Scope, order: int) -> None:
        name = node.name.text
        if name in self.declared:
            raise already_defined(node.name, self.declared[name].node.name.span)
        if "." not in name:
            message = f"a transform op's name is 'dialect.op', but this is '{name}'"
            raise refuse(node.name.span, message)
        self.declared[name] = _Declared(node, scope, order)

    def get(self, name: str, span: tree.Span) -> Transform:
        """The op called `name`, checked when it is first needed."""
        entry = self.declared[name]
        if entry.state == "checking":
            raise refuse(span, f"'{name}' calls itself, so it might never end")
        if entry.state == "new":
            if self._depth > MAX_CALL_DEPTH:
                raise _too_deep(span)
            entry.state = "checking"
            self._depth += 1
            with self.unit.report.recovering():
                entry.made = self._check(entry)
                self.checked.append(entry.made)
            self._depth -= 1
            entry.state = "done"
        if entry.made is None:
            raise Refused(None)
        return entry.made

    def _check(self, entry: _Declared) -> Transform:
        """A fault in the body leaves the op sound enough to check its callers."""
        node = entry.node
        body = Context(self.unit, Scope(entry.scope), "function", entry.order)
        made = _signature(body, node)
        if not isinstance(node.body, tree.Body):
            made = replace(made, native=_native(made, node))
        else:
            with self.unit.report.recovering():
                made = transform_steps.Steps(body, made, self).check(node.body)
        called = [
            self._sizes[step.callee]
            for step in all_steps(made.steps)
            if isinstance(step, Invoke) and isinstance(step.callee, Transform)
        ]
        size = sum(1 for _ in all_steps(made.steps)) + sum(n for n, _ in called)
        depth = 1 + max((depth for _, depth in called), default=0)
        if size > MAX_STEPS:
            message = f"'{made.name}' has more than {MAX_STEPS:,} steps, with its calls"
            raise refuse(node.name.span, message)
        if depth > MAX_CALL_DEPTH:
            raise _too_deep(node.name.span)
        self._sizes[made] = size, depth
        return made


def _too_deep(span: tree.Span) -> Refused:
    return refuse(
        span, f"transform ops call each other more than {MAX_CALL_DEPTH} deep"
    )


def _signature(body: Context, node: tree.Transform) -> Transform:
    def parameter(part: tree.Parameter) -> Var:
        assert part.name is not None
        variable = body.variable("_", _kind(body, part.constraint), part.name.span)
        if part.consumes and variable.kind.name not in HANDLES:
            raise refuse(part.span, "only a handle can be consumed")
        body.define(part.name, variable)
        return variable

    def result(part: tree.Parameter) -> Kind:
        kind = _kind(body, part.constraint)
        if kind.name not in HANDLES:
            raise refuse(part.span, "a result is 'Ops', 'Values' or 'Params'")
        return kind

    variables = body.each(node.parameters, parameter)
    known = {"modifies_payload": False, "allows_repeated_handles": True}
    options = rules.options_by_name(body, node.options, known)
    pairs = zip(variables, node.parameters, strict=True)
    return Transform(
        node.name.text,
        node.span,
        node.doc,
        tuple(variables),
        frozenset(variable for variable, part in pairs if part.consumes),
        tuple(body.each(node.results, result)),
        "modifies_payload" in options,
        _repeats(body, options.get("allows_repeated_handles")),
    )


def _kind(body: Context, node: tree.Constraint | tree.Helper | tree.HelperType) -> Kind:
    if isinstance(node, tree.Constraint) and node.name.text in HANDLES:
        return Kind(node.name.text, ops=matching.op_names(body, node.ops))
    resolved = constraints.resolve(body, [node])
    element = resolved.kind.element or resolved.kind
    if resolved.calls or resolved.type or element not in (ATTR, TYPE, *SCALARS):
        hint = note("a handle is 'Ops', 'Values' or 'Params'")
        message = "expected a handle, or something that an attribute can give"
        raise refuse(node.span, message, hint)
    return resolved.kind


def _repeats(body: Context, option: tree.Option | None) -> Term | None:
    if option is None or option.arguments is None:
        return terms.TRUE if option else None
    if len(option.arguments) != 1:
        raise refuse(option.span, "'allows_repeated_handles' takes one condition")
    condition = operators.condition(body, option.arguments[0])
    if body.match.conditions or any(
        v.kind.name in HANDLES for v in terms.variables(condition)
    ):
        raise refuse(option.span, "this condition can only look at the op's attributes")
    return condition


def _native(made: Transform, node: tree.Transform) -> Native:
    """Its function takes a list for each handle."""
    parameters = tuple(
        replace(v, kind=list_of(HANDLES[v.kind.name])) if v.kind.name in HANDLES else v
        for v in made.parameters
    )
    code = natives.python_code(node.body)
    name = made.name.replace(".", "_")
    return Native(name, "rewrite", parameters, (), node.span, code)
