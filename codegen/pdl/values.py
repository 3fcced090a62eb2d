"""From the terms of a rule to PDL values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from regraft.codegen.pdl.ops import PDL_TYPES, Handle, PdlOp, flat
from regraft.codegen.pdl.refusals import NoPdlForm, describe
from regraft.dsl.checker.values.groups import Side, has_segments
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import ATTR, OP, TYPE, TYPES, VALUE, VALUES, Kind
from regraft.dsl.model.rules import Bind, MatchedOp, Native, Rule, Same
from regraft.dsl.model.terms import Apply, Call, Const, Term, Var
from regraft.dsl.model.walking import terms_of
from regraft.dsl.opdefs.definitions import OpDef
from regraft.dsl.syntax.tree import Span
from regraft.runtime.functions.registry import Builtin
from regraft.runtime.support.diagnostics import Diagnostic, note

_LEAVES = {
    ATTR: "attribute",
    TYPE: "type",
    TYPES: "types",
    VALUE: "operand",
    VALUES: "operands",
}
_GROUPS = "without segment sizes, PDL gives a range all that is left"


@contextmanager
def located(span: Span) -> Iterator[None]:
    """Give `span` to any NoPdlForm that is raised inside without a place."""
    try:
        yield
    except NoPdlForm as refusal:
        refusal.span = refusal.span or span
        raise


class Values:
    """Makes the PDL value for a term when it is first asked for.

    `late` is true while the rewrite is being translated, and false in the match.
    """

    def __init__(self, rule: Rule, definitions: Mapping[str, OpDef]) -> None:
        self.late = False
        self.warnings: list[Diagnostic] = []
        self.known: dict[Term, Handle] = {}
        self._definitions = definitions
        self._ops = {op.variable: op for op in rule.match.ops}
        conditions = rule.match.conditions
        matched = set(terms.variables(*(t for c in conditions for t in terms_of(c))))
        matched |= self._ops.keys()
        self.computed = {c.variable: c for c in conditions if isinstance(c, Bind)} | {
            step.variable: step
            for step in rule.steps
            if isinstance(step, Bind) and step.variable not in matched
        }
        self._typed: dict[Term, Same] = {}
        for condition in conditions:
            match condition:
                case Same(_, Apply("type" | "types", (Var() as subject,)), shape=True):
                    self._typed[subject] = condition
        self._answers: dict[Term, PdlOp] = {}
        # For each range, how many lists of the match hold it. A range can be split only
        # at the end of a list.
        self._places: Counter[Handle] = Counter()

    def leaf(self, kind: Kind, hint: str = "", literal: str = "") -> Handle:
        late = self.late and bool(literal)
        return PdlOp(_LEAVES[kind.plain], late, literal).define(kind, hint)

    def one(self, term: Term) -> Handle:
        """The single PDL value for `term`."""
        if isinstance(term, Const) and term.kind.plain in (ATTR, TYPE):
            return self.leaf(term.kind, literal=str(term.value))
        if term.kind.plain not in PDL_TYPES:
            raise NoPdlForm(describe(term))
        if not term.kind.element:
            return self._remembered(term)
        parts = flat(self.many(term))
        if self.late and not (len(parts) == 1 and self._is_whole(parts[0])):
            return PdlOp("range", True, operands=parts).define(term.kind)
        if len(parts) != 1:
            raise NoPdlForm("a list in a match")
        if parts[0].op.name == "result" and self._has_one_result(
            parts[0].op.operands[0]
        ):
            return PdlOp("results", False, "", parts[0].op.operands).define(VALUES)
        self._places[parts[0]] += 2
        return parts[0]

    def _is_whole(self, handle: Handle) -> bool:
        """Whether `handle` is a range that will never be split."""
        return bool(handle.kind.element) and self._places[handle] != 1

    def many(self, term: Term) -> list[Handle]:
        """The values and ranges that make up `term`."""
        match term:
            case Apply("list" | "concat", parts):
                return [handle for part in parts for handle in self.many(part)]
            case Apply("only", (inner,)) if self.late and inner.kind == VALUES:
                return self.many(inner)
            case Apply("types", (inner,)):
                return [t for value in self.many(inner) for t in self._types_of(value)]
            case Var() if term in self.computed and term.kind.element:
                with located(self.computed[term].span):
                    return self.many(self.computed[term].value)
        if term.kind.element and term.kind.plain in PDL_TYPES:
            return [self._remembered(term)]
        return [self.one(term)]

    def native(self, name: str, arguments: tuple[Term, ...]) -> PdlOp:
        """Calls a native: as a rewrite if `late` is set, or else as a constraint."""
        kind = "rewrite" if self.late else "constraint"
        handles = [self.one(argument) for argument in arguments]
        return PdlOp(f"apply_native_{kind}", self.late, name, handles)

    def call(
        self, native: Native, arguments: tuple[Term, ...], answer: Var | None
    ) -> PdlOp:
        """A call of `native`, whose results are the items of `answer`."""
        if native.code is not None:
            why = "leave out the body, and register a C++ function of that name"
            raise NoPdlForm(f"the python block of '{native.name}'", why=why)
        if not arguments and not (self.late and native.results):
            raise NoPdlForm(f"the native '{native.name}', with no arguments,")
        for kind in (*(p.kind for p in native.parameters), *native.results):
            if kind.plain not in PDL_TYPES:
                raise NoPdlForm(f"the '{kind}' of the native '{native.name}'")
        if not self.late and OP in (kind.plain for kind in native.results):
            raise NoPdlForm("a native constraint that returns an op")
        made = self.native(native.name, arguments)
        for kind in native.results:
            made.define(kind)
        if answer is not None:
            self._answers[answer] = made
        return made

    def _remembered(self, term: Term) -> Handle:
        if term not in self.known:
            self.known[term] = self._make(term)
        return self.known[term]

    def _make(self, term: Term) -> Handle:
        match term:
            case Var() if term in self.computed:
                with located(self.computed[term].span):
                    handle = self.one(self.computed[term].value)
                handle.hint = handle.hint or term.name * term.named
                return handle
            case Var() if term in self._ops:
                with located(self._ops[term].span):
                    return self._matched(self._ops[term])
            case Var() if not term.kind.optional:
                handle = self.leaf(term.kind, term.name * term.named)
                if same := self._typed.get(term):
                    with located(same.span):
                        handle.op.operands = [self.one(same.pattern)]
                return handle
            case Var():
                raise NoPdlForm("an optional attribute")
            case Apply("item", (answer, Const(int(index)))) if answer in self._answers:
                return self._answers[answer].results[index]
            case Apply("type", (inner,)):
                return self._types_of(self.one(inner))[0]
            case Apply("segment_sizes", sizes) if all(
                isinstance(s, Const) for s in sizes
            ):
                listed = ", ".join(str(s.value) for s in sizes if isinstance(s, Const))
                return self.leaf(ATTR, literal=f"array<i32: {listed}>")
            case Call(Builtin(python="present"), (inner,)):
                return self.one(inner)
        if owner := terms.result_owner(term):
            return self._results(term, owner)
        match term:
            case Apply("only", (items,)):
                return self._item(self.many(items), 0, alone=True)
            case Apply("item", (items, Const(int(index)))) | Call(
                Builtin(python="at"), (items, Const(int(index)))
            ) if (index >= 0):
                return self._item(self.many(items), index)
        raise NoPdlForm(describe(term))

    def definition(self, names: tuple[str, ...]) -> OpDef | None:
        return self._definitions.get(names[0]) if len(names) == 1 else None

    def _has_one_result(self, op: Handle) -> bool:
        definition = self.definition((op.op.detail,))
        return definition is not None and definition.has_one_result

    def _matched(self, op: MatchedOp) -> Handle:
        if op.is_constant:
            raise NoPdlForm("'constant'")
        if op.commuted:
            raise NoPdlForm("'commutative'", why="write a rule for each order")
        if len(op.names) > 1:
            raise NoPdlForm("a choice of ops", why="a table makes a rule for each")
        made = PdlOp("operation", False, "".join(op.names))
        handle = made.define(OP, op.variable.name)
        made.operands = self._side(op, op.operands, VALUES)
        for entry in op.attributes:
            if entry.value is None or entry.optional:
                how = "an optional" if entry.optional else "'not' on an"
                raise NoPdlForm(f"{how} attribute")
            made.attributes[entry.name] = self.one(entry.value)
        if op.results is None and self._has_one_result(handle):
            made.types = [self.leaf(TYPE)]
        else:
            made.types = self._side(op, op.results, TYPES)
        return handle

    def _side(
        self, op: MatchedOp, items: tuple[Term, ...] | None, kind: Kind
    ) -> list[Handle]:
        """The operands of `op`, or if `kind` is that of types, its result types."""
        definition = self.definition(op.names)
        side: Side = "operands" if kind == VALUES else "results"
        segments = definition is not None and has_segments(definition, side)
        if items is None:
            groups = [[self.leaf(kind)]]
        else:
            groups = [flat(self.many(item)) for item in items]
        handles = [handle for group in groups for handle in group]
        ranges = [handle for handle in handles if handle.kind.element]
        if segments and ranges and any(len(group) != 1 for group in groups):
            raise NoPdlForm("a list as a group, beside a range,")
        if not segments and ranges and ranges[0] in handles[:-1]:
            if definition:
                raise NoPdlForm("a range that is not last", why=_GROUPS)
            # The op may have segment sizes, which MLIR will know.
            message = "in PDL, a range that is not last needs an op with segment sizes"
            self.warnings.append(
                Diagnostic("warning", message, op.span.place, (note(_GROUPS),))
            )
        for handle in ranges:
            self._places[handle] += 1 if not segments and handle is handles[-1] else 2
        return handles

    def _results(self, term: Term, owner: Term) -> Handle:
        """The value for `term`, which selects results of the op `owner`."""
        op = self.one(owner)
        definition = self.definition(owner.kind.ops)
        segments = bool(definition and definition.result_segments)
        name, index = "results", None
        picked = term
        if isinstance(term, Apply) and term.primitive == "only":
            picked = term.arguments[0]
        match picked:
            case Apply("results"):
                if picked is not term:
                    self.count_results(op, 1)
                    name, index = "result", 0
            case Apply("item", (Apply("results"), Const(int(at)))) if at >= 0:
                name, index = "result", at
            case Apply("item", (Apply("results"), Const(int(at)))) if (
                definition and segments
            ):
                index = len(definition.results) + at
            case Apply("slice", (Apply("results"), Const(at), Const(stop))) if (
                segments or stop is None
            ):
                index = at if isinstance(at, int) else 0
            case Apply("item", (Call(), Const(int(at)))) | Apply(
                "item", (Apply("item", (Call(), Const(int(at)))), _)
            ) if segments:
                index = at
            case _:
                raise NoPdlForm("this group of results", why=_GROUPS)
        detail = "" if index is None else str(index)
        return PdlOp(name, op.op.late, detail, [op]).define(term.kind)

    def count_results(self, op: Handle, count: int) -> None:
        """Require `op` to have `count` results, if PDL can express that."""
        types = flat(op.op.types)
        if types and self._can_split(types[-1]) and len(types) - 1 <= count:
            types[-1].parts = [self.leaf(TYPE) for _ in range(count - len(types) + 1)]

    def _can_split(self, handle: Handle) -> bool:
        plain = handle.op.name in ("operands", "types") and not handle.op.operands
        return plain and self._places[handle] == 1

    def _item(self, handles: list[Handle], index: int, alone: bool = False) -> Handle:
        """Element `index` of `handles`. A range at the end is split to reach it."""
        parts = flat(handles)
        fixed = next((i for i, h in enumerate(parts) if h.kind.element), len(parts))
        if index < fixed:
            return parts[index]
        if fixed == len(parts) - 1:
            last = parts[-1]
            if last.op.name == "results" and not last.op.detail:
                op = last.op
                return PdlOp("result", op.late, str(index - fixed), op.operands).define(
                    VALUE
                )
            if last.kind.element and self._can_split(last):
                last.parts = [
                    self.leaf(last.kind.element) for _ in range(fixed, index + 1)
                ]
                if not alone:
                    last.parts.append(self.leaf(last.kind, last.hint))
                    self._places[last.parts[-1]] = 1
                return last.parts[index - fixed]
        raise NoPdlForm("taking one element of this range")

    def _types_of(self, handle: Handle) -> list[Handle]:
        """The type of a value or an attribute, or the types of a range."""
        if handle.parts is not None:
            return [type for part in handle.parts for type in self._types_of(part)]
        op = handle.op
        if op.name in ("operand", "operands", "attribute") and not op.detail:
            op.operands = op.operands or [
                self.leaf(TYPES if handle.kind.element else TYPE)
            ]
            self._places[op.operands[0]] += 2
            return op.operands
        if op.name in ("result", "results") and op.operands[0].op.name == "operation":
            types = op.operands[0].op.types
            if op.name == "result":
                return [self._item(types, int(op.detail))]
            if not op.detail:
                return types
        raise NoPdlForm("the type of this value", why="name it in the match")
