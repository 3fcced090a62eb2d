"""Spans, and the nodes that stand inside a body: expressions and statements."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from regraft.runtime.support.diagnostics import Place, Source


class Span(NamedTuple):
    """The characters `start:end` of a rule file."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def place(self) -> Place:
        return self.source.place(self.start, self.end - self.start)


@dataclass(frozen=True)
class Node:
    span: Span


@dataclass(frozen=True)
class Name(Node):
    """An identifier, a dotted op name, or an attribute's name without its quotes."""

    text: str


@dataclass(frozen=True)
class Constraint(Node):
    """`Value`, `Value<t>`, `Op<a.x | a.y>`, `List<Int>`, or the name of a helper."""

    name: Name
    type: Expr | None = None
    ops: tuple[Name, ...] = ()
    element: Constraint | None = None
    # The element of a list may be a tuple, as in `List<(Value, Int)>`. Its name is empty.
    parts: tuple[Constraint, ...] = ()


@dataclass(frozen=True)
class Declare(Node):
    """`x: Value` or `_: [A, B]`, inside an expression."""

    name: Name
    constraints: tuple[Constraint | Helper, ...]


@dataclass(frozen=True)
class Scalar(Node):
    """A number, or a string with its escapes resolved."""

    value: int | float | str


@dataclass(frozen=True)
class Case(Node):
    """`case<slt>`, `case<nsw | nuw>` or `case<arith.CmpIPredicate.slt>`.

    A name that is written in quotes keeps them.
    """

    names: tuple[Name, ...]


@dataclass(frozen=True)
class MlirLiteral(Node):
    """`attr<"...">` or `type<"...">`, with the string's escapes resolved."""

    kind: Literal["attr", "type"]
    text: str


@dataclass(frozen=True)
class AttributeEntry(Node):
    """`name`, `name = value`, `name? = value`, `not name` or `..value`.

    The name of the last, which spreads a dictionary, is the two dots.
    """

    name: Name
    value: Expr | None = None
    mode: Literal["present", "optional", "absent", "spread"] = "present"


@dataclass(frozen=True)
class OpExpr(Node):
    """`op<names>(operands) {attributes} regions(...) successors(...) -> (results)`.

    A list that was not written is None. `op<>` has no names.
    """

    names: tuple[Name, ...]
    operands: tuple[Expr, ...] | None = None
    attributes: tuple[AttributeEntry, ...] = ()
    regions: tuple[Expr, ...] | None = None
    successors: tuple[Expr, ...] | None = None
    results: tuple[Expr, ...] | None = None


@dataclass(frozen=True)
class Call(Node):
    """`callee(arguments)`. Only `constant<dialect>(...)` has a `dialect`."""

    callee: Expr
    arguments: tuple[Expr, ...]
    dialect: Name | None = None


@dataclass(frozen=True)
class Member(Node):
    """`base.name` or `base.0`."""

    base: Expr
    name: Name


@dataclass(frozen=True)
class Index(Node):
    base: Expr
    index: Expr


@dataclass(frozen=True)
class Slice(Node):
    base: Expr
    start: Expr | None
    stop: Expr | None


@dataclass(frozen=True)
class TupleExpr(Node):
    """Anything in parentheses: `()`, `(a)`, `(first = a, b)`.

    `labels` has one entry for each element, whether or not it is labelled.
    """

    elements: tuple[Expr, ...]
    labels: tuple[Name | None, ...]


@dataclass(frozen=True)
class ListExpr(Node):
    elements: tuple[Expr, ...]


@dataclass(frozen=True)
class Unpack(Node):
    """`(a, b)` where names are given to the parts of a tuple."""

    parts: tuple[Name | Unpack, ...]


@dataclass(frozen=True)
class ForClause(Node):
    """`for target in items if condition`, in a comprehension."""

    target: Name | Unpack
    items: Expr
    condition: Expr | None = None


@dataclass(frozen=True)
class Comprehension(Node):
    """`[element for x in xs for y in ys]`. The last clause is the innermost loop."""

    element: Expr
    clauses: tuple[ForClause, ...]


@dataclass(frozen=True)
class Unary(Node):
    operator: Literal["-", "~", "not"]
    operand: Expr


@dataclass(frozen=True)
class Binary(Node):
    """An arithmetic or bitwise operator. Runs of them nest to the left."""

    operator: str
    left: Expr
    right: Expr


@dataclass(frozen=True)
class Comparison(Node):
    """`a < b`, or a chain such as `a < b <= c`."""

    operators: tuple[str, ...]
    operands: tuple[Expr, ...]


@dataclass(frozen=True)
class Logical(Node):
    """A whole run of `and`, or of `or`."""

    operator: Literal["and", "or"]
    operands: tuple[Expr, ...]


@dataclass(frozen=True)
class Conditional(Node):
    """`then if condition else otherwise`."""

    then: Expr
    condition: Expr
    otherwise: Expr


@dataclass(frozen=True)
class Let(Node):
    """`let name: constraints = value;`, or if it is `mutable`, `var ...`."""

    name: Name
    constraints: tuple[Constraint | Helper, ...]
    value: Expr | None
    mutable: bool = False


@dataclass(frozen=True)
class LetParts(Node):
    """`let (a, b) = value;`"""

    target: Unpack
    value: Expr


@dataclass(frozen=True)
class Assign(Node):
    """`target = value;`"""

    target: Name
    value: Expr


@dataclass(frozen=True)
class If(Node):
    condition: Expr
    then: Body
    otherwise: Body | If | None = None


@dataclass(frozen=True)
class For(Node):
    """`for target in items if condition { body }`"""

    target: Name | Unpack
    items: Expr
    body: Body
    condition: Expr | None = None


@dataclass(frozen=True)
class At(Node):
    """`before op { ... }`, `after op`, `at start of block` or `at end of block`."""

    place: Literal["before", "after", "start", "end"]
    anchor: Expr
    body: Body


@dataclass(frozen=True)
class Label(Node):
    """`^name(parameters):`, which starts a block of a new region."""

    name: Name | None
    parameters: tuple[Parameter, ...]


@dataclass(frozen=True)
class NewRegion(Node):
    """`{ ... }` among the regions of a built op."""

    items: tuple[Label | Statement, ...]


@dataclass(frozen=True)
class Evaluate(Node):
    """An expression as a statement. That includes a helper defined inside a body."""

    value: Expr


@dataclass(frozen=True)
class Where(Node):
    condition: Expr


@dataclass(frozen=True)
class Is(Node):
    """`subject is pattern;`"""

    subject: Expr
    pattern: Expr


@dataclass(frozen=True)
class In(Node):
    """`pattern in region;`"""

    pattern: Expr
    region: Expr


@dataclass(frozen=True)
class Return(Node):
    value: Expr


@dataclass(frozen=True)
class Erase(Node):
    target: Expr


@dataclass(frozen=True)
class Replace(Node):
    """`replace target with value;`. Several values arrive as one `TupleExpr`.

    `except exceptions` or `where condition` may follow, to pick among a value's users.
    """

    target: Expr
    value: Expr
    exceptions: Expr | None = None
    condition: Expr | None = None


@dataclass(frozen=True)
class Rewrite(Node):
    """`rewrite target with { body };`"""

    target: Expr
    body: tuple[Statement, ...]


@dataclass(frozen=True)
class FoldTo(Node):
    """`fold target to value;`, or `fold target to value with { body };`"""

    target: Expr
    value: Expr
    body: tuple[Statement, ...] = ()


@dataclass(frozen=True)
class Set(Node):
    """`set target(operands) {attributes};`, with either part or both."""

    target: Expr
    operands: tuple[Expr, ...] | None
    attributes: tuple[AttributeEntry, ...]


@dataclass(frozen=True)
class Unset(Node):
    target: Expr
    names: tuple[Name, ...]


@dataclass(frozen=True)
class Move(Node):
    target: Expr
    side: Literal["before", "after"]
    anchor: Expr


@dataclass(frozen=True)
class Inline(Node):
    """`inline region before anchor with arguments`, as a statement or an expression."""

    region: Expr
    anchor: Expr | None
    arguments: Expr | None = None


@dataclass(frozen=True)
class Body(Node):
    """`{ statements }`, or with `arrow`, the one statement after `=>`."""

    statements: tuple[Statement, ...]
    arrow: bool = False


@dataclass(frozen=True)
class Code(Node):
    """`[{ C++ }]` or `python [{ ... }]`. The span is that of the text in the brackets."""

    language: Literal["c++", "python"]


@dataclass(frozen=True)
class Parameter(Node):
    """`name: constraint`. A result may have no name."""

    name: Name | None
    constraint: Constraint | Helper | HelperType
    consumes: bool = False


@dataclass(frozen=True)
class HelperType(Node):
    """`Rewrite(Value) -> Op`, for a parameter that takes a helper."""

    kind: Literal["Constraint", "Rewrite", "Function"]
    parameters: tuple[Parameter, ...]
    results: tuple[Parameter, ...] | None


@dataclass(frozen=True)
class Helper(Node):
    """A callable. `results` is None without `->`. `body` is None for a bodiless native.

    A `Materializer` is named after its dialect, and a `materialize` rule is named
    `source` or `target`.
    """

    kind: Literal["Constraint", "Rewrite", "Function", "Materializer", "materialize"]
    name: Name | None
    parameters: tuple[Parameter, ...]
    results: tuple[Parameter, ...] | None
    body: Body | Code | None
    doc: str = ""


@dataclass(frozen=True)
class Option(Node):
    """One item after `with`: `recursion`, `benefit(2)`, `pure`."""

    name: Name
    arguments: tuple[Expr, ...] | None = None


@dataclass(frozen=True)
class Find(Node):
    """`find pattern in handle where condition`"""

    pattern: Expr
    handle: Expr
    condition: Expr | None


@dataclass(frozen=True)
class ApplyRules(Node):
    """`apply group to handle with options;`"""

    group: Name
    handle: Expr
    options: tuple[Option, ...]


@dataclass(frozen=True)
class ForEach(Node):
    variable: Name
    handle: Expr
    body: Body


@dataclass(frozen=True)
class Try(Node):
    body: Body
    otherwise: Body | None


Expr = (
    Name
    | Declare
    | Scalar
    | MlirLiteral
    | Case
    | OpExpr
    | Call
    | Member
    | Index
    | Slice
    | TupleExpr
    | ListExpr
    | Comprehension
    | Unary
    | Binary
    | Comparison
    | Logical
    | Conditional
    | Helper
    | Find
    | Inline
    | NewRegion
)
Statement = (
    Let
    | LetParts
    | Assign
    | If
    | For
    | At
    | Evaluate
    | Where
    | Is
    | In
    | Return
    | Erase
    | Replace
    | Rewrite
    | FoldTo
    | Set
    | Unset
    | Move
    | Inline
    | ApplyRules
    | ForEach
    | Try
)


def walk(node: Node) -> Iterator[Node]:
    """`node` and all the nodes inside it, parents first."""
    pending: list[object] = [node]
    while pending:
        found = pending.pop()
        if isinstance(found, Node):
            yield found
            pending += reversed(vars(found).values())
        elif type(found) is tuple:
            pending += reversed(found)


def names_in(node: Node) -> list[str]:
    return [found.text for found in walk(node) if isinstance(found, Name)]


def names_given(target: Name | Unpack) -> list[Name]:
    return [found for found in walk(target) if isinstance(found, Name)]
