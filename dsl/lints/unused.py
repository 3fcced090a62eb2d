"""Variables and helpers that nothing mentions."""

from __future__ import annotations

from collections.abc import Iterator

from regraft.dsl.model.rules import Program
from regraft.dsl.syntax import tree
from regraft.runtime.support.diagnostics import Diagnostic

_HELPERS = ("Constraint", "Rewrite", "Function")


def check(program: Program) -> Iterator[Diagnostic]:
    everywhere: set[str] = set()
    helpers: list[tree.Name] = []
    for source, file in program.trees.items():
        for declaration in _declarations(file):
            nodes = list(tree.walk(declaration))
            mentioned = _mentioned(nodes)
            everywhere |= mentioned
            for node in nodes[1:]:
                if (
                    isinstance(node, tree.Let | tree.Declare | tree.Helper)
                    and node.name
                ):
                    if _is_unused(node.name, mentioned):
                        yield _local_warning(node, node.name)
            match declaration:
                case tree.Helper(kind=kind, name=tree.Name() as name) if (
                    kind in _HELPERS
                ):
                    helpers += [name] if source is program.source else []
    # A file with no rules is a library for others, and so may any included one be.
    if any(rule.span.source is program.source for rule in program.rules):
        for name in helpers:
            if _is_unused(name, everywhere):
                yield _warning(name, f"nothing calls '{name.text}'", "unused-helper")


def _declarations(parent: tree.File | tree.Group | tree.Table) -> Iterator[tree.Node]:
    for declaration in parent.declarations:
        if isinstance(declaration, tree.Group | tree.Table):
            yield from _declarations(declaration)
        else:
            yield declaration


def _mentioned(nodes: list[tree.Node]) -> set[str]:
    """The names that refer to something, and do not just give a name."""
    giving: set[int] = set()
    for node in nodes:
        if isinstance(node, tree.TupleExpr):
            giving.update(map(id, node.labels))
        elif not isinstance(node, tree.Constraint):
            giving.add(id(getattr(node, "name", None)))
    return {n.text for n in nodes if isinstance(n, tree.Name) and id(n) not in giving}


def _is_unused(name: tree.Name, mentioned: set[str]) -> bool:
    return name.text not in mentioned and not name.text.startswith("_")


def _local_warning(node: tree.Node, name: tree.Name) -> Diagnostic:
    if isinstance(node, tree.Helper):
        return _warning(name, f"nothing calls '{name.text}'", "unused-helper")
    hint = "; '_' matches without a name" if isinstance(node, tree.Declare) else ""
    return _warning(name, f"'{name.text}' is never used{hint}", "unused-variable")


def _warning(name: tree.Name, message: str, code: str) -> Diagnostic:
    return Diagnostic("warning", message, name.span.place, (), code)
