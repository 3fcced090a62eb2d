"""What the checker asks of its caller and tells it. An editor overrides these."""

from __future__ import annotations

from regraft.dsl.checker.state.scope import Entry
from regraft.dsl.syntax import tree
from regraft.dsl.syntax.keeping import parse_included
from regraft.dsl.syntax.parser import parse_file
from regraft.runtime.support.diagnostics import Diagnostic, Source


class Host:
    def read(self, path: str) -> Source:
        """The text of an included rule file."""
        return Source.read(path)

    def parse(self, source: Source) -> tuple[tree.File, list[Diagnostic]]:
        return parse_file(source)

    def parse_included(self, source: Source) -> tuple[tree.File, list[Diagnostic]]:
        return parse_included(source)

    def may_import(self, node: tree.ImportDialect) -> bool:
        """Whether to import the user's module that `node` names, which runs it."""
        return True

    def included(self, node: tree.Include, path: str) -> None:
        """Hears which file an `#include` means."""

    def resolved(self, name: tree.Name, entry: Entry) -> None:
        """Hears what a name in a body means, once for each row of a table."""
