"""Runs the compiler's stages, to get a module's text or its cached bytecode."""

from __future__ import annotations

import marshal
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterable
from types import CodeType
from typing import TYPE_CHECKING, Literal, NamedTuple

from regraft.runtime.support import cache
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError, Source

if TYPE_CHECKING:
    from regraft.dsl.model.program import Program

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
    """The generated `text`, and the `files` that were read for it, rule file first."""

    text: str
    files: tuple[str, ...]


class _Entry(NamedTuple):
    code: CodeType
    files: tuple[str, ...]
    diagnostics: tuple[Diagnostic, ...]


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
        # MLIR has the C++ of every ODS constraint, so one that we cannot read is no
        # problem in PDL.
        _warn((d for d in diagnostics if d.code != "unread-constraint"), on_warning)
        return Compiled(text, program.files)
    from regraft.codegen.python.emit import emit_python

    _warn(program.diagnostics, on_warning)
    return Compiled(emit_python(program, tidy=True), program.files)


def check_source(
    source: Source, settings: Settings, *, to_run: bool, reuse: bool = False
) -> Program:
    """The checked rules. If they have errors, those are raised with the warnings."""
    from regraft.dsl import check

    program = check(
        source,
        include_dirs=settings.include_dirs,
        tblgen=settings.tblgen,
        to_run=to_run,
        reuse=reuse,
    )
    if program.failed:
        raise RegraftError(program.diagnostics)
    return program


def compile_to_code(
    source: Source, settings: Settings, on_warning: OnWarning | None
) -> tuple[CodeType, tuple[str, ...]]:
    """The code of the module for `source`, and the files that were read to make it.

    They come from the cache if nothing has changed.
    """
    tools = (
        cache.compiler_digest(),
        sys.version,
        _tblgen_stamp(settings),
        os.getenv("PYTHONPATH", ""),
    )
    key = cache.digest(*tools, repr(settings), source.name, source.text)
    entry = _recall(key) or _compile_and_keep(key, source, settings)
    _warn(entry.diagnostics, on_warning)
    return entry.code, entry.files


def _recall(key: str) -> _Entry | None:
    entry = cache.fetch("rules", key)
    if entry is None:
        return None
    inputs, code, files, diagnostics = marshal.loads(entry)
    if any(_stamp(path) != stamp for path, stamp in inputs.items()):
        return None
    if not diagnostics:
        return _Entry(code, files, ())
    import pickle

    return _Entry(code, files, pickle.loads(diagnostics))


def _compile_and_keep(key: str, source: Source, settings: Settings) -> _Entry:
    import pickle

    from regraft.codegen.linking import code_of

    started = time.time_ns()
    program = check_source(source, settings, to_run=True, reuse=True)
    code = code_of(program)
    included = program.files[1:]
    inputs = dict.fromkeys(program.absent) | {p: _stamp(p) for p in included}
    if included:
        # An include may be another name for the rule file.
        inputs[source.name] = _stamp(source.name)
    if any(path.endswith(".py") for path in included):
        # Python looks for the module of a dialect in the working folder.
        inputs[os.curdir] = _stamp(os.curdir)
    # Do not cache if a file was saved while we compiled, since its digest may not match
    # the text that we read.
    if program.cacheable and all(cache.is_older(path, started) for path in included):
        diagnostics = pickle.dumps(program.diagnostics) if program.diagnostics else b""
        cache.store(
            "rules", key, marshal.dumps((inputs, code, program.files, diagnostics))
        )
    return _Entry(code, program.files, program.diagnostics)


def _stamp(path: str) -> str | None:
    """A fingerprint of the file that `path` leads to, or None if there is none.

    The content alone is not enough. A file with two names is included only once, so it
    also matters which file the path leads to.
    """
    if not os.path.exists(path):
        return None
    content = cache.file_digest(path) if os.path.isfile(path) else None
    return f"{content} {os.path.realpath(path)}"


def _tblgen_stamp(settings: Settings) -> str:
    """A fingerprint of the llvm-tblgen that the user has named, if any."""
    if not (name := settings.tblgen or os.getenv("REGRAFT_TBLGEN")):
        return ""
    from shutil import which

    if not (program := which(name)):
        return name
    status = os.stat(program)
    return f"{os.path.realpath(program)} {status.st_size} {status.st_mtime_ns}"


def _warn(diagnostics: Iterable[Diagnostic], on_warning: OnWarning | None) -> None:
    for diagnostic in diagnostics:
        if on_warning is None:
            warnings.warn(str(diagnostic), RuleWarning, stacklevel=4)
        else:
            on_warning(diagnostic)
