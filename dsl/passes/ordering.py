"""Puts what a rule requires into an order in which every variable is bound before use.

From the root it follows operands up to their producers, which costs nothing. Then it
runs the author's conditions in the order written. Only when those lack a variable does
it search, through the users of a bound value.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from regraft.dsl.model import terms
from regraft.dsl.model.kinds import INT, OP, VALUE, VALUES, list_of
from regraft.dsl.model.rules import (
    Bind,
    Condition,
    Match,
    MatchedOp,
    Same,
    Search,
    Step,
    Test,
)
from regraft.dsl.model.terms import Apply, Comprehension, Const, Term, Var
from regraft.dsl.model.walking import terms_of
from regraft.dsl.opdefs.definitions import OpDef
from regraft.dsl.wording import excerpt


class Scheduler:
    """Collects the `steps` for a match, given variables that are `bound` already.

    With `through_casts`, it looks past the casts of a conversion at what they stand for.
    """

    def __init__(
        self,
        match: Match,
        given: Iterable[Var],
        definitions: Mapping[str, OpDef],
        through_casts: bool = False,
    ) -> None:
        self._through_casts = through_casts
        self.steps: list[Step] = []
        self.bound: set[Var] = set()
        self._ops = {op.variable: op for op in match.ops}
        self._definitions = definitions
        self._pending: list[tuple[Condition, list[frozenset[Var]]]] = []
        self._passed: set[Term] = set()
        # For each list whose length was tested: the least that it can be.
        self._least: dict[Term, int] = {}
        for variable in given:
            self._arrive(variable)
        self.add(match.conditions)

    def add(self, conditions: Iterable[Condition]) -> None:
        """Schedule as many of `conditions` as can be, after all earlier ones."""
        for condition in conditions:
            self._defer(condition)
        while self._run_ready() or self._search_users() or self._run_ready(skip=True):
            pass

    def _defer(self, condition: Condition) -> None:
        needs = [frozenset(terms.variables(term)) for term in terms_of(condition)]
        self._pending.append((condition, needs))

    def _run_ready(self, skip: bool = False) -> bool:
        """Run one condition: a test of shape, else the author's next.

        A search for the order of two operands is of shape, but waits for other tests.
        """
        chosen = search = None
        blocked = False
        for index, (condition, needs) in enumerate(self._pending):
            ready = self._is_ready(condition, needs)
            if isinstance(condition, Test | Same) and condition.shape:
                if ready:
                    chosen = index
                    break
            elif isinstance(condition, Search) and condition.variable not in self._ops:
                search = index if ready and search is None else search
            elif ready and not blocked and chosen is None:
                chosen = index
            elif not skip:
                blocked = True
        chosen = search if chosen is None else chosen
        if chosen is None:
            return False
        self._run(self._pending.pop(chosen)[0])
        return True

    def _is_ready(self, condition: Condition, needs: list[frozenset[Var]]) -> bool:
        known = [need <= self.bound for need in needs]
        if not isinstance(condition, Same):
            return known[0]
        if known[0]:
            return known[1] or self._can_bind(condition.pattern)
        return known[1] and not condition.shape and self._can_bind(condition.actual)

    def _is_known(self, term: Term) -> bool:
        return self.bound.issuperset(terms.variables(term))

    def _can_bind(self, pattern: Term) -> bool:
        """Whether knowing what `pattern` equals would bind one of its variables."""
        match pattern:
            case Var():
                return pattern not in self.bound and not self._is_computed(pattern)
            case Apply("list" | "only", items):
                return any(map(self._can_bind, items))
        owner = terms.result_owner(pattern)
        return isinstance(owner, Var) and self._can_bind(owner)

    def _is_computed(self, variable: Var) -> bool:
        return any(
            isinstance(condition, Bind) and condition.variable is variable
            for condition, _ in self._pending
        )

    def _run(self, condition: Condition) -> None:
        match condition:
            case Test():
                self._test(condition)
            case Same() if self._is_known(condition.actual):
                self._unify(condition)
            case Same(pattern, actual):
                self._unify(replace(condition, pattern=actual, actual=pattern))
            case Search(variable, items, text, span) if variable in self.bound:
                self._test(Test(terms.test("among", variable, items), text, span))
            case Bind(variable) | Search(variable):
                self.steps.append(condition)
                self._arrive(variable)

    def _arrive(self, variable: Var) -> None:
        self.bound.add(variable)
        op = self._ops.get(variable)
        if op and op.names:
            named = terms.has_name(variable, op.names)
            self._test(Test(named, f"the op is {op.label}", op.span, variable, True))

    def _test(self, test: Test) -> None:
        """Add `test`, unless earlier ones imply it."""
        match test.condition:
            case Apply("==", (left, right)) if left == right and test.shape:
                return
            case Apply(">=", (Const(int(size)), Const(int(least)))) if size >= least:
                return
            case Apply("==" | ">=" as how, (Apply("len", (items,)), Const(int(size)))):
                if how == ">=" and self._least.get(items, 0) >= size:
                    return
                self._least[items] = size
        if not (test.shape and test.condition in self._passed):
            self._passed.add(test.condition)
            self.steps.append(test)

    def _unify(self, same: Same) -> None:
        pattern, actual, text, span = same.pattern, same.actual, same.text, same.span
        items = terms.elements(pattern)
        if items is not None:
            size = terms.length(actual)
            fits = terms.test("==", size, terms.integer(len(items)))
            self._test(Test(fits, f"{text}: there are {len(items)}", span, size, True))
            for index, part in enumerate(items):
                self._unify(
                    replace(same, pattern=part, actual=terms.item(actual, index))
                )
        elif self._is_known(pattern):
            equal = terms.test("==", self._seen(actual), self._seen(pattern))
            found = () if terms.can_fail(actual) else actual
            wanted = excerpt(span.text)
            if isinstance(pattern, Var) and pattern.named:
                wanted = pattern.name
            self._test(Test(equal, f"{text} is {wanted}", span, found, True))
        elif not self._can_bind(pattern):
            self._defer(same)
        elif isinstance(pattern, Var):
            self.steps.append(Bind(pattern, actual, text, span))
            if actual.kind.optional and not pattern.kind.optional:
                there = terms.test("is_present", pattern)
                self._test(Test(there, f"{text} is there", span, shape=True))
            self._arrive(pattern)
        elif isinstance(pattern, Apply) and pattern.primitive == "only":
            whole = terms.make_list(actual.kind, actual)
            self._unify(replace(same, pattern=pattern.arguments[0], actual=whole))
        else:
            self._find_producer(same)

    def _seen(self, values: Term) -> Term:
        if not self._through_casts or values.kind not in (VALUE, VALUES):
            return values
        if values.kind == VALUE:
            return Apply("uncast", (values,), VALUE)
        each = Var("value", VALUE, terms.variables(values)[0].span)
        return Comprehension(each, (self._seen(each), values, terms.TRUE), VALUES)

    def _find_producer(self, same: Same) -> None:
        """Bind the op that `same.pattern` takes results of."""
        actual, text, span = same.actual, same.text, same.span
        variable = terms.result_owner(same.pattern)
        assert isinstance(variable, Var)
        op = self._ops[variable]
        if terms.can_fail(actual):
            held = Var("values" if actual.kind.element else "value", actual.kind, span)
            self._run(Bind(held, actual, text, span))
            actual = held
        value = actual
        if actual.kind != VALUE:
            size = terms.length(actual)
            some = terms.test(">=", size, terms.integer(1))
            self._test(Test(some, f"{text}: there is one at least", span, size, True))
            value = terms.item(actual, 0)
        producer, value = self._producer(value, op, same)
        self.steps.append(Bind(variable, producer, text, span))
        self.bound.add(variable)
        found = terms.test("is_present", variable)
        if op.names:
            found = terms.test("and", found, terms.has_name(variable, op.names))
        elif self._through_casts:
            found = terms.test("and", found, _is_not_our_cast(variable, value))
        source = op.label if op.names else "an op"
        self._test(Test(found, f"{text} comes from {source}", op.span, value, True))
        match same.pattern:
            case Apply("item", (Apply("results") as all, Const(int(at)))) if at >= 0:
                self._least[all] = at + 1
                if at or not self._has_one_result(op):
                    position = Apply("position", (value,), INT)
                    right = terms.test("==", position, terms.integer(at))
                    words = f"{text} is result {at} of its op"
                    self._test(Test(right, words, span, position, True))
            case _:
                self._defer(replace(same, actual=actual))

    def _producer(self, value: Term, op: MatchedOp, same: Same) -> tuple[Term, Term]:
        """The producer of `value` that is to match `op`, and which of its results that is.

        `op<>` and `constant(...)` do not say whether they expect converted types, so they
        pass no cast. A constant that is named may be the original or what that became, so
        the original is tried first.
        """
        if not self._through_casts or not op.names or op.is_constant:
            return terms.producer(value), value
        visible = Apply("visible", (value,), VALUE)
        known = [self._definitions.get(name) for name in op.names]
        if op.operands or all(d and "constant" not in d.traits for d in known):
            return terms.producer(visible), visible
        near = Var("producer", op.variable.kind, same.span)
        self.steps.append(Bind(near, terms.producer(value), same.text, same.span))
        there = terms.test("is_present", near)
        fits = terms.test("and", there, terms.has_name(near, op.names))
        behind = terms.producer(visible)
        producer = Apply("if", (fits, near, behind), behind.kind)
        return producer, Apply("if", (fits, value, visible), VALUE)

    def _has_one_result(self, op: MatchedOp) -> bool:
        known = [self._definitions.get(name) for name in op.names]
        return bool(known) and all(d and d.has_one_result for d in known)

    def _search_users(self) -> bool:
        """Look for an op among the users of one of its operands."""
        searched = {c.variable for c, _ in self._pending if isinstance(c, Search)}
        for op in self._ops.values():
            if op.variable in self.bound:
                continue
            if op.variable in searched and self._run_ready(skip=True):
                return True
            known = [value for value in op.operands or () if self._is_known(value)]
            if not known:
                continue
            value = min(known, key=lambda value: value.kind != VALUE)
            if value.kind != VALUE:
                value = terms.checked("at", VALUE, value, terms.integer(0))
            users = Apply("users", (value,), list_of(OP))
            text = f"{op.label} is among the users of its operand"
            self._run(Search(op.variable, users, text, op.span))
            return True
        return False


def _is_not_our_cast(op: Var, result: Term) -> Term:
    """A test that keeps `op<>` from matching a cast that the driver built."""
    cast = terms.has_name(op, ("builtin.unrealized_conversion_cast",))
    own = terms.test("==", Apply("uncast", (result,), VALUE), result)
    return terms.test("or", terms.test("not", cast), own)
