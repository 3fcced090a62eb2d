"""The compiler's stages in a row: to text for a file, or to cached code for a run."""

from __future__ import annotations

import marshal
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterable
from functools import cache as once
from types import CodeType
from typing import TYPE_CHECKING, Literal, NamedTuple

from regraft.runtime.support import cache
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError, Source

if TYPE_CHECKING:
    from regraft.dsl.model.rules import Program

PathName = str | os.PathLike[str]
OnWarning = Callable[[Diagnostic], object]
Language = Literal["python", "pdl"]


class RuleWarning(UserWarning):
    """A warning about a rule file, for a caller that passed no `on_warning`."""


class Settings(NamedTuple):
    """What decides the meaning of a rule file, besides the files themselves."""

    include_dirs: tuple[str, ...]
    tblgen: str | None

    @classmethod
    def of(cls, include_dirs: Iterable[PathName], tblgen: PathName | None) -> Settings:
        if isinstance(include_dirs, str):
            raise TypeError("include_dirs takes a list of folders")
        folders = tuple(os.fspath(folder) for folder in include_dirs)
        return cls(folders, os.fspath(tblgen) if tblgen else None)


class Compiled(NamedTuple):
    """`files` were read to make `text`. The first is the rule file."""

    text: str
    files: tuple[str, ...]


def compile_file(
    path: PathName,
    *,
    include_dirs: Iterable[PathName] = (),
    tblgen: PathName | None = None,
    on_warning: OnWarning | None = None,
) -> str:
    """The Python module for the rule file at `path`. Nothing in the file is run."""
    settings = Settings.of(include_dirs, tblgen)
    return compile_source(Source.read(path), settings, on_warning).text


def compile_text(
    text: str,
    name: str = "<rules>",
    *,
    include_dirs: Iterable[PathName] = (),
    tblgen: PathName | None = None,
    on_warning: OnWarning | None = None,
) -> str:
    """The Python module for the rules in `text`, as if in a file called `name`."""
    settings = Settings.of(include_dirs, tblgen)
    return compile_source(Source(text, name), settings, on_warning).text


def compile_source(
    source: Source,
    settings: Settings,
    on_warning: OnWarning | None,
    language: Language = "python",
) -> Compiled:
    """The formatted module for `source`."""
    program = check_source(source, settings, to_run=language == "python")
    if language == "pdl":
        from regraft.codegen.pdl import emit_pdl

        text, diagnostics = emit_pdl(program)
        _warn(diagnostics, on_warning)
        return Compiled(text, program.files)
    from regraft.codegen.python.emit import emit_python

    _warn(program.diagnostics, on_warning)
    return Compiled(emit_python(program, tidy=True), program.files)


def check_source(source: Source, settings: Settings, *, to_run: bool) -> Program:
    """The checked rules. If they have errors, those are raised with the warnings."""
    from regraft.dsl import check

    program = check(
        source,
        include_dirs=settings.include_dirs,
        tblgen=settings.tblgen,
        to_run=to_run,
    )
    if program.failed:
        raise RegraftError(program.diagnostics)
    return program


def compile_to_code(
    source: Source, settings: Settings, on_warning: OnWarning | None
) -> CodeType:
    """The code of the module for `source`, from the cache if nothing has changed."""
    tools = (_compiler_digest(), sys.version, os.environ.get("REGRAFT_TBLGEN", ""))
    key = cache.digest(*tools, repr(settings), source.name, source.text)
    code, diagnostics = _recall(key) or _compile_and_keep(key, source, settings)
    _warn(diagnostics, on_warning)
    return code


def code_of(program: Program) -> CodeType:
    """The code of the module for checked rules."""
    from dataclasses import replace

    from regraft.codegen.python.emit import emit_python

    # This code never leaves the machine, so its messages can name the real paths.
    labels = {read: read.name for read in program.labels}
    text = emit_python(replace(program, labels=labels), tidy=False)
    name = f"<generated from {program.source.name}>"
    return compile(text, name, "exec", dont_inherit=True)


def _recall(key: str) -> tuple[CodeType, tuple[Diagnostic, ...]] | None:
    entry = cache.fetch("rules", key)
    if entry is None:
        return None
    inputs, code, diagnostics = marshal.loads(entry)
    if any(_file_digest(path) != digest for path, digest in inputs.items()):
        return None
    if not diagnostics:
        return code, ()
    import pickle

    return code, pickle.loads(diagnostics)


def _compile_and_keep(
    key: str, source: Source, settings: Settings
) -> tuple[CodeType, tuple[Diagnostic, ...]]:
    import pickle

    started = time.time_ns()
    program = check_source(source, settings, to_run=True)
    code = code_of(program)
    included = program.files[1:]
    inputs = dict.fromkeys(program.absent) | {p: _file_digest(p) for p in included}
    # The digest of a file that was saved meanwhile may not be of the text compiled.
    if program.cacheable and all(_older(path, started) for path in included):
        diagnostics = pickle.dumps(program.diagnostics) if program.diagnostics else b""
        cache.store("rules", key, marshal.dumps((inputs, code, diagnostics)))
    return code, program.diagnostics


def _older(path: str, moment: int) -> bool:
    return os.path.exists(path) and os.stat(path).st_ctime_ns < moment


def _file_digest(path: str) -> str | None:
    """What stands for the file's content; None if there is no such file."""
    try:
        with open(path, "rb") as file:
            return cache.digest(file.read())
    except OSError:
        return None


@once
def _compiler_digest() -> str:
    """What stands for the compiler's own files, so that no edit leaves stale code."""
    root = os.path.dirname(os.path.dirname(__file__))
    paths = [
        os.path.join(folder, name)
        for package in ("codegen", "dsl", "runtime")
        for folder, _, names in os.walk(os.path.join(root, package))
        if os.path.basename(folder) != "__pycache__"
        for name in names
    ]
    return cache.digest(*(f"{path} {_file_digest(path)}" for path in sorted(paths)))


def _warn(diagnostics: Iterable[Diagnostic], on_warning: OnWarning | None) -> None:
    for diagnostic in diagnostics:
        if on_warning is None:
            warnings.warn(str(diagnostic), RuleWarning, stacklevel=4)
        else:
            on_warning(diagnostic)
