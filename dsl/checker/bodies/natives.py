"""Helpers whose body is Python, C++ or missing."""

from __future__ import annotations

import ast
import textwrap
import warnings

from regraft.dsl.checker.bodies import calls, constraints, helpers
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.scope import Entity, Helper, Tuple
from regraft.dsl.checker.values import converting, requirements
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import ANY, BOOL, VALUE, VALUES
from regraft.dsl.model.rules import Bind, Native
from regraft.dsl.model.terms import Apply, Call, Term, Var
from regraft.dsl.syntax import tree
from regraft.dsl.wording import excerpt
from regraft.runtime.support.diagnostics import note


def declare(body: Context, helper: Helper) -> Native:
    node = helper.node
    if node.span in body.unit.natives:
        return body.unit.natives[node.span]
    if node.kind == "Function" and not node.results:
        raise refuse(node.span, "a native Function must declare its result with '->'")
    for part in node.parameters:
        if isinstance(part.constraint, tree.HelperType):
            raise refuse(part.span, "a native cannot take a helper")
    kinds = [found.kind for found in helpers.signature(body, helper, node.parameters)]
    variables = [
        Var(part.name.text, kind, part.name.span, True)
        for part, kind in zip(node.parameters, kinds, strict=True)
        if part.name
    ]
    results = [constraints.resolve(body, [r.constraint]) for r in node.results or ()]
    if any("(" in str(found.kind) for found in results):
        raise refuse(
            node.span, "a native cannot give a list of tuples; give several lists"
        )
    python = python_code(node.body)
    if python is None and node.name is None:
        hint = note("give it a name, by which --natives can bind it, or a Python body")
        message = f"an anonymous {node.kind} in C++ cannot run"
        body.unit.cannot_run(node.span, "anonymous-native", message, hint)
    made = body.unit.natives[node.span] = Native(
        helper.name,
        "rewrite" if node.kind == "Rewrite" else "constraint",
        tuple(variables),
        tuple(found.kind for found in results),
        node.span,
        python,
    )
    return made


def python_code(body: tree.Body | tree.Code | None) -> tree.Span | None:
    """The text of a body, if it is a `python` block. Its syntax is checked."""
    if isinstance(body, tree.Code) and body.language == "python":
        _check_python(body.span)
        return body.span
    return None


def _check_python(code: tree.Span) -> None:
    """Compile, and never run, the body of a function."""
    text = textwrap.indent(textwrap.dedent(code.text), " ")
    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = ast.parse(f"def f():\n{text}\n pass")
            compile(parsed, "<block>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        lines = code.text.split("\n")
        number = min(max((getattr(error, "lineno", 0) or 0) - 2, 0), len(lines) - 1)
        start = code.start + sum(len(line) + 1 for line in lines[:number])
        start += len(lines[number]) - len(lines[number].lstrip())
        span = tree.Span(code.source, start, start + len(lines[number].strip()))
        reason = error.msg if isinstance(error, SyntaxError) else str(error)
        raise refuse(span, f"this is not valid Python: {reason}") from None


def call(
    body: Context,
    helper: Helper,
    wanted: list[constraints.Resolved],
    given: list[Term],
    span: tree.Span,
    asking: bool,
) -> Entity:
    native, node = declare(body, helper), helper.node
    if native.kind == "rewrite":
        body.need_unconditional(span, f"a call of '{helper.name}'")
        given = [
            (
                converting.operands(body, term, span, one=True)
                if term.kind in (VALUE, VALUES)
                else term
            )
            for term in given
        ]
    elif asking or body.conditional or body.section != "match":
        return _ask(body, native, wanted, given, span, asking)
    else:
        given = [body.hold(term, "argument", span) for term in given]
        for resolved, term in zip(wanted, given, strict=True):
            constraints.apply(body, resolved, term, span)
        if not native.results:
            requirements.require(body, Call(native, tuple(given), BOOL), span)
            return Tuple()
    answer = _bind_answer(body, native, given, span)
    found = tuple(
        body.hold(Apply("item", (answer, terms.integer(index)), kind), "result", span)
        for index, kind in enumerate(native.results)
    )
    if not found:
        return Tuple()
    declared = helpers.signature(body, helper, node.results)
    return helpers.results(body, node, declared, Tuple(found), span)


def _bind_answer(
    body: Context, native: Native, given: list[Term], span: tree.Span
) -> Var:
    kind = ANY if native.kind == "rewrite" else ANY.or_absent
    answer = body.variable("answer", kind, span)
    step = Bind(answer, Call(native, tuple(given), kind), excerpt(span.text), span)
    if native.kind == "rewrite":
        body.act(step)
    else:
        body.require(step)
        requirements.require(body, terms.test("is_present", answer), span)
    return answer


def _ask(
    body: Context,
    native: Native,
    wanted: list[constraints.Resolved],
    given: list[Term],
    span: tree.Span,
    asking: bool,
) -> Entity:
    """The call as a term, for where it cannot have statements of its own."""
    answer = Call(native, tuple(given), ANY.or_absent if native.results else BOOL)
    if native.results and (not asking or native.results == (BOOL,)):
        found = tuple(
            Apply("item", (terms.present(answer), terms.integer(index)), kind)
            for index, kind in enumerate(native.results)
        )
        return found[0] if len(found) == 1 else Tuple(found, (None,) * len(found))
    tests = [
        calls.invoke(body, callee, [(term, span)], where, asking=True)
        for resolved, term in zip(wanted, given, strict=True)
        for callee, where in resolved.calls
    ]
    holds = terms.test("is_present", answer) if native.results else answer
    earlier = [test for test in tests if isinstance(test, Term)]
    return terms.test("and", *earlier, holds) if earlier else holds
