"""Carries out a rule's edits on the prover's ops, and those of `Semantics` too."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, assert_never

from regraft.dsl.model.rules import (
    Action,
    Assign,
    At,
    Bind,
    Build,
    Choice,
    Define,
    Edit,
    ForEach,
    Rule,
    Test,
)
from regraft.dsl.model.terms import Var
from regraft.dsl.model.walking import all_actions
from regraft.dsl.prover import constants, signatures
from regraft.dsl.prover.attributes import Attr, as_number
from regraft.dsl.prover.evaluation import Evaluator, Scope
from regraft.dsl.prover.graph import ABSENT, Edge, OpNode, Slot, nodes_behind
from regraft.dsl.prover.logic import Unmodelled, both, every
from regraft.dsl.prover.matching import Subject
from regraft.dsl.prover.signatures import SIGNATURES
from regraft.dsl.prover.spaces import is_modelled
from regraft.runtime import functions as fn
from regraft.runtime.ir.types import Type
from regraft.runtime.rewrite.rules import Undefined

_DEEPEST_SEMANTICS = 32
_SETTERS = ("set_operands", "set_attr", "unset_attr")


@dataclass
class Change:
    """What a rule did. `results` has what replaces each result of `root`.

    An entry is None if that result is unused.
    """

    root: OpNode
    results: list[Edge | None]
    built: list[OpNode] = field(default_factory=list)
    scope: Scope = field(default_factory=dict)


class _Accepted(NamedTuple):
    """A materializer whose conditions hold, with its variables."""

    rule: Rule
    scope: Scope


class _Edit(NamedTuple):
    """An `Edit` of `op`, with the values of its other arguments."""

    verb: str
    op: OpNode
    given: list[Any]


class Rewriting(Evaluator):
    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        subject.complete = self._admit
        self.built: list[OpNode] = []
        self._program = subject.program
        self._depth = 0
        # The step number of each action of the rule, by its identity.
        self._numbers: dict[int, int] = {}

    def apply(self, root: OpNode) -> Change:
        """Match the subject's rule at `root`, and make its edits."""
        rule, scope = self.subject.rule, {self.subject.rule.parameters[0]: root}
        for index, step in enumerate(rule.steps):
            self.path.step = index
            self.run(step, scope)
        actions = list(all_actions(rule.actions))
        self._numbers = {id(a): n for n, a in enumerate(actions, len(rule.steps))}
        try:
            edits = [
                self._edit(edit, scope, root) for edit in self._act(rule.actions, scope)
            ]
            self.path.step = len(rule.steps) + len(actions)
            answers = self.value(rule.result, scope) if rule.result else []
        except Undefined:
            if rule.undoes:
                raise
            raise Unmodelled("it may fail after it has begun to rewrite") from None
        change = Change(root, list(root.results), self.built, scope)
        self._follow(edits, change)
        if rule.result is not None:
            self.editing = True
            self._fold(change, answers)
        return change

    # Building.

    def _act(self, actions: Sequence[Action], scope: Scope) -> Iterator[Edit]:
        """Carries out `actions`, but leaves the edits of existing ops to the caller.

        Each branch of a choice is a case of its own.
        """
        for action in actions:
            self.path.step = self._numbers.get(id(action), self.path.step)
            match action:
                case Bind() | Test():
                    self.run(action, scope)
                case Assign(variable, value, appends=False):
                    scope[variable] = self.value(value, scope)
                case Choice(condition, then, otherwise):
                    holds = self.path.decide(self.value(condition, scope))
                    yield from self._act(then if holds else otherwise, scope)
                case Build():
                    scope[action.variable] = self._build(action, scope)
                case Edit("materialize", (accepted, *_), variable=Var() as variable):
                    scope[variable] = self._result_of(*self.value(accepted, scope))
                case Edit():
                    yield action
                case ForEach() | Assign():
                    raise Unmodelled("it has a loop")
                case At():
                    raise Unmodelled("it builds ops elsewhere than before its root")
                case Define():
                    raise Unmodelled(f"'{action.variable.name}' calls itself")
                case _:
                    assert_never(action)

    def _build(self, build: Build, scope: Scope) -> OpNode:
        if self.value(build.regions, scope) or self.value(build.successors, scope):
            raise Unmodelled("it builds an op with regions or successors")
        named = (*build.attributes, *build.properties)
        if any(entry.spread for entry in named):
            raise Unmodelled("it spreads attributes with '..'")
        found = {a.name: self.value(a.value, scope) for a in named if a.value}
        operands, types = (self.value(t, scope) for t in (build.operands, build.types))
        if not self._depth:
            self.editing = True
            if self.subject.nodes[0] in nodes_behind(operands):
                raise Unmodelled("it uses the results of its own root")
        return self.create(build.name, operands, found, types)

    def _result_of(self, rule: Rule, scope: Scope) -> Any:
        for _ in self._act(rule.actions, scope):
            raise Unmodelled(f"'{rule.name}' edits ops")
        assert rule.result is not None
        return self.value(rule.result, scope)

    def create(
        self,
        name: str,
        operands: list[Edge],
        attributes: dict[str, Attr | None],
        types: Sequence[Type],
    ) -> OpNode:
        slots = {key: Slot(a) for key, a in attributes.items() if a is not None}
        return self._finish(OpNode(name, operands, slots).give_results(types))

    def _finish(self, node: OpNode) -> OpNode:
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

    def _admit(self, node: OpNode) -> None:
        """Assumes that a matched op is valid, and that its `Semantics` apply to it."""
        self._examine(node)
        self.path.assume(both(node.valid, node.meant))

    def _examine(self, node: OpNode) -> None:
        name = node.name
        if name in self._program.semantics:
            self._expand(node, self._program.semantics[name])
        elif name in SIGNATURES:
            known = self._program.definitions.get(name)
            for declared in known.attributes if known else ():
                if declared.name not in SIGNATURES[name].attributes:
                    raise Unmodelled(f"'{declared.name}' of '{name}' is not modelled")
            typed = node.matched or signatures.is_well_typed(node, SIGNATURES[name])
            node.valid = typed and signatures.validity(node, SIGNATURES[name])
        elif attribute := constants.value_name(self._program, name):
            self._examine_constant(node, node.slot(attribute).value)
        else:
            raise Unmodelled(f"'{name}' has no semantics")

    def _examine_constant(self, node: OpNode, value: Attr | None) -> None:
        name, types = node.name, [result.type for result in node.results]
        if node.opaque:
            node.expansion = [Edge(type) for type in types]
        elif name == constants.POISON:
            node.valid = len(types) == 1 and not node.operands
        else:
            node.number = number = as_number(value)
            node.valid = not node.operands and types == [number and number.type]
            is_plain = node.valid and constants.gives_its_number(self._program, name)
            if not is_plain and name != "arith.constant":
                raise Unmodelled(f"'{name}' has no semantics for such a value")

    def _expand(self, node: OpNode, semantics: Rule) -> None:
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
            if rule.undoes:
                raise Unmodelled(f"'{rule.name}' may fail after it has begun to build")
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

    def _edit(self, edit: Edit, scope: Scope, root: OpNode) -> _Edit:
        """Notes an edit, or refuses it.

        The refusal cannot wait for `_follow`. A later test might fail only because the
        model lacks this edit, and the case would then be dropped as no match.
        """
        verb = edit.verb
        if verb in ("move_before", "move_after"):
            raise Unmodelled("it moves ops")
        if verb not in ("check_erasable", "erase", "replace", *_SETTERS):
            raise Unmodelled(f"the edit '{verb}' is not modelled")
        op, *given = (self.value(argument, scope) for argument in edit.arguments)
        if verb != "check_erasable":
            if verb != "erase" and op is not root:
                raise Unmodelled("it changes an op other than its root")
            self.editing = True
            self.changed.add((op, given[0] if verb.endswith("_attr") else None))
        return _Edit(verb, op, given)

    def _follow(self, edits: list[_Edit], change: Change) -> None:
        """Applies `edits` to `change`.

        Only the root's results are compared, so another op may be removed only if it is
        dead.
        """
        root = change.root
        edited = OpNode(root.name, root.operands, dict(root.slots), edit_of=root)
        stays = True
        erased: list[OpNode] = []
        for verb, op, given in edits:
            match verb, given:
                case "check_erasable", _:
                    pass
                case _ if op in erased or (op is root and not stays):
                    raise Unmodelled("it edits an op that it has removed")
                case "erase", []:
                    self._need_unused(op, erased, edited if stays else None)
                    erased.append(op)
                    if op is root:
                        stays, change.results = False, [None] * len(root.results)
                case "replace", [values]:
                    values = values.results if isinstance(values, OpNode) else values
                    if len(values) != len(root.results) or any(
                        not isinstance(value, Edge) for value in values
                    ):
                        raise Unmodelled("it replaces a result with several values")
                    stays, change.results = False, list(values)
                case "set_operands", [values]:
                    edited.operands = values
                case "set_attr", [name, value]:
                    if value is not None:
                        edited.slots[name] = Slot(value)
                case "unset_attr", [name]:
                    edited.slots[name] = ABSENT
                case _:
                    raise Unmodelled(f"the edit '{verb}' is not modelled")
        if stays and any(edit.verb in _SETTERS for edit in edits):
            edited.give_results(result.type for result in root.results)
            change.results = list(self._finish(edited).results)
        used = [*(v for node in change.built for v in node.operands)]
        used += [value for value in change.results if value and not stays]
        if root in nodes_behind(used):
            raise Unmodelled("it uses the results of its own root")
        for op in nodes_behind(used):
            if op in erased:
                raise _still_used(op)

    def _need_unused(
        self, op: OpNode, erased: list[OpNode], root: OpNode | None
    ) -> None:
        """`root` is the root as it has been edited so far, or None if it is gone."""
        left = [node for node in self.subject.nodes[1:] if node not in erased]
        left += [root] if root else []
        for result in op.results:
            only_matched = "one" if self.subject.users(result) else "none"
            if result.merged or result.uses != only_matched:
                raise _still_used(op)
            if any(value.actual is result for node in left for value in node.operands):
                raise _still_used(op)

    def _fold(self, change: Change, answers: list[Any]) -> None:
        """Applies a fold. As in the drivers, an answer of the wrong type is ignored."""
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
                # The fold still applies if this result is unused, and the ops that it
                # built stay in any case.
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


def _still_used(op: OpNode) -> Unmodelled:
    return Unmodelled(f"it erases '{op.name}', whose results may be in use")
