"""Recognises what authors write out of habit from other languages, and says what to write.

It is asked only after the grammar has failed, so it never refuses a sound file.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from regraft.dsl.syntax.tokens import Excerpt, Token, words
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError, note

# These declarations have no rewrite, and a `for` in them is of another kind.
_NO_REWRITE = words("for Rules Op Test TransformOp")
_MOST_TOKENS = 200

_LOOP = "a loop is written 'for x in xs { ... }'"
_COUNT = "to count, write 'for i in range(n) { ... }' or 'range(first, end)'"
_BRACES = r"the body of '\g<word>' stands between '{' and '}'"
_SEMICOLON = "expected ';' after the statement"
_REGION = "a new region is written 'regions({ ^(x: Value<t>): ... })'"

# Each regex is matched from the start of the faulty statement. A space in it stands for
# the gap between two tokens, and `$` for the place at which the grammar stopped. The error
# is put at the group `at`, or else at that place.
_HABITS = {
    r"(?P<at>elif|elsif|elseif) .*\$": "write 'else if'",
    r"(?P<at>else) \$(\{|if )": "this 'else' does not follow the block of an 'if'",
    r"(?P<at>while|loop|do) (?!=).*\$": (
        r"there is no '\g<at>'; write 'for x in xs { ... }', or a helper that calls itself"
    ),
    r"return \$; ": "'return' needs a value; to skip the rest, put it in an 'if'",
    r"for .*\$\.\. ": _COUNT,
    r"for \( (\w+ )?\$?\w+ \$?= ": _COUNT,
    r"for \w+ \$, ": "several names need parentheses, as in 'for (a, b) in zip(xs, ys)'",
    r"for (\( )?\w+ \$(in|of|:) ": _LOOP,
    r"(let|var) \w+ \$, ": "several names need parentheses, as in 'let (a, b) = ...;'",
    r"let (?P<at>mut) \$\w": "a name that can change is declared with 'var'",
    r"(var )?\( [\w\s,]*\) \$= ": (
        "only 'let (a, b) = ...;' takes a tuple apart; a 'var' is assigned alone"
    ),
    r"(?P<name>\w+) (?P<at>[-+*/%&|^]|<<|>>) \$= ": (
        r"there is no '\g<at>='; write '\g<name> = \g<name> \g<at> ...;'"
    ),
    r"(?P<name>\w+) (?P<at>[-+]) \$?(?P=at) \$?;": (
        r"there is no '\g<at>\g<at>'; write '\g<name> = \g<name> \g<at> 1;'"
    ),
    r"\w+ \[ .*\] \$= ": "a list cannot change; give a new list to a 'var'",
    r".*(?P<at>&) \$& ": "write 'and'",
    r".*(?P<at>\|) \$\| ": "write 'or'",
    r"(.* )?\$! ": "write 'not'",
    r"(let |var )?\w+ = (?P<at>if) .*\$": "a choice of values is written 'a if c else b'",
    r"(let |var )?\w+ = [^<]*\$\? ": "a choice of values is written 'a if c else b'",
    r"(else )?if .*\$is ": "'is' is a statement; put it in a Constraint, and call that",
    r"(else )?if .*\$in ": "to look in a list, write 'contains(xs, x)'",
    r"(?!else\b)\S.*?(?P<at>)\n(if|before|after) .*\$\{": _SEMICOLON,
    r"(else )?(?P<word>if|for) [^\[]*(?P<at>:) (\S+ )?\$": _BRACES,
    r"(else )?(?P<word>if) .*\$[A-Za-z_]": _BRACES,
    r"(?P<word>for) .* in .*\$[A-Za-z_]": _BRACES,
    r"(?P<word>else) \$[A-Za-z_]": _BRACES,
    r"(?P<at>at) \$\w": "write 'at start of block { ... }' or 'at end of block { ... }'",
    r"(?P<at>before|after) \$\{": r"'\g<at>' needs an op, as in '\g<at> root { ... }'",
    r"(?P<at>if) \$\{": "this 'if' has no condition",
    r"\^ .*\w \$[,)] ": "a block's argument needs its type, as in '^(i: Value<t>):'",
    r"(.* regions \( )?\$\^ ": _REGION,
    r".* regions \$\{": _REGION,
    r".* regions \( op < .*\$;": _REGION,
    r".*op < .*\$\( \{": _REGION,
    r"(.*, )?(\$\* \*|\.\. \$\.) ": "attributes are spread with two dots, as in '{..d}'",
    r".*[(,] (?P<at>lambda) \$": (
        "a helper as an argument is written 'Rewrite(x: Value) { ... }' "
        "or 'Function(n: Int) -> Int => ...'"
    ),
}


def advice(excerpt: Excerpt, index: int) -> RegraftError | None:
    """The error for a known habit, if the grammar stopped at token `index` for one."""
    tokens, source = excerpt.tokens, excerpt.source
    if index >= len(tokens) or tokens[0].text in _NO_REWRITE:
        return None
    start = _statement_start(tokens, index)
    if not start or index - start > _MOST_TOKENS:
        return None
    # The statement as one text, and the token that starts or ends at each offset in it.
    text, places = "", {}
    for number, token in enumerate(tokens[start : index + 4], start):
        if text:
            places[len(text)] = source.place(tokens[number - 1].end)
            gap = source.text[tokens[number - 1].end : token.start]
            text += "\n" if "\n" in gap else " "
        text += "$" * (number == index)
        places[len(text)] = source.place(token.start, token.end - token.start)
        text += token.text if token.kind in ("word", "sign") else _stand_in(token)
    for habit, message in _HABITS.items():
        if found := re.match(habit.replace(" ", r"\s"), text + " ", re.DOTALL):
            at = found.start("at") if "at" in found.re.groupindex else -1
            place = places.get(at) or places[text.index("$") + 1]
            return RegraftError.at(place, found.expand(message))
    return None


def _stand_in(token: Token) -> str:
    """Text for a literal or a stray character, in which no habit can be found by chance."""
    return token.text if token.text == "!" else "0"


def _statement_start(tokens: Sequence[Token], index: int) -> int:
    while index and tokens[index - 1].text not in ("{", "}", ";"):
        index -= 1
    return index


def unclosed_brace(excerpt: Excerpt, index: int) -> list[Diagnostic]:
    """A note at the `{` that lacks its `}`, if the indentation before `index` shows one."""
    tokens, source = excerpt.tokens, excerpt.source
    if sum((token.text == "{") - (token.text == "}") for token in tokens) <= 0:
        return []
    # For each open brace, the indentation of the line on which its statement starts.
    opened: list[tuple[Token, int]] = []
    line = indent = heading = 0
    for number, token in enumerate(tokens[: index + 1]):
        place = source.place(token.start)
        if starts_line := place.line > line:
            line, indent = place.line, place.column
        if not number or tokens[number - 1].text in ("{", "}", ";"):
            heading = indent
        if token.text == "{":
            opened.append((token, heading))
        elif token.text == "}" and opened:
            brace, expected = opened.pop()
            if starts_line and indent < expected:
                return [note("this '{' may lack its '}'", source.place(brace.start))]
    return []
