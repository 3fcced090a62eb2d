"""Rule sets from rule files, from text, and from Python modules."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from types import ModuleType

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
    return load_source(Source.read(path), settings, group, natives, on_warning)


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
    code = compile_to_code(Source(text, name), settings, on_warning)
    return _select(run_code(code, name), name, group, natives)


def load_source(
    source: Source,
    settings: Settings,
    group: str | None,
    natives: Natives | None,
    on_warning: OnWarning | None,
) -> RuleSet:
    """`load_rules`, for a file that has been read."""
    if source.name.endswith(".py"):
        module = run_source(source)
    else:
        module = run_code(compile_to_code(source, settings, on_warning), source.name)
    return _select(module, source.name, group, natives)


def _select(
    module: ModuleType, file: str, group: str | None, natives: Natives | None
) -> RuleSet:
    if group is None:
        name, rules = "RULES", getattr(module, "RULES", None)
    else:
        groups = getattr(module, "GROUPS", {})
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
