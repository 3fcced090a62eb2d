"""A checked rule file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from regraft.dsl.model.rules import Rule, RuleGroup
from regraft.dsl.model.tests import RuleTest
from regraft.dsl.model.transforms import Transform
from regraft.dsl.opdefs.definitions import OpDef
from regraft.dsl.syntax.tree import File
from regraft.runtime.support.diagnostics import Diagnostic, Source


@dataclass(frozen=True)
class Program:
    """A rule file and all that it includes.

    `files` were read, and `absent` were looked for. `labels` name each source in a way
    that does not depend on the folder that the compiler ran in. `written` has the rules
    of all groups in the order of the text.
    """

    source: Source
    groups: tuple[RuleGroup, ...]
    materializers: tuple[Rule, ...]
    transforms: tuple[Transform, ...]
    definitions: Mapping[str, OpDef]
    diagnostics: tuple[Diagnostic, ...]
    files: tuple[str, ...]
    absent: tuple[str, ...]
    labels: Mapping[Source, str]
    cacheable: bool
    trees: Mapping[Source, File]
    tests: tuple[RuleTest, ...] = ()
    written: tuple[Rule, ...] = ()
    semantics: Mapping[str, Rule] = field(default_factory=dict)
    # The rule files that are not of `std/`.
    own_sources: frozenset[Source] = frozenset()
    # Rules of included files that are kept between runs, by a digest of all they came of.
    kept: Mapping[str, tuple[Rule, ...]] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return any(found.severity == "error" for found in self.diagnostics)

    @property
    def rules(self) -> list[Rule]:
        """The rules of every group, each once."""
        return list(dict.fromkeys(r for group in self.groups for r in group.rules))
