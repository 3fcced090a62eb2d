"""Warnings about rules that compile, but can hardly be what their author meant.

Each lint speaks only when it is sure, so one that cannot tell stays quiet.
"""

from __future__ import annotations

from regraft.dsl.lints import cycles, legality, shadowing, unused
from regraft.dsl.lints.facts import Facts
from regraft.dsl.model.rules import Program
from regraft.dsl.syntax.nesting import room_to_recurse
from regraft.dsl.syntax.silencing import is_silenced
from regraft.runtime.support.diagnostics import Diagnostic

__all__ = ["lint"]


def lint(program: Program) -> list[Diagnostic]:
    """The warnings for a program with no errors, but none for the package's own files."""
    if program.failed:
        return []
    facts = Facts(program.definitions)
    found = list(unused.check(program))
    with room_to_recurse():
        for group in program.groups:
            target = legality.Target(group)
            found += shadowing.check(group, target, facts)
            found += cycles.check(group, target, facts)
            found += legality.check(group, target, program)
    files = [
        source.name
        for source, label in program.labels.items()
        if source is program.source or not label.startswith("std/")
    ]
    # Rows of a table, and groups that share a rule, find the same thing again.
    once = {
        (files.index(place.file), place.line, place.column, warning.code): warning
        for warning in reversed(found)
        if (place := warning.place) and place.file in files and not is_silenced(warning)
    }
    return [once[key] for key in sorted(once)]
