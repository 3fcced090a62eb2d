"""Runs a rule's steps and terms as generated code does, but on symbolic values.

An expression may be undefined, as a division by zero is. If it certainly is, `Undefined`
is raised. If that depends on the inputs, the condition goes to `Path.require`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from regraft.dsl.model.kinds import BOOL, FLOAT, INT
from regraft.dsl.model.rules import Bind, Function, Native, Search, Step, Test
from regraft.dsl.model.terms import Apply, Call, Comprehension, Const, Term, Var
from regraft.dsl.prover import functions
from regraft.dsl.prover.attributes import Number, Other, type_seen
from regraft.dsl.prover.graph import Edge, OpNode
from regraft.dsl.prover.logic import Truth, Unmodelled, both, every, negation
from regraft.dsl.prover.matching import Subject
from regraft.runtime import generated
from regraft.runtime.functions.registry import Builtin
from regraft.runtime.rewrite.rules import Undefined

Scope = dict[Var, Any]

_UNMODELLED = {
    "users": "it matches through the users of a value",
    "unconnected": "nothing connects one of its ops to the root",
    "ops_in": "it looks into a region",
    "empty_region": "it builds a region",
    "new_region": "it builds a region",
    "tuple": "it computes a tuple",
    "split": "it matches an op with several groups of variable length",
}


class Evaluator:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.path = subject.path
        self._functions = functions.Functions(subject.path, subject.identical)
        self._asking = 0
        # Set once the rule builds or edits. After that, the matched ops may no longer
        # show what the rule would read from the IR.
        self.editing = False
        self.changed: set[tuple[OpNode, str | None]] = set()

    def run(self, step: Step, scope: Scope) -> None:
        """Continues only where `step` succeeds. A search makes a case per candidate."""
        match step:
            case Bind(variable, Apply("producer", (value,))):
                edge, optional = self.value(value, scope), bool(self._asking)
                scope[variable] = self.subject.producer(
                    edge, variable.kind.ops, optional
                )
            case Bind(variable, value):
                scope[variable] = self.value(value, scope)
            case Test(condition):
                self.path.require(self.value(condition, scope))
            case Search(variable, items):
                candidates = self.value(items, scope)
                self.path.require(bool(candidates))
                scope[variable] = self.path.choose(candidates)
            case _:
                raise Unmodelled(
                    f"a step of kind '{type(step).__name__}' is not modelled"
                )

    def _holds(self, steps: Sequence[Step], scope: Scope) -> bool:
        """Whether a constraint holds."""
        for index, step in enumerate(steps):
            if isinstance(step, Search):
                return any(
                    self._holds(steps[index + 1 :], {**scope, step.variable: item})
                    for item in self.value(step.items, scope)
                )
            if not isinstance(step, Test):
                self.run(step, scope)
            elif not self.path.decide(self.value(step.condition, scope)):
                return False
        return True

    def value(self, term: Term, scope: Scope) -> Any:
        match term:
            case Var():
                if term not in scope:
                    raise Unmodelled(f"only C++ could tell what '{term.name}' is")
                return scope[term]
            case Const():
                return term.value
            case Comprehension(variable, (element, items, condition)):
                scopes = (
                    {**scope, variable: item} for item in self.value(items, scope)
                )
                return [
                    self.value(element, inner)
                    for inner in scopes
                    if self.path.decide(self.value(condition, inner))
                ]
            case Apply("and" | "or" as word, parts):
                return self._connect(word == "and", parts, scope)
            case Apply("if"):
                return self._conditional(term, scope)
            case Apply(name, arguments):
                return self.primitive(name, [self.value(a, scope) for a in arguments])
            case Call(callee, arguments):
                return self._call(callee, [self.value(a, scope) for a in arguments])
        raise Unmodelled(f"a term of kind '{type(term).__name__}' is not modelled")

    def _connect(self, is_and: bool, parts: Sequence[Term], scope: Scope) -> Truth:
        undecided: Truth = True
        for part in parts:
            if undecided is False:
                break
            reached, undecided = undecided, False
            with self.path.only_if(reached):
                found = self.value(part, scope)
                undecided = both(reached, found if is_and else negation(found))
        return undecided if is_and else negation(undecided)

    def _conditional(self, term: Apply, scope: Scope) -> Any:
        asked, then, otherwise = term.arguments
        test = self.value(asked, scope)
        if isinstance(test, bool) or term.kind not in (INT, FLOAT, BOOL):
            return self.value(then if self.path.decide(test) else otherwise, scope)
        sides = []
        for side, taken in ((then, test), (otherwise, negation(test))):
            with self.path.only_if(taken):
                sides.append(self.value(side, scope))
        if not sides:
            raise Undefined
        return functions.merge(test, *sides) if len(sides) == 2 else sides[0]

    def _call(self, callee: Builtin | Function | Native, given: list[Any]) -> Any:
        if isinstance(callee, Native):
            raise Unmodelled(f"'{callee.name}' is native")
        if callee.rewriter != "nothing":
            raise Unmodelled(f"'{callee.name}' is not modelled")
        if isinstance(callee, Function) and callee.recursive:
            raise Unmodelled(f"'{callee.name}' calls itself")
        if isinstance(callee, Builtin):
            if given and isinstance(given[0], Edge | OpNode):
                return self._ask_of_ir(callee, given)
            if callee.python == "types_of":
                return self.primitive("types", given)
            return self._functions.call(callee, given)
        scope = dict(zip(callee.parameters, given, strict=True))
        self._asking += 1
        try:
            if callee.result is None:
                return self._holds(callee.steps, scope)
            for step in callee.steps:
                self.run(step, scope)
            return self.value(callee.result, scope)
        finally:
            self._asking -= 1

    def _ask_of_ir(self, callee: Builtin, given: list[Any]) -> Any:
        first = given[0]
        values = first.results if isinstance(first, OpNode) else [first]
        match callee.name:
            case "present":
                return first
            case "type_of" | "name_of":
                return self.primitive(callee.name.removesuffix("_of"), given)
            case "operands" | "results":
                return self.primitive(callee.name, given)
            case "has_attr" | "get_attr":
                found = self.primitive("attribute", given)
                self.path.require(callee.name == "has_attr" or found is not None)
                return found if callee.name == "get_attr" else found is not None
            case "has_one_use" | "is_unused":
                if self.editing:
                    raise Unmodelled("it counts uses after it has begun to rewrite")
                uses = [self.subject.uses(value) for value in values]
                used = [count for count in uses if count != "none"]
                return used == (["one"] if callee.name == "has_one_use" else [])
            case "defining_op":
                return self.subject.producer(first, (), optional=False)
            case "is_block_argument":
                return first.actual.node is None and self.path.fresh()
            case "in_same_block" | "is_before" | "is_inside" | "is_defined_outside":
                return self.path.fresh()
        raise Unmodelled(f"'{callee.name}' is not modelled")

    def primitive(self, name: str, given: list[Any]) -> Any:
        match name, given:
            case "name", [op]:
                return op.name
            case "dialect", [op]:
                return op.name.partition(".")[0]
            case "operands", [op] if (op, None) in self.changed:
                raise Unmodelled("it reads operands that it has changed")
            case "attribute", [op, key, *_] if (op, key) in self.changed:
                raise Unmodelled("it reads an attribute that it has set")
            case "operands" | "results", [op]:
                return list(getattr(op, name))
            case "regions" | "successors", _:
                return []
            case "attribute", [op, key, *default]:
                return self.subject.attribute(op, key, default[0] if default else None)
            case "producer", [value]:
                return self.subject.producer(value, (), optional=False)
            case "position", [value] if value.actual.node:
                return value.actual.index
            case "type", [Number() | Other() as attr]:
                return type_seen(self.path, attr)
            case "type", [typed]:
                return getattr(typed, "type", None)
            case "types", [values]:
                return [value.type for value in values]
            case "uncast" | "visible", [value]:
                return value
            case "both_orders", [pair]:
                return [pair, pair[::-1]]
            case "list", _:
                return given
            case "concat", _:
                return [item for items in given for item in items]
            case "len", [items]:
                return len(items)
            case "item", [items, int(index)]:
                return items[index]
            case "slice", [items, start, stop] if functions.is_known([start, stop]):
                return items[start:stop]
            case "join", [str(first), second]:
                return generated.join_text(first, second)
            case "only" | "join" | "segment_sizes", _:
                return getattr(generated, name)(*given)
            case "is_present", [value]:
                return value is not None
            case "among", [item, frozenset() as names]:
                return item in names
            case "among", [item, choices]:
                differs = (negation(self._functions.equal(item, c)) for c in choices)
                return negation(every(differs))
            case "not", [test]:
                return negation(test)
            case "==" | "!=", [left, right]:
                equal = self._functions.equal(left, right)
                return equal if name == "==" else negation(equal)
            case _ if name in functions.OPERATORS:
                return functions.operate(name, given)
        raise Unmodelled(_UNMODELLED.get(name, f"this use of '{name}' is not modelled"))
