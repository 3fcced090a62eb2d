"""Running Python modules of rules and of natives, with located errors."""

from __future__ import annotations

import marshal
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import count
from types import CodeType, ModuleType

from regraft.codegen.format import FORMAT
from regraft.runtime.support import cache
from regraft.runtime.support.diagnostics import Place, RegraftError, Source, note

# Below this many characters, compiling is as quick as asking the cache.
_WORTH_CACHING = 10_000

_serial_numbers = count()


def run_source(source: Source) -> ModuleType:
    """The module in a Python file. As in a script, it can import its neighbours."""
    _check_format(source)
    with _reporting(source.name):
        code = _bytecode(source)
    with _importing_from(os.path.dirname(source.name)):
        return run_code(code, source.name)


def run_code(code: CodeType, file: str) -> ModuleType:
    """A new module, made by running `code`, which comes from `file`."""
    module = ModuleType(f"_regraft_module_{next(_serial_numbers)}")
    module.__file__ = file
    # Class decorators such as `dataclass` look their module up by name.
    sys.modules[module.__name__] = module
    try:
        with _reporting(file):
            exec(code, vars(module))
    finally:
        del sys.modules[module.__name__]
    return module


def import_natives(name: str) -> ModuleType:
    """The module with a dotted `name`, or in the file `name` if that ends in `.py`."""
    if name.endswith(".py"):
        return run_source(Source.read(name))
    with _importing_from(os.curdir), _reporting(name):
        return import_module(name)


def _check_format(source: Source) -> None:
    """Refuse a module of a newer format before running it, as its imports may fail."""
    found = re.search(r"\nFORMAT(?:: \w+)? = (\d{1,9})\b", "\n" + source.text)
    if found and int(found[1]) > FORMAT:
        raise RegraftError.at(
            source.place(found.start(), len(found[0]) - 1),
            f"this module has format {found[1]}, and this regraft runs format {FORMAT}",
            note("upgrade regraft, or compile the rules again with this one"),
        )


def _bytecode(source: Source) -> CodeType:
    """Compile, caching by content. `__pycache__` can miss two edits in quick succession."""
    if len(source.text) < _WORTH_CACHING:
        return compile(source.text, source.name, "exec", dont_inherit=True)
    key = cache.digest(sys.version, str(sys.flags.optimize), source.name, source.text)
    code: CodeType
    if entry := cache.fetch("bytecode", key):
        code = marshal.loads(entry)
    else:
        code = compile(source.text, source.name, "exec", dont_inherit=True)
        cache.store("bytecode", key, marshal.dumps(code))
    return code


@contextmanager
def _importing_from(folder: str) -> Iterator[None]:
    folder = os.path.abspath(folder)
    sys.path.insert(0, folder)
    try:
        yield
    finally:
        sys.path.remove(folder)


@contextmanager
def _reporting(name: str) -> Iterator[None]:
    """Turn what the user's module `name` raises into an error at its line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        reason = error.msg if isinstance(error, SyntaxError) else str(error)
        message = f"cannot load '{name}': {type(error).__name__}: {reason}"
        raise RegraftError.at(_origin(error), message) from error


def _origin(error: BaseException) -> Place | None:
    """The place of a syntax error, or the innermost top-level line that was running."""
    from traceback import walk_tb

    if isinstance(error, SyntaxError) and error.filename:
        place = Place(error.filename, error.lineno or 0, error.offset or 0)
    else:
        places = [
            Place(frame.f_code.co_filename, line)
            for frame, line in walk_tb(error.__traceback__)
            if frame.f_code.co_name == "<module>"
        ]
        if not places:
            return None
        place = places[-1]
    try:
        return place._replace(source=Source.read(place.file))
    except RegraftError:
        return place
