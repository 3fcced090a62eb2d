"""`regraft fmt`."""

import pytest

MESSY = "// é\nRules  A{use B;}"
CLEAN = "// é\nRules A {\n  use B;\n}\n"


def test_a_folder_stands_for_its_rule_files(workspace):
    others = {"a/notes.txt": MESSY, "a/.venv/x.pdll": MESSY}
    workspace.write({"a/x.pdll": MESSY, "a/b/y.pdll": MESSY, **others})
    assert workspace.regraft("fmt", "a") == (0, "", "")
    assert workspace.read("a/x.pdll") == workspace.read("a/b/y.pdll") == CLEAN
    assert {name: workspace.read(name) for name in others} == others


@pytest.mark.parametrize("text", [MESSY, CLEAN, "\ufeff" + MESSY.replace("\n", "\r\n")])
def test_standard_input_goes_to_standard_output(workspace, text):
    assert workspace.regraft("fmt", "-", stdin=text) == (0, CLEAN, "")


def test_check_shows_the_first_change_and_writes_nothing(workspace):
    workspace.write({"x.pdll": MESSY})
    status, out, err = workspace.regraft("fmt", "--check", "x.pdll")
    assert (status, out) == (1, "")
    assert err.startswith("x.pdll:2:7: error: this file is not formatted")
    assert "this line would be 'Rules A {'" in err
    assert workspace.read("x.pdll") == MESSY


def test_a_formatted_file_is_left_alone_whatever_its_line_ends(workspace):
    text = "\ufeff" + CLEAN.replace("\n", "\r\n")
    workspace.write({"x.pdll": text})
    assert workspace.regraft("fmt", "--check", "x.pdll") == (0, "", "")
    assert workspace.regraft("fmt", "x.pdll") == (0, "", "")
    assert (workspace.folder / "x.pdll").read_bytes() == text.encode()


def test_faulty_files_are_reported_and_the_others_formatted(workspace):
    broken = "use  A;\nPattern { let = 1; }\nuse ;\n"
    workspace.write({"bad.pdll": broken, "good.pdll": MESSY})
    status, _, err = workspace.regraft("fmt", "bad.pdll", "gone.pdll", "good.pdll")
    assert status == 1
    assert "bad.pdll:2:15: error: " in err
    assert "bad.pdll:3:5: error: " in err
    assert "gone.pdll: error: cannot read the file" in err
    assert (workspace.read("bad.pdll"), workspace.read("good.pdll")) == (broken, CLEAN)
