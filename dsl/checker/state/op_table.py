"""The ops that a rule file knows, merged from all their definitions."""

from __future__ import annotations

from dataclasses import replace

from regraft.dsl.checker.state.report import Report, refuse
from regraft.dsl.opdefs.definitions import Group, OpDef
from regraft.dsl.syntax import tree
from regraft.runtime.support.diagnostics import Diagnostic, closest, did_you_mean, note

_NEAR_MISS = 0.75


class OpTable:
    """`merged` has one definition an op. It keeps the first one's names for groups."""

    def __init__(self, report: Report) -> None:
        self.merged: dict[str, OpDef] = {}
        self._all: dict[str, list[OpDef]] = {}
        self._by_dialect: dict[str, list[str]] = {}
        # Dialects that came whole, from ODS, xDSL or std/, and not op by op.
        self._complete: set[str] = set()
        self._written: set[str] = set()
        self._report = report

    def add(self, definition: OpDef, *, library: bool) -> None:
        name = definition.name
        dialect, _, short = name.partition(".")
        if library:
            self._complete.add(dialect)
        else:
            self._written.add(name)
        first = self.merged.get(name)
        if first is None:
            self.merged[name], self._all[name] = definition, [definition]
            self._by_dialect.setdefault(dialect, []).append(short)
        elif difference := _difference(first, definition):
            # Two libraries that disagree are nothing that the author could mend.
            message = f"'{name}' is defined again with different {difference}"
            notes = (note("this first definition stands", first.place),)
            if name in self._written:
                self._report.add(Diagnostic("error", message, definition.place, notes))
        else:
            self._all[name].append(definition)
            more = [a for a in definition.attributes if not first.attribute(a.name)]
            self.merged[name] = replace(
                first,
                traits=first.traits | definition.traits,
                attributes=(*first.attributes, *more),
            )

    def variants(self, name: str) -> list[OpDef]:
        """Every definition of `name`. They agree, but may name their groups apart."""
        return self._all.get(name, [])

    def shared(self, names: tuple[str, ...]) -> OpDef | None:
        """The first op's definition, if all of `names` have the same groups."""
        found = [self.merged.get(name) for name in names]
        first = found[0] if found else None
        if first is None or any(not d or _groups_differ(first, d) for d in found):
            return None
        return first

    def with_trait(self, trait: str) -> tuple[str, ...]:
        return tuple(name for name, d in self.merged.items() if trait in d.traits)

    def check_name(self, name: str, span: tree.Span) -> None:
        """Refuse a name without a dialect, and warn of one that looks misspelt."""
        dialect, _, short = name.partition(".")
        if not short:
            hint = did_you_mean(name, self.merged, 0.5)
            raise refuse(
                span, f"an op's name is 'dialect.op', but this is '{name}'{hint}"
            )
        if name in self.merged or dialect not in self._by_dialect:
            return
        complete = dialect in self._complete
        near = closest(
            short, self._by_dialect[dialect], 0.6 if complete else _NEAR_MISS
        )
        if near or complete:
            hint = f"; did you mean '{dialect}.{near}'?" if near else ""
            self._report.warn(span, "unknown-op", f"unknown op '{name}'{hint}")

    def check_attribute(self, ops: tuple[str, ...], name: tree.Name) -> None:
        known = [self.merged[op] for op in ops if op in self.merged]
        declared = {a.name for definition in known for a in definition.attributes}
        if name.text in declared:
            return
        if hint := did_you_mean(name.text, declared, _NEAR_MISS):
            message = f"'{known[0].name}' declares no attribute '{name.text}'{hint}"
            self._report.warn(name.span, "unknown-attribute", message)


def arities(groups: tuple[Group, ...]) -> str:
    """One character a group: `1`, `?` or `*`."""
    marks = {"single": "1", "optional": "?", "variadic": "*"}
    return "".join(marks[group.arity] for group in groups)


def defined_here(definition: OpDef) -> Diagnostic:
    return note(f"'{definition.name}' is defined here", definition.place)


def _groups_differ(first: OpDef, second: OpDef) -> str | None:
    if arities(first.operands) != arities(second.operands):
        return "operands"
    return "results" if arities(first.results) != arities(second.results) else None


def _difference(first: OpDef, second: OpDef) -> str | None:
    if len(first.regions) != len(second.regions):
        return "regions"
    if len(first.successors) != len(second.successors):
        return "successors"
    for attribute in second.attributes:
        twin = first.attribute(attribute.name)
        defaults = {attribute.default, twin.default if twin else None} - {None}
        if len(defaults) > 1:
            return f"defaults for '{attribute.name}'"
    return _groups_differ(first, second)
