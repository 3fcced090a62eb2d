"""What is written as in another language gets an error that says how to write it here."""

import pytest

from regraft.dsl.syntax.parser import parse_file
from regraft.runtime.support.diagnostics import Source

# `$` marks the place.
HABITS = {
    "if x$:\n erase r;": "between '{' and '}'",
    "if (x) $erase r;": "between '{' and '}'",
    "if x { a; } else $b;": "the body of 'else'",
    "for x in xs$: a;": "the body of 'for'",
    "if x { a; } $elif y { b; }": "write 'else if'",
    "if x { a; }; $else { b; }": "does not follow the block of an 'if'",
    "$if { a; }": "has no condition",
    "$while x < 3 { a; }": "there is no 'while'; write 'for x in xs",
    "for i in 0$..n { a; }": "'for i in range(n) { ... }'",
    "for (i $= 0; i < n; i++) { a; }": "'for i in range(n) { ... }'",
    "for (x $in xs) { a; }": "'for x in xs { ... }'",
    "for i$, x in enumerate(xs) { a; }": "'for (a, b) in",
    "let a$, b = f(x);": "'let (a, b) = ...;'",
    "var (a, b) $= f(x);": "only 'let (a, b)",
    "let $mut x = 1;": "'var'",
    "n $+= 1;": "write 'n = n + ...;'",
    "n$--;": "write 'n = n - 1;'",
    "xs[0] $= 1;": "a list cannot change",
    "if a $&& b { c; }": "write 'and'",
    "where a $|| b;": "write 'or'",
    "if $!a { c; }": "write 'not'",
    "let x = $if a { b } else { c };": "'a if c else b'",
    "let x = a $? b : c;": "'a if c else b'",
    "if x $is op<a.b> { a; }": "put it in a Constraint",
    "if x $in xs { a; }": "'contains(xs, x)'",
    "let x = 1$\n if x { a; }": "expected ';' after the statement",
    "$at end b { a; }": "'at end of block { ... }'",
    "$after { a; }": "'after' needs an op",
    "$fro x in xs { a; }": "did you mean 'for'?",
    "op<a.b> regions($^(i: Value<t>): a;);": "'regions({ ^",
    "op<a.b> regions(op<a.c>$;);": "'regions({ ^",
    "op<a.b> regions ${ a; };": "'regions({ ^",
    "op<a.b>() $({ a; });": "'regions({ ^",
    "op<a.b> regions({ ^(i$): a; });": "needs its type",
    "op<a.b> {k, $**d};": "two dots",
    "F($lambda x: x);": "'Rewrite(x: Value) { ... }'",
    'F("while && !" $x);': "expected ',' or ')'",
}
RULE = (
    "Pattern {\n  rewrite r with {\n    %s\n  };\n}\nPattern Next => erase op<a.b>;\n"
)


@pytest.mark.parametrize("marked", HABITS)
def test_a_habit(marked):
    source = Source(RULE % marked.replace("$", ""))
    file, (error,) = parse_file(source)
    assert HABITS[marked] in error.message
    assert error.place[:3] == source.place((RULE % marked).index("$"))[:3]
    assert [rule.name.text for rule in file.declarations] == ["Next"]


def test_a_note_points_at_the_brace_that_is_not_closed():
    body = "for x in xs {\n      if a\n          and b {\n        c;\n    }"
    (error,) = parse_file(Source(RULE % body))[1]
    (note,) = error.notes
    assert (note.message, note.place.line) == ("this '{' may lack its '}'", 5)


@pytest.mark.parametrize("items", ["xs", "[a, b]"])
def test_a_loop_after_a_stray_brace_is_not_taken_for_a_table(items):
    body = f"if a {{ b; }} }} }}\n    for x in {items} {{\n      erase x;\n    }}"
    file, errors = parse_file(Source(RULE % body))
    assert (len(errors), len(file.declarations)) == (1, 1)
