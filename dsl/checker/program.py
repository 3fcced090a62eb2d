"""Checks a whole rule file."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from regraft.dsl.checker.bodies import calls, helpers, ods_constraints
from regraft.dsl.checker.declarations import (
    empty_regions,
    op_declarations,
    rules,
    semantics,
    type_rules,
)
from regraft.dsl.checker.declarations.includes import Finder
from regraft.dsl.checker.declarations.loading import GroupDraft, Loader, Placed
from regraft.dsl.checker.declarations.reusing import Reuse
from regraft.dsl.checker.declarations.tests import check_tests
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.host import Host
from regraft.dsl.checker.state.op_table import OpTable
from regraft.dsl.checker.state.report import Report, refuse
from regraft.dsl.checker.state.scope import Helper, Scope
from regraft.dsl.checker.state.unit import Unit
from regraft.dsl.model.program import Program
from regraft.dsl.model.rules import Rule, RuleGroup
from regraft.dsl.opdefs.definitions import OpDef
from regraft.dsl.syntax import tree
from regraft.dsl.syntax.nesting import room_to_recurse
from regraft.runtime.support.collector import paused_collector
from regraft.runtime.support.diagnostics import Source, did_you_mean


def check(
    source: Source,
    *,
    include_dirs: Sequence[str] = (),
    tblgen: str | None = None,
    to_run: bool = False,
    host: Host | None = None,
    on_loaded: Callable[[Loader], None] | None = None,
    reuse: bool = False,
) -> Program:
    """The sound rules of `source`, and a diagnostic for every fault.

    With `to_run`, valid PDLL that only C++ could run is an error and not a warning.
    `on_loaded` is called once all file-wide names are known, before bodies are checked.
    With `reuse`, the rules of included files may come from the cache. They then have their
    own copies of the functions that they call, so it is not for code that people read.
    """
    started = time.time_ns()
    report = Report()
    imported = Scope(calls.builtin_scope(), local=False)
    scope = Scope(imported, local=False)
    unit = Unit(report, OpTable(report), scope, to_run, host or Host())
    loader = Loader(unit, Finder(source.name, include_dirs), tblgen)
    with room_to_recurse(), paused_collector():
        loader.load(source)
        if on_loaded:
            on_loaded(loader)
        checker = _Checker(loader)
        kept = Reuse(loader, source, checker.flags, started) if reuse else None
        checker.check_all(kept.recalled if kept else {})
        if kept:
            kept.keep(checker.quiet)
        groups = tuple(checker.group(name, g) for name, g in loader.groups.items())
        tests = check_tests(loader, source, groups)
    files = tuple(loader.finder.files)
    return Program(
        source,
        groups,
        tuple(checker.materializers),
        tuple(loader.transforms.checked),
        unit.ops.merged,
        report.in_order(list(files)),
        files,
        tuple(loader.finder.absent),
        loader.labels | ods_constraints.labels(unit),
        loader.cacheable,
        loader.trees,
        tests=tests,
        written=checker.written,
        semantics=checker.semantics,
        own_sources=frozenset(unit.own_sources),
        kept={
            part.digest: tuple(checker.rules[placed] for placed in part.members)
            for part in (kept.parts if kept else ())
            if part.digest
        },
    )


class _Checker:
    def __init__(self, loader: Loader) -> None:
        self.materializers: list[Rule] = []
        self.semantics: dict[str, Rule] = {}
        self._loader = loader
        self._unit = loader.unit
        self.rules: dict[Placed, Rule] = {}
        # The patterns and folds that were checked without any message.
        self.quiet: dict[Placed, Rule] = {}
        self._taken: dict[str, int] = {}
        self._members = {name: self._gather(name) for name in loader.groups}
        self._converting = self._in_groups_with(tree.Conversion)
        self._lowering = self._in_groups_with(
            tree.Conversion, tree.Legality, tree.Retype
        )
        self._unit.lowers = bool(self._lowering)

    def _in_groups_with(self, *kinds: type[tree.Node]) -> set[Placed]:
        return {
            placed
            for members in self._members.values()
            if any(isinstance(member.node, kinds) for member in members)
            for placed in members
        }

    @property
    def written(self) -> tuple[Rule, ...]:
        return tuple(self.rules.values())

    def flags(self, placed: Placed) -> str:
        """All that the groups of a rule change in it."""
        return f"{placed in self._converting} {placed in self._lowering}"

    def check_all(self, recalled: dict[Placed, Rule]) -> None:
        for placed in self._loader.placed:
            if isinstance(placed.node, tree.Rule) and placed.node.name:
                self._taken[placed.node.name.text] = 1
        for placed in self._loader.placed:
            if placed in recalled:
                self._add_rule(placed, recalled[placed])
                continue
            with self._unit.report.recovering():
                self._check(placed)
        self._warn_of_idle_options()
        for rule in (*self.rules.values(), *self.materializers):
            empty_regions.check(self._unit, rule)

    def _warn_of_idle_options(self) -> None:
        """Warn of `commutative` where nothing commutes. In a table, one row is enough."""
        commuting = {
            rule.span
            for rule in self.rules.values()
            if any(op.commuted for op in rule.match.ops)
        }
        for placed in self.rules:
            for option in (
                placed.node.options if isinstance(placed.node, tree.Rule) else ()
            ):
                if (
                    option.name.text == "commutative"
                    and placed.node.span not in commuting
                ):
                    message = "no op that this rule matches is known to be commutative"
                    self._unit.report.warn(option.span, "nothing-commutes", message)

    def _check(self, placed: Placed) -> None:
        body = Context(self._unit, Scope(placed.scope), "match", placed.order)
        body.match.through_casts = placed in self._lowering
        anonymous = partial(self._name, None, "")
        match placed.node, placed.made:
            case tree.Legality() as node, _:
                self.rules[placed] = type_rules.check_legality(body, node, anonymous)
            case tree.Conversion() as node, _:
                self.rules[placed] = type_rules.check_conversion(body, node, anonymous)
            case tree.Retype() as node, _:
                self.rules[placed] = type_rules.check_retype(body, node, anonymous)
            case tree.Helper(kind="materialize") as node, _:
                made = type_rules.check_materialization(body, node, anonymous)
                self.rules[placed] = made
            case tree.Rule() as node, _:
                body.rewrite.converts = placed in self._converting
                messages = self._unit.report.count
                made = rules.check_rule(body, node)
                if self._unit.report.count == messages:
                    self.quiet[placed] = made
                self._add_rule(placed, made)
            case (
                tree.Helper(kind="Materializer", name=tree.Name() as dialect) as node,
                _,
            ):
                title = anonymous(rules.title("Materialize", dialect.text))
                self.materializers.append(rules.check_materializer(body, node, title))
            case tree.Semantics() as node, _:
                semantics.declare(body, node, self.semantics)
            case tree.Transform(name=written) as node, _:
                if written.text in self._loader.transforms.declared:
                    self._loader.transforms.get(written.text, node.span)
            case node, Helper() as helper:
                helpers.check_alone(self._unit, helper, node.span)
            case node, OpDef() as definition:
                body.section = "function"
                op_declarations.check_result_types(body, definition, node.span)
            case tree.Use(name=used), _ if used.text not in self._loader.groups:
                hint = did_you_mean(used.text, self._loader.groups)
                raise refuse(used.span, f"there is no group '{used.text}'{hint}")

    def _add_rule(self, placed: Placed, rule: Rule) -> None:
        """Until now, the name of `rule` was only a suggestion for one that has none."""
        assert isinstance(placed.node, tree.Rule)
        name = self._name(placed.node.name, placed.row, rule.name)
        self.rules[placed] = replace(rule, name=name)

    def _name(self, written: tree.Name | None, row: str, suggestion: str) -> str:
        """A rule without a name is called after its root, so that the name stays stable."""
        if written:
            return written.text + row
        name = suggestion
        while name in self._taken:
            self._taken[suggestion] += 1
            name = f"{suggestion}{self._taken[suggestion]}"
        self._taken[name] = 1
        return name

    def _gather(self, name: str) -> list[Placed]:
        """The members of a group, with those of a used one where its `use` stands."""
        groups = self._loader.groups
        found: dict[Placed, None] = {}
        seen = {name}
        pending = groups[name].members[::-1]
        while pending:
            placed = pending.pop()
            if not isinstance(placed.node, tree.Use):
                found[placed] = None
            elif (used := placed.node.name.text) in groups and used not in seen:
                seen.add(used)
                pending += groups[used].members[::-1]
        return list(found)

    def group(self, name: str, draft: GroupDraft) -> RuleGroup:
        found = [self.rules[p] for p in self._members[name] if p in self.rules]
        return RuleGroup(name, tuple(found), draft.node.doc if draft.node else "")
