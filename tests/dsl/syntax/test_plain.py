"""Definitions that are read without textX give the tree and the errors of the grammar."""

import random
from pathlib import Path

import pytest

from regraft.dsl.syntax import parser
from regraft.dsl.syntax.plain import plain_declarations
from regraft.dsl.syntax.tokens import tokenize
from regraft.runtime.support.diagnostics import Source

STD = Path(__file__).parents[3] / "dsl" / "std"
SAMPLE = """#include "a.pdll"
/// Adds.
Op a.b(x: Value, y?: Value) {k: a.E = case<p>, "q r": Attr = attr<"1">} regions(r)
  successors(s) -> (t: Type = f(type_of(x), type<"i1">)) with pure, traits(A, "B");
Pattern { erase op<a.b>; }
Enum a.E {p, q = 2} with integer(8), flags;
Predicate P(self: Type) [{ true }];
Pattern => erase op<a.b> {k};
Trait T;
"""


def both(text, monkeypatch):
    source = Source(text, "rules.pdll")
    quick = parser.parse_file(source)
    with monkeypatch.context() as patch:
        patch.setattr(parser, "plain_declarations", lambda _, tokens, __: [tokens])
        return quick, parser.parse_file(source)


def test_the_sample_is_mostly_plain():
    tokens = [token for token in tokenize(SAMPLE) if token.kind != "comment"]
    parts = plain_declarations(Source(SAMPLE), tokens, {})
    assert sum(not isinstance(part, list) for part in parts) == 4


@pytest.mark.parametrize("name", ["scf", "generated/scf", "generated/index"])
def test_the_standard_files(name, monkeypatch):
    quick, slow = both((STD / f"{name}.pdll").read_text(), monkeypatch)
    assert quick == slow
    assert not quick[1]


def test_damaged_text(monkeypatch):
    rng = random.Random(0)
    tokens = tokenize(SAMPLE)
    for _ in range(150):
        token = rng.choice(tokens)
        new = rng.choice(
            ["", f" {rng.choice(tokens).text} ", f"{token.text} {token.text}"]
        )
        text = SAMPLE[: token.start] + new + SAMPLE[token.end :]
        quick, slow = both(text, monkeypatch)
        assert quick == slow, text
