"""A real client, which talks to `regraft lsp` in a process of its own."""

import asyncio
import sys
from contextlib import contextmanager

import pytest
from lsprotocol import types
from pytest_lsp import ClientServerConfig

_SECONDS = 60


def position_of(text):
    """Where `$` stands in `text`, in UTF-16 units."""
    *above, line = text[: text.index("$")].split("\n")
    return types.Position(len(above), len(line.encode("utf-16-le")) // 2)


class Editor:
    """Each method waits for the server. A `$` in a text is the cursor."""

    def __init__(self, runner, client, folder):
        self.client = client
        self.folder = folder
        self._runner = runner
        self.registrations = []
        self._versions = {}

    def run(self, start):
        async def wait():
            return await asyncio.wait_for(start(), _SECONDS)

        return self._runner.run(wait())

    def uri(self, name):
        return (self.folder / name).as_uri()

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text, encoding="utf-8")

    def type(self, text, name="rules.pdll"):
        """Open or change a file without saving it. Gives its diagnostics."""
        uri, text = self.uri(name), text.replace("$", "")
        number = self._versions[name] = self._versions.get(name, 0) + 1
        if number == 1:
            item = types.TextDocumentItem(uri, "pdll", number, text)
            send = self.client.text_document_did_open
            params = types.DidOpenTextDocumentParams(item)
        else:
            send = self.client.text_document_did_change
            params = types.DidChangeTextDocumentParams(
                types.VersionedTextDocumentIdentifier(version=number, uri=uri),
                [types.TextDocumentContentChangeWholeDocument(text)],
            )
        return self._diagnostics(lambda: send(params), name, number)

    def close(self, name):
        del self._versions[name]
        document = types.TextDocumentIdentifier(self.uri(name))
        params = types.DidCloseTextDocumentParams(document)
        send = self.client.text_document_did_close
        return self._diagnostics(lambda: send(params), name, None)

    def save(self, name):
        document = types.TextDocumentIdentifier(self.uri(name))
        params = types.DidSaveTextDocumentParams(document)
        send = self.client.text_document_did_save
        return self._diagnostics(lambda: send(params), name, self._versions[name])

    def until(self, name, holds):
        """Wait until the diagnostics of `name` satisfy `holds`."""

        async def wait():
            while not holds(self.client.diagnostics[self.uri(name)]):
                await asyncio.sleep(0.01)

        self.run(wait)

    def _diagnostics(self, send, name, version):
        async def exchange():
            send()
            while True:
                method = types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS
                heard = await self.client.wait_for_notification(method)
                if (heard.uri, heard.version) == (self.uri(name), version):
                    return list(heard.diagnostics)

        return self.run(exchange)

    def ask(self, what, marked):
        """The answer to `hover`, `definition` or `completion` in `rules.pdll`."""
        text = marked.replace("$", "")
        if getattr(self, "_asked", None) != (text, self._versions.get("rules.pdll")):
            self.type(text)
            self._asked = (text, self._versions["rules.pdll"])
        params = getattr(types, f"{what.title()}Params")(
            text_document=types.TextDocumentIdentifier(self.uri("rules.pdll")),
            position=position_of(marked),
        )
        send = getattr(self.client, f"text_document_{what}_async")
        return self.run(lambda: send(params))


@contextmanager
def _session(folder, *arguments, options=None, workspace=None):
    command = [sys.executable, "-m", "regraft.cli", "lsp", *arguments]
    with asyncio.Runner() as runner:
        client = runner.run(ClientServerConfig(command).start())
        editor = Editor(runner, client, folder)
        client.feature(types.CLIENT_REGISTER_CAPABILITY)(
            lambda params: editor.registrations.extend(params.registrations)
        )
        params = types.InitializeParams(
            capabilities=types.ClientCapabilities(
                workspace=workspace,
                text_document=types.TextDocumentClientCapabilities(
                    publish_diagnostics=types.PublishDiagnosticsClientCapabilities(),
                    completion=types.CompletionClientCapabilities(
                        completion_item=types.ClientCompletionItemOptions(
                            documentation_format=[types.MarkupKind.Markdown]
                        )
                    ),
                ),
            ),
            root_uri=folder.as_uri(),
            initialization_options=options,
        )
        try:
            editor.run(lambda: client.initialize_session(params))
            yield editor
        finally:
            editor.run(client.shutdown_session)
            editor.run(client.stop)


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    """One server for a module's tests. Its folder `lib` is on the include path."""
    folder = tmp_path_factory.mktemp("an editor é")
    with _session(folder, "-I", str(folder / "lib")) as started:
        yield started


@pytest.fixture
def session():
    """Starts a server with other arguments or initialization options."""
    return _session
