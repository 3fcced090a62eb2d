"""`regraft lsp`, through a real client."""

import sys
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.uris import to_fs_path

from regraft.cli.lsp.symbols import FORMS
from regraft.dsl.checker.bodies.calls import forms

RULES = """\
#include "std/arith.pdll"
/// Doubles.
Op toy.double(x: Value, more?: Value) {mode?: Attr} -> (r: Type);
/// Whether it is wide.
Function Wide(t: Type) -> Bool => width(t) > 32;
/// The lowering.
Rules Lower {
  for F in [arith.addi, arith.subi] {
    Pattern Drop {
      let root = op<F>(lhs: Value<ty: Type>, rhs: Value);
      where "😀" != "" and Wide(ty);
      replace root with op<toy.double>(lhs);
    }
  }
}
use Lower;
/// Does nothing.
TransformOp toy.idle(h: Ops) {}
TransformOp toy.main(all: Ops) with modifies_payload {
  toy.idle(all);
  apply Lower to all;
}
Test Drops with fires(Drop) { input ""; }
"""


def at(marked, text=RULES):
    """`text`, with the cursor where `marked` has it."""
    plain = marked.replace("$", "")
    assert text.count(plain) == 1
    return text.replace(plain, marked)


def extent(found):
    start, end = found.range.start, found.range.end
    return start.line, start.character, end.line, end.character


def line_at(location):
    text = Path(to_fs_path(location.uri)).read_text(encoding="utf-8")
    return text.split("\n")[location.range.start.line]


def test_diagnostics_follow_the_unsaved_text(editor):
    [found] = editor.type(
        '\r\nPattern { where "😀" == nope; erase op<a.b>; }', "new.pdll"
    )
    assert found.message.startswith("undefined name 'nope'")
    assert found.severity == types.DiagnosticSeverity.Error
    assert extent(found) == (1, 24, 1, 28)
    assert editor.type("Pattern => erase op<a.b>;", "new.pdll") == []
    [found] = editor.type("Pattern => erase", "new.pdll")
    assert found.message.startswith("expected ")
    assert editor.close("new.pdll") == []


def test_a_lint_is_a_warning_with_its_name(editor):
    [found] = editor.type("Pattern { let n = 1; erase op<a.b>; }")
    assert found.severity == types.DiagnosticSeverity.Warning
    assert "unused" in found.code


def test_an_error_in_an_included_file_shows_at_the_include(editor):
    editor.write(
        {"lib/outer.pdll": '#include "inner.pdll"', "lib/inner.pdll": "\nuse X;"}
    )
    [found] = editor.type('\n\n#include "outer.pdll"\n')
    assert found.message == "in inner.pdll:2:5: there is no group 'X'"
    assert found.range.start.line == 2
    [related] = found.related_information
    assert related.location.uri == editor.uri("lib/inner.pdll")
    assert extent(related.location) == (1, 4, 1, 5)

    # The open file counts in place of the one on disk, until it is closed.
    editor.type("", "lib/inner.pdll")
    editor.until("rules.pdll", lambda found: not found)
    editor.close("lib/inner.pdll")
    editor.until("rules.pdll", lambda found: len(found) == 1)
    editor.write({"lib/inner.pdll": ""})
    assert editor.save("rules.pdll") == []


@pytest.mark.parametrize(
    ("marked", "shown"),
    [
        ("op<toy.dou$ble>", "Op toy.double(x: Value, more?: Value)\n  {mode?: Attr}\n  -> (r: Type)\n```\n\nDoubles."),
        ("[ar$ith.addi", '{overflowFlags: arith.IntegerOverflowFlags = attr<"#arith.overflow<none>">}'),
        ("wid$th(t)", "width(type: Type) -> Int\n```\n\nThe bits of"),
        ("and $Wide", "Function Wide(t: Type) -> Bool\n```\n\nWhether it is wide."),
        ("Function Wi$de", "Whether it is wide."),
        ("Wide(ty$)", "\nty: Type\n"),
        ("replace ro$ot", "root: Op<arith.addi>\nroot: Op<arith.subi>\n"),
        ("op<$F>", "F = arith.addi\nF = arith.subi"),
        ("r$hs: Value", "\nrhs: Value\n"),
        ("use Low$er", "Rules Lower\n```\n\nThe lowering."),
        ("toy.id$le(all)", "TransformOp toy.idle(h: Ops)\n```\n\nDoes nothing."),
        ("to a$ll", "\nall: Ops\n"),
    ],
)  # fmt: skip
def test_hover(editor, marked, shown):
    assert shown in editor.ask("hover", at(marked)).contents.value


@pytest.mark.parametrize("marked", ["Doub$les.", "rep$lace", '"$😀"', "mo$de?"])
def test_nothing_to_say(editor, marked):
    assert editor.ask("hover", at(marked)) is None
    assert editor.ask("definition", at(marked)) is None


@pytest.mark.parametrize(
    ("marked", "place"),
    [
        ("Wide($ty)", (9, 34, 9, 36)),
        ("and Wide$", (4, 9, 4, 13)),
        ("op<toy.dou$ble>", (2, 3, 2, 13)),
        ("op<$F>", (7, 6, 7, 7)),
        ("use Low$er", (6, 6, 6, 11)),
        ("apply Low$er", (6, 6, 6, 11)),
        ("t$oy.idle(all)", (17, 12, 17, 20)),
        ("fires(Dr$op)", (8, 12, 8, 16)),
    ],
)
def test_definition_in_the_file(editor, marked, place):
    found = editor.ask("definition", at(marked))
    assert (found.uri, extent(found)) == (editor.uri("rules.pdll"), place)


def test_definition_in_the_library(editor):
    found = editor.ask("definition", at("arith.su$bi"))
    assert line_at(found).startswith("Op arith.subi(")
    included = editor.ask("definition", at("std/ar$ith"))
    assert (included.uri, extent(included)) == (found.uri, (0, 0, 0, 0))


def test_ops_and_constraints_of_a_td_file(session, llvm, tmp_path):
    text = """#include "mlir/Dialect/Arith/IR/ArithOps.td"
    Pattern => erase op<arith.addi>(_: Value<t: I32>, _: Value);"""
    options = {"includeDirs": [str(llvm.include)], "tblgen": llvm.tool("llvm-tblgen")}
    with session(tmp_path, options=options) as editor:
        shown = editor.ask("hover", at("add$i", text)).contents.value
        assert "Op arith.addi(lhs: Value, rhs: Value)" in shown
        assert "def Arith_AddIOp" in line_at(
            editor.ask("definition", at("add$i", text))
        )
        assert "def I32 " in line_at(editor.ask("definition", at("I3$2", text)))


@pytest.mark.parametrize(
    ("line", "offered", "withheld"),
    [
        ("replace root with op<$", {"arith.muli", "toy.double", "F"}, {"lhs", "width"}),
        ("let o: Op<arith.addi | toy.$", {"toy.double"}, {"lhs"}),
        ("where wi$", {"width", "Wide", "lhs", "ty", "root", "constant"}, {"t", "h", "toy.double"}),
        ("op<a.b> {k = key: Attr}; where 1 | $", {"key", "F"}, {"k", "arith.muli"}),
        ("rewrite root with { let inner = 1; }; f($", {"lhs"}, {"inner"}),
        ("let v: $", {"Value", "TypeRange"}, {"lhs"}),
    ],
)  # fmt: skip
def test_completion_in_a_line_that_does_not_parse(editor, line, offered, withheld):
    text = RULES.replace("replace root with op<toy.double>(lhs);", line)
    labels = {item.label for item in editor.ask("completion", text)}
    assert offered <= labels
    assert not withheld & labels


@pytest.mark.parametrize(
    ("ending", "offered"),
    [
        ("use $", "Lower"),
        ("Pat$", "Pattern"),
        ("for G in [arith.addi, $", "arith.muli"),
        ("TransformOp toy.more(mine: Ops) { toy.$", "toy.idle"),
        ("TransformOp toy.more(mine: Ops) { mer$", "merge"),
        ("Function F(n: Int) -> Int => $", "n"),
        ("Test T with fires($", "Drop"),
        ("// op<$", None),
        ('Pattern => f("op<$");', None),
    ],
)
def test_completion_at_the_end_of_the_file(editor, ending, offered):
    labels = [item.label for item in editor.ask("completion", RULES + ending)]
    assert offered in labels if offered else labels == []


def test_completion_replaces_the_whole_dotted_name(editor):
    items = editor.ask("completion", RULES + 'Pattern => f("😀", op<toy.do$')
    [item] = [item for item in items if item.label == "toy.double"]
    assert extent(item.text_edit) == (23, 22, 23, 28)
    assert item.documentation.value == "Doubles."


def test_formatting(editor):
    def edits(text):
        editor.type(text)
        params = types.DocumentFormattingParams(
            types.TextDocumentIdentifier(editor.uri("rules.pdll")),
            types.FormattingOptions(tab_size=8, insert_spaces=False),
        )
        return editor.run(lambda: editor.client.text_document_formatting_async(params))

    [edit] = edits("Rules  A{}\r\nuse A; // 😀")
    assert (extent(edit), edit.new_text) == (
        (0, 0, 1, 12),
        "Rules A {}\nuse A; // 😀\n",
    )
    assert not edits("Rules A {}\n")
    assert edits("Rules  A{") is None


@pytest.mark.parametrize("allowed", [False, True])
def test_code_runs_only_if_allowed(session, tmp_path, monkeypatch, allowed):
    monkeypatch.chdir(tmp_path)
    text = """import dialect "mine:Toy";
    Constraint C(o: Op) python [{ open("block-ran", "w") }];
    Pattern => erase _: [Op<a.b>, C];"""
    module = "from xdsl.ir import Dialect\nToy = Dialect('toy')\n"
    module += "print('noise', flush=True)\nopen('imported', 'w').close()"
    with session(tmp_path, options={"importDialects": allowed}) as editor:
        editor.write({"mine.py": module})
        messages = [found.message for found in editor.type(text)]
    assert ["--import-dialects" in m for m in messages] == ([] if allowed else [True])
    assert (tmp_path / "imported").exists() == allowed
    assert not (tmp_path / "block-ran").exists()


def test_initialization_options(session, tmp_path):
    with session(tmp_path, options={"includeDirs": ["lib"], "tblgen": 3}) as editor:
        editor.write({"lib/ops.pdll": "Op a.b;"})
        assert editor.type('#include "ops.pdll"') == []
        [warning] = editor.client.messages
        assert warning.message.startswith("ignoring the option 'tblgen'")


def test_without_pygls_it_says_what_to_install(workspace, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygls", None)
    status, out, err = workspace.regraft("lsp")
    assert (status, out) == (1, "")
    assert "pip install 'regraft[lsp]'" in err


def test_each_form_has_a_description():
    assert FORMS.keys() == forms().keys()
