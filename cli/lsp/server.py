"""The protocol: open files, positions, and a handler for each request."""

from __future__ import annotations

import asyncio
import os
from contextlib import suppress
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path

from regraft.cli.lsp.analysis import Analysis
from regraft.cli.lsp.completion import completions
from regraft.cli.lsp.members import case_at
from regraft.cli.lsp.settings import ServerOptions
from regraft.cli.lsp.symbols import Sort, Symbol, symbol_at
from regraft.codegen.project import FILE_NAME
from regraft.dsl.formatting import formatted
from regraft.runtime.support.diagnostics import Diagnostic, Place, RegraftError, Source

# Diagnostics are published once this many seconds have passed without a keystroke.
_PAUSE = 0.15

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
}
_ITEM_KINDS: dict[Sort, types.CompletionItemKind] = {
    "op": types.CompletionItemKind.Constructor,
    "function": types.CompletionItemKind.Function,
    "variable": types.CompletionItemKind.Variable,
    "group": types.CompletionItemKind.Module,
    "rule": types.CompletionItemKind.Reference,
    "field": types.CompletionItemKind.Field,
    "case": types.CompletionItemKind.EnumMember,
    "kind": types.CompletionItemKind.Class,
    "keyword": types.CompletionItemKind.Keyword,
}


class Server(LanguageServer):
    def __init__(self, options: ServerOptions) -> None:
        whole = types.TextDocumentSyncKind.Full
        super().__init__("regraft", version="", text_document_sync_kind=whole)
        self._options = options
        self._analyses: dict[str, Analysis] = {}
        # The open files whose diagnostics are out of date, in the order to check them.
        self._stale: dict[str, None] = {}
        self._timer: asyncio.TimerHandle | None = None
        triggers = types.CompletionOptions(trigger_characters=["<", "."])
        self._on(types.INITIALIZE, self._initialize)
        self._on(types.INITIALIZED, self._watch_files)
        self._on(types.TEXT_DOCUMENT_DID_OPEN, self._changed)
        self._on(types.TEXT_DOCUMENT_DID_CHANGE, self._changed)
        self._on(types.TEXT_DOCUMENT_DID_CLOSE, self._closed)
        self._on(types.TEXT_DOCUMENT_DID_SAVE, self._disk_changed)
        self._on(types.WORKSPACE_DID_CHANGE_WATCHED_FILES, self._disk_changed)
        self._on(types.TEXT_DOCUMENT_HOVER, self._hover)
        self._on(types.TEXT_DOCUMENT_DEFINITION, self._definition)
        self._on(types.TEXT_DOCUMENT_COMPLETION, self._completion, triggers)
        self._on(types.TEXT_DOCUMENT_FORMATTING, self._formatting)

    def _on(self, method: str, handler: Any, options: object = None) -> None:
        # pygls sets attributes on a handler, which a bound method does not take.
        self.feature(method, options)(lambda params: handler(params))

    def _initialize(self, params: types.InitializeParams) -> None:
        given = params.initialization_options
        root = self.workspace.root_path or ""
        for item in given.items() if isinstance(given, dict) else ():
            options = self._options
            match item:
                case _, None:
                    pass
                case "includeDirs", [*dirs] if all(isinstance(d, str) for d in dirs):
                    more = (os.path.join(root, folder) for folder in dirs)
                    options = options._replace(
                        include_dirs=(*options.include_dirs, *more)
                    )
                case "tblgen", str(program):
                    options = options._replace(tblgen=program)
                case "importDialects", bool(allowed):
                    options = options._replace(import_dialects=allowed)
                case "allowProjectTblgen", bool(allowed):
                    options = options._replace(allow_project_tblgen=allowed)
                case name, _:
                    self._warn(
                        f"ignoring the option '{name}'; there are includeDirs (a list "
                        "of strings), tblgen (a string), and importDialects and "
                        "allowProjectTblgen (booleans)"
                    )
            self._options = options

    def _watch_files(self, _: object) -> None:
        """Ask to hear of changes to settings and includes, if the client can tell."""
        workspace = self.client_capabilities.workspace
        watching = workspace.did_change_watched_files if workspace else None
        if watching and watching.dynamic_registration:
            names = (FILE_NAME, "*.pdll", "*.td")
            watchers = [types.FileSystemWatcher(f"**/{name}") for name in names]
            registration = types.Registration(
                "settings",
                types.WORKSPACE_DID_CHANGE_WATCHED_FILES,
                types.DidChangeWatchedFilesRegistrationOptions(watchers),
            )
            self.client_register_capability(types.RegistrationParams([registration]))

    def _warn(self, message: str) -> None:
        params = types.ShowMessageParams(types.MessageType.Warning, message)
        self.window_show_message(params)

    # Open files, and their diagnostics.

    def _source(self, uri: str) -> Source:
        document = self.workspace.get_text_document(uri)
        return Source(document.source, document.path)

    def _analysis(self, uri: str) -> Analysis:
        if uri not in self._analyses:
            documents = self.workspace.text_documents.values()
            unsaved = {os.path.realpath(d.path): d.source for d in documents}
            self._analyses[uri] = Analysis(self._source(uri), self._options, unsaved)
        return self._analyses[uri]

    def _changed(
        self,
        params: (
            types.DidOpenTextDocumentParams
            | types.DidChangeTextDocumentParams
            | types.DidCloseTextDocumentParams
        ),
    ) -> None:
        uri = params.text_document.uri
        path = os.path.realpath(self.workspace.get_text_document(uri).path)
        readers = [key for key, each in self._analyses.items() if each.reads(path)]
        self._outdate([uri, *readers])

    def _closed(self, params: types.DidCloseTextDocumentParams) -> None:
        self._changed(params)
        cleared = types.PublishDiagnosticsParams(params.text_document.uri, [])
        self.text_document_publish_diagnostics(cleared)

    def _disk_changed(self, _: object) -> None:
        self._outdate(list(self._analyses))

    def _outdate(self, uris: list[str]) -> None:
        for uri in uris:
            self._analyses.pop(uri, None)
        self._stale = dict.fromkeys(uris) | self._stale
        self._publish_after(_PAUSE)

    def _publish_after(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        if self._stale:
            self._timer = asyncio.get_running_loop().call_later(seconds, self._publish)

    def _publish(self) -> None:
        """Publish one file's diagnostics, so that requests are answered between files."""
        uri = next(iter(self._stale))
        del self._stale[uri]
        self._publish_after(0)
        if any(each.uri == uri for each in self.workspace.text_documents.values()):
            found = [self._diagnostic(d) for d in self._analysis(uri).diagnostics()]
            number = self.workspace.get_text_document(uri).version
            params = types.PublishDiagnosticsParams(uri, found, number)
            self.text_document_publish_diagnostics(params)

    def _diagnostic(self, found: Diagnostic) -> types.Diagnostic:
        assert found.place is not None
        advice = [each.message for each in found.notes if not each.place]
        return types.Diagnostic(
            self._range(found.place),
            "\n".join([found.message, *advice]),
            severity=_SEVERITIES.get(found.severity),
            code=found.code or None,
            source="regraft",
            related_information=[
                types.DiagnosticRelatedInformation(self._location(n.place), n.message)
                for n in found.notes
                if n.place
            ],
        )

    # Requests.

    def _symbol(
        self, params: types.HoverParams | types.DefinitionParams
    ) -> Symbol | None:
        analysis = self._analysis(params.text_document.uri)
        offset = self._offset(analysis.source, params.position)
        return case_at(analysis, offset) or symbol_at(analysis, offset)

    def _hover(self, params: types.HoverParams) -> types.Hover | None:
        symbol = self._symbol(params)
        if symbol is None or not (symbol.signature or symbol.doc):
            return None
        code = symbol.signature and f"```pdll\n{symbol.signature}\n```"
        return types.Hover(_markdown("\n\n".join(filter(None, [code, symbol.doc]))))

    def _definition(self, params: types.DefinitionParams) -> types.Location | None:
        symbol = self._symbol(params)
        return self._location(symbol.place) if symbol and symbol.place else None

    def _completion(self, params: types.CompletionParams) -> list[types.CompletionItem]:
        analysis = self._analysis(params.text_document.uri)
        offset = self._offset(analysis.source, params.position)
        start, choices = completions(analysis, offset)
        # Give the range to replace, or the client would cut an op's name at its dot.
        replaced = self._range(analysis.source.place(start, offset - start))
        return [
            types.CompletionItem(
                choice.name,
                kind=_ITEM_KINDS[choice.sort],
                detail=choice.signature or None,
                documentation=_markdown(choice.doc) if choice.doc else None,
                text_edit=types.TextEdit(replaced, choice.name),
            )
            for choice in choices
        ]

    def _formatting(
        self, params: types.DocumentFormattingParams
    ) -> list[types.TextEdit] | None:
        """A file that does not parse stays as it is. Its diagnostics say why."""
        source = self._source(params.text_document.uri)
        with suppress(RegraftError):
            text = formatted(source)
            whole = self._range(source.place(0, len(source.text)))
            return [types.TextEdit(whole, text)] if text != source.text else []
        return None

    # Positions. A column counts UTF-16 units, unless the client asks for others.

    def _offset(self, source: Source, position: types.Position) -> int:
        lines = source.text.split("\n")
        if position.line >= len(lines):
            return len(source.text)
        offset = sum(len(line) + 1 for line in lines[: position.line])
        left = position.character
        for character in lines[position.line]:
            left -= self.workspace.position_codec.client_num_units(character)
            if left < 0:
                break
            offset += 1
        return offset

    def _range(self, place: Place) -> types.Range:
        """The range of `place`. It is empty if there is only a line, as in a `.td` file."""
        line, column = max(place.line - 1, 0), max(place.column - 1, 0)
        if place.source is None or not place.column:
            start = types.Position(line, column)
            return types.Range(start, start)
        units = self.workspace.position_codec.client_num_units
        text = place.source.line(line + 1)
        start = types.Position(line, units(text[:column]))
        column += place.length
        last_line = place.source.place(len(place.source.text)).line - 1
        while column > len(text) and line < last_line:
            column -= len(text) + 1
            line += 1
            text = place.source.line(line + 1)
        return types.Range(start, types.Position(line, units(text[:column])))

    def _location(self, place: Place) -> types.Location:
        """For an open file this keeps the client's URI, which need not be a file's path."""
        documents = self.workspace.text_documents.values()
        uris = (document.uri for document in documents if document.path == place.file)
        uri = next(uris, None) or from_fs_path(os.path.abspath(place.file))
        return types.Location(uri or place.file, self._range(place))


def _markdown(text: str) -> types.MarkupContent:
    return types.MarkupContent(types.MarkupKind.Markdown, text)
