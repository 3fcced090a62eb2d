"""Finding `llvm-tblgen`, running it, and caching what it prints."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from regraft.dsl.opdefs.ods.records import Records
from regraft.runtime.support import cache
from regraft.runtime.support.diagnostics import (
    Diagnostic,
    Place,
    RegraftError,
    Source,
    note,
)

_VERSION = 22
_SECONDS = 60
_ADVICE = (
    f"install LLVM {_VERSION} (llvm-{_VERSION} on Debian and Ubuntu), or name its "
    "llvm-tblgen with --tblgen or REGRAFT_TBLGEN"
)
_INCLUDE = re.compile(r'\binclude(?:\s|//.*|/\*(?:[^*]|\*(?!/))*+\*/)*+"([^"\n]*)"')
_MESSAGE = re.compile(r"(.+?):(\d+):(\d+): (?:error|note): (.*)")
_MAX_NOTES = 5


def read_records(
    path: str, include_dirs: Sequence[str], tblgen: str | None, place: Place
) -> Records:
    """The records of the file at `path`, from the cache if no file has changed."""
    program = find_tblgen(tblgen, include_dirs, place)
    folders = [*include_dirs, os.path.dirname(path) or os.curdir]
    contents, absent = _contents(path, folders, place)
    status = os.stat(program)
    key = cache.digest(
        f"{os.path.realpath(program)} {status.st_size} {status.st_mtime_ns}",
        *(part for file in contents.items() for part in file),
    )
    kept = cache.fetch("tblgen", key)
    output = kept or _dump(program, path, folders, place)
    try:
        dump = json.loads(output)
    except ValueError:
        dump = None
    if not isinstance(dump, dict) or "!instanceof" not in dump:
        raise RegraftError.at(place, f"'{program}' printed no records; {_ADVICE}")
    # Do not cache the output if a file was saved during the run, since the cache key
    # would describe the old text.
    if not kept and contents == _contents(path, folders, place)[0]:
        cache.store("tblgen", key, output)
    return Records(dump, tuple(contents), absent)


def find_tblgen(named: str | None, include_dirs: Sequence[str], place: Place) -> str:
    """The program that the user named, or else the one likeliest to suit the files."""
    if named := named or os.environ.get("REGRAFT_TBLGEN"):
        if program := shutil.which(named):
            return program
        raise RegraftError.at(place, f"cannot find the program '{named}'; {_ADVICE}")
    beside = [
        os.path.join(os.path.dirname(os.path.abspath(folder)), "bin", "llvm-tblgen")
        for folder in include_dirs
    ]
    for candidate in (*beside, f"llvm-tblgen-{_VERSION}", "llvm-tblgen"):
        if program := shutil.which(candidate):
            return program
    raise RegraftError.at(place, f"a .td file needs llvm-tblgen; {_ADVICE}")


def _contents(
    path: str, folders: Sequence[str], place: Place
) -> tuple[dict[str, bytes], tuple[str, ...]]:
    """The file at `path` and all that it may include, as llvm-tblgen would find them.

    We search for the includes each time instead of caching the tool's own list, so that
    we notice a new file that hides one further along the search path. The second result
    lists the paths that were tried and not found, so that the cache of compiled rules can
    notice such a file too.
    """
    contents: dict[str, bytes] = {}
    absent: list[str] = []
    included: set[str] = set()
    pending = [path]
    while pending:
        file = pending.pop()
        try:
            contents[file] = Path(file).read_bytes()
        except OSError as error:
            message = f"cannot read '{file}': {error.strerror}"
            raise RegraftError.at(place, message) from None
        for name in _INCLUDE.findall(os.fsdecode(contents[file])):
            if name not in included:
                included.add(name)
                for folder in ("", *folders):
                    if os.path.isfile(candidate := os.path.join(folder, name)):
                        pending.append(candidate)
                        break
                    absent.append(candidate)
    return contents, tuple(absent)


def _run(command: Sequence[str], place: Place) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
        )
    except OSError as error:
        message = f"cannot run '{command[0]}': {error.strerror}"
    except subprocess.TimeoutExpired:
        message = f"'{command[0]}' did not finish in {_SECONDS} seconds"
    raise RegraftError.at(place, message)


def _dump(program: str, path: str, folders: Sequence[str], place: Place) -> bytes:
    options = [f"-I{folder or os.curdir}" for folder in folders]
    done = _run([program, "--dump-json", *options, "--", path], place)
    if done.returncode == 0:
        return done.stdout
    message = f"llvm-tblgen cannot read '{path}'"
    banner = _run([program, "--version"], place).stdout
    version = re.search(rb"LLVM version (\d+)", banner)
    if version and int(version[1]) < _VERSION:
        message += f": '{program}' is from LLVM {int(version[1])}, which may be too old"
        message += f"; {_ADVICE}"
    raise RegraftError.at(place, message, *_notes(done.stderr.decode(errors="replace")))


def _notes(stderr: str) -> list[Diagnostic]:
    """The tool's messages, each at its own place."""
    lines = [line for line in stderr.splitlines() if line.strip()]
    located = [found for line in lines if (found := _MESSAGE.fullmatch(line))]
    notes = []
    for found in located[:_MAX_NOTES]:
        place, message = Place(found[1], int(found[2]), int(found[3])), found[4]
        with suppress(RegraftError):
            place = place._replace(source=Source.read(place.file))
        if message.lower().startswith("could not find include file"):
            message += "; name its folder with -I"
        notes.append(note(message, place))
    return notes or [note(line) for line in lines[:_MAX_NOTES]]
