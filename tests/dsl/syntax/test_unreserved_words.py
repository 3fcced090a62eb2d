"""The words of choices and loops stay names wherever the release took them as names."""

import pytest

from regraft.dsl.syntax import tree
from regraft.dsl.syntax.parser import parse_file
from regraft.runtime.support.diagnostics import Source

# `@` stands for the name.
RULES = """
Constraint @(@: Value) => @(@);
Semantics @(x: Value) => x;
Pattern {
  @; @(x); @ (x); @.0; @[0]; @: Value; @ - 1; @ in r; @("{");
  @(op<a.b> {k}); x is @(op<a.b> {k}); @(x: Constraint(v: Value) { v; });
  let @ = @(x) if @ else [@ for @ in @ if @];
  op<a.b>(@) {@ = @} regions(@) -> (@);
  rewrite @ with {
    @(x); set @ {k}; move @ before @; inline @ before @; replace @ with @; erase @;
  };
}
"""


def shape(name):
    file, errors = parse_file(Source(RULES.replace("@", name)))
    assert errors == []
    return [type(node) for node in tree.walk(file)]


@pytest.mark.parametrize(
    "word",
    ["if", "for", "var", "at", "before", "after", "except", "Function"],
)
def test_a_word_is_read_as_any_other_name_is(word):
    assert shape(word) == shape("plain")


def test_inline_is_a_name_inside_a_statement():
    """At the start of one it is a keyword, and was in the release too."""
    text = "Pattern { let inline = inline(x) if inline else inline; erase inline; }"
    file, errors = parse_file(Source(text))
    assert errors == []
    assert not any(isinstance(node, tree.Inline) for node in tree.walk(file))
