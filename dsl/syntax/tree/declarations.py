"""The nodes that stand at the top of a file or of a group."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from regraft.dsl.syntax.tree.bodies import (
    Body,
    Code,
    Expr,
    Helper,
    Name,
    Node,
    Option,
    Parameter,
)


@dataclass(frozen=True)
class Rule(Node):
    """A `Pattern` or a `Fold`. `doc` is the `///` comment above it, without slashes."""

    kind: Literal["Pattern", "Fold"]
    name: Name | None
    options: tuple[Option, ...]
    body: Body
    doc: str = ""


@dataclass(frozen=True)
class Field(Node):
    """A part of an op definition: `name`, `name?: Value` or `name: Type = default`."""

    name: Name
    optional: bool = False
    kind: Name | None = None
    default: Expr | None = None


@dataclass(frozen=True)
class OpDeclaration(Node):
    name: Name
    operands: tuple[Field, ...]
    attributes: tuple[Field, ...]
    regions: tuple[Field, ...]
    successors: tuple[Field, ...]
    results: tuple[Field, ...]
    traits: tuple[Option, ...]
    doc: str = ""


@dataclass(frozen=True)
class Definition(Node):
    """An `Enum`, `Trait`, `Interface`, `Predicate` or `Dialect` declaration.

    They share one grammar, and the checker refuses the parts that a kind does not have.
    """

    kind: str
    name: Name
    parameters: tuple[Field, ...]
    cases: tuple[Field, ...]
    options: tuple[Option, ...]
    text: Name | None
    doc: str = ""


@dataclass(frozen=True)
class Include(Node):
    path: str


@dataclass(frozen=True)
class ImportDialect(Node):
    """`import dialect arith;`, or with `quoted`, `import dialect "module:Name";`"""

    name: str
    quoted: bool


@dataclass(frozen=True)
class Table(Node):
    """`for (A, B) in [(a.x, b.x), ...] { declarations }`, or `for A in [a.x, ...]`."""

    variables: tuple[Name, ...]
    rows: tuple[tuple[Name, ...], ...]
    declarations: tuple[Declaration, ...]


@dataclass(frozen=True)
class Group(Node):
    """`Rules Name { declarations }`"""

    name: Name
    declarations: tuple[Declaration, ...]
    doc: str = ""


@dataclass(frozen=True)
class Use(Node):
    name: Name


@dataclass(frozen=True)
class Legality(Node):
    """`legal subject where condition;`, or with `dialects`, `legal dialect a, b;`"""

    legal: bool
    recursive: bool
    dialects: tuple[Name, ...]
    subject: Expr | None
    condition: Expr | None
    doc: str = ""


@dataclass(frozen=True)
class Conversion(Node):
    """`convert subject where condition to value;`"""

    subject: Expr
    condition: Expr | None
    value: Expr
    doc: str = ""


@dataclass(frozen=True)
class Retype(Node):
    subject: Expr
    doc: str = ""


@dataclass(frozen=True)
class Shaped(Node):
    """`shaped dialect.name with shape(0), element(1);`"""

    name: Name
    options: tuple[Option, ...]


@dataclass(frozen=True)
class Transform(Node):
    """A `TransformOp`. `body` is None for a native that is only declared."""

    name: Name
    parameters: tuple[Parameter, ...]
    results: tuple[Parameter, ...]
    options: tuple[Option, ...]
    body: Body | Code | None
    doc: str = ""


@dataclass(frozen=True)
class Test(Node):
    """A test. The span of each text includes its quotes.

    A text in triple quotes has no escapes.
    """

    name: Name
    options: tuple[Option, ...]
    input: Name
    outcome: Literal["output", "error", "unchanged"] | None
    expected: Name | None
    doc: str = ""


@dataclass(frozen=True)
class Semantics(Node):
    """`Semantics subject => value;`, or with a body that ends in `return`."""

    subject: Expr
    body: Body
    doc: str = ""


@dataclass(frozen=True)
class File(Node):
    declarations: tuple[Declaration, ...]


Declaration = (
    Include
    | ImportDialect
    | OpDeclaration
    | Definition
    | Helper
    | Rule
    | Table
    | Group
    | Use
    | Legality
    | Conversion
    | Retype
    | Shaped
    | Transform
    | Test
    | Semantics
)
