"""Variables, labels and helpers that nothing mentions, and a `var` that never changes."""

from __future__ import annotations

from collections.abc import Iterator

from regraft.dsl.model.program import Program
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
            yield from _check_locals(nodes[1:], mentioned)
            match declaration:
                case tree.Helper(kind=kind, name=tree.Name() as name) if (
                    kind in _HELPERS
                ):
                    helpers += [name] if source is program.source else []
    # A file with no rules is a library whose helpers other files use. An included file
    # may be one too.
    if any(rule.span.source is program.source for rule in program.rules):
        for name in helpers:
            if _is_unused(name, everywhere):
                yield _warning(name, f"nothing calls '{name.text}'", "unused-helper")


def _check_locals(nodes: list[tree.Node], mentioned: set[str]) -> Iterator[Diagnostic]:
    assigned = {node.target.text for node in nodes if isinstance(node, tree.Assign)}
    for node in nodes:
        match node:
            case (
                tree.Let() | tree.Declare() | tree.Helper()
            ) if node.name and _is_unused(node.name, mentioned):
                yield _local_warning(node, node.name, assigned)
            case tree.Let(name=name, mutable=True) if name.text not in assigned:
                message = f"'{name.text}' never changes; declare it with 'let'"
                yield _warning(name, message, "unchanged-variable")
            case tree.LetParts():
                yield from _check_targets([node.target], mentioned)
            case tree.For():
                yield from _check_targets([node.target], _mentioned_in(node))
            case tree.Comprehension():
                targets = [clause.target for clause in node.clauses]
                yield from _check_targets(targets, _mentioned_in(node))
            case tree.NewRegion():
                yield from _check_labels(node)


def _check_targets(
    targets: list[tree.Name | tree.Unpack], mentioned: set[str]
) -> Iterator[Diagnostic]:
    for name in (name for target in targets for name in tree.names_given(target)):
        if _is_unused(name, mentioned):
            message = f"'{name.text}' is never used; '_' can stand in its place"
            yield _warning(name, message, "unused-variable")


def _check_labels(region: tree.NewRegion) -> Iterator[Diagnostic]:
    mentioned = _mentioned_in(region)
    for item in region.items:
        if isinstance(item, tree.Label) and item.name:
            if _is_unused(item.name, mentioned):
                message = f"the label '{item.name.text}' is never used"
                yield _warning(item.name, message, "unused-variable")


def _declarations(parent: tree.File | tree.Group | tree.Table) -> Iterator[tree.Node]:
    for declaration in parent.declarations:
        if isinstance(declaration, tree.Group | tree.Table):
            yield from _declarations(declaration)
        else:
            yield declaration


def _mentioned_in(node: tree.Node) -> set[str]:
    return _mentioned(list(tree.walk(node)))


def _mentioned(nodes: list[tree.Node]) -> set[str]:
    """The names that are used in `nodes`, as opposed to being given a value there."""
    giving: set[int] = set()
    for node in nodes:
        if isinstance(node, tree.TupleExpr):
            giving.update(map(id, node.labels))
        elif isinstance(node, tree.For | tree.ForClause | tree.LetParts | tree.Assign):
            giving.update(map(id, tree.names_given(node.target)))
        elif not isinstance(node, tree.Constraint):
            giving.add(id(getattr(node, "name", None)))
    return {n.text for n in nodes if isinstance(n, tree.Name) and id(n) not in giving}


def _is_unused(name: tree.Name, mentioned: set[str]) -> bool:
    return name.text not in mentioned and not name.text.startswith("_")


def _local_warning(node: tree.Node, name: tree.Name, assigned: set[str]) -> Diagnostic:
    if isinstance(node, tree.Helper):
        return _warning(name, f"nothing calls '{name.text}'", "unused-helper")
    if isinstance(node, tree.Let) and node.mutable and name.text in assigned:
        return _warning(name, f"'{name.text}' is never read", "unused-variable")
    hint = "; '_' matches without a name" if isinstance(node, tree.Declare) else ""
    return _warning(name, f"'{name.text}' is never used{hint}", "unused-variable")


def _warning(name: tree.Name, message: str, code: str) -> Diagnostic:
    return Diagnostic("warning", message, name.span.place, (), code)
