"""What all the declarations of one rule file share while they are checked."""

from __future__ import annotations

from dataclasses import dataclass, field

from regraft.dsl.checker.state.host import Host
from regraft.dsl.checker.state.op_table import OpTable
from regraft.dsl.checker.state.report import Report, refuse
from regraft.dsl.checker.state.scope import Scope
from regraft.dsl.model.rules import (
    Function,
    Native,
)
from regraft.dsl.opdefs.enums import EnumDef
from regraft.dsl.syntax import tree
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.support.diagnostics import Diagnostic, Source


@dataclass
class Unit:
    report: Report
    ops: OpTable
    scope: Scope
    to_run: bool
    host: Host
    # The dialects that have a materializer.
    materialized: set[str] = field(default_factory=set)
    ods: dict[str, Function | Native] = field(default_factory=dict)
    natives: dict[tree.Span, Native] = field(default_factory=dict)
    # How many terms a call of each function evaluates, its own calls included.
    weights: dict[object, int] = field(default_factory=dict)
    # Where the helpers that call themselves are written.
    recursive: set[tree.Span] = field(default_factory=set)
    # The functions whose steps are being checked, from the outermost.
    compiling: list[Function] = field(default_factory=list)
    # For each `case<...>` in an attribute's value, the enums that its ops give it.
    expected_enums: dict[tree.Span, list[EnumDef]] = field(default_factory=dict)
    depth: int = 0
    # Whether the file has any rules of a conversion.
    lowers: bool = False
    # For each type that is declared `shaped`, where its shape and its element are.
    shaped: dict[str, Attribute] = field(default_factory=dict)
    # The rule files that are not of `std/`. Only their calls see `shaped`.
    own_sources: set[Source] = field(default_factory=set)

    def cannot_run(
        self, span: tree.Span, code: str, message: str, *notes: Diagnostic
    ) -> None:
        """Report valid PDLL that has no meaning here: an error only if it is to run."""
        if self.to_run:
            self.report.record(refuse(span, message, *notes))
        else:
            self.report.warn(span, code, message, *notes)
