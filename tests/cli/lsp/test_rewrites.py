"""The language server on choices, loops, labels and helpers as parameters."""

import pytest

from regraft.cli.lsp.analysis import Analysis
from regraft.cli.lsp.completion import completions
from regraft.cli.lsp.settings import ServerOptions
from regraft.cli.lsp.symbols import symbol_at
from regraft.runtime.support.diagnostics import Source

RULES = """\
Rewrite Each(all: ValueRange, Body: Rewrite(Value)) {
  if len(all) > 0 { Body(all[0]); Each(all[1:], Body); }
}
Pattern {
  let root = op<t.a>(xs: ValueRange) -> (t: Type);
  rewrite root with {
    var total = xs[0];
    for (index, item) in enumerate(xs) {
      if index > 0 { total = op<t.add>(total, item) -> (t); }
    }
    let (left, right) = (xs[0], xs[1]);
    op<t.box>(left, right, [each for each in xs]) regions({
      op<t.br> successors(next);
    ^next(given: Value<t>):
      Each((given), Rewrite(one: Value) { op<t.use>(one); });
    }) -> ();
    after root { op<t.end>; }
    replace root with total;
  };
}
"""


def at(marked):
    plain = marked.replace("$", "")
    assert RULES.count(plain) == 1
    return RULES.replace(plain, marked)


@pytest.mark.parametrize(
    ("marked", "shown", "defined"),
    [
        ("if ind$ex", "index: Int", "$index, item"),
        ("total, it$em", "item: Value", "index, $item"),
        ("{ to$tal =", "var total: Value", "var $total"),
        ("box>(le$ft", "left: Value", "($left, right) ="),
        ("[ea$ch", "each: Value", "for $each"),
        ("(ne$xt)", "next: Block", "^$next"),
        ("((gi$ven", "given: Value", "next($given"),
        ("use>(o$ne", "one: Value", "($one: "),
        ("{ Bo$dy", "Body: Rewrite(Value)", "$Body: "),
        ("; Ea$ch(all[1", "Rewrite Each(all", "Rewrite $Each"),
    ],
)
def test_hover_and_definition(editor, marked, shown, defined):
    assert f"\n{shown}" in editor.ask("hover", at(marked)).contents.value
    start = editor.ask("definition", at(marked)).range.start
    assert at(defined).split("\n")[start.line][start.character] == "$"


@pytest.mark.parametrize("marked", ["v$ar", "f$or (", "i$f index", "af$ter"])
def test_hover_on_a_keyword(editor, marked):
    word = marked.replace("$", "").split()[0]
    assert f"\n{word} " in editor.ask("hover", at(marked)).contents.value


@pytest.mark.parametrize(
    ("marked", "offered", "withheld"),
    [
        ("if $index", {"index", "item", "total", "if", "for", "var"}, {"left"}),
        ("box>($left", {"left", "right", "total"}, {"index", "item"}),
        ("  $Each((", {"given", "next", "for"}, {"Value"}),
        ("next(given: $", {"Value"}, {"for"}),
        ("with $total", {"total"}, {"given", "next", "one"}),
        ("Body: $", {"Rewrite", "Function"}, {"for"}),
        ("{ $Body", {"Body", "all"}, {"xs"}),
    ],
)
def test_completion(editor, marked, offered, withheld):
    labels = {item.label for item in editor.ask("completion", at(marked))}
    assert offered <= labels
    assert not withheld & labels


def test_every_place_has_an_answer(tmp_path):
    options = ServerOptions((), None, import_dialects=False, allow_project_tblgen=False)
    analysis = Analysis(Source(RULES, str(tmp_path / "r.pdll")), options, {})
    assert analysis.diagnostics() == []
    for token in analysis.tokens:
        symbol = symbol_at(analysis, token.start)
        assert symbol is None or symbol.signature
        assert completions(analysis, token.end)[0] <= token.end
