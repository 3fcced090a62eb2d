from pathlib import Path

import pytest

from regraft.cli.review.renumbering import diff_by_structure

OLD = """\
Pattern Drop => replace op<t.copy>(x: Value) with x;
Rules Lower {
  illegal op<t.a>; illegal op<t.b>; legal dialect u;
  Pattern A => replace op<t.a> with op<u.a>;
}
TransformOp t.main(root: Ops) with modifies_payload { apply default to root; }
"""
NEW = OLD.replace("with x;", "with op<t.move>(x);").replace("Drop", "Move")
NEW = NEW.replace("op<t.a> with", "op<t.b> with")
CHAIN = "".join(f'%{n + 2} = "t.step"(%{n + 1}) : (i8) -> i8\n' for n in range(20))
COPIES = f'%0 = "t.in"() : () -> i8\n%1 = "t.copy"(%0) : (i8) -> i8\n{CHAIN}'
A, B = '"t.a"() : () -> ()\n', '"t.b"() : () -> ()\n'


@pytest.fixture
def compare(workspace):
    files = {
        "in/copy.mlir": COPIES,
        "in/deep/a.mlir": A,
        "in/b.mlir": B,
        "in/x.txt": "?",
    }
    workspace.write({"old.pdll": OLD, "new.pdll": NEW, **files})
    return lambda line: workspace.regraft("compare", *line.split())


@pytest.mark.parametrize("flags", ["", "--transform", "--entry-point t.main", "--cse"])
def test_only_the_change_is_shown(compare, flags):
    status, out, _ = compare(f"old.pdll new.pdll in in/b.mlir {flags}")
    assert status == 1
    changed = [line for line in out.splitlines() if line[:2] in ("+%", "-%")]
    assert changed == [
        '-%2 = "t.step"(%0) : (i8) -> i8',
        '+%1 = "t.move"(%0) : (i8) -> i8',
        '+%2 = "t.step"(%1) : (i8) -> i8',
    ]
    assert "The outcome differs for 1 of 3 inputs." in out
    assert "| The results differ | 1 | `in/copy.mlir` |" in out
    assert out.endswith("| `Drop` | 1 | 0 | -1 | 1 |\n| `Move` | 0 | 1 | +1 | 1 |\n")


def test_a_module_does_what_its_rules_do(compare, workspace):
    workspace.regraft("compile", "old.pdll", "-o", "old.py")
    status, out, err = compare("old.py old.pdll in")
    assert (status, err) == (0, "")
    assert out.startswith("## `old.py` compared with `old.pdll`\n")
    assert "as often as before: 1 rewrite in all" in out


def test_failures(compare, workspace):
    workspace.write({"in/both.mlir": A + B})
    flags = "--rules Lower --driver conversion"
    status, out, _ = compare(f"old.pdll new.pdll in {flags}")
    assert status == 1
    assert "| Fails only with the new rules | 1 | `in/deep/a.mlir` |" in out
    assert "| Fails only with the old rules | 1 | `in/b.mlir` |" in out
    assert "| Fails with both, in different ways | 1 | `in/both.mlir` |" in out
    assert "in/deep/a.mlir:1:1: error: failed to legalize operation 't.a'" in out
    status, out, _ = compare(f"old.pdll old.pdll in {flags}")
    assert (status, "in the same way | 2 |" in out) == (0, True)
    assert compare(f"old.pdll old.pdll in/b.mlir {flags}")[0] == 1


def test_an_invalid_result_is_a_failure(compare, workspace):
    text = """\
func.func @f(%x: i8) -> i16 {
  %y = "t.copy"(%x) : (i8) -> i16
  return %y : i16
}"""
    workspace.write({"f.mlir": text})
    assert "fails only with the new rules" in compare("new.pdll old.pdll f.mlir")[1]


@pytest.mark.parametrize("path", ["bad.mlir", "absent.mlir", "empty"])
def test_an_unreadable_input_does_not_end_the_run(compare, workspace, path):
    workspace.write({"bad.mlir": '"t.a"(%x', "empty/notes.txt": ""})
    status, out, err = compare(f"old.pdll old.pdll {path} in --summary")
    assert status == 1
    assert f"| Cannot be read | 1 | `{path}` |\n| The results are the same | 3 |" in out
    assert err.startswith(path)


def test_linked_folders_are_read_once(compare, workspace):
    workspace.write({"links/b.mlir": B, "unrelated.mlir": A})
    for name, target in {"a": "../in", "b": "../in", "loop": ".", "up": ".."}.items():
        Path("links", name).symlink_to(target)
    out = compare("old.pdll new.pdll links")[1]
    assert "differs for 1 of 4 inputs" in out
    assert "`links/a/copy.mlir`" in out


@pytest.mark.parametrize(("value", "marker"), [("", "// -----"), ("=//cut", "//cut")])
def test_parts_of_a_file(compare, workspace, value, marker):
    workspace.write({"parts.mlir": f"{A}{marker}\n{COPIES}{marker}\n%"})
    out = compare(f"old.pdll new.pdll --split-input-file{value} parts.mlir")[1]
    assert "| The results differ | 1 | `parts.mlir:2` |\n| Cannot be read | 1 |" in out


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("--disable Drop --disable Move", 0),
        ("--disable Nothing", 2),
        ("--rules Nothing", 2),
        ("--mode full", 2),
        ("--transform --rules Lower", 2),
        ("--transform --cse", 2),
    ],
)
def test_options(compare, flags, status):
    assert compare(f"old.pdll new.pdll in {flags}")[0] == status


def test_swapped_operands_are_no_renumbering():
    old = "f.f @g(%a: i8, %b: i8) {\n  %0 = t.sub %a, %b\n}\n"
    diff = diff_by_structure(old, old.replace("%a, %b", "%b, %a"), "a", "b")
    assert "@@ @g\n" in diff
    assert "-  %0 = t.sub %a, %b\n+  %0 = t.sub %b, %a\n" in diff


def test_a_hunk_is_not_named_after_a_function_that_has_ended():
    old = '"f.f"() ({\n}) {sym_name = "g"} : () -> ()\n"t.a"() : () -> ()\n'
    assert "@g" not in diff_by_structure(old, old.replace("t.a", "t.b"), "a", "b")
