"""The one style, and that formatting keeps every token, comment and doc."""

import random
import re
from pathlib import Path

import pytest

from regraft.dsl import formatting
from regraft.dsl.syntax import tree
from regraft.dsl.syntax.parser import parse_file
from regraft.dsl.syntax.tokens import tokenize
from regraft.runtime.support.diagnostics import RegraftError, Source

EVERY_FORM = Path(__file__).with_name("every_form.pdll").read_text(encoding="utf-8")


def formatted(text):
    return formatting.formatted(Source(text, "rules.pdll"))


def assert_keeps_all(text):
    result = formatted(text)
    assert "".join(result.split()) == "".join(text.split())
    assert comments(result) == comments(text)
    assert formatted(result) == result


def comments(text):
    """Each with whether a token comes before it on its line."""
    return [
        (token.text.rstrip(), bool(text[: token.start].rpartition("\n")[2].strip()))
        for token in tokenize(text)
        if token.kind == "comment"
    ]


def docs(text):
    nodes = tree.walk(parse_file(Source(text))[0])
    return [node.doc for node in nodes if hasattr(node, "doc")]


def test_the_sample_has_every_kind_of_node():
    found = {type(node) for node in tree.walk(parse_file(Source(EVERY_FORM))[0])}
    assert found == set(tree.Node.__subclasses__())


def test_the_sample_is_in_the_style():
    assert formatted(EVERY_FORM) == EVERY_FORM


def test_spacing_and_single_line_breaks_make_no_difference():
    pieces, end = [], 0
    generator = random.Random(0)
    for token in tokenize(EVERY_FORM):
        gap = EVERY_FORM[end : token.start]
        by_comment = token.kind == "comment" or (pieces and pieces[-1].startswith("//"))
        if "\n\n" in gap:
            gap = "\n \n\t\n\n "
        elif not by_comment:
            gap = generator.choice([" ", "\t ", "\n"])
        pieces += [gap, token.text]
        end = token.end
    assert formatted("".join(pieces)) == EVERY_FORM


@pytest.mark.parametrize("seed", range(8))
def test_comments_and_space_may_stand_between_any_tokens(seed):
    generator = random.Random(seed)
    odd = [
        " // a  \n",
        "\n// b\n",
        "\n/// c\n",
        "\n\n/// d\n\n",
        "/// e\n\n\n//\n",
        "\n\n",
    ]
    gaps = odd + [" "] * (seed * seed)
    text = "".join(
        generator.choice(gaps) + token.text
        for token in tokenize(EVERY_FORM)
        if token.kind != "comment"
    )
    assert_keeps_all(text)
    assert docs(formatted(text)) == docs(text)


def test_every_chunk_of_the_corpus_that_parses(shared):
    chunks = [
        chunk
        for path in sorted((shared / "corpus" / "pdll").rglob("*.pdll"))
        for chunk in re.split(r"(?m)^// -----$", path.read_text(encoding="utf-8"))
        if not parse_file(Source(chunk))[1]
    ]
    assert len(chunks) > 100
    for chunk in chunks:
        assert_keeps_all(chunk)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        (" \n\n", ""),
        ("\n\n// Alone.  ", "// Alone.\n"),
        ("use A;use B;\n\n\n\nuse C;", "use A;\nuse B;\n\nuse C;\n"),
        ("Rules A {\n\n use B;\n\n}", "Rules A {\n  use B;\n}\n"),
        ("Rules A { // Why.\n}", "Rules A { // Why.\n}\n"),
        ("/// No doc.\n\n\nRules A{}", "/// No doc.\n\nRules A {}\n"),
        ("Op a . b . c;", "Op a.b.c;\n"),
        ("Semantics op<a.b>=>x;", "Semantics op<a.b> => x;\n"),
        ("Pattern{let x:Value<t>=y;}", "Pattern {\n  let x: Value<t> = y;\n}\n"),
        (
            "Pattern=>f(a>>b,- -c,1 .0,p.0.1);",
            "Pattern => f(a >> b, --c, 1 .0, p.0.1);\n",
        ),
        ("for A in[a.b,]{}", "for A in [\n  a.b,\n] {}\n"),
        ("Pattern A // Why.\n=> erase x;", "Pattern A // Why.\n  => erase x;\n"),
    ],
)
def test_small_texts(text, expected):
    assert formatted(text) == expected


def test_the_deepest_expression_and_a_long_one():
    assert_keeps_all(f"Pattern => erase {'op<a.b>(' * 98}x{')' * 98};")
    wide = formatted(f"Pattern => f({' and '.join(['x + 1 > y'] * 300)});")
    assert max(map(len, wide.splitlines())) <= 100


@pytest.mark.parametrize(
    ("wrong", "place"),
    [("/// Doc.\nRules B {}\n", "2:8"), ("/// Doc.\n\nRules A {}\n", "2:1")],
)
def test_a_result_with_another_meaning_is_refused(monkeypatch, wrong, place):
    monkeypatch.setattr(formatting, "styled", lambda file: wrong)
    with pytest.raises(RegraftError, match=f"rules.pdll:{place}: error: cannot format"):
        formatted("/// Doc.\nRules  A {}\n")
