"""From one checked rule to the body of a `pdl.pattern`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import assert_never

from regraft import dsl
from regraft.codegen.pdl.ops import PDL_TYPES, PdlOp, in_order, print_body
from regraft.codegen.pdl.refusals import NoPdlForm, describe
from regraft.codegen.pdl.values import Values, located
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import OP, TYPE, VALUES
from regraft.dsl.model.rules import (
    Action,
    Assign,
    At,
    Bind,
    Build,
    Choice,
    Condition,
    Define,
    Edit,
    ForEach,
    Function,
    Native,
    Rule,
    Same,
    Search,
    Test,
)
from regraft.dsl.model.terms import Apply, Call, Const, Term, Var
from regraft.dsl.model.walking import terms_of
from regraft.dsl.opdefs.definitions import OpDef
from regraft.dsl.syntax.tokens import tokenize
from regraft.runtime.functions.registry import builtins
from regraft.runtime.support.diagnostics import Diagnostic

_STD = Path(dsl.__file__).with_name("std")
_EDITS = {
    "materialize": "'constant'",
    "replace_uses": "replacing a value, and not its op,",
    "create_block": "a new block",
}


def pattern_body(
    rule: Rule, definitions: Mapping[str, OpDef]
) -> tuple[list[str], list[Diagnostic]]:
    """The lines of the pattern's body, and the warnings. Raises NoPdlForm."""
    values = Values(rule, definitions)
    return _Pattern(rule, values).lines(), values.warnings


class _Pattern:
    def __init__(self, rule: Rule, values: Values) -> None:
        self._rule = rule
        self._values = values
        self._ops: list[PdlOp] = []

    def lines(self) -> list[str]:
        rule, values = self._rule, self._values
        for condition in rule.match.conditions:
            with located(condition.span):
                self._condition(condition)
        matched = [values.one(op.variable).op for op in rule.match.ops]
        self._prepared()
        values.late = True
        for action in rule.actions:
            with located(action.span):
                self._action(action)
        if rule.undoes:
            why = "PDL cannot take an edit back"
            raise NoPdlForm("a rewrite that may fail after an edit", rule.span, why)
        root = values.one(rule.parameters[0])
        self._keep(matched, root.op)
        return list(print_body([*matched, *self._ops], root))

    def _keep(self, matched: list[PdlOp], root: PdlOp) -> None:
        """PDL refuses a matched op that nothing uses, so give it a use with no effect."""
        ordered = in_order([*matched, *self._ops])
        used = {root, *(handle.op for op in ordered for handle in op.inputs)}
        for op in matched:
            if op not in used:
                results = PdlOp("results", True, "", op.results).define(VALUES)
                self._ops.append(PdlOp("range", True, "", [results]))
                self._ops[-1].define(VALUES, "unused")

    def _condition(self, condition: Condition) -> None:
        """Translates one condition of the match.

        A `shape` condition only restates the matched ops, which are exported whole.
        """
        match condition:
            case Search(_, Apply("both_orders" | "if")):
                raise NoPdlForm("'commutative'", why="write a rule for each order")
            case Search():
                raise NoPdlForm("'in'")
            case Same(shape=False):
                raise NoPdlForm("'is'")
            case Same() | Test(shape=True):
                for part in (p for t in terms_of(condition) for p in terms.subterms(t)):
                    if isinstance(part, Apply):
                        if part.primitive in ("regions", "successors"):
                            raise NoPdlForm(describe(part))
            case Bind(variable, Call(Native() as native, arguments)):
                self._ops.append(self._values.call(native, arguments, variable))
            case Bind(_, Apply("attribute")):
                raise NoPdlForm("an optional attribute")
            case Bind():
                self._values.many(condition.variable)
            case Test():
                self._test(condition)

    def _test(self, test: Test) -> None:
        values = self._values
        holds, negated = test.condition, False
        while isinstance(holds, Apply) and holds.primitive == "not":
            holds, negated = holds.arguments[0], not negated
        match holds:
            case Apply("is_present", (Var() as answer,)) if answer in values.computed:
                return
            case Call(Native() as native, arguments):
                made = values.call(native, arguments, None)
            case _ if found := _ods_constraint(test, holds):
                name, subject = found
                if not negated and self._settle(holds):
                    return
                made = values.native(name, (subject,))
            case Apply("==", (Apply("name"), _)) if not negated and self._settle(holds):
                return
            case Apply("or", (Apply("not", (Apply("is_present"),)), _)):
                raise NoPdlForm("an optional attribute")
            case _:
                why = "PDL's only conditions are calls of native constraints"
                raise NoPdlForm(describe(test.condition), why=why)
        made.negated = negated
        self._ops.append(made)

    def _settle(self, holds: Term) -> bool:
        """If `holds` fixes a type or an op's name, write that into the match."""
        match holds:
            case Apply("==", (Apply("name", (subject,)), Const(value))):
                op = self._values.one(subject).op
            case Apply("==", (Var() as subject, Const(value))) if subject.kind == TYPE:
                op = self._values.one(subject).op
            case _:
                return False
        if op.name not in ("operation", "type") or op.detail not in ("", str(value)):
            return False
        op.detail = str(value)
        return True

    def _prepared(self) -> None:
        """Translates the steps that the rewrite section adds to the match."""
        rule, values = self._rule, self._values
        own = {id(condition) for condition in rule.match.conditions}
        # A test that two variables differ has the span of the edit that needs it.
        edits = {action.span for action in rule.actions}
        for step in (step for step in rule.steps if id(step) not in own):
            match step:
                case Test(
                    Apply(
                        "==",
                        (Apply("len", (Apply("results", (op,)),)), Const(int(count))),
                    ),
                    shape=True,
                ):
                    values.count_results(values.one(op), count)
                case Test(shape=False) if step.span not in edits:
                    with located(step.span):
                        self._test(step)
                case Bind(variable, Apply("users")) if not variable.named:
                    # The checker holds them for an edit, whose refusal says more.
                    pass
                case Bind(variable, value) if variable in values.computed:
                    # A call that the author wrote can fail the rule, even if its value is
                    # unused.
                    is_call = variable.named and isinstance(value, Call)
                    if is_call or variable.kind.plain not in PDL_TYPES:
                        raise NoPdlForm(describe(value), step.span)

    def _action(self, action: Action) -> None:
        values = self._values
        match action:
            case Build():
                self._build(action)
            case Bind(variable, Call(Native() as native, arguments)):
                self._ops.append(values.call(native, arguments, variable))
            case Bind(_, value) if terms.is_edit(value):
                raise NoPdlForm(f"'{action.text}'")
            case Bind(variable, value) if variable.kind.plain not in PDL_TYPES or (
                variable.named and isinstance(value, Call) and terms.can_fail(value)
            ):
                # It can fail the rule, even if its value is unused.
                held = {v: b.value for v, b in values.computed.items() if not v.named}
                raise NoPdlForm(describe(terms.substitute(value, held)))
            case Bind(variable):
                values.computed[variable] = action
            case Edit("check_erasable"):
                pass
            case Edit("erase" | "replace", (op, *new)):
                handles = [handle for term in new for handle in values.many(term)]
                name = "replace" if handles else "erase"
                self._ops.append(PdlOp(name, True, "", [values.one(op), *handles]))
            case Edit(verb):
                raise NoPdlForm(_EDITS.get(verb, f"'{verb.partition('_')[0]}'"))
            case Choice():
                raise NoPdlForm("'if'", why="write a rule for each case")
            case ForEach():
                raise NoPdlForm("'for'")
            case Assign(variable):
                raise NoPdlForm(
                    "'var'" if variable.mutable else "a list that builds ops"
                )
            case At():
                raise NoPdlForm("building anywhere but before the root")
            case Define():
                raise NoPdlForm("a helper that calls itself")
            case Test():
                raise NoPdlForm("a test that follows an edit")
            case _:
                assert_never(action)

    def _build(self, build: Build) -> None:
        values = self._values
        for what in ("regions", "successors"):
            if terms.elements(getattr(build, what)) != ():
                raise NoPdlForm(f"building an op that has {what}")
        made = PdlOp("operation", True, build.name, values.many(build.operands))
        for entry in (*build.properties, *build.attributes):
            if entry.spread:
                raise NoPdlForm("'..' among attributes")
            if entry.value is not None:
                made.attributes[entry.name] = values.one(entry.value)
        try:
            made.types = values.many(build.types)
        except NoPdlForm:
            if not _mlir_infers_types(build, values.definition((build.name,))):
                raise
        values.known[build.variable] = made.define(OP, build.variable.name)
        self._ops.append(made)


def _mlir_infers_types(build: Build, definition: OpDef | None) -> bool:
    """Whether the rule leaves the result types to an op that MLIR knows."""
    file = definition.place.file if definition and definition.place else ""
    if not file.endswith(".td") and Path(file).parent != _STD:
        return False
    depth = 0
    for token in tokenize(build.span.text):
        depth += (token.text in ("(", "{")) - (token.text in (")", "}"))
        if token.text == "->" and not depth:
            return False
    return True


def _ods_constraint(test: Test, holds: Term) -> tuple[str, Term] | None:
    """The name and the subject of the `.td` constraint that `test` checks, if any.

    The checker replaces such a constraint by its meaning, so the name has to be recovered
    from the test's text.
    """
    match holds:
        case Call(Function(name, parameters, span=span), arguments):
            # A constraint from a `.td` file was never written in a rule file, so its
            # parameter has no span of its own.
            return (
                (name, arguments[0]) if [p.span for p in parameters] == [span] else None
            )
    words = re.fullmatch(r"(\w+)(?: \(.*\))? holds|not (\w+)\(\w+\)", test.text, re.S)
    if not words or (name := words[1] or words[2]) in builtins():
        return None
    subjects = test.found if isinstance(test.found, tuple) else (test.found,)
    return (name, subjects[0]) if len(subjects) == 1 else None
