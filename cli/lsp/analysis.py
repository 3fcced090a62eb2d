"""Checks one open file, and keeps what the checker learns about its names."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from regraft.dsl import check
from regraft.dsl.checker.declarations.loading import Loader
from regraft.dsl.checker.state.host import Host
from regraft.dsl.checker.state.scope import Entry
from regraft.dsl.lints import lint
from regraft.dsl.syntax import tree
from regraft.dsl.syntax.parser import parse_file
from regraft.dsl.syntax.tokens import tokenize
from regraft.runtime.support.diagnostics import Diagnostic, Place, Source, note


class Options(NamedTuple):
    include_dirs: tuple[str, ...]
    tblgen: str | None
    import_dialects: bool


@lru_cache(maxsize=128)
def _one_source(text: str, name: str) -> Source:
    """The same object for the same text, since a tree's spans point at its source."""
    return Source(text, name)


# Parsing takes most of the time, and a keystroke changes only one file.
_parse = lru_cache(maxsize=128)(parse_file)


class Analysis(Host):
    """`unsaved` has the text of each open file, by its real path."""

    loader: Loader

    def __init__(
        self, source: Source, options: Options, unsaved: Mapping[str, str]
    ) -> None:
        self.source = _one_source(source.text, source.name)
        self.tokens = tokenize(self.source.text)
        # By the offset of each name in a body of this file.
        self.entries: dict[int, list[Entry]] = {}
        self.includes: dict[tree.Span, str] = {}
        self._options = options
        self._unsaved = unsaved
        self._skipped: list[Diagnostic] = []
        self.program = check(
            self.source,
            include_dirs=options.include_dirs,
            tblgen=options.tblgen,
            host=self,
        )

    def read(self, path: str) -> Source:
        text = self._unsaved.get(os.path.realpath(path))
        return _one_source(Source.read(path).text if text is None else text, path)

    def parse(self, source: Source) -> tuple[tree.File, list[Diagnostic]]:
        return _parse(source)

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

    def resolved(self, name: tree.Name, entry: Entry) -> None:
        if name.span.source is self.source and name.span.text == name.text:
            self.entries.setdefault(name.span.start, []).append(entry)

    def loaded(self, loader: Loader) -> None:
        self.loader = loader

    def reads(self, path: str) -> bool:
        """Whether a change to the file at the real path `path` may change the result."""
        return path in map(os.path.realpath, self.program.files)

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
