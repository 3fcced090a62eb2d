"""Gathers the declarations of a rule file and of all that it includes.

Definitions and file-wide names take effect here, so that a rule can use what is declared
below it. Bodies are left for later.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from regraft.dsl.checker.declarations import op_declarations
from regraft.dsl.checker.declarations.includes import Finder, Found
from regraft.dsl.checker.declarations.transforms import Transforms
from regraft.dsl.checker.state.context import Body, Unit, already_defined
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.scope import (
    Entry,
    Faulty,
    Helper,
    OpName,
    RuleName,
    Scope,
)
from regraft.dsl.opdefs.definitions import Imported, OdsConstraint, OpDef
from regraft.dsl.passes.ordering import counted
from regraft.dsl.syntax import tree
from regraft.runtime.support.diagnostics import Source

# What this file of MLIR's declares is built in.
_BUILT_IN = "mlir/Transforms/DialectConversion.pdll"

MAX_INCLUDES = 100
MAX_DECLARATIONS = 100_000
"""With tables expanded."""


@dataclass(eq=False)
class Placed:
    """A declaration, once for each row of the tables around it, which `row` spells."""

    node: tree.Declaration
    scope: Scope
    order: int
    row: str = ""
    made: Helper | OpDef | None = None


@dataclass
class GroupDraft:
    node: tree.Group | None
    names: Scope
    members: list[Placed] = field(default_factory=list)


@dataclass(frozen=True)
class _Context:
    """Where declarations stand. `scope` is a row's, or else that of `group`."""

    file: Found
    group: GroupDraft
    scope: Scope
    row: str = ""
    depth: int = 0


class Loader:
    def __init__(self, unit: Unit, finder: Finder, tblgen: str | None) -> None:
        self.unit = unit
        self.finder = finder
        self.placed: list[Placed] = []
        self.groups = {"": GroupDraft(None, Scope(unit.scope, local=False))}
        self.transforms = Transforms(unit, self.groups)
        self.labels: dict[Source, str] = {}
        self.trees: dict[Source, tree.File] = {}
        self.cacheable = True
        self._tblgen = tblgen
        # What ODS and the package's own files name. The author's names hide these, so
        # that a later release can add to them.
        assert unit.scope.parent is not None
        self._outer = unit.scope.parent
        # What each file gave the group that first included it.
        self._members: dict[str, list[Placed]] = {}

    def load(self, source: Source) -> None:
        top = self.groups[""]
        file = Found(source.name, os.path.basename(source.name), library=False)
        self._members[os.path.realpath(source.name)] = []
        self._load(source, _Context(file, top, top.names))
        self.unit.host.loaded(self)

    def _load(self, source: Source, context: _Context) -> None:
        self.labels[source] = context.file.label
        file, errors = self.unit.host.parse(source)
        self.trees[source] = file
        for error in errors:
            self.unit.report.add(error)
        self._declare_all(file.declarations, context)
        if errors:
            # A helper that does not parse is not also undefined.
            for name in re.findall(
                r"\b(?:Constraint|Rewrite|Function) +(\w+)", source.text
            ):
                self._outer.entries[name] = Entry(Faulty())

    def _declare_all(
        self, nodes: Sequence[tree.Declaration], context: _Context
    ) -> None:
        for node in nodes:
            with self.unit.report.recovering():
                self._declare(node, context)

    def _declare(self, node: tree.Declaration, context: _Context) -> None:
        match node:
            case tree.Include():
                self._include(node, context)
            case tree.ImportDialect():
                self._import_dialect(node)
            case tree.Table():
                self._table(node, context)
            case tree.Group():
                self._group(node, context)
            case _:
                placed = Placed(node, context.scope, len(self.placed), context.row)
                self.placed.append(placed)
                self._register(placed, context)

    def _register(self, placed: Placed, context: _Context) -> None:
        unit = self.unit
        match node := placed.node:
            case tree.OpDeclaration():
                body = Body(unit, context.scope, "function", placed.order)
                placed.made = op_declarations.define(body, node)
                unit.ops.add(placed.made, library=context.file.library)
            case tree.Helper(kind="Materializer", name=tree.Name(text=dialect)):
                unit.materialized.add(dialect)
            case tree.Helper(kind="Constraint" | "Rewrite" | "Function"):
                assert node.name is not None
                placed.made = Helper(node, context.scope, placed.order)
                if context.file.library and not context.row:
                    self._outer.entries[node.name.text] = Entry(placed.made)
                    return
                home = context.scope if context.row else unit.scope
                entry = Entry(placed.made, node.name.span, placed.order)
                _define(context.scope, home, node.name, entry)
            case tree.Transform():
                if context.row:
                    raise refuse(
                        node.name.span, "a transform op cannot stand in a table"
                    )
                self.transforms.declare(node, context.scope, placed.order)
            case tree.Rule(name=tree.Name() as name) if not context.file.library:
                context.group.members.append(placed)
                entry = Entry(RuleName(node.kind), name.span, placed.order)
                full = replace(name, text=name.text + context.row)
                _define(context.group.names, context.group.names, full, entry)
            case _:
                context.group.members.append(placed)

    def _group(self, node: tree.Group, context: _Context) -> None:
        earlier = self.groups.get(node.name.text)
        if context.row:
            raise refuse(node.name.span, "a group cannot stand in a table")
        if earlier and earlier.node:
            raise already_defined(node.name, earlier.node.name.span)
        group = GroupDraft(node, Scope(self.unit.scope, local=False))
        self.groups[node.name.text] = group
        inner = replace(context, group=group, scope=group.names)
        self._declare_all(node.declarations, inner)

    def _table(self, node: tree.Table, context: _Context) -> None:
        def resolve(name: tree.Name) -> str:
            entry = context.scope.lookup(name.text)
            meaning = entry.meaning if entry else None
            return meaning.text if isinstance(meaning, OpName) else name.text

        firsts = [row[0].text for row in node.rows]
        shown = 1 if len(set(firsts)) == len(firsts) else len(node.variables)
        for row in node.rows:
            if len(self.placed) > MAX_DECLARATIONS:
                message = f"the tables make more than {MAX_DECLARATIONS:,} declarations"
                raise refuse(node.span, message)
            if len(row) != len(node.variables):
                wanted = counted(len(node.variables), "op")
                message = f"a row of this table has {wanted}, but this has {len(row)}"
                self.unit.report.record(refuse(row[0].span, message))
                continue
            scope = Scope(context.scope, local=False)
            names = [resolve(name) for name in row]
            for variable, name, written in zip(node.variables, names, row, strict=True):
                entry = Entry(OpName(name, written.span), variable.span, -1)
                _define(scope, scope, variable, entry)
            suffix = f"{context.row}[{', '.join(names[:shown])}]"
            # A row counts even if it declares nothing, or nested tables could spin.
            self.placed.append(Placed(node, scope, len(self.placed)))
            self._declare_all(
                node.declarations, replace(context, scope=scope, row=suffix)
            )

    def _include(self, node: tree.Include, context: _Context) -> None:
        if node.path == _BUILT_IN:
            return
        file = self.finder.find(node, context.file)
        self.unit.host.included(node, file.path)
        key = os.path.realpath(file.path)
        members = context.group.members
        if key in self._members:
            members += self._members[key]
            return
        if context.depth >= MAX_INCLUDES:
            raise refuse(node.span, f"includes nest more than {MAX_INCLUDES} deep")
        self._members[key] = []
        self.finder.files[file.path] = None
        if file.path.endswith(".td"):
            from regraft.dsl.opdefs.ods import import_td

            folders = self.finder.include_dirs
            self._add(import_td(file.path, folders, self._tblgen, node.span.place))
            return
        before = len(members)
        scope = self._outer if file.library else context.group.names
        inner = _Context(file, context.group, scope, "", context.depth + 1)
        self._load(self.unit.host.read(file.path), inner)
        self._members[key] = list(dict.fromkeys(members[before:]))

    def _import_dialect(self, node: tree.ImportDialect) -> None:
        if node.quoted and not self.unit.host.may_import(node):
            return
        from regraft.dsl.opdefs.xdsl_dialects import import_dialect

        imported = import_dialect(node.name, node.quoted, node.span.place)
        self.cacheable &= bool(imported.files)
        self._add(imported)

    def _add(self, imported: Imported) -> None:
        self.finder.files |= dict.fromkeys(imported.files)
        for definition in imported.ops:
            self.unit.ops.add(definition, library=True)
        outer = self._outer
        for found in imported.constraints:
            # Each file knows an interface only by its own ops.
            earlier = outer.entries.get(found.name, Entry(found)).meaning
            if isinstance(earlier, OdsConstraint) and earlier.ops:
                found = replace(found, ops=earlier.ops.union(found.ops or ()))
            outer.entries[found.name] = Entry(found)


def _define(visible: Scope, home: Scope, name: tree.Name, entry: Entry) -> None:
    earlier = visible.lookup(name.text)
    if earlier and earlier.span:
        raise already_defined(name, earlier.span)
    home.entries[name.text] = entry
