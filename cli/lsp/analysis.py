"""Checks one open file, and keeps what the checker learns about its names."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import lru_cache

from regraft.cli.lsp.settings import ServerOptions, settings_for
from regraft.codegen.project import Project, project_of
from regraft.dsl import check
from regraft.dsl.checker.declarations.loading import Loader
from regraft.dsl.checker.state.host import Host
from regraft.dsl.checker.state.scope import Entry
from regraft.dsl.lints import lint
from regraft.dsl.syntax import tree
from regraft.dsl.syntax.keeping import parse_included
from regraft.dsl.syntax.parser import parse_file
from regraft.dsl.syntax.tokens import tokenize
from regraft.runtime.support.diagnostics import (
    Diagnostic,
    Place,
    RegraftError,
    Source,
    note,
)


@lru_cache(maxsize=128)
def _one_source(text: str, name: str) -> Source:
    """The same object for the same text, since a tree's spans point at its source."""
    return Source(text, name)


# Parsing takes most of the time, and a keystroke changes only one file.
_parse = lru_cache(maxsize=128)(parse_file)
_parse_saved = lru_cache(maxsize=128)(parse_included)


class Analysis(Host):
    """One checked file. `unsaved` has the editor's text of each open file, by real path."""

    loader: Loader

    def __init__(
        self, source: Source, options: ServerOptions, unsaved: Mapping[str, str]
    ) -> None:
        self.source = _one_source(source.text, source.name)
        self.tokens = tokenize(self.source.text)
        # What each name in this file's bodies refers to, keyed by the name's offset.
        self.entries: dict[int, list[Entry]] = {}
        self.includes: dict[tree.Span, str] = {}
        self._options = options
        self._unsaved = unsaved
        self._skipped: list[Diagnostic] = []
        try:
            project = project_of(source.name)
        except RegraftError as error:
            project = Project()
            self._skipped += error.diagnostics
        settings, self._withheld_tblgen = settings_for(options, project)
        self.program = check(
            self.source,
            include_dirs=settings.include_dirs,
            tblgen=settings.tblgen,
            host=self,
            on_loaded=self._loaded,
            reuse=True,
        )

    def read(self, path: str) -> Source:
        text = self._unsaved.get(os.path.realpath(path))
        return _one_source(Source.read(path).text if text is None else text, path)

    def parse(self, source: Source) -> tuple[tree.File, list[Diagnostic]]:
        return _parse(source)

    def parse_included(self, source: Source) -> tuple[tree.File, list[Diagnostic]]:
        is_saved = os.path.realpath(source.name) not in self._unsaved
        return _parse_saved(source) if is_saved else _parse(source)

    def may_import(self, node: tree.ImportDialect) -> bool:
        if not self._options.import_dialects:
            message = (
                f"the ops of '{node.name}' are unknown here, as importing it runs code; "
                "start the language server with --import-dialects to allow that"
            )
            self._skipped.append(Diagnostic("warning", message, node.span.place))
        return self._options.import_dialects

    def included(self, node: tree.Include, path: str) -> None:
        self.includes[node.span] = path
        if self._withheld_tblgen and path.endswith(".td"):
            message = (
                f"the project's '{self._withheld_tblgen}' is not run here; start the "
                "language server with --allow-project-tblgen to allow that"
            )
            self._skipped.append(Diagnostic("warning", message, node.span.place))
            self._withheld_tblgen = None

    def resolved(self, name: tree.Name, entry: Entry) -> None:
        if name.span.source is self.source and name.span.text == name.text:
            self.entries.setdefault(name.span.start, []).append(entry)

    def _loaded(self, loader: Loader) -> None:
        self.loader = loader

    def reads(self, path: str) -> bool:
        """Whether a change to the file at the real path `path` may change the result."""
        watched = (*self.program.files, *self.program.absent)
        return path in map(os.path.realpath, watched)

    def diagnostics(self) -> list[Diagnostic]:
        """Every error, warning and lint, each at a place in this file."""
        found = [*self._skipped, *self.program.diagnostics, *lint(self.program)]
        return [self._brought_here(diagnostic) for diagnostic in found]

    def _brought_here(self, diagnostic: Diagnostic) -> Diagnostic:
        place = diagnostic.place
        if place and place.file == self.source.name:
            return diagnostic
        noted = (each.place for each in diagnostic.notes if each.place)
        here = next((p for p in noted if p.file == self.source.name), None)
        if place is None:
            return diagnostic._replace(place=here or self.source.place(0))
        brief = place._replace(file=os.path.basename(place.file))
        return diagnostic._replace(
            message=f"in {brief}: {diagnostic.message}",
            place=self._include_of(place.file) or here or self.source.place(0),
            notes=(note(diagnostic.message, place), *diagnostic.notes),
        )

    def _include_of(self, path: str) -> Place | None:
        """The `#include` of this file through which the file at `path` was first read."""
        for span, included in self.includes.items():
            if included == path:
                if span.source is self.source:
                    return span.place
                return self._include_of(span.source.name)
        return None
