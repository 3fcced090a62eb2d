"""Gathers the declarations of a rule file and of all that it includes.

Op definitions and file-wide names take effect here, so that a rule can use what is
declared below it. Bodies are checked later.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from regraft.dsl.checker.declarations import definitions, op_declarations, shaped
from regraft.dsl.checker.declarations.includes import Finder, Found
from regraft.dsl.checker.declarations.transforms import Transforms
from regraft.dsl.checker.state.context import Context, already_defined
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.scope import (
    Entry,
    Faulty,
    Helper,
    OpName,
    RuleName,
    Scope,
)
from regraft.dsl.checker.state.unit import Unit
from regraft.dsl.opdefs.definitions import Imported, OdsConstraint, OpDef
from regraft.dsl.syntax import tree
from regraft.dsl.wording import counted
from regraft.runtime.support.diagnostics import Source, note

# The declarations of this MLIR file are built in, so including it does nothing.
_BUILT_IN = "mlir/Transforms/DialectConversion.pdll"

_SHOWN_PATTERNS = 3

MAX_INCLUDES = 100
MAX_DECLARATIONS = 100_000
"""The most declarations that a program may have after its tables are expanded."""


@dataclass(eq=False)
class Placed:
    """A declaration with its scope. In a table, there is one of these for each row.

    `row` names the rows of the enclosing tables, as in `[arith.addi]`.
    """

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
    """The file, group and table row in which declarations are being read.

    `scope` is the row's scope inside a table, and otherwise the scope of `group`.
    """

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
        # Names from ODS and from the package's own files go in an outer scope. The
        # author's names hide them, so a later release can add names without a clash.
        assert unit.scope.parent is not None
        self._outer = unit.scope.parent
        # For each file, the declarations that it added to the first group to include it.
        self._members: dict[str, list[Placed]] = {}
        # The dialects that each file says it has copied from ODS, and all its interfaces.
        self._dialects: dict[Source, tuple[str, ...]] = {}
        self._interfaces: list[tree.Definition] = []

    def load(self, source: Source) -> None:
        top = self.groups[""]
        file = Found(source.name, os.path.basename(source.name), library=False)
        self._members[os.path.realpath(source.name)] = []
        self._load(source, _Context(file, top, top.names))
        for node in self._interfaces:
            name, merged = node.name.text, self.unit.ops.merged
            ops = frozenset(n for n, op in merged.items() if name in op.all_traits)
            place = node.name.span.place
            self._add_constraint(
                OdsConstraint(name, "Op", None, ops or None, node.doc, place)
            )

    def _load(self, source: Source, context: _Context) -> None:
        self.labels[source] = context.file.label
        if not context.file.library:
            self.unit.own_sources.add(source)
        host = self.unit.host
        file, errors = (host.parse_included if context.depth else host.parse)(source)
        self.trees[source] = file
        for error in errors:
            self.unit.report.add(error)
        self._declare_all(file.declarations, context)
        if errors:
            # Define every helper named in the text, so that one with a syntax error is
            # not also reported as undefined at each call.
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
            case tree.Definition():
                self._define(node, context)
            case tree.Shaped():
                if context.row or context.group is not self.groups[""]:
                    message = "'shaped' is for the whole file: put it at the top level"
                    raise refuse(node.span, message)
                shaped.declare(self.unit, node)
            case tree.Table():
                self._table(node, context)
            case tree.Group():
                self._group(node, context)
            case _:
                placed = Placed(node, context.scope, len(self.placed), context.row)
                self.placed.append(placed)
                self._register(placed, context)

    def _define(self, node: tree.Definition, context: _Context) -> None:
        definitions.check_form(node)
        ops, name = self.unit.ops, node.name.text
        if node.kind == "Enum":
            ops.add_enum(
                definitions.enum(
                    Context(self.unit, context.scope, "function", -1), node
                )
            )
        elif node.kind == "Predicate":
            # The package's own files never change what a `.td` file has defined.
            if not (context.file.library and name in self._outer.entries):
                self._add_constraint(definitions.predicate(node))
        elif node.kind == "Dialect":
            source = node.span.source
            self._dialects[source] = (*self._dialects.get(source, ()), f"{name}.")
        else:
            ops.trait_names.add(name)
            self._interfaces += [node] if node.kind == "Interface" else []

    def _register(self, placed: Placed, context: _Context) -> None:
        unit = self.unit
        match node := placed.node:
            case tree.OpDeclaration():
                body = Context(unit, context.scope, "function", placed.order)
                copied = node.name.text.startswith(
                    self._dialects.get(node.span.source, ())
                )
                placed.made = op_declarations.define(body, node, imported=copied)
                unit.ops.add(placed.made, library=copied or context.file.library)
            case tree.Helper(kind="Materializer", name=tree.Name(text=dialect)):
                unit.materialized.add(dialect)
            case tree.Helper(kind="Constraint" | "Rewrite" | "Function"):
                assert node.name is not None
                placed.made = Helper(node, context.scope, placed.order)
                placed.made.is_file_wide = not context.row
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
            # A row counts towards MAX_DECLARATIONS even if it declares nothing. Otherwise
            # nested empty tables could take almost for ever to expand.
            self.placed.append(Placed(node, scope, len(self.placed)))
            self._declare_all(
                node.declarations, replace(context, scope=scope, row=suffix)
            )

    def _include(self, node: tree.Include, context: _Context) -> None:
        if node.path == _BUILT_IN:
            return
        file = self.finder.find(node, context.file)
        self.unit.host.included(node, file.path)
        # Record the path even if the file was already read under another name, since a
        # link may later point to a different file.
        self.finder.files[file.path] = None
        key = os.path.realpath(file.path)
        members = context.group.members
        if key in self._members:
            members += self._members[key]
            return
        if context.depth >= MAX_INCLUDES:
            raise refuse(node.span, f"includes nest more than {MAX_INCLUDES} deep")
        self._members[key] = []
        if file.path.endswith(".td"):
            self._include_td(node, file.path)
            return
        before = len(members)
        scope = self._outer if file.library else context.group.names
        inner = _Context(file, context.group, scope, "", context.depth + 1)
        self._load(self.unit.host.read(file.path), inner)
        self._members[key] = list(dict.fromkeys(members[before:]))

    def _include_td(self, node: tree.Include, path: str) -> None:
        from regraft.dsl.opdefs.ods import import_td

        found = import_td(path, self.finder.include_dirs, self._tblgen, node.span.place)
        self.finder.absent |= dict.fromkeys(found.absent)
        self._add(found)
        if found.patterns:
            notes = [
                note(
                    f"{'this one' if p.anonymous else repr(p.name)} is ignored", p.place
                )
                for p in found.patterns[:_SHOWN_PATTERNS]
            ]
            message = (
                f"'{node.path}' has {counted(len(found.patterns), 'rewrite pattern')} "
                "in TableGen, which regraft does not apply; write such rules in PDLL"
            )
            self.unit.report.warn(node.span, "ignored-patterns", message, *notes)

    def _import_dialect(self, node: tree.ImportDialect) -> None:
        if node.quoted and not self.unit.host.may_import(node):
            return
        from regraft.dsl.opdefs.xdsl_dialects import import_dialect

        imported = import_dialect(node.name, node.quoted, node.span.place)
        self.cacheable &= bool(imported.files)
        if node.quoted:
            self.finder.watch_module(node.name.partition(":")[0], node.span.source.name)
        self._add(imported)

    def _add(self, imported: Imported) -> None:
        self.finder.files |= dict.fromkeys(imported.files)
        for definition in imported.ops:
            self.unit.ops.add(definition, library=True)
        for enum in imported.enums:
            self.unit.ops.add_enum(enum)
        self.unit.ops.trait_names |= imported.traits
        for found in imported.constraints:
            self._add_constraint(found)

    def _add_constraint(self, found: OdsConstraint) -> None:
        # A `.td` file lists only its own ops for an interface, so merge the lists.
        earlier = self._outer.entries.get(found.name, Entry(found)).meaning
        if isinstance(earlier, OdsConstraint) and earlier.ops:
            found = replace(found, ops=earlier.ops.union(found.ops or ()))
        self._outer.entries[found.name] = Entry(found)


def _define(visible: Scope, home: Scope, name: tree.Name, entry: Entry) -> None:
    earlier = visible.lookup(name.text)
    if earlier and earlier.span:
        raise already_defined(name, earlier.span)
    home.entries[name.text] = entry
