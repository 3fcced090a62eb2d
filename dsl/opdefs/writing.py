"""Writes definitions as the declarations of a rule file that mean the same."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence

from regraft.dsl.opdefs.definitions import (
    AttributeDef,
    Group,
    Imported,
    OdsConstraint,
    OpDef,
    usually_segmented,
)
from regraft.dsl.opdefs.enums import EnumDef, next_number
from regraft.dsl.syntax import tree
from regraft.dsl.syntax.tokens import RESERVED
from regraft.runtime.ir.types import Type

_WORD = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_DOTTED = re.compile(r"[A-Za-z_]\w*(\.\w+)+", re.ASCII)
_DOC_WIDTH = 96
_ESCAPES = {'"': '\\"', "\\": "\\\\"} | {chr(c): f"\\{c:02X}" for c in range(32)}


def quoted(text: str) -> str:
    """`text` as a string of the rule language."""
    return f'"{text.translate(str.maketrans(_ESCAPES))}"'


def _key(name: str) -> str:
    is_plain = _WORD.fullmatch(name) and name not in RESERVED and name != "_"
    return name if is_plain else quoted(name)


def declarations(found: Imported, *, summaries: bool) -> str:
    """The text for all of `found`, which is not yet formatted."""

    def documented(summary: str, text: str) -> str:
        lines = textwrap.wrap(summary, _DOC_WIDTH) if summaries else []
        return "".join(f"/// {line}\n" for line in lines) + text

    constraints = sorted(found.constraints, key=lambda constraint: constraint.name)
    interfaces = {c.name: c for c in constraints if c.subject == "Op"}
    ops = sorted(found.ops, key=lambda op: op.name)
    dialects = dict.fromkeys(op.name.partition(".")[0] for op in ops)
    enums = dict.fromkeys(found.enums)
    sections = [
        [f"Dialect {name};" for name in dialects],
        [f"Trait {name};" for name in sorted(found.traits - set(interfaces))],
        [documented(c.summary, f"Interface {n};") for n, c in interfaces.items()],
        [_enum(enum) for enum in sorted(enums, key=lambda enum: enum.name)],
    ]
    # Of the enums that share a name, an op means the one that was declared last.
    latest = {enum.name: enum for enum in enums}
    for op in ops:
        again = [
            a.enum
            for a in op.attributes
            if a.enum and latest.get(a.enum.name) != a.enum
        ]
        latest |= {enum.name: enum for enum in again}
        sections.append([*map(_enum, again), documented(op.summary, _op(op))])
    sections.append(
        [documented(c.summary, _predicate(c)) for c in constraints if c.subject != "Op"]
    )
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _predicate(constraint: OdsConstraint) -> str:
    head = f"Predicate {constraint.name}(self: {constraint.subject})"
    if (condition := constraint.condition) is None:
        return f"{head};"
    return (
        f"{head} {quoted(condition)};"
        if "}]" in condition
        else f"{head} [{{ {condition} }}];"
    )


def _enum(enum: EnumDef) -> str:
    flags = enum.separator is not None
    cases, following = [], int(flags)
    for name, number in enum.cases:
        cases.append(_key(name) if number == following else f"{_key(name)} = {number}")
        following = next_number(number, flags)
    options = [
        (
            f"spelled({quoted(enum.spelling)})"
            if enum.spelling
            else f"integer({enum.width})"
        )
    ]
    if flags:
        options.append(
            f"flags({quoted(enum.separator)})" if enum.separator else "flags"
        )
    return f"Enum {enum.name} {{{', '.join(cases)}}} with {', '.join(options)};"


def _op(op: OpDef) -> str:
    name = op.name if _DOTTED.fullmatch(op.name) else quoted(op.name)
    clauses = [f"Op {name}({_groups(op.operands, 'Value')})"]
    if op.attributes:
        clauses.append(f"{{{', '.join(map(_attribute, op.attributes))}}}")
    if op.regions:
        clauses.append(f"regions({_groups(op.regions, 'Region')})")
    if op.successors:
        clauses.append(f"successors({_groups(op.successors, 'Block')})")
    if op.results:
        clauses.append(f"-> ({_groups(op.results, 'Type')})")
    if options := list(_options(op)):
        clauses.append(f"with {', '.join(options)}")
    return f"{' '.join(clauses)};"


def _options(op: OpDef) -> Iterator[str]:
    yield from sorted(op.traits)
    sides = {"operands": op.operands, "results": op.results}
    usual = [s for s, groups in sides.items() if usually_segmented(groups)]
    recorded = ["operands"] * op.operand_segments + ["results"] * op.result_segments
    if recorded != usual:
        yield f"segments({', '.join(recorded)})"
    if set(op.properties) != {a.name for a in op.attributes}.union(op.segments):
        yield f"properties({', '.join(map(_key, op.properties))})"
    if op.named_traits:
        yield f"traits({', '.join(map(_key, sorted(op.named_traits)))})"


def _groups(groups: Sequence[Group], kind: str) -> str:
    def one(group: Group) -> str:
        marks = {"single": f": {kind}", "optional": f"?: {kind}"}
        text = _key(group.name) + marks.get(group.arity, f": {kind}Range")
        match group.type:
            case Type():
                return f"{text} = type<{quoted(str(group.type))}>"
            case str():
                return f"{text} = type_of({group.type})"
            case tree.Node():
                return f"{text} = {group.type.span.text}"
        return text

    return ", ".join(map(one, groups))


def _attribute(attribute: AttributeDef) -> str:
    name, enum = _key(attribute.name), attribute.enum
    kind = (
        "Attr" if not enum else f"List<{enum.name}>" if attribute.is_list else enum.name
    )
    if attribute.default is None:
        return f"{name}{'?' * attribute.optional}: {kind}"
    for case, _ in enum.cases if enum else ():
        if (
            enum
            and _WORD.fullmatch(case)
            and enum.attribute([case]) == attribute.default
        ):
            return f"{name}: {kind} = case<{case}>"
    return f"{name}: {kind} = attr<{quoted(str(attribute.default))}>"
