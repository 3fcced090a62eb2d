"""What may be typed at the cursor.

A declaration that is being typed seldom parses, so its variables are found from tokens.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from regraft.cli.lsp import members, symbols
from regraft.cli.lsp.analysis import Analysis
from regraft.cli.lsp.symbols import Symbol
from regraft.dsl.model import kinds
from regraft.dsl.syntax.tokens import Token, words

_DECLARATIONS = words(
    "Pattern Fold Constraint Rewrite Function Materializer materialize Op Rules use "
    "for legal illegal convert retype shaped TransformOp Test Semantics import "
    "Enum Trait Interface Predicate Dialect"
)
_STATEMENTS = words(
    "let where replace rewrite erase return fold set unset move inline with op attr type "
    "if else for var before after at except"
)
_STEPS = words("find apply for try annotate cse defining_op merge remark results")
_BEFORE_NAME = words("let var ^ Constraint Rewrite Function")
_HELPERS = ("Constraint", "Rewrite", "Function")


@dataclass
class _Level:
    """What is known of the text after one open brace.

    It `declares` if declarations stand there, as in a group. If it never turns out to be
    a block of statements, it is a list of attributes, whose names outlive the brace.
    `looping` are the variables of a `for` statement whose block has not yet begun.
    """

    declares: bool
    is_block: bool = False
    first_word: str = ""
    names: dict[str, Token] = field(default_factory=dict)
    looping: dict[str, Token] = field(default_factory=dict)

    def end_declaration(self) -> None:
        if self.declares:
            self.first_word, self.names = "", {}


def completions(analysis: Analysis, offset: int) -> tuple[int, list[Symbol]]:
    """The offset from which the text up to the cursor is replaced, and the choices."""
    tokens = [token for token in analysis.tokens if token.start < offset]
    start = offset
    if tokens and offset <= tokens[-1].end:
        last = tokens[-1]
        is_open = last.kind in ("comment", "invalid", "directive", "number")
        if is_open or (last.kind in ("string", "text", "code") and offset < last.end):
            return offset, []
        if last.kind == "word" or last.text == ".":
            first, _ = symbols.dotted_extent(tokens, len(tokens) - 1)
            start, tokens = tokens[first].start, tokens[:first]
    code = [token for token in tokens if token.kind != "comment"]
    typed = analysis.source.text[start:offset]
    for found in (
        members.cases(analysis, code, typed),
        members.attribute_names(analysis, code),
    ):
        if found is not None:
            return start, found
    if "." in typed and not _in_op_name(code):
        if results := members.result_names(analysis, code, typed.partition(".")[0]):
            return start, results
    return start, _choices(analysis, code, dotted="." in typed)


def _choices(analysis: Analysis, tokens: list[Token], dotted: bool) -> list[Symbol]:
    levels = _levels(tokens)
    level = levels[-1]
    before = tokens[-1].text if tokens else ""
    in_rows = level.declares and level.first_word == "for"
    if in_rows or _in_op_name(tokens):
        tables = [each for each in levels[:-1] if each.declares]
        rows = [each for each in tables if each.first_word == "for"]
        return symbols.ops(analysis) + _variables(analysis, rows)
    if before in ("use", "apply"):
        return symbols.groups(analysis)
    if level.declares and not level.first_word:
        return [Symbol(word, "keyword") for word in sorted(_DECLARATIONS)]
    if any(each.first_word == "Test" for each in levels):
        return symbols.rules(analysis) + symbols.groups(analysis)
    in_transform = any(each.first_word == "TransformOp" for each in levels)
    steps = symbols.transforms(analysis) if in_transform else []
    if dotted:
        return steps
    names = [*kinds.NAMED, "List", *(kinds.HANDLES if in_transform else ())]
    if before == ":" and not _ends_in_label(tokens):
        own = [Symbol(name, "kind") for name in (*names, *_HELPERS)]
    elif before == "at":
        return [Symbol(place, "keyword") for place in ("start of", "end of")]
    else:
        keywords = _STATEMENTS | _STEPS if in_transform else _STATEMENTS
        own = [Symbol(word, "keyword") for word in sorted(keywords)]
        own += _variables(analysis, levels) + steps
    # A variable hides a built-in function of the same name.
    visible = {symbol.name: symbol for symbol in symbols.file_wide(analysis) + own}
    return list(visible.values())


def _ends_in_label(tokens: Sequence[Token]) -> bool:
    """Whether the `:` at the end of `tokens` is that of `^name(parameters):`."""
    depth = 0
    for token in reversed(tokens[:-1]):
        depth += (token.text == ")") - (token.text == "(")
        if depth <= 0 and token.kind != "word" and (depth or token.text != "("):
            return token.text == "^"
    return False


def _in_op_name(tokens: Sequence[Token]) -> bool:
    """Whether `tokens` end in `op<`, or in `op<a.b |`."""
    if not tokens or tokens[-1].text not in ("<", "|"):
        return False
    for index in range(len(tokens) - 1, 0, -1):
        token = tokens[index]
        if token.text == "<":
            return tokens[index - 1].text in ("op", "Op", "Ops")
        if token.kind != "word" and token.text not in (".", "|"):
            break
    return False


def _variables(analysis: Analysis, levels: Sequence[_Level]) -> list[Symbol]:
    return [
        (
            symbols.of_entries(name, entries)
            if (entries := analysis.entries.get(token.start))
            else Symbol(name, "variable")
        )
        for level in levels
        for name, token in level.names.items()
        if name != "_"
    ]


def _levels(tokens: Sequence[Token]) -> list[_Level]:
    """The braces that are open after `tokens`, with the names that each has declared."""
    levels = [_Level(declares=True)]
    texts = ["", *(token.text for token in tokens), ""]
    # While the names of a `for` or of `let (a, b)` are read, the place for them.
    naming: dict[str, Token] | None = None
    for token, before, after in zip(tokens, texts, texts[2:], strict=False):
        level = levels[-1]
        if token.text in ("in", "=", ";", "{", "}"):
            naming = None
        if level.declares and not level.first_word and token.kind == "word":
            level.first_word = token.text
            naming = level.names if token.text == "for" else None
        elif token.text == "{":
            declares = level.declares and level.first_word in ("Rules", "for")
            is_block = declares or bool(level.looping)
            levels.append(_Level(declares, is_block, names=level.looping))
            level.looping = {}
        elif token.text == "}" and len(levels) > 1:
            levels.pop()
            if level.is_block or before == "{":
                levels[-1].is_block = True
                levels[-1].end_declaration()
            else:
                levels[-1].names |= level.names
        elif token.text == ";":
            level.is_block, level.looping = True, {}
            level.end_declaration()
        elif token.text == "for":
            naming = level.looping if before in ("{", "}", ";", ":") else level.names
        elif (before, token.text) == ("let", "("):
            naming = level.names
        elif token.kind == "word":
            if naming is not None:
                naming[token.text] = token
            elif before in _BEFORE_NAME or after == ":":
                level.names[token.text] = token
    return levels
