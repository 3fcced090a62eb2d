"""The message and the place of each kind of syntax error, and recovery from them."""

import random

import pytest

from regraft.dsl.syntax.parser import parse_expression, parse_file
from regraft.dsl.syntax.tokens import tokenize
from regraft.runtime.support.diagnostics import RegraftError, Source

# `$` marks the place.
ERRORS = {
    "Pattern { erase x $}": "expected ';' after the statement, found '}'",
    "Pattern {\n  let x = y$\n  erase x;\n}": "expected ';' after the statement, found 'erase'",
    "Pattern { erase x;$": "expected a statement or '}', found the end of the file",
    "Pattern { erase op<a.b>(x$; }": "expected ',' or ')', found ';'",
    "Pattern { erase op<a.b$(x); }": "expected '|' or '>', found '('",
    "Pattern { erase f(x, $); }": "expected an expression, found ')'",
    "Pattern { erase xs[$]; }": "expected an expression or ':', found ']'",
    "Pattern { let x: $; }": "expected a constraint, found ';'",
    "Pattern { let $Value: Op; }": "expected a name, found 'Value', which is a reserved word",
    "Pattern { erase $_; }": (
        "expected an expression, found '_'; a wildcard needs a constraint, as in '_: Value'"
    ),
    "Pattern { where a $= b; }": "expected ';' after the statement, found '='; did you mean '=='?",
    "$Patern A { erase x; }": "expected a declaration, found 'Patern'; did you mean 'Pattern'?",
    "Pattern { $replce a with b; }": "unknown statement 'replce'; did you mean 'replace'?",
    "Pattern { $wher a; }": "unknown statement 'wher'; did you mean 'where'?",
    "Pattern { replace a $wiht b; }": "expected 'with', found 'wiht'; did you mean 'with'?",
    "Pattern { move a $befor b; }": (
        "expected 'before', 'after' or ';', found 'befor'; did you mean 'before'?"
    ),
    "Pattern { fold a$; }": "expected 'to' after the target of 'fold'",
    "Pattern { set a$; }": "expected '(operands)' or '{attributes}' after the target of 'set'",
    "Pattern { set $a.b {k}; }": "'set' takes a name, or an expression in parentheses",
    "Pattern { where a $if b; }": "this 'if' has no 'else'",
    "Pattern { where a $else b; }": "this 'else' has no 'if'",
    "Pattern { where a == $not b; }": "here 'not' and its operand need parentheses around them",
    "Pattern { where [a, $b for b in c]; }": "a list with 'for' has one expression before it",
    "Pattern { where $12ab; }": "'12ab' is not a number",
    "Pattern { where $1e999; }": "this number is too large for a Float",
    f"Pattern {{ where ${'9' * 5000}; }}": "this number is longer than 1,000 characters",
    'Pattern { erase attr<$"1>;\n}': "this string has no closing '\"' on its line",
    r'#include "a$\q"': (
        r"unknown escape '\q'; a string may use \n, \t, \", \\ and two hexadecimal digits,"
        r" as in \0A"
    ),
    "Rewrite F() $[{ a;\n": "this code block has no closing '}]'",
    "Rewrite F() python $[{\n  a }];": (
        "this code block has no closing '}]'; after several lines of Python it must start a line"
    ),
    '$#inclde "a"': "unknown directive '#inclde'; did you mean '#include'?",
    "Pattern { erase $é; }": "unexpected character 'é'",
    "$/* no */": "expected a declaration, found '/'; a comment starts with '//'",
    "Pattern {}$;": "expected a declaration, found ';'",
    "Rules G ${ Pattern {}": "this '{' has no closing '}'",
}


@pytest.mark.parametrize("marked", ERRORS, ids=lambda text: text[:40])
def test_message_and_place(marked):
    source = Source(marked.replace("$", ""))
    [error] = parse_file(source)[1]
    assert error.message == ERRORS[marked]
    assert str(error.place) == str(source.place(marked.index("$")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1:1: error: expected an expression, found the end of the file"),
        ("a b", "1:3: error: expected the end of the expression, found 'b'"),
    ],
)
def test_broken_expression(text, message):
    with pytest.raises(RegraftError, match=message):
        parse_expression(Source(text))


BROKEN = [
    "Pattern B { erase ; }",
    "Pattern B { erase x;",
    "Pattern B { erase f(x; }",
    "Pattern B => erase x",
    "Pattern B let x: Op; erase x; }",
    "Pattern B { rewrite x with { erase x; }",
    "Constraint B(x: Value {}",
    "Constraint B()",
    "Op a.b(x: Value) {k: Attr} -> ;",
    'Pattern B { erase attr<"1>; }',
    "Patern B { erase x; }",
    "#include",
    "for A in [a.b { Pattern {} }",
    "Pattern B { where 1x; }",
]


@pytest.mark.parametrize("broken", BROKEN)
def test_each_broken_declaration_gets_one_error(broken):
    text = f"Pattern A {{}}\n{broken}\nConstraint C();\n{broken}\n{broken}\nFold D {{}}"
    file, errors = parse_file(Source(text))
    assert [each.name.text for each in file.declarations] == ["A", "C", "D"]
    assert [error.place.line for error in errors] == [2, 4, 5]


def test_recovery_inside_a_group():
    text = "Rules G {\n  Pattern A { erase x;\n  Pattern B {}\n  Fold C => ;\n}\nuse G;"
    file, errors = parse_file(Source(text))
    group, use = file.declarations
    assert [rule.name.text for rule in group.declarations] == ["B"]
    assert group.span.text == text.removesuffix("\nuse G;")
    assert use.name.text == "G"
    assert [error.place.line for error in errors] == [2, 4]


def test_damaged_text_gets_located_errors():
    text = """#include "a" Op a.b(x?: Value) {k: Attr = v} -> (t: Type) with pure;
    Rules G { for (A, B) in [(a.b, c.d)] { Fold F with benefit(1) {
      let r = op<A>(x: Value<t: Type>, constant<a>(1)) {not k, j? = v} -> (t);
      where [i for i in xs[1:] if not i] == f(a if b else -c).0;
      fold r to x with { set r(x) {k}; move r after r; inline b before r with x; };
    } } } Rewrite R() -> List<Int> python [{ a }];"""
    assert parse_file(Source(text))[1] == []
    words = [token.text for token in tokenize(text)]
    generator = random.Random(0)
    refused = 0
    for _ in range(100):
        damaged = list(words)
        start = generator.randrange(len(words))
        extra = generator.sample(words, generator.randrange(3))
        damaged[start : start + generator.randrange(3)] = extra
        errors = parse_file(Source(" ".join(damaged)))[1]
        refused += bool(errors)
        for error in errors:
            assert error.place.line == 1
            assert "Word" not in error.message
            assert "(?" not in error.message
    assert refused > 50
