"""Puts into plain words why the grammar could read no further."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from regraft.dsl.syntax import habits
from regraft.dsl.syntax.tokens import RESERVED, Excerpt, Token, words
from regraft.runtime.support.diagnostics import RegraftError, closest, did_you_mean

DECLARATION_WORDS = words(
    "Pattern Fold Constraint Rewrite Function Materializer Op Rules use for import "
    "legal illegal convert materialize retype shaped TransformOp Test Semantics Enum "
    "Trait Interface Predicate Dialect"
)
_STATEMENT_WORDS = words(
    "let replace rewrite erase return where fold set unset move inline"
)
_BLOCK_WORDS = words("if for var before after")

# The phrase that an error uses for each regex rule of the grammar. Rules that are not
# listed are lookaheads, or are only ever expected together with a listed one.
_PHRASES = {
    "HelperKind": "a declaration",
    "Numeral": "an expression",
    "PlainConstraintWord": "a constraint",
    "NameWord": "a name",
    "KeyWord": "a name",
    "KindWord": "a kind such as 'Value'",
    "CaseWord": "the name of a case",
    "MemberWord": "a member's name or number",
    "OpNameWord": "an op name",
    "QuotedOrBlock": "a string",
    "TestTextWord": "a string",
    "Equals": "'='",
    "StatementEnd": "';'",
}
# When a key is among the things expected, the error does not also list its values.
_IMPLIED = {
    "'let'": {"an expression", "'('", *(f"'{word}'" for word in _STATEMENT_WORDS)},
    "a declaration": {f"'{word}'" for word in DECLARATION_WORDS},
    "an expression": {"'('", "a name"},
    "a constraint": {"'('", "'['"},
    "a name": {"a string", "'_'"},
    "'python'": {"a string", "'python'"},
    "SuffixStart": {"'('", "'->'", "'regions'", "'successors'", "'is'", "'in'"},
    "OperatorSign": {"'{'", "'for'"},
}
_SUMMARIES = {"'let'": "a statement", "'python'": "a code block"}
_LONGEST_QUOTE = 40


def explain(
    excerpt: Excerpt, offset: int, rules: Iterable[Any], following: Token | None
) -> RegraftError:
    """The error for the terminal `rules` of the grammar, which all failed at `offset`.

    `following` is the token after the excerpt, or None at the end of the file.
    """
    source, tokens = excerpt.source, excerpt.tokens
    index = excerpt.index(offset)
    found = tokens[index] if index < len(tokens) else following
    if advice := habits.advice(excerpt, index):
        return advice
    if found and index < len(tokens) and (fault := _fault_in(found)):
        return RegraftError.at(source.place(found.start), fault)

    expected = list(dict.fromkeys(label for rule in rules for label in _labels(rule)))
    phrases = _phrases(expected)
    hint = _hint(expected, found)
    wanted = _one_of(phrases)
    if phrases == ["';'"] and "StatementEnd" in expected:
        wanted += " after the statement"
        if misspelt := _misspelt_statement(excerpt, index):
            return misspelt

    # If something is missing at the end of a line, point there and not at the next line.
    previous_end = tokens[index - 1].end if index else 0
    ends_line = found is not None and "\n" in source.text[previous_end : found.start]
    if found is None or index == len(tokens) or (ends_line and "';'" in phrases):
        place = source.place(previous_end)
    else:
        place = source.place(found.start, found.end - found.start)
    message = f"expected {wanted}, found {_describe(found)}{hint}"
    return RegraftError.at(place, message, *habits.unclosed_brace(excerpt, index))


def _fault_in(token: Token) -> str | None:
    """The message for a token that is wrong in any position, or else None."""
    text = token.text
    if token.kind == "directive" and text != "#include":
        return f"unknown directive {_describe(token)}{did_you_mean(text, ['#include'])}"
    if token.kind != "invalid":
        return None
    if text.startswith('"""'):
        return 'this text has no closing \'"""\''
    if text.startswith('"'):
        return "this string has no closing '\"' on its line"
    if text.startswith("[{"):
        hint = "; after several lines of Python it must start a line"
        return f"this code block has no closing '}}]'{hint if '}]' in text else ''}"
    return f"unexpected character {text!r}"


def _labels(rule: Any) -> list[str]:
    """A terminal rule's name and its phrase. A bare keyword or sign is just quoted."""
    name: str = rule.rule_name
    if name and name != "sep":
        return [name, _PHRASES.get(name, name)]
    return [f"'{rule.to_match}'"] if hasattr(rule, "to_match") else []


def _phrases(expected: list[str]) -> list[str]:
    """The phrases in `expected` that the error message should mention."""
    implied = {each for key in expected for each in _IMPLIED.get(key, ())}
    phrases = [_SUMMARIES[each] for each in expected if each in _SUMMARIES]
    phrases += [
        each
        for each in expected
        if each not in implied and each.startswith(("'", "a ", "an "))
    ]
    return phrases or ["the end of the expression"]


def _one_of(phrases: Sequence[str]) -> str:
    *others, last = phrases
    return f"{', '.join(others)} or {last}" if others else last


def _describe(token: Token | None) -> str:
    if token is None:
        return "the end of the file"
    if token.kind == "code" or token.text.startswith("[{"):
        return "a code block"
    if token.text.startswith('"'):
        return "a string"
    cut = "..." if len(token.text) > _LONGEST_QUOTE else ""
    return f"'{token.text[:_LONGEST_QUOTE]}{cut}'"


def _hint(expected: list[str], found: Token | None) -> str:
    """A suggestion of what the author may have meant, to end the message with."""
    if found is None:
        return ""
    if found.text in RESERVED and "a name" in _phrases(expected):
        return ", which is a reserved word"
    if found.text == "_" and "an expression" in expected:
        return "; a wildcard needs a constraint, as in '_: Value'"
    if found.text == "=" and "OperatorSign" in expected and "','" not in expected:
        return "; did you mean '=='?"
    if found.text == "/" and "OperatorSign" not in expected:
        return "; a comment starts with '//'"
    if found.kind != "word":
        return ""
    keywords = {each.strip("'") for each in expected if each.startswith("'")}
    if "a declaration" in expected:
        keywords |= DECLARATION_WORDS
    return did_you_mean(found.text[:_LONGEST_QUOTE], keywords, 0.7)


def _misspelt_statement(excerpt: Excerpt, index: int) -> RegraftError | None:
    """The error for `replce x ...`, which is read as a name that lacks its `;`."""
    if index < 2 or excerpt.tokens[index - 2].text not in ("{", "}", ";", "=>"):
        return None
    word = excerpt.tokens[index - 1]
    meant = closest(word.text[:_LONGEST_QUOTE], _STATEMENT_WORDS | _BLOCK_WORDS, 0.65)
    if word.kind != "word" or meant in (None, word.text):
        return None
    place = excerpt.source.place(word.start, len(word.text))
    message = f"unknown statement {_describe(word)}; did you mean '{meant}'?"
    return RegraftError.at(place, message)
