"""Carries out a rule's edits on the prover's ops, and those of `Semantics` too."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from regraft.dsl.model.rules import Action, Bind, Build, Edit, Rule
from regraft.dsl.prover import signatures
from regraft.dsl.prover.attributes import Attr, as_number
from regraft.dsl.prover.evaluation import Evaluator, Scope
from regraft.dsl.prover.graph import ABSENT, Edge, Node, Slot, nodes_behind
from regraft.dsl.prover.logic import Unmodelled, both, every
from regraft.dsl.prover.matching import Subject
from regraft.dsl.prover.signatures import SIGNATURES
from regraft.dsl.prover.spaces import is_modelled
from regraft.runtime import functions as fn
from regraft.runtime.ir.types import Type
from regraft.runtime.rewrite.rules import Undefined

_DEEPEST_SEMANTICS = 32


@dataclass
class Change:
    """What a rule did: each result of `root` became one of `results`, or None if unused."""

    root: Node
    results: list[Edge | None]
    built: list[Node] = field(default_factory=list)
    scope: Scope = field(default_factory=dict)


class _Accepted(NamedTuple):
    """A materializer whose conditions hold, with its variables."""

    rule: Rule
    scope: Scope


class Rewriting(Evaluator):
    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        subject.complete = self._admit
        self.built: list[Node] = []
        self._program = subject.program
        self._depth = 0

    def apply(self, root: Node) -> Change:
        """Match the subject's rule at `root`, and make its edits."""
        rule, scope = self.subject.rule, {self.subject.rule.parameters[0]: root}
        for index, step in enumerate(rule.steps):
            self.path.step = index
            self.run(step, scope)
        self.path.step = len(rule.steps)
        edits = [a for a in rule.actions if not self._build(a, scope)]
        change = Change(root, list(root.results), self.built, scope)
        self._follow(edits, change)
        if rule.result is not None:
            self._fold(change, self.value(rule.result, scope))
        return change

    # Building.

    def _build(self, action: Action, scope: Scope) -> bool:
        """Carry out `action`, unless it changes an op that exists."""
        match action:
            case Bind():
                self.run(action, scope)
            case Build():
                if self.value(action.regions, scope) or self.value(
                    action.successors, scope
                ):
                    raise Unmodelled("it builds an op with regions or successors")
                named = (*action.attributes, *action.properties)
                found = {a.name: self.value(a.value, scope) for a in named if a.value}
                operands, types = (
                    self.value(t, scope) for t in (action.operands, action.types)
                )
                scope[action.variable] = self.create(
                    action.name, operands, found, types
                )
            case Edit("materialize", (accepted, *_), variable=variable) if variable:
                scope[variable] = self._result_of(*self.value(accepted, scope))
            case _:
                return False
        return True

    def _result_of(self, rule: Rule, scope: Scope) -> Any:
        for action in rule.actions:
            if not self._build(action, scope):
                raise Unmodelled(f"'{rule.name}' edits ops")
        assert rule.result is not None
        return self.value(rule.result, scope)

    def create(
        self,
        name: str,
        operands: list[Edge],
        attributes: dict[str, Attr | None],
        types: Sequence[Type],
    ) -> Node:
        slots = {key: Slot(a) for key, a in attributes.items() if a is not None}
        return self._finish(Node(name, operands, slots).give_results(types))

    def _finish(self, node: Node) -> Node:
        for value in (*node.operands, *node.results):
            if not is_modelled(element := fn.scalar_type(value.type)):
                raise Unmodelled(f"the type '{element}' is not modelled")
        self._examine(node)
        if node.meant is False and not self._depth:
            raise Unmodelled(
                f"it builds a '{node.name}' that its semantics do not cover"
            )
        self.built.append(node)
        return node

    def _admit(self, node: Node) -> None:
        """A matched op is valid, and one that its `Semantics` speak of."""
        self._examine(node)
        self.path.assume(both(node.valid, node.meant))

    def _examine(self, node: Node) -> None:
        name = node.name
        if name in self._program.semantics:
            self._expand(node, self._program.semantics[name])
        elif name in SIGNATURES:
            typed = node.matched or signatures.is_well_typed(node, SIGNATURES[name])
            node.valid = typed and signatures.validity(node, SIGNATURES[name])
        elif self.subject.is_constant(name):
            number = as_number(node.slot("value").value)
            node.valid = [r.type for r in node.results] == [number and number.type]
            if not node.valid and name != "arith.constant":
                raise Unmodelled(f"'{name}' has no semantics for such a value")
        else:
            raise Unmodelled(f"'{name}' has no semantics")

    def _expand(self, node: Node, semantics: Rule) -> None:
        if self._depth >= _DEEPEST_SEMANTICS:
            raise Unmodelled(f"the semantics of '{node.name}' nest too deeply")
        outer, self.built = self.built, node.inside
        self._depth += 1
        scope = {semantics.parameters[0]: node}
        try:
            with self.path.apart() as required:
                for step in semantics.steps:
                    self.run(step, scope)
                node.expansion = self._result_of(semantics, scope)
        except Undefined:
            node.meant = False
            return
        finally:
            self.built = outer
            self._depth -= 1
        values = node.expansion or []
        if node in nodes_behind(
            [*values, *(v for n in node.inside for v in n.operands)]
        ):
            raise Unmodelled(f"the semantics of '{node.name}' use its own result")
        fits = [v.type for v in values] == [result.type for result in node.results]
        inside = (both(inner.valid, inner.meant) for inner in node.inside)
        node.meant = every([fits, *required, *inside])

    def primitive(self, name: str, given: list[Any]) -> Any:
        if name != "find_materializer":
            return super().primitive(name, given)
        dialect, *arguments = given
        for rule in self._materializers(dialect):
            scope = dict(zip(rule.parameters, arguments, strict=True))
            try:
                with self.path.apart() as required:
                    for step in rule.steps:
                        self.run(step, scope)
            except Undefined:
                continue
            if self.path.decide(every(required)):
                return _Accepted(rule, scope)
        raise Undefined

    def _materializers(self, dialect: str) -> list[Rule]:
        return [
            m for m in self._program.materializers if m.settings["dialect"] == dialect
        ]

    # Editing.

    def _follow(self, edits: list[Action], change: Change) -> None:
        """Only the root's results are compared, so any other op may only go when dead."""
        root, scope = change.root, change.scope
        edited = Node(root.name, root.operands, dict(root.slots), edit_of=root)
        stays, erased = True, []
        for edit in edits:
            assert isinstance(edit, Edit)
            op, *given = (self.value(argument, scope) for argument in edit.arguments)
            match edit.verb, given:
                case "check_erasable", _:
                    pass
                case "erase", _:
                    erased.append(op)
                    if op is root:
                        stays, change.results = False, [None] * len(root.results)
                case "replace", [values] if op is root:
                    values = values.results if isinstance(values, Node) else values
                    if len(values) != len(root.results) or any(
                        not isinstance(value, Edge) for value in values
                    ):
                        raise Unmodelled("it replaces a result with several values")
                    stays, change.results = False, list(values)
                case "set_operands", [values] if op is root:
                    edited.operands = values
                case "set_attr", [name, value] if op is root:
                    edited.slots[name] = (
                        Slot(value) if value is not None else root.slot(name)
                    )
                case "unset_attr", [name] if op is root:
                    edited.slots[name] = ABSENT
                case "replace" | "set_operands" | "set_attr" | "unset_attr", _:
                    raise Unmodelled("it changes an op other than its root")
                case _:
                    raise Unmodelled("it moves ops")
        if stays and any(isinstance(e, Edit) and "set" in e.verb for e in edits):
            edited.give_results(result.type for result in root.results)
            change.results = list(self._finish(edited).results)
        used = [*(v for node in change.built for v in node.operands)]
        used += [value for value in change.results if value and not stays]
        if root in nodes_behind(used):
            raise Unmodelled("it uses the results of its own root")
        self._need_dead(erased, change)

    def _need_dead(self, erased: list[Node], change: Change) -> None:
        kept = [value for value in change.results if value]
        alive = nodes_behind(
            [*kept, *(v for node in change.built for v in node.operands)]
        )
        gone = {*erased, *[change.root] * (change.root not in alive)}
        for op in erased:
            for result in op.results:
                users = [
                    n
                    for n in self.subject.nodes
                    if result in (o.actual for o in n.operands)
                ]
                unseen = result.uses != ("one" if users else "none")
                if unseen or op in alive or not gone.issuperset(users):
                    raise Unmodelled(
                        f"it erases '{op.name}', whose results may be in use"
                    )

    def _fold(self, change: Change, answers: list[Any]) -> None:
        """As the drivers do, pass over an answer of the wrong type."""
        root, dialect = change.root, change.root.name.partition(".")[0]
        for index, (result, answer) in enumerate(
            zip(root.results, answers, strict=True)
        ):
            if answer is None or answer is result:
                continue
            if isinstance(answer, Edge) and answer.actual.node is root:
                raise Unmodelled("it uses the results of its own root")
            try:
                if getattr(answer, "type", None) not in (None, result.type):
                    raise Undefined
                if not isinstance(answer, Edge):
                    answer = self._constant(dialect, answer, result.type)
                change.results[index] = answer
            except Undefined:
                # The fold goes ahead if the result is unused, and its edits stay anyway.
                if len(answers) == 1 and not change.built:
                    raise

    def _constant(self, dialect: str, value: Attr, type: Type) -> Edge:
        """Without a materializer, a fold is taken to mean the plain constant."""
        if not self._materializers(dialect):
            return self.create("arith.constant", [], {"value": value}, [type]).results[
                0
            ]
        found: Edge = self._result_of(
            *self.primitive("find_materializer", [dialect, value, type])
        )
        return found
