"""Completion from the definitions of ops: attribute names, result names and enum cases."""

from __future__ import annotations

from collections.abc import Sequence

from regraft.cli.lsp import symbols
from regraft.cli.lsp.analysis import Analysis
from regraft.cli.lsp.symbols import Symbol
from regraft.dsl.opdefs.definitions import OpDef
from regraft.dsl.opdefs.enums import EnumDef
from regraft.dsl.syntax.tokens import Token

_OPENING = {")": "(", "]": "[", "}": "{"}


def attribute_names(analysis: Analysis, tokens: Sequence[Token]) -> list[Symbol] | None:
    """The attributes not yet given, if `tokens` end where the name of one belongs."""
    texts = [token.text for token in tokens]
    if texts[-2:-1] and texts[-1] == "not":
        texts.pop()
    start = _enclosing(texts, len(texts))
    if start < 0 or texts[start] != "{" or texts[-1] not in ("{", ","):
        return None
    ops = _ops_before(analysis, texts, start)
    if not ops:
        return None
    given = {texts[n + 1] for n in range(start, len(texts) - 1) if texts[n] in "{,"}
    return [
        Symbol(each.name, "field", symbols.attribute_signature(each))
        for each in ops[0].attributes
        if each.name not in given and all(op.attribute(each.name) for op in ops)
    ]


def result_names(
    analysis: Analysis, tokens: Sequence[Token], name: str
) -> list[Symbol]:
    """What may follow `name.`, where `name` is a variable that `tokens` declare."""
    ops = _ops_of_variable(analysis, [token.text for token in tokens], name)
    return [
        Symbol(f"{name}.{result.name}", "field", f"a result of {op.name}")
        for op in ops[:1]
        for result in op.results
        if result.name and all(result.name in (r.name for r in o.results) for o in ops)
    ]


def cases(
    analysis: Analysis, tokens: Sequence[Token], typed: str
) -> list[Symbol] | None:
    """The cases that fit, if `tokens` end in `case<` or in `case<a |`."""
    found = _case_context(analysis, tokens)
    if found is None:
        return None
    enums, is_first = found
    if enums and "." not in typed:
        return [_case(enum, name) for enum in enums[:1] for name, _ in enum.cases]
    known = enums or symbols.enum_definitions(analysis) * is_first
    return [
        _case(enum, name, f"{enum.name if _is_full(enum, typed) else _short(enum)}.")
        for enum in known
        for name, _ in enum.cases
    ]


def case_at(analysis: Analysis, offset: int) -> Symbol | None:
    """The case whose name is at `offset`, with its enum."""
    tokens = analysis.tokens
    index = symbols.word_at(tokens, offset)
    if index is None:
        return None
    first, last = symbols.dotted_extent(tokens, index)
    written = "".join(token.text for token in tokens[first : last + 1])
    found = _case_context(analysis, [t for t in tokens[:first] if t.kind != "comment"])
    if found is None:
        return None
    qualifier, _, name = written.rpartition(".")
    for enum in found[0] or _enums_called(analysis, qualifier):
        if name in dict(enum.cases):
            case = _case(enum, name)
            return case._replace(
                signature=f"{case.signature}\n{symbols.enum(enum).signature}"
            )
    return None


def _case(enum: EnumDef, name: str, prefix: str = "") -> Symbol:
    written = symbols.case_name(name)
    signature = f"case<{enum.name}.{written}> = {dict(enum.cases)[name]}"
    return Symbol(prefix + written, "case", signature, place=enum.place)


def _short(enum: EnumDef) -> str:
    return enum.name.partition(".")[2]


def _is_full(enum: EnumDef, typed: str) -> bool:
    """Whether to offer the enum with its dialect, which the user may have left out."""
    return not typed.startswith(f"{_short(enum)}.")


def _enums_called(analysis: Analysis, name: str) -> list[EnumDef]:
    return [
        e for e in symbols.enum_definitions(analysis) if name in (e.name, _short(e))
    ]


def _case_context(
    analysis: Analysis, tokens: Sequence[Token]
) -> tuple[list[EnumDef], bool] | None:
    """The enums that a case after `tokens` is of, and whether it is the first flag."""
    texts = [token.text for token in tokens]
    if texts[-1:] not in (["<"], ["|"]):
        return None
    start = len(texts) - 1
    while start > 0 and (
        texts[start] in (".", "|") or tokens[start].kind in ("word", "string")
    ):
        start -= 1
    if texts[start - 1 : start + 1] != ["case", "<"]:
        return None
    enums = _named_after(analysis, texts, start + 1)
    end = start
    while not enums and (opening := _enclosing(texts, end)) >= 0:
        if texts[opening : opening + 3] == ["[", "case", "<"]:
            enums = _named_after(analysis, texts, opening + 3)
        elif texts[opening] == "{":
            enums = _of_attribute(analysis, texts, opening, end)
            break
        end = opening
    return enums, texts[-1] == "<"


def _named_after(analysis: Analysis, texts: list[str], start: int) -> list[EnumDef]:
    """The enums that the case at `start` names."""
    end = start
    while texts[end + 1 : end + 2] == ["."]:
        end += 2
    return _enums_called(analysis, "".join(texts[start : max(start, end - 1)]))


def _of_attribute(
    analysis: Analysis, texts: list[str], brace: int, end: int
) -> list[EnumDef]:
    """The enum of the attribute that is being given at `end`, in a list or by `set`."""
    equals = next((n for n in range(end, brace, -1) if texts[n] in ("=", ";")), brace)
    if texts[equals] != "=":
        return []
    name = texts[equals - 1 - (texts[equals - 1] == "?")]
    if texts[equals - 4 : equals - 1 : 2] == ["set", "."]:
        ops = _ops_of_variable(analysis, texts[:equals], texts[equals - 3])
    else:
        ops = _ops_before(analysis, texts, brace)
    declared = (op.attribute(name) for op in ops)
    return [each.enum for each in declared if each and each.enum]


def _enclosing(texts: list[str], end: int) -> int:
    """The index of the bracket that is open at `end`, or -1."""
    depth = 0
    for index in range(end - 1, -1, -1):
        depth += (texts[index] in _OPENING) - (texts[index] in _OPENING.values())
        if depth < 0:
            return index
    return -1


def _ops_before(analysis: Analysis, texts: list[str], brace: int) -> list[OpDef]:
    """The ops of an `op<...>` or an `op<...>(...)` that ends at `brace`."""
    end = _enclosing(texts, brace - 1) if texts[brace - 1] == ")" else brace
    if end < 1 or texts[end - 1] != ">":
        return []
    start = next((n for n in range(end - 1, 0, -1) if texts[n] == "<"), 1)
    return _ops_from(analysis, texts, start + 1) if texts[start - 1] == "op" else []


def _ops_of_variable(analysis: Analysis, texts: list[str], name: str) -> list[OpDef]:
    """The ops of the last `name = op<...>` or `name: Op<...>`."""
    for index in range(len(texts) - 2, -1, -1):
        if texts[index] == name and texts[index + 1] in ("=", ":"):
            if texts[index + 2 : index + 4] in (["op", "<"], ["Op", "<"]):
                return _ops_from(analysis, texts, index + 4)
            if texts[index - 1] == "let" or texts[index + 1] == ":":
                break
    return []


def _ops_from(analysis: Analysis, texts: list[str], start: int) -> list[OpDef]:
    """The ops that are named from `start` to the next `>`, if all are defined."""
    names = "".join(texts[start:]).partition(">")[0].split("|")
    known = analysis.program.definitions
    return [known[name] for name in names] if all(n in known for n in names) else []
