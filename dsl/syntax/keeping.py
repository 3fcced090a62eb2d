"""Keeping syntax trees, and what else holds spans, in the cache between runs."""

from __future__ import annotations

import io
import pickle
from collections.abc import Iterable
from typing import Any

from regraft.dsl.syntax import tree
from regraft.dsl.syntax.parser import parse_file
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.types import Type
from regraft.runtime.support import cache
from regraft.runtime.support.diagnostics import Diagnostic, Source
from regraft.runtime.text import parse_attribute, parse_type

# A shorter file is parsed about as quickly as it is loaded.
_WORTH_KEEPING = 300


def parse_included(source: Source) -> tuple[tree.File, list[Diagnostic]]:
    """`parse_file`, for a file that has most likely not changed since the last run."""
    if len(source.text) < _WORTH_KEEPING:
        return parse_file(source)
    key = cache.digest(cache.compiler_digest(), source.name, source.text)
    if found := recall("trees", key, [source]):
        return found[0], []
    file, errors = parse_file(source)
    if not errors:
        keep("trees", key, file, [source])
    return file, errors


def keep(kind: str, key: str, thing: object, sources: Iterable[Source]) -> str | None:
    """Cache `thing`, if all its spans are in `sources`. Gives what `recall` will."""
    writer = _Writer(data := io.BytesIO(), sources)
    try:
        writer.dump(thing)
    except (pickle.PicklingError, RecursionError):
        return None
    texts = {source.name: cache.digest(source.text) for source in writer.used}
    cache.store(kind, key, pickle.dumps((texts, data.getvalue())))
    return cache.digest(key, *sorted(texts.values()))


def recall(kind: str, key: str, sources: Iterable[Source]) -> tuple[Any, str] | None:
    """What `keep` cached, if the files that its spans are in are as they were.

    With it comes a digest of `key` and those files.
    """
    if (entry := cache.fetch(kind, key)) is None:
        return None
    texts, data = pickle.loads(entry)
    by_name = {source.name: source for source in sources}
    for name, digest in texts.items():
        if name not in by_name or cache.digest(by_name[name].text) != digest:
            return None
    thing = _Loader(io.BytesIO(data), by_name).load()
    return thing, cache.digest(key, *sorted(texts.values()))


class _Writer(pickle.Pickler):
    """Writes a file as its name, and an interned type or attribute as its text."""

    def __init__(self, file: io.BytesIO, sources: Iterable[Source]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.used: set[Source] = set()
        self._sources = set(sources)

    def reducer_override(self, thing: object) -> Any:
        if isinstance(thing, Type | Attribute):
            return parse_type if isinstance(thing, Type) else parse_attribute, (
                str(thing),
            )
        if not isinstance(thing, Source):
            return NotImplemented
        if thing in self._sources:
            self.used.add(thing)
            return _source, (thing.name,)
        if not thing.name.startswith("<"):
            raise pickle.PicklingError(f"{thing.name} is no rule file")
        return Source, (thing.text, thing.name)


def _source(name: str) -> Source:
    raise AssertionError(f"only a _Loader knows {name}")


class _Loader(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, sources: dict[str, Source]) -> None:
        super().__init__(file)
        self._sources = sources

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self._sources.__getitem__ if found is _source else found
