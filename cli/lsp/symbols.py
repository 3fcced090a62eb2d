"""What the name under the cursor means, and where it is defined."""

from __future__ import annotations

import json
from bisect import bisect_right
from collections.abc import Sequence
from typing import Literal, NamedTuple

from regraft.cli.lsp.analysis import Analysis
from regraft.dsl.checker.state.scope import (
    Builtins,
    Entry,
    Faulty,
    Helper,
    Meaning,
    OpName,
    RuleName,
    SomeHelper,
    Tuple,
)
from regraft.dsl.model.terms import Var
from regraft.dsl.opdefs.definitions import AttributeDef, Group, OdsConstraint, OpDef
from regraft.dsl.opdefs.enums import EnumDef
from regraft.dsl.syntax import tree
from regraft.dsl.syntax.tokens import Token
from regraft.runtime.support.diagnostics import Place

Sort = Literal[
    "op",
    "function",
    "variable",
    "group",
    "rule",
    "file",
    "kind",
    "keyword",
    "field",
    "case",
]

# The checker expands these built-in names itself. They have no Python function from which
# to take a signature and a docstring, so those are written here.
FORMS = {
    "constant": (
        "(value: Attr) -> Op",
        "Matches any constant op, or builds one with a dialect's materializer.",
    ),
    "parts": ("(x)", "The range that a value or a type became."),
    "original": ("(x)", "The value, type or region as it was matched."),
    "group": ("(a, b, ...)", "Several values in place of one result."),
    "convertValue": ("(v: Value) -> Value", "The one value that `v` became."),
    "convertValues": ("(vs: ValueRange) -> ValueRange", "The values that `vs` became."),
    "convertType": ("(t: Type) -> Type", "The one type that `t` becomes."),
    "convertTypes": ("(ts: TypeRange) -> TypeRange", "The types that `ts` become."),
    "types_legal": (
        "(op: Op) -> Bool",
        "Whether no operand, result or block argument of `op` would be converted.",
    ),
}

# The form and the meaning of the statements that shape a rewrite, by their first word.
_STATEMENTS = {
    "if": ("if c { ... } else { ... }", "Runs one of the two blocks."),
    "for": (
        "for x in xs { ... }",
        "Runs the block for each item of a list or a range.",
    ),
    "var": ("var x = value;", "Declares a name to which `x = other;` can assign."),
    "before": ("before op { ... }", "Builds the ops of the block just before `op`."),
    "after": ("after op { ... }", "Builds the ops of the block just after `op`."),
    "at": (
        "at start of block { ... }\nat end of block { ... }",
        "Builds ops at one end of a block, or of a region that has one block.",
    ),
    "inline": (
        "inline region before op with arguments",
        "Moves the ops out of a region. As an expression, it gives what they yield.",
    ),
}


class Symbol(NamedTuple):
    """`signature` is in the rule language, and `doc` is Markdown."""

    name: str
    sort: Sort
    signature: str = ""
    doc: str = ""
    place: Place | None = None


def symbol_at(analysis: Analysis, offset: int) -> Symbol | None:
    """The symbol at `offset`.

    Any name but a variable's is found even if the declaration around it does not parse.
    """
    for span, path in analysis.includes.items():
        if span.source is analysis.source and span.start <= offset <= span.end:
            return Symbol(path, "file", doc=f"`{path}`", place=Place(path))
    tokens = analysis.tokens
    index = word_at(tokens, offset)
    if index is None:
        return None
    if entries := analysis.entries.get(tokens[index].start):
        return of_entries(tokens[index].text, entries)
    if statement := _statement(analysis, tokens[index]):
        return statement
    first, last = dotted_extent(tokens, index)
    name = "".join(token.text for token in tokens[first : last + 1])
    before = tokens[first - 1].text if first else ""
    before_that = tokens[first - 2].text if first > 1 else ""
    after = tokens[last + 1].text if last + 1 < len(tokens) else ""
    if "." in name:
        found = ops(analysis) + transforms(analysis) + enums(analysis)
    elif before in ("use", "apply", "Rules") or (before_that, before) == ("rules", "("):
        found = groups(analysis)
    elif after == "(" or before == ":":
        found = file_wide(analysis)
    elif before in ("Pattern", "Fold", "(", ","):
        found = rules(analysis)
    else:
        return None
    return next((symbol for symbol in found if symbol.name == name), None)


def _statement(analysis: Analysis, word: Token) -> Symbol | None:
    """The keyword `word`, if it starts a statement. Elsewhere it may be a mere name."""
    if word.text in _STATEMENTS:
        for node in tree.walk(analysis.program.trees[analysis.source]):
            if node.span.start == word.start and isinstance(
                node, tree.If | tree.For | tree.Let | tree.At | tree.Inline
            ):
                return Symbol(word.text, "keyword", *_STATEMENTS[word.text])
    return None


def word_at(tokens: Sequence[Token], offset: int) -> int | None:
    """The cursor may also be just after the word, or on a dot that follows it."""
    last = bisect_right(tokens, offset, key=lambda token: token.start) - 1
    for index in (last, last - 1):
        if index >= 0 and tokens[index].kind == "word" and offset <= tokens[index].end:
            return index
    return None


def dotted_extent(tokens: Sequence[Token], index: int) -> tuple[int, int]:
    """The first and the last token of the run of words and dots around `index`."""

    def joined(left: int) -> bool:
        pair = tokens[left : left + 2] if left >= 0 else ()
        return (
            len(pair) == 2
            and pair[0].end == pair[1].start
            and all(t.kind in ("word", "number") or t.text == "." for t in pair)
        )

    first = last = index
    while joined(first - 1):
        first -= 1
    while joined(last):
        last += 1
    return first, last


def ops(analysis: Analysis) -> list[Symbol]:
    return [
        Symbol(name, "op", _op_signature(op), op.summary, op.place)
        for name, op in analysis.program.definitions.items()
    ]


def enum_definitions(analysis: Analysis) -> list[EnumDef]:
    return [found[-1] for found in analysis.loader.unit.ops.enums.values()]


def enums(analysis: Analysis) -> list[Symbol]:
    return [*map(enum, enum_definitions(analysis))]


def enum(definition: EnumDef) -> Symbol:
    cases = (f"{case_name(name)} = {number}" for name, number in definition.cases)
    signature = f"Enum {definition.name} {{{', '.join(cases)}}}"
    doc = (
        "" if definition.separator is None else "Its cases are flags, which `|` joins."
    )
    return Symbol(definition.name, "kind", signature, doc, definition.place)


def case_name(name: str) -> str:
    return name if name.isidentifier() else json.dumps(name, ensure_ascii=False)


def transforms(analysis: Analysis) -> list[Symbol]:
    nodes = (each.node for each in analysis.loader.transforms.declared.values())
    return [
        Symbol(
            node.name.text, "function", _heading(node), node.doc, node.name.span.place
        )
        for node in nodes
    ]


def groups(analysis: Analysis) -> list[Symbol]:
    return [
        Symbol(name, "group", f"Rules {name}", node.doc, node.name.span.place)
        for name, group in analysis.loader.groups.items()
        if (node := group.node)
    ]


def rules(analysis: Analysis) -> list[Symbol]:
    nodes = {id(placed.node): placed.node for placed in analysis.loader.placed}
    return [
        Symbol(node.name.text, "rule", _heading(node), node.doc, node.name.span.place)
        for node in nodes.values()
        if isinstance(node, tree.Rule) and node.name
    ]


def file_wide(analysis: Analysis) -> list[Symbol]:
    """Helpers, ODS constraints and built-in names."""
    scope = analysis.loader.unit.scope
    entries = {name: scope.lookup(name) for name in scope.names()}
    return [of_entries(name, [entry]) for name, entry in entries.items() if entry]


def of_entries(name: str, entries: Sequence[Entry]) -> Symbol:
    """One symbol for all that `name` means. In a table it has an entry for each row."""
    found = [_of_meaning(name, entry.meaning) for entry in entries]
    signatures = dict.fromkeys(symbol.signature for symbol in found)
    span = entries[0].span
    return found[0]._replace(
        signature="\n".join(filter(None, signatures)),
        place=span.place if span else found[0].place,
    )


def _of_meaning(name: str, meaning: Meaning) -> Symbol:
    match meaning:
        case Helper(node=node):
            place = (node.name or node).span.place
            return Symbol(name, "function", _heading(node), node.doc, place)
        case SomeHelper(node=declared):
            return Symbol(name, "function", f"{name}: {declared.span.text}")
        case Builtins(overloads=()):
            signature, doc = FORMS[name]
            return Symbol(name, "function", name + signature, doc)
        case Builtins(overloads=overloads):
            signature = "\n".join(overload.signature for overload in overloads)
            docs = dict.fromkeys(overload.doc for overload in overloads)
            return Symbol(name, "function", signature, "\n\n".join(docs))
        case OdsConstraint():
            signature = f"Constraint {name}(self: {meaning.subject})"
            return Symbol(name, "function", signature, meaning.summary, meaning.place)
        case OpName(text=op):
            return Symbol(name, "variable", f"{name} = {op}")
        case Tuple(elements=elements, labels=labels):
            parts = (
                f"{label}: {element.kind}" if label else str(element.kind)
                for element, label in zip(elements, labels, strict=False)
            )
            return Symbol(name, "variable", f"{name}: ({', '.join(parts)})")
        case RuleName(kind=kind):
            return Symbol(name, "rule", f"{kind} {name}")
        case Var(mutable=True):
            return Symbol(name, "variable", f"var {name}: {meaning.kind}")
        case Faulty():
            return Symbol(name, "variable")
    return Symbol(name, "variable", f"{name}: {meaning.kind}")


def _heading(node: tree.Helper | tree.Transform | tree.Rule) -> str:
    """A declaration as it is written, up to its body."""
    span = node.span._replace(end=node.body.span.start) if node.body else node.span
    text = span.text.removesuffix("[{").rstrip().removesuffix("python")
    return text.rstrip("; \n").removesuffix("=>").rstrip()


def _op_signature(op: OpDef) -> str:
    """`op` as an `Op` declaration, even if it was defined in ODS or in xDSL."""
    clauses = [f"Op {op.name}({_fields(op.operands, 'Value')})"]
    if op.attributes:
        clauses.append(f"{{{', '.join(map(attribute_signature, op.attributes))}}}")
    if op.regions:
        clauses.append(f"regions({_fields(op.regions, 'Region')})")
    if op.successors:
        clauses.append(f"successors({_fields(op.successors, 'Block')})")
    if op.results:
        clauses.append(f"-> ({_fields(op.results, 'Type')})")
    if op.traits:
        clauses.append(f"with {', '.join(sorted(op.traits))}")
    return "\n  ".join(clauses)


def _fields(fields: Sequence[Group], kind: str) -> str:
    spelling = {"single": f": {kind}", "optional": f"?: {kind}"}
    return ", ".join(
        (field.name or "_") + spelling.get(field.arity, f": {kind}Range")
        for field in fields
    )


def attribute_signature(attribute: AttributeDef) -> str:
    kind = attribute.enum.name if attribute.enum else "Attr"
    kind = f"List<{kind}>" if attribute.enum and attribute.is_list else kind
    if attribute.default is None:
        return f"{attribute.name}{'?' * attribute.optional}: {kind}"
    default = str(attribute.default).replace("\\", "\\\\").replace('"', '\\"')
    return f'{attribute.name}: {kind} = attr<"{default}">'
