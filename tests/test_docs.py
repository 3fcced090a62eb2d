"""Runs the examples in README.md and docs/*.md.

A page's fenced blocks run in order, in a folder that starts with a copy of examples/.
The words after the opening fence say how:

    LANG file=NAME            is written to NAME; if NAME exists, must be a part of it
    pdll                      must pass `regraft check`
    mlir                      must parse
    python                    runs, with the variables of the page's earlier blocks
    text output               is what the python block before it printed
    python generated=RULES    is a part of what RULES compiles to
    console                   each `$ regraft` or `$ cat` prints the lines below it
    console status=1          and fails, though it prints no error
    LANG skip                 does not run, and nor does a block in another language
    LANG llvm                 needs MLIR; `$LLVM` in a command is its prefix
    LANG jax, LANG iree       needs that package, and is left out without it

In expected text, a line of `...` stands for any lines.
"""

import os
import re
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from regraft.codegen import compile_file
from regraft.runtime import parse_ir
from regraft.runtime.bridges import installed
from regraft.runtime.bridges.installed import installed_mlirs

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks_of(page):
    """The line, language, options and text of each fenced block."""
    text = page.read_text(encoding="utf-8")
    for found in re.finditer(r"(?ms)^```(\w*)([^\n]*)\n(.*?)^```$", text):
        options = dict(word.partition("=")[::2] for word in found[2].split())
        yield text.count("\n", 0, found.start()) + 1, found[1], options, found[3]


def assert_shows(actual, shown):
    pattern = "".join(
        r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line.rstrip()) + r" *\n"
        for line in shown.strip("\n").splitlines()
    )
    if not re.fullmatch(pattern, actual.strip("\n") + "\n" if actual else ""):
        assert actual == shown


def is_needed_or_here(package):
    return bool(os.environ.get("CI") or find_spec(package))


class Reader:
    """Someone who follows one page."""

    def __init__(self, workspace, capsys, request):
        self.workspace = workspace
        self.capsys = capsys
        self.request = request
        self.variables = {"__name__": "__main__"}
        self.printed = ""

    def follow(self, language, options, text):
        if "llvm" in options:
            text = text.replace(
                "$LLVM", str(self.request.getfixturevalue("llvm").prefix)
            )
        if "file" in options:
            self.file(options["file"], text)
        elif "generated" in options:
            assert_shows(compile_file(options["generated"]), f"...\n{text}...")
        elif "output" in options:
            assert_shows(self.printed, text)
        elif language == "python":
            self.capsys.readouterr()
            exec(text, self.variables)
            self.printed = self.capsys.readouterr().out
        elif language == "pdll":
            status, _, err = self.workspace.regraft("check", "-", stdin=text)
            assert status == 0, err
        elif language == "mlir":
            parse_ir(text)
        elif language == "console":
            for session in re.split(r"(?m)^\$ ", text)[1:]:
                self.command(*session.split("\n", 1), "status" in options)

    def file(self, name, text):
        if Path(name).exists():
            assert_shows(self.workspace.read(name), f"...\n{text}...")
        else:
            self.workspace.write({name: text})

    def command(self, line, shown, fails):
        program, *arguments = shlex.split(line)
        if program == "cat":
            assert_shows("".join(map(self.workspace.read, arguments)), shown)
            return
        assert program == "regraft"
        status, out, err = self.workspace.regraft(*arguments)
        # A command that reports verdicts sums them up last.
        assert_shows(out + err if arguments[0] == "verify" else err + out, shown)
        assert bool(status) == (fails or "error: " in shown.lower()), err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, workspace, capsys, request):
    shutil.copytree(ROOT / "examples", "examples")
    reader = Reader(workspace, capsys, request)
    for line, language, options, text in blocks_of(page):
        try:
            with pytest.MonkeyPatch.context() as patch:
                packages = options.keys() & {"jax", "iree"}
                if packages:
                    patch.setattr(installed, "installed_mlirs", installed_mlirs)
                if "skip" not in options and all(map(is_needed_or_here, packages)):
                    reader.follow(language, options, text)
        except Exception as error:
            error.add_note(f"in the block at {page.name}:{line}")
            raise


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\(([^):#]+)[#)]", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
