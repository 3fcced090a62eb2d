"""Rule sets from rule files, from text, and from Python modules."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from types import ModuleType
from typing import NamedTuple

from regraft.codegen.compiling import OnWarning, PathName, Settings, compile_to_code
from regraft.codegen.modules import import_natives, run_code, run_source
from regraft.runtime.rewrite.ruleset import RuleSet
from regraft.runtime.support.diagnostics import (
    Place,
    RegraftError,
    Source,
    did_you_mean,
    note,
)

Natives = str | ModuleType | Mapping[str, Callable[..., object]]


class UnknownGroup(ValueError):
    """The rules have no group of the name asked for."""


class Loaded(NamedTuple):
    """A module of rules, and the files that it was made from, the rule file first."""

    module: ModuleType
    files: tuple[str, ...]

    @property
    def groups(self) -> Mapping[str, object]:
        return getattr(self.module, "GROUPS", {})

    def select(self, group: str | None, natives: Natives | None = None) -> RuleSet:
        """The rules of `group`, or those of the top level."""
        return _select(self, group, natives)


def load_rules(
    path: PathName,
    *,
    group: str | None = None,
    natives: Natives | None = None,
    include_dirs: Iterable[PathName] = (),
    tblgen: PathName | None = None,
    on_warning: OnWarning | None = None,
) -> RuleSet:
    """The rules in a rule file, or in a Python module if `path` ends in `.py`.

    `group` names a `Rules` group to take in place of the file's top level. `natives`
    has the functions that the rules declare: a module, its name, or a mapping.
    """
    settings = Settings.of(include_dirs, tblgen)
    return load_source(Source.read(path), settings, on_warning).select(group, natives)


def parse_rules(
    text: str,
    name: str = "<rules>",
    *,
    group: str | None = None,
    natives: Natives | None = None,
    include_dirs: Iterable[PathName] = (),
    tblgen: PathName | None = None,
    on_warning: OnWarning | None = None,
) -> RuleSet:
    """The rules in `text`, as if in a rule file called `name`. See `load_rules`."""
    settings = Settings.of(include_dirs, tblgen)
    code, files = compile_to_code(Source(text, name), settings, on_warning)
    return Loaded(run_code(code, name), files).select(group, natives)


def load_source(
    source: Source, settings: Settings, on_warning: OnWarning | None
) -> Loaded:
    """The module for a rule file or a Python file that has been read."""
    if source.name.endswith(".py"):
        return Loaded(run_source(source), (source.name,))
    code, files = compile_to_code(source, settings, on_warning)
    return Loaded(run_code(code, source.name), files)


def _select(loaded: Loaded, group: str | None, natives: Natives | None) -> RuleSet:
    file, groups = loaded.files[0], loaded.groups
    if group is None:
        name, rules = "RULES", getattr(loaded.module, "RULES", None)
    else:
        if group not in groups:
            listing = f"; its groups are {', '.join(groups)}" if groups else ""
            hint = did_you_mean(group, groups) or listing
            raise UnknownGroup(f"{file} has no group '{group}'{hint}")
        name, rules = f"GROUPS[{group!r}]", groups[group]
    if not isinstance(rules, RuleSet):
        fault = "is not defined" if rules is None else "is not a RuleSet"
        raise RegraftError.at(
            Place(file, 1, 1),
            f"this is not a module of rules: {name} {fault}",
            note("`regraft compile` writes one; your own needs RULES = RuleSet([...])"),
        )
    if natives is None:
        return rules
    return rules.with_natives(
        import_natives(natives) if isinstance(natives, str) else natives
    )
