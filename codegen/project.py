"""A project's settings: the table `[tool.regraft]` of its `pyproject.toml`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from regraft.codegen.compiling import Settings
from regraft.runtime.support.diagnostics import (
    Diagnostic,
    Place,
    RegraftError,
    Source,
    did_you_mean,
)

FILE_NAME = "pyproject.toml"

_KEYS = {
    "include-dirs": "a list of folders",
    "natives": "the name of a module, or a .py file",
    "tblgen": "the name of a program",
    "mlir-opt": "the name of a program",
    "bindings": "the name of a package",
}
# Finds the start of the table, in each of TOML's ways to write it. A file without a match
# is not parsed, so a syntax error in it does no harm, even if it lists regraft as a
# dependency.
_TABLE = r"""(?mx) ^[ \t]* (?:
    \[{0,2} [ \t]* ["']?tool["']? [ \t]* \. [ \t]*
  | \[ [ \t]* ["']?tool["']? [ \t]* \] .*\n (?: (?![ \t]*\[) .*\n )*? [ \t]*
  | ["']?tool["']? [ \t]* = [ \t]* \{ [\s\S]*?
) ["']?regraft (?![\w-])"""


class Project(NamedTuple):
    """The settings in `file`, with paths that are valid from the working folder.

    `Project()` stands for no project.
    """

    file: str | None = None
    include_dirs: tuple[str, ...] = ()
    natives: str | None = None
    tblgen: str | None = None
    mlir_opt: str | None = None
    bindings: str | None = None

    def settings(self, given: Settings) -> Settings:
        """The settings to use: `given` comes first, then the environment, then these."""
        tblgen = given.tblgen or os.getenv("REGRAFT_TBLGEN") or self.tblgen
        return Settings((*given.include_dirs, *self.include_dirs), tblgen)


def project_of(path: str) -> Project:
    """The nearest project above the rule file `path`, or else above the working folder.

    `-` is standard input. As in a depfile, the project's paths are absolute if `path` is,
    and relative otherwise.
    """
    starts = dict.fromkeys([os.path.dirname(path) or os.curdir, os.curdir])
    for folder in (above for start in starts for above in _upwards(start)):
        file = os.path.join(folder, FILE_NAME)
        if os.path.isfile(file):
            if project := _read(file if os.path.isabs(path) else os.path.relpath(file)):
                return project
    return Project()


def _upwards(start: str) -> Iterator[str]:
    # The working folder may have been deleted.
    with suppress(OSError):
        folder, below = os.path.realpath(start), None
        while folder != below:
            yield folder
            folder, below = os.path.dirname(folder), folder


def _read(file: str) -> Project | None:
    """The settings in `file`, if it has the table."""
    try:
        with open(file, "rb") as stream:
            data = stream.read()
    except OSError:
        return None
    if b"regraft" not in data:
        return None
    found = re.search(_TABLE, Source(data.decode(errors="replace")).text)
    if not found:
        return None
    source = Source.decode(data, file)
    tool = _parse(source).get("tool")
    if not isinstance(tool, dict) or "regraft" not in tool:
        return None
    values = _checked(tool["regraft"], source, found.end() - len("regraft"))
    folder, natives = os.path.dirname(file), values.get("natives")
    if natives and natives.endswith(".py"):
        natives = os.path.join(folder, natives)
    return Project(
        file,
        tuple(os.path.join(folder, each) for each in values.get("include-dirs", ())),
        natives,
        _program(folder, values.get("tblgen")),
        _program(folder, values.get("mlir-opt")),
        values.get("bindings"),
    )


def _program(folder: str, name: str | None) -> str | None:
    """The path of a program. A name without a slash is kept, to be found on PATH."""
    if name and os.path.dirname(name):
        return os.path.join(os.path.abspath(folder), name.removeprefix("./"))
    return name


def _parse(source: Source) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(source.text)
    except RecursionError:
        raise RegraftError.at(Place(source.name), "this nests too deep") from None
    except ValueError as error:
        reason, _, where = str(error).partition(" (at ")
        place = source.place(len(source.text.rstrip()))
        if found := re.match(r"line (\d+), column (\d+)", where):
            place = Place(source.name, int(found[1]), int(found[2]), source=source)
        raise RegraftError.at(place, f"this is not valid TOML: {reason}") from None


def _checked(table: object, source: Source, start: int) -> dict[str, Any]:
    """The checked values of `table`, by hyphenated key. Its name is at offset `start`."""
    if not isinstance(table, dict):
        place = source.place(start, len("regraft"))
        raise RegraftError.at(place, "'tool.regraft' must be a table")
    values: dict[str, Any] = {}
    errors = []
    for written, value in table.items():
        key = written.replace("_", "-")
        if fault := _fault(key, written, value, values):
            place = _place_of(written, source, start)
            errors.append(Diagnostic("error", f"in [tool.regraft], {fault}", place))
        values[key] = value
    if errors:
        raise RegraftError(errors)
    return values


def _fault(key: str, written: str, value: object, earlier: dict[str, Any]) -> str:
    if key not in _KEYS:
        hint = did_you_mean(key, _KEYS) or f"; there are {', '.join(_KEYS)}"
        return f"there is no setting '{written}'{hint}"
    if key in earlier:
        return f"'{key}' is set twice"
    if {key, *earlier} >= {"mlir-opt", "bindings"} and key in ("mlir-opt", "bindings"):
        return "'mlir-opt' does not go with 'bindings'; keep one"
    names = value if key == "include-dirs" else [value]
    if isinstance(names, list) and all(map(_is_name, names)):
        return ""
    return f"'{written}' must be {_KEYS[key]}"


def _is_name(value: object) -> bool:
    return isinstance(value, str) and value != "" and "\0" not in value


def _place_of(key: str, source: Source, start: int) -> Place:
    """Where `key` is written after `start`. tomllib keeps no positions."""
    pattern = (
        rf"""(?m)(?:^|^[^#\n]*?[{{,.])[ \t]*["']?({re.escape(key)})["']?[ \t]*[]=.]"""
    )
    line = source.text.rfind("\n", 0, start) + 1
    found = re.compile(pattern).search(source.text, line)
    if found:
        return source.place(found.start(1), len(key))
    return source.place(start, len("regraft"))
