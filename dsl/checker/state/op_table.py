"""The ops that a rule file knows, merged from all their definitions."""

from __future__ import annotations

from dataclasses import replace

from regraft.dsl.checker.state.report import Report, refuse
from regraft.dsl.opdefs.definitions import AttributeDef, OpDef, arities
from regraft.dsl.opdefs.enums import EnumDef
from regraft.dsl.syntax import tree
from regraft.runtime.ir.definitions import ALWAYS_KNOWN, IMPLIED_TRAITS, implied_traits
from regraft.runtime.support.diagnostics import Diagnostic, closest, did_you_mean, note

_NEAR_MISS = 0.75

TRAITS = (
    "pure",
    "recursively_pure",
    "commutative",
    "same_type",
    "constant",
    "terminator",
    "isolated",
    "graph_regions",
    "single_block",
    "branch",
)


class OpTable:
    """The definitions of ops, by name.

    `merged` has one definition for each op. If an op is defined more than once, its
    groups keep the names from the first definition. `enums` has the different enums of each
    name, the latest last, and `trait_names` all that ODS or a `Trait` has named.
    """

    def __init__(self, report: Report) -> None:
        self.merged: dict[str, OpDef] = {}
        self.enums: dict[str, list[EnumDef]] = {}
        self.trait_names = {"Pure", *implied_traits(IMPLIED_TRAITS)}
        self.trait_names.update(*(op.named_traits for op in ALWAYS_KNOWN))
        self._all: dict[str, list[OpDef]] = {}
        self._by_dialect: dict[str, list[str]] = {}
        # The dialects that were imported whole from ODS, xDSL or std/, not op by op.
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
            # Report this only for an op that the author declared, since the author cannot
            # mend two libraries that disagree.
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
                named_traits=first.named_traits | definition.named_traits,
                attributes=(
                    *(_with_enum(a, definition) for a in first.attributes),
                    *more,
                ),
            )

    def add_enum(self, enum: EnumDef) -> None:
        others = [other for other in self.enums.get(enum.name, ()) if other != enum]
        self.enums[enum.name] = [*others, enum]

    def variants(self, name: str) -> list[OpDef]:
        """Every definition of `name`. They agree, except perhaps in their groups' names."""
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

    def check_trait(self, name: str, span: tree.Span) -> None:
        if name not in TRAITS and name not in self.trait_names:
            hint = did_you_mean(name, sorted({*TRAITS, *self.trait_names}))
            advice = note("include the definitions of a dialect that has it")
            raise refuse(span, f"unknown trait '{name}'{hint}", advice)

    def check_attribute(self, ops: tuple[str, ...], name: tree.Name) -> None:
        known = [self.merged[op] for op in ops if op in self.merged]
        declared = {a.name for definition in known for a in definition.attributes}
        if name.text in declared:
            return
        if hint := did_you_mean(name.text, declared, _NEAR_MISS):
            message = f"'{known[0].name}' declares no attribute '{name.text}'{hint}"
            self._report.warn(name.span, "unknown-attribute", message)


def defined_here(definition: OpDef) -> Diagnostic:
    return note(f"'{definition.name}' is defined here", definition.place)


def _with_enum(attribute: AttributeDef, other: OpDef) -> AttributeDef:
    """`attribute`, with the enum that the `other` definition gives it if it has none."""
    twin = other.attribute(attribute.name)
    if attribute.enum or not twin or not twin.enum:
        return attribute
    return replace(attribute, enum=twin.enum, is_list=twin.is_list)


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
