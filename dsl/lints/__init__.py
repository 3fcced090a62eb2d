"""Warnings about rules that compile, but can hardly be what their author meant.

A lint warns only when it is sure. If it cannot tell, it says nothing.
"""

from __future__ import annotations

from regraft.dsl.lints import cycles, legality, shadowing, unused
from regraft.dsl.lints.facts import Facts
from regraft.dsl.model.program import Program
from regraft.dsl.syntax.nesting import room_to_recurse
from regraft.dsl.syntax.silencing import is_silenced
from regraft.runtime.support.diagnostics import Diagnostic

__all__ = ["lint"]


def lint(program: Program) -> list[Diagnostic]:
    """The warnings for a program without errors. The package's own files get none."""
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
    # Table rows, and groups that share a rule, repeat a warning. Keep one copy.
    once = {
        (files.index(place.file), place.line, place.column, warning.code): warning
        for warning in reversed(found)
        if (place := warning.place) and place.file in files and not is_silenced(warning)
    }
    return [once[key] for key in sorted(once)]
