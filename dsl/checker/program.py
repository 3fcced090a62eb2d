"""Checks a whole rule file."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from regraft.dsl import tree
from regraft.dsl.checker import calls, helpers, op_declarations, rules
from regraft.dsl.checker.context import Body, Unit
from regraft.dsl.checker.includes import Finder
from regraft.dsl.checker.loading import GroupDraft, Loader, Placed
from regraft.dsl.checker.op_table import OpTable
from regraft.dsl.checker.report import Report, refuse
from regraft.dsl.checker.scope import Helper, Scope
from regraft.dsl.definitions import OpDef
from regraft.dsl.model import Program, Rule, RuleGroup
from regraft.dsl.nesting import room_to_recurse
from regraft.runtime.collector import paused_collector
from regraft.runtime.diagnostics import Source, did_you_mean


def check(
    source: Source,
    *,
    include_dirs: Sequence[str] = (),
    tblgen: str | None = None,
    to_run: bool = False,
) -> Program:
    """The sound rules of `source`, and a diagnostic for every fault.

    With `to_run`, valid PDLL that only C++ could run is an error and not a warning.
    """
    report = Report()
    imported = Scope(calls.builtin_scope(), local=False)
    unit = Unit(report, OpTable(report), Scope(imported, local=False), to_run)
    loader = Loader(unit, Finder(source.name, include_dirs), tblgen)
    checker = _Checker(loader)
    with room_to_recurse(), paused_collector():
        loader.load(source)
        checker.check_all()
    files = tuple(loader.finder.files)
    return Program(
        source,
        tuple(checker.group(name, draft) for name, draft in loader.groups.items()),
        tuple(checker.materializers),
        unit.ops.merged,
        report.in_order(list(files)),
        files,
        tuple(loader.finder.absent),
        loader.labels,
        loader.cacheable,
    )


class _Checker:
    def __init__(self, loader: Loader) -> None:
        self.materializers: list[Rule] = []
        self._loader = loader
        self._unit = loader.unit
        self._rules: dict[Placed, Rule] = {}
        self._taken: dict[str, int] = {}

    def check_all(self) -> None:
        for placed in self._loader.placed:
            if isinstance(placed.node, tree.Rule) and placed.node.name:
                self._taken[placed.node.name.text] = 1
        for placed in self._loader.placed:
            with self._unit.report.recovering():
                self._check(placed)
        self._warn_of_idle_options()

    def _warn_of_idle_options(self) -> None:
        """In a table, `commutative` is of use if it is for any row."""
        commuting = {
            rule.span
            for rule in self._rules.values()
            if any(op.commuted for op in rule.match.ops)
        }
        for placed in self._rules:
            assert isinstance(placed.node, tree.Rule)
            for option in placed.node.options:
                if (
                    option.name.text == "commutative"
                    and placed.node.span not in commuting
                ):
                    message = "no op that this rule matches is known to be commutative"
                    self._unit.report.warn(option.span, "nothing-commutes", message)

    def _check(self, placed: Placed) -> None:
        body = Body(self._unit, Scope(placed.scope), "match", placed.order)
        match placed.node, placed.made:
            case tree.Rule() as node, _:
                name = partial(self._name, node.name, placed.row)
                self._rules[placed] = rules.check_rule(body, node, name)
            case (
                tree.Helper(kind="Materializer", name=tree.Name() as dialect) as node,
                _,
            ):
                title = self._name(None, "", f"Materialize{dialect.text.capitalize()}")
                self.materializers.append(rules.check_materializer(body, node, title))
            case node, Helper() as helper:
                helpers.check_alone(self._unit, helper, node.span)
            case node, OpDef() as definition:
                body.section = "function"
                op_declarations.check_result_types(body, definition, node.span)
            case tree.Use(name=used), _ if used.text not in self._loader.groups:
                hint = did_you_mean(used.text, self._loader.groups)
                raise refuse(used.span, f"there is no group '{used.text}'{hint}")

    def _name(self, written: tree.Name | None, row: str, suggestion: str) -> str:
        """A rule without a name is called after its root, so others do not rename it."""
        if written:
            return written.text + row
        name = suggestion
        while name in self._taken:
            self._taken[suggestion] += 1
            name = f"{suggestion}{self._taken[suggestion]}"
        self._taken[name] = 1
        return name

    def group(self, name: str, draft: GroupDraft) -> RuleGroup:
        """The rules of a group, with those of a used one where its `use` stands."""
        found: dict[Rule, None] = {}
        seen = {name}
        pending = draft.members[::-1]
        while pending:
            placed = pending.pop()
            if placed in self._rules:
                found[self._rules[placed]] = None
            elif isinstance(placed.node, tree.Use):
                used = placed.node.name.text
                if used in self._loader.groups and used not in seen:
                    seen.add(used)
                    pending += self._loader.groups[used].members[::-1]
        return RuleGroup(name, tuple(found), draft.node.doc if draft.node else "")
