"""`case<...>`: the attribute for a case of an enum, by its name."""

from __future__ import annotations

from collections.abc import Iterator

from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.model.kinds import ATTR
from regraft.dsl.model.terms import Const
from regraft.dsl.opdefs.enums import EnumDef
from regraft.dsl.syntax import tree
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.support.diagnostics import RegraftError, did_you_mean, note

_SHOWN = 3


def expect(body: Context, ops: tuple[str, ...], entry: tree.AttributeEntry) -> None:
    """Tell each case that may be the value of `entry` which enums `ops` have there."""
    known = [body.unit.ops.merged.get(op) for op in ops]
    declared = [op.attribute(entry.name.text) if op else None for op in known]
    for case, in_array in _values(entry.value, in_array=False):
        enums = [a.enum for a in declared if a and a.enum and a.is_list == in_array]
        body.unit.expected_enums[case.span] = enums if len(enums) == len(ops) else []


def _values(
    node: tree.Expr | None, *, in_array: bool
) -> Iterator[tuple[tree.Case, bool]]:
    """The cases that `node` may come to, and for each whether it is then in an array."""
    parts: tuple[tree.Expr, ...] = ()
    match node:
        case tree.Case():
            yield node, in_array
        case tree.Conditional():
            parts = (node.then, node.otherwise)
        case tree.TupleExpr() | tree.ListExpr():
            parts = node.elements
        case tree.Comprehension():
            parts = (node.element,)
        case tree.Index():
            parts = (node.base,)
        case tree.Binary(operator="+"):
            parts = (node.left, node.right)
        case tree.Call(callee=tree.Name(text="array_attr")):
            parts, in_array = node.arguments, True
    for part in parts:
        yield from _values(part, in_array=in_array)


def share(body: Context, node: tree.ListExpr) -> None:
    """In a list that starts with a case of a named enum, the other cases are of it too."""
    match node.elements:
        case [tree.Case(names=[first, *_]) as head, *rest] if name := _split(first)[0]:
            expected = body.unit.expected_enums
            enums = _named(body, name, first.span, expected.get(head.span, []))
            for other in rest:
                if isinstance(other, tree.Case) and not _split(other.names[0])[0]:
                    expected[other.span] = enums


def term(body: Context, node: tree.Case) -> Const:
    return Const(
        attribute(body, node, body.unit.expected_enums.get(node.span, [])), ATTR
    )


def attribute(body: Context, node: tree.Case, expected: list[EnumDef]) -> Attribute:
    """What `node` stands for where one of the `expected` enums belongs."""
    qualifier, first = _split(node.names[0])
    enums = (
        _named(body, qualifier, node.names[0].span, expected) if qualifier else expected
    )
    if not enums:
        having = [
            f"'case<{name}.{first}>'"
            for name, found in sorted(body.unit.ops.enums.items())
            if first in dict(found[-1].cases)
        ]
        advice = "include the op's definition, or declare an 'Enum' for its attribute"
        if having:
            advice = f"name the enum, as in {' or '.join(having[:_SHOWN])}"
        message = f"nothing here tells which enum '{first}' is a case of"
        raise refuse(node.span, message, note(advice))
    found = {_of_enum(node, enum, qualifier) for enum in enums}
    if len(found) > 1:
        names = " and ".join(dict.fromkeys(f"'{enum.name}'" for enum in enums))
        notes = [note("one is defined here", enum.place) for enum in enums[:_SHOWN]]
        message = f"this case is a different attribute in each definition of {names}"
        raise refuse(node.span, message, *notes)
    return found.pop()


def _split(name: tree.Name) -> tuple[str, str]:
    """The enum's name, which may be empty, and the case's name without its quotes."""
    before, quote, quoted = name.text.partition('"')
    qualifier, _, bare = before.rpartition(".")
    return qualifier, quoted[:-1] if quote else bare


def _named(
    body: Context, name: str, span: tree.Span, expected: list[EnumDef]
) -> list[EnumDef]:
    """The enums called `name`. The dialect may be left out."""

    def fits(full: str) -> bool:
        return name in (full, full.partition(".")[2])

    if expected:
        for enum in expected:
            if not fits(enum.name):
                raise refuse(
                    span, f"this attribute holds a '{enum.name}', not a '{name}'"
                )
        return expected
    known = body.unit.ops.enums
    names = sorted(filter(fits, known))
    if not names:
        choices = known if "." in name else [full.partition(".")[2] for full in known]
        raise refuse(span, f"unknown enum '{name}'{did_you_mean(name, choices)}")
    if len(names) > 1:
        raise refuse(span, f"'{name}' may be {' or '.join(names)}; write which")
    return known[names[0]]


def _of_enum(node: tree.Case, enum: EnumDef, qualifier: str) -> Attribute:
    known, names = dict(enum.cases), []
    for written in node.names:
        own, name = _split(written)
        if own not in ("", qualifier):
            raise refuse(written.span, "name the enum once, before the first flag")
        if name not in known:
            folded = {case.lower(): case for case in known}.get(name.lower())
            hint = (
                f"; did you mean '{folded}'?" if folded else did_you_mean(name, known)
            )
            listed = note(f"its cases are {', '.join(known)}")
            raise refuse(
                written.span, f"'{enum.name}' has no case '{name}'{hint}", listed
            )
        names.append(name)
    if len(names) > 1 and enum.separator is None:
        message = f"the cases of '{enum.name}' are not flags, so '|' cannot join them"
        both = f"[case<{enum.name}.{names[0]}>, case<{names[1]}>]"
        hint = f"to accept any of several, test 'contains({both}, x)'"
        raise refuse(node.span, message, note(hint))
    try:
        return enum.attribute(names)
    except RegraftError as error:
        reason = error.diagnostics[0].message
        raise refuse(node.span, f"this is no MLIR attribute: {reason}") from None
