"""Keeping the checked patterns and folds of included files between runs.

They are kept in *parts*: one for all of `std/`, and one for each other file. What a rule
means depends on the op definitions and helpers of the whole program, so the key of a part
covers those, and not the other rules.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from regraft.dsl.checker.declarations.loading import Loader, Placed
from regraft.dsl.model.rules import Native, Rule
from regraft.dsl.model.terms import Call, Term
from regraft.dsl.model.walking import parts_of
from regraft.dsl.syntax import keeping, tree
from regraft.runtime.support import cache
from regraft.runtime.support.diagnostics import Source

# Fewer rules than this are checked about as quickly as they are loaded.
_WORTH_KEEPING = 8
# No rule depends on these, but for what `flags` says.
_NO_INFLUENCE = (
    tree.Rule, tree.Test, tree.Transform, tree.Semantics, tree.Legality, tree.Conversion,
    tree.Retype, tree.Use, tree.Table,
)  # fmt: skip


@dataclass
class Part:
    """`digest` is set once the rules are in the cache, and stands for them."""

    members: list[Placed]
    key: str
    digest: str | None = None


class Reuse:
    """`flags` gives what the groups of a rule change in it. `started` is in nanoseconds."""

    def __init__(
        self, loader: Loader, main: Source, flags: Callable[[Placed], str], started: int
    ) -> None:
        self.parts: list[Part] = []
        self.recalled: dict[Placed, Rule] = {}
        self._loader = loader
        self._started = started
        self._imported = sorted(
            set(loader.finder.files) - {s.name for s in loader.trees}
        )
        members: dict[Source | None, list[Placed]] = {}
        for placed in loader.placed if loader.cacheable else ():
            source = placed.node.span.source
            if isinstance(placed.node, tree.Rule) and source is not main:
                own = source in loader.unit.own_sources
                members.setdefault(source if own else None, []).append(placed)
        for home, rules in members.items():
            if len(rules) >= _WORTH_KEEPING:
                self._recall(Part(rules, self._key(rules, flags, own=home is not None)))

    def _key(
        self, rules: list[Placed], flags: Callable[[Placed], str], *, own: bool
    ) -> str:
        unit = self._loader.unit
        texts = [cache.compiler_digest(), f"{unit.to_run} {unit.lowers}"]
        texts += [f"{path} {cache.file_digest(path)}" for path in self._imported]
        texts += [f"{placed.row} {flags(placed)}" for placed in rules]
        files = dict.fromkeys(placed.node.span.source for placed in rules)
        texts += [text for source in files for text in (source.name, source.text)]
        for source, file in self._loader.trees.items():
            sees = own or source not in unit.own_sources
            texts += _influences(file, sees_helpers=sees)
        if own:
            # Names count too. `Pattern abs` anywhere hides the built-in `abs`, and
            # `Pattern root` ahead of the part clashes with its variables called `root`.
            words = set(re.findall(r"\w+", " ".join(texts)))
            for placed in self._loader.placed:
                name = getattr(placed.node, "name", None)
                if placed is rules[0] or (name and name.text in words):
                    texts.append(f"{type(placed.node).__name__} {name and name.text}")
            # So does the group that the part is in, since it has names of its own.
            texts += [
                f"{name} {placed.order - rules[0].order}"
                for name, group in self._loader.groups.items()
                for placed in group.members
                if placed in (rules[0], rules[-1])
            ]
        return cache.digest(*texts)

    def _recall(self, part: Part) -> None:
        self.parts.append(part)
        if found := keeping.recall("checked", part.key, self._loader.trees):
            rules, part.digest = found
            self.recalled.update(zip(part.members, rules, strict=True))

    def keep(self, quiet: dict[Placed, Rule]) -> None:
        """Cache each new part whose rules are all `quiet`, and so gave no message."""
        # A file that was saved meanwhile may not be the one that was read.
        if not all(cache.is_older(path, self._started) for path in self._imported):
            return
        for part in self.parts:
            if part.digest is None and all(p in quiet for p in part.members):
                rules = [quiet[placed] for placed in part.members]
                if any(map(_is_python_block, parts_of(rules))):
                    continue
                part.digest = keeping.keep(
                    "checked", part.key, rules, self._loader.trees
                )


def _is_python_block(term: Term) -> bool:
    """The blocks of a program share their globals, so all must be in one module."""
    callee = term.callee if isinstance(term, Call) else None
    return isinstance(callee, Native) and callee.code is not None


def _influences(
    parent: tree.File | tree.Group | tree.Table, *, sees_helpers: bool
) -> list[str]:
    """The text of the declarations that may change what a rule elsewhere means."""
    texts = []
    for node in parent.declarations:
        if isinstance(node, tree.Group | tree.Table):
            inner = _influences(node, sees_helpers=sees_helpers)
            first = (
                node.declarations[0].span.start if node.declarations else node.span.end
            )
            heading = node.span._replace(end=first).text
            texts += [heading, *inner, "}"] if inner else []
        elif isinstance(node, tree.Helper) and node.kind != "Materializer":
            texts += [node.span.text, node.doc] * sees_helpers
        elif not isinstance(node, _NO_INFLUENCE):
            texts.append(node.span.text)
    return texts
